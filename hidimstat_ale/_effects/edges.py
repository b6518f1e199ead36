"""Bin edges of a continuous feature. Bins are (low, high], and the minimum joins the first.

Until the end, an edge is a position among the distinct values of a ``Distribution``.
"""

import math
from typing import Literal

import numpy as np

from hidimstat_ale._data.distribution import Distribution, distance
from hidimstat_ale._types import Array

_ROWS_PER_BIN = 10
_ROWS_PER_TAIL_BIN = 5
_MAX_AUTO_BINS = 256
_MAX_AUTO_BINS_2D = 30


def quantile_edges(
    data: Distribution,
    bins: int | Literal["auto", "finest"],
    percentiles: tuple[float, float],
    min_points: int | None,
    *,
    for_surface: bool,
) -> tuple[Array, slice]:
    """Place edges on observed values. "finest" takes as many bins as "auto" may at most.

    Returns the positions of all edges, (n_points,), and the window of those that are shown.
    """
    spike = _find_spike(data)
    rest = data if spike is None else _without(data, spike)
    low, high = (end / 100 for end in percentiles)
    if isinstance(bins, str):
        first, last = rest.quantiles(np.array([low, high]))
        inside = rest[first : last + 1]
        rule = _auto_bins_2d if for_surface else _auto_bins if bins == "auto" else _most_bins
        bins = rule(inside)
        if spike is not None:
            bins = max(bins, 2)  # one to reach the spike, and one among the rest

    if spike is None:
        shown = np.unique(data.quantiles(np.linspace(low, high, bins + 1)))
    else:
        others = rest.quantiles(np.linspace(low, high, max(bins, 2)))
        others = np.where(others >= spike, others + 1, others)  # as positions in ``data``
        shown = np.union1d(others, [spike])
        if bins == 1 and spike in (shown[0], shown[-1]):
            shown = shown[[0, -1]]
    if len(shown) == 1:  # the window lies within one tied value
        shown = np.array([0, 1]) + max(shown[0] - 1, 0)

    # Tails get bins of their own: folding them into the window would move their rows far away.
    most_tail_bins = 1 if for_surface else bins
    first_above = shown[-1] + 1
    below = _tail_edges(data[: shown[0]], most_tail_bins)[:-1]
    above = _tail_edges(data[first_above:], most_tail_bins)[1:] + first_above
    parts = [np.union1d(below, shown[:1]), shown, np.union1d(shown[-1:], above)]
    if min_points:
        parts = [_merge_small_bins(data, part, min_points) for part in parts]
    start = len(parts[0]) - 1
    return np.unique(np.concatenate(parts)), slice(start, start + len(parts[1]))


def _find_spike(data: Distribution) -> int | None:
    """Find the value with over half of the rows, which can only be the median."""
    median = int(data.quantiles(np.array(0.5)))
    return median if data[median : median + 1].total > data.total / 2 else None


def _without(data: Distribution, position: int) -> Distribution:
    masses = np.delete(data.masses, position)
    return Distribution(np.delete(data.values, position), np.cumsum(masses))


def _auto_bins(data: Distribution) -> int:
    """Apply NumPy's "auto" histogram rule to weighted values."""
    n_rows = max(data.total, 1)
    minimum = data.values[:1]
    span = distance(minimum, data.values[-1:])[0]

    # The quartiles, each interpolated between the two rows around its rank.
    ranks = np.array([0.25, 0.75]) * (n_rows - 1)
    row_below = distance(minimum, data.values[data.at_rank(np.floor(ranks))])
    row_above = distance(minimum, data.values[data.at_rank(np.floor(ranks) + 1)])
    first, third = row_below + (row_above - row_below) * (ranks % 1)

    sturges = math.log2(n_rows) + 1
    freedman_diaconis = math.inf
    if third > first:
        freedman_diaconis = span / (third - first) * n_rows ** (1 / 3) / 2
    bins = max(sturges, min(freedman_diaconis, 2 * math.sqrt(n_rows)))
    return min(math.ceil(bins - 1e-9), _most_bins(data))


def _most_bins(data: Distribution) -> int:
    return max(1, min(_MAX_AUTO_BINS, int(data.total // _ROWS_PER_BIN)))


def _auto_bins_2d(data: Distribution) -> int:
    most = min(math.sqrt(data.total / _ROWS_PER_BIN), _MAX_AUTO_BINS_2D)
    return max(1, int(min(1.5 * data.total**0.25, most)))


def _tail_edges(tail: Distribution, most_bins: int) -> Array:
    if not len(tail):
        return np.array([], dtype=int)
    bins = max(1, min(most_bins, int(tail.total // _ROWS_PER_TAIL_BIN)))
    return tail.quantiles(np.linspace(0, 1, bins + 1))


def _merge_small_bins(data: Distribution, edges: Array, least: int) -> Array:
    """Merge bins from the left until each has enough rows. Both outer edges stay."""
    if len(edges) <= 2:
        return edges
    reached = np.where(edges > 0, data.cumulative[edges], 0)  # the minimum joins the first bin
    kept = [0]
    for at in range(1, len(edges) - 1):
        rows_in_bin = reached[at] - reached[kept[-1]]
        rows_after = reached[-1] - reached[at]
        if min(rows_in_bin, rows_after) >= least:
            kept.append(at)
    return edges[[*kept, -1]]


def repair_edges(data: Distribution, given: Array) -> tuple[Array, list[str]]:
    """Make the user's edges cover the data with no empty bin, and say what that took.

    Here edges are values, not positions.
    """
    edges = np.unique(given)
    edges = edges.astype(np.result_type(edges, data.values))
    starts_too_high = data.values[0] < edges[0]
    ends_too_low = data.values[-1] > edges[-1]
    if starts_too_high:
        edges = np.concatenate([data.values[:1], edges])
    if ends_too_low:
        edges = np.concatenate([edges, data.values[-1:]])
    ends = np.searchsorted(data.values, edges[1:], side="right")
    occupied = np.flatnonzero(np.diff(ends, prepend=0))
    if not len(occupied):  # one edge, on the only value
        return edges, []
    repairs = {
        "added the minimum, which lay below them": starts_too_high,
        "added the maximum, which lay above them": ends_too_low,
        "dropped empty leading bins": occupied[0] > 0,
        "dropped empty trailing bins": occupied[-1] < len(ends) - 1,
        "merged empty inner bins into the next": (np.diff(occupied) > 1).any(),
    }
    kept = [occupied[0], *(occupied + 1)]  # the first lower edge, and every upper one
    return edges[kept], [repair for repair, was_needed in repairs.items() if was_needed]


def with_edge(data: Distribution, edges: Array, window: slice, value: Array) -> tuple[Array, slice]:
    """Add an edge, (1,), that lies within the data, and widen the window to show it.

    Here too edges are values. A neighbour gives way if no row lies between the two.
    """
    shown = np.union1d(edges[window], value)
    edges = np.union1d(edges, value)
    at = int(np.searchsorted(edges, value[0]))
    ends = np.searchsorted(data.values, edges[1:], side="right")
    is_empty = np.diff(ends, prepend=0) == 0  # (bins,)
    needless = []
    if at > 0 and is_empty[at - 1]:
        needless.append(at - 1)
    if at < len(is_empty) and is_empty[at]:
        needless.append(at + 1)
    edges = np.delete(edges, needless)
    start = np.searchsorted(edges, shown[0])
    stop = np.searchsorted(edges, shown[-1], side="right")
    return edges, slice(int(start), int(stop))
