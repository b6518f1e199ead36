"""Evaluate moves by walking a model's trees, after checking them against the model itself."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from joblib import cpu_count, effective_n_jobs
from threadpoolctl import threadpool_info

from hidimstat_ale._data.features import Feature
from hidimstat_ale._dataset import Data, Move
from hidimstat_ale._model.libraries import adapter
from hidimstat_ale._model.model import Model
from hidimstat_ale._trees import validation_rows
from hidimstat_ale._trees.coverage import NotCoveredError, TreeModel, trace
from hidimstat_ale._trees.encoder import Encoder, Points
from hidimstat_ale._trees.forest import all_outputs
from hidimstat_ale._trees.readers import read_forest
from hidimstat_ale._trees.traversal import Together, raw_scores
from hidimstat_ale._types import Advance, Array, ignore_progress, portion


class TreeEngine:
    """Stands in for ``call``, for the features that it covers. Responses are before the link.

    It raises ``NotCoveredError`` as soon as its answer differs from the model's.
    """

    def __init__(
        self, model: Model, parts: TreeModel, data: Data, call: Callable[..., Array]
    ) -> None:
        lineage = trace(parts.steps, data.inputs.n_columns)
        self.obstacles = lineage.obstacles
        self._model, self._parts, self._data, self._call = model, parts, data, call
        self._threads = _count_threads(parts, data.options.n_jobs)
        self._forest, used = read_forest(parts).on_used_columns()
        self._encoder = Encoder(data, model, parts, lineage, self._forest, used)
        self._block_rows = min(data.batch_size, self._encoder.most_rows)
        self._are_rows_checked = False
        self._checked: set[Feature] = set()
        self._all_encoded: Array | None = None  # kept if the rows make just one block
        if data.n_rows <= self._block_rows:
            self._all_encoded = self._encode(np.arange(data.n_rows))

    def covers(self, feature: Feature) -> bool:
        """It knows only grid points that are the same entries in every row."""
        is_traced = self.obstacles.keys().isdisjoint(self._data.changed_inputs(feature))
        return is_traced and not self._data.rules.depends_on_row(feature)

    @cached_property
    def plain(self) -> Array:
        return self._walk([()], ignore_progress)[0]

    def moved(self, wanted: Sequence[Together], advance: Advance) -> list[Array]:
        """Give the response of every row under each move. The same walk gives ``plain``."""
        responses = []
        for run in _runs(wanted, self._data):
            plain, *moved = self._walk([(), *run], portion(advance, len(run) / len(wanted)))
            vars(self).setdefault("plain", plain)
            responses += moved
        return responses

    def at(self, rows: Array, moves: Together) -> Array:
        """Give the response of some rows. Each move has a point for each."""
        grids = self._encoder.points(moves)
        order = np.argsort(rows, kind="stable")  # copies of a row walk together
        responses = np.empty((len(rows), len(self._model.labels)))
        for start in range(0, len(rows), self._block_rows):
            part = order[start : start + self._block_rows]
            distinct, copies = np.unique(rows[part], return_inverse=True)
            own = self._encode(distinct)[copies]
            some = {move.take(part): grid for move, grid in grids.items()}
            self._check_moves(some, rows[part], np.arange(len(part)), own)
            responses[part] = self._respond_at(rows[part], own, some)
        return responses

    def _walk(self, wanted: list[Together], advance: Advance) -> list[Array]:
        """Evaluate moves that share one traversal. The first of them moves nothing."""
        n_rows = self._data.n_rows
        grids = self._encoder.points([move for moves in wanted for move in moves])
        responses = [np.empty((n_rows, len(self._model.labels))) for _ in wanted]
        for start in range(0, n_rows, self._block_rows):
            block = slice(start, min(start + self._block_rows, n_rows))
            rows = np.arange(block.start, block.stop)
            own = self._encode(rows)
            self._check_moves(grids, rows, rows, own)
            scores = raw_scores(self._forest, rows, own, wanted, grids, self._threads)
            for response, moves, own_scores in zip(responses, wanted, scores, strict=True):
                moves = [move.take(block) for move in moves]
                response[block] = self._respond(own_scores, rows, moves)
                if moves and self._model.scale == "share":  # the model settles each tie anew
                    stays = ~np.any([move.is_moved for move in moves], axis=0)
                    response[block][stays] = responses[0][block][stays]
            advance(len(rows) / n_rows)
        self._are_rows_checked = True
        self._checked.update(move.feature for move in grids)
        return responses

    def _encode(self, rows: Array) -> Array:
        """Give the kernel's values of ascending rows, (rows, columns), and check them."""
        if self._all_encoded is not None:
            return self._all_encoded if len(rows) == self._data.n_rows else self._all_encoded[rows]
        transformed = self._encoder.transform(rows)
        own = self._encoder.encode(transformed)
        if not self._are_rows_checked:
            chosen = validation_rows.of_values(transformed, self._encoder.categorical)
            self._check(rows[chosen], own[chosen], {})
        return own

    def _respond_at(self, rows: Array, own: Array, grids: Mapping[Move, Points]) -> Array:
        values = own.copy()
        for move, grid in grids.items():
            values[:, grid.columns] = grid.values[move.points]
        (scores,) = raw_scores(self._forest, rows, values, [()], {}, self._threads)
        return self._respond(scores, rows, list(grids))

    def _respond(self, scores: Array, rows: Array, moves: Together) -> Array:
        """Turn the raw scores of some rows, under moves of just those rows, into the response."""
        model = self._model
        values = all_outputs(scores, self._forest, self._parts, model)
        if values.shape[1] != len(model.outputs.labels):
            raise NotCoveredError("its outputs are not those of its trees")
        if model.scale != "share":
            return model.keep(values)
        votes = model.keep(np.eye(values.shape[1])[values.argmax(axis=1)])
        # Rounding decides a tie, and only the model knows its own.
        second, first = np.sort(values, axis=1)[:, -2:].T
        tied = np.flatnonzero(first - second <= 10 * self._forest.tolerance)
        if len(tied):
            votes[tied] = self._call(rows[tied], [move.take(tied) for move in moves])
        return votes

    def _check_moves(
        self, grids: Mapping[Move, Points], rows: Array, positions: Array, own: Array
    ) -> None:
        """Check some rows with all new features moved at once: to one side, then to the other.

        ``positions`` are those of the ``rows`` in the arrays of the moves.
        """
        sides: dict[Feature, list[Move]] = {}
        for move in grids:
            if move.feature not in self._checked:
                sides.setdefault(move.feature, []).append(move)
        if not sides:
            return
        chosen = validation_rows.of_moves([moves[0] for moves in sides.values()], positions)
        at, twice = positions[chosen], np.tile(chosen, 2)
        both = {}
        for first, *others in sides.values():
            points = np.concatenate([first.points[at], (others or [first])[0].points[at]])
            both[replace(first, points=points, is_moved=points >= 0)] = grids[first]
        self._check(rows[twice], own[twice], both)

    def _check(self, rows: Array, own: Array, grids: Mapping[Move, Points]) -> None:
        expected = self._call(rows, list(grids))
        error = np.abs(self._respond_at(rows, own, grids) - expected).max()
        size = np.abs(expected).max()
        if self._model.scale != "prediction":
            size += 1  # a score near 0 still has the rounding of its terms
        if not error <= self._forest.tolerance * size:
            raise NotCoveredError(
                f"a check against the model's own output failed: they differ by {error:.3g}"
            )


def _runs(wanted: Sequence[Together], data: Data) -> Iterator[list[Together]]:
    """Split moves into runs in which each column has one grid, and goes at most two ways."""
    run: list[Together] = []
    movers: dict[int, set[Move]] = {}
    for moves in wanted:
        needed = [(at, move) for move in moves for at in data.changed_inputs(move.feature)]
        for at, move in needed:
            others = movers.get(at, set()) - {move}
            if len(others) > 1 or any(other.entries is not move.entries for other in others):
                yield run
                run, movers = [], {}
        run.append(moves)
        for at, move in needed:
            movers.setdefault(at, set()).add(move)
    yield run


def _count_threads(parts: TreeModel, n_jobs: int | None) -> int:
    """Take those of ``n_jobs``, or those of the model's own ``predict`` if they are more."""
    own = getattr(parts.core, "n_jobs", None)
    if not own and adapter(parts.core).uses_openmp:
        limits = [each["num_threads"] for each in threadpool_info() if each["user_api"] == "openmp"]
        own = min(limits, default=1)
    return int(min(max(effective_n_jobs(n_jobs or 1), effective_n_jobs(own or 1)), cpu_count()))
