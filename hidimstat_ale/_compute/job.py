"""One model on one data set.

A ``Block`` is rows in memory, with the model to ask about them. A ``RowSource`` says where all
rows are. A ``Job`` is what the curves and surfaces of one call share.
"""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self, TypeVar
from weakref import WeakValueDictionary

import numpy as np
from tqdm import tqdm

from hidimstat_ale._compute import probing
from hidimstat_ale._compute.dataset import Dataset
from hidimstat_ale._compute.drawing import Draw, Drawn, draw_rows
from hidimstat_ale._compute.groups import Groups, read_clusters, read_groups
from hidimstat_ale._compute.planning import Placements, Plan, Planner
from hidimstat_ale._compute.refitting import Refitter
from hidimstat_ale._engines.evaluator import Evaluator
from hidimstat_ale._engines.predict import PredictEngine
from hidimstat_ale._engines.protocol import AtPoints
from hidimstat_ale._estimate.bands import BandRule
from hidimstat_ale._estimate.cross import CrossEffects
from hidimstat_ale._estimate.links import (
    OutsideLinkError,
    apply_link,
    least_change,
    rounding_by_row,
    rounding_noise,
)
from hidimstat_ale._estimate.local import LocalEffects, Subsets
from hidimstat_ale._estimate.observed import Outcomes, origin_of
from hidimstat_ale._estimate.resampling import Resampler
from hidimstat_ale._inputs.features import Feature
from hidimstat_ale._inputs.options import Options
from hidimstat_ale._models import fitted_schema, wrappers
from hidimstat_ale._models.response import Response
from hidimstat_ale._results.metadata import Context, FoldFacts
from hidimstat_ale._types import Advance, Array, ignore_progress

T = TypeVar("T")
Effects = LocalEffects | CrossEffects
MOST_DRAWN = 100_000  # rows, in any sample
_PATIENCE = 2.0  # seconds before a progress bar shows
_FORMAT = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"


