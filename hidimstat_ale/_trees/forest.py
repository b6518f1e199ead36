"""The trees of any library in one flat form, and the way from their sums to the model's outputs.

A *raw score* is the sum of the leaves that a row reaches, before any link function.
"""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import special

from hidimstat_ale._model.model import Model
from hidimstat_ale._trees.coverage import NotCoveredError, TreeModel
from hidimstat_ale._types import Array

MISSING_LEFT, MISSING_RIGHT, CATEGORICAL = range(3)
NODE = np.dtype(
    [
        ("threshold", "f8"),  # a number goes right above it
        ("children", "i4", 2),  # a leaf is stored as ~index
        ("feature", "i4"),  # the column that is compared; -1 in a leaf
        ("rule", "i4"),
        ("table", "i8"),  # where a categorical split's part of ``directions`` starts
    ]
)
_CATEGORICAL_NODE = 2  # in treelite's serialization format
_LINKS: dict[str, Any] = {
    "identity": lambda raw_scores: raw_scores,
    "exponential": np.exp,
    "sigmoid": special.expit,
    "softmax": partial(special.softmax, axis=-1),
}


class Trees(NamedTuple):
    """The arrays that the kernel walks."""

    nodes: Array
    roots: Array  # (trees,)
    leaves: Array  # (values per leaf, nodes)
    first_outputs: Array  # (trees,): the raw score that a leaf's first value adds to
    directions: Array = np.zeros(0, dtype=bool)  # whether each category of each split goes right


@dataclass(frozen=True, eq=False)
class Forest:
    """A model's trees, and how its library treats what goes in and what comes out."""

    trees: Trees
    base: Array  # the raw scores before any tree
    link: str = "identity"
    link_scale: float = 1.0
    tolerance: float = 1e-10  # relative to the response, for how the library adds the trees up
    # By column of the model's input: the codes that splits name, in the order of ``directions``.
    split_codes: dict[int, Array] = field(default_factory=dict)

    def on_used_columns(self) -> tuple[Self, Array]:
        """Renumber the columns that any split reads; also give their old positions."""
        nodes = self.trees.nodes
        is_used = np.bincount(nodes["feature"] + 1, minlength=2)[1:] > 0  # past the leaves' -1
        is_used[0] = True  # so that trees with no split still have a column
        if is_used.all():
            return self, np.flatnonzero(is_used)
        nodes = nodes.copy()
        is_split = nodes["feature"] >= 0
        renumbered = np.cumsum(is_used) - 1
        nodes["feature"][is_split] = renumbered[nodes["feature"][is_split]]
        trees = self.trees._replace(nodes=nodes)
        return replace(self, trees=trees), np.flatnonzero(is_used)


def join_trees(
    sizes: Array, left: Array, right: Array, feature: Array, threshold: Array, missing_left: Array
) -> tuple[Array, Array]:
    """Number the nodes of all trees together; return them and each tree's root.

    ``sizes`` counts the nodes of each tree. The other arrays list all nodes, tree after tree.
    """
    starts = np.cumsum(sizes) - sizes
    offsets = np.repeat(starts, sizes)
    is_leaf = left < 0
    references = np.arange(len(left), dtype=np.int32)
    np.invert(references, out=references, where=is_leaf)
    nodes = np.zeros(len(left), dtype=NODE)
    nodes["children"][:, 0] = references[left + offsets]
    nodes["children"][:, 1] = references[right + offsets]
    nodes["threshold"] = threshold
    nodes["feature"] = np.where(is_leaf, -1, feature)
    nodes["rule"] = np.where(missing_left, MISSING_LEFT, MISSING_RIGHT)
    return nodes, references[starts]


