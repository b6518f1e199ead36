"""How much each feature of a review matters, and what of its curve is worth quoting."""

import numpy as np
import pandas as pd

from hidimstat_ale._reading.shape import first_highest, main_moves
from hidimstat_ale._reading.subsets import region_gap
from hidimstat_ale._results.effects import Curve, beyond_rounding, overall
from hidimstat_ale._results.explanation_data import ExplanationData
from hidimstat_ale._results.metadata import Context, ObservedMeans
from hidimstat_ale._types import Array

_LARGE = 0.1  # as a share of the model's variation
_NEGLIGIBLE = 0.05  # as a share of the largest effect
_NEGLIGIBLE_AMONG_LEADING = 0.02  # likewise, for the most important features
_LEADING = 12
_LAST_DIGITS = 1e-12  # as a share of the response: what is left of an exact zero
_ROUGH = 0.5  # as a share of the feature's importance
_ROUGH_MATTERS = 0.1  # as a share of the size that it is set beside


def total_importance(review: ExplanationData, curve: Curve) -> float:
    """Give the SD of a curve plus its surfaces; NaN where a file of version 1 cannot say."""
    if curve.feature in review.totals:
        return overall(review.totals[curve.feature])
    if _interacts(review, curve):
        return np.nan
    return overall(curve.importance)


def shown_importance(review: ExplanationData, curve: Curve) -> float:
    """Keep the number that ``summary()`` gives, but write 0 for the likes of 1e-17."""
    first, size = review.curves[0], overall(curve.importance)
    scale = max(overall(first.importance), overall(first.mean_prediction))
    return size if size > _LAST_DIGITS * scale else 0.0


def importance_range(curve: Curve) -> tuple[float, float]:
    """Give the least and the greatest importance among a curve's folds."""
    sizes = [beyond_rounding(fold.importance, fold) for fold in curve.folds or ()]
    return min(sizes), max(sizes)


def has_intervals(context: Context) -> bool:
    """Whether the bands include the error of learning the model, and hold."""
    return context.uncertainty in ("refit", "folds") and not context.no_band_note


def p_value(curve: Curve) -> float | None:
    """Give the p-value of all outputs at once, if there is one that holds."""
    return curve.details.overall_p_value if has_intervals(curve.details.context) else None


def readable_curves(review: ExplanationData) -> list[Curve]:
    """Leave out the curves of tied columns that moved alone, which say nothing of real rows."""
    moved_alone = review.moved_alone
    return [curve for curve in review.curves if curve.feature not in moved_alone]


def variation(review: ExplanationData) -> float:
    """Give the model's own variation: the SD that its effects have together, if independent."""
    moved_alone = review.moved_alone
    sizes = [beyond_rounding(curve.importance, curve) for curve in readable_curves(review)]
    pairs = [each for each in review.surfaces if moved_alone.isdisjoint(each.features)]
    return float(np.linalg.norm(sizes + [beyond_rounding(each.strength, each) for each in pairs]))


def least_size(review: ExplanationData) -> float:
    """Give the size that something must exceed to be worth acting on."""
    return max(_LARGE * variation(review), overall(review.context.noise))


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


def is_coarse(roughness: Array, importance: Array, noise: Array, beside: float) -> bool:
    """Whether the model moves much within the bins: beside the curve, and another size."""
    least = max(_ROUGH * overall(importance), overall(noise), _ROUGH_MATTERS * beside)
    return overall(roughness) > least


def main_output(curve: Curve) -> int:
    """Find the output that a feature moves most. It moves two classes alike."""
    return first_highest(curve.importance, curve.details.context.noise.max())


def quoted_levels(curve: Curve) -> Array:
    """List the positions of the levels that an effect or a misfit may name. Figures draw all."""
    quoted = [at for move in main_moves(curve, main_output(curve)) for at in move]
    if (means := curve.details.observed) is not None:
        worst = means.values[surest_gap(means) :][:1]  # none, if it is the missing value
        quoted += [at for level in worst for at, own in enumerate(curve.grid) if own == level]
    return np.unique(quoted).astype(int)


def surest_gap(means: ObservedMeans) -> int:
    """Find the entry with the largest gap, beside the interval's arm that points to the model."""
    output = int(means.p_value.argmin())
    gaps = (means.observed - means.predicted)[:, output]
    bounds = np.where(gaps > 0, means.lower[:, output], means.upper[:, output])
    arms = np.abs(means.observed[:, output] - bounds)
    arms = np.maximum(arms, 1e-9 * np.abs(gaps).max() or 1)
    return int(np.argmax(np.abs(gaps) / arms))


def _interacts(review: ExplanationData, curve: Curve) -> bool:
    surfaces = [surface for surface in review.surfaces if curve.feature in surface.features]
    return any(beyond_rounding(surface.strength, surface) for surface in surfaces)


def read(curve: Curve, at: Array) -> Array:
    """Interpolate a curve, (positions, outputs)."""
    edges = positions(curve.grid)
    return np.column_stack([np.interp(at, edges, values) for values in curve.values.T])


def positions(values: Array) -> Array:
    """Put numbers, dates or durations on one axis of floats; time counts in seconds."""
    if values.dtype.kind == "O":  # dates with a time zone
        return np.array([pd.Timestamp(value).timestamp() for value in values])
    if values.dtype.kind == "M":
        values = values - np.datetime64(0, "D")
    if values.dtype.kind == "m":
        return values / np.timedelta64(1, "s")
    return values.astype(float)
