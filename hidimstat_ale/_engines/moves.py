"""Local effects as differences of the response, with features moved to a side of their slot."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from hidimstat_ale._engines.protocol import AtPoints, MovableFeature
from hidimstat_ale._estimate.cross import Corner, CrossEffects, corners
from hidimstat_ale._estimate.grid import Side
from hidimstat_ale._estimate.links import apply_link
from hidimstat_ale._estimate.local import LocalEffects
from hidimstat_ale._types import Advance, Array

# A move sends one feature, or two, to a side. Each row goes to that side of its own bin or level,
# so rows go to different points. The empty move is the plain prediction.
Move = tuple[tuple[MovableFeature, Side], ...]


class MoveEngine(ABC):
    """The part of an ``Engine`` that follows from the response under each move."""

    link: str | None

    @abstractmethod
    def plain(self) -> Array:
        """Give the response of the rows as they are, (rows, outputs)."""

    @abstractmethod
    def evaluate(self, moves: Sequence[Move], advance: Advance) -> list[Array]:
        """Give the response of every row under each move, (rows, outputs), in new arrays."""

    def local_effects(
        self, features: Sequence[MovableFeature], advance: Advance
    ) -> list[LocalEffects]:
        moves = [((feature, side),) for feature in features for side in (Side.LOWER, Side.UPPER)]
        responses = self.evaluate(moves, advance)
        plain = self._take_link(moves, responses)
        effects = []
        for feature, lower, upper in zip(features, responses[::2], responses[1::2], strict=True):
            # In place: these arrays are the bulk of the memory.
            down = np.subtract(plain, lower, out=lower)
            up = np.subtract(upper, plain, out=upper)
            effects.append(LocalEffects(feature.placement, down, up))
        return effects

    def cross_effects(
        self, pairs: Sequence[Sequence[MovableFeature]], advance: Advance
    ) -> list[CrossEffects]:
        moves = [
            tuple(zip(pair, corner, strict=True)) for pair in pairs for corner in _corners(pair)
        ]
        responses = self.evaluate(moves, advance)
        self._take_link(moves, responses)
        in_order = iter(responses)
        effects = []
        for first, second in pairs:
            at_corners = {corner: next(in_order) for corner in _corners([first, second])}
            effects.append(CrossEffects.of(first.placement, second.placement, at_corners))
        return effects

    def _take_link(self, moves: Sequence[Move], responses: list[Array]) -> Array:
        """Put the responses on the link's scale, in place, and give the plain one there too."""
        plain = apply_link(self.link, self.plain())
        if self.link is not None:
            for move, response in zip(moves, responses, strict=True):
                varied = [feature.name for feature, _ in move]
                response[:] = apply_link(self.link, response, varied)
        return plain


def _corners(pair: Sequence[MovableFeature]) -> list[Corner]:
    return corners(pair[0].placement.grid, pair[1].placement.grid)


def destinations(move: Move, rows: Array) -> AtPoints:
    """Find the grid points that a move takes these rows to."""
    points = []
    for feature, side in move:
        by_slot = feature.placement.grid.destinations(side)
        points.append((feature, by_slot.take(feature.placement.slots[rows])))
    return points
