"""The sections of the report of one model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hidimstat_ale import _text
from hidimstat_ale._findings import Finding, find, phrases
from hidimstat_ale._findings.directions import DirectionCheck
from hidimstat_ale._findings.methods import methods
from hidimstat_ale._reading import names, summary
from hidimstat_ale._report import cards, page, tables
from hidimstat_ale._report.page import Bar, Cell, Facts, Link, Section, Table, Text
from hidimstat_ale._results.effects import Curve, Surface, beyond_rounding, overall
from hidimstat_ale._results.explanation_data import ExplanationData
from hidimstat_ale._scorecard import Scorecard

_PAIRS_DRAWN = 3

Links = Mapping[str, Link]  # by feature


def render_review(
    review: ExplanationData,
    title: str | None = None,
    notes: str | None = None,
    checks: Sequence[DirectionCheck] = (),
    scorecard: Scorecard | None = None,
    *,
    as_page: bool,
) -> str:
    prefix = page.id_prefix([review])
    findings = [each for each in find(review) if each.kind != "skipped"]  # a table lists those
    links = _links(review, findings, prefix)
    pairs = _pair_links(review, findings, prefix)
    blocks = [
        _facts(review),
        _directions(checks, links) if checks else None,
        Section("", [_findings(review, findings, links, pairs), _importance(review, links)], "row"),
        _effects(review, findings, links),
        _interactions(review, pairs),
        _groups(review),
        _rating_table(review, scorecard) if scorecard else None,
        Section("Methods", [Text(methods(review)), *_details(review)]),
    ]
    title = title or f"Review of {review.context.words.model or review.model}"
    return page.render(title, notes, filter(None, blocks), as_page=as_page)


def _links(review: ExplanationData, findings: Sequence[Finding], prefix: str) -> Links:
    """Give a card to each feature that matters, or that a finding is about."""
    named = {each.features[0] for each in findings if each.features and each.kind != "unused"}
    notable = [curve.feature for curve in review.curves if summary.is_notable(review, curve)]
    drawn = {*notable[: page.MOST_CARDS], *named, *review.observed_unused}
    features = [*(curve.feature for curve in review.curves), *review.observed_unused]
    return {
        name: Link(review.context.words.feature(name), f"{prefix}-f{at}" if name in drawn else None)
        for at, name in enumerate(features)
    }


def _pair_links(
    review: ExplanationData, findings: Sequence[Finding], prefix: str
) -> dict[Surface, Link]:
    """Give a card to the strongest pairs, if they are large enough to act on."""
    least, links = summary.least_size(review), {}
    named = [set(each.features) for each in findings if each.kind == "interaction"]
    for at, surface in enumerate(review.surfaces):
        name = " × ".join(map(review.context.words.feature, surface.features))
        is_leading = at < _PAIRS_DRAWN or set(surface.features) in named
        is_drawn = is_leading and overall(surface.strength) > least
        links[surface] = Link(name, f"{prefix}-p{at}" if is_drawn else None)
    return links


# The first screen


def _facts(review: ExplanationData) -> Facts:
    first = review.curves[0]
    facts = {
        "Response": names.response_name(first),
        "Rows": tables.rows_of(review),
    }
    if len(first.outputs) == 1:
        scope = f" (tested {_text.percent(review.tested_share)})" if review.tested_share else ""
        for label, mean in tables.means(first, review.observed_overall).items():
            facts[label + scope] = _text.number(mean[0])
    r_squared = _text.r_squared(review.r2_main)
    if _text.r_squared(review.r2_pairs) != r_squared:
        r_squared += f" ({_text.r_squared(review.r2_pairs)} with pairs)"
    return Facts(facts | {"R² of the curves for the model, not its accuracy": r_squared})


def _directions(checks: Sequence[DirectionCheck], links: Links) -> Section:
    records = []
    for check in checks:
        curve, reversal = check.curve, ""
        if check.reversal is not None:
            (span,) = phrases.spans([check.reversal])
            reversal = f"{span} {phrases.does(curve, check.output, check.reversal.size)}"
        is_counted = not np.isnan(check.share_against)
        record: dict[str, Cell] = {
            "Feature": links.get(curve.feature, curve.details.context.words.feature(curve.feature)),
            "Output": names.response_name(curve, check.output) * (len(curve.outputs) > 1),
            "Expected": check.expected,
            "Verdict": check.verdict,
            "Rows against": _text.percent(check.share_against) if is_counted else "",
            "Worst reversal of the curve": reversal,
            "Note": check.note,
        }
        records.append(record)
    n_holding = sum(check.verdict == "holds" for check in checks)
    verdict = Text(
        f"Expected directions that hold in every row: {n_holding:,} of {len(checks):,}.",
        "met" if n_holding == len(checks) else "unmet",
    )
    return Section("Directions", [verdict, replace(Table.of(records), is_text=True)])


def _findings(
    review: ExplanationData,
    findings: Sequence[Finding],
    links: Links,
    pairs: Mapping[Surface, Link],
) -> Section:
    by_pair = {frozenset(surface.features): link for surface, link in pairs.items()}

    def shown_by(finding: Finding) -> Link | None:
        if finding.kind == "interaction" and not finding.regions:
            return by_pair[frozenset(finding.features)]
        return links.get(finding.features[0]) if finding.features else None

    blocks = page.headlines([(finding, shown_by(finding)) for finding in findings])
    if review.context.no_band_note:
        blocks.append(Text("These numbers have no intervals; Methods says why.", "aside"))
    elif not summary.has_intervals(review.context):
        line = "These numbers describe one fitted model. Folds or refits would give them intervals."
        blocks.append(Text(line, "aside"))
    return Section("Findings", blocks, "main")


def _importance(review: ExplanationData, links: Links) -> Section:
    first = review.curves[0]
    records = []
    for curve in review.curves:
        importance, p_value = summary.shown_importance(review, curve), summary.p_value(curve)
        record: dict[str, Cell] = {
            "Feature": links[curve.feature],
            "": Bar(importance / (overall(first.importance) or 1)),
            "Importance": _text.number(importance),
        }
        if p_value is not None:
            record["p-value"] = _text.p_value(p_value, review.context.n_replicates)
        if curve.details.pdp_gap is not None:
            record["PDP gap"] = _text.number(beyond_rounding(curve.details.pdp_gap, curve))
        records.append(record)
    caption = f"The standard deviation of each effect over the rows, {names.in_unit(first)}."
    return Section("Importance", page.folded_rows(Table.of(records, caption), "feature"), "side")


# Figures


def _effects(review: ExplanationData, findings: Sequence[Finding], links: Links) -> Section | None:
    drawn = [curve for curve in review.curves if links[curve.feature].anchor]
    found = [cards.feature_card(review, each, links[each.feature], findings) for each in drawn]
    found += [cards.unused_card(review, name, links[name]) for name in review.observed_unused]
    if not found:
        return None
    return Section("Effects", [_how_to_read(review, drawn), *page.folded_cards(found)])


def _how_to_read(review: ExplanationData, curves: Sequence[Curve]) -> Section:
    text = (
        "A curve shows how the model's response changes with a feature, among rows that have such "
        "values. It does not show what changing the feature would do in the world. Each figure has "
        f"its own scale, and grey bars show the {names.amount_name(review.curves[0])}."
    )
    if any(curve.groups or curve.regions for curve in curves):
        text += " Subsets of the rows are drawn on one level, so compare only their shapes."
    if review.observed_overall is not None:
        text += " Observed and predicted means are no effects: other features vary along them."
    if review.surfaces:
        text += " A pair's colours show what it adds to its two curves; grey cells have no rows."
    return Section("How to read the figures", [Text(text)], "fold")


def _interactions(review: ExplanationData, pairs: Mapping[Surface, Link]) -> Section | None:
    strengths = {surface: beyond_rounding(surface.strength, surface) for surface in pairs}
    if not any(strengths.values()):
        return None
    drawn = [cards.pair_card(review, each, link) for each, link in pairs.items() if link.anchor]
    rows = [
        [link.text, _text.number(strengths[each])]
        for each, link in pairs.items()
        if not link.anchor
    ]
    blocks = page.folded_cards(drawn) or [Text("No computed pair is large enough to draw.")]
    if rows:
        table = Table(["Pair", "Strength"], rows, "Strength is on the scale of importance.")
        blocks.append(
            Section(_text.counted(len(rows), "more pair" if drawn else "pair"), [table], "screen")
        )
    return Section("Interactions", blocks)


# Sections that only some reviews have


def _groups(review: ExplanationData) -> Section | None:
    """Give each group's size and means, which curves on one level cannot show."""
    by_label: dict[Any, Curve] = {}  # a curve lacks the groups in which its feature is all missing
    for curve in review.curves:
        for label, group in (curve.groups or {}).items():
            if label not in by_label or _size(group) > _size(by_label[label]):
                by_label[label] = group
    if not by_label:
        return None
    words = review.context.words
    by = next(str(curve.details.by) for curve in review.curves if curve.groups)
    titles = _text.level_names([words.level(by, label) for label in by_label])
    amount = names.amount_name(review.curves[0]).capitalize()
    parts = []
    for title, group in zip(titles, by_label.values(), strict=True):
        observed = group.details.observed
        cells = {"Group": title, amount: _text.count(_size(group)) if _size(group) else "unknown"}
        if review.tested_share and observed is not None:
            cells["Tested, for the means"] = _text.count(observed.weight.sum())
        parts.append(tables.Rows(group, observed, cells))
    table = tables.means_table(parts)
    return Section(f"Groups by {words.column(by)}", page.folded_rows(table, "row"))


