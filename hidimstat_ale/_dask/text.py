"""Refuse a column whose meaning Dask may have changed, when it turned objects into text."""

import dask
import numpy as np
import pandas as pd

from hidimstat_ale._dataset import Data
from hidimstat_ale._model.model import Model

_ROWS_TO_ASK = 32
# How Python writes numbers, dates, times, durations, periods, booleans, bytes and containers.
_WAS_NO_TEXT = r"[-+]?\d(?:[-+\d.,:/eETQ ]|days?)*|True|False|-?inf|b'.*'|[(\[{].*[)\]}]"
_REMEDY = (
    "Call dask.config.set({'dataframe.convert-string': False}) before you create X, and give the "
    "column the dtype that the model was fitted on."
)


def check_converted_text(model: Model, data: Data) -> None:
    if data.inputs.labels is None or dask.config.get("dataframe.convert-string", None) is False:
        return
    for name, column in data.inputs.data.to_native().items():
        if not (isinstance(column.dtype, pd.StringDtype) and column.dtype.na_value is pd.NA):
            continue
        values = pd.Series(column.dropna().unique(), dtype=object)
        if len(doubtful := values[values.str.fullmatch(_WAS_NO_TEXT).astype(bool)]):
            raise ValueError(
                f"Dask holds {name!r} as text, but {doubtful.iloc[0]!r} may not have been text "
                f"when the model was fitted. {_REMEDY}"
            )
        if column.hasnans:
            _check_missing(model, data, name, np.flatnonzero(column.isna())[:_ROWS_TO_ASK])


def _check_missing(model: Model, data: Data, name: object, rows: np.ndarray) -> None:
    """Predict a few rows as Dask gives them, and as they may have been before."""
    problem = f"Dask holds the missing values of {name!r} as pd.NA, and not as NaN or None"
    batches = [data.moved(rows) for _ in range(3)]
    for batch, missing in zip(batches, (np.nan, None), strict=False):
        batch[name] = pd.Series([missing] * len(rows), dtype=object)
    try:
        *earlier, converted = (model.settled(batch, data.options.target)[1] for batch in batches)
    except Exception as error:
        raise ValueError(f"{problem}, and the model refused one of these. {_REMEDY}") from error
    if not np.allclose(earlier, converted, rtol=1e-6, atol=0):
        raise ValueError(f"{problem}, and the model tells these apart. {_REMEDY}")
