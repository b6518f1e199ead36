"""The Arrow types that narwhals or Arrow itself cannot work on, in tables and in pandas."""

from typing import Any

import narwhals.stable.v2 as nw
import pandas as pd

# Arrow cannot take rows from these. Each maps to the plain type with the same values.
_VIEWS = {"string_view": "large_string", "binary_view": "large_binary"}
_RUNS = "run_end_encoded"


def with_plain_types(frame: nw.DataFrame[Any]) -> nw.DataFrame[Any]:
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
    return str(arrow_type).startswith((*_VIEWS, _RUNS))


def _plain(values: Any) -> Any:
    import pyarrow  # installed, since the values are its own

    plain_type = _VIEWS.get(str(values.type)) or values.type.value_type
    return pyarrow.array(values.to_pylist(), plain_type)  # older releases have no cast for these


def with_pandas_types(series: nw.Series[Any]) -> nw.Series[Any]:
    """Turn Arrow's categories, intervals and periods into pandas' own, for reading."""
    native = series.to_native()
    if isinstance(getattr(native, "dtype", None), pd.ArrowDtype):
        native = native.array.__arrow_array__()
    elif not series.implementation.is_pyarrow():
        return series
    name = str(native.type)
    if name.startswith("dictionary<values=extension<pandas."):  # as from pandas.cut
        coded = native.combine_chunks()
        codes = coded.indices.fill_null(-1).to_numpy()
        labels = pd.Categorical.from_codes(codes, coded.dictionary.to_pandas(), coded.type.ordered)
        return nw.from_native(pd.Series(labels), series_only=True)
    if name.startswith(("dictionary<", "extension<pandas.")):
        return nw.from_native(native.to_pandas(), series_only=True)
    return series
