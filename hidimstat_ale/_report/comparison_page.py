"""The sections of the report of a comparison."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from hidimstat_ale import _text
from hidimstat_ale._comparing.shared_features import ComparisonData
from hidimstat_ale._comparing.statements import GAP_MATTERS, SHIFT_MATTERS, pairs, statements
from hidimstat_ale._findings.methods import bands
from hidimstat_ale._reading import names
from hidimstat_ale._report import cards, page, tables
from hidimstat_ale._report.page import Bar, Block, Cell, Link, Section, Table, Text
from hidimstat_ale._results.effects import overall

_MOST_LEVELS = 12
_DOUBTS = {"tied": "tied", "estimator": "other estimator", "order": "other order"}


def render_comparison(
    comparison: ComparisonData, title: str | None = None, notes: str | None = None, *, as_page: bool
) -> str:
    baseline, *others = map(str, comparison.reviews)
    links = _links(comparison)
    said = [(each, links.get(next(iter(each.features), ""))) for each in statements(comparison)]
    findings = Section("Findings", page.headlines(said), "main")
    drawn = [
        cards.compared_card(comparison, feature, links[feature.name])
        for feature in comparison.features
        if links[feature.name].anchor
    ]
    blocks: list[Block | None] = [
        _sides(comparison),
        Section("", [findings, _differences(comparison, links)], "row"),
        Section("Effects", [_how_to_read(comparison), *page.folded_cards(drawn)])
        if drawn
        else None,
        _methods(comparison),
    ]
    title = title or f"{_text.listed(others, 4)} against {baseline}"
    return page.render(title, notes, filter(None, blocks), as_page=as_page)


def _links(comparison: ComparisonData) -> dict[str, Link]:
    """Give a card to each feature that differs, or that matters and is seen not to differ."""
    prefix = page.id_prefix(comparison.reviews.values())
    least = GAP_MATTERS * comparison.largest_importance
    links = {}
    for at, feature in enumerate(comparison.features):
        importances = [overall(curve.importance) for curve in feature.curves.values()]
        matters = max(feature.largest_gap, *importances) > least
        has_moved = any(each.data_shift > SHIFT_MATTERS for each in feature.differences.values())
        anchor = f"{prefix}-f{at}" if (matters or has_moved) and at < page.MOST_CARDS else None
        links[feature.name] = Link(comparison.words.feature(feature.name), anchor)
    return links


def _sides(comparison: ComparisonData) -> Table:
    kinds = [each.context.words.model or each.model for each in comparison.reviews.values()]
    is_one_kind = len(set(kinds)) == 1
    parts = []
    for kind, (model, review) in zip(kinds, comparison.reviews.items(), strict=True):
        cells = {
            "Name": str(model),
            "Model": "" if is_one_kind else kind,
            "Rows": tables.rows_of(review),
        }
        parts.append(tables.Rows(review.curves[0], review.observed_overall, cells))
    caption = f"Response: {names.response_name(parts[0].curve)}."
    if is_one_kind:
        caption += f" Model: {kinds[0]}."
    return replace(tables.means_table(parts), caption=caption)


def _differences(comparison: ComparisonData, links: Mapping[str, Link]) -> Section:
    has_shifts = any(pair.difference.data_shift != 0 for pair in pairs(comparison))
    records = []
    for feature, model, each in pairs(comparison):
        share = np.nan_to_num(each.effect_gap) / (comparison.largest_importance or 1)
        record: dict[str, Cell] = {
            "Feature": links[feature.name],
            "Model": str(model) if len(comparison.reviews) > 2 else "",
            "": _DOUBTS.get(each.doubt) or Bar(share),
            "Effect gap": _text.table_entry(each.effect_gap),
            "Noise": _text.table_entry(each.noise) if each.noise else "",
            "Data shift": _text.table_entry(each.data_shift, decimals=2) if has_shifts else "",
        }
        records.append(record)
    unit = names.in_unit(comparison.reviews[comparison.baseline].curves[0])
    caption = f"The gap is the root mean square distance from the baseline's curve, {unit}. "
    if any(record["Noise"] for record in records):
        caption += "Noise is the gap that grids and samples alone can make. "
    if has_shifts:
        caption += "The shift runs from 0, for one distribution, to 1, for no overlap."
    else:
        caption += "No feature's distribution differs."
    return Section("Differences", page.folded_rows(Table.of(records, caption), "row"), "side")


def _how_to_read(comparison: ComparisonData) -> Section:
    text = (
        f"Each curve is measured from the reference of {comparison.baseline}, or else shifted to "
        "its level, so compare only their shapes. Each figure has its own scale. Where features "
        "interact, other data can give one model another curve."
    )
    return Section("How to read the figures", [Text(text)], "fold")


def _methods(comparison: ComparisonData) -> Section:
    by_wording: dict[str, list[str]] = {}
    for model, review in comparison.reviews.items():
        by_wording.setdefault(" ".join(bands(review)), []).append(str(model))
    blocks: list[Block] = [
        Text(text if len(by_wording) == 1 else f"{', '.join(models)}: {text}")
        for text, models in by_wording.items()
        if text
    ]

    rows = []
    for model, feature, levels, owner in comparison.unmatched:
        lacking = comparison.baseline if owner == model else model
        named = _text.level_names([comparison.words.level(feature, level) for level in levels])
        what = _text.listed(named, _MOST_LEVELS) if levels else "its curve"
        rows.append([comparison.words.feature(feature), what, str(owner), str(lacking)])
    if rows:
        table = Table(["Feature", "Unmatched", "Is in", "But not in"], rows, is_text=True)
        blocks.append(Section("What only one side has", [table], "screen"))

    settings = [each.settings.describe() for each in comparison.reviews.values()]
    used = dict.fromkeys(name for each in settings for name in each)
    rows = [[name, *(each.get(name, _text.NO_VALUE) for each in settings)] for name in used]
    table = Table(["Setting", *map(str, comparison.reviews)], rows, is_text=True)
    return Section("Methods", [*blocks, Section("Settings", [table], "screen")])
