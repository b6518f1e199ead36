"""Findings that limit what the curves, or the model, can be taken to say."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from hidimstat_ale._findings import phrases
from hidimstat_ale._findings.phrases import Finding
from hidimstat_ale._results import methods, summary, wording
from hidimstat_ale._results.effects import beyond_rounding, overall
from hidimstat_ale._results.explanation_data import ExplanationData, Tie
from hidimstat_ale._results.metadata import ObservedMeans

_GOOD_R2 = 0.8
_FALL = 0.01  # in R²; less might not show in two decimals
_MOST_VARIED = 3
_MOST_OFFSETS = 3
_LARGE = 0.2  # an effect, as a share of the largest
_MOST_REASONS = 3
_FALSE_ALARMS = 0.05  # the chance of any misfit for a correct model, shared among all tests
_MOST_MISFITS = 3
_GROSS = 0.2  # a gap between two means, as a share of the larger
_MOST_TIES = 4


# What the curves cannot say


def tied(review: ExplanationData) -> Iterator[Finding]:
    """Name the tied columns that moved alone, with the line to write, and shares that overlap."""
    words = review.context.words
    by_remedy: dict[str, list[Tie]] = {}
    for tie in review.ties or ():
        if not tie.is_applied:
            by_remedy.setdefault(tie.remedy, []).append(tie)
    for remedy, ties in by_remedy.items():
        parts = [methods.tie_text(review, tie) for tie in ties[:_MOST_TIES]]
        if len(ties) > _MOST_TIES:
            parts.append(f"{len(ties) - _MOST_TIES:,} more")
        advice = f"Write ALE(model, {remedy})." if remedy else "No move keeps all of these ties."
        message = (
            f"These columns cannot move alone: {'; '.join(parts)}. Their curves and importances "
            f"rest on rows that cannot exist, so do not read them. {advice}"
        )
        columns = dict.fromkeys(name for tie in ties for name in tie.columns)
        yield Finding(tuple(columns), message, math.inf)
    for tie in _applied_shares(review):
        message = (
            f"The shares {phrases.feature_listing(tie.columns, words)} keep their sum: as one "
            "rises, the others fall in proportion. So their curves overlap, and do not add up."
        )
        yield Finding(tie.columns, message, summary.largest_effect(review))


def _applied_shares(review: ExplanationData) -> list[Tie]:
    return [tie for tie in review.ties or () if tie.kind == "shares" and tie.is_applied]


def doubtful_refits(review: ExplanationData) -> Iterator[Finding]:
    """Warn if the bands and p-values are those of some other model, or folds share clusters."""
    if review.context.refits_resemble_model is False:
        message = (
            f"{methods.REFITS_DIFFER} "
            "y may not be the target that it was fitted on, or its fit used something that refits "
            "lack, such as an offset."
        )
        yield Finding((), message, math.inf)
    if text := methods.straddling_text(review):
        yield Finding((), f"{text} Split by cluster, as GroupKFold does.", math.inf)


def coarse(review: ExplanationData) -> Iterator[Finding]:
    """Name the features along which the model moves more than their grid can show."""
    greatest = overall(review.curves[0].importance)
    found = [each for each in phrases.readable_curves(review) if summary.is_coarse(each, greatest)]
    if not found:
        return
    sizes = {
        each: overall(each.details.roughness)
        for each in found
        if each.details.roughness is not None
    }
    worst = max(sizes, key=sizes.__getitem__)
    features, words = tuple(curve.feature for curve in found), review.context.words
    remedy = "use more bins (grid_resolution)"
    if any(pd.Index(curve.grid).dtype.kind == "M" for curve in found):
        remedy += ", or give a timestamp's parts, such as the hour, as features"
    of_worst = f" of {words.feature(worst.feature)}" if len(found) > 1 else ""
    message = (
        f"The grid is too coarse for {phrases.feature_listing(features, words)}: within the "
        f"bins{of_worst}, the model strays from a straight line by an SD of "
        f"{phrases.spread(worst, sizes[worst])}, beside "
        f"{wording.number(beyond_rounding(worst.importance, worst))} for the curve itself, "
        f"so its shape may mislead; {remedy}."
    )
    yield Finding(features, message, max(sizes[worst], overall(worst.importance)))


def unexplained(review: ExplanationData) -> Iterator[Finding]:
    """Warn if the effects do not add up to the model's response."""
    falls = review.r2_pairs < review.r2_main - _FALL
    is_poor = review.r2_pairs.min() < _GOOD_R2
    if not (is_poor or falls.any()):
        return
    scores = review.r2_pairs if is_poor else review.r2_pairs - review.r2_main  # (outputs,)
    output = int(scores.argmin())
    main, pairs = review.r2_main[output], review.r2_pairs[output]
    first = review.curves[0]
    subject = f"the {wording.linked_name(first, output)}"
    if review.context.link is None:
        subject = phrases.the_response(first, output)
    if falls[output]:
        message = (
            f"The curves reproduce {subject} with an R² of {wording.two_decimals(main)}, "
            f"which falls to {wording.two_decimals(pairs)} when the surfaces are added, "
            "so they are not to be summed"
        )
    else:
        parts = "curves and surfaces" if review.surfaces else "curves"
        r_squared = wording.two_decimals(pairs)
        message = f"The {parts} leave much of {subject} unexplained (R² = {r_squared})"

    n_skipped = sum(not _is_skipped_pair(review, name) for name in review.skipped)
    n_left_out = review.n_features - len(review.curves) - n_skipped
    if n_left_out > 0:
        message += f"; {n_left_out:,} of the {review.n_features:,} features were not asked for"
    if _applied_shares(review):
        message += "; the curves of shares overlap, and do not add up"
    if varied := _most_varied(review):
        names = phrases.feature_listing(varied, review.context.words)
        message += f"; the effects that vary most from row to row are those of {names}"
    # If the curves miss that much, it must be known before any of them is read.
    is_urgent = max(main, pairs) < _GOOD_R2
    size = math.inf if is_urgent else summary.largest_effect(review) * math.sqrt(main - pairs)
    yield Finding(varied, message + ".", size)


