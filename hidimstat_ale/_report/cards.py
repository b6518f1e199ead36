"""The cards of a review: which features get one, and what a feature's or a pair's card shows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from string import ascii_uppercase
from typing import Any, Literal

import numpy as np

from hidimstat_ale._findings import KINDS, Finding, describe
from hidimstat_ale._panels import effect_panel, observed_panel, surface_mesh
from hidimstat_ale._plot.svg import CARD, to_svg
from hidimstat_ale._report import card_tables
from hidimstat_ale._report.page import MOST_CARDS, Bar, Card, Link, Panel, Table
from hidimstat_ale._results import summary, wording
from hidimstat_ale._results.effects import (
    Curve,
    Surface,
    as_drawn,
    beyond_rounding,
    overall,
    point_weights,
)
from hidimstat_ale._results.explanation_data import TIED, ExplanationData
from hidimstat_ale._results.metadata import Condition
from hidimstat_ale._results.subsets import aligned, region_gap, rule_text, short_rule

_SUBSETS = ("groups", "regions")
_NOUNS = {"groups": "group", "regions": "subgroup"}  # to a reader, a region is a place
_ABSENT = {"groups": "This feature is not split by group.", "regions": "No subgroups are drawn."}
_GAP_OF_OWN = 0.4  # regions are drawn if they lie this share of its importance from the curve,
_GAP_OF_LARGEST = 0.1  # and this share of the largest effect
_LAST_DIGITS = 1e-12  # as a share of the response: what is left of an exact zero
_MOVED_ALONE = (
    "This column is tied to others, but was moved without them. Its curve rests on rows that "
    "cannot exist, so it does not show a change in the prediction."
)
_SELDOM_EMPTY = 0.6  # the share of the cards that must fill a panel, for it to be worth its place
MOST_OUTPUTS = 6  # with more, a card shows the one that the feature moves most
_LONGEST_SET = 48  # letters, in the key


@dataclass(frozen=True, eq=False, kw_only=True)
class RankedFeature:
    """A feature as a report lists it."""

    curve: Curve
    link: Link
    importance: float
    total: float | None  # None for all features if there are no pairs, or a file does not say
    is_notable: bool
    sentence: str
    is_moved_alone: bool
    shows_regions: bool  # whether they differ enough to be drawn unfolded

    @property
    def size(self) -> float:
        return max(self.importance, self.total or 0)


def rank(review: ExplanationData, findings: Sequence[Finding], prefix: str) -> list[RankedFeature]:
    """Sort by total importance, so that a feature that acts only in a pair is not lost."""
    importance = {curve: _shown(review, overall(curve.importance)) for curve in review.curves}
    totals = {
        curve: _shown(review, summary.total_importance(review, curve)) for curve in review.curves
    }
    if not review.surfaces or any(map(math.isnan, totals.values())):
        totals = {}
    pointed_to = set().union(*asked_for(findings, "features"))
    told_apart = {each.features[0] for each in findings if each.kind == "regions"}
    least_gap = _GAP_OF_LARGEST * summary.largest_effect(review)
    moved_alone = review.moved_alone

    features = []
    order = sorted(review.curves, key=lambda curve: -(totals or importance)[curve])
    for at, curve in enumerate(order):
        is_notable = summary.is_notable(review, curve)
        has_card = (is_notable and at < MOST_CARDS) or curve.feature in pointed_to
        name = review.context.words.feature(curve.feature)
        differs = region_gap(as_drawn(curve)) > max(least_gap, _GAP_OF_OWN * importance[curve])
        feature = RankedFeature(
            curve=curve,
            link=Link(name, f"{prefix}-feature{at}" if has_card else None),
            importance=importance[curve],
            total=totals.get(curve),
            is_notable=is_notable,
            sentence=describe(curve, review.ties) if has_card else "",
            is_moved_alone=curve.feature in moved_alone,
            shows_regions=differs or curve.feature in told_apart,
        )
        features.append(feature)
    return features


def _shown(review: ExplanationData, size: float) -> float:
    """Keep the number that ``summary()`` gives, but write 0 for the likes of 1e-17."""
    first = review.curves[0]
    scale = max(overall(first.importance), overall(first.mean_prediction))
    return 0.0 if size <= _LAST_DIGITS * scale else size


def asked_for(findings: Sequence[Finding], links_to: Literal["features", "pair"]) -> list[set[str]]:
    """List the features of each finding that needs cards of this sort."""
    return [
        set(finding.features)
        for finding in findings
        if KINDS[finding.kind].needs_card and KINDS[finding.kind].links_to == links_to
    ]


# A feature's card


def feature_cards(features: Sequence[RankedFeature], largest: float) -> list[Card]:
    """Make a card for each feature that has an anchor, all with the same places for panels."""
    drawn = [feature for feature in features if feature.link.anchor]
    apart = _kinds_apart([_unfolded(feature) for feature in drawn])
    return [_feature_card(feature, largest, apart) for feature in drawn]


def _unfolded(feature: RankedFeature) -> Curve:
    """Give the curve of a card's own panels."""
    curve = _lettered(feature.curve)
    return curve if feature.shows_regions else replace(curve, regions=None)


