"""Cards: a feature's or a pair's figures, drawn from the panels' tables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from hidimstat_ale import _text
from hidimstat_ale._comparing.shared_features import ComparedFeature, ComparisonData
from hidimstat_ale._findings import Finding, describe
from hidimstat_ale._panels import (
    Panel,
    Room,
    compared_observed_panel,
    compared_panel,
    effect_panel,
    observed_panel,
    surface_mesh,
)
from hidimstat_ale._plot.svg import CARD, to_svg
from hidimstat_ale._reading import summary
from hidimstat_ale._reading.subsets import most_divided
from hidimstat_ale._report import tables
from hidimstat_ale._report.page import Block, Card, Figure, Link, Section, Table, Text
from hidimstat_ale._results.effects import Curve, Surface, beyond_rounding, transposed
from hidimstat_ale._results.explanation_data import ExplanationData
from hidimstat_ale._results.metadata import ObservedAlong

_MOST_OUTPUTS = 6  # with more, a card shows the one that the feature moves most
_CLEAN = replace(CARD, groups=False, regions=False, pdp=False, tails=False)
_TABLE_ROOM = Room(most_levels=40)


def feature_card(
    review: ExplanationData, curve: Curve, link: Link, findings: Sequence[Finding]
) -> Card:
    """Draw one clean curve. Regions, folds and PDP join it only if a finding is about them."""
    kinds = {each.kind for each in findings if curve.feature in each.features}
    told = next((f for f in findings if f.regions and f.features[0] == curve.feature), None)
    output = summary.main_output(curve) if len(curve.outputs) > _MOST_OUTPUTS else None
    view = replace(_CLEAN, output=output)

    panels = {}
    if told is None or len(curve.outputs) > 1:  # regions are drawn for one output only
        asked = replace(view, folds="unstable" in kinds, pdp="pdp" in kinds)
        panels["effect"] = effect_panel(curve, asked)
    if told is not None:
        panels["effect in two subgroups"] = _named_regions(curve, told)
    listed = [
        tables.numbers(
            effect_panel(curve, replace(view, room=_TABLE_ROOM)),
            intervals=summary.has_intervals(review.context),
        )
    ]
    if curve.groups:
        panels["effect by group"] = _by_subset(curve, "groups")
        listed.append(tables.numbers(panels["effect by group"], intervals=False, counts=False))
    if (means := curve.details.observed) is not None:
        beside = list(panels.values())[-1].scale
        worst = replace(view, output=int(means.p_value.argmin()))
        panels["observed and predicted means"] = observed_panel(curve, replace(worst, like=beside))
        for_table = observed_panel(curve, replace(worst, room=_TABLE_ROOM))
        listed.append(tables.numbers(for_table, intervals=True))

    below: list[Block] = []
    if "effect" not in kinds and curve.feature not in review.moved_alone:
        below.append(Text(describe(curve)))
    if curve.regions and len(curve.regions) > len(told.regions if told else ()):
        figure = _figures(link, {"effect by subgroup": _by_subset(curve, "regions")})
        below.append(Section(_text.counted(len(curve.regions), "subgroup"), figure, "screen"))
    size = f"importance {_text.number(summary.shown_importance(review, curve))}"
    figures = _figures(link, panels)
    return Card(link=link, size=size, figures=figures, below=[*below, _numbers(listed)])


def unused_card(review: ExplanationData, feature: str, link: Link) -> Card:
    """Draw the means along a column that the model does not take."""
    means = review.observed_unused[feature]
    outputs = review.curves[0].outputs
    along = ObservedAlong(feature=feature, means=means, outputs=outputs, context=review.context)
    panel = observed_panel(along, replace(_CLEAN, output=int(means.p_value.argmin())))
    figures = _figures(link, {"observed and predicted means": panel})
    table = tables.numbers(panel, intervals=True)
    return Card(link=link, size="not in the model", figures=figures, below=[_numbers([table])])


def pair_card(review: ExplanationData, surface: Surface, link: Link) -> Card:
    view = replace(_CLEAN, output=int(surface.strength.argmax()))
    if surface.kinds == ("categorical", "continuous"):  # names of levels read best as rows
        surface = transposed(surface)
    mesh = surface_mesh(surface, view, {curve.feature: curve for curve in review.curves})
    if mesh.note:  # an old file holds a band that is not valid
        mesh = replace(mesh, is_faded=np.zeros_like(mesh.is_faded))
    figure = Figure(to_svg(mesh, f"{link.anchor}-0"), f"{link.text}: interaction")
    size = f"strength {_text.number(beyond_rounding(surface.strength, surface))}"
    return Card(link=link, size=size, figures=[figure])


def compared_card(comparison: ComparisonData, feature: ComparedFeature, link: Link) -> Card:
    """Lay the models' curves over each other, and their observed means if they have some."""
    drawn, shifts = comparison.drawn(feature)
    view = replace(_CLEAN, output=feature.widest_output)
    panels = {"effects": compared_panel(drawn, shifts, view)}
    if any(curve and curve.details.observed for curve in drawn.values()):
        panels["observed and predicted means"] = compared_observed_panel(drawn, view, shifts)
    for_table = compared_panel(drawn, shifts, replace(view, room=_TABLE_ROOM))
    table = tables.numbers(for_table, intervals=False, counts=False)
    return Card(link=link, figures=_figures(link, panels), below=[_numbers([table])])


def _named_regions(curve: Curve, finding: Finding) -> Panel:
    regions, keys = curve.regions or {}, finding.regions
    rules = dict(zip(regions, curve.details.rules, strict=True))
    details = replace(curve.details, rules=tuple(rules[key] for key in keys))
    named = replace(curve, regions={key: regions[key] for key in keys}, details=details)
    return effect_panel(named, replace(_CLEAN, output=finding.output, regions=True))


def _by_subset(curve: Curve, kind: str) -> Panel:
    """Tabulate "groups" or "regions", for the output in which they differ most."""
    output = most_divided(curve, getattr(curve, kind).values())
    view = replace(_CLEAN, output=output, groups=kind == "groups", regions=kind == "regions")
    return effect_panel(curve, view)


def _figures(link: Link, panels: Mapping[str, Panel]) -> list[Figure]:
    """Draw panels, which are given by what they show."""
    figures = []
    for subject, panel in panels.items():
        if panel.note:  # an old file holds a band that is not valid
            marks = panel.marks.copy()
            marks.loc[marks["role"] == "effect", ["lower", "upper"]] = np.nan
            panel = replace(panel, marks=marks)
        svg = to_svg(panel, f"{link.anchor}-{subject.replace(' ', '-')}")
        figures.append(Figure(svg, f"{link.text}: {subject}"))
    return figures


def _numbers(listed: Sequence[Table]) -> Section:
    return Section("Numbers", listed, "screen")
