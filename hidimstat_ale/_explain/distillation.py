"""From a model and its rows to a scorecard."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from hidimstat_ale._compute.drawing import Drawn
from hidimstat_ale._compute.estimates import CurveEstimate
from hidimstat_ale._compute.job import MOST_DRAWN, Job
from hidimstat_ale._compute.pipeline import Measured, measure_curves, to_results
from hidimstat_ale._compute.search import SearchRows
from hidimstat_ale._estimate.links import invert_link
from hidimstat_ale._estimate.local import LocalEffects
from hidimstat_ale._explain.whole_model import ROWS_TO_RANK, find_pairs, layout_of, plan_features
from hidimstat_ale._inputs.columns import read_column
from hidimstat_ale._inputs.features import Feature, excerpt
from hidimstat_ale._results.effects import Curve
from hidimstat_ale._scoring.banding import Bands, finest_bands, given_bands
from hidimstat_ale._scoring.fitting import Axis, Candidate, Distilled, Distiller, Table, places_of
from hidimstat_ale._scoring.terms import ScorecardData, ScorecardTerm
from hidimstat_ale._types import Array

_FEWEST_ROWS = 20


@dataclass(frozen=True, kw_only=True)
class ScorecardOptions:
    """What ``ALE.distill`` takes beside the options of a job."""

    features: Any
    pairs: Any
    bands: Any
    tolerance: float
    min_share: float

    @property
    def percentiles(self) -> tuple[float, float]:
        """A window that shows a part of every band."""
        hidden = 0.0 if self.bands else 100 * min(self.min_share, 0.05) / 2
        return hidden, 100 - hidden

    def __post_init__(self) -> None:
        for name in ("tolerance", "min_share"):
            value = getattr(self, name)
            if not (isinstance(value, Real) and 0 <= float(value) < 1):
                raise ValueError(f"{name} must be a share in [0, 1), such as 0.01; got {value!r}.")
        if not isinstance(self.bands, Mapping | None):
            raise TypeError(f"bands must be a dict by feature, got {self.bands!r:.60}.")


def distil_model(job: Job, wanted: ScorecardOptions) -> ScorecardData:
    data = job.data
    pairs = find_pairs(job, wanted.pairs, option="pairs")
    fixed = _fixed_bands(job, wanted.bands or {})
    needed = [*fixed, *(feature for pair in pairs or () for feature in pair)]
    planned = plan_features(job, wanted.features, pairs or [])
    if left_out := [feature.name for feature in needed if feature not in planned.features]:
        raise ValueError(f"bands or pairs name {excerpt(left_out)}, which features leaves out.")
    drawn = job.draw(MOST_DRAWN)
    if drawn.counts.sum() < _FEWEST_ROWS:
        raise ValueError(f"distill needs at least {_FEWEST_ROWS} rows, got {data.n_rows}.")
    if job.sample.evaluator.n_outputs > 1:
        outputs = excerpt(job.response.outputs)
        raise ValueError(f"A scorecard has one output. Pass target= as one of {outputs}.")

    search = SearchRows(job, ROWS_TO_RANK)
    estimates, candidates = [], {}
    for curve in measure_curves(job, planned.placed, len(planned.features), search):
        feature = curve.estimate.plan.feature
        estimates.append(curve.estimate)
        candidates[feature.name] = _candidate(job, curve, fixed.get(feature), drawn, search)
    for feature in needed:
        if feature.name in planned.skipped:
            raise ValueError(f"Cannot use {feature.name!r}: {planned.skipped[feature.name]}.")
    planned.check_any(estimates)
    curves = sorted(to_results(job, estimates, []).curves, key=lambda each: -each.importance[0])

    response = job.sample.plain[drawn.rows, 0]
    distiller = Distiller(response, _fifths(drawn), wanted.tolerance, wanted.min_share)
    distilled = distiller.distil(
        {curve.feature: candidates[curve.feature] for curve in curves},
        None if pairs is None else [[feature.name for feature in pair] for pair in pairs],
    )
    by_name = {curve.feature: curve for curve in curves}
    base, terms = distilled.base, []
    for table in distilled.tables:
        term = _term(job, table)
        at_base = term.effects[_base_place(term, by_name)]
        base += at_base
        terms.append(ScorecardTerm(term.axes, term.effects - at_base, term.weights))

    banded = {axis.feature for term in terms for axis in term.axes}
    flat = [name for name in by_name if name not in banded]
    skipped = planned.skipped | dict.fromkeys(flat, "one band fits it within the tolerance")
    for name in (" × ".join(feature.name for feature in pair) for pair in pairs or ()):
        if name not in [term.name for term in terms]:
            skipped[name] = "it has no interaction beyond the tolerance"
    return ScorecardData(
        base=float(base),
        weight=curves[0].details.weight or 0,
        terms=tuple(terms),
        link=job.options.link,
        is_probability=job.context.scale == "probability",
        fidelity=_fidelity(job.options.link, response, distilled),
        skipped=skipped,
        curves=by_name,
        layout=layout_of(job),
    )


def _fixed_bands(job: Job, given: Mapping[Any, Any]) -> dict[Feature, Bands]:
    fixed = {}
    for key, own in given.items():
        feature = job.data.index.find(key)
        column = job.planner.read(feature)
        as_levels = job.planner.curve(feature).plan.grid.is_categorical
        finest = finest_bands(feature.name, column, job.data.weights, as_levels=as_levels)
        fixed[feature] = given_bands(finest, column, own)
    return fixed


def _candidate(
    job: Job,
    curve: Measured[CurveEstimate, LocalEffects],
    fixed: Bands | None,
    drawn: Drawn,
    search: SearchRows,
) -> Candidate:
    feature, effects, weights = curve.estimate.plan.feature, curve.effects, job.data.weights
    column = job.data.column(feature)
    as_levels = curve.estimate.plan.grid.is_categorical
    bands = fixed or finest_bands(feature.name, column, weights, as_levels=as_levels)
    places = bands.locate(column)

    # A row's own way up from its bin's lower edge shows where in the bin a step lies.
    values, placement = curve.estimate.values[0], effects.placement
    at_rows = placement.read(values)[:, 0]
    if placement.fractions is not None:
        own_way = values[placement.slots, 0] + effects.down[:, 0]
        at_rows = np.where(placement.is_present, own_way, at_rows)
    weight = np.bincount(places, weights, bands.size).astype(float)
    if not weight.all():
        empty = [name for name, own in zip(bands.names, weight, strict=True) if not own]
        raise ValueError(f"bands[{feature.name!r}] leaves no row in {excerpt(empty)}.")
    variation, steps = search.variation(effects), curve.estimate.rows.steps
    assert steps is not None
    direction = int(steps.rising.any()) - int(steps.falling.any()) if bands.is_ordered else 0
    return Candidate(
        finest=Axis(bands, places[drawn.rows].astype(np.int32), fixed is not None, direction),
        weight=weight,
        total=np.bincount(places, at_rows if weights is None else at_rows * weights, bands.size),
        heterogeneity=variation.heterogeneity if variation else 0.0,
    )


def _fifths(drawn: Drawn) -> Array:
    """Deal the rows, and the copies of each, out in turn: the weight in each fifth, (5, rows)."""
    counts = drawn.counts.astype(np.int64)
    dealt = np.cumsum(counts)
    fifths = np.arange(5)[:, None]
    copies = (dealt + fifths) // 5 - (dealt - counts + fifths) // 5
    return drawn.weights * copies / counts


def _term(job: Job, table: Table) -> ScorecardTerm:
    """Weigh a table's cells over all rows."""
    data = job.data
    every = [axis.bands for axis in table.axes]
    columns = [data.column(data.index.find(bands.feature)) for bands in every]
    axes = list(map(Axis, every, map(Bands.locate, every, columns)))
    weights = np.bincount(places_of(axes), data.weights, len(table.effects))
    return ScorecardTerm(tuple(every), table.effects, data.as_counts(weights))


