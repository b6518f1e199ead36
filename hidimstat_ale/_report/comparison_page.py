"""Choose what the report of a comparison says."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from hidimstat_ale import _panels
from hidimstat_ale._comparing.differences import Difference, read_at_grid
from hidimstat_ale._comparing.shared_features import ComparedFeature, ComparisonData, Unmatched
from hidimstat_ale._comparing.statements import (
    GAP_MATTERS,
    SHIFT_MATTERS,
    level_listing,
    statements,
)
from hidimstat_ale._plot.svg import CARD, to_svg
from hidimstat_ale._report import card_tables, page
from hidimstat_ale._report.page import Bar, Card, Link, LinkedFinding, Panel, Table
from hidimstat_ale._results import wording
from hidimstat_ale._results.effects import beyond_rounding

_MOST_MEANS = 6
_MOST_LEVELS_NAMED = 12


def render_comparison(
    comparison: ComparisonData, title: str | None, notes: str | None, *, as_page: bool
) -> str:
    reviews = comparison.reviews
    baseline, *others = reviews
    first = reviews[baseline].curves[0]
    largest = comparison.largest_importance or 1.0
    links = _links(comparison, largest)
    by_name = {feature.name: link for feature, link in links.items()}
    findings = []
    for each in statements(comparison):
        cards = [by_name[name] for name in each.features if name in by_name]
        findings.append(LinkedFinding(each.kind, each.message, cards))
    content = {
        "title": title or f"{wording.listed(list(map(str, others)), 4)} against {baseline}",
        "notes": notes,
        "comparison": comparison,
        "review": reviews[baseline],
        "model_table": _model_table(comparison),
        "findings": findings,
        "links": links,
        "largest": largest,
        "marks": {each: _mark(each, largest) for each in links},
        "unit": wording.linked_name(first),
        "n_outputs": len(first.outputs),
        "cards": [_card(comparison, each, link) for each, link in links.items() if link.anchor],
        "difference_table": _difference_table(links),
        "unmatched": [_unmatched_in_full(comparison, each) for each in comparison.unmatched],
        "settings_table": _settings_table(comparison),
    }
    return page.render("comparison.html", content, as_page=as_page)


def _links(comparison: ComparisonData, largest: float) -> dict[ComparedFeature, Link]:
    """Give a card to each feature that differs, or that matters and is seen not to differ."""
    prefix = page.id_prefix(comparison.reviews.values())
    links = {}
    for at, feature in enumerate(comparison.features):
        importances = [beyond_rounding(each.importance, each) for each in feature.curves.values()]
        matters = max(feature.largest_gap, *importances) >= GAP_MATTERS * largest
        has_moved = feature.largest_shift >= SHIFT_MATTERS
        has_card = (matters or has_moved) and at < page.MOST_CARDS
        anchor = f"{prefix}-feature{at}" if has_card else None
        links[feature] = Link(comparison.words.feature(feature.name), anchor)
    return links


def _mark(feature: ComparedFeature, largest: float) -> str:
    """Say in a word why a feature's largest gap is not to be taken at face value."""
    if feature.is_tied:
        return "tied"
    gap = feature.largest_gap
    is_within = any(
        each.effect_gap == gap <= each.roughness for each in feature.differences.values()
    )
    return "grids" if is_within and gap > GAP_MATTERS * largest else ""


def _model_table(comparison: ComparisonData) -> Table:
    baseline = comparison.reviews[comparison.baseline]
    are_known = all(page.plain_mean(each) is not None for each in comparison.reviews.values())
    mean_name = "Mean" if are_known else page.mean_prediction(baseline).name
    first = baseline.curves[0]
    caption = f"Response: {wording.response_name(first)}"
    if len(first.outputs) > 1:
        names = [wording.output_name(first, at) for at in range(len(first.outputs))]
        caption += f", for {wording.listed(names, _MOST_MEANS)}"
    if not are_known:
        caption += f".{page.typical_note(baseline)}"
    rows = []
    for model, review in comparison.reviews.items():
        means = page.plain_mean(review) if are_known else page.mean_prediction(review).values
        assert means is not None
        row = [
            f"{model} (baseline)" if model == comparison.baseline else str(model),
            page.model_name(review),
            f"{review.n_rows:,}" + (", weighted" if review.context.is_weighted else ""),
            wording.listed(list(map(wording.number, means)), _MOST_MEANS),
            wording.r_squared(review.r2_main),
        ]
        rows.append(row)
    return Table(
        ["Name", "Model", "Rows", mean_name, "Variance shown (R², not accuracy)"], rows, caption
    )


# Cards


def feature_panel(
    comparison: ComparisonData, feature: ComparedFeature, view: _panels.View
) -> _panels.Panel:
    """Tabulate the curves that can be compared with the baseline's."""
    differences = feature.differences.items()
    shifts = {str(model): each.shift for model, each in differences if each.shift is not None}
    curves = {}
    for model, review in comparison.reviews.items():
        is_drawn = model == comparison.baseline or str(model) in shifts
        own = (curve for curve in review.curves if is_drawn and curve.feature == feature.name)
        curves[str(model)] = next(own, None)
    return _panels.compared_panel(curves, shifts, view)


