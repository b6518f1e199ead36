"""The model as one function from a batch of rows to a (rows, outputs) array of floats."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from copy import copy
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClusterMixin, DensityMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from hidimstat_ale._inputs.options import METHODS
from hidimstat_ale._models import outputs, wrappers
from hidimstat_ale._models.fitted_schema import fitted_names
from hidimstat_ale._models.outputs import Outputs
from hidimstat_ale._types import Array

_ABOUT_NAMES = "X (has|does not have valid) feature names"  # we match the columns ourselves
_HOW_TO_WRAP = (
    "The model gets rows of X in the container that you passed, and must return a number or a "
    "row of numbers for each. If it needs or returns something else, pass a function that "
    "converts, such as: lambda X: model(torch.tensor(np.asarray(X)).float()).detach().numpy()"
)


class Response:
    """A model, the method to call, and the outputs to keep.

    Calling it gives all outputs, and may happen in a worker. ``keep`` then checks them and picks
    the chosen ones, in the process that asked.
    """

    def __init__(self, estimator: Any, method: str, target: Any) -> None:
        self.model, self.method = _choose_method(estimator, method)
        self.target = target
        self.output_names: tuple[str, ...] | None = None  # of the kept outputs, for figures
        self.is_multilabel = False  # whether a row can have several of the classes at once
        self._classes = wrappers.classes(self.model)
        self._outputs: Outputs | None = None  # only a call shows them
        self._gives_scores = self.method == "decision_function"
        self._has_answered = False
        # Boosters take arrays whatever they were fitted on, and want category dtypes in a frame.
        receiver = wrappers.receivers(self.model)[-1]
        is_booster = wrappers.built_on(receiver) in wrappers.BOOSTING_LIBRARIES
        self._names_for_arrays = None if is_booster else fitted_names(self.model)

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
        assert self._outputs is not None
        return tuple(self._outputs.labels[at] for at in self._outputs.kept)

    @property
    def output_positions(self) -> tuple[int, ...]:
        """Where the kept outputs lie among all."""
        assert self._outputs is not None
        return tuple(self._outputs.kept)

    @property
    def is_classifier(self) -> bool:
        return self._classes is not None

    @property
    def n_all_outputs(self) -> int:
        """The number of outputs, kept or not."""
        assert self._outputs is not None
        return len(self._outputs.labels)

    def settle_classes(self, sample: Any) -> None:
        """Choose a classifier's outputs, after a look at what it predicts for a few rows.

        ``classes_`` alone does not tell: [0, 1] are two classes, but also two labels that a row
        can have together. And the ``predict`` of some models gives scores.
        """
        assert self._classes is not None
        labels = self._classes[0]
        predicted = self._try_predict(sample) if len(self._classes) == 1 else None
        if predicted is not None and outputs.are_multilabel(predicted):
            self.is_multilabel = True
            width = predicted.shape[1]
            if width != len(labels):  # XGBoost lists the two values that each label takes
                self._classes = [list(range(width))]
        elif predicted is not None and self.method == "predict":
            self._gives_scores = outputs.are_scores(predicted, labels)
        self._outputs = self._label_outputs(len(self._classes[0]))

    def _label_outputs(self, width: int) -> Outputs:
        if self._classes is None:
            return Outputs.of_positions(width, self.target)
        return Outputs.of_classes(self._classes, self.target, is_multilabel=self.is_multilabel)

    def _try_predict(self, sample: Any) -> Array | None:
        try:
            with shared_warning_filters():
                raw = self.model.predict(self.prepare(sample))
            return outputs.predicted_columns(raw, sample.shape[0])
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
        other.method = "predict_proba"
        other._gives_scores = False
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
                raw = _call(self.model, self.method, self.prepare(batch))
            values = self.read(raw, n_rows)
        except Exception as error:
            if not self._has_answered:
                error.add_note(_HOW_TO_WRAP)
            raise
        needs_names = not (self._has_answered or self.is_classifier)
        names = outputs.column_names(raw) if needs_names else None
        return values if names is None else pd.DataFrame(values, columns=names)

    def read(self, raw: Any, n_rows: int) -> Array:
        """Turn what the model's method returned into a column for each output."""
        classes = self._classes or []
        if self.method == "predict_proba" and len(classes) > 1 and isinstance(raw, list):
            raw = np.hstack(raw)  # a matrix for each target
        matrix = outputs.predicted_columns(raw, n_rows)
        if matrix.shape[1] != len(classes):  # no classes, or a column for each already
            return outputs.predicted_numbers(matrix)
        if self.scale == "share":
            return outputs.predicted_indicators(matrix, classes)
        # One column for each binary target: that of its second class.
        positive = outputs.predicted_numbers(matrix)
        negative = 1 - positive if self.method == "predict_proba" else -positive
        return np.stack([negative, positive], axis=-1).reshape(n_rows, -1)

    def keep(self, answer: Array | pd.DataFrame) -> Array:
        """Check all outputs, and keep the chosen ones: (rows, kept outputs)."""
        values = np.asarray(answer)
        width = values.shape[1]
        if self._outputs is None:
            self._outputs = self._label_outputs(width)
        if width != self.n_all_outputs:
            raise ValueError(
                f"The model returned {width} outputs where {self.n_all_outputs} "
                "were expected, from its classes or its earlier predictions."
            )
        if isinstance(answer, pd.DataFrame):
            self.output_names = tuple(answer.columns[self._outputs.kept])
            values = values.copy()  # pandas lends its values read-only
        if not self._outputs.are_all_kept:
            values = values[:, self._outputs.kept]
        outputs.check_finite(values)
        if self.scale == "probability" and not outputs.are_probabilities(values):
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
        assert self._outputs is not None
        columns = outputs.observed_columns(y)
        if self._classes is not None and not self.is_multilabel:
            return outputs.observed_indicators(columns, self._classes)[:, self._outputs.kept]
        numbers = outputs.observed_numbers(columns)
        if self.is_multilabel and not np.isin(numbers, (0, 1)).all():
            raise ValueError("y must hold 0 or 1 for each of the model's labels.")
        return outputs.observed_of_kept(numbers, self._outputs)


