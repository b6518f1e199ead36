"""The model as one function from a batch of rows to a (rows, outputs) array of floats."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin

from hidimstat_ale._data.options import METHODS, Options
from hidimstat_ale._model import outputs, wrappers
from hidimstat_ale._model.fitted_schema import fitted_names
from hidimstat_ale._model.libraries import adapter
from hidimstat_ale._model.outputs import Outputs
from hidimstat_ale._types import Array

_HOW_TO_WRAP = (
    "The model gets a few rows of X, in the container that you passed, and must return a number "
    "or a row of numbers for each. They need not hold every level, so a function should not call "
    "pd.get_dummies on text. If the model needs or returns something else, pass a function that "
    "converts, such as: lambda X: model(torch.tensor(np.asarray(X)).float()).detach().numpy()"
)


@dataclass(frozen=True, eq=False)
class Model:
    """``model(batch)`` gives (rows, outputs), once ``settled`` has seen what it returns."""

    estimator: Any
    method: str  # "__call__" for a function
    classes: list[list[Any]] | None  # of each target of a classifier
    scale: str  # "prediction", "probability", "share" (of rows predicted a class) or "score"
    names_for_arrays: list[str] | None  # if it was fitted on names, and insists on them
    is_multilabel: bool = False  # whether a row can have several of the classes at once
    outputs: Outputs = Outputs([], [])  # noqa: RUF009  # a tuple, and never changed
    output_names: tuple[str, ...] | None = None  # of the kept outputs, if it returns a frame

    @classmethod
    def of(cls, estimator: Any, options: Options) -> Self:
        """Choose the method, and refuse what cannot be explained. This makes no call."""
        estimator, method = _choose_method(estimator, options.method)
        classes = wrappers.classes(estimator)
        scales = {"predict_proba": "probability", "decision_function": "score"}
        scale = scales.get(method, "prediction" if classes is None else "share")
        if adapter(estimator).predicts_probabilities:
            scale = "probability"
        wants_names = adapter(wrappers.receivers(estimator)[-1]).wants_names
        names = fitted_names(estimator) if wants_names else None
        model = cls(estimator, method, classes, scale, names)
        has_no_odds = options.link and scale == "share"
        return model.of_probabilities() if has_no_odds else model

    def settled(self, batch: Any, target: Any) -> tuple[Self, Array]:
        """Learn the outputs from the answer to a few rows, and give that answer too."""
        n_rows = batch.shape[0]
        try:
            raw = self._ask(self.method, batch)
            model = self._with_kind_of_classes(batch, raw)
            values = model.read(raw, n_rows)
        except Exception as error:
            error.add_note(_HOW_TO_WRAP)
            raise
        if model.classes is not None:
            chosen = Outputs.of_classes(model.classes, target, is_multilabel=model.is_multilabel)
            model = replace(model, outputs=chosen)
        else:
            chosen = Outputs.of_positions(values.shape[1], target)
            names = outputs.column_names(raw)
            kept_names = None if names is None else tuple(names[at] for at in chosen.kept)
            model = replace(model, outputs=chosen, output_names=kept_names)
        return model, model.keep(values)

    def _with_kind_of_classes(self, batch: Any, raw: Any) -> Self:
        """``classes_`` alone does not tell: [0, 1] are two classes, but also two labels of a row.

        And the ``predict`` of some classifiers gives scores.
        """
        if self.classes is None or len(self.classes) > 1 or not hasattr(self.estimator, "predict"):
            return self
        (labels,) = self.classes
        raw = raw if self.method == "predict" else self._ask("predict", batch)
        predicted = outputs.predicted_columns(raw, batch.shape[0])
        if outputs.are_multilabel(predicted):
            width = predicted.shape[1]  # its classes may be the two values that each label takes
            labels = labels if width == len(labels) else list(range(width))
            return replace(self, classes=[labels], is_multilabel=True)
        gives_scores = self.scale == "share" and outputs.are_scores(predicted, labels)
        return replace(self, scale="score") if gives_scores else self

    @property
    def labels(self) -> tuple[Any, ...]:
        """The classes, or the positions, of the kept outputs."""
        return tuple(self.outputs.labels[at] for at in self.outputs.kept)

    def of_probabilities(self) -> Self:
        """Ask a classifier for the probabilities of the same classes."""
        if not hasattr(self.estimator, "predict_proba"):
            raise ValueError(
                "link and observed need a classifier's probabilities, but this one has no "
                "predict_proba. Wrap it in a CalibratedClassifierCV."
            )
        return replace(self, method="predict_proba", scale="probability")

    def __call__(self, batch: Any) -> Array:
        return self.keep(self.read(self._ask(self.method, batch), batch.shape[0]))

    def _ask(self, method: str, batch: Any) -> Any:
        with without_warnings_of_names():
            return adapter(self.estimator).call(method, self.prepare(batch))

    def prepare(self, batch: Any) -> Any:
        """Name the columns of an array, if the model was fitted on names."""
        if self.names_for_arrays and isinstance(batch, np.ndarray):
            return pd.DataFrame(batch, columns=self.names_for_arrays, copy=False).infer_objects()
        return batch

    def read(self, raw: Any, n_rows: int) -> Array:
        """Turn what the model's method returned into a column for each output."""
        classes = self.classes or []
        if self.method == "predict_proba" and len(classes) > 1 and isinstance(raw, list):
            raw = np.hstack(raw)  # a matrix for each target
        matrix = outputs.predicted_columns(raw, n_rows)
        if matrix.shape[1] != len(classes):  # no classes, or a column for each already
            return outputs.predicted_numbers(matrix)
        if self.scale == "share":
            return outputs.class_indicators(matrix, classes, "The prediction")
        # One column for each binary target: that of its second class.
        positive = outputs.predicted_numbers(matrix)
        negative = 1 - positive if self.method == "predict_proba" else -positive
        return np.stack([negative, positive], axis=-1).reshape(n_rows, -1)

    def keep(self, values: Array) -> Array:
        """Check all outputs, and keep the chosen ones: (rows, kept outputs)."""
        width, expected = values.shape[1], len(self.outputs.labels)
        if width != expected:
            raise ValueError(
                f"The model returned {width} outputs where {expected} were expected, from its "
                "classes or its earlier predictions."
            )
        if not self.outputs.are_all_kept:
            values = values[:, self.outputs.kept]
        outputs.check_finite(values)
        return values

    def observed(self, y: Any) -> Array:
        """Put the target on the scale of the outputs: for a classifier, 0 or 1 for each class."""
        columns = outputs.observed_columns(y)
        if self.classes is not None and not self.is_multilabel:
            return outputs.class_indicators(columns, self.classes, "y")[:, self.outputs.kept]
        numbers = outputs.observed_numbers(columns)
        if self.is_multilabel and not np.isin(numbers, (0, 1)).all():
            raise ValueError("y must hold 0 or 1 for each of the model's labels.")
        return outputs.observed_of_kept(numbers, self.outputs)


