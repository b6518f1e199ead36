"""Read scikit-learn's trees, forests and gradient boosting."""

from copy import copy, deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import treelite
from sklearn.compose import ColumnTransformer
from sklearn.preprocessing import OrdinalEncoder

from hidimstat_ale._engines.moves import NotCoveredError
from hidimstat_ale._engines.trees.casting import InputRules
from hidimstat_ale._engines.trees.coverage import TreeModel
from hidimstat_ale._engines.trees.forest import Forest, Trees, join_trees
from hidimstat_ale._engines.trees.readers.imported import from_treelite
from hidimstat_ale._inputs.tables import Table


def read_averaged(model: TreeModel) -> Forest:
    if hasattr(model.core, "classes_") and model.core.n_outputs_ > 1:
        raise NotCoveredError("classifiers of several targets are not covered")
    members = getattr(model.core, "estimators_", [model.core])
    trees = _join(members, weight=1 / len(members))
    return Forest(trees, base=np.zeros(len(trees.leaves)))


def read_boosting(model: TreeModel) -> Forest:
    core = model.core
    if core.init not in (None, "zero"):
        raise NotCoveredError("an init estimator is not covered")
    n_margins = core.estimators_.shape[1]
    trees = _join(core.estimators_.ravel(), weight=core.learning_rate)
    trees = trees._replace(first_outputs=np.arange(len(trees.roots), dtype=np.int32) % n_margins)
    base = np.zeros(n_margins)
    if not hasattr(core, "classes_"):
        return Forest(trees, base if core.init == "zero" else base + core.init_.constant_.ravel())

    link_scale = 2.0 if core.loss == "exponential" else 1.0
    if core.init is None:  # it starts from the margins that give the classes' frequencies
        logs = np.log(core.init_.class_prior_)
        base = logs - logs.mean() if n_margins > 1 else np.diff(logs) / link_scale
    return Forest(trees, base, "softmax" if n_margins > 1 else "sigmoid", link_scale)


def _join(members: Any, weight: float) -> Trees:
    """Read ``tree_`` itself: treelite takes no single tree, and crashes on early stopping."""
    trees = [member.tree_ for member in members]
    names = ("children_left", "children_right", "feature", "threshold", "missing_go_to_left")
    fields = (np.concatenate([getattr(tree, name) for tree in trees]) for name in names)
    nodes, roots = join_trees(np.array([tree.node_count for tree in trees]), *fields)
    values = np.concatenate([tree.value for tree in trees]).reshape(len(nodes), -1)
    leaves = np.multiply(weight, values.T, order="C")
    return Trees(nodes, roots, leaves, first_outputs=np.zeros(len(trees), dtype=np.int32))


def read_histogram(model: TreeModel) -> Forest:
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


def histogram_rules(model: TreeModel, example: Table) -> InputRules:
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
