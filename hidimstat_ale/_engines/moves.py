"""What an engine is asked: the response with features moved to a side of their bin or level."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from hidimstat_ale._estimate.grid import Placement, Side
from hidimstat_ale._inputs.tables import Entries
from hidimstat_ale._types import Array

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class MovableFeature:
    """A feature's rows on its grid, with its grid points as entries of the table's own columns."""

    name: str
    placement: Placement
    points: Mapping[int, Entries]  # by the position of each column that the feature sets


# A move sends one feature, or two, to a side. Each row goes to that side of its own bin or level,
# so rows go to different points. The empty move is the plain prediction.
Move = tuple[tuple[MovableFeature, Side], ...]
# Features, each with the index of the grid point to put it at in each of some rows.
AtPoints = Sequence[tuple[MovableFeature, Array]]
Advance = Callable[[float], None]  # told each further share of a task that is done


class NotCoveredError(Exception):
    """The tree engine cannot stand in for this model on this data."""


def destinations(move: Move, rows: Array) -> AtPoints:
    """Find the grid points that a move takes these rows to."""
    points = []
    for feature, side in move:
        by_slot = feature.placement.grid.destinations(side)
        points.append((feature, by_slot.take(feature.placement.slots[rows])))
    return points


def portion(advance: Advance, amount: float) -> Advance:
    """Let a task report shares of itself, when it is worth this amount."""
    return lambda share: advance(share * amount)


def bounded(items: Iterable[T], cost: Callable[[T], float], budget: float) -> Iterator[list[T]]:
    """Group items lazily, as many as the budget allows and at least one."""
    group: list[T] = []
    spent = 0.0
    for item in items:
        group.append(item)
        spent += cost(item)
        if spent + cost(item) > budget:  # guessing at the next item spares us from building it
            yield group
            group, spent = [], 0.0
    if group:
        yield group
