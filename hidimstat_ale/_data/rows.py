"""What the user gives for each row beside ``X``, and which rows are in use."""

from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from hidimstat_ale._data.columns import unmasked
from hidimstat_ale._data.options import Options, is_sequence
from hidimstat_ale._data.tables import Entries
from hidimstat_ale._types import ALL_ROWS, Array, Rows


class BadRowError(ValueError):
    """Bad input in one row. Whoever knows where the rows came from corrects its number."""

    def __init__(self, fault: str, row: int, remedy: str = ".") -> None:
        super().__init__(fault, row, remedy)
        self.fault, self.row, self.remedy = fault, row, remedy

    def __str__(self) -> str:
        return f"{self.fault} in row {self.row}{self.remedy}"

    def at(self, row: int) -> "BadRowError":
        return BadRowError(self.fault, row, self.remedy)


class Weights(NamedTuple):
    """The weights of the rows in use."""

    values: Array | None  # (rows,); relative weights average 1
    unit: float  # what a value of 1 is in the user's own terms
    kind: str | None  # "frequency" if they stand for repeated rows, else "relative"


def read_per_row(option: str, given: Any, n_rows: int) -> Entries:
    """Read a value, or a row of values, for each row: as a narwhals Series or a NumPy array."""
    if not is_sequence(given) or len(given) != n_rows:
        found = f"{len(given):,} values" if is_sequence(given) else repr(given)
        raise ValueError(f"{option} needs a value for each of {n_rows:,} rows, got {found}.")
    if isinstance(given, pd.Index | pd.api.extensions.ExtensionArray):
        given = pd.Series(given)  # which keeps the order of categories
    series = nw.from_native(given, series_only=True, pass_through=True)
    if isinstance(series, nw.Series):
        return series
    array = unmasked(given)
    if array.dtype.kind == "U":  # a NaN among strings has become "nan"
        return np.asarray(given, dtype=object)
    return array


def read_weights(given: Any, n_rows: int, weight_type: str) -> Array:
    """Check the user's weights, and return them as floats, (rows,)."""
    try:
        weights = unmasked(given).astype(float)
    except (TypeError, ValueError) as error:
        raise TypeError(f"sample_weight must hold one number per row: {error}.") from error
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight must have shape ({n_rows},) like X, got {weights.shape}.")
    check_each_weight(weights, weight_type)
    if np.count_nonzero(weights) < 2:
        raise ValueError("sample_weight is zero for all rows, or all but one. 2 rows are needed.")
    return weights


def check_each_weight(weights: Array, weight_type: str) -> None:
    bad = np.flatnonzero(~np.isfinite(weights) | (weights < 0))
    if len(bad):
        fault = f"sample_weight must be finite and not negative, got {weights[bad[0]]}"
        raise BadRowError(fault, bad[0])
    fractional = np.flatnonzero(weights % 1)
    if weight_type == "frequency" and len(fractional):
        raise BadRowError(
            "weight_type='frequency' counts repeated rows, so sample_weight must be whole numbers; "
            f"got {weights[fractional[0]]}",
            fractional[0],
            ". Pass weight_type='relative'.",
        )


def interpret_weights(weights: Array | None, options: Options) -> Weights:
    """Take weights as counts of repeated rows, or as relative to each other."""
    if weights is None:
        return Weights(None, unit=1.0, kind=None)
    if options.weight_type == "frequency":
        return Weights(weights, unit=1.0, kind="frequency")
    mean = float(weights.mean())
    return Weights(weights / mean, unit=mean, kind="relative")


def rows_in_use(n_rows: int, weights: Array | None, options: Options) -> Rows:
    """Leave out the rows of zero weight, then take the ``subsample``."""
    rows = np.arange(n_rows) if weights is None else np.flatnonzero(weights)
    if options.subsample is not None and options.subsample < len(rows):
        rows = rows[np.sort(options.draw_rows(len(rows), options.subsample))]
    return ALL_ROWS if len(rows) == n_rows else rows
