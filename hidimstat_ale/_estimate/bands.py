"""Bootstrap replicates of curves, and the band that they give."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy import special

from hidimstat_ale._estimate.curve import Accumulator, LocalEffects
from hidimstat_ale._types import Array

_BLOCK_ROWS = 16_384


def replicate_curves(
    curves: Sequence[tuple[LocalEffects, Accumulator]],
    weights: Array | None,
    weights_are_counts: bool,
    seed: int,
    replicates: range,
) -> list[Array]:
    """Reweight the rows with Poisson counts, which can be drawn a block of rows at a time.

    Each replicate has a random stream of its own, so the way they are split into tasks and the
    features beside a curve change nothing.
    """
    streams = [np.random.default_rng([seed, replicate]) for replicate in replicates]
    n_rows = len(curves[0][0].down)
    totals: list[Array | float] = [0.0] * len(curves)
    for start in range(0, n_rows, _BLOCK_ROWS):
        rows = slice(start, min(start + _BLOCK_ROWS, n_rows))
        if weights is not None and weights_are_counts:
            drawn = np.column_stack([rng.poisson(weights[rows]) for rng in streams]).astype(float)
        else:
            uniform = [rng.integers(2**16, size=rows.stop - start, dtype="u2") for rng in streams]
            drawn = _unit_poisson().take(np.column_stack(uniform))
            if weights is not None:
                drawn *= weights[rows, None]
        for at, (local, _) in enumerate(curves):
            totals[at] += local.replicate_sums(rows, drawn)
    return [
        accumulator.accumulate(np.asarray(sums))
        for (_, accumulator), sums in zip(curves, totals, strict=True)
    ]


@cache
def _unit_poisson() -> Array:
    """Tabulate the quantiles of Poisson(1): a look-up is several times faster than a draw."""
    levels = (np.arange(2**16) + 0.5) / 2**16
    return np.searchsorted(special.pdtr(np.arange(12), 1), levels).astype(float)


def half_width(values: Array, replicates: Array, window: slice, level: float, band: str) -> Array:
    """Give the distance from curves, (..., points, outputs), to their bounds."""
    spread = replicates.std(axis=0, ddof=1)
    multiplier = special.stdtrit(len(replicates) - 1, (1 + level) / 2)
    if band == "simultaneous":
        deviations = np.abs(replicates - values)[..., window, :]
        scale = spread[..., window, :]
        # Where only rounding varies, a ratio would be noise over noise.
        noise = 1e-9 * np.abs(values).max(axis=-2, keepdims=True)
        largest = (deviations / np.where(scale > noise, scale, np.inf)).max(axis=-2, keepdims=True)
        multiplier = np.maximum(multiplier, np.quantile(largest, level, axis=0))
    return multiplier * spread
