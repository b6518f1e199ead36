"""The findings of a comparison, in sentences."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from hidimstat_ale._comparing.gaps import Difference
from hidimstat_ale._comparing.lineup import ComparedFeature, ComparisonData, Unmatched
from hidimstat_ale._report.page import Link
from hidimstat_ale._results import wording
from hidimstat_ale._results.effects import beyond_rounding

GAP_MATTERS = 0.05  # as a share of the greatest importance in any of the reviews
SHIFT_MATTERS = 0.1
_MISSING_MATTERS = 0.05  # a change in the share of missing values
_MOST_NAMED = 3  # features in one sentence
_MOST_LEVELS_NAMED = 12


class Remark(NamedTuple):
    """A sentence on the first screen."""

    kind: str
    message: str


Remarks = Iterator[tuple[Remark, list[Link]]]  # each with the cards that show it


def about(lineup: ComparisonData, model: str, links: Mapping[ComparedFeature, Link]) -> Remarks:
    """Say how one model differs from the baseline, and what the measures could not see."""
    found = {links[each]: each.differences[model] for each in links if model in each.differences}
    both = f"{model} and {lineup.baseline}"
    yield from _on_effects(found, both, lineup.largest_importance)
    yield from _on_data(found, both)

    least = GAP_MATTERS * lineup.largest_importance
    reordered = [
        link
        for each, link in links.items()
        if link in found and each.has_other_orders and found[link].effect_gap > least
    ]
    if reordered:
        start = f"{both} step through the levels in other orders, which alone can make a gap, for"
        yield _naming("order", start, reordered)
    blocked = [link for link, difference in found.items() if difference.obstacle is not None]
    if blocked:
        yield _naming("no overlap", f"The curves of {both} cannot be compared for", blocked)
    one_sided = _tails(lineup, model) ^ _tails(lineup, lineup.baseline)
    cut_off = [
        link for each, link in links.items() if each.name in one_sided and model in each.curves
    ]
    if cut_off:
        start = f"One of {both} has much of its effect beyond the range that the gap covers, for"
        yield _naming("tail", start, cut_off)
    for message in _unmatched_in_brief(lineup, model):
        yield Remark("unmatched", message), []


def _on_effects(found: Mapping[Link, Difference], both: str, largest: float) -> Remarks:
    gaps = {link: each.effect_gap for link, each in found.items() if each.obstacle is None}
    least = GAP_MATTERS * largest
    if wide := _largest_first(gaps, least):
        sizes = {link: wording.number(gaps[link]) for link in wide}
        start = (
            f"Beside a greatest importance of {wording.number(largest)}, "
            f"the curves of {both} differ most for"
        )
        yield _naming("effects", start, wide, sizes)
    elif gaps:
        message = (
            f"The curves of {both} are alike where they overlap: "
            f"no gap exceeds {GAP_MATTERS:.0%} of the greatest importance."
        )
        yield Remark("effects", message), []

    # As a root mean square over all rows, like the gap between the curves.
    over_rows = {
        link: each.missing_gap * math.sqrt(max(each.missing_shares)) for link, each in found.items()
    }
    if wide := _largest_first(over_rows, least):
        sizes = {link: f"by {wording.number(found[link].missing_gap)}" for link in wide}
        start = f"Between {both}, the effect of a missing value differs for"
        yield _naming("effects", start, wide, sizes)


def _on_data(found: Mapping[Link, Difference], both: str) -> Remarks:
    shifts = {link: each.data_shift for link, each in found.items() if each.data_shift >= 0}
    shares = {link: each.missing_shares for link, each in found.items()}
    changes = {link: abs(after - before) for link, (before, after) in shares.items()}
    emptied = _largest_first(changes, _MISSING_MATTERS)
    if moved := _largest_first(shifts, SHIFT_MATTERS):
        sizes = {link: wording.two_decimals(shifts[link]) for link in moved}
        yield _naming("data", f"The data of {both} differ most in", moved, sizes)
    elif shifts and not emptied:
        message = (
            f"The data of {both} are alike, feature by feature: "
            f"the largest shift is {wording.two_decimals(max(shifts.values()))}."
        )
        yield Remark("data", message), []
    if emptied:
        sizes = {
            link: " against ".join(map(wording.percent, shares[link][::-1])) for link in emptied
        }
        start = f"The data of {both} differ in the share of missing values of"
        yield _naming("data", start, emptied, sizes)


def _largest_first(sizes: Mapping[Link, float], least: float) -> list[Link]:
    return sorted((link for link in sizes if sizes[link] > least), key=lambda link: -sizes[link])


def _naming(
    kind: str, start: str, links: list[Link], sizes: Mapping[Link, str] | None = None
) -> tuple[Remark, list[Link]]:
    """End a sentence with the first of these features."""
    names = [f"{link.text} ({sizes[link]})" if sizes else link.text for link in links]
    return Remark(kind, f"{start} {wording.listed(names, _MOST_NAMED)}."), links[:_MOST_NAMED]


def _tails(lineup: ComparisonData, model: str) -> set[str]:
    return {curve.feature for curve in lineup.reviews[model].curves if curve.details.tail}


def _unmatched_in_brief(lineup: ComparisonData, model: str) -> Iterator[str]:
    name_of = lineup.reviews[model].context.words.feature
    for owner, lacking in ((lineup.baseline, model), (model, lineup.baseline)):
        curves = {curve.feature: curve for curve in lineup.reviews[owner].curves}
        features, levels = [], []
        for each in lineup.unmatched:
            if (each.model, each.only_in) != (model, owner):
                continue
            if each.levels:
                names = wording.listed(wording.level_names(each.levels), _MOST_NAMED)
                levels.append(f"{name_of(each.feature)} = {names}")
            else:
                curve = curves[each.feature]
                importance = wording.number(beyond_rounding(curve.importance, curve))
                features.append(f"{name_of(each.feature)} (importance {importance})")
        if features:
            named = wording.listed(features, _MOST_NAMED)
            yield f"Explained in {owner} but not in {lacking}: {named}."
        if levels:
            named = "; ".join(levels[:_MOST_NAMED]) + ("; and more" if levels[_MOST_NAMED:] else "")
            yield f"In the data of {owner} but not of {lacking}: {named}."


def unmatched(lineup: ComparisonData, entry: Unmatched) -> tuple[str, str]:
    """Name a feature, and say what one side lacks of it."""
    model, feature, levels, owner = entry
    lacking = lineup.baseline if owner == model else model
    review = lineup.reviews[lacking]
    sides = f"in {owner} but not in {lacking}"
    if levels:
        sentence = f"{wording.listed(wording.level_names(levels), _MOST_LEVELS_NAMED)}: {sides}."
    elif feature in review.skipped:
        sentence = f"Explained {sides}, where {review.skipped[feature]}."
    else:
        sentence = f"Explained {sides}."
    return review.context.words.feature(feature), sentence
