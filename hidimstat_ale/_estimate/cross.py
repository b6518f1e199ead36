"""The second differences of a pair of features on each row, and their sums per cell."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Self

import numpy as np

from hidimstat_ale._estimate.grid import Grid, Placement, Side
from hidimstat_ale._estimate.sums import Sums, Tally, weighted_sum
from hidimstat_ale._types import Array, Rows

Corner = tuple[Side, Side]


def _sides(grid: Grid) -> tuple[Side, ...]:
    """List where a row is evaluated. It takes a step between each two of these."""
    return tuple(Side) if grid.is_categorical else (Side.LOWER, Side.UPPER)


def corners(first: Grid, second: Grid) -> list[Corner]:
    return list(product(_sides(first), _sides(second)))


@dataclass(frozen=True, eq=False)
class SurfaceSums(Sums):
    """What the values of a surface depend on."""

    weight: Array  # ([replicates,] first's slots, second's slots)
    change: Array  # of second differences, ([replicates,] first's steps, second's steps, outputs)


@dataclass(frozen=True, eq=False)
class CrossRowSums(Sums):
    """Where the rows of a surface lie, which is what statistics over them depend on."""

    # The sums of s**a * t**b, where s and t are a row's fractions along the two features:
    # (first's slots, second's slots, a, b). A power runs to 2 for bins, and is 0 for levels.
    moments: Array
    response: Array  # (outputs,), over all rows
    weight: float  # likewise


@dataclass(frozen=True, eq=False)
class CrossEffects:
    """Each row's second differences: one for each cell that it crosses."""

    first: Placement
    second: Placement
    changes: Mapping[Corner, Array]  # by the cell's upper corner; each (rows, outputs)
    folds: tuple["CrossEffects", ...] = ()  # of which these are the mean

    @classmethod
    def of(cls, first: Placement, second: Placement, responses: Mapping[Corner, Array]) -> Self:
        """Take differences of the response at each of the ``corners``, (rows, outputs)."""
        changes = {}
        steps = product(pairwise(_sides(first.grid)), pairwise(_sides(second.grid)))
        for (left, right), (bottom, top) in steps:
            along_top = responses[right, top] - responses[left, top]
            along_bottom = responses[right, bottom] - responses[left, bottom]
            changes[right, top] = along_top - along_bottom
        return cls(first, second, changes)

    def take(self, rows: Rows) -> "CrossEffects":
        changes = {corner: change[rows] for corner, change in self.changes.items()}
        return CrossEffects(self.first.take(rows), self.second.take(rows), changes)

    def sums(self, weights: Array | None) -> SurfaceSums:
        """Sum under weights that are None, (rows,) or (rows, replicates)."""
        tally = self._tally(weights)
        per_cell = []
        for (right, top), change in self.changes.items():
            per_slot = tally.totals(change)
            across = _slots_taking(self.first.grid, right)
            along = _slots_taking(self.second.grid, top)
            per_cell.append(per_slot[..., across, along, :])
        return SurfaceSums(tally.weight()[..., :-1, :-1], np.sum(per_cell, axis=0))

    def row_sums(self, weights: Array | None, response: Array) -> CrossRowSums:
        """Sum the rows' positions, and their ``response``, (rows, outputs)."""
        tally = self._tally(weights)
        powers = [_powers(self.first), _powers(self.second)]
        moments = np.array([[tally.total(s * t) for t in powers[1]] for s in powers[0]])
        moments = np.moveaxis(moments, (0, 1), (2, 3))[:-1, :-1]
        if weights is None:
            return CrossRowSums(moments, response.sum(axis=0), len(response))
        return CrossRowSums(moments, weighted_sum(weights, response), weights.sum())

    def _tally(self, weights: Array | None) -> Tally:
        shape = (self.first.grid.n_slots + 1, self.second.grid.n_slots + 1)
        places = self.first.slots.astype(np.intp) * shape[1] + self.second.slots
        return Tally(places, shape, weights)


def _slots_taking(grid: Grid, end: Side) -> slice:
    """Select, for each step in order, the slot whose rows take it and end on this side."""
    if grid.is_categorical and end == Side.OWN:
        return slice(1, grid.n_steps + 1)  # they come from the level below
    return slice(0, grid.n_steps)


def _powers(placement: Placement) -> list[Array]:
    ones = np.ones(len(placement.slots))
    if placement.fractions is None:
        return [ones]
    return [ones, placement.fractions, placement.fractions**2]