@dataclass(frozen=True, eq=False, kw_only=True)
class Block:
    """Rows in memory, and the model to ask about them."""

    response: Response
    data: Dataset
    options: Options
    groups: Groups | None
    clusters: Groups | None
    resampler: Resampler
    n_all_rows: int  # of the table that they are part of

    @classmethod
    def read(cls, estimator: Any, X: Any, options: Options) -> Self:
        response = Response(estimator, options.method, options.target)
        if options.link and response.scale == "share":  # a label has no odds
            response = _probabilities(response)
        data = Dataset(X, options, response)
        groups = read_groups(data, options.by)
        clusters = read_clusters(data, options.clusters)
        resampler = Resampler(options.seed, data.n_rows, data.weights, data.weights_are_counts)
        block = cls(
            response=response,
            data=data,
            options=options,
            groups=groups,
            clusters=None,
            resampler=resampler,
            n_all_rows=data.n_rows,
        )
        return block.with_clusters(clusters)

    def with_clusters(self, clusters: Groups | None) -> Self:
        units = clusters and Subsets(clusters.codes, len(clusters.labels))
        return replace(self, clusters=clusters, resampler=replace(self.resampler, clusters=units))

    def groups_of(self, feature: Feature) -> Groups | None:
        """A feature is not grouped by itself."""
        return None if self.groups is None or self.groups.feature == feature else self.groups

    @property
    def folds(self) -> tuple["Fold", ...]:
        """The models of which this block's is the mean, if it is one."""
        return ()

    @property
    def fold_facts(self) -> FoldFacts | None:
        return None

    @property
    def band_rule(self) -> BandRule | None:
        """How replicates become a band; None if there is to be none."""
        n_independent = self.options.n_replicates
        if not n_independent:
            return None
        if self.clusters is not None:
            n_independent = min(n_independent, len(self.clusters.labels))
        is_simultaneous = self.options.band == "simultaneous"
        return BandRule(self.options.confidence_level, is_simultaneous, n_independent - 1)

    @cached_property
    def probe_rows(self) -> Array:
        """The few on which the model is asked about cells that hold no row."""
        if self.data.n_rows <= probing.N_PROBES:
            return np.arange(self.data.n_rows)
        return probing.probe_rows(self.data, probing.ranges_of(self.data))

    @cached_property
    def placements(self) -> Placements:
        return Placements(self.data)

    @cached_property
    def evaluator(self) -> Evaluator:
        """Made on first use, so that bad input is refused before the model is touched."""
        table = self.data.table
        return Evaluator(PredictEngine(table, self.response, self.options, self.n_all_rows))

    @property
    def plain(self) -> Array:
        """The response of the rows as they are, (rows, outputs). Like all, it has the link."""
        return apply_link(self.options.link, self.evaluator.plain())

    @cached_property
    def rounding(self) -> Array:
        """The change in each row's response, (rows, outputs), that rounding alone can make."""
        return rounding_by_row(self.options.link, self.evaluator.plain())

    @cached_property
    def least_change(self) -> Array:
        return least_change(self.plain)

    def responses_at(self, rows: Array, points: AtPoints) -> Array:
        """Give the response of these rows, with each feature at the point listed for the row."""
        responses = self.evaluator.responses_at(rows, points)
        return apply_link(self.options.link, responses, [feature.name for feature, _ in points])

    def effects(
        self, wanted: Sequence[tuple[Plan, ...]], advance: Advance = ignore_progress
    ) -> list[Effects]:
        """Give the rows' effects, of single features or of pairs.

        The model is not asked again for effects that somebody still holds.
        """
        new = [plans for plans in wanted if plans not in self._held_effects]
        measured = self.measure(new, advance)
        self._held_effects.update(zip(new, measured, strict=True))
        return [self._held_effects[plans] for plans in wanted]

    def measure(self, wanted: Sequence[tuple[Plan, ...]], advance: Advance) -> list[Effects]:
        placed = [[self.placements.of(plan) for plan in plans] for plans in wanted]
        try:
            return self.evaluator.effects(placed, advance)
        except OutsideLinkError as error:
            raise ValueError(f"{error} {self._how_to_clip()}") from None

    def _how_to_clip(self) -> str:
        response = self.response
        call = "model(X)" if response.method == "__call__" else f"model.{response.method}(X)"
        if len(response.outputs) < response.n_all_outputs:
            (labels, *_) = wrappers.classes(response.model) or [list(range(response.n_all_outputs))]
            call += f"[:, {[at for at, label in enumerate(labels) if label in response.outputs]}]"
        bounds = "0.001, 0.999" if self.options.link == "logit" else "0.001, None"
        return (
            f"To clip it, use ALE(lambda X: np.clip({call}, {bounds})), with no method or target. "
            "The effects then depend on those bounds, so try others too."
        )

    @cached_property
    def _held_effects(self) -> WeakValueDictionary[tuple[Plan, ...], Effects]:
        return WeakValueDictionary()

    @cached_property
    def outcomes(self) -> Outcomes:
        """The target beside the predictions, on the response's own scale."""
        data, given = self.data, self.data.y()
        if self.response.scale in ("prediction", "probability"):
            response, predicted = self.response, self.evaluator.plain()
        else:  # neither labels nor scores say how often a class is expected
            response = _probabilities(self.response)
            predicted = PredictEngine(data.table, response, self.options, data.n_rows).plain()
        y = response.observed(given)
        weights = np.ones(data.n_rows) if data.weights is None else data.weights
        return Outcomes(y, y - predicted, weights, data.weights_are_counts, self.resampler.clusters)

    @cached_property
    def prediction_noise(self) -> Array:
        """The residual, (outputs,), that rounding alone can make."""
        return rounding_noise(None, self.outcomes.y - self.outcomes.residuals)


class Fold(NamedTuple):
    """One model of a cross-validation, on all rows."""

    block: Block
    training_weights: Array  # (rows,), 0 for a row that it did not learn from


def _probabilities(response: Response) -> Response:
    if not hasattr(response.model, "predict_proba"):
        raise ValueError(
            "link and observed need a classifier's probabilities, but this one has no "
            "predict_proba. Wrap it in a CalibratedClassifierCV."
        )
    return response.of_probabilities()


class Gathering(NamedTuple):
    """What was fetched from a Dask collection."""

    n_partitions: int | None  # None for any other input
    n_rows: int | None  # None if all were


