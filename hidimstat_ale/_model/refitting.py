"""Fit clones of the user's model on other rows."""

import inspect
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn import ensemble, get_config
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import KFold, PredefinedSplit, StratifiedKFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import TargetEncoder
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import has_fit_parameter

from hidimstat_ale._data.features import excerpt
from hidimstat_ale._data.options import is_integer, is_sequence
from hidimstat_ale._data.tables import Table
from hidimstat_ale._model import wrappers
from hidimstat_ale._model.fitted_schema import fitted_width, own_categories
from hidimstat_ale._model.model import Model
from hidimstat_ale._types import Array

_FORESTS = (
    ensemble.RandomForestRegressor,
    ensemble.RandomForestClassifier,
    ensemble.ExtraTreesRegressor,
    ensemble.ExtraTreesClassifier,
)
_CATEGORY_ARGUMENTS = {"lightgbm": "categorical_feature", "catboost": "cat_features"}
# The names that LightGBM and CatBoost take for the number of rounds, and for stopping before it.
_ROUNDS = (
    *("n_estimators", "iterations", "num_iterations", "num_iteration", "n_iter", "max_iter"),
    *("num_trees", "num_tree", "num_rounds", "num_round", "nrounds", "num_boost_round"),
)
_STOPPING = ("early_stopping_rounds", "early_stopping_round", "early_stopping", "n_iter_no_change")


class Refitter:
    """An unfitted clone of the model, with the rows that it learns from."""

    def __init__(self, model: Model, table: Table, y: Array, *, is_weighted: bool) -> None:
        """Refuse, before any work, a model or a target that refits cannot use."""
        fitted = model.estimator
        _check_refittable(fitted)
        if table.n_columns < (fitted_width(fitted) or 0):  # positions would shift
            raise ValueError(
                "uncertainty='refit' needs all columns of the fit, also those that the model drops."
            )
        _check_classes(model, y)
        template = _clone(fitted)
        template.set_params(**_size_parameters(fitted))
        self._model = replace(model, estimator=template)
        self._table, self._y = table, y
        self.is_forest = isinstance(wrappers.core(fitted), _FORESTS)
        self._weight_argument = _weight_argument(fitted) if is_weighted else None
        self._category_arguments = _category_arguments(model, table)
        self._group_arguments = _group_arguments(fitted)

    def fit(self, weights: Array, rng: np.random.Generator, clusters: Array | None) -> Model:
        """Fit a clone on the rows under these weights, (rows,); unweighted rows are copied."""
        estimator = _clone(self._model.estimator)
        _seed(estimator, rng, self._y)
        arguments: dict[str, Any] = dict(self._category_arguments)
        if self._weight_argument is None:
            rows = np.repeat(np.arange(len(weights)), weights.astype(int))
        else:
            rows = np.flatnonzero(weights)
            arguments[self._weight_argument] = weights[rows]
        for name in self._group_arguments:
            if clusters is None:
                raise ValueError("The model's cv splits by groups: pass them as clusters=.")
            arguments[name] = clusters[rows]
        batch = self._model.prepare(self._table.batch(rows, {}))
        try:
            estimator.fit(batch, self._y[rows], **arguments)
        except Exception as error:
            error.add_note("Raised while hidimstat_ale was refitting the model on a resample.")
            raise
        return replace(self._model, estimator=estimator)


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


def _size_parameters(model: Any) -> dict[str, Any]:
    """Give a booster that was stopped early, or trained further, the rounds that it predicts by."""
    *outer, core = wrappers.layers(model)
    match wrappers.built_on(core.model):
        case "lightgbm":
            parameters = _lightgbm_size(core.model)
        case "xgboost":
            parameters = _xgboost_size(core.model)
        case "catboost":
            parameters = _catboost_size(core.model)
        case _:
            return {}
    path = ""
    for layer in outer:
        holder = "regressor__" if hasattr(layer.model, "regressor_") else "estimator__"
        path += _prefix(layer.model) or holder
    return {path + name: value for name, value in parameters.items()}


def _lightgbm_size(model: Any) -> dict[str, Any]:
    given, n_rounds = model.get_params(), model.booster_.current_iteration()
    # With fewer rounds and no best one, it ran out of splits, as a refit may too.
    if not model.best_iteration_ and n_rounds <= model.booster_.params["num_iterations"]:
        return {}
    rounds = {name: model.best_iteration_ or n_rounds for name in _ROUNDS if name in given}
    return rounds | {name: 0 for name in _STOPPING if name in given}


def _xgboost_size(model: Any) -> dict[str, Any]:
    # load_model fills in the first two, and none of the others.
    is_filled_in = model.booster is not None and model.base_score is not None
    if is_filled_in and {model.n_estimators, model.max_depth, model.learning_rate} == {None}:
        raise TypeError(
            "uncertainty='refit' needs the settings that the model was trained with, and XGBoost's "
            "load_model restores none. Give them with set_params, n_estimators included, or use "
            "uncertainty='data'."
        )
    if hasattr(model, "best_iteration"):
        n_rounds = model.best_iteration + 1
        return {"n_estimators": n_rounds, "early_stopping_rounds": None, "callbacks": None}
    return {"n_estimators": model.get_booster().num_boosted_rounds()}


