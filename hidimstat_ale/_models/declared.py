"""What a fitted model declares about its columns: their names, number and categories."""

from collections import UserList
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    BaggingClassifier,
    BaggingRegressor,
    StackingClassifier,
    StackingRegressor,
    VotingClassifier,
    VotingRegressor,
)
from sklearn.feature_selection import SelectorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier, MultiOutputRegressor
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder

from hidimstat_ale._models import models

# For each column inside a model, the position of the column of X whose codes it holds, if any.
Origins = Sequence[int | None]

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
    return next(filter(None, map(_own_names, models.receivers(model))), None)


def _own_names(model: Any) -> list[str] | None:
    match models.built_on(model):
        case "lightgbm":
            found = _lightgbm_booster(model).feature_name()
        case "xgboost" if models.is_xgboost_booster(model):
            found = model.feature_names
        case "statsmodels":
            found = _statsmodels_columns(model)
        case _:
            found = getattr(model, "feature_names_in_", getattr(model, "feature_names_", None))
    names = [] if found is None else [str(name) for name in found]
    # After a fit on an array, CatBoost reports "0", "1", ... and LightGBM "Column_0", ...
    prefix = "" if models.built_on(model) == "catboost" else "Column_"
    are_made_up = names == [f"{prefix}{at}" for at in range(len(names))]
    return None if are_made_up else names


def _statsmodels_columns(results: Any) -> Any:
    model = getattr(results, "model", None)
    if model is None or getattr(model, "formula", None) is not None:
        return None  # a formula finds its own columns by name
    return getattr(model.data.orig_exog, "columns", None)


def _lightgbm_booster(model: Any) -> Any:
    return model if hasattr(model, "feature_name") else model.booster_


def fitted_width(model: Any) -> int | None:
    """Count the columns seen at fit, if the model tells."""
    for receiver in models.receivers(model):
        if models.is_xgboost_booster(receiver):
            return int(receiver.num_features())
        if width := getattr(receiver, "n_features_in_", None):
            return int(width)
    return len(fitted_names(model) or ()) or None


def categorical_columns(model: Any, n_columns: int) -> set[int]:
    """Find the columns that reach an encoder, or that a booster was told are categories."""
    found: set[int | None] = set()
    _follow_model(model, range(n_columns), found)
    return {position for position in found if position is not None}


def own_categories(model: Any) -> list[int]:
    """List the columns that a booster splits as categories, by their positions in its input."""
    match models.built_on(model):
        case "lightgbm":
            # Each feature has "[min:max]", "none" if it is constant, or its categories as "0:3:1".
            text = _lightgbm_booster(model).model_to_string(num_iteration=1)
            infos = text.partition("\nfeature_infos=")[2].partition("\n")[0].split()
            return [at for at, info in enumerate(infos) if not info.startswith(("[", "none"))]
        case "xgboost":
            booster = model if models.is_xgboost_booster(model) else model.get_booster()
            return [at for at, kind in enumerate(booster.feature_types or ()) if kind == "c"]
        case "catboost":
            return list(model.get_cat_feature_indices())
    mask = getattr(model, "is_categorical_", None)
    return [] if mask is None else np.flatnonzero(mask).tolist()


def _follow_model(model: Any, origins: Origins, found: set[int | None]) -> None:
    """Follow columns through a model, and add to ``found`` those taken as categories."""
    chain = models.layers(model)
    for layer in chain:
        origins = _follow_steps(layer.steps, origins, found)
    core = chain[-1].model
    found.update(origins[at] for at in own_categories(core) if at < len(origins))
    if isinstance(core, _ENSEMBLES):
        for member in core.estimators_:
            _follow_model(member, origins, found)
    elif isinstance(core, BaggingClassifier | BaggingRegressor):
        every = _padded(origins, core.n_features_in_)
        for member, columns in zip(core.estimators_, core.estimators_features_, strict=True):
            _follow_model(member, [every[at] for at in columns], found)
    elif isinstance(core, CalibratedClassifierCV):
        _follow_model(core.calibrated_classifiers_[0].estimator, origins, found)


def _follow_steps(steps: Sequence[Any], origins: Origins, found: set[int | None]) -> Origins:
    for step in steps:
        origins = _follow_step(step, origins, found) if len(origins) else origins
    return origins


def _follow_step(step: Any, origins: Origins, found: set[int | None]) -> Origins:
    """Give the origins of a transformer's output. Columns past their end have none."""
    if isinstance(step, FrozenEstimator):
        return _follow_step(step.estimator, origins, found)
    if isinstance(step, Pipeline):
        return _follow_steps([inner for _, inner in step.steps], origins, found)
    if isinstance(step, OneHotEncoder | TargetEncoder):
        found.update(origins)
        return []
    if isinstance(step, FeatureUnion):
        for _, branch in step.transformer_list:
            _follow_step(branch, origins, found)
        return []
    if isinstance(step, ColumnTransformer):
        return _follow_branches(step, _padded(origins, step.n_features_in_), found)
    if isinstance(step, SelectorMixin):
        return [at for at, is_kept in zip(origins, step.get_support(), strict=False) if is_kept]
    if isinstance(step, SimpleImputer):  # it drops a column that was always missing
        is_empty = pd.isna(step.statistics_)
        return [at for at, is_dropped in zip(origins, is_empty, strict=False) if not is_dropped]
    is_identity = isinstance(step, FunctionTransformer) and step.func is None
    if is_identity or isinstance(step, OrdinalEncoder) or step in (None, "passthrough"):
        return origins
    return []  # it may bin or mix its columns: an encoder after it says nothing about X


def _follow_branches(step: Any, origins: Origins, found: set[int | None]) -> Origins:
    """Follow the branches of a ColumnTransformer, whose outputs stand side by side."""
    positions = pd.Series(range(len(origins)), index=getattr(step, "feature_names_in_", None))
    outputs: list[int | None] = []
    for name, branch, columns in step.transformers_:
        place = step.output_indices_[name]
        if place.stop == place.start:
            continue
        inputs = [origins[at] for at in _select(positions, _plain(columns))]
        outputs += _padded(_follow_step(branch, inputs, found), place.stop - place.start)
    return outputs


def _select(positions: pd.Series, columns: Any) -> list[int]:
    """Resolve names, positions, a mask or a slice of either."""
    keys = [columns.start, columns.stop] if isinstance(columns, slice) else np.ravel(columns)
    by_name = any(isinstance(key, str) for key in keys)
    chosen = columns if isinstance(columns, slice) else keys
    return (positions.loc if by_name else positions.iloc)[chosen].tolist()


def _padded(origins: Origins, width: int) -> Origins:
    return [*origins, *[None] * width][:width]


def _plain(columns: Any) -> Any:
    """scikit-learn 1.6 keeps the remainder's columns in a list that warns whenever it is read."""
    return columns.data if isinstance(columns, UserList) else columns
