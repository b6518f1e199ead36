"""From a model and its rows to a scorecard."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from scipy.optimize import brentq

from hidimstat_ale._choosing import (
    choose_features,
    find_pairs,
    list_features,
    without_idle_carriers,
)
from hidimstat_ale._compute import Estimates, Measured, estimate_curves, start, write_results
from hidimstat_ale._data.columns import read_column
from hidimstat_ale._data.features import Feature, excerpt
from hidimstat_ale._data.options import is_sequence
from hidimstat_ale._dataset import Data
from hidimstat_ale._effects.axis import make_axis
from hidimstat_ale._effects.search import draw_sample
from hidimstat_ale._explain import layout_of
from hidimstat_ale._model.links import invert_link
from hidimstat_ale._model.model import Model
from hidimstat_ale._predict import mean_plain
from hidimstat_ale._results.effects import Curve
from hidimstat_ale._scoring.banding import Bands, finest_bands, given_bands
from hidimstat_ale._scoring.fitting import Axis, Candidate, Distilled, Distiller, Table, places_of
from hidimstat_ale._scoring.terms import ScorecardData, ScorecardTerm
from hidimstat_ale._types import Array, progress_bar

_FEWEST_ROWS = 20
_MOST_ROWS = 100_000


@dataclass(frozen=True, kw_only=True)
class ScorecardOptions:
    """What ``ALE.distill`` takes beside the options of ``explain``."""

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


@dataclass(frozen=True, eq=False, kw_only=True)
class Measurements(Estimates):
    """A model's curves, ready to be cut into bands."""

    rows: Array  # that the table is fitted on, in random order
    candidates: dict[str, Candidate]
    pairs: list[list[str]] | None  # None if we are to choose
    skipped: dict[str, str]


def measure_model(wanted: ScorecardOptions, models: list[Model], data: Data) -> Measurements:
    if wanted.features is None:
        data = without_idle_carriers(models, data)
    pairs = find_pairs(data, wanted.pairs, option="pairs")
    given = {data.index.find(key): own for key, own in (wanted.bands or {}).items()}
    named = None if wanted.features is None else list_features(data, wanted.features)
    axes, skipped, unlisted = choose_features(models[0], data, named, pairs or [])
    for feature in filter(data.rules.depends_on_row, unlisted if named else ()):
        axes.append(make_axis(data, feature))  # bands of its parts cannot stand for a ratio
        del skipped[feature.name]
    for feature in [*given, *(feature for pair in pairs or () for feature in pair)]:
        if feature.name in skipped:
            raise ValueError(f"Cannot use {feature.name!r}: {skipped[feature.name]}.")
        if feature not in [axis.feature for axis in axes]:
            raise ValueError(f"bands or pairs name {feature.name!r}, which features leaves out.")
    finest = {
        axis.feature: _finest(data, axis.feature, axis.is_categorical, given) for axis in axes
    }
    rows = data.options.draw_rows(data.n_rows, _MOST_ROWS)
    if _counts(data, rows).sum() < _FEWEST_ROWS:
        raise ValueError(f"distill needs at least {_FEWEST_ROWS} rows, got {data.n_rows}.")
    predictors = start(models, data, axes, 0)
    if len(outputs := predictors[0].model.labels) > 1:
        raise ValueError(f"A scorecard has one output. Pass target= as one of {excerpt(outputs)}.")

    curves, candidates = [], {}
    sample = draw_sample(data)._replace(candidates=[])  # only to say whose local effects vary most
    with progress_bar("ALE curves", len(axes), data.options.progress) as advance:
        for curve in estimate_curves(predictors, axes, sample, advance):
            feature = curve.estimate.axis.feature
            curves.append(curve.estimate)
            candidates[feature.name] = _candidate(
                data, curve, finest[feature], feature in given, rows
            )
    return Measurements(
        predictors=predictors,
        curves=curves,
        surfaces=[],
        rows=rows,
        candidates=candidates,
        pairs=None if pairs is None else [[feature.name for feature in pair] for pair in pairs],
        skipped=skipped,
    )


def distil_model(measured: Measurements, wanted: ScorecardOptions) -> ScorecardData:
    first, rows = measured.predictors[0], measured.rows
    data = first.data
    curves = sorted(write_results(measured).curves, key=lambda each: -each.importance[0])
    plain, link = mean_plain(measured.predictors)[:, 0], data.options.link
    response, n_counted = plain[rows], _counts(data, rows).sum()
    distiller = Distiller(
        response, _fifths(data, rows), n_counted, wanted.tolerance, wanted.min_share
    )
    candidates = {curve.feature: measured.candidates[curve.feature] for curve in curves}
    distilled = distiller.distil(candidates, measured.pairs)
    by_name = {curve.feature: curve for curve in curves}
    base, terms = distilled.base, []
    predicted = np.full(data.n_rows, base)
    for table in distilled.tables:
        term, places = _term(data, table)
        predicted += term.effects[places]
        at_base = term.effects[_base_place(term, by_name)]
        base += at_base
        terms.append(ScorecardTerm(term.axes, term.effects - at_base, term.weights))
    shift = _balancing_shift(link, predicted, plain, data.weights)

    banded = {axis.feature for term in terms for axis in term.axes}
    flat = [name for name in by_name if name not in banded]
    skipped = measured.skipped | dict.fromkeys(flat, "one band fits it within the tolerance")
    for name in map(" × ".join, measured.pairs or ()):
        if name not in [term.name for term in terms]:
            skipped[name] = "it has no interaction beyond the tolerance"
    return ScorecardData(
        base=float(base + shift),
        weight=curves[0].details.weight or 0,
        terms=tuple(terms),
        link=link,
        is_probability=first.scale == "probability",
        fidelity=_fidelity(link, response, distilled.predictions + shift, distilled),
        skipped=skipped,
        curves=by_name,
        layout=layout_of(first),
    )


