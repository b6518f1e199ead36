"""One column of any container as sortable NumPy values, and the way back to its labels."""

import datetime
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from hidimstat_ale._types import Array, Rows

UNKNOWN = -1  # the position of a level that is not listed
FEW_VALUES = 10  # a number with fewer distinct values is categorical
MAX_LEVELS = 1_000
DROPPED_LEVEL = "(baseline)"  # that of a row in which no dummy is set
_OBJECT_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal")


class UnreadableError(ValueError):
    """A column of lists, dicts or the like."""


@dataclass(frozen=True, eq=False)
class Column:
    """Numbers, dates and durations as they are; anything else as codes into ``labels``."""

    values: Array  # (rows,); a missing row holds a filler
    missing: Array  # (rows,), booleans
    nature: Literal["number", "time", "ordinal", "nominal"]
    labels: Array | None = None
    is_category: bool = False  # by dtype or by the model's word, whatever the values are
    zone: Any = None  # the time zone of dates, whose values are in UTC
    declared: Array | None = None  # the labels of a category without an order, as it lists them

    def take(self, rows: Rows) -> "Column":
        return replace(self, values=self.values[rows], missing=self.missing[rows])

    def decode(self, values: Array) -> Array:
        """Turn values into what the user sees."""
        if self.labels is not None:
            return values if values.dtype.kind == "f" else self.labels[values]
        if self.zone is not None:
            return pd.DatetimeIndex(values, tz="UTC").tz_convert(self.zone).to_numpy(object)
        return values

    def find(self, levels: Array) -> Array:
        """Give each row's position among some decoded levels, (rows,), or ``UNKNOWN``."""
        codes, own = self.values, self.labels
        if own is None:
            codes, distinct = pd.factorize(self.values)
            own = self.decode(distinct)
        if "float32" in (levels.dtype, own.dtype) and levels.dtype.kind == own.dtype.kind:
            levels, own = levels.astype("float32"), own.astype("float32")
        positions = {level: at for at, level in enumerate(as_list(levels))}
        found = [positions.get(level, UNKNOWN) for level in as_list(own)]
        return np.array([*found, UNKNOWN], dtype=np.int32).take(codes)

    def natural_order(self, values: Array) -> Array:
        """Order sorted, distinct values for a reader: as declared, or with "2" before "10"."""
        if self.nature != "nominal" or self.labels is None:
            return np.arange(len(values))
        labels = as_list(self.labels[values])
        keys: list[Any] = [_natural_key(label) for label in labels]
        declared = [] if self.declared is None else as_list(self.declared)
        if declared != sorted(declared, key=str):  # a library sorts what nobody has ordered
            positions = {label: at for at, label in enumerate(declared)}
            keys = [positions[label] for label in labels]
        return np.array(sorted(range(len(labels)), key=keys.__getitem__), dtype=int)

    def encode_edges(self, edges: Any) -> Array:
        """Read the user's edges in the column's dtype, or as floats if that cannot hold them."""
        is_own = isinstance(edges, np.ndarray) and edges.dtype == self.values.dtype
        if is_own and self.zone is None and np.isfinite(edges).all():
            return edges
        if self.nature == "time":
            return self._encode_times(edges)
        given = np.asarray(edges)
        if given.dtype.kind not in "iuf":
            given = given.astype(float)
        if not np.isfinite(given).all():
            raise ValueError("they must be finite")
        with np.errstate(invalid="ignore"):
            own = given.astype(self.values.dtype)
        is_exact = (own == given).all()
        are_codes = self.labels is None or (own < len(self.labels)).all()  # 2 is not a boolean
        if own.dtype.kind == "f" or (is_exact and are_codes):
            return own
        return given.astype(float)

    def _encode_times(self, edges: Sequence[Any]) -> Array:
        if np.asarray(edges).dtype.kind in "iuf":
            raise ValueError("they must be dates or durations like the column, not numbers")
        if self.values.dtype.kind == "m":
            times = pd.to_timedelta(list(edges))
        else:
            stamps = [pd.Timestamp(edge) for edge in edges]
            stamps = [stamp if stamp.tzinfo else stamp.tz_localize(self.zone) for stamp in stamps]
            times = pd.to_datetime(stamps, utc=True).tz_convert(None)
        if times.hasnans:
            raise ValueError("they must not be missing")
        return times.to_numpy().astype(self.values.dtype)


def as_list(values: Array) -> list[Any]:
    """pandas gives dates and durations as its own scalars, where NumPy may give integers."""
    return pd.Index(values).tolist() if values.dtype.kind in "mM" else values.tolist()


def _natural_key(label: Any) -> list[Any]:
    if str(label) == DROPPED_LEVEL:
        return []
    parts = re.split(r"([0-9]{1,18})", str(label))
    return [int(part) if at % 2 else part for at, part in enumerate(parts)]


def unmasked(values: Any) -> Array:
    """Make a plain array, in which masked entries are missing."""
    if not np.ma.is_masked(values):
        return np.asarray(values)
    if values.dtype.kind == "f":
        return values.filled(np.nan)
    objects = values.data.astype(object)
    objects[values.mask] = None
    return objects


