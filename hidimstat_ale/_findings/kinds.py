"""The kinds of finding. A new kind is one function, and one entry in ``KINDS``."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Literal

from hidimstat_ale._findings import caveats, interactions, main_effects, stability
from hidimstat_ale._findings.phrases import Finding
from hidimstat_ale._results.explanation_data import ExplanationData


@dataclass(frozen=True)
class Kind:
    """How findings of one kind are made, and what a report does with them."""

    find: Callable[[ExplanationData], Iterable[Finding]]
    # The cards that a finding links to: those of its features, that of their pair, or none.
    links_to: Literal["features", "pair"] | None = None
    # It points to something that a card shows, so the card is drawn however small its effect.
    needs_card: bool = False
    # No curve should be read without it, so the first of its kind is never folded away.
    is_warning: bool = False


# A key is the kind's name in ``Explanation.findings``, and its title in a report.
KINDS = {
    "tied": Kind(caveats.tied, links_to="features", is_warning=True),
    "refits": Kind(caveats.doubtful_refits, is_warning=True),
    "unexplained": Kind(caveats.unexplained, links_to="features", is_warning=True),
    "offsetting": Kind(caveats.offsetting, links_to="features", needs_card=True, is_warning=True),
    "coarse": Kind(caveats.coarse, links_to="features", needs_card=True, is_warning=True),
    "effect": Kind(main_effects.largest_effects, links_to="features", needs_card=True),
    "unstable": Kind(stability.unstable, links_to="features", needs_card=True, is_warning=True),
    "interaction": Kind(interactions.strong_pairs, links_to="pair", needs_card=True),
    "regions": Kind(interactions.differing_regions, links_to="features", needs_card=True),
    "misfit": Kind(caveats.misfits, links_to="features", needs_card=True, is_warning=True),
    "tail": Kind(main_effects.tails, links_to="features", needs_card=True),
    "pdp": Kind(caveats.misleading_pdps, links_to="features"),
    "unused": Kind(caveats.unused),
    "skipped": Kind(caveats.skipped),
}


def find(review: ExplanationData) -> list[Finding]:
    """List the findings by the size of what they are about.

    At equal sizes ties lead, then those about no feature. The rest keep the order of ``KINDS``.
    """
    findings = []
    for name, kind in KINDS.items():
        findings += [replace(finding, kind=name) for finding in kind.find(review)]
    return sorted(findings, key=lambda each: (-each.size, each.kind != "tied", bool(each.features)))
