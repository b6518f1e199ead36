"""The one loop that measures rows and adds them up. Past it, nothing needs them.

It serves curves and surfaces, groups and regions, every partition and every refit or fold.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, Generic, Self, TypeVar

from hidimstat_ale._compute.job import Block, Effects
from hidimstat_ale._compute.observed import Bins
from hidimstat_ale._compute.planning import Placed, Plan
from hidimstat_ale._compute.regions import MOST_REGIONS, Region, locate_rows
from hidimstat_ale._engines import workers
from hidimstat_ale._estimate.cross import CrossRowSums, SurfaceSums, corners
from hidimstat_ale._estimate.local import CurveSums, LocalEffects, RowSums, StepSums, Subsets
from hidimstat_ale._estimate.observed import ObservedSums
from hidimstat_ale._estimate.resampling import Resampler
from hidimstat_ale._estimate.sums import Sums, add
from hidimstat_ale._estimate.surface import GridPair
from hidimstat_ale._types import Array

T = TypeVar("T")
EffectSums = TypeVar("EffectSums", CurveSums, SurfaceSums)
PlaceSums = TypeVar("PlaceSums", RowSums, CrossRowSums)

CHUNK_VALUES = 2**24  # held at a time: 128 MB
_MAX_REPLICATED_VALUES = 2**28  # in the replicates of one effect: 2 GB
_COPIES_OF_A_BAND = 8  # accumulating a surface's replicates holds about this many of their size
_REPLICATES_PER_TASK = 32
_ROWS_PER_RUN = 2**16


@dataclass(frozen=True, eq=False)
class Term:
    """A curve or a surface, with all that decides its sums. It holds no rows."""

    plans: tuple[Plan, ...]  # one, or a pair
    regions: tuple[Region, ...] = ()
    regions_were_searched: bool = False
    bins: Bins | None = None  # of observed means
    has_band: bool = True  # unless it would not fit in memory

    @classmethod
    def of(cls, placed: Sequence[Placed]) -> Self:
        return cls(tuple(each.plan for each in placed))

    @property
    def is_curve(self) -> bool:
        return len(self.plans) == 1

    @property
    def grids(self) -> GridPair:
        first, second = self.plans
        return first.grid, second.grid


@dataclass(frozen=True, eq=False)
class Totals(Sums, Generic[EffectSums, PlaceSums]):
    """All the sums behind one term."""

    sums: EffectSums
    rows: PlaceSums
    replicates: tuple[EffectSums, ...] = ()  # in batches
    observed: tuple[ObservedSums, ...] = ()  # for each curve
    folds: tuple[Self, ...] = ()  # of each model of a cross-validation, as of a refit


CurveTotals = Totals[CurveSums, RowSums]
SurfaceTotals = Totals[SurfaceSums, CrossRowSums]


def sum_terms(
    terms: Sequence[Term], block: Block, training: Array | None = None
) -> tuple[Any, ...]:
    """Give the ``Totals`` of each term over a block's rows.

    For a refit or a fold, pass the ``training`` weights, (rows,), of the rows that it learnt from.
    """
    totals: list[Totals[Any, Any]] = []
    for chunk in chunks(block, terms, as_term=lambda term: term):
        if training is None:
            totals += _sum_all_rows(chunk, block)
        else:
            totals += _sum_training_rows(chunk, block, training)
    return tuple(totals)


def _sum_all_rows(terms: list[Term], block: Block) -> list[Totals[Any, Any]]:
    measured = block.effects([term.plans for term in terms])
    divided = list(map(partial(_divide, block), terms, measured))
    by_fold = [_sum_training_rows(terms, each.block, each.training_weights) for each in block.folds]
    replicates: dict[Effects, tuple[Any, ...]] = {}
    if block.options.bootstraps and not block.folds:
        banded = [effects for term, effects in zip(terms, divided, strict=True) if term.has_band]
        replicates = _bootstrap(block, banded)

    weights, plain = block.data.weights, block.plain
    totals: list[Totals[Any, Any]] = []
    for at, (term, effects) in enumerate(zip(terms, divided, strict=True)):
        sums: Any = effects.sums(weights)
        rows: Any = effects.row_sums(weights, plain)
        observed: tuple[ObservedSums, ...] = ()
        if isinstance(effects, LocalEffects):
            rows = replace(rows, steps=_sum_single_steps(block, effects))
            observed = term.bins.sums(block, effects.divisions) if term.bins else ()
        folds = tuple(own[at] for own in by_fold)
        totals.append(Totals(sums, rows, replicates.get(effects, ()), observed, folds))
    return totals


def _sum_training_rows(terms: list[Term], block: Block, training: Array) -> list[Totals[Any, Any]]:
    """Make the training rows the one replicate. All rows serve where those leave a bin empty."""
    measured = block.effects([term.plans for term in terms])
    plain = block.plain  # after the effects, with which the trees give it
    totals: list[Totals[Any, Any]] = []
    for term, undivided in zip(terms, measured, strict=True):
        effects: Any = _divide(block, term, undivided)
        replicate = effects.sums(training[:, None])
        rows = effects.row_sums(training, plain)
        totals.append(Totals(effects.sums(block.data.weights), rows, (replicate,)))
    return totals


def _sum_single_steps(block: Block, effects: LocalEffects) -> StepSums:
    """Go in runs of rows, since this takes several arrays as long as them."""
    runs = (slice(at, at + _ROWS_PER_RUN) for at in range(0, block.data.n_rows, _ROWS_PER_RUN))
    sums = (
        effects.take(rows).step_sums(
            block.data.weights_of(rows), block.rounding[rows], block.least_change
        )
        for rows in runs
    )
    return reduce(add, sums)


def _divide(block: Block, term: Term, effects: Effects) -> Effects:
    """Mark the subsets of the rows that get a curve of their own: first groups, then regions."""
    if not isinstance(effects, LocalEffects):
        return effects
    divisions = []
    if groups := block.groups_of(term.plans[0].feature):
        divisions.append(Subsets(groups.codes, len(groups.labels)))
    if term.regions:
        divisions.append(locate_rows(block.data, term.regions))
    return replace(effects, divisions=tuple(divisions))


def _bootstrap(block: Block, chunk: list[Effects]) -> dict[Effects, tuple[Any, ...]]:
    """Give each effect its sums for each batch of replicates. All use the same draws."""
    n_replicates, n_jobs = block.options.n_replicates, block.options.n_jobs
    n_tasks = max(workers.count_workers(n_jobs), math.ceil(n_replicates / _REPLICATES_PER_TASK))
    tasks = [
        partial(_replicate_sums, chunk, block.resampler, replicates)
        for replicates in workers.split(n_replicates, n_tasks)
    ]
    by_batch = list(workers.run(tasks, n_jobs, prefer="threads"))
    return dict(zip(chunk, zip(*by_batch, strict=True), strict=True))


def _replicate_sums(
    chunk: Sequence[Effects], resampler: Resampler, replicates: range
) -> tuple[Any, ...]:
    totals: Any = None
    for rows, weights in resampler.bootstrap_weights(replicates):
        sums = tuple(effects.take(rows).sums(weights) for effects in chunk)
        totals = sums if totals is None else add(totals, sums)
    return totals


def chunks(block: Block, items: Iterable[T], as_term: Callable[[T], Term]) -> Iterator[list[T]]:
    """Group as many terms as memory allows. They are drawn only as they are needed."""

    def values_per_output(item: T) -> int:
        term = as_term(item)
        _check_size(block, term, n_outputs=1)  # before the model is called to count them
        n_moves = 2 if term.is_curve else len(corners(*term.grids))
        n_models = 1 + len(block.folds)
        return n_moves * n_models * block.data.n_rows + _replicated_values(block, term)

    # Counting the outputs may call the model, so first plan all that one output has room for.
    # Bad input is then refused before any work.
    for planned in workers.bounded(items, values_per_output, CHUNK_VALUES):
        n_outputs = block.evaluator.n_outputs
        for item in planned:
            _check_size(block, as_term(item), n_outputs)
        yield from workers.bounded(planned, values_per_output, CHUNK_VALUES / n_outputs)


def _replicated_values(block: Block, term: Term) -> int:
    """Count the values, for one output, in all replicates of a term."""
    n_points = math.prod(plan.grid.n_points for plan in term.plans)
    n_curves = 1
    if term.is_curve:
        n_curves += len(block.groups.labels) if block.groups else 0
        n_curves += MOST_REGIONS if block.options.regions else 0
    return max(block.options.n_replicates, 1) * n_points * n_curves


def _check_size(block: Block, term: Term, n_outputs: int) -> None:
    """Refuse a curve whose sums would not fit in memory. Each further output adds two to a slot."""
    n_values = _replicated_values(block, term) * (2 * n_outputs - 1)
    if term.is_curve and n_values > _MAX_REPLICATED_VALUES:
        raise ValueError(
            f"The band of {term.plans[0].feature.name!r} would hold {n_values:,} values, over the "
            f"limit of {_MAX_REPLICATED_VALUES:,}. Lower n_bootstraps or grid_resolution, or ask "
            "for fewer groups or outputs."
        )


def has_room_for_band(block: Block, surface: Term) -> bool:
    n_values = _replicated_values(block, surface) * block.evaluator.n_outputs
    return n_values * _COPIES_OF_A_BAND <= _MAX_REPLICATED_VALUES
