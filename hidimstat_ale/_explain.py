"""Review a whole model: every curve, the pairs that interact, and how much they account for."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from hidimstat_ale._choosing import (
    Chosen,
    Features,
    all_features,
    choose_features,
    find_pairs,
    list_features,
    refuse_identifier,
    without_idle_carriers,
)
from hidimstat_ale._compute import (
    Estimates,
    Measured,
    estimate_curves,
    estimate_surfaces,
    observe_features,
    start,
    warn_of_surfaces_without_bands,
    write_results,
)
from hidimstat_ale._data.features import Feature
from hidimstat_ale._dataset import Data
from hidimstat_ale._effects.axis import Axis, make_axis
from hidimstat_ale._effects.estimates import CurveEstimate, SurfaceEstimate
from hidimstat_ale._effects.observed import Observed, means_along, means_overall
from hidimstat_ale._effects.partners import find_partners
from hidimstat_ale._effects.places import read_surface
from hidimstat_ale._effects.search import draw_sample
from hidimstat_ale._effects.sums import spread
from hidimstat_ale._effects.surface import MAX_CELLS, Pair, make_pair
from hidimstat_ale._model import wrappers
from hidimstat_ale._model.links import NotFiniteError
from hidimstat_ale._model.model import Model
from hidimstat_ale._predict import Predictor, mean_plain
from hidimstat_ale._results.effects import beyond_rounding, overall
from hidimstat_ale._results.explanation_data import ExplanationData, Layout, Offset, Reading
from hidimstat_ale._results.metadata import Context, Partner
from hidimstat_ale._results.settings import Settings
from hidimstat_ale._types import Array, UnexplainableError, ignore_progress, progress_bar

_FEATURES_TO_PAIR = 6
_PAIRS_TO_ADD = 10
_LEAST_SCORE = 1e-3  # of a pair that is added, as a share of the response's SD
_CELLS_ALWAYS_ALLOWED = 10_000
_FEATURES_TO_COMPARE = 12
_ROWS_TO_COMPARE = 100_000
_OFFSETTING = -0.8


@dataclass(frozen=True, eq=False, kw_only=True)
class Review(Estimates):
    """A model's estimates, with what the rows show of them together."""

    chosen: Chosen
    has_pair_search: bool
    r2_main: Array
    r2_pairs: Array
    offsets: tuple[Offset, ...]
    partners: dict[Feature, Partner]


def review_model(features: Any, interactions: Any, models: list[Model], data: Data) -> Review:
    if features is None:
        data = without_idle_carriers(models, data)
    listed = find_pairs(data, interactions, option="interactions")
    named = None if features is None else list_features(data, features)
    # With observed means, a column that the model does not take can be asked for too.
    spare = [
        each for each in named or () if data.options.observed and not data.changed_inputs(each)
    ]
    moved = None if named is None else [each for each in named if each not in spare]
    chosen = choose_features(models[0], data, moved, listed or [])
    made: dict[object, Axis] = {}
    pairs = [make_pair(data, pair, made) for pair in listed or ()]
    n_top = min(len(chosen.axes), _FEATURES_TO_PAIR)
    n_pairs = n_top * (n_top - 1) // 2 if listed is None else len(pairs)
    predictors = start(models, data, chosen.axes, n_pairs)
    warn_of_surfaces_without_bands(pairs, predictors[0])

    sample = draw_sample(data)
    searched = sample if listed is None or data.options.regions else sample._replace(candidates=[])
    with progress_bar("ALE curves", len(chosen.axes), data.options.progress) as advance:
        measured = estimate_curves(predictors, chosen.axes, searched, advance)
        curves, explained, depends = _collect(measured)
    plain = mean_plain(predictors)
    r2_main = _r_squared(plain, explained, data.weights)

    if listed is None:
        least_score = _LEAST_SCORE * overall(spread(plain, data.weights))
        candidates = _best_pairs(curves, depends, least_score)
        pairs = _pairs_or_skipped(data, candidates, chosen.skipped)
    surfaces, of_pairs = _surfaces(predictors, pairs, chosen.skipped if listed is None else None)

    offsets = _find_offsets(predictors[0], curves)
    curves += _unlisted_curves(predictors, chosen.unlisted, are_named=named is not None)
    observed = observe_features(predictors, curves, spare)
    for curve in curves if named is None else ():
        if not curve.directions.changed.any():  # such a column may be an outcome, left in X
            own = observed.get(curve.axis.feature)
            if own is not None:
                observed[own.bins.feature] = own._replace(bins=own.bins._replace(is_tested=False))
    return Review(
        predictors=predictors,
        curves=curves,
        surfaces=surfaces,
        observed=observed,
        chosen=chosen,
        has_pair_search=listed is None,
        r2_main=r2_main,
        r2_pairs=_r_squared(plain, explained + of_pairs, data.weights),
        offsets=offsets,
        partners=find_partners(sample, all_features(models[0], data)),
    )