@contextmanager
def without_warnings_of_names() -> Iterator[None]:
    """We match the columns ourselves.

    Each verb opens this too, since scopes that overlap in threads can leave their filters behind.
    """
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X (has|does not have valid) feature names")
        yield


def _choose_method(estimator: Any, method: str) -> tuple[Any, str]:
    """Return the model and the name of the method to call on it."""
    if isinstance(estimator, type):
        raise TypeError(f"estimator must be a fitted model, got the class {estimator.__name__}.")
    adapter(estimator)  # which refuses what is no single fitted model, before we ask it anything
    if getattr(estimator, "__name__", None) in METHODS and hasattr(estimator, "__self__"):
        # Only the owner of a bound method knows its classes and columns.
        bound = estimator.__name__
        if method not in ("auto", "predict", bound):
            raise ValueError(f"method={method!r} contradicts the estimator, a bound {bound}.")
        estimator, method = estimator.__self__, bound
    available = [name for name in METHODS if hasattr(estimator, name)]
    if not available:
        if not callable(estimator):
            raise TypeError(
                f"estimator must be a fitted model or a function of X, got "
                f"{type(estimator).__name__}, which has none of {', '.join(METHODS)}. "
                "For another method, pass a function: lambda X: model.its_method(X)."
            )
        if method not in ("auto", "predict"):
            raise ValueError(f"A plain function has no {method}: leave method out.")
        return estimator, "__call__"
    if method == "auto":
        scores = [name for name in available if name != "predict"]
        is_regressor = isinstance(wrappers.core(estimator), RegressorMixin)
        method = "predict" if is_regressor or not scores else scores[0]
    if method not in available:
        raise ValueError(
            f"method={method!r} is not available: {wrappers.describe(estimator)} has "
            f"{', '.join(available)}."
        )
    adapter(wrappers.core(estimator)).check(method)
    return estimator, method
