"""The features of a review in the order of the report, and which of them get a card."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from hidimstat_ale._findings import Finding
from hidimstat_ale._report.page import MOST_CARDS, Link
from hidimstat_ale._results import summary
from hidimstat_ale._results.effects import Curve, beyond_rounding
from hidimstat_ale._results.review import ExplanationData

# These findings point to something that a card shows, however small the feature's own effect.
_SHOWN_ON_CARDS = {"effect", "regions", "offsetting", "tail", "misfit"}


@dataclass(frozen=True, eq=False, kw_only=True)
class RankedFeature:
    """A feature as a report lists it."""

    curve: Curve
    link: Link
    importance: float
    total: float | None  # None for all features if there are no pairs, or a file does not say
    is_notable: bool

    @property
    def size(self) -> float:
        return max(self.importance, self.total or 0)


def rank(review: ExplanationData, findings: Sequence[Finding], prefix: str) -> list[RankedFeature]:
    """Sort by total importance, so that a feature that acts only in a pair is not lost."""
    importance = {curve: beyond_rounding(curve.importance, curve) for curve in review.curves}
    totals = {curve: summary.total_importance(review, curve) for curve in review.curves}
    noise = review.context.noise.min()
    totals = {curve: 0.0 if total <= noise else total for curve, total in totals.items()}
    if not review.surfaces or any(map(math.isnan, totals.values())):
        totals = {}
    pointed_to = {
        name for finding in findings if finding.kind in _SHOWN_ON_CARDS for name in finding.features
    }

    features = []
    order = sorted(review.curves, key=lambda curve: -(totals or importance)[curve])
    for at, curve in enumerate(order):
        is_notable = summary.is_notable(review, curve)
        has_card = (is_notable and at < MOST_CARDS) or curve.feature in pointed_to
        name = review.context.words.feature(curve.feature)
        feature = RankedFeature(
            curve=curve,
            link=Link(name, f"{prefix}-feature{at}" if has_card else None),
            importance=importance[curve],
            total=totals.get(curve),
            is_notable=is_notable,
        )
        features.append(feature)
    return features
