"""Set the data beside the model along a feature."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hidimstat_ale._data.columns import Column
from hidimstat_ale._data.distribution import distance, distribution, without_rounding
from hidimstat_ale._data.features import Feature
from hidimstat_ale._dataset import Data
from hidimstat_ale._effects.axis import Axis
from hidimstat_ale._effects.curve import Subsets, rows_of
from hidimstat_ale._effects.levels import has_usable_levels
from hidimstat_ale._effects.misfit import (
    ObservedSums,
    Outcomes,
    misfit_p_value,
    observed_interval,
    origin_of,
)
from hidimstat_ale._effects.regions import Region, divisions
from hidimstat_ale._effects.sums import ratio
from hidimstat_ale._model.fitted_schema import predicted_quantile
from hidimstat_ale._model.links import rounding_by_row
from hidimstat_ale._predict import Predictor, call
from hidimstat_ale._results.metadata import ObservedMeans
from hidimstat_ale._types import NO_ROWS, Array, UnexplainableError

_MOST_BINS = 20
_ROWS_PER_BIN = 10
_DEFAULT_LEVEL = 0.95  # of the intervals, where no band is asked for


class Bins(NamedTuple):
    """The levels, or the ranges, over which means are taken. They hold no rows."""

    feature: Feature
    regions: tuple[Region, ...]
    column: Column  # without its rows
    ends: Array  # the levels, or the largest value in each range
    are_levels: bool
    minimum: Array | None  # (1,); None if each holds one value
    origin: Array  # (outputs,), from which the target is measured
    noise: Array  # (outputs,), the residual that rounding alone can make
    is_tested: bool


class Observed(NamedTuple):
    """The sums along one feature: over all rows, and then over each group and region."""

    bins: Bins
    sums: list[ObservedSums]


def outcomes_of(predictors: Sequence[Predictor]) -> Outcomes:
    """Give each row the prediction of the folds that tested it. A row with none is left out."""
    data = predictors[0].data
    y = predictors[0].model.observed(data.y)
    predictions = np.array([_expectation(predictor) for predictor in predictors])
    is_test = np.ones(predictions.shape[:2]) if data.splits is None else data.splits.is_test
    n_tests = is_test.sum(axis=0)
    residuals = ratio(((y - predictions) * is_test[..., None]).sum(axis=0), n_tests[:, None])
    clusters = data.clusters and Subsets(data.clusters.codes, len(data.clusters.labels))
    weights = data.weights_of() * (n_tests > 0)
    return Outcomes(y, residuals, weights, data.weight_type == "frequency", clusters)


def _expectation(predictor: Predictor) -> Array:
    """Neither labels nor scores say how often a class is expected."""
    model, data = predictor.model, predictor.data
    if predictor.scale in ("prediction", "probability"):
        return predictor.unlinked
    if model.method == "predict_proba":
        raise ValueError(
            "observed=True needs probabilities, but the model's predict_proba gives values "
            "outside [0, 1]. Pass a function that turns them into probabilities."
        )
    return call(model.of_probabilities(), data, np.arange(data.n_rows))


def observe(
    predictors: Sequence[Predictor],
    outcomes: Outcomes,
    feature: Feature,
    axis: Axis | None = None,
    regions: tuple[Region, ...] = (),
) -> Observed:
    """Take means along a curve's feature, or with no ``axis`` along any column."""
    data = predictors[0].data
    column = data.column(feature)
    exact = distribution(column, data.weights)
    are_levels = column.is_category if axis is None else axis.is_categorical
    is_usable = has_usable_levels(exact) if are_levels else np.isfinite(exact.values).all()
    if axis is None and not (len(exact) > 1 and is_usable):
        reason = "it is constant or infinite, or has too many levels to take means over"
        raise UnexplainableError(feature.name, reason)

    minimum = None
    if are_levels:
        natural = column.decode(exact.values[column.natural_order(exact.values)])
        ends = natural if axis is None else axis.points[axis.shown]
    else:
        values = without_rounding(exact)
        count = int(np.clip(values.total // _ROWS_PER_BIN, 2, _MOST_BINS))
        ends = values.class_ends(count)
        minimum = exact.values[:1] if len(values) > count else None

    # Along the target even a perfect model misfits, and a quantile is not meant to equal the mean.
    is_target = isinstance(data.options.y, str) and data.options.y == feature.name
    is_target |= np.array_equal(column.values, outcomes.y[:, 0])
    is_tested = not is_target and predicted_quantile(predictors[0].model.estimator) is None
    noise = rounding_by_row(None, outcomes.y - outcomes.residuals)[0].copy()
    origin, decoder = origin_of(outcomes.y), column.take(NO_ROWS)
    bins = Bins(feature, regions, decoder, ends, are_levels, minimum, origin, noise, is_tested)
    return Observed(bins, observed_sums(data, outcomes, bins))


def observed_sums(data: Data, outcomes: Outcomes, bins: Bins) -> list[ObservedSums]:
    column, n_bins = data.column(bins.feature), len(bins.ends)
    codes, positions = np.full(data.n_rows, n_bins), np.zeros(data.n_rows)
    if bins.are_levels:
        np.copyto(codes, column.find(bins.ends), where=~column.missing)
    elif not column.missing.all():
        np.copyto(codes, np.searchsorted(bins.ends[:-1], column.values), where=~column.missing)
        if bins.minimum is not None:
            np.copyto(positions, distance(bins.minimum, column.values), where=~column.missing)
    return [
        ObservedSums.of(
            outcomes.take(rows), Subsets(codes[rows], n_bins + 1), positions[rows], bins.origin
        )
        for rows in rows_of(divisions(data, bins.feature, bins.regions))
    ]


def means_along(data: Data, observed: Observed, subset: int = 0) -> ObservedMeans:
    bins, sums = observed.bins, observed.sums[subset]
    values = bins.ends
    if bins.minimum is not None:
        offsets = ratio(sums.position, sums.weight)[:-1]
        if bins.minimum.dtype.kind in "mM":
            offsets = np.rint(offsets).astype(np.int64)  # in the column's own unit
        values = bins.minimum + offsets
    labels = values if bins.are_levels else bins.column.decode(values)
    means = _means(data, bins, sums, labels[sums.weight[:-1] > 0])
    p_value = means.p_value if bins.is_tested else np.ones_like(means.p_value)
    return replace(means, are_bins=bins.minimum is not None, p_value=p_value)


def means_overall(data: Data, observed: Observed, *, is_tested: bool) -> ObservedMeans:
    """Describe all rows at once, from their sums along any feature."""
    means = _means(data, observed.bins, observed.sums[0].as_one_bin(), np.zeros(1))
    return means if is_tested else replace(means, p_value=np.ones_like(means.p_value))


def _means(data: Data, bins: Bins, sums: ObservedSums, values: Array) -> ObservedMeans:
    """Describe the bins that have rows."""
    level, origin = data.options.confidence_level or _DEFAULT_LEVEL, bins.origin
    outputs = range(len(origin))
    lower, upper = np.stack([observed_interval(sums, at, origin[at], level) for at in outputs], -1)
    has_rows = sums.weight > 0
    weight = sums.weight[has_rows]
    observed = origin + sums.y[has_rows] / weight[:, None]
    # Measuring from the origin must not turn a mean of zeros into rounding error.
    observed[np.abs(observed) <= 1e-12 * np.abs(origin)] = 0
    return ObservedMeans(
        values=values,
        are_bins=False,
        weight=data.as_counts(weight),
        observed=observed,
        predicted=origin + (sums.y - sums.residual)[has_rows] / weight[:, None],
        lower=np.minimum(lower[has_rows], observed),
        upper=upper[has_rows],
        p_value=np.array([misfit_p_value(sums, at, origin[at], bins.noise[at]) for at in outputs]),
    )
