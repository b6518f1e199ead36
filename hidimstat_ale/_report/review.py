"""Choose what the report of one model says."""

from collections.abc import Mapping, Sequence
from itertools import accumulate

from hidimstat_ale._findings import Finding, find
from hidimstat_ale._report import cards, facts, numbers, page
from hidimstat_ale._report.page import Link, Table
from hidimstat_ale._report.ranking import RankedFeature, rank
from hidimstat_ale._results import summary, wording
from hidimstat_ale._results.effects import Curve, Surface, beyond_rounding, overall
from hidimstat_ale._results.review import ExplanationData

_FINDINGS_LENGTH = 1_200  # letters on the first screen; a finding takes a line's worth more
_LINE = 50
_WARNINGS = ("unexplained", "misfit", "offsetting")  # no curve should be read without these
_MOST_LINKS = 5  # from one finding
_PAIRS_DRAWN = 4  # and any more that a finding names
_PAIR_MATTERS = 0.02  # as a share of the greatest importance


def render_review(
    review: ExplanationData, title: str | None, notes: str | None, *, as_page: bool
) -> str:
    prefix = page.id_prefix([review])
    first = review.curves[0]
    findings = find(review)
    features = rank(review, findings, prefix)
    largest = max(feature.size for feature in features) or 1.0
    pairs = _pair_links(review, findings, largest, prefix)
    drawn = [feature.curve for feature in features if feature.link.anchor]
    unused_anchor = f"{prefix}-unused"
    targets = {feature.curve.feature: feature.link for feature in features}
    for name in review.observed_unused:
        targets[name] = Link(review.context.words.feature(name), unused_anchor)
    links = {finding: _links(finding, targets, pairs) for finding in findings}
    leading = _leading(findings)
    content = {
        "title": title or f"{page.model_name(review)}: what drives its predictions",
        "notes": notes,
        "review": review,
        "facts": facts.facts(review),
        "findings": [(each, links[each]) for each in leading],
        "more_findings": [(each, links[each]) for each in findings if each not in leading],
        "features": features,
        "largest": largest,
        "unit": wording.linked_name(first),
        "amount": wording.amount_name(first),
        "n_outputs": len(first.outputs),
        "most_outputs": cards.MOST_OUTPUTS,
        "p_values": {feature: _p_value(feature.curve) for feature in features},
        "has_p_values": first.p_value is not None,
        "has_reference": any(curve.details.reference is not None for curve in drawn),
        "has_subsets": any(curve.groups or curve.regions for curve in drawn),
        "has_observed": any(curve.details.observed for curve in drawn),
        "cards": cards.feature_cards(features, largest),
        "pair_cards": [
            cards.pair_card(review, surface, link, largest)
            for surface, link in pairs.items()
            if link.anchor
        ],
        "pair_table": _pair_table(pairs),
        "pdp_table": None if first.pdp is None else _pdp_table(review, features),
        "feature_table": _feature_table(features),
        "output_table": facts.output_table(review),
        "unused_tables": _unused_tables(review, findings),
        "unused_anchor": unused_anchor,
        "skipped": [
            (review.context.words.feature(name), why) for name, why in review.skipped.items()
        ],
        "settings": facts.settings(review),
    }
    return page.render("review.html", content, as_page=as_page)


def _leading(findings: Sequence[Finding]) -> list[Finding]:
    """Choose the findings for the first screen: those that fit, and one warning of each kind."""
    warnings = {each.kind: each for each in reversed(findings) if each.kind in _WARNINGS}
    by_need = list(dict.fromkeys([*warnings.values(), *findings]))
    ends = accumulate(len(finding.message) + _LINE for finding in by_need)
    n_fitting = max(1, len(warnings), len([end for end in ends if end <= _FINDINGS_LENGTH]))
    if len(findings) == n_fitting + 1:  # a single one is not worth a fold
        return list(findings)
    return [finding for finding in findings if finding in by_need[:n_fitting]]


def _pair_links(
    review: ExplanationData, findings: Sequence[Finding], largest: float, prefix: str
) -> dict[Surface, Link]:
    named = [set(finding.features) for finding in findings if finding.kind == "interaction"]
    links = {}
    for at, surface in enumerate(review.surfaces):
        matters = beyond_rounding(surface.strength, surface) > _PAIR_MATTERS * largest
        is_drawn = (matters and at < _PAIRS_DRAWN) or set(surface.features) in named
        name = " × ".join(map(review.context.words.feature, surface.features))
        links[surface] = Link(name, f"{prefix}-pair{at}" if is_drawn else None)
    return links


def _links(
    finding: Finding, features: Mapping[str, Link], pairs: Mapping[Surface, Link]
) -> list[Link]:
    """List the cards that show a finding."""
    if finding.kind == "interaction":
        return [link for pair, link in pairs.items() if set(pair.features) == set(finding.features)]
    if finding.kind in ("unused", "skipped"):
        return []
    links = [features[name] for name in finding.features if name in features]
    return [link for link in links if link.anchor][:_MOST_LINKS]


def _p_value(curve: Curve) -> str:
    p_value = curve.details.overall_p_value
    return "" if p_value is None else wording.p_value(p_value)


def _feature_table(features: Sequence[RankedFeature]) -> Table:
    """List every feature. A column that would be empty is left out."""
    rows = []
    for feature in features:
        curve = feature.curve
        shape = summary.shape(curve)
        row: dict[str, str | Link] = {
            "Feature": feature.link,
            "Importance": wording.number(feature.importance),
            "Total": "" if feature.total is None else wording.number(feature.total),
            "p-value": _p_value(curve),
            "Shape": "" if shape == "none" else shape,
            "Regions": str(len(curve.regions)) if curve.regions else "",
            f"Missing ({wording.amount_name(curve)})": (
                wording.count(curve.n_missing) if curve.n_missing else ""
            ),
        }
        rows.append(row)
    header = [name for name in rows[0] if any(row[name] for row in rows)]
    return Table(header, [[row[name] for name in header] for row in rows])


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


def _pdp_table(review: ExplanationData, features: Sequence[RankedFeature]) -> Table:
    """List the features whose PDP is far from their curve, the widest gap first."""
    gaps = {
        feature: overall(gap)
        for feature in features
        if (gap := feature.curve.details.pdp_gap) is not None
        and summary.pdp_disagrees(review, feature.curve)
    }
    rows: list[list[str | Link]] = [
        [feature.link, wording.number(feature.importance), wording.number(gaps[feature])]
        for feature in sorted(gaps, key=lambda feature: -gaps[feature])
    ]
    return Table(["Feature", "Importance", "PDP gap"], rows)


def _unused_tables(review: ExplanationData, findings: Sequence[Finding]) -> list[Table]:
    """Show the misfits along columns that the model does not take, which have no card."""
    misfits = {name for each in findings if each.kind == "misfit" for name in each.features}
    return [
        numbers.observed_table(
            review.context.words.feature(name), means, review.curves[0], int(means.p_value.argmin())
        )
        for name, means in review.observed_unused.items()
        if name in misfits
    ]
