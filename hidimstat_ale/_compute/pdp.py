"""Partial dependence, and the single rows' lines behind it, on a curve's own grid and level."""

from dataclasses import replace

import numpy as np

from hidimstat_ale._compute.job import Block, Job
from hidimstat_ale._compute.planning import Placed, Plan
from hidimstat_ale._estimate import statistics
from hidimstat_ale._results.effects import Curve
from hidimstat_ale._results.metadata import IceLines
from hidimstat_ale._types import NO_ROWS, Array

_PDP_ROWS = 1_000
_POINTS_AT_A_TIME = 256


def with_pdp(job: Job, plan: Plan, curve: Curve) -> Curve:
    """Add the PDP, (shown points, outputs), its gap to the curve, and ICE lines if asked for."""
    sample, options = job.sample, job.options
    placed = sample.placements.of(plan)
    chosen = job.draw(max(_PDP_ROWS, options.n_ice_lines))
    rows = chosen.rows
    drawn = _rows_to_draw(placed, rows, options.n_ice_lines) if options.pdp == "ice" else NO_ROWS

    shown = np.arange(plan.grid.n_points)[plan.grid.window]
    means, lines = [], []
    for start in range(0, len(shown), _POINTS_AT_A_TIME):
        responses = _responses(sample, placed, rows, shown[start : start + _POINTS_AT_A_TIME])
        means.append(np.average(responses, axis=1, weights=chosen.weights))
        lines.append(responses[:, drawn])
    uncentred = np.concatenate(means)

    pdp, gap = statistics.align_pdp(placed.placement, curve.values, uncentred, sample.data.weights)
    if plan.reference is not None:
        pdp -= pdp[plan.reference - plan.grid.window.start].copy()
    details = replace(curve.details, pdp_gap=gap)
    if len(drawn):
        level = uncentred[0] - pdp[0]
        column = sample.data.column(plan.feature)
        ice = IceLines(
            values=np.concatenate(lines).swapaxes(0, 1) - level,
            own_values=column.decode(column.values[rows[drawn]]),
            own_responses=sample.plain[rows[drawn]] - level,
            level=level,
        )
        details = replace(details, ice=ice)
    return replace(curve, pdp=pdp, details=details)


def _rows_to_draw(placed: Placed, rows: Array, count: int) -> Array:
    """Give the positions of the first rows that have a value of their own to mark."""
    first = np.flatnonzero(placed.placement.take(rows).is_present)[:count]
    return first[np.argsort(rows[first])]  # in the order of X


def _responses(block: Block, placed: Placed, rows: Array, points: Array) -> Array:
    """Give the response of the rows with the feature at each point, (points, rows, outputs)."""
    at_points = [(placed, np.repeat(points, len(rows)))]
    responses = block.responses_at(np.tile(rows, len(points)), at_points)
    return responses.reshape(len(points), len(rows), -1)
