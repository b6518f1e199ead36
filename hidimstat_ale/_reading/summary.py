"""How much each feature of a review matters, and in which direction."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import isotonic_regression

from hidimstat_ale._reading.subsets import region_gap
from hidimstat_ale._results.effects import Curve, beyond_rounding, overall, point_weights
from hidimstat_ale._results.explanation_data import ExplanationData
from hidimstat_ale._results.metadata import ObservedMeans
from hidimstat_ale._types import Array

_MONOTONE_TOLERANCE = 0.1  # of a curve's SD: how far it may stray from the best monotone fit
_NEGLIGIBLE = 0.05  # as a share of the largest effect
_NEGLIGIBLE_AMONG_LEADING = 0.02  # likewise, for the most important features
_LEADING = 12
_ROUGH = 0.5  # as a share of the feature's importance
_ROUGH_MATTERS = 0.1  # as a share of the greatest importance
RARE_LEVEL = 0.01  # of the weight
_PDP_DISAGREES = 0.1  # as a share of the feature's importance
_PDP_MATTERS = 0.01  # as a share of the largest importance


def total_importance(review: ExplanationData, curve: Curve) -> float:
    """Give the SD of a curve plus its surfaces; NaN where a file of version 1 cannot say."""
    if curve.feature in review.totals:
        return overall(review.totals[curve.feature])
    if _interacts(review, curve):
        return np.nan
    return overall(curve.importance)


def importance_range(curve: Curve) -> tuple[float, float]:
    """Give the least and the greatest importance among a curve's folds."""
    sizes = [beyond_rounding(fold.importance, fold) for fold in curve.folds or ()]
    return min(sizes), max(sizes)


def shape(curve: Curve) -> str:
    """Name a curve's shape: over its whole range, or in a file of version 1 over its window."""
    if curve.details.shape is not None:
        return curve.details.shape
    if not curve.details.margin.is_ordered:
        return "none"
    return shape_of(curve.values, curve.counts, curve.details.context.noise)


def shape_of(values: Array, slot_weights: Array, noise: Array) -> str:
    """Call a curve, (points, outputs), "increasing", "decreasing", "mixed" or "flat".

    ``slot_weights`` holds the rows at each level, or in each bin. Outputs must agree.
    """
    weights = point_weights(slot_weights, len(values))
    has_rows = weights > 0
    outputs = zip(values[has_rows].T, noise, strict=True)
    shapes = {_shape_of_one(output, weights[has_rows], floor) for output, floor in outputs}
    shapes.discard("flat")
    if len(shapes) > 1:
        return "mixed"
    return shapes.pop() if shapes else "flat"


def _shape_of_one(values: Array, weights: Array, noise: float) -> str:
    def root_mean_square(deviations: Array) -> float:
        return float(np.sqrt(np.average(deviations**2, weights=weights)))

    spread = root_mean_square(values - np.average(values, weights=weights))
    if spread <= noise:
        return "flat"
    for shape in ("increasing", "decreasing"):
        fit = isotonic_regression(values, weights=weights, increasing=shape == "increasing").x
        if root_mean_square(values - fit) <= _MONOTONE_TOLERANCE * spread:
            return shape
    return "mixed"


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
    if curve.details.steps is not None and curve.details.steps.changes:
        return False
    has_effect = bool(beyond_rounding(curve.importance, curve))
    varies = bool(curve.details.heterogeneity)
    return not (has_effect or varies or _interacts(review, curve))


def is_coarse(curve: Curve, greatest: float = 0.0) -> bool:
    """Whether the model moves much within the bins, beside the ``greatest`` importance too."""
    if curve.details.roughness is None:
        return False
    least = max(_ROUGH * overall(curve.importance), _ROUGH_MATTERS * greatest)
    return beyond_rounding(curve.details.roughness, curve) > least


def first_highest(values: Array | Sequence[float], noise: float) -> int:
    """Find the first value within rounding of the highest, so that rounding never chooses."""
    return int(np.argmax(np.asarray(values) >= np.max(values) - noise))


def extremes(values: Array, noise: float) -> list[int]:
    """Find the lowest and the highest value: on a plateau, its first."""
    return [first_highest(-values, noise), first_highest(values, noise)]


def main_output(curve: Curve) -> int:
    """Find the output that a feature moves most. It moves two classes alike."""
    return first_highest(curve.importance, curve.details.context.noise.max())


def quotable_points(curve: Curve, output: int) -> Array:
    """List the positions that a sentence chooses from: no rare level, unless much depends on it."""
    values = curve.values[:, output]
    common = np.flatnonzero(curve.counts >= RARE_LEVEL * curve.counts.sum())
    if curve.kind == "categorical" and len(common) > 1:
        is_telling = np.ptp(values[common]) > np.ptp(values) / 4
        return common if is_telling else np.arange(len(values))
    return np.arange(len(values))


def quoted_levels(curve: Curve) -> Array:
    """List the positions of the levels that an effect or a misfit may name. Figures draw all."""
    output = main_output(curve)
    points = quotable_points(curve, output)
    values, noise = curve.values[points, output], curve.details.context.noise[output]
    named = extremes(values, noise)
    if curve.details.margin.is_ordered:
        named += [0, -1, *largest_setback(values, noise)]
    quoted = points[named].tolist()
    if (means := curve.details.observed) is not None:
        worst = means.values[surest_gap(means) :][:1]  # none, if it is the missing value
        quoted += [at for level in worst for at, own in enumerate(curve.grid) if own == level]
    return np.unique(quoted)


def surest_gap(means: ObservedMeans) -> int:
    """Find the entry with the largest gap, beside the interval's arm that points to the model."""
    output = int(means.p_value.argmin())
    gaps = (means.observed - means.predicted)[:, output]
    bounds = np.where(gaps > 0, means.lower[:, output], means.upper[:, output])
    arms = np.abs(means.observed[:, output] - bounds)
    arms = np.maximum(arms, 1e-9 * np.abs(gaps).max() or 1)
    return int(np.argmax(np.abs(gaps) / arms))


def largest_setback(values: Array, noise: float) -> list[int]:
    """Find the ends of the largest move against the direction from the first value to the last."""
    return largest_fall(values * np.sign(values[-1] - values[0]), noise)


def largest_fall(values: Array, noise: float) -> list[int]:
    """Find the ends of the largest fall, without the flat stretches beside it."""
    lost = np.maximum.accumulate(values) - values
    flat = min(noise, lost.max() / 4)  # a fall near rounding keeps two ends
    end = first_highest(lost, flat)
    return [end - first_highest(values[end::-1], flat), end]


def _interacts(review: ExplanationData, curve: Curve) -> bool:
    surfaces = [surface for surface in review.surfaces if curve.feature in surface.features]
    return any(beyond_rounding(surface.strength, surface) for surface in surfaces)


def pdp_disagrees(review: ExplanationData, curve: Curve) -> bool:
    if curve.details.pdp_gap is None:
        return False
    least = max(
        _PDP_DISAGREES * overall(curve.importance),
        _PDP_MATTERS * overall(review.curves[0].importance),
    )
    return beyond_rounding(curve.details.pdp_gap, curve) > least
