"""Read each library's trees, with its own rules for comparing, casting and categories."""

import json
from copy import deepcopy
from itertools import pairwise
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import treelite
from sklearn.preprocessing import OrdinalEncoder

from hidimstat_ale._engines.moves import NotCoveredError
from hidimstat_ale._engines.trees.coverage import family
from hidimstat_ale._engines.trees.forest import (
    CATEGORICAL,
    LINKS,
    MISSING_RIGHT,
    Forest,
    join_trees,
)
from hidimstat_ale._inputs.tables import FrameTable, Table
from hidimstat_ale._types import ALL_ROWS, Array

_CATEGORICAL_NODE = 2  # in treelite's serialization format


def read_forest(model: Any, table: Table) -> Forest:
    try:
        return _READERS[family(model)](model, table)
    except NotCoveredError:
        raise
    except Exception as error:  # treelite fails in many ways on a release newer than itself
        raise NotCoveredError(f"its trees could not be read ({error!r})") from error


def _read_averaged(model: Any, table: Table) -> Forest:
    if hasattr(model, "classes_") and model.n_outputs_ > 1:
        raise NotCoveredError("classifiers of several targets are not covered")
    members = getattr(model, "estimators_", [model])
    return _from_scikit_learn(members, 1 / len(members))


def _read_boosting(model: Any, table: Table) -> Forest:
    if model.init not in (None, "zero"):
        raise NotCoveredError("an init estimator is not covered")
    forest = _from_scikit_learn(model.estimators_.ravel(), model.learning_rate)
    n_margins = model.estimators_.shape[1]
    forest.first_outputs = np.arange(len(forest.roots), dtype=np.int32) % n_margins
    forest.base = np.zeros(n_margins)
    if hasattr(model, "classes_"):
        forest.link = "softmax" if n_margins > 1 else "sigmoid"
        forest.link_scale = 2.0 if model.loss == "exponential" else 1.0
        if model.init is None:
            logs = np.log(model.init_.class_prior_)
            forest.base += (
                logs - logs.mean() if n_margins > 1 else np.diff(logs) / forest.link_scale
            )
    elif model.init is None:
        forest.base += model.init_.constant_.ravel()
    return forest


def _from_scikit_learn(members: Any, weight: float) -> Forest:
    """Read ``tree_`` itself: treelite takes no single tree, and crashes on early stopping."""
    trees = [member.tree_ for member in members]
    names = ("children_left", "children_right", "feature", "threshold", "missing_go_to_left")
    fields = (np.concatenate([getattr(tree, name) for tree in trees]) for name in names)
    nodes, roots = join_trees(np.array([tree.node_count for tree in trees]), *fields)
    leaves = weight * np.concatenate([tree.value for tree in trees]).reshape(len(nodes), -1)
    first_outputs, base = np.zeros(len(trees), dtype=np.int32), np.zeros(leaves.shape[1])
    return Forest(nodes, roots, leaves, first_outputs, base, input_dtype=np.float32)


def _read_histogram(model: Any, table: Table) -> Forest:
    categories = {}
    if model.is_categorical_ is not None:
        # treelite takes integer categories only, so it gets a copy whose encoder lists codes.
        parts: dict[int, Any] = {}
        model = deepcopy(model, parts)
        encoders = [part for part in parts.values() if isinstance(part, OrdinalEncoder)]
        (encoder,) = (each for each in encoders if hasattr(each, "categories_"))
        positions = np.flatnonzero(model.is_categorical_).tolist()
        for position, labels in zip(positions, encoder.categories_, strict=True):
            categories[position] = labels[~pd.isna(labels)]
        encoder.categories_ = [np.arange(len(labels)) for labels in encoder.categories_]
    forest = _from_treelite(treelite.sklearn.import_model(model))
    forest.fitted_categories = categories
    if model.loss in ("poisson", "gamma"):  # older treelite leaves this link out
        forest.link = "exponential"
    return forest


def _read_lightgbm(model: Any, table: Table) -> Forest:
    booster = model.booster_
    for option in ("linear_tree", "zero_as_missing", "pred_early_stop"):
        if booster.params.get(option):
            raise NotCoveredError(f"LightGBM's {option} is not covered")
    forest = _from_treelite(treelite.frontend.from_lightgbm(booster))
    if isinstance(table, FrameTable):
        fitted = booster.pandas_categorical or []
        forest.fitted_categories = dict(zip(_category_columns(table), fitted, strict=True))
    elif table.data.dtype != np.float64:
        forest.input_dtype = np.float32
    return forest


