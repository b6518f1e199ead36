"""How one feature differs between the baseline's review and another: in its effect and its data."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from hidimstat_ale._comparing.distributions import (
    DistributionFunction,
    largest_distance,
    missing_share,
)
from hidimstat_ale._reading.summary import has_intervals, positions, read
from hidimstat_ale._results.effects import Curve, as_drawn, beyond_rounding, overall, point_weights
from hidimstat_ale._results.explanation_data import ExplanationData
from hidimstat_ale._results.metadata import Knots
from hidimstat_ale._types import Array

_NUMBER_TYPES = ("integer", "floating", "mixed-integer-float")
_TAIL_MATTERS = 0.1  # of a curve's variance, beyond the range of the gap
_VOID = 0.1  # of the baseline's weight, between two neighbouring values of the other
_STANDARD_ERRORS = 3.5  # so that all features of a table together seldom pass by chance

Reviews = tuple[ExplanationData, ExplanationData]  # the baseline's, and the other's


@dataclass(frozen=True, eq=False, kw_only=True)
class Difference:
    """One feature in another review, measured against the baseline."""

    effect_gap: float = np.nan
    data_shift: float = np.nan
    noise: float = np.nan  # the gap that grids and samples alone can make
    shift: Array | None = None  # (outputs,), what puts the other curve at the baseline's height
    gaps: Array | None = None  # (outputs,), of which effect_gap is the root mean square
    missing_gap: float = np.nan  # between the effects of a continuous feature's missing values
    missing_shares: tuple[float, float] = (0.0, 0.0)  # of such values: the baseline's, the other's
    levels_lost: tuple[Any, ...] = ()  # that only the baseline has; None is a missing value
    levels_gained: tuple[Any, ...] = ()  # that only the other has
    misses_tail: bool = False  # much of one curve's effect lies beyond the range of the gap
    obstacle: str = ""  # why there is no effect_gap
    doubt: str = ""  # why the gap is no change of model: "tied", "estimator" or "order"


def comparable(curves: dict[str, Curve]) -> dict[str, Curve]:
    """Give a feature's curves, by model, over the ranges and of the kind that are compared."""
    whole = {model: _with_tail(curve) for model, curve in curves.items()}
    if any(_value_type(curve) == "numbers" for curve in whole.values()):
        return {model: _as_continuous(curve) for model, curve in whole.items()}
    return whole


def measure(base: Curve, other: Curve, reviews: Reviews) -> Difference:
    """Measure a feature's curve against the baseline's. Both are from ``comparable``."""
    if _value_type(base) != _value_type(other):
        return Difference(obstacle=f"{_value_type(other)} against {_value_type(base)}")
    readings = (review.layout.readings.get(base.feature) for review in reviews)
    if len({each and each.missing_code for each in readings}) > 1:
        return Difference(obstacle="the models take other values as missing")
    if base.kind == "categorical":
        found = _between_levels(base, other)
    else:
        found = _along_range(base, other, reviews)
    if found.obstacle:
        return found

    pair = (base, other)
    noise = math.hypot(*map(_band_width, pair))
    if found.data_shift > 1e-9:  # on the same rows, a gap is the models' own
        errors = map(_standard_error, pair, reviews)
        noise = max(noise, _STANDARD_ERRORS * math.hypot(*errors))
    return replace(found, noise=math.hypot(found.noise, noise))


def read_at_grid(curve: Curve, base: Curve) -> Array:
    """Give a curve's effect at another's grid points, (points, outputs); NaN where it has none."""
    if curve.kind == "continuous":
        at, edges = positions(base.grid), positions(curve.grid)
        is_inside = (at >= edges[0]) & (at <= edges[-1])
        return np.where(is_inside[:, None], read(curve, at), np.nan)
    _, effects = _by_level(curve)
    unknown = np.full(len(curve.outputs), np.nan)
    return np.array([effects.get(level, unknown) for level in _levels(base)])


def _value_type(curve: Curve) -> str:
    if curve.kind == "categorical":
        return "levels"
    return {"M": "dates", "O": "dates", "m": "durations"}.get(curve.grid.dtype.kind, "numbers")


def _with_tail(curve: Curve) -> Curve:
    whole = as_drawn(curve)
    return replace(whole, details=replace(curve.details, reference=whole.details.reference))


