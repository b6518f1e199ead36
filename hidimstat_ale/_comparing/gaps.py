"""How one feature differs between the baseline's review and another."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from hidimstat_ale._comparing.distributions import (
    DistributionFunction,
    largest_gap,
    positions,
)
from hidimstat_ale._results.details import Knots, Margin
from hidimstat_ale._results.effects import Curve, beyond_rounding
from hidimstat_ale._results.review import ExplanationData
from hidimstat_ale._results.subsets import shifted
from hidimstat_ale._types import Array

_NUMBER_TYPES = ("integer", "floating", "mixed-integer-float")


@dataclass(frozen=True, eq=False, kw_only=True)
class Difference:
    """One feature in another review, measured against the baseline."""

    effect_gap: float = np.nan
    data_shift: float = np.nan
    coverage: float = 0.0  # the share of the baseline's rows that the gap is measured on
    shift: Array | None = None  # (outputs,), what puts the other curve on the baseline's level
    gaps: Array | None = None  # (outputs,), of which effect_gap is the root mean square
    missing_gap: float = np.nan  # between the effects of a continuous feature's missing values
    missing_shares: tuple[float, float] = (0.0, 0.0)  # of such values: the baseline's, the other's
    levels_lost: tuple[Any, ...] = ()  # that only the baseline has; None is a missing value
    levels_gained: tuple[Any, ...] = ()  # that only the other has
    obstacle: str | None = None  # why there is no effect_gap


def measure(
    base: Curve, other: Curve, reviews: tuple[ExplanationData, ExplanationData]
) -> Difference:
    if nature(base) != nature(other):
        return Difference(obstacle=f"it holds {nature(other)}, but the baseline's {nature(base)}")
    if base.kind == "categorical":
        return _between_levels(base, other)
    return _along_range(base, other, reviews)


def nature(curve: Curve) -> str:
    if curve.kind == "categorical":
        return "levels"
    return {"M": "dates", "O": "dates", "m": "durations"}.get(curve.grid.dtype.kind, "numbers")


def widest(curve: Curve) -> Curve:
    """Give the whole range of a curve that has much of its effect beyond the window."""
    if curve.details.tail is None:
        return curve
    whole = curve.details.tail.whole
    margin = replace(whole.details.margin, knots=curve.details.margin.knots)
    return replace(whole, details=replace(whole.details, margin=margin))


def as_continuous(curve: Curve) -> Curve:
    """Join levels that are numbers: a count may have had few values in one period only."""
    is_numeric = pd.api.types.infer_dtype(curve.grid) in _NUMBER_TYPES
    if curve.kind == "continuous" or not is_numeric:
        return curve
    order = np.argsort(curve.grid)
    grid = curve.grid[order].astype(float)
    weights = curve.counts[order]
    up_to = np.cumsum(weights) / weights.sum()
    knots = Knots(grid, below=np.append(0, up_to[:-1]), up_to=up_to)
    fractions = (grid - grid[0]) / (grid[-1] - grid[0])
    heights, edges = np.histogram(fractions, bins=40, weights=weights)
    margin = Margin(is_ordered=True, edges=edges, heights=heights, knots=knots)
    return replace(
        curve,
        kind="continuous",
        grid=grid,
        values=curve.values[order],
        lower=None if curve.lower is None else curve.lower[order],
        upper=None if curve.upper is None else curve.upper[order],
        counts=np.append(weights[:2].sum(), weights[2:]),
        pdp=None,
        details=replace(curve.details, margin=margin, reference=None),
    )


def on_level(curve: Curve, difference: Difference) -> Curve:
    """Shift a curve to the baseline's level, where it is no longer zero at its own reference."""
    assert difference.shift is not None
    moved = shifted(curve, difference.shift)
    return replace(moved, details=replace(moved.details, reference=None))


def read_at_grid(curve: Curve, base: Curve) -> Array:
    """Give a curve's effect at another's grid points, (points, outputs); NaN where it has none."""
    if curve.kind == "continuous":
        at, edges = positions(base.grid), positions(curve.grid)
        is_inside = (at >= edges[0]) & (at <= edges[-1])
        return np.where(is_inside[:, None], _read(curve, at), np.nan)
    _, effects = _by_level(curve)
    unknown = np.full(len(curve.outputs), np.nan)
    return np.array([effects.get(level, unknown) for level in _levels(base)])


