"""Read what a model returns as floats, with a column for each output."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from hidimstat_ale._inputs.columns import unmasked
from hidimstat_ale._inputs.features import excerpt
from hidimstat_ale._models.targets import indicators
from hidimstat_ale._types import Array

_PROBABILITY_ROUNDING = 1e-5


def as_matrix(raw: Any, n_rows: int) -> Array:
    """Check the shape of predictions, and make it (rows, columns)."""
    array = raw.toarray() if sparse.issparse(raw) else unmasked(raw)
    if array.ndim not in (1, 2) or len(array) != n_rows or array.size == 0:
        raise ValueError(
            f"The model returned predictions of shape {array.shape} for {n_rows} rows; "
            f"their shape must be ({n_rows},) or ({n_rows}, outputs), of that length."
        )
    return array.reshape(n_rows, -1)


def as_numbers(matrix: Array) -> Array:
    first = matrix[:1, 0].tolist()[0]
    if matrix.dtype.kind not in "biufO" or isinstance(first, str):
        raise TypeError(
            f"The model must return real numbers, got {first!r}. For class labels, pass the "
            "classifier itself, or a function that returns probabilities."
        )
    return matrix.astype(float)  # a copy, should the model reuse its buffer


def class_indicators(matrix: Array, classes: list[list[Any]]) -> Array:
    """Turn predicted labels, (rows, targets), into a 0/1 column for each class of each target."""
    blocks = []
    for predicted, labels in zip(matrix.T, classes, strict=True):
        hits = indicators(predicted, labels)
        strays = predicted[~hits.any(axis=1)].tolist()
        if strays:
            raise ValueError(
                f"The model predicted {strays[0]!r}, not among its classes {excerpt(labels)}."
            )
        blocks.append(hits)
    return np.hstack(blocks).astype(float)


def column_names(raw: Any) -> list[str] | None:
    """List the columns of a data frame, unless they only count from 0."""
    try:
        frame = nw.from_native(raw, eager_only=True, pass_through=True)
    except nw.exceptions.DuplicateError:  # such names would not tell the outputs apart
        return None
    if not isinstance(frame, nw.DataFrame):
        return None
    names = [str(label) for label in frame.columns]
    return None if names == [str(at) for at in range(len(names))] else names


def are_multilabel(predicted: Array) -> bool:
    """Whether a classifier's predictions, (rows, columns), say yes or no to each of its labels."""
    is_numeric = predicted.dtype.kind in "biuf"
    return is_numeric and predicted.shape[1] > 1 and bool(np.isin(predicted, (0, 1)).all())


def are_scores(predicted: Array, labels: list[Any]) -> bool:
    """Whether a classifier's predictions are fractions rather than its labels."""
    if predicted.dtype.kind != "f" or np.isin(predicted, labels).all():
        return False
    return bool((predicted != predicted.round()).any())


def are_probabilities(values: Array) -> bool:
    return values.min() >= -_PROBABILITY_ROUNDING and values.max() <= 1 + _PROBABILITY_ROUNDING


def check_finite(values: Array) -> None:
    if np.isfinite(values).all():
        return
    n_bad = np.count_nonzero(~np.isfinite(values).all(axis=1))
    raise ValueError(
        f"The model's predictions are not finite (NaN, infinite or masked) for {n_bad:,} of "
        f"{len(values):,} rows. Drop or impute the rows that it cannot predict."
    )
