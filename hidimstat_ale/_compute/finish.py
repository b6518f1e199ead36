"""The steps that follow once it is known which curves and surfaces there are."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from hidimstat_ale._compute import recount
from hidimstat_ale._compute.assemble import assemble_curve, assemble_surface
from hidimstat_ale._compute.checks import check_model
from hidimstat_ale._compute.curves import CurveEstimate
from hidimstat_ale._compute.job import Job, SumTask
from hidimstat_ale._compute.observed import Bins
from hidimstat_ale._compute.pdp import partial_dependence
from hidimstat_ale._compute.refit import with_refit_bands
from hidimstat_ale._compute.regions import Region
from hidimstat_ale._compute.subsets import divide
from hidimstat_ale._compute.surfaces import SurfaceEstimate
from hidimstat_ale._estimate.observed import ObservedSums
from hidimstat_ale._results.effects import Curve, Surface


class Finished(NamedTuple):
    """Results, in the order of their estimates."""

    curves: list[Curve]
    surfaces: list[Surface]
    other_sums: list[ObservedSums]


def finish(
    job: Job,
    curves: list[CurveEstimate],
    surfaces: list[SurfaceEstimate],
    other_tasks: Sequence[SumTask] = (),
) -> Finished:
    """Turn estimates into results. ``other_tasks`` share the one further pass over the rows."""
    check_model(job)
    all_bins = [Bins.along(job, curve.plan) for curve in curves] if job.options.observed else []
    tasks = recount.recounting_tasks(curves, surfaces) if job.whole else []
    for bins, curve in zip(all_bins, curves, strict=False):
        tasks.append(partial(_observed_sums, bins, curve.regions))
    sums = iter(job.add_up([*tasks, *other_tasks]))

    if job.whole:
        curves = list(map(partial(recount.recounted_curve, job), curves, next(sums)))
        surfaces = list(map(partial(recount.recounted_surface, job), surfaces, next(sums)))
    if job.options.refits:
        curves, surfaces = with_refit_bands(job, curves, surfaces)
    if job.options.observed:
        curves = [
            replace(curve, observed=tuple(bins.means(job, each) for each in next(sums)))
            for curve, bins in zip(curves, all_bins, strict=True)
        ]
    results = [assemble_curve(job, estimate) for estimate in curves]
    if job.options.pdp:
        results = _with_pdp(job, curves, results)
    return Finished(results, [assemble_surface(job, each) for each in surfaces], list(sums))


def _observed_sums(bins: Bins, regions: tuple[Region, ...], job: Job) -> tuple[ObservedSums, ...]:
    return bins.sums_by_subset(job, divide(job, bins.feature, regions))


def _with_pdp(job: Job, estimates: list[CurveEstimate], curves: list[Curve]) -> list[Curve]:
    results = []
    with job.progress.stage("Partial dependence", len(curves)) as advance:
        for estimate, curve in zip(estimates, curves, strict=True):
            pdp, gap = partial_dependence(job, estimate.plan, curve.values)
            results.append(replace(curve, pdp=pdp, details=replace(curve.details, pdp_gap=gap)))
            advance(1)
    return results
