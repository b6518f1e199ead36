"""Choose what the report of a comparison says."""

from collections.abc import Mapping, Sequence

import numpy as np

from hidimstat_ale._comparing.gaps import Difference, read_at_grid
from hidimstat_ale._comparing.lineup import ComparedFeature, ComparisonData
from hidimstat_ale._plot.card import overlay_figure
from hidimstat_ale._report import facts, numbers, page, remarks
from hidimstat_ale._report.page import Bar, Card, Link, Panel, Table
from hidimstat_ale._results import wording
from hidimstat_ale._results.effects import beyond_rounding

_MOST_MEANS = 6


def render_comparison(
    lineup: ComparisonData, title: str | None, notes: str | None, *, as_page: bool
) -> str:
    reviews = lineup.reviews
    baseline, *others = reviews
    first = reviews[baseline].curves[0]
    largest = lineup.largest_importance or 1.0
    links = _links(lineup, largest)
    content = {
        "title": title or f"{wording.listed(list(map(str, others)), 4)} against {baseline}",
        "notes": notes,
        "lineup": lineup,
        "review": reviews[baseline],
        "model_table": _model_table(lineup),
        "remarks": [each for model in others for each in remarks.about(lineup, model, links)],
        "links": links,
        "largest": largest,
        "unit": wording.linked_name(first),
        "n_outputs": len(first.outputs),
        "cards": [_card(lineup, each, link) for each, link in links.items() if link.anchor],
        "difference_table": _difference_table(links),
        "unmatched": [remarks.unmatched(lineup, each) for each in lineup.unmatched],
        "settings_table": _settings_table(lineup),
    }
    return page.render("comparison.html", content, as_page=as_page)


def _links(lineup: ComparisonData, largest: float) -> dict[ComparedFeature, Link]:
    """Give a card to each feature that differs, or that matters and is seen not to differ."""
    prefix = page.id_prefix(lineup.reviews.values())
    words = lineup.reviews[lineup.baseline].context.words
    links = {}
    for at, feature in enumerate(lineup.features):
        importances = [beyond_rounding(each.importance, each) for each in feature.curves.values()]
        matters = max(feature.largest_gap, *importances) >= remarks.GAP_MATTERS * largest
        has_moved = feature.largest_shift >= remarks.SHIFT_MATTERS
        has_card = (matters or has_moved) and at < page.MOST_CARDS
        anchor = f"{prefix}-feature{at}" if has_card else None
        links[feature] = Link(words.feature(feature.name), anchor)
    return links


def _card(lineup: ComparisonData, feature: ComparedFeature, link: Link) -> Card:
    assert link.anchor is not None
    largest = lineup.largest_importance or 1.0
    base = next(iter(feature.curves.values()))
    output = feature.widest_output
    labelled = {str(model): feature.curves.get(model) for model in lineup.reviews}
    svg = overlay_figure(labelled, f"{link.anchor}-effect", output=output)
    importance = beyond_rounding(base.importance, base)
    bars = [Bar("Baseline's importance", importance, importance / largest)]
    if len(feature.curves) > 1:
        label = "Gap" if len(feature.curves) == 2 else "Largest gap"
        bars.append(Bar(label, feature.largest_gap, feature.largest_gap / largest))
    amount = wording.amount_name(base)
    sentences = [_sentence(model, each, amount) for model, each in feature.differences.items()]
    if feature.has_other_orders:
        sentences.append("Part of the gap may come from another order of the levels.")
    return Card(
        anchor=link.anchor,
        title=link.text,
        bars=bars,
        sentence=" ".join(sentences),
        panels=[Panel("Effects, on the baseline's level", svg)],
        tables=[_effect_table(feature, link.text, output)],
    )


def _sentence(model: str, difference: Difference, amount: str) -> str:
    if difference.obstacle is not None:
        return f"{model} is not drawn: {difference.obstacle}."
    sentence = (
        f"{model}: a gap of {wording.number(difference.effect_gap)} on "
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
    points = numbers.listed_points(base)
    effects = [read_at_grid(curve, base)[points, output] for curve in feature.curves.values()]
    entries = numbers.effect_entries(np.array(effects), base)
    columns = list(zip(map(str, feature.curves), entries, strict=True))
    caption = f"{wording.effect_label(base, output)}. {numbers.selection_note(base, points)}"
    names = wording.grid_names(base, points)
    return numbers.table_of(title, names, columns, caption)


def _model_table(lineup: ComparisonData) -> Table:
    baseline = lineup.reviews[lineup.baseline]
    mean_name, _ = facts.mean_prediction(baseline)
    first = baseline.curves[0]
    caption = f"Response: {wording.response_name(first)}"
    if len(first.outputs) > 1:
        names = [wording.output_name(first, at) for at in range(len(first.outputs))]
        caption += f", for {wording.listed(names, _MOST_MEANS)}"
    rows = []
    for model, review in lineup.reviews.items():
        _, means = facts.mean_prediction(review)
        row = [
            f"{model} (baseline)" if model == lineup.baseline else str(model),
            page.model_name(review),
            f"{review.n_rows:,}" + (", weighted" if review.context.is_weighted else ""),
            wording.listed(list(map(wording.number, means)), _MOST_MEANS),
            wording.r_squared(review.r2_main),
        ]
        rows.append(row)
    return Table(
        ["Name", "Model", "Rows", mean_name, "Variance shown (R², not accuracy)"], rows, caption
    )


def _difference_table(links: Mapping[ComparedFeature, Link]) -> Table:
    rows: list[Sequence[str | Link]] = []
    for feature, link in links.items():
        for model, difference in feature.differences.items():
            gap, shift = difference.effect_gap, difference.data_shift
            row = [
                str(model),
                wording.table_entry(gap),
                wording.percent(difference.coverage),
                wording.table_entry(shift, decimals=2),
            ]
            rows.append([link, *row])
    return Table(["Feature", "Model", "Effect gap", "Baseline covered", "Data shift"], rows)


def _settings_table(lineup: ComparisonData) -> Table:
    settings = [facts.settings(review) for review in lineup.reviews.values()]
    names = dict.fromkeys(name for each in settings for name in each)
    rows = [[name, *(each.get(name, wording.NO_VALUE) for each in settings)] for name in names]
    return Table(["Setting", *map(str, lineup.reviews)], rows, is_text=True)
