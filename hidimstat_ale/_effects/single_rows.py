"""What single rows' local effects show, and their means would hide."""

from typing import NamedTuple

import numpy as np

from hidimstat_ale._effects.axis import Axis
from hidimstat_ale._effects.curve import accumulate
from hidimstat_ale._effects.local import LocalEffects
from hidimstat_ale._effects.sums import totals
from hidimstat_ale._predict import Predictor
from hidimstat_ale._types import Array

_ROWS_FOR_ROUGHNESS = 5_000
_BEYOND_CHANCE = 5  # about 3 standard errors, since neighbouring products share a row
_ROWS_AT_A_TIME = 2**16


class Directions(NamedTuple):
    """Sums over the rows, each (outputs,)."""

    rising: Array  # the weight of the rows whose response rose with the feature, beyond rounding
    falling: Array  # likewise; a row may do both, below and above its own value
    changed: Array  # the number of changes of any size, also from a missing value


def directions(predictor: Predictor, local: LocalEffects) -> Directions:
    data = predictor.data
    rising, falling, changed = np.zeros((3, local.offsets.shape[1]))
    least = predictor.least_change
    for start in range(0, data.n_rows, _ROWS_AT_A_TIME):
        rows = slice(start, start + _ROWS_AT_A_TIME)
        offsets, first = local.offsets[rows], local.changes[0][rows]
        if local.places.fractions is None:
            below, above = first, local.changes[1][rows]
        else:
            below, above = offsets, first - offsets
        weights = data.weights_of(rows) * (local.places.slots[rows] < local.places.n_slots)
        higher, lower = np.maximum(below, above), np.minimum(below, above)
        rising += np.einsum("r,ro->o", weights, higher > predictor.rounding[rows])
        falling += np.einsum("r,ro->o", weights, lower < -predictor.rounding[rows])
        changed += np.count_nonzero((higher > least) | (lower < -least), axis=0)
    for further in local.changes[2:]:
        changed += np.count_nonzero(np.abs(further) > least, axis=0)
    return Directions(rising, falling, changed)


def of_means(values: Array, weight: Array, noise: Array, of_finer: Directions) -> Directions:
    """Let each row take the steps of a curve, (levels, outputs), on either side of its level."""
    steps = np.pad(np.diff(values, axis=0), [(1, 1), (0, 0)])
    rises, falls = steps > noise, steps < -noise
    return Directions(
        weight @ (rises[1:] | rises[:-1]), weight @ (falls[1:] | falls[:-1]), of_finer.changed
    )


def residuals(axis: Axis, local: LocalEffects, weights: Array) -> list[Array]:
    """Give each visit's changes less the curve's own, which only an interaction leaves."""
    starts, ends = axis.steps
    weight = np.zeros(len(starts))
    change = np.zeros((len(starts), local.offsets.shape[1]))
    for visit, own in zip(local.visits, local.changes, strict=True):
        shares = weights[visit.rows] * visit.shares
        weight += np.bincount(visit.steps, shares, len(starts))
        change += totals(visit.steps, len(starts), shares, own)
    curve = accumulate(axis, weight, change)
    left_over = []
    for visit, own in zip(local.visits, local.changes, strict=True):
        residual = (curve[starts] - curve[ends]).take(visit.steps, axis=0)
        residual += own
        residual[visit.shares == 0] = 0
        left_over.append(residual)
    return left_over


def vary(left_over: list[Array], noise: Array) -> bool:
    """Whether any row's step differs from the curve's by more than its two responses' rounding."""
    return any(
        (np.maximum(own.max(axis=0), -own.min(axis=0)) > 2 * noise).any() for own in left_over
    )


def roughness(local: LocalEffects, weights: Array) -> Array:
    """Measure how far the model strays from the line across a bin, (outputs,).

    Only what neighbouring rows share counts. More bins would not follow the noise of single rows.
    """
    slots, _, fractions = local.places
    if fractions is None:
        return np.zeros(local.offsets.shape[1])
    size = min(len(slots), _ROWS_FOR_ROUGHNESS)
    rows = np.random.default_rng(0).choice(len(slots), size, replace=False)
    rows = rows[slots[rows] < local.places.n_slots]
    rows = rows[np.argsort(slots[rows] + fractions[rows])]
    off_line = local.offsets[rows] - fractions[rows, None] * local.changes[0][rows]
    products = weights[rows[1:], None] * off_line[1:] * off_line[:-1]
    shared = products.sum(axis=0)
    is_beyond_chance = shared > _BEYOND_CHANCE * np.linalg.norm(products, axis=0)
    return np.sqrt(np.where(is_beyond_chance, shared, 0) / (weights[rows].sum() or 1))
