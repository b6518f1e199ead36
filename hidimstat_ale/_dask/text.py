"""Warn if Dask's conversion of objects to text changes what the model predicts."""

from collections.abc import Iterator
from contextlib import suppress

import dask
import numpy as np
import pandas as pd

from hidimstat_ale._compute.job import Block
from hidimstat_ale._types import warn

_ROWS_TO_ASK = 32
_BOOLEANS = {"True": True, "False": False}
_REMEDY = (
    "If the model was fitted on the column as pandas had it, call "
    "dask.config.set({'dataframe.convert-string': False}) before you create X."
)


def check_converted_text(block: Block) -> None:
    """Predict a few rows as Dask gives them, and as they may have been before."""
    table = block.data.table
    if table.labels is None or dask.config.get("dataframe.convert-string", None) is False:
        return
    for name, column in table.data.to_native().items():
        if not (isinstance(column.dtype, pd.StringDtype) and column.dtype.na_value is pd.NA):
            continue
        rows = np.flatnonzero(column.isna() | column.isin(_BOOLEANS))[:_ROWS_TO_ASK]
        if len(rows) and _changes_predictions(block, table.batch(rows, {}), name):
            warn(
                f"Dask holds {name!r} as text, with pd.NA for NaN and 'True' for True, and the "
                f"model tells these apart. Its effects may be wrong. {_REMEDY}"
            )


def _changes_predictions(block: Block, batch: pd.DataFrame, name: object) -> bool:
    try:
        converted = np.asarray(block.response(batch.copy()))
    except Exception:  # which the job reports, if it meets it too
        converted = np.array(np.nan)
    for column in _earlier_forms(batch[name]):
        earlier = batch.copy()
        earlier[name] = column
        with suppress(Exception):  # a form that the model refuses is not that of its fit
            if not np.allclose(block.response(earlier), converted, rtol=1e-6, atol=0):
                return True
    return False


def _earlier_forms(column: pd.Series) -> Iterator[pd.Series]:
    for missing in (np.nan, None):
        entries = [missing if entry is pd.NA else _BOOLEANS.get(entry, entry) for entry in column]
        yield pd.Series(entries, dtype=object)
