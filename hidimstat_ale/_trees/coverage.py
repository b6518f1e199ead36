"""Which models the tree engine reads, and for which columns of X.

``take_apart`` finds the trees inside a model. ``trace`` follows each column that reaches them back
to the column of X that it comes from. Both read only the structure of the fitted model, and load
none of the engine's dependencies.
"""

import re
import sys
from collections.abc import Callable, Sequence
from copy import copy
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from sklearn import impute, preprocessing
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.feature_selection import SelectorMixin
from sklearn.frozen import FrozenEstimator

from hidimstat_ale._data.options import METHODS
from hidimstat_ale._data.tables import SparseTable
from hidimstat_ale._dataset import Data
from hidimstat_ale._model import wrappers
from hidimstat_ale._model.libraries import adapter, package_of
from hidimstat_ale._model.model import Model
from hidimstat_ale._model.wrappers import UNTRACED, ColumnWalk
from hidimstat_ale._types import Array

if TYPE_CHECKING:
    from hidimstat_ale._trees.engine import TreeEngine

# Predictions times trees at which calling the model takes about as long as the engine needs to
# start: in a process that has not loaded the kernel, and in one that has.
_WORK_OF_LOADING = 20_000_000
_WORK_OF_READING = 4_000_000

_WRAPPING_LIBRARIES = ("sklearn", "imblearn")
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


class NotCoveredError(Exception):
    """The engine cannot be sure of this model's answer on this data. The message says why."""


def open_trees(model: Model, data: Data, passes: float, call: Callable[..., Array]) -> "TreeEngine":
    """Open the engine if it covers the model, and if so many passes of ``predict`` repay it."""
    parts = take_apart(model.estimator, model.method)
    if isinstance(data.inputs, SparseTable):
        raise NotCoveredError("sparse input is not covered")
    if model.is_multilabel and model.scale == "share":
        raise NotCoveredError("the labels of a multilabel classifier are not covered")
    work = data.n_all_rows * passes * parts.count_trees()
    is_loaded = "hidimstat_ale._trees.kernel" in sys.modules
    if (
        work < (_WORK_OF_READING if is_loaded else _WORK_OF_LOADING)
        and data.options.engine == "auto"
    ):
        raise NotCoveredError("the job is too small")

    import numba

    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        raise NotCoveredError("NUMBA_DISABLE_JIT has switched off its compiler")
    from hidimstat_ale._trees.compiling import announced

    with announced(is_wanted=data.options.progress is not False):
        from hidimstat_ale._trees.engine import TreeEngine

    return TreeEngine(model, parts, data, call)


class TreeModel(NamedTuple):
    """A model taken apart, in the order in which a row passes through it."""

    steps: tuple[Any, ...]  # fitted transformers of X
    core: Any  # the estimator that holds the trees
    family: str
    target_transformers: tuple[Any, ...]  # their inverses turn its prediction into the model's

    def count_trees(self) -> int:
        return adapter(self.core).count_trees()


def take_apart(model: Any, method: str) -> TreeModel:
    """Find the trees inside all wrappers. Classes must match exactly: a subclass may differ."""
    *outer_layers, innermost = wrappers.layers(model)
    core = innermost.model
    family = adapter(core).tree_family()
    if family is None or _is_patched(core):
        raise NotCoveredError(
            f"{wrappers.describe(core)} is not covered, only scikit-learn's trees, forests and "
            "gradient boosting, LightGBM and XGBoost, and no subclass of them"
        )

    target_transformers: list[Any] = []
    for layer in outer_layers:
        wrapper = layer.model
        if package_of(type(wrapper)) not in _WRAPPING_LIBRARIES or _is_patched(wrapper):
            raise NotCoveredError(f"the wrapper {type(wrapper).__name__} is not covered")
        if type(wrapper) is TransformedTargetRegressor:
            target_transformers.insert(0, wrapper.transformer_)
        elif method in layer.alters:
            raise NotCoveredError(f"the {method} of {type(wrapper).__name__} is not covered")
    steps = wrappers.steps_before_core(outer_layers)
    return TreeModel(steps, core, family, tuple(target_transformers))


def _is_patched(model: Any) -> bool:
    return any(method in vars(model) for method in METHODS)


class Lineage(NamedTuple):
    """How the columns that the trees take depend on those of X."""

    sources: Array  # for each of them, the one column of X that it depends on, or UNTRACED
    obstacles: dict[int, str]  # columns of X that enter a step which may mix them, with its name


def trace(steps: Sequence[Any], n_columns: int) -> Lineage:
    """Follow the columns of X through the transformers in front of the trees."""
    walk = _DependenceWalk()
    sources = walk.through_steps(steps, np.arange(n_columns))
    if walk.obstacles and (sources is None or (sources == UNTRACED).all()):
        names = " or ".join(dict.fromkeys(walk.obstacles.values()))
        raise NotCoveredError(f"all that the trees see passes through {names}, which may mix them")
    assert sources is not None
    return Lineage(sources, walk.obstacles)


class _DependenceWalk(ColumnWalk):
    """Follow columns for as long as each is a function of one column of X alone.

    Only the steps that are known to keep them so are passed. Any other is an obstacle.
    """

    def __init__(self) -> None:
        self.obstacles: dict[int, str] = {}

    def may_open(self, step: Any, sources: Array) -> bool:
        if isinstance(step, ColumnTransformer) and not _takes(step, sources):
            return False
        return type(step) is FrozenEstimator or _is_unaltered(step)

    def through_transformer(self, step: Any, sources: Array) -> Array | None:
        if not hasattr(step, "transform"):  # "passthrough", or a sampler
            return sources
        if _is_unaltered(step):
            if isinstance(step, preprocessing.FunctionTransformer) and _is_elementwise(step):
                return sources
            if isinstance(step, (*_BY_COLUMN, SelectorMixin)) and _takes(step, sources):
                inputs = _named_inputs(step)
                if inputs is not None:
                    return sources[inputs]
        for source in sources[sources != UNTRACED].tolist():
            self.obstacles.setdefault(source, type(step).__name__)
        return None


def _is_unaltered(step: Any) -> bool:
    """Whether a transformer is its library's own: no subclass of the user's, and not patched."""
    return package_of(type(step)) in _WRAPPING_LIBRARIES and "transform" not in vars(step)


def _takes(step: Any, sources: Array) -> bool:
    """Whether a step was fitted on as many columns as have been followed to it."""
    return getattr(step, "n_features_in_", None) == len(sources)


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
