"""Write estimates as the results that users get: cut to the window, and named."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from hidimstat_ale._data.distribution import distribution, histogram
from hidimstat_ale._dataset import Data
from hidimstat_ale._effects.axis import Axis
from hidimstat_ale._effects.checks import unseen_levels
from hidimstat_ale._effects.estimates import CurveEstimate, SurfaceEstimate, has_bands
from hidimstat_ale._effects.observed import Observed, means_along
from hidimstat_ale._effects.regions import write_rules
from hidimstat_ale._model.fitted_schema import predicted_quantile
from hidimstat_ale._predict import Predictor, mean_plain
from hidimstat_ale._results.effects import Curve, CurveDetails, Surface, SurfaceDetails, Tail
from hidimstat_ale._results.metadata import (
    Context,
    Deviations,
    DisplayNames,
    FoldFacts,
    FullRange,
    Margin,
    RowSteps,
    Rule,
)
from hidimstat_ale._results.rules import rule_text
from hidimstat_ale._types import Array


def write_context(predictors: Sequence[Predictor], why_no_band: str | None = None) -> Context:
    """Describe what all effects of one call share. Pass a reason if refits gave no band."""
    first = predictors[0]
    data, model, options = first.data, first.model, first.data.options
    uncertainty, n_replicates, folds = options.uncertainty, options.n_replicates, None
    if len(predictors) > 1:
        uncertainty, n_replicates = "folds", len(predictors)
        no_splits = "the models came without their splits"
        why_no_band = no_splits if data.splits is None else data.splits.why_no_band
        folds = FoldFacts(
            n_folds=len(predictors),
            is_out_of_fold=data.splits is not None,
            unseen_levels=unseen_levels(data),
        )
    has_band = has_bands(predictors) or (options.refits and not why_no_band)
    return Context(
        scale=first.scale,
        noise=first.noise,
        link=options.link,
        is_classifier=model.classes is not None,
        output_names=model.output_names,
        is_weighted=data.weight_type is not None,
        uncertainty=uncertainty if has_band else None,
        n_replicates=n_replicates if has_band else None,
        why_no_band=why_no_band,
        folds=folds,
        quantile=predicted_quantile(model.estimator),
        words=data.ties.marks() if data.ties else DisplayNames(),
        response_range=np.ptp(mean_plain(predictors), axis=0),
    )


def write_curve(
    estimate: CurveEstimate, predictor: Predictor, context: Context, observed: Observed | None
) -> Curve:
    data, axis, rows = predictor.data, estimate.axis, estimate.rows
    rules = write_rules(data, rows.regions)
    write = partial(_with_subsets, predictor, context, observed, rules)
    curve = write(estimate)
    everything, weight = _all_points(axis), estimate.weight[0, :-1]
    rising, falling, changed = estimate.directions
    details = replace(
        curve.details,
        tail=estimate.tail
        and Tail(
            share=estimate.tail[0], sides=estimate.tail[1], whole=write(_unwindowed(estimate, data))
        ),
        full_range=FullRange(
            grids=(axis.points[everything],),
            values=axis.rebase(estimate.values[0])[everything],
            counts=data.as_counts(weight[_slots(axis, everything)]),
        ),
        steps=RowSteps(
            rising=np.minimum(rising / weight.sum(), 1),
            falling=np.minimum(falling / weight.sum(), 1),
            changes=bool(changed.any()),
            varies=rows.varies,
        ),
        roughness=rows.roughness,
        heterogeneity=rows.heterogeneity,
        regions_were_searched=rows.regions_were_searched,
    )
    return replace(curve, details=details)


def _with_subsets(
    predictor: Predictor,
    context: Context,
    observed: Observed | None,
    rules: tuple[Rule, ...],
    estimate: CurveEstimate,
) -> Curve:
    write = partial(_one_curve, predictor, context)
    curve = write(estimate, 0, observed)
    groups = predictor.data.groups_of(estimate.axis.feature)
    labels = groups.labels if groups else []
    by_label = {
        label: write(estimate, subset, observed)
        for subset, label in enumerate(labels, start=1)
        if estimate.weight[subset, :-1].any()
    }
    by_rule = {
        rule_text(rule, DisplayNames()): write(estimate, subset, observed)
        for subset, rule in enumerate(rules, start=1 + len(labels))
    }
    return replace(
        curve,
        groups=by_label if groups else None,
        regions=by_rule or None,
        folds=tuple(write(fold, 0, None) for fold in estimate.folds) or None,
        details=replace(curve.details, by=groups.name if groups else None, rules=rules),
    )


def _one_curve(
    predictor: Predictor,
    context: Context,
    estimate: CurveEstimate,
    subset: int,
    observed: Observed | None,
) -> Curve:
    data, axis, band = predictor.data, estimate.axis, estimate.band
    shown = axis.shown
    values = axis.rebase(estimate.values[subset])
    counts = data.as_counts(estimate.weight[subset])
    has_missing = counts[-1] > 0

    lower = upper = missing_bounds = deviations = None
    if band is not None:
        bounds = np.array([values - band.half_width[subset], values + band.half_width[subset]])
        lower, upper = bounds[:, shown]
        missing_bounds = bounds[:, -1] if has_missing else None
    if band is not None and band.deviations is not None:
        own = band.deviations[:, subset, np.append(shown, -1)]
        deviations = Deviations(values=own, level=data.options.confidence_level)
    reference = mean_effect = None
    if axis.reference is not None:
        reference = shown.tolist().index(axis.reference)
        mean_effect = -estimate.values[subset, axis.reference]

    margin = _margin(data, axis, estimate.weight[0, :-1])
    p_values = None if estimate.p_value is None else estimate.p_value[subset]
    return Curve(
        feature=axis.feature.name,
        kind=axis.kind,
        grid=axis.points[shown],
        values=values[shown],
        lower=lower,
        upper=upper,
        counts=counts[_slots(axis, shown)],
        n_missing=counts[-1].item(),
        missing_effect=values[-1] if has_missing else None,
        importance=estimate.importance[subset],
        outputs=predictor.model.labels,
        mean_prediction=estimate.mean_response[subset],
        engine=predictor.engine_for([axis.feature]),
        p_value=None if p_values is None else p_values[:-1],
        details=CurveDetails(
            context=context,
            margin=replace(margin, knots=None) if subset else margin,
            is_chain=axis.network is None,
            weight=counts.sum().item(),
            missing_bounds=missing_bounds,
            deviations=deviations,
            reference=reference,
            mean_effect=mean_effect,
            overall_p_value=None if p_values is None else float(p_values[-1]),
            observed=observed and means_along(data, observed, subset),
        ),
    )


def _unwindowed(estimate: CurveEstimate, data: Data) -> CurveEstimate:
    """Show the whole grid."""
    axis, column = estimate.axis, data.column(estimate.axis.feature)
    values = distribution(column, data.weights)
    edges, heights = histogram(values, *column.encode_edges(axis.points[[0, -1]]))
    margin = replace(axis.margin, edges=edges, heights=heights / values.total)
    axis = replace(axis, shown=np.arange(axis.n_points), margin=margin)
    band = estimate.band and estimate.band._replace(half_width=estimate.band.whole_half_width)
    folds = tuple(replace(fold, axis=axis) for fold in estimate.folds)
    return replace(estimate, axis=axis, band=band, folds=folds)


def write_surface(estimate: SurfaceEstimate, predictor: Predictor, context: Context) -> Surface:
    data, (first, second), weight = predictor.data, estimate.pair, estimate.weight

    def at(first_points: Array, second_points: Array) -> FullRange:
        slots = np.ix_(_slots(first, first_points), _slots(second, second_points))
        return FullRange(
            grids=(first.points[first_points], second.points[second_points]),
            values=estimate.values[np.ix_(first_points, second_points)],
            counts=data.as_counts(weight[slots]),
        )

    shown = at(first.shown, second.shown)
    lower = upper = None
    if estimate.half_width is not None:
        half_width = estimate.half_width[np.ix_(first.shown, second.shown)]
        lower, upper = shown.values - half_width, shown.values + half_width
    margins = (
        replace(_margin(data, first, weight.sum(axis=1)), knots=None),
        replace(_margin(data, second, weight.sum(axis=0)), knots=None),
    )
    full_range = at(_all_points(first), _all_points(second))
    return Surface(
        features=(first.feature.name, second.feature.name),
        kinds=(first.kind, second.kind),
        grids=(shown.grids[0], shown.grids[1]),
        values=shown.values,
        lower=lower,
        upper=upper,
        counts=shown.counts,
        strength=estimate.strength,
        outputs=predictor.model.labels,
        mean_prediction=estimate.mean_response,
        engine=predictor.engine_for([first.feature, second.feature]),
        details=SurfaceDetails(context=context, margins=margins, full_range=full_range),
    )


def _all_points(axis: Axis) -> Array:
    return axis.shown if axis.is_categorical else np.arange(axis.n_points)


def _slots(axis: Axis, points: Array) -> Array:
    """List the levels at these points, or the bins between them."""
    return points if axis.is_categorical else points[:-1]


def _margin(data: Data, axis: Axis, slot_weights: Array) -> Margin:
    if axis.is_categorical:
        return replace(axis.margin, heights=data.as_counts(slot_weights[axis.shown]))
    return replace(axis.margin, heights=axis.margin.heights * slot_weights.sum())
