"""From a model and rows to curves and surfaces. ``estimate_curves`` is the whole method."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from hidimstat_ale._data.features import Feature
from hidimstat_ale._data.options import Options, is_sequence
from hidimstat_ale._dataset import Data
from hidimstat_ale._effects import checks, single_rows
from hidimstat_ale._effects.axis import Axis, make_axis
from hidimstat_ale._effects.curve import CurveSums, step_sums
from hidimstat_ale._effects.estimates import (
    CurveEstimate,
    SingleRows,
    SurfaceEstimate,
    check_size,
    estimate_curve,
    estimate_surface,
    has_room_for_band,
)
from hidimstat_ale._effects.local import LocalEffects, local_effects, mean_effects
from hidimstat_ale._effects.observed import Observed, observe, outcomes_of
from hidimstat_ale._effects.pdp import with_pdp
from hidimstat_ale._effects.places import Places
from hidimstat_ale._effects.refits import UNLIKE_THE_MODEL, open_refitter, with_refit_bands
from hidimstat_ale._effects.regions import Region, divisions
from hidimstat_ale._effects.search import (
    Dependence,
    Sample,
    Steps,
    dependence,
    draw_sample,
    heterogeneity,
)
from hidimstat_ale._effects.splits import find_regions
from hidimstat_ale._effects.sums import Weights, spread, weight_matrix
from hidimstat_ale._effects.surface import (
    Pair,
    SurfaceSums,
    cell_sums,
    make_pair,
    second_differences,
)
from hidimstat_ale._effects.writing import write_context, write_curve, write_surface
from hidimstat_ale._model.model import Model
from hidimstat_ale._predict import Predictor
from hidimstat_ale._results.effects import Curve, Surface, overall
from hidimstat_ale._results.metadata import Context
from hidimstat_ale._types import Advance, ignore_progress, progress_bar, warn

_PASSES_OF_A_PAIR = 5
_TRIALS_ALWAYS_MADE = 100 * 100  # curves times features
_SURE_TO_BE_SEARCHED = 0.05  # a curve's heterogeneity, as a share of the response's SD


@dataclass(frozen=True, eq=False, kw_only=True)
class Estimates:
    """All that one call has measured. There is one predictor, or one for each fold."""

    predictors: list[Predictor]
    curves: list[CurveEstimate]
    surfaces: list[SurfaceEstimate]
    observed: dict[Feature, Observed] = field(default_factory=dict)
    n_partitions: int | None = None  # of a Dask collection


class Measured(NamedTuple):
    """A curve, with what its rows did."""

    estimate: CurveEstimate
    local: LocalEffects
    depends: dict[Feature, Dependence]  # on each other feature; empty if it was not searched


class Results(NamedTuple):
    """What users get, in the order of the estimates."""

    curves: list[Curve]
    surfaces: list[Surface]
    context: Context


def estimate_curves(
    predictors: Sequence[Predictor], axes: Sequence[Axis], sample: Sample | None, advance: Advance
) -> Iterator[Measured]:
    """Yield the curve on each axis. Regions are looked for in the ``sample``, if there is one."""
    first, data = predictors[0], predictors[0].data
    weights = [weight_matrix(data, predictor.training) for predictor in predictors]
    for axis, by_model in zip(axes, local_effects(predictors, axes, advance), strict=True):
        local = mean_effects(by_model)
        rows, depends = _look_at_rows(
            first, axis.moving, local, None if axis.finer else sample, len(axes)
        )
        if local.levels is not None:
            rows = SingleRows(rows.varies, np.zeros_like(rows.roughness))
        sums = sum_curve(predictors, axis, rows.regions, by_model, weights)
        directions = single_rows.directions(first, local)
        if local.levels is not None:
            local = LocalEffects(local.levels, [], [], np.zeros_like(local.offsets))
        estimate = estimate_curve(predictors, axis, local.places, sums, directions, rows)

        if axis.is_automatic and checks.is_coarse(rows.roughness, estimate.importance[0], first):
            finest = make_axis(data, axis.feature, finest=True)
            if finest.n_points > axis.n_points:
                yield from estimate_curves(predictors, [finest], sample, ignore_progress)
                continue
        yield Measured(estimate, local, depends)
        del by_model, local  # before the next are measured


def sum_curve(
    predictors: Sequence[Predictor],
    axis: Axis,
    regions: Sequence[Region],
    by_model: Sequence[LocalEffects],
    weights: Sequence[Weights],
) -> list[CurveSums]:
    """Sum each model's local effects under its own weights."""
    subsets = divisions(predictors[0].data, axis.feature, regions)
    return [
        step_sums(axis, local, predictor.plain, own_weights, subsets)
        for predictor, local, own_weights in zip(predictors, by_model, weights, strict=True)
    ]