def _surfaces(
    predictors: Sequence[Predictor], pairs: Sequence[Pair], skipped: dict[str, str] | None
) -> tuple[list[SurfaceEstimate], Array]:
    """Give the surfaces, and their sum at each row. Pairs that we chose may be ``skipped``."""
    surfaces, total = [], np.zeros(1)
    try:
        for surface, places in estimate_surfaces(predictors, pairs):
            surfaces.append(surface)
            total = total + read_surface(surface.values, *places)
    except NotFiniteError:
        if skipped is None:
            raise
        left = pairs[len(surfaces) :]  # they were asked together, so find those at fault
        if len(left) == 1:
            name = " × ".join(axis.feature.name for axis in left[0])
            skipped[name] = "moving both makes the response, or its link, not finite"
        for pair in left if len(left) > 1 else ():
            own, at_rows = _surfaces(predictors, [pair], skipped)
            surfaces, total = surfaces + own, total + at_rows
    return surfaces, total


def _unlisted_curves(
    predictors: Sequence[Predictor], features: Sequence[Feature], *, are_named: bool
) -> Iterator[CurveEstimate]:
    """Measure the features that are not listed too, so that each answers to its name."""
    for feature in features:
        try:
            if not are_named:
                refuse_identifier(predictors[0].data, feature)
            axis = make_axis(predictors[0].data, feature)
            yield next(estimate_curves(predictors, [axis], None, ignore_progress)).estimate
        except (UnexplainableError, NotFiniteError):  # as when a total takes a part below zero
            if are_named:
                raise


def _collect(
    measured: Iterable[Measured],
) -> tuple[list[CurveEstimate], Array, dict[Feature, dict[Feature, float]]]:
    """Keep the curves, their sum at each row, and how each depends on the other features."""
    curves, explained, depends = [], np.zeros(1), {}
    for curve, local, on_others in measured:
        curves.append(curve)
        explained = explained + local.places.read(curve.values[0])
        depends[curve.axis.feature] = {other: own.size for other, own in on_others.items()}
        del local  # before the next are measured
    return curves, explained, depends


def _r_squared(response: Array, effects: Array, weights: Array | None) -> Array:
    """Give 1 - Var(response - effects) / Var(response); 1 if there is nothing to explain."""
    total, left_over = spread(response, weights), spread(response - effects, weights)
    varies = total > 1e-14 * np.abs(response).max(axis=0)
    return 1 - (left_over / np.where(varies, total, np.inf)) ** 2


def _most_important(curves: Sequence[CurveEstimate], count: int) -> list[CurveEstimate]:
    """List them in the order of the columns."""
    ranked = sorted(curves, key=lambda curve: -overall(curve.importance[0]))[:count]
    return [curve for curve in curves if curve in ranked]


def _find_offsets(predictor: Predictor, curves: Sequence[CurveEstimate]) -> tuple[Offset, ...]:
    """Find the important effects that rise and fall against each other over the rows."""
    data, leading = predictor.data, _most_important(curves, _FEATURES_TO_COMPARE)
    real = [curve for curve in leading if overall(curve.importance[0]) > overall(predictor.noise)]
    if len(real) < 2:
        return ()
    rows = np.sort(data.options.draw_rows(data.n_rows, _ROWS_TO_COMPARE))
    at_rows = np.array([curve.axis.place(data, rows).read(curve.values[0]) for curve in real])
    weights = data.weights_of(rows)
    by_output = [np.cov(own.T, bias=True, aweights=weights) for own in at_rows.T]
    covariance = np.mean(by_output, axis=0)  # (features, features)
    offsets = []
    for first, second in combinations(range(len(real)), 2):
        variances, shared = covariance.diagonal()[[first, second]], covariance[first, second]
        scale = np.sqrt(variances.prod())
        if shared < _OFFSETTING * scale:
            names = (real[first].axis.feature.name, real[second].axis.feature.name)
            joint = np.sqrt(max(variances.sum() + 2 * shared, 0))  # the SD of their sum
            offsets.append(Offset(names, max(float(shared / scale), -1.0), float(joint)))
    return tuple(offsets)


# Which pairs


def _best_pairs(
    curves: Sequence[CurveEstimate], depends: dict[Feature, dict[Feature, float]], least: float
) -> list[Features]:
    """Pair the most important features, and add the best others.

    If two features interact, each depends on the other, so the smaller dependence is the score. A
    feature that is only correlated with a partner passes one of the two tests, not both.
    """
    top = [curve.axis.feature for curve in _most_important(curves, _FEATURES_TO_PAIR)]
    pairs: list[Features] = list(combinations(top, 2))
    scores: dict[Features, float] = {
        (first, second): min(depends[first].get(second, 0), depends[second].get(first, 0))
        for first, second in combinations(filter(depends.get, depends), 2)
    }
    others = [pair for pair, score in scores.items() if score > least and pair not in pairs]
    return pairs + sorted(others, key=lambda pair: -scores[pair])[:_PAIRS_TO_ADD]