class RowSource(Protocol):
    """Where all rows are: in memory, or in Dask's partitions. No step of a job knows which."""

    @property
    def planning(self) -> Block:
        """Rows to plan grids on. They hold every level and both extremes of each column."""

    @property
    def sample(self) -> Block:
        """A fair sample, for what needs single rows: searches, R², PDP and checks."""

    @property
    def probes(self) -> Block:
        """Rows whose ``probe_rows`` are those of the whole table."""

    @property
    def n_rows(self) -> int:
        """All rows that count."""

    @property
    def gathered(self) -> Gathering:
        """What a report says of where the rows came from."""

    def add_up(self, task: Callable[[Block], T]) -> T:
        """Run a task, which gives sums or tuples of them, on blocks that hold each row once."""


class InMemory:
    """Rows in memory are one block, which is also its own sample."""

    def __init__(self, block: Block, n_partitions: int | None = None) -> None:
        self.planning = self.sample = self.probes = block
        self.n_rows = block.data.n_rows
        self.gathered = Gathering(n_partitions, n_rows=None)

    def add_up(self, task: Callable[[Block], T]) -> T:
        return task(self.sample)


class Progress:
    """Shows bars if they were asked for, or if a job that someone watches takes a while."""

    def __init__(self, wanted: bool | None) -> None:
        watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self._shown = watched if wanted is None else wanted
        self._from = time.monotonic() + (0 if wanted else _PATIENCE)

    @contextmanager
    def stage(self, name: str, total: int) -> Iterator[Advance]:
        """Yield a function that takes the amount of ``total`` just done."""
        if not (self._shown and total):
            yield ignore_progress
            return
        delay = max(0.0, self._from - time.monotonic())
        with tqdm(desc=name, total=total, delay=delay, bar_format=_FORMAT, miniters=0) as bar:
            yield lambda amount: bar.update(min(amount, total - bar.n))
            bar.update(total - bar.n)


class Job:
    """The rows, the model and the options of one call. It keeps no running totals."""

    def __init__(self, source: RowSource, progress: Progress) -> None:
        self.source = source
        self.progress = progress
        self.planning, self.sample = source.planning, source.sample
        self.data = self.planning.data
        self.response = self.planning.response
        self.options = self.planning.options
        self.planner = Planner(self.planning.placements, self.options)
        self.refitter = Refitter(self.response, self.data) if self.options.refits else None
        if self.options.observed:
            self.sample.outcomes  # noqa: B018  # to refuse a bad y before the work

    def draw(self, size: int) -> Drawn:
        """Choose at most this many of the sample's rows, by their content."""
        return self._draw.first(min(size, MOST_DRAWN))

    @cached_property
    def _draw(self) -> Draw:
        seed = 0 if self.options.random_state is None else self.options.seed
        return draw_rows(self.sample.data, self.sample.placements.rankings, seed, MOST_DRAWN)

    def sample_rows(self, size: int) -> Array:
        """Choose at most this many of the sample's rows."""
        return self.options.sample_rows(self.sample.data.n_rows, size)

    @cached_property
    def target(self) -> Array:
        """The target of the planning rows, (rows, outputs), once the model has been called."""
        return self.response.observed(self.data.y())

    @cached_property
    def origin(self) -> Array:
        """Where every block measures the target from, (outputs,)."""
        return origin_of(self.target)

    @property
    def band_rule(self) -> BandRule:
        assert self.planning.band_rule is not None
        return self.planning.band_rule

    @cached_property
    def context(self) -> Context:
        uncertainty = n_replicates = None
        if self.planning.band_rule is not None:
            uncertainty = "folds" if self.planning.folds else self.options.uncertainty
            n_replicates = len(self.planning.folds) or self.options.n_replicates
        return Context(
            scale=self.response.scale,
            noise=rounding_noise(
                self.options.link, self.sample.evaluator.plain(), self.sample.data.weights
            ),
            link=self.options.link,
            is_classifier=self.response.is_classifier,
            output_names=self.response.output_names,
            is_weighted=self.data.weights is not None,
            uncertainty=uncertainty,
            n_replicates=n_replicates,
            folds=self.planning.fold_facts,
            quantile=fitted_schema.predicted_quantile(self.response.model),
            response_range=np.ptp(self.sample.plain, axis=0),
        )
