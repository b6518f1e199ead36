"""Summaries of effects over the rows. Arrays are (rows, outputs)."""

import numpy as np

from hidimstat_ale._estimate.axis import Axis
from hidimstat_ale._types import Array


def mean(per_row: Array, weights: Array | None) -> Array:
    return np.average(per_row, axis=0, weights=weights)


def spread(per_row: Array, weights: Array | None) -> Array:
    deviations = per_row - mean(per_row, weights)
    return np.sqrt(mean(np.square(deviations, out=deviations), weights))


def rounding_error(predictions: Array) -> Array:
    """Bound the effect that rounding alone produces, by the precision the model works in."""
    size = np.abs(predictions).max(axis=0)
    with np.errstate(over="ignore"):
        is_single = (predictions.astype(np.float32) == predictions).all()
    is_single &= (predictions != np.rint(predictions)).any()  # whole numbers fit any precision
    return size * (2e-6 if is_single else 2e-13)


def r_squared(predictions: Array, effects: Array, weights: Array | None) -> Array:
    """Give the share of variance that the effects account for; 1 if there is none to explain."""
    total, left = spread(predictions, weights), spread(predictions - effects, weights)
    varies = total > 1e-14 * np.abs(predictions).max(axis=0)
    return 1 - (left / np.where(varies, total, np.inf)) ** 2


def align_pdp(axis: Axis, ale: Array, pdp: Array, weights: Array | None) -> tuple[Array, Array]:
    """Shift partial dependence to the curve's level, and measure the gap that remains."""
    difference = np.zeros((axis.n_points, ale.shape[1]))
    difference[axis.window] = ale - pdp
    inside = axis.in_window()
    at_rows, weights = axis.read(difference)[inside], None if weights is None else weights[inside]
    return pdp + mean(at_rows, weights), spread(at_rows, weights)
