"""Which models the tree engine reads. This loads none of its dependencies."""

from typing import Any, NamedTuple

from sklearn.compose import TransformedTargetRegressor

from hidimstat_ale._engines.moves import NotCoveredError
from hidimstat_ale._inputs.options import METHODS
from hidimstat_ale._models import models

_FAMILIES = {
    ("sklearn", "DecisionTree"): "tree",
    ("sklearn", "ExtraTree"): "tree",
    ("sklearn", "RandomForest"): "forest",
    ("sklearn", "ExtraTrees"): "forest",
    ("sklearn", "GradientBoosting"): "boosting",
    ("sklearn", "HistGradientBoosting"): "histogram",
    ("lightgbm", "LGBM"): "lightgbm",
    ("lightgbm", "Booster"): "lightgbm",
    ("xgboost", "XGB"): "xgboost",
    ("xgboost", "Booster"): "xgboost",
}
_WRAPPING_LIBRARIES = ("sklearn", "imblearn")


class TreeModel(NamedTuple):
    """A model taken apart, in the order in which a row passes through it."""

    steps: tuple[Any, ...]  # fitted transformers of X
    core: Any  # the estimator that holds the trees
    family: str
    target_transformers: tuple[Any, ...]  # their inverses turn its prediction into the model's

    @property
    def is_native(self) -> bool:
        """Whether the core is a library's own booster, and not its scikit-learn interface."""
        return type(self.core).__name__ == "Booster"

    @property
    def booster(self) -> Any:
        """The native booster of LightGBM or XGBoost."""
        if self.is_native:
            return self.core
        return self.core.booster_ if self.family == "lightgbm" else self.core.get_booster()

    def count_trees(self) -> int:
        if self.family == "tree":
            return 1
        if self.family == "forest":
            return len(self.core.estimators_)
        if self.family == "boosting":
            return int(self.core.estimators_.size)
        if self.family == "histogram":
            return int(self.core.n_iter_ * self.core.n_trees_per_iteration_)
        if self.family == "lightgbm":
            return int(self.booster.num_trees())
        n_classes = len(getattr(self.core, "classes_", ()))
        return int(self.booster.num_boosted_rounds() * (n_classes if n_classes > 2 else 1))


def take_apart(model: Any, method: str) -> TreeModel:
    """Find the trees inside all wrappers. Classes must match exactly: a subclass may differ."""
    *wrappers, innermost = models.layers(model)
    core = innermost.model
    name = type(core).__name__
    stem = name.removesuffix("Regressor").removesuffix("Classifier")
    family = _FAMILIES.get((models.library(core), stem))
    if family is None or _is_patched(core):
        raise NotCoveredError(
            f"{models.describe(core)} is not covered, only scikit-learn's trees, forests and "
            "gradient boosting, LightGBM and XGBoost, and no subclass of them"
        )

    target_transformers: list[Any] = []
    for layer in wrappers:
        wrapper = layer.model
        if models.library(wrapper) not in _WRAPPING_LIBRARIES or _is_patched(wrapper):
            raise NotCoveredError(f"the wrapper {type(wrapper).__name__} is not covered")
        if type(wrapper) is TransformedTargetRegressor:
            target_transformers.insert(0, wrapper.transformer_)
        elif method in layer.alters:
            raise NotCoveredError(f"the {method} of {type(wrapper).__name__} is not covered")
    steps = tuple(step for layer in wrappers for step in layer.steps)
    return TreeModel(steps, core, family, tuple(target_transformers))


def _is_patched(model: Any) -> bool:
    return any(method in vars(model) for method in METHODS)
