"""XGBoost's ``Booster``, and its scikit-learn interface."""

import json
from typing import Any, ClassVar

import numpy as np

from hidimstat_ale._model.libraries.base import MEDIAN, Adapter, real_names


class XGBoost(Adapter):
    wants_names = False
    gaps_are_missing = True
    uses_openmp = True
    tree_families: ClassVar = {"xgboost.XGB": "xgboost", "xgboost.Booster": "xgboost"}

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.is_native = hasattr(model, "inplace_predict")

    @property
    def booster(self) -> Any:
        return self.model if self.is_native else self.model.get_booster()

    def _settings(self, part: str) -> dict[str, Any]:
        return json.loads(self.booster.save_config())["learner"][part]

    def names(self) -> list[str] | None:
        return real_names(self.booster.feature_names)

    def width(self) -> int:
        return int(self.booster.num_features())

    def categories(self) -> list[int]:
        return [at for at, kind in enumerate(self.booster.feature_types or ()) if kind == "c"]

    def missing_code(self) -> float:
        code = getattr(self.model, "missing", None)  # a Booster leaves it to each DMatrix
        return np.nan if code is None else float(code)

    def check(self, method: str) -> None:
        if self.is_native and self._settings("objective")["name"] == "multi:softmax":
            raise TypeError(
                "A Booster with the objective 'multi:softmax' predicts class labels, which cannot "
                "be subtracted. Use 'multi:softprob', or pass a function that returns its margins."
            )

    def call(self, method: str, batch: Any) -> Any:
        if not self.is_native:
            return super().call(method, batch)
        from xgboost import DMatrix

        names = None if hasattr(batch, "columns") else self.model.feature_names
        return self.model.predict(DMatrix(batch, feature_names=names, enable_categorical=True))

    def quantile(self) -> float | None:
        objective = self._settings("objective")
        if objective["name"] != "reg:quantileerror":
            return MEDIAN if objective["name"] == "reg:absoluteerror" else None
        listed = objective["quantile_loss_param"]["quantile_alpha"].strip("[]()").split(",")
        return round(float(listed[0]), 7) if len(listed) == 1 else None  # it is kept as float32

    def size_parameters(self) -> dict[str, Any]:
        model = self.model
        if model.n_estimators is None and self._was_loaded():
            raise TypeError(
                "uncertainty='refit' needs the settings that the model was trained with, and "
                "XGBoost's load_model restores none. Give them with set_params, n_estimators "
                "included, or use uncertainty='data'."
            )
        if hasattr(model, "best_iteration"):
            n_rounds = model.best_iteration + 1
            return {"n_estimators": n_rounds, "early_stopping_rounds": None, "callbacks": None}
        # A forest has one round, whatever its n_estimators.
        n_rounds = self.booster.num_boosted_rounds()
        return {} if n_rounds == model.get_num_boosting_rounds() else {"n_estimators": n_rounds}

    def _was_loaded(self) -> bool:
        """``load_model`` fills in ``base_score``: as a list, and even if the fit estimated it."""
        score = self.model.base_score
        was_estimated = self._settings("learner_model_param")["boost_from_average"] == "1"
        is_filled_in = isinstance(score, list) or (score is not None and was_estimated)
        return is_filled_in and self.model.booster is not None

    def count_trees(self) -> int:
        n_classes = len(getattr(self.model, "classes_", ()))
        trees_per_round = n_classes if n_classes > 2 else 1
        return int(self.booster.num_boosted_rounds() * trees_per_round)
