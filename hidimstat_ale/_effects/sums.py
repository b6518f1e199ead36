"""Weighted sums over rows: all that an effect needs to know of them.

The weights are a matrix. Its first column is the rows' own weight, and each further one is a
*draw*: a bootstrap replicate, or the rows that a fold or a refit learnt from.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, reduce
from typing import Any, NamedTuple

import numpy as np
from joblib import effective_n_jobs
from scipy import sparse

from hidimstat_ale._dataset import Data
from hidimstat_ale._types import Array, Rows

_BLOCK_ROWS = 2**14
_BLOCK_WEIGHTS = 2**23
_MOST_DRAWS_KEPT = 2**26  # of a byte each


class Weights(NamedTuple):
    """The matrix of weights, (rows, draws), a block of rows at a time."""

    blocks: Sequence[range]
    of_block: Callable[[range], Array]
    n_threads: int


class Tally(NamedTuple):
    """Numbers to add up into the places of a table."""

    rows: Rows  # the row of each entry, ascending; all rows if each has one entry
    places: Array  # (entries,)
    size: int
    terms: Sequence[Array]  # each (entries,)
    shares: Array | None = None  # (entries,), of its row's weight


def weight_matrix(data: Data, training: Array | None, *, has_band: bool = True) -> Weights:
    """Draw the bootstrap's replicates, unless the one draw is a model's ``training`` weights."""
    options = data.options
    n_draws = options.n_replicates if has_band and options.bootstraps and training is None else 0
    size = min(_BLOCK_ROWS, max(1, _BLOCK_WEIGHTS // (1 + n_draws)))
    blocks = [range(start, min(start + size, data.n_rows)) for start in range(0, data.n_rows, size)]
    are_counts = data.weight_type == "frequency" and data.clusters is None

    def poisson(first: int, means: Any, count: int) -> Array:
        """A row or a cluster is drawn so often, which needs no knowledge of the others."""
        drawn = np.random.default_rng([options.seed, first]).poisson(means, (count, n_draws))
        return drawn if are_counts else drawn.astype(np.uint8)

    if data.clusters is not None:
        by_cluster = poisson(0, 1, len(data.clusters.labels))

    def times_drawn(rows: range) -> Array:
        block = slice(rows.start, rows.stop)
        if data.clusters is not None:
            return by_cluster[data.clusters.codes[block]]
        means = data.weights_of(block)[:, None] if are_counts else 1
        return poisson(data.first_row + rows.start, means, len(rows))

    if data.n_rows * n_draws * (8 if are_counts else 1) <= _MOST_DRAWS_KEPT:
        times_drawn = cache(times_drawn)  # every feature has the same

    def of_block(rows: range) -> Array:
        block = slice(rows.start, rows.stop)
        own = data.weights_of(block)[:, None]
        if training is not None:
            return np.hstack([own, training[block, None]])
        is_weighted = data.weights is not None and not are_counts
        return np.hstack([own, times_drawn(rows) * own if is_weighted else times_drawn(rows)])

    return Weights(blocks, of_block, min(effective_n_jobs(options.n_jobs or 1), len(blocks)))


def weighted_sums(weights: Weights, tallies: Sequence[Tally]) -> list[Array]:
    """Sum the weight, and then each term, under every draw: (draws, places, 1 + terms)."""

    def of_block(rows: range) -> list[Array]:
        matrix = weights.of_block(rows)
        return [_sums_of_block(tally, rows, matrix) for tally in tallies]

    if weights.n_threads == 1:
        return reduce(add, map(of_block, weights.blocks))
    with ThreadPoolExecutor(weights.n_threads) as pool:
        return reduce(add, pool.map(of_block, weights.blocks))


def _sums_of_block(tally: Tally, rows: range, weights: Array) -> Array:
    """One sparse product serves all draws. Its columns are the rows, which hold their entries."""
    starts = np.arange(rows.start, rows.stop + 1)
    if not isinstance(tally.rows, slice):
        starts = np.searchsorted(tally.rows, starts)
    entries = slice(starts[0], starts[-1])
    shares = np.ones(starts[-1] - starts[0])
    if tally.shares is not None:
        shares *= tally.shares[entries]
    layout = (shares, tally.places[entries].astype(np.int32), (starts - starts[0]).astype(np.int32))
    table = sparse.csc_array(layout, shape=(tally.size, len(rows)))
    sums = np.empty((weights.shape[1], tally.size, 1 + len(tally.terms)))
    sums[..., 0] = (table @ weights).T
    for at, term in enumerate(tally.terms, start=1):
        table.data = shares * term[entries]
        sums[..., at] = (table @ weights).T
    return sums


def add(first: Any, second: Any) -> Any:
    """Give the sums over the rows of both: arrays, or lists and named tuples of them."""
    if first is None:
        return None
    if not isinstance(first, list | tuple):
        return first + second
    added = [add(*pair) for pair in zip(first, second, strict=True)]
    return first._make(added) if hasattr(first, "_make") else added


def totals(places: Array, size: int, weights: Array, values: Array) -> Array:
    """Sum (entries, outputs) by place, under one column of weights: (places, outputs)."""
    return np.column_stack([np.bincount(places, weights * own, size) for own in values.T])


def ratio(sums: Array, weights: Array, if_empty: Array | float = 0.0) -> Array:
    """Turn sums into means, with another value where no row was summed."""
    has_rows = weights > 0
    if np.all(has_rows):
        return sums / weights
    return np.where(has_rows, sums / np.where(has_rows, weights, 1), if_empty)


def mean(per_row: Array, weights: Array | None) -> Array:
    """Average (rows, outputs) over the rows."""
    return np.average(per_row, axis=0, weights=weights)


def spread(per_row: Array, weights: Array | None) -> Array:
    """Give the SD of (rows, outputs) over the rows."""
    deviations = per_row - mean(per_row, weights)
    return np.sqrt(mean(np.square(deviations, out=deviations), weights))
