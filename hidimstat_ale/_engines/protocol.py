"""What an engine is: rows and grids in, local effects out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from hidimstat_ale._estimate.cross import CrossEffects
from hidimstat_ale._estimate.grid import Placement
from hidimstat_ale._estimate.local import LocalEffects
from hidimstat_ale._inputs.tables import Entries
from hidimstat_ale._types import Advance, Array


@dataclass(frozen=True, eq=False)
class MovableFeature:
    """A feature's rows on its grid, with its grid points as entries of the table's own columns."""

    name: str
    placement: Placement
    # By the position of each column that the feature sets. If what it sets depends on the row too,
    # the keys are negative, ~(position in X), and ``follow`` gives the table's entries from them.
    points: Mapping[int, Entries]
    follow: Callable[[Array, Mapping[int, Entries]], dict[int, Entries]] | None = field(
        default=None, kw_only=True
    )


# Features, each with the index of the grid point to put it at in each of some rows.
AtPoints = Sequence[tuple[MovableFeature, Array]]


class NotCoveredError(Exception):
    """An engine cannot be sure of this model's answer on this data. The message says why."""


class Engine(Protocol):
    """Evaluates one model on one table.

    Responses are (rows, outputs), before the link. Effects are differences after the link.
    Any method may raise ``NotCoveredError``, and the model is then called instead.
    """

    @property
    def n_outputs(self) -> int:
        """The number of outputs that are kept."""

    @property
    def obstacles(self) -> Mapping[int, str]:
        """The columns of the table that it cannot move, each with what stands in the way."""

    def plain(self) -> Array:
        """Give the response of the rows as they are."""

    def local_effects(
        self, features: Sequence[MovableFeature], advance: Advance
    ) -> list[LocalEffects]:
        """Give each row's change in response from below, and on the way up."""

    def cross_effects(
        self, pairs: Sequence[Sequence[MovableFeature]], advance: Advance
    ) -> list[CrossEffects]:
        """Give each row's second differences."""

    def responses_at(self, rows: Array, points: AtPoints) -> Array:
        """Give the response of ``rows``, which may repeat, at grid points far from their own."""