def _read_xgboost(model: Any, table: Table) -> Forest:
    if model.missing is not None and not np.isnan(model.missing):
        raise NotCoveredError(f"XGBoost's missing={model.missing!r} is not covered")
    booster = model.get_booster()
    if (best := booster.attr("best_iteration")) is not None:
        booster = booster[: int(best) + 1]
    categories = {}
    if "c" in (booster.feature_types or ()):
        # treelite refuses a model that stores its category labels, so we take them out.
        saved = json.loads(booster.save_raw("json"))
        trees = saved["learner"]["gradient_booster"]
        stored = trees.get("gbtree", trees)["model"].pop("cats", {}).get("enc")
        for at in _category_columns(table):
            own = table.entries(at, ALL_ROWS).cat.get_categories()
            categories[at] = _xgboost_labels(stored[at]) if stored else own.to_list()
        loaded = treelite.frontend.from_xgboost_json(json.dumps(saved))
    else:
        loaded = treelite.frontend.from_xgboost(booster)
    forest = _from_treelite(loaded, strict=True)
    forest.fitted_categories = categories
    forest.input_dtype, forest.tolerance = np.float32, 2e-5
    return forest


def _xgboost_labels(stored: dict[str, Any]) -> list[Any]:
    if "offsets" not in stored:
        return list(stored["values"])
    text, offsets = np.array(stored["values"]).astype(np.uint8).tobytes(), stored["offsets"]
    return [text[start:stop].decode() for start, stop in pairwise(offsets)]


def _category_columns(table: Table) -> list[int]:
    dtypes = table.data.schema.dtypes() if isinstance(table, FrameTable) else []
    return [at for at, dtype in enumerate(dtypes) if dtype in (nw.Categorical, nw.Enum)]


def _from_treelite(model: Any, *, strict: bool = False) -> Forest:
    header = model.get_header_accessor().get_field
    trees = [model.get_tree_accessor(at) for at in range(model.num_tree)]

    def joined(name: str) -> Array:
        return np.concatenate([tree.get_field(name) for tree in trees])

    link = header("postprocessor")
    if link not in LINKS:
        raise NotCoveredError(f"its link function, {link}, is not covered")
    if header("leaf_vector_shape").prod() > 1:
        raise NotCoveredError("boosted trees with several values in a leaf are not covered")
    threshold = joined("threshold").astype(float)
    if strict:  # the library goes left below the threshold, and we at it too
        threshold = np.nextafter(threshold, -np.inf)
    lefts = [tree.get_field("cleft") for tree in trees]
    sizes = np.array([len(left) for left in lefts])
    nodes, roots = join_trees(
        sizes, np.concatenate(lefts), joined("cright"), joined("split_index"), threshold,
        joined("default_left"),
    )  # fmt: skip
    base = np.array(header("base_scores"), dtype=float)
    leaves = joined("leaf_value").astype(float)[:, None]
    if header("average_tree_output")[0]:
        leaves /= len(trees) / len(base)
    first_outputs = (header("target_id") + header("class_id")).astype(np.int32)
    forest = Forest(nodes, roots, leaves, first_outputs, base, link=link)
    if link == "sigmoid":
        forest.link_scale = float(header("sigmoid_alpha")[0])
    if len(splits := np.flatnonzero(joined("node_type") == _CATEGORICAL_NODE)):
        lengths = (joined("category_list_end") - joined("category_list_begin")).astype(int)
        listed_right = joined("category_list_right_child").astype(bool)
        _add_categorical_splits(
            forest, splits, lengths[splits], joined("category_list"), listed_right
        )
    return forest


def _add_categorical_splits(
    forest: Forest, splits: Array, lengths: Array, listed: Array, listed_right: Array
) -> None:
    """Give each split a direction for each category, then for other and for missing values."""
    features = forest.nodes["feature"][splits]
    owners = np.repeat(splits, lengths)
    places = np.zeros(len(listed), dtype=int)
    widths = np.zeros(len(splits), dtype=int)
    for feature in np.unique(features).tolist():
        mine = forest.nodes["feature"][owners] == feature
        known, places[mine] = np.unique(listed[mine], return_inverse=True)
        forest.split_categories[feature] = known.astype(float)
        widths[features == feature] = len(known) + 2
    forest.nodes["table"][splits] = np.cumsum(widths) - widths
    forest.directions = np.repeat(~listed_right[splits], widths)
    forest.directions[forest.nodes["table"][owners] + places] = listed_right[owners]
    forest.directions[np.cumsum(widths) - 1] = forest.nodes["rule"][splits] == MISSING_RIGHT
    forest.nodes["rule"][splits] = CATEGORICAL


_READERS = {
    "tree": _read_averaged,
    "forest": _read_averaged,
    "boosting": _read_boosting,
    "histogram": _read_histogram,
    "lightgbm": _read_lightgbm,
    "xgboost": _read_xgboost,
}
