"""Fit clones of the user's model on other rows."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from hidimstat_ale._inputs import models
from hidimstat_ale._inputs.dataset import Dataset
from hidimstat_ale._inputs.features import excerpt
from hidimstat_ale._inputs.response import Response
from hidimstat_ale._types import Array


class Refitter:
    """An unfitted clone of the model, with the data that it learns from."""

    def __init__(self, response: Response, data: Dataset) -> None:
        """Refuse, before any work, a model or a target that refits cannot use."""
        self.template = _clone(response.model)
        self._response = response.of_another(self.template)
        self._data = data
        self._y = data.y()
        _check_classes(response.model, self._y)

    @property
    def class_labels(self) -> list[Array]:
        """A classifier's label for each row, target by target; nothing for a regressor."""
        if not is_classifier(self.template):
            return []
        return list(self._y.reshape(len(self._y), -1).T)

    def fit(self, drawn: Array, stream: np.random.Generator) -> Any:
        """Fit a clone on the rows under these weights, (rows,); with no weights, on copies."""
        model = clone(self.template)
        seeds = models.parameters(model, "random_state")
        unseeded = [name for name, seed in seeds.items() if seed is None]
        model.set_params(**{name: int(stream.integers(2**31)) for name in unseeded})
        arguments = {}
        if self._data.weights is None:
            rows = np.repeat(np.arange(len(drawn)), drawn.astype(int))
        else:
            rows = np.flatnonzero(drawn)
            arguments[_weight_argument(model)] = drawn[rows] * self._data.weight_unit
        batch = self._response.prepare(self._data.table.batch(rows, {}))
        model.fit(batch, self._y[rows], **arguments)
        return model


def _clone(model: Any) -> Any:
    if not (hasattr(model, "fit") and hasattr(model, "get_params")) or clone(model) is model:
        raise TypeError(
            "uncertainty='refit' needs an estimator that scikit-learn can clone and fit, "
            f"got {models.describe(model)}. Use uncertainty='data'."
        )
    return clone(model)


def _check_classes(model: Any, y: Array) -> None:
    """Refuse labels that would give the refitted models other outputs."""
    fitted = models.classes(model)
    if fitted is None or y.size != len(y):
        return
    if set(found := pd.unique(y.ravel()).tolist()) != set(fitted[0]):
        raise ValueError(
            f"y must hold the model's classes, {excerpt(fitted[0])}, but holds {excerpt(found)}."
        )


def _weight_argument(model: Any) -> str:
    if isinstance(model, Pipeline):
        return f"{model.steps[-1][0]}__{_weight_argument(model[-1])}"
    if not has_fit_parameter(model, "sample_weight"):
        raise TypeError(
            f"uncertainty='refit' cannot pass sample_weight to {type(model).__name__}.fit. "
            "Repeat the rows instead, or use uncertainty='data'."
        )
    return "sample_weight"
