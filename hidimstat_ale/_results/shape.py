"""The shape of a curve."""

import numpy as np
from scipy.optimize import isotonic_regression

from hidimstat_ale._types import Array

_TOLERANCE = 0.1  # of a curve's SD: how far it may stray from the best monotone fit


def point_weights(slot_weights: Array, n_points: int) -> Array:
    """Spread the rows of levels or bins over the grid. Half of a bin's rows go to each edge."""
    if len(slot_weights) == n_points:
        return slot_weights.astype(float)
    return np.convolve(slot_weights, [0.5, 0.5])


def shape_of(values: Array, slot_weights: Array, noise: Array) -> str:
    """Call a curve, (points, outputs), "increasing", "decreasing", "mixed" or "flat".

    ``slot_weights`` holds the rows at each level, or in each bin. Outputs must agree.
    """
    weights = point_weights(slot_weights, len(values))
    has_rows = weights > 0
    outputs = zip(values[has_rows].T, noise, strict=True)
    shapes = {_shape_of_one(output, weights[has_rows], floor) for output, floor in outputs}
    shapes.discard("flat")
    if len(shapes) > 1:
        return "mixed"
    return shapes.pop() if shapes else "flat"


def _shape_of_one(values: Array, weights: Array, noise: float) -> str:
    def root_mean_square(deviations: Array) -> float:
        return float(np.sqrt(np.average(deviations**2, weights=weights)))

    spread = root_mean_square(values - np.average(values, weights=weights))
    if spread <= noise:
        return "flat"
    for shape in ("increasing", "decreasing"):
        fit = isotonic_regression(values, weights=weights, increasing=shape == "increasing").x
        if root_mean_square(values - fit) <= _TOLERANCE * spread:
            return shape
    return "mixed"
