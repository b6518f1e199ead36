"""One sentence on what a feature does: its largest change, and the most telling asides."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from hidimstat_ale import _text
from hidimstat_ale._findings import phrases
from hidimstat_ale._findings.phrases import Change, Finding
from hidimstat_ale._reading import names, shape, summary
from hidimstat_ale._results.effects import Curve, as_drawn, beyond_rounding
from hidimstat_ale._results.explanation_data import ExplanationData

_MOST_EFFECTS = 3
_LEAST_EFFECT = 0.1  # of the greatest importance
_SIGNIFICANT = 0.05
_MOST_LEGS = 3
# A move the other way is stated if it is this share of the curve's height, or is a large ratio.
_LEAST_TURN = 0.1
_LEAST_TURN_IF_MIXED = 0.05
_LARGE_RATIO = np.log(1.25)
_CLOSE_PARTNER = 0.5  # an association
_NEAR_COPY = 0.9  # likewise


class _Leg(NamedTuple):
    """A change that a sentence states."""

    change: Change
    remark: str = ""


def largest_effects(review: ExplanationData) -> Iterator[Finding]:
    """Describe the most important features, but none whose effect may be chance."""
    curves = summary.readable_curves(review)
    sizes = {curve: beyond_rounding(curve.importance, curve) for curve in curves}
    least = _LEAST_EFFECT * max(sizes.values(), default=0)
    large = [curve for curve in curves if sizes[curve] > least and not _may_be_chance(curve)]
    for curve in large[:_MOST_EFFECTS]:
        yield Finding("effect", (curve.feature,), describe(curve), sizes[curve])


def describe(curve: Curve) -> str:
    """Say what a feature does to the output that it moves most."""
    name = curve.details.context.words.feature(curve.feature)
    output = summary.main_output(curve)
    if _may_be_chance(curve):
        source = "folds" if curve.folds else "refits"
        return f"The {source} do not tell the effect of {name} from chance."

    legs = _legs(curve, output)
    if impossible := [leg.change for leg in legs if leg.change.is_out_of_reach]:
        return _sum_of_steps(impossible[0])
    missing = _missing(curve, output, again=bool(legs))
    if legs:
        is_crowded = bool(missing or _other_class(legs[0].change))
        course = _course(legs[: _MOST_LEGS - is_crowded]) + _among_common_levels(curve, output)
        text = "; ".join(filter(None, [course, missing, _read_with(curve, _NEAR_COPY)]))
    else:
        response = phrases.the_response(curve, output)
        text = missing or f"changing {name} over the plotted values does not change {response}"
    return phrases.sentence(f"on average, {text}" if phrases.varies(curve) else text)


def _may_be_chance(curve: Curve) -> bool:
    """Whether refits or folds leave no change to state."""
    p_value, n_refits = summary.p_value(curve), curve.details.context.n_replicates
    if p_value and p_value > _SIGNIFICANT and not _text.is_least_p_value(p_value, n_refits):
        return True
    if not (curve.folds or summary.has_intervals(curve.details.context)):
        return False
    output = summary.main_output(curve)
    has_moves = bool(shape.main_moves(curve, output) or curve.details.tail)
    return has_moves and not (_legs(curve, output) or _missing(curve, output))


# Which changes to state


def _legs(curve: Curve, output: int) -> list[_Leg]:
    """Choose the changes to state, none of which may be chance: the main one, and then by size."""
    moves = [Change(curve, output, *move) for move in shape.main_moves(curve, output)]
    main = [each for move in moves[:1] for each in _from_reference(move)]
    main.sort(key=lambda change: -abs(change.size))
    legs = [_Leg(change) for change in main]
    if moves and curve.details.margin.is_ordered:
        told = [{change.start, change.end} for change in main]  # one from the reference may be it
        legs += [leg for leg in _turn(moves) if {leg.change.start, leg.change.end} not in told]
    legs = [leg for leg in legs if not leg.change.may_be_chance]
    if legs and legs[0].change not in main:  # a turn alone would misstate the curve
        legs = []
    legs += _tails(curve, output)
    return legs[:1] + sorted(legs[1:], key=lambda leg: -abs(leg.change.size))


def _from_reference(change: Change) -> list[Change]:
    """Go from the reference, if there is one, to each end of a change."""
    reference = change.curve.details.reference
    if reference is None:
        return [change]
    ends = [end for end in (change.start, change.end) if end != reference]
    return [Change(change.curve, change.output, reference, end) for end in ends]


def _turn(moves: list[Change]) -> list[_Leg]:
    """Find a sizeable move against the main one: in the window, or else in a mixed curve's tail."""
    main, *against = moves
    curve, output = main.curve, main.output
    is_mixed = shape.shape(curve, output) == "mixed"
    height = np.ptp(as_drawn(curve).values[:, output])
    least = height * (_LEAST_TURN_IF_MIXED if is_mixed else _LEAST_TURN)
    if curve.details.context.link is not None:
        least = min(least, _LARGE_RATIO)
    if against and abs(against[0].size) > least:
        return [_Leg(against[0])]

    whole = shape.whole_range(curve)
    move = shape.reversal(whole, output, int(np.sign(main.size)))
    if not is_mixed or move is None or curve.details.tail is not None:
        return []
    change = Change(whole, output, *move)
    return [_in_tail(change)] if abs(change.size) > least else []


