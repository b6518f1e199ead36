"""Choose between calling the model and walking its trees."""

from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING

from joblib import cpu_count

from hidimstat_ale._engines.moves import (
    Advance,
    AtPoints,
    Move,
    NotCoveredError,
    portion,
)
from hidimstat_ale._engines.predict import PredictEngine
from hidimstat_ale._engines.threads import own_threads
from hidimstat_ale._engines.trees.coverage import take_apart
from hidimstat_ale._engines.trees.lineage import trace
from hidimstat_ale._engines.workers import count_workers
from hidimstat_ale._inputs.features import excerpt
from hidimstat_ale._inputs.options import Options
from hidimstat_ale._inputs.tables import SparseTable, Table
from hidimstat_ale._models.response import Response
from hidimstat_ale._types import Array

if TYPE_CHECKING:
    from hidimstat_ale._engines.trees.engine import TreeEngine

# Rows x columns x trees at which calling the model takes about as long as loading the kernel.
# It ignores which features are asked for, so that a feature gets the same engine alone or not.
_WORTHWHILE_WORK = 20_000_000


class Evaluator:
    """Evaluate moves by the tree engine where it is sure of the answer, else by predicting."""

    def __init__(self, table: Table, response: Response, options: Options, n_rows: int) -> None:
        """``n_rows`` counts all partitions, so that each of them chooses the same engine."""
        self._n_rows = n_rows
        self.predictor = PredictEngine(table, response, options.batch_size, options.n_jobs)
        self._insist = options.engine == "trees"
        self._trees: TreeEngine | None = None
        self._why_no_trees: str | None = None
        self._obstacles: dict[int, str] = {}  # by column, a step that the trees are hidden behind
        self._plain: Array | None = None
        if options.engine != "predict":
            try:
                self._load_trees(table, response, options)
            except NotCoveredError as reason:
                self._give_up(reason)

    def _load_trees(self, table: Table, response: Response, options: Options) -> None:
        model = take_apart(response.model, response.method)
        if isinstance(table, SparseTable):
            raise NotCoveredError("sparse input is not covered")
        if response.is_multilabel and response.scale == "share":
            raise NotCoveredError("the labels of a multilabel classifier are not covered")
        work = self._n_rows * table.n_columns * model.count_trees()
        if work < _WORTHWHILE_WORK and not self._insist:
            raise NotCoveredError("the job is too small")
        lineage = trace(model.steps, table.n_columns)
        threads = min(max(count_workers(options.n_jobs), own_threads(model.core)), cpu_count())
        self._trees = _import_tree_engine()(self.predictor, model, lineage, threads)
        self._obstacles = lineage.obstacles

    def _give_up(self, reason: NotCoveredError) -> None:
        if self._insist:
            raise ValueError(
                f"engine='trees' cannot be used: {reason}. Use engine='auto' or 'predict'."
            ) from reason
        self._why_no_trees = str(reason)
        self._trees = self._plain = None

    @property
    def why_not_trees(self) -> str | None:
        """Why the model is called, for all features or for some, unless that was asked for."""
        if self._why_no_trees or not self._obstacles:
            return self._why_no_trees
        labels = self.predictor.table.labels
        columns = [labels[at] if labels else at for at in sorted(self._obstacles)]
        steps = " or ".join(dict.fromkeys(self._obstacles.values()))
        return (
            f"it cannot see through {steps}, so the model is called for the columns that pass "
            f"through it ({excerpt(columns)}); all others use the tree engine"
        )

    def name_for(self, columns: Iterable[int]) -> str:
        """Name the engine for the features that set these columns of the table."""
        return "trees" if self._trees and self._obstacles.keys().isdisjoint(columns) else "predict"

    def _walks(self, moved: Move | AtPoints) -> bool:
        return self.name_for(at for feature, _ in moved for at in feature.points) == "trees"

    @property
    def n_outputs(self) -> int:
        return self._trees.n_outputs if self._trees else self.plain.shape[1]

    @property
    def plain(self) -> Array:
        """The response of the rows as they are, shared by all features."""
        if self._plain is None and self._trees and not self._obstacles:
            self._walk([], lambda share: None)
        if self._plain is None:
            self._plain = self.predictor.plain()
        return self._plain

    def evaluate(self, moves: Sequence[Move], advance: Advance) -> list[Array]:
        """Give the response of every row under each move, (rows, outputs)."""
        walks = [self._walks(move) for move in moves]
        walked = [move for move, by_trees in zip(moves, walks, strict=True) if by_trees]
        called = [move for move, by_trees in zip(moves, walks, strict=True) if not by_trees]
        share = len(walked) / max(len(moves), 1)
        from_trees = self._walk(walked, portion(advance, share)) if walked else None
        if from_trees is None:
            return self.predictor.evaluate(moves, self.plain, advance)
        from_model = self.predictor.evaluate(called, self.plain, portion(advance, 1 - share))
        next_walked, next_called = iter(from_trees), iter(from_model)
        return [next(next_walked if by_trees else next_called) for by_trees in walks]

    def _walk(self, moves: Sequence[Move], advance: Advance) -> list[Array] | None:
        """Ask the tree engine; None if it has failed its check."""
        assert self._trees is not None
        try:
            plain, results = self._trees.evaluate(moves, advance)
        except NotCoveredError as reason:
            self._give_up(reason)
            return None
        if not self._obstacles:
            self._plain = plain
            return results
        # The engines round differently. Both start from the model's own answer, so that a move
        # which changes nothing has an effect of exactly 0.
        for result in results:
            result -= plain
            result += self.plain
        return results

    def evaluate_at(self, rows: Array, points: AtPoints) -> Array:
        """Give the response of ``rows``, which may repeat, at grid points far from their own."""
        if self._trees and self._walks(points):
            try:
                return self._trees.evaluate_at(rows, points)
            except NotCoveredError as reason:
                self._give_up(reason)
        return self.predictor.evaluate_at(rows, points)


def _import_tree_engine() -> "type[TreeEngine]":
    if not (find_spec("numba") and find_spec("treelite")):
        raise NotCoveredError("it needs numba and treelite, from the extra 'fast'")
    try:
        import numba

        if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
            raise NotCoveredError("NUMBA_DISABLE_JIT has switched off its compiler")
        from hidimstat_ale._engines.trees.engine import TreeEngine
    except ImportError as error:  # numba refuses a NumPy newer than itself
        raise NotCoveredError(f"the extra 'fast' does not load: {error}") from error
    return TreeEngine
