"""Evaluate any model by calling it on bounded batches of moved rows."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import numpy as np

from hidimstat_ale._engines.moves import Advance, MovableFeature, Move, bounded
from hidimstat_ale._engines.workers import WorkerPool, split
from hidimstat_ale._inputs.response import Response
from hidimstat_ale._inputs.tables import Entries, Table
from hidimstat_ale._types import Array

_BATCH_ENTRIES = 2**21  # 16 MB of floats
_MAX_BATCH_ROWS = 2**16
_WAVE_ROWS = 2**22  # handed to the workers at a time


class Batch(NamedTuple):
    """One call of the model: rows, and for each swapped column its entries and which to use."""

    rows: Array
    swaps: dict[int, tuple[Entries, Array]]
    names: tuple[str, ...]

    @classmethod
    def of_move(cls, move: Move, rows: Array) -> "Batch":
        swaps: dict[int, tuple[Entries, Array]] = {}
        for feature, side in move:
            chosen = feature.placement.grid.destinations(side).take(feature.placement.slots[rows])
            swaps |= {at: (entries, chosen) for at, entries in feature.points.items()}
        return cls(rows, swaps, tuple(feature.name for feature, _ in move))


class PredictEngine:
    """Batches depend on the data and ``batch_size`` alone, so ``n_jobs`` changes no digit."""

    def __init__(
        self, table: Table, response: Response, batch_size: int | None, n_jobs: int | None
    ) -> None:
        self._table = table
        self._response = response
        self._pool = WorkerPool(response.model, n_jobs)
        by_memory = int(np.clip(_BATCH_ENTRIES // table.entries_per_row, 1, _MAX_BATCH_ROWS))
        self.batch_size = batch_size or by_memory

    def plain(self) -> Array:
        batches = (Batch(np.arange(rows.start, rows.stop), {}, ()) for rows in self.blocks())
        return np.concatenate([values for _, values in self.call(batches)])

    def evaluate(self, moves: Sequence[Move], plain: Array, advance: Advance) -> list[Array]:
        """Predict every row under each move. Rows that stay as they are cost nothing."""
        results = [plain.copy() for _ in moves]
        owners: list[Array] = []

        def batches() -> Iterator[Batch]:
            for block in self.blocks():
                for move, result in zip(moves, results, strict=True):
                    moved = [feature.placement.is_moved(side, block) for feature, side in move]
                    if len(rows := np.flatnonzero(np.logical_or.reduce(moved))):
                        owners.append(result)
                        yield Batch.of_move(move, rows + block.start)

        for at, (batch, values) in enumerate(self.call(batches())):
            owners[at][batch.rows] = values
            advance(len(values) / (len(moves) * len(plain)))
        return results

    def evaluate_at(self, rows: Array, points: Sequence[tuple[MovableFeature, Array]]) -> Array:
        names = tuple(feature.name for feature, _ in points)

        def batch(part: slice) -> Batch:
            swaps = {
                position: (entries, chosen[part])
                for feature, chosen in points
                for position, entries in feature.points.items()
            }
            return Batch(rows[part], swaps, names)

        starts = range(0, len(rows), self.batch_size)
        batches = (batch(slice(start, start + self.batch_size)) for start in starts)
        return np.concatenate([values for _, values in self.call(batches)])

    def blocks(self) -> list[slice]:
        n_rows, size = self._table.n_rows, self.batch_size
        return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]

    def call(
        self, batches: Iterable[Batch], *, here: bool = False
    ) -> Iterator[tuple[Batch, Array]]:
        """Yield each batch with its predictions, in order; ``here`` spares the workers."""
        if here or self._pool.size == 1:
            answers = ((batch, _predict(self._table, self._response, batch)) for batch in batches)
        else:
            answers = (
                answer
                for wave in bounded(batches, lambda batch: len(batch.rows), _WAVE_ROWS)
                for answer in zip(wave, self._spread(wave), strict=True)
            )
        for batch, values in answers:
            with _noting(batch):
                kept = self._response.keep(values)
            yield batch, kept

    def _spread(self, wave: list[Batch]) -> Iterator[Array]:
        """Give each worker one task, with only the rows that its batches need."""
        runs = []
        for part in split(len(wave), self._pool.size):
            batches = wave[part.start : part.stop]
            needed = np.zeros(self._table.n_rows, dtype=bool)
            for batch in batches:
                needed[batch.rows] = True
            renumbered = np.cumsum(needed, dtype=np.int32) - 1
            shard = self._table if needed.all() else self._table.take(np.flatnonzero(needed))
            batches = [batch._replace(rows=renumbered[batch.rows]) for batch in batches]
            runs.append((partial(_predict, shard, self._response), batches))
        return self._pool.map(runs)


def _predict(table: Table, response: Response, batch: Batch) -> Array:
    swaps = {at: entries[chosen] for at, (entries, chosen) in batch.swaps.items()}
    rows = table.batch(batch.rows, swaps)
    with _noting(batch):
        return response(rows)


@contextmanager
def _noting(batch: Batch) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        varied = " and ".join(map(repr, batch.names))
        doing = f"varying {varied}" if varied else "predicting the rows of X as they are"
        error.add_note(f"Raised while hidimstat_ale was {doing}.")
        raise
