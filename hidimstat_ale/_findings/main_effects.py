"""Findings about one curve: what it does, and what the window hides.

A sentence covers the window, as the figure does. What lies beyond it is said to lie beyond.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hidimstat_ale._findings import phrases
from hidimstat_ale._findings.phrases import Change, Finding
from hidimstat_ale._results import summary, wording
from hidimstat_ale._results.effects import Curve, beyond_rounding, overall
from hidimstat_ale._results.explanation_data import ExplanationData, Tie
from hidimstat_ale._results.metadata import Partner
from hidimstat_ale._types import Array

_MOST_EFFECTS = 3
_MOST_TAILS = 2
_SIGNIFICANT = 0.05
_WORTH_A_CLAUSE = 0.05  # as a share of the change that is stated
_LARGE_RATIO = np.log(1.1)  # a setback of this size is stated, however large the whole change
_CLOSE_PARTNER = 0.5  # an association
_NEAR_COPY = 0.9  # likewise


class _Clause(NamedTuple):
    """A sentence, and its facts. It starts with a word of ours, not with a name."""

    text: str
    changes: tuple[Change, ...] = ()
    partner: Partner | None = None


def largest_effects(review: ExplanationData) -> Iterator[Finding]:
    """Describe the few strongest curves."""
    least = phrases.least_size(review)
    strongest = phrases.readable_curves(review)[:_MOST_EFFECTS]
    large = [curve for curve in strongest if beyond_rounding(curve.importance, curve) > least]
    surest = min(large, key=lambda curve: curve.details.overall_p_value or 1, default=None)
    for curve in large:
        yield effect_of(curve, review.ties, explains_floor=curve is surest)


def describe(curve: Curve, ties: Sequence[Tie] | None = None) -> str:
    """Say what a feature does to the output that it moves most."""
    return effect_of(curve, ties).message


def effect_of(
    curve: Curve, ties: Sequence[Tie] | None = None, *, explains_floor: bool = False
) -> Finding:
    size = beyond_rounding(curve.importance, curve)
    output = summary.main_output(curve)
    clauses = [_course(curve, output) if size else _no_effect(curve)]
    if size:
        clauses += _beyond_window(curve, output)
    if clauses[0].changes:
        clauses += _near_copy(curve)
    remarks = [_missing(curve, output), _evidence(curve, explains_floor)] if size else []
    if any(t.kind == "shares" and t.is_applied and curve.feature in t.columns for t in ties or ()):
        remarks.insert(0, "the other shares make room in proportion, so their curves overlap")
    remarks.append(phrases.if_unseen(clauses[0].changes))
    texts = [*(clause.text for clause in clauses), *filter(None, remarks)]
    return Finding(
        (curve.feature,),
        " ".join(f"{text[0].upper()}{text[1:]}." for text in texts),
        size,
        changes=tuple(change for clause in clauses for change in clause.changes),
        partner=next(filter(None, (clause.partner for clause in clauses)), None),
    )


def _varies(curve: Curve) -> bool:
    """Whether rows may differ in their steps. Version 1 does not say, and 2 knows of a sample."""
    steps = curve.details.steps
    return curve.details.heterogeneity != 0 or (steps is not None and steps.varies)


def _no_effect(curve: Curve) -> _Clause:
    name, response = wording.feature_name(curve, curve.feature), wording.response_name(curve)
    if _varies(curve):
        return _Clause(f"the model's {response} does not change with {name} on average")
    if curve.details.steps is not None and curve.details.steps.changes:
        return _Clause(f"the effect of {name} is too small to tell from rounding error")
    return _Clause(f"the model's {response} does not change with {name}")


def _course(curve: Curve, output: int) -> _Clause:
    """Give the direction and size."""
    name, varies = wording.feature_name(curve, curve.feature), _varies(curve)
    values, noise = curve.values[:, output], curve.details.context.noise[output]
    if varies and phrases.is_out_of_reach(curve, output, np.ptp(values)):
        return _sum_of_steps(curve, name, output)
    shape = summary.shape_of(values[:, None], curve.counts, curve.details.context.noise[[output]])
    is_ordered = curve.details.margin.is_ordered
    subject = f"the average effect of {name}" if varies else f"the effect of {name}"
    changing = f"on average, changing {name}" if varies else f"changing {name}"
    if shape == "flat":
        span = phrases.from_to(Change(curve, output, 0, -1)) if is_ordered else "over its levels"
        return _Clause(f"{subject} is flat {span}")

    points = summary.quotable_points(curve, output)
    if len(values) == 2 or (is_ordered and _runs_end_to_end(values[points], shape)):
        return _from_end_to_end(curve, changing, output, points)
    lowest, highest = points[summary.extremes(values[points], noise)]
    scope = ""
    if curve.kind == "continuous":
        first, last = wording.end_names(curve, output, [0, -1, lowest, highest])[:2]
        scope = f"from {first} to {last}, "
    elif np.ptp(values[points]) < np.ptp(values) - noise:
        amount = wording.amount_name(curve)
        scope = (
            f"among levels with at least {wording.percent(summary.RARE_LEVEL)} of the {amount}, "
        )
    if is_ordered and shape == "mixed":
        subject += " both rises and falls: it"
    return _extremes(Change(curve, output, lowest, highest), scope + subject)


def _sum_of_steps(curve: Curve, name: str, output: int) -> _Clause:
    """Describe a curve that spans more than the model does: no row could make such a change."""
    noise = curve.details.context.noise[output]
    start, end = sorted(summary.extremes(curve.values[:, output], noise))
    steps = Change(curve, output, start, end)
    text = (
        f"{phrases.from_to(steps)}, the local effects of {name} on "
        f"{wording.linked_name(curve, output)} add up to {wording.number(steps.size)}, "
        "more than any two predictions differ"
    )
    partner = curve.details.partner
    if partner is None or partner.association < _CLOSE_PARTNER:
        return _Clause(f"{text}: each step is taken among other rows, so no row changes that much")
    text += f": {_moves_with(curve, partner)}, so do not read this curve alone"
    return _Clause(text, partner=partner)


def _near_copy(curve: Curve) -> Iterator[_Clause]:
    """Warn that in the data a feature hardly changes by itself."""
    partner = curve.details.partner
    if partner is not None and partner.association >= _NEAR_COPY:
        text = f"note that {_moves_with(curve, partner)}, and is held fixed at each small step"
        yield _Clause(text, partner=partner)


def _moves_with(curve: Curve, partner: Partner) -> str:
    association = wording.two_decimals(partner.association)
    return (
        f"{wording.feature_name(curve, partner.feature)} moves with it (association {association})"
    )


def _from_end_to_end(curve: Curve, changing: str, output: int, points: Array) -> _Clause:
    """State a change from the first point to the last, and any sizeable setback on the way."""
    whole = Change(curve, output, points[0], points[-1])
    changes = _from_reference(whole)
    text = f"{changing} {_each_of(changes)}"

    noise = curve.details.context.noise[output]
    start, end = points[summary.largest_setback(curve.values[points, output], noise)]
    setback = Change(curve, output, start, end)
    least = _WORTH_A_CLAUSE * abs(whole.size)
    if curve.details.context.link is not None:
        least = min(least, _LARGE_RATIO)
    if abs(setback.size) <= least:
        return _Clause(text, changes)
    text += f", though the stretch {phrases.from_to(setback)} {phrases.does(setback, again=True)}"
    return _Clause(text, (*changes, setback))


def _extremes(rise: Change, subject: str) -> _Clause:
    """Name where the effect is lowest and highest."""
    low, high = phrases.end_names(rise)
    at = "for" if rise.curve.kind == "categorical" else "at"
    text = f"{subject} is lowest {at} {low} and highest {at} {high}"
    changes = _from_reference(rise)
    if changes[0].start == rise.start and len(changes) == 1:
        return _Clause(f"{text}, a step that {phrases.does(rise)}", changes)
    return _Clause(f"{text}; changing it {_each_of(changes)}", changes)


def _from_reference(change: Change) -> tuple[Change, ...]:
    """Go from the reference, if there is one, to each end of a change."""
    reference = change.curve.details.reference
    if reference is None:
        return (change,)
    ends = [end for end in (change.start, change.end) if end != reference]
    return tuple(Change(change.curve, change.output, reference, end) for end in ends)


def _each_of(changes: Sequence[Change]) -> str:
    return ", and ".join(
        f"{phrases.from_to(change)} {phrases.does(change, again=at > 0)}"
        for at, change in enumerate(changes)
    )


def _runs_end_to_end(values: Array, shape: str) -> bool:
    """Whether the two ends tell most of a monotone curve's size."""
    direction = {"increasing": 1, "decreasing": -1}.get(shape, 0)
    return bool(direction * (values[-1] - values[0]) > 0.8 * np.ptp(values))


