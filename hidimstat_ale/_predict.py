"""Ask a model about rows: by calling it on bounded batches, or by walking its trees."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial, reduce
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from hidimstat_ale._data.features import Feature, excerpt
from hidimstat_ale._dataset import Data, Move
from hidimstat_ale._model import links, outputs
from hidimstat_ale._model.model import Model
from hidimstat_ale._trees.coverage import NotCoveredError, open_trees
from hidimstat_ale._types import ALL_ROWS, Advance, Array, Rows, ignore_progress, portion

if TYPE_CHECKING:
    from hidimstat_ale._trees.engine import TreeEngine

T = TypeVar("T")
Together = Sequence[Move]  # of one feature, or of a pair


class Predictor:
    """One model on one set of rows. Its responses are (rows, outputs), on the link's scale.

    ``passes`` is about how many times the whole call will have each row predicted. A fold or a
    refit has ``training``, (rows,): the weights of the rows that it learnt from.
    """

    def __init__(
        self, model: Model, data: Data, passes: float, training: Array | None = None
    ) -> None:
        self.model, self.data, self.passes, self.training = model, data, passes, training
        self.trees: TreeEngine | None = None
        self._why_not_trees: str | None = None
        if data.options.engine != "predict":
            try:
                self.trees = open_trees(model, data, passes, partial(call, model, data, n_jobs=1))
            except NotCoveredError as reason:
                self._give_up(reason)

    @cached_property
    def unlinked(self) -> Array:
        """The response of the rows as they are, before the link."""
        if self._walks(self.data.used_features):
            found = self._with_trees(lambda trees: trees.plain)
            if found is not None:
                return found
        return call(self.model, self.data, np.arange(self.data.n_rows))

    @cached_property
    def plain(self) -> Array:
        """The response of the rows as they are."""
        return self._linked(self.unlinked, [])

    @cached_property
    def rounding(self) -> Array:
        """The change in each row's response that rounding alone can make."""
        return links.rounding_by_row(self.data.options.link, self.unlinked)

    @cached_property
    def noise(self) -> Array:
        """The size of an effect, (outputs,), that is only rounding."""
        is_by_row = self.data.options.link == "logit"
        return (
            np.average(self.rounding, 0, self.data.weights)
            if is_by_row
            else self.rounding[0].copy()
        )

    @cached_property
    def least_change(self) -> Array:
        return links.least_change(self.plain)

    @property
    def scale(self) -> str:
        """What the outputs are. XGBoost's "binary:logitraw" gives scores as probabilities."""
        is_score = self.model.scale == "probability" and not outputs.are_probabilities(
            self.unlinked
        )
        return "score" if is_score else self.model.scale

    def moved(self, wanted: Sequence[Together], advance: Advance = ignore_progress) -> list[Array]:
        """Give the response of every row under each move, or pair of moves, in new arrays."""
        walked = [at for at, moves in enumerate(wanted) if self._walks(_features(moves))]
        share = portion(advance, len(walked) / max(len(wanted), 1))
        responses: dict[int, Array] = {}
        if walked:
            found = self._with_trees(
                lambda trees: trees.moved([wanted[at] for at in walked], share)
            )
            for at, values in zip(walked, found or [], strict=False):
                responses[at] = self._from_trees(values, wanted[at], ALL_ROWS)
        others = [at for at in range(len(wanted)) if at not in responses]
        share = portion(advance, len(others) / max(len(wanted), 1))
        called = self._call_moved([wanted[at] for at in others], share)
        responses.update(zip(others, called, strict=True))
        return [responses[at] for at in range(len(wanted))]

    def at(self, rows: Array, moves: Together) -> Array:
        """Give the response of some rows, which may repeat. Each move has a point for each."""
        if self._walks(_features(moves)):
            found = self._with_trees(lambda trees: trees.at(rows, moves))
            if found is not None:
                return self._from_trees(found, moves, rows)
        return self._linked(call(self.model, self.data, rows, moves), moves)

    def _call_moved(self, wanted: Sequence[Together], advance: Advance) -> list[Array]:
        """Rows that stay as they are cost nothing."""
        if not wanted:
            return []
        plain = self.plain  # first, to refuse the rows as they are before the work
        nobody = np.zeros(len(plain), dtype=bool)
        are_moved = [reduce(np.logical_or, (m.is_moved for m in moves), nobody) for moves in wanted]
        parts = _batches(self.data, len(plain))
        asked = [(at, part) for at in range(len(wanted)) for part in parts]
        asked = [(at, part) for at, part in asked if are_moved[at][part].any()]

        def batches() -> Iterator[tuple[Array, Together]]:
            for at, part in asked:
                rows = part.start + np.flatnonzero(are_moved[at][part])
                yield rows, [move.take(rows) for move in wanted[at]]
                advance(1 / len(asked))

        answers = _answers(self.model, self.data, batches(), self.data.options.n_jobs)[::-1]
        responses = [self.unlinked.copy() for _ in wanted]
        for at, part in asked:
            responses[at][part][are_moved[at][part]] = answers.pop()
        return list(map(self._linked, responses, wanted))

    def _linked(self, values: Array, moves: Together) -> Array:
        link, model = self.data.options.link, self.model
        if link is None:
            return values
        answer = "model(X)" if model.method == "__call__" else f"model.{model.method}(X)"
        if not model.outputs.are_all_kept:
            answer += f"[:, {model.outputs.kept}]"
        bounds = "0.001, 0.999" if link == "logit" else "0.001, None"
        remedy = (
            f" To clip it, use ALE(lambda X: np.clip({answer}, {bounds})), with no method or "
            "target. The effects then depend on those bounds, so try others too."
        )
        situation = f" when {_varied(moves)} is varied" if moves else ""
        return links.apply_link(link, values, situation, remedy)

    # Walking the trees

    def engine_for(self, features: Sequence[Feature]) -> str:
        return "trees" if self._walks(features) else "predict"

    @property
    def why_not_trees(self) -> str | None:
        """Why the model is called, for all features or for some, unless that was asked for."""
        if self.trees is None or not self.trees.obstacles:
            return self._why_not_trees
        obstacles, labels = self.trees.obstacles, self.data.inputs.labels
        columns = [labels[at] if labels else at for at in sorted(obstacles)]
        return (
            f"it cannot see through {' or '.join(dict.fromkeys(obstacles.values()))}, so the model "
            f"is called for the columns that pass through it ({excerpt(columns)}); all others use "
            "the tree engine"
        )

    def _walks(self, features: Sequence[Feature]) -> bool:
        return self.trees is not None and all(map(self.trees.covers, features))

    def _with_trees(self, question: Callable[["TreeEngine"], T]) -> T | None:
        assert self.trees is not None
        try:
            return question(self.trees)
        except NotCoveredError as reason:
            self._give_up(reason)
            return None

    def _give_up(self, reason: NotCoveredError) -> None:
        if self.data.options.engine == "trees":
            raise ValueError(
                f"engine='trees' cannot be used: {reason}. Use engine='auto' or 'predict'."
            ) from reason
        self.trees, self._why_not_trees = None, str(reason)
        for name in ("unlinked", "plain"):  # which the trees may have given
            vars(self).pop(name, None)

    def _from_trees(self, values: Array, moves: Together, rows: Rows) -> Array:
        """Keep an unchanged row exactly so, also where the model itself gave ``plain``."""
        assert self.trees is not None
        own_plain, plain = self.trees.plain, self.plain
        values = self._linked(values, moves)
        if own_plain is self.unlinked:
            return values
        return values - self._linked(own_plain[rows], []) + plain[rows]


