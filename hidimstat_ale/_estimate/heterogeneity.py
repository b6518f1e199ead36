"""How far a feature's local effects differ between rows, which only an interaction can cause."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from hidimstat_ale._estimate.distribution import RankedColumn
from hidimstat_ale._estimate.grid import Grid
from hidimstat_ale._estimate.local import LocalEffects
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


@dataclass(frozen=True, eq=False)
class Steps:
    """Local effects as a list, with an entry for each step that a row takes."""

    grid: Grid
    rows: Array  # (entries,)
    steps: Array  # (entries,)
    weights: Array  # (entries,)
    residuals: Array  # a change in response, less the mean of its step: (entries, outputs)

    @classmethod
    def of(cls, effects: LocalEffects, weights: Array) -> Self:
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
        listed = cls(grid, rows, steps.astype(np.intp), weights[rows], changes).centred()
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

    def table(self, classes: Array, n_classes: int) -> tuple[Array, Array]:
        """Sum by the class of each entry, (entries,), and by step.

        Returns the weight, (classes, steps, 1), and the residuals, (classes, steps, outputs).
        """
        places = classes.astype(np.intp) * self.grid.n_steps + self.steps
        tally = Tally(places, (n_classes, self.grid.n_steps), self.weights)
        return tally.weight()[..., None], tally.totals(self.residuals)

    def means(self, classes: Array, n_classes: int, if_empty: Array | float = 0.0) -> Array:
        """Average the residuals likewise: (classes, steps, outputs)."""
        weight, total = self.table(classes, n_classes)
        return ratio(total, weight, if_empty)

    def step_means(self) -> Array:
        """Average the residuals by step alone: (steps, outputs)."""
        return self.means(np.zeros_like(self.steps), 1)[0]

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
    def of(cls, effects: LocalEffects, weights: Array) -> Self:
        placement = effects.placement
        points = placement.slots
        if placement.fractions is not None:
            points = np.where(placement.fractions > 0.5, points + 1, points)
        is_present = placement.is_present
        points = np.where(is_present, points, 0)
        return cls(Steps.of(effects, weights), points, np.where(is_present, weights, 0))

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

    def dependence_on(self, other: Coarse) -> float:
        """Measure how the curve differs between classes of another feature, in the response's unit.

        Each class gets the curve of its mean residuals, centred on its own rows. The result is
        the root mean square of those curves over the rows.
        """
        n_classes, n_points = other.size + 1, self.steps.grid.n_points
        means = self.steps.means(other.classes[self.steps.rows], n_classes)
        curves = np.pad(np.cumsum(means, axis=1), [(0, 0), (1, 0), (0, 0)])
        places = other.classes.astype(np.intp) * n_points + self.points
        weight = Tally(places, (n_classes, n_points), self.weights).weight()[..., None]
        weight[-1] = 0  # a surface leaves out the rows that miss the other feature
        totals = (weight * curves).sum(axis=1, keepdims=True)
        curves -= ratio(totals, weight.sum(axis=1, keepdims=True))
        variances = ratio((weight * curves**2).sum(axis=(0, 1)), weight.sum())
        return float(np.sqrt(variances.mean()))
