"""Order nominal levels so that each step is between similar rows."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import pdist, squareform

from hidimstat_ale._estimate.distribution import Distribution, RankedColumn
from hidimstat_ale._estimate.sums import Tally, ratio
from hidimstat_ale._types import Array

MAX_LEVELS = 1_000
FEW_VALUES = 10  # a number with fewer distinct values is categorical
_QUANTILES = 100


class Profile(NamedTuple):
    """A column cut into few strata, for comparing its distribution between levels."""

    strata: Array  # (rows,); ``size`` for a missing row
    size: int
    is_numeric: bool


def is_identifier(data: Distribution) -> bool:
    """Whether labels tell rows apart rather than group them."""
    return len(data) > max(10, 0.9 * data.total)


def has_usable_levels(data: Distribution) -> bool:
    return len(data) <= MAX_LEVELS and not is_identifier(data)


def profile(column: RankedColumn, *, is_numeric: bool) -> Profile | None:
    """Cut a column into strata; None if it cannot tell levels apart."""
    data = column.distribution
    if len(data) < 2 or not (is_numeric or has_usable_levels(data)):
        return None
    strata, size = np.arange(len(data)), len(data)
    if is_numeric:
        # No row lies between an interpolated quantile and the value below it, so cut there.
        ranks = np.arange(_QUANTILES) * (data.total - 1) // (_QUANTILES - 1)
        strata, size = np.searchsorted(data.at_rank(ranks), strata), _QUANTILES + 1
    return Profile(column.per_row(strata.astype(np.int16), if_missing=size), size, is_numeric)


def similarity_order(
    column: RankedColumn, others: Iterable[Profile], weights: Array | None
) -> Array:
    """Sort levels by the first coordinate of classical MDS on their distances: (levels,)."""
    n_levels = len(column.distribution)
    distances = np.zeros(n_levels * (n_levels - 1) // 2)  # one for each pair, as pdist lists them
    for other in others:
        distances += _distances(column.ranks, n_levels, other, weights)
    if not distances.any():
        return np.arange(n_levels)

    # The coordinate is the leading eigenvector of minus the doubly centred squared distances.
    squares = squareform(distances**2)
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1)[:, None] + squares.mean()
    _, eigenvectors = np.linalg.eigh(-centred)
    # Rounded so that levels which tie stay in label order whatever the arithmetic noise.
    coordinate = eigenvectors[:, -1].round(10)
    sign = np.sign(coordinate[np.flatnonzero(coordinate)[0]])  # an eigenvector has none of its own
    return np.argsort(-sign * coordinate, kind="stable")


def _distances(levels: Array, n_levels: int, other: Profile, weights: Array | None) -> Array:
    """Measure how far the other column's distribution differs between each two levels."""
    shape = (n_levels + 1, other.size + 1)
    table = Tally(levels * shape[1] + other.strata, shape, weights).weight()
    counts = table[:-1, :-1]  # (levels, strata), without the rows that miss either
    totals = counts.sum(axis=1)
    frequencies = ratio(counts, totals[:, None])
    if other.is_numeric:
        gaps = pdist(frequencies.cumsum(axis=1), "chebyshev")  # Kolmogorov-Smirnov
    else:
        gaps = pdist(frequencies, "cityblock") / 2  # total variation
    first, second = np.triu_indices(n_levels, 1)
    both_have_rows = (totals[first] > 0) & (totals[second] > 0)
    return np.where(both_have_rows, gaps, 0)
