"""Accumulate sums into a centred surface: one construction for every pair of kinds.

Within this module the two features are the first two axes of every array, so that swapping those
serves the second feature with the code of the first.
"""

from itertools import product

import numpy as np

from hidimstat_ale._estimate.cross import SurfaceSums
from hidimstat_ale._estimate.grid import Grid, Placement
from hidimstat_ale._estimate.sums import ratio
from hidimstat_ale._types import Array

MAX_CELLS = 1_000_000
GridPair = tuple[Grid, Grid]


def mean_cells(grids: GridPair, sums: SurfaceSums) -> tuple[Array, Array]:
    """Give the mean second differences, (steps, steps, outputs), and which cells have rows."""
    weight = _per_cell(sums.weight, grids)
    return ratio(sums.change, weight[..., None]), weight > 0


def accumulate_surface(grids: GridPair, cells: Array, sums: SurfaceSums) -> Array:
    """Add up cells, none of them empty, into a surface of (points, points, outputs)."""
    weight = sums.weight[..., None]
    return _centred(grids, cells, weight, weight)


def accumulate_replicates(
    grids: GridPair, cells: Array, sums: SurfaceSums, replicates: SurfaceSums
) -> Array:
    """Give (replicates, points, points, outputs). What one leaves empty keeps its ``cells``."""
    weight = np.moveaxis(replicates.weight, 0, 2)[..., None]  # (slots, slots, replicates, 1)
    change = np.moveaxis(replicates.change, 0, 2)  # (steps, steps, replicates, outputs)
    own_cells = ratio(change, _per_cell(weight, grids), if_empty=cells[:, :, None])
    surfaces = _centred(grids, own_cells, weight, sums.weight[..., None, None])
    return np.moveaxis(surfaces, 2, 0)


def _centred(grids: GridPair, cells: Array, weight: Array, fallback: Array) -> Array:
    """Accumulate, then subtract both main effects and the mean.

    ``cells`` is (steps, steps, ..., outputs). ``weight`` is (slots, slots, ..., 1), and
    ``fallback`` stands in for it where it has no rows.
    """
    first, second = grids
    # h[k, m] = the sum of the cells up to step k of the first feature and step m of the second.
    surface = np.zeros((first.n_points, second.n_points, *cells.shape[2:]))
    surface[1:, 1:] = cells.cumsum(axis=0).cumsum(axis=1)

    main_first = _main_effect(surface, weight, fallback, first, second)
    swapped = [array.swapaxes(0, 1) for array in (surface, weight, fallback)]
    main_second = _main_effect(swapped[0], swapped[1], swapped[2], second, first)
    surface -= main_first[:, None] + main_second

    weight = np.where(weight.sum(axis=(0, 1)) > 0, weight, fallback)
    along_first = _per_slot(surface, first)
    at_slots = _per_slot(along_first.swapaxes(0, 1), second).swapaxes(0, 1)
    return surface - (weight * at_slots).sum(axis=(0, 1)) / weight.sum(axis=(0, 1))


def _main_effect(surface: Array, weight: Array, fallback: Array, own: Grid, other: Grid) -> Array:
    """Give the curve of the surface itself along its first axis, (points, ..., outputs)."""
    changes = np.diff(surface, axis=0)  # (own steps, other points, ..., outputs)
    changes = _per_slot(changes.swapaxes(0, 1), other).swapaxes(0, 1)
    takers = _per_step(weight, own)  # (own steps, other slots, ..., 1)
    is_taken = takers.sum(axis=1, keepdims=True) > 0
    takers = np.where(is_taken, takers, _per_step(fallback, own))
    steps = (takers * changes).sum(axis=1) / takers.sum(axis=1)
    return np.concatenate([np.zeros_like(steps[:1]), steps.cumsum(axis=0)])


def _per_step(per_slot: Array, grid: Grid) -> Array:
    """Sum over the rows that take each step, along the first axis."""
    return per_slot[:-1] + per_slot[1:] if grid.is_categorical else per_slot


def _per_cell(per_slots: Array, grids: GridPair) -> Array:
    """Do that along both axes."""
    along_first = _per_step(per_slots, grids[0])
    return _per_step(along_first.swapaxes(0, 1), grids[1]).swapaxes(0, 1)


def _per_slot(per_point: Array, grid: Grid) -> Array:
    """Read values as a row does, along the first axis: at its level, or mid-bin."""
    return per_point if grid.is_categorical else (per_point[:-1] + per_point[1:]) / 2


def slot_patches(grids: GridPair, surface: Array) -> Array:
    """Write a surface as a polynomial in each pair of slots: the sum of c[a, b] * s**a * t**b.

    s and t are a row's fractions. The result is (slots, slots, a, b, outputs), where a power is
    0 or 1 for bins, and 0 for levels.
    """
    along_first = _start_and_rise(surface, grids[0])  # (a, slots, points, outputs)
    along_both = _start_and_rise(np.moveaxis(along_first, 2, 0), grids[1])
    return along_both.transpose(3, 1, 2, 0, 4)  # from (b, second, a, first, outputs)


def _start_and_rise(per_point: Array, grid: Grid) -> Array:
    if grid.is_categorical:
        return per_point[None]
    return np.stack([per_point[:-1], np.diff(per_point, axis=0)])


def read_surface(surface: Array, first: Placement, second: Placement) -> Array:
    """Interpolate to every row, (rows, outputs). A row that misses either feature reads 0."""
    patches = slot_patches((first.grid, second.grid), surface)
    patches = np.pad(patches, [(0, 1), (0, 1), (0, 0), (0, 0), (0, 0)])  # for missing rows
    places = first.slots.astype(np.intp) * patches.shape[1] + second.slots
    patches = patches.reshape(-1, *patches.shape[2:])
    at_rows = np.zeros((len(places), surface.shape[2]))
    for powers in product(range(patches.shape[1]), range(patches.shape[2])):
        term = patches[:, powers[0], powers[1]].take(places, axis=0)
        for power, placement in zip(powers, (first, second), strict=True):
            if power == 1 and placement.fractions is not None:
                term *= placement.fractions[:, None]
        at_rows += term
    return at_rows
