"""What a fitted model says about itself, through scikit-learn's conventions."""

from typing import Any

import numpy as np
from joblib import cpu_count
from sklearn.base import BaseEstimator, ClusterMixin, DensityMixin, RegressorMixin
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from hidimstat_ale._inputs.options import METHODS


def library(model: Any) -> str:
    return type(model).__module__.partition(".")[0]


def final_step(model: Any) -> Any:
    """Find the estimator that makes the predictions of a Pipeline or a parameter search."""
    if isinstance(model, Pipeline):
        return final_step(model[-1])
    return final_step(model.best_estimator_) if hasattr(model, "best_estimator_") else model


def describe(model: Any) -> str:
    if hasattr(model, "__name__"):
        return f"function {model.__name__}"
    outer, inner = type(model).__name__, type(final_step(model)).__name__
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
    # Estimators from elsewhere need not mark themselves as fitted.
    if isinstance(estimator, BaseEstimator) and library(estimator) == "sklearn":
        check_is_fitted(estimator)
    available = [name for name in METHODS if hasattr(estimator, name)]
    if not available:
        if not callable(estimator):
            raise TypeError(
                f"estimator must be a fitted model or a function of X, got "
                f"{type(estimator).__name__}, which has none of {', '.join(METHODS)}."
            )
        if method not in ("auto", "predict"):
            raise ValueError(f"A plain function has no {method}: leave method='predict'.")
        return estimator, "__call__"
    if method == "auto":
        scores = [name for name in available if name != "predict"]
        is_regressor = isinstance(final_step(estimator), RegressorMixin)
        method = "predict" if is_regressor or not scores else scores[0]
    if method not in available:
        raise ValueError(
            f"method={method!r} is not available: {describe(estimator)} has {', '.join(available)}."
        )
    if method == "predict" and isinstance(final_step(estimator), ClusterMixin | DensityMixin):
        raise TypeError(
            "estimator predicts cluster labels, which cannot be subtracted. Choose another "
            "method, or pass a function that returns numbers, such as its transform."
        )
    return estimator, method


def classes(model: Any) -> list[list[Any]] | None:
    """List a classifier's labels for each of its targets; None for any other model."""
    found = getattr(model, "classes_", None)
    if found is None or len(found) == 0:  # CatBoost's regressors have an empty list
        return None
    per_target = found if np.ndim(found[0]) else [found]
    return [np.asarray(labels).tolist() for labels in per_target]


def fitted_names(model: Any) -> list[str] | None:
    """List the columns seen at fit, unless the library made their names up."""
    if library(model) == "lightgbm" and hasattr(model, "feature_name"):
        found = model.feature_name()
    else:
        found = getattr(model, "feature_names_in_", getattr(model, "feature_names_", None))
    names = [] if found is None else [str(name) for name in found]
    made_up = all(name in (str(at), f"Column_{at}") for at, name in enumerate(names))
    return None if made_up else names


def parameters(model: Any, name: str) -> dict[str, Any]:
    """Collect the parameters of this name, in the model and all that it nests."""
    every = model.get_params() if hasattr(model, "get_params") else {}
    return {key: value for key, value in every.items() if key.rpartition("__")[2] == name}


def limit_jobs(model: Any, threads: int) -> None:
    """Cap the model's own parallelism. Call this only on a copy."""
    nested = model.get_params().values() if hasattr(model, "get_params") else ()
    for part in (model, final_step(model), *nested):
        if isinstance(part, BaseEstimator) and own_jobs(part) > threads:
            part.set_params(n_jobs=threads)


def own_jobs(model: Any) -> int:
    """Count the threads that a model's ``n_jobs`` asks for."""
    n_jobs = getattr(model, "n_jobs", 1)
    if not n_jobs:
        n_jobs = -1 if library(model) in ("lightgbm", "xgboost") else 1
    return int(n_jobs if n_jobs > 0 else max(1, cpu_count() + 1 + n_jobs))
