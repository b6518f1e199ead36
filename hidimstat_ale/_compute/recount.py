"""Estimate effects again, from the sums of all partitions. The sample only chose their grids."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from hidimstat_ale._compute.curves import CurveEstimate, estimate_curve
from hidimstat_ale._compute.job import Job, SumTask
from hidimstat_ale._compute.measure import measure_curves, measure_pairs
from hidimstat_ale._compute.plan import Plan, place_together
from hidimstat_ale._compute.progress import ignore
from hidimstat_ale._compute.regions import Region
from hidimstat_ale._compute.subsets import divide
from hidimstat_ale._compute.surfaces import SurfaceEstimate, estimate_surface
from hidimstat_ale._compute.totals import CurveTotals, SurfaceTotals, add_up
from hidimstat_ale._types import Array


def recounting_tasks(
    curves: Sequence[CurveEstimate], surfaces: Sequence[SurfaceEstimate]
) -> list[SumTask]:
    """Give the two tasks that sum any rows for these curves, and for these surfaces."""
    regions = {curve.plan: curve.regions for curve in curves}
    pairs = [surface.plans for surface in surfaces]
    have_bands = [surface.half_width is not None for surface in surfaces]
    return [
        partial(_curve_totals, [curve.plan for curve in curves], regions),
        partial(_surface_totals, pairs, have_bands),
    ]


def _curve_totals(
    plans: list[Plan], regions: dict[Plan, tuple[Region, ...]], job: Job
) -> tuple[Any, ...]:
    placed = (place_together(job.data, [plan])[0] for plan in plans)
    totals = []
    for chunk in measure_curves(job, placed, ignore):
        divided = [
            replace(effects, divisions=divide(job, plan.feature, regions[plan]))
            for (plan, _), effects in chunk
        ]
        totals += add_up(job, divided, [job.options.bootstraps] * len(chunk))
        del chunk, divided  # before the next is measured
    return tuple(totals)


def _surface_totals(
    pairs: list[tuple[Plan, Plan]], have_bands: list[bool], job: Job
) -> tuple[Any, ...]:
    placed = (place_together(job.data, pair) for pair in pairs)
    totals: list[Any] = []
    for chunk in measure_pairs(job, placed, ignore):
        bootstrapped = have_bands[len(totals) : len(totals) + len(chunk)]
        totals += add_up(job, [effects for _, effects in chunk], bootstrapped)
        del chunk
    return tuple(totals)


def recounted_curve(job: Job, sampled: CurveEstimate, totals: CurveTotals) -> CurveEstimate:
    plan = _with_weight(job, sampled.plan, sampled.rows.weight[0, :-1], totals.rows.weight[0, :-1])
    return estimate_curve(job, plan, sampled.regions, totals)


def recounted_surface(job: Job, sampled: SurfaceEstimate, totals: SurfaceTotals) -> SurfaceEstimate:
    before, after = sampled.rows.moments[:, :, 0, 0], totals.sums.weight
    first = _with_weight(job, sampled.plans[0], before.sum(axis=1), after.sum(axis=1))
    second = _with_weight(job, sampled.plans[1], before.sum(axis=0), after.sum(axis=0))
    return estimate_surface(job, place_together(job.data, [first, second]), totals)


def _with_weight(job: Job, plan: Plan, in_sample: Array, in_all: Array) -> Plan:
    """Bring a margin to the weight of all rows, given for each slot. Levels' become exact."""
    if plan.grid.is_categorical:
        heights = job.data.as_counts(in_all)
    else:
        heights = plan.margin.heights * (in_all.sum() / in_sample.sum())
    return replace(plan, margin=replace(plan.margin, heights=heights))