def _beyond_window(curve: Curve, output: int) -> Iterator[_Clause]:
    """Say what a reader of the window would miss: the larger tail, a peak, or a reversal."""
    changes = _in_tails(curve, output)
    news = _news_beyond(curve, output)
    parts, stated = [], []
    if changes:
        sizes = [abs(change.size) for change in changes.values()]
        side = list(changes)[summary.first_highest(sizes, curve.details.context.noise[output])]
        stated.append(changes[side])
        parts.append(_tail_text(curve, changes[side]))
        news.pop(side, None)
    if parts := parts + list(news.values()):
        yield _Clause(f"beyond the usual window, {', and '.join(parts)}", tuple(stated))


def _news_beyond(curve: Curve, output: int) -> dict[str, str]:
    """Say for each side of the window whether the curve turns back there, or goes further."""
    full = curve.details.full_range
    if full is None or curve.kind == "categorical":
        return {}
    shown, (grid,) = curve.values[:, output], full.grids
    noise = curve.details.context.noise[[output]]
    shape = summary.shape_of(shown[:, None], curve.counts, noise)
    margin = max(_WORTH_A_CLAUSE * np.ptp(shown), noise[0])
    extremes = summary.extremes(shown, noise[0])
    first, last = wording.end_names(curve, output, [0, -1, *extremes])[:2]
    sides = {
        "lower": ("below", first, shown[0], full.values[grid < curve.grid[0], output], -1),
        "upper": ("above", last, shown[-1], full.values[grid > curve.grid[-1], output], 1),
    }
    found = {}
    for side, (where, name, edge, beyond, outwards) in sides.items():
        if not len(beyond):
            continue
        if _runs_end_to_end(shown, shape):
            course = outwards * np.sign(shown[-1] - shown[0])
            has_news = np.min(course * (beyond - edge)) < -margin
            news = f"{'lower' if course > 0 else 'higher'} than at {name}"
        else:
            excess = {"higher": beyond.max() - shown.max(), "lower": shown.min() - beyond.min()}
            ways = [way for way in excess if excess[way] > margin / 5]
            has_news = bool(ways)
            news = f"{' and '.join(ways)} than anywhere in the window"
        if has_news:
            found[side] = f"{where} {name} it goes {news}"
    return found