def _pairs_or_skipped(data: Data, wanted: list[Features], skipped: dict[str, str]) -> list[Pair]:
    # With more cells than rows, a surface is costly and mostly empty.
    most_cells = min(max(_CELLS_ALWAYS_ALLOWED, data.n_all_rows), MAX_CELLS)
    made: dict[object, Axis] = {}
    pairs = []
    for features in wanted:
        try:
            pairs.append(make_pair(data, features, made, most_cells))
        except UnexplainableError as error:
            name = " × ".join(feature.name for feature in features)
            subject = "" if error.feature == name else f"as for {error.feature!r}, "
            skipped[name] = subject + error.reason
    return pairs


# The explanation


def write_review(review: Review) -> ExplanationData:
    first = review.predictors[0]
    data, model = first.data, wrappers.describe(first.model.estimator)
    curves, surfaces, context = write_results(review)
    for at, estimate in enumerate(review.curves):
        details = replace(curves[at].details, partner=review.partners.get(estimate.axis.feature))
        curves[at] = replace(curves[at], details=details)

    explained = {curve.axis.feature for curve in review.curves}
    n_listed = len(review.chosen.axes)
    curves, unlisted = curves[:n_listed], curves[n_listed:]
    assert data.ties is not None
    any_observed: Observed | None = next(iter(review.observed.values()), None)
    n_folds = len(review.predictors)
    return ExplanationData(
        curves=tuple(sorted(curves, key=lambda each: -beyond_rounding(each.importance, each))),
        surfaces=tuple(sorted(surfaces, key=lambda each: -beyond_rounding(each.strength, each))),
        skipped=review.chosen.skipped,
        r2_main=review.r2_main,
        r2_pairs=review.r2_pairs,
        model=f"{model} (mean of {n_folds} folds)" if n_folds > 1 else model,
        n_rows=data.n_all_rows,
        n_features=len(all_features(first.model, data)),
        settings=_settings(review, context),
        totals=_total_importances(review),
        ties=data.ties.records,
        unlisted=tuple(unlisted),
        aliases=_aliases(data),
        layout=layout_of(first),
        offsets=review.offsets,
        observed_overall=any_observed
        and means_overall(data, any_observed, is_tested=context.quantile is None),
        observed_unused={
            feature.name: means_along(data, own)
            for feature, own in review.observed.items()
            if feature not in explained
        },
    )


def _aliases(data: Data) -> dict[str, str]:
    index = data.index
    names = [*index.column_names, *(each.name for each in index.aliases)]
    return {name: index.find(name).name for name in names if index.find(name).name != name}


def _total_importances(review: Review) -> dict[str, Array]:
    """Give each feature in a surface the SD of its curve plus its surfaces, (outputs,)."""
    data = review.predictors[0].data
    rows = np.sort(data.options.draw_rows(data.n_rows, _ROWS_TO_COMPARE))
    axes = dict.fromkeys(axis for surface in review.surfaces for axis in surface.pair)
    places = {axis: axis.place(data, rows) for axis in axes}
    by_feature: dict[Feature, Array] = {}
    for surface in review.surfaces:
        at_rows = read_surface(surface.values, *map(places.__getitem__, surface.pair))
        for axis in surface.pair:
            by_feature[axis.feature] = by_feature.get(axis.feature, 0) + at_rows

    totals, weights = {}, data.weights_of(rows)
    for curve in review.curves:
        if (feature := curve.axis.feature) in by_feature:
            alone = curve.axis.place(data, rows).read(curve.values[0])
            # Only what the surfaces add comes from these rows. The curve's own part is exact.
            added = spread(alone + by_feature[feature], weights) ** 2 - spread(alone, weights) ** 2
            totals[feature.name] = np.sqrt(np.maximum(curve.importance[0] ** 2 + added, 0))
    return totals


def layout_of(predictor: Predictor) -> Layout:
    index = predictor.data.index
    readings = {
        feature.name: Reading(
            columns=tuple(index.column_names[at] for at in feature.positions),
            levels=feature.levels or feature.dummies,
            is_angle=feature.is_angle,
            period=feature.period or 1,
            is_found=feature.is_found,
            missing_code=feature.missing_code,
        )
        for feature in index.with_followers
        if feature.dummies or feature.is_angle or feature.missing_code is not None
    }
    return Layout(
        columns=tuple(index.column_names),
        has_feature_names=predictor.data.options.feature_names is not None,
        readings=readings,
        output_positions=tuple(predictor.model.outputs.kept),
    )


def _settings(review: Review, context: Context) -> Settings:
    first = review.predictors[0]
    data = first.data
    binned = [curve.axis.feature for curve in review.curves if not curve.axis.is_categorical]
    return Settings.of(
        data.options,
        method=first.model.method,
        weight_type=data.weight_type,
        by=data.groups.name if data.groups else None,
        clusters=data.clusters.name if data.clusters else None,
        n_clusters=len(data.clusters.labels) if data.clusters else None,
        has_pair_search=review.has_pair_search,
        has_given_edges=any(
            data.setting("grid_points", each, [each]) is not None for each in binned
        ),
        band=data.options.band if context.uncertainty else None,
        uncertainty=context.uncertainty,
        n_bootstraps=None if context.folds else context.n_replicates,
        why_not_trees=first.why_not_trees,
        n_partitions=review.n_partitions,
        n_sampled=data.n_rows if data.n_rows < data.n_all_rows else None,
    )
