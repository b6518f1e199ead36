"""Read every curve and surface at some rows, with no model."""

from typing import Any

import numpy as np
import pandas as pd

from hidimstat_ale._data.columns import UNKNOWN, Column, unmasked
from hidimstat_ale._data.features import excerpt, read_saved_features
from hidimstat_ale._data.options import check_integer, is_sequence
from hidimstat_ale._data.tables import as_table
from hidimstat_ale._effects.places import Places, locate, read_surface
from hidimstat_ale._model.links import apply_link
from hidimstat_ale._reading.names import own_level_names
from hidimstat_ale._results.effects import Curve, Surface
from hidimstat_ale._results.explanation_data import (
    BEYOND_RANGE,
    LARGE_FALL,
    ExplanationData,
    RowTerms,
)
from hidimstat_ale._results.metadata import FullRange
from hidimstat_ale._scoring.locating import as_values_of, warn_of_unknown
from hidimstat_ale._text import MISSING, value_names
from hidimstat_ale._types import Array, warn

BASELINE, REMAINDER = "baseline", "remainder"
_ROWS_TO_JUDGE = 10  # whether predictions are of the right class


def contributions(review: ExplanationData, X: Any, predictions: Any, target: Any) -> pd.DataFrame:
    output = choose_output(review, target)
    if review.curves[0].details.full_range is None:
        warn(
            "This explanation was saved by an older release, and holds only the window of each "
            "effect. Rows beyond it are held at its ends. Run explain again for the whole range."
        )
    if tied := sorted(review.moved_alone & {curve.feature for curve in review.curves}):
        warn(
            f"{excerpt(tied)} are tied, but were moved alone. Only the sum of their terms has a "
            "meaning. Explain with ALE(..., tied='auto') to move them together."
        )
    if shares := [tie for tie in review.ties or () if tie.kind == "shares" and tie.is_applied]:
        warn(
            f"The curves of the shares {excerpt(shares[0].columns)} overlap, as each moves "
            "the others. Their terms count the same change several times, and do not add up."
        )
    columns = _read_features(review, X)

    terms = [(curve.feature, _read_curve(curve, columns, output)) for curve in review.curves]
    by_feature = dict(terms)
    warn_of_unknown({name: columns[name].take(np.isnan(by_feature[name])) for name in by_feature})
    _warn_if_beyond_the_model(review, by_feature, output)
    for surface in _summable(review, output):
        terms.append((" × ".join(surface.features), _read_surface(surface, columns, output)))
    n_rows = len(terms[0][1])
    terms.append((BASELINE, np.full(n_rows, _baseline(review, output))))
    if predictions is not None:
        _check_same_order(X, predictions)
        response = _read_predictions(review, predictions, n_rows, output)
        explained = np.sum([values for _, values in terms], axis=0)
        _check_class(review, response, explained)
        terms.append((REMAINDER, response - explained))

    # The last names keep their meaning, so a feature that bears one of them gives way.
    by_name: dict[str, Array] = {}
    for name, values in reversed(terms):
        by_name[f"{name} (feature)" if name in by_name else name] = values
    index = X.index if isinstance(X, pd.DataFrame) else None
    return pd.DataFrame(dict(reversed(by_name.items())), index=index)


def _summable(review: ExplanationData, output: int) -> tuple[Surface, ...]:
    """Surfaces that take the sum further from the model are left to the remainder."""
    return () if review.r2_falls[output] > LARGE_FALL else review.surfaces


def _warn_if_beyond_the_model(
    review: ExplanationData, terms: dict[str, Array], output: int
) -> None:
    """Steps that differ between rows can add up to what no row's response could change by."""
    if (ranges := review.context.response_range) is None:
        return
    reach = BEYOND_RANGE * ranges[output] + review.context.noise[output]
    large = [
        curve.feature
        for curve in review.curves
        if curve.details.heterogeneity
        and np.ptp(_full_range(curve).values[:, output]) > reach
        and (np.abs(terms[curve.feature]) > reach / 2).any()
    ]
    if large:
        warn(
            f"The curves of {excerpt(large)} span more than any two predictions differ, so their "
            "large terms are no reasons by themselves. Add them to those of their correlates, as "
            "of a ratio's other part."
        )


def _read_features(review: ExplanationData, X: Any) -> dict[str, Column]:
    names = [curve.feature for curve in review.curves]
    names += [name for surface in review.surfaces for name in surface.features]
    names = list(dict.fromkeys(names))
    return dict(zip(names, read_saved_features(review.layout, X, names), strict=True))


def row_terms(review: ExplanationData, X: Any, predictions: Any, row: Any, target: Any) -> RowTerms:
    """Give the terms of one row, in the user's words."""
    table, output = as_table(X), choose_output(review, target)
    check_integer("row (a position in X)", row, 0, table.n_rows - 1)
    one_row = table.batch(np.array([row]), {})
    terms = contributions(review, one_row, None, target).to_numpy()[0]
    remainder = None
    if predictions is not None:
        _check_same_order(X, predictions)
        predictions = predictions if is_sequence(predictions) else [predictions]
        remainder = _read_predictions(review, predictions, table.n_rows, output)[row] - terms.sum()

    words, columns = review.context.words, _read_features(review, one_row)
    names = []
    for curve in review.curves:
        column, value = columns[curve.feature], MISSING
        if not column.missing[0]:
            label = column.decode(column.values)
            if curve.kind == "categorical":
                (value,) = own_level_names(words, curve.feature, label)
            else:
                (value,) = value_names(label, are_levels=True)
        names.append(f"{words.column(curve.feature)} = {value}")
    surfaces = _summable(review, output)
    names += [" × ".join(map(words.feature, surface.features)) for surface in surfaces]
    return RowTerms(
        names=names,
        values=terms[:-1],
        baseline=terms[-1],
        remainder=remainder,
        curve=review.curves[0],
        output=output,
    )


