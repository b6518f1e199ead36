"""Read the trees that treelite has imported from a boosting library."""

from typing import Any

import numpy as np

from hidimstat_ale._engines.moves import NotCoveredError
from hidimstat_ale._engines.trees.forest import (
    CATEGORICAL,
    LINKS,
    MISSING_RIGHT,
    Forest,
    Trees,
    join_trees,
)
from hidimstat_ale._types import Array

_CATEGORICAL_NODE = 2  # in treelite's serialization format


def from_treelite(model: Any, *, goes_right_at_threshold: bool = False) -> Forest:
    header = model.get_header_accessor().get_field
    accessors = [model.get_tree_accessor(at) for at in range(model.num_tree)]

    def joined(name: str) -> Array:
        return np.concatenate([tree.get_field(name) for tree in accessors])

    link = header("postprocessor")
    if link not in LINKS:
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
