"""Estimate surfaces: measure the rows, add them up, and accumulate the sums."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from hidimstat_ale._compute.job import Job
from hidimstat_ale._compute.measure import (
    MAX_REPLICATED_VALUES,
    MeasuredPair,
    measure_pairs,
    replicated_values,
)
from hidimstat_ale._compute.plan import Placed, Plan
from hidimstat_ale._compute.totals import SurfaceTotals, add_up
from hidimstat_ale._estimate import bands, gaps, statistics
from hidimstat_ale._estimate.cross import CrossEffects, CrossRowSums, SurfaceSums
from hidimstat_ale._estimate.surface import accumulate_replicates, accumulate_surface, mean_cells
from hidimstat_ale._types import Array, warn

_CORNERS_AT_A_TIME = 2**14
_COPIES_OF_A_BAND = 8  # accumulating replicates holds about this many arrays of their size


@dataclass(frozen=True, eq=False, kw_only=True)
class SurfaceEstimate:
    """The surface of one pair over its whole grids."""

    plans: tuple[Plan, Plan]
    values: Array  # (points, points, outputs)
    rows: CrossRowSums
    strength: Array  # (outputs,)
    engine: str
    half_width: Array | None = None  # of the band, shaped like ``values``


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
    have_room = [has_room_for_band(job, [plan for plan, _ in both]) for both, _ in chunk]
    bootstrapped = [job.options.bootstraps and has_room for has_room in have_room]
    totals = add_up(job, [effects for _, effects in chunk], bootstrapped)
    for (both, effects), own_totals, has_room in zip(chunk, totals, have_room, strict=True):
        if job.options.n_replicates and not has_room:
            names = " × ".join(plan.feature.name for plan, _ in both)
            warn(f"{names} has too many cells for a band. Lower n_bootstraps or grid_resolution.")
        yield estimate_surface(job, both, own_totals), effects


def has_room_for_band(job: Job, plans: list[Plan]) -> bool:
    n_values = replicated_values(job, plans) * job.evaluator.n_outputs
    return n_values * _COPIES_OF_A_BAND <= MAX_REPLICATED_VALUES


def estimate_surface(job: Job, both: list[Placed], totals: SurfaceTotals) -> SurfaceEstimate:
    """Turn sums into an estimate, wherever the rows were."""
    first, second = (placed.plan for placed in both)
    grids = (first.grid, second.grid)
    cells = filled_cells(job, both, totals.sums)
    values = accumulate_surface(grids, cells, totals.sums)
    estimate = SurfaceEstimate(
        plans=(first, second),
        values=values,
        rows=totals.rows,
        strength=statistics.surface_spread(grids, values, totals.rows),
        engine=job.evaluator.name_for([*first.entries, *second.entries]),
    )
    if not totals.replicates:
        return estimate
    batches = [accumulate_replicates(grids, cells, totals.sums, each) for each in totals.replicates]
    return with_surface_band(job, estimate, np.concatenate(batches))


def with_surface_band(job: Job, estimate: SurfaceEstimate, replicates: Array) -> SurfaceEstimate:
    """Add the band that ``replicates``, (replicates, points, points, outputs), give."""
    first, second = (plan.grid for plan in estimate.plans)
    shape = estimate.values.shape
    points = np.arange(first.n_points * second.n_points).reshape(shape[:2])
    half_width = bands.half_width(
        estimate.values.reshape(points.size, -1),
        replicates.reshape(len(replicates), points.size, -1),
        points[first.window, second.window].ravel(),
        job.band_rule,
    )
    return replace(estimate, half_width=half_width.reshape(shape))


def filled_cells(job: Job, both: list[Placed], sums: SurfaceSums) -> Array:
    """Give every cell its second difference, (steps, steps, outputs), also if it has no rows."""
    grids = (both[0].plan.grid, both[1].plan.grid)
    cells, is_occupied = mean_cells(grids, sums)
    if is_occupied.all():
        return cells
    if job.options.centering == "midpoint":  # ALEPlot's rule
        return gaps.fill_from_nearest(grids, cells, is_occupied)
    try:
        with np.errstate(all="ignore"):
            at_corners = _probe(job, both, gaps.corners_of(~is_occupied))
    except Exception:  # no row lies there, so a model may refuse in any way
        return gaps.fill_from_nearest(grids, cells, is_occupied)
    return gaps.fill_from_corners(cells, is_occupied, at_corners)


def _probe(job: Job, both: list[Placed], is_wanted: Array) -> Array:
    """Average the probe rows' response at some pairs of points: (points, points, outputs)."""
    rows = job.probe_rows
    means = np.zeros((*is_wanted.shape, job.evaluator.n_outputs))
    wanted = np.argwhere(is_wanted)  # (corners, 2)
    for start in range(0, len(wanted), _CORNERS_AT_A_TIME):
        first, second = wanted[start : start + _CORNERS_AT_A_TIME].T
        points = [
            (placed.movable, np.repeat(own, len(rows)))
            for placed, own in zip(both, (first, second), strict=True)
        ]
        responses = job.evaluate_at(np.tile(rows, len(first)), points)
        means[first, second] = responses.reshape(len(first), len(rows), -1).mean(axis=1)
    return means
