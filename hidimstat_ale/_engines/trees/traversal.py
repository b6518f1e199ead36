"""One pass through the trees that answers many moves, a few rows at a time on each thread.

This lays out moves and rows as the arrays that ``kernel`` reads, and adds up what it returns.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np

from hidimstat_ale._engines.moves import Move
from hidimstat_ale._engines.protocol import MovableFeature
from hidimstat_ale._engines.trees import kernel
from hidimstat_ale._engines.trees.encoder import Points
from hidimstat_ale._engines.trees.forest import Forest
from hidimstat_ale._engines.trees.kernel import LOWER, NOBODY, OWN, PLAIN, UPPER, Wiring
from hidimstat_ale._engines.workers import split
from hidimstat_ale._estimate.grid import Side
from hidimstat_ale._types import Array, Rows

_CACHED_ENTRIES = 2**16  # what a block of rows may hold and still stay near a core
_FEWEST_ROWS, _MOST_ROWS = 256, 2048
_LONG_RUN = 128  # so many copies of a row repay a block of their own
_LARGE_TREE = 1024  # nodes
_VALUE_AT = {Side.LOWER: LOWER, Side.UPPER: UPPER}


class Traversal:
    """A pass for these moves. It holds one lower and one upper value of each column."""

    def __init__(
        self,
        forest: Forest,
        n_columns: int,
        moves: Sequence[Move],
        points: Mapping[MovableFeature, Points],
        threads: int,
    ) -> None:
        self._forest = forest
        self._threads = threads
        self._placements = [feature.placement for feature in points]
        self._block_rows = int(np.clip(_CACHED_ENTRIES // n_columns, _FEWEST_ROWS, _MOST_ROWS))

        columns = {feature: each.columns for feature, each in points.items()}
        self._wiring, terms = _wire(moves, columns, n_columns)
        most_terms = max(1, *map(len, terms))
        self._terms = np.full((len(moves), most_terms), PLAIN)
        for padded, own in zip(self._terms, terms, strict=True):
            padded[: len(own)] = own

        grids = [placement.grid for placement in self._placements]
        self._n_slots = np.array([grid.n_slots for grid in grids], dtype=np.int32)
        self._movers = np.full(n_columns, NOBODY, dtype=np.int32)
        self._targets = np.zeros((n_columns, self._n_slots.max(initial=0) + 1, 3))
        for number, (feature, encoded) in enumerate(points.items()):
            grid = feature.placement.grid
            self._movers[encoded.columns] = number
            slots = slice(grid.n_slots + 1)
            for side, value in _VALUE_AT.items():
                targets = encoded.values[grid.destinations(side)]  # (slots, columns)
                self._targets[encoded.columns, slots, value] = targets.T

    def raw_scores(self, rows: Array, own: Array) -> Array:
        """Sum the trees, (moves, rows, outputs); ``own`` is the rows' encoded values."""
        base = self._forest.base
        slots = np.empty((len(self._placements), len(rows)), dtype=np.int32)
        for of_feature, placement in zip(slots, self._placements, strict=True):
            of_feature[:] = placement.slots.take(rows)
        raw_scores = np.empty((len(self._terms), len(rows), len(base)))

        def walk(part: Rows) -> None:
            values, own_slots = own[part], slots[:, part].copy()
            block = kernel.lay_out(values, self._movers, own_slots, self._n_slots, self._targets)
            sums = np.zeros((len(base), len(self._wiring.sides), len(values)))
            kernel.walk(self._forest.trees, block, self._wiring, sums)
            changes = sums.transpose(1, 2, 0)  # (the kernel's moves, rows, outputs)
            plain = changes[PLAIN] + base
            changes[PLAIN] = 0  # it pads the moves that have fewer terms
            total = changes[self._terms[:, 0]]
            for further in self._terms.T[1:]:
                total += changes[further]
            total += plain
            raw_scores[:, part] = total

        parts: list[Rows] = list(self._parts(rows))
        trees = self._forest.trees
        if self._placements and len(trees.nodes) > _LARGE_TREE * len(trees.roots):
            # Rows that are alike visit fewer nodes between them, and find more in the cache.
            order = np.argsort(kernel.first_leaves(trees, own))
            parts = [order[part] for part in parts]
        if min(self._threads, len(parts)) == 1:
            for part in parts:
                walk(part)
        else:
            with ThreadPoolExecutor(self._threads) as pool:
                list(pool.map(walk, parts))
        return raw_scores

    def _parts(self, rows: Array) -> Iterator[slice]:
        """Cut rows into blocks. Copies of a row get their own, as most splits send all one way."""
        changes = np.flatnonzero(np.diff(rows)) + 1
        if len(changes) * _LONG_RUN < len(rows):
            runs = list(pairwise([0, *changes.tolist(), len(rows)]))
            multiple = 1
        else:
            runs = [(0, len(rows))]
            multiple = self._threads
        for start, stop in runs:
            n_parts = multiple * math.ceil((stop - start) / (multiple * self._block_rows))
            for part in split(stop - start, n_parts):
                yield slice(start + part.start, start + part.stop)


def _wire(
    moves: Sequence[Move], columns: Mapping[MovableFeature, Array], n_columns: int
) -> tuple[Wiring, list[list[int]]]:
    """Number the kernel's moves, given the ``columns`` that each feature sets.

    Also list, for each of ``moves``, the kernel's moves whose changes add up to its own.
    """
    shifts = [(feature, side) for feature in columns for side in _VALUE_AT]
    single_of = {shift: number for number, shift in enumerate(shifts, start=1)}
    # A feature that stays on its own level is not shifted.
    terms = [sorted(single_of[shift] for shift in move if shift in single_of) for move in moves]
    wanted_pairs = dict.fromkeys(tuple(singles) for singles in terms if len(singles) == 2)

    first_pair = 1 + len(shifts)
    wiring = Wiring(
        singles=np.zeros((n_columns, 3), dtype=np.int32),
        pairs=np.zeros((first_pair, first_pair), dtype=np.int32),
        sides=np.full((first_pair + len(wanted_pairs), n_columns), OWN, dtype=np.uint8),
    )
    for (feature, side), single in single_of.items():
        wiring.singles[columns[feature], _VALUE_AT[side]] = single
        wiring.sides[single, columns[feature]] = _VALUE_AT[side]
    for pair, (first, second) in enumerate(wanted_pairs, start=first_pair):
        wiring.pairs[first, second] = wiring.pairs[second, first] = pair
        is_moved_by_first = wiring.sides[first] != OWN
        wiring.sides[pair] = np.where(is_moved_by_first, wiring.sides[first], wiring.sides[second])
    for singles in terms:
        if len(singles) == 2:
            singles.append(int(wiring.pairs[singles[0], singles[1]]))
    return wiring, terms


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
