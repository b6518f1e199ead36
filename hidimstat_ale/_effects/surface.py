"""The interaction of a pair: second differences, summed by cell and accumulated along both axes.

Surfaces are (draws, points, points, outputs), and the first draw is the estimate. A *cell* is a
step on each axis, along a chain of its points.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from hidimstat_ale._data.features import Feature
from hidimstat_ale._dataset import Data, Move
from hidimstat_ale._effects.axis import Axis, make_axis
from hidimstat_ale._effects.curve import accumulate
from hidimstat_ale._effects.local import chunks, edge_moves, visits_of
from hidimstat_ale._effects.places import Places
from hidimstat_ale._effects.sums import Tally, Weights, ratio, weighted_sums
from hidimstat_ale._model.links import NotFiniteError
from hidimstat_ale._predict import Predictor
from hidimstat_ale._types import (
    ALL_ROWS,
    Advance,
    Array,
    UnexplainableError,
    ignore_progress,
    portion,
)

Pair = tuple[Axis, Axis]
MAX_CELLS = 1_000_000
_N_PROBES = 8
_CORNERS_AT_A_TIME = 2**14


def make_pair(
    data: Data, features: Sequence[Feature], made: dict[object, Axis], most_cells: int = MAX_CELLS
) -> Pair:
    """Make both axes on the rows that have both features.

    Surfaces that share an axis walk the trees together, so those already ``made`` are used again.
    """
    name = " × ".join(feature.name for feature in features)
    features = [data.rules.finest(feature) for feature in features]  # levels alone cannot move
    first, second = (set(data.rules.changed_by(feature)) for feature in features)
    if features[0].positions[0] in second or features[1].positions[0] in first:
        reason = "they are tied, so neither can move while the other is held"
        raise UnexplainableError(name, reason)
    gaps = {feature: data.column(feature).missing for feature in features}
    axes = []
    for feature, other in zip(features, features[::-1], strict=True):
        limited_by = other if (gaps[other] & ~gaps[feature]).any() else None
        asked = [
            data.setting(each, feature, features) for each in ("feature_type", "grid_resolution")
        ]
        key = (feature, limited_by, *asked)
        if key not in made:
            made[key] = make_axis(data, feature, features, limited_by=limited_by)
        axes.append(made[key])
    n_cells = math.prod(len(axis.shown) - 1 for axis in axes)
    if n_cells > most_cells:
        raise UnexplainableError(
            name,
            f"it has {n_cells:,} cells, over the limit of {most_cells:,}; "
            "lower grid_resolution, or group rare levels",
        )
    return axes[0], axes[1]


class SecondDifferences(NamedTuple):
    """What one model does in the cells around each row."""

    places: tuple[Places, Places]
    changes: Array  # (first's steps, second's steps, rows, outputs): 1 step for bins, 2 for levels


def second_differences(
    predictors: Sequence[Predictor], pairs: Sequence[Pair], advance: Advance = ignore_progress
) -> Iterator[list[SecondDifferences]]:
    """Yield, pair by pair, those of each model."""
    data = predictors[0].data
    for some in chunks(pairs, predictors, moves_each=9):
        places = {axis: axis.place(data) for axis in dict.fromkeys(sum(some, ()))}
        stops = {axis: _stops(axis, own) for axis, own in places.items()}
        corners = [list(product(stops[first], stops[second])) for first, second in some]
        moves = [[move for move in corner if move] for own in corners for corner in own]
        share = portion(advance, len(some) / len(predictors))
        responses = [predictor.moved(moves, share)[::-1] for predictor in predictors]
        for first, second in some:
            both = (places[first], places[second])
            shape = (len(stops[first]), len(stops[second]))
            yield [SecondDifferences(both, _differences(own, shape)) for own in responses]


def _stops(axis: Axis, places: Places) -> list[Move | None]:
    """List where a row is evaluated. It takes a step between each two of these."""
    lower, upper = edge_moves(axis, places)
    return [lower, None, upper] if axis.is_categorical else [lower, upper]


def _differences(responses: list[Array], shape: tuple[int, int]) -> Array:
    """Take the next corners off the end of the list, which frees them."""
    rows = [[responses.pop() for _ in range(shape[1])] for _ in range(shape[0])]
    along_second = [[top - bottom for bottom, top in pairwise(row)] for row in rows]
    return np.array([np.subtract(right, left) for left, right in pairwise(along_second)])


class SurfaceSums(NamedTuple):
    """All that surfaces depend on. Each array but the last starts with (draws,)."""

    weight: Array  # (..., first's slots, second's slots)
    change: Array  # of second differences, (..., first's steps, second's steps, outputs)
    # For an axis with a network, the weight on its own steps: (..., steps, the other's slots).
    takers: list[Array | None]
    response: Array  # over all rows: the weight, and then each output


def cell_sums(
    pair: Pair, local: SecondDifferences, predictor: Predictor, weights: Weights
) -> SurfaceSums:
    first, second = local.places
    shape = (first.n_slots + 1, second.n_slots + 1)
    n_across, n_along, _, n_outputs = local.changes.shape
    cells = first.slots.astype(np.int32) * shape[1] + second.slots
    terms = [own for row in local.changes for change in row for own in change.T]
    (by_slots,) = weighted_sums(weights, [Tally(ALL_ROWS, cells, math.prod(shape), terms)])

    by_slots = by_slots.reshape(len(by_slots), *shape, -1)[:, :-1, :-1]
    by_step = by_slots[..., 1:].reshape(*by_slots.shape[:3], n_across, n_along, n_outputs)
    change = sum(
        by_step[:, _slots_taking(pair[0], across), _slots_taking(pair[1], along), across, along]
        for across, along in np.ndindex(n_across, n_along)
    )
    first_row = predictor.data.first_row
    takers = [
        _takers(pair[0], first, second, weights, first_row),
        _takers(pair[1], second, first, weights, first_row),
    ]
    own_weights = predictor.data.weights_of()
    response = np.append(own_weights.sum(), np.einsum("r,ro->o", own_weights, predictor.plain))
    return SurfaceSums(by_slots[..., 0], np.asarray(change), takers, response)


def _slots_taking(axis: Axis, nth: int) -> slice:
    """Select, for each step of the chain, the slot whose rows take it as their ``nth``."""
    comes_from_below = axis.is_categorical and nth == 0
    return slice(1, None) if comes_from_below else slice(0, axis.n_points - 1)


def _takers(
    axis: Axis, own: Places, other: Places, weights: Weights, first_row: int
) -> Array | None:
    if axis.network is None:
        return None
    shape = (len(axis.steps[0]), other.n_slots + 1)
    tallies = [
        Tally(rows, steps * shape[1] + other.slots[rows], math.prod(shape), [], shares)
        for rows, steps, shares in visits_of(axis, own, first_row)
    ]
    return np.sum(weighted_sums(weights, tallies), axis=0).reshape(-1, *shape)[..., :-1]


def surface_values(pair: Pair, sums: SurfaceSums, predictor: Predictor) -> Array:
    """What a draw leaves empty is the estimate's."""
    first, second = pair
    weight = _per_step(_per_step(sums.weight, first, 1), second, 2)[..., None]
    estimate = _filled(pair, ratio(sums.change[0], weight[0]), weight[0, ..., 0] > 0, predictor)
    cells = ratio(sums.change, weight, if_empty=estimate)

    # h[k, m] = the sum of the cells up to step k of the first feature and step m of the second.
    surface = np.zeros((len(cells), first.n_points, second.n_points, cells.shape[-1]))
    surface[:, 1:, 1:] = cells.cumsum(axis=1).cumsum(axis=2)
    of_first = _main_effect(first, second, surface, sums.weight, sums.takers[0])
    swapped = surface.swapaxes(1, 2), sums.weight.swapaxes(1, 2)
    of_second = _main_effect(second, first, *swapped, sums.takers[1])
    surface -= of_first[:, :, None] + of_second[:, None]

    has_rows = sums.weight.sum(axis=(1, 2), keepdims=True) > 0
    weight = np.where(has_rows, sums.weight, sums.weight[0])[..., None]
    at_slots = _per_slot(_per_slot(surface, first, 1), second, 2)
    return surface - (weight * at_slots).sum((1, 2), keepdims=True) / weight.sum(
        (1, 2), keepdims=True
    )


