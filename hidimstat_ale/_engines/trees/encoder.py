"""Take rows of X, and grid points, to the floats that the kernel compares."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hidimstat_ale._engines.predict import BATCH_ENTRIES, Batch, noting
from hidimstat_ale._engines.protocol import MovableFeature, NotCoveredError
from hidimstat_ale._engines.trees.coverage import Lineage, TreeModel
from hidimstat_ale._engines.trees.forest import Forest
from hidimstat_ale._engines.trees.readers import InputRules, read_input_rules
from hidimstat_ale._inputs.columns import UnreadableError
from hidimstat_ale._inputs.tables import ArrayTable, Entries, SparseTable, Table, as_table
from hidimstat_ale._models.response import Response, shared_warning_filters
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
        self._table = table
        self._response = response
        self._steps = model.steps
        self._used = used
        self._split_codes = forest.split_codes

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
        values = _as_floats(transformed, self._used, self._rules)
        values = np.require(values, requirements=["C", "W"])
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
        first_row = np.zeros_like(counting)
        batch = Batch.at(first_row, list(zip(features, chosen, strict=True)))
        values = self.encode(self._transform(batch))
        found = []
        for feature, size in zip(features, sizes, strict=True):
            columns = np.flatnonzero(np.isin(self._sources, list(feature.points)))
            found.append(Points(columns, values[:size, columns]))
        return found


def _as_floats(table: Table, columns: Array, rules: InputRules) -> Array:
    """Read columns as the library does, (rows, columns). A category becomes its code."""
    data = table.data
    is_narrowed = hasattr(data, "dtype") and data.dtype.kind in rules.narrows
    dtype = np.float32 if is_narrowed else rules.dtype
    if isinstance(table, SparseTable):
        stored = data[:, columns].tocoo()
        numbers = np.full(stored.shape, rules.absent)
        numbers[stored.row, stored.col] = _cast(stored.data, dtype)
        return numbers
    if isinstance(table, ArrayTable) and data.dtype.kind in "biuf" and not rules.labels:
        return _cast(data.take(columns, axis=1), dtype)
    return np.column_stack([_column_as_floats(table, at, dtype, rules) for at in columns.tolist()])


def _column_as_floats(table: Table, position: int, dtype: Any, rules: InputRules) -> Array:
    try:
        column = table.column(position)
    except UnreadableError as error:
        raise NotCoveredError(f"column {position} cannot be read: {error}") from error
    known = column.values if column.labels is None else column.labels
    if position in rules.labels:
        codes = pd.Index(rules.labels[position]).get_indexer(known)
        numbers = np.where(codes < 0, np.nan, codes)
    elif column.nature == "time" or any(isinstance(label, str) for label in known[:1]):
        raise NotCoveredError(f"column {position} holds neither numbers nor fitted categories")
    else:
        numbers = _cast(known, dtype)
    if column.labels is not None:
        numbers = numbers[column.values] if len(numbers) else np.zeros(table.n_rows)

    if rules.refuses_unseen and np.isnan(numbers[~column.missing]).any():
        raise NotCoveredError(f"column {position} holds labels that the model does not list")
    numbers = np.where(column.missing, np.nan, numbers)
    if position in rules.none_codes:
        missing = np.flatnonzero(column.missing)
        is_none = [marker is None for marker in as_objects(table.entries(position, missing))]
        numbers[missing[is_none]] = rules.none_codes[position]
    return numbers


def as_objects(entries: Entries) -> list[Any]:
    """List entries as Python objects, among which None, NaN and NA stay distinct."""
    return entries.tolist() if isinstance(entries, np.ndarray) else entries.to_list()


def _cast(numbers: Array, dtype: Any) -> Array:
    with np.errstate(over="ignore"):
        return numbers.astype(dtype, copy=False).astype(float, copy=False)
