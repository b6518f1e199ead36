"""What is decided about a feature before the model is asked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hidimstat_ale._engines.moves import MovableFeature
from hidimstat_ale._estimate.distribution import RankedColumn
from hidimstat_ale._estimate.grid import Grid
from hidimstat_ale._inputs.dataset import Dataset
from hidimstat_ale._inputs.features import Feature
from hidimstat_ale._inputs.tables import Entries
from hidimstat_ale._results.details import Margin
from hidimstat_ale._types import ALL_ROWS, Array, Rows


@dataclass(frozen=True, eq=False)
class Plan:
    """A feature's grid as the estimator, the model and the user each know it. It holds no rows."""

    feature: Feature
    grid: Grid
    entries: Mapping[int, Entries]  # the points as the model takes them, by column of the table
    labels: Array  # the points as the user sees them, (n_points,)
    margin: Margin
    reference: int | None = None  # the point at which the effect is to be zero

    @property
    def kind(self) -> str:
        return "categorical" if self.grid.is_categorical else "continuous"

    def rebase(self, values: Array) -> Array:
        """Shift curves, (..., n_points + 1, outputs), to be zero at the reference, if any."""
        if self.reference is None:
            return values
        return values - values[..., [self.reference], :]

    def place(self, column: RankedColumn) -> "Placed":
        movable = MovableFeature(self.feature.name, self.grid.place(column), self.entries)
        return Placed(self, movable)


class Placed(NamedTuple):
    """A plan with rows on its grid, ready for an engine."""

    plan: Plan
    movable: MovableFeature


def place_together(data: Dataset, plans: Sequence[Plan], rows: Rows = ALL_ROWS) -> list[Placed]:
    """Place the rows that have all of these features: one, or a pair."""
    columns = [data.column(plan.feature) for plan in plans]
    missing = np.logical_or.reduce([column.missing for column in columns])
    return [
        plan.place(RankedColumn.of(column.values[rows], missing[rows], None))
        for plan, column in zip(plans, columns, strict=True)
    ]
