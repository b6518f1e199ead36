"""Turn sums into effects over their whole grids, with their bands and their sizes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hidimstat_ale._dataset import Data
from hidimstat_ale._effects import bands
from hidimstat_ale._effects.axis import Axis
from hidimstat_ale._effects.bands import BandRule
from hidimstat_ale._effects.curve import CurveSums, curve_values, rows_of, with_drawn_shares
from hidimstat_ale._effects.places import Places, read_surface
from hidimstat_ale._effects.regions import Region, divisions
from hidimstat_ale._effects.single_rows import Directions, of_means
from hidimstat_ale._effects.splits import MOST_REGIONS
from hidimstat_ale._effects.sums import ratio, spread
from hidimstat_ale._effects.surface import Pair, SurfaceSums, surface_values
from hidimstat_ale._predict import Predictor
from hidimstat_ale._types import Array

_MAX_REPLICATED_VALUES = 2**28  # in the replicates of one effect: 2 GB
_COPIES_OF_A_SURFACE = 8  # that accumulating its replicates holds
_LEAST_SHARE_OF_ERROR = 0.7  # in simulations, 0.6 was too little for boosted trees on few clusters
_LARGE_SHARE = 0.25  # of an effect's variance, beyond the window
_SIDE_MATTERS = 0.05  # of the variance that both sides hide


class Band(NamedTuple):
    """Distances from curves to their bounds, shaped like their values."""

    half_width: Array
    whole_half_width: Array  # if the band is to be shown beyond the window too
    # Of refits or folds, (replicates, *values.shape): the norm of a difference between two points
    # is the half-width of its interval. A bootstrap's are too many to keep.
    deviations: Array | None


class SingleRows(NamedTuple):
    """What was learnt from the rows' own local effects, beside their sums."""

    varies: bool
    roughness: Array  # (outputs,)
    heterogeneity: float | None = None
    regions: tuple[Region, ...] = ()
    regions_were_searched: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class CurveEstimate:
    """The curves of one feature: of all rows, then of groups and regions."""

    axis: Axis
    rows: SingleRows
    directions: Directions
    values: Array  # (subsets, points + 1, outputs), centred; a missing value's effect is last
    weight: Array  # (subsets, slots + 1)
    mean_response: Array  # (subsets, outputs)
    importance: Array  # likewise
    tail: tuple[float, tuple[str, ...]] | None = None  # its share, and its sides
    band: Band | None = None
    p_value: Array | None = None  # (subsets, outputs + 1), with that of all outputs at once last
    folds: tuple["CurveEstimate", ...] = ()  # each model's, on its own training rows


def has_bands(predictors: Sequence[Predictor]) -> bool:
    """Whether the draws of the weights give a band: those of the bootstrap, or even folds."""
    data = predictors[0].data
    if len(predictors) == 1:
        return data.options.bootstraps
    has_even_splits = data.splits is not None and data.splits.why_no_band is None
    return has_even_splits and data.options.confidence_level > 0


def estimate_curve(
    predictors: Sequence[Predictor],
    axis: Axis,
    places: Places,
    sums: Sequence[CurveSums],
    directions: Directions,
    rows: SingleRows,
) -> CurveEstimate:
    """The curve is the mean of the models' first draws, and all further draws are replicates."""
    data = predictors[0].data
    sums = [with_drawn_shares(axis, *each) for each in zip(sums, predictors, strict=True)]
    by_model = [curve_values(axis, own, data.options.centering) for own in sums]
    values = np.mean([draws[0] for draws in by_model], axis=0)
    replicates = np.concatenate([draws[1:] for draws in by_model])
    response = np.mean([own.response[0] for own in sums], axis=0)
    weight = sums[0].weight[0]
    if axis.finer is not None:  # no single row moves from level to level
        directions = of_means(values[0, :-1], weight[0, :-1], predictors[0].noise, directions)
    estimate = CurveEstimate(
        axis=axis,
        rows=rows,
        directions=directions,
        values=values,
        weight=weight,
        mean_response=ratio(response, weight.sum(axis=1, keepdims=True)),
        importance=spreads(data, axis, rows.regions, places, values[None])[0],
    )
    if len(predictors) > 1:
        folds = map(
            _fold, [estimate] * len(sums), [places] * len(sums), predictors, sums, replicates
        )
        estimate = replace(estimate, folds=tuple(folds))
    if not axis.is_categorical and (estimate.importance[0] > predictors[0].noise).any():
        estimate = replace(estimate, tail=_tail(estimate, places, data.weights))
    if not has_bands(predictors):
        return estimate
    rule = bands.band_rule(data, len(replicates), are_folds=len(predictors) > 1)
    return with_band(estimate, data, places, replicates, rule)


def _fold(
    estimate: CurveEstimate, places: Places, predictor: Predictor, sums: CurveSums, values: Array
) -> CurveEstimate:
    weight = sums.weight[1, :1]
    return replace(
        estimate,
        values=values[:1],
        weight=weight,
        mean_response=sums.response[1, :1] / weight.sum(),
        importance=spread(places.read(values[0]), predictor.training)[None],
    )


def spreads(
    data: Data, axis: Axis, regions: tuple[Region, ...], places: Places, curves: Array
) -> Array:
    """Give the SD of (count, subsets, points + 1, outputs) over each subset's rows."""
    found = np.zeros((*curves.shape[:2], curves.shape[3]))
    for subset, rows in enumerate(rows_of(divisions(data, axis.feature, regions))):
        own, weights = places.take(rows), None if data.weights is None else data.weights[rows]
        if len(own.slots):
            found[:, subset] = [spread(own.read(curve), weights) for curve in curves[:, subset]]
    return found