def read_column(entries: Any) -> Column:
    """Read a one-dimensional NumPy array or a narwhals Series."""
    if not isinstance(entries, nw.Series):
        return _read_array(entries, np.zeros(len(entries), dtype=bool))
    try:
        return _read_series(_with_pandas_types(entries))
    except (UnreadableError, MemoryError):
        raise
    except Exception as error:  # each library has errors of its own for a dtype that it lacks
        dtype = entries.dtype
        raise UnreadableError(f"its dtype, {dtype}, cannot be read ({error})") from error


def _with_pandas_types(series: nw.Series[Any]) -> nw.Series[Any]:
    """Turn Arrow's categories, intervals and periods into pandas' own, which narwhals can read."""
    native = series.to_native()
    if isinstance(getattr(native, "dtype", None), pd.ArrowDtype):
        native = native.array.__arrow_array__()
    elif not series.implementation.is_pyarrow():
        return series
    name = str(native.type)
    if name.startswith("dictionary<values=extension<pandas."):  # as from pandas.cut
        coded = native.combine_chunks()
        codes = coded.indices.fill_null(-1).to_numpy()
        categories = coded.dictionary.to_pandas()
        labels = pd.Categorical.from_codes(codes, categories, coded.type.ordered)
        return nw.from_native(pd.Series(labels), series_only=True)
    if name.startswith(("dictionary<", "extension<pandas.")):
        return nw.from_native(native.to_pandas(), series_only=True)
    return series


def _read_series(entries: nw.Series[Any]) -> Column:
    dtype = entries.dtype
    if dtype.is_nested():
        raise UnreadableError(f"it holds nested values ({dtype})")
    nulls = entries.is_null().to_numpy()
    present = entries.drop_nulls() if nulls.any() else entries
    if dtype in (nw.Int128, nw.UInt128):  # NumPy has no such integers
        return _read_array(np.array(present.to_list(), dtype=object), nulls)
    known = present.to_numpy()
    if nw.is_ordered_categorical(entries):
        order = dtype.categories if isinstance(dtype, nw.Enum) else entries.cat.get_categories()
        labels = pd.Index(list(order), tupleize_cols=False)
        return _spread(labels.get_indexer(known), nulls, "ordinal", labels.to_numpy())
    column = _read_array(known, nulls)
    categories = getattr(getattr(entries.to_native(), "dtype", None), "categories", None)
    declared = categories.to_numpy() if isinstance(categories, pd.Index) else None
    are_codes = column.nature == "number" and declared is not None and len(declared) >= FEW_VALUES
    return replace(
        column,
        nature="nominal" if are_codes else column.nature,
        declared=declared,
        is_category=column.is_category or dtype == nw.Categorical,
        zone=getattr(dtype, "time_zone", column.zone),
    )


def _read_array(known: Array, nulls: Array) -> Column:
    """Read the rows that are not null; some of them may still be NaN, NaT or None."""
    absent = pd.isna(known)
    if absent.any():
        nulls = nulls.copy()
        nulls[~nulls] = absent
        known = known[~absent]
    if known.dtype.kind in "iuf":
        return _spread(known, nulls, "number")
    if known.dtype.kind in "mM":
        return _spread(known, nulls, "time")
    if known.dtype.kind == "b":
        return _spread(known.astype(np.uint8), nulls, "number", np.array([False, True]))
    return _read_objects(known.astype(object, copy=False), nulls)


def _read_objects(known: Array, nulls: Array) -> Column:
    """Read Python objects as what they all are, or else as labels."""
    content = pd.api.types.infer_dtype(known)
    if content in _OBJECT_NUMBERS:
        numbers = pd.to_numeric(known)
        return _read_array(numbers.astype(float) if numbers.dtype == object else numbers, nulls)
    if content == "boolean":
        return _read_array(known.astype(bool), nulls)
    if content in ("timedelta", "timedelta64"):
        return _read_array(pd.to_timedelta(known).to_numpy(), nulls)
    if content in ("date", "datetime", "datetime64"):
        return _read_dates(known, nulls)
    try:
        codes, labels = pd.factorize(known, sort=content != "mixed")
    except TypeError as error:
        raise UnreadableError(f"its values cannot serve as levels ({error})") from error
    ordered = content in ("interval", "period", "time")
    return _spread(codes, nulls, "ordinal" if ordered else "nominal", labels)


def _read_dates(known: Array, nulls: Array) -> Column:
    """Read objects that are dates, dates with a time, or a mix of both."""
    if all(type(entry) is datetime.date for entry in known):
        return _read_array(known.astype("M8[D]"), nulls)
    try:
        times = pd.to_datetime(known, utc=True).tz_convert(None).to_numpy()
    except pd.errors.OutOfBoundsDatetime:  # pandas 2 knows only the years 1677 to 2262
        in_utc = [pd.Timestamp(entry).asm8 for entry in known]
        times = np.array(in_utc, dtype="M8[us]")
    zones = (getattr(entry, "tzinfo", None) for entry in known)
    return replace(_read_array(times, nulls), zone=next(filter(None, zones), None))


def _spread(known: Array, missing: Array, nature: Any, labels: Array | None = None) -> Column:
    """Put the known values in their rows, with a filler in the missing ones."""
    values = known
    if len(known) < len(missing):
        values = np.zeros(len(missing), dtype=known.dtype)
        values[~missing] = known
    return Column(values, missing, nature, labels, is_category=labels is not None)
