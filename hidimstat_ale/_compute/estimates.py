"""Turn sums into curves and surfaces, with their bands, wherever the rows were."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from hidimstat_ale._compute.job import Block, Job
from hidimstat_ale._compute.planning import Plan
from hidimstat_ale._compute.summing import CurveTotals, SurfaceTotals, Term
from hidimstat_ale._estimate import bands, empty_cells, statistics
from hidimstat_ale._estimate.cross import CrossRowSums, SurfaceSums
from hidimstat_ale._estimate.curve import accumulate_curves
from hidimstat_ale._estimate.local import RowSums
from hidimstat_ale._estimate.observed import ObservedSums
from hidimstat_ale._estimate.surface import accumulate_replicates, accumulate_surface, mean_cells
from hidimstat_ale._types import Array

_CORNERS_AT_A_TIME = 2**14
_LEAST_SHARE_OF_ERROR = 0.7  # in simulations, 0.6 was too little for boosted trees on few clusters


@dataclass(frozen=True, eq=False, kw_only=True)
class CurveEstimate:
    """The curves of one feature over its whole grid: of all rows, then of groups and regions."""

    term: Term
    values: Array  # (curves, n_points + 1, outputs), centred; a missing value's effect is last
    rows: RowSums
    importance: Array  # (curves, outputs)
    engine: str
    observed: tuple[ObservedSums, ...]  # for each curve, with observed=True
    half_width: Array | None = None  # of the band, shaped like ``values``
    whole_half_width: Array | None = None  # of a band that is to be shown beyond the window too
    p_value: Array | None = None  # (curves, outputs), with refits
    overall_p_value: Array | None = None  # (curves,), of all outputs at once
    folds: tuple["CurveEstimate", ...] = ()  # each model's, on its own training rows
    # From ``bands.scaled_deviations``, of refits or folds: (replicates, *values.shape).
    # They give the interval of any change along a curve. A bootstrap's are too many to keep.
    deviations: Array | None = None

    @property
    def plan(self) -> Plan:
        return self.term.plans[0]


def estimate_curve(job: Job, term: Term, totals: CurveTotals) -> CurveEstimate:
    values = accumulate_curves(term.plans[0].grid, totals.sums, job.options.centering)
    estimate = _with_values(job, term, totals, values)
    if totals.replicates:
        return with_band(job, estimate, curve_replicates(job.planning, term, totals))
    if not totals.folds:
        return estimate
    replicates = np.concatenate([curve_replicates(job.planning, term, own) for own in totals.folds])
    folds = map(partial(_with_values, job, term), totals.folds, replicates)
    estimate = replace(estimate, folds=tuple(folds))
    return with_band(job, estimate, replicates) if job.planning.band_rule else estimate


def _with_values(job: Job, term: Term, totals: CurveTotals, values: Array) -> CurveEstimate:
    (plan,) = term.plans
    return CurveEstimate(
        term=term,
        values=values,
        rows=totals.rows,
        importance=statistics.curve_spread(plan.grid, values, totals.rows),
        engine=job.sample.evaluator.name_for(plan.entries),
        observed=totals.observed,
    )


def curve_replicates(block: Block, term: Term, totals: CurveTotals) -> Array:
    """Give (replicates, curves, n_points + 1, outputs)."""
    grid, centering = term.plans[0].grid, block.options.centering
    batches = [accumulate_curves(grid, totals.sums, centering, each) for each in totals.replicates]
    return np.concatenate(batches)


def _band_rule(job: Job) -> bands.BandRule:
    """A forest gives clusters leaves of their own, so its refits share their noise.

    Their spread misses that part of the error, and their distance from the estimate has it.
    """
    clusters = job.planning.clusters
    if job.refitter is None or clusters is None:
        return job.band_rule
    return job.band_rule._replace(
        is_about_estimate=job.refitter.is_forest, n_clusters=len(clusters.labels)
    )


def with_band(job: Job, estimate: CurveEstimate, replicates: Array) -> CurveEstimate:
    """Add the band that ``replicates``, (replicates, curves, n_points + 1, outputs), give."""
    plan, rule = estimate.plan, _band_rule(job)
    p_value = overall_p_value = None
    if job.options.refits:
        distances = statistics.curve_spread(plan.grid, replicates - estimate.values, estimate.rows)
        p_value = bands.p_value(estimate.importance, distances, job.context.noise)
        sizes = (estimate.importance, distances, job.context.noise)
        overall_p_value = bands.p_value(*(np.linalg.norm(size, axis=-1) for size in sizes))
    values, replicates = plan.rebase(estimate.values), plan.rebase(replicates)
    deviations = None
    least_error: Array | float = 0.0
    if job.options.refits or estimate.folds:
        deviations = bands.scaled_deviations(values, replicates, rule)
        if estimate.folds and rule.is_simultaneous:
            least_error = _least_error(estimate, deviations)
    width_over = partial(bands.half_width, values, replicates, rule=rule, least_error=least_error)
    half_width = whole_half_width = width_over(plan.grid.window)
    if rule.is_simultaneous:  # only then does it depend on the points that are shown
        whole_half_width = width_over(slice(0, plan.grid.n_points))
    return replace(
        estimate,
        half_width=half_width,
        whole_half_width=whole_half_width,
        p_value=p_value,
        overall_p_value=overall_p_value,
        deviations=deviations,
    )


def _least_error(estimate: CurveEstimate, deviations: Array) -> Array:
    """Give a share of each curve's usual standard error, shaped like its values.

    Folds can agree at a point by chance: where all their lines cross, or all their trees are flat.
    A band for the whole curve would fail at the narrowest such point.
    """
    plan = estimate.plan
    by_fold = statistics.curve_spread(plan.grid, deviations, estimate.rows)
    usual = np.linalg.norm(by_fold, axis=0)  # (curves, outputs)
    least = _LEAST_SHARE_OF_ERROR * usual[:, None] * np.ones_like(estimate.values)
    if plan.reference is not None:
        least[:, plan.reference] = 0
    return least


@dataclass(frozen=True, eq=False, kw_only=True)
class SurfaceEstimate:
    """The surface of one pair over its whole grids."""

    term: Term
    values: Array  # (points, points, outputs)
    rows: CrossRowSums
    strength: Array  # (outputs,)
    engine: str
    half_width: Array | None = None  # of the band, shaped like ``values``


def estimate_surface(job: Job, term: Term, totals: SurfaceTotals) -> SurfaceEstimate:
    first, second = term.plans
    cells = filled_cells(job.source.probes, term, totals.sums)
    values = accumulate_surface(term.grids, cells, totals.sums)
    estimate = SurfaceEstimate(
        term=term,
        values=values,
        rows=totals.rows,
        strength=statistics.surface_spread(term.grids, values, totals.rows),
        engine=job.sample.evaluator.name_for([*first.entries, *second.entries]),
    )
    if totals.replicates:
        return with_surface_band(job, estimate, surface_replicates(term, cells, totals))
    if not (totals.folds and term.has_band and job.planning.band_rule):
        return estimate
    replicates = [
        surface_replicates(term, filled_cells(fold.block, term, own.sums), own)
        for fold, own in zip(job.planning.folds, totals.folds, strict=True)
    ]
    return with_surface_band(job, estimate, np.concatenate(replicates))


def surface_replicates(term: Term, cells: Array, totals: SurfaceTotals) -> Array:
    """Give (replicates, points, points, outputs)."""
    grids, sums = term.grids, totals.sums
    batches = [accumulate_replicates(grids, cells, sums, each) for each in totals.replicates]
    return np.concatenate(batches)


def with_surface_band(job: Job, estimate: SurfaceEstimate, replicates: Array) -> SurfaceEstimate:
    """Add the band that ``replicates``, (replicates, points, points, outputs), give."""
    first, second = estimate.term.grids
    shape = estimate.values.shape
    points = np.arange(first.n_points * second.n_points).reshape(shape[:2])
    half_width = bands.half_width(
        estimate.values.reshape(points.size, -1),
        replicates.reshape(len(replicates), points.size, -1),
        points[first.window, second.window].ravel(),
        _band_rule(job),
    )
    return replace(estimate, half_width=half_width.reshape(shape))


def filled_cells(block: Block, term: Term, sums: SurfaceSums) -> Array:
    """Give every cell its second difference, (steps, steps, outputs), also if it has no rows."""
    grids = term.grids
    cells, is_occupied = mean_cells(grids, sums)
    if is_occupied.all():
        return cells
    if block.options.centering == "midpoint":  # ALEPlot's rule
        return empty_cells.fill_from_nearest(grids, cells, is_occupied)
    try:
        with np.errstate(all="ignore"):
            at_corners = _probe(block, term, empty_cells.corners_of(~is_occupied))
    except Exception:  # no row lies there, so a model may refuse in any way
        return empty_cells.fill_from_nearest(grids, cells, is_occupied)
    return empty_cells.fill_from_corners(cells, is_occupied, at_corners)


def _probe(block: Block, term: Term, is_wanted: Array) -> Array:
    """Average the probe rows' response at some pairs of points: (points, points, outputs)."""
    rows = block.probe_rows
    both = [block.placements.of(plan) for plan in term.plans]
    means = np.zeros((*is_wanted.shape, len(block.response.outputs)))
    wanted = np.argwhere(is_wanted)  # (corners, 2)
    for start in range(0, len(wanted), _CORNERS_AT_A_TIME):
        first, second = wanted[start : start + _CORNERS_AT_A_TIME].T
        points = [
            (placed, np.repeat(own, len(rows)))
            for placed, own in zip(both, (first, second), strict=True)
        ]
        responses = block.responses_at(np.tile(rows, len(first)), points)
        means[first, second] = responses.reshape(len(first), len(rows), -1).mean(axis=1)
    return means
