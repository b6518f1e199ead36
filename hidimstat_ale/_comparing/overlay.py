"""Prepare one feature's curves to be drawn together: on one level, and over one range."""

from dataclasses import replace

import numpy as np

from hidimstat_ale._comparing.differences import (
    Difference,
    DistributionFunction,
    positions,
    read,
    read_at_grid,
    reference_of,
)
from hidimstat_ale._estimate.distribution import Distribution, histogram
from hidimstat_ale._results.effects import Curve
from hidimstat_ale._results.metadata import Margin
from hidimstat_ale._results.subsets import shifted
from hidimstat_ale._types import Array

_BARS = 40


def overlaid(
    curves: dict[str, Curve], differences: dict[str, Difference], saved: dict[str, Curve]
) -> dict[str, Curve]:
    """Keep the curves that can be compared with the first.

    All are by model: ``curves`` as they were measured, and ``saved`` as the reviews hold them.
    """
    baseline = next(iter(curves))
    base = curves[baseline]
    drawn = {baseline: base}
    shifts = {baseline: np.zeros(len(base.outputs))}
    for model, difference in differences.items():
        if difference.shift is not None:
            drawn[model], shifts[model] = curves[model], difference.shift

    if base.kind == "continuous":
        ends = _common_ends(drawn, saved)
        drawn = {model: _between(ends, curve, saved[model]) for model, curve in drawn.items()}
    drawn = {model: _levelled(_bare(curve), shifts[model], base) for model, curve in drawn.items()}
    if base.kind == "categorical":
        drawn[baseline] = _emphasising_gaps(*drawn.values())
    return drawn


def _bare(curve: Curve) -> Curve:
    """Keep only the curve of all rows: no more of each model fits in a panel."""
    details = replace(curve.details, by=None, rules=(), observed=None, pdp_gap=None, ice=None)
    return replace(curve, groups=None, regions=None, pdp=None, details=details)


def _levelled(curve: Curve, shift: Array, base: Curve) -> Curve:
    """Shift a curve. A band is measured from the curve's own zero, so it goes if that changes."""
    if reference_of(curve) == reference_of(base):
        return shifted(curve, shift)
    details = replace(curve.details, reference=None, missing_bounds=None)
    return shifted(replace(curve, lower=None, upper=None, details=details), shift)


def _emphasising_gaps(base: Curve, *others: Curve) -> Curve:
    """Where not all levels fit, let a share of a gap count like a share of the effect."""
    centred = base.values - np.average(base.values, axis=0, weights=base.counts)
    distances = [np.nan_to_num(read_at_grid(other, base) - base.values) for other in others]
    emphasis = np.zeros(len(base.grid))
    for part in (centred, *distances):
        if (np.abs(part) > base.details.context.noise).any():
            squares = np.square(part).sum(axis=1)
            emphasis += squares / (base.counts @ squares)
    return replace(base, details=replace(base.details, emphasis=emphasis))


# One range


def _common_ends(curves: dict[str, Curve], saved: dict[str, Curve]) -> Array:
    """Span every window, and of the tails only what all curves show, (2,)."""
    windows = [
        (saved[model] if saved[model].kind == "continuous" else curve).grid
        for model, curve in curves.items()
    ]
    shared_low = max((curve.grid[:1] for curve in curves.values()), key=_position)
    shared_high = min((curve.grid[-1:] for curve in curves.values()), key=_position)
    low = min(shared_low, *(window[:1] for window in windows), key=_position)
    high = max(shared_high, *(window[-1:] for window in windows), key=_position)
    return np.concatenate([low, high])


def _position(value: Array) -> float:
    return float(positions(value)[0])


def _between(ends: Array, curve: Curve, saved: Curve) -> Curve:
    """Cut or extend a curve to these ends, as far as it is known."""
    known = _all_that_is_known(curve, saved)
    edges = positions(known.grid)
    low, high = positions(ends)
    is_cut = {"lower": edges[0] < low, "upper": edges[-1] > high}
    grid = known.grid[(edges >= low) & (edges <= high)]
    if low not in edges and is_cut["lower"]:
        grid = np.concatenate([ends[:1], grid])
    if high not in edges and is_cut["upper"]:
        grid = np.concatenate([grid, ends[1:]])
    at = positions(grid)

    tail = saved.details.tail
    if tail is not None:
        sides = tuple(side for side in tail.sides if is_cut[side])
        # Its note is for a tail that is left out, not for the last bit of one that is drawn.
        window_low, window_high = positions(saved.grid[[0, -1]])
        beyond = {"lower": (edges[0], window_low, low), "upper": (edges[-1], window_high, high)}
        sides = tuple(side for side in sides if _is_mostly_hidden(*beyond[side]))
        tail = replace(tail, sides=sides) if sides else None
    if np.array_equal(at, positions(curve.grid)):
        return replace(curve, details=replace(curve.details, tail=tail))

    reference = curve.details.reference
    if reference is not None:
        reference = int(np.searchsorted(at, positions(curve.grid)[reference]))
    bins = np.searchsorted(edges, at[:-1], side="right") - 1
    margin = _margin(curve.details.margin, grid, known.counts.sum())
    return replace(
        curve,
        grid=grid,
        values=read(known, at),
        lower=_band_at(curve, curve.lower, at),
        upper=_band_at(curve, curve.upper, at),
        counts=known.counts[bins],
        details=replace(curve.details, margin=margin, reference=reference, tail=tail),
    )


def _is_mostly_hidden(extreme: float, window_end: float, drawn_end: float) -> bool:
    return abs(extreme - drawn_end) > abs(drawn_end - window_end)


def _all_that_is_known(curve: Curve, saved: Curve) -> Curve:
    full = saved.details.full_range
    if full is None or saved.kind == "categorical":
        return curve
    return replace(curve, grid=full.grids[0], values=full.values, counts=full.counts)


def _band_at(curve: Curve, bound: Array | None, at: Array) -> Array | None:
    """Interpolate one side of a band. It is unknown beyond the curve's own grid."""
    if bound is None:
        return None
    edges = positions(curve.grid)
    return np.column_stack([np.interp(at, edges, each, np.nan, np.nan) for each in bound.T])


def _margin(margin: Margin, grid: Array, weight: float) -> Margin:
    """Make the histogram anew, over another range."""
    knots = margin.knots
    if knots is None:  # version 1: the range differs only from that of a tail, which it lacks
        return margin
    low, high = positions(grid[[0, -1]])
    values = positions(knots.values)
    if np.allclose(knots.below[1:], knots.up_to[:-1]):  # they are all the values that occur
        edges, heights = histogram(Distribution(values, weight * knots.up_to), low, high)
    else:
        edges = np.linspace(0, 1, _BARS + 1)
        function = DistributionFunction(values, knots.below, knots.up_to)
        below, up_to = function.shares(np.linspace(low, high, _BARS + 1))
        heights = weight * np.diff(np.append(below[0], up_to[1:]))
    return replace(margin, edges=edges, heights=heights)