def _kinds_apart(curves: Sequence[Curve]) -> list[str]:
    """List the kinds of subset that get a panel of their own. One kind can join a single curve."""
    having = {kind: [curve for curve in curves if getattr(curve, kind)] for kind in _SUBSETS}
    kinds = [kind for kind in _SUBSETS if having[kind]]
    if not kinds or len(curves[0].outputs) > 1:
        return kinds
    has_observed_panel = curves[0].details.observed is not None
    is_rare = len(having[kinds[-1]]) < _SELDOM_EMPTY * len(curves)
    return kinds[:-1] if has_observed_panel or is_rare else kinds


def _feature_card(feature: RankedFeature, largest: float, apart: Sequence[str]) -> Card:
    assert feature.link.anchor is not None
    label = "Importance" if feature.total is None else "Main"
    bars = [Bar(label, feature.importance, feature.importance / largest)]
    if feature.total is not None:
        bars.append(Bar("Total", feature.total, feature.total / largest))
    curve = _lettered(feature.curve)
    folded = None
    if curve.regions and not feature.shows_regions:
        folded = _subset_panel(curve, feature, "regions")
    return Card(
        anchor=feature.link.anchor,
        title=feature.link.text,
        bars=bars,
        mark=TIED if feature.is_moved_alone else "",
        sentence=_MOVED_ALONE if feature.is_moved_alone else feature.sentence,
        key=_region_key(feature.curve),
        panels=_panels(feature, apart),
        folded=folded,
        tables=[*_tables(curve), *_rules_in_full(feature.curve)],
    )


def _panels(feature: RankedFeature, apart: Sequence[str]) -> list[Panel]:
    curve, anchor = _unfolded(feature), feature.link.anchor
    output = _only_output(curve)
    subsets = {"groups": curve.groups, "regions": curve.regions}
    overlaid = {kind: bool(parts) and kind not in apart for kind, parts in subsets.items()}
    effect = _effect_figure(curve, f"{anchor}-effect", output=output, **overlaid)
    caption = "Effect" if curve.details.tail is None else "Effect over the whole range"
    caption += "".join(f", also by {_NOUNS[kind]}" for kind in subsets if overlaid[kind])
    panels = [Panel(caption, effect)]

    for kind in apart:
        absent = Panel(_ABSENT[kind], None)
        panels.append(_subset_panel(curve, feature, kind) if subsets[kind] else absent)
    if curve.details.observed is not None:
        view = replace(CARD, output=_worst_fitted(curve), groups=False, regions=False)
        svg = to_svg(observed_panel(curve, view), f"{anchor}-observed")
        panels.append(Panel("Observed against predicted: means, not effects", svg))
    return panels


def _effect_figure(curve: Curve, name: str, **shown: Any) -> str:
    folds = not (shown["groups"] or shown["regions"] or curve.details.ice)
    view = replace(CARD, folds=folds, pdp=curve.pdp is not None, **shown)
    return to_svg(effect_panel(curve, view), name)


def _subset_panel(curve: Curve, feature: RankedFeature, kind: str) -> Panel:
    only = {each: each == kind for each in _SUBSETS}
    output = _most_divided(curve, getattr(curve, kind))
    curve, name = replace(curve, pdp=None), f"{feature.link.anchor}-{kind}"
    svg = _effect_figure(curve, name, output=output, **only)
    return Panel(f"Effect by {_NOUNS[kind]}", svg)


