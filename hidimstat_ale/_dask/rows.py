"""The rows of one partition: a pandas frame, or a NumPy array."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from hidimstat_ale._inputs.tables import as_table
from hidimstat_ale._types import Array

Block = Any


def take(block: Block, rows: Array) -> Block:
    return block.take(rows, axis=0)


def stack(blocks: Sequence[Block]) -> Block:
    """Join blocks as Dask would, whose categories may differ from one partition to the next."""
    if not isinstance(blocks[0], pd.DataFrame):
        return np.concatenate(blocks)
    dtypes = {}
    for name in blocks[0].select_dtypes("category"):
        columns = [block[name] for block in blocks if len(block[name].cat.categories)]
        if columns:
            dtypes[name] = pd.api.types.union_categoricals(columns).dtype
    filled = [block for block in blocks if len(block)] or blocks[:1]
    return pd.concat([with_dtypes(block, dtypes) for block in filled], ignore_index=True)


def with_dtypes(block: Block, dtypes: Mapping[Any, Any]) -> Block:
    """Cast a frame's columns. pandas takes categories in another order for the same dtype."""
    block = block.astype(
        {name: dtype for name, dtype in dtypes.items() if block[name].dtype != dtype}
    )
    for name, dtype in dtypes.items():
        if isinstance(dtype, pd.CategoricalDtype):
            block[name] = block[name].cat.set_categories(dtype.categories)
    return block


def weighted_rows(block: Block, position: int | None) -> tuple[Block, Array | None]:
    """Leave out the rows of zero weight, and give the weights of the others, (rows,)."""
    if position is None:
        return block, None
    column = as_table(block).column(position)
    is_bad = column.missing | (column.nature != "number")
    if is_bad.any() or not np.isfinite(column.values).all() or (column.values < 0).any():
        raise ValueError("sample_weight must be finite numbers, none of them missing or negative.")
    weights = column.values.astype(float)
    if weights.all():
        return block, weights
    return take(block, np.flatnonzero(weights)), weights[weights > 0]