def _card(comparison: ComparisonData, feature: ComparedFeature, link: Link) -> Card:
    assert link.anchor is not None
    largest = comparison.largest_importance or 1.0
    base = next(iter(feature.curves.values()))
    output = feature.widest_output
    panel = feature_panel(comparison, feature, replace(CARD, output=output))
    svg = to_svg(panel, f"{link.anchor}-effect")
    importance = beyond_rounding(base.importance, base)
    bars = [Bar("Baseline's importance", importance, importance / largest)]
    if len(feature.curves) > 1:
        label = "Gap" if len(feature.curves) == 2 else "Largest gap"
        bars.append(Bar(label, feature.largest_gap, feature.largest_gap / largest))
    return Card(
        anchor=link.anchor,
        title=link.text,
        bars=[] if feature.is_tied else bars,
        sentence=" ".join(_sentences(feature, GAP_MATTERS * largest)),
        panels=[Panel(_caption(feature), svg)],
        tables=[] if feature.is_tied else [_effect_table(feature, link.text, output)],
    )


def _caption(feature: ComparedFeature) -> str:
    if feature.is_tied:
        return "Curves of a tied column, which are not changes in real predictions"
    base = next(iter(feature.curves.values()))
    if base.details.reference is None:
        return "Effects, on the baseline's level"
    (reference,) = wording.grid_names(base, [base.details.reference])
    caption = f"Each model's own effect, against {reference}"
    lacking = [
        str(model)
        for model, each in feature.differences.items()
        if each.obstacle is None and not each.is_at_reference
    ]
    if lacking:
        caption += f", but for {wording.listed(lacking, 3)}: shifted to the baseline's level"
    return caption


def _sentences(feature: ComparedFeature, least: float) -> list[str]:
    """Describe the widest gap, and say who is not drawn. The details have the other gaps."""
    sentences = []
    drawn = {model: each for model, each in feature.differences.items() if each.obstacle is None}
    if feature.is_tied:
        sentences.append("It was moved without the columns that are tied to it.")
    elif drawn:
        model = max(drawn, key=lambda model: drawn[model].effect_gap)
        widest = drawn[model]
        subject = str(model) if len(drawn) == 1 else f"Furthest from the baseline is {model}"
        amount = wording.amount_name(next(iter(feature.curves.values())))
        sentences.append(_sentence(subject, widest, amount))
        if least < widest.effect_gap <= widest.roughness:
            roughness = wording.number(widest.roughness)
            sentences.append(f"Different grids alone can make a gap of about {roughness}.")
        if widest.effect_gap and widest.has_other_order:
            sentences.append("Part of the gap may come from another order of the levels.")
    for model, each in feature.differences.items():
        if each.obstacle is not None:
            sentences.append(f"{model} is not drawn: {each.obstacle}.")
    return sentences


def _sentence(subject: str, difference: Difference, amount: str) -> str:
    sentence = (
        f"{subject}: a gap of {wording.number(difference.effect_gap)} on "
        f"{wording.percent(difference.coverage)} of the baseline's {amount}, "
        f"and a data shift of {wording.two_decimals(difference.data_shift)}."
    )
    if any(difference.missing_shares):
        before, after = map(wording.percent, difference.missing_shares)
        sentence += f" Missing: {after}, against {before}"
        if difference.missing_gap > 0:
            sentence += f", with a gap of {wording.number(difference.missing_gap)}"
        sentence += "."
    return sentence


def _effect_table(feature: ComparedFeature, title: str, output: int) -> Table:
    base = next(iter(feature.curves.values()))
    points = card_tables.listed_points(base)
    effects = [read_at_grid(curve, base)[points, output] for curve in feature.curves.values()]
    entries = card_tables.effect_entries(np.array(effects), base)
    columns = list(zip(map(str, feature.curves), entries, strict=True))
    caption = f"{wording.effect_label(base, output)}. {card_tables.selection_note(base, points)}"
    names = wording.grid_names(base, points)
    return card_tables.table_of(title, names, columns, caption)


# Details


def _difference_table(links: Mapping[ComparedFeature, Link]) -> Table:
    rows: list[Sequence[str | Link]] = []
    for feature, link in links.items():
        for model, difference in feature.differences.items():
            gap, shift = difference.effect_gap, difference.data_shift
            has_roughness = difference.is_roughness_known and difference.obstacle is None
            row = [
                str(model),
                wording.table_entry(gap) + (" (tied)" if difference.is_tied else ""),
                wording.table_entry(difference.roughness if has_roughness else np.nan),
                wording.percent(difference.coverage),
                wording.table_entry(shift, decimals=2),
            ]
            rows.append([link, *row])
    header = ["Feature", "Model", "Effect gap", "From grids", "Baseline covered", "Data shift"]
    return Table(header, rows)


def _unmatched_in_full(comparison: ComparisonData, entry: Unmatched) -> tuple[str, str]:
    """Name a feature, and say what one side lacks of it."""
    feature, levels, owner = entry.feature, entry.levels, entry.only_in
    lacking = entry.lacking(comparison.baseline)
    review = comparison.reviews[lacking]
    sides = f"in {owner} but not in {lacking}"
    if levels:
        names = level_listing(comparison, feature, levels, _MOST_LEVELS_NAMED)
        sentence = f"{names}: {sides}."
    elif feature in review.skipped:
        sentence = f"Explained {sides}, where {review.skipped[feature]}."
    elif any(tie.is_applied and feature in tie.columns for tie in review.ties or ()):
        sentence = f"Explained {sides}, where it moves with the columns that are tied to it."
    else:
        sentence = f"Explained {sides}."
    return review.context.words.feature(feature), sentence


def _settings_table(comparison: ComparisonData) -> Table:
    settings = [page.settings(review) for review in comparison.reviews.values()]
    names = dict.fromkeys(name for each in settings for name in each)
    rows = [[name, *(each.get(name, wording.NO_VALUE) for each in settings)] for name in names]
    return Table(["Setting", *map(str, comparison.reviews)], rows, is_text=True)
