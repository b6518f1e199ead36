"""Find the few rows that a sample must hold, so that grids planned on it cover all rows.

The witnesses of two blocks' witnesses are those of both blocks, so they reduce like sums.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hidimstat_ale._dask.rows import Block
from hidimstat_ale._estimate.levels import MAX_LEVELS
from hidimstat_ale._inputs.columns import Column, UnreadableError
from hidimstat_ale._inputs.tables import as_table
from hidimstat_ale._types import NO_ROWS, Array

_ENOUGH_VALUES = MAX_LEVELS + 1  # to show that a column has too many to be levels


@dataclass(frozen=True, eq=False)
class Witnesses:
    """Each column's minimum, maximum, levels and a missing value, and a row for these too:"""

    combinations: list[list[int]]  # each set of values that these columns take together
    edges: Mapping[int, list[Any]]  # each bin between these edges of a column
    weight: int | None  # a weight that is not whole

    def among(self, block: Block) -> Array:
        """Give their positions. Of equal rows, the first is taken."""
        table = as_table(block)
        columns = {}
        for position in range(table.n_columns):
            with suppress(UnreadableError):
                columns[position] = table.column(position)
        gaps = [column.missing for column in columns.values() if column.missing.any()]
        found = [np.flatnonzero(missing)[:1] for missing in gaps]
        for position, column in columns.items():
            found += self._of_column(position, column, gaps)
        for positions in self.combinations:
            codes = {at: np.where(columns[at].missing, -1, _codes(columns[at])) for at in positions}
            found.append(pd.DataFrame(codes).drop_duplicates().index[:_ENOUGH_VALUES].to_numpy())
        if self.weight is not None:
            found.append(np.flatnonzero(columns[self.weight].values % 1)[:1])
        return np.unique(np.concatenate([NO_ROWS, *found]))

    def _of_column(self, position: int, column: Column, gaps: list[Array]) -> Iterator[Array]:
        """A surface's grid is planned on the rows that have both of its features."""
        keys = [column.values, *self._bins(position, column)]
        alone = _extremes_and_firsts(keys, np.flatnonzero(~column.missing))
        yield alone
        for other_missing in gaps:
            if other_missing[alone].any():
                yield _extremes_and_firsts(keys, np.flatnonzero(~column.missing & ~other_missing))

    def _bins(self, position: int, column: Column) -> list[Array]:
        """A bin of the user's that the sample left empty would be merged into the next."""
        if position not in self.edges or column.is_category:
            return []
        try:
            edges = np.unique(column.encode_edges(self.edges[position]))
        except (TypeError, ValueError):  # they are levels, or planning will say what is wrong
            return []
        return [np.searchsorted(edges, column.values)]


def _codes(column: Column) -> Array:
    return pd.factorize(column.values)[0]


def _extremes_and_firsts(keys: list[Array], rows: Array) -> Array:
    """Among these rows, find the extremes of the first key, and the first of each key's values."""
    if not len(rows):
        return rows
    values, *bins = (key[rows] for key in keys)
    firsts = _firsts(values[: 2 * _ENOUGH_VALUES])  # which spares hashing all of most columns
    if len(firsts) < _ENOUGH_VALUES:
        firsts = _firsts(values)
    extremes = np.array([values.argmin(), values.argmax()])
    found = [extremes, firsts[:_ENOUGH_VALUES], *map(_firsts, bins)]
    return rows[np.concatenate(found)]


def _firsts(values: Array) -> Array:
    return np.flatnonzero(~pd.Series(values).duplicated())
