"""Find new rows among the levels and edges that a result was computed with."""

from collections.abc import Mapping

import numpy as np

from hidimstat_ale._data.columns import Column, as_list
from hidimstat_ale._data.features import excerpt
from hidimstat_ale._types import Array, warn


def as_values_of(name: str, column: Column, edges: Array) -> Array:
    """Put edges in the column's own terms, so that a value on an edge stays on it."""
    is_number = edges.dtype.kind in "iuf"
    has_labels = column.labels is not None and column.nature != "number"
    if has_labels or (column.nature == "time") == is_number:
        held = "numbers" if is_number else "dates or durations"
        raise ValueError(f"{name!r} held {held} when it was explained, but does not in this X.")
    return column.encode_edges(edges)


def warn_of_unknown(unknown: Mapping[str, Column]) -> None:
    """Name the values that have no effect, given those rows of each feature."""
    clauses = []
    for name, column in unknown.items():
        levels = as_list(column.decode(np.unique(column.values[~column.missing])))
        kinds = [excerpt(levels)] if levels else []
        kinds += ["a missing value"] if column.missing.any() else []
        if kinds:
            clauses.append(f"{name!r} has {' and '.join(kinds)} in {len(column.values):,} row(s)")
    if clauses:
        warn(f"Values that were not among the explained rows give NaN: {'; '.join(clauses)}.")