def _tails(curve: Curve, output: int) -> list[_Leg]:
    """Go from the window to the furthest effect beyond it, on each side that holds much."""
    tail, noise = curve.details.tail, curve.details.context.noise[output]
    if tail is None:
        return []
    whole, changes = tail.whole, []
    for side in tail.sides:
        edge = int(np.flatnonzero(whole.grid == curve.grid[0 if side == "lower" else -1])[0])
        outside = np.arange(edge, -1, -1) if side == "lower" else np.arange(edge, len(whole.grid))
        distances = np.abs(whole.values[outside, output] - whole.values[edge, output])
        furthest = int(outside[shape.first_highest(distances, noise)])
        change = Change(whole, output, *sorted([edge, furthest]))
        if furthest != edge and not change.may_be_chance:
            changes.append(change)
    largest = max((abs(change.size) for change in changes), default=0)
    return [_in_tail(change) for change in changes if abs(change.size) > largest / 4]


def _in_tail(change: Change) -> _Leg:
    few = phrases.if_few(change.curve, change.curve.counts[change.start : change.end].sum())
    return _Leg(change, phrases.in_brackets("in the tail", few))


# How to state them


def _course(legs: list[_Leg]) -> str:
    """Tell the changes from left to right, and last one that lies on the way of another."""
    main = legs[0].change
    curve, output = main.curve, main.output

    def ends(leg: _Leg) -> list[Any]:
        points = sorted([leg.change.start, leg.change.end])
        return list(leg.change.curve.grid[points]) if curve.kind == "continuous" else list(points)

    def is_on_the_way(leg: _Leg) -> bool:
        low, high = ends(leg)
        others = [ends(other) for other in legs if other is not leg]
        is_inside = any(first <= low and high <= last for first, last in others)
        return is_inside and leg.change.start != curve.details.reference

    ordered = sorted(legs, key=lambda leg: (is_on_the_way(leg), ends(leg)))
    changes = [leg.change for leg in ordered]
    has_extremes = not curve.details.margin.is_ordered and len(curve.grid) > 2
    if has_extremes and curve.details.reference is None:
        spans = phrases.spans(changes, ("lowest", "highest"))
    else:
        spans = phrases.spans(changes)

    text, other_class = phrases.moving(changes), _other_class(main)
    for at, (leg, span) in enumerate(zip(ordered, spans, strict=True)):
        if is_on_the_way(leg):
            text += ", though the stretch"
        elif at > 0:
            text += ", and" if at == len(legs) - 1 else ","
        does = phrases.does(curve, output, leg.change.size, again=at > 0 and not other_class)
        text += f" {span}{leg.remark} {does}"
        if leg.change is main:
            text += phrases.interval(main) + other_class
    return text


def _other_class(change: Change) -> str:
    """Among three or more classes, say which one makes up most for a change."""
    curve = change.curve
    if curve.details.context.scale not in ("probability", "share") or len(curve.outputs) < 3:
        return ""
    sizes = curve.values[change.end] - curve.values[change.start]  # (outputs,)
    other = shape.first_highest(-np.sign(change.size) * sizes, curve.details.context.noise.max())
    return f" and {phrases.does(curve, other, sizes[other])}"


def _read_with(curve: Curve, least: float) -> str:
    """Warn that in the data a feature hardly changes by itself."""
    partner = curve.details.partner
    if partner is None or partner.association < least:
        return ""
    return f"read it with its correlate {curve.details.context.words.feature(partner.feature)}"


def _among_common_levels(curve: Curve, output: int) -> str:
    """Say so if a rare level lies beyond those that are called the lowest and the highest."""
    values = curve.values[:, output]
    common = values[shape.quotable_points(curve, output)]
    if np.ptp(common) >= np.ptp(values) - curve.details.context.noise[output]:
        return ""
    return f", among levels with at least {shape.RARE_LEVEL:.0%} of the {names.amount_name(curve)}"


def _sum_of_steps(change: Change) -> str:
    """Describe a curve that spans more than the model does: no row could make such a change."""
    curve, words = change.curve, change.curve.details.context.words
    (span,) = phrases.spans([change])
    advice = _read_with(curve, _CLOSE_PARTNER) or "no row changes that much"
    return phrases.sentence(
        f"{span}, the steps of {words.feature(curve.feature)} add up to "
        f"{_text.number(change.size)} in {names.linked_name(curve, change.output)}, more than any "
        f"two predictions differ: {advice}"
    )


def _missing(curve: Curve, output: int, *, again: bool = False) -> str:
    """Mention missing values where they make up a tenth of the effect's variance."""
    if curve.missing_effect is None:
        return ""
    details = curve.details
    share = curve.n_missing / (curve.n_missing + curve.counts.sum())
    mean = 0 if details.mean_effect is None else details.mean_effect[output]
    gap = curve.missing_effect[output] - mean
    if share * (1 - share) * gap**2 <= 0.1 * curve.importance[output] ** 2:
        return ""

    size, against = gap, "the average known one"
    if details.reference is not None:
        size = curve.missing_effect[output]
        (against,) = names.grid_names(curve, [details.reference])
    if details.missing_bounds is not None and summary.has_intervals(details.context):
        lower, upper = details.missing_bounds[:, output]
        if lower < 0 < upper:
            return ""
    few = phrases.in_brackets(phrases.if_few(curve, curve.n_missing))
    of = "" if again else f" of {details.context.words.feature(curve.feature)}"
    does = phrases.does(curve, output, size, again=again and len(curve.outputs) == 1)
    return f"a missing value{of}{few} {does} against {against}"
