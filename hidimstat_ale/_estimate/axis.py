"""Where each row lies on a feature's grid, and where it is moved to."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from hidimstat_ale._estimate.distribution import RankedColumn, distance
from hidimstat_ale._types import Array


class Side(IntEnum):
    LOWER = -1
    OWN = 0  # categorical only
    UPPER = 1


@dataclass(frozen=True, eq=False)
class Axis:
    """Rows in slots: bins or levels, and one more slot for rows where the feature is missing."""

    slots: Array
    shares: Array | None  # how far through its bin each row is; None for levels
    widths: Array  # of the steps from one grid point to the next
    window: slice  # the grid points that are shown
    anchor: int  # the grid point that missing rows are compared with

    @classmethod
    def of_bins(cls, column: RankedColumn, edges: Array, window: slice) -> "Axis":
        data = column.distribution
        ends = np.searchsorted(data.values, edges[1:], side="right")
        sizes = np.diff(ends, prepend=0)
        widths = distance(edges[:-1], edges[1:])
        shares = distance(np.repeat(edges[:-1], sizes), data.values)
        shares /= np.repeat(widths, sizes)
        # Exactly 0 and 1 mean "on the edge", which saves a prediction: rounding must not fake it.
        np.clip(shares, np.finfo(float).tiny, np.nextafter(1, 0), out=shares)
        shares[(ends - 1)[data.values[ends - 1] == edges[1:]]] = 1
        if data.values[0] == edges[0]:
            shares[0] = 0
        bins = np.repeat(np.arange(len(widths), dtype=np.int32), sizes)
        median = int(data.quantiles(np.array(0.5)))
        anchor = np.clip(bins[median] + (shares[median] > 0.5), window.start, window.stop - 1)
        slots = column.per_row(bins, len(widths))
        return cls(slots, column.per_row(shares, 1), widths, window, int(anchor))

    @classmethod
    def of_levels(cls, column: RankedColumn, order: Array) -> "Axis":
        places = np.argsort(order).astype(np.int32)
        commonest = places[np.argmax(column.distribution.masses)]
        slots = column.per_row(places, len(order))
        return cls(slots, None, np.ones(len(order) - 1), slice(0, len(order)), int(commonest))

    @property
    def is_categorical(self) -> bool:
        return self.shares is None

    @property
    def n_points(self) -> int:
        return len(self.widths) + 1

    @property
    def n_slots(self) -> int:
        """The number of bins or levels, which is also the slot of missing rows."""
        return len(self.widths) + self.is_categorical

    @property
    def shown_slots(self) -> slice:
        return slice(self.window.start, self.window.stop - (not self.is_categorical))

    def destinations(self, side: Side) -> Array:
        """Give the grid point that each slot's rows move to."""
        shift = side if self.is_categorical else side == Side.UPPER
        points = np.clip(np.arange(self.n_slots) + int(shift), 0, self.n_points - 1)
        return np.append(points, self.anchor)

    def moves(self, side: Side, rows: Array | slice) -> Array:
        """Tell which rows would change; the others need no new prediction."""
        if self.shares is not None:
            return self.shares[rows] != (side == Side.UPPER)
        changes = self.destinations(side) != np.arange(self.n_slots + 1)
        changes[-1] = side == Side.LOWER
        return changes.take(self.slots[rows])

    def in_window(self) -> Array:
        shown = self.shown_slots
        inside = (self.slots >= shown.start) & (self.slots < shown.stop)
        if self.shares is None:
            return inside
        return inside | ((self.slots == shown.start - 1) & (self.shares == 1))

    def read(self, values: Array, if_missing: Array | float = 0.0) -> Array:
        """Interpolate values at the grid points, (points, outputs), to every row."""
        starts = np.vstack([values[: self.n_slots], np.broadcast_to(if_missing, values.shape[1:])])
        if self.shares is None:
            return starts.take(self.slots, axis=0)
        at_rows = np.diff(values, axis=0, append=values[-1:]).take(self.slots, axis=0)
        at_rows *= self.shares[:, None]
        at_rows += starts[self.slots]
        return at_rows
