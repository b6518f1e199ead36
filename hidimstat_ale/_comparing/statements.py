"""What a comparison found. Each kind of difference is one sentence, for any number of models."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hidimstat_ale import _text
from hidimstat_ale._comparing.differences import Difference, comparable, read_at_grid
from hidimstat_ale._comparing.shared_features import ComparedFeature, ComparisonData
from hidimstat_ale._findings import Finding, misfit, phrases
from hidimstat_ale._findings.interactions import Contrast
from hidimstat_ale._findings.phrases import Change
from hidimstat_ale._reading import shape
from hidimstat_ale._results.effects import beyond_rounding, overall

GAP_MATTERS = 0.05  # as a share of the greatest importance in any of the reviews
SHIFT_MATTERS = 0.1
_MISSING_MATTERS = 0.05  # a change in the share of missing values
_BEYOND_CHANCE = 1.35  # times a 95% interval, which makes it one of over 99%
_MOST_GAPS = 2  # that are told in full
_MOST_LEVELS = 3

# Each kind of fact: its title, and the words before the list of its features.
_OPENINGS = {
    "tied": ("tied", "A gap is no change of model where ties differ or were not kept, as for"),
    "feature": ("unmatched", "Only one side has a curve for"),
    "gap": ("effect", "The effect also differs for"),
    "shift": ("data", "The data have shifted most in"),
    "missing share": ("data", "The share of missing values differs for"),
    "missing gap": ("effect", "The effect of a missing value differs for"),
    "estimator": (
        "estimator",
        "Only one side put the levels in a chain, and another estimator alone can make the gap for",
    ),
    "order": (
        "estimator",
        "The levels were chained in other orders, which alone can make the gap for",
    ),
    "levels": ("unmatched", "Only one side has some values of"),
    "obstacle": ("unmatched", "The curves cannot be compared for"),
    "tail": ("tail", "Much of one side's effect lies beyond the compared range for"),
}


class _Fact(NamedTuple):
    """One way in which a feature of one model differs from the baseline's."""

    kind: str  # a key of _OPENINGS
    feature: str
    size: float = 0.0  # it ranks facts of one kind
    detail: str = ""  # as it is printed, in brackets


class Pair(NamedTuple):
    """A feature of one model, against the baseline's."""

    feature: ComparedFeature
    model: str
    difference: Difference


def pairs(comparison: ComparisonData) -> list[Pair]:
    """List them with the largest gap first, and tied columns last."""
    found = [
        Pair(feature, model, difference)
        for feature in comparison.features
        for model, difference in feature.differences.items()
    ]
    return sorted(
        found,
        key=lambda pair: (
            pair.difference.doubt == "tied",
            -np.nan_to_num(pair.difference.effect_gap),
        ),
    )


def statements(comparison: ComparisonData) -> list[Finding]:
    least = GAP_MATTERS * comparison.largest_importance
    changed: dict[str, Pair] = {}  # by feature, the model that is furthest from the baseline
    for pair in pairs(comparison):
        each = pair.difference
        if not each.doubt and each.effect_gap > max(least, each.noise):
            changed.setdefault(pair.feature.name, pair)
    widest = list(changed.values())

    facts = [*_of_ties(comparison), *_unmatched(comparison), *_measured(comparison)]
    for feature, model, each in widest[_MOST_GAPS:]:
        detail = _in_model(comparison, f"by {_text.number(each.effect_gap)}", model)
        facts.append(_Fact("gap", feature.name, each.effect_gap, detail))
    tied, lacking, *rest = (_listed(comparison, kind, facts) for kind in _OPENINGS)
    gaps = [_gap(comparison, pair) for pair in widest[:_MOST_GAPS]]
    alike = None if gaps else _alike(comparison)
    return list(filter(None, [tied, lacking, _means(comparison), *gaps, alike, *rest]))


def _listed(comparison: ComparisonData, kind: str, facts: Iterable[_Fact]) -> Finding | None:
    """Name the features that have a kind of fact, each with its largest."""
    largest: dict[str, _Fact] = {}
    for fact in sorted(facts, key=lambda fact: -fact.size):
        if fact.kind == kind:
            largest.setdefault(fact.feature, fact)
    if not largest:
        return None
    title, opening = _OPENINGS[kind]
    items = [
        comparison.words.column(feature) + phrases.in_brackets(fact.detail)
        for feature, fact in largest.items()
    ]
    return Finding(title, tuple(largest), f"{opening} {phrases.listing(items)}.")


def _in_model(comparison: ComparisonData, detail: str, model: str) -> str:
    """Name the model, if several are set against the baseline."""
    return detail if len(comparison.reviews) == 2 else f"{detail} in {model}".strip()


# Facts


def _of_ties(comparison: ComparisonData) -> Iterator[_Fact]:
    for feature in sorted(set().union(*comparison.moved_alone.values())):
        models = [str(model) for model, alone in comparison.moved_alone.items() if feature in alone]
        yield _Fact("tied", feature, detail=f"alone in {phrases.listing(models)}")


