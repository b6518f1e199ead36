"""How much each feature of a review matters, and in which direction."""

import numpy as np

from hidimstat_ale._results.effects import Curve, beyond_rounding, overall
from hidimstat_ale._results.review import ExplanationData
from hidimstat_ale._results.shape import shape_of
from hidimstat_ale._results.subsets import region_gap

_NEGLIGIBLE = 0.05  # as a share of the largest effect
_NEGLIGIBLE_AMONG_LEADING = 0.02  # likewise, for the most important features
_LEADING = 12
_PDP_DISAGREES = 0.1  # as a share of the feature's importance
_PDP_MATTERS = 0.01  # as a share of the largest importance


def total_importance(review: ExplanationData, curve: Curve) -> float:
    """Give the SD of a curve plus its surfaces; NaN where a file of version 1 cannot say."""
    if curve.feature in review.totals:
        return overall(review.totals[curve.feature])
    surfaces = [surface for surface in review.surfaces if curve.feature in surface.features]
    if any(beyond_rounding(surface.strength, surface) for surface in surfaces):
        return np.nan
    return overall(curve.importance)


def shape(curve: Curve) -> str:
    """Name a curve's shape: over its whole range, or in a file of version 1 over its window."""
    if curve.details.shape is not None:
        return curve.details.shape
    if not curve.details.margin.is_ordered:
        return "none"
    return shape_of(curve.values, curve.counts, curve.details.context.noise)


def largest_effect(review: ExplanationData) -> float:
    """Give the size beside which others are judged: of the strongest curve or surface."""
    curve = review.curves[0]
    sizes = [beyond_rounding(surface.strength, surface) for surface in review.surfaces[:1]]
    return max([beyond_rounding(curve.importance, curve), *sizes])


def is_notable(review: ExplanationData, curve: Curve) -> bool:
    """Whether a feature matters by itself, in a surface, or in some region."""
    strengths = [overall(s.strength) for s in review.surfaces if curve.feature in s.features]
    size = max([overall(curve.importance), region_gap(curve), *strengths])
    share = _NEGLIGIBLE_AMONG_LEADING if curve in review.curves[:_LEADING] else _NEGLIGIBLE
    return size > max(share * largest_effect(review), overall(review.context.noise))


def is_idle(review: ExplanationData, curve: Curve) -> bool:
    """Whether moving a feature changed nothing, in any row."""
    surfaces = [surface for surface in review.surfaces if curve.feature in surface.features]
    interacts = any(beyond_rounding(surface.strength, surface) for surface in surfaces)
    varies = bool(curve.details.heterogeneity)
    return not (beyond_rounding(curve.importance, curve) or varies or interacts)


def pdp_disagrees(review: ExplanationData, curve: Curve) -> bool:
    if curve.details.pdp_gap is None:
        return False
    least = max(
        _PDP_DISAGREES * overall(curve.importance),
        _PDP_MATTERS * overall(review.curves[0].importance),
    )
    return beyond_rounding(curve.details.pdp_gap, curve) > least
