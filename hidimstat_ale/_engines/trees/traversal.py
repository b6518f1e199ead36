"""One pass through the trees that answers many moves: lay them out for the kernel, and run it."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from hidimstat_ale._engines.moves import MovableFeature, Move
from hidimstat_ale._engines.trees import kernel
from hidimstat_ale._engines.trees.forest import Forest
from hidimstat_ale._engines.workers import split
from hidimstat_ale._estimate.grid import Side
from hidimstat_ale._inputs.columns import read_column
from hidimstat_ale._types import Array

_CACHED_ENTRIES = 2**16  # what a block of rows may hold and still stay near a core


class Traversal:
    """It has room for one lower and one upper value of each column."""

    def __init__(self, forest: Forest, moves: Sequence[Move], threads: int) -> None:
        self.features = list(dict.fromkeys(feature for move in moves for feature, _ in move))
        self._forest, self._threads = forest, threads
        moved = [
            (at, entries, m.placement) for m in self.features for at, entries in m.points.items()
        ]
        self._columns = np.array([at for at, _, _ in moved])
        self._placements = [placement for _, _, placement in moved]
        self._targets = np.zeros((len(moved), max(p.grid.n_slots for p in self._placements) + 1, 2))
        for target, (at, entries, placement) in zip(self._targets, moved, strict=True):
            sides = np.column_stack(
                [placement.grid.destinations(Side.LOWER), placement.grid.destinations(Side.UPPER)]
            )
            target[: len(sides)] = forest.encode(at, read_column(entries))[sides]

    def margins(self, moves: Sequence[Move], rows: Array, own: Array) -> Array:
        """Sum the trees, (moves, rows, outputs); ``own`` is the rows' encoded entries."""
        forest, (n_rows, n_columns) = self._forest, own.shape
        trees = (forest.nodes, forest.roots, forest.leaves, forest.first_outputs, forest.directions)
        slots = np.array([placement.slots.take(rows) for placement in self._placements])
        wiring = _wire(moves, n_columns)
        margins = np.empty((len(moves), n_rows, len(forest.base)))

        def walk(part: range) -> None:
            block = slice(part.start, part.stop)
            values = kernel.gather(own[block], self._columns, slots[:, block].copy(), self._targets)
            sums = np.zeros((len(moves), len(part), len(forest.base)))
            kernel.walk(*trees, values, *wiring, sums)
            plain = np.add(sums[0], forest.base, out=margins[0, block])
            np.add(sums[1:], plain, out=margins[1:, block])

        size = int(np.clip(_CACHED_ENTRIES // n_columns, 256, 2048))
        rounds = -(-n_rows // (size * self._threads))
        with ThreadPoolExecutor(self._threads) as pool:
            list(pool.map(walk, split(n_rows, rounds * self._threads)))
        return margins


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


def _wire(moves: Sequence[Move], n_columns: int) -> tuple[Array, Array]:
    """Say which value of each column a move reads, and which moves read each moved value."""
    sides = np.ones((n_columns, len(moves)), dtype=np.uint8)
    for number, move in enumerate(moves):
        for feature, side in move:
            sides[list(feature.points), number] = 1 + side
    reads = np.stack([sides == 0, np.zeros_like(sides, dtype=bool), sides == 2], axis=1)
    users = np.sort(np.where(reads, np.arange(len(moves), dtype=np.int32), np.int32(-1)))
    return sides, users[..., ::-1][..., : reads.sum(axis=2).max()].copy()