def _unmatched(comparison: ComparisonData) -> Iterator[_Fact]:
    for model, feature, levels, owner in comparison.unmatched:
        if levels:
            named = _text.level_names([comparison.words.level(feature, each) for each in levels])
            detail = f"{_text.listed(named, _MOST_LEVELS)} in {owner}"
            yield _Fact("levels", feature, len(levels), detail)
        elif feature not in comparison.moved_alone[owner]:
            lacking = comparison.baseline if owner == model else model
            reason = comparison.reviews[lacking].skipped.get(feature)
            curve = next(
                each for each in comparison.reviews[owner].curves if each.feature == feature
            )
            detail = f"in {lacking}, {reason}" if reason else f"not in {lacking}"
            yield _Fact("feature", feature, beyond_rounding(curve.importance, curve), detail)


def _measured(comparison: ComparisonData) -> Iterator[_Fact]:
    least = GAP_MATTERS * comparison.largest_importance
    for feature, model, each in pairs(comparison):
        before, after = each.missing_shares
        # As a root mean square over all rows, like the gap between the curves.
        missing_gap = 0 if each.doubt else each.missing_gap * math.sqrt(max(before, after))
        importance = max(overall(curve.importance) for curve in feature.curves.values())
        found = []
        if each.data_shift > SHIFT_MATTERS:
            found.append(("shift", each.data_shift, _text.two_decimals(each.data_shift)))
        if abs(after - before) > _MISSING_MATTERS:
            shares = f"from {_text.percent(before)} to {_text.percent(after)}"
            found.append(("missing share", abs(after - before), shares))
        if missing_gap > max(least, each.noise):
            found.append(("missing gap", missing_gap, f"by {_text.number(each.missing_gap)}"))
        if each.doubt == "estimator" or (each.doubt == "order" and each.effect_gap > least):
            found.append((each.doubt, each.effect_gap, ""))
        if each.obstacle:
            found.append(("obstacle", 0, each.obstacle))
        if each.misses_tail and not each.doubt and importance > least:
            found.append(("tail", importance, ""))
        for kind, size, detail in found:
            yield _Fact(kind, feature.name, size, _in_model(comparison, detail, model))


# Sentences of their own


def _gap(comparison: ComparisonData, pair: Pair) -> Finding:
    """Quote the change in which two curves differ most."""
    curves = comparable(pair.feature.curves)
    base, saved = curves[comparison.baseline], curves[pair.model]
    other = replace(base, values=read_at_grid(saved, base))
    assert pair.difference.gaps is not None
    output = int(pair.difference.gaps.argmax())

    gaps = other.values - base.values
    is_shared = ~np.isnan(gaps[:, output])
    name = comparison.words.feature(pair.feature.name)
    text = f"the effect of {name} in {pair.model} lies {_text.number(pair.difference.effect_gap)}"
    text += f" from that in {comparison.baseline}"
    if is_shared.sum() > 1:  # otherwise the gap is in missing values, or within one bin
        filled = np.where(is_shared[:, None], gaps, np.nanmean(gaps, axis=0))
        points = shape.quotable_points(replace(base, values=filled), output)
        points = points[is_shared[points]]
        noise = base.details.context.noise[output]
        start, end = sorted(points[shape.extremes(gaps[points, output], noise)])
        changes = [Change(curve, output, start, end) for curve in (other, base)]
        if start != end and not any(change.is_out_of_reach for change in changes):
            contrast = Contrast(changes[0], changes[1], pair.difference.effect_gap)
            text = contrast.told(f"in {pair.model}", f"in {comparison.baseline}")
            text = f"on average, {text}" if phrases.varies(base) or phrases.varies(saved) else text
    return Finding("effect", (pair.feature.name,), phrases.sentence(text))


def _alike(comparison: ComparisonData) -> Finding | None:
    measured = [pair.difference for pair in pairs(comparison) if not pair.difference.obstacle]
    if all(each.doubt for each in measured):
        return None
    least = GAP_MATTERS * comparison.largest_importance
    other = "other " if any(each.doubt and each.effect_gap > least for each in measured) else ""
    message = (
        f"Where the curves overlap, no {other}gap exceeds both {GAP_MATTERS:.0%} of the greatest "
        "importance and what grids and samples alone can make."
    )
    return Finding("effect", (), message)


def _means(comparison: ComparisonData) -> Finding | None:
    """Quote the observed and predicted means of the side that is furthest from the baseline."""
    baseline = comparison.reviews[comparison.baseline]
    base = baseline.observed_overall
    if base is None:
        return None
    spread = misfit.predicted_spread(baseline)  # (outputs,)
    found = []
    for model, review in comparison.reviews.items():
        if (other := review.observed_overall) is not None:
            moves = np.abs([other.observed - base.observed, other.predicted - base.predicted])
            widths = np.hypot(base.upper - base.lower, other.upper - other.lower)[0]
            chance = _BEYOND_CHANCE * widths / 2
            excess = moves.max(axis=(0, 1)) - np.maximum(chance, misfit.LARGE_GAP / 2 * spread)
            found.append((excess.max(), int(excess.argmax()), model, other))
    excess, output, model, other = max(found, key=lambda each: each[0])
    if excess <= 0:
        return None

    means = np.array([base.observed, other.observed, base.predicted, other.predicted])
    before, after, *predicted = _text.numbers_apart(*means[:, 0, output])
    message = (
        f"The observed {misfit.mean_name(baseline, output)} is {before} in {comparison.baseline} "
        f"and {after} in {model}; the predicted one is {' and '.join(predicted)}."
    )
    return Finding("means", (), message)
