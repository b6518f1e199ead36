"""The trees of any library in one flat form."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from hidimstat_ale._engines.moves import NotCoveredError
from hidimstat_ale._inputs.columns import Column
from hidimstat_ale._types import Array

MISSING_LEFT, MISSING_RIGHT, CATEGORICAL = range(3)
NODE = np.dtype(
    [
        ("threshold", "f8"),  # a number goes right above it
        ("children", "i4", 2),  # a leaf is stored as ~index
        ("feature", "i4"),
        ("rule", "i4"),
        ("table", "i8"),  # where a categorical split's part of ``directions`` starts
    ]
)
LINKS = {
    "identity": lambda margin: margin,
    "exponential": np.exp,
    "sigmoid": special.expit,
    "softmax": lambda margin: special.softmax(margin, axis=-1),
}


@dataclass(eq=False)
class Forest:
    nodes: Array
    roots: Array
    leaves: Array  # (nodes, values per leaf)
    first_outputs: Array  # the margin that each tree's first leaf value adds to
    base: Array  # the margins before any tree
    directions: Array = field(default_factory=lambda: np.zeros(0, dtype=bool))
    split_categories: dict[int, Array] = field(default_factory=dict)  # the order of directions
    fitted_categories: dict[int, Any] = field(default_factory=dict)  # labels in order of code
    link: str = "identity"
    link_scale: float = 1.0
    input_dtype: Any = np.float64  # what the library casts to before it compares
    tolerance: float = 1e-10  # relative to the margins, for how the library adds them up

    def encode(self, position: int, column: Column) -> Array:
        """Turn a column into the floats that the splits compare."""
        labels = column.values if column.labels is None else column.labels
        if position in self.fitted_categories:
            codes = pd.Index(self.fitted_categories[position]).get_indexer(labels)
            numbers = np.where(codes < 0, np.nan, codes)
        elif column.nature == "time" or any(isinstance(label, str) for label in labels[:1]):
            raise NotCoveredError(f"column {position} holds neither numbers nor fitted categories")
        else:
            numbers = self.cast(labels)
        if column.labels is not None:
            numbers = numbers[column.values] if len(numbers) else np.zeros(len(column.values))
        numbers = np.where(column.missing, np.nan, numbers)
        if position not in self.split_categories:
            return numbers
        known = pd.Index(self.split_categories[position])
        found = known.get_indexer(np.trunc(numbers))
        return np.where(np.isnan(numbers), len(known) + 1.0, np.where(found < 0, len(known), found))

    def cast(self, numbers: Array) -> Array:
        with np.errstate(over="ignore"):
            return numbers.astype(self.input_dtype, copy=False).astype(float, copy=False)


def join_trees(
    sizes: Array, left: Array, right: Array, feature: Array, threshold: Array, missing_left: Array
) -> tuple[Array, Array]:
    """Number the nodes of all trees together; return them and each tree's root."""
    starts = np.cumsum(sizes) - sizes
    offsets = np.repeat(starts, sizes)
    references = np.arange(len(left), dtype=np.int32)
    np.invert(references, out=references, where=left < 0)
    nodes = np.empty(len(left), dtype=NODE)
    nodes["children"][:, 0] = references[left + offsets]
    nodes["children"][:, 1] = references[right + offsets]
    nodes["threshold"], nodes["feature"], nodes["table"] = threshold, feature, 0
    nodes["rule"] = np.where(missing_left, MISSING_LEFT, MISSING_RIGHT)
    return nodes, references[starts]
