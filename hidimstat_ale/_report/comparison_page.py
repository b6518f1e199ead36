"""Choose what the report of a comparison says."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from hidimstat_ale._comparing.differences import Difference, read_at_grid
from hidimstat_ale._comparing.shared_features import ComparedFeature, ComparisonData, Unmatched
from hidimstat_ale._plot.report_figures import overlay_figure
from hidimstat_ale._report import card_tables, page
from hidimstat_ale._report.page import Bar, Card, Link, LinkedFinding, Panel, Table
from hidimstat_ale._results import wording
from hidimstat_ale._results.effects import beyond_rounding

_MOST_MEANS = 6
_GAP_MATTERS = 0.05  # as a share of the greatest importance in any of the reviews
_SHIFT_MATTERS = 0.1
_MISSING_MATTERS = 0.05  # a change in the share of missing values
_MOST_NAMED = 3  # features in one sentence
_MOST_LEVELS_NAMED = 12


def render_comparison(
    comparison: ComparisonData, title: str | None, notes: str | None, *, as_page: bool
) -> str:
    reviews = comparison.reviews
    baseline, *others = reviews
    first = reviews[baseline].curves[0]
    largest = comparison.largest_importance or 1.0
    links = _links(comparison, largest)
    findings: list[LinkedFinding] = []
    for model in others:
        findings += _findings(comparison, model, links)
    content = {
        "title": title or f"{wording.listed(list(map(str, others)), 4)} against {baseline}",
        "notes": notes,
        "comparison": comparison,
        "review": reviews[baseline],
        "model_table": _model_table(comparison),
        "findings": findings,
        "links": links,
        "largest": largest,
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
    words = comparison.reviews[comparison.baseline].context.words
    links = {}
    for at, feature in enumerate(comparison.features):
        importances = [beyond_rounding(each.importance, each) for each in feature.curves.values()]
        matters = max(feature.largest_gap, *importances) >= _GAP_MATTERS * largest
        has_moved = feature.largest_shift >= _SHIFT_MATTERS
        has_card = (matters or has_moved) and at < page.MOST_CARDS
        anchor = f"{prefix}-feature{at}" if has_card else None
        links[feature] = Link(words.feature(feature.name), anchor)
    return links


def _model_table(comparison: ComparisonData) -> Table:
    baseline = comparison.reviews[comparison.baseline]
    mean_name = page.mean_prediction(baseline).name
    first = baseline.curves[0]
    caption = f"Response: {wording.response_name(first)}"
    if len(first.outputs) > 1:
        names = [wording.output_name(first, at) for at in range(len(first.outputs))]
        caption += f", for {wording.listed(names, _MOST_MEANS)}"
    rows = []
    for model, review in comparison.reviews.items():
        means = page.mean_prediction(review).values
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


# Findings


def _findings(
    comparison: ComparisonData, model: str, links: Mapping[ComparedFeature, Link]
) -> Iterator[LinkedFinding]:
    """Say how one model differs from the baseline, and what the measures could not see."""
    found = {
        link: feature.differences[model]
        for feature, link in links.items()
        if model in feature.differences
    }
    both = f"{model} and {comparison.baseline}"
    yield from _on_effects(found, both, comparison.largest_importance)
    yield from _on_data(found, both)

    least = _GAP_MATTERS * comparison.largest_importance
    reordered = [
        link
        for feature, link in links.items()
        if link in found and feature.has_other_orders and found[link].effect_gap > least
    ]
    if reordered:
        start = f"{both} step through the levels in other orders, which alone can make a gap, for"
        yield _naming("order", start, reordered)

    blocked = [link for link, difference in found.items() if difference.obstacle is not None]
    if blocked:
        yield _naming("no overlap", f"The curves of {both} cannot be compared for", blocked)

    one_sided = _tails(comparison, model) ^ _tails(comparison, comparison.baseline)
    cut_off = [
        link
        for feature, link in links.items()
        if feature.name in one_sided and model in feature.curves
    ]
    if cut_off:
        start = f"One of {both} has much of its effect beyond the range that the gap covers, for"
        yield _naming("tail", start, cut_off)

    for message in _unmatched_in_brief(comparison, model):
        yield LinkedFinding("unmatched", message)


def _on_effects(
    found: Mapping[Link, Difference], both: str, largest: float
) -> Iterator[LinkedFinding]:
    gaps = {link: each.effect_gap for link, each in found.items() if each.obstacle is None}
    least = _GAP_MATTERS * largest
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
            f"no gap exceeds {_GAP_MATTERS:.0%} of the greatest importance."
        )
        yield LinkedFinding("effects", message)

    # As a root mean square over all rows, like the gap between the curves.
    over_rows = {
        link: each.missing_gap * math.sqrt(max(each.missing_shares)) for link, each in found.items()
    }
    if wide := _largest_first(over_rows, least):
        sizes = {link: f"by {wording.number(found[link].missing_gap)}" for link in wide}
        start = f"Between {both}, the effect of a missing value differs for"
        yield _naming("effects", start, wide, sizes)


def _on_data(found: Mapping[Link, Difference], both: str) -> Iterator[LinkedFinding]:
    shifts = {link: each.data_shift for link, each in found.items() if each.data_shift >= 0}
    shares = {link: each.missing_shares for link, each in found.items()}
    changes = {link: abs(after - before) for link, (before, after) in shares.items()}
    emptied = _largest_first(changes, _MISSING_MATTERS)
    if moved := _largest_first(shifts, _SHIFT_MATTERS):
        sizes = {link: wording.two_decimals(shifts[link]) for link in moved}
        yield _naming("data", f"The data of {both} differ most in", moved, sizes)
    elif shifts and not emptied:
        message = (
            f"The data of {both} are alike, feature by feature: "
            f"the largest shift is {wording.two_decimals(max(shifts.values()))}."
        )
        yield LinkedFinding("data", message)
    if emptied:
        sizes = {}
        for link in emptied:
            before, after = map(wording.percent, shares[link])
            sizes[link] = f"{after} against {before}"
        start = f"The data of {both} differ in the share of missing values of"
        yield _naming("data", start, emptied, sizes)


def _largest_first(sizes: Mapping[Link, float], least: float) -> list[Link]:
    return sorted((link for link in sizes if sizes[link] > least), key=lambda link: -sizes[link])


def _naming(
    kind: str, start: str, links: list[Link], sizes: Mapping[Link, str] | None = None
) -> LinkedFinding:
    """End a sentence with the first of these features."""
    names = [f"{link.text} ({sizes[link]})" if sizes else link.text for link in links]
    message = f"{start} {wording.listed(names, _MOST_NAMED)}."
    return LinkedFinding(kind, message, links[:_MOST_NAMED])


def _tails(comparison: ComparisonData, model: str) -> set[str]:
    return {curve.feature for curve in comparison.reviews[model].curves if curve.details.tail}


def _unmatched_in_brief(comparison: ComparisonData, model: str) -> Iterator[str]:
    name_of = comparison.reviews[model].context.words.feature
    for owner, lacking in ((comparison.baseline, model), (model, comparison.baseline)):
        curves = {curve.feature: curve for curve in comparison.reviews[owner].curves}
        features, levels = [], []
        for each in comparison.unmatched:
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
            named = "; ".join(levels[:_MOST_NAMED])
            if len(levels) > _MOST_NAMED:
                named += "; and more"
            yield f"In the data of {owner} but not of {lacking}: {named}."


# Cards


def _card(comparison: ComparisonData, feature: ComparedFeature, link: Link) -> Card:
    assert link.anchor is not None
    largest = comparison.largest_importance or 1.0
    base = next(iter(feature.curves.values()))
    output = feature.widest_output
    labelled = {str(model): feature.curves.get(model) for model in comparison.reviews}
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
            row = [
                str(model),
                wording.table_entry(gap),
                wording.percent(difference.coverage),
                wording.table_entry(shift, decimals=2),
            ]
            rows.append([link, *row])
    return Table(["Feature", "Model", "Effect gap", "Baseline covered", "Data shift"], rows)


def _unmatched_in_full(comparison: ComparisonData, entry: Unmatched) -> tuple[str, str]:
    """Name a feature, and say what one side lacks of it."""
    feature, levels, owner = entry.feature, entry.levels, entry.only_in
    lacking = comparison.baseline if owner == entry.model else entry.model
    review = comparison.reviews[lacking]
    sides = f"in {owner} but not in {lacking}"
    if levels:
        names = wording.listed(wording.level_names(levels), _MOST_LEVELS_NAMED)
        sentence = f"{names}: {sides}."
    elif feature in review.skipped:
        sentence = f"Explained {sides}, where {review.skipped[feature]}."
    else:
        sentence = f"Explained {sides}."
    return review.context.words.feature(feature), sentence


def _settings_table(comparison: ComparisonData) -> Table:
    settings = [page.settings(review) for review in comparison.reviews.values()]
    names = dict.fromkeys(name for each in settings for name in each)
    rows = [[name, *(each.get(name, wording.NO_VALUE) for each in settings)] for name in names]
    return Table(["Setting", *map(str, comparison.reviews)], rows, is_text=True)
