"""What an engine is asked: the response with features moved to a side of their bin or level."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TypeVar

from hidimstat_ale._estimate.grid import Placement, Side
from hidimstat_ale._inputs.tables import Entries

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class MovableFeature:
    """A feature's rows on its grid, with its grid points as entries of the table's own columns."""

    name: str
    placement: Placement
    points: Mapping[int, Entries]


Move = tuple[tuple[MovableFeature, Side], ...]  # empty for the plain prediction
Advance = Callable[[float], None]  # told each further share of a task that is done


class NotCoveredError(Exception):
    """The tree engine cannot stand in for this model on this data."""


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
