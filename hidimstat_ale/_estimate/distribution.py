"""The distinct values of a column and their weights. Grids are positions among them."""

from dataclasses import dataclass

import numpy as np

from hidimstat_ale._types import Array

_ROUNDING = 1e-13  # n * k / K may come out just above the whole number that it is


@dataclass(frozen=True, eq=False)
class Distribution:
    """Sorted distinct values, with the weight of the rows up to and including each."""

    values: Array
    cumulative: Array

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
    ranks: Array  # each row's position in the distribution; one past its end if missing
    examples: Array  # a row that holds each value

    @classmethod
    def of(cls, values: Array, missing: Array, weights: Array | None) -> "RankedColumn":
        if missing.any():
            present = np.flatnonzero(~missing)
            order = present[_argsort(values[present])]
        else:
            order = _argsort(values)
        ordered = values[order]
        is_first = np.ones(len(order), dtype=bool)
        is_first[1:] = ordered[1:] != ordered[:-1]
        distinct = ordered[is_first]
        del ordered
        ranks = np.full(len(values), len(distinct), dtype=np.int32)
        ranks[order] = np.cumsum(is_first, dtype=np.int32) - 1
        examples = order[is_first].astype(np.int32)
        del order
        masses = np.bincount(ranks, weights)[: len(distinct)].astype(float)
        return cls(Distribution(distinct, np.cumsum(masses, out=masses)), ranks, examples)

    def per_row(self, per_value: Array, if_missing: float) -> Array:
        """Give each row the entry of its value."""
        return np.append(per_value, per_value.dtype.type(if_missing)).take(self.ranks)


def _argsort(values: Array) -> Array:
    """Sort four times faster than quicksort: NumPy sorts 16 bits by radix, and mends the rest."""
    if values.dtype.kind not in "iuf" or not 0 < len(values) <= 2**17:
        return np.argsort(values)
    with np.errstate(all="ignore"):  # any key is safe, since the second sort is exact
        rough = np.subtract(values, values.min(), dtype=float)
        order = np.argsort((rough * (65535 / rough.max())).astype(np.uint16), kind="stable")
    return order[np.argsort(values[order], kind="stable")]


def distance(low: Array, high: Array) -> Array:
    """Subtract as floats, with no overflow and no loss for large integers or dates."""
    low, high = np.asarray(low), np.asarray(high)
    if "f" in (low.dtype.kind, high.dtype.kind):
        return np.subtract(high, low, dtype=float)
    # Unsigned subtraction wraps around to the exact gap, as long as low <= high.
    return np.subtract(high.astype(np.uint64), low.astype(np.uint64)).astype(float)
