"""How far a feature's local effects differ between rows, which only an interaction can cause."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from hidimstat_ale._estimate.distribution import RankedColumn
from hidimstat_ale._estimate.grid import Grid
from hidimstat_ale._estimate.local import LocalEffects
from hidimstat_ale._estimate.search_loops import Loops
from hidimstat_ale._estimate.sums import Tally, ratio
from hidimstat_ale._types import Array

_MOST_OUTPUTS = 8


class Coarse(NamedTuple):
    """A column cut into a few classes, between which local effects can be compared."""

    classes: Array  # (rows,); ``size`` for a missing row
    size: int
    is_ordered: bool


def coarsen(column: RankedColumn, most: int, *, is_ordered: bool) -> Coarse:
    """Cut at quantiles, or keep the commonest levels and pool the rest; ``most`` is under 255."""
    data = column.distribution
    per_value = np.arange(len(data))
    if len(data) > most and is_ordered:
        upper_ends = np.unique(data.quantiles(np.linspace(0, 1, most + 1)[1:]))
        per_value = np.searchsorted(upper_ends, per_value)
    elif len(data) > most:
        per_value[np.argsort(-data.masses, kind="stable")] = np.minimum(per_value, most - 1)
    size = int(per_value.max(initial=-1)) + 1
    return Coarse(column.per_row(per_value.astype(np.uint8), if_missing=size), size, is_ordered)


class Table(NamedTuple):
    """Sums of local effects by class and step, for each of several columns."""

    weight: Array  # (columns, classes, steps)
    total: Array  # of the weighted residuals, (outputs, columns, classes, steps)


@dataclass(frozen=True, eq=False)
class Steps:
    """Local effects as a list, with an entry for each step that a row takes."""

    grid: Grid
    rows: Array  # (entries,)
    steps: Array  # (entries,)
    weights: Array  # (entries,)
    residuals: Array  # a change in response, less the mean of its step: (entries, outputs)
    loops: Loops

    @classmethod
    def of(cls, effects: LocalEffects, weights: Array, loops: Loops) -> Self:
        """List the steps of rows with these weights, (rows,). Missing rows take none."""
        grid, slots = effects.placement.grid, effects.placement.slots
        going_up = np.flatnonzero(slots < grid.n_steps)
        if grid.is_categorical:
            arriving = np.flatnonzero((slots > 0) & (slots < grid.n_slots))
            rows = np.concatenate([going_up, arriving])
            steps = np.concatenate([slots[going_up], slots[arriving] - 1])
            changes = np.concatenate([effects.up[going_up], effects.down[arriving]])
        else:
            rows, steps = going_up, slots[going_up]
            changes = effects.down[rows] + effects.up[rows]
        listed = cls(grid, rows, steps.astype(np.intp), weights[rows], changes, loops).centred()
        if changes.shape[1] <= _MOST_OUTPUTS:
            return listed
        most_varied = np.argsort(-listed.weights @ listed.residuals**2)[:_MOST_OUTPUTS]
        return replace(listed, residuals=listed.residuals[:, np.sort(most_varied)])

    def take(self, entries: Array) -> Self:
        return replace(
            self,
            rows=self.rows[entries],
            steps=self.steps[entries],
            weights=self.weights[entries],
            residuals=self.residuals[entries],
        )

    def part(self, shares: Array) -> Self:
        """Keep this share of each row's weight, (rows,)."""
        kept = self.take(np.flatnonzero((shares > 0)[self.rows]))
        return replace(kept, weights=kept.weights * shares[kept.rows])

    def table(self, classes: Array, n_classes: int) -> Table:
        """Sum by step, and by the class of each row in each column, (columns, rows)."""
        terms = np.vstack([self.weights, self.weights * self.residuals.T])
        shape = (n_classes, self.grid.n_steps)
        sums = self.loops.sums_by_class(classes.take(self.rows, axis=1), self.steps, shape, terms)
        return Table(sums[0], sums[1:])

    def side_means(self, is_left: Array, if_empty: Array | float = 0.0) -> Array:
        """Average the residuals right and left of a split, (rows,): (2, steps, outputs)."""
        table = self.table(is_left[None], 2)
        totals = np.moveaxis(table.total[:, 0], 0, -1)
        return ratio(totals, table.weight[0, ..., None], if_empty)

    def step_means(self) -> Array:
        """Average the residuals by step alone: (steps, outputs)."""
        tally = Tally(self.steps, (self.grid.n_steps,), self.weights)
        return ratio(tally.totals(self.residuals), tally.weight()[:, None])

    def centred(self) -> Self:
        return replace(self, residuals=self.residuals - self.step_means()[self.steps])

    def squared_errors(self, predicted: Array | float = 0.0) -> Array:
        """Give each entry's weighted squared distance from (entries, outputs): (entries,)."""
        return self.weights * np.square(self.residuals - predicted).mean(axis=1)

    def varies(self, noise: float) -> bool:
        """Whether the local effects differ by more than rounding can explain."""
        return bool(self.squared_errors().sum() > noise**2 * self.weights.sum())


