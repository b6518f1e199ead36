"""The model as one function from a batch of rows to an (n, outputs) array of floats."""

import warnings
from copy import copy
from typing import Any

import numpy as np
import pandas as pd

from hidimstat_ale._inputs import models, targets
from hidimstat_ale._inputs.features import excerpt
from hidimstat_ale._inputs.options import is_integer, is_sequence
from hidimstat_ale._types import Array

_NAME_WARNINGS = "X (has|does not have valid) feature names"
# They take arrays whatever they were fitted on, and would want category dtypes from a frame.
_BOOSTING_LIBRARIES = ("lightgbm", "xgboost", "catboost")


class Response:
    """A model, the method to call, and the outputs to keep."""

    def __init__(self, estimator: Any, method: str, target: Any) -> None:
        self.model, self.method = models.choose_method(estimator, method)
        self.target = target
        self.fitted_names = models.fitted_names(self.model)
        self._classes = models.classes(self.model)
        self.output_names: tuple[str, ...] | None = None  # of the kept outputs, for figures
        self._labels: list[Any] | None = None  # of all outputs; a regressor shows them when called
        if self.method == "decision_function" and self._is_one_versus_one():
            raise ValueError(
                "decision_function scores pairs of classes in this model. "
                "Set its decision_function_shape='ovr', or choose another method."
            )
        if self._classes is not None:
            self._choose_outputs(_class_labels(self._classes))

    def _is_one_versus_one(self) -> bool:
        shape = getattr(models.core(self.model), "decision_function_shape", None)
        return shape == "ovo" and self._classes is not None and len(self._classes[0]) > 2

    @property
    def scale(self) -> str:
        if self.method == "predict_proba":
            return "probability"
        if self.method == "decision_function":
            return "score"
        return "prediction" if self._classes is None else "share"

    @property
    def outputs(self) -> tuple[Any, ...]:
        """The labels of the kept outputs, known for sure after the first call."""
        assert self._labels is not None
        return tuple(self._labels[at] for at in self._kept)

    def of_another(self, model: Any) -> "Response":
        """Ask a clone of the model for the same outputs."""
        other = copy(self)
        other.model = model
        return other

    def prepare(self, batch: Any) -> Any:
        """Name the columns of an array, if the model was fitted on names."""
        wants_frame = self.fitted_names and models.library(self.model) not in _BOOSTING_LIBRARIES
        if wants_frame and isinstance(batch, np.ndarray):
            return pd.DataFrame(batch, columns=self.fitted_names, copy=False).infer_objects()
        return batch

    def __call__(self, batch: Any) -> Array:
        """Call the model, and return all of its outputs."""
        n_rows, batch = batch.shape[0], self.prepare(batch)
        call = getattr(self.model, self.method)
        if not hasattr(self.model, "n_features_in_"):
            return self.read(call(batch), n_rows)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", _NAME_WARNINGS)  # we have matched the columns
            return self.read(call(batch), n_rows)

    def read(self, raw: Any, n_rows: int) -> Array:
        """Turn what the model's method returned into a column for each output."""
        if self._classes is None:
            return _as_numbers(_as_matrix(raw, n_rows))
        return self._per_class(raw, n_rows, self._classes)

    def keep(self, values: Array) -> Array:
        """Check the outputs, and keep the chosen ones."""
        if self._labels is None:
            self._choose_outputs(list(range(values.shape[1])))
        elif values.shape[1] != len(self._labels):
            raise ValueError(
                f"The model returned {values.shape[1]} outputs where {len(self._labels)} "
                "were expected, from its classes or its earlier predictions."
            )
        if self._kept != list(range(values.shape[1])):
            values = values[:, self._kept]
        if not np.isfinite(values).all():
            raise ValueError(
                f"The model's predictions are not finite (NaN or infinite) for "
                f"{(~np.isfinite(values)).any(axis=1).sum():,} of {len(values):,} rows. "
                "Drop or impute the rows that it cannot predict."
            )
        return values

    def observed(self, y: Any) -> Array:
        """Put the target on the scale of the outputs, (rows, kept outputs).

        For a classifier that is a 0/1 indicator of each class, whatever the method. The outputs
        of any other model are known only once it has been called.
        """
        assert self._labels is not None
        columns = targets.as_columns(y)
        if self._classes is not None:
            return targets.class_indicators(columns, self._classes)[:, self._kept]
        numbers = targets.as_numbers(columns)
        if numbers.shape[1] == len(self._labels):
            return numbers[:, self._kept]
        if numbers.shape[1] != len(self._kept):
            raise ValueError(
                f"y has {numbers.shape[1]} column(s), but the model has {len(self._labels)} "
                "output(s). Pass a column for each, or for each one that target= chooses."
            )
        return numbers

    def _per_class(self, raw: Any, n_rows: int, classes: list[list[Any]]) -> Array:
        if self.method == "predict_proba" and len(classes) > 1 and isinstance(raw, list):
            raw = np.hstack(raw)  # a matrix for each target
        matrix = _as_matrix(raw, n_rows)
        if matrix.shape[1] != len(classes):  # a column per class already
            return _as_numbers(matrix)
        if self.method == "predict":
            return np.hstack([_indicators(*pair) for pair in zip(matrix.T, classes, strict=True)])
        positive = _as_numbers(matrix)
        negative = 1 - positive if self.method == "predict_proba" else -positive
        return np.stack([negative, positive], axis=-1).reshape(n_rows, -1)

    def _choose_outputs(self, labels: list[Any]) -> None:
        if self.target is None:
            binary = self._classes is not None and len(labels) == 2
            self._kept = [1] if binary else list(range(len(labels)))
        else:
            wanted = list(self.target) if is_sequence(self.target) else [self.target]
            self._kept = [self._find_output(target, labels) for target in wanted]
            if not wanted or len(set(self._kept)) < len(wanted):
                raise ValueError(f"target must name each output once, got {self.target!r}.")
        self._labels = labels

    def _find_output(self, target: Any, labels: list[Any]) -> int:
        if self._classes is None and is_integer(target) and -len(labels) <= target < 0:
            return target + len(labels)
        if target not in labels:
            what = "output positions" if self._classes is None else "classes"
            raise ValueError(
                f"Unknown target {target!r}: the model's {what} are {excerpt(labels)}."
            )
        return labels.index(target)


def _class_labels(classes: list[list[Any]]) -> list[Any]:
    if len(classes) == 1:
        return classes[0]
    return [f"{at}: {label}" for at, labels in enumerate(classes) for label in labels]


def _as_matrix(raw: Any, n_rows: int) -> Array:
    array = np.asarray(raw)
    if array.ndim not in (1, 2) or len(array) != n_rows or array.size == 0:
        raise ValueError(
            f"The model returned predictions of shape {array.shape} for {n_rows} rows; "
            f"their shape must be ({n_rows},) or ({n_rows}, outputs), of that length."
        )
    return array.reshape(n_rows, -1)


def _as_numbers(matrix: Array) -> Array:
    first = matrix[:1, 0].tolist()[0]
    if matrix.dtype.kind not in "biufO" or isinstance(first, str):
        raise TypeError(
            f"The model must return real numbers, got {first!r}. For class labels, pass the "
            "classifier itself, or a function that returns probabilities."
        )
    return matrix.astype(float)  # a copy, should the model reuse its buffer


def _indicators(predicted: Array, labels: list[Any]) -> Array:
    hits = targets.indicators(predicted, labels)
    if len(strays := predicted[~hits.any(axis=1)]):
        raise ValueError(
            f"The model predicted {strays.tolist()[0]!r}, not among its classes {excerpt(labels)}."
        )
    return hits.astype(float)
