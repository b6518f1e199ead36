"""alibi's rule for the edges of bins."""

from bisect import bisect_left

import numpy as np

from hidimstat_ale._types import Array


def interpolated_quantiles(ordered: Array, count: int) -> Array:
    """Give ``numpy.percentile`` of sorted values at even levels, without its partial sort.

    The arithmetic is NumPy's, step for step: the last bit decides the bin of a row on an edge.
    """
    ranks = (len(ordered) - 1) * (np.linspace(0, 100, count) / 100)
    below = ranks.astype(int)
    above = np.minimum(below + 1, len(ordered) - 1)
    fraction = ranks - below
    gap = ordered[above] - ordered[below]
    from_below = ordered[below] + gap * fraction
    from_above = ordered[above] - gap * (1 - fraction)
    return np.where(fraction < 0.5, from_below, from_above)


def adaptive_edges(ordered: Array, min_bin_points: int) -> Array:
    """Give as many quantiles as leave every bin enough rows.

    It searches for the first count of them that leaves a bin too few, and takes one less.
    """

    def too_many(count: int) -> bool:
        edges = np.unique(interpolated_quantiles(ordered, count))
        if (len(edges) - 1) * (min_bin_points + 1) > len(ordered):
            return True
        sizes = np.diff(np.searchsorted(ordered, edges[1:], side="right"), prepend=0)
        return bool((sizes <= min_bin_points).any())

    count = bisect_left(range(len(ordered)), True, key=too_many) - 1
    return np.unique(interpolated_quantiles(ordered, max(count, 2)))
