"""Findings about one curve: what it does, and what the window hides."""

from collections.abc import Iterator

import numpy as np

from hidimstat_ale._findings import phrases
from hidimstat_ale._findings.phrases import Finding
from hidimstat_ale._results import summary, wording
from hidimstat_ale._results.effects import Curve, beyond_rounding, overall
from hidimstat_ale._results.explanation_data import ExplanationData
from hidimstat_ale._results.summary import shape_of
from hidimstat_ale._types import Array

_MOST_EFFECTS = 3
_MOST_TAILS = 2
_RARE_LEVEL = 0.01  # of the weight
_SIGNIFICANT = 0.05


def largest_effects(review: ExplanationData) -> Iterator[Finding]:
    """Describe the few strongest curves."""
    least = phrases.least_size(review)
    for curve in review.curves[:_MOST_EFFECTS]:
        size = beyond_rounding(curve.importance, curve)
        if size > least:
            yield Finding((curve.feature,), describe(curve), size)


def describe(curve: Curve) -> str:
    """Say in one sentence what a feature does to the output that it moves most."""
    name = wording.feature_name(curve, curve.feature)
    varies = curve.details.heterogeneity != 0  # version 1 does not say
    if not beyond_rounding(curve.importance, curve):
        average = " on average" if varies else ""
        return f"The model's {wording.response_name(curve)} does not change with {name}{average}."
    output = int(np.argmax(curve.importance))
    shown = phrases.as_drawn(curve)
    if varies and phrases.is_out_of_reach(curve, output, np.ptp(shown.values[:, output])):
        clauses = [_sum_of_steps(shown, name, output)]
    else:
        is_mixed = summary.shape(curve) == "mixed"
        clauses = [_course(shown, name, output, varies=varies, is_mixed=is_mixed)]
    clauses += filter(None, [_missing(shown, output), _evidence(curve)])
    sentence = "; ".join(clauses)
    return f"{sentence[0].upper()}{sentence[1:]}."


def _sum_of_steps(curve: Curve, name: str, output: int) -> str:
    """Describe a curve that spans more than the model does: no row could make such a change."""
    values = curve.values[:, output]
    ends = np.sort([values.argmin(), values.argmax()])
    first, last = wording.grid_names(curve, ends)
    total = wording.number(values[ends[1]] - values[ends[0]])
    return (
        f"from {first} to {last}, the local effects of {name} on "
        f"{wording.linked_name(curve, output)} add up to {total}, more than any two predictions "
        "differ: features that move with it offset each step, so do not read this curve alone"
    )


def _course(curve: Curve, name: str, output: int, *, varies: bool, is_mixed: bool) -> str:
    """Give the direction and size. The clause starts with a word of ours, not with a name."""
    values = curve.values[:, output]
    noise = curve.details.context.noise[[output]]
    shape = shape_of(values[:, None], curve.counts, noise)
    is_ordered = curve.details.margin.is_ordered
    subject = f"the average effect of {name}" if varies else f"the effect of {name}"

    if shape == "flat":
        first, last = wording.grid_names(curve, [0, -1])
        span = f"from {first} to {last}" if is_ordered else "over its levels"
        return f"{subject} is flat {span}"
    if len(values) == 2 or (is_ordered and _runs_end_to_end(values, shape)):
        opening = "on average, changing" if varies else "changing"
        return f"{opening} {name} {_from_end_to_end(curve, output)}"
    if curve.kind == "categorical":
        return _extreme_levels(curve, subject, output)
    if is_mixed and shape == "mixed":
        subject += " both rises and falls: it"
    return _extreme_values(curve, subject, output)


def _from_end_to_end(curve: Curve, output: int) -> str:
    points = _without_rare_ends(curve, output)
    first, last = wording.grid_names(curve, points[[0, -1]])
    values = curve.values[points, output]
    rise = values[-1] - values[0]
    unevenly = ", though not at every step" if _setback(values) > 0.05 * abs(rise) else ""
    return f"from {first} to {last} {phrases.change(curve, output, rise)}{unevenly}"


