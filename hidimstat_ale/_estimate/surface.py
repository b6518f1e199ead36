"""The interaction of two features: one construction for every pair of kinds."""

from collections.abc import Mapping
from itertools import pairwise, product

import numpy as np
from scipy.spatial import KDTree

from hidimstat_ale._estimate.axis import Axis, Side
from hidimstat_ale._types import Array

MAX_CELLS = 1_000_000
Pair = tuple[Axis, Axis]


def sides(axis: Axis) -> tuple[Side, ...]:
    """List where a row is evaluated. It takes a step between each two of these."""
    return tuple(Side) if axis.is_categorical else (Side.LOWER, Side.UPPER)


def estimate_surface(
    axes: Pair, corners: Mapping[tuple[Side, ...], Array], weights: Array | None
) -> tuple[Array, Array]:
    """Return the centred surface, (points, points, outputs), and the rows per pair of slots."""
    first, second = axes
    shape = (first.n_slots + 1, second.n_slots + 1)
    slots = first.slots.astype(np.intp) * shape[1] + second.slots

    def per_slot(per_row: Array | None) -> Array:
        return np.bincount(slots, per_row, shape[0] * shape[1]).reshape(shape)[:-1, :-1]

    counts = per_slot(weights)
    n_outputs = corners[Side.LOWER, Side.LOWER].shape[1]
    totals = np.zeros((len(first.widths), len(second.widths), n_outputs))
    for (a, b), (c, d) in product(pairwise(sides(first)), pairwise(sides(second))):
        change = (corners[b, d] - corners[a, d]) - (corners[b, c] - corners[a, c])
        if weights is not None:
            change *= weights[:, None]
        sums = np.stack([per_slot(output) for output in change.T], axis=-1)
        totals += sums[_takers(first, b), _takers(second, d)]

    per_cell = _per_step(_per_step(counts, first).T, second).T
    cells = _fill_empty(totals / np.where(per_cell > 0, per_cell, 1)[..., None], per_cell > 0, axes)
    surface = np.pad(cells.cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0), (0, 0)))
    main_first = _main_effect(surface, counts, first, second)
    main_second = _main_effect(surface.swapaxes(0, 1), counts.T, second, first)
    surface -= main_first[:, None] + main_second
    at_slots = _per_slot(_per_slot(surface, first).swapaxes(0, 1), second)
    return surface - np.tensordot(counts.T, at_slots) / counts.sum(), counts


def _takers(axis: Axis, end: Side) -> slice:
    """Select the slots whose rows have a step that ends on this side, in order of steps."""
    if not axis.is_categorical:
        return slice(None)
    return slice(1, None) if end == Side.OWN else slice(None, -1)


def _per_step(per_slot: Array, axis: Axis) -> Array:
    """Sum over the rows that take each step, along the first dimension."""
    return per_slot[:-1] + per_slot[1:] if axis.is_categorical else per_slot


def _per_slot(per_point: Array, axis: Axis) -> Array:
    """Read values as a row does, along the first dimension: at its level, or mid-bin."""
    return per_point if axis.is_categorical else (per_point[:-1] + per_point[1:]) / 2


def _main_effect(surface: Array, counts: Array, axis: Axis, other: Axis) -> Array:
    changes = _per_slot(np.diff(surface, axis=0).swapaxes(0, 1), other)
    takers = _per_step(counts, axis)
    steps = np.einsum("so,ost->st", takers, changes) / takers.sum(axis=1, keepdims=True)
    return np.cumsum(np.insert(steps, 0, 0.0, axis=0), axis=0)


def _fill_empty(cells: Array, occupied: Array, axes: Pair) -> Array:
    """Copy the nearest occupied cell. Ties are averaged, so no axis or direction is favoured."""
    if occupied.all():
        return cells
    lines = [(np.cumsum(axis.widths) - axis.widths / 2) / axis.widths.sum() for axis in axes]
    centres = np.stack(np.meshgrid(*lines, indexing="ij"), axis=-1)
    tree, empty = KDTree(centres[occupied]), centres[~occupied]
    ties = tree.query_ball_point(empty, tree.query(empty)[0] * (1 + 1e-9))
    sizes = np.array([len(nearest) for nearest in ties])
    sums = np.add.reduceat(cells[occupied][np.concatenate(ties)], np.cumsum(sizes) - sizes)
    cells[~occupied] = sums / sizes[:, None]
    return cells


def read_surface(surface: Array, axes: Pair) -> Array:
    """Interpolate to every row; a row that misses either feature reads 0."""
    padded = np.pad(surface, ((0, 1), (0, 1), (0, 0)))
    at_rows = np.zeros((len(axes[0].slots), surface.shape[2]))
    for (i, share_i), (j, share_j) in product(*map(_neighbours, axes)):
        at_rows += padded[i, j] * (share_i * share_j)[:, None]
    return at_rows


def _neighbours(axis: Axis) -> list[tuple[Array, Array]]:
    present = axis.slots < axis.n_slots
    if axis.shares is None:
        return [(axis.slots, present)]
    return [(axis.slots, (1 - axis.shares) * present), (axis.slots + 1, axis.shares * present)]
