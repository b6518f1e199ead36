"""LightGBM's ``Booster``, and its scikit-learn interface."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from hidimstat_ale._model.libraries.base import MEDIAN, Adapter, real_names

# Its aliases for the number of rounds, and for stopping before it.
_ROUNDS = (
    *("n_estimators", "num_iterations", "num_iteration", "n_iter", "max_iter", "num_trees"),
    *("num_tree", "num_rounds", "num_round", "nrounds", "num_boost_round"),
)
_STOPPING = ("early_stopping_rounds", "early_stopping_round", "early_stopping", "n_iter_no_change")


class LightGBM(Adapter):
    wants_names = False
    uses_openmp = True
    tree_families: ClassVar = {"lightgbm.LGBM": "lightgbm", "lightgbm.Booster": "lightgbm"}

    def __init__(self, model: Any) -> None:
        if "boosters" in vars(model):
            raise TypeError(
                "A CVBooster holds a model for each fold. Pass them with the folds' rows, as "
                "ALE.from_folds(cv.boosters, splits), or explain their mean: "
                "ALE(lambda X: np.mean(cv.predict(X), axis=0))."
            )
        super().__init__(model)
        self.is_native = hasattr(model, "model_to_string")

    @property
    def booster(self) -> Any:
        return self.model if self.is_native else self.model.booster_

    @cached_property
    def _saved(self) -> str:
        """The saved text has one spelling for all aliases, and outlives loading from a file."""
        return str(self.booster.model_to_string(num_iteration=1))

    def _setting(self, name: str) -> str:
        found = re.search(rf"^\[{name}: (.*)\]$", self._saved, re.MULTILINE)
        return found[1] if found else ""

    def names(self) -> list[str] | None:
        return real_names(self.booster.feature_name())

    def width(self) -> int:
        return int(self.booster.num_feature())

    def categories(self) -> list[int]:
        # Each feature has "[min:max]", "none" if it is constant, or its categories as "0:3:1".
        _, _, rest = self._saved.partition("\nfeature_infos=")
        line, _, _ = rest.partition("\n")
        return [at for at, info in enumerate(line.split()) if not info.startswith(("[", "none"))]

    def missing_code(self) -> float:
        is_zero = self._setting("zero_as_missing") == self._setting("use_missing") == "1"
        return 0.0 if is_zero else np.nan

    def quantile(self) -> float | None:
        objective = self._setting("objective")
        if objective == "quantile":
            return float(self._setting("alpha"))
        return MEDIAN if objective == "regression_l1" else None

    def size_parameters(self) -> dict[str, Any]:
        given, best = self.model.get_params(), self.model.best_iteration_
        n_rounds = self.booster.current_iteration()
        # With fewer rounds and no best one, it ran out of splits, as a refit may too.
        if not best and n_rounds <= self.booster.params["num_iterations"]:
            return {}
        rounds = {name: best or n_rounds for name in _ROUNDS if name in given}
        return rounds | {name: 0 for name in _STOPPING if name in given}

    def fit_arguments(self, example: Callable[[], Any]) -> dict[str, Any]:
        if self.model.get_params().get("categorical_feature") is not None:
            return {}
        dtypes = getattr(example(), "dtypes", ()) if self.booster.pandas_categorical else ()
        found_anyway = [  # it takes an ordered category as a number
            at
            for at, dtype in enumerate(dtypes)
            if isinstance(dtype, pd.CategoricalDtype) and not dtype.ordered
        ]
        positions = self.categories()
        return {} if positions == found_anyway else {"categorical_feature": positions}

    def count_trees(self) -> int:
        return int(self.booster.num_trees())
