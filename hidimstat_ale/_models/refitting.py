"""Fit clones of the user's model on other rows."""

import inspect
from typing import Any

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import PredefinedSplit
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from hidimstat_ale._inputs.dataset import Dataset
from hidimstat_ale._inputs.features import Feature, excerpt
from hidimstat_ale._inputs.options import is_sequence
from hidimstat_ale._inputs.tables import SparseTable
from hidimstat_ale._models import wrappers
from hidimstat_ale._models.fitted_schema import own_categories
from hidimstat_ale._models.response import Response
from hidimstat_ale._types import Array

_CATEGORY_ARGUMENTS = {"lightgbm": "categorical_feature", "catboost": "cat_features"}


class Refitter:
    """An unfitted clone of the model, with the data that it learns from."""

    def __init__(self, response: Response, data: Dataset) -> None:
        """Refuse, before any work, a model or a target that refits cannot use."""
        model = response.model
        _check_refittable(model)
        self.template = _clone(model)
        self._response = response.of_another(self.template)
        self._data = data
        self._y = data.y()
        _check_classes(response, self._y, data)
        self._weight_argument = None if data.weights is None else _weight_argument(model)
        self._category_arguments = _category_arguments(model)

    @property
    def class_labels(self) -> list[Array]:
        """A classifier's label for each row, target by target; nothing for a regressor."""
        if not self._response.is_classifier:
            return []
        return list(self._y.reshape(len(self._y), -1).T)

    @property
    def features_with_levels(self) -> list[Feature]:
        """The features of which a clone may refuse a value that it has not seen."""
        if isinstance(self._data.table, SparseTable):
            return []  # encoders take no sparse input
        return self._data.used_features

    def fit(self, drawn: Array, stream: np.random.Generator) -> Any:
        """Fit a clone on the rows under these weights, (rows,); with no weights, on copies."""
        model = _clone(self.template)
        _seed(model, stream)
        arguments: dict[str, Any] = dict(self._category_arguments)
        if self._weight_argument is None:
            rows = np.repeat(np.arange(len(drawn)), drawn.astype(int))
        else:
            rows = np.flatnonzero(drawn)
            arguments[self._weight_argument] = drawn[rows] * self._data.weight_unit
        batch = self._response.prepare(self._data.table.batch(rows, {}))
        model.fit(batch, self._y[rows], **arguments)
        return model


def _check_refittable(model: Any) -> None:
    needs = "uncertainty='refit' needs an estimator that scikit-learn can clone and fit"
    if not (hasattr(model, "fit") and hasattr(model, "get_params")):
        raise TypeError(f"{needs}, got {wrappers.describe(model)}. Use uncertainty='data'.")
    if frozen := _frozen_predictors(model):
        raise TypeError(
            f"{needs}, got {wrappers.describe(frozen[0])}, which would learn nothing from other "
            "rows. Pass the model unfrozen, or use uncertainty='data'."
        )
    for folds in wrappers.parameters(model, "cv").values():
        if is_sequence(folds) or isinstance(folds, PredefinedSplit) or folds == "prefit":
            raise TypeError(
                "uncertainty='refit' fits on other rows, but the model's cv is 'prefit' or lists "
                "fixed rows. Give it a splitter such as KFold, or use uncertainty='data'."
            )


def _frozen_predictors(model: Any) -> list[Any]:
    """Find predictors that a clone would not fit. A frozen transformer is part of the recipe."""
    if _clone(model) is model:
        return [model]
    transformers = wrappers.steps_before_core(wrappers.layers(model))
    steps = [id(step) for step in transformers]
    return [
        part
        for part in wrappers.parts(model)
        if isinstance(part, FrozenEstimator) and hasattr(part, "predict") and id(part) not in steps
    ]


def _clone(model: Any) -> Any:
    """Clone as scikit-learn does, but let a constructor copy its arguments, as CatBoost's does."""
    if isinstance(model, list | tuple):  # the steps of a Pipeline
        return type(model)(map(_clone, model))
    try:
        return clone(model, safe=False)
    except RuntimeError:
        arguments = model.get_params(deep=False)
        return type(model)(**{name: _clone(value) for name, value in arguments.items()})


def _seed(model: Any, stream: np.random.Generator) -> None:
    """Seed all that is random in a clone and has no seed, so that ``random_state`` repeats it."""
    seeds = wrappers.parameters(model, "random_state")
    unseeded = [name for name, seed in seeds.items() if seed is None]
    model.set_params(**{name: int(stream.integers(2**31)) for name in unseeded})
    for splitter in wrappers.parameters(model, "cv").values():  # the clone's own copies
        if getattr(splitter, "random_state", 0) is None and getattr(splitter, "shuffle", True):
            splitter.random_state = int(stream.integers(2**31))


def _check_classes(response: Response, y: Array, data: Dataset) -> None:
    """Refuse labels that would give the refitted models other outputs."""
    fitted = wrappers.classes(response.model)
    if fitted is None or y.size != len(y):
        return
    if response.is_multilabel:
        raise ValueError("y must have a column of 0 and 1 for each of the model's labels.")
    found = pd.unique(y.ravel()).tolist()
    lost = [label for label in fitted[0] if label not in found]
    has_strays = not set(found) <= set(fitted[0])
    if lost and data.n_left_out and not has_strays:
        raise ValueError(
            f"Refits need every class, but none of the {data.n_rows:,} rows that subsample and "
            f"sample_weight leave has {excerpt(lost)}. Keep more rows."
        )
    if lost or has_strays:
        raise ValueError(
            f"y must hold the model's classes, {excerpt(fitted[0])}, but holds {excerpt(found)}."
        )


def _weight_argument(model: Any) -> str:
    """Name the argument of ``fit`` by which the user's own call would pass weights."""
    if _is_routing():
        return "sample_weight"  # each part has requested or declined it
    prefix = ""
    for layer in wrappers.layers(model):
        if has_fit_parameter(layer.model, "sample_weight"):
            break
        if not _takes_any_keyword(layer.model.fit):
            raise TypeError(
                f"uncertainty='refit' cannot pass sample_weight to {type(layer.model).__name__}"
                ".fit. Repeat the rows instead, or use uncertainty='data'."
            )
        prefix += _prefix(layer.model)
    return f"{prefix}sample_weight"


def _category_arguments(model: Any) -> dict[str, list[int]]:
    """Repeat the categories that a booster was told of in ``fit``, which a clone forgets."""
    chain = wrappers.layers(model)
    booster = chain[-1].model
    name = _CATEGORY_ARGUMENTS.get(wrappers.built_on(booster) or "")
    if name is None or booster.get_params().get(name) is not None:
        return {}
    positions = own_categories(booster)
    by_dtype = booster.booster_.pandas_categorical if name == "categorical_feature" else None
    if len(positions) <= len(by_dtype or ()):  # none, or LightGBM finds them again by itself
        return {}
    prefix = "" if _is_routing() else "".join(_prefix(layer.model) for layer in chain)
    return {prefix + name: positions}


def _prefix(model: Any) -> str:
    """A Pipeline wants the name of the step in an argument. Other wrappers hand it on as it is."""
    return f"{model.steps[-1][0]}__" if isinstance(model, Pipeline) else ""


def _takes_any_keyword(function: Any) -> bool:
    parameters = inspect.signature(function).parameters.values()
    return any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)


def _is_routing() -> bool:
    return bool(get_config()["enable_metadata_routing"])
