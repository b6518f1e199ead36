"""The model as one function from a batch of rows to a (rows, outputs) array of floats."""

from copy import copy
from typing import Any

import numpy as np
import pandas as pd

from hidimstat_ale._inputs import declared, models, predictions, targets
from hidimstat_ale._inputs.features import excerpt
from hidimstat_ale._inputs.filters import shared_warning_filters
from hidimstat_ale._inputs.options import is_integer, is_sequence
from hidimstat_ale._types import Array

_PROBABILITY_ROUNDING = 1e-5
_HOW_TO_WRAP = (
    "The model gets rows of X in the container that you passed, and must return a number or a "
    "row of numbers for each. If it needs or returns something else, pass a function that "
    "converts, such as: ALE(lambda X: model(torch.as_tensor(X).float()).detach().numpy())"
)


class Response:
    """A model, the method to call, and the outputs to keep.

    Calling it gives all outputs, and may happen in a worker. ``keep`` then checks them and picks
    the chosen ones, in the process that asked.
    """

    def __init__(self, estimator: Any, method: str, target: Any) -> None:
        self.model, self.method = models.choose_method(estimator, method)
        self.target = target
        self.output_names: tuple[str, ...] | None = None  # of the kept outputs, for figures
        self.is_multilabel = False  # whether a row can have several of the classes at once
        self._classes = models.classes(self.model)
        self._labels: list[Any] | None = None  # of all outputs
        self._kept: list[int] = []  # positions in ``_labels``
        self._gives_scores = self.method == "decision_function"
        self._has_answered = False
        # Boosters take arrays whatever they were fitted on, and want category dtypes in a frame.
        receiver = models.receivers(self.model)[-1]
        is_booster = models.built_on(receiver) in models.BOOSTING_LIBRARIES
        self._names_for_arrays = None if is_booster else declared.fitted_names(self.model)

    @property
    def scale(self) -> str:
        """What the outputs are, known for sure after the first call."""
        if self._gives_scores:
            return "score"
        if self.method == "predict_proba":
            return "probability"
        return "prediction" if self._classes is None else "share"

    @property
    def outputs(self) -> tuple[Any, ...]:
        """The labels of the kept outputs, known for sure after the first call."""
        assert self._labels is not None
        return tuple(self._labels[at] for at in self._kept)

    @property
    def is_classifier(self) -> bool:
        return self._classes is not None

    @property
    def n_all_outputs(self) -> int:
        """The number of outputs, kept or not."""
        assert self._labels is not None
        return len(self._labels)

    def settle_classes(self, sample: Any) -> None:
        """Choose a classifier's outputs, after a look at what it predicts for a few rows.

        ``classes_`` alone does not tell: [0, 1] are two classes, but also two labels that a row
        can have together. And the ``predict`` of some models gives scores.
        """
        assert self._classes is not None
        predicted = self._try_predict(sample) if len(self._classes) == 1 else None
        if predicted is not None and predicted.dtype.kind in "biuf":
            width = predicted.shape[1]
            self.is_multilabel = width > 1 and bool(np.isin(predicted, (0, 1)).all())
            if self.is_multilabel and width != len(self._classes[0]):
                self._classes = [list(range(width))]  # XGBoost lists the values that they take
            are_labels = self.is_multilabel or np.isin(predicted, self._classes[0]).all()
            if self.method == "predict" and not are_labels and (predicted % 1).any():
                self._gives_scores = True
        self._choose_outputs(_class_labels(self._classes))

    def _try_predict(self, sample: Any) -> Array | None:
        try:
            with shared_warning_filters():
                raw = self.model.predict(self.prepare(sample))
            return predictions.as_matrix(raw, sample.shape[0])
        except Exception:  # it needs no predict; any other fault shows in the first real call
            return None

    def of_another(self, model: Any) -> "Response":
        """Ask a clone of the model for the same outputs."""
        other = copy(self)
        other.model = model
        return other

    def of_probabilities(self) -> "Response":
        """Ask a classifier for the probabilities of the same classes."""
        other = copy(self)
        other.method, other._gives_scores = "predict_proba", False
        return other

    def prepare(self, batch: Any) -> Any:
        """Name the columns of an array, if the model was fitted on names."""
        if self._names_for_arrays and isinstance(batch, np.ndarray):
            return pd.DataFrame(batch, columns=self._names_for_arrays, copy=False).infer_objects()
        return batch

    def __call__(self, batch: Any) -> Array | pd.DataFrame:
        """Call the model for all of its outputs: in a frame, if it has names for them."""
        n_rows = batch.shape[0]
        try:
            with shared_warning_filters():
                raw = models.call(self.model, self.method, self.prepare(batch))
            values = self.read(raw, n_rows)
        except Exception as error:
            if not self._has_answered:
                error.add_note(_HOW_TO_WRAP)
            raise
        needs_names = not (self._has_answered or self.is_classifier)
        names = predictions.column_names(raw) if needs_names else None
        return values if names is None else pd.DataFrame(values, columns=names)

    def read(self, raw: Any, n_rows: int) -> Array:
        """Turn what the model's method returned into a column for each output."""
        classes = self._classes or []
        if self.method == "predict_proba" and len(classes) > 1 and isinstance(raw, list):
            raw = np.hstack(raw)  # a matrix for each target
        matrix = predictions.as_matrix(raw, n_rows)
        if matrix.shape[1] != len(classes):  # no classes, or a column for each already
            return predictions.as_numbers(matrix)
        if self.scale == "share":
            return predictions.class_indicators(matrix, classes)
        # One column for each binary target: that of its second class.
        positive = predictions.as_numbers(matrix)
        negative = 1 - positive if self.method == "predict_proba" else -positive
        return np.stack([negative, positive], axis=-1).reshape(n_rows, -1)

    def keep(self, outputs: Array | pd.DataFrame) -> Array:
        """Check the outputs, and keep the chosen ones: (rows, kept outputs)."""
        values = np.asarray(outputs)
        width = values.shape[1]
        if self._labels is None:
            self._choose_outputs(_class_labels(self._classes or [list(range(width))]))
        if width != self.n_all_outputs:
            raise ValueError(
                f"The model returned {width} outputs where {self.n_all_outputs} "
                "were expected, from its classes or its earlier predictions."
            )
        if isinstance(outputs, pd.DataFrame):
            self.output_names = tuple(outputs.columns[self._kept])
            values = values.copy()  # pandas lends its values read-only
        if self._kept != list(range(width)):
            values = values[:, self._kept]
        _check_finite(values)
        if self.scale == "probability" and not _are_probabilities(values):
            self._gives_scores = True  # as with XGBoost's objective "binary:logitraw"
        self._has_answered = True
        return values

    def observed(self, y: Any) -> Array:
        """Put the target on the scale of the outputs, (rows, kept outputs).

        For a classifier that is a 0/1 indicator of each class, whatever the method. The outputs
        of any other model are known only once it has been called.
        """
        if self.method == "predict_proba" and self.scale == "score":
            raise ValueError(
                "observed=True needs probabilities, but the model's predict_proba gives values "
                "outside [0, 1]. Pass a function that turns them into probabilities."
            )
        columns = targets.as_columns(y)
        if self._classes is not None and not self.is_multilabel:
            return targets.class_indicators(columns, self._classes)[:, self._kept]
        numbers = targets.as_numbers(columns)
        if self.is_multilabel and not np.isin(numbers, (0, 1)).all():
            raise ValueError("y must hold 0 or 1 for each of the model's labels.")
        if numbers.shape[1] == self.n_all_outputs:
            return numbers[:, self._kept]
        if numbers.shape[1] != len(self._kept):
            raise ValueError(
                f"y has {numbers.shape[1]} column(s), but the model has {self.n_all_outputs} "
                "output(s). Pass a column for each, or for each one that target= chooses."
            )
        return numbers

    def _choose_outputs(self, labels: list[Any]) -> None:
        if self.target is None:
            is_binary = self.is_classifier and len(labels) == 2 and not self.is_multilabel
            self._kept = [1] if is_binary else list(range(len(labels)))
        else:
            wanted = list(self.target) if is_sequence(self.target) else [self.target]
            self._kept = [self._find_output(target, labels) for target in wanted]
            if not wanted or len(set(self._kept)) < len(wanted):
                raise ValueError(f"target must name each output once, got {self.target!r}.")
        self._labels = labels

    def _find_output(self, target: Any, labels: list[Any]) -> int:
        if not self.is_classifier and is_integer(target) and -len(labels) <= target < 0:
            return target + len(labels)
        if target not in labels:
            what = "classes" if self.is_classifier else "output positions"
            raise ValueError(
                f"Unknown target {target!r}: the model's {what} are {excerpt(labels)}."
            )
        return labels.index(target)


def _class_labels(classes: list[list[Any]]) -> list[Any]:
    """Name each class of each target."""
    if len(classes) == 1:
        return classes[0]
    return [f"{at}: {label}" for at, labels in enumerate(classes) for label in labels]


def _are_probabilities(values: Array) -> bool:
    return values.min() >= -_PROBABILITY_ROUNDING and values.max() <= 1 + _PROBABILITY_ROUNDING


def _check_finite(values: Array) -> None:
    if np.isfinite(values).all():
        return
    n_bad = np.count_nonzero(~np.isfinite(values).all(axis=1))
    raise ValueError(
        f"The model's predictions are not finite (NaN, infinite or masked) for {n_bad:,} of "
        f"{len(values):,} rows. Drop or impute the rows that it cannot predict."
    )