@dataclass(frozen=True, eq=False)
class Variation:
    """A feature's steps, with the grid point nearest to each row: to weigh what accumulates."""

    steps: Steps
    points: Array  # (rows,)
    weights: Array  # (rows,), 0 where the feature is missing

    @classmethod
    def of(cls, effects: LocalEffects, weights: Array, loops: Loops) -> Self:
        placement = effects.placement
        points = placement.slots
        if placement.fractions is not None:
            points = np.where(placement.fractions > 0.5, points + 1, points)
        is_present = placement.is_present
        points = np.where(is_present, points, 0)
        return cls(Steps.of(effects, weights, loops), points, np.where(is_present, weights, 0))

    @cached_property
    def heterogeneity(self) -> float:
        """Give the SD of local effects within steps, roughly on the scale of importance."""
        steps, grid = self.steps, self.steps.grid
        squares = np.bincount(steps.steps, steps.squared_errors(), grid.n_steps)
        weight = np.bincount(steps.steps, steps.weights, grid.n_steps)
        shares = ratio(np.bincount(self.points, self.weights, grid.n_points), self.weights.sum())
        if grid.is_categorical:
            # A step between two levels has about twice the variance of one level's effect.
            variance = ratio(squares.sum(), weight.sum())
            return float(np.sqrt(variance * max(1 - shares @ shares, 0) / 2))
        # A jump of size d, with a share F of the rows below it, has the SD d * sqrt(F * (1 - F)).
        below = np.clip(np.cumsum(shares[:-1]), 0, 1)
        return float(np.sqrt(ratio(squares, weight) * below * (1 - below)).sum())

    def dependence_on(self, others: Sequence[Coarse]) -> Array:
        """Measure how the curve differs between the classes of each other feature: (others,).

        Each class gets the curve of its mean residuals, centred on its own rows. The result is
        the root mean square of those curves over the rows, in the response's unit.
        """
        classes = np.array([other.classes for other in others])
        sizes = np.array([other.size for other in others])
        shape = (sizes.max() + 1, self.steps.grid.n_points)
        table = self.steps.table(classes, shape[0])
        curves = np.zeros((len(table.total), len(others), *shape))
        np.cumsum(ratio(table.total, table.weight), axis=-1, out=curves[..., 1:])
        points = self.points.astype(np.intp)
        (weight,) = self.steps.loops.sums_by_class(classes, points, shape, self.weights[None])
        weight[np.arange(len(others)), sizes] = 0  # a surface leaves out rows that miss either
        totals = (weight * curves).sum(axis=-1, keepdims=True)
        curves -= ratio(totals, weight.sum(axis=-1, keepdims=True))
        variances = ratio((weight * curves**2).sum(axis=(2, 3)), weight.sum(axis=(1, 2)))
        return np.sqrt(variances.mean(axis=0))
