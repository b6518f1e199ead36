"""One model on one data set: what all of its curves and surfaces share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from hidimstat_ale._compute.progress import Progress
from hidimstat_ale._engines.evaluator import Evaluator
from hidimstat_ale._engines.moves import Advance, MovableFeature, Move
from hidimstat_ale._engines.predict import PredictEngine
from hidimstat_ale._estimate.bands import BandRule
from hidimstat_ale._estimate.gaps import probe_rows
from hidimstat_ale._estimate.links import apply_link, rounding_noise
from hidimstat_ale._estimate.local import Subsets
from hidimstat_ale._estimate.observed import Outcomes
from hidimstat_ale._estimate.resampling import Resampler
from hidimstat_ale._inputs.dataset import Dataset
from hidimstat_ale._inputs.groups import Groups, read_clusters, read_groups
from hidimstat_ale._inputs.options import Options
from hidimstat_ale._models.fitting import Refitter
from hidimstat_ale._models.response import Response
from hidimstat_ale._results.details import Context
from hidimstat_ale._types import Array

SumTask = Callable[["Job"], Any]  # gives sums over a job's rows, or tuples of sums


class Whole(NamedTuple):
    """The partitioned table of which a job holds only some rows."""

    n_rows: int
    n_partitions: int
    n_sampled: int  # the job's first rows; the others were added for their rare values
    probe_rows: Array  # among the job's rows
    add_up: Callable[["Job", Sequence[SumTask]], tuple[Any, ...]] | None  # None on a worker


@dataclass(frozen=True, eq=False)
class Job:
    """The model, the rows and the options. It keeps no running totals."""

    response: Response
    data: Dataset
    options: Options
    groups: Groups | None
    clusters: Groups | None
    resampler: Resampler
    refitter: Refitter | None
    progress: Progress
    whole: Whole | None = None

    @classmethod
    def of(cls, estimator: Any, X: Any, options: Options, feature_names: Any, one_hot: Any) -> Self:
        response = Response(estimator, options.method, options.target)
        if options.link and response.scale == "share":  # a label has no odds
            response = _probabilities(response)
        data = Dataset(X, options, feature_names, one_hot, response)
        groups = read_groups(data, options.by)
        clusters = read_clusters(data, options.clusters)
        units = clusters and Subsets(clusters.codes, len(clusters.labels))
        resampler = Resampler(
            options.seed, data.n_rows, data.weights, data.weights_are_counts, units
        )
        refitter = Refitter(response, data) if options.refits else None
        progress = Progress(options.progress)
        job = cls(response, data, options, groups, clusters, resampler, refitter, progress)
        if options.observed:
            job.outcomes  # noqa: B018  # to refuse a bad y before the work
        return job

    @cached_property
    def evaluator(self) -> Evaluator:
        """Made on first use, so that bad input is refused before the model is touched."""
        return Evaluator(self.data.table, self.response, self.options, self.n_rows)

    @property
    def plain(self) -> Array:
        """The response of the rows as they are, (rows, outputs). Like all, it has the link."""
        return apply_link(self.options.link, self.evaluator.plain, "")

    def evaluate(self, moves: Sequence[Move], advance: Advance) -> list[Array]:
        """Give the response of every row under each move, (rows, outputs)."""
        link = self.options.link
        if link is None:
            return self.evaluator.evaluate(moves, advance)
        # Refuse the rows as they are first: before the work, unless the trees give both at once.
        if self.evaluator.name_for(()) == "predict":
            apply_link(link, self.evaluator.plain, "")
        responses = self.evaluator.evaluate(moves, advance)
        apply_link(link, self.evaluator.plain, "")
        for move, response in zip(moves, responses, strict=True):
            response[:] = apply_link(link, response, _when_varied(move))
        return responses

    def evaluate_at(self, rows: Array, points: Sequence[tuple[MovableFeature, Array]]) -> Array:
        """Give the response of these rows, with each feature at the point listed for the row."""
        responses = self.evaluator.evaluate_at(rows, points)
        return apply_link(self.options.link, responses, _when_varied(points))

    @cached_property
    def outcomes(self) -> Outcomes:
        """The target beside the predictions, on the response's own scale."""
        data, given = self.data, self.data.y()
        if self.response.scale in ("prediction", "probability"):
            response, predicted = self.response, self.evaluator.plain
        else:  # neither labels nor scores say how often a class is expected
            response = _probabilities(self.response)
            predicted = PredictEngine(data.table, response, self.options.batch_size, 1).plain()
        y = response.observed(given)
        weights = np.ones(data.n_rows) if data.weights is None else data.weights
        return Outcomes(y, y - predicted, weights, data.weights_are_counts, self.resampler.clusters)

    @property
    def band_rule(self) -> BandRule:
        n_independent = self.options.n_replicates
        if self.resampler.clusters is not None:
            n_independent = min(n_independent, self.resampler.clusters.size)
        is_simultaneous = self.options.band == "simultaneous"
        return BandRule(self.options.confidence_level, is_simultaneous, n_independent - 1)

    @cached_property
    def probe_rows(self) -> Array:
        """The few rows on which the model is asked about cells that hold no row."""
        if self.whole is not None:
            return self.whole.probe_rows
        return probe_rows(self.data.n_rows, self.data.weights)

    @property
    def n_rows(self) -> int:
        """All rows that count, also those that are not in memory."""
        return self.data.n_rows if self.whole is None else self.whole.n_rows

    @property
    def n_typical(self) -> int:
        """How many of the first rows in memory are a fair sample of all."""
        return self.data.n_rows if self.whole is None else self.whole.n_sampled

    def sample_rows(self, size: int) -> Array:
        return self.options.sample_rows(self.n_typical, size)

    def add_up(self, tasks: Sequence[SumTask]) -> tuple[Any, ...]:
        """Run each task over all rows, wherever they lie."""
        if self.whole is None or self.whole.add_up is None:
            return tuple(task(self) for task in tasks)
        return self.whole.add_up(self, tasks)

    @cached_property
    def context(self) -> Context:
        return Context(
            scale=self.response.scale,
            noise=rounding_noise(self.options.link, self.evaluator.plain),
            link=self.options.link,
            output_names=self.response.output_names,
            is_weighted=self.data.weights is not None,
            uncertainty=self.options.uncertainty if self.options.n_replicates else None,
            n_replicates=self.options.n_replicates or None,
            response_range=np.ptp(self.plain, axis=0),
        )


def _probabilities(response: Response) -> Response:
    if not hasattr(response.model, "predict_proba"):
        raise ValueError(
            "link and observed need a classifier's probabilities, but this one has no "
            "predict_proba. Wrap it in a CalibratedClassifierCV."
        )
    return response.of_probabilities()


def _when_varied(moved: Sequence[tuple[MovableFeature, Any]]) -> str:
    names = " and ".join(repr(feature.name) for feature, _ in moved)
    return f" when {names} is varied"
