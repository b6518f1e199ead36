"""The distinct values of a column and their weights. Grids are positions among them."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from hidimstat_ale._data.columns import Column
from hidimstat_ale._types import ALL_ROWS, Array

_ROUNDING = 1e-13  # n * k / K may come out just above the whole number that it is
_BARS = 40
_KNOTS = 201
_LAST_DIGITS = 2**14  # what a chain of operations can lose, in units of the last place
_OF_A_USUAL_GAP = 1e-4  # or dense values, as of float32, would all run together
_ALWAYS_ROUNDING = 2.0**-51  # of the usual size of a value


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

    def class_ends(self, count: int) -> Array:
        """Cut at quantiles into at most this many classes, and give the largest value of each."""
        if len(self) <= count:
            return self.values
        return self.values[np.unique(self.quantiles(np.linspace(0, 1, count + 1)[1:]))]

    def up_to(self, ends: Array) -> Array:
        """Weigh the rows among the first ``ends`` distinct values."""
        return np.where(ends > 0, self.cumulative[ends - 1], 0)


def distribution(column: Column, weights: Array | None) -> Distribution:
    """Sort the rows that have a value."""
    present = ~column.missing if column.missing.any() else ALL_ROWS
    values = column.values[present]
    if weights is None:
        values = np.sort(values)
    else:
        order = np.argsort(values)
        values, weights = values[order], weights[present][order]
    is_first = np.ones(len(values), dtype=bool)
    is_first[1:] = values[1:] != values[:-1]
    firsts = np.flatnonzero(is_first)
    if weights is None:
        cumulative = np.append(firsts, len(values))[1:].astype(float)
    else:
        cumulative = np.cumsum(np.add.reduceat(weights, firsts))
    return Distribution(values[firsts], cumulative)


def without_rounding(data: Distribution) -> Distribution:
    """Count values within rounding of each other as the largest: the cosines of 11:00 and 13:00."""
    if data.values.dtype.kind != "f" or len(data) < 2:
        return data
    quarter = len(data) // 4
    low, high = data.values[[quarter, -1 - quarter]].tolist()
    size = max(abs(low), abs(high))
    precision = float(np.finfo(data.values.dtype).eps) * size
    tolerance = min(_LAST_DIGITS * precision, _OF_A_USUAL_GAP * (high - low) / len(data))
    tolerance = max(tolerance, _ALWAYS_ROUNDING * size)
    if not np.isfinite(tolerance):
        return data
    with np.errstate(over="ignore"):
        is_last = np.append(np.diff(data.values) > tolerance, True)
    return Distribution(data.values[is_last], data.cumulative[is_last])


def roundest(low: Any, high: Any) -> Any:
    """Find the value with the fewest digits from ``low`` up to, but not including, ``high``."""
    dtype = low.dtype
    if dtype.kind in "mM":
        middle = low + (high - low) // 2
        tries = [middle.astype(f"{dtype.kind}8[{unit}]") for unit in ("D", "h", "m", "s")]
    else:
        ends = low.item(), high.item()
        middle = ends[0] / 2 + ends[1] / 2 if dtype.kind == "f" else sum(ends) // 2
        coarsest = -math.floor(math.log10(max(map(abs, ends)))) - 1
        digits = range(coarsest, coarsest + 18)
        tries = [round(value, each) for each in digits for value in (middle, ends[0])]
        tries = [value for value in tries if abs(value) <= max(map(abs, ends))]  # no overflow
    for value in np.array(tries).astype(dtype):
        if low <= value < high:
            return value
    return low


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
    edges[-1] = max(edges[-1], 1)
    ends = np.append(np.searchsorted(fractions, edges[:-1]), len(fractions))
    return edges, np.diff(inside.up_to(ends))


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