def _is_skipped_pair(review: ExplanationData, name: str) -> bool:
    """Tell a pair by its reason too, since a column can have any name."""
    reason = review.skipped[name]
    return " × " in name and (reason.startswith("as for ") or "cells" in reason)


def _most_varied(review: ExplanationData) -> tuple[str, ...]:
    curves = phrases.readable_curves(review)
    sizes = {curve.feature: curve.details.heterogeneity or 0.0 for curve in curves}
    ranked = sorted(sizes, key=lambda feature: -sizes[feature])[:_MOST_VARIED]
    return tuple(feature for feature in ranked if sizes[feature] > sizes[ranked[0]] / 4)


def offsetting(review: ExplanationData) -> Iterator[Finding]:
    """Name pairs of large effects that nearly cancel over the rows."""
    importance = {curve.feature: overall(curve.importance) for curve in review.curves}
    least = _LARGE * summary.largest_effect(review)
    found = []
    for offset in review.offsets:
        first, second = sorted(offset.features, key=lambda feature: -importance[feature])
        if importance[second] < least or review.moved_alone.intersection(offset.features):
            continue
        message = (
            f"The effects of {phrases.feature_listing([first, second], review.context.words)} work "
            "against each other over the rows "
            f"(correlation {wording.two_decimals(offset.correlation)}): "
            f"their SDs are {wording.number(importance[first])} and "
            f"{phrases.spread(review.curves[0], importance[second])}, but that of their sum is "
            f"{wording.number(offset.joint_importance)}, so read them together."
        )
        found.append(Finding((first, second), message, importance[first]))
    found.sort(key=lambda finding: -importance[finding.features[1]])  # by the smaller effect
    yield from found[:_MOST_OFFSETS]


def wide_pdp_gaps(review: ExplanationData) -> dict[str, float]:
    """Give the gap between PDP and ALE, for each feature where it matters."""
    return {
        curve.feature: overall(curve.details.pdp_gap)
        for curve in phrases.readable_curves(review)
        if curve.details.pdp_gap is not None and summary.pdp_disagrees(review, curve)
    }


