"""The shape of a curve."""

import numpy as np
from scipy.optimize import isotonic_regression

from hidimstat_ale._types import Array

_TOLERANCE = 0.1  # of a curve's SD: how far it may stray from the best monotone fit


def shape_of(values: Array, slot_weights: Array, noise: Array) -> str:
    """Call a curve, (points, outputs), "increasing", "decreasing", "mixed" or "flat".

    ``slot_weights`` holds the rows at each level, or in each bin. Outputs must agree.
    """
    weights = slot_weights.astype(float)
    if len(weights) < len(values):  # half of a bin's rows go to each edge
        weights = np.convolve(weights, [0.5, 0.5])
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


def held_flat(values: Array, shown: slice) -> Array:
    """Hold a curve, (..., n_points + 1, outputs), at its ends beyond the ``shown`` points."""
    n_points = values.shape[-2] - 1
    points = np.clip(np.arange(n_points), shown.start, shown.stop - 1)
    return values[..., [*points, n_points], :]
