"""Choose the rows on which the tree engine is compared with the model itself.

Wherever we could read a value otherwise than the library does, some of them hold that value.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from hidimstat_ale._data.columns import UnreadableError, read_column
from hidimstat_ale._data.tables import ArrayTable, SparseTable, Table
from hidimstat_ale._dataset import Move
from hidimstat_ale._trees.encoder import as_objects
from hidimstat_ale._types import Array

_SPREAD_ROWS = 128
# A label may matter to only some of its rows. So it gets many, within its column's budget.
_ROWS_PER_KIND = 32
_ROWS_PER_COLUMN = 1024


def of_values(table: Table, categorical: Sequence[int]) -> Array:
    """List rows of the trees' input: spread evenly, and with each label and each odd value."""
    return _with_spread(table.n_rows, _rows_of_odd_values(table, categorical))


def of_moves(moves: Iterable[Move], rows: Array) -> Array:
    """List positions in ``rows``: spread evenly, and sent to each label of a column of labels."""
    found = []
    for move in moves:
        if any(read_column(entries).is_category for entries in move.entries.values()):
            found.append(_some_of_each(move.points.take(rows), most=2))
    return _with_spread(len(rows), found)


def _with_spread(n_rows: int, chosen: Iterable[Array]) -> Array:
    spread = np.linspace(0, n_rows - 1, _SPREAD_ROWS, dtype=int)
    return np.unique(np.concatenate([spread, *chosen]))


def _rows_of_odd_values(table: Table, categorical: Sequence[int]) -> Iterator[Array]:
    for position in sorted({*categorical, *_columns_to_search(table)}):
        try:
            column = table.column(position)
        except UnreadableError:  # the encoder has refused it, if any split reads it
            continue
        missing = np.flatnonzero(column.missing)
        if len(missing):
            markers = as_objects(table.entries(position, missing))
            marker_types = np.array([type(marker) for marker in markers])
            yield missing[_some_of_each(marker_types)]
        if position in categorical or column.labels is not None:
            present = np.flatnonzero(~column.missing)
            yield present[_some_of_each(column.values[present])]
        elif column.values.dtype.kind == "f":
            infinite = np.flatnonzero(np.isinf(column.values))
            yield infinite[_some_of_each(column.values[infinite])]


def _columns_to_search(table: Table) -> list[int]:
    """Leave out the columns that are known to hold finite numbers alone."""
    if isinstance(table, SparseTable):
        return np.unique(table.data.indices[~np.isfinite(table.data.data)]).tolist()
    if isinstance(table, ArrayTable) and table.data.dtype.kind in "biuf":
        return np.flatnonzero(~np.isfinite(table.data).all(axis=0)).tolist()
    return list(range(table.n_columns))


def _some_of_each(kinds: Array, most: int = _ROWS_PER_KIND) -> Array:
    """Give positions of each distinct entry of ``kinds``, spread over all that it has."""
    codes, distinct = pd.factorize(kinds)
    if not len(distinct):
        return codes
    counts = np.bincount(codes)
    starts = np.cumsum(counts) - counts
    small_codes = codes.astype(np.min_scalar_type(len(distinct)))
    by_kind = np.argsort(small_codes, kind="stable")
    per_kind = int(np.clip(_ROWS_PER_COLUMN // len(distinct), 2, most))
    offsets = np.arange(per_kind) * counts[:, None] // per_kind
    return by_kind[np.unique(starts[:, None] + offsets)]
