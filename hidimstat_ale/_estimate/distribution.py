"""The distinct values of a column and their weights. Grids are positions among them."""

import math
from dataclasses import dataclass

import numpy as np

from hidimstat_ale._types import ALL_ROWS, Array

_ROUNDING = 1e-13  # n * k / K may come out just above the whole number that it is
_BARS = 40
_KNOTS = 201


@dataclass(frozen=True, eq=False)
class Distribution:
    """Sorted distinct values, with the weight of the rows up to and including each."""

    values: Array  # (distinct,)
    cumulative: Array  # (distinct,)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, part: slice) -> "Distribution":
        before = self.cumulative[part.start - 1] if part.start else 0
        return Distribution(self.values[part], self.cumulative[part] - before)

    @property
    def total(self) -> float:
        return float(self.cumulative[-1]) if len(self) else 0.0

    @property
    def masses(self) -> Array:
        return np.diff(self.cumulative, prepend=0)

    def quantiles(self, levels: Array) -> Array:
        """Find the smallest values whose cumulative share reaches each level."""
        found = np.searchsorted(self.cumulative, levels * self.total * (1 - _ROUNDING))
        return np.where(levels >= 1, len(self) - 1, found)

    def at_rank(self, ranks: Array) -> Array:
        """Find the values of the sorted rows at these 0-based ranks."""
        return np.minimum(np.searchsorted(self.cumulative, ranks, side="right"), len(self) - 1)

    def up_to(self, ends: Array) -> Array:
        """Weigh the rows among the first ``ends`` distinct values."""
        return np.where(ends > 0, self.cumulative[ends - 1], 0)


@dataclass(frozen=True, eq=False)
class RankedColumn:
    """A distribution tied to its rows."""

    distribution: Distribution
    ranks: Array  # (rows,), positions in the distribution; one past its end if missing
    examples: Array  # (distinct,), a row that holds each value

    @classmethod
    def of(cls, values: Array, missing: Array, weights: Array | None) -> "RankedColumn":
        if missing.any():
            present = np.flatnonzero(~missing)
            order = present[np.argsort(values[present])]
        else:
            order = np.argsort(values)
        ordered = values[order]
        is_first = np.ones(len(order), dtype=bool)
        is_first[1:] = ordered[1:] != ordered[:-1]
        firsts = ALL_ROWS if is_first.all() else np.flatnonzero(is_first)
        distinct = ordered[firsts]
        del ordered  # on long data, these arrays set the peak of memory
        ranks = np.full(len(values), len(distinct), dtype=np.int32)
        ranks[order] = np.cumsum(is_first, dtype=np.int32) - 1
        examples = order[firsts].astype(np.int32)
        n_present = len(order)
        del order, firsts
        if weights is None and len(distinct) == n_present:
            return cls(Distribution(distinct, np.arange(1.0, n_present + 1)), ranks, examples)
        masses = np.bincount(ranks, weights)[: len(distinct)].astype(float)
        return cls(Distribution(distinct, np.cumsum(masses, out=masses)), ranks, examples)

    def take(self, rows: Array, weights: Array) -> "RankedColumn":
        """Rank some of the rows among themselves, with no new sort; ``weights`` is (rows,)."""
        ranks = self.ranks[rows]
        is_held = np.zeros(len(self.distribution) + 1, dtype=bool)
        is_held[ranks] = is_held[-1] = True  # missing rows keep their place at the end
        held = np.flatnonzero(is_held)
        renumbered = np.empty(len(is_held), dtype=np.int32)
        renumbered[held] = np.arange(len(held))
        ranks = renumbered.take(ranks)
        examples = np.empty(len(held), dtype=np.int32)
        examples[ranks] = np.arange(len(ranks))
        masses = np.bincount(ranks, weights, len(held))[:-1]
        distribution = Distribution(self.distribution.values[held[:-1]], np.cumsum(masses))
        return RankedColumn(distribution, ranks, examples[:-1])

    def per_row(self, per_value: Array, if_missing: float) -> Array:
        """Give each row the entry of its value: from (distinct,) to (rows,)."""
        return np.append(per_value, per_value.dtype.type(if_missing)).take(self.ranks)


def distance(low: Array, high: Array) -> Array:
    """Subtract as floats, with no overflow and no loss for large integers or dates."""
    low, high = np.asarray(low), np.asarray(high)
    if "f" in (low.dtype.kind, high.dtype.kind):
        return np.subtract(high, low, dtype=float)
    # Unsigned subtraction wraps around to the exact gap, as long as low <= high.
    return np.subtract(high.astype(np.uint64), low.astype(np.uint64)).astype(float)


def histogram(data: Distribution, low: Array, high: Array) -> tuple[Array, Array]:
    """Weigh the rows in even bars from ``low`` to ``high``.

    Returns the edges, (bars + 1,), as fractions of that range, and the heights, (bars,).
    """
    first = int(np.searchsorted(data.values, low))
    last = int(np.searchsorted(data.values, high, "right"))
    inside = data[first:last]
    fractions = distance(low, inside.values) / distance(low, high)

    # Rounded data would make a comb unless each bar takes equally many of its possible values.
    gap = max(np.diff(fractions).min(), 1e-9) if len(fractions) > 1 else 1 / _BARS
    gap /= 1 + int(gap * _BARS / 2)  # a few values get narrow bars, centred on them
    width = gap * math.ceil(1 / _BARS / gap - 1e-6)
    n_bars = math.ceil((1 + gap / 2) / width)
    edges = np.arange(n_bars + 1) * width - gap / 2
    return edges, np.diff(inside.up_to(np.searchsorted(fractions, edges)))


def knots(data: Distribution) -> tuple[Array, Array, Array]:
    """Sample the distribution function: at every value if there are few, else at quantiles.

    Returns the values, the share of the weight below each, and the share up to and including it.
    """
    positions = np.arange(len(data))
    if len(data) > _KNOTS:
        positions = np.unique(data.quantiles(np.linspace(0, 1, _KNOTS)))
    below = data.up_to(positions) / data.total
    up_to = data.cumulative[positions] / data.total
    return data.values[positions], below, up_to