def _catboost_size(model: Any) -> dict[str, Any]:
    given, used = model.get_params(), model.get_all_params()
    if model.tree_count_ == used["iterations"] and not used["use_best_model"]:
        return {}
    rounds = next((name for name in _ROUNDS if name in given), "iterations")
    rate = "eta" if "eta" in given else "learning_rate"  # its default depends on the rounds
    return {rounds: model.tree_count_, rate: model.learning_rate_, "use_best_model": False}


def _seed(model: Any, rng: np.random.Generator, y: Array) -> None:
    """Seed all that is random in a clone and has no seed, so that ``random_state`` repeats it."""
    seeds = wrappers.parameters(model, "random_state")
    unseeded = [name for name, seed in seeds.items() if seed is None]
    model.set_params(**{name: int(rng.integers(2**31)) for name in unseeded})
    parameters = list(model.get_params().values())  # the clone's own copies
    for part in [model, *parameters]:
        if isinstance(part, TargetEncoder):
            _name_folds(part, y)
    for splitter in wrappers.parameters(model, "cv").values():
        _seed_splitter(splitter, rng)
    for name in "param_grid", "param_distributions":
        for candidate in _candidates(list(wrappers.parameters(model, name).values())):
            if hasattr(candidate, "fit") and not isinstance(candidate, type | FrozenEstimator):
                _seed(candidate, rng, y)
            elif hasattr(candidate, "get_n_splits"):
                _seed_splitter(candidate, rng)


def _seed_splitter(splitter: Any, rng: np.random.Generator) -> None:
    if getattr(splitter, "random_state", 0) is None and getattr(splitter, "shuffle", True):
        splitter.random_state = int(rng.integers(2**31))


def _name_folds(encoder: TargetEncoder, y: Array) -> None:
    """From scikit-learn 1.9 it shuffles with no seed of its own, so give it that splitter."""
    given = encoder.get_params()
    has_no_seed = given.get("random_state", "deprecated") == "deprecated"
    if has_no_seed and given.get("shuffle", True) and is_integer(encoder.cv):
        kind = type_of_target(y) if encoder.target_type == "auto" else encoder.target_type
        folds = KFold if kind == "continuous" else StratifiedKFold
        encoder.set_params(cv=folds(encoder.cv, shuffle=True))


def _candidates(grid: Any) -> Iterator[Any]:
    """Yield the values that a search tries, which ``get_params`` does not open."""
    if isinstance(grid, dict | list | tuple):
        for each in grid.values() if isinstance(grid, dict) else grid:
            yield from _candidates(each)
    else:
        yield grid


def _check_classes(model: Model, y: Array) -> None:
    """Refuse labels that would give the refitted models other outputs."""
    fitted = model.classes
    if fitted is None or y.size != len(y):
        return
    if model.is_multilabel:
        raise ValueError("y must have a column of 0 and 1 for each of the model's labels.")
    found = pd.unique(y.ravel()).tolist()
    lost = [label for label in fitted[0] if label not in found]
    has_strays = not set(found) <= set(fitted[0])
    if lost and not has_strays:
        raise ValueError(
            f"Refits need every class, but none of the {len(y):,} rows in use has "
            f"{excerpt(lost)}. Keep more rows, if subsample or sample_weight leave some out."
        )
    if has_strays:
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


def _group_arguments(model: Any) -> list[str]:
    """Name the arguments of ``fit`` by which groups reach the splitters that need them."""
    names, prefix = [], ""
    for layer in wrappers.layers(model):
        parts = {"": layer.model}
        if isinstance(layer.model, Pipeline):
            parts = {f"{name}__": step for name, step in layer.model.steps[:-1]}
        for step, part in parts.items():
            if get_routing_for_object(getattr(part, "cv", None)).consumes("split", ["groups"]):
                names.append(f"{prefix}{step}groups")
        prefix += _prefix(layer.model)
    return ["groups"] if names and _is_routing() else names


def _category_arguments(model: Model, table: Table) -> dict[str, list[int]]:
    """Repeat the categories that a booster was told of in ``fit``, which a clone forgets."""
    chain = wrappers.layers(model.estimator)
    booster = chain[-1].model
    name = _CATEGORY_ARGUMENTS.get(wrappers.built_on(booster) or "")
    if name is None or booster.get_params().get(name) is not None:
        return {}
    positions, found_anyway = own_categories(booster), []
    if name == "categorical_feature" and booster.booster_.pandas_categorical:
        batch = model.prepare(table.batch(np.arange(2), {}))
        for step in wrappers.steps_before_core(chain):
            batch = step.transform(batch)
        found_anyway = [  # LightGBM takes an ordered category as a number
            at
            for at, dtype in enumerate(getattr(batch, "dtypes", ()))
            if isinstance(dtype, pd.CategoricalDtype) and not dtype.ordered
        ]
    if positions == found_anyway:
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
