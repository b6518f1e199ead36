"""Which models the tree engine reads. This loads none of its dependencies."""

from typing import Any

from hidimstat_ale._engines.moves import NotCoveredError
from hidimstat_ale._inputs.models import library
from hidimstat_ale._inputs.options import METHODS
from hidimstat_ale._inputs.tables import SparseTable, Table

_FAMILIES = {
    ("sklearn", "DecisionTree"): "tree",
    ("sklearn", "ExtraTree"): "tree",
    ("sklearn", "RandomForest"): "forest",
    ("sklearn", "ExtraTrees"): "forest",
    ("sklearn", "GradientBoosting"): "boosting",
    ("sklearn", "HistGradientBoosting"): "histogram",
    ("lightgbm", "LGBM"): "lightgbm",
    ("xgboost", "XGB"): "xgboost",
}


def family(model: Any) -> str:
    """Match the exact class: a subclass may predict in its own way."""
    name = type(model).__name__
    found = _FAMILIES.get(
        (library(model), name.removesuffix("Regressor").removesuffix("Classifier"))
    )
    if found is None or any(method in vars(model) for method in METHODS):
        raise NotCoveredError(
            f"{name} is not covered, only scikit-learn's trees, forests and gradient boosting, "
            "LightGBM and XGBoost, and those neither subclassed nor wrapped"
        )
    return found


def count_trees(model: Any, table: Table) -> int:
    kind = family(model)
    if isinstance(table, SparseTable):
        raise NotCoveredError("sparse input is not covered")
    if kind == "lightgbm":
        return int(model.booster_.num_trees())
    if kind == "xgboost":
        return int(model.get_booster().num_boosted_rounds() * _trees_per_round(model))
    if kind == "histogram":
        return int(model.n_iter_ * model.n_trees_per_iteration_)
    return len(model.estimators_) * _trees_per_round(model) if kind != "tree" else 1


def _trees_per_round(model: Any) -> int:
    n_classes = len(getattr(model, "classes_", ()))
    return n_classes if n_classes > 2 and family(model) != "forest" else 1