def _size(group: Curve) -> float:
    """Give the weight of a group's rows; 0 where an older file has only those in the window."""
    if group.details.weight is not None:
        return group.details.weight
    return float(group.counts.sum() + group.n_missing) if group.kind == "categorical" else 0.0


def _rating_table(review: ExplanationData, scorecard: Scorecard) -> Section:
    frame, fidelity, words = scorecard.to_frame(), scorecard.fidelity, review.context.words
    column = "factor" if "factor" in frame else "effect"
    rule = "Add the effects of a row's bands to the base"
    if column == "factor":
        result = "odds" if scorecard._data.link == "logit" else "prediction"
        rule = f"For a row's {result}, multiply the factors of its bands with the base"
    opening = (
        f"{rule}, {_rate(frame[column].iloc[0])}. On held-out rows the table follows the model "
        f"with an R² of {fidelity['r2']:.3f}; {_text.percent(fidelity['within_5_percent'])} of "
        f"its predictions are within 5% of the model's, and "
        f"{_text.percent(fidelity['within_10_percent'])} within 10%."
    )

    def of_term(term: str, bands: pd.DataFrame) -> Table:
        features = [term] if term in review.layout.columns else term.split(" × ")
        header = [" × ".join(map(words.feature, features)), "Weight", column.capitalize()]
        entries = zip(bands["band"], bands["weight"], bands[column], strict=True)
        return Table(header, [[band, _text.count(n), _rate(each)] for band, n, each in entries])

    terms = [of_term(*each) for each in frame.iloc[1:].groupby("term", sort=False)]
    return Section("Rating table", [Text(opening), Section("", terms, "columns")])


def _rate(value: float) -> str:
    """Write enough digits to compute with."""
    return _text.number(value, digits=4)


def _details(review: ExplanationData) -> Iterator[Section]:
    first, words = review.curves[0], review.context.words
    if len(first.outputs) > 1:
        table = tables.means_table([tables.Rows(first, review.observed_overall, {})])
        r_squared = map(_text.two_decimals, review.r2_main)
        rows = [[*row, r2] for row, r2 in zip(table.rows, r_squared, strict=True)]
        yield Section("Each output", [Table([*table.header, "R² of the curves"], rows)], "fold")
    parts = {
        name
        for reading in review.layout.readings.values()
        for name in reading.columns
        if reading.is_found
    }
    if skipped := {name: why for name, why in review.skipped.items() if name not in parts}:
        reasons = [[words.column(name), why] for name, why in skipped.items()]
        yield Section("Skipped", [Table(["Column", "Reason"], reasons, is_text=True)], "fold")
    settings = review.settings.describe() | {"engine": review.engine}
    table = Table(["Setting", "Value"], list(settings.items()), is_text=True)
    yield Section("Settings", [table], "screen")
