"""scikit-learn's own estimators, and any model or function of no other known library."""

from numbers import Real
from typing import Any, ClassVar

import numpy as np
from sklearn import ensemble
from sklearn.base import BaseEstimator, ClusterMixin, DensityMixin, RegressorMixin
from sklearn.linear_model import QuantileRegressor
from sklearn.utils.validation import check_is_fitted

from hidimstat_ale._model.libraries.base import MEDIAN, Adapter, package_of, real_names

_FORESTS = (
    ensemble.RandomForestRegressor,
    ensemble.RandomForestClassifier,
    ensemble.ExtraTreesRegressor,
    ensemble.ExtraTreesClassifier,
)
_BOOSTING = (ensemble.GradientBoostingRegressor, ensemble.GradientBoostingClassifier)
_HISTOGRAM = (ensemble.HistGradientBoostingRegressor, ensemble.HistGradientBoostingClassifier)


class ScikitLearn(Adapter):
    tree_families: ClassVar = {
        "sklearn.DecisionTree": "tree",
        "sklearn.ExtraTree": "tree",
        "sklearn.RandomForest": "forest",
        "sklearn.ExtraTrees": "forest",
        "sklearn.GradientBoosting": "boosting",
        "sklearn.HistGradientBoosting": "histogram",
    }

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.is_forest = isinstance(model, _FORESTS)
        self.uses_openmp = isinstance(model, _HISTOGRAM)

    def names(self) -> list[str] | None:
        others = getattr(self.model, "feature_names_", None)
        return real_names(getattr(self.model, "feature_names_in_", others))

    def width(self) -> int | None:
        return getattr(self.model, "n_features_in_", None)

    def categories(self) -> list[int]:
        mask = getattr(self.model, "is_categorical_", None)
        return [] if mask is None else np.flatnonzero(mask).tolist()

    def missing_code(self) -> float:
        code = getattr(self.model, "missing_values", None)  # of an imputer
        return float(code) if isinstance(code, Real) else np.nan

    def check(self, method: str) -> None:
        model = self.model
        # Estimators from elsewhere need not mark themselves as fitted.
        if isinstance(model, BaseEstimator) and package_of(type(model)) == "sklearn":
            check_is_fitted(model)
        if method == "predict" and isinstance(model, ClusterMixin | DensityMixin):
            raise TypeError(
                "estimator predicts cluster labels, which cannot be subtracted. Choose another "
                "method, or pass a function that returns numbers, such as its transform."
            )
        is_pairwise = getattr(model, "decision_function_shape", None) == "ovo"
        if method == "decision_function" and is_pairwise and len(model.classes_) > 2:
            raise ValueError(
                "decision_function scores pairs of classes in this model. "
                "Set its decision_function_shape='ovr', or choose another method."
            )

    def quantile(self) -> float | None:
        model = self.model
        if isinstance(model, QuantileRegressor):
            return float(model.quantile)
        if not isinstance(model, RegressorMixin):
            return None
        loss = getattr(model, "loss", getattr(model, "criterion", None))
        if loss == "quantile":
            return getattr(model, "alpha" if isinstance(model, _BOOSTING) else "quantile", None)
        return MEDIAN if loss == "absolute_error" else None

    def chosen_defaults(self) -> dict[str, Any]:
        # "auto" stops early only above 10,000 rows.
        if isinstance(self.model, _HISTOGRAM) and self.model.early_stopping == "auto":
            return {"early_stopping": self.model.do_early_stopping_}
        return {}

    def size_parameters(self) -> dict[str, Any]:
        if isinstance(self.model, _HISTOGRAM) and self.model.do_early_stopping_:
            return {"max_iter": self.model.n_iter_, "early_stopping": False}
        if isinstance(self.model, _BOOSTING) and self.model.n_iter_no_change:
            return {"n_estimators": self.model.n_estimators_, "n_iter_no_change": None}
        return {}

    def count_trees(self) -> int:
        if isinstance(self.model, _HISTOGRAM):
            return int(self.model.n_iter_ * self.model.n_trees_per_iteration_)
        if isinstance(self.model, _BOOSTING):
            return int(self.model.estimators_.size)
        return len(self.model.estimators_) if self.is_forest else 1
