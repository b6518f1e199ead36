"""CatBoost's models."""

import re
from collections.abc import Callable
from typing import Any

from hidimstat_ale._model.libraries.base import MEDIAN, Adapter, real_names

_ROUNDS = ("iterations", "n_estimators", "num_trees", "num_boost_round")  # aliases


class CatBoost(Adapter):
    wants_names = False

    def names(self) -> list[str] | None:
        return real_names(self.model.feature_names_, made_up="{}")

    def width(self) -> int:
        return len(self.model.feature_names_ or ())  # once loaded, its n_features_in_ is 0

    def categories(self) -> list[int]:
        return list(self.model.get_cat_feature_indices())

    def quantile(self) -> float | None:
        loss, _, settings = self.model.get_all_params().get("loss_function", "").partition(":")
        if loss not in ("Quantile", "MAE"):
            return None
        alpha = re.search(r"alpha=([^;]+)", settings)
        return float(alpha[1]) if alpha else MEDIAN

    def chosen_defaults(self) -> dict[str, Any]:
        is_given = {"eta", "learning_rate"} & set(self.model.get_params())
        return {} if is_given else {"learning_rate": self.model.learning_rate_}

    def size_parameters(self) -> dict[str, Any]:
        given, used = self.model.get_params(), self.model.get_all_params()
        if self.model.tree_count_ == used["iterations"] and not used["use_best_model"]:
            return {}
        return {
            next((name for name in _ROUNDS if name in given), "iterations"): self.model.tree_count_,
            "use_best_model": False,
            # Its default depends on the rounds.
            "leaf_estimation_iterations": used["leaf_estimation_iterations"],
        }

    def fit_arguments(self, example: Callable[[], Any]) -> dict[str, Any]:
        positions = self.categories()
        is_forgotten = positions and self.model.get_params().get("cat_features") is None
        return {"cat_features": positions} if is_forgotten else {}
