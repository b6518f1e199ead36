"""The trees of any library in one flat form."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import special

from hidimstat_ale._types import Array

MISSING_LEFT, MISSING_RIGHT, CATEGORICAL = range(3)
NODE = np.dtype(
    [
        ("threshold", "f8"),  # a number goes right above it
        ("children", "i4", 2),  # a leaf is stored as ~index
        ("feature", "i4"),  # the column that is compared; negative in a leaf
        ("rule", "i4"),
        ("table", "i8"),  # where a categorical split's part of ``directions`` starts
    ]
)
LINKS: dict[str, Any] = {
    "identity": lambda margin: margin,
    "exponential": np.exp,
    "sigmoid": special.expit,
    "softmax": partial(special.softmax, axis=-1),
}


class Trees(NamedTuple):
    """The arrays that the kernel walks."""

    nodes: Array
    roots: Array  # (trees,)
    leaves: Array  # (values per leaf, nodes)
    first_outputs: Array  # (trees,): the margin that a tree's first leaf value adds to
    directions: Array = np.zeros(0, dtype=bool)  # whether each category of each split goes right


@dataclass(frozen=True, eq=False)
class Forest:
    """A model's trees, and how its library treats what goes in and what comes out."""

    trees: Trees
    base: Array  # the margins before any tree
    link: str = "identity"
    link_scale: float = 1.0
    tolerance: float = 1e-10  # relative to the response, for how the library adds the trees up
    # By column of the model's input: the codes that splits name, in the order of ``directions``.
    split_codes: dict[int, Array] = field(default_factory=dict)

    def on_used_columns(self) -> tuple[Self, Array]:
        """Renumber the columns that any split reads; also give their old positions."""
        nodes = self.trees.nodes.copy()
        is_split = nodes["feature"] >= 0
        is_used = np.bincount(nodes["feature"][is_split], minlength=1) > 0
        is_used[0] = True  # so that trees with no split still have a column
        renumbered = np.cumsum(is_used) - 1
        nodes["feature"][is_split] = renumbered[nodes["feature"][is_split]]
        return replace(self, trees=self.trees._replace(nodes=nodes)), np.flatnonzero(is_used)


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