def choose_output(review: ExplanationData, target: Any) -> int:
    outputs = review.curves[0].outputs
    if target is None and len(outputs) == 1:
        return 0
    if target not in outputs:
        raise ValueError(f"Pass target= as one of the outputs {excerpt(outputs)}; got {target!r}.")
    return outputs.index(target)


def _baseline(review: ExplanationData, output: int) -> float:
    """Give the mean response, less the mean of every curve over the rows that were explained."""
    baseline = review.curves[0].mean_prediction[output]
    for curve in review.curves:
        details = curve.details
        mean = 0.0 if details.mean_effect is None else details.mean_effect[output]
        if curve.missing_effect is not None:  # a curve is centred on the rows that have a value
            share = curve.n_missing / (details.weight or review.n_rows)
            mean += share * (curve.missing_effect[output] - mean)
        baseline -= mean
    return float(baseline)


def _full_range(effect: Curve | Surface) -> FullRange:
    grids = (effect.grid,) if isinstance(effect, Curve) else effect.grids
    window = FullRange(grids=grids, values=effect.values, counts=effect.counts)
    return effect.details.full_range or window


def _locate(name: str, column: Column, grid: Array, kind: str) -> Places:
    if kind == "continuous" and not column.missing.all():
        as_values_of(name, column, grid)  # which refuses a column of another kind
    return locate(column, grid, is_categorical=kind == "categorical")


def _read_curve(curve: Curve, columns: dict[str, Column], output: int) -> Array:
    full = _full_range(curve)
    places = _locate(curve.feature, columns[curve.feature], full.grids[0], curve.kind)
    if_missing = np.nan if curve.missing_effect is None else curve.missing_effect[output]
    values = places.read(np.append(full.values[:, output], if_missing)[:, None])
    return np.where(places.slots == UNKNOWN, np.nan, values[:, 0])


def _read_surface(surface: Surface, columns: dict[str, Column], output: int) -> Array:
    """A surface is of the rows that have both features, and adds nothing to the others."""
    full = _full_range(surface)
    both = [columns[name] for name in surface.features]
    first, second = map(_locate, surface.features, both, full.grids, surface.kinds)
    is_unknown = (first.slots == UNKNOWN) | (second.slots == UNKNOWN)
    values = read_surface(full.values[..., [output]], first, second)[:, 0]
    return np.where(is_unknown & first.is_present & second.is_present, np.nan, values)


def _check_same_order(X: Any, predictions: Any) -> None:
    """Rows are matched by position, which would be wrong for the same labels in another order."""
    if isinstance(X, pd.DataFrame) and isinstance(predictions, pd.Series | pd.DataFrame):
        index = predictions.index
        is_own = not isinstance(index, pd.RangeIndex)
        if is_own and not index.equals(X.index) and set(index) == set(X.index):
            raise ValueError("predictions has the index of X in another order. Pass .loc[X.index].")


def _check_class(review: ExplanationData, response: Array, explained: Array) -> None:
    """Warn of probabilities that fit far better as those of the other class."""
    link = review.context.link
    if review.context.scale != "probability" or link == "log" or len(response) < _ROWS_TO_JUDGE:
        return
    of_other_class = -response if link == "logit" else 1 - response
    if 3 * np.nansum(np.abs(of_other_class - explained)) < np.nansum(np.abs(response - explained)):
        warn("predictions look like those of the other class. Pass all columns of predict_proba.")


def _read_predictions(review: ExplanationData, given: Any, n_rows: int, output: int) -> Array:
    """Take one output of what the model returned, and its link."""
    try:
        matrix = unmasked(given).astype(float)
    except (TypeError, ValueError) as error:
        raise TypeError(
            f"predictions must be numbers, of the method that was explained: {error}."
        ) from error
    if matrix.ndim not in (1, 2) or len(matrix) != n_rows:
        raise ValueError(f"predictions must have {n_rows:,} rows like X, got {matrix.shape}.")
    matrix = matrix.reshape(n_rows, -1)
    context, n_outputs = review.context, len(review.curves[0].outputs)
    positions = review.layout.output_positions
    if not positions and matrix.shape[1] == n_outputs:  # an older file, which kept them all
        positions = tuple(range(n_outputs))
    if matrix.shape[1] == 1:
        response = matrix
    elif positions and matrix.shape[1] > max(positions):
        response = matrix[:, [positions[output]]]
    else:
        raise ValueError(f"predictions has {matrix.shape[1]} columns. Pass that of the target.")
    if context.scale == "probability" and n_rows > 1 and np.asarray(given).dtype.kind in "biu":
        raise ValueError("predictions holds labels, but predict_proba was explained. Pass that.")
    return apply_link(context.link, response)[:, 0]
