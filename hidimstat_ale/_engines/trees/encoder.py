"""Take rows of X, and grid points, to the floats that the kernel compares."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from hidimstat_ale._engines.moves import MovableFeature, NotCoveredError
from hidimstat_ale._engines.predict import BATCH_ENTRIES, Batch, noting
from hidimstat_ale._engines.trees.coverage import TreeModel
from hidimstat_ale._engines.trees.forest import Forest
from hidimstat_ale._engines.trees.lineage import Lineage
from hidimstat_ale._engines.trees.readers import read_input_rules
from hidimstat_ale._inputs.tables import SparseTable, Table, as_table
from hidimstat_ale._models.filters import shared_warning_filters
from hidimstat_ale._models.response import Response
from hidimstat_ale._types import Array


class Points(NamedTuple):
    """A feature's grid as the kernel sees it."""

    columns: Array  # those that the feature sets
    values: Array  # (n_points, columns)


class Encoder:
    """Runs the model's own transformers, and then casts as the library of its trees does.

    The kernel's columns are those that some split reads, listed in ``used``.
    """

    def __init__(
        self,
        table: Table,
        response: Response,
        model: TreeModel,
        lineage: Lineage,
        forest: Forest,
        used: Array,
    ) -> None:
        self._table, self._response, self._steps = table, response, model.steps
        self._used, self._split_codes = used, forest.split_codes
        example = self.transform(np.array([0, table.n_rows - 1]))
        if example.n_columns != len(lineage.sources) or used[-1] >= example.n_columns:
            raise NotCoveredError("its trees do not take the columns that were expected")
        self._sources = lineage.sources[used]
        self._rules = read_input_rules(model, example)
        self.categorical = sorted({*self._rules.labels, *forest.split_codes})
        width = len(used) if isinstance(example, SparseTable) else example.n_columns
        self.most_rows = max(1, BATCH_ENTRIES // width)

    def transform(self, rows: Array) -> Table:
        """Give distinct, ascending rows as the estimator that holds the trees gets them."""
        if self._steps:
            return self._transform(Batch.at(rows, []))
        return self._table if len(rows) == self._table.n_rows else self._table.take(rows)

    def _transform(self, batch: Batch) -> Table:
        data = batch.rows_of(self._table)
        if self._steps:
            with noting(batch), shared_warning_filters():
                data = self._response.prepare(data)
                for step in self._steps:
                    data = step.transform(data)
        return as_table(data)

    def encode(self, transformed: Table) -> Array:
        """Give the kernel's values, (rows, used columns)."""
        values = np.require(self._rules.numbers(transformed, self._used), requirements=["C", "W"])
        for position, codes in self._split_codes.items():
            column = values[:, np.searchsorted(self._used, position)]
            # A split has a direction for each listed code, then for any other, then for missing.
            places = pd.Index(codes).get_indexer(np.trunc(column))
            places[places < 0] = len(codes)
            places[np.isnan(column)] = len(codes) + 1
            column[:] = places
        return values

    def points(self, features: Sequence[MovableFeature]) -> list[Points]:
        """Encode the grids of features that have no column in common, in one batch.

        Any row can carry them, since a feature's columns depend on nothing else.
        """
        sizes = [feature.placement.grid.n_points for feature in features]
        counting = np.arange(max(sizes))
        chosen = [np.minimum(counting, size - 1) for size in sizes]
        batch = Batch.at(np.zeros_like(counting), list(zip(features, chosen, strict=True)))
        values = self.encode(self._transform(batch))
        found = []
        for feature, size in zip(features, sizes, strict=True):
            columns = np.flatnonzero(np.isin(self._sources, list(feature.points)))
            found.append(Points(columns, values[:size, columns]))
        return found
