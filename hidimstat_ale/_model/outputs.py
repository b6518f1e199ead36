"""A model's outputs as a (rows, outputs) array of floats.

First their labels, and those that ``target`` asks for. Then the two things that are read into
such an array: what the model returns, and the observed ``y``.
"""

from typing import Any, NamedTuple, Self

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse

from hidimstat_ale._data.columns import unmasked
from hidimstat_ale._data.features import excerpt
from hidimstat_ale._data.options import is_integer, is_sequence
from hidimstat_ale._model.links import NotFiniteError
from hidimstat_ale._types import Array

_PROBABILITY_ROUNDING = 1e-5


class Outputs(NamedTuple):
    """All outputs of a model, and the ones that are kept."""

    labels: list[Any]
    kept: list[int]  # positions in ``labels``

    @classmethod
    def of_positions(cls, width: int, target: Any) -> Self:
        """Number the outputs of a regressor or function. By default all are kept."""
        labels = list(range(width))
        if target is None:
            return cls(labels, kept=labels)
        wanted = [_from_start(each, width) for each in _listed(target)]
        return cls(labels, _find(wanted, labels, "output positions"))

    @classmethod
    def of_classes(cls, classes: list[list[Any]], target: Any, *, is_multilabel: bool) -> Self:
        """Label a classifier's outputs. Of two classes, the second says all by default."""
        labels = classes[0]
        if len(classes) > 1:
            labels = [f"{at}: {label}" for at, own in enumerate(classes) for label in own]
        if target is not None:
            return cls(labels, _find(_listed(target), labels, "classes"))
        is_binary = len(labels) == 2 and not is_multilabel
        return cls(labels, [1] if is_binary else list(range(len(labels))))

    @property
    def are_all_kept(self) -> bool:
        return self.kept == list(range(len(self.labels)))


def _listed(target: Any) -> list[Any]:
    return list(target) if is_sequence(target) else [target]


def _from_start(position: Any, width: int) -> Any:
    counts_from_end = is_integer(position) and -width <= position < 0
    return position + width if counts_from_end else position


def _find(wanted: list[Any], labels: list[Any], what: str) -> list[int]:
    for target in wanted:
        if target not in labels:
            raise ValueError(
                f"Unknown target {target!r}: the model's {what} are {excerpt(labels)}."
            )
    positions = [labels.index(target) for target in wanted]
    if not positions or len(set(positions)) < len(positions):
        raise ValueError(f"target must name each output once, got {wanted!r}.")
    return positions


def predicted_columns(raw: Any, n_rows: int) -> Array:
    """Check the shape of predictions, and make it (rows, columns)."""
    array = raw.toarray() if sparse.issparse(raw) else unmasked(raw)
    if array.ndim not in (1, 2) or len(array) != n_rows or array.size == 0:
        raise ValueError(
            f"The model returned predictions of shape {array.shape} for {n_rows} rows; "
            f"their shape must be ({n_rows},) or ({n_rows}, outputs), of that length."
        )
    return array.reshape(n_rows, -1)


def predicted_numbers(matrix: Array) -> Array:
    """Read predictions, (rows, columns), as floats."""
    first = matrix[:1, 0].tolist()[0]
    if matrix.dtype.kind not in "biufO" or isinstance(first, str):
        raise TypeError(
            f"The model must return real numbers, got {first!r}. For class labels, pass the "
            "classifier itself, or a function that returns probabilities."
        )
    return matrix.astype(float)  # a copy, should the model reuse its buffer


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
    raise NotFiniteError(
        f"The model's predictions are not finite (NaN, infinite or masked) for {n_bad:,} of "
        f"{len(values):,} rows. Drop or impute the rows that it cannot predict."
    )


def observed_columns(y: Any) -> Array:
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


def observed_numbers(columns: Array) -> Array:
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


def observed_of_kept(numbers: Array, outputs: Outputs) -> Array:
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


def class_indicators(columns: Array, classes: list[list[Any]], source: str) -> Array:
    """Turn labels, (rows, targets), into a 0/1 column for each class of each target."""
    if columns.shape[1] != len(classes):
        raise ValueError(
            f"{source} has {columns.shape[1]} column(s), but the model has {len(classes)} "
            "target(s)."
        )
    blocks = []
    for given, labels in zip(columns.T, classes, strict=True):
        hits = _indicators(given, labels)
        strays = pd.unique(given[~hits.any(axis=1)]).tolist()
        if strays:
            raise ValueError(
                f"{source} holds {excerpt(strays)}, not among the model's classes "
                f"{excerpt(labels)}."
            )
        blocks.append(hits)
    return np.hstack(blocks).astype(float)


def _indicators(values: Array, labels: list[Any]) -> Array:
    """Mark which label each value is, (rows, labels). An unknown value has no mark."""
    hits = np.column_stack([values == label for label in labels])
    if hits.any(axis=1).all():
        return hits
    # Some libraries predict the text "True" for the class True.
    return hits | (values.astype(str)[:, None] == np.array(labels, dtype=str))