def _main_effect(
    own: Axis, other: Axis, surface: Array, weight: Array, takers: Array | None
) -> Array:
    """Give the surface's curve along its first axis, by the curves' own rule."""
    if takers is None:
        takers = _per_step(weight, own, 1)
    starts, ends = own.steps
    at_slots = _per_slot(surface, other, 2)  # (draws, points, the other's slots, outputs)
    change = np.einsum("dks,dkso->dko", takers, at_slots[:, ends] - at_slots[:, starts])
    step_weight = takers.sum(axis=2)
    estimate = accumulate(own, step_weight[0], change[0])
    draws = accumulate(own, step_weight[1:], change[1:], estimate, step_weight[0])
    return np.concatenate([estimate[None], draws])


def _per_step(per_slot: Array, axis: Axis, along: int) -> Array:
    """Sum over the rows that take each step of the chain: those of its bin, or of both levels."""
    return _neighbours_added(per_slot, along) if axis.is_categorical else per_slot


def _per_slot(per_point: Array, axis: Axis, along: int) -> Array:
    """Read values as a row does: at its level, or in the middle of its bin."""
    return per_point if axis.is_categorical else _neighbours_added(per_point, along) / 2


def _neighbours_added(values: Array, along: int) -> Array:
    values = values.swapaxes(0, along)
    return (values[:-1] + values[1:]).swapaxes(0, along)