def mean_plain(predictors: Sequence[Predictor]) -> Array:
    """Give the response of the mean of some models."""
    return reduce(np.add, (each.plain for each in predictors)) / len(predictors)


def call(
    model: Model, data: Data, rows: Array, moves: Together = (), n_jobs: int | None = None
) -> Array:
    """Give the model's own answer for some rows, before the link."""
    parts = _batches(data, len(rows))
    batches = ((rows[part], [move.take(part) for move in moves]) for part in parts)
    return np.concatenate(_answers(model, data, batches, n_jobs or data.options.n_jobs))


def _batches(data: Data, n_rows: int) -> list[slice]:
    """These depend on the data and ``batch_size`` alone, so ``n_jobs`` changes no digit."""
    return [slice(start, start + data.batch_size) for start in range(0, n_rows, data.batch_size)]


def _answers(
    model: Model, data: Data, batches: Iterator[tuple[Array, Together]], n_jobs: int | None
) -> list[Array]:
    # Tasks carry their data. Dask would scatter arguments, and lose them if a worker died.
    tasks = (
        partial(_answer, model, data.moved(rows, moves), _varied(moves)) for rows, moves in batches
    )
    return Parallel(n_jobs, batch_size=1)(delayed(task)() for task in tasks)


def _features(moves: Together) -> list[Feature]:
    return [move.feature for move in moves]


def _varied(moves: Together) -> str:
    return " and ".join(repr(move.feature.name) for move in moves)


def _answer(model: Model, batch: Any, varied: str) -> Array:
    try:
        return model(batch)
    except Exception as error:
        doing = f"varying {varied}" if varied else "predicting the rows of X as they are"
        error.add_note(f"Raised while hidimstat_ale was {doing}.")
        raise
