"""The steps that follow once it is known which curves and surfaces there are."""

from dataclasses import replace

from hidimstat_ale._analysis.assemble import assemble_curve, assemble_surface
from hidimstat_ale._analysis.checks import check_model
from hidimstat_ale._analysis.curves import CurveEstimate
from hidimstat_ale._analysis.job import Job
from hidimstat_ale._analysis.observed import Bins
from hidimstat_ale._analysis.pdp import partial_dependence
from hidimstat_ale._analysis.refit import with_refit_bands
from hidimstat_ale._analysis.subsets import divide
from hidimstat_ale._analysis.surfaces import SurfaceEstimate
from hidimstat_ale._results.effects import Curve, Surface


def finish(
    job: Job, curves: list[CurveEstimate], surfaces: list[SurfaceEstimate]
) -> tuple[list[Curve], list[Surface]]:
    """Turn estimates into results, in the same order."""
    check_model(job)
    if job.options.refits:
        curves, surfaces = with_refit_bands(job, curves, surfaces)
    if job.options.observed:
        curves = [_with_observed(job, estimate) for estimate in curves]
    results = [assemble_curve(job, estimate) for estimate in curves]
    if job.options.pdp:
        results = _with_pdp(job, curves, results)
    return results, [assemble_surface(job, estimate) for estimate in surfaces]


def _with_observed(job: Job, estimate: CurveEstimate) -> CurveEstimate:
    bins = Bins.along(job, estimate.plan)
    all_sums = bins.sums(job, divide(job, estimate.plan.feature, estimate.regions))
    return replace(estimate, observed=tuple(bins.means(job, sums) for sums in all_sums))


def _with_pdp(job: Job, estimates: list[CurveEstimate], curves: list[Curve]) -> list[Curve]:
    results = []
    with job.progress.stage("Partial dependence", len(curves)) as advance:
        for estimate, curve in zip(estimates, curves, strict=True):
            pdp, gap = partial_dependence(job, estimate.plan, curve.values)
            results.append(replace(curve, pdp=pdp, details=replace(curve.details, pdp_gap=gap)))
            advance(1)
    return results