def _extreme_levels(curve: Curve, subject: str, output: int) -> str:
    """Name the lowest and the highest level, among the common ones if those differ enough."""
    values = curve.values[:, output]
    common = _common_levels(curve)
    has_rare_extreme = not np.isin([values.argmin(), values.argmax()], common).all()
    common_range = np.ptp(values[common]) if len(common) else 0

    points = np.arange(len(values))
    among = ""
    if has_rare_extreme and common_range > np.ptp(values) / 4:
        points = common
        among = (
            f"among levels with at least {_RARE_LEVEL:.0%} of the {wording.amount_name(curve)}, "
        )
    lowest = points[values[points].argmin()]
    highest = points[values[points].argmax()]
    # The ends take part, since a level is written in full if it would look like one of them.
    _, _, low, high = wording.grid_names(curve, [0, -1, lowest, highest])
    change = phrases.change(curve, output, values[highest] - values[lowest])
    return f"{among}{subject} is lowest for {low} and highest for {high}, a step that {change}"


def _extreme_values(curve: Curve, subject: str, output: int) -> str:
    values = curve.values[:, output]
    points = np.array([0, -1, values.argmin(), values.argmax()])
    first, last, low, high = wording.grid_names(curve, points)
    change = phrases.change(curve, output, np.ptp(values))
    return (
        f"from {first} to {last}, {subject} "
        f"is lowest at {low} and highest at {high}, a step that {change}"
    )


def _common_levels(curve: Curve) -> Array:
    return np.flatnonzero(curve.counts >= _RARE_LEVEL * curve.counts.sum())


def _without_rare_ends(curve: Curve, output: int) -> Array:
    """List the grid's positions without rare levels at its ends, unless much effect lies there."""
    values = curve.values[:, output]
    common = _common_levels(curve)
    if curve.kind == "categorical" and len(common) > 1:
        points = np.arange(common[0], common[-1] + 1)
        if np.ptp(values[points]) > np.ptp(values) / 2:
            return points
    return np.arange(len(values))


def _runs_end_to_end(values: Array, shape: str) -> bool:
    """Whether the two ends tell most of a monotone curve's size."""
    direction = {"increasing": 1, "decreasing": -1}.get(shape, 0)
    return bool(direction * (values[-1] - values[0]) > 0.8 * np.ptp(values))


def _setback(values: Array) -> float:
    """Give the largest move against the direction from the first value to the last."""
    rising = values * np.sign(values[-1] - values[0])
    return float(np.max(np.maximum.accumulate(rising) - rising))


def _missing(curve: Curve, output: int) -> str | None:
    """Mention missing values where they make up a tenth of the effect's variance."""
    if curve.missing_effect is None:
        return None
    mean = 0 if curve.details.mean_effect is None else curve.details.mean_effect[output]
    gap = curve.missing_effect[output] - mean
    share = curve.n_missing / (curve.n_missing + curve.counts.sum())
    if share * (1 - share) * gap**2 < 0.1 * curve.importance[output] ** 2:
        return None
    return f"a missing value {phrases.change(curve, output, gap)} against the average known one"


def _evidence(curve: Curve) -> str | None:
    p_value = curve.details.overall_p_value
    if p_value is None:
        return None
    n_refits = curve.details.context.n_replicates or 0
    quoted = wording.quoted_p_value(p_value)
    if p_value <= _SIGNIFICANT:
        return f"refits support an effect ({quoted})"
    if p_value < 1.5 / (1 + n_refits):  # the smallest that there can be
        return f"{n_refits} refits are too few for a test ({quoted})"
    return f"refits do not rule out no effect ({quoted})"


def tails(review: ExplanationData) -> Iterator[Finding]:
    """Name the features that have much of their effect beyond the window."""
    least = phrases.least_size(review)
    hidden = [
        (curve, curve.details.tail)
        for curve in review.curves
        if curve.details.tail and overall(curve.importance) > least
    ]
    n_alone = phrases.n_told_alone(len(hidden), _MOST_TAILS)
    for curve, tail in hidden[:n_alone]:
        first, last = wording.grid_names(curve, [0, -1])
        beyond = {"lower": f"below {first}", "upper": f"above {last}"}
        where = " and ".join(beyond[side] for side in tail.sides)
        message = (
            f"Of the variance of the effect of {wording.feature_name(curve, curve.feature)}, "
            f"{wording.percent(tail.share)} comes from what it does "
            f"{where}, beyond the usual window."
        )
        size = overall(curve.importance) * tail.share / 2
        yield Finding((curve.feature,), message, size)
    if others := tuple(curve.feature for curve, _ in hidden[n_alone:]):
        message = (
            f"For {phrases.feature_listing(others, review.context.words)} too, over a quarter of "
            "the effect's variance lies beyond the usual window."
        )
        yield Finding(others, message, 0.0)
