"""Order nominal levels so that each step is between similar rows."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import pdist, squareform

from hidimstat_ale._estimate.distribution import Distribution, RankedColumn
from hidimstat_ale._types import Array

MAX_LEVELS = 1_000
FEW_VALUES = 10  # a number with fewer distinct values is categorical
_QUANTILES = 100


class Profile(NamedTuple):
    """A column cut into few classes, for comparing its distribution between levels."""

    classes: Array  # ``size`` for a missing row
    size: int
    is_numeric: bool


def is_identifier(data: Distribution) -> bool:
    """Whether labels tell rows apart rather than group them."""
    return len(data) > MAX_LEVELS or len(data) > max(10, 0.9 * data.total)


def profile(column: RankedColumn, *, is_numeric: bool) -> Profile | None:
    data = column.distribution
    if len(data) < 2 or (not is_numeric and is_identifier(data)):
        return None
    classes, size = np.arange(len(data)), len(data)
    if is_numeric:
        # No row lies between an interpolated quantile and the value below it, so cut there.
        cuts = data.at_rank(np.arange(_QUANTILES) * (data.total - 1) // (_QUANTILES - 1))
        classes, size = np.searchsorted(cuts, classes), _QUANTILES + 1
    return Profile(column.per_row(classes.astype(np.int16), size), size, is_numeric)


def similarity_order(
    column: RankedColumn, others: Iterable[Profile], weights: Array | None
) -> Array:
    """Sort levels by the first coordinate of classical MDS on their distances."""
    n_levels = len(column.distribution)
    distances = np.zeros(n_levels * (n_levels - 1) // 2)
    for other in others:
        distances += _distances(column.ranks, n_levels, other, weights)
    if not distances.any():
        return np.arange(n_levels)
    squares = squareform(distances**2)
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1)[:, None] + squares.mean()
    # Rounded so that levels which tie stay in label order whatever the arithmetic noise.
    coordinate = np.linalg.eigh(-centred)[1][:, -1].round(10)
    sign = np.sign(coordinate[np.flatnonzero(coordinate)[0]])
    return np.argsort(-sign * coordinate, kind="stable")


def _distances(levels: Array, n_levels: int, other: Profile, weights: Array | None) -> Array:
    shape = (n_levels + 1, other.size + 1)
    cells = np.bincount(levels * shape[1] + other.classes, weights, shape[0] * shape[1])
    counts = cells.reshape(shape)[:-1, :-1]
    totals = counts.sum(axis=1, keepdims=True)
    shares = counts / np.where(totals > 0, totals, 1)
    if other.is_numeric:
        gaps = pdist(shares.cumsum(axis=1), "chebyshev")
    else:
        gaps = pdist(shares, "cityblock") / 2
    first, second = np.triu_indices(n_levels, 1)
    return gaps * (totals[first, 0] > 0) * (totals[second, 0] > 0)
