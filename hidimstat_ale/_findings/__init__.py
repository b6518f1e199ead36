"""What a careful analyst would point out in a review. Each kind of finding is one function."""

from hidimstat_ale._findings import caveats, effects, interactions, misfit
from hidimstat_ale._findings.effects import describe
from hidimstat_ale._findings.phrases import Finding
from hidimstat_ale._results.review import ExplanationData

__all__ = ["Finding", "describe", "find"]

_KINDS = (
    caveats.unexplained,
    misfit.overall_misfit,
    caveats.offsetting,
    effects.largest_effects,
    interactions.strong_pairs,
    interactions.differing_regions,
    misfit.misfits,
    effects.tails,
    caveats.misleading_pdps,
    caveats.unused,
    caveats.skipped,
)


def find(review: ExplanationData) -> list[Finding]:
    """List the findings by the size of what they are about; ties stay in the order above."""
    findings = [finding for kind in _KINDS for finding in kind(review)]
    return sorted(findings, key=lambda finding: -finding.size)
