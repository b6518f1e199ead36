"""The one source of replicate weights.

Each replicate has a random stream of its own, so neither the way that they are split into tasks
nor the features beside a curve change anything.
"""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np
from scipy import special

from hidimstat_ale._estimate.local import Subsets
from hidimstat_ale._types import FEWEST_ROWS_TO_HALVE, Array

_BLOCK_ROWS = 16_384
_DRAWS_PER_WORD = 4  # of 16 bits each


@dataclass(frozen=True, eq=False)
class Resampler:
    """Draws a weight for each row, in each replicate: row by row, or cluster by cluster."""

    seed: int
    n_rows: int
    weights: Array | None  # (rows,)
    weights_are_counts: bool
    clusters: Subsets | None = None
    # A partition draws what its rows would draw in one table, by one of these.
    first_row: int = 0
    resumed: tuple[np.random.Generator, ...] = ()  # the streams as the rows before left them

    def stream(self, replicate: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, replicate])

    def bootstrap_weights(self, replicates: range) -> Iterator[tuple[slice, Array]]:
        """Yield blocks of rows with their weights, (rows, replicates).

        A row or cluster is drawn a Poisson number of times, which needs no knowledge of the others.
        """
        streams = self._streams(replicates)
        if self.clusters is not None:
            per_cluster = _unit_poisson(streams, self.clusters.size)
            for rows in self._blocks():
                yield rows, self._weighted(per_cluster[self.clusters.codes[rows]], rows)
        elif self.weights is not None and self.weights_are_counts:
            for rows in self._blocks():
                drawn = [stream.poisson(self.weights[rows]) for stream in streams]
                yield rows, np.column_stack(drawn).astype(float)
        else:
            # Skip the draws of the rows before this partition, in whole words and then one by one.
            n_words, n_skipped = divmod(self.first_row, _DRAWS_PER_WORD)
            for stream in streams:
                stream.bit_generator.advance(n_words)  # type: ignore[attr-defined]
            for start in range(-n_skipped, self.n_rows, _BLOCK_ROWS):
                rows = slice(max(start, 0), min(start + _BLOCK_ROWS, self.n_rows))
                counts = _unit_poisson(streams, rows.stop - start)[rows.start - start :]
                yield rows, self._weighted(counts, rows)

    def after(self, counts: Array, n_replicates: int) -> Self:
        """Go on to the next partition, past rows with these whole weights."""
        streams = self._streams(range(n_replicates))
        for stream in streams:
            stream.poisson(counts)
        return replace(self, resumed=tuple(streams))

    def _streams(self, replicates: range) -> list[np.random.Generator]:
        if self.resumed:
            return [deepcopy(self.resumed[replicate]) for replicate in replicates]
        return [self.stream(replicate) for replicate in replicates]

    def _blocks(self) -> list[slice]:
        return [slice(start, start + _BLOCK_ROWS) for start in range(0, self.n_rows, _BLOCK_ROWS)]

    def _weighted(self, counts: Array, rows: slice) -> Array:
        return counts.astype(float) if self.weights is None else counts * self.weights[rows, None]

    def refit_weights(self, stream: np.random.Generator, strata: Sequence[Array]) -> Array:
        """Draw the weights, (rows,), that one refit learns from.

        Each of ``strata`` holds a code for each row. A class or level that the draw loses gets one
        row back, so that the refitted model can predict it.
        """
        counts = self._refit_counts(stream).astype(float)
        for codes in strata:
            is_lost = (np.bincount(codes, counts) == 0) & (np.bincount(codes) > 0)
            for lost in np.flatnonzero(is_lost):
                counts[stream.choice(np.flatnonzero(codes == lost))] = 1
        if self.weights is None or self.weights_are_counts:
            return counts
        return counts * self.weights

    def _refit_counts(self, stream: np.random.Generator) -> Array:
        """Draw half of the data, without replacement: how often each row is in it, (rows,).

        That varies as much as the bootstrap, whose copies of a row would land on both sides of a
        model's own validation split.
        """
        copies = self.weights if self.weights_are_counts else None
        if self.clusters is not None:
            is_drawn = _half(stream, self.clusters.size)[self.clusters.codes]
            return is_drawn if copies is None else np.where(is_drawn, copies, 0)
        if self.n_rows < FEWEST_ROWS_TO_HALVE:
            copies = np.ones(self.n_rows) if copies is None else copies
            return stream.multinomial(int(copies.sum()), copies / copies.sum())
        if copies is None:
            return _half(stream, self.n_rows)
        return stream.binomial(copies.astype(np.int64), 0.5)


def _half(stream: np.random.Generator, size: int) -> Array:
    return stream.permutation(size) < size // 2


def _unit_poisson(streams: Sequence[np.random.Generator], size: int) -> Array:
    """Draw from Poisson(1): (size, streams). A look-up is several times faster than a draw."""
    uniform = [stream.integers(2**16, size=size, dtype=np.uint16) for stream in streams]
    return _poisson_quantiles().take(np.column_stack(uniform))


@cache
def _poisson_quantiles() -> Array:
    levels = (np.arange(2**16) + 0.5) / 2**16
    cumulative = special.pdtr(np.arange(12), 1)
    return np.searchsorted(cumulative, levels).astype(np.uint8)
