"""Containers behind one interface: read a column, take rows, swap entries."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse

from hidimstat_ale._data.columns import Column, read_column
from hidimstat_ale._types import ALL_ROWS, NO_ROWS, Array, Rows

Entries = Any  # part of a column in the table's own dtype: a NumPy array or a narwhals Series
MANY_COLUMNS = 100
_MOST_CODED_ENTRIES = 2**22  # kept by a table: about 40 MB
_MOST_COPIED_ENTRIES = 2**22  # of a frame that is copied whole: 32 MB of floats
_HOW_TO_FLATTEN = (
    " Pass X.reshape(len(X), -1), and wrap the model in a function that restores the shape: "
    "lambda X: model.predict(X.reshape(-1, {shape}))."
)
# Arrow cannot take rows from these. Each maps to the plain type with the same values.
_ARROW_VIEWS = {"string_view": "large_string", "binary_view": "large_binary"}
_ARROW_RUNS = "run_end_encoded"


class Table(ABC):
    """The user's ``X``. Nothing here writes into it."""

    def __init__(self, data: Any) -> None:
        self.data = data
        self.n_rows: int = data.shape[0]
        self.n_columns: int = data.shape[1]
        self._coded: dict[int, Column] = {}  # columns of labels, which are slow to read

    @property
    def labels(self) -> list[Any] | None:
        """The column labels, if the container has any."""
        return None

    @property
    def entries_per_row(self) -> float:
        """The numbers that a row takes in memory, by which batches are sized."""
        return self.n_columns

    def take(self, rows: Rows) -> "Table":
        return type(self)(self.data[rows])

    def select(self, positions: list[int]) -> "Table":
        return type(self)(self.data[:, positions])

    def column(self, position: int) -> Column:
        if position in self._coded:
            return self._coded[position]
        column = read_column(self.entries(position, ALL_ROWS))
        is_within_budget = (len(self._coded) + 1) * self.n_rows <= _MOST_CODED_ENTRIES
        if column.labels is not None and is_within_budget:
            self._coded[position] = column
        return column

    @abstractmethod
    def entries(self, position: int, rows: Rows) -> Entries:
        """Read part of one column."""

    def new_entries(self, position: int, values: Array, *, widen: bool) -> Entries:
        """Make entries for a column from values; ``widen`` if its dtype cannot hold them."""
        return _as_objects(values) if self.data.dtype == object else values

    def entries_from(self, position: int, values: Array) -> Entries:
        """Make entries from computed values, in the column's dtype if that holds them."""
        dtype = self.data.dtype
        return values.astype(dtype) if dtype.kind not in "biu" or _fits(values, dtype) else values

    @abstractmethod
    def batch(self, rows: Array, swaps: Mapping[int, Entries]) -> Any:
        """Copy rows into the user's own kind of container, with some columns swapped."""

    def _dtype_with(self, swaps: Mapping[int, Entries]) -> Any:
        """Widen integers if the entries need it. Any other dtype stays."""
        if self.data.dtype.kind not in "biu":
            return self.data.dtype
        return np.result_type(self.data.dtype, *(entries.dtype for entries in swaps.values()))


class ArrayTable(Table):
    """A two-dimensional NumPy array."""

    def entries(self, position: int, rows: Rows) -> Entries:
        return np.ascontiguousarray(self.data[rows, position])

    def batch(self, rows: Array, swaps: Mapping[int, Entries]) -> Any:
        # take() is the faster, but first copies all of an array not in C order.
        part = self.data.take(rows, axis=0) if self.data.flags.c_contiguous else self.data[rows]
        part = part.astype(self._dtype_with(swaps), copy=False)
        for position, entries in swaps.items():
            part[:, position] = entries
        return part