def from_treelite(model: Any, *, goes_right_at_threshold: bool = False) -> Forest:
    """Read the trees that treelite has imported from a boosting library."""
    header = model.get_header_accessor().get_field
    accessors = [model.get_tree_accessor(at) for at in range(model.num_tree)]

    def joined(name: str) -> Array:
        return np.concatenate([tree.get_field(name) for tree in accessors])

    link = header("postprocessor")
    if link not in _LINKS:
        raise NotCoveredError(f"its link function, {link}, is not covered")
    if header("leaf_vector_shape").prod() > 1:
        raise NotCoveredError("boosted trees with several values in a leaf are not covered")
    link_scale = float(header("sigmoid_alpha")[0]) if link == "sigmoid" else 1.0

    threshold = joined("threshold").astype(float)
    if goes_right_at_threshold:
        threshold = np.nextafter(threshold, -np.inf)
    lefts = [tree.get_field("cleft") for tree in accessors]
    nodes, roots = join_trees(
        sizes=np.array([len(left) for left in lefts]),
        left=np.concatenate(lefts),
        right=joined("cright"),
        feature=joined("split_index"),
        threshold=threshold,
        missing_left=joined("default_left"),
    )
    base = np.array(header("base_scores"), dtype=float)
    leaves = joined("leaf_value").astype(float)[None, :]
    if header("average_tree_output")[0]:
        leaves /= len(roots) / len(base)
    first_outputs = (header("target_id") + header("class_id")).astype(np.int32)
    trees = Trees(nodes, roots, leaves, first_outputs)

    splits = np.flatnonzero(joined("node_type") == _CATEGORICAL_NODE)
    if not len(splits):
        return Forest(trees, base, link, link_scale)
    lengths = (joined("category_list_end") - joined("category_list_begin")).astype(int)
    listed_go_right = joined("category_list_right_child").astype(bool)
    trees, split_codes = _with_categorical_splits(
        trees, splits, lengths[splits], joined("category_list"), listed_go_right
    )
    return Forest(trees, base, link, link_scale, split_codes=split_codes)


def _with_categorical_splits(
    trees: Trees, splits: Array, lengths: Array, listed: Array, listed_go_right: Array
) -> tuple[Trees, dict[int, Array]]:
    """Give each split a direction for each code of its column, then for other and for missing.

    ``listed`` holds the codes that the ``splits`` name, one split after the other, and ``lengths``
    counts them. Also returns all codes that are named in each column.
    """
    nodes = trees.nodes.copy()
    columns = nodes["feature"][splits]
    listing_nodes = np.repeat(splits, lengths)  # like ``listed``
    places = np.zeros(len(listed), dtype=int)  # of each listed code, among those of its column
    widths = np.zeros(len(splits), dtype=int)
    split_codes = {}
    for column in np.unique(columns).tolist():
        is_mine = nodes["feature"][listing_nodes] == column
        codes, places[is_mine] = np.unique(listed[is_mine], return_inverse=True)
        split_codes[column] = codes.astype(float)
        widths[columns == column] = len(codes) + 2

    ends = np.cumsum(widths)
    nodes["table"][splits] = ends - widths
    directions = np.repeat(~listed_go_right[splits], widths)
    directions[nodes["table"][listing_nodes] + places] = listed_go_right[listing_nodes]
    directions[ends - 1] = nodes["rule"][splits] == MISSING_RIGHT
    nodes["rule"][splits] = CATEGORICAL
    return trees._replace(nodes=nodes, directions=directions), split_codes


def all_outputs(raw_scores: Array, forest: Forest, parts: TreeModel, model: Model) -> Array:
    """Turn raw scores into all outputs, (rows, outputs). Class shares are still probabilities."""
    scores = raw_scores
    if model.method != "decision_function" and forest.link != "identity":
        scores = _LINKS[forest.link](raw_scores * forest.link_scale)
    for transformer in parts.target_transformers:
        restored = transformer.inverse_transform(scores)
        scores = np.array(restored, dtype=float).reshape(len(raw_scores), -1)
    if model.scale == "prediction":
        return scores
    if model.scale == "share":
        return np.hstack([1 - scores, scores]) if scores.shape[1] == 1 else scores
    return model.read(scores, len(raw_scores))
