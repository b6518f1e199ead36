"""The cards of a review: one for a feature, and one for a pair."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hidimstat_ale._findings import describe
from hidimstat_ale._plot.card import effect_figure, observed_figure, surface_figure
from hidimstat_ale._report import numbers, regions
from hidimstat_ale._report.page import Bar, Card, Link, Panel, Table
from hidimstat_ale._report.ranking import RankedFeature
from hidimstat_ale._results import wording
from hidimstat_ale._results.effects import Curve, Surface, beyond_rounding
from hidimstat_ale._results.review import ExplanationData
from hidimstat_ale._results.shape import point_weights
from hidimstat_ale._results.subsets import levelled, rule_text

_SUBSETS = ("groups", "regions")
_ABSENT = {"groups": "This feature is not split by group.", "regions": "No regions were found."}
_SELDOM_EMPTY = 0.6  # the share of the cards that must fill a panel, for it to be worth its place
MOST_OUTPUTS = 6  # with more, a card shows the one that the feature moves most


def feature_cards(features: Sequence[RankedFeature], largest: float) -> list[Card]:
    """Make a card for each feature that has an anchor, all with the same places for panels."""
    drawn = [feature for feature in features if feature.link.anchor]
    apart = _kinds_apart([feature.curve for feature in drawn])
    return [_feature_card(feature, largest, apart) for feature in drawn]


def _kinds_apart(curves: Sequence[Curve]) -> list[str]:
    """List the kinds of subset that get a panel of their own. One kind can join a single curve."""
    having = {kind: [curve for curve in curves if getattr(curve, kind)] for kind in _SUBSETS}
    kinds = [kind for kind in _SUBSETS if having[kind]]
    if not kinds or len(curves[0].outputs) > 1:
        return kinds
    needs_room = curves[0].details.observed is not None
    is_rare = len(having[kinds[-1]]) < _SELDOM_EMPTY * len(curves)
    return kinds[:-1] if needs_room or is_rare else kinds


def _feature_card(feature: RankedFeature, largest: float, apart: Sequence[str]) -> Card:
    assert feature.link.anchor is not None
    bars = [Bar("Main", feature.importance, feature.importance / largest)]
    if feature.total is None:
        bars = [bars[0]._replace(label="Importance")]
    else:
        bars.append(Bar("Total", feature.total, feature.total / largest))
    curve = regions.lettered(feature.curve)
    return Card(
        anchor=feature.link.anchor,
        title=feature.link.text,
        bars=bars,
        sentence=describe(feature.curve),
        key=regions.key(feature.curve),
        panels=_panels(curve, feature.link.anchor, apart),
        tables=[*_tables(curve), *regions.rules_in_full(feature.curve)],
    )


def _panels(curve: Curve, anchor: str, apart: Sequence[str]) -> list[Panel]:
    leading = int(curve.importance.argmax())
    output = leading if len(curve.outputs) > MOST_OUTPUTS else None
    subsets = {"groups": curve.groups, "regions": curve.regions}
    overlaid = {kind: bool(parts) and kind not in apart for kind, parts in subsets.items()}
    effect = effect_figure(curve, f"{anchor}-effect", output=output, **overlaid)
    caption = "Effect" if curve.details.tail is None else "Effect over the whole range"
    caption += "".join(f", also by {kind[:-1]}" for kind in subsets if overlaid[kind])
    panels = [Panel(caption, effect)]

    for kind in apart:
        if not subsets[kind]:
            panels.append(Panel(_ABSENT[kind], None))
            continue
        only = {each: each == kind for each in subsets}
        output = _most_divided(curve, subsets[kind])
        svg = effect_figure(replace(curve, pdp=None), f"{anchor}-{kind}", output=output, **only)
        panels.append(Panel(f"Effect by {kind[:-1]}", svg))
    if curve.details.observed is not None:
        svg = observed_figure(curve, f"{anchor}-observed", output=_worst_fitted(curve))
        panels.append(Panel("Observed against predicted: means, not effects", svg))
    return panels


def _tables(curve: Curve) -> list[Table]:
    leading = int(curve.importance.argmax())
    outputs = [leading] if len(curve.outputs) > MOST_OUTPUTS else range(len(curve.outputs))
    drawn = curve if curve.details.tail is None else curve.details.tail.whole
    tables = [numbers.effect_table(drawn, outputs)]
    words = curve.details.context.words
    if drawn.groups:
        by = words.feature(drawn.details.by or "group")
        names = [f"{by} = {name}" for name in wording.level_names(list(drawn.groups))]
        groups = dict(zip(names, drawn.groups.values(), strict=True))
        tables.append(numbers.subset_table(drawn, groups, _most_divided(curve, curve.groups)))
    if drawn.regions:
        names = [rule_text(rule, words) for rule in drawn.details.rules]
        lettered = dict(zip(names, drawn.regions.values(), strict=True))
        tables.append(numbers.subset_table(drawn, lettered, _most_divided(curve, curve.regions)))
    if (means := curve.details.observed) is not None:
        title = words.feature(curve.feature)
        tables.append(numbers.observed_table(title, means, curve, _worst_fitted(curve)))
    return tables


def _most_divided(curve: Curve, subsets: Mapping[Any, Curve] | None) -> int:
    """Find the output in which groups or regions are furthest from the overall curve."""
    squares = np.zeros(len(curve.outputs))
    for part in (subsets or {}).values():
        gaps = levelled(part, curve).values - curve.values
        squares += point_weights(part.counts, len(part.grid)) @ gaps**2
    return int(squares.argmax())


def _worst_fitted(curve: Curve) -> int:
    assert curve.details.observed is not None
    return int(curve.details.observed.p_value.argmin())


def pair_card(review: ExplanationData, surface: Surface, link: Link, largest: float) -> Card:
    assert link.anchor is not None
    output = int(surface.strength.argmax())
    curves = {curve.feature: curve for curve in review.curves}
    strength = beyond_rounding(surface.strength, surface)
    empty = float(np.mean(surface.empty))
    sentence = "Every cell has data."
    if empty:
        sentence = f"Cells with no data are grey: {wording.percent(empty)} of all."
    svg = surface_figure(surface, f"{link.anchor}-surface", output=output, curves=curves)
    return Card(
        anchor=link.anchor,
        title=link.text,
        bars=[Bar("Strength", strength, strength / largest)],
        sentence=sentence,
        panels=[Panel("Interaction, beyond both main effects", svg)],
    )