def misleading_pdps(review: ExplanationData) -> Iterator[Finding]:
    """Name the features whose partial dependence is far from their curve."""
    gaps = wide_pdp_gaps(review)
    if not gaps:
        return
    features = tuple(sorted(gaps, key=lambda feature: -gaps[feature]))
    worst = next(curve for curve in review.curves if curve.feature == features[0])
    words = review.context.words
    most = f", most for {words.feature(worst.feature)}" if len(features) > 1 else ""
    message = (
        f"Partial dependence departs from ALE for {phrases.feature_listing(features, words)}"
        f"{most}: the gap has an SD of {phrases.spread(worst, gaps[worst.feature])}, beside "
        f"{wording.number(beyond_rounding(worst.importance, worst))} for the effect itself."
    )
    yield Finding(features, message, gaps[worst.feature])


def unused(review: ExplanationData) -> Iterator[Finding]:
    """Name the features that change nothing."""
    idle = [curve for curve in phrases.readable_curves(review) if summary.is_idle(review, curve)]
    if not idle:
        return
    features = tuple(curve.feature for curve in idle)
    # A file of version 1 does not say whether local effects cancel, or are all zero.
    where = "on average" if idle[0].details.heterogeneity is None else "in these rows"
    message = (
        f"Varying {phrases.feature_listing(features, review.context.words)} does not change "
        f"{phrases.the_response(idle[0])} {where}."
    )
    yield Finding(features, message, 0.0)


def skipped(review: ExplanationData) -> Iterator[Finding]:
    """Name what has no result, and say why."""
    by_reason: dict[str, list[str]] = {}
    for name, reason in review.skipped.items():
        by_reason.setdefault(reason, []).append(name)
    reasons = list(by_reason)
    parts = []
    for reason in reasons[:_MOST_REASONS]:
        names = by_reason[reason]
        each = "for each, " if len(names) > 1 else ""
        parts.append(f"{phrases.feature_listing(names, review.context.words)} ({each}{reason})")
    n_others = sum(len(by_reason[reason]) for reason in reasons[_MOST_REASONS:])
    if n_others:
        parts.append(f"{n_others:,} more")
    if parts:
        message = f"There is no result for {'; nor for '.join(parts)}."
        yield Finding(tuple(review.skipped), message, 0.0)


# Where the model and the data disagree


def misfits(review: ExplanationData) -> Iterator[Finding]:
    """Say where observed and predicted means differ: over all rows, and along each feature."""
    by_feature = _means_by_feature(review)
    n_tests = (len(by_feature) + 1) * len(review.r2_main)
    threshold = _FALSE_ALARMS / n_tests

    found = [
        _misfit_along(review, feature, means)
        for feature, means in by_feature.items()
        if means.p_value.min() < threshold
    ]
    found.sort(key=lambda finding: -finding.size)

    of_all_rows = review.observed_overall
    if of_all_rows is not None and of_all_rows.p_value.min() < threshold:
        finding = _overall_misfit(review, of_all_rows)
        if _is_gross(review, of_all_rows):  # it can show along every feature
            causes = _likely_causes(review, [each.features[0] for each in found])
            yield replace(finding, message=f"{finding.message} {causes}")
            return
        yield finding

    n_alone = phrases.n_told_alone(len(found), _MOST_MISFITS)
    yield from found[:n_alone]
    if others := tuple(finding.features[0] for finding in found[n_alone:]):
        message = (
            "The model and the data also differ by more than chance allows along "
            f"{phrases.feature_listing(others, review.context.words)}; one fault can show along "
            "all features that are correlated with it."
        )
        yield Finding(others, message, found[n_alone].size)


def _means_by_feature(review: ExplanationData) -> dict[str, ObservedMeans]:
    explained = {
        curve.feature: curve.details.observed for curve in review.curves if curve.details.observed
    }
    return {**explained, **review.observed_unused}