def _finest(
    data: Data, feature: Feature, is_categorical: bool, given: Mapping[Feature, Any]
) -> Bands:
    """A number with few values is cut into ranges like any other, unless levels were asked for."""
    column, own = data.column(feature), given.get(feature)
    is_number = column.nature == "number" and column.labels is None and not column.is_category
    are_sets = own is not None and is_sequence(own) and any(map(is_sequence, own))
    was_asked = are_sets or data.setting("feature_type", feature, [feature]) == "categorical"
    as_levels = is_categorical and (was_asked or not is_number)
    bands = finest_bands(feature.name, column, data.weights, as_levels=as_levels)
    bands = replace(bands, missing_code=feature.missing_code)
    return given_bands(bands, column, own) if feature in given else bands


def _candidate(data: Data, curve: Measured, bands: Bands, is_fixed: bool, rows: Array) -> Candidate:
    estimate, local, weights = curve.estimate, curve.local, data.weights
    feature = estimate.axis.feature
    places = bands.locate(data.column(feature))

    # A row's own way up from its bin's lower edge shows where in the bin a step lies.
    values = estimate.values[0, :, 0]
    own_way = values[local.places.slots] + local.offsets[:, 0]
    at_rows = np.where(local.places.is_present, own_way, values[-1])
    weight = np.bincount(places, weights, bands.size).astype(float)
    if not weight.all():
        empty = [name for name, own in zip(bands.names, weight, strict=True) if not own]
        raise ValueError(f"bands[{feature.name!r}] leaves no row in {excerpt(empty)}.")
    rising, falling, _ = estimate.directions
    direction = int(rising.any()) - int(falling.any()) if bands.is_ordered else 0
    return Candidate(
        finest=Axis(bands, places[rows].astype(np.int32), is_fixed, direction),
        weight=weight,
        total=np.bincount(places, at_rows if weights is None else at_rows * weights, bands.size),
        heterogeneity=estimate.rows.heterogeneity or 0.0,
    )


def _counts(data: Data, rows: Array) -> Array:
    return data.weights_of(rows) if data.weight_type == "frequency" else np.ones(len(rows))


def _fifths(data: Data, rows: Array) -> Array:
    """Deal the rows, and the copies of each, out in turn: the weight in each fifth, (5, rows)."""
    counts = _counts(data, rows).astype(np.int64)
    dealt = np.cumsum(counts)
    fifths = np.arange(5)[:, None]
    copies = (dealt + fifths) // 5 - (dealt - counts + fifths) // 5
    return data.weights_of(rows) * copies / counts


def _balancing_shift(link: str | None, table: Array, model: Array, weights: Array | None) -> float:
    """Find what to add to the table's scores, (rows,), for its total to be the model's."""
    wanted = np.average(invert_link(link, model), weights=weights)

    def excess(shift: float) -> float:
        return float(np.average(invert_link(link, table + shift), weights=weights) - wanted)

    reach = 2 * np.abs(table - model).max() + 1e-9 * np.abs(model).max()
    return float(brentq(excess, -reach, reach, xtol=1e-15 * reach)) if reach else 0.0


def _term(data: Data, table: Table) -> tuple[ScorecardTerm, Array]:
    """Weigh a table's cells over all rows, and give each row's cell."""
    every = [axis.bands for axis in table.axes]
    columns = [data.column(data.index.find(bands.feature)) for bands in every]
    axes = list(map(Axis, every, map(Bands.locate, every, columns)))
    places = places_of(axes)
    weights = np.bincount(places, data.weights, len(table.effects))
    return ScorecardTerm(tuple(every), table.effects, data.as_counts(weights)), places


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


def _fidelity(
    link: str | None, response: Array, predicted: Array, distilled: Distilled
) -> dict[str, float]:
    mean = partial(np.average, weights=distilled.held_out)
    variance = mean((response - mean(response)) ** 2)
    error = mean((response - predicted) ** 2)
    varies = variance > (1e-14 * np.abs(response).max()) ** 2
    model = invert_link(link, response)
    gaps = np.abs(invert_link(link, predicted) - model)
    return {
        "r2": float(1 - error / variance) if varies else np.nan,
        "within_5_percent": float(mean(gaps <= 0.05 * np.abs(model))),
        "within_10_percent": float(mean(gaps <= 0.1 * np.abs(model))),
        "largest_band_gap": distilled.largest_gap,
    }
