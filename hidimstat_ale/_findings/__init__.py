"""What a careful analyst would point out in a review: results in, sentences out."""

from hidimstat_ale._findings import caveats, interactions, misfit
from hidimstat_ale._findings.effects import describe, largest_effects
from hidimstat_ale._findings.phrases import Finding
from hidimstat_ale._results.explanation_data import ExplanationData

__all__ = ["HEADLINES", "Finding", "describe", "find"]

HEADLINES = 6  # the findings on a report's first screen

_FINDERS = (
    caveats.tied,
    caveats.unexplained,
    largest_effects,
    caveats.offsetting,
    caveats.coarse,
    caveats.unstable,
    interactions.strongest,
    misfit.largest,
    caveats.misleading_pdps,
    caveats.unused,
    caveats.skipped,
)


def find(review: ExplanationData) -> list[Finding]:
    """List the findings: what forbids reading the curves, the effects, and the rest by size.

    There are at most two of the first and three effects, so the effects are among the headlines.
    """
    findings = [finding for finder in _FINDERS for finding in finder(review)]

    def rank(finding: Finding) -> tuple[bool, bool, float]:
        is_effect = finding.kind == "effect"
        return finding.size < float("inf"), not is_effect, 0 if is_effect else -finding.size

    return sorted(findings, key=rank)
