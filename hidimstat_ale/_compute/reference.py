"""Find the user's reference on a feature's grid."""

from typing import Any

import numpy as np
import pandas as pd

from hidimstat_ale._estimate.distribution import Distribution
from hidimstat_ale._inputs.columns import Column
from hidimstat_ale._inputs.features import Feature, excerpt
from hidimstat_ale._inputs.options import is_sequence
from hidimstat_ale._types import Array


def reference_value(feature: Feature, column: Column, data: Distribution, given: Any) -> Array:
    """Read a continuous feature's reference as a value of its column, (1,)."""
    try:
        if is_sequence(given) or pd.isna(given):
            raise ValueError("it must be one value")
        value = column.encode_edges([given])
    except (TypeError, ValueError) as error:
        kind = "a date or duration like the column" if column.nature == "time" else "a number"
        raise ValueError(f"reference of {feature.name!r} must be {kind}, got {given!r}.") from error
    if not data.values[0] <= value[0] <= data.values[-1]:
        low, high = column.decode(data.values[[0, -1]])
        raise ValueError(
            f"reference of {feature.name!r} must lie within the data, from {low} to {high}; "
            f"got {given!r}."
        )
    return value


def reference_level(feature: Feature, labels: Array, given: Any) -> int:
    """Find a categorical feature's reference among its levels."""
    levels = pd.Index(labels, tupleize_cols=False)
    try:
        position = levels.get_loc(given)
    except (KeyError, TypeError, pd.errors.InvalidIndexError):
        position = None
    if not isinstance(position, int | np.integer):
        raise ValueError(
            f"reference of {feature.name!r} must be one of its levels in the data, "
            f"{excerpt(levels.tolist())}; got {given!r}."
        )
    return int(position)
