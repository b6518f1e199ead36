"""The model inside its wrappers, and the way to call it."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin, DensityMixin, RegressorMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.feature_selection import RFE
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import RANSACRegressor
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.utils.validation import check_is_fitted

from hidimstat_ale._inputs.options import METHODS

BOOSTING_LIBRARIES = ("lightgbm", "xgboost", "catboost")


class Layer(NamedTuple):
    """A wrapper around one model, or the core model itself."""

    model: Any
    inner: Any = None  # the model that it calls; None for the core
    steps: tuple[Any, ...] = ()  # fitted transformers that X passes on its way to ``inner``
    alters: tuple[str, ...] = ()  # the methods whose result is not simply that of ``inner``


def layers(model: Any) -> list[Layer]:
    """See through wrappers: list them from the outside in, with the core model last.

    An ensemble of several models, such as a vote, is a core.
    """
    chain = [_open(model)]
    while chain[-1].inner is not None:
        chain.append(_open(chain[-1].inner))
    return chain


def _open(model: Any) -> Layer:
    if isinstance(model, FrozenEstimator):  # first, as it has every attribute of what it holds
        return Layer(model, model.estimator)
    if isinstance(model, Pipeline):
        *before, last = (step for _, step in model.steps)
        # "passthrough" does nothing, and imbalanced-learn's samplers act only during fit.
        steps = [s for s in before if hasattr(s, "transform") and not hasattr(s, "fit_resample")]
        return Layer(model, last, tuple(steps))
    if isinstance(model, RFE):
        return Layer(model, getattr(model, "estimator_", None), steps=(model,))
    if isinstance(model, FixedThresholdClassifier | TunedThresholdClassifierCV):
        # Around a fitted model, a fixed threshold works without being fitted itself.
        return Layer(model, getattr(model, "estimator_", model.estimator), alters=("predict",))
    if isinstance(model, TransformedTargetRegressor):
        return Layer(model, getattr(model, "regressor_", None), alters=("predict",))
    if isinstance(model, RANSACRegressor | SelfTrainingClassifier):
        return Layer(model, getattr(model, "estimator_", None))
    return Layer(model, getattr(model, "best_estimator_", None))  # a search, from any library


def core(model: Any) -> Any:
    """Find the estimator inside all wrappers."""
    return layers(model)[-1].model


def receivers(model: Any) -> list[Any]:
    """List the estimators that get X as it is, from the outside in."""
    found = []
    for layer in layers(model):
        if not isinstance(layer.model, FrozenEstimator):  # it would only repeat what it holds
            found.append(layer.model)
        if layer.steps:
            first = layer.steps[0]
            return found if first is layer.model else found + receivers(first)
    return found


def parts(model: Any) -> Iterator[Any]:
    """Yield the model and every estimator in it: its layers, and their parameters at any depth."""
    for layer in layers(model):
        yield layer.model
        for nested in _parameters(layer.model).values():
            if isinstance(nested, FrozenEstimator):  # it hides the parameters of what it holds
                yield from parts(nested)
            elif isinstance(nested, BaseEstimator):
                yield nested


def library(model: Any) -> str:
    return type(model).__module__.partition(".")[0]


def built_on(model: Any) -> str | None:
    """Name the library with conventions of its own that a model is from, subclassed or not."""
    packages = (base.__module__.partition(".")[0] for base in type(model).__mro__)
    return next((name for name in packages if name in (*BOOSTING_LIBRARIES, "statsmodels")), None)


def is_xgboost_booster(model: Any) -> bool:
    """Whether this is XGBoost's native model, which takes only a DMatrix."""
    return built_on(model) == "xgboost" and hasattr(model, "inplace_predict")


def describe(model: Any) -> str:
    if hasattr(model, "__name__"):
        return f"function {model.__name__}"
    outer, inner = type(model).__name__, type(core(model)).__name__
    return outer if inner == outer else f"{inner} in a {outer}"


def choose_method(estimator: Any, method: str) -> tuple[Any, str]:
    """Return the model and the name of the method to call on it."""
    if isinstance(estimator, type):
        raise TypeError(f"estimator must be a fitted model, got the class {estimator.__name__}.")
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
        is_regressor = isinstance(core(estimator), RegressorMixin)
        method = "predict" if is_regressor or not scores else scores[0]
    if method not in available:
        raise ValueError(
            f"method={method!r} is not available: {describe(estimator)} has {', '.join(available)}."
        )
    if method == "predict":
        _check_returns_amounts(estimator)
    if method == "decision_function":
        _check_scores_classes(estimator)
    return estimator, method


def call(model: Any, method: str, batch: Any) -> Any:
    """Call a method that ``choose_method`` has chosen."""
    if not is_xgboost_booster(model):
        return getattr(model, method)(batch)
    from xgboost import DMatrix

    names = None if hasattr(batch, "columns") else model.feature_names
    return model.predict(DMatrix(batch, feature_names=names, enable_categorical=True))


def _check_returns_amounts(model: Any) -> None:
    """Refuse a ``predict`` whose numbers are labels, of which the model has no list."""
    if isinstance(core(model), ClusterMixin | DensityMixin):
        raise TypeError(
            "estimator predicts cluster labels, which cannot be subtracted. Choose another "
            "method, or pass a function that returns numbers, such as its transform."
        )
    if is_xgboost_booster(model):
        objective = json.loads(model.save_config())["learner"]["objective"]["name"]
        if objective == "multi:softmax":
            raise TypeError(
                "A Booster with the objective 'multi:softmax' predicts class labels, which cannot "
                "be subtracted. Use 'multi:softprob', or pass a function that returns its margins."
            )


def _check_scores_classes(model: Any) -> None:
    is_pairwise = getattr(core(model), "decision_function_shape", None) == "ovo"
    if is_pairwise and len((classes(model) or [[]])[0]) > 2:
        raise ValueError(
            "decision_function scores pairs of classes in this model. "
            "Set its decision_function_shape='ovr', or choose another method."
        )


def _check_fitted(model: Any) -> None:
    innermost = core(model)
    # Estimators from elsewhere need not mark themselves as fitted.
    if isinstance(innermost, BaseEstimator) and library(innermost) == "sklearn":
        check_is_fitted(innermost)


def classes(model: Any) -> list[list[Any]] | None:
    """List a classifier's labels for each of its targets; None for any other model."""
    declared = (getattr(layer.model, "classes_", None) for layer in layers(model))
    found = next((labels for labels in declared if labels is not None), None)
    if found is None or len(found) == 0:  # CatBoost's regressors have an empty list
        return None
    per_target = found if np.ndim(found[0]) else [found]
    return [np.asarray(labels).tolist() for labels in per_target]


def parameters(model: Any, name: str) -> dict[str, Any]:
    """Collect the parameters of this name, in the model and all that it nests."""
    every = _parameters(model)
    return {key: value for key, value in every.items() if key.rpartition("__")[2] == name}


def _parameters(model: Any) -> dict[str, Any]:
    return model.get_params() if hasattr(model, "get_params") else {}
