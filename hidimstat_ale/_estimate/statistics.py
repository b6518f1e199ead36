"""Summaries of effects over the rows: from sums where they can be, else from the rows."""

from itertools import product

import numpy as np

from hidimstat_ale._estimate.cross import CrossRowSums
from hidimstat_ale._estimate.grid import Grid, Placement, slot_lines
from hidimstat_ale._estimate.local import RowSums
from hidimstat_ale._estimate.sums import ratio
from hidimstat_ale._estimate.surface import GridPair, slot_patches
from hidimstat_ale._types import Array


def curve_spread(grid: Grid, values: Array, rows: RowSums) -> Array:
    """Give the SD of each curve over its rows.

    ``values`` is (..., curves, n_points + 1, outputs), and the result (..., curves, outputs).
    """
    starts, rises = slot_lines(grid, values)
    weight = rows.weight[..., None]
    fraction = rows.fraction[..., None]
    total_weight = weight.sum(axis=-2, keepdims=True)
    totals = (weight * starts + fraction * rises).sum(axis=-2, keepdims=True)
    starts = starts - ratio(totals, total_weight)

    # The sum of w * (start + fraction * rise)**2, multiplied out.
    squares = weight * starts**2
    squares += 2 * fraction * starts * rises
    squares += rows.squared_fraction[..., None] * rises**2
    variance = ratio(squares.sum(axis=-2), total_weight[..., 0, :])
    return np.sqrt(np.maximum(variance, 0))


def surface_spread(grids: GridPair, surface: Array, rows: CrossRowSums) -> Array:
    """Give the SD, (outputs,), of a surface over the rows that have both features."""
    patches = slot_patches(grids, surface).copy()  # (slots, slots, a, b, outputs)
    powers = list(product(range(patches.shape[2]), range(patches.shape[3])))
    moments = rows.moments[..., None]
    total_weight = moments[:, :, 0, 0].sum()
    totals = sum(moments[:, :, a, b] * patches[:, :, a, b] for a, b in powers)
    patches[:, :, 0, 0] -= np.sum(totals, axis=(0, 1)) / total_weight

    # The sum of w * (the sum of c[a, b] * s**a * t**b)**2, multiplied out.
    squares = sum(
        moments[:, :, a + c, b + d] * patches[:, :, a, b] * patches[:, :, c, d]
        for (a, b), (c, d) in product(powers, powers)
    )
    variance = np.sum(squares, axis=(0, 1)) / total_weight
    return np.sqrt(np.maximum(variance, 0))


def mean(per_row: Array, weights: Array | None) -> Array:
    """Average (rows, outputs) over the rows."""
    return np.average(per_row, axis=0, weights=weights)


def spread(per_row: Array, weights: Array | None) -> Array:
    """Give the SD of (rows, outputs) over the rows."""
    deviations = per_row - mean(per_row, weights)
    squares = np.square(deviations, out=deviations)
    return np.sqrt(mean(squares, weights))


def r_squared(response: Array, effects: Array, weights: Array | None) -> Array:
    """Give 1 - Var(response - effects) / Var(response); 1 if there is nothing to explain.

    Both arrays are (rows, outputs), and the result is (outputs,).
    """
    total = spread(response, weights)
    left_over = spread(response - effects, weights)
    varies = total > 1e-14 * np.abs(response).max(axis=0)
    return 1 - (left_over / np.where(varies, total, np.inf)) ** 2


def align_pdp(
    placement: Placement, ale: Array, pdp: Array, weights: Array | None
) -> tuple[Array, Array]:
    """Shift partial dependence to the curve's level, and measure the gap that remains.

    ``ale``, ``pdp`` and the shifted result are (shown points, outputs). The gap is (outputs,).
    """
    grid = placement.grid
    difference = np.zeros((grid.n_points + 1, ale.shape[1]))
    difference[grid.window] = ale - pdp
    inside = placement.in_window()
    at_rows = placement.take(inside).read(difference)
    weights = None if weights is None else weights[inside]
    return pdp + mean(at_rows, weights), spread(at_rows, weights)