def _as_continuous(curve: Curve) -> Curve:
    """Join levels that are numbers: a count may have had few values in one period only."""
    if curve.kind == "continuous" or pd.api.types.infer_dtype(curve.grid) not in _NUMBER_TYPES:
        return curve
    order = np.argsort(curve.grid)
    grid = curve.grid[order].astype(float)
    weights = curve.counts[order]
    up_to = np.cumsum(weights) / weights.sum()
    knots = Knots(grid, below=np.append(0, up_to[:-1]), up_to=up_to)
    reference = curve.details.reference
    details = replace(
        curve.details,
        margin=replace(curve.details.margin, is_ordered=True, knots=knots),
        reference=None if reference is None else int(np.flatnonzero(order == reference)[0]),
    )
    return replace(
        curve,
        kind="continuous",
        grid=grid,
        values=curve.values[order],
        lower=None if curve.lower is None else curve.lower[order],
        upper=None if curve.upper is None else curve.upper[order],
        counts=np.append(weights[:2].sum(), weights[2:]),
        details=details,
    )


def _shift_and_gaps(base: Curve, other: Curve, gaps: Array, shares: Array) -> tuple[Array, Array]:
    """Put a curve at the baseline's reference if both have that, and else at the mean gap."""
    shift, spread = _mean_and_sd(gaps, shares)
    if base.details.reference is None:
        return shift, spread
    there = read_at_grid(other, base)[base.details.reference]
    return (shift if np.isnan(there).any() else -there), spread


def _mean_and_sd(gaps: Array, shares: Array) -> tuple[Array, Array]:
    """Split gaps, (positions, outputs), into their mean and the root mean square of the rest."""
    shift = np.average(gaps, axis=0, weights=shares)
    variance = np.average((gaps - shift) ** 2, axis=0, weights=shares)
    return shift, np.sqrt(variance)


# The noise in a curve, on the scale of importance


def _standard_error(curve: Curve, review: ExplanationData) -> float:
    """Estimate how far other rows of the same kind would move a curve.

    A step is a mean over a share of the rows. Errors of the steps add up along bins, and those of
    levels grow with their number.
    """
    error_of_mean = (curve.details.heterogeneity or 0.0) / np.sqrt(review.n_rows)
    return error_of_mean * (np.sqrt(len(curve.grid)) if curve.kind == "categorical" else 1.5)


def _band_width(curve: Curve) -> float:
    """Give the half-width of a band that includes the error of learning the model, or else 0."""
    if curve.upper is None or not has_intervals(curve.details.context):
        return 0.0
    squares = np.mean((curve.upper - curve.values) ** 2, axis=1)
    return float(np.average(squares, weights=point_weights(curve.counts, len(squares))) ** 0.5)


def _grid_noise(pair: tuple[Curve, Curve], at: Array, shares: Array) -> float:
    """Give the gap that two grids alone can make, over positions with these shares of the rows."""
    bins = []  # (curves, lower and upper edge, positions)
    for curve in pair:
        edges = positions(curve.grid)
        places = np.searchsorted(edges, at).clip(1, len(edges) - 1)
        bins.append([edges[places - 1], edges[places]])
    # In one bin, both curves cut the same corners.
    is_one_bin: Array = np.all(np.equal(bins[0], bins[1]), axis=0)
    if is_one_bin[shares > 0].all():
        return 0.0
    variances = _unseen_variance(pair[0], at) + _unseen_variance(pair[1], at)
    unseen = 2 * np.average(np.where(is_one_bin, 0, variances), weights=shares) ** 0.5
    roughness = [each.details.roughness for each in pair]  # old files lack it
    return float(max(unseen, sum(overall(each) for each in roughness if each is not None)))


def _unseen_variance(curve: Curve, at: Array) -> Array:
    """Give the variance of a curve between its points, if a bin may hide a jump anywhere.

    The jump is the part of a bin's step that its neighbours' slopes do not foretell. Roughness
    misses one that lies where a data set has no rows.
    """
    edges = positions(curve.grid)
    steps, widths = np.diff(curve.values, axis=0), np.diff(edges)[:, None]  # (bins, outputs)
    slopes = np.pad(steps / widths, [(1, 1), (0, 0)], mode="edge")
    surprises = np.abs([steps - slopes[:-2] * widths, steps - slopes[2:] * widths]).max(axis=0)
    squared_jumps = np.mean(np.minimum(surprises, np.abs(steps)) ** 2, axis=1)

    bins = np.searchsorted(edges, at).clip(1, len(edges) - 1) - 1
    fractions = (at - edges[bins]) / widths[bins, 0]
    return squared_jumps[bins] * fractions * (1 - fractions)


# A categorical feature


