"""Give a value to the cells of a surface that no row crosses."""

import numpy as np
from scipy.spatial import KDTree

from hidimstat_ale._estimate.surface import GridPair
from hidimstat_ale._types import Array


def corners_of(is_empty: Array) -> Array:
    """Mark the corners, (points, points), of these cells, (steps, steps)."""
    padded = np.pad(is_empty, 1)
    return padded[:-1, :-1] | padded[:-1, 1:] | padded[1:, :-1] | padded[1:, 1:]


def fill_from_corners(cells: Array, is_occupied: Array, at_corners: Array) -> Array:
    """Give each empty cell the second difference of ``at_corners``, (points, points, outputs).

    All corners are means over the same rows, so what the model does inside a gap cancels.
    """
    second_differences = np.diff(np.diff(at_corners, axis=0), axis=1)
    return np.where(is_occupied[..., None], cells, second_differences)


def fill_from_nearest(grids: GridPair, cells: Array, is_occupied: Array) -> Array:
    """Copy the nearest occupied cell. Ties are averaged, so no axis or direction is favoured.

    ``cells`` and the result are (steps, steps, outputs), and ``is_occupied`` is (steps, steps).
    """
    # Each axis is scaled to length 1.
    lines = [(np.cumsum(grid.widths) - grid.widths / 2) / grid.widths.sum() for grid in grids]
    centres = np.stack(np.meshgrid(*lines, indexing="ij"), axis=-1)
    occupied = KDTree(centres[is_occupied])
    empty = centres[~is_occupied]
    distances, _ = occupied.query(empty)
    ties = occupied.query_ball_point(empty, distances * (1 + 1e-9))

    n_ties = np.array([len(nearest) for nearest in ties])
    neighbours = cells[is_occupied][np.concatenate(ties)]
    totals = np.add.reduceat(neighbours, np.cumsum(n_ties) - n_ties)
    filled = cells.copy()
    filled[~is_occupied] = totals / n_ties[:, None]
    return filled
