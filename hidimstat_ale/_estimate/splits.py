"""Find one split of the rows that reduces the variance of local effects within steps.

Half of the rows choose the split, and the other half judge it. The split is one of coarse classes,
and is then made an exact cut of the column's own values.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from hidimstat_ale._estimate.distribution import RankedColumn
from hidimstat_ale._estimate.heterogeneity import Coarse, Steps, Table
from hidimstat_ale._estimate.rounding import without_rounding
from hidimstat_ale._estimate.search_loops import Loops, split_gains
from hidimstat_ale._estimate.sums import ratio, weighted_sum
from hidimstat_ale._types import Array

LEAST_GAIN = 0.1  # of the variance among the rows that are split
_LEAST_GAIN_OVERALL = 0.02  # of the variance among all rows; less is not worth a rule
_LEAST_T = 2
_ROUNDS = 2  # the first one's means still hold rows of the other side
_AS_GOOD = 4  # thresholds whose squared error is within this many rows' worth of the best
_TIED = 1e-7  # gains this close, relative to their size, differ by rounding
_CANDIDATES_AT_A_TIME = 16


class Choice(NamedTuple):
    """A split, by the classes of one candidate column."""

    candidate: int
    goes_left: Array  # (classes + 1,), with missing rows last
    gain: float


@dataclass(frozen=True, eq=False)
class Node:
    """Some of the sampled rows, which may be split further."""

    steps: Steps  # of these rows
    sizes: Array  # (rows, 2), what each row adds to a side's size: its share, and its count
    least_sizes: Array  # (2,), of a side
    counts: Array  # (rows,), how often each occurs
    chooses: Array  # (rows,), the share of those that are in the half that chooses splits
    overall_error: float  # the squared error of all judging rows, before any split

    @classmethod
    def root(cls, steps: Steps, sizes: Array, least_sizes: Array, first_half: Array) -> Self:
        """Start with all rows; ``first_half``, (rows,), counts their copies that choose."""
        counts = sizes[:, 1]
        chooses = ratio(first_half, counts)
        steps = _with_wide_bins_tamed(steps)
        overall_error = weighted_sum(1 - chooses[steps.rows], steps.squared_errors())
        return cls(steps, sizes, least_sizes, counts, chooses, float(overall_error))

    def child(self, is_inside: Array) -> Self:
        """Keep the rows that are marked, (rows,)."""
        steps = self.steps.take(np.flatnonzero(is_inside[self.steps.rows])).centred()
        return replace(self, steps=steps, sizes=np.where(is_inside[:, None], self.sizes, 0))

    def sizes_by(self, classes: Array, n_classes: int) -> Array:
        """Sum the sizes by the class of each row: (classes, 2)."""
        return np.column_stack([np.bincount(classes, size, n_classes) for size in self.sizes.T])

    def leaves_enough(self, left_sizes: Array, all_sizes: Array) -> Array:
        """Tell which of these left sides, (options, 2), are neither too small nor too large."""
        smaller = np.minimum(left_sizes, all_sizes - left_sizes)
        return (smaller >= self.least_sizes * (1 - 1e-9)).all(axis=1)

    def split(self, candidates: Sequence[Coarse]) -> Choice | None:
        """Choose the best split, or the first of equals, if it holds on the other half."""
        choosing, judging = self.steps.part(self.chooses), self.steps.part(1 - self.chooses)
        choices = self._best_choices(choosing.centred(), candidates)
        if not choices:
            return None
        best = choices[_first_best(np.array([choice.gain for choice in choices]))]
        goes_left = best.goes_left[candidates[best.candidate].classes]
        return best if self._holds(choosing, judging, goes_left) else None

    def _best_choices(self, steps: Steps, candidates: Sequence[Coarse]) -> list[Choice]:
        """List in order each candidate's best split, but for those that cannot be best of all."""
        choices = []
        to_match = 0.0
        for start in range(0, len(candidates), _CANDIDATES_AT_A_TIME):
            some = candidates[start : start + _CANDIDATES_AT_A_TIME]
            classes = np.array([coarse.classes for coarse in some])
            table = steps.table(classes, max(coarse.size for coarse in some) + 1)
            bounds = _most_gain(table, some, steps.loops)
            for at in np.argsort(-bounds):
                if bounds[at] < to_match:
                    break
                own = slice(some[at].size + 1)
                weight, total = table.weight[at, own], table.total[:, at, own]
                if choice := self._best_on(start + at, some[at], weight, total):
                    choices.append(choice)
                    to_match = max(to_match, choice.gain * (1 - 2 * _TIED))
        return sorted(choices, key=lambda choice: choice.candidate)

    def _best_on(
        self, candidate: int, coarse: Coarse, weight: Array, total: Array
    ) -> Choice | None:
        """Try a candidate's splits, from its sums: ([outputs,] classes, steps)."""
        sizes = self.sizes_by(coarse.classes, coarse.size + 1)
        if coarse.is_ordered:
            options = _thresholds(coarse.size, has_missing=sizes[-1].any())
        else:
            options = _sets_of_levels(weight, total)
        options = options[self.leaves_enough(options @ sizes, sizes.sum(axis=0))]
        if not len(options):
            return None
        gains = split_gains(options @ weight, options @ total, weight.sum(axis=0))
        best = _first_best(gains)
        return Choice(candidate, options[best], float(gains[best]))

    def _holds(self, choosing: Steps, judging: Steps, goes_left: Array) -> bool:
        """Predict the judges' local effects by the choosers' means, without and with the split."""
        sides = goes_left.astype(np.intp)
        pooled = choosing.step_means()
        by_side = choosing.side_means(goes_left, if_empty=pooled)
        before = judging.squared_errors(pooled[judging.steps])
        after = judging.squared_errors(by_side[sides[judging.rows], judging.steps])
        gain = before.sum() - after.sum()
        if gain <= max(LEAST_GAIN * before.sum(), _LEAST_GAIN_OVERALL * self.overall_error):
            return False
        # A paired t-test, since one or two wild rows can carry a tenth of the variance.
        counts = (self.counts * (1 - self.chooses))[judging.rows]
        deviations = (before - after) / counts - gain / counts.sum()  # of each copy of a row
        standard_error = np.sqrt(weighted_sum(counts, deviations**2))
        return bool(gain > _LEAST_T * standard_error)


