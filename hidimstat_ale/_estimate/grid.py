"""Bin edges of a continuous feature. Bins are (low, high], and the minimum joins the first."""

import math
from typing import NamedTuple

import numpy as np

from hidimstat_ale._estimate.distribution import Distribution, distance
from hidimstat_ale._types import Array

_ROWS_PER_BIN = 10
_ROWS_PER_TAIL_BIN = 5
_MAX_AUTO_BINS = 256
_MAX_AUTO_BINS_2D = 30


class Grid(NamedTuple):
    positions: Array  # of the edges in the distribution, hidden tails included
    window: slice  # the edges that are shown


def quantile_grid(
    data: Distribution,
    bins: int | None,
    percentiles: tuple[float, float],
    min_points: int | None,
    *,
    for_surface: bool,
) -> Grid:
    """Place edges on observed values; ``bins=None`` chooses their number."""
    spike = _find_spike(data)
    rest = data if spike is None else _without(data, spike)
    low, high = (end / 100 for end in percentiles)
    if bins is None:
        first, last = rest.quantiles(np.array([low, high]))
        bins = (_auto_bins_2d if for_surface else _auto_bins)(rest[first : last + 1])
        bins += spike is not None and bins == 1
    if spike is None:
        shown = np.unique(data.quantiles(np.linspace(low, high, bins + 1)))
    else:
        others = rest.quantiles(np.linspace(low, high, max(bins, 2)))
        shown = np.union1d(others + (others >= spike), [spike])
        if bins == 1 and spike in (shown[0], shown[-1]):
            shown = shown[[0, -1]]
    if len(shown) == 1:  # the window lies within one tied value
        shown = np.array([0, 1]) + max(shown[0] - 1, 0)

    # Tails get bins of their own: folding them into the window would move their rows far away.
    most = 1 if for_surface else bins
    below = _tail_edges(data[: shown[0]], most)[:-1]
    above = _tail_edges(data[shown[-1] + 1 :], most)[1:] + shown[-1] + 1
    parts = [np.union1d(below, shown[:1]), shown, np.union1d(shown[-1:], above)]
    if min_points:
        parts = [_merge_small_bins(data, part, min_points) for part in parts]
    start = len(parts[0]) - 1
    return Grid(np.unique(np.concatenate(parts)), slice(start, start + len(parts[1])))


def _find_spike(data: Distribution) -> int | None:
    """Find the value with over half of the rows, which can only be the median."""
    median = int(data.quantiles(np.array(0.5)))
    return median if data[median : median + 1].total > data.total / 2 else None


def _without(data: Distribution, position: int) -> Distribution:
    masses = np.delete(data.masses, position)
    return Distribution(np.delete(data.values, position), np.cumsum(masses))


def _auto_bins(data: Distribution) -> int:
    """Apply NumPy's "auto" histogram rule to weighted values."""
    rows = max(data.total, 1)
    ranks = np.array([0.25, 0.75]) * (rows - 1)
    lower, upper = (
        distance(data.values[:1], data.values[data.at_rank(np.floor(ranks) + up)]) for up in (0, 1)
    )
    first, third = lower + (upper - lower) * (ranks % 1)
    span = distance(data.values[:1], data.values[-1:])[0]
    freedman_diaconis = span / (third - first) * rows ** (1 / 3) / 2 if third > first else math.inf
    bins = max(math.log2(rows) + 1, min(freedman_diaconis, 2 * math.sqrt(rows)))
    return max(1, min(math.ceil(bins - 1e-9), _MAX_AUTO_BINS, int(rows // _ROWS_PER_BIN)))


def _auto_bins_2d(data: Distribution) -> int:
    bins = min(1.5 * data.total**0.25, math.sqrt(data.total / _ROWS_PER_BIN), _MAX_AUTO_BINS_2D)
    return max(1, int(bins))


def _tail_edges(tail: Distribution, most: int) -> Array:
    if not len(tail):
        return np.array([], dtype=int)
    bins = max(1, min(most, int(tail.total // _ROWS_PER_TAIL_BIN)))
    return tail.quantiles(np.linspace(0, 1, bins + 1))


def _merge_small_bins(data: Distribution, edges: Array, least: int) -> Array:
    """Merge bins from the left until each has enough rows. Both outer edges stay."""
    if len(edges) <= 2:
        return edges
    reached = np.where(edges > 0, data.cumulative[edges], 0)  # the minimum joins the first bin
    kept = [0]
    for at in range(1, len(edges) - 1):
        if min(reached[at] - reached[kept[-1]], reached[-1] - reached[at]) >= least:
            kept.append(at)
    return edges[[*kept, -1]]


def repair_edges(data: Distribution, given: Array) -> tuple[Array, list[str]]:
    """Make the user's edges cover the data with no empty bin, and say what that took."""
    edges = np.unique(given)
    lowest, highest = data.values[:1], data.values[-1:]
    too_high, too_low = lowest[0] < edges[0], highest[0] > edges[-1]
    edges = np.concatenate([lowest[: int(too_high)], edges, highest[: int(too_low)]])
    ends = np.searchsorted(data.values, edges[1:], side="right")
    used = np.flatnonzero(np.diff(ends, prepend=0))
    if not len(used):  # one edge, on the only value
        return edges, []
    repairs = {
        "added the minimum, which lay below them": too_high,
        "added the maximum, which lay above them": too_low,
        "dropped empty leading bins": used[0] > 0,
        "dropped empty trailing bins": used[-1] < len(ends) - 1,
        "merged empty inner bins into the next": (np.diff(used) > 1).any(),
    }
    return edges[[used[0], *(used + 1)]], [repair for repair, done in repairs.items() if done]


def histogram(data: Distribution, low: Array, high: Array, bins: int = 40) -> tuple[Array, Array]:
    """Count rows in even bins from ``low`` to ``high``; edges are shares of that range."""
    first, last = np.searchsorted(data.values, low), np.searchsorted(data.values, high, "right")
    inside = data[int(first) : int(last)]
    shares = distance(low, inside.values) / distance(low, high)
    # Rounded data would make a comb unless each bar takes equally many of its possible values.
    gap = max(np.diff(shares).min(), 1e-9) if len(shares) > 1 else 1 / bins
    gap /= 1 + int(gap * bins / 2)  # a few values get narrow bars, centred on them
    width = gap * math.ceil(1 / bins / gap - 1e-6)
    edges = np.arange(math.ceil((1 + gap / 2) / width) + 1) * width - gap / 2
    return edges, np.diff(inside.up_to(np.searchsorted(shares, edges)))
