"""Grow a small tree on the other features, to reduce the variance of local effects within steps.

Half of the rows choose a split between classes, and the other half judge it. It is then made an
exact cut of the column's own values.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hidimstat_ale._data.distribution import distribution, roundest, without_rounding
from hidimstat_ale._data.features import Feature
from hidimstat_ale._effects.axis import Axis
from hidimstat_ale._effects.regions import Branch, Region
from hidimstat_ale._effects.search import Candidate, Dependence, Sample, Steps
from hidimstat_ale._effects.sums import ratio
from hidimstat_ale._types import Array

_DEPTH = 2
MOST_REGIONS = 2**_DEPTH
_LEAST_SHARE = 0.05  # of the weight, on each side
_LEAST_SHARE_OF_A_SAMPLE = 0.06  # over 3 standard errors more, so that all rows give 5%
_LEAST_ROWS = 30
_LEAST_GAIN = 0.1  # of the variance among the rows that are split
_LEAST_GAIN_OVERALL = 0.02  # of the variance among all rows; less is not worth a rule
_PROMISING = 0.03  # what broad classes still show of the least gain, if 5% of the rows make it
_LEAST_T = 2
_AS_GOOD = 4  # thresholds whose squared error is within this many rows' worth of the best


class _Node(NamedTuple):
    """Some of the sample's rows."""

    steps: Steps
    sizes: Array  # (2, rows): each row's weight and count, in units of the least that a side needs
    least_gain: float
    candidates: Sequence[Candidate]  # that may split it


def find_regions(
    axis: Axis, steps: Steps, sample: Sample, depends: Mapping[Feature, Dependence]
) -> tuple[Region, ...]:
    """List the leaves of a curve's tree, or none if it has no split."""
    others = [each for each in sample.candidates if each.feature in depends]
    promising = [each for each in others if depends[each.feature].share >= _PROMISING]
    if not promising:
        return ()
    steps = steps._replace(residuals=steps.residuals * axis.step_scales[steps.steps, None])
    is_present = np.bincount(steps.rows, minlength=len(sample.rows)) > 0
    weights = sample.weights * is_present
    least_share = _LEAST_SHARE if sample.has_all_rows else _LEAST_SHARE_OF_A_SAMPLE
    sizes = np.array([weights / (least_share * weights.sum()), is_present / _LEAST_ROWS])
    judged_error = steps.squared_errors()[steps.rows % 2 == 1].sum()
    leaves = _leaves(_Node(steps, sizes, _LEAST_GAIN_OVERALL * judged_error, promising), (), others)
    return tuple(leaves) if len(leaves) > 1 else ()


def _leaves(node: _Node, path: Region, others: Sequence[Candidate]) -> list[Region]:
    if len(path) == _DEPTH or node.sizes.sum(axis=1).min() < 2:
        return [path]
    chooses = np.arange(node.sizes.shape[1]) % 2 == 0
    choosing, judging = node.steps.among(chooses), node.steps.among(~chooses)
    best = _best_split(node, choosing.centred())
    if best is None or not _holds(node, choosing, judging, best[1]):
        return [path]
    candidate, goes_left = best
    left = _exact_branch(node, candidate, goes_left)
    leaves = []
    for branch in (left, left._replace(is_left=False)):
        is_inside = branch.holds(candidate.column)
        steps = node.steps.among(is_inside).centred()
        child = _Node(steps, node.sizes * is_inside, node.least_gain, others)
        leaves += _leaves(child, (*path, branch), others)
    return leaves


def _best_split(node: _Node, steps: Steps) -> tuple[Candidate, Array] | None:
    """Cut each candidate's classes wherever they can be, and mark the rows left of the best cut."""
    best, most = None, 0.0
    for other in node.candidates:
        (table,) = steps.table([other.classes], other.size + 1)
        for order in _orders(other, table):
            gains = _gains(table[:, order].cumsum(axis=1))
            if gains.max() <= most:
                continue
            gains[~_leaves_enough(_sizes_up_to(node, other.classes, order))] = 0
            if gains.max() > most:
                most = gains.max() * (1 + 1e-7)  # of two equals, the first stays
                best = other, np.argsort(order)[other.classes] <= gains.argmax()
    return best


def _orders(other: Candidate, table: Array) -> list[Array]:
    """Missing rows go last, or first. Levels go along the main way in which their means differ."""
    weight, sums = table[0], table[1:]
    if other.is_ordered:
        ascending = np.arange(other.size + 1)
        return [ascending, np.roll(ascending, 1)] if weight[-1].any() else [ascending]
    class_scale, step_scale = np.sqrt(weight.sum(axis=1)), np.sqrt(weight.sum(axis=0))
    profiles = ratio(np.hstack(list(ratio(sums, step_scale))), class_scale[:, None])
    _, directions = np.linalg.eigh(profiles @ profiles.T)
    return [np.argsort(ratio(directions[:, -1], class_scale), kind="stable")]


