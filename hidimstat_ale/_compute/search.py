"""The bounded sample in whose local effects regions and pairs are looked for."""

from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from hidimstat_ale._compute.job import Job
from hidimstat_ale._estimate import statistics
from hidimstat_ale._estimate.distribution import RankedColumn
from hidimstat_ale._estimate.heterogeneity import Coarse, Variation, coarsen
from hidimstat_ale._estimate.local import LocalEffects
from hidimstat_ale._estimate.rounding import without_rounding
from hidimstat_ale._inputs.columns import Column
from hidimstat_ale._inputs.features import Feature
from hidimstat_ale._results.effects import overall
from hidimstat_ale._types import UnexplainableError

ROWS_TO_SEARCH = 20_000
_CLASSES_OF_NUMBERS = 32
_CLASSES_OF_LEVELS = 64
_BROAD_CLASSES = 8
_ROWS_PER_LEVEL = 300  # with this many, more levels than _BROAD_CLASSES are told apart


class Classes(NamedTuple):
    """A feature's rows in classes."""

    fine: Coarse  # to split between
    broad: Coarse  # with enough rows for a curve in each


class SearchRows:
    """Rows drawn from a job. What several searches need of them is worked out once."""

    def __init__(self, job: Job, most_rows: int = ROWS_TO_SEARCH) -> None:
        self._job = job
        self.data = job.sample.data
        self._rankings = job.sample.placements.rankings
        self.drawn = job.draw(most_rows)
        self.has_all_rows = self.drawn.has_all_rows and self.data.n_rows == job.source.n_rows
        self._variations: WeakKeyDictionary[LocalEffects, Variation | None] = WeakKeyDictionary()

    def column(self, feature: Feature) -> Column:
        return self._rankings.column(feature).take(self.drawn.rows)

    def rank(self, feature: Feature, column: Column) -> RankedColumn:
        return self._rankings.among(feature, column, self.drawn.rows, self.drawn.weights)

    def variation(self, effects: LocalEffects) -> Variation | None:
        """Give how local effects differ between the rows; None if only by rounding."""
        if effects not in self._variations:
            loops = self._job.sample.evaluator.search_loops
            variation = Variation.of(effects.take(self.drawn.rows), self.drawn.weights, loops)
            varies = variation.steps.varies(overall(self._job.context.noise))
            self._variations[effects] = variation if varies else None
        return self._variations[effects]

    @cached_property
    def response_spread(self) -> float:
        return overall(statistics.spread(self._job.sample.plain, self.data.weights))

    @cached_property
    def classes(self) -> dict[Feature, Classes]:
        """Of each used feature that can be read. They go by name, which then settles ties."""
        classes = {}
        n_levels = int(self.drawn.counts.sum()) // _ROWS_PER_LEVEL
        broad_levels = int(np.clip(n_levels, _BROAD_CLASSES, _CLASSES_OF_LEVELS))
        for feature in sorted(self.data.used_features, key=lambda feature: feature.name):
            try:
                column = self.column(feature)
            except UnexplainableError:
                continue
            ranked = without_rounding(self.rank(feature, column))
            is_ordered = column.nature != "nominal"
            fine = _CLASSES_OF_NUMBERS if is_ordered else _CLASSES_OF_LEVELS
            broad = _BROAD_CLASSES if is_ordered else broad_levels
            classes[feature] = Classes(
                fine=coarsen(ranked, fine, is_ordered=is_ordered),
                broad=coarsen(ranked, broad, is_ordered=is_ordered),
            )
        return classes
