"""How one feature differs between the baseline's review and another: in its effect and its data."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from hidimstat_ale._results.effects import Curve, beyond_rounding, overall, point_weights
from hidimstat_ale._results.explanation_data import ExplanationData
from hidimstat_ale._results.metadata import Knots, Margin
from hidimstat_ale._types import Array

_NUMBER_TYPES = ("integer", "floating", "mixed-integer-float")
_TAIL_MATTERS = 0.1  # of a curve's variance, beyond the range of the gap
# The mean over these two fractions of an interval is exact for a quadratic (Gauss-Legendre).
_GAUSS_FRACTIONS = 0.5 + np.array([-0.5, 0.5]) / np.sqrt(3)


@dataclass(frozen=True, eq=False, kw_only=True)
class Difference:
    """One feature in another review, measured against the baseline."""

    effect_gap: float = np.nan
    data_shift: float = np.nan
    coverage: float = 0.0  # the share of the baseline's rows that the gap is measured on
    shift: Array | None = None  # (outputs,), what puts the other curve at the baseline's height
    is_at_reference: bool = False  # that height is the baseline's reference, and not the mean gap
    gaps: Array | None = None  # (outputs,), of which effect_gap is the root mean square
    missing_gap: float = np.nan  # between the effects of a continuous feature's missing values
    missing_shares: tuple[float, float] = (0.0, 0.0)  # of such values: the baseline's, the other's
    levels_lost: tuple[Any, ...] = ()  # that only the baseline has; None is a missing value
    levels_gained: tuple[Any, ...] = ()  # that only the other has
    roughness: float = 0.0  # the gap that two different grids alone can make
    is_roughness_known: bool = True  # files before version 3 lack their part of it
    has_other_order: bool = False  # of levels, along which rows differ in their steps
    misses_tail: bool = False  # much of one curve's effect lies beyond the range of the gap
    is_tied: bool = False  # one side moved it without the columns that are tied to it
    obstacle: str | None = None  # why there is no effect_gap


def measure(
    base: Curve, other: Curve, reviews: tuple[ExplanationData, ExplanationData]
) -> Difference:
    """Measure a feature's curve against the baseline's. ``reviews`` holds both, in that order."""
    base_type, other_type = value_type(base), value_type(other)
    if base_type != other_type:
        return Difference(obstacle=f"it holds {other_type}, but the baseline's {base_type}")
    if base.kind == "categorical":
        return _between_levels(base, other)
    return _along_range(base, other, reviews)


def value_type(curve: Curve) -> str:
    """Say what a feature holds: levels, numbers, dates or durations."""
    if curve.kind == "categorical":
        return "levels"
    return {"M": "dates", "O": "dates", "m": "durations"}.get(curve.grid.dtype.kind, "numbers")


# Curves made ready to compare


def full_range(curve: Curve) -> Curve:
    """Give the full range of a curve that has much of its effect beyond the window."""
    if curve.details.tail is None:
        return curve
    full = curve.details.tail.whole
    margin = replace(full.details.margin, knots=curve.details.margin.knots)
    details = replace(curve.details, margin=margin, reference=full.details.reference)
    return replace(full, details=details)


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
    reference = curve.details.reference
    if reference is not None:
        reference = int(np.flatnonzero(order == reference)[0])
    return replace(
        curve,
        kind="continuous",
        grid=grid,
        values=curve.values[order],
        lower=None if curve.lower is None else curve.lower[order],
        upper=None if curve.upper is None else curve.upper[order],
        counts=np.append(weights[:2].sum(), weights[2:]),
        pdp=None,
        details=replace(curve.details, margin=margin, reference=reference),
    )


def reference_of(curve: Curve) -> Any:
    """Give the level, or the position, at which a curve is zero; None if it is centred."""
    at = curve.details.reference
    if at is None:
        return None
    return _levels(curve)[at] if curve.kind == "categorical" else positions(curve.grid)[at]


def _at_reference(base: Curve, other: Curve) -> Array | None:
    """Give the shift that makes a curve zero at the baseline's reference, if both have that."""
    if base.details.reference is None:
        return None
    there: Array = read_at_grid(other, base)[base.details.reference]
    return None if np.isnan(there).any() else -there


