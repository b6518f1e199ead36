"""One model on one data set: what all of its curves and surfaces share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from hidimstat_ale._analysis.progress import Progress
from hidimstat_ale._engines.evaluator import Evaluator
from hidimstat_ale._engines.moves import Advance, MovableFeature, Move
from hidimstat_ale._estimate import statistics
from hidimstat_ale._estimate.resampling import Resampler
from hidimstat_ale._inputs.dataset import Dataset
from hidimstat_ale._inputs.fitting import Refitter
from hidimstat_ale._inputs.groups import Groups, read_groups
from hidimstat_ale._inputs.options import Options
from hidimstat_ale._inputs.response import Response
from hidimstat_ale._results.details import Context
from hidimstat_ale._types import Array


@dataclass(frozen=True, eq=False)
class Job:
    """The model, the rows and the options. It keeps no running totals."""

    response: Response
    data: Dataset
    options: Options
    groups: Groups | None
    resampler: Resampler
    refitter: Refitter | None
    progress: Progress

    @classmethod
    def of(cls, estimator: Any, X: Any, options: Options, feature_names: Any, one_hot: Any) -> Self:
        response = Response(estimator, options.method, options.target)
        data = Dataset(X, options, feature_names, one_hot, response)
        resampler = Resampler(options.seed, data.n_rows, data.weights, data.weights_are_counts)
        groups = read_groups(data, options.by)
        refitter = Refitter(response, data) if options.refits else None
        return cls(response, data, options, groups, resampler, refitter, Progress(options.progress))

    @cached_property
    def evaluator(self) -> Evaluator:
        """Made on first use, so that bad input is refused before the model is touched."""
        return Evaluator(self.data.table, self.response, self.options)

    @property
    def plain(self) -> Array:
        """The response of the rows as they are, (rows, outputs)."""
        return self.evaluator.plain

    def evaluate(self, moves: Sequence[Move], advance: Advance) -> list[Array]:
        """Give the response of every row under each move, (rows, outputs)."""
        return self.evaluator.evaluate(moves, advance)

    def evaluate_at(self, rows: Array, points: Sequence[tuple[MovableFeature, Array]]) -> Array:
        """Give the response of these rows, with each feature at the point listed for the row."""
        return self.evaluator.evaluate_at(rows, points)

    @cached_property
    def context(self) -> Context:
        plain = self.evaluator.plain
        return Context(
            scale=self.response.scale,
            noise=statistics.precision(plain) * np.abs(plain).max(axis=0),
            output_names=self.response.output_names,
            is_weighted=self.data.weights is not None,
            uncertainty=self.options.uncertainty if self.options.n_replicates else None,
        )
