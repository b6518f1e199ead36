"""Run an estimate on any kind of model and any kind of ``X``."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import narwhals.stable.v2 as nw

from hidimstat_ale._compute import (
    Estimates,
    estimate_requests,
    observe_features,
    start,
    write_results,
)
from hidimstat_ale._data.lazy import collect_subsample
from hidimstat_ale._data.options import Options
from hidimstat_ale._dataset import Data, read_data
from hidimstat_ale._effects.checks import warn_if_coarse
from hidimstat_ale._effects.observed import means_along
from hidimstat_ale._model.folds import CrossValidation, check_alike
from hidimstat_ale._model.model import Model, without_warnings_of_names
from hidimstat_ale._results.effects import Curve, Surface
from hidimstat_ale._results.metadata import ObservedAlong

E = TypeVar("E", bound=Estimates)


def run(estimator: Any, X: Any, options: Options, estimate: Callable[[list[Model], Data], E]) -> E:
    is_dask = hasattr(X, "__dask_graph__")
    is_lazy = nw.dependencies.is_polars_lazyframe(X)
    if not isinstance(estimator, CrossValidation):
        model = Model.of(estimator, options)
        if is_dask:
            from hidimstat_ale._dask import run_on_partitions  # dask is an extra

            return run_on_partitions(model, X, options, estimate)
        X = collect_subsample(X, options) if is_lazy else X
        return estimate([model], read_data(X, model, options))

    if is_dask or is_lazy:
        raise TypeError("Folds need the rows in memory. Pass X.compute() or X.collect().")
    if options.uncertainty == "refit":
        raise ValueError(
            "The folds' band already includes the error of learning. Leave out uncertainty=."
        )
    models = [Model.of(each, options) for each in estimator.models]
    check_alike([model.estimator for model in models])
    return estimate(models, read_data(X, models[0], options, estimator.splits))


def compute_effects(
    estimator: Any, X: Any, wanted: Sequence[Any], options: Options, *, are_drawn: bool = False
) -> list[Curve | Surface]:
    """Compute a curve for each feature and a surface for each pair, in the order of ``wanted``."""
    with without_warnings_of_names():
        estimates = run(estimator, X, options, partial(estimate_requests, wanted))
        curves, surfaces, _ = write_results(estimates)
    predictor = estimates.predictors[0]
    if are_drawn:
        warn_if_coarse(curves, predictor)
    are_pairs = [len(predictor.data.index.find_request(keys)) == 2 for keys in wanted]
    return [surfaces.pop(0) if is_pair else curves.pop(0) for is_pair in are_pairs]


def effect_to_draw(
    estimator: Any, X: Any, features: Any, options: Options, check: Callable[[bool], None]
) -> Curve | Surface | ObservedAlong:
    """A column that the model does not take has observed means. ``check`` is told of a pair."""

    def estimate(models: list[Model], data: Data) -> Estimates:
        feature, *other = data.index.find_request(features)
        check(bool(other))
        if other or not options.observed or data.changed_inputs(feature):
            return estimate_requests([features], models, data)
        predictors = start(models, data, [], 0)
        observed = observe_features(predictors, [], [feature])
        return Estimates(predictors=predictors, curves=[], surfaces=[], observed=observed)

    with without_warnings_of_names():
        estimates = run(estimator, X, options, estimate)
        curves, surfaces, context = write_results(estimates)
    predictor = estimates.predictors[0]
    warn_if_coarse(curves, predictor)
    if curves or surfaces:
        return curves[0] if curves else surfaces[0]
    ((feature, observed),) = estimates.observed.items()
    means, outputs = means_along(predictor.data, observed), predictor.model.labels
    return ObservedAlong(feature=feature.name, means=means, outputs=outputs, context=context)