def _between_levels(base: Curve, other: Curve) -> Difference:
    base_shares, base_effects = _by_level(base)
    other_shares, other_effects = _by_level(other)
    shared = [level for level in base_shares if level in other_shares]
    changes = [
        abs(base_shares.get(level, 0) - other_shares.get(level, 0))
        for level in base_shares | other_shares
    ]
    of_data = Difference(
        data_shift=min(float(sum(changes)) / 2, 1.0),  # the total variation distance
        levels_lost=tuple(level for level in base_shares if level not in other_shares),
        levels_gained=tuple(level for level in other_shares if level not in base_shares),
    )
    if len(shared) < 2:  # at a single level, the shift would hide any gap
        return replace(of_data, obstacle="under two shared levels")

    shares = np.array([base_shares[level] for level in shared])
    gaps = np.array([base_effects[level] - other_effects[level] for level in shared])
    shift, spread = _shift_and_gaps(base, other, gaps, shares)
    gap, doubt = beyond_rounding(spread, base), _other_path(base, other)
    return replace(of_data, effect_gap=gap, gaps=spread, shift=shift, noise=0.0, doubt=doubt)


def _other_path(base: Curve, other: Curve) -> str:
    """Say how the steps between levels differ, which matters only if the feature interacts."""
    is_additive = base.details.heterogeneity == 0 and other.details.heterogeneity == 0
    if is_additive or max(len(base.grid), len(other.grid)) == 2:
        return ""
    if base.details.is_chain != other.details.is_chain:
        return "estimator"
    places = pd.Index(base.grid, tupleize_cols=False).get_indexer(other.grid)
    steps = np.diff(places[places >= 0])
    is_shuffled = (steps > 0).any() and (steps < 0).any()  # the reverse order has the same steps
    return "order" if base.details.is_chain and is_shuffled else ""


def _by_level(curve: Curve) -> tuple[dict[Any, float], dict[Any, Any]]:
    """Give each level's share of the rows, and its effect. A missing value is the level None."""
    levels = _levels(curve)
    weights = dict(zip(levels, curve.counts, strict=True)) | {None: curve.n_missing}
    effects = dict(zip(levels, curve.values, strict=True)) | {None: curve.missing_effect}
    total = sum(weights.values())
    return {level: weight / total for level, weight in weights.items() if weight}, effects


def _levels(curve: Curve) -> list[Any]:
    """List the levels as plain objects, which compare across dtypes."""
    return pd.Series(curve.grid).tolist()


# A continuous feature


def _along_range(base: Curve, other: Curve, reviews: Reviews) -> Difference:
    pair = (base, other)
    of_base, of_other = map(DistributionFunction.of, pair, reviews)
    of_data = Difference(
        data_shift=largest_distance(of_base, of_other),
        missing_shares=(missing_share(base, of_base), missing_share(other, of_other)),
    )
    disjoint = replace(of_data, obstacle="no shared range")

    base_edges, other_edges = positions(base.grid), positions(other.grid)
    low = max(base_edges[0], other_edges[0])
    high = min(base_edges[-1], other_edges[-1])
    if low >= high:
        return disjoint
    breaks = np.unique(np.clip(np.append(base_edges, other_edges), low, high))
    at, shares = of_base.quadrature(breaks)
    is_void = np.pad(_span_voids(other_edges, of_base, of_other), 1)
    shares[is_void[np.searchsorted(other_edges, at)] & ~np.isin(at, other_edges)] = 0
    if not shares.any():
        return disjoint

    shift, spread = _shift_and_gaps(base, other, read(base, at) - read(other, at), shares)
    missing_gap = np.nan
    if base.missing_effect is not None and other.missing_effect is not None:
        distance = np.abs(base.missing_effect - other.missing_effect - shift)
        missing_gap = beyond_rounding(distance, base)
    return replace(
        of_data,
        effect_gap=beyond_rounding(spread, base),
        gaps=spread,
        shift=shift,
        noise=_grid_noise(pair, at, shares),
        missing_gap=missing_gap,
        misses_tail=any(_has_tail_beyond(curve, low, high) for curve in pair),
        levels_lost=(None,) if base.n_missing and not other.n_missing else (),
        levels_gained=(None,) if other.n_missing and not base.n_missing else (),
    )


def _span_voids(edges: Array, base: DistributionFunction, other: DistributionFunction) -> Array:
    """Mark the other's bins that cross a stretch where only the baseline has rows: (bins,)."""
    below, up_to = base.shares(other.knots)
    of_base, of_other = below[1:] - up_to[:-1], other.below[1:] - other.up_to[:-1]
    middles = (other.knots[1:] + other.knots[:-1]) / 2
    return np.histogram(middles[(of_base > _VOID) & (of_other < _VOID / 10)], edges)[0] > 0


def _has_tail_beyond(curve: Curve, low: float, high: float) -> bool:
    """Whether a curve with a large tail loses much variance if held flat beyond these ends."""
    if curve.details.tail is None:
        return False
    weights = point_weights(curve.counts, len(curve.grid))
    held_flat = read(curve, np.clip(positions(curve.grid), low, high))
    _, whole = _mean_and_sd(curve.values, weights)
    _, held = _mean_and_sd(held_flat, weights)
    return bool(held @ held < (1 - _TAIL_MATTERS) * (whole @ whole))