def _in_tails(curve: Curve, output: int) -> dict[str, Change]:
    """Find the largest change from the window's edge outwards, on each side that has a tail."""
    tail, noise = curve.details.tail, curve.details.context.noise[output]
    if tail is None:
        return {}
    whole, changes = tail.whole, {}
    for side in tail.sides:
        edge = int(np.flatnonzero(whole.grid == curve.grid[0 if side == "lower" else -1])[0])
        outside = np.arange(edge, -1, -1) if side == "lower" else np.arange(edge, len(whole.grid))
        distances = np.abs(whole.values[outside, output] - whole.values[edge, output])
        furthest = int(outside[summary.first_highest(distances, noise)])
        change = Change(whole, output, edge, furthest)
        is_possible = not (_varies(curve) and phrases.is_out_of_reach(curve, output, change.size))
        if furthest != edge and is_possible:
            changes[side] = change
    return changes


def _tail_text(curve: Curve, change: Change) -> str:
    low, high = sorted([change.start, change.end])
    few = phrases.if_few(change.curve, change.curve.counts[low:high].sum())
    average = " on average" if _varies(curve) else ""
    return f"changing it {phrases.from_to(change)}{few} {phrases.does(change)}{average}"


def _missing(curve: Curve, output: int) -> str | None:
    """Mention missing values where they make up a tenth of the effect's variance."""
    if curve.missing_effect is None:
        return None
    mean = 0 if curve.details.mean_effect is None else curve.details.mean_effect[output]
    gap = curve.missing_effect[output] - mean
    share = curve.n_missing / (curve.n_missing + curve.counts.sum())
    if share * (1 - share) * gap**2 < 0.1 * curve.importance[output] ** 2:
        return None
    subject = f"a missing value{phrases.if_few(curve, curve.n_missing)}"
    if curve.details.reference is None:
        against = "the average known one"
    else:
        gap, (against,) = gap + mean, wording.grid_names(curve, [curve.details.reference])
    interval = phrases.interval(curve, gap, phrases.margin(curve, output, -1))
    return f"{subject} {phrases.difference_does(curve, output, gap)}{interval} against {against}"


def _evidence(curve: Curve, explains_floor: bool) -> str | None:
    p_value, context = curve.details.overall_p_value, curve.details.context
    if p_value is None or context.refits_resemble_model is False:
        return None
    n_refits = context.n_replicates or 0
    quoted = wording.quoted_p_value(p_value, n_refits)
    is_least = wording.is_least_p_value(p_value, n_refits)
    if p_value <= _SIGNIFICANT:
        floor = f", the least that {n_refits:,} refits can show; raise n_bootstraps to go lower"
        return f"refits support an effect ({quoted}{floor if is_least and explains_floor else ''})"
    if is_least:
        return f"{n_refits} refits are too few for a test ({quoted}; raise n_bootstraps)"
    return f"refits do not rule out no effect ({quoted})"


def tails(review: ExplanationData) -> Iterator[Finding]:
    """Name the features that have much of their effect beyond the window."""
    least = phrases.least_size(review)
    hidden = [
        (curve, curve.details.tail)
        for curve in phrases.readable_curves(review)
        if curve.details.tail and overall(curve.importance) > least
    ]
    n_alone = phrases.n_told_alone(len(hidden), _MOST_TAILS)
    for curve, tail in hidden[:n_alone]:
        first, last = wording.end_names(curve, summary.main_output(curve), [0, -1])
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
