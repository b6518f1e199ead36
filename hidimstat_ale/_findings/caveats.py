"""Findings that limit what the curves can be taken to say. Each kind is said once."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from hidimstat_ale import _text
from hidimstat_ale._findings import phrases
from hidimstat_ale._findings.phrases import Change, Finding
from hidimstat_ale._reading import names, shape, summary
from hidimstat_ale._results.effects import Curve, as_drawn, overall, point_weights
from hidimstat_ale._results.explanation_data import LARGE_FALL, ExplanationData
from hidimstat_ale._types import Array

_GOOD_R2 = 0.8
_MOST_VARIED = 3
_LARGE_OFFSET = 0.2  # the smaller effect, as a share of the greatest importance
_PDP_DISAGREES = 0.1  # as a share of the feature's importance
_SAME_SHAPE = 0.7  # a correlation; below it, two curves share under half of their variance


def tied(review: ExplanationData) -> Iterator[Finding]:
    """Name the tied columns that were moved alone."""
    features = tuple(each.feature for each in review.curves if each.feature in review.moved_alone)
    if features:
        listed = phrases.listing(list(map(review.context.words.column, features)))
        message = (
            f"Do not read {listed}: moved alone, a tied column makes rows that cannot exist, "
            'which tied="auto" avoids unless two ties claim one column.'
        )
        yield Finding("tied", features, message, math.inf)


def unexplained(review: ExplanationData) -> Iterator[Finding]:
    """Warn if the effects do not add up to the model's response."""
    best = np.maximum(review.r2_main, review.r2_pairs)  # (outputs,)
    falls = review.r2_falls
    output = int(best.argmin() if best.min() < _GOOD_R2 else falls.argmax())
    first = review.curves[0]
    subject = phrases.the_response(first, output)
    if review.context.link is not None:
        subject = f"the {names.linked_name(first, output)}"

    if best[output] < _GOOD_R2:
        varied = _most_varied(review)
        r2, why = _text.two_decimals(best[output]), _why(review, varied)
        message = f"The effects reproduce {subject} with an R² of only {r2}{why}."
        yield Finding("unexplained", varied, message, math.inf)
    elif falls[output] > LARGE_FALL:
        main, pairs = (_text.two_decimals(r2[output]) for r2 in (review.r2_main, review.r2_pairs))
        message = (
            f"The curves reproduce {subject} with an R² of {main}, which falls to {pairs} when the "
            "pairs are added, so do not sum the pairs."
        )
        yield Finding("unexplained", (), message, summary.variation(review) * falls[output] ** 0.5)


def _why(review: ExplanationData, varied: tuple[str, ...]) -> str:
    """Say where the rest of the variance may be sought."""
    lacking = _without_result(review)
    n_skipped = sum(name in review.layout.columns or " × " not in name for name in lacking)
    n_left_out = review.n_features - len(review.curves) - n_skipped
    if n_left_out > 0:
        return f"; {n_left_out:,} of the {review.n_features:,} features were not asked for"
    if any(tie.kind == "shares" and tie.is_applied for tie in review.ties or ()):
        return "; the curves of shares overlap, and do not add up"
    text = ""
    if varied:
        listed = phrases.feature_listing(varied, review.context.words)
        text = f", and vary most between rows for {listed}"
    if review.context.folds is None:
        text += "; if these rows trained the model, explain held-out rows"
    return text


def _most_varied(review: ExplanationData) -> tuple[str, ...]:
    curves = summary.readable_curves(review)
    sizes = {curve.feature: curve.details.heterogeneity or 0.0 for curve in curves}
    ranked = sorted(sizes, key=lambda feature: -sizes[feature])[:_MOST_VARIED]
    return tuple(feature for feature in ranked if sizes[feature] > sizes[ranked[0]] / 4)


def offsetting(review: ExplanationData) -> Iterator[Finding]:
    """Name the largest pair of effects that nearly cancel over the rows."""
    curves = summary.readable_curves(review)
    importance = {curve.feature: overall(curve.importance) for curve in curves}
    smaller = {
        each: min(importance.get(name, 0) for name in each.features) for each in review.offsets
    }
    if max(smaller.values(), default=0) <= _LARGE_OFFSET * max(importance.values(), default=0):
        return
    offset = max(smaller, key=smaller.__getitem__)
    first, second = (name for name in importance if name in offset.features)
    message = (
        f"Read {phrases.feature_listing([first, second], review.context.words)} together, as their "
        f"effects work against each other: the importances are {_text.number(importance[first])} "
        f"and {_text.number(importance[second])}, but that of their sum is "
        f"{_text.number(offset.joint_importance)}."
    )
    yield Finding("offsetting", (first, second), message, importance[first])


def coarse(review: ExplanationData) -> Iterator[Finding]:
    """Name the features along which the model moves more than their grid can show."""
    greatest, noise = overall(review.curves[0].importance), review.context.noise
    sizes = {
        curve: overall(curve.details.roughness)
        for curve in summary.readable_curves(review)
        if curve.details.roughness is not None
        and summary.is_coarse(curve.details.roughness, curve.importance, noise, greatest)
    }
    if not sizes:
        return
    features = tuple(curve.feature for curve in sizes)
    remedy = "raise grid_resolution"
    if any(pd.Index(curve.grid).dtype.kind == "M" for curve in sizes):
        remedy += ", or give a timestamp's parts, such as the hour, as features"
    message = (
        f"The model moves much within the bins of "
        f"{phrases.feature_listing(features, review.context.words)}, so the plotted shape may "
        f"mislead: {remedy}."
    )
    size = max(max(rough, overall(curve.importance)) for curve, rough in sizes.items())
    yield Finding("coarse", features, message, size)


