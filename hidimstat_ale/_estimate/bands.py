"""What replicates say about an estimate."""

import numpy as np
from scipy import special

from hidimstat_ale._types import Array


def half_width(
    values: Array, replicates: Array, shown: Array | slice, level: float, band: str
) -> Array:
    """Give the distance from effects to their bounds.

    ``values`` and the result are (..., points, outputs), and ``replicates`` has one more axis in
    front. A simultaneous band holds for the ``shown`` points at once.
    """
    spread = replicates.std(axis=0, ddof=1)
    multiplier = special.stdtrit(len(replicates) - 1, (1 + level) / 2)
    if band == "simultaneous":
        # The quantile, over the replicates, of the largest |replicate - estimate| / SD.
        deviations = np.abs(replicates - values)[..., shown, :]
        scale = spread[..., shown, :]
        # Where only rounding varies, a ratio would be noise over noise.
        noise = 1e-9 * np.abs(values).max(axis=-2, keepdims=True)
        standardised = deviations / np.where(scale > noise, scale, np.inf)
        largest = standardised.max(axis=-2, keepdims=True)
        multiplier = np.maximum(multiplier, np.quantile(largest, level, axis=0))
    return multiplier * spread
