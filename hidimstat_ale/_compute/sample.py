"""The bounded sample of rows on which pairs and regions are searched for."""

import numpy as np

from hidimstat_ale._compute.job import Job
from hidimstat_ale._estimate.distribution import RankedColumn
from hidimstat_ale._inputs.columns import Column
from hidimstat_ale._inputs.features import Feature


class Sample:
    """Seeded rows of a job, with their weights."""

    def __init__(self, job: Job, most_rows: int) -> None:
        self.data = data = job.data
        self.rows = job.sample_rows(most_rows)
        size = len(self.rows)
        self.has_all_rows = size == job.n_rows
        self.weights = np.ones(size) if data.weights is None else data.weights[self.rows]
        self.first_half = np.zeros(size, dtype=bool)
        self.first_half[job.options.sample_rows(size, size // 2)] = True

    def column(self, feature: Feature) -> Column:
        return self.data.column(feature).take(self.rows)

    def rank(self, column: Column) -> RankedColumn:
        return RankedColumn.of(column.values, column.missing, self.weights)
