"""Partial dependence, on a curve's own grid and level."""

from dataclasses import replace

import numpy as np

from hidimstat_ale._compute.job import Job
from hidimstat_ale._compute.planning import Plan
from hidimstat_ale._engines.protocol import MovableFeature
from hidimstat_ale._estimate import statistics
from hidimstat_ale._results.effects import Curve
from hidimstat_ale._types import Array

_PDP_ROWS = 1_000
_POINTS_AT_A_TIME = 256


def with_pdp(job: Job, plan: Plan, curve: Curve) -> Curve:
    """Add the PDP, (shown points, outputs), and its gap to the curve."""
    movable = job.sample.placements.of(plan)
    rows = job.sample_rows(_PDP_ROWS)
    shown = np.arange(plan.grid.n_points)[plan.grid.window]
    parts = np.split(shown, range(_POINTS_AT_A_TIME, len(shown), _POINTS_AT_A_TIME))
    pdp = np.concatenate([_mean_at(job, movable, rows, points) for points in parts])
    pdp, gap = statistics.align_pdp(movable.placement, curve.values, pdp, job.sample.data.weights)
    if plan.reference is not None:
        pdp -= pdp[plan.reference - plan.grid.window.start].copy()
    return replace(curve, pdp=pdp, details=replace(curve.details, pdp_gap=gap))


def _mean_at(job: Job, movable: MovableFeature, rows: Array, points: Array) -> Array:
    """Average the response of the rows with the feature at each point, (points, outputs)."""
    at_points = [(movable, np.repeat(points, len(rows)))]
    responses = job.sample.responses_at(np.tile(rows, len(points)), at_points)
    responses = responses.reshape(len(points), len(rows), -1)
    return np.average(responses, axis=1, weights=job.sample.data.weights_of(rows))
