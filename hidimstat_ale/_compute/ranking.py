"""Read and sort each column once, for its grids, for drawing rows and for the searches."""

from contextlib import suppress
from typing import NamedTuple

from hidimstat_ale._compute.dataset import Dataset
from hidimstat_ale._engines.threads import in_threads
from hidimstat_ale._estimate.distribution import RankedColumn
from hidimstat_ale._inputs.columns import Column
from hidimstat_ale._inputs.features import Feature
from hidimstat_ale._types import Array, UnexplainableError

_MOST_ENTRIES = 2**20  # that are kept: about 35 MB


class _Kept(NamedTuple):
    column: Column
    ranked: RankedColumn


class Rankings:
    """The features of one data set, ranked under its weights. They are kept while there is room."""

    def __init__(self, data: Dataset) -> None:
        self._data = data
        self._kept: dict[Feature, _Kept] = {}

    def column(self, feature: Feature) -> Column:
        return self._kept[feature].column if feature in self._kept else self._data.column(feature)

    def of(self, feature: Feature, column: Column) -> RankedColumn:
        """Rank all rows of the feature's ``column``."""
        if feature in self._kept:
            return self._kept[feature].ranked
        ranked = RankedColumn.of(column.values, column.missing, self._data.weights)
        if self._has_room_for(1):
            self._kept[feature] = _Kept(column, ranked)
        return ranked

    def among(self, feature: Feature, part: Column, rows: Array, weights: Array) -> RankedColumn:
        """Rank the ``part`` of the feature's column that lies in these rows, under new weights."""
        if feature in self._kept:
            return self._kept[feature].ranked.take(rows, weights)
        return RankedColumn.of(part.values, part.missing, weights)

    def prepare(self, threads: int) -> None:
        """Rank, side by side, as many of the used features as can be kept."""
        columns: dict[Feature, Column] = {}
        for feature in self._data.used_features:
            if feature not in self._kept and self._has_room_for(len(columns) + 1):
                with suppress(UnexplainableError):
                    columns[feature] = self._data.column(feature)
        in_threads(lambda feature: self.of(feature, columns[feature]), list(columns), threads)

    def _has_room_for(self, n_more: int) -> bool:
        return (len(self._kept) + n_more) * self._data.n_rows <= _MOST_ENTRIES
