"""Sum local effects by step, and accumulate the sums into centred curves.

Curves are (draws, subsets, points + 1, outputs). The first draw is the estimate, the first subset
is all rows, and the entry after the last point is the effect of a missing value.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg

from hidimstat_ale._effects.axis import Axis
from hidimstat_ale._effects.levels import drawn_shares
from hidimstat_ale._effects.local import LocalEffects
from hidimstat_ale._effects.sums import Tally, Weights, ratio, totals, weight_matrix, weighted_sums
from hidimstat_ale._predict import Predictor
from hidimstat_ale._types import ALL_ROWS, Array, Rows

_FAINT = 1e-8  # of its weight over all rows, for a step that a subset or a draw does not take


class Subsets(NamedTuple):
    """A division of the rows, into groups or into regions. Each subset gets a curve."""

    codes: Array  # (rows,), from 0 to size - 1
    size: int


def rows_of(divisions: Sequence[Subsets]) -> list[Rows]:
    """List the rows of each curve."""
    subsets = [np.flatnonzero(codes == code) for codes, size in divisions for code in range(size)]
    return [ALL_ROWS, *subsets]


class CurveSums(NamedTuple):
    """All that curves depend on. Each array starts with (draws, subsets)."""

    step_weight: Array  # (..., steps)
    step_change: Array  # (..., steps, outputs)
    weight: Array  # (..., slots + 1), with the missing rows last
    offset: Array  # (..., slots + 1, outputs)
    response: Array  # (..., outputs)
    finer: "CurveSums | None" = None  # of the feature that fixes these levels, which has the steps
    shared_weight: Array | None = None  # (..., slots + 1, the finer's slots + 1)


def step_sums(
    axis: Axis, local: LocalEffects, plain: Array, weights: Weights, divisions: Sequence[Subsets]
) -> CurveSums:
    if axis.finer is not None:
        return _sums_by_level(axis, local, plain, weights, divisions)
    n_steps = len(axis.steps[0])
    by_step = [
        Tally(visit.rows, visit.steps, n_steps, list(change.T), visit.shares)
        for visit, change in zip(local.visits, local.changes, strict=True)
    ]
    by_slot = Tally(ALL_ROWS, local.places.slots, axis.n_slots + 1, [*local.offsets.T, *plain.T])
    whole = [*by_step, by_slot]
    divided = [_divided(tally, subsets) for subsets in divisions for tally in whole]
    sums = weighted_sums(weights, whole + divided)

    *steps, slots = (
        np.concatenate(sums[at :: len(whole)], axis=1).reshape(len(own), -1, *own.shape[1:])
        for at, own in enumerate(sums[: len(whole)])
    )
    taken = np.sum(steps, axis=0)
    offset, response = np.split(slots[..., 1:], 2, axis=-1)
    return CurveSums(taken[..., 0], taken[..., 1:], slots[..., 0], offset, response.sum(axis=-2))


def _sums_by_level(
    axis: Axis, local: LocalEffects, plain: Array, weights: Weights, divisions: Sequence[Subsets]
) -> CurveSums:
    """Sum the finer feature's local effects, and see how its slots make up each level."""
    assert local.levels is not None
    finer = step_sums(axis.moving, local, plain, weights, divisions)
    shape = (axis.n_slots + 1, axis.moving.n_slots + 1)
    cells = local.levels.slots.astype(np.int32) * shape[1] + local.places.slots
    tallies = [
        Tally(ALL_ROWS, local.levels.slots, shape[0], list(local.offsets.T)),
        Tally(ALL_ROWS, cells, shape[0] * shape[1], []),
    ]
    sums = weighted_sums(
        weights, tallies + [_divided(t, own) for own in divisions for t in tallies]
    )
    by_level, by_cell = (np.concatenate(sums[at::2], axis=1) for at in (0, 1))
    by_level = by_level.reshape(*finer.weight.shape[:2], shape[0], -1)
    shared = by_cell.reshape(*finer.weight.shape[:2], *shape)
    return finer._replace(
        weight=by_level[..., 0], offset=by_level[..., 1:], finer=finer, shared_weight=shared
    )


