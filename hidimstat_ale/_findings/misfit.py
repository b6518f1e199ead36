"""Where the model and the data disagree: one finding, led by the largest gap."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hidimstat_ale import _text
from hidimstat_ale._findings import phrases
from hidimstat_ale._findings.phrases import Finding
from hidimstat_ale._reading import names, summary
from hidimstat_ale._results.explanation_data import ExplanationData
from hidimstat_ale._results.metadata import ObservedMeans
from hidimstat_ale._types import Array

_FALSE_ALARMS = 0.05  # the chance of any misfit for a correct model, shared among all tests
LARGE_GAP = 0.2  # between two means, as a share of ``predicted_spread``


class _Misfit(NamedTuple):
    """The surest gap along a feature, or the gap over all rows."""

    feature: str | None
    means: ObservedMeans
    output: int
    entry: int
    size: float  # the root mean square gap, as a share of ``predicted_spread``


def largest(review: ExplanationData) -> Iterator[Finding]:
    """Quote the largest gap that is beyond chance, and name the other features that have one."""
    if review.observed_overall is None:
        return
    along = [(curve.feature, curve.details.observed) for curve in review.curves]
    tested = [(None, review.observed_overall), *along, *review.observed_unused.items()]
    threshold = _FALSE_ALARMS / (len(tested) * len(review.r2_main))
    spread = predicted_spread(review)
    found = [
        _measured(feature, means, spread)
        for feature, means in tested
        if means is not None and means.p_value.min() < threshold
    ]
    large = sorted(filter(None, found), key=lambda each: -each.size)
    if not large:
        return

    worst = large[0]
    features = tuple(each.feature for each in large if each.feature is not None)
    text = f"{_place(review, worst)}, {_both_means(review, worst)}"
    if others := [name for name in features if name != worst.feature]:
        listed = phrases.feature_listing(others, review.context.words)
        text += f"; the gap also changes along {listed}"
    size = worst.size * summary.variation(review)
    yield Finding("misfit", features, phrases.sentence(text), size)


def predicted_spread(review: ExplanationData) -> Array:
    """Give the largest SD of the predicted means along any feature, (outputs,).

    It is the model's own variation on the scale of the means, whatever the link or the response.
    """
    variances = [np.zeros(len(review.r2_main))]
    for means in filter(None, (curve.details.observed for curve in review.curves)):
        deviations = means.predicted - np.average(means.predicted, axis=0, weights=means.weight)
        variances.append(np.average(deviations**2, axis=0, weights=means.weight))
    return np.sqrt(np.max(variances, axis=0))


def _measured(feature: str | None, means: ObservedMeans, spread: Array) -> _Misfit | None:
    """Size up a gap, if it is large. Along a feature, only its departure from the mean counts."""
    output = int(means.p_value.argmin())
    gaps = (means.observed - means.predicted)[:, output]
    if feature is not None:
        gaps = gaps - np.average(gaps, weights=means.weight)
    size = float(np.sqrt(np.average(gaps**2, weights=means.weight)))
    entry = summary.surest_gap(means)
    quoted = means.observed[entry, output] - means.predicted[entry, output]
    if min(abs(quoted), np.abs(gaps).max()) <= LARGE_GAP * spread[output]:
        return None
    return _Misfit(feature, means, output, entry, size / (spread[output] or size))


def _place(review: ExplanationData, misfit: _Misfit) -> str:
    feature, means, entry = misfit.feature, misfit.means, misfit.entry
    if feature is None:
        return "over all rows"
    words = review.context.words
    if entry == len(means.values):
        value = "missing"
    elif means.are_bins:
        value = f"about {_text.value_names(means.values, are_levels=False)[entry]}"
    else:
        value = names.own_level_names(words, feature, means.values)[entry]
    amount = _text.count(means.weight[entry])
    amount = f"a weight of {amount}" if review.context.is_weighted else f"{amount} rows"
    outside = ", which the model does not take," if feature in review.observed_unused else ""
    return f"where {words.column(feature)}{outside} is {value} ({amount})"


def _both_means(review: ExplanationData, misfit: _Misfit) -> str:
    at = (misfit.entry, misfit.output)
    observed, predicted = _text.numbers_apart(misfit.means.observed[at], misfit.means.predicted[at])
    how = " out of fold" if review.context.is_out_of_fold else ""
    subject = mean_name(review, misfit.output)
    return f"the observed {subject} is {observed}, but the model predicts {predicted}{how}"


def mean_name(review: ExplanationData, output: int) -> str:
    """Name what an observed mean is of, to follow "the observed"."""
    curve = review.curves[0]
    if review.context.scale != "prediction":
        return f"share of {names.class_name(curve, output)}"
    return f"mean of {names.output_name(curve, output)}" if len(curve.outputs) > 1 else "mean"