def misleading_pdps(review: ExplanationData) -> Iterator[Finding]:
    """Name the features whose partial dependence is far from their curve."""
    least = summary.least_size(review)
    gaps = {}
    for curve in summary.readable_curves(review):
        gap = 0 if curve.details.pdp_gap is None else overall(curve.details.pdp_gap)
        if gap > max(least, _PDP_DISAGREES * overall(curve.importance)):
            gaps[curve] = gap
    if not gaps:
        return
    worst, *others = sorted(gaps, key=lambda curve: -gaps[curve])
    features, words = tuple(curve.feature for curve in (worst, *others)), review.context.words
    text = (
        f"partial dependence lies {_text.number(gaps[worst])} from the curve of "
        f"{words.feature(worst.feature)}, whose importance is "
        f"{_text.number(overall(worst.importance))}"
    )
    if others:
        text += f"; it also departs for {phrases.feature_listing(features[1:], words)}"
    yield Finding("pdp", features, phrases.sentence(text), gaps[worst])


def unused(review: ExplanationData) -> Iterator[Finding]:
    """Name the features that change nothing."""
    idle = [curve for curve in summary.readable_curves(review) if summary.is_idle(review, curve)]
    if not idle:
        return
    features = tuple(curve.feature for curve in idle)
    # A file of version 1 does not say whether local effects cancel, or are all zero.
    where = "on average" if idle[0].details.heterogeneity is None else "in these rows"
    message = (
        f"Varying {phrases.feature_listing(features, review.context.words)} does not change "
        f"{phrases.the_response(idle[0])} {where}."
    )
    yield Finding("unused", features, message)


def _without_result(review: ExplanationData) -> dict[str, str]:
    """A column that follows another is part of that one's result."""
    followers = {name for tie in review.ties or () if tie.is_applied for name in tie.columns}
    followers.update(review.aliases, (curve.feature for curve in review.unlisted))
    return {name: why for name, why in review.skipped.items() if name not in followers}


def skipped(review: ExplanationData) -> Iterator[Finding]:
    """Name what has no result."""
    reasons = _without_result(review)
    if reasons:
        (first, *others), words = reasons, review.context.words
        nor = f"; nor is there one for {phrases.feature_listing(others, words)}" if others else ""
        message = f"There is no result for {words.feature(first)}, as {reasons[first]}{nor}."
        yield Finding("skipped", tuple(reasons), message)


# Whether the folds of a cross-validation agree


def unstable(review: ExplanationData) -> Iterator[Finding]:
    """Name the large effects whose folds disagree. Folds that cancel in the mean count too."""
    least = np.maximum(summary.least_size(review), review.context.noise)  # (outputs,)
    found = []
    for curve in map(as_drawn, summary.readable_curves(review)):
        for output in range(len(curve.outputs)) if curve.folds and curve.counts.any() else ():
            folds = np.array([fold.values[:, output] for fold in curve.folds or ()])
            shares = point_weights(curve.counts / curve.counts.sum(), len(curve.grid))
            centred = (folds - (folds @ shares)[:, None]) * np.sqrt(shares)  # (folds, points)
            size = float(np.linalg.norm(centred, axis=1).mean())  # their SD over the rows
            if size <= least[output]:
                continue
            if how := _other_direction(curve, output, folds) or _other_shape(centred):
                found.append((size, curve, output, how))
    if not found:
        return
    found.sort(key=lambda each: -each[0])
    size, curve, output, how = found[0]
    features = tuple(dict.fromkeys(each[1].feature for each in found))
    words = review.context.words
    on = f" on {phrases.the_response(curve, output)}" if len(curve.outputs) > 1 else ""
    text = f"the folds disagree on the effect of {words.feature(curve.feature)}{on}: {how}"
    if features[1:]:
        text += f"; they also disagree on {phrases.feature_listing(features[1:], words)}"
    yield Finding("unstable", features, phrases.sentence(text), size)


def _other_direction(curve: Curve, output: int, folds: Array) -> str | None:
    """Count the folds that rise and fall between the curve's lowest and highest points."""
    noise = curve.details.context.noise[output]
    points = shape.quotable_points(curve, output)
    values = curve.values[points, output]
    if np.ptp(values) <= noise:  # the folds cancel
        values = folds[shape.first_highest(np.ptp(folds, axis=1), noise), points]
    start, end = sorted(points[shape.extremes(values, noise)])
    changes = folds[:, end] - folds[:, start]
    n_rising, n_falling = np.sum(changes > noise), np.sum(changes < -noise)
    if max(n_rising, n_falling) == len(folds):
        return None
    n_flat = len(folds) - n_rising - n_falling
    counts = {"rises": n_rising, "falls": n_falling, "does not change": n_flat}
    parts = [f"{verb} in {count:,}" for verb, count in counts.items() if count]
    (span,) = phrases.spans([Change(curve, output, start, end)])
    return f"{span}, it {_text.listed(parts, 3)}"


def _other_shape(centred: Array) -> str | None:
    """Correlate each fold with the mean of the others, over the rows."""
    others = centred.sum(axis=0) - centred
    spreads = np.linalg.norm(centred, axis=1) * np.linalg.norm(others, axis=1)
    correlations = np.sum(centred * others, axis=1) / spreads  # a flat fold has no direction
    n_unlike = np.sum(correlations < _SAME_SHAPE)
    return f"it has another shape in {n_unlike:,} of {len(centred):,}" if n_unlike else None
