"""Choose between calling the model and walking its trees."""

from collections.abc import Sequence
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING

from hidimstat_ale._engines.moves import Advance, MovableFeature, Move, NotCoveredError
from hidimstat_ale._engines.predict import PredictEngine
from hidimstat_ale._engines.trees.coverage import count_trees
from hidimstat_ale._inputs.options import Options
from hidimstat_ale._inputs.response import Response
from hidimstat_ale._inputs.tables import Table
from hidimstat_ale._types import Array

if TYPE_CHECKING:
    from hidimstat_ale._engines.trees.engine import TreeEngine

# Rows x columns x trees at which calling the model takes about as long as loading the kernel.
# It ignores which features are asked for, so that a feature gets the same engine alone or not.
_WORTHWHILE_WORK = 20_000_000


class Evaluator:
    """Evaluate moves by the tree engine where it is sure of the answer, else by predicting."""

    def __init__(self, table: Table, response: Response, options: Options) -> None:
        self.predictor = PredictEngine(table, response, options.batch_size, options.n_jobs)
        self._insist = options.engine == "trees"
        self._trees: TreeEngine | None = None
        self.why_not_trees: str | None = None
        if options.engine != "predict":
            try:
                self._trees = self._load_trees(table, response, options)
            except NotCoveredError as reason:
                self._give_up(reason)

    def _load_trees(self, table: Table, response: Response, options: Options) -> "TreeEngine":
        work = table.n_rows * table.n_columns * count_trees(response.model, table)
        if work < _WORTHWHILE_WORK and not self._insist:
            raise NotCoveredError("the job is too small")
        if not (find_spec("numba") and find_spec("treelite")):
            raise NotCoveredError("it needs numba and treelite, from the extra 'fast'")
        try:
            from hidimstat_ale._engines.trees.engine import TreeEngine
        except ImportError as error:  # numba refuses a NumPy newer than itself
            raise NotCoveredError(f"the extra 'fast' does not load: {error}") from error
        return TreeEngine(table, response, self.predictor, options.n_jobs)

    def _give_up(self, reason: NotCoveredError) -> None:
        if self._insist:
            raise ValueError(
                f"engine='trees' cannot be used: {reason}. Use engine='auto' or 'predict'."
            ) from reason
        self.why_not_trees = str(reason)
        self._trees = None

    @property
    def name(self) -> str:
        return "trees" if self._trees else "predict"

    @property
    def n_outputs(self) -> int:
        return self._trees.n_outputs if self._trees else self.plain.shape[1]

    @cached_property
    def plain(self) -> Array:
        """The response of the rows as they are, shared by all features."""
        return self.predictor.plain()

    def evaluate(self, moves: Sequence[Move], advance: Advance) -> list[Array]:
        if self._trees:
            try:
                self.plain, *results = self._trees.evaluate([(), *moves], advance)
            except NotCoveredError as reason:
                self._give_up(reason)
                vars(self).pop("plain", None)
            else:
                return results
        return self.predictor.evaluate(moves, self.plain, advance)

    def evaluate_at(self, rows: Array, points: Sequence[tuple[MovableFeature, Array]]) -> Array:
        """Give the response of ``rows``, which may repeat, at grid points far from their own.

        Each feature comes with the index of a grid point for each of ``rows``.
        """
        return self.predictor.evaluate_at(rows, points)