def _choose_method(estimator: Any, method: str) -> tuple[Any, str]:
    """Return the model and the name of the method to call on it."""
    if isinstance(estimator, type):
        raise TypeError(f"estimator must be a fitted model, got the class {estimator.__name__}.")
    if wrappers.built_on(estimator) == "lightgbm" and "boosters" in vars(estimator):
        raise TypeError(
            "A CVBooster holds a model for each fold. Pass them with the folds' rows, as "
            "ALE.from_folds(cv.boosters, splits), or explain their mean: "
            "ALE(lambda X: np.mean(cv.predict(X), axis=0))."
        )
    if getattr(estimator, "__name__", None) in METHODS and hasattr(estimator, "__self__"):
        # Only the owner of a bound method knows its classes and columns.
        bound = estimator.__name__
        if method not in ("auto", "predict", bound):
            raise ValueError(f"method={method!r} contradicts the estimator, a bound {bound}.")
        estimator, method = estimator.__self__, bound
    _check_fitted(estimator)
    available = [name for name in METHODS if hasattr(estimator, name)]
    if not available:
        if not callable(estimator):
            raise TypeError(
                f"estimator must be a fitted model or a function of X, got "
                f"{type(estimator).__name__}, which has none of {', '.join(METHODS)}. "
                "For another method, pass a function: lambda X: model.its_method(X)."
            )
        if method not in ("auto", "predict"):
            raise ValueError(f"A plain function has no {method}: leave method='predict'.")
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
    if method == "predict":
        _check_returns_amounts(estimator)
    if method == "decision_function":
        _check_scores_classes(estimator)
    return estimator, method


def _call(model: Any, method: str, batch: Any) -> Any:
    """Call a method that ``_choose_method`` has chosen."""
    if wrappers.built_on(model) == "statsmodels" and _keeps_exposure_of_fit(model):
        return model.predict(batch, exposure=1.0, offset=0.0)
    if not wrappers.is_xgboost_booster(model):
        return getattr(model, method)(batch)
    from xgboost import DMatrix

    names = None if hasattr(batch, "columns") else model.feature_names
    return model.predict(DMatrix(batch, feature_names=names, enable_categorical=True))


def _keeps_exposure_of_fit(results: Any) -> bool:
    """Whether ``predict`` would give new rows the exposures and offsets of the training rows."""
    from statsmodels.discrete.discrete_model import GeneralizedPoisson, NegativeBinomialP

    return isinstance(getattr(results, "model", None), GeneralizedPoisson | NegativeBinomialP)


def _check_returns_amounts(model: Any) -> None:
    """Refuse a ``predict`` whose numbers are labels, of which the model has no list."""
    if isinstance(wrappers.core(model), ClusterMixin | DensityMixin):
        raise TypeError(
            "estimator predicts cluster labels, which cannot be subtracted. Choose another "
            "method, or pass a function that returns numbers, such as its transform."
        )
    if wrappers.is_xgboost_booster(model):
        objective = wrappers.xgboost_objective(model)["name"]
        if objective == "multi:softmax":
            raise TypeError(
                "A Booster with the objective 'multi:softmax' predicts class labels, which cannot "
                "be subtracted. Use 'multi:softprob', or pass a function that returns its margins."
            )


def _check_scores_classes(model: Any) -> None:
    is_pairwise = getattr(wrappers.core(model), "decision_function_shape", None) == "ovo"
    classes = wrappers.classes(model) if is_pairwise else None
    if classes is not None and len(classes[0]) > 2:
        raise ValueError(
            "decision_function scores pairs of classes in this model. "
            "Set its decision_function_shape='ovr', or choose another method."
        )


def _check_fitted(model: Any) -> None:
    innermost = wrappers.core(model)
    # Estimators from elsewhere need not mark themselves as fitted.
    if isinstance(innermost, BaseEstimator) and wrappers.library(innermost) == "sklearn":
        check_is_fitted(innermost)


_lock = threading.Lock()
_scope = ExitStack()
_n_inside = 0


@contextmanager
def shared_warning_filters() -> Iterator[None]:
    """Leave the user's warning filters as they were, however many threads call the model.

    ``warnings.catch_warnings`` saves and restores filters that all threads share. When two overlap,
    the last to leave may put back the other's temporary ones. scikit-learn and pandas use it too,
    so only a scope around all of our threads can undo that: the first caller to enter saves the
    filters, and the last one to leave restores them.
    """
    global _n_inside
    with _lock:
        if _n_inside == 0:
            _scope.enter_context(warnings.catch_warnings())
            warnings.filterwarnings("ignore", _ABOUT_NAMES)
        _n_inside += 1
    try:
        yield
    finally:
        with _lock:
            _n_inside -= 1
            if _n_inside == 0:
                _scope.close()
