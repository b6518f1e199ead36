"""What replicates say about an estimate."""

from typing import NamedTuple

import numpy as np
from scipy import special

from hidimstat_ale._types import Array


class BandRule(NamedTuple):
    """How replicates become a band."""

    level: float
    is_simultaneous: bool
    degrees_of_freedom: int  # one less than the replicates, or than the clusters if they are fewer


def half_width(values: Array, replicates: Array, shown: Array | slice, rule: BandRule) -> Array:
    """Give the distance from effects to their bounds.

    ``values`` and the result are (..., points, outputs), and ``replicates`` has one more axis in
    front. A simultaneous band holds for the ``shown`` points at once.
    """
    spread = replicates.std(axis=0, ddof=1)
    multiplier = special.stdtrit(rule.degrees_of_freedom, (1 + rule.level) / 2)
    if rule.is_simultaneous:
        # The quantile, over the replicates, of the largest |replicate - estimate| / SD.
        deviations = np.abs(replicates - values)[..., shown, :]
        scale = spread[..., shown, :]
        # Where only rounding varies, a ratio would be noise over noise.
        noise = 1e-9 * np.abs(values).max(axis=-2, keepdims=True)
        standardised = deviations / np.where(scale > noise, scale, np.inf)
        largest = standardised.max(axis=-2, keepdims=True)
        multiplier = np.maximum(multiplier, np.quantile(largest, rule.level, axis=0))
    return multiplier * spread


def p_value(size: Array, deviations: Array, noise: Array) -> Array:
    """Give the evidence against a flat curve: (1 + k) / (1 + B).

    k of the B replicates differ from the estimate by at least its own ``size``, (curves, outputs).
    Their ``deviations``, (replicates, curves, outputs), are SDs over the rows, as the size is.
    """
    n_as_large = np.count_nonzero(deviations >= size - noise, axis=0)
    return (1 + n_as_large) / (1 + len(deviations))
