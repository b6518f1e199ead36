"""Findings about a model that disagrees with the data."""

from collections.abc import Iterator

import numpy as np

from hidimstat_ale._findings import phrases
from hidimstat_ale._findings.phrases import Finding
from hidimstat_ale._results import wording
from hidimstat_ale._results.details import ObservedMeans
from hidimstat_ale._results.review import ExplanationData
from hidimstat_ale._results.summary import is_idle

_FALSE_ALARMS = 0.05  # the chance of any misfit for a correct model, shared among all tests
_MOST_MISFITS = 3


def overall_misfit(review: ExplanationData) -> Iterator[Finding]:
    means = review.observed_overall
    if means is not None and means.p_value.min() < _threshold(review):
        output = int(means.p_value.argmin())
        message = (
            "Over all rows, the model and the data differ by more than chance allows: "
            f"{_comparison(review, means, 0, output)}."
        )
        yield Finding("misfit", (), message, _size(review, means, output))


def misfits(review: ExplanationData) -> Iterator[Finding]:
    threshold = _threshold(review)
    found = [
        _along(review, feature, means)
        for feature, means in _all_means(review).items()
        if means.p_value.min() < threshold
    ]
    found.sort(key=lambda finding: -finding.size)
    n_alone = _MOST_MISFITS if len(found) > _MOST_MISFITS + 1 else len(found)
    yield from found[:n_alone]
    if others := tuple(finding.features[0] for finding in found[n_alone:]):
        message = (
            "The model and the data also differ by more than chance allows along "
            f"{phrases.feature_listing(others, review.context.words)}; one fault can show along "
            "all features that are correlated with it."
        )
        yield Finding("misfit", others, message, found[n_alone].size)


def _all_means(review: ExplanationData) -> dict[str, ObservedMeans]:
    explained = {curve.feature: curve.details.observed for curve in review.curves}
    return {name: means for name, means in explained.items() if means} | {**review.observed_unused}


def _threshold(review: ExplanationData) -> float:
    n_tests = (len(_all_means(review)) + 1) * len(review.r2_main)
    return _FALSE_ALARMS / n_tests


def _along(review: ExplanationData, feature: str, means: ObservedMeans) -> Finding:
    output = int(means.p_value.argmin())
    gaps = (means.observed - means.predicted)[:, output]
    # Quote the surest gap: the largest beside the arm of the interval that points to the model.
    bounds = np.where(gaps > 0, means.lower[:, output], means.upper[:, output])
    arms = np.abs(means.observed[:, output] - bounds)
    entry = int(np.argmax(np.abs(gaps) / np.maximum(arms, 1e-9 * np.abs(gaps).max())))
    name = review.context.words.feature(feature)
    if entry == len(means.values):
        place = "where it is missing"
    else:
        names = wording.value_names(means.values, are_levels=not means.are_bins)
        place = f"{'around' if means.are_bins else 'for'} {names[entry]}"
    amount = f"{wording.amount_name(review.curves[0])}: {wording.count(means.weight[entry])}"
    ignored = caveat = ""
    if not any(curve.feature == feature and not is_idle(review, curve) for curve in review.curves):
        ignored = ", which the model ignores"
        caveat = f"; this is no fault if {name} is itself an outcome"
    message = (
        f"Along {name}{ignored}, the predictions and the data differ by more than chance allows: "
        f"{place} ({amount}), {_comparison(review, means, entry, output)}{caveat}."
    )
    return Finding("misfit", (feature,), message, _size(review, means, output, about_mean=True))


def _comparison(review: ExplanationData, means: ObservedMeans, entry: int, output: int) -> str:
    observed, predicted = means.observed[entry, output], means.predicted[entry, output]
    observed_text, predicted_text = wording.numbers_apart(observed, predicted)
    curve = review.curves[0]
    subject = "mean"
    if review.context.scale != "prediction":
        subject = f"share of {wording.class_name(curve, output)}"
    elif len(curve.outputs) > 1:
        subject = f"mean of {wording.output_name(curve, output)}"
    return f"the observed {subject} is {observed_text} and the predicted one {predicted_text}"


def _size(
    review: ExplanationData, means: ObservedMeans, output: int, *, about_mean: bool = False
) -> float:
    """Give the root mean square gap, roughly on the scale of importance."""
    gaps = (means.observed - means.predicted)[:, output]
    if about_mean:
        gaps = gaps - np.average(gaps, weights=means.weight)
    size = np.sqrt(np.average(gaps**2, weights=means.weight))
    level = np.average(means.predicted[:, output], weights=means.weight)
    per_unit = {None: 1, "log": level, "logit": level * (1 - level)}[review.context.link]
    return float(size / per_unit)
