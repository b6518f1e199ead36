"""The few rows that a sample must hold, so that grids made from it cover all rows."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from hidimstat_ale._dask.partitions import Part, stack
from hidimstat_ale._data.columns import MAX_LEVELS, Column, UnreadableError
from hidimstat_ale._data.features import Feature, FeatureIndex, read_feature
from hidimstat_ale._data.options import Options, is_sequence
from hidimstat_ale._data.tables import as_table
from hidimstat_ale._effects.earlier_grids import EarlierGrids
from hidimstat_ale._types import NO_ROWS, Array

_ENOUGH_VALUES = MAX_LEVELS + 1  # to show that a column has too many to be levels


class Cover(NamedTuple):
    """Finds each feature's minimum, maximum, levels and a missing value, and more as listed.

    The covering rows of two partitions' covering rows are those of both partitions.
    """

    features: Sequence[Feature]
    combinations: list[Feature]  # each set of values that these take together
    edges: Mapping[Feature, list[Any]]  # each bin between these: an empty one would be merged

    @classmethod
    def of(cls, index: FeatureIndex, by: list[Feature], options: Options) -> Self:
        columns = [Feature(name, (at,)) for at, name in enumerate(index.column_names)]
        features = list(dict.fromkeys([*index.with_followers, *columns]))
        edges: dict[Feature, list[Any]] = {}
        for given in (options.grid_points, options.reference):
            by_feature = dict.fromkeys(features, given)  # without a dict, they may be anyone's
            if isinstance(given, Mapping):
                by_feature = {index.find(key): points for key, points in given.items()}
            elif isinstance(given, EarlierGrids):
                by_feature = {each: given.all_edges(each.name) or None for each in features}
            for feature, points in by_feature.items():
                if points is not None:
                    edges.setdefault(feature, []).extend(
                        points if is_sequence(points) else [points]
                    )
        return cls(features, by, edges)

    def rows_of(self, part: Part) -> Part:
        return part.take(self.positions_in(part), axis=0)

    def join(self, first: Part, second: Part) -> Part:
        return self.rows_of(stack([first, second]))

    def positions_in(self, part: Part) -> Array:
        """Of equal rows, the first is taken."""
        table, columns = as_table(part), {}
        for feature in self.features:
            with suppress(UnreadableError):
                columns[feature] = read_feature(table, feature)
        gaps = [column.missing for column in columns.values() if column.missing.any()]
        found = [np.flatnonzero(missing)[:1] for missing in gaps]
        for feature, column in columns.items():
            found += self._of_column(feature, column, gaps)
        if len(self.combinations) > 1:
            codes = pd.DataFrame({each.name: _codes(columns[each]) for each in self.combinations})
            found.append(codes.drop_duplicates().index[:_ENOUGH_VALUES].to_numpy())
        return np.unique(np.concatenate([NO_ROWS, *found]))

    def _of_column(self, feature: Feature, column: Column, gaps: list[Array]) -> Iterator[Array]:
        """A surface's grid is made on the rows that have both of its features."""
        keys = [column.values]
        if feature in self.edges and not column.is_category:
            with suppress(TypeError, ValueError):  # making the axis will say what is wrong
                edges = np.unique(column.encode_edges(self.edges[feature]))
                keys.append(np.searchsorted(edges, column.values))
        alone = _extremes_and_firsts(keys, np.flatnonzero(~column.missing))
        yield alone
        for other_missing in gaps:
            if other_missing[alone].any():
                yield _extremes_and_firsts(keys, np.flatnonzero(~column.missing & ~other_missing))


def _codes(column: Column) -> Array:
    return np.where(column.missing, -1, pd.factorize(column.values)[0])


def _extremes_and_firsts(keys: list[Array], rows: Array) -> Array:
    """Among these rows, find the extremes of the first key, and the first of each key's values."""
    if not len(rows):
        return rows
    values, *bins = (key[rows] for key in keys)
    firsts = _firsts(values[: 2 * _ENOUGH_VALUES])  # which spares hashing all of most columns
    if len(firsts) < _ENOUGH_VALUES:
        firsts = _firsts(values)
    extremes = np.array([values.argmin(), values.argmax()])
    return rows[np.concatenate([extremes, firsts[:_ENOUGH_VALUES], *map(_firsts, bins)])]


def _firsts(values: Array) -> Array:
    return np.flatnonzero(~pd.Series(values).duplicated())
