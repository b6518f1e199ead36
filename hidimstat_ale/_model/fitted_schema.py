"""What a fitted model knows of its columns: their names, number and categories.

The columns of X are matched to these, so that the model gets them in the order of its fit. A model
may also tell that it predicts a quantile.
"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    BaggingClassifier,
    BaggingRegressor,
    GradientBoostingRegressor,
    StackingClassifier,
    StackingRegressor,
    VotingClassifier,
    VotingRegressor,
)
from sklearn.feature_selection import SelectorMixin
from sklearn.impute import SimpleImputer
from sklearn.linear_model import QuantileRegressor
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier, MultiOutputRegressor
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder

from hidimstat_ale._data.features import excerpt
from hidimstat_ale._data.tables import Table
from hidimstat_ale._model import wrappers
from hidimstat_ale._model.wrappers import UNTRACED, ColumnWalk, padded
from hidimstat_ale._types import Array

_MEDIAN = 0.5
_ENSEMBLES = (  # their ``estimators_`` all take the ensemble's own columns
    AdaBoostClassifier,
    AdaBoostRegressor,
    VotingClassifier,
    VotingRegressor,
    StackingClassifier,
    StackingRegressor,
    OneVsOneClassifier,
    OneVsRestClassifier,
    MultiOutputClassifier,
    MultiOutputRegressor,
)


def fitted_names(model: Any) -> list[str] | None:
    """List the columns seen at fit, unless the library made their names up."""
    for receiver in wrappers.receivers(model):
        if names := _own_names(receiver):
            return names
    return None


def _own_names(model: Any) -> list[str] | None:
    match wrappers.built_on(model):
        case "lightgbm":
            found = _lightgbm_booster(model).feature_name()
        case "xgboost" if wrappers.is_xgboost_booster(model):
            found = model.feature_names
        case "statsmodels":
            found = _statsmodels_columns(model)
        case _:
            found = getattr(model, "feature_names_in_", getattr(model, "feature_names_", None))
    names = [] if found is None else [str(name) for name in found]
    # After a fit on an array, CatBoost reports "0", "1", ... and LightGBM "Column_0", ...
    prefix = "" if wrappers.built_on(model) == "catboost" else "Column_"
    are_made_up = names == [f"{prefix}{at}" for at in range(len(names))]
    return None if are_made_up else names


def _statsmodels_columns(results: Any) -> Any:
    model = getattr(results, "model", None)
    if model is None or _formula(results) is not None:
        return None  # a formula finds its own columns by name
    return getattr(model.data.orig_exog, "columns", None)


def _lightgbm_booster(model: Any) -> Any:
    return model if hasattr(model, "feature_name") else model.booster_


def fitted_width(model: Any) -> int | None:
    """Count the columns seen at fit, if the model tells."""
    for receiver in wrappers.receivers(model):
        if wrappers.is_xgboost_booster(receiver):
            return int(receiver.num_features())
        if width := getattr(receiver, "n_features_in_", None):
            return int(width)
    names = fitted_names(model)
    return len(names) if names else None


def order_of_fit(
    table: Table, array_names: list[str] | None, model: Any, spare: set[int]
) -> list[int]:
    """Find the positions of the columns that the model takes, in the order that it takes them.

    The ``spare`` columns hold a target, weights or clusters. A model that knows no names does
    without them if that leaves as many columns as it was fitted on.
    """
    by_name = _match_names(table, array_names, model)
    if by_name is not None:
        return by_name
    every = list(range(table.n_columns))
    width = fitted_width(model)
    if width is None or width == len(every):
        order = every
    elif width == len(every) - len(spare):
        order = [at for at in every if at not in spare]
    else:
        raise ValueError(f"X has {len(every)} columns, but the model was fitted on {width}.")
    for at, value in _constants(model).items():
        if at < len(order) and not np.all(table.column(order[at]).values == value):
            raise ValueError(
                f"The model was fitted with the constant {value:g} in column {at}, but X has other "
                "values there. Pass the columns of the fit, such as add_constant(X)."
            )
    return order


def _constants(model: Any) -> dict[int, float]:
    """Give, by position, the constant columns that a statsmodels model expects in X."""
    if wrappers.built_on(model) != "statsmodels" or _formula(model) is not None:
        return {}
    data: Any = getattr(getattr(model, "model", None), "data", None)
    if getattr(data, "exog", None) is None or getattr(data, "const_idx", None) is None:
        return {}
    column = data.exog[:, data.const_idx]
    return {int(data.const_idx): float(column[0])} if np.ptp(column) == 0 else {}


def _formula(model: Any) -> Any:
    if wrappers.built_on(model) != "statsmodels":
        return None
    return getattr(getattr(model, "model", None), "formula", None)


def ignored_columns(model: Any, table: Table) -> set[int]:
    """Find the columns that the model is given, but that its formula or first step leaves out."""
    kept = wrappers.columns_kept(model)
    if kept is not None and table.n_columns == fitted_width(model):
        return set(range(table.n_columns)) - set(kept)
    formula = _formula(model)
    if not isinstance(formula, str):
        return set()
    terms = formula.partition("~")[2]
    if re.search(r"(?<![\w)\]])\.(?!\w)", terms):  # a lone dot stands for all columns
        return set()
    patterns = (rf"(?<!\w){re.escape(str(label))}(?!\w)" for label in table.labels or ())
    return {at for at, pattern in enumerate(patterns) if not re.search(pattern, terms)}


def _match_names(table: Table, array_names: list[str] | None, model: Any) -> list[int] | None:
    """Find each column by its name at fit; None if there is nothing to go by but positions."""
    labels = table.labels or array_names
    fitted = fitted_names(model)
    if fitted is None or labels is None:
        return None
    positions = _positions_by_spelling(labels)
    absent = [name for name in fitted if name not in positions]
    if not absent:
        return [positions[name] for name in fitted]
    kept = wrappers.columns_kept(model) if table.labels else None
    if kept and all(fitted[at] in positions for at in kept):
        return [positions[fitted[at]] for at in kept]

    # Other names may be only for display, as long as none is another column's name at fit.
    are_numbers = fitted == [str(at) for at in range(len(fitted))]
    goes_by_position = are_numbers or wrappers.built_on(model) == "statsmodels"
    # In a frame that has some names of the fit, another name is another column.
    constants = [fitted[at] for at in _constants(model)]  # known by their values
    is_renamed = len(absent) == len(fitted) or absent == constants
    may_rename = not table.labels or (goes_by_position and is_renamed)
    is_in_order = all(positions.get(name, at) == at for at, name in enumerate(fitted))
    if may_rename and is_in_order:
        return None
    raise ValueError(
        f"X is missing columns that the model was fitted on: {excerpt(absent)}. "
        f"It has {excerpt(labels)}."
    )


def _positions_by_spelling(labels: Sequence[Any]) -> dict[str, int]:
    """Key each position by the ways in which libraries store its label. The exact one wins."""
    positions = {}
    for at, label in enumerate(labels):
        positions[str(label).replace(" ", "_")] = at  # LightGBM
        if isinstance(label, tuple):
            positions[" ".join(map(str, label))] = at  # XGBoost, for a MultiIndex
    return positions | {str(label): at for at, label in enumerate(labels)}


def categorical_columns(model: Any, n_columns: int) -> set[int]:
    """Find the columns that reach an encoder, or that a booster was told are categories."""
    walk = _CategoryWalk()
    sources = np.arange(n_columns)
    kept = wrappers.columns_kept(model)
    if kept and len(kept) == n_columns:  # X may lack those that are dropped
        sources = np.full(max(kept) + 1, UNTRACED)
        sources[kept] = np.arange(n_columns)
    walk.through_model(model, sources)
    return walk.found - {UNTRACED}


def own_categories(model: Any) -> list[int]:
    """List the columns that a booster splits as categories, by their positions in its input."""
    match wrappers.built_on(model):
        case "lightgbm":
            # Each feature has "[min:max]", "none" if it is constant, or its categories as "0:3:1".
            text = _lightgbm_booster(model).model_to_string(num_iteration=1)
            _, _, rest = text.partition("\nfeature_infos=")
            line, _, _ = rest.partition("\n")
            infos = line.split()
            return [at for at, info in enumerate(infos) if not info.startswith(("[", "none"))]
        case "xgboost":
            booster = wrappers.xgboost_booster(model)
            return [at for at, kind in enumerate(booster.feature_types or ()) if kind == "c"]
        case "catboost":
            return list(model.get_cat_feature_indices())
    mask = getattr(model, "is_categorical_", None)
    return [] if mask is None else np.flatnonzero(mask).tolist()


class _CategoryWalk(ColumnWalk):
    """Follow columns for as long as they keep their codes, and note those taken as categories.

    The sources may stop short of a step's last outputs, such as an imputer's indicators.
    """

    def __init__(self) -> None:
        self.found: set[int] = set()

    def through_model(self, model: Any, sources: Array) -> None:
        chain = wrappers.layers(model)
        inputs = self.through_steps(wrappers.steps_before_core(chain), sources)
        if inputs is None:
            return
        core = chain[-1].model
        self.found.update(int(inputs[at]) for at in own_categories(core) if at < len(inputs))
        if isinstance(core, _ENSEMBLES):
            for member in core.estimators_:
                self.through_model(member, inputs)
        elif isinstance(core, BaggingClassifier | BaggingRegressor):
            inputs = padded(inputs, core.n_features_in_)
            for member, columns in zip(core.estimators_, core.estimators_features_, strict=True):
                self.through_model(member, inputs[columns])
        elif isinstance(core, CalibratedClassifierCV):
            self.through_model(core.calibrated_classifiers_[0].estimator, inputs)

    def through_union(self, step: Any, sources: Array) -> None:
        """Search the branches, but go no further: their sources do not tell their widths."""
        for _, branch in step.transformer_list:
            self.through_step(branch, sources)

    def through_transformer(self, step: Any, sources: Array) -> Array | None:
        if isinstance(step, OneHotEncoder | TargetEncoder):
            self.found.update(sources.tolist())
            return None
        if isinstance(step, SelectorMixin):
            is_kept = step.get_support()
            return padded(sources, len(is_kept))[is_kept]
        if isinstance(step, SimpleImputer):  # it drops a column that was always missing
            is_kept = ~pd.isna(step.statistics_)
            return padded(sources, len(is_kept))[is_kept]
        is_identity = isinstance(step, FunctionTransformer) and step.func is None
        if is_identity or isinstance(step, OrdinalEncoder) or step in (None, "passthrough"):
            return sources
        return None  # it may bin or mix its columns: an encoder after it says nothing about X


def predicted_quantile(model: Any) -> float | None:
    """Give the one quantile of the target that a model says it predicts; None for a mean.

    The least absolute error is at the median. A transformed target is taken to keep its order.
    """
    core = wrappers.core(model)
    match wrappers.built_on(core):
        case "lightgbm":
            return _lightgbm_quantile(core)
        case "xgboost":
            return _xgboost_quantile(core)
        case "catboost":
            return _catboost_quantile(core)
        case "statsmodels":
            return getattr(core, "q", None)
    return _sklearn_quantile(core)


def _lightgbm_quantile(model: Any) -> float | None:
    # The saved text has one spelling for all aliases, and outlives loading from a file.
    text = _lightgbm_booster(model).model_to_string(num_iteration=1)
    settings = dict(re.findall(r"^\[(objective|alpha): (.*)\]$", text, re.MULTILINE))
    if settings.get("objective") == "quantile":
        return float(settings["alpha"])
    return _MEDIAN if settings.get("objective") == "regression_l1" else None


def _xgboost_quantile(model: Any) -> float | None:
    objective = wrappers.xgboost_objective(model)
    if objective["name"] != "reg:quantileerror":
        return _MEDIAN if objective["name"] == "reg:absoluteerror" else None
    listed = objective["quantile_loss_param"]["quantile_alpha"].strip("[]()").split(",")
    return round(float(listed[0]), 7) if len(listed) == 1 else None  # it is kept as float32


def _catboost_quantile(model: Any) -> float | None:
    loss, _, settings = model.get_all_params().get("loss_function", "").partition(":")
    if loss not in ("Quantile", "MAE"):
        return None
    alpha = re.search(r"alpha=([^;]+)", settings)
    return float(alpha[1]) if alpha else _MEDIAN


def _sklearn_quantile(model: Any) -> float | None:
    if isinstance(model, QuantileRegressor):
        return float(model.quantile)
    if isinstance(model, VotingRegressor | BaggingRegressor | MultiOutputRegressor):
        quantiles = set(map(predicted_quantile, model.estimators_))
        return quantiles.pop() if len(quantiles) == 1 else None
    if not isinstance(model, RegressorMixin):
        return None
    loss = getattr(model, "loss", getattr(model, "criterion", None))
    if loss == "quantile":
        name = "alpha" if isinstance(model, GradientBoostingRegressor) else "quantile"
        return getattr(model, name, None)
    return _MEDIAN if loss == "absolute_error" else None