# Cells that no row crosses


def _filled(pair: Pair, cells: Array, is_occupied: Array, predictor: Predictor) -> Array:
    """Ask the model about empty cells. All corners share their rows, so a gap's inside cancels."""
    if is_occupied.all():
        return cells
    if predictor.data.options.centering == "midpoint":  # ALEPlot's rule
        return _filled_from_nearest(pair, cells, is_occupied)
    is_empty = np.pad(~is_occupied, 1)
    is_corner = is_empty[:-1, :-1] | is_empty[:-1, 1:] | is_empty[1:, :-1] | is_empty[1:, 1:]
    try:
        with np.errstate(all="ignore"):
            at_corners = _probe(pair, is_corner, predictor)
    except NotFiniteError:
        return _filled_from_nearest(pair, cells, is_occupied)
    return np.where(is_occupied[..., None], cells, np.diff(np.diff(at_corners, axis=0), axis=1))


def _probe(pair: Pair, is_wanted: Array, predictor: Predictor) -> Array:
    """Average a few rows' response at some pairs of points: (points, points, outputs)."""
    n_rows = predictor.data.n_rows
    rows = np.random.default_rng(0).choice(n_rows, min(n_rows, _N_PROBES), replace=False)
    means = np.zeros((*is_wanted.shape, len(predictor.model.labels)))
    wanted = np.argwhere(is_wanted)  # (corners, 2)
    for start in range(0, len(wanted), _CORNERS_AT_A_TIME):
        corners = wanted[start : start + _CORNERS_AT_A_TIME].T
        moves = [axis.move(own.repeat(len(rows))) for axis, own in zip(pair, corners, strict=True)]
        responses = predictor.at(np.tile(rows, corners.shape[1]), moves)
        means[tuple(corners)] = responses.reshape(corners.shape[1], len(rows), -1).mean(axis=1)
    return means


def _filled_from_nearest(pair: Pair, cells: Array, is_occupied: Array) -> Array:
    """Copy the nearest occupied cell. Ties are averaged, so no axis or direction is favoured."""
    widths = [np.ones(axis.n_points - 1) if axis.widths is None else axis.widths for axis in pair]
    lines = [(np.cumsum(own) - own / 2) / own.sum() for own in widths]  # each of length 1
    centres = np.stack(np.meshgrid(*lines, indexing="ij"), axis=-1)
    occupied, empty = KDTree(centres[is_occupied]), centres[~is_occupied]
    distances, _ = occupied.query(empty)
    ties = occupied.query_ball_point(empty, distances * (1 + 1e-9))

    n_ties = np.array([len(nearest) for nearest in ties])
    neighbours = cells[is_occupied][np.concatenate(ties)]
    filled = cells.copy()
    filled[~is_occupied] = np.add.reduceat(neighbours, np.cumsum(n_ties) - n_ties) / n_ties[:, None]
    return filled
