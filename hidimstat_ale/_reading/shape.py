"""The one rule for a curve's shape, which the summary, sentences and directions all read."""

from dataclasses import replace

import numpy as np
from scipy.optimize import isotonic_regression

from hidimstat_ale._results.effects import Curve, point_weights
from hidimstat_ale._types import Array

SIGNS = {"increasing": 1, "decreasing": -1}
RARE_LEVEL = 0.01  # of the weight
_MONOTONE_TOLERANCE = 0.1  # of a curve's SD: how far it may stray from the best monotone fit
_MOST_OF_IT = 0.8  # of a curve's height

Move = tuple[int, int]  # two positions in a curve's grid


def whole_range(curve: Curve) -> Curve:
    """Give a curve over all of its range that is known. An old file may have only its window."""
    if curve.details.tail is not None:
        return curve.details.tail.whole
    full = curve.details.full_range
    if full is None or curve.kind == "categorical":
        return curve
    details = replace(curve.details, deviations=None, reference=None)
    whole = replace(curve, grid=full.grids[0], values=full.values, counts=full.counts)
    return replace(whole, lower=None, upper=None, folds=None, details=details)


def shape(curve: Curve, output: int | None = None) -> str:
    """Call a curve "increasing", "decreasing", "mixed" or "flat", or "none" if it has no order.

    Without ``output``, all outputs that are not flat must agree.
    """
    if not curve.details.margin.is_ordered:
        return "none"
    whole = whole_range(curve)
    outputs = slice(None) if output is None else [output]
    return _shape_of_all(
        whole.values[:, outputs], whole.counts, curve.details.context.noise[outputs]
    )


def _shape_of_all(values: Array, slot_weights: Array, noise: Array) -> str:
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
    for name, sign in SIGNS.items():
        fit = isotonic_regression(values, weights=weights, increasing=sign > 0).x
        if root_mean_square(values - fit) <= _MONOTONE_TOLERANCE * spread:
            return name
    return "mixed"


def reversal(curve: Curve, output: int, sign: int) -> Move | None:
    """Find the largest move from left to right against ``sign``, without its flat ends."""
    return _largest_fall(sign * curve.values[:, output], curve.details.context.noise[output])


def main_moves(curve: Curve, output: int) -> list[Move]:
    """Find the moves that tell a curve's window, the larger first; none if it is flat.

    They are its largest rise and its largest fall, from left to right. Levels without an order have
    one move, from the lowest to the highest.
    """
    points = quotable_points(curve, output)
    values, noise = curve.values[points, output], curve.details.context.noise[output]
    if np.ptp(values) <= noise:
        return []
    if not curve.details.margin.is_ordered:
        lowest, highest = points[extremes(values, noise)]
        return [(lowest, highest)]

    moves = list(filter(None, [_largest_fall(-values, noise), _largest_fall(values, noise)]))
    heights = [abs(values[end] - values[start]) for start, end in moves]
    if first_highest(heights, noise) > 0:
        moves.reverse()
    # The ends of a monotone curve tell it more steadily than two points that noise may pick.
    sign = SIGNS.get(shape(curve, output), 0)
    if sign * (values[-1] - values[0]) > _MOST_OF_IT * np.ptp(values):
        moves[0] = (0, len(values) - 1)
    return [(points[start], points[end]) for start, end in moves]


def quotable_points(curve: Curve, output: int) -> Array:
    """List the positions that a sentence chooses from: no rare level, unless much depends on it."""
    values = curve.values[:, output]
    common = np.flatnonzero(curve.counts >= RARE_LEVEL * curve.counts.sum())
    if curve.kind == "categorical" and len(common) > 1:
        is_telling = np.ptp(values[common]) > np.ptp(values) / 4
        return common if is_telling else np.arange(len(values))
    return np.arange(len(values))


def first_highest(values: Array | list[float], noise: float) -> int:
    """Find the first value within rounding of the highest, so that rounding never chooses."""
    return int(np.argmax(np.asarray(values) >= np.max(values) - noise))


def extremes(values: Array, noise: float) -> list[int]:
    """Find the lowest and the highest value: on a plateau, its first."""
    return [first_highest(-values, noise), first_highest(values, noise)]


def _largest_fall(values: Array, noise: float) -> Move | None:
    lost = np.maximum.accumulate(values) - values
    if lost.max() <= noise:
        return None
    flat = min(noise, lost.max() / 4)  # a fall near rounding keeps two ends
    end = first_highest(lost, flat)
    return end - first_highest(values[end::-1], flat), end