def _base_place(term: ScorecardTerm, curves: Mapping[str, Curve]) -> int:
    """Find the heaviest cell among those that hold the references, and no missing value."""
    weights = term.weights.reshape([axis.size for axis in term.axes]).astype(float)
    for along, bands in enumerate(term.axes):
        curve = curves[bands.feature]
        np.moveaxis(weights, along, 0)[bands.present.size :] = -1
        if curve.details.reference is not None:
            (band,) = bands.locate(read_column(curve.grid[[curve.details.reference]]))
            np.moveaxis(weights, along, 0)[np.arange(bands.size) != band] = -1
    return int(weights.argmax())


def _fidelity(link: str | None, response: Array, distilled: Distilled) -> dict[str, float]:
    mean = partial(np.average, weights=distilled.held_out)
    variance = mean((response - mean(response)) ** 2)
    error = mean((response - distilled.predictions) ** 2)
    varies = variance > (1e-14 * np.abs(response).max()) ** 2
    model = invert_link(link, response)
    gaps = np.abs(invert_link(link, distilled.predictions) - model)
    return {
        "r2": float(1 - error / variance) if varies else np.nan,
        "within_5_percent": float(mean(gaps <= 0.05 * np.abs(model))),
        "within_10_percent": float(mean(gaps <= 0.1 * np.abs(model))),
        "largest_band_gap": distilled.largest_gap,
    }
