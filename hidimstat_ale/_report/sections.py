"""The sections that only some reviews have: directions, tied columns and groups."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from hidimstat_ale._report import card_tables, cards, page
from hidimstat_ale._report.page import Link, Table
from hidimstat_ale._results import methods, wording
from hidimstat_ale._results.directions import DirectionCheck
from hidimstat_ale._results.effects import Curve
from hidimstat_ale._results.explanation_data import ExplanationData
from hidimstat_ale._types import Array

_MOST_NAMES = 5
_MOST_GROUPS = 40


class Directions(NamedTuple):
    """The check of directions, with its verdict in words."""

    verdict: str
    all_hold: bool
    table: Table


def directions(
    checks: Sequence[DirectionCheck], features: Sequence[cards.RankedFeature]
) -> Directions:
    links = {feature.curve: feature.link for feature in features}
    names = {check: links[check.curve] for check in checks}
    if len(checks[0].curve.outputs) > 1:
        for check, link in names.items():
            output = wording.response_name(check.curve, check.output)
            names[check] = Link(f"{link.text}, on {output}", link.anchor)

    n_holding = sum(check.verdict == "holds" for check in checks)
    sentences = [f"Expected directions that hold: {n_holding:,} of {len(checks):,}."]
    for verdict, opening in [("fails", "The check fails for"), ("unknown", "No verdict for")]:
        if listed := [names[check].text for check in checks if check.verdict == verdict]:
            sentences.append(f"{opening} {wording.listed(listed, _MOST_NAMES)}.")

    rows: list[list[str | Link]] = []
    for check in checks:
        is_counted = not np.isnan(check.share_against)
        share = wording.percent(check.share_against) if is_counted else wording.NO_VALUE
        rows.append([names[check], check.expected, check.verdict, share, _reversal(check)])
    against = f"{wording.amount_name(checks[0].curve).capitalize()} moving the other way"
    header = ["Feature", "Expected", "Verdict", against, "Worst reversal of the average curve"]
    if any(check.note for check in checks):
        header.append("Note")
        rows = [[*row, check.note] for row, check in zip(rows, checks, strict=True)]
    table = Table(header, rows, is_text=True)
    return Directions(" ".join(sentences), n_holding == len(checks), table)


def _reversal(check: DirectionCheck) -> str:
    curve, reversal = check.curve, check.reversal
    if reversal is None:
        return wording.NO_VALUE if check.verdict == "unknown" else "none"
    context = curve.details.context
    if curve.kind == "categorical":
        start, end = wording.own_level_names(context.words, curve.feature, reversal.ends)
    else:
        start, end = wording.value_names(reversal.ends, are_levels=False)
    if context.link is None:
        change = f"{'up' if reversal.change > 0 else 'down'} {wording.number(abs(reversal.change))}"
    else:
        change = f"{'odds ' * (context.link == 'logit')}ratio {wording.ratio(reversal.change)}"
    return f"{change}, from {start} to {end}"


def ties(review: ExplanationData) -> Table | None:
    if not review.ties:
        return None
    rows = []
    for tie in review.ties:
        if not tie.is_applied:
            treatment = "Moved alone, onto rows that cannot exist."
            treatment += f" To mend that: {tie.remedy}" if tie.remedy else ""
        elif tie.kind == "shares":
            treatment = f"Moved together. {methods.SHARES_OVERLAP}"
        elif tie.feature is None:
            treatment = "Moved together."
        else:
            treatment = f"Moved together, as {review.context.words.feature(tie.feature)}."
        origin = "declared" if tie.is_declared else "found"
        rows.append([methods.tie_text(review, tie), origin, treatment])
    return Table(["Columns", "Tie", "Treatment"], rows, is_text=True)


def groups(review: ExplanationData) -> Table | None:
    """Give each group's size and means, which curves on one level cannot show."""
    grouped = [curve for curve in review.curves if curve.groups]
    if not grouped:
        return None
    like = grouped[0]
    parts: dict[Any, Curve] = {}  # a curve lacks the groups in which its feature is all missing
    for curve in grouped:
        for label, part in (curve.groups or {}).items():
            if label not in parts or _size(part) > 0:
                parts[label] = part
    largest = set(sorted(parts, key=lambda label: -_size(parts[label]))[:_MOST_GROUPS])
    labels = [label for label in parts if label in largest]

    sizes = [_size(parts[label]) for label in labels]
    counts = [wording.count(size) if size else wording.NO_VALUE for size in sizes]
    columns = [(wording.amount_name(like).capitalize(), counts)]
    if review.tested_share:
        observed = filter(None, (parts[label].details.observed for label in labels))
        tested = [wording.count(each.weight.sum()) for each in observed]
        columns.append(("Tested, for predicted and observed means", tested))
    means = [_means(review, parts[label]) for label in labels]
    n_outputs = len(like.outputs)
    for output in range(min(n_outputs, cards.MOST_OUTPUTS)):
        for name in means[0]:
            (entries,) = wording.number_columns(np.array([[own[name][output] for own in means]]))
            of_output = f" ({wording.output_name(like, output)})" if n_outputs > 1 else ""
            columns.append((name + of_output, entries))

    caption = f"Response: {wording.response_name(like)}."
    if review.context.link is not None and review.observed_overall is None:
        caption += page.typical_note(review)
    if len(labels) < len(parts):
        caption += f" The {len(labels)} largest of {len(parts):,} groups."
    if n_outputs > cards.MOST_OUTPUTS:
        caption += f" The first {cards.MOST_OUTPUTS} of {n_outputs:,} outputs."
    if not all(sizes):
        caption += " The saved file lacks the sizes."
    title = review.context.words.feature(like.details.by or "group")
    return card_tables.table_of(title, card_tables.group_names(like, labels), columns, caption)


def _size(group: Curve) -> float:
    """Give the weight of a group's rows; 0 where an older file has only those in the window."""
    if group.details.weight is not None:
        return group.details.weight
    if group.details.observed is not None:
        return float(group.details.observed.weight.sum())
    return float(group.counts.sum() + group.n_missing) if group.kind == "categorical" else 0.0


def _means(review: ExplanationData, group: Curve) -> dict[str, Array]:
    """Give a group's means, (outputs,), by their names."""
    explained = page.mean_prediction(review, group)
    means = group.details.observed
    if means is None:
        return {explained.name: explained.values}
    predicted = np.average(means.predicted, axis=0, weights=means.weight)
    observed = np.average(means.observed, axis=0, weights=means.weight)
    if review.context.scale in ("prediction", "probability"):
        return {"Predicted mean": predicted, "Observed mean": observed}
    return {
        explained.name: explained.values,
        "Mean probability": predicted,
        "Observed share": observed,
    }
