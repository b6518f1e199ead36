"""Write estimates as the results that users get: cut to the window, and named."""

from dataclasses import replace
from itertools import count

import numpy as np

from hidimstat_ale._compute.estimates import CurveEstimate, SurfaceEstimate
from hidimstat_ale._compute.job import Job
from hidimstat_ale._compute.planning import Plan
from hidimstat_ale._compute.regions import write_rules
from hidimstat_ale._estimate.distribution import histogram
from hidimstat_ale._estimate.local import StepSums
from hidimstat_ale._estimate.statistics import curve_spread
from hidimstat_ale._results.effects import Curve, CurveDetails, Surface, SurfaceDetails, Tail
from hidimstat_ale._results.metadata import (
    Deviations,
    DisplayNames,
    FullRange,
    Margin,
    RowSteps,
    Rule,
)
from hidimstat_ale._results.rules import rule_text
from hidimstat_ale._results.summary import shape_of
from hidimstat_ale._types import Array

_ALL_ROWS = 0  # the first of an estimate's curves
_LARGE_SHARE = 0.25  # of an effect's variance, beyond the window
_SIDE_MATTERS = 0.05  # of the variance that both sides hide


def assemble_curve(job: Job, estimate: CurveEstimate) -> Curve:
    """Add, to what subsets and folds have too, the details of the curve of all rows."""
    rules = write_rules(job.data, estimate.term.regions)
    curve = _with_subsets(job, estimate, rules)
    plan, steps = estimate.plan, estimate.rows.steps
    assert steps is not None
    weight = estimate.rows.weight[_ALL_ROWS]
    shape = "none"
    if plan.margin.is_ordered:
        shape = shape_of(estimate.values[_ALL_ROWS, :-1], weight[:-1], job.context.noise)
    details = replace(
        curve.details,
        shape=shape,
        tail=_tail(job, estimate, rules),
        full_range=FullRange(
            grids=(plan.labels,),
            values=plan.rebase(estimate.values[_ALL_ROWS])[:-1],
            counts=job.data.as_counts(weight[:-1]),
        ),
        steps=_row_steps(steps, weight[:-1].sum(), job.context.noise),
        roughness=np.sqrt(steps.off_line / weight.sum()),
        regions_were_searched=estimate.term.regions_were_searched,
    )
    return replace(curve, details=details)


def _row_steps(sums: StepSums, weight: float, noise: Array) -> RowSteps:
    spread = (sums.changes.greatest - sums.changes.least)[:-1]  # (steps, outputs)
    return RowSteps(
        rising=np.minimum(sums.rising / weight, 1),
        falling=np.minimum(sums.falling / weight, 1),
        changes=bool(sums.changed.any()),
        varies=bool((spread > 4 * noise).any()),  # four responses, each with its rounding
    )


def _with_subsets(job: Job, estimate: CurveEstimate, rules: tuple[Rule, ...]) -> Curve:
    curve = _one_curve(job, estimate, _ALL_ROWS)
    if estimate.folds:
        folds = tuple(_one_curve(job, fold, _ALL_ROWS) for fold in estimate.folds)
        curve = replace(curve, folds=folds)
    positions = count(start=1)  # of the estimate's other curves
    if groups := job.planning.groups_of(estimate.plan.feature):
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

    deviations = None
    if estimate.deviations is not None:
        points = [*range(plan.grid.n_points)[window], -1]
        scaled = job.band_rule.pointwise * estimate.deviations[:, at, points]
        deviations = Deviations(values=scaled, level=job.band_rule.level)

    reference = mean_effect = None
    if plan.reference is not None:
        reference = plan.reference - window.start
        mean_effect = -estimate.values[at, plan.reference]

    overall_p_values = estimate.overall_p_value
    bins = estimate.term.bins if estimate.observed else None
    margin = _margin(job, plan, estimate.rows.weight[_ALL_ROWS, :-1])
    if at != _ALL_ROWS:
        margin = replace(margin, knots=None)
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
            weight=counts.sum().item(),
            missing_bounds=missing_bounds,
            deviations=deviations,
            reference=reference,
            mean_effect=mean_effect,
            overall_p_value=None if overall_p_values is None else float(overall_p_values[at]),
            observed=bins.means(job, estimate.observed[at]) if bins else None,
        ),
    )


def _margin(job: Job, plan: Plan, slot_weights: Array) -> Margin:
    """Bring a margin from the rows that it was planned on to all. That of levels becomes exact."""
    if plan.grid.is_categorical:
        heights = job.data.as_counts(slot_weights)
    else:
        heights = plan.margin.heights * (slot_weights.sum() / plan.weight)
    return replace(plan.margin, heights=heights)


def assemble_surface(job: Job, estimate: SurfaceEstimate) -> Surface:
    first, second = estimate.term.plans
    window = (first.grid.window, second.grid.window)
    weight = estimate.rows.moments[:, :, 0, 0]
    margins = (
        replace(_margin(job, first, weight.sum(axis=1)), knots=None),
        replace(_margin(job, second, weight.sum(axis=0)), knots=None),
    )
    full_range = FullRange(
        grids=(first.labels, second.labels),
        values=estimate.values,
        counts=job.data.as_counts(weight),
    )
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
        details=SurfaceDetails(context=job.context, margins=margins, full_range=full_range),
    )


def _tail(job: Job, estimate: CurveEstimate, rules: tuple[Rule, ...]) -> Tail | None:
    """Describe what the window hides, if that is a large part of the effect."""
    grid = estimate.plan.grid
    if grid.is_categorical or (estimate.importance[0] <= job.context.noise).all():
        return None
    share = _lost_share(estimate, grid.window)
    if share <= _LARGE_SHARE:
        return None
    by_side = {
        "lower": _lost_share(estimate, slice(grid.window.start, grid.n_points)),
        "upper": _lost_share(estimate, slice(0, grid.window.stop)),
    }
    sides = tuple(side for side, lost in by_side.items() if abs(lost) > _SIDE_MATTERS * share)
    if len(sides) == 1:  # a sentence gives the share of the sides that it names
        share = by_side[sides[0]]
    whole = _with_subsets(job, _unwindowed(job, estimate), rules)
    return Tail(share=share, sides=sides or tuple(by_side), whole=whole)


def _lost_share(estimate: CurveEstimate, shown: slice) -> float:
    """Hold the curve at its ends beyond the ``shown`` points, and see how much variance goes."""
    grid = estimate.plan.grid
    points = np.clip(np.arange(grid.n_points), shown.start, shown.stop - 1)
    held_flat = estimate.values[:, [*points, grid.n_points]]  # the missing effect stays
    held = curve_spread(grid, held_flat, estimate.rows)
    return float(1 - np.sum(held[0] ** 2) / np.sum(estimate.importance[0] ** 2))


def _unwindowed(job: Job, estimate: CurveEstimate) -> CurveEstimate:
    """Show the whole grid."""
    plan = estimate.plan
    grid = replace(plan.grid, window=slice(0, plan.grid.n_points))
    rankings = job.planning.placements.rankings
    data = rankings.of(plan.feature, rankings.column(plan.feature)).distribution
    edges, heights = histogram(data, grid.points[0], grid.points[-1])
    plan = replace(plan, grid=grid, margin=replace(plan.margin, edges=edges, heights=heights))
    term = replace(estimate.term, plans=(plan,))
    folds = tuple(replace(fold, term=term) for fold in estimate.folds)
    return replace(estimate, term=term, half_width=estimate.whole_half_width, folds=folds)
