"""How closely columns move together over the rows."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import special

from hidimstat_ale._data.features import Feature
from hidimstat_ale._effects.search import Candidate, Sample
from hidimstat_ale._effects.sums import ratio
from hidimstat_ale._results.metadata import Partner
from hidimstat_ale._types import Array

_CHANCE = 0.001  # that a column which is independent of all others is given a partner
_COLUMNS_AT_A_TIME = 128


def find_partners(sample: Sample, features: Sequence[Feature]) -> dict[Feature, Partner]:
    """Find the other feature that moves most with each, where that is beyond chance."""
    wanted = set(features)
    columns = [each for each in sample.candidates if each.size > 1 and each.feature in wanted]
    if len(columns) < 2:
        return {}
    partners = {}
    for column, sizes in zip(columns, _associations(columns, sample.weights), strict=True):
        if sizes.any():
            name = columns[sizes.argmax()].feature.name
            partners[column.feature] = Partner(feature=name, association=float(sizes.max()))
    return partners


def _associations(columns: Sequence[Candidate], weights: Array) -> Iterator[Array]:
    """Give each column's association with all, (columns,); 0 with itself, or if it may be chance.

    It is the size of the rank correlation of two ordered columns, Cramér's V of two without an
    order, and otherwise the correlation ratio of the ranks.
    """
    shares = weights / weights.sum()
    n_rows = 1 / (shares @ shares)  # of equal weight, that they are worth
    by_column = [_scores(column, shares) for column in columns]
    starts = np.cumsum([0, *map(len, by_column)])
    freedom = np.array([max(len(own) - 1, 1) for own in by_column])
    scores = np.concatenate(by_column)
    del by_column
    for first in range(0, len(columns), _COLUMNS_AT_A_TIME):
        own = starts[first : first + _COLUMNS_AT_A_TIME + 1]
        squares = (scores[own[0] : own[-1]] @ scores.T) ** 2
        squares = np.add.reduceat(squares, own[:-1] - own[0], axis=0)
        for at, shared in enumerate(np.add.reduceat(squares, starts[:-1], axis=1), first):
            shared[at] = 0
            degrees, places = np.unique(freedom[at] * freedom, return_inverse=True)
            by_chance = special.chdtri(degrees, _CHANCE / len(columns))[places] / n_rows
            sizes = np.sqrt(np.minimum(shared / np.minimum(freedom[at], freedom), 1))
            yield np.where(shared > by_chance, sizes, 0)


def _scores(column: Candidate, shares: Array) -> Array:
    """Standardise a column's ranks, or each level's indicator: (1 or levels, rows).

    Products of these are correlations. A missing row scores the mean.
    """
    classes, size = column.classes, column.size
    if not column.is_ordered:
        size = int(column.broad.max()) + 1
        classes = np.append(column.broad, size).take(classes)
    masses = np.bincount(classes, shares, size + 1)[:-1]
    within = masses / masses.sum()
    if column.is_ordered:
        ranks = np.cumsum(within) - within / 2 - 0.5
        per_class = ratio(ranks, np.sqrt(masses @ ranks**2))[None]
    else:
        per_class = (np.eye(size) - within[:, None]) / np.sqrt(masses)[:, None]
    return np.pad(per_class, [(0, 0), (0, 1)]).take(classes, axis=1) * np.sqrt(shares)