def _look_at_rows(
    predictor: Predictor, axis: Axis, local: LocalEffects, sample: Sample | None, n_curves: int
) -> tuple[SingleRows, dict[Feature, Dependence]]:
    """See whether the rows' local effects differ, and if so, look for regions in them."""
    data = predictor.data
    left_over = single_rows.residuals(axis, local, data.weights_of())
    rows = SingleRows(
        varies=single_rows.vary(left_over, predictor.noise),
        roughness=single_rows.roughness(local, data.weights_of()),
        regions_were_searched=data.options.regions,
    )
    if sample is None or not rows.varies:
        return rows._replace(heterogeneity=None if sample is None else 0.0), {}
    steps = Steps.of(axis, local, left_over, sample)
    size = heterogeneity(axis, steps)
    rows = rows._replace(heterogeneity=size)

    # Each curve is tried on each feature, so a wide table has time only for those that vary much.
    others = [each for each in sample.candidates if each.feature != axis.feature]
    n_trials = n_curves * len(others)
    if n_trials > _TRIALS_ALWAYS_MADE:
        least = min(1e-4 * n_trials**0.5, _SURE_TO_BE_SEARCHED)
        if size < least * overall(spread(predictor.plain, data.weights)):
            return rows._replace(regions_were_searched=False), {}
    if not (others and size):
        return rows, {}
    depends = dependence(axis, steps, others)
    regions = find_regions(axis, steps, sample, depends) if data.options.regions else ()
    return rows._replace(regions=regions), depends


def sum_surfaces(
    predictors: Sequence[Predictor], pairs: Sequence[Pair], advance: Advance = ignore_progress
) -> Iterator[tuple[tuple[Places, Places], list[SurfaceSums]]]:
    """Yield, for each pair, where the rows lie and each model's sums."""
    data = predictors[0].data
    weights = {
        has_band: [weight_matrix(data, each.training, has_band=has_band) for each in predictors]
        for has_band in {has_room_for_band(pair, predictors[0]) for pair in pairs}
    }
    for pair, by_model in zip(pairs, second_differences(predictors, pairs, advance), strict=True):
        each = zip(
            by_model, predictors, weights[has_room_for_band(pair, predictors[0])], strict=True
        )
        yield by_model[0].places, [cell_sums(pair, *own) for own in each]


def estimate_surfaces(
    predictors: Sequence[Predictor], pairs: Sequence[Pair]
) -> Iterator[tuple[SurfaceEstimate, tuple[Places, Places]]]:
    options = predictors[0].data.options
    with progress_bar("ALE surfaces", len(pairs), options.progress) as advance:
        for pair, (places, sums) in zip(
            pairs, sum_surfaces(predictors, pairs, advance), strict=True
        ):
            yield estimate_surface(predictors, pair, places, sums), places


# One call


def estimate_requests(wanted: Sequence[Any], models: list[Model], data: Data) -> Estimates:
    """Estimate a curve for each feature that is wanted, and a surface for each pair."""
    requests = [data.index.find_request(keys) for keys in wanted]
    features = [request[0] for request in requests if len(request) == 1]
    paired = [request for request in requests if len(request) == 2]
    if not features:
        _refuse_options_of_curves(data.options)
    if len(features) == 1 and data.groups and not data.groups_of(features[0]):
        raise ValueError(f"by must be another column than the feature {features[0].name!r}.")
    check_options_by_feature(data.options, features, paired)
    assert data.ties is not None
    data.ties.warn_of_broken(feature for request in requests for feature in request)

    axes = [make_axis(data, feature) for feature in features]
    made: dict[object, Axis] = {}
    pairs = [make_pair(data, request, made) for request in paired]
    predictors = start(models, data, axes, len(pairs))
    warn_of_surfaces_without_bands(pairs, predictors[0])
    sample = draw_sample(data) if data.options.regions else None
    with progress_bar("ALE curves", len(axes), data.options.progress) as advance:
        curves = [each.estimate for each in estimate_curves(predictors, axes, sample, advance)]
    surfaces = [estimate for estimate, _ in estimate_surfaces(predictors, pairs)]
    observed = observe_features(predictors, curves)
    return Estimates(predictors=predictors, curves=curves, surfaces=surfaces, observed=observed)