def _means_by_level(axis: Axis, sums: CurveSums, centering: str) -> Array:
    """Average the finer feature's effect within each level. A level with no rows is as overall."""
    assert sums.finer is not None
    assert sums.shared_weight is not None
    finer = axis.moving
    curves = curve_values(finer, sums.finer, centering)
    # A row's effect is that at the start of its slot, plus its offset.
    at_starts = curves[..., np.append(np.arange(finer.n_slots), finer.anchor), :]
    weight, all_weight = sums.weight[..., None], sums.weight[0, 0, :, None]
    as_overall = ratio(sums.shared_weight[0, 0] @ at_starts + sums.offset[0, 0], all_weight)
    means = ratio(sums.shared_weight @ at_starts + sums.offset, weight, as_overall)
    total = (weight * means)[..., :-1, :].sum(axis=-2, keepdims=True)
    return means - ratio(total, weight[..., :-1, :].sum(axis=-2, keepdims=True))


def _divided(tally: Tally, subsets: Subsets) -> Tally:
    places = subsets.codes[tally.rows].astype(np.int32) * tally.size + tally.places
    return tally._replace(places=places, size=subsets.size * tally.size)


def with_drawn_shares(axis: Axis, sums: CurveSums, predictor: Predictor) -> CurveSums:
    """Let each draw weigh the steps of a network as its own rows would."""
    if sums.finer is not None:
        return sums._replace(finer=with_drawn_shares(axis.moving, sums.finer, predictor))
    if axis.network is None or len(sums.weight) == 1:
        return sums
    data = predictor.data
    weights = weight_matrix(data, predictor.training)
    multiples = drawn_shares(axis.network, data, axis.place(data).slots, weights)[:, None]
    return sums._replace(
        step_weight=sums.step_weight * multiples,
        step_change=sums.step_change * multiples[..., None],
    )


def curve_values(axis: Axis, sums: CurveSums, centering: str) -> Array:
    """What a subset lacks is inferred from all rows, and what a draw lacks is the estimate's."""
    if axis.finer is not None:
        return _means_by_level(axis, sums, centering)
    weight, change = sums.step_weight, sums.step_change
    overall = accumulate(axis, weight[0, 0], change[0, 0])
    curves = [overall]
    for own_weight, own_change in zip(weight[0, 1:], change[0, 1:], strict=True):
        expected = _expected_of_subset(axis, own_weight, own_change, overall)
        curves.append(accumulate(axis, own_weight, own_change, expected, weight[0, 0]))
    estimates = np.array(curves)
    draws = accumulate(axis, weight[1:], change[1:], estimates, weight[0, 0])
    values = np.concatenate([estimates[None], draws])
    values -= _mean_over_rows(axis, values, sums, centering)

    # missing = g[anchor] + the mean of f(row) - f(row at the anchor), over the missing rows.
    missing_weight, missing_offset = sums.weight[..., -1:, None], sums.offset[..., -1:, :]
    from_anchor = ratio(missing_offset, missing_weight, ratio(missing_offset[0], missing_weight[0]))
    return np.concatenate([values, values[..., [axis.anchor], :] + from_anchor], axis=-2)


