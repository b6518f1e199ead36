"""The local effects of one feature on each row, and their sums per slot."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from hidimstat_ale._estimate.grid import Placement
from hidimstat_ale._estimate.sums import Sums, Tally, concatenate, weighted_sum
from hidimstat_ale._types import Array, Rows


class Subsets(NamedTuple):
    """A division of the rows, into groups or into regions. Each subset gets a curve."""

    codes: Array  # (rows,), from 0 to size - 1
    size: int


@dataclass(frozen=True, eq=False)
class CurveSums(Sums):
    """What the values of curves depend on. The first curve is that of all rows."""

    weight: Array  # ([replicates,] curves, n_slots + 1)
    down: Array  # ([replicates,] curves, n_slots + 1, outputs)
    up: Array  # likewise


@dataclass(frozen=True, eq=False)
class Extremes:
    """The least and the greatest of some numbers. Those of two sets of rows combine like sums."""

    least: Array
    greatest: Array

    def __add__(self, other: "Extremes") -> "Extremes":
        least = np.minimum(self.least, other.least)
        return Extremes(least, np.maximum(self.greatest, other.greatest))


@dataclass(frozen=True, eq=False)
class StepSums(Sums):
    """What single rows did on their own steps, which a mean would hide."""

    rising: Array  # (outputs,), the weight of the rows whose response rose beyond rounding
    falling: Array  # likewise
    changed: Array  # (outputs,), the number of rows whose response changed at all
    off_line: Array  # (outputs,), weighted squared distances from the line across a row's bin
    changes: Extremes  # over each step, (n_steps + 1, outputs); the last is of no step


@dataclass(frozen=True, eq=False)
class RowSums(Sums):
    """Where the rows of each curve lie, which is what statistics over them depend on."""

    weight: Array  # (curves, n_slots + 1)
    fraction: Array  # likewise; 0 for levels
    squared_fraction: Array  # likewise
    response: Array  # (curves, outputs)
    steps: StepSums | None = None  # of all rows


@dataclass(frozen=True, eq=False)
class LocalEffects:
    """Each row's change in response on the way from below, and on the way up."""

    placement: Placement
    down: Array  # f(row) - f(row moved to its lower side), (rows, outputs)
    up: Array  # f(row moved to its upper side) - f(row), (rows, outputs)
    divisions: tuple[Subsets, ...] = ()  # their curves follow that of all rows, in this order
    folds: tuple["LocalEffects", ...] = ()  # of which these are the mean

    def take(self, rows: Rows) -> Self:
        return replace(
            self,
            placement=self.placement.take(rows),
            down=self.down[rows],
            up=self.up[rows],
            divisions=tuple(Subsets(codes[rows], size) for codes, size in self.divisions),
        )

    def sums(self, weights: Array | None) -> CurveSums:
        """Sum under weights that are None, (rows,) or (rows, replicates)."""
        parts = [
            CurveSums(tally.weight(), tally.totals(self.down), tally.totals(self.up))
            for tally in self._tallies(weights)
        ]
        has_replicates = weights is not None and weights.ndim == 2
        return concatenate(parts, axis=1 if has_replicates else 0)

    def row_sums(self, weights: Array | None, response: Array) -> RowSums:
        """Sum the rows' positions, and their ``response``, (rows, outputs)."""
        fractions = self.placement.fractions
        parts = []
        for tally in self._tallies(weights):
            weight = tally.weight()
            if fractions is None:
                first = second = np.zeros_like(weight)
            else:
                first, second = tally.total(fractions), tally.total(fractions**2)
            parts.append(RowSums(weight, first, second, tally.totals(response).sum(axis=1)))
        return concatenate(parts, axis=0)

    def step_sums(self, weights: Array | None, rounding: Array, least: Array) -> StepSums:
        """Sum with each row's ``rounding``, (rows, outputs), and the ``least`` change at all."""
        placement, down, up = self.placement, self.down, self.up
        present = placement.is_present.astype(float)
        if weights is not None:
            present *= weights
        higher, lower = np.maximum(down, up), np.minimum(down, up)

        n_steps = placement.grid.n_steps
        changes = np.full((2, down.shape[1], n_steps + 1), np.inf)
        changes[1] = -np.inf
        if placement.fractions is None:
            off_line = np.zeros(down.shape[1])
            step_below = np.where(placement.is_present, placement.slots - 1, -1)
            taken = [(np.minimum(placement.slots, n_steps), up), (step_below, down)]
        else:
            across = down + up
            off_line = weighted_sum(present, (down - placement.fractions[:, None] * across) ** 2)
            taken = [(placement.slots, across)]
        for steps, change in taken:
            for output, own in enumerate(change.T):
                np.minimum.at(changes[0, output], steps, own)
                np.maximum.at(changes[1, output], steps, own)

        return StepSums(
            rising=weighted_sum(present, higher > rounding),
            falling=weighted_sum(present, lower < -rounding),
            changed=np.count_nonzero((higher > least) | (lower < -least), axis=0),
            off_line=off_line,
            changes=Extremes(changes[0].T, changes[1].T),
        )

    def _tallies(self, weights: Array | None) -> list[Tally]:
        """Lay out a table of (curves, n_slots + 1) for all rows, and one for each division."""
        slots = self.placement.slots
        width = self.placement.grid.n_slots + 1
        tallies = [Tally(slots, (1, width), weights)]
        for codes, size in self.divisions:
            places = codes.astype(np.intp) * width + slots
            tallies.append(Tally(places, (size, width), weights))
        return tallies
