"""Write estimates as the results that users get: cut to the window, and named."""

from dataclasses import replace

import numpy as np

from hidimstat_ale._analysis.curves import CurveEstimate
from hidimstat_ale._analysis.job import Job
from hidimstat_ale._analysis.surfaces import SurfaceEstimate
from hidimstat_ale._results.details import CurveDetails, SurfaceDetails
from hidimstat_ale._results.effects import Curve, Surface

_ALL_ROWS = 0  # the first of an estimate's curves


def assemble_curve(job: Job, estimate: CurveEstimate) -> Curve:
    curve = _one_curve(job, estimate, _ALL_ROWS)
    if job.groups is None or job.groups.feature == estimate.plan.feature:
        return curve
    groups = {}
    for at, label in enumerate(job.groups.labels, start=1):
        has_feature = estimate.rows.weight[at, :-1].any()
        if has_feature:
            groups[label] = _one_curve(job, estimate, at)
    return replace(curve, groups=groups, details=replace(curve.details, by=job.groups.name))


def _one_curve(job: Job, estimate: CurveEstimate, at: int) -> Curve:
    """Assemble the curve at this position in the estimate: of all rows, or of a subset."""
    plan = estimate.plan
    window = plan.grid.window
    values = plan.rebase(estimate.values[at])
    weight = estimate.rows.weight[at]
    counts = job.data.as_counts(weight)
    has_missing = counts[-1] > 0

    lower = upper = missing_bounds = None
    if estimate.half_width is not None:
        bounds = np.array([values - estimate.half_width[at], values + estimate.half_width[at]])
        lower, upper = bounds[:, window]
        missing_bounds = bounds[:, -1] if has_missing else None

    reference = mean_effect = None
    if plan.reference is not None:
        reference = plan.reference - window.start
        mean_effect = -estimate.values[at, plan.reference]

    margin = plan.margin if at == _ALL_ROWS else replace(plan.margin, knots=None)
    return Curve(
        feature=plan.feature.name,
        kind=plan.kind,
        grid=plan.labels[window],
        values=values[window],
        lower=lower,
        upper=upper,
        counts=counts[plan.grid.shown_slots],
        n_missing=counts[-1].item(),
        missing_effect=values[-1] if has_missing else None,
        importance=estimate.importance[at],
        outputs=job.response.outputs,
        mean_prediction=estimate.rows.response[at] / weight.sum(),
        engine=estimate.engine,
        p_value=None if estimate.p_value is None else estimate.p_value[at],
        details=CurveDetails(
            context=job.context,
            margin=margin,
            missing_bounds=missing_bounds,
            reference=reference,
            mean_effect=mean_effect,
        ),
    )


def assemble_surface(job: Job, estimate: SurfaceEstimate) -> Surface:
    first, second = estimate.plans
    window = (first.grid.window, second.grid.window)
    weight = estimate.rows.moments[:, :, 0, 0]
    margins = (replace(first.margin, knots=None), replace(second.margin, knots=None))
    values = estimate.values[window]
    half_width = None if estimate.half_width is None else estimate.half_width[window]
    return Surface(
        features=(first.feature.name, second.feature.name),
        kinds=(first.kind, second.kind),
        grids=(first.labels[window[0]], second.labels[window[1]]),
        values=values,
        lower=None if half_width is None else values - half_width,
        upper=None if half_width is None else values + half_width,
        counts=job.data.as_counts(weight[first.grid.shown_slots, second.grid.shown_slots]),
        strength=estimate.strength,
        outputs=job.response.outputs,
        mean_prediction=estimate.rows.response / estimate.rows.weight,
        engine=estimate.engine,
        details=SurfaceDetails(context=job.context, margins=margins),
    )
