"""Read and sort each column once, for its grids, for drawing rows and for the searches."""

from typing import NamedTuple

from hidimstat_ale._compute.dataset import Dataset
from hidimstat_ale._estimate.distribution import RankedColumn
from hidimstat_ale._inputs.columns import Column
from hidimstat_ale._inputs.features import Feature
from hidimstat_ale._types import Array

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
        if (len(self._kept) + 1) * self._data.n_rows <= _MOST_ENTRIES:
            self._kept[feature] = _Kept(column, ranked)
        return ranked

    def among(self, feature: Feature, part: Column, rows: Array, weights: Array) -> RankedColumn:
        """Rank the ``part`` of the feature's column that lies in these rows, under new weights."""
        if feature in self._kept:
            return self._kept[feature].ranked.take(rows, weights)
        return RankedColumn.of(part.values, part.missing, weights)