def accumulate(
    axis: Axis,
    weight: Array,
    change: Array,
    expected: Array | None = None,
    all_weight: Array | float = 0.0,
) -> Array:
    """Find the g, (..., points, outputs), whose differences fit the steps best. g[0] is 0.

    ``weight`` is (..., steps) and ``change`` (..., steps, outputs). A step with no weight follows
    the ``expected`` curve; ``all_weight`` is what it has over all rows.
    """
    starts, ends = axis.steps
    if expected is None:
        expected = np.zeros((axis.n_points, change.shape[-1]))
    expected_steps = expected[..., ends, :] - expected[..., starts, :]
    values = np.zeros((*weight.shape[:-1], axis.n_points, change.shape[-1]))
    if axis.network is None:  # along a chain, the best fit is the sum of the mean steps
        np.cumsum(ratio(change, weight[..., None], expected_steps), axis=-2, out=values[..., 1:, :])
        return values

    excess = change - weight[..., None] * expected_steps
    weight = np.where(weight > 0, weight, _FAINT * all_weight)
    for at in np.ndindex(weight.shape[:-1]):
        values[at] = _least_squares(axis, weight[at], excess[at])
    return values + expected - expected[..., :1, :]


def _least_squares(axis: Axis, weight: Array, change: Array) -> Array:
    """Minimise the sum of weight * (mean change - (g[end] - g[start]))**2, with g[0] = 0."""
    (starts, ends), size = axis.steps, axis.n_points
    entries = np.concatenate([starts, ends]) * size + np.concatenate([ends, starts])
    laplacian = np.bincount(entries, -np.tile(weight, 2), size * size).reshape(size, size)
    np.fill_diagonal(laplacian, -laplacian.sum(axis=1))
    ones = np.ones(len(weight))
    inflow = totals(ends, size, ones, change) - totals(starts, size, ones, change)

    # Only differences count, so tie one level to 0: the heaviest, as a faint one would not hold.
    heaviest = laplacian.diagonal().argmax()
    laplacian[heaviest, heaviest] *= 2
    factor = linalg.cho_factor(laplacian.T, overwrite_a=True, check_finite=False)
    values = linalg.cho_solve(factor, inflow, check_finite=False)
    return values - values[0]


def _expected_of_subset(axis: Axis, weight: Array, change: Array, overall: Array) -> Array:
    """Give the curve that a subset follows in the bins that it lacks, (points, outputs).

    That of all rows would pull the subsets together. So take the multiple of it that the subset
    follows elsewhere, plus a line: exact if the model is additive, or linear within each subset.
    """
    seen = weight > 0
    if axis.widths is None or seen.all() or not seen.any():
        return overall
    own, pooled = change[seen] / weight[seen, None], np.diff(overall, axis=0)[seen]
    widths = axis.widths[seen, None]

    def without_line(steps: Array) -> Array:
        return steps - widths * steps.sum(axis=0) / widths.sum()

    covariance = weight[seen] @ (without_line(own) * without_line(pooled))
    variance = weight[seen] @ without_line(pooled) ** 2
    variance[variance <= 1e-20 * (weight[seen] @ pooled**2)] = 0
    multiple = np.clip(ratio(covariance, variance, if_empty=1.0), 0, 1)
    # A jump within a tiny bin is no slope, so take the bins to span at least a usual one.
    slope = (own - multiple * pooled).sum(axis=0) / max(widths.sum(), np.median(axis.widths))
    return multiple * overall + slope * np.append(0, axis.widths.cumsum())[:, None]


def _mean_over_rows(axis: Axis, curves: Array, sums: CurveSums, centering: str) -> Array:
    """Average curves over the rows that have the feature: (draws, subsets, 1, outputs)."""
    weight, offset = sums.weight[..., :-1, None], sums.offset[..., :-1, :]
    has_rows = weight.sum(axis=-2, keepdims=True) > 0
    weight, offset = np.where(has_rows, weight, weight[0]), np.where(has_rows, offset, offset[0])
    if axis.is_categorical or centering == "exact":
        # A row's effect is g[the start of its slot] + f(row) - f(row at that start).
        summed = weight * curves[..., : axis.n_slots, :] + offset
    else:
        summed = weight * (curves[..., :-1, :] + curves[..., 1:, :]) / 2
    return ratio(summed.sum(axis=-2, keepdims=True), weight.sum(axis=-2, keepdims=True))
