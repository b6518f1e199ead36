"""Evaluate any model by calling it on bounded batches of moved rows."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from itertools import chain, groupby, islice, product
from typing import Any, NamedTuple

import numpy as np

from hidimstat_ale._engines.moves import Move, MoveEngine, destinations
from hidimstat_ale._engines.protocol import AtPoints
from hidimstat_ale._engines.workers import WorkerPool, bounded
from hidimstat_ale._estimate.links import apply_link
from hidimstat_ale._inputs.options import Options
from hidimstat_ale._inputs.tables import MANY_COLUMNS, Entries, Table
from hidimstat_ale._models.response import Response
from hidimstat_ale._types import Advance, Array

BATCH_ENTRIES = 2**21  # 16 MB of floats
_MAX_BATCH_ROWS = 2**16
_TRIAL_STRIDE = 32
_LEAST_TRIAL_ROWS = 32
_WAVE_ROWS = 2**22  # handed to the workers at a time


class Batch(NamedTuple):
    """One call of the model: rows, and for each swapped column its entries and which to use."""

    rows: Array
    swaps: dict[int, tuple[Entries, Array]]
    names: tuple[str, ...]  # of the moved features

    @classmethod
    def at(cls, rows: Array, points: AtPoints) -> "Batch":
        swaps = {
            position: (entries, chosen)
            for feature, chosen in points
            for position, entries in feature.points.items()
        }
        if follow := next((feature.follow for feature, _ in points if feature.follow), None):
            moved = follow(rows, {at: entries[chosen] for at, (entries, chosen) in swaps.items()})
            swaps = {at: (entries, np.arange(len(rows))) for at, entries in moved.items()}
        return cls(rows, swaps, tuple(feature.name for feature, _ in points))

    def rows_of(self, table: Table) -> Any:
        """Build the batch, in the user's own kind of container."""
        swaps = {at: entries[chosen] for at, (entries, chosen) in self.swaps.items()}
        return table.batch(self.rows, swaps)


