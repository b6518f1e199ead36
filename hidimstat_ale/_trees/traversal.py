"""One pass through the trees that answers many moves, a few rows at a time on each thread.

This lays out moves and rows as the arrays that ``kernel`` reads, and adds up what it returns.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np

from hidimstat_ale._data.features import Feature
from hidimstat_ale._dataset import Move
from hidimstat_ale._trees import kernel
from hidimstat_ale._trees.encoder import Points
from hidimstat_ale._trees.forest import Forest
from hidimstat_ale._trees.kernel import LOWER, OWN, PLAIN, STAYS, UPPER, Wiring
from hidimstat_ale._types import Array, Rows

Together = Sequence[Move]
_CACHED_ENTRIES = 2**16  # what a block of rows may hold and still stay near a core
_FEWEST_ROWS, _MOST_ROWS = 256, 2048
_LONG_RUN = 128  # so many copies of a row repay a block of their own
_LARGE_TREE = 1024  # nodes


def raw_scores(
    forest: Forest,
    rows: Array,
    own: Array,
    wanted: Sequence[Together],
    grids: Mapping[Move, Points],
    threads: int,
) -> Array:
    """Sum the trees, (wanted, rows, outputs); ``own`` is the rows' encoded values."""
    n_columns = own.shape[1]
    wiring, terms = _wire(wanted, grids, n_columns)
    points = np.full((1 + len(grids), len(rows)), STAYS, dtype=np.int32)
    targets = np.zeros((n_columns, max((len(each.values) for each in grids.values()), default=1)))
    for single, (move, grid) in enumerate(grids.items(), start=1):
        np.copyto(points[single], move.points.take(rows), where=move.is_moved.take(rows))
        targets[grid.columns, : len(grid.values)] = grid.values.T
    scores = np.empty((len(wanted), len(rows), len(forest.base)))

    def walk(part: Rows) -> None:
        values = own[part]
        block = kernel.lay_out(values, wiring.singles, points[:, part].copy(), targets)
        sums = np.zeros((len(forest.base), len(wiring.sides), len(values)))
        kernel.walk(forest.trees, block, wiring, sums)
        changes = sums.transpose(1, 2, 0)  # (the kernel's moves, rows, outputs)
        plain = changes[PLAIN] + forest.base
        changes[PLAIN] = 0  # it pads the moves that have fewer terms
        total = changes[terms[:, 0]]
        for further in terms.T[1:]:
            total += changes[further]
        total += plain
        scores[:, part] = total

    block_rows = int(np.clip(_CACHED_ENTRIES // n_columns, _FEWEST_ROWS, _MOST_ROWS))
    parts: list[Rows] = list(_blocks(rows, block_rows, threads))
    if grids and len(forest.trees.nodes) > _LARGE_TREE * len(forest.trees.roots):
        # Rows that are alike visit fewer nodes between them, and find more in the cache.
        order = np.argsort(kernel.first_leaves(forest.trees, own))
        parts = [order[part] for part in parts]
    if min(threads, len(parts)) == 1:
        list(map(walk, parts))
    else:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(walk, parts))
    return scores


def _blocks(rows: Array, block_rows: int, threads: int) -> Iterator[slice]:
    """Cut rows into blocks. Copies of a row get their own, as most splits send all one way."""
    changes = np.flatnonzero(np.diff(rows)) + 1
    runs, multiple = [0, len(rows)], threads
    if len(changes) * _LONG_RUN < len(rows):
        runs, multiple = [0, *changes.tolist(), len(rows)], 1
    for start, stop in pairwise(runs):
        n_blocks = multiple * math.ceil((stop - start) / (multiple * block_rows))
        ends = np.unique(np.linspace(start, stop, n_blocks + 1).astype(int))
        yield from (slice(*pair) for pair in pairwise(ends))


def _wire(
    wanted: Sequence[Together], grids: Mapping[Move, Points], n_columns: int
) -> tuple[Wiring, Array]:
    """Number the kernel's moves, and list those whose changes add up to each that is wanted."""
    single_of = {move: number for number, move in enumerate(grids, start=1)}
    terms = [sorted(single_of[move] for move in moves) for moves in wanted]
    wanted_pairs = dict.fromkeys(tuple(singles) for singles in terms if len(singles) == 2)

    first_pair = 1 + len(grids)
    wiring = Wiring(
        singles=np.zeros((n_columns, 3), dtype=np.int32),
        pairs=np.zeros((first_pair, first_pair), dtype=np.int32),
        sides=np.full((first_pair + len(wanted_pairs), n_columns), OWN, dtype=np.uint8),
    )
    seen: set[Feature] = set()
    for move, single in single_of.items():
        side = UPPER if move.feature in seen else LOWER
        seen.add(move.feature)
        wiring.singles[grids[move].columns, side] = single
        wiring.sides[single, grids[move].columns] = side
    for pair, (first, second) in enumerate(wanted_pairs, start=first_pair):
        wiring.pairs[first, second] = wiring.pairs[second, first] = pair
        is_moved_by_first = wiring.sides[first] != OWN
        wiring.sides[pair] = np.where(is_moved_by_first, wiring.sides[first], wiring.sides[second])

    padded = np.full((len(wanted), 3 if wanted_pairs else 1), PLAIN)
    for own, singles in zip(padded, terms, strict=True):
        own[: len(singles)] = singles
        if len(singles) == 2:
            own[2] = wiring.pairs[singles[0], singles[1]]
    return wiring, padded
