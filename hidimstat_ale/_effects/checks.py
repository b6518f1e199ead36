"""Open the models, and refuse or warn of one whose effects would mislead."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from hidimstat_ale._data.columns import FEW_VALUES, MAX_LEVELS
from hidimstat_ale._data.features import excerpt
from hidimstat_ale._dataset import Data
from hidimstat_ale._effects.sums import mean, spread
from hidimstat_ale._model.model import Model
from hidimstat_ale._predict import Predictor, call
from hidimstat_ale._reading import summary
from hidimstat_ale._results.effects import Curve, overall
from hidimstat_ale._types import Array, UnexplainableError, warn

_RARELY = 0.01
_TRIAL_ROWS = (4, 64)  # the least and the most; between them, one row in 25
# Differences up to these are rounding, even in float32: of the predictions' SD, and of their size.
_OF_SPREAD = 5e-3
_OF_SIZE = 1e-6


def open_predictors(models: Sequence[Model], data: Data, passes: float) -> list[Predictor]:
    """Settle each model on a few rows, which must get the same answer among all the others."""
    size = min(int(np.clip(data.n_rows // 25, *_TRIAL_ROWS)), data.n_rows // 2, data.batch_size)
    # At random, since evenly spaced rows of a sorted X have its mean.
    rows = np.sort(np.random.default_rng(0).choice(data.n_rows, size, replace=False))[::-1].copy()
    predictors: list[Predictor] = []
    for at, unsettled in enumerate(models):
        training = None
        if len(models) > 1:
            training = data.weights_of() * (1 if data.splits is None else data.splits.is_train[at])
        with _naming_unseen_levels(data):
            model, answer = unsettled.settled(data.moved(rows), data.options.target)
            predictors.append(Predictor(model, data, passes, training))
            _check_same_outputs(predictors[0].model, model, at)
            if predictors[at].trees is None:  # the tree engine makes its own comparison
                _check_rows_are_independent(predictors[at], rows, answer)
    return predictors


def _check_same_outputs(first: Model, model: Model, fold: int) -> None:
    expected, found = (each.output_names or each.labels for each in (first, model))
    if found != expected:
        raise ValueError(
            f"The folds have different outputs: {excerpt(expected)} in fold 0, but "
            f"{excerpt(found)} in fold {fold}. Let all return the same, in the same order."
        )


def _check_rows_are_independent(predictor: Predictor, rows: Array, answer: Array) -> None:
    plain = predictor.unlinked
    rounding = _OF_SPREAD * plain.std(axis=0) + _OF_SIZE * np.abs(plain).max(axis=0)
    differences = np.abs(answer - plain[rows])
    if (differences <= rounding).all():
        return
    changed = f"The model's predictions changed by up to {differences.max():.3g} when the same rows"
    first_batch = np.arange(min(len(plain), predictor.data.batch_size))
    again = call(predictor.model, predictor.data, first_batch)
    if (np.abs(again - plain[first_batch]) > rounding).any():
        warn(
            f"{changed} came again. That noise is in its effects, which cannot be trusted where "
            "they are small. Turn the randomness off, as with eval() for dropout, or fix its seed."
        )
        return
    raise ValueError(
        f"{changed} came in another order and batch, so it has no effects to explain. It must "
        "predict each row from that row alone, without statistics of the batch (such as X.mean()) "
        "or the index of X. Fix the statistics at their fitted values, or make an offset a column."
    )


def check_labels_vary(predictor: Predictor) -> None:
    """The indicator of a class that is never or always predicted has no effects to show."""
    model = predictor.model
    if model.scale != "share":
        return
    shares = mean(predictor.unlinked, predictor.data.weights)
    rarely = min(_RARELY, 0.1 / len(model.outputs.labels))  # among many classes, each is rare
    if flat := [model.labels[at] for at in np.flatnonzero(np.minimum(shares, 1 - shares) < rarely)]:
        warn(
            f"The model predicts the class {excerpt(flat)} for (almost) no rows or (almost) all, "
            'so effects on that label are flat whatever it has learnt. Leave out method="predict".'
        )


def is_coarse(roughness: Array, importance: Array, predictor: Predictor) -> bool:
    """Whether the model moves much within the bins, beside the curve and beside the response."""
    response = overall(spread(predictor.plain, predictor.data.weights))
    return summary.is_coarse(roughness, importance, predictor.noise, response)


def warn_if_coarse(curves: Sequence[Curve], predictor: Predictor) -> None:
    coarse = [
        curve.feature
        for curve in curves
        if curve.details.roughness is not None
        and is_coarse(curve.details.roughness, curve.importance, predictor)
    ]
    if coarse:
        warn(
            f"The grid is too coarse for {excerpt(coarse)}: the model moves much within the bins, "
            "so the curve's shape may be an artefact of their edges. Raise grid_resolution or, for "
            "a timestamp, give the model its parts, such as the hour, as features."
        )


# Levels that a fold never saw


def unseen_levels(data: Data) -> dict[str, tuple[Any, ...]]:
    """List, by feature, the levels that some fold had no training row of."""
    unseen = {}
    for feature in data.used_features if data.splits else ():
        try:
            column = data.column(feature)
        except UnexplainableError:
            continue
        values, codes = np.unique(column.values[~column.missing], return_inverse=True)
        if data.splits and len(values) <= (MAX_LEVELS if column.is_category else FEW_VALUES - 1):
            trained = data.splits.is_train[:, ~column.missing]
            is_seen = np.all([np.bincount(codes, own, len(values)) for own in trained], axis=0)
            if not is_seen.all():
                unseen[feature.name] = tuple(column.decode(values[~is_seen]).tolist())
    return unseen


def warn_of_unseen_levels(curves: Sequence[Curve]) -> None:
    """A fold can only guess at a level that it has not learnt."""
    named = []
    for curve in curves:
        folds = curve.details.context.folds
        if folds and curve.feature in folds.unseen_levels:
            named.append(f"{excerpt(folds.unseen_levels[curve.feature])} of {curve.feature!r}")
    if named:
        warn(
            f"Some fold never saw {'; '.join(named)}. The effect and band there are partly of what "
            "that model does with an unknown level. Pool rare levels to avoid it."
        )


@contextmanager
def _naming_unseen_levels(data: Data) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        for name, levels in unseen_levels(data).items():
            error.add_note(
                f"Some fold never saw {excerpt(levels)} of {name!r}, and every fold is asked "
                "about every row. Pool rare levels, or let the encoder take unknown ones, as "
                "with handle_unknown='ignore'."
            )
        raise
