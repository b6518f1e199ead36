"""Groups and regions as a reader should see them: on one level."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from hidimstat_ale._results.effects import Curve, point_weights
from hidimstat_ale._types import Array

_ALWAYS_DRAWN = 16  # levels, even on a report's card
_PARTING_LEVELS = 10  # among more, which leaves room for those of the other sentences


def aligned(part: Curve, overall: Curve) -> Curve:
    """Shift a group's or region's curve to agree with the overall curve on its own rows.

    Each is centred on its own rows, so a gap between two of them says nothing about the model.
    Once aligned, those of an additive feature coincide. With a reference they already do.
    """
    if overall.details.reference is not None:
        return part
    gaps = overall.values - part.values
    if part.kind == "continuous":
        gaps = (gaps[:-1] + gaps[1:]) / 2
    if part.counts.any():
        return shifted(part, np.average(gaps, axis=0, weights=part.counts))
    return shifted(part, gaps.mean(axis=0))


def region_gap(curve: Curve) -> float:
    """Give the root mean square gap between the regions' curves and the overall one; 0 if none."""
    squares = weight = 0.0
    for region in (curve.regions or {}).values():
        weights = point_weights(region.counts, len(curve.grid))
        if weights.any():
            gaps = region.values - curve.values
            gaps -= np.average(gaps, axis=0, weights=weights)
            squares += weights @ np.mean(gaps**2, axis=1)
            weight += weights.sum()
    return float(np.sqrt(squares / weight)) if weight else 0.0


def most_divided(curve: Curve, parts: Iterable[Curve]) -> int:
    """Find the output in which groups or regions are furthest from the overall curve."""
    squares = np.zeros(len(curve.outputs))
    for part in parts:
        gaps = aligned(part, curve).values - curve.values
        squares += point_weights(part.counts, len(part.grid)) @ gaps**2
    return int(squares.argmax())


def parting_levels(curve: Curve) -> Array:
    """List the levels that a sentence on regions may name. A figure of regions draws them all."""
    if not curve.regions:
        return np.empty(0, dtype=int)
    squares = np.zeros(len(curve.grid))
    for region in curve.regions.values():
        if region.counts.any():
            gaps = region.values - curve.values
            gaps -= np.average(gaps, axis=0, weights=region.counts)
            squares += region.counts * np.mean(gaps**2, axis=1)
    most = len(squares) if len(squares) <= _ALWAYS_DRAWN else _PARTING_LEVELS
    shares = np.round(squares / (squares.max() or 1), 6)  # rounding must not choose
    return np.argsort(-shares, kind="stable")[:most]


def shifted(curve: Curve, shift: Array) -> Curve:
    """Add ``shift``, (outputs,), to a curve and its band. Its groups and regions stay."""

    def moved(values: Array | None) -> Array | None:
        return None if values is None else values + shift

    return replace(
        curve,
        values=curve.values + shift,
        lower=moved(curve.lower),
        upper=moved(curve.upper),
        pdp=moved(curve.pdp),
        missing_effect=moved(curve.missing_effect),
        details=replace(curve.details, missing_bounds=moved(curve.details.missing_bounds)),
    )
