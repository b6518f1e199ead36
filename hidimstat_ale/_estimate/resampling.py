"""The one source of replicate weights.

Each replicate has a random stream of its own, so neither the way that they are split into tasks
nor the features beside a curve change anything.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import special

from hidimstat_ale._types import Array

_BLOCK_ROWS = 16_384


@dataclass(frozen=True, eq=False)
class Resampler:
    """Draws a weight for each row, in each replicate."""

    seed: int
    n_rows: int
    weights: Array | None  # (rows,)
    weights_are_counts: bool

    def stream(self, replicate: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, replicate])

    def bootstrap_weights(self, replicates: range) -> Iterator[tuple[slice, Array]]:
        """Yield blocks of rows with their weights, (rows, replicates).

        A row is drawn a Poisson number of times, which needs no knowledge of the other rows.
        """
        streams = [self.stream(replicate) for replicate in replicates]
        for start in range(0, self.n_rows, _BLOCK_ROWS):
            rows = slice(start, min(start + _BLOCK_ROWS, self.n_rows))
            if self.weights is not None and self.weights_are_counts:
                drawn = [stream.poisson(self.weights[rows]) for stream in streams]
                yield rows, np.column_stack(drawn).astype(float)
                continue
            counts = _unit_poisson(streams, rows.stop - rows.start)
            yield rows, counts if self.weights is None else counts * self.weights[rows, None]

    def refit_weights(self, stream: np.random.Generator, strata: Sequence[Array]) -> Array:
        """Draw the weights, (rows,), that one refit learns from.

        Each of ``strata`` holds a code for each row. A class or level that the draw loses gets one
        row back, so that the refitted model can predict it.
        """
        copies = np.ones(self.n_rows)
        if self.weights is not None and self.weights_are_counts:
            copies = self.weights
        counts = stream.multinomial(int(copies.sum()), copies / copies.sum()).astype(float)
        for codes in strata:
            is_lost = (np.bincount(codes, counts) == 0) & (np.bincount(codes) > 0)
            for lost in np.flatnonzero(is_lost):
                counts[stream.choice(np.flatnonzero(codes == lost))] = 1
        if self.weights is None or self.weights_are_counts:
            return counts
        return counts * self.weights


def _unit_poisson(streams: Sequence[np.random.Generator], size: int) -> Array:
    """Draw from Poisson(1): (size, streams). A look-up is several times faster than a draw."""
    uniform = [stream.integers(2**16, size=size, dtype=np.uint16) for stream in streams]
    return _poisson_quantiles().take(np.column_stack(uniform))


@cache
def _poisson_quantiles() -> Array:
    levels = (np.arange(2**16) + 0.5) / 2**16
    cumulative = special.pdtr(np.arange(12), 1)
    return np.searchsorted(cumulative, levels).astype(float)
