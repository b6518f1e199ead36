"""Find the effects of which the window hides a large part."""

from dataclasses import replace

import numpy as np

from hidimstat_ale._compute.curves import CurveEstimate
from hidimstat_ale._compute.job import Job
from hidimstat_ale._estimate.distribution import RankedColumn
from hidimstat_ale._estimate.histogram import histogram
from hidimstat_ale._estimate.statistics import curve_spread

_LARGE_SHARE = 0.25
_SIDE_MATTERS = 0.005  # less would not show in a percentage


def hidden_share(job: Job, estimate: CurveEstimate) -> tuple[float, tuple[str, ...]] | None:
    """Give the share of the variance that lies beyond the window, and on which sides, if large."""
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
    sides = tuple(side for side, lost in by_side.items() if abs(lost) > _SIDE_MATTERS)
    return share, sides or tuple(by_side)


def _lost_share(estimate: CurveEstimate, shown: slice) -> float:
    """Hold the curve at its ends beyond the ``shown`` points, and see how much variance goes."""
    grid = estimate.plan.grid
    points = np.clip(np.arange(grid.n_points), shown.start, shown.stop - 1)
    held_flat = estimate.values[:, [*points, grid.n_points]]  # the missing effect stays
    held = curve_spread(grid, held_flat, estimate.rows)
    return float(1 - np.sum(held[0] ** 2) / np.sum(estimate.importance[0] ** 2))


def unwindowed(job: Job, estimate: CurveEstimate) -> CurveEstimate:
    """Show the whole grid."""
    plan = estimate.plan
    grid = replace(plan.grid, window=slice(0, plan.grid.n_points))
    column = job.data.column(plan.feature)
    data = RankedColumn.of(column.values, column.missing, job.data.weights).distribution
    edges, heights = histogram(data, grid.points[0], grid.points[-1])
    heights = heights * (estimate.rows.weight[0, :-1].sum() / data.total)  # from a sample to all
    plan = replace(plan, grid=grid, margin=replace(plan.margin, edges=edges, heights=heights))
    return replace(estimate, plan=plan, half_width=estimate.whole_half_width)
