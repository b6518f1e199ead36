"""Partial dependence, on a curve's own grid and level."""

import numpy as np

from hidimstat_ale._compute.job import Job
from hidimstat_ale._compute.plan import Plan, place_together
from hidimstat_ale._engines.moves import MovableFeature
from hidimstat_ale._estimate import statistics
from hidimstat_ale._types import Array

_PDP_ROWS = 1_000
_POINTS_AT_A_TIME = 256


def partial_dependence(job: Job, plan: Plan, ale: Array) -> tuple[Array, Array]:
    """Give the PDP, shaped like ``ale`` (shown points, outputs), and its gap to that curve."""
    ((_, movable),) = place_together(job.data, [plan])
    rows = job.sample_rows(_PDP_ROWS)
    shown = np.arange(plan.grid.n_points)[plan.grid.window]
    parts = np.split(shown, range(_POINTS_AT_A_TIME, len(shown), _POINTS_AT_A_TIME))
    pdp = np.concatenate([_mean_at(job, movable, rows, points) for points in parts])
    pdp, gap = statistics.align_pdp(movable.placement, ale, pdp, job.data.weights)
    if plan.reference is not None:
        pdp -= pdp[plan.reference - plan.grid.window.start].copy()
    return pdp, gap


def _mean_at(job: Job, movable: MovableFeature, rows: Array, points: Array) -> Array:
    """Average the response of the rows with the feature at each point, (points, outputs)."""
    at_points = [(movable, np.repeat(points, len(rows)))]
    responses = job.evaluate_at(np.tile(rows, len(points)), at_points)
    responses = responses.reshape(len(points), len(rows), -1)
    return np.average(responses, axis=1, weights=job.data.weights_of(rows))
