"""Compute curves with their bands, groups and partial dependence."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from hidimstat_ale._analysis.job import Job
from hidimstat_ale._analysis.local import GROUP_VALUES, local_effects
from hidimstat_ale._analysis.planner import Plan
from hidimstat_ale._analysis.refit import refit_curves
from hidimstat_ale._engines import workers
from hidimstat_ale._engines.moves import Advance, bounded, portion
from hidimstat_ale._estimate import bands, statistics
from hidimstat_ale._estimate.curve import Accumulator, LocalEffects
from hidimstat_ale._inputs.tables import ALL_ROWS, Rows
from hidimstat_ale._results.effects import Curve
from hidimstat_ale._types import Array

_PDP_ROWS = 1_000
_REPLICATES_PER_TASK = 32
_MAX_REPLICATED_VALUES = 2**28


def compute_curves(job: Job, plans: Iterable[Plan], count: int) -> list[Curve]:
    """Plans are drawn as they are needed, since each is as long as the data."""
    refits: dict[Plan, Array] = {}
    if job.options.uncertainty == "refit" and job.options.n_replicates and (plans := list(plans)):
        refits = dict(zip(plans, refit_curves(job, [plan.mover for plan in plans]), strict=True))
    curves: list[Curve] = []
    pdp_share = 0.5 * job.options.pdp
    with job.progress.stage("ALE curves", count) as advance:
        for part in bounded(plans, partial(_cost, job), GROUP_VALUES):
            estimates = _estimate(job, part, portion(advance, 1 - pdp_share), bootstrap=not refits)
            for plan, (accumulator, replicates) in zip(part, estimates, strict=True):
                curves.append(_assemble(job, plan, accumulator, refits.get(plan, replicates)))
                advance(pdp_share)
    return curves


def _cost(job: Job, plan: Plan) -> int:
    n_curves = 1 + (len(job.groups.labels) if job.groups else 0)
    replicated = job.options.n_replicates * plan.axis.n_points * n_curves
    if replicated > _MAX_REPLICATED_VALUES:
        raise ValueError(
            f"The band of {plan.feature.name!r} would hold {replicated:,} values, over the limit "
            f"of {_MAX_REPLICATED_VALUES:,}. Lower n_bootstraps or grid_resolution."
        )
    return 2 * job.data.n_rows + replicated


def _estimate(
    job: Job, plans: list[Plan], advance: Advance, *, bootstrap: bool
) -> Iterator[tuple[Accumulator, Array | None]]:
    for part in local_effects(job.engine, [plan.mover for plan in plans], job.groups, advance):
        accumulators = [Accumulator(each, job.data.weights, job.options.centering) for each in part]
        replicates: list[Any] = [None] * len(part)
        if bootstrap and job.options.n_replicates:
            replicates = _bootstrap(job, list(zip(part, accumulators, strict=True)))
        part.clear()  # the rows' effects are the bulk of the memory
        yield from zip(accumulators, replicates, strict=True)


def _bootstrap(job: Job, curves: list[tuple[LocalEffects, Accumulator]]) -> list[Array]:
    options, data, count = job.options, job.data, job.options.n_replicates
    draw = partial(
        bands.replicate_curves, curves, data.weights, data.weights_are_counts, options.seed
    )
    n_tasks = max(workers.count_workers(options.n_jobs), -(-count // _REPLICATES_PER_TASK))
    tasks = [partial(draw, replicates) for replicates in workers.split(count, n_tasks)]
    done = list(workers.run(tasks, options.n_jobs, prefer="threads"))
    curves.clear()
    return [np.concatenate(parts) for parts in zip(*done, strict=True)]


def _assemble(job: Job, plan: Plan, estimate: Accumulator, replicates: Array | None) -> Curve:
    options, data = job.options, job.data
    half_widths: Any = [None] * len(estimate.values)
    if replicates is not None:
        half_widths = bands.half_width(
            estimate.values, replicates, plan.axis.window, options.confidence_level, options.band
        )
    whole, *parts = zip(estimate.values, estimate.counts, half_widths, strict=True)
    curve = _curve_of_rows(job, plan, ALL_ROWS, *whole)
    if job.groups and plan.feature != data.by_feature:
        groups = {
            job.groups.labels[code]: _curve_of_rows(job, plan, job.groups.codes == code, *part)
            for code, part in enumerate(parts)
            if estimate.counts[1 + code, :-1].any()
        }
        curve = replace(curve, groups=groups, _by=job.groups.name)
    if options.pdp:
        rows = options.sample_rows(data.n_rows, _PDP_ROWS)
        raw = job.engine.predictor.partial_dependence(plan.mover, rows, data.weights_of(rows))
        pdp, gap = statistics.align_pdp(plan.axis, curve.values, raw, data.weights)
        curve = replace(curve, pdp=pdp, _pdp_gap=gap)
    return curve


def _curve_of_rows(
    job: Job, plan: Plan, rows: Rows, values: Array, masses: Array, half_width: Array | None
) -> Curve:
    axis, about = plan.axis, job.about_response
    counts, weights = job.data.as_counts(masses), job.data.weights_of(rows)
    at_rows = axis.read(values[:-1], values[-1])[rows]
    if rows is ALL_ROWS:
        job.add_to_explained(at_rows)
    else:
        about = about | {"mean_prediction": statistics.mean(job.engine.plain[rows], weights)}
    bounds = None if half_width is None else np.array([values - half_width, values + half_width])
    return Curve(
        feature=plan.feature.name,
        kind=plan.kind,
        grid=plan.grid,
        values=values[axis.window],
        lower=None if bounds is None else bounds[0, axis.window],
        upper=None if bounds is None else bounds[1, axis.window],
        counts=counts[axis.shown_slots],
        n_missing=counts[-1].item(),
        missing_effect=values[-1] if counts[-1] else None,
        importance=statistics.spread(at_rows, weights),
        engine=job.engine.name,
        _margin=plan.margin,
        _missing_bounds=bounds[:, -1] if bounds is not None and counts[-1] else None,
        **about,
    )