def _tail(
    estimate: CurveEstimate, places: Places, weights: Array | None
) -> tuple[float, tuple[str, ...]] | None:
    """Describe what the window hides, if that is a large part of the effect."""
    first, last = estimate.axis.shown[[0, -1]]
    end = estimate.axis.n_points

    def lost_share(low: int, high: int) -> float:
        """Hold the curve at its values beyond these points, and see how much variance goes."""
        held = estimate.values[0, np.append(np.arange(end).clip(low, high), end)]
        kept = spread(places.read(held), weights)
        return float(1 - np.sum(kept**2) / np.sum(estimate.importance[0] ** 2))

    share = lost_share(first, last)
    if share <= _LARGE_SHARE:
        return None
    by_side = {"lower": lost_share(first, end), "upper": lost_share(0, last)}
    sides = tuple(side for side, lost in by_side.items() if abs(lost) > _SIDE_MATTERS * share)
    if len(sides) == 1:  # a sentence gives the share of the sides that it names
        return by_side[sides[0]], sides
    return share, tuple(by_side)


def with_band(
    estimate: CurveEstimate, data: Data, places: Places, replicates: Array, rule: BandRule
) -> CurveEstimate:
    """Add the band that ``replicates``, (replicates, subsets, points + 1, outputs), give."""
    axis = estimate.axis
    values, replicates = axis.rebase(estimate.values), axis.rebase(replicates)
    deviations = bands.scaled_deviations(values, replicates, rule)
    least_error = np.zeros_like(values)
    if estimate.folds and rule.is_simultaneous:
        # Folds can agree at a point by chance: where all their lines cross, or all their trees are
        # flat. A band for the whole curve would fail at the narrowest such point.
        by_fold = spreads(data, axis, estimate.rows.regions, places, deviations)
        least_error += _LEAST_SHARE_OF_ERROR * np.linalg.norm(by_fold, axis=0)[:, None]
        if axis.reference is not None:
            least_error[:, axis.reference] = 0
    half_width = whole = bands.half_width(values, replicates, axis.shown, rule, least_error)
    if rule.is_simultaneous and estimate.tail:
        whole = bands.half_width(values, replicates, slice(axis.n_points), rule, least_error)
    is_of_learning = data.options.refits or estimate.folds
    band = Band(half_width, whole, rule.pointwise * deviations if is_of_learning else None)
    return replace(estimate, band=band)


def check_size(data: Data, axis: Axis, n_outputs: int) -> None:
    """Refuse a curve whose sums would not fit in memory. Each further output adds two to a step."""
    n_curves = 1 + (len(data.groups.labels) if data.groups else 0)
    n_curves += MOST_REGIONS if data.options.regions else 0
    n_steps = max(axis.n_points, len(axis.moving.steps[0]))
    n_values = max(data.options.n_replicates, 1) * n_steps * n_curves * (2 * n_outputs - 1)
    if n_values > _MAX_REPLICATED_VALUES:
        raise ValueError(
            f"The band of {axis.feature.name!r} would hold {n_values:,} values, over the "
            f"limit of {_MAX_REPLICATED_VALUES:,}. Lower n_bootstraps or grid_resolution, or ask "
            "for fewer groups or outputs."
        )


# Surfaces


@dataclass(frozen=True, eq=False, kw_only=True)
class SurfaceEstimate:
    """The surface of one pair."""

    pair: Pair
    values: Array  # (points, points, outputs)
    weight: Array  # (slots, slots)
    mean_response: Array  # (outputs,)
    strength: Array  # likewise
    half_width: Array | None = None  # of the band, shaped like ``values``


def has_room_for_band(pair: Pair, predictor: Predictor) -> bool:
    first, second = pair
    cells = _COPIES_OF_A_SURFACE * first.n_points * second.n_points
    steps = len(first.steps[0]) * second.n_points + len(second.steps[0]) * first.n_points
    n_replicates = predictor.data.options.n_replicates
    return n_replicates * len(predictor.model.labels) * max(cells, steps) <= _MAX_REPLICATED_VALUES


def estimate_surface(
    predictors: Sequence[Predictor],
    pair: Pair,
    places: tuple[Places, Places],
    sums: Sequence[SurfaceSums],
) -> SurfaceEstimate:
    data = predictors[0].data
    by_model = [surface_values(pair, *each) for each in zip(sums, predictors, strict=True)]
    values = np.mean([draws[0] for draws in by_model], axis=0)
    has_both = places[0].is_present & places[1].is_present
    weights = data.weights if has_both.all() else data.weights_of() * has_both
    response = np.mean([own.response for own in sums], axis=0)
    estimate = SurfaceEstimate(
        pair=pair,
        values=values,
        weight=sums[0].weight[0],
        mean_response=response[1:] / response[0],
        strength=spread(read_surface(values, *places), weights),
    )
    if not (has_bands(predictors) and has_room_for_band(pair, predictors[0])):
        return estimate
    replicates = np.concatenate([draws[1:] for draws in by_model])
    rule = bands.band_rule(data, len(replicates), are_folds=len(predictors) > 1)
    return with_surface_band(estimate, replicates, rule)


def with_surface_band(
    estimate: SurfaceEstimate, replicates: Array, rule: BandRule
) -> SurfaceEstimate:
    """Add the band that ``replicates``, (replicates, points, points, outputs), give."""
    (first, second), shape = estimate.pair, estimate.values.shape
    n_points = math.prod(shape[:2])
    shown = (first.shown[:, None] * second.n_points + second.shown).ravel()
    flat = estimate.values.reshape(n_points, -1), replicates.reshape(len(replicates), n_points, -1)
    return replace(estimate, half_width=bands.half_width(*flat, shown, rule).reshape(shape))