def _is_gross(review: ExplanationData, means: ObservedMeans) -> bool:
    """Whether the gap over all rows is large, and more than a shift or a factor would leave."""
    output = int(means.p_value.argmin())
    observed, predicted = means.observed[0, output], means.predicted[0, output]
    gap, factor = observed - predicted, observed / predicted if predicted else 1

    spread = left_over = 0.0  # the largest along any feature
    for along in filter(None, (curve.details.observed for curve in review.curves)):
        data, model = along.observed[:, output], along.predicted[:, output]
        deviations = np.array([model - predicted, data - model - gap, data - model * factor])
        own, shifted, scaled = np.sqrt(np.average(deviations**2, axis=1, weights=along.weight))
        spread, left_over = max(spread, own), max(left_over, min(shifted, scaled))

    is_large_share = abs(gap) > _GROSS * max(abs(observed), abs(predicted))
    is_large = abs(gap) > (spread / 4 if is_large_share else spread)
    return bool(is_large and abs(gap) > 2 * left_over)


def _overall_misfit(review: ExplanationData, means: ObservedMeans) -> Finding:
    output = int(means.p_value.argmin())
    message = (
        "Over all rows, the model and the data differ by more than chance allows: "
        f"{_both_means(review, means, 0, output)}."
    )
    return Finding((), message, _misfit_size(review, means, output))


def _likely_causes(review: ExplanationData, misfitting: list[str]) -> str:
    causes = "an offset or exposure that predict leaves out, y on another scale, a quantile model"
    if review.context.scale != "prediction":
        causes = "class weights, resampled training rows, a model that predicts labels"
    text = f"So wide a gap can come from {causes}, or rows unlike the training data"
    if misfitting:
        text += f"; it changes along {phrases.feature_listing(misfitting, review.context.words)}"
    return text + "."


def _misfit_along(review: ExplanationData, feature: str, means: ObservedMeans) -> Finding:
    output = int(means.p_value.argmin())
    entry = summary.surest_gap(means)
    name = review.context.words.feature(feature)
    if entry == len(means.values):
        place = "where it is missing"
    elif means.are_bins:
        place = f"around {wording.value_names(means.values, are_levels=False)[entry]}"
    else:
        place = f"for {wording.own_level_names(review.context.words, feature, means.values)[entry]}"
    amount = f"{wording.amount_name(review.curves[0])}: {wording.count(means.weight[entry])}"
    ignored = caveat = ""
    used = [curve.feature for curve in review.curves if not summary.is_idle(review, curve)]
    if feature not in used and not any(feature in tie.columns for tie in review.ties or ()):
        ignored = ", which the model ignores"
        caveat = f"; this is no fault if {name} is itself an outcome"
    message = (
        f"Along {name}{ignored}, the predictions and the data differ by more than chance allows: "
        f"{place} ({amount}), {_both_means(review, means, entry, output)}{caveat}."
    )
    return Finding((feature,), message, _misfit_size(review, means, output, about_mean=True))


def _both_means(review: ExplanationData, means: ObservedMeans, entry: int, output: int) -> str:
    observed, predicted = means.observed[entry, output], means.predicted[entry, output]
    observed_text, predicted_text = wording.numbers_apart(observed, predicted)
    curve = review.curves[0]
    subject = "mean"
    if review.context.words.response is not None:
        subject = f"mean {wording.response_name(curve, output)}"
    elif review.context.scale != "prediction":
        subject = f"share of {wording.class_name(curve, output)}"
    elif len(curve.outputs) > 1:
        subject = f"mean of {wording.output_name(curve, output)}"
    one = "one predicted out of fold" if review.context.is_out_of_fold else "predicted one"
    return f"the observed {subject} is {observed_text} and the {one} {predicted_text}"


def _misfit_size(
    review: ExplanationData, means: ObservedMeans, output: int, *, about_mean: bool = False
) -> float:
    """Give the root mean square gap, roughly on the scale of importance."""
    gaps = (means.observed - means.predicted)[:, output]
    if about_mean:
        gaps = gaps - np.average(gaps, weights=means.weight)
    size = np.sqrt(np.average(gaps**2, weights=means.weight))
    mean = np.average(means.predicted[:, output], weights=means.weight)
    per_unit = {None: 1, "log": mean, "logit": mean * (1 - mean)}[review.context.link]
    return float(size / per_unit)
