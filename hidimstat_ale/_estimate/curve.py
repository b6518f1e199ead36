"""Accumulate sums into centred curves.

Curves are arrays of shape ([replicates,] curves, n_points + 1, outputs). The entry after the last
grid point is the effect of a missing value.
"""

import numpy as np

from hidimstat_ale._estimate.grid import Grid
from hidimstat_ale._estimate.local import CurveSums
from hidimstat_ale._estimate.sums import ratio
from hidimstat_ale._types import Array


def accumulate_curves(
    grid: Grid, sums: CurveSums, centering: str, replicates: CurveSums | None = None
) -> Array:
    """Give the curves of ``sums``, or those of its ``replicates``.

    Whatever a replicate leaves empty keeps its mean in ``sums``.
    """
    steps = _mean_steps(grid, sums)
    if replicates is None:
        replicates = sums
    else:
        weight, total = _step_sums(grid, replicates)
        steps = ratio(total, weight, if_empty=steps)

    # g[0] = 0, and g[k] = g[k - 1] + the mean local effect of step k.
    start = np.zeros_like(steps[..., :1, :])
    uncentred = np.concatenate([start, np.cumsum(steps, axis=-2)], axis=-2)
    centred = uncentred - _mean_over_rows(grid, uncentred, replicates, sums, centering)

    # missing = g[anchor] + the mean of f(row) - f(row at the anchor), over the missing rows.
    from_anchor = _missing_mean(replicates, if_empty=_missing_mean(sums, if_empty=0.0))
    missing = centred[..., [grid.anchor], :] + from_anchor
    return np.concatenate([centred, missing], axis=-2)


def _step_sums(grid: Grid, sums: CurveSums) -> tuple[Array, Array]:
    """Give each step's weight, (..., n_steps, 1), and summed change, (..., n_steps, outputs)."""
    weight = sums.weight[..., :-1, None]
    down = sums.down[..., :-1, :]
    up = sums.up[..., :-1, :]
    if not grid.is_categorical:
        return weight, down + up  # a row crosses its whole bin
    # The rows of both levels take a step: those below go up, and those above come from below.
    step_weight = weight[..., :-1, :] + weight[..., 1:, :]
    step_total = up[..., :-1, :] + down[..., 1:, :]
    return step_weight, step_total


def _mean_steps(grid: Grid, sums: CurveSums) -> Array:
    """Give the mean local effects, (curves, n_steps, outputs), with no step left empty."""
    weight, total = _step_sums(grid, sums)
    steps = ratio(total, weight)
    for subset in range(1, len(steps)):
        steps[subset] = _with_unvisited(grid, steps[subset], weight[subset, :, 0], steps[0])
    return steps


def _with_unvisited(grid: Grid, own: Array, weight: Array, pooled: Array) -> Array:
    """Infer the steps that no row of a subset takes.

    The slope of all rows would pull the subsets together. So a bin gets the multiple of that
    slope which the subset follows elsewhere, plus what is left over in its neighbouring bins.
    This is exact if the model is additive, and if it is linear within each subset.

    ``own``, ``pooled`` and the result are (n_steps, outputs), and ``weight`` is (n_steps,).
    """
    seen = weight > 0
    if grid.is_categorical or seen.all() or not seen.any():
        return np.where(seen[:, None], own, pooled)
    centres = np.cumsum(grid.widths) - grid.widths / 2
    inferred = np.empty_like(own)
    for output in range(own.shape[1]):
        own_slopes = own[seen, output] / grid.widths[seen]
        pooled_slopes = pooled[:, output] / grid.widths
        moments = np.cov(pooled_slopes[seen], own_slopes, bias=True, aweights=weight[seen])
        variance, covariance = moments[0]
        varies = variance > 1e-20 * np.mean(pooled_slopes**2)
        multiple = np.clip(covariance / variance, 0, 1) if varies else 1.0
        left_over = own_slopes - multiple * pooled_slopes[seen]
        slopes = multiple * pooled_slopes + np.interp(centres, centres[seen], left_over)
        inferred[:, output] = slopes * grid.widths
    return np.where(seen[:, None], own, inferred)


def _mean_over_rows(
    grid: Grid, curves: Array, sums: CurveSums, fallback: CurveSums, centering: str
) -> Array:
    """Average curves, (..., n_points, outputs), over the rows that have the feature."""
    has_rows = sums.weight[..., :-1].sum(axis=-1, keepdims=True) > 0  # (..., 1)
    weight = np.where(has_rows, sums.weight, fallback.weight)[..., :-1, None]
    if grid.is_categorical:
        totals = weight * curves
    elif centering == "exact":
        # A row's effect is g[lower edge] + f(row) - f(row at the lower edge).
        down = np.where(has_rows[..., None], sums.down, fallback.down)[..., :-1, :]
        totals = weight * curves[..., :-1, :] + down
    else:
        midpoints = (curves[..., :-1, :] + curves[..., 1:, :]) / 2
        totals = weight * midpoints
    return ratio(totals.sum(axis=-2, keepdims=True), weight.sum(axis=-2, keepdims=True))


def _missing_mean(sums: CurveSums, if_empty: Array | float) -> Array:
    """Give the mean of ``down`` in the slot of missing rows, (..., 1, outputs)."""
    return ratio(sums.down[..., -1:, :], sums.weight[..., -1:, None], if_empty)
