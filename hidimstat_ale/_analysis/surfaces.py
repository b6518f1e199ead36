"""Estimate surfaces: measure the rows, add them up, and accumulate the sums."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from hidimstat_ale._analysis.job import Job
from hidimstat_ale._analysis.measure import MeasuredPair, measure_pairs
from hidimstat_ale._analysis.plan import Placed, Plan
from hidimstat_ale._analysis.totals import SurfaceTotals, add_up
from hidimstat_ale._estimate import statistics
from hidimstat_ale._estimate.cross import CrossEffects, CrossRowSums
from hidimstat_ale._estimate.gaps import fill_from_nearest
from hidimstat_ale._estimate.surface import accumulate_surface, mean_cells
from hidimstat_ale._types import Array


@dataclass(frozen=True, eq=False, kw_only=True)
class SurfaceEstimate:
    """The surface of one pair over its whole grids."""

    plans: tuple[Plan, Plan]
    values: Array  # (points, points, outputs)
    rows: CrossRowSums
    strength: Array  # (outputs,)
    engine: str


def estimate_surfaces(
    job: Job, pairs: Iterable[list[Placed]], count: int
) -> Iterator[tuple[SurfaceEstimate, CrossEffects]]:
    """Yield each estimate with its rows' effects, which the caller should not keep."""
    with job.progress.stage("ALE surfaces", count) as advance:
        for chunk in measure_pairs(job, pairs, advance):
            yield from _estimate_chunk(job, chunk)
            del chunk  # before the next is measured


def _estimate_chunk(
    job: Job, chunk: list[MeasuredPair]
) -> Iterator[tuple[SurfaceEstimate, CrossEffects]]:
    totals = add_up(job, [effects for _, effects in chunk], bootstrap=False)
    for (both, effects), own_totals in zip(chunk, totals, strict=True):
        yield estimate_surface(job, both, own_totals), effects


def estimate_surface(job: Job, both: list[Placed], totals: SurfaceTotals) -> SurfaceEstimate:
    """Turn sums into an estimate, wherever the rows were."""
    first, second = (placed.plan for placed in both)
    grids = (first.grid, second.grid)
    cells, is_occupied = mean_cells(grids, totals.sums)
    if not is_occupied.all():
        cells = fill_from_nearest(grids, cells, is_occupied)
    values = accumulate_surface(grids, cells, totals.sums)
    return SurfaceEstimate(
        plans=(first, second),
        values=values,
        rows=totals.rows,
        strength=statistics.surface_spread(grids, values, totals.rows),
        engine=job.evaluator.name,
    )
