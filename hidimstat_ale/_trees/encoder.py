"""Take rows of X, and grid points, to the floats that the kernel compares."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hidimstat_ale._data.columns import UnreadableError
from hidimstat_ale._data.tables import ArrayTable, Entries, SparseTable, Table, as_table
from hidimstat_ale._dataset import Data, Move
from hidimstat_ale._model.model import Model, without_warnings_of_names
from hidimstat_ale._trees.coverage import Lineage, NotCoveredError, TreeModel
from hidimstat_ale._trees.forest import Forest
from hidimstat_ale._trees.readers import InputRules, read_input_rules
from hidimstat_ale._types import Array

_BLOCK_ENTRIES = 2**21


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
        data: Data,
        model: Model,
        parts: TreeModel,
        lineage: Lineage,
        forest: Forest,
        used: Array,
    ) -> None:
        self._data, self._model, self._steps = data, model, parts.steps
        self._used = used
        self._split_codes = forest.split_codes

        example = self.transform(np.unique([0, data.n_rows - 1]))
        if example.n_columns != len(lineage.sources) or used[-1] >= example.n_columns:
            raise NotCoveredError("its trees do not take the columns that were expected")
        self._sources = lineage.sources[used]
        self._rules = read_input_rules(parts, example)
        self.categorical = sorted({*self._rules.labels, *forest.split_codes})
        width = len(used) if isinstance(example, SparseTable) else example.n_columns
        self.most_rows = max(1, _BLOCK_ENTRIES // width)

    def transform(self, rows: Array) -> Table:
        """Give distinct, ascending rows as the estimator that holds the trees gets them."""
        if self._steps:
            return self._through_steps(self._data.moved(rows))
        inputs = self._data.inputs
        return inputs if len(rows) == inputs.n_rows else inputs.take(rows)

    def _through_steps(self, batch: Any) -> Table:
        if self._steps:
            with without_warnings_of_names():
                batch = self._model.prepare(batch)
                for step in self._steps:
                    batch = step.transform(batch)
        return as_table(batch)

    def encode(self, transformed: Table) -> Array:
        """Give the kernel's values, (rows, used columns)."""
        values = _as_floats(transformed, self._used, self._rules)
        if not np.isnan(self._rules.missing_code):
            values = np.where(values == self._rules.missing_code, np.nan, values)
        values = np.require(values, requirements=["C", "W"])
        for position, codes in self._split_codes.items():
            column = values[:, np.searchsorted(self._used, position)]
            # A split has a direction for each listed code, then for any other, then for missing.
            places = pd.Index(codes).get_indexer(np.trunc(column))
            places[places < 0] = len(codes)
            places[np.isnan(column)] = len(codes) + 1
            column[:] = places
        return values

    def points(self, moves: Sequence[Move]) -> dict[Move, Points]:
        """Encode the grids of moves in one batch. No feature may have two grids among them.

        Any row can carry them, since a feature's columns depend on nothing else.
        """
        if not moves:
            return {}
        one_each = {move.feature: move for move in moves}.values()
        sizes = [len(next(iter(move.entries.values()))) for move in one_each]
        counting = np.arange(max(sizes))
        over_grids = [
            Move(move.feature, move.entries, np.minimum(counting, size - 1), counting >= 0)
            for move, size in zip(one_each, sizes, strict=True)
        ]
        batch = self._data.moved(np.zeros_like(counting), over_grids)
        values = self.encode(self._through_steps(batch))
        found = {}
        for move, size in zip(one_each, sizes, strict=True):
            changed = self._data.changed_inputs(move.feature)
            columns = np.flatnonzero((self._sources[:, None] == changed).any(axis=1))
            found[move.feature] = Points(columns, values[:size, columns])
        return {move: found[move.feature] for move in moves}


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
