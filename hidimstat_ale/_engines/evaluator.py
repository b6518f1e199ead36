"""Choose the engine for each feature. Calling the model always works, and others are shortcuts."""

from collections.abc import Callable, Iterable, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, TypeVar

from hidimstat_ale._engines.predict import PredictEngine
from hidimstat_ale._engines.protocol import AtPoints, Engine, MovableFeature, NotCoveredError
from hidimstat_ale._engines.trees.coverage import take_apart
from hidimstat_ale._estimate.cross import CrossEffects
from hidimstat_ale._estimate.local import LocalEffects
from hidimstat_ale._estimate.search_loops import NUMPY_LOOPS, Loops
from hidimstat_ale._inputs.features import excerpt
from hidimstat_ale._inputs.tables import SparseTable
from hidimstat_ale._types import Advance, Array, ignore_progress, portion

if TYPE_CHECKING:
    from hidimstat_ale._engines.trees.engine import TreeEngine

T = TypeVar("T")
Together = Sequence[MovableFeature]  # one feature, or a pair

# Rows x columns x trees at which calling the model takes about as long as loading the kernel.
# It ignores which features are asked for, so that a feature gets the same engine alone or not.
_WORTHWHILE_WORK = 20_000_000


def _open_trees(predictor: PredictEngine) -> Engine:
    table, response = predictor.table, predictor.response
    model = take_apart(response.model, response.method)
    if isinstance(table, SparseTable):
        raise NotCoveredError("sparse input is not covered")
    if response.is_multilabel and response.scale == "share":
        raise NotCoveredError("the labels of a multilabel classifier are not covered")
    work = predictor.n_all_rows * table.n_columns * model.count_trees()
    if work < _WORTHWHILE_WORK and predictor.options.engine != "trees":
        raise NotCoveredError("the job is too small")
    return _import_tree_engine()(predictor, model)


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


# By name, what opens an engine or raises NotCoveredError. The first that opens is used.
SHORTCUTS: dict[str, Callable[[PredictEngine], Engine]] = {"trees": _open_trees}


class Evaluator:
    """Ask a shortcut where it is sure of the answer, and else the model itself."""

    def __init__(self, predictor: PredictEngine) -> None:
        self.predictor = predictor
        self._wanted = predictor.options.engine
        self._shortcut: Engine | None = None
        self._shortcut_name = ""
        self._refusals: dict[str, str] = {}  # by a shortcut's name, why it is not used
        for name, open_engine in SHORTCUTS.items():
            if self._shortcut is None and self._wanted in ("auto", name):
                self._shortcut_name = name
                try:
                    self._shortcut = open_engine(predictor)
                except NotCoveredError as reason:
                    self._give_up(reason)

    def _give_up(self, reason: NotCoveredError) -> None:
        if self._wanted != "auto":
            raise ValueError(
                f"engine={self._wanted!r} cannot be used: {reason}. Use engine='auto' or 'predict'."
            ) from reason
        self._refusals[self._shortcut_name] = str(reason)
        self._shortcut = None

    @property
    def why_not_trees(self) -> str | None:
        """Why the model is called, for all features or for some, unless that was asked for."""
        if "trees" in self._refusals or not (self._shortcut and self._shortcut.obstacles):
            return self._refusals.get("trees")
        obstacles = self._shortcut.obstacles
        labels = self.predictor.table.labels
        columns = [labels[at] if labels else at for at in sorted(obstacles)]
        steps = " or ".join(dict.fromkeys(obstacles.values()))
        return (
            f"it cannot see through {steps}, so the model is called for the columns that pass "
            f"through it ({excerpt(columns)}); all others use the tree engine"
        )

    @property
    def search_loops(self) -> Loops:
        if self._shortcut is None or self._shortcut_name != "trees":
            return NUMPY_LOOPS
        from hidimstat_ale._engines.trees.search_loops import COMPILED_LOOPS

        return COMPILED_LOOPS

    def name_for(self, columns: Iterable[int]) -> str:
        """Name the engine for the features that set these columns of the table."""
        return self._shortcut_name if self._covers(columns) else "predict"

    def _covers(self, columns: Iterable[int]) -> bool:
        shortcut = self._shortcut  # which knows only entries that are the same for every row
        return shortcut is not None and all(
            column >= 0 and column not in shortcut.obstacles for column in columns
        )

    @property
    def n_outputs(self) -> int:
        return (self._shortcut or self.predictor).n_outputs

    def plain(self) -> Array:
        """Give the response of the rows as they are. If the model is called at all, it gives it."""
        every_column = range(self.predictor.table.n_columns)
        return self._ask(every_column, lambda engine: engine.plain())

    def responses_at(self, rows: Array, points: AtPoints) -> Array:
        columns = _columns(feature for feature, _ in points)
        return self._ask(columns, lambda engine: engine.responses_at(rows, points))

    def effects(
        self, wanted: Sequence[Together], advance: Advance = ignore_progress
    ) -> list[LocalEffects | CrossEffects]:
        """Give the local effects of features, or the second differences of pairs."""
        covered = [at for at, each in enumerate(wanted) if self._covers(_columns(each))]
        others = sorted(set(range(len(wanted))) - set(covered))
        found: dict[int, LocalEffects | CrossEffects] = {}
        for positions in filter(None, (covered, others)):
            some = [wanted[at] for at in positions]
            own_advance = portion(advance, len(some) / len(wanted))
            found.update(zip(positions, self._effects(some, own_advance), strict=True))
        return [found[at] for at in range(len(wanted))]

    def _effects(
        self, wanted: list[Together], advance: Advance
    ) -> Sequence[LocalEffects | CrossEffects]:
        features = [feature for each in wanted for feature in each]
        columns = _columns(features)
        if len(features) == len(wanted):
            return self._ask(columns, lambda engine: engine.local_effects(features, advance))
        return self._ask(columns, lambda engine: engine.cross_effects(wanted, advance))

    def _ask(self, columns: Iterable[int], question: Callable[[Engine], T]) -> T:
        if self._shortcut is not None and self._covers(columns):
            try:
                return question(self._shortcut)
            except NotCoveredError as reason:
                self._give_up(reason)
        return question(self.predictor)


def _columns(features: Iterable[MovableFeature]) -> list[int]:
    return [column for feature in features for column in feature.points]
