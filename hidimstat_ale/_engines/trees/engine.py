"""Evaluate moves by walking a model's trees, after checking them against the model itself."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary, WeakSet

import numpy as np

from hidimstat_ale._engines.moves import Move, MoveEngine, destinations
from hidimstat_ale._engines.predict import PredictEngine
from hidimstat_ale._engines.protocol import AtPoints, MovableFeature, NotCoveredError
from hidimstat_ale._engines.trees import validation_rows
from hidimstat_ale._engines.trees.coverage import TreeModel, trace
from hidimstat_ale._engines.trees.encoder import Encoder, Points
from hidimstat_ale._engines.trees.forest import all_outputs, votes
from hidimstat_ale._engines.trees.readers import read_forest
from hidimstat_ale._engines.trees.traversal import Traversal, group_by_traversal
from hidimstat_ale._engines.workers import allowed_threads
from hidimstat_ale._estimate.grid import Side
from hidimstat_ale._types import Advance, Array, ignore_progress, portion


class TreeEngine(MoveEngine):
    """Stands in for ``predictor``, for the columns that can be traced to the trees.

    It raises ``NotCoveredError`` as soon as its answer differs from the model's.
    """

    def __init__(self, predictor: PredictEngine, model: TreeModel) -> None:
        table, response = predictor.table, predictor.response
        lineage = trace(model.steps, table.n_columns)
        threads = allowed_threads(model.core, predictor.options.n_jobs)
        self.link = predictor.link
        self.obstacles = lineage.obstacles
        self._predictor, self._response = predictor, response
        self._model, self._threads = model, threads
        self._forest, used = read_forest(model).on_used_columns()
        self._encoder = Encoder(table, response, model, lineage, self._forest, used)
        self._n_rows, self._n_columns = table.n_rows, len(used)
        self._block_rows = min(predictor.batch_size, self._encoder.most_rows)
        self._unmoved = Traversal(self._forest, self._n_columns, [()], {}, threads)

        self._plain: Array | None = None
        self._are_rows_checked = False
        self._checked_features: WeakSet[MovableFeature] = WeakSet()
        self._points: WeakKeyDictionary[MovableFeature, Points] = WeakKeyDictionary()
        self._all_encoded: Array | None = None  # kept if the rows make just one block
        if self._n_rows <= self._block_rows:
            self._all_encoded = self._encode(np.arange(self._n_rows))
        else:
            self._encode(np.arange(2))  # for its check, in which the model shows its outputs
        self.n_outputs = len(response.outputs)

    def plain(self) -> Array:
        if self._plain is None:
            self.evaluate([], ignore_progress)
        assert self._plain is not None
        return self._plain

    def evaluate(self, moves: Sequence[Move], advance: Advance) -> list[Array]:
        """Walk the trees for these moves. The same walk gives the plain response."""
        results: list[Array] = []
        for run in group_by_traversal(moves):
            share = portion(advance, len(run) / max(len(moves), 1))
            plain, *moved = self._evaluate_run([(), *run], share)
            results += moved
        self._plain = plain.copy()  # as a view, it would keep all the others in memory
        return results

    def responses_at(self, rows: Array, points: AtPoints) -> Array:
        order = np.argsort(rows, kind="stable")  # copies of a row walk together
        features = [feature for feature, _ in points]
        parts = []
        for start in range(0, len(rows), self._block_rows):
            part = order[start : start + self._block_rows]
            distinct, copies = np.unique(rows[part], return_inverse=True)
            own = self._encode(distinct)
            self._check_features(features, distinct, own)
            at_points = [(feature, chosen[part]) for feature, chosen in points]
            parts.append(self._respond_at(rows[part], own[copies], at_points))
        self._checked_features.update(features)
        return np.concatenate(parts)[np.argsort(order)]

    def _evaluate_run(self, moves: list[Move], advance: Advance) -> list[Array]:
        """Evaluate moves that share one traversal. The first of them moves nothing."""
        features = list(dict.fromkeys(feature for move in moves for feature, _ in move))
        points = self._points_of(features)
        traversal = Traversal(self._forest, self._n_columns, moves, points, self._threads)
        results: list[Array] = []
        for start in range(0, self._n_rows, self._block_rows):
            rows = np.arange(start, min(start + self._block_rows, self._n_rows))
            own = self._encode(rows)
            self._check_features(features, rows, own)
            responses = self._respond_to(moves, rows, traversal.raw_scores(rows, own))
            if len(rows) == self._n_rows:
                results = responses
            else:
                results = results or [np.empty((self._n_rows, *r.shape[1:])) for r in responses]
                for result, response in zip(results, responses, strict=True):
                    result[start : start + len(rows)] = response
            advance(len(rows) / self._n_rows)
        self._are_rows_checked = True
        self._checked_features.update(features)
        return results

    def _points_of(self, features: list[MovableFeature]) -> dict[MovableFeature, Points]:
        if new := [feature for feature in features if feature not in self._points]:
            self._points.update(zip(new, self._encoder.points(new), strict=True))
        return {feature: self._points[feature] for feature in features}

    def _encode(self, rows: Array) -> Array:
        """Give the kernel's values of ascending rows, (rows, columns), and check them."""
        if self._all_encoded is not None:
            return self._all_encoded if len(rows) == self._n_rows else self._all_encoded[rows]
        transformed = self._encoder.transform(rows)
        own = self._encoder.encode(transformed)
        if not self._are_rows_checked:
            chosen = validation_rows.of_values(transformed, self._encoder.categorical)
            self._check(rows[chosen], own[chosen], [])
        return own

    def _respond_to(self, moves: list[Move], rows: Array, raw_scores: Array) -> list[Array]:
        """Turn raw scores, (moves, rows, trees' outputs), into the response under each move."""
        responses = [self._respond(each) for each in raw_scores]
        if self._response.scale != "share":
            return responses
        for at, move in enumerate(moves):
            responses[at] = self._vote(responses[at], rows, destinations(move, rows))
            if len(move) == 1:  # the model was asked about ties, also of rows that should stay
                ((feature, side),) = move
                stays = ~feature.placement.is_moved(side, rows)
                responses[at][stays] = responses[0][stays]
        return responses

    def _respond_at(self, rows: Array, own: Array, points: AtPoints) -> Array:
        values = own.copy()
        encoded = self._points_of([feature for feature, _ in points])
        for feature, chosen in points:
            values[:, encoded[feature].columns] = encoded[feature].values[chosen]
        (raw_scores,) = self._unmoved.raw_scores(rows, values)
        response = self._respond(raw_scores)
        return self._vote(response, rows, points) if self._response.scale == "share" else response

    def _respond(self, raw_scores: Array) -> Array:
        """Give the kept outputs; for shares, the probabilities of all classes to vote on."""
        values = all_outputs(raw_scores, self._forest, self._model, self._response)
        if values.shape[1] != self._response.n_all_outputs:
            raise NotCoveredError("its outputs are not those of its trees")
        return values if self._response.scale == "share" else self._response.keep(values)

    def _vote(self, probabilities: Array, rows: Array, points: AtPoints) -> Array:
        def ask(some: Array) -> Array:
            at_points = [(feature, chosen[some]) for feature, chosen in points]
            return self._predictor.responses_at(rows[some], at_points, here=True)

        return votes(probabilities, self._forest.tolerance, self._response, ask)

    def _check_features(self, features: list[MovableFeature], rows: Array, own: Array) -> None:
        """Check some of the rows with all new features moved down, and with all moved up."""
        new = [feature for feature in features if feature not in self._checked_features]
        if not new:
            return
        chosen = validation_rows.of_levels(new, rows)
        points = []
        for feature in new:
            both = ((feature, Side.LOWER), (feature, Side.UPPER))
            (_, lower), (_, upper) = destinations(both, rows[chosen])
            points.append((feature, np.concatenate([lower, upper])))
        twice = np.tile(chosen, 2)
        self._check(rows[twice], own[twice], points)

    def _check(self, rows: Array, own: Array, points: AtPoints) -> None:
        expected = self._predictor.responses_at(rows, points, here=True)
        error = np.abs(self._respond_at(rows, own, points) - expected).max()
        size = np.abs(expected).max()
        if self._response.scale != "prediction":
            size += 1  # a score near 0 still has the rounding of its terms
        if not error <= self._forest.tolerance * size:
            raise NotCoveredError(
                f"a check against the model's own output failed: they differ by {error:.3g}"
            )
