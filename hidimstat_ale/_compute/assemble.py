"""Write estimates as the results that users get: cut to the window, and named."""

from dataclasses import replace
from itertools import count

import numpy as np

from hidimstat_ale._compute.curves import CurveEstimate
from hidimstat_ale._compute.job import Job
from hidimstat_ale._compute.rules import write_rules
from hidimstat_ale._compute.subsets import groups_of
from hidimstat_ale._compute.surfaces import SurfaceEstimate
from hidimstat_ale._compute.tails import hidden_share, unwindowed
from hidimstat_ale._results.details import CurveDetails, DisplayNames, Rule, SurfaceDetails, Tail
from hidimstat_ale._results.effects import Curve, Surface
from hidimstat_ale._results.shape import shape_of
from hidimstat_ale._results.subsets import rule_text

_ALL_ROWS = 0  # the first of an estimate's curves


def assemble_curve(job: Job, estimate: CurveEstimate) -> Curve:
    rules = write_rules(job.data, estimate.regions)
    curve = _with_subsets(job, estimate, rules)
    shape = "none"
    if estimate.plan.margin.is_ordered:
        values, weight = estimate.values[_ALL_ROWS], estimate.rows.weight[_ALL_ROWS]
        shape = shape_of(values[:-1], weight[:-1], job.context.noise)
    tail = None
    if hidden := hidden_share(job, estimate):
        share, sides = hidden
        tail = Tail(
            share=share, sides=sides, whole=_with_subsets(job, unwindowed(job, estimate), rules)
        )
    return replace(curve, details=replace(curve.details, shape=shape, tail=tail))


def _with_subsets(job: Job, estimate: CurveEstimate, rules: tuple[Rule, ...]) -> Curve:
    curve = _one_curve(job, estimate, _ALL_ROWS)
    positions = count(start=1)  # of the estimate's other curves
    if groups := groups_of(job, estimate.plan.feature):
        has_feature = estimate.rows.weight[:, :-1].sum(axis=1) > 0
        listed = zip(groups.labels, positions, strict=False)
        by_label = {label: _one_curve(job, estimate, at) for label, at in listed if has_feature[at]}
        curve = replace(curve, groups=by_label, details=replace(curve.details, by=groups.name))
    if rules:
        listed = zip(rules, positions, strict=False)
        by_rule = {
            rule_text(rule, DisplayNames()): _one_curve(job, estimate, at) for rule, at in listed
        }
        curve = replace(curve, regions=by_rule, details=replace(curve.details, rules=rules))
    return curve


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

    overall_p_values = estimate.overall_p_value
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
            overall_p_value=None if overall_p_values is None else float(overall_p_values[at]),
            observed=estimate.observed[at] if estimate.observed else None,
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