def read_at_grid(curve: Curve, base: Curve) -> Array:
    """Give a curve's effect at another's grid points, (points, outputs); NaN where it has none."""
    if curve.kind == "continuous":
        at, edges = positions(base.grid), positions(curve.grid)
        is_inside = (at >= edges[0]) & (at <= edges[-1])
        return np.where(is_inside[:, None], read(curve, at), np.nan)
    _, effects = _by_level(curve)
    unknown = np.full(len(curve.outputs), np.nan)
    return np.array([effects.get(level, unknown) for level in _levels(base)])


# A categorical feature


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
    at_reference = _at_reference(base, other)
    return replace(
        difference,
        effect_gap=beyond_rounding(spread, base),
        gaps=spread,
        coverage=float(shares.sum()),
        shift=shift if at_reference is None else at_reference,
        is_at_reference=at_reference is not None,
        has_other_order=_has_other_order(base, other),
    )


def _has_other_order(base: Curve, other: Curve) -> bool:
    """Whether the path through the levels differs, which matters if the feature interacts."""
    if base.details.heterogeneity == 0 and other.details.heterogeneity == 0:
        return False
    places = pd.Index(base.grid, tupleize_cols=False).get_indexer(other.grid)
    steps = np.diff(places[places >= 0])
    return bool((steps > 0).any() and (steps < 0).any())  # the reverse order has the same steps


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


# A continuous feature


def _along_range(
    base: Curve, other: Curve, reviews: tuple[ExplanationData, ExplanationData]
) -> Difference:
    distribution = DistributionFunction.of(base, reviews[0])
    other_distribution = DistributionFunction.of(other, reviews[1])
    of_data = Difference(
        data_shift=_largest_distance(distribution, other_distribution),
        missing_shares=(
            _missing_share(base, distribution),
            _missing_share(other, other_distribution),
        ),
    )
    disjoint = replace(of_data, obstacle="its range and the baseline's do not meet")

    base_edges, other_edges = positions(base.grid), positions(other.grid)
    low = max(base_edges[0], other_edges[0])
    high = min(base_edges[-1], other_edges[-1])
    if low >= high:
        return disjoint
    breaks = np.unique(np.clip(np.append(base_edges, other_edges), low, high))
    at, shares = distribution.quadrature(breaks)
    if not shares.any():
        return disjoint

    gaps = read(base, at) - read(other, at)
    shift, spread = _mean_and_sd(gaps, shares)
    at_reference = _at_reference(base, other)
    if at_reference is not None:
        shift = at_reference
    missing_gap = np.nan
    if base.missing_effect is not None and other.missing_effect is not None:
        distance = np.abs(base.missing_effect - other.missing_effect - shift)
        missing_gap = beyond_rounding(distance, base)
    # On the same edges, both curves cut the same corners.
    is_one_grid = all(np.isin(breaks, edges).all() for edges in (base_edges, other_edges))
    roughness = [] if is_one_grid else [base.details.roughness, other.details.roughness]
    return replace(
        of_data,
        effect_gap=beyond_rounding(spread, base),
        gaps=spread,
        coverage=float(shares.sum()),
        shift=shift,
        is_at_reference=at_reference is not None,
        missing_gap=missing_gap,
        roughness=sum(overall(each) for each in roughness if each is not None),
        is_roughness_known=all(each is not None for each in roughness),
        misses_tail=any(_has_tail_beyond(curve, low, high) for curve in (base, other)),
        levels_lost=(None,) if base.n_missing and not other.n_missing else (),
        levels_gained=(None,) if other.n_missing and not base.n_missing else (),
    )


def _has_tail_beyond(curve: Curve, low: float, high: float) -> bool:
    """Whether a curve with a large tail loses much variance if held flat beyond these ends."""
    if curve.details.tail is None:
        return False
    weights = point_weights(curve.counts, len(curve.grid))
    held_flat = read(curve, np.clip(positions(curve.grid), low, high))
    _, whole = _mean_and_sd(curve.values, weights)
    _, held = _mean_and_sd(held_flat, weights)
    return bool(held @ held < (1 - _TAIL_MATTERS) * (whole @ whole))


def read(curve: Curve, at: Array) -> Array:
    """Interpolate a curve, (positions, outputs)."""
    edges = positions(curve.grid)
    return np.column_stack([np.interp(at, edges, values) for values in curve.values.T])


