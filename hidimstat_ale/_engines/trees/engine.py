"""Evaluate moves by walking a model's trees, after checking them against the model itself."""

from collections.abc import Sequence

import numpy as np
from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from hidimstat_ale._engines.moves import Advance, Move, NotCoveredError, portion
from hidimstat_ale._engines.predict import Batch, PredictEngine
from hidimstat_ale._engines.trees.coverage import family
from hidimstat_ale._engines.trees.forest import LINKS
from hidimstat_ale._engines.trees.readers import read_forest
from hidimstat_ale._engines.trees.traversal import Traversal, group_by_traversal
from hidimstat_ale._engines.workers import count_workers
from hidimstat_ale._estimate.grid import Side
from hidimstat_ale._inputs import models
from hidimstat_ale._inputs.response import Response
from hidimstat_ale._inputs.tables import ArrayTable, Table
from hidimstat_ale._types import Array, Rows

_CHECKED_ROWS = 128


class TreeEngine:
    def __init__(
        self, table: Table, response: Response, predictor: PredictEngine, n_jobs: int | None
    ) -> None:
        self._table = table
        self._response = response
        self._predictor = predictor
        self._forest = read_forest(response.model, table)
        self._threads = min(max(count_workers(n_jobs), _model_threads(response.model)), cpu_count())
        self.n_outputs = len(self._forest.base)

    def evaluate(self, moves: Sequence[Move], advance: Advance) -> list[Array]:
        """Evaluate moves, of which the first is the plain prediction."""
        results: list[Array] = []
        for run in group_by_traversal(moves[1:]):
            share = portion(advance, len(run) / (len(moves) - 1))
            plain, *moved = self._evaluate_run([(), *run], share)
            results += moved
        return [plain, *results]

    def _evaluate_run(self, moves: list[Move], advance: Advance) -> list[Array]:
        traversal = Traversal(self._forest, moves, self._threads)
        n_rows = self._table.n_rows
        results: list[Array] = []
        for block in self._predictor.blocks():
            own = self._encode(block)
            rows = np.arange(block.start, block.stop)
            self._check(traversal, rows, own)
            for at, margins in enumerate(traversal.margins(moves, rows, own)):
                values = self._respond(margins, moves[at], rows)
                if len(values) == n_rows:
                    results.append(values)
                    continue
                if not block.start:
                    results.append(np.empty((n_rows, values.shape[1])))
                results[at][block] = values
            advance(len(rows) / n_rows)
        return results

    def _encode(self, rows: Rows) -> Array:
        part, forest = self._table.take(rows), self._forest
        categorical = forest.fitted_categories or forest.split_categories
        if isinstance(part, ArrayTable) and part.data.dtype.kind in "biuf" and not categorical:
            return np.require(forest.cast(part.data), requirements=["C", "W"])
        return np.column_stack([forest.encode(at, part.column(at)) for at in range(part.n_columns)])

    def _respond(self, margins: Array, move: Move, rows: Array) -> Array:
        """Do what the model's method does with its margins."""
        forest, response = self._forest, self._response
        scores = margins
        if response.method != "decision_function" and forest.link != "identity":
            scores = LINKS[forest.link](margins * forest.link_scale)
        if response.scale == "prediction":
            return response.keep(scores)
        if response.scale != "share":
            return response.keep(response.read(scores, len(rows)))
        if scores.shape[1] == 1:
            scores = np.hstack([1 - scores, scores])
        values = response.keep(np.eye(scores.shape[1])[scores.argmax(axis=1)])
        # Rounding decides a tie, and only the model knows its own.
        top = np.sort(scores, axis=1)[:, -2:]
        if len(tied := np.flatnonzero(top[:, 1] - top[:, 0] <= 10 * forest.tolerance)):
            values[tied] = self._ask_model(move, rows[tied])
        return values

    def _ask_model(self, move: Move, rows: Array) -> Array:
        return next(self._predictor.call([Batch.of_move(move, rows)], here=True))[1]

    def _check(self, traversal: Traversal, rows: Array, own: Array) -> None:
        """Compare with the model on a few rows: as they are, and with every feature moved."""
        spread = np.linspace(0, len(rows) - 1, _CHECKED_ROWS if rows[0] == 0 else 0, dtype=int)
        categorical = [*self._forest.fitted_categories, *self._forest.split_categories]
        odd = ~np.isfinite(own)
        samples = [spread, odd.argmax(axis=0)[odd.any(axis=0)] if odd.any() else spread]
        samples += [np.unique(own[:, at], return_index=True)[1] for at in set(categorical)]
        if not len(sample := np.unique(np.concatenate(samples))):
            return
        sides = (Side.LOWER, Side.UPPER)
        moves = [(), *(tuple((feature, side) for feature in traversal.features) for side in sides)]
        margins = traversal.margins(moves, rows[sample], own[sample])
        for move, margin in zip(moves, margins, strict=True):
            expected = self._ask_model(move, rows[sample])
            scale = np.abs(expected).max() + (self._response.scale != "prediction")
            error = np.abs(self._respond(margin, move, rows[sample]) - expected).max()
            if not error <= self._forest.tolerance * scale:
                raise NotCoveredError(
                    f"a check against the model's own output failed: they differ by {error:.3g}"
                )


def _model_threads(model: object) -> int:
    """Count the threads that the model's own predict would use."""
    if family(model) != "histogram":
        return models.own_jobs(model)
    pools = ThreadpoolController().select(user_api="openmp").info()
    return min((int(pool["num_threads"]) for pool in pools), default=1)
