"""Warn of a model whose effects would mislead."""

from collections.abc import Sequence

import numpy as np

from hidimstat_ale._compute.job import Block
from hidimstat_ale._estimate import statistics
from hidimstat_ale._inputs.features import excerpt
from hidimstat_ale._results.effects import Curve, Surface, overall
from hidimstat_ale._results.summary import is_coarse
from hidimstat_ale._types import Array, warn

_RARELY = 0.01
_ROWS_ASKED_AGAIN = (4, 64)  # the least and the most; between them, one row in 25
# Differences up to these are rounding, even in float32: of the predictions' SD, and of their size.
_OF_SPREAD = 5e-3
_OF_SIZE = 1e-6


def check_model(block: Block) -> None:
    """Run once in a job, on its sample, after the model has been evaluated."""
    block = block.folds[0].block if block.folds else block
    engine = block.evaluator.name_for(range(block.data.table.n_columns))
    if engine == "predict":  # the tree engine has made its own comparison
        _check_rows_are_independent(block)
    if block.response.scale == "share":
        _check_labels_vary(block)


def check_unseen_levels(block: Block, features: Sequence[str]) -> None:
    """A fold can only guess at a level that it has not learnt."""
    unseen = block.fold_facts.unseen_levels if block.fold_facts else {}
    if named := [f"{excerpt(unseen[name])} of {name!r}" for name in features if name in unseen]:
        warn(
            f"Some fold never saw {'; '.join(named)}. The effect and band there are partly of what "
            "that model does with an unknown level. Pool rare levels to avoid it."
        )


def check_grids(block: Block, effects: Sequence[Curve | Surface]) -> None:
    """Warn of curves that are about to be drawn, though the model moves within their bins."""
    # No curve is known to be the greatest, so the spread of the response stands in for it.
    spread = overall(statistics.spread(block.plain, block.data.weights))
    curves = [effect for effect in effects if isinstance(effect, Curve)]
    if coarse := [curve.feature for curve in curves if is_coarse(curve, spread)]:
        remedy = (
            "Raise grid_resolution or, for a timestamp, give the model its parts, such as the "
            "hour, as features."
        )
        if block.response.scale == "share":
            remedy = f"Predicted labels jump, however fine the grid. {_instead_of_labels(block)}"
        warn(
            f"The grid is too coarse for {excerpt(coarse)}: the model moves much within the bins, "
            f"so the curve's shape may be an artefact of their edges. {remedy}"
        )


def _check_rows_are_independent(block: Block) -> None:
    """Predict some rows again, in another order and batch. Their predictions must not change."""
    plain = block.evaluator.plain()
    rows = _rows_to_ask_again(len(plain), block.evaluator.predictor.batch_size)
    try:
        again = block.response.keep(block.response(block.data.table.batch(rows, {})))
    except Exception:  # a model that refuses a batch, say for a level it lacks, misleads nobody
        return
    differences = np.abs(again - plain[rows]).max(axis=0)  # (outputs,)
    rounding = _OF_SPREAD * plain.std(axis=0) + _OF_SIZE * np.abs(plain).max(axis=0)
    if (differences > rounding).any():
        warn(
            f"The model's predictions changed by up to {differences.max():.3g} when the same rows "
            "came in another order and batch, so its effects cannot be trusted. It must predict "
            "each row from that row alone: without randomness (such as dropout), statistics of "
            "the batch (such as X.mean()), or the index of X. Turn the randomness off, fix the "
            "statistics at their fitted values, or make an offset a column of X."
        )


def _rows_to_ask_again(n_rows: int, batch_size: int) -> Array:
    wanted = int(np.clip(n_rows // 25, *_ROWS_ASKED_AGAIN))
    size = min(wanted, n_rows // 2, batch_size)
    # At random, since evenly spaced rows of a sorted X have its mean.
    chosen = np.random.default_rng(0).choice(n_rows, size, replace=False)
    return np.sort(chosen)[::-1].copy()


def _check_labels_vary(block: Block) -> None:
    """The indicator of a class that is never or always predicted has no effects to show."""
    response = block.response
    shares = statistics.mean(block.evaluator.plain(), block.data.weights)
    rarely = min(_RARELY, 0.1 / response.n_all_outputs)  # among many classes, each is rare
    is_flat = (shares < rarely) | (shares > 1 - rarely)
    flat = [response.outputs[at] for at in np.flatnonzero(is_flat)]
    if not flat:
        return
    warn(
        f"The model predicts the class {excerpt(flat)} for (almost) no rows or (almost) all, so "
        f"effects on that label are flat whatever it has learnt. {_instead_of_labels(block)}"
    )


def _instead_of_labels(block: Block) -> str:
    if hasattr(block.response.model, "predict_proba"):
        return 'Pass method="predict_proba".'
    return 'Pass method="auto" for its scores, as it has no method="predict_proba".'
