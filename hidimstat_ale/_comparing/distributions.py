"""A continuous feature's distribution function, as far as its curve records it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hidimstat_ale._reading.summary import positions
from hidimstat_ale._results.effects import Curve
from hidimstat_ale._results.explanation_data import ExplanationData
from hidimstat_ale._types import Array

# The mean over these two fractions of an interval is exact for a quadratic (Gauss-Legendre).
_GAUSS_FRACTIONS = 0.5 + np.array([-0.5, 0.5]) / np.sqrt(3)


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


def largest_distance(first: DistributionFunction, second: DistributionFunction) -> float:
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


def missing_share(curve: Curve, distribution: DistributionFunction) -> float:
    """Infer the weight of all rows that have the feature from that of the window's bins."""
    ends = positions(curve.grid)[[0, -1]]
    below, up_to = distribution.shares(ends)
    # Rows on an edge are in the bin before it, but for those at the minimum.
    before_window = below[0] if ends[0] <= distribution.knots[0] else up_to[0]
    present = curve.counts.sum() / (up_to[1] - before_window)
    return float(curve.n_missing / (curve.n_missing + present))