class SparseTable(Table):
    """A SciPy matrix, held as CSR. Batches have the user's layout again."""

    def __init__(self, data: Any, layout: str | None = None, stores_zeros: Any = None) -> None:
        super().__init__(data.tocsr())
        self.layout = layout or data.format
        if stores_zeros is None:
            columns_of_zeros = self.data.indices[self.data.data == 0]
            stores_zeros = np.bincount(columns_of_zeros, minlength=self.n_columns) > 0
        # (columns,). To XGBoost a stored zero is a number, but an entry not stored is missing.
        self._stores_zeros: Array = stores_zeros

    @property
    def entries_per_row(self) -> float:
        return float(2 + 2 * self.data.nnz / self.n_rows)

    @cached_property
    def _by_column(self) -> Any:
        return self.data.tocsc()

    def take(self, rows: Rows) -> Table:
        return SparseTable(self.data[rows], self.layout, self._stores_zeros)

    def select(self, positions: list[int]) -> Table:
        return SparseTable(self.data[:, positions], self.layout, self._stores_zeros[positions])

    def entries(self, position: int, rows: Rows) -> Entries:
        return self._by_column[:, [position]].toarray()[rows, 0]

    def gaps(self, position: int) -> Array:
        """Mark the rows with no entry in a column that does store its zeros, (rows,)."""
        is_gap = np.full(self.n_rows, self._stores_zeros[position])
        is_gap[self._by_column[:, [position]].indices] = False
        return is_gap

    def batch(self, rows: Array, swaps: Mapping[int, Entries]) -> Any:
        part = self.data[rows].tocoo()
        is_kept = ~np.isin(part.col, list(swaps))
        values = [part.data[is_kept]]
        at_rows = [part.row[is_kept]]
        at_columns = [part.col[is_kept]]
        for position, entries in swaps.items():
            is_stored = (entries != 0) | self._stores_zeros[position]
            stored_rows = np.flatnonzero(is_stored).astype(part.row.dtype)
            values.append(entries[stored_rows])
            at_rows.append(stored_rows)
            at_columns.append(np.full_like(stored_rows, position))
        places = (np.concatenate(at_rows), np.concatenate(at_columns))
        dtype = self._dtype_with(swaps)
        swapped = type(part)((np.concatenate(values), places), part.shape, dtype)
        return swapped.asformat(self.layout)


class FrameTable(Table):
    """A data frame of any library, through narwhals."""

    @cached_property
    def labels(self) -> list[Any]:
        return list(self.data.columns)

    def entries(self, position: int, rows: Rows) -> Entries:
        return self.data.get_column(self.labels[position])[rows]

    def new_entries(self, position: int, values: Array, *, widen: bool) -> Entries:
        # As many copies of the first entry as there are values: a series of the right dtype.
        like = self.entries(position, np.zeros(len(values), dtype=int))
        if widen or like.dtype in (nw.Decimal, nw.Categorical):
            like = like.cast(nw.Float64)
        if like.implementation.is_pandas_like():  # only its own entries know if they are nullable
            if like.to_native().dtype == object:
                values = _as_objects(values)
            return like.scatter(list(range(len(values))), values)
        if values.dtype == object:  # dates in a time zone, which the cast restores
            values = pd.DatetimeIndex(values).tz_convert(None).to_numpy()
        return nw.new_series(like.name, values, backend=like.implementation).cast(like.dtype)

    def entries_from(self, position: int, values: Array) -> Entries:
        like = self.entries(position, NO_ROWS)
        absent = pd.isna(values)
        if like.dtype.is_integer() or like.dtype == nw.Decimal:
            own = np.dtype(str(like.dtype).lower()) if like.dtype.is_integer() else None
            if own is None or absent.any() or not _fits(values, own):
                like = like.cast(nw.Float64)
        if like.implementation.is_pandas_like():
            series = pd.Series(values, name=like.name).astype(like.to_native().dtype)
            return nw.from_native(series, series_only=True)
        listed = np.where(absent, np.array(None), _as_objects(values)).tolist()
        return nw.new_series(like.name, listed, backend=like.implementation).cast(like.dtype)

    def batch(self, rows: Array, swaps: Mapping[int, Entries]) -> Any:
        part = self.data[rows]
        part = part.with_columns(*swaps.values()) if swaps else part.clone()
        return nw.maybe_reset_index(part).to_native()


class PandasTable(FrameTable):
    """pandas copies whole blocks of columns at once, where narwhals would go column by column."""

    @property
    def _is_small(self) -> bool:
        return self.n_rows * self.n_columns <= _MOST_COPIED_ENTRIES

    @cached_property
    def _frame(self) -> pd.DataFrame:
        """X may have a block for each column. A copy of it has one for each NumPy dtype."""
        return self.data.to_native().copy() if self._is_small else self.data.to_native()

    @cached_property
    def _dtypes(self) -> list[Any]:
        return list(self.data.to_native().dtypes)

    def take(self, rows: Rows) -> Table:
        # From the same frame as batches, since the layout in memory can change a last digit.
        return PandasTable(nw.from_native(self._frame.iloc[rows], eager_only=True))

    def column(self, position: int) -> Column:
        if not _is_numpy_number(self._dtypes[position]):
            return super().column(position)
        return read_column(np.ascontiguousarray(self.data.to_native().iloc[:, position]))

    def batch(self, rows: Array, swaps: Mapping[int, Entries]) -> Any:
        columns = {position: entries.to_native() for position, entries in swaps.items()}
        if self._is_wide_array and all(each.dtype == self._dtypes[0] for each in columns.values()):
            return self._batch_by_row(rows, columns)
        part = self._frame.take(rows)
        # Asked for all rows, take() may lend their memory, which a model could write into.
        if len(rows) == self.n_rows or not self._is_small:
            part = part.copy()
        part.index = pd.RangeIndex(len(rows))
        for position, series in columns.items():
            if _is_numpy_number(series.dtype) and series.dtype == self._dtypes[position]:
                part.iloc[:, position] = series.to_numpy()  # in place, so the block stays whole
            else:
                part.isetitem(position, series.set_axis(part.index).copy())
        return part

    @cached_property
    def _is_wide_array(self) -> bool:
        """Whether it is no more than an array with many names."""
        frame = self.data.to_native()
        is_plain = type(frame) is pd.DataFrame and not frame.attrs
        has_one_dtype = len(set(self._dtypes)) == 1 and _is_numpy_number(self._dtypes[0])
        return self.n_columns >= MANY_COLUMNS and is_plain and has_one_dtype

    @cached_property
    def _by_row(self) -> Array:
        return np.ascontiguousarray(self.data.to_native())

    def _batch_by_row(self, rows: Array, columns: Mapping[int, pd.Series]) -> pd.DataFrame:
        """Copy whole rows, which is several times faster than pandas' gathering by column."""
        if self._is_small:
            values = self._by_row.take(rows, axis=0)
        else:
            values = np.array(self._frame.take(rows), order="C")
        for position, series in columns.items():
            values[:, position] = series.to_numpy()
        return pd.DataFrame(values, columns=self.data.to_native().columns.copy(), copy=False)