def _gains(left: Array) -> Array:
    """Give the squared error that each cut removes, from its sums: (1 + outputs, cuts, steps).

    A step's residuals sum to 0, so if those on the left sum to S, splitting the step removes
    S**2 / W_left + S**2 / W_right, which is S**2 * W / (W_left * W_right).
    """
    whole = left[0, -1]
    products = left[0] * (whole - left[0])
    products[products <= 1e-12 * whole**2] = np.inf  # one side has no rows
    return (np.square(left[1:]).sum(axis=0) / products) @ whole


def _sizes_up_to(node: _Node, classes: Array, order: Array) -> Array:
    by_class = np.array([np.bincount(classes, size, len(order)) for size in node.sizes])
    return by_class[:, order].cumsum(axis=1)


def _leaves_enough(left: Array) -> Array:
    """Tell which cuts, given their sizes, (2, cuts), leave neither side too small."""
    return (np.minimum(left, left[:, -1:] - left) >= 1 - 1e-9).all(axis=0)


def _holds(node: _Node, choosing: Steps, judging: Steps, goes_left: Array) -> bool:
    """Predict the judges' local effects by the choosers' means, without and with the split."""
    pooled = choosing.means()
    by_side = np.array([choosing.among(side).means(pooled) for side in (~goes_left, goes_left)])
    before = judging.squared_errors(pooled[judging.steps])
    after = judging.squared_errors(by_side[goes_left[judging.rows].astype(int), judging.steps])
    gains = before - after
    if gains.sum() <= max(_LEAST_GAIN * before.sum(), node.least_gain):
        return False
    # A paired t-test, since one or two wild rows can carry a tenth of the variance.
    return bool(gains.sum() > _LEAST_T * gains.std() * np.sqrt(len(gains)))


def _exact_branch(node: _Node, candidate: Candidate, goes_left: Array) -> Branch:
    """Give the branch that puts the rows about where ``goes_left``, (rows,), does."""
    feature, column = candidate.feature, candidate.column
    if not goes_left[~column.missing].any() or goes_left[~column.missing].all():
        return Branch(feature)  # it parts the missing rows from all others
    if not candidate.is_ordered:
        # List the side with fewer levels: those that the sample lacks then join the other.
        sides = [goes_left, ~goes_left]
        levels = [np.unique(column.values[side & ~column.missing]) for side in sides]
        fewer = min((0, 1), key=lambda side: (len(levels[side]), levels[side][0]))
        return Branch(
            feature, None, column.decode(levels[fewer]), bool(sides[fewer][column.missing].any())
        )

    exact = distribution(column, None)
    values = without_rounding(exact).values
    ranks = np.where(column.missing, len(values), np.searchsorted(values, column.values))
    missing_go_left = bool(goes_left[column.missing].any())
    order = np.roll(np.arange(len(values) + 1), int(missing_go_left))
    for _ in range(2):  # the first round's means still hold rows of the other side
        first, best, last = order[_best_cuts(node, ranks, order, goes_left)]
        goes_left = np.where(column.missing, missing_go_left, ranks <= best)
    if len(values) in (first, best, last) or last == len(values) - 1:
        return Branch(feature)
    if column.labels is not None:  # ordered labels
        return Branch(feature, None, column.labels[: values[best] + 1], missing_go_left)
    following = exact.values[np.searchsorted(exact.values, values[last], side="right")]
    threshold = np.array([roundest(values[first], following)])
    return Branch(feature, column.decode(threshold), None, missing_go_left)


def _best_cuts(node: _Node, ranks: Array, order: Array, goes_left: Array) -> list[int]:
    """Move the cut to where the two sides' mean local effects fit the rows best.

    Returns the last position in ``order`` on the left: the lowest as good, the best, the highest.
    """
    steps = node.steps
    on_right, on_left = (
        steps.squared_errors(steps.among(side).means()[steps.steps])
        for side in (~goes_left, goes_left)
    )
    moving_left = np.bincount(ranks[steps.rows], on_left - on_right, len(order))
    errors = on_right.sum() + np.cumsum(moving_left[order])
    errors[~_leaves_enough(_sizes_up_to(node, ranks, order))] = np.inf
    least = errors.min() + 1e-12 * on_right.sum()
    as_good = np.flatnonzero(errors <= least + _AS_GOOD * abs(errors.min()) / len(steps.rows))
    return [as_good[0], int(np.argmax(errors <= least)), as_good[-1]]
