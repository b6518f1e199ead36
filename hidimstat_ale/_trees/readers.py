"""Read each library's trees, and its rules for casting and for categories.

scikit-learn's trees, forests and gradient boosting come first. Then LightGBM and XGBoost, native
or through their scikit-learn interfaces.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy, deepcopy
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import treelite
from sklearn.compose import ColumnTransformer
from sklearn.preprocessing import OrdinalEncoder

from hidimstat_ale._data.tables import FrameTable, Table
from hidimstat_ale._model.libraries.lightgbm import LightGBM
from hidimstat_ale._model.libraries.xgboost import XGBoost
from hidimstat_ale._trees.coverage import NotCoveredError, TreeModel
from hidimstat_ale._trees.forest import Forest, Trees, from_treelite, join_trees
from hidimstat_ale._types import ALL_ROWS, Array

_SINGLE_PRECISION = 2e-5  # of a sum of many trees


@dataclass(frozen=True, eq=False)
class InputRules:
    """How one model reads its input. The keys of the dicts are positions of columns."""

    dtype: Any = np.float64  # what the library casts to before it compares
    narrows: str = ""  # the kinds of array that it casts to float32 all the same
    absent: float = 0.0  # an entry that a sparse matrix does not store
    missing_code: float = np.nan  # a number that it reads as missing
    labels: dict[int, Any] = field(default_factory=dict)  # fitted categories, in order of code
    none_codes: dict[int, int] = field(default_factory=dict)  # where None is a category too
    refuses_unseen: bool = False  # else a label that was not fitted counts as missing


def read_forest(model: TreeModel) -> Forest:
    readers = {
        "tree": _read_averaged,
        "forest": _read_averaged,
        "boosting": _read_boosting,
        "histogram": _read_histogram,
        "lightgbm": _read_lightgbm,
        "xgboost": _read_xgboost,
    }
    with _or_not_covered():
        return readers[model.family](model)


def read_input_rules(model: TreeModel, example: Table) -> InputRules:
    """``example`` holds some rows, as the estimator with the trees gets them."""
    with _or_not_covered():
        match model.family:
            case "histogram":
                return _histogram_rules(model)
            case "lightgbm":
                return _lightgbm_rules(model, example)
            case "xgboost":
                return _xgboost_rules(model, example)
    return InputRules(np.float32)


@contextmanager
def _or_not_covered() -> Iterator[None]:
    try:
        yield
    except NotCoveredError:
        raise
    except Exception as error:  # treelite fails in many ways on a release newer than itself
        raise NotCoveredError(f"its trees could not be read ({error!r})") from error


def _read_averaged(model: TreeModel) -> Forest:
    if hasattr(model.core, "classes_") and model.core.n_outputs_ > 1:
        raise NotCoveredError("classifiers of several targets are not covered")
    members = getattr(model.core, "estimators_", [model.core])
    trees = _join(members, weight=1 / len(members))
    return Forest(trees, base=np.zeros(len(trees.leaves)))


def _read_boosting(model: TreeModel) -> Forest:
    core = model.core
    if core.init not in (None, "zero"):
        raise NotCoveredError("an init estimator is not covered")
    n_scores = core.estimators_.shape[1]
    trees = _join(core.estimators_.ravel(), weight=core.learning_rate)
    first_outputs = np.arange(len(trees.roots), dtype=np.int32) % n_scores
    trees = trees._replace(first_outputs=first_outputs)
    base = np.zeros(n_scores)
    if not hasattr(core, "classes_"):
        if core.init is None:
            base = base + core.init_.constant_.ravel()
        return Forest(trees, base)

    link_scale = 2.0 if core.loss == "exponential" else 1.0
    if core.init is None:  # it starts from the raw scores that give the classes' frequencies
        logs = np.log(core.init_.class_prior_)
        base = logs - logs.mean() if n_scores > 1 else np.diff(logs) / link_scale
    link = "softmax" if n_scores > 1 else "sigmoid"
    return Forest(trees, base, link, link_scale)


def _join(members: Any, weight: float) -> Trees:
    """Read ``tree_`` itself: treelite takes no single tree, and crashes on early stopping."""
    trees = [member.tree_ for member in members]

    def joined(name: str) -> Array:
        return np.concatenate([getattr(tree, name) for tree in trees])

    nodes, roots = join_trees(
        sizes=np.array([tree.node_count for tree in trees]),
        left=joined("children_left"),
        right=joined("children_right"),
        feature=joined("feature"),
        threshold=joined("threshold"),
        missing_left=joined("missing_go_to_left"),
    )
    values = joined("value").reshape(len(nodes), -1)
    leaves = np.multiply(weight, values.T, order="C")
    return Trees(nodes, roots, leaves, first_outputs=np.zeros(len(trees), dtype=np.int32))


def _read_histogram(model: TreeModel) -> Forest:
    core = model.core
    if core.is_categorical_ is not None:
        # treelite takes integer categories only, so it gets a copy whose encoder lists codes.
        core = copy(core)
        for name, part in vars(model.core).items():
            if isinstance(part, ColumnTransformer):
                setattr(core, name, deepcopy(part))
        encoder = _own_encoder(core)
        encoder.categories_ = [np.arange(len(labels)) for labels in encoder.categories_]
    forest = from_treelite(treelite.sklearn.import_model(core))
    if core.loss in ("poisson", "gamma"):  # older treelite leaves this link out
        return replace(forest, link="exponential")
    return forest


def _histogram_rules(model: TreeModel) -> InputRules:
    if model.core.is_categorical_ is None:
        return InputRules()
    positions = np.flatnonzero(model.core.is_categorical_).tolist()
    labels, none_codes = {}, {}
    for position, fitted in zip(positions, _own_encoder(model.core).categories_, strict=True):
        labels[position] = fitted[~pd.isna(fitted)]  # None and NaN come last
        for code, label in enumerate(fitted):
            if label is None:  # the encoder takes only NaN for missing
                none_codes[position] = code
    return InputRules(labels=labels, none_codes=none_codes)


def _own_encoder(core: Any) -> Any:
    """Find what gives codes to the categories inside a HistGradientBoosting model."""
    (columns,) = (part for part in vars(core).values() if isinstance(part, ColumnTransformer))
    parts = columns.named_transformers_.values()
    (encoder,) = (part for part in parts if isinstance(part, OrdinalEncoder))
    return encoder


def _read_lightgbm(model: TreeModel) -> Forest:
    booster = LightGBM(model.core).booster
    for option in ("linear_tree", "zero_as_missing", "pred_early_stop"):
        if booster.params.get(option):
            raise NotCoveredError(f"LightGBM's {option} is not covered")
    return from_treelite(treelite.frontend.from_lightgbm(booster))


def _lightgbm_rules(model: TreeModel, example: Table) -> InputRules:
    library = LightGBM(model.core)
    if isinstance(example, FrameTable):
        fitted = library.booster.pandas_categorical or []
        return InputRules(labels=dict(zip(_category_columns(example), fitted, strict=True)))
    # On their way through scikit-learn's checks, objects become float64.
    return InputRules(narrows="biuO" if library.is_native else "biu")


def _read_xgboost(model: TreeModel) -> Forest:
    library = XGBoost(model.core)
    booster = library.booster
    best = booster.attr("best_iteration")
    if best is not None and not library.is_native:  # a native booster predicts with all its trees
        booster = booster[: int(best) + 1]
    if "c" in (booster.feature_types or ()):
        saved = json.loads(booster.save_raw("json"))
        _saved_trees(saved).pop("cats", None)  # treelite refuses a model that stores its labels
        loaded = treelite.frontend.from_xgboost_json(json.dumps(saved))
    else:
        loaded = treelite.frontend.from_xgboost(booster)
    forest = from_treelite(loaded, goes_right_at_threshold=True)
    return replace(forest, tolerance=_SINGLE_PRECISION)


def _xgboost_rules(model: TreeModel, example: Table) -> InputRules:
    library, labels = XGBoost(model.core), {}
    if positions := _category_columns(example):
        saved = json.loads(library.booster.save_raw("json"))  # a slice of it has no labels
        stored = _saved_trees(saved).get("cats", {}).get("enc")
        for at in positions:
            given = example.entries(at, ALL_ROWS).cat.get_categories().to_list()
            labels[at] = _fitted_labels(stored[at], given) if stored else given
    code = float(np.float32(library.missing_code()))
    return InputRules(
        np.float32, absent=np.nan, missing_code=code, labels=labels, refuses_unseen=True
    )


def _saved_trees(saved: dict[str, Any]) -> dict[str, Any]:
    booster = saved["learner"]["gradient_booster"]
    return booster.get("gbtree", booster)["model"]  # DART holds a plain booster


def _fitted_labels(stored: dict[str, Any], given: list[Any]) -> list[Any]:
    """Read the labels that XGBoost has stored for a column, whose categories are ``given``."""
    if "offsets" not in stored:
        return list(stored["values"])
    text = np.array(stored["values"]).astype(np.uint8).tobytes()
    offsets = stored["offsets"]
    # From pandas it stores bytes but counts characters, which garbles all that follows a label
    # beyond ASCII. The same categories are garbled alike, so they keep their codes.
    given_offsets = [0, *accumulate(len(str(label)) for label in given)]
    if offsets == given_offsets and "".join(map(str, given)).encode().startswith(text):
        return given
    return [text[start:stop].decode() for start, stop in pairwise(offsets)]


def _category_columns(table: Table) -> list[int]:
    dtypes = table.data.schema.dtypes() if isinstance(table, FrameTable) else []
    return [at for at, dtype in enumerate(dtypes) if dtype in (nw.Categorical, nw.Enum)]
