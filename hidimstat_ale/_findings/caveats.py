"""Findings that limit what the curves can be taken to say."""

import math
from collections.abc import Iterator

from hidimstat_ale._findings import phrases
from hidimstat_ale._findings.phrases import Finding
from hidimstat_ale._results import summary, wording
from hidimstat_ale._results.effects import beyond_rounding, overall
from hidimstat_ale._results.review import ExplanationData

_GOOD_R2 = 0.8
_FALL = 0.01  # in R²; less might not show in two decimals
_MOST_VARIED = 3
_MOST_OFFSETS = 3
_LARGE = 0.2  # an effect, as a share of the largest
_MOST_REASONS = 3


def unexplained(review: ExplanationData) -> Iterator[Finding]:
    falls = review.r2_pairs < review.r2_main - _FALL
    is_poor = review.r2_pairs.min() < _GOOD_R2
    if not (is_poor or falls.any()):
        return
    output = int((review.r2_pairs if is_poor else review.r2_pairs - review.r2_main).argmin())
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

    n_skipped = sum(" × " not in name for name in review.skipped)
    if (n_left_out := review.n_features - len(review.curves) - n_skipped) > 0:
        message += f"; {n_left_out:,} of the {review.n_features:,} features were not asked for"
    if varied := _most_varied(review):
        names = phrases.feature_listing(varied, review.context.words)
        message += f"; the effects that vary most from row to row are those of {names}"
    # If the curves miss that much, it must be known before any of them is read.
    is_urgent = max(main, pairs) < _GOOD_R2
    size = math.inf if is_urgent else summary.largest_effect(review) * math.sqrt(main - pairs)
    yield Finding("unexplained", varied, message + ".", size)


def _most_varied(review: ExplanationData) -> tuple[str, ...]:
    sizes = {curve.feature: curve.details.heterogeneity or 0.0 for curve in review.curves}
    ranked = sorted(sizes, key=lambda feature: -sizes[feature])[:_MOST_VARIED]
    return tuple(feature for feature in ranked if sizes[feature] > sizes[ranked[0]] / 4)


def offsetting(review: ExplanationData) -> Iterator[Finding]:
    importance = {curve.feature: overall(curve.importance) for curve in review.curves}
    least = _LARGE * summary.largest_effect(review)
    found = []
    for offset in review.offsets:
        first, second = sorted(offset.features, key=lambda feature: -importance[feature])
        if importance[second] < least:
            continue
        message = (
            f"The effects of {phrases.feature_listing([first, second], review.context.words)} work "
            "against each other over the rows "
            f"(correlation {wording.two_decimals(offset.correlation)}): "
            f"their SDs are {wording.number(importance[first])} and "
            f"{phrases.spread(review.curves[0], importance[second])}, but that of their sum is "
            f"{wording.number(offset.joint_importance)}, so read them together."
        )
        found.append(Finding("offsetting", (first, second), message, importance[first]))
    yield from sorted(found, key=lambda finding: -importance[finding.features[1]])[:_MOST_OFFSETS]


def misleading_pdps(review: ExplanationData) -> Iterator[Finding]:
    gaps = {
        curve.feature: overall(curve.details.pdp_gap)
        for curve in review.curves
        if curve.details.pdp_gap is not None and summary.pdp_disagrees(review, curve)
    }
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
    yield Finding("pdp", features, message, gaps[worst.feature])


def unused(review: ExplanationData) -> Iterator[Finding]:
    idle = [curve for curve in review.curves if summary.is_idle(review, curve)]
    if not idle:
        return
    features = tuple(curve.feature for curve in idle)
    # A file of version 1 does not say whether local effects cancel, or are all zero.
    where = "on average" if idle[0].details.heterogeneity is None else "in these rows"
    message = (
        f"Varying {phrases.feature_listing(features, review.context.words)} does not change "
        f"{phrases.the_response(idle[0])} {where}."
    )
    yield Finding("unused", features, message, 0.0)


def skipped(review: ExplanationData) -> Iterator[Finding]:
    by_reason: dict[str, list[str]] = {}
    for name, reason in review.skipped.items():
        by_reason.setdefault(reason, []).append(name)
    parts = []
    for reason, names in list(by_reason.items())[:_MOST_REASONS]:
        each = "for each, " if len(names) > 1 else ""
        parts.append(f"{phrases.feature_listing(names, review.context.words)} ({each}{reason})")
    if n_others := sum(map(len, list(by_reason.values())[_MOST_REASONS:])):
        parts.append(f"{n_others:,} more")
    if parts:
        message = f"There is no result for {'; nor for '.join(parts)}."
        yield Finding("skipped", tuple(review.skipped), message, 0.0)
