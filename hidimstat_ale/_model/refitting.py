"""Fit clones of the user's model on other rows."""

import inspect
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn import get_config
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
from hidimstat_ale._model.fitted_schema import fitted_width
from hidimstat_ale._model.libraries import adapter
from hidimstat_ale._model.model import Model
from hidimstat_ale._types import Array

_GRIDS = ("param_grid", "param_distributions")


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
        _repeat_choices(template, fitted, keeps_size=True)
        self._model = replace(model, estimator=template)
        self._table, self._y = table, y
        self.is_forest = adapter(wrappers.core(fitted)).is_forest
        self._weight_argument = _weight_argument(fitted) if is_weighted else None
        self._core_arguments = _core_arguments(model, table)
        self._group_arguments = _group_arguments(fitted)

    def fit(self, weights: Array, rng: np.random.Generator, clusters: Array | None) -> Model:
        """Fit a clone on the rows under these weights, (rows,); unweighted rows are copied."""
        estimator = _clone(self._model.estimator)
        _seed(estimator, rng, self._y)
        arguments: dict[str, Any] = dict(self._core_arguments)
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
    instead = "Fit the folds of a cross-validation yourself, and use ALE.from_folds."
    if not (hasattr(model, "fit") and hasattr(model, "get_params")):
        raise TypeError(f"{needs}, got {wrappers.describe(model)}. {instead}")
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
    """Clone as scikit-learn does, but let a constructor copy its arguments."""
    if isinstance(model, list | tuple):  # the steps of a Pipeline
        return type(model)(map(_clone, model))
    if isinstance(model, dict):  # the grid of a search
        return {name: _clone(value) for name, value in model.items()}
    try:
        return clone(model, safe=False)
    except RuntimeError:
        arguments = model.get_params(deep=False)
        return type(model)(**{name: _clone(value) for name, value in arguments.items()})


def _repeat_choices(unfitted: Any, fitted: Any, *, keeps_size: bool) -> set[str]:
    """Make a clone the same learner on fewer rows, by what the fit chose, at any depth.

    Where one part is fitted several times, as for each class, no one size stands for all.
    Returns the names of the parameters that were set.
    """
    if type(unfitted) is not type(fitted) or isinstance(fitted, FrozenEstimator):
        return set()
    library = adapter(fitted)
    if chosen := library.chosen_defaults() | (library.size_parameters() if keeps_size else {}):
        unfitted.set_params(**chosen)
    names = set(chosen)
    for name, own, is_only_fit in _fitted_parts(fitted):
        part = unfitted.get_params().get(name)
        inside = _repeat_choices(part, own, keeps_size=keeps_size and is_only_fit)
        names |= {f"{name}__{each}" for each in inside}
    if hasattr(fitted, "best_estimator_"):
        _repeat_in_search(unfitted, wrappers.core(fitted), names)
    return names


def _fitted_parts(model: Any) -> list[tuple[str, Any, bool]]:
    """List parameters that are models, each with a fit of it, and whether that is its only one."""
    if isinstance(model, Pipeline):
        return [(name, step, True) for name, step in model.steps[-1:]]
    if hasattr(model, "named_estimators_"):
        return [(name, member, True) for name, member in model.named_estimators_.items()]
    if members := wrappers.members(model):
        return [("estimator", members[0][0], False)]
    inner = wrappers.layers(model)[0].inner
    name = "regressor" if hasattr(model, "regressor_") else "estimator"
    return [] if inner is None else [(name, inner, True)]


def _repeat_in_search(search: Any, winner: Any, settled: set[str]) -> None:
    """Its grid would overrule the settled parameters, and may swap in another model."""
    for candidate in _candidates(search):
        _repeat_choices(candidate, winner, keeps_size=False)
    for name in _GRIDS:
        grids = getattr(search, name, [])
        for grid in [grids] if isinstance(grids, dict) else grids:
            for key in [key for key in grid if f"estimator__{key}" in settled]:
                del grid[key]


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
    for candidate in _candidates(model):
        if hasattr(candidate, "get_params") and not isinstance(candidate, type | FrozenEstimator):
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


def _candidates(model: Any) -> Iterator[Any]:
    """Yield the values that the searches in a model try, which ``get_params`` does not open."""
    for name in _GRIDS:
        yield from _leaves(wrappers.parameters(model, name))


def _leaves(grid: Any) -> Iterator[Any]:
    if isinstance(grid, dict | list | tuple):
        for each in grid.values() if isinstance(grid, dict) else grid:
            yield from _leaves(each)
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


def _core_arguments(model: Model, table: Table) -> dict[str, Any]:
    """Repeat what the core was told in ``fit``, such as its categories."""
    chain = wrappers.layers(model.estimator)

    def example() -> Any:
        batch = model.prepare(table.batch(np.arange(2), {}))
        for step in wrappers.steps_before_core(chain):
            batch = step.transform(batch)
        return batch

    prefix = "" if _is_routing() else "".join(_prefix(layer.model) for layer in chain)
    arguments = adapter(chain[-1].model).fit_arguments(example)
    return {prefix + name: value for name, value in arguments.items()}


def _prefix(model: Any) -> str:
    """A Pipeline wants the name of the step in an argument. Other wrappers hand it on as it is."""
    return f"{model.steps[-1][0]}__" if isinstance(model, Pipeline) else ""


def _takes_any_keyword(function: Any) -> bool:
    parameters = inspect.signature(function).parameters.values()
    return any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)


def _is_routing() -> bool:
    return bool(get_config()["enable_metadata_routing"])
