"""Turn what a tree model is given into the floats that its splits compare, as its library does."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from hidimstat_ale._engines.moves import NotCoveredError
from hidimstat_ale._inputs.columns import UnreadableError
from hidimstat_ale._inputs.tables import ArrayTable, Entries, SparseTable, Table
from hidimstat_ale._types import Array


@dataclass(frozen=True, eq=False)
class InputRules:
    """How one model reads its input. The keys of the dicts are positions of columns."""

    dtype: Any = np.float64  # what the library casts to before it compares
    narrows: str = ""  # the kinds of array that it casts to float32 all the same
    absent: float = 0.0  # an entry that a sparse matrix does not store
    labels: dict[int, Any] = field(default_factory=dict)  # fitted categories, in order of code
    none_codes: dict[int, int] = field(default_factory=dict)  # where None is a category too
    refuses_unseen: bool = False  # else a label that was not fitted counts as missing

    def numbers(self, table: Table, columns: Array) -> Array:
        """Read these columns as floats, (rows, columns). A category becomes its code."""
        data = table.data
        is_narrowed = hasattr(data, "dtype") and data.dtype.kind in self.narrows
        dtype = np.float32 if is_narrowed else self.dtype
        if isinstance(table, SparseTable):
            stored = data[:, columns].tocoo()
            numbers = np.full(stored.shape, self.absent)
            numbers[stored.row, stored.col] = _cast(stored.data, dtype)
            return numbers
        if isinstance(table, ArrayTable) and data.dtype.kind in "biuf" and not self.labels:
            return _cast(data.take(columns, axis=1), dtype)
        return np.column_stack([self._column(table, at, dtype) for at in columns.tolist()])

    def _column(self, table: Table, position: int, dtype: Any) -> Array:
        try:
            column = table.column(position)
        except UnreadableError as error:
            raise NotCoveredError(f"column {position} cannot be read: {error}") from error
        known = column.values if column.labels is None else column.labels
        if position in self.labels:
            codes = pd.Index(self.labels[position]).get_indexer(known)
            numbers = np.where(codes < 0, np.nan, codes)
        elif column.nature == "time" or any(isinstance(label, str) for label in known[:1]):
            raise NotCoveredError(f"column {position} holds neither numbers nor fitted categories")
        else:
            numbers = _cast(known, dtype)
        if column.labels is not None:
            numbers = numbers[column.values] if len(numbers) else np.zeros(table.n_rows)

        if self.refuses_unseen and np.isnan(numbers[~column.missing]).any():
            raise NotCoveredError(f"column {position} holds labels that the model does not list")
        numbers = np.where(column.missing, np.nan, numbers)
        if position in self.none_codes:
            missing = np.flatnonzero(column.missing)
            is_none = [marker is None for marker in as_objects(table.entries(position, missing))]
            numbers[missing[is_none]] = self.none_codes[position]
        return numbers


def as_objects(entries: Entries) -> list[Any]:
    """List entries as Python objects, among which None, NaN and NA stay distinct."""
    return entries.tolist() if isinstance(entries, np.ndarray) else entries.to_list()


def _cast(numbers: Array, dtype: Any) -> Array:
    with np.errstate(over="ignore"):
        return numbers.astype(dtype, copy=False).astype(float, copy=False)
