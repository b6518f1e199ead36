"""Choose what the report of a comparison says."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hidimstat_ale._plot.card import overlay_figure
from hidimstat_ale._report import facts, numbers, page
from hidimstat_ale._report.page import Bar, Card, Link, Panel, Table, listed, percent
from hidimstat_ale._results import wording
from hidimstat_ale._results.comparing.gaps import Difference, read_at_grid
from hidimstat_ale._results.comparing.lineup import ComparedFeature, Lineup, Unmatched
from hidimstat_ale._results.effects import beyond_rounding

_GAP_MATTERS = 0.05  # as a share of the greatest importance in any of the reviews
_SHIFT_MATTERS = 0.1
_MOST_NAMED = 3  # features in one sentence
_MOST_LEVELS_NAMED = 12


class Remark(NamedTuple):
    """A sentence on the first screen."""

    kind: str
    message: str


def render_comparison(
    lineup: Lineup, title: str | None, notes: str | None, *, as_page: bool
) -> str:
    reviews = lineup.reviews
    baseline, *others = reviews
    first = reviews[baseline].curves[0]
    largest = max(max(_importances(lineup, model).values()) for model in reviews) or 1.0
    links = _links(lineup, largest)
    content = {
        "title": title or f"{listed(list(map(str, others)), 4)} against {baseline}",
        "notes": notes,
        "lineup": lineup,
        "review": reviews[baseline],
        "model_table": _model_table(lineup),
        "remarks": [each for model in others for each in _remarks(lineup, model, links, largest)],
        "links": links,
        "largest": largest,
        "unit": wording.linked_name(first),
        "response": wording.response_name(first),
        "n_outputs": len(first.outputs),
        "cards": [_card(each, link, largest) for each, link in links.items() if link.anchor],
        "difference_table": _difference_table(links),
        "unmatched": [_unmatched(lineup, each) for each in lineup.unmatched],
        "settings_table": _settings_table(lineup),
    }
    return page.render("comparison.html", content, as_page=as_page)


def _importances(lineup: Lineup, model: str) -> dict[str, float]:
    curves = lineup.reviews[model].curves
    return {curve.feature: beyond_rounding(curve.importance, curve) for curve in curves}


def _links(lineup: Lineup, largest: float) -> dict[ComparedFeature, Link]:
    """Give a card to each feature that differs, or that matters and is seen not to differ."""
    prefix = page.id_prefix(lineup.reviews.values())
    words = lineup.reviews[lineup.baseline].context.words
    links = {}
    for at, feature in enumerate(lineup.features):
        importances = [beyond_rounding(each.importance, each) for each in feature.curves.values()]
        matters = max(feature.largest_gap, *importances) >= _GAP_MATTERS * largest
        has_card = (matters or feature.largest_shift >= _SHIFT_MATTERS) and at < page.MOST_CARDS
        anchor = f"{prefix}-feature{at}" if has_card else None
        links[feature] = Link(words.feature(feature.name), anchor)
    return links


def _remarks(
    lineup: Lineup, model: str, links: Mapping[ComparedFeature, Link], largest: float
) -> Iterator[tuple[Remark, list[Link]]]:
    found = {links[each]: each.differences[model] for each in links if model in each.differences}
    gaps = {link: each.effect_gap for link, each in found.items() if each.obstacle is None}
    shifts = {link: each.data_shift for link, each in found.items() if each.data_shift >= 0}
    both = f"{model} and {lineup.baseline}"

    if wide := _largest_first(gaps, _GAP_MATTERS * largest):
        named = listed(
            [f"{link.text} ({wording.number(gaps[link])})" for link in wide], _MOST_NAMED
        )
        message = f"The curves of {both} differ most for {named}"
        message += f"; the greatest importance is {wording.number(largest)}."
        yield Remark("effects", message), wide[:_MOST_NAMED]
    elif gaps:
        message = f"The curves of {both} are alike where they overlap: no gap reaches "
        yield Remark("effects", f"{message}{_GAP_MATTERS:.0%} of the greatest importance."), []

    if moved := _largest_first(shifts, _SHIFT_MATTERS):
        named = listed([f"{link.text} ({shifts[link]:.2f})" for link in moved], _MOST_NAMED)
        yield Remark("data", f"The data of {both} differ most in {named}."), moved[:_MOST_NAMED]
    elif shifts:
        message = f"The data of {both} are alike, feature by feature: "
        yield Remark("data", f"{message}the largest shift is {max(shifts.values()):.2f}."), []

    if blocked := [link for link, each in found.items() if each.obstacle is not None]:
        named = listed([link.text for link in blocked], _MOST_NAMED)
        message = f"The curves of {both} cannot be compared for {named}."
        yield Remark("not compared", message), blocked[:_MOST_NAMED]
    for message in _unmatched_in_brief(lineup, model):
        yield Remark("unmatched", message), []


def _largest_first(sizes: Mapping[Link, float], least: float) -> list[Link]:
    return sorted((link for link in sizes if sizes[link] >= least), key=lambda link: -sizes[link])


def _unmatched_in_brief(lineup: Lineup, model: str) -> Iterator[str]:
    name_of = lineup.reviews[model].context.words.feature
    unmatched = [each for each in lineup.unmatched if each.model == model]
    for owner, lacking in ((lineup.baseline, model), (model, lineup.baseline)):
        importances = _importances(lineup, owner)
        names = [
            f"{name_of(each.feature)} (importance {wording.number(importances[each.feature])})"
            for each in unmatched
            if each.only_in == owner and not each.levels
        ]
        if names:
            yield f"{owner} has a curve for {listed(names, _MOST_NAMED)}, and {lacking} has none."
    if names := list(dict.fromkeys(name_of(each.feature) for each in unmatched if each.levels)):
        yield (
            f"Only one of {model} and {lineup.baseline} has certain levels or missing values of "
            f"{listed(names, _MOST_NAMED)}."
        )


def _unmatched(lineup: Lineup, unmatched: Unmatched) -> tuple[str, str]:
    """Name a feature, and say what one side lacks of it."""
    model, feature, levels, owner = unmatched
    lacking = lineup.reviews[lineup.baseline if owner == model else model]
    sides = f"in {owner} but not in {lineup.baseline if owner == model else model}"
    if levels:
        sentence = f"{listed(wording.level_names(levels), _MOST_LEVELS_NAMED)}: {sides}."
    elif feature in lacking.skipped:
        sentence = f"Explained {sides}, where {lacking.skipped[feature]}."
    else:
        sentence = f"Explained {sides}."
    return lacking.context.words.feature(feature), sentence


def _card(feature: ComparedFeature, link: Link, largest: float) -> Card:
    assert link.anchor is not None
    base = next(iter(feature.curves.values()))
    output = feature.widest_output
    labelled = {str(model): curve for model, curve in feature.curves.items()}
    svg = overlay_figure(labelled, f"{link.anchor}-effect", output=output)
    importance = beyond_rounding(base.importance, base)
    bars = [Bar("Baseline's importance", importance, importance / largest)]
    if len(feature.curves) > 1:
        label = "Gap" if len(feature.curves) == 2 else "Largest gap"
        bars.append(Bar(label, feature.largest_gap, feature.largest_gap / largest))
    amount = wording.amount_name(base)
    sentences = [_sentence(model, each, amount) for model, each in feature.differences.items()]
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
        f"{model}: a gap of {wording.number(difference.effect_gap)} over "
        f"{percent(difference.coverage)} of the baseline's {amount}, "
        f"and a data shift of {difference.data_shift:.2f}."
    )
    if difference.missing_gap > 0:
        sentence += f" For missing values the gap is {wording.number(difference.missing_gap)}."
    return sentence


def _effect_table(feature: ComparedFeature, title: str, output: int) -> Table:
    base = next(iter(feature.curves.values()))
    points = numbers.listed_points(base)
    effects = [read_at_grid(curve, base)[points, output] for curve in feature.curves.values()]
    entries = numbers.effect_entries(np.array(effects), base)
    columns = list(zip(map(str, feature.curves), entries, strict=True))
    caption = f"{wording.effect_label(base, output)}. {numbers.selection_note(base, points)}"
    names = numbers.value_names(base.grid[points], has_missing=False)
    return numbers.table_of(title, names, columns, caption)


def _model_table(lineup: Lineup) -> Table:
    mean_name, _ = facts.mean_prediction(lineup.reviews[lineup.baseline])
    rows = []
    for model, review in lineup.reviews.items():
        _, means = facts.mean_prediction(review)
        row = [
            f"{model} (baseline)" if model == lineup.baseline else str(model),
            page.model_name(review),
            f"{review.n_rows:,}" + (", weighted" if review.context.is_weighted else ""),
            listed(list(map(wording.number, means)), 6),
            facts.r_squared(review.r2_main),
        ]
        rows.append(row)
    return Table(["Name", "Model", "Rows", mean_name, "R², main effects"], rows)


def _difference_table(links: Mapping[ComparedFeature, Link]) -> Table:
    rows: list[Sequence[str | Link]] = []
    for feature, link in links.items():
        for model, difference in feature.differences.items():
            gap, shift = difference.effect_gap, difference.data_shift
            row = [
                str(model),
                numbers.NO_VALUE if math.isnan(gap) else wording.number(gap),
                percent(difference.coverage),
                numbers.NO_VALUE if math.isnan(shift) else f"{shift:.2f}",
            ]
            rows.append([link, *row])
    return Table(["Feature", "Model", "Effect gap", "Baseline covered", "Data shift"], rows)


def _settings_table(lineup: Lineup) -> Table:
    settings = [facts.settings(review) for review in lineup.reviews.values()]
    names = dict.fromkeys(name for each in settings for name in each)
    rows = [[name, *(each.get(name, numbers.NO_VALUE) for each in settings)] for name in names]
    return Table(["Setting", *map(str, lineup.reviews)], rows, is_text=True)
