"""The observed target ``y``, on the scale of the model's outputs."""

from typing import Any

import numpy as np
import pandas as pd

from hidimstat_ale._inputs.features import excerpt
from hidimstat_ale._models.outputs import Outputs
from hidimstat_ale._types import Array


def as_columns(y: Any) -> Array:
    """Check that ``y`` is complete, and give it a column for each target: (rows, targets)."""
    array = np.asarray(y)
    if array.ndim not in (1, 2) or array.dtype.names:
        raise ValueError(
            f"y must hold a number or a label for each row and target, got an array of shape "
            f"{array.shape} and dtype {array.dtype}."
        )
    columns = array.reshape(len(array), -1)
    n_missing = np.count_nonzero(pd.isna(columns).any(axis=1))
    if n_missing:
        raise ValueError(f"y is missing in {n_missing:,} row(s). Drop those rows from X and y.")
    return columns


def as_numbers(columns: Array) -> Array:
    """Read the targets of a regressor or a function, with booleans as 0 and 1."""
    has_text = columns.dtype.kind == "O" and any(isinstance(entry, str) for entry in columns.flat)
    if has_text or columns.dtype.kind not in "biufO":
        raise TypeError(
            f"y must hold numbers, as the model's outputs do, got {columns[0].tolist()[0]!r}. "
            "For class labels, pass the classifier itself, or y as 0 and 1."
        )
    numbers = columns.astype(float)
    n_infinite = np.count_nonzero(np.isinf(numbers).any(axis=1))
    if n_infinite:
        raise ValueError(f"y must be finite, but is infinite in {n_infinite:,} row(s).")
    return numbers


def of_kept_outputs(numbers: Array, outputs: Outputs) -> Array:
    """Keep the columns of the kept outputs, unless they alone were given."""
    width = numbers.shape[1]
    if width == len(outputs.labels):
        return numbers[:, outputs.kept]
    if width != len(outputs.kept):
        raise ValueError(
            f"y has {width} column(s), but the model has {len(outputs.labels)} output(s). "
            "Pass a column for each, or for each one that target= chooses."
        )
    return numbers


def class_indicators(columns: Array, classes: list[list[Any]]) -> Array:
    """Give a 0/1 column for each class of each target, (rows, all classes)."""
    if columns.shape[1] != len(classes):
        raise ValueError(
            f"y has {columns.shape[1]} column(s), but the model has {len(classes)} target(s)."
        )
    blocks = []
    for given, labels in zip(columns.T, classes, strict=True):
        hits = indicators(given, labels)
        strays = pd.unique(given[~hits.any(axis=1)]).tolist()
        if strays:
            raise ValueError(
                f"y holds {excerpt(strays)}, not among the model's classes {excerpt(labels)}."
            )
        blocks.append(hits)
    return np.hstack(blocks).astype(float)


def indicators(values: Array, labels: list[Any]) -> Array:
    """Mark which label each value is, (rows, labels). An unknown value has no mark."""
    hits = np.column_stack([values == label for label in labels])
    if hits.any(axis=1).all():
        return hits
    # CatBoost predicts the text "True" for the class True.
    return hits | (values.astype(str)[:, None] == np.array(labels, dtype=str))
