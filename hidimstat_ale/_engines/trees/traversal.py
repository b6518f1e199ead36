"""One pass through the trees that answers many moves, a few rows at a time on each thread."""

import math
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np

from hidimstat_ale._engines.moves import MovableFeature, Move
from hidimstat_ale._engines.trees import kernel
from hidimstat_ale._engines.trees.encoder import Points
from hidimstat_ale._engines.trees.forest import Forest
from hidimstat_ale._engines.trees.layout import LOWER, NOBODY, PLAIN, UPPER, lay_out, wire
from hidimstat_ale._engines.workers import split
from hidimstat_ale._estimate.grid import Side
from hidimstat_ale._types import Array

_CACHED_ENTRIES = 2**16  # what a block of rows may hold and still stay near a core
_FEWEST_ROWS, _MOST_ROWS = 256, 2048
_LONG_RUN = 128  # so many copies of a row repay a block of their own


class Traversal:
    """It has room for one lower and one upper value of each column."""

    def __init__(
        self,
        forest: Forest,
        n_columns: int,
        moves: Sequence[Move],
        points: Mapping[MovableFeature, Points],
        threads: int,
    ) -> None:
        self._forest, self._threads = forest, threads
        self._placements = [feature.placement for feature in points]
        self._block_rows = int(np.clip(_CACHED_ENTRIES // n_columns, _FEWEST_ROWS, _MOST_ROWS))

        columns = {feature: each.columns for feature, each in points.items()}
        self._wiring, terms = wire(moves, columns, n_columns)
        self._terms = np.full((len(moves), max(1, *map(len, terms))), PLAIN)
        for padded, own in zip(self._terms, terms, strict=True):
            padded[: len(own)] = own

        grids = [placement.grid for placement in self._placements]
        self._n_slots = np.array([grid.n_slots for grid in grids], dtype=np.int32)
        self._movers = np.full(n_columns, NOBODY, dtype=np.int32)
        self._targets = np.zeros((n_columns, self._n_slots.max(initial=0) + 1, 3))
        for number, (grid, (moved, values)) in enumerate(zip(grids, points.values(), strict=True)):
            self._movers[moved] = number
            slots = slice(grid.n_slots + 1)
            self._targets[moved, slots, LOWER] = values[grid.destinations(Side.LOWER)].T
            self._targets[moved, slots, UPPER] = values[grid.destinations(Side.UPPER)].T

    def margins(self, rows: Array, own: Array) -> Array:
        """Sum the trees, (moves, rows, outputs); ``own`` is the rows' encoded values."""
        base = self._forest.base
        slots = np.empty((len(self._placements), len(rows)), dtype=np.int32)
        for of_feature, placement in zip(slots, self._placements, strict=True):
            of_feature[:] = placement.slots.take(rows)
        margins = np.empty((len(self._terms), len(rows), len(base)))

        def walk(part: slice) -> None:
            own_slots = slots[:, part].copy()
            block = lay_out(own[part], self._movers, own_slots, self._n_slots, self._targets)
            sums = np.zeros((len(base), len(self._wiring.sides), part.stop - part.start))
            kernel.walk(self._forest.trees, block, self._wiring, sums)
            changes = sums.transpose(1, 2, 0)  # (the kernel's moves, rows, outputs)
            plain = changes[PLAIN] + base
            changes[PLAIN] = 0  # it pads the moves that have fewer terms
            total = changes[self._terms[:, 0]]
            for further in self._terms.T[1:]:
                total += changes[further]
            np.add(total, plain, out=margins[:, part])

        with ThreadPoolExecutor(self._threads) as pool:
            list(pool.map(walk, self._parts(rows)))
        return margins

    def _parts(self, rows: Array) -> Iterator[slice]:
        """Cut rows into blocks. Copies of one row get their own, as most splits keep them whole."""
        changes = np.flatnonzero(np.diff(rows)) + 1
        if len(changes) * _LONG_RUN < len(rows):
            runs, multiple = list(pairwise([0, *changes.tolist(), len(rows)])), 1
        else:
            runs, multiple = [(0, len(rows))], self._threads
        for start, stop in runs:
            n_parts = multiple * math.ceil((stop - start) / (multiple * self._block_rows))
            for part in split(stop - start, n_parts):
                yield slice(start + part.start, start + part.stop)


def group_by_traversal(moves: Sequence[Move]) -> Iterator[list[Move]]:
    """Split moves into runs in which no column has two grids."""
    run: list[Move] = []
    owners: dict[int, MovableFeature] = {}
    for move in moves:
        needed = {at: feature for feature, _ in move for at in feature.points}
        if any(owners.get(at, feature) is not feature for at, feature in needed.items()):
            yield run
            run, owners = [], {}
        run.append(move)
        owners |= needed
    yield run