def _tables(curve: Curve) -> list[Table]:
    only = _only_output(curve)
    outputs = range(len(curve.outputs)) if only is None else [only]
    drawn = as_drawn(curve)
    tables = [card_tables.effect_table(drawn, outputs)]
    words = curve.details.context.words
    if drawn.groups:
        by = words.feature(drawn.details.by or "group")
        names = [f"{by} = {name}" for name in card_tables.group_names(drawn, list(drawn.groups))]
        groups = dict(zip(names, drawn.groups.values(), strict=True))
        tables.append(card_tables.subset_table(drawn, groups, _most_divided(curve, curve.groups)))
    if drawn.regions:
        names = [rule_text(rule, words) for rule in drawn.details.rules]
        lettered = dict(zip(names, drawn.regions.values(), strict=True))
        tables.append(
            card_tables.subset_table(drawn, lettered, _most_divided(curve, curve.regions))
        )
    if (means := curve.details.observed) is not None:
        tables.append(card_tables.observed_table(curve.feature, means, curve, _worst_fitted(curve)))
    return tables


def _only_output(curve: Curve) -> int | None:
    """Choose the one output to show, if there are too many to show all."""
    return summary.main_output(curve) if len(curve.outputs) > MOST_OUTPUTS else None


def _most_divided(curve: Curve, subsets: Mapping[Any, Curve] | None) -> int:
    """Find the output in which groups or regions are furthest from the overall curve."""
    squares = np.zeros(len(curve.outputs))
    for part in (subsets or {}).values():
        gaps = aligned(part, curve).values - curve.values
        squares += point_weights(part.counts, len(part.grid)) @ gaps**2
    return int(squares.argmax())


def _worst_fitted(curve: Curve) -> int:
    assert curve.details.observed is not None
    return int(curve.details.observed.p_value.argmin())


# Regions. Their rules would crowd out a figure, so it has letters, and the card has a key.


def _lettered(curve: Curve) -> Curve:
    """Name the regions by letter, and drop their bands, which ignore the search."""
    if not curve.regions:
        return curve
    rules = tuple((Condition("subgroup", letter),) for letter in _letters(curve))
    regions = {rule: _without_band(region) for rule, region in curve.regions.items()}
    tail = curve.details.tail
    if tail is not None:
        tail = replace(tail, whole=_lettered(tail.whole))
    return replace(curve, regions=regions, details=replace(curve.details, rules=rules, tail=tail))


def _region_key(curve: Curve) -> list[tuple[str, str]]:
    """Give each region's letter with its share of what is drawn, and its rule in brief."""
    drawn = as_drawn(curve)
    sizes = [region.counts.sum() + region.n_missing for region in (drawn.regions or {}).values()]
    words = curve.details.context.words
    key = []
    for letter, size, rule in zip(_letters(curve), sizes, curve.details.rules, strict=True):
        share = wording.percent(size / sum(sizes))
        key.append((f"{letter} ({share})", short_rule(rule, words, _LONGEST_SET)))
    return key


def _rules_in_full(curve: Curve) -> list[Table]:
    """Tabulate the rules if the key has shortened any."""
    rules, words = curve.details.rules, curve.details.context.words
    texts = [rule_text(rule, words) for rule in rules]
    if texts == [short_rule(rule, words, _LONGEST_SET) for rule in rules]:
        return []
    rows = list(zip(_letters(curve), texts, strict=True))
    return [Table(["Subgroup", "Rule"], rows, is_text=True)]


def _letters(curve: Curve) -> str:
    return ascii_uppercase[: len(curve.details.rules)]


def _without_band(curve: Curve) -> Curve:
    details = replace(curve.details, missing_bounds=None)
    return replace(curve, lower=None, upper=None, details=details)


# A pair's card


def pair_card(review: ExplanationData, surface: Surface, link: Link, largest: float) -> Card:
    assert link.anchor is not None
    output = int(surface.strength.argmax())
    curves = {curve.feature: curve for curve in review.curves}
    strength = beyond_rounding(surface.strength, surface)
    empty = float(np.mean(surface.empty))
    sentence = "Every cell has data."
    if empty:
        sentence = f"Cells with no data are grey: {wording.percent(empty)} of all."
    mesh = surface_mesh(surface, replace(CARD, output=output), curves)
    svg = to_svg(mesh, f"{link.anchor}-surface")
    return Card(
        anchor=link.anchor,
        title=link.text,
        mark=TIED if review.moved_alone & set(surface.features) else "",
        bars=[Bar("Strength", strength, strength / largest)],
        sentence=sentence,
        panels=[Panel("Interaction, beyond both main effects", svg)],
    )
