"""Local effects: the steps that each row takes, and what each does to its response."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from hidimstat_ale._dataset import Move
from hidimstat_ale._effects.axis import Axis
from hidimstat_ale._effects.levels import turns_within_levels
from hidimstat_ale._effects.places import Places
from hidimstat_ale._predict import Predictor
from hidimstat_ale._types import ALL_ROWS, Advance, Array, Rows, ignore_progress, portion

T = TypeVar("T")
_CHUNK_VALUES = 2**24  # responses held at a time: 128 MB


class Visit(NamedTuple):
    """One step for each of some rows. Each array is (entries,)."""

    rows: Rows  # ascending, or all
    steps: Array
    shares: Array  # of its row's weight; 0 where the row takes no step


class LocalEffects(NamedTuple):
    """What one model does on one axis."""

    places: Places
    visits: list[Visit]
    changes: list[Array]  # for each visit, f(end of the step) - f(its start): (entries, outputs)
    # f(row) - f(row at the start of its slot), (rows, outputs). A missing row starts at the anchor.
    offsets: Array
    levels: Places | None = None  # if the above are of a finer feature, which fixes these


def local_effects(
    predictors: Sequence[Predictor], axes: Sequence[Axis], advance: Advance = ignore_progress
) -> Iterator[list[LocalEffects]]:
    """Yield, axis by axis, the local effects of each model."""
    data = predictors[0].data
    for asked in chunks(axes, predictors, moves_each=2):
        some = [axis.moving for axis in asked]
        places = [axis.place(data) for axis in some]
        visits = [
            visits_of(axis, own, data.first_row) for axis, own in zip(some, places, strict=True)
        ]
        moves = [(move,) for both in map(_two_moves, some, places, visits) for move in both]
        share = portion(advance, len(some) / len(predictors))
        responses = [predictor.moved(moves, share) for predictor in predictors]
        del moves
        for axis, own_places, own_visits in zip(asked, places, visits, strict=True):
            levels = axis.place(data) if axis.finer else None
            yield [
                _differences(
                    predictor, axis.moving, own_places, own_visits, own.pop(0), own.pop(0)
                )._replace(levels=levels)
                for predictor, own in zip(predictors, responses, strict=True)
            ]


def chunks(
    items: Sequence[T], predictors: Sequence[Predictor], moves_each: int
) -> Iterator[Sequence[T]]:
    """Take as many as memory allows. Tree models answer all of those in one walk."""
    first = predictors[0]
    values_each = moves_each * first.data.n_rows * len(first.model.labels) * len(predictors)
    size = max(1, _CHUNK_VALUES // values_each)
    return (items[start : start + size] for start in range(0, len(items), size))


def visits_of(axis: Axis, places: Places, first_row: int) -> list[Visit]:
    """A row crosses its bin, steps to both neighbouring levels, or visits levels like its own."""
    slots, is_present, last = places.slots, places.is_present, axis.n_points - 2
    if not axis.is_categorical:
        return [Visit(ALL_ROWS, np.minimum(slots, last), is_present)]
    if axis.network is None:
        from_below = Visit(ALL_ROWS, np.clip(slots - 1, 0, last), is_present & (slots > 0))
        return [from_below, Visit(ALL_ROWS, np.minimum(slots, last), slots <= last)]

    levels = np.where(is_present, slots, 0)
    turns = first_row + turns_within_levels(slots)
    visits = []
    for visit in (0, 1):
        steps, shares = axis.network.deal(levels, turns, visit)
        visits.append(Visit(ALL_ROWS, steps, shares * is_present))
    n_further = np.where(is_present, axis.network.n_visits[levels] - 2, 0)
    if n_further.any():
        rows = np.repeat(np.arange(len(slots)), n_further)
        counting = np.arange(len(rows)) - np.searchsorted(rows, rows)
        visits.append(Visit(rows, *axis.network.deal(levels[rows], turns[rows], 2 + counting)))
    return visits


def edge_moves(axis: Axis, places: Places) -> tuple[Move, Move]:
    """Send the rows that have a value to both edges of their bins, or to both neighbours."""
    slots, is_present, last = places.slots, places.is_present, axis.n_points - 1
    if places.fractions is None:
        lower = axis.move(np.maximum(slots - 1, 0), is_present & (slots > 0))
        return lower, axis.move(np.minimum(slots + 1, last), slots < last)
    lower = axis.move(slots, is_present & (places.fractions > 0))
    return lower, axis.move(np.minimum(slots + 1, last), is_present & (places.fractions < 1))


def _two_moves(axis: Axis, places: Places, visits: list[Visit]) -> tuple[Move, Move]:
    """The first also takes missing rows to the anchor."""
    is_present = places.is_present
    if axis.network is None:
        first, second = edge_moves(axis, places)
    else:
        _, ends = axis.steps
        ends = ends.astype(places.slots.dtype)
        first, second = (axis.move(ends[visit.steps], is_present) for visit in visits[:2])
    points = np.where(is_present, first.points, axis.anchor)
    return axis.move(points, first.is_moved | ~is_present), second


def _differences(
    predictor: Predictor,
    axis: Axis,
    places: Places,
    visits: list[Visit],
    first: Array,
    second: Array,
) -> LocalEffects:
    """Subtract the responses under the two moves, in place: they are the bulk of the memory."""
    plain = predictor.plain
    if not axis.is_categorical:
        across = np.subtract(second, first, out=second)
        return LocalEffects(places, visits, [across], np.subtract(plain, first, out=first))

    offsets = np.where(places.is_present[:, None], 0, plain - first)
    changes = [np.subtract(first, plain, out=first), np.subtract(second, plain, out=second)]
    if axis.network is None:
        changes[0] *= -1  # that step leads up to the row's own level
    for further in visits[2:]:
        assert not isinstance(further.rows, slice)
        move = axis.move(axis.steps[1][further.steps])
        changes.append(predictor.at(further.rows, [move]) - plain[further.rows])
    return LocalEffects(places, visits, changes, offsets)


def mean_effects(by_model: Sequence[LocalEffects]) -> LocalEffects:
    """The local effects of the mean of some models are the means of theirs."""
    if len(by_model) == 1:
        return by_model[0]
    changes = [
        np.mean(each, axis=0) for each in zip(*(own.changes for own in by_model), strict=True)
    ]
    offsets = np.mean([own.offsets for own in by_model], axis=0)
    return by_model[0]._replace(changes=changes, offsets=offsets)