class PredictEngine(MoveEngine):
    """Batches depend on the data and ``batch_size`` alone, so ``n_jobs`` changes no digit."""

    def __init__(self, table: Table, response: Response, options: Options, n_all_rows: int) -> None:
        self.table = table
        self.response = response
        self.options = options
        self.link = options.link
        self.n_all_rows = n_all_rows  # of all partitions, so that each chooses the same engine
        self.obstacles: dict[int, str] = {}
        by_memory = int(np.clip(BATCH_ENTRIES // table.entries_per_row, 1, _MAX_BATCH_ROWS))
        self.batch_size = options.batch_size or by_memory
        # A model checks every column of a frame at each call, so a wide table gets fewer calls.
        is_wide = table.n_columns >= MANY_COLUMNS
        self._shared_rows = (options.batch_size or 2 * by_memory) if is_wide else 0
        self._pool = WorkerPool(response.model, options.n_jobs)
        self._plain: Array | None = None

    @property
    def n_outputs(self) -> int:
        answer = self._trial if self._plain is None else self._plain
        return (self.plain() if answer is None else answer).shape[1]

    @cached_property
    def _trial(self) -> Array | None:
        """Time the model on a few rows, so that workers can share even the first pass.

        Only the width of the answer is used, so no digit depends on whether there was a trial.
        """
        rows = np.arange(0, self.table.n_rows, _TRIAL_STRIDE)[: self.batch_size]
        if self._pool.goes_by_pace and len(rows) >= _LEAST_TRIAL_ROWS:
            with suppress(Exception):  # a fault that matters shows in the first real call
                return self._pool.try_out(partial(self.responses_at, points=[], here=True), rows)
        return None

    def plain(self) -> Array:
        if self._plain is None:
            self._plain = self.responses_at(np.arange(self.table.n_rows), [])
        return self._plain

    def evaluate(self, moves: Sequence[Move], advance: Advance) -> list[Array]:
        """Predict every row under each move. Rows that stay as they are cost nothing."""
        n_rows = self.table.n_rows
        parts = self._parts(n_rows)
        # For each batch that is not yet answered, the rows that each move has in it.
        asked: deque[dict[int, Array]] = deque()

        def batches() -> Iterator[Batch]:
            for part, together in product(parts, self._share_calls(moves)):
                rows = {at: _moved_rows(moves[at], part) for at in together}
                if any(map(len, rows.values())):
                    asked.append(rows)
                    yield _joined([(moves[at], own) for at, own in rows.items()])

        most_rows = len(moves) * n_rows
        if self._plain is None:  # the rows as they are go first, to the same workers
            unmoved = (Batch.at(np.arange(part.start, part.stop), []) for part in parts)
            answers = self._call(chain(unmoved, batches()), n_rows + most_rows)
            self._plain = np.concatenate([values for _, values in islice(answers, len(parts))])
        else:
            answers = self._call(batches(), most_rows)
        apply_link(self.link, self._plain)  # to refuse the rows as they are before the work
        results = [self._plain.copy() for _ in moves]
        for _, values in answers:
            advance(len(values) / most_rows)
            for at, rows in asked.popleft().items():
                results[at][rows], values = np.split(values, [len(rows)])
        return results

    def _share_calls(self, moves: Sequence[Move]) -> Iterator[list[int]]:
        """Group the positions of moves of the same features, as far as one call has room."""
        by_features = groupby(range(len(moves)), lambda at: [feature for feature, _ in moves[at]])
        for _, alike in by_features:
            yield from bounded(alike, lambda _: self.table.n_rows, self._shared_rows)

    def responses_at(self, rows: Array, points: AtPoints, *, here: bool = False) -> Array:
        """Predict these rows at these points; ``here`` spares the workers."""
        batches = (
            Batch.at(rows[part], [(feature, chosen[part]) for feature, chosen in points])
            for part in self._parts(len(rows))
        )
        answers = self._call(batches, len(rows), here=here)
        return np.concatenate([values for _, values in answers])

    def _parts(self, n_rows: int) -> list[slice]:
        size = self.batch_size
        return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]

    def _call(
        self, batches: Iterable[Batch], n_rows: int, *, here: bool = False
    ) -> Iterator[tuple[Batch, Array]]:
        """Yield each batch with its kept outputs, in order. They hold about ``n_rows`` in all."""
        answers: Iterator[tuple[Batch, Any]]
        if here:
            answers = ((batch, _predict(self.table, self.response, batch)) for batch in batches)
        else:
            answers = self._answer(iter(batches), n_rows)
        for batch, values in answers:
            with noting(batch):
                kept = self.response.keep(values)
            yield batch, kept

    def _answer(self, batches: Iterator[Batch], n_rows: int) -> Iterator[tuple[Batch, Any]]:
        """Call the model in this process, until its pace shows that workers would be faster."""
        for batch in batches:
            if self._pool.repays(n_rows, largest_part=len(batch.rows)):
                for wave in bounded(chain([batch], batches), lambda b: len(b.rows), _WAVE_ROWS):
                    yield from zip(wave, self._spread(wave), strict=True)
                return
            with self._pool.timing(len(batch.rows)):
                values = _predict(self.table, self.response, batch)
            n_rows -= len(batch.rows)
            yield batch, values

    def _spread(self, wave: list[Batch]) -> Iterator[Any]:
        """Give each worker one task, with only the rows that its batches need."""
        runs = []
        for batches in _even_runs(wave, self._pool.size):
            is_needed = np.zeros(self.table.n_rows, dtype=bool)
            for batch in batches:
                is_needed[batch.rows] = True
            renumbered = np.cumsum(is_needed, dtype=np.int32) - 1
            shard = self.table if is_needed.all() else self.table.take(np.flatnonzero(is_needed))
            batches = [batch._replace(rows=renumbered[batch.rows]) for batch in batches]
            runs.append((partial(_predict, shard, self.response), batches))
        return self._pool.spread(runs)


def _moved_rows(move: Move, part: slice) -> Array:
    is_moved = [feature.placement.is_moved(side, part) for feature, side in move]
    return part.start + np.flatnonzero(np.logical_or.reduce(is_moved))


def _joined(moved: list[tuple[Move, Array]]) -> Batch:
    """Make one batch of moves of the same features, each with its own rows."""
    by_move = [dict(destinations(move, rows)) for move, rows in moved]
    points = [(each, np.concatenate([chosen[each] for chosen in by_move])) for each in by_move[0]]
    return Batch.at(np.concatenate([rows for _, rows in moved]), points)


def _even_runs(batches: list[Batch], count: int) -> list[list[Batch]]:
    """Cut batches into at most this many runs, with about equally many rows in each."""
    sizes = np.array([len(batch.rows) for batch in batches])
    middles = np.cumsum(sizes) - sizes / 2
    owners = (middles * count / sizes.sum()).astype(int)
    return [[batches[at] for at in np.flatnonzero(owners == owner)] for owner in np.unique(owners)]


def _predict(table: Table, response: Response, batch: Batch) -> Any:
    rows = batch.rows_of(table)
    with noting(batch):
        return response(rows)


@contextmanager
def noting(batch: Batch) -> Iterator[None]:
    """Say, on any error of the model, what was being asked of it."""
    try:
        yield
    except Exception as error:
        varied = " and ".join(map(repr, batch.names))
        doing = f"varying {varied}" if varied else "predicting the rows of X as they are"
        error.add_note(f"Raised while hidimstat_ale was {doing}.")
        raise
