"""Partial dependence, and the single rows' lines behind it, on a curve's own grid and level."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hidimstat_ale._dataset import Data
from hidimstat_ale._effects.axis import Axis
from hidimstat_ale._effects.places import locate
from hidimstat_ale._effects.sums import mean, spread
from hidimstat_ale._predict import Predictor
from hidimstat_ale._results.effects import Curve
from hidimstat_ale._results.metadata import IceLines
from hidimstat_ale._types import NO_ROWS, Array

_PDP_ROWS = 1_000
_POINTS_AT_A_TIME = 256


def with_pdp(curve: Curve, axis: Axis, predictors: Sequence[Predictor]) -> Curve:
    """Add the PDP, (shown points, outputs), its gap to the curve, and ICE lines if asked for."""
    data, options = predictors[0].data, predictors[0].data.options
    column = data.column(axis.feature)
    rows = options.draw_rows(data.n_rows, max(_PDP_ROWS, options.n_ice_lines))
    drawn = NO_ROWS  # the positions of the first rows that have a value of their own to mark
    if options.pdp == "ice":
        drawn = np.flatnonzero(~column.missing[rows])[: options.n_ice_lines]
        drawn = drawn[np.argsort(rows[drawn])]

    means, lines = [], []
    moving = axis.moving
    visited = np.arange(moving.n_points) if axis.finer else axis.shown
    for start in range(0, len(visited), _POINTS_AT_A_TIME):
        points = visited[start : start + _POINTS_AT_A_TIME]
        asked = np.tile(rows, len(points)), [moving.move(points.repeat(len(rows)))]
        responses = np.mean([predictor.at(*asked) for predictor in predictors], axis=0)
        responses = responses.reshape(len(points), len(rows), -1)
        means.append(np.average(responses, axis=1, weights=data.weights_of(rows)))
        lines.append(responses[:, drawn])
    uncentred, by_row = np.concatenate(means), np.concatenate(lines)
    if axis.finer:
        mixture = _mixture(axis, data)
        uncentred, by_row = mixture @ uncentred, np.tensordot(mixture, by_row, 1)

    # Shift it to the curve's level over the rows of the window, and measure the gap that remains.
    is_shown = ~column.missing
    if not axis.is_categorical:
        low, high = column.encode_edges(curve.grid[[0, -1]])
        is_shown &= (column.values >= low) & (column.values <= high)
    places = locate(column.take(is_shown), curve.grid, is_categorical=axis.is_categorical)
    gaps = places.read(np.pad(curve.values - uncentred, [(0, 1), (0, 0)]))
    weights = None if data.weights is None else data.weights[is_shown]
    pdp: Array = uncentred + mean(gaps, weights)
    if curve.details.reference is not None:
        pdp = pdp - pdp[curve.details.reference]
    details = replace(curve.details, pdp_gap=spread(gaps, weights))

    if len(drawn):
        level = uncentred[0] - pdp[0]
        own = np.mean([predictor.plain[rows[drawn]] for predictor in predictors], axis=0)
        ice = IceLines(
            values=by_row.swapaxes(0, 1) - level,
            own_values=column.decode(column.values[rows[drawn]]),
            own_responses=own - level,
            level=level,
        )
        details = replace(details, ice=ice)
    return replace(curve, pdp=pdp, details=details)


def _mixture(axis: Axis, data: Data) -> Array:
    """Give the share of each level that lies at each point of the finer feature."""
    levels, (slots, n_slots, fractions) = axis.place(data).slots, axis.moving.place(data)
    is_missing = slots == n_slots
    lower = np.where(is_missing, axis.moving.anchor, slots)
    upward = np.where(is_missing, 0, 0 if fractions is None else fractions)
    masses = np.zeros((axis.n_slots + 1, axis.moving.n_points + 1))
    np.add.at(masses, (levels, lower), data.weights_of() * (1 - upward))
    np.add.at(masses, (levels, lower + 1), data.weights_of() * upward)
    masses = masses[axis.shown, :-1]
    return np.asarray(masses / masses.sum(axis=1, keepdims=True))
