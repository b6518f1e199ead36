"""One adapter for each library with conventions of its own. None imports its library at load."""

from typing import Any

from hidimstat_ale._model.libraries.base import Adapter, package_of
from hidimstat_ale._model.libraries.catboost import CatBoost
from hidimstat_ale._model.libraries.lightgbm import LightGBM
from hidimstat_ale._model.libraries.scikit_learn import ScikitLearn
from hidimstat_ale._model.libraries.statsmodels import Statsmodels
from hidimstat_ale._model.libraries.xgboost import XGBoost

__all__ = ["Adapter", "adapter", "package_of"]

_BY_PACKAGE: dict[str, type[Adapter]] = {
    "catboost": CatBoost,
    "lightgbm": LightGBM,
    "statsmodels": Statsmodels,
    "xgboost": XGBoost,
}


def adapter(model: Any) -> Adapter:
    """Choose by the model's class and its bases. Any other model is taken as scikit-learn's are."""
    for kind in type(model).__mro__:
        if found := _BY_PACKAGE.get(package_of(kind)):
            return found(model)
    return ScikitLearn(model)