def positions(values: Array) -> Array:
    """Put numbers, dates or durations on one axis of floats; time counts in seconds."""
    if values.dtype.kind == "O":  # dates with a time zone
        return np.array([pd.Timestamp(value).timestamp() for value in values])
    if values.dtype.kind == "M":
        values = values - np.datetime64(0, "D")
    if values.dtype.kind == "m":
        return values / np.timedelta64(1, "s")
    return values.astype(float)


# Its distribution function, as far as its curve records it


@dataclass(frozen=True, eq=False)
class DistributionFunction:
    """Between two knots it rises evenly, from ``up_to`` of one to ``below`` of the next."""

    knots: Array  # (knots,), as positions
    below: Array  # (knots,), the share of the weight below each
    up_to: Array  # (knots,), that share with the knot itself
    is_coarse: bool = False  # known only at the knots, and only as ``up_to``

    @classmethod
    def of(cls, curve: Curve, review: ExplanationData) -> Self:
        knots = curve.details.margin.knots
        if knots is not None:
            return cls(positions(knots.values), knots.below, knots.up_to)

        # A file of version 1 has only the counts of the window's bins.
        low, high = np.array(review.settings.percentiles) / 100
        inside = high - low
        if not review.context.is_weighted:
            inside = curve.counts.sum() / (review.n_rows - curve.n_missing)
        lower_part = low / (low + 1 - high) if low > 0 else 0.0  # of the rows outside the window
        in_bins = np.cumsum(np.append(0, curve.counts)) / curve.counts.sum()
        shares = lower_part * (1 - inside) + inside * in_bins
        return cls(positions(curve.grid), shares, shares, is_coarse=True)

    def shares(self, at: Array) -> Array:
        """Give the share below each position and the share up to it, (2, positions).

        Beyond the knots it is held flat.
        """
        before = np.maximum(np.searchsorted(self.knots, at, side="right") - 1, 0)
        rises = np.append(self.below[1:] - self.up_to[:-1], 0)
        widths = np.append(np.diff(self.knots), np.inf)
        past = at - self.knots[before]
        between = self.up_to[before] + rises[before] * past / widths[before]
        below = np.where(past <= 0, self.below[before], between)
        return np.array([below, np.where(past < 0, below, between)])

    def quadrature(self, breaks: Array) -> tuple[Array, Array]:
        """Stand in for the rows from the first break to the last, by positions and their shares.

        Sums over them are exact for the square of a function that is straight between breaks.
        """
        is_inside = (self.knots > breaks[0]) & (self.knots < breaks[-1])
        ends = np.union1d(breaks, self.knots[is_inside])
        below, up_to = self.shares(ends)
        interior = ends[:-1, None] + np.diff(ends)[:, None] * _GAUSS_FRACTIONS
        share_between = below[1:] - up_to[:-1]
        shares = np.append(up_to - below, np.repeat(share_between / 2, 2))
        return np.append(ends, interior), np.maximum(shares, 0)


def _largest_distance(first: DistributionFunction, second: DistributionFunction) -> float:
    """Give the Kolmogorov-Smirnov distance, over the positions where both functions are known."""
    coarse = [each for each in (first, second) if each.is_coarse]
    at = np.concatenate([each.knots for each in coarse or (first, second)])
    if not coarse:
        return float(np.abs(first.shares(at) - second.shares(at)).max())

    def bounds(function: DistributionFunction) -> tuple[Array, Array]:
        up_to = function.shares(at)[1]
        if not function.is_coarse:
            return up_to, up_to
        # Its first bin may hold rows that lie on the first knot.
        least = np.where(at < function.knots[0], 0, up_to)
        most = np.where(at < function.knots[1], function.up_to[1], up_to)
        return least, np.where(at > function.knots[-1], 1, most)

    first_least, first_most = bounds(first)
    second_least, second_most = bounds(second)
    first_above = (first_least - second_most).max()
    second_above = (second_least - first_most).max()
    return float(max(0, first_above, second_above))


def _missing_share(curve: Curve, distribution: DistributionFunction) -> float:
    """Infer the weight of all rows that have the feature from that of the window's bins."""
    ends = positions(curve.grid)[[0, -1]]
    below, up_to = distribution.shares(ends)
    # Rows on an edge are in the bin before it, but for those at the minimum.
    before_window = below[0] if ends[0] <= distribution.knots[0] else up_to[0]
    present = curve.counts.sum() / (up_to[1] - before_window)
    return float(curve.n_missing / (curve.n_missing + present))
