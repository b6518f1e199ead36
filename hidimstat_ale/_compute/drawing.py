"""Draw rows by what they hold, so that the same data give the same sample in any arrangement.

A row's lot is a function of where its values rank in their columns. So it does not depend on the
order of rows or columns, or on names, units and containers. Equal rows are drawn as one, with all
of their weight, which is also what a row with a whole weight is.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hidimstat_ale._compute.dataset import Dataset
from hidimstat_ale._compute.ranking import Rankings
from hidimstat_ale._estimate.distribution import RankedColumn
from hidimstat_ale._estimate.rounding import without_rounding
from hidimstat_ale._types import Array, UnexplainableError

_MIXER = np.uint64(0x9E3779B97F4A7C15)  # odd, so that multiplying by it loses nothing
_GRAIN = 2.0**-36  # multiples of it add up exactly, in any order
_LEAST_TURNS = 64
_MOST_ALIKE = 6  # different rows with one score


class Drawn(NamedTuple):
    """Some distinct rows that stand for all. Each array is (rows,), in the order of drawing."""

    rows: Array
    weights: Array  # of the rows that each stands for
    counts: Array  # how often each occurs
    first_half: Array  # how many of those are in the first of two halves
    has_all_rows: bool


@dataclass(frozen=True, eq=False)
class Draw:
    """Distinct rows by falling priority, which is weight over lot. Each array is (rows,)."""

    rows: Array
    weights: Array
    counts: Array
    first_half: Array
    priorities: Array

    def first(self, size: int) -> Drawn:
        """Take at most this many, by priority sampling (Duffield, Lund and Thorup, 2007)."""
        bar = self.priorities[size] if size < len(self.rows) else 0.0
        kept = slice(np.count_nonzero(self.priorities > bar))  # rows that tie go together
        weights = np.maximum(self.weights[kept], bar)
        return Drawn(self.rows[kept], weights, self.counts[kept], self.first_half[kept], not bar)


def draw_rows(data: Dataset, rankings: Rankings, seed: int, most: int) -> Draw:
    """Order the rows for samples of up to ``most``."""
    scores, identities = _scores_and_identities(data, rankings)
    copies = _ranked(identities)
    rows = copies.examples
    weights = np.bincount(copies.ranks, data.weights).astype(float)
    counts = weights if data.weights_are_counts else np.bincount(copies.ranks)
    scores, identities = scores[rows], identities[rows]
    del copies

    # In a balanced design, many rows differ only in which column holds which rank. Drawing them
    # together would bias the sample, so there the order of the columns has to decide.
    alike = _ranked(scores)
    is_crowded = (alike.distribution.masses > _MOST_ALIKE)[alike.ranks]
    scores[is_crowded] = identities[is_crowded] / 2.0**64
    del alike, identities

    # A lot is the fraction of a turn that is left over. Unlike a hash, it barely moves when
    # rounding makes two neighbouring values equal.
    scores *= max(_LEAST_TURNS, 2 ** (len(rows).bit_length() // 2))
    scores += np.random.default_rng(seed).random()
    priorities = weights / (1 - scores % 1)
    n_kept = min(most + 1, len(rows))
    kept = np.argpartition(-priorities, n_kept - 1)[:n_kept]
    kept = kept[np.argsort(-priorities[kept])]
    has_odd_one = scores[kept] * math.e % 1 < 0.5  # a second lot
    first_half = (counts[kept] + has_odd_one) // 2
    return Draw(rows[kept], weights[kept], counts[kept], first_half, priorities[kept])


def _scores_and_identities(data: Dataset, rankings: Rankings) -> tuple[Array, Array]:
    """Give each row a sum over its columns, and a number that only equal rows share."""
    scores = np.zeros(data.n_rows)
    identities = np.zeros(data.n_rows, dtype=np.uint64)
    for feature in data.used_features:
        try:
            column = rankings.column(feature)
        except UnexplainableError:  # it may tell any two rows apart
            _mix_in(identities, np.arange(data.n_rows))
            continue
        ranked = rankings.of(feature, column)
        _mix_in(identities, ranked.ranks)
        ranked = without_rounding(ranked)
        shares = _middle_shares(ranked, is_ordered=column.nature != "nominal")
        # Under a curved function, different ranks seldom have the same sum.
        scores += ranked.per_row(np.rint(np.exp(shares) / _GRAIN) * _GRAIN, if_missing=0)
        del column, ranked, shares  # before the next is sorted
    return scores, identities


def _middle_shares(column: RankedColumn, *, is_ordered: bool) -> Array:
    """Give the share of the weight below the middle of each value. Levels go by their weight."""
    data = column.distribution
    masses = data.masses
    if is_ordered:
        return (data.cumulative - masses / 2) / data.total
    order = np.argsort((masses / data.total).round(12), kind="stable")
    up_to = np.empty(len(data))
    up_to[order] = np.cumsum(masses[order])
    return (up_to - masses / 2) / data.total


def _mix_in(identities: Array, ranks: Array) -> None:
    identities += ranks.astype(np.uint64)
    identities *= _MIXER
    identities ^= identities >> np.uint64(29)


def _ranked(values: Array) -> RankedColumn:
    return RankedColumn.of(values, np.zeros(len(values), dtype=bool), None)
