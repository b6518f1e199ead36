"""A feature's grid, which holds no rows, and the placement of rows on it."""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import Self

import numpy as np

from hidimstat_ale._estimate.distribution import Distribution, RankedColumn, distance
from hidimstat_ale._types import Array, Rows


class Side(IntEnum):
    """Where a row is moved: to an edge of its bin, or to a neighbouring level."""

    LOWER = -1
    OWN = 0  # categorical only
    UPPER = 1


@dataclass(frozen=True, eq=False)
class Grid:
    """The points at which an effect is estimated: bin edges, or levels in order.

    A step leads from one point to the next. A slot is a bin or a level. Rows where the feature
    is missing lie in one more slot, at index ``n_slots``.
    """

    points: Array  # (n_points,), as values of the column
    is_categorical: bool
    window: slice  # the points that are shown
    anchor: int  # the point that missing rows are compared with

    @classmethod
    def of_bins(cls, data: Distribution, edges: Array, window: slice) -> Self:
        """Anchor the grid at the shown edge nearest to the median."""
        median = data.values[data.quantiles(np.array([0.5]))]
        (median_bin,), (fraction,) = _locate(edges, median)
        nearest = median_bin + 1 if fraction > 0.5 else median_bin
        anchor = min(max(int(nearest), window.start), window.stop - 1)
        return cls(edges, False, window, anchor)

    @classmethod
    def of_levels(cls, data: Distribution, order: Array) -> Self:
        """Anchor the grid at the commonest level; ``order`` holds positions in ``data``."""
        commonest = np.argmax(data.masses)
        anchor = int(np.flatnonzero(order == commonest)[0])
        return cls(data.values[order], True, slice(0, len(order)), anchor)

    @property
    def n_points(self) -> int:
        return len(self.points)

    @property
    def n_steps(self) -> int:
        return self.n_points - 1

    @property
    def n_slots(self) -> int:
        return self.n_points if self.is_categorical else self.n_steps

    @cached_property
    def widths(self) -> Array:
        """The length of each step, (n_steps,). Levels are 1 apart."""
        if self.is_categorical:
            return np.ones(self.n_steps)
        return distance(self.points[:-1], self.points[1:])

    @property
    def shown_slots(self) -> slice:
        if self.is_categorical:
            return self.window
        return slice(self.window.start, self.window.stop - 1)

    def destinations(self, side: Side) -> Array:
        """Give the point that each slot's rows move to, (n_slots + 1,)."""
        slots = np.arange(self.n_slots)
        if self.is_categorical:
            # The first level has none below it, and the last none above: there a row stays.
            points = np.clip(slots + side, 0, self.n_points - 1)
        elif side == Side.UPPER:
            points = slots + 1  # bin k lies between points k and k + 1
        else:
            points = slots
        return np.append(points, self.anchor)

    def place(self, column: RankedColumn) -> "Placement":
        """Find the slot of each row. The grid must cover the column's values."""
        distinct = column.distribution.values
        if self.is_categorical:
            ascending = np.argsort(self.points).astype(np.int32)
            levels = ascending[np.searchsorted(self.points, distinct, sorter=ascending)]
            return Placement(self, column.per_row(levels, if_missing=self.n_slots), None)
        bins, fractions = _locate(self.points, distinct)
        return Placement(
            self,
            slots=column.per_row(bins, if_missing=self.n_slots),
            fractions=column.per_row(fractions, if_missing=1),
        )


@dataclass(frozen=True, eq=False)
class Placement:
    """Where each row lies on a grid."""

    grid: Grid
    slots: Array  # (rows,)
    # How far through its bin a row is, (rows,); None for levels. A missing row has 1, since it
    # moves like a row on an upper edge: down to the anchor, and not up.
    fractions: Array | None

    @property
    def is_present(self) -> Array:
        return self.slots < self.grid.n_slots

    def take(self, rows: Rows) -> Self:
        fractions = None if self.fractions is None else self.fractions[rows]
        return replace(self, slots=self.slots[rows], fractions=fractions)

    def is_moved(self, side: Side, rows: Rows) -> Array:
        """Tell which of these rows change on this side; the others need no new prediction."""
        if self.fractions is not None:
            fraction_at_side = 1.0 if side == Side.UPPER else 0.0
            return self.fractions[rows] != fraction_at_side
        levels = np.arange(self.grid.n_slots)
        level_changes = self.grid.destinations(side)[:-1] != levels
        missing_changes = side == Side.LOWER
        return np.append(level_changes, missing_changes).take(self.slots[rows])

    def in_window(self) -> Array:
        shown = self.grid.shown_slots
        inside = (self.slots >= shown.start) & (self.slots < shown.stop)
        if self.fractions is None:
            return inside
        on_first_edge = (self.slots == shown.start - 1) & (self.fractions == 1)
        return inside | on_first_edge

    def read(self, values: Array) -> Array:
        """Interpolate a curve to every row.

        ``values`` is (n_points + 1, outputs), with the effect of a missing value last.
        The result is (rows, outputs).
        """
        starts, rises = slot_lines(self.grid, values)
        at_rows = starts.take(self.slots, axis=0)
        if self.fractions is not None:
            risen = rises.take(self.slots, axis=0)
            risen *= self.fractions[:, None]
            at_rows += risen
        return at_rows


def slot_lines(grid: Grid, values: Array) -> tuple[Array, Array]:
    """Write a curve as a line in each slot: effect = start + fraction * rise.

    ``values`` is (..., n_points + 1, outputs), and both results (..., n_slots + 1, outputs).
    """
    if grid.is_categorical:
        return values, np.zeros_like(values)
    starts = np.delete(values, -2, axis=-2)  # no bin starts at the last edge
    rises = np.diff(values, axis=-2)
    rises[..., -1, :] = 0  # in the slot of missing rows
    return starts, rises


def _locate(edges: Array, values: Array) -> tuple[Array, Array]:
    """Give the bin of each sorted distinct value, and how far through that bin it lies."""
    ends = np.searchsorted(values, edges[1:], side="right")
    sizes = np.diff(ends, prepend=0)
    bins = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    fractions = distance(np.repeat(edges[:-1], sizes), values)
    fractions /= np.repeat(distance(edges[:-1], edges[1:]), sizes)

    # Exactly 0 and 1 mean "on the edge", which saves a prediction: rounding must not fake it.
    np.clip(fractions, np.finfo(float).tiny, np.nextafter(1, 0), out=fractions)
    is_occupied = sizes > 0
    last_in_bin = ends[is_occupied] - 1
    is_on_edge = values[last_in_bin] == edges[1:][is_occupied]
    fractions[last_in_bin[is_on_edge]] = 1
    if len(values) and values[0] == edges[0]:
        fractions[0] = 0
    return bins, fractions