def as_table(X: Any) -> Table:
    """Wrap any supported container, without copying it."""
    if sparse.issparse(X) and X.ndim == 2:
        return SparseTable(X)
    try:
        frame = nw.from_native(X, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise ValueError(f"X has duplicate column names; rename them. {error}") from error
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("X is a lazy frame. Pass its rows in memory: X.collect() or X.compute().")
    if isinstance(frame, nw.DataFrame):
        kind = PandasTable if frame.implementation.is_pandas() else FrameTable
        return kind(_with_plain_types(frame))
    if hasattr(X, "column_names") and hasattr(X, "__arrow_c_stream__"):  # a RecordBatch
        return as_table(nw.from_arrow(X, backend="pyarrow").to_native())
    array = _as_array(X)
    if array.ndim != 2:
        row_shape = ", ".join(map(str, array.shape[1:]))
        remedy = _HOW_TO_FLATTEN.format(shape=row_shape) if array.ndim > 2 else ""
        raise ValueError(
            "X must be a two-dimensional array, data frame or sparse matrix (rows by features), "
            f"got {type(X).__name__} of shape {array.shape}.{remedy}"
        )
    return ArrayTable(array)


def _is_numpy_number(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "iuf"


def _fits(values: Array, dtype: Any) -> bool:
    with np.errstate(invalid="ignore"):
        return bool((values.astype(dtype) == values).all())


def _as_objects(values: Array) -> Array:
    """Make Python's own dates, times and numbers, as a column of objects holds them."""
    if values.dtype.kind in "mM" and np.datetime_data(values.dtype)[0] == "ns":
        return pd.Index(values).to_numpy(object)  # NumPy would give integers
    return values.astype(object)


def _as_array(X: Any) -> Array:
    if np.ma.is_masked(X):
        raise TypeError("X has masked entries. Mark them as missing: X.filled(np.nan).")
    try:
        array = np.asarray(X)
    except ValueError as error:
        raise ValueError(f"X must have rows of equal length. {error}") from error
    if array.dtype.kind in "US" and not isinstance(X, np.ndarray):
        return np.asarray(X, dtype=object)  # or the numbers beside strings would become text
    return array


def _with_plain_types(frame: nw.DataFrame[Any]) -> nw.DataFrame[Any]:
    """Replace the columns of which Arrow cannot take rows."""
    native = frame.to_native()
    if frame.implementation.is_pyarrow():
        for at, field in enumerate(native.schema):
            if _lacks_take(field.type):
                native = native.set_column(at, field.name, _plain(native.column(at)))
    elif frame.implementation.is_pandas():
        for at, dtype in enumerate(native.dtypes):
            if isinstance(dtype, pd.ArrowDtype) and _lacks_take(dtype.pyarrow_dtype):
                values = _plain(native.iloc[:, at].array.__arrow_array__())
                native = native.copy(deep=False)
                native.isetitem(at, pd.arrays.ArrowExtensionArray(values))
    return nw.from_native(native, eager_only=True)


def _lacks_take(arrow_type: Any) -> bool:
    return str(arrow_type).startswith((*_ARROW_VIEWS, _ARROW_RUNS))


def _plain(values: Any) -> Any:
    import pyarrow  # installed, since the values are its own

    plain_type = _ARROW_VIEWS.get(str(values.type)) or values.type.value_type
    return pyarrow.array(values.to_pylist(), plain_type)  # older releases have no cast for these
