"""Whether the folds of a cross-validation agree on the large effects."""

from collections.abc import Iterator

import numpy as np

from hidimstat_ale._findings import phrases
from hidimstat_ale._findings.phrases import Change, Finding
from hidimstat_ale._results import summary, wording
from hidimstat_ale._results.effects import Curve, as_drawn, point_weights
from hidimstat_ale._results.explanation_data import ExplanationData
from hidimstat_ale._types import Array

_MOST_UNSTABLE = 3
_SAME_SHAPE = 0.7  # a correlation; below it, two curves share under half of their variance


def unstable(review: ExplanationData) -> Iterator[Finding]:
    """Name the large effects whose folds disagree in direction or shape."""
    found: dict[str, Finding] = {}
    for size, curve, output in _large_effects(review):
        if how := _other_direction(curve, output) or _other_shape(curve, output):
            found.setdefault(curve.feature, Finding((curve.feature,), how, size))
    findings = list(found.values())
    n_alone = phrases.n_told_alone(len(findings), _MOST_UNSTABLE)
    yield from findings[:n_alone]
    if others := tuple(found)[n_alone:]:
        names = phrases.feature_listing(others, review.context.words)
        message = f"The folds also disagree on the direction or shape of the effects of {names}."
        yield Finding(others, message, findings[n_alone].size)


def folds_agree(review: ExplanationData) -> bool:
    """Whether there are large curves with folds, and none of them is unstable."""
    return bool(_large_effects(review)) and not any(unstable(review))


def _large_effects(review: ExplanationData) -> list[tuple[float, Curve, int]]:
    """List sizes, curves and outputs, largest first. Folds that cancel in the mean count too."""
    least = np.maximum(phrases.least_size(review), review.context.noise)  # (outputs,)
    large = []
    for curve in map(as_drawn, phrases.readable_curves(review)):
        for output in range(len(curve.outputs)) if curve.folds and curve.counts.any() else ():
            size = float(np.linalg.norm(_centred_folds(curve, output), axis=1).mean())
            if size > least[output]:
                large.append((size, curve, output))
    return sorted(large, key=lambda effect: -effect[0])


def _folds(curve: Curve, output: int) -> Array:
    """Give (folds, points)."""
    return np.array([fold.values[:, output] for fold in curve.folds or ()])


def _centred_folds(curve: Curve, output: int) -> Array:
    """Give (folds, points), weighted so that a fold's norm is its SD over the rows."""
    shares = point_weights(curve.counts / curve.counts.sum(), len(curve.grid))
    folds = _folds(curve, output)
    return (folds - (folds @ shares)[:, None]) * np.sqrt(shares)


def _other_direction(curve: Curve, output: int) -> str | None:
    """Count the folds that rise and fall between the curve's lowest and highest points."""
    folds, noise = _folds(curve, output), curve.details.context.noise[output]
    points = summary.quotable_points(curve, output)
    values = curve.values[points, output]
    if np.ptp(values) <= noise:  # the folds cancel
        values = folds[summary.first_highest(np.ptp(folds, axis=1), noise), points]
    start, end = sorted(points[summary.extremes(values, noise)])
    changes = folds[:, end] - folds[:, start]
    n_rising, n_falling = np.sum(changes > noise), np.sum(changes < -noise)
    if max(n_rising, n_falling) == len(folds):
        return None
    n_flat = len(folds) - n_rising - n_falling
    counts = {"rises": n_rising, "falls": n_falling, "does not change": n_flat}
    parts = [f"{verb} in {count:,}" for verb, count in counts.items() if count]
    return (
        f"The {len(folds):,} folds disagree on the direction of {_effect(curve, output)}: "
        f"{phrases.from_to(Change(curve, output, start, end))}, it {wording.listed(parts, 3)}."
    )


def _other_shape(curve: Curve, output: int) -> str | None:
    """Correlate each fold with the mean of the others, over the rows."""
    folds = _centred_folds(curve, output)
    others = folds.sum(axis=0) - folds
    spreads = np.linalg.norm(folds, axis=1) * np.linalg.norm(others, axis=1)
    correlations = np.sum(folds * others, axis=1) / spreads  # a flat fold has no direction
    n_unlike = np.sum(correlations < _SAME_SHAPE)
    if not n_unlike:
        return None
    return (
        f"The {len(folds):,} folds disagree on the shape of {_effect(curve, output)}: in "
        f"{n_unlike:,} of them, the curve has a correlation under {_SAME_SHAPE} with the mean of "
        f"the others (the least is {wording.two_decimals(correlations.min())})."
    )


def _effect(curve: Curve, output: int) -> str:
    on = f" on {phrases.the_response(curve, output)}" if len(curve.outputs) > 1 else ""
    return f"the effect of {wording.feature_name(curve, curve.feature)}{on}"
