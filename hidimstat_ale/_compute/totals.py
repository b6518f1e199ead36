"""Add up measured rows. Past this point nothing needs them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import Any, Generic, TypeVar

from hidimstat_ale._compute.job import Job
from hidimstat_ale._engines import workers
from hidimstat_ale._estimate.cross import CrossEffects, CrossRowSums, SurfaceSums
from hidimstat_ale._estimate.local import CurveSums, LocalEffects, RowSums
from hidimstat_ale._estimate.resampling import Resampler
from hidimstat_ale._estimate.sums import Sums, add

EffectSums = TypeVar("EffectSums", CurveSums, SurfaceSums)
PlaceSums = TypeVar("PlaceSums", RowSums, CrossRowSums)
Effects = LocalEffects | CrossEffects
_REPLICATES_PER_TASK = 32


@dataclass(frozen=True, eq=False)
class Totals(Sums, Generic[EffectSums, PlaceSums]):
    """All the sums behind one curve or surface."""

    sums: EffectSums
    rows: PlaceSums
    replicates: tuple[EffectSums, ...]  # of the bootstrap, in batches; empty without one


CurveTotals = Totals[CurveSums, RowSums]
SurfaceTotals = Totals[SurfaceSums, CrossRowSums]


def add_up(
    job: Job, chunk: Sequence[Effects], bootstrapped: Sequence[bool]
) -> list[Totals[Any, Any]]:
    """Give the totals of each effect in a chunk. All that are bootstrapped use the same draws."""
    weights, plain = job.data.weights, job.plain
    resampled = list(compress(chunk, bootstrapped))
    replicates = zip(*_bootstrap(job, resampled), strict=True) if resampled else iter(())
    totals: list[Totals[Any, Any]] = []
    for effects, has_replicates in zip(chunk, bootstrapped, strict=True):
        sums: Any = effects.sums(weights)
        rows: Any = effects.row_sums(weights, plain)
        totals.append(Totals(sums, rows, next(replicates) if has_replicates else ()))
    return totals


def _bootstrap(job: Job, chunk: Sequence[Effects]) -> list[tuple[Any, ...]]:
    """Give, for each batch of replicates, the sums of each effect."""
    n_replicates, n_jobs = job.options.n_replicates, job.options.n_jobs
    n_tasks = max(workers.count_workers(n_jobs), math.ceil(n_replicates / _REPLICATES_PER_TASK))
    tasks = [
        partial(_replicate_sums, chunk, job.resampler, replicates)
        for replicates in workers.split(n_replicates, n_tasks)
    ]
    return list(workers.run(tasks, n_jobs, prefer="threads"))


def _replicate_sums(
    chunk: Sequence[Effects], resampler: Resampler, replicates: range
) -> tuple[Any, ...]:
    totals: Any = None
    for rows, weights in resampler.bootstrap_weights(replicates):
        block = tuple(effects.take(rows).sums(weights) for effects in chunk)
        totals = block if totals is None else add(totals, block)
    return totals
