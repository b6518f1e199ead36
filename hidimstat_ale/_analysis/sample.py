"""The bounded sample of rows on which pairs and regions are searched for."""

from dataclasses import replace

import numpy as np

from hidimstat_ale._estimate.distribution import RankedColumn
from hidimstat_ale._inputs.columns import Column
from hidimstat_ale._inputs.dataset import Dataset
from hidimstat_ale._inputs.features import Feature
from hidimstat_ale._inputs.options import Options

SAMPLE_ROWS = 20_000


class Sample:
    """Seeded rows of a job, with their weights."""

    def __init__(self, data: Dataset, options: Options) -> None:
        self.data = data
        self.rows = options.sample_rows(data.n_rows, SAMPLE_ROWS)
        size = len(self.rows)
        self.has_all_rows = size == data.n_rows
        self.weights = np.ones(size) if data.weights is None else data.weights[self.rows]
        self.first_half = np.zeros(size, dtype=bool)
        self.first_half[options.sample_rows(size, size // 2)] = True

    def column(self, feature: Feature) -> Column:
        whole = self.data.column(feature)
        return replace(whole, values=whole.values[self.rows], missing=whole.missing[self.rows])

    def rank(self, column: Column) -> RankedColumn:
        return RankedColumn.of(column.values, column.missing, self.weights)