def start(models: list[Model], data: Data, axes: Sequence[Axis], n_pairs: int) -> list[Predictor]:
    """Open the models for this much work, and refuse before it whatever would fail after it."""
    options = data.options
    for axis in axes:
        check_size(data, axis, n_outputs=1)
    passes = 1.0 + 2 * len(axes) + _PASSES_OF_A_PAIR * n_pairs
    if options.pdp:
        passes += sum(len(axis.shown) for axis in axes) * min(1, 1000 / data.n_all_rows)
    predictors = checks.open_predictors(models, data, passes)
    for axis in axes:
        check_size(data, axis, len(predictors[0].model.labels))
    if options.refits:
        open_refitter(predictors[0])
    if options.observed:
        predictors[0].model.observed(data.y)
    return predictors


def observe_features(
    predictors: Sequence[Predictor], curves: Sequence[CurveEstimate], others: Sequence[Feature] = ()
) -> dict[Feature, Observed]:
    """Take observed means along each curve, and along ``others`` that the model does not take."""
    if not predictors[0].data.options.observed:
        return {}
    outcomes = outcomes_of(predictors)
    observed = [observe(predictors, outcomes, feature) for feature in others]
    for curve in curves:
        axis, regions = curve.axis, curve.rows.regions
        observed.append(observe(predictors, outcomes, axis.feature, axis, regions))
    return {each.bins.feature: each for each in observed}


def write_results(estimates: Estimates) -> Results:
    """Take the steps that follow once it is known which curves and surfaces there are."""
    predictors, curves, surfaces = estimates.predictors, estimates.curves, estimates.surfaces
    first, options = predictors[0], predictors[0].data.options
    checks.check_labels_vary(first)
    why_no_band = None
    if options.refits and (curves or surfaces):
        banded = with_refit_bands(first, curves, surfaces)
        curves, surfaces = banded or (curves, surfaces)
        why_no_band = None if banded else UNLIKE_THE_MODEL

    context = write_context(predictors, why_no_band)
    written = []
    with progress_bar(
        "Partial dependence", len(curves) * bool(options.pdp), options.progress
    ) as advance:
        for estimate in curves:
            observed = estimates.observed.get(estimate.axis.feature)
            curve = write_curve(estimate, first, context, observed)
            written.append(with_pdp(curve, estimate.axis, predictors) if options.pdp else curve)
            advance(1)
    checks.warn_of_unseen_levels(written)
    return Results(written, [write_surface(each, first, context) for each in surfaces], context)


def warn_of_surfaces_without_bands(pairs: Sequence[Pair], predictor: Predictor) -> None:
    for pair in pairs:
        if not has_room_for_band(pair, predictor):
            names = " × ".join(axis.feature.name for axis in pair)
            warn(f"{names} has too many cells for a band. Lower n_bootstraps or grid_resolution.")


def check_options_by_feature(
    options: Options, singles: Sequence[Feature], pairs: Sequence[Sequence[Feature]]
) -> None:
    features = [*singles, *(feature for pair in pairs for feature in pair)]
    if not isinstance(options.reference, Mapping | None) and len(set(singles)) > 1:
        raise ValueError(
            "With several features, reference must be a dict by feature, "
            f"such as {{{singles[0].name!r}: {options.reference!r}}}."
        )
    if is_sequence(options.grid_points) and len(set(features)) > 1:
        raise ValueError(
            "With several features, grid_points must be a dict by feature, "
            f"such as {{{features[0].name!r}: [...]}}."
        )


def _refuse_options_of_curves(options: Options) -> None:
    is_given = {
        "pdp": options.pdp,
        "by": options.by is not None,
        "regions": options.regions,
        "reference": options.reference is not None,
        "observed": options.observed,
    }
    for name in is_given:
        if is_given[name]:
            raise ValueError(f"{name} is for curves, not for a surface.")
