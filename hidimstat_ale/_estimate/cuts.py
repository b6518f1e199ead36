"""Turn a split of coarse classes into an exact cut of the column's own values."""

import math
from typing import Any, NamedTuple

import numpy as np

from hidimstat_ale._estimate.distribution import RankedColumn
from hidimstat_ale._estimate.splits import Node
from hidimstat_ale._types import Array

_ROUNDS = 2  # the first one's means still hold rows of the other side
_AS_GOOD = 4  # thresholds whose squared error is within this many rows' worth of the best


class Cut(NamedTuple):
    """Which values go left: those up to a threshold, some levels, or with neither, all."""

    threshold: Any = None
    levels: Array | None = None
    takes_missing: bool = False

    def goes_left(self, values: Array, missing: Array) -> Array:
        is_left = np.ones(len(values), dtype=bool)
        if self.threshold is not None:
            is_left = values <= self.threshold
        elif self.levels is not None:
            is_left = np.isin(values, self.levels)
        return np.where(missing, self.takes_missing, is_left)


def exact_cut(node: Node, column: RankedColumn, goes_left: Array, *, is_ordered: bool) -> Cut:
    """Give the cut that puts the rows about where ``goes_left``, (rows,), does."""
    values = column.distribution.values
    is_missing = column.ranks == len(values)
    if is_missing.any() and np.array_equal(goes_left, is_missing):
        goes_left = ~goes_left
    if goes_left[~is_missing].all():
        return Cut()
    if not is_ordered:
        # List the side with fewer levels: those that the sample lacks then join the other.
        is_listed = goes_left[column.examples]
        if is_listed.mean() > 0.5:
            is_listed, goes_left = ~is_listed, ~goes_left
        return Cut(levels=values[is_listed], takes_missing=bool(goes_left[is_missing].any()))
    takes_missing = bool(goes_left[is_missing].any())
    for _ in range(_ROUNDS):
        first, best, last = _best_positions(node, column, goes_left, takes_missing=takes_missing)
        goes_left = np.where(is_missing, takes_missing, column.ranks <= best)
    if last == len(values) - 1:  # the same as parting the missing rows from all others
        return Cut()
    return Cut(threshold=roundest(values[first], values[last + 1]), takes_missing=takes_missing)


def _best_positions(
    node: Node, column: RankedColumn, goes_left: Array, *, takes_missing: bool
) -> tuple[int, int, int]:
    """Move the threshold to where the two sides' mean local effects fit the rows best.

    Returns the position of the last value on the left: the lowest as good, the best, the highest.
    """
    steps, n_values = node.steps, len(column.distribution)
    sides = goes_left[steps.rows].astype(np.intp)
    right, left = steps.means(sides, 2)
    error_left = steps.squared_errors(left[steps.steps])
    error_right = steps.squared_errors(right[steps.steps])
    moving_left = np.bincount(column.ranks[steps.rows], error_left - error_right, n_values + 1)
    sizes = node.sizes_by(column.ranks, n_values + 1)

    errors = error_right.sum() + np.cumsum(moving_left[:-1])  # (values,)
    left_sizes = np.cumsum(sizes[:-1], axis=0)
    if takes_missing:
        errors += moving_left[-1]
        left_sizes += sizes[-1]
    errors[~node.leaves_enough(left_sizes, sizes.sum(axis=0))] = np.inf
    best = int(np.argmin(errors))
    slack = _AS_GOOD * abs(errors[best]) / len(sides) + 1e-12 * error_right.sum()
    as_good = np.flatnonzero(errors <= errors[best] + slack)
    return int(as_good[0]), best, int(as_good[-1])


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