def _along_range(
    base: Curve, other: Curve, reviews: tuple[ExplanationData, ExplanationData]
) -> Difference:
    distribution = DistributionFunction.of(base, reviews[0])
    other_distribution = DistributionFunction.of(other, reviews[1])
    data_shift = largest_gap(distribution, other_distribution)
    disjoint = Difference(
        data_shift=data_shift, obstacle="its range and the baseline's do not meet"
    )

    base_edges, other_edges = positions(base.grid), positions(other.grid)
    low = max(base_edges[0], other_edges[0])
    high = min(base_edges[-1], other_edges[-1])
    if low >= high:
        return disjoint
    breaks = np.unique(np.clip(np.append(base_edges, other_edges), low, high))
    at, shares = distribution.quadrature(breaks)
    if not shares.any():
        return disjoint

    gaps = _read(base, at) - _read(other, at)
    shift, spread = _mean_and_sd(gaps, shares)
    missing_gap = np.nan
    if base.missing_effect is not None and other.missing_effect is not None:
        distance = np.abs(base.missing_effect - other.missing_effect - shift)
        missing_gap = beyond_rounding(distance, base)
    return Difference(
        effect_gap=beyond_rounding(spread, base),
        gaps=spread,
        data_shift=data_shift,
        coverage=float(shares.sum()),
        shift=shift,
        missing_gap=missing_gap,
        missing_shares=(
            _missing_share(base, distribution),
            _missing_share(other, other_distribution),
        ),
        levels_lost=(None,) if base.n_missing and not other.n_missing else (),
        levels_gained=(None,) if other.n_missing and not base.n_missing else (),
    )


def _missing_share(curve: Curve, distribution: DistributionFunction) -> float:
    """Infer the weight of all rows that have the feature from that of the window's bins."""
    ends = positions(curve.grid)[[0, -1]]
    below, up_to = distribution.shares(ends)
    # Rows on an edge are in the bin before it, but for those at the minimum.
    before_window = below[0] if ends[0] <= distribution.knots[0] else up_to[0]
    present = curve.counts.sum() / (up_to[1] - before_window)
    return float(curve.n_missing / (curve.n_missing + present))


def _read(curve: Curve, at: Array) -> Array:
    """Interpolate a curve, (positions, outputs)."""
    edges = positions(curve.grid)
    return np.column_stack([np.interp(at, edges, values) for values in curve.values.T])


def _between_levels(base: Curve, other: Curve) -> Difference:
    base_shares, base_effects = _by_level(base)
    other_shares, other_effects = _by_level(other)
    shared = [level for level in base_shares if level in other_shares]
    changes = [
        abs(base_shares.get(level, 0) - other_shares.get(level, 0))
        for level in base_shares | other_shares
    ]
    difference = Difference(
        data_shift=min(float(sum(changes)) / 2, 1.0),  # the total variation distance
        levels_lost=tuple(level for level in base_shares if level not in other_shares),
        levels_gained=tuple(level for level in other_shares if level not in base_shares),
    )
    if len(shared) < 2:  # at a single level, the shift would hide any gap
        return replace(difference, obstacle="it shares fewer than two levels with the baseline")

    shares = np.array([base_shares[level] for level in shared])
    gaps = np.array([base_effects[level] - other_effects[level] for level in shared])
    shift, spread = _mean_and_sd(gaps, shares)
    return replace(
        difference,
        effect_gap=beyond_rounding(spread, base),
        gaps=spread,
        coverage=float(shares.sum()),
        shift=shift,
    )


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


def _mean_and_sd(gaps: Array, shares: Array) -> tuple[Array, Array]:
    """Split gaps, (positions, outputs), into their mean and the root mean square of the rest."""
    shift = np.average(gaps, axis=0, weights=shares)
    variance = np.average((gaps - shift) ** 2, axis=0, weights=shares)
    return shift, np.sqrt(variance)
