"""Trace each column that reaches the trees back to the column of X that it comes from.

This reads the structure of the fitted steps, and never looks at data.
"""

import re
from collections.abc import Sequence
from copy import copy
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import impute, preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion, Pipeline

from hidimstat_ale._engines.moves import NotCoveredError
from hidimstat_ale._models.models import library
from hidimstat_ale._types import Array

UNTRACED = -1
# Each of their outputs is a function of the one input that its name mentions.
_BY_COLUMN = (
    impute.MissingIndicator,
    impute.SimpleImputer,
    preprocessing.Binarizer,
    preprocessing.KBinsDiscretizer,
    preprocessing.MaxAbsScaler,
    preprocessing.MinMaxScaler,
    preprocessing.OneHotEncoder,
    preprocessing.OrdinalEncoder,
    preprocessing.PowerTransformer,
    preprocessing.QuantileTransformer,
    preprocessing.RobustScaler,
    preprocessing.SplineTransformer,
    preprocessing.StandardScaler,
    preprocessing.TargetEncoder,
)
_TAG = re.compile(r"<input (\d+)>")


class Lineage(NamedTuple):
    """How the columns that the trees take depend on those of X."""

    sources: Array  # for each of them, the one column of X that it depends on, or UNTRACED
    obstacles: dict[int, str]  # columns of X that enter a step which may mix them, with its name


def trace(steps: Sequence[Any], n_columns: int) -> Lineage:
    obstacles: dict[int, str] = {}
    sources = _through_all(steps, np.arange(n_columns), obstacles)
    if obstacles and (sources is None or (sources == UNTRACED).all()):
        names = " or ".join(dict.fromkeys(obstacles.values()))
        raise NotCoveredError(f"all that the trees see passes through {names}, which may mix them")
    assert sources is not None
    return Lineage(sources, obstacles)


def _through_all(steps: Sequence[Any], sources: Array, obstacles: dict[int, str]) -> Array | None:
    for step in steps:
        following = _through(step, sources, obstacles)
        if following is None:
            return None
        sources = following
    return sources


def _through(step: Any, sources: Array, obstacles: dict[int, str]) -> Array | None:
    """Give the sources of a step's outputs from those of its inputs.

    If the step is not known, add those to ``obstacles`` and return None.
    """
    if step is None or isinstance(step, str):  # "passthrough"
        return sources
    if type(step) is FrozenEstimator:
        return _through(step.estimator, sources, obstacles)
    if library(step) in ("sklearn", "imblearn") and "transform" not in vars(step):
        if isinstance(step, Pipeline):
            acting = [each for _, each in step.steps if not hasattr(each, "fit_resample")]
            return _through_all(acting, sources, obstacles)
        if isinstance(step, FeatureUnion):
            return _through_union(step, sources, obstacles)
        if isinstance(step, preprocessing.FunctionTransformer) and _is_elementwise(step):
            return sources
        fits = getattr(step, "n_features_in_", None) == len(sources)
        if fits and isinstance(step, ColumnTransformer):
            return _through_columns(step, sources, obstacles)
        if fits and isinstance(step, (*_BY_COLUMN, SelectorMixin)):
            inputs = _named_inputs(step)
            if inputs is not None:
                return sources[inputs]
    for source in sources[sources != UNTRACED].tolist():
        obstacles.setdefault(source, type(step).__name__)
    return None


def _is_elementwise(step: Any) -> bool:
    """Whether its function is the identity, or one such as ``numpy.log1p``."""
    is_ufunc = isinstance(step.func, np.ufunc) and step.func.nin == 1 and not step.kw_args
    return step.func is None or is_ufunc


def _named_inputs(step: Any) -> list[int] | None:
    """Find the input of each output, by having the step name its outputs after tagged inputs."""
    nameless = copy(step)
    vars(nameless).pop("feature_names_in_", None)  # or it would insist on those
    if isinstance(step, preprocessing.OneHotEncoder):
        nameless.feature_name_combiner = "concat"  # the user's own may not keep the tags
    tags = [f"<input {at}>" for at in range(step.n_features_in_)]
    found = [_TAG.findall(name) for name in nameless.get_feature_names_out(tags)]
    if any(len(mentioned) != 1 for mentioned in found):  # a label that looks like a tag
        return None
    return [int(at) for (at,) in found]


def _through_columns(step: Any, sources: Array, obstacles: dict[int, str]) -> Array:
    outputs = np.full(max(part.stop for part in step.output_indices_.values()), UNTRACED)
    is_left_over = np.ones(len(sources), dtype=bool)
    for name, transformer, columns in step.transformers_:
        inputs = np.flatnonzero(is_left_over) if name == "remainder" else _find(step, columns)
        is_left_over[inputs] = False
        part = step.output_indices_[name]
        if part.start < part.stop:  # else it is dropped
            traced = _through(transformer, sources[inputs], obstacles)
            outputs[part] = UNTRACED if traced is None else traced
    return outputs


def _find(step: Any, columns: Any) -> Array:
    """Turn any way of choosing columns for a ``ColumnTransformer`` into their positions."""
    positions = pd.Series(range(step.n_features_in_), getattr(step, "feature_names_in_", None))
    if isinstance(columns, slice):
        keys = [columns.start, columns.stop]
    else:
        columns = keys = list(columns) if np.ndim(columns) else [columns]
    by_name = any(isinstance(key, str) for key in keys)
    return (positions.loc[columns] if by_name else positions.iloc[columns]).to_numpy()


def _through_union(step: Any, sources: Array, obstacles: dict[int, str]) -> Array | None:
    parts = []
    for _, transformer in step.transformer_list:
        if transformer != "drop":
            parts.append(_through(transformer, sources, obstacles))
    traced = [part for part in parts if part is not None]
    return np.concatenate(traced) if len(traced) == len(parts) else None
