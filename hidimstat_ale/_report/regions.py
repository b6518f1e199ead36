"""Regions on a card. Their rules would crowd out a figure, so it has letters, and a key."""

from dataclasses import replace
from string import ascii_uppercase

from hidimstat_ale._report.page import Table
from hidimstat_ale._results import wording
from hidimstat_ale._results.details import Condition
from hidimstat_ale._results.effects import Curve
from hidimstat_ale._results.subsets import rule_text, short_rule

_LONGEST_SET = 48  # letters, in the key


def lettered(curve: Curve) -> Curve:
    """Name the regions by letter, and drop their bands, which ignore the search."""
    if not curve.regions:
        return curve
    rules = tuple((Condition("region", letter),) for letter in _letters(curve))
    regions = {rule: _without_band(region) for rule, region in curve.regions.items()}
    tail = curve.details.tail
    if tail is not None:
        tail = replace(tail, whole=lettered(tail.whole))
    return replace(curve, regions=regions, details=replace(curve.details, rules=rules, tail=tail))


def key(curve: Curve) -> list[tuple[str, str]]:
    """Give each region's letter with its share of what is drawn, and its rule in brief."""
    drawn = curve if curve.details.tail is None else curve.details.tail.whole
    sizes = [region.counts.sum() + region.n_missing for region in (drawn.regions or {}).values()]
    words = curve.details.context.words
    return [
        (f"{letter} ({wording.percent(size / sum(sizes))})", short_rule(rule, words, _LONGEST_SET))
        for letter, size, rule in zip(_letters(curve), sizes, curve.details.rules, strict=True)
    ]


def rules_in_full(curve: Curve) -> list[Table]:
    """Tabulate the rules if the key has shortened any."""
    rules, words = curve.details.rules, curve.details.context.words
    texts = [rule_text(rule, words) for rule in rules]
    if texts == [short_rule(rule, words, _LONGEST_SET) for rule in rules]:
        return []
    return [Table(["Region", "Rule"], list(zip(_letters(curve), texts, strict=True)), is_text=True)]


def _letters(curve: Curve) -> str:
    return ascii_uppercase[: len(curve.details.rules)]


def _without_band(curve: Curve) -> Curve:
    details = replace(curve.details, missing_bounds=None)
    return replace(curve, lower=None, upper=None, details=details)