def _first_best(gains: Array) -> int:
    return int(np.argmax(gains >= gains.max() * (1 - _TIED)))


def _most_gain(table: Table, candidates: Sequence[Coarse], loops: Loops) -> Array:
    """Bound each candidate's gain, by that of its best threshold if sides may have any size."""
    weight, total = table
    step_weight = weight[0].sum(axis=0)
    gains = loops.best_threshold_gains(weight, total, step_weight)  # (candidates,)

    columns, missing = np.arange(len(candidates)), [coarse.size for coarse in candidates]
    if weight[columns, missing].any():  # those rows may go left too, with the first class
        weight, total = weight.copy(), total.copy()
        weight[:, 0] += table.weight[columns, missing]
        total[:, :, 0] += table.total[:, columns, missing]
        gains = np.maximum(gains, loops.best_threshold_gains(weight, total, step_weight))
    return np.where([coarse.is_ordered for coarse in candidates], gains, np.inf)


def _with_wide_bins_tamed(steps: Steps) -> Steps:
    """A far tail's bin is so wide that its few rows would decide every split."""
    widths = steps.grid.widths
    scales = np.minimum(1, 2 * np.median(widths) / widths)
    return replace(steps, residuals=steps.residuals * scales[steps.steps, None])


def _thresholds(size: int, *, has_missing: bool) -> Array:
    """List the left sides that a threshold gives, (options, size + 1)."""
    options = np.tri(size, size + 1, dtype=bool)  # the last parts missing rows from all others
    if not has_missing:
        return options
    with_missing = options.copy()
    with_missing[:, -1] = True
    return np.concatenate([options, with_missing])


def _sets_of_levels(weight: Array, total: Array) -> Array:
    """Order classes along the main way in which their residuals differ, and cut that order.

    The sums are ([outputs,] classes, steps), and the result is (options, classes).
    """
    class_scale = np.sqrt(weight.sum(axis=1))  # (classes,)
    step_scale = np.sqrt(weight.sum(axis=0))  # (steps,)
    profiles = ratio(np.hstack(list(ratio(total, step_scale))), class_scale[:, None])
    _, directions = np.linalg.eigh(profiles @ profiles.T)
    # Neither rounding nor the sign, which an eigenvector lacks, may decide between equals.
    direction = directions[:, -1]
    direction = direction * np.sign(direction[_first_best(np.abs(direction))])
    positions = ratio(direction, ratio(class_scale, class_scale.max()))
    order = np.argsort(positions.round(7), kind="stable")
    places = np.argsort(order)
    return places <= np.arange(len(places))[:, None]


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
    all_values = column.distribution.values
    column = without_rounding(column)
    values = column.distribution.values
    is_missing = column.ranks == len(values)
    if is_missing.any() and np.array_equal(goes_left, is_missing):
        goes_left = ~goes_left
    if goes_left[~is_missing].all():
        return Cut()
    if not is_ordered:
        # List the side with fewer levels: those that the sample lacks then join the other.
        is_listed = goes_left[column.examples]
        if is_listed.mean() > 0.5 or (is_listed.mean() == 0.5 and not is_listed[0]):
            is_listed, goes_left = ~is_listed, ~goes_left
        return Cut(levels=values[is_listed], takes_missing=bool(goes_left[is_missing].any()))
    takes_missing = bool(goes_left[is_missing].any())
    for _ in range(_ROUNDS):
        first, best, last = _best_positions(node, column, goes_left, takes_missing=takes_missing)
        goes_left = np.where(is_missing, takes_missing, column.ranks <= best)
    if last == len(values) - 1:  # the same as parting the missing rows from all others
        return Cut()
    next_value = all_values[np.searchsorted(all_values, values[last], side="right")]
    return Cut(threshold=roundest(values[first], next_value), takes_missing=takes_missing)


def _best_positions(
    node: Node, column: RankedColumn, goes_left: Array, *, takes_missing: bool
) -> tuple[int, int, int]:
    """Move the threshold to where the two sides' mean local effects fit the rows best.

    Returns the position of the last value on the left: the lowest as good, the best, the highest.
    """
    steps, n_values = node.steps, len(column.distribution)
    right, left = steps.side_means(goes_left)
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
    least = errors.min() + 1e-12 * error_right.sum()
    best = int(np.argmax(errors <= least))
    slack = _AS_GOOD * abs(errors.min()) / node.counts[steps.rows].sum()
    as_good = np.flatnonzero(errors <= least + slack)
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
