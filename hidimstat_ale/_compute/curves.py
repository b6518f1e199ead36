"""Estimate curves: measure the rows, add them up, and accumulate the sums."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from hidimstat_ale._compute.job import Job
from hidimstat_ale._compute.measure import MeasuredCurve, measure_curves
from hidimstat_ale._compute.plan import Placed, Plan
from hidimstat_ale._compute.regions import Region
from hidimstat_ale._compute.scout import Scout
from hidimstat_ale._compute.subsets import divide
from hidimstat_ale._compute.totals import CurveTotals, add_up
from hidimstat_ale._estimate import bands, statistics
from hidimstat_ale._estimate.curve import accumulate_curves
from hidimstat_ale._estimate.local import LocalEffects, RowSums
from hidimstat_ale._results.details import ObservedMeans
from hidimstat_ale._types import Array


@dataclass(frozen=True, eq=False, kw_only=True)
class CurveEstimate:
    """The curves of one feature over its whole grid: of all rows, then of groups and regions."""

    plan: Plan
    regions: tuple[Region, ...]
    values: Array  # (curves, n_points + 1, outputs), centred; a missing value's effect is last
    rows: RowSums
    importance: Array  # (curves, outputs)
    engine: str
    half_width: Array | None = None  # of the band, shaped like ``values``
    whole_half_width: Array | None = None  # of a band that is to be shown beyond the window too
    p_value: Array | None = None  # (curves, outputs), with refits
    overall_p_value: Array | None = None  # (curves,), of all outputs at once
    observed: tuple[ObservedMeans, ...] = ()  # for each curve


def estimate_curves(
    job: Job, features: Iterable[Placed], count: int, scout: Scout | None
) -> Iterator[tuple[CurveEstimate, LocalEffects]]:
    """Yield each estimate with its rows' effects, which the caller should not keep."""
    with job.progress.stage("ALE curves", count) as advance:
        for chunk in measure_curves(job, features, advance):
            yield from _estimate_chunk(job, chunk, scout)
            del chunk  # before the next is measured


def _estimate_chunk(
    job: Job, chunk: list[MeasuredCurve], scout: Scout | None
) -> Iterator[tuple[CurveEstimate, LocalEffects]]:
    all_regions, divided = [], []
    for placed, effects in chunk:
        feature = placed.plan.feature
        regions = scout.visit(feature, effects) if scout else ()
        all_regions.append(regions)
        divided.append(replace(effects, divisions=divide(job, feature, regions)))
    totals = add_up(job, divided, [job.options.bootstraps] * len(chunk))
    for (placed, effects), regions, own_totals in zip(chunk, all_regions, totals, strict=True):
        yield estimate_curve(job, placed.plan, regions, own_totals), effects


def estimate_curve(
    job: Job, plan: Plan, regions: tuple[Region, ...], totals: CurveTotals
) -> CurveEstimate:
    """Turn sums into an estimate, wherever the rows were."""
    grid, centering = plan.grid, job.options.centering
    values = accumulate_curves(grid, totals.sums, centering)
    estimate = CurveEstimate(
        plan=plan,
        regions=regions,
        values=values,
        rows=totals.rows,
        importance=statistics.curve_spread(grid, values, totals.rows),
        engine=job.evaluator.name_for(plan.entries),
    )
    if not totals.replicates:
        return estimate
    batches = [accumulate_curves(grid, totals.sums, centering, each) for each in totals.replicates]
    return with_band(job, estimate, np.concatenate(batches))


def with_band(job: Job, estimate: CurveEstimate, replicates: Array) -> CurveEstimate:
    """Add the band that ``replicates``, (replicates, curves, n_points + 1, outputs), give."""
    plan, rule = estimate.plan, job.band_rule
    p_value = overall_p_value = None
    if job.options.refits:
        deviations = statistics.curve_spread(plan.grid, replicates - estimate.values, estimate.rows)
        p_value = bands.p_value(estimate.importance, deviations, job.context.noise)
        sizes = (estimate.importance, deviations, job.context.noise)
        overall_p_value = bands.p_value(*(np.linalg.norm(size, axis=-1) for size in sizes))
    values, replicates = plan.rebase(estimate.values), plan.rebase(replicates)
    half_width = whole_half_width = bands.half_width(values, replicates, plan.grid.window, rule)
    if rule.is_simultaneous:  # only then does it depend on the points that are shown
        whole_half_width = bands.half_width(values, replicates, slice(0, plan.grid.n_points), rule)
    return replace(
        estimate,
        half_width=half_width,
        whole_half_width=whole_half_width,
        p_value=p_value,
        overall_p_value=overall_p_value,
    )
