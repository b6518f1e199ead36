"""Choose what the report of one model says."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from hidimstat_ale._findings import KINDS, Finding, find
from hidimstat_ale._findings.caveats import wide_pdp_gaps
from hidimstat_ale._findings.stability import folds_agree
from hidimstat_ale._report import card_tables, cards, page, sections
from hidimstat_ale._report.cards import RankedFeature
from hidimstat_ale._report.page import Link, LinkedFinding, Mean, Table
from hidimstat_ale._results import methods, summary, wording
from hidimstat_ale._results.directions import DirectionCheck
from hidimstat_ale._results.effects import Curve, Surface, beyond_rounding
from hidimstat_ale._results.explanation_data import TIED, ExplanationData

_FINDINGS_LENGTH = 1_200  # letters on the first screen; a finding takes a line's worth more
_LINE = 50
_MOST_LINKS = 5  # from one finding
_PAIRS_DRAWN = 4  # and any more that a finding names
_PAIR_MATTERS = 0.02  # as a share of the greatest importance


def render_review(
    review: ExplanationData,
    title: str | None,
    notes: str | None,
    checks: Sequence[DirectionCheck],
    *,
    as_page: bool,
) -> str:
    """Fill review.html. Each section of it has a function here that gives its content."""
    prefix = page.id_prefix([review])
    findings = find(review)
    features = cards.rank(review, findings, prefix)
    largest = max(feature.size for feature in features) or 1.0
    pairs = _pair_links(review, findings, largest, prefix)
    unused_anchor = f"{prefix}-unused"
    content = {
        "title": title or f"{page.model_name(review)}: what drives its predictions",
        "notes": notes,
        "review": review,
        "n_outputs": len(review.curves[0].outputs),
        "unused_anchor": unused_anchor,
        "facts": _facts(review),
        "directions": sections.directions(checks, features) if checks else None,
        "ties": sections.ties(review),
        "groups": sections.groups(review),
        "methods": methods.methods(review),
        "refits_differ": methods.REFITS_DIFFER * (review.context.refits_resemble_model is False),
        **_findings_section(review, findings, features, pairs, unused_anchor),
        **_importance_section(review, features, largest),
        **_effects_section(review, features, largest),
        **_interactions_section(review, pairs, largest),
        **_details_section(review, findings, features, pairs),
    }
    return page.render("review.html", content, as_page=as_page)


# The head: the model, its data and its response


class Fact(NamedTuple):
    """An entry at the head of a report."""

    label: str
    value: str
    remark: str


def _facts(review: ExplanationData) -> list[Fact]:
    kind_of_model = review.model if review.context.words.model else ""
    return [
        Fact("Model", page.model_name(review), kind_of_model),
        Fact("Data", wording.counted(review.n_rows, "row"), _about_data(review)),
        Fact("Response", wording.response_name(review.curves[0]), _about_response(review)),
        _coverage(review),
    ]


def _about_data(review: ExplanationData) -> str:
    settings = review.settings
    parts = [wording.counted(review.n_features, "feature")]
    if len(review.curves) < review.n_features:
        parts[0] += f", {len(review.curves):,} explained"
    if review.context.is_weighted:
        parts.append("weighted")
    if settings.n_clusters is not None:
        parts.append(wording.counted(settings.n_clusters, "cluster"))
    if settings.subsample == review.n_rows:
        parts.append("a sample")
    return "; ".join(parts)


def _about_response(review: ExplanationData) -> str:
    outputs = review.curves[0].outputs
    if len(outputs) > 1:
        is_class = review.context.scale != "prediction"
        return f"{len(outputs):,} {'classes' if is_class else 'outputs'}"
    parts = [f"{mean.name.lower()}: {wording.number(mean.values[0])}" for mean in _means(review)]
    if review.tested_share and len(parts) > 1:
        parts.append(f"both of the tested {wording.percent(review.tested_share)}")
    return "; ".join(parts)


def _means(review: ExplanationData) -> list[Mean]:
    """List the means of the response that are known."""
    overall = review.observed_overall  # of a classifier's probability, whatever its response is
    if overall is not None and review.context.scale in ("prediction", "probability"):
        return [Mean("Predicted mean", overall.predicted[0]), Mean("Observed", overall.observed[0])]
    return [page.mean_prediction(review)]


def _coverage(review: ExplanationData) -> Fact:
    remark = "by main effects"
    if review.surfaces:
        pairs = wording.counted(len(review.surfaces), "pair")
        remark += f"; {wording.r_squared(review.r2_pairs)} with {pairs}"
    value = f"R² {wording.r_squared(review.r2_main)}"
    return Fact("Model's variance shown (not accuracy)", value, remark)


# Findings


def _findings_section(
    review: ExplanationData,
    findings: Sequence[Finding],
    features: Sequence[RankedFeature],
    pairs: Mapping[Surface, Link],
    unused_anchor: str,
) -> dict[str, Any]:
    targets = {feature.curve.feature: feature.link for feature in features}
    for name in review.observed_unused:
        targets[name] = Link(review.context.words.feature(name), unused_anchor)

    leading = _leading(findings)
    shown: list[LinkedFinding] = []
    folded: list[LinkedFinding] = []
    for finding in findings:
        linked = LinkedFinding(finding.kind, finding.message, _links(finding, targets, pairs))
        if finding in leading:
            shown.append(linked)
        else:
            folded.append(linked)
    return {
        "findings": shown,
        "more_findings": folded,
        "folds_agree": folds_agree(review),
        "has_intervals": any(change.margin for each in findings for change in each.changes),
    }


def _leading(findings: Sequence[Finding]) -> list[Finding]:
    """Choose the findings for the first screen: those that fit, and one warning of each kind."""
    warnings = {each.kind: each for each in reversed(findings) if KINDS[each.kind].is_warning}
    by_need = list(dict.fromkeys([*warnings.values(), *findings]))
    ends = accumulate(len(finding.message) + _LINE for finding in by_need)
    n_fitting = sum(end <= _FINDINGS_LENGTH for end in ends)
    n_fitting = max(n_fitting, len(warnings), 1)
    if len(findings) == n_fitting + 1:  # a single one is not worth a fold
        return list(findings)
    return [finding for finding in findings if finding in by_need[:n_fitting]]


def _links(
    finding: Finding, features: Mapping[str, Link], pairs: Mapping[Surface, Link]
) -> list[Link]:
    """List the cards that show a finding."""
    links_to = KINDS[finding.kind].links_to
    if links_to == "pair":
        return [link for pair, link in pairs.items() if set(pair.features) == set(finding.features)]
    if links_to is None:
        return []
    links = [features[name] for name in finding.features if name in features]
    return [link for link in links if link.anchor][:_MOST_LINKS]


# Importance, effects and interactions


def _importance_section(
    review: ExplanationData, features: Sequence[RankedFeature], largest: float
) -> dict[str, Any]:
    first = review.curves[0]
    return {
        "features": features,
        "largest": largest,
        "unit": wording.linked_name(first),
        "tied": TIED,
        "has_p_values": first.p_value is not None,
        "p_values": {feature: _p_value(feature.curve) for feature in features},
    }


def _p_value(curve: Curve) -> str:
    p_value = curve.details.overall_p_value
    return "" if p_value is None else wording.p_value(p_value, curve.details.context.n_replicates)


def _effects_section(
    review: ExplanationData, features: Sequence[RankedFeature], largest: float
) -> dict[str, Any]:
    drawn = [feature.curve for feature in features if feature.link.anchor]
    return {
        "cards": cards.feature_cards(features, largest),
        "amount": wording.amount_name(review.curves[0]),
        "most_outputs": cards.MOST_OUTPUTS,
        "has_reference": any(curve.details.reference is not None for curve in drawn),
        "has_groups": any(curve.groups for curve in drawn),
        "has_regions": any(curve.regions for curve in drawn),
        "has_observed": any(curve.details.observed for curve in drawn),
    }


def _interactions_section(
    review: ExplanationData, pairs: Mapping[Surface, Link], largest: float
) -> dict[str, Any]:
    pair_cards = [
        cards.pair_card(review, surface, link, largest)
        for surface, link in pairs.items()
        if link.anchor
    ]
    return {"pair_cards": pair_cards}


def _pair_links(
    review: ExplanationData, findings: Sequence[Finding], largest: float, prefix: str
) -> dict[Surface, Link]:
    """Name each pair, with an anchor if it gets a card."""
    named = cards.asked_for(findings, "pair")
    links = {}
    for at, surface in enumerate(review.surfaces):
        matters = beyond_rounding(surface.strength, surface) > _PAIR_MATTERS * largest
        is_drawn = (matters and at < _PAIRS_DRAWN) or set(surface.features) in named
        name = " × ".join(map(review.context.words.feature, surface.features))
        links[surface] = Link(name, f"{prefix}-pair{at}" if is_drawn else None)
    return links


# Details


def _details_section(
    review: ExplanationData,
    findings: Sequence[Finding],
    features: Sequence[RankedFeature],
    pairs: Mapping[Surface, Link],
) -> dict[str, Any]:
    words = review.context.words
    has_pdp = review.curves[0].pdp is not None
    return {
        "feature_table": _feature_table(features),
        "pair_table": _pair_table(pairs),
        "output_table": _output_table(review),
        "pdp_table": _pdp_table(review, features) if has_pdp else None,
        "unused_tables": _unused_tables(review, findings),
        "skipped": [(words.feature(name), why) for name, why in review.skipped.items()],
        "settings": page.settings(review),
    }


def _feature_table(features: Sequence[RankedFeature]) -> Table:
    """List every feature. A column that would be empty is left out."""
    rows = []
    for feature in features:
        curve = feature.curve
        shape = summary.shape(curve)
        row: dict[str, str | Link] = {
            "Feature": feature.link,
            "Importance": wording.number(feature.importance),
            "Over the folds": _importance_range(curve) if curve.folds else "",
            "Total": "" if feature.total is None else wording.number(feature.total),
            "p-value": _p_value(curve),
            "Shape": "" if shape == "none" else shape,
            "Subgroups": str(len(curve.regions)) if curve.regions else "",
            f"Missing ({wording.amount_name(curve)})": (
                wording.count(curve.n_missing) if curve.n_missing else ""
            ),
            "Caution": TIED if feature.is_moved_alone else "",
        }
        rows.append(row)
    header = [name for name in rows[0] if any(row[name] for row in rows)]
    return Table(header, [[row[name] for name in header] for row in rows])


def _importance_range(curve: Curve) -> str:
    return " to ".join(map(wording.number, summary.importance_range(curve)))


def _pair_table(pairs: Mapping[Surface, Link]) -> Table:
    rows: list[list[str | Link]] = [
        [
            link,
            wording.number(beyond_rounding(surface.strength, surface)),
            wording.percent(surface.empty.mean()),
        ]
        for surface, link in pairs.items()
    ]
    return Table(["Pair", "Strength", "Cells with no data"], rows)


def _output_table(review: ExplanationData) -> Table:
    first = review.curves[0]
    means = _means(review)
    r_squares = {"R², main effects": review.r2_main}
    if review.surfaces:
        r_squares["R², with pairs"] = review.r2_pairs
    rows = []
    for output in range(len(first.outputs)):
        row = [wording.response_name(first, output)]
        row += [wording.number(mean.values[output]) for mean in means]
        row += [wording.r_squared(values[[output]]) for values in r_squares.values()]
        rows.append(row)
    return Table(["Output", *(mean.name for mean in means), *r_squares], rows)


def _pdp_table(review: ExplanationData, features: Sequence[RankedFeature]) -> Table:
    """List the features whose PDP is far from their curve, the widest gap first."""
    gaps = wide_pdp_gaps(review)
    listed = [feature for feature in features if feature.curve.feature in gaps]
    listed.sort(key=lambda feature: -gaps[feature.curve.feature])
    rows: list[list[str | Link]] = []
    for feature in listed:
        gap = gaps[feature.curve.feature]
        rows.append([feature.link, wording.number(feature.importance), wording.number(gap)])
    return Table(["Feature", "Importance", "PDP gap"], rows)


def _unused_tables(review: ExplanationData, findings: Sequence[Finding]) -> list[Table]:
    """Show the misfits along columns that the model does not take, which have no card."""
    misfits = {name for each in findings if each.kind == "misfit" for name in each.features}
    tables = []
    for name, means in review.observed_unused.items():
        if name in misfits:
            output = int(means.p_value.argmin())
            tables.append(card_tables.observed_table(name, means, review.curves[0], output))
    return tables
