"""Where rows lie on a grid, and what an effect is there."""

from typing import NamedTuple, Self

import numpy as np

from hidimstat_ale._data.columns import Column
from hidimstat_ale._data.distribution import distance
from hidimstat_ale._types import Array, Rows


class Places(NamedTuple):
    """Each row's *slot*: its level, or its bin, which starts at the point of the same number."""

    slots: Array  # (rows,); ``n_slots`` for a missing row, and UNKNOWN for a level that is new
    n_slots: int
    fractions: Array | None  # how far through its bin a row is, (rows,); None for levels

    @property
    def is_present(self) -> Array:
        return self.slots < self.n_slots

    def take(self, rows: Rows) -> Self:
        fractions = None if self.fractions is None else self.fractions[rows]
        return self._replace(slots=self.slots[rows], fractions=fractions)

    def read(self, values: Array) -> Array:
        """Interpolate a curve to the rows: (rows, outputs).

        ``values`` is (points + 1, outputs), with the effect of a missing value last.
        """
        if self.fractions is None:
            return values.take(self.slots, axis=0)
        starts = np.delete(values, -2, axis=0)  # no bin starts at the last edge
        rises = np.diff(values, axis=0)
        rises[-1] = 0  # in the slot of missing rows
        at_rows = rises.take(self.slots, axis=0)
        at_rows *= self.fractions[:, None]
        at_rows += starts.take(self.slots, axis=0)
        return at_rows


def locate(column: Column, points: Array, *, is_categorical: bool) -> Places:
    """Place rows on levels or edges, as the user sees them. Beyond the edges, rows lie on them."""
    n_slots = len(points) if is_categorical else len(points) - 1
    slots = np.full(len(column.missing), n_slots, np.int16 if n_slots < 2**14 else np.int32)
    if column.missing.all():  # which says nothing of its type
        return Places(slots, n_slots, None if is_categorical else np.zeros(len(slots)))
    if is_categorical:
        np.copyto(slots, column.find(points), where=~column.missing)
        return Places(slots, n_slots, None)

    values, edges = column.values, column.encode_edges(points)
    bins = np.searchsorted(edges[1:-1], values)  # each is (low, high]
    np.copyto(slots, bins, where=~column.missing)
    lower = edges.take(bins)
    fractions = distance(lower, values)
    with np.errstate(all="ignore"):  # saved edges may be equal in the column's precision
        fractions /= distance(edges[:-1], edges[1:]).take(bins)
    # Exactly 0 and 1 mean "on the edge", which saves a prediction: rounding must not fake it.
    np.clip(fractions, np.finfo(float).tiny, np.nextafter(1, 0), out=fractions)
    fractions[values <= lower] = 0
    fractions[values >= edges[1:].take(bins, out=lower)] = 1
    return Places(slots, n_slots, fractions)


def read_surface(values: Array, first: Places, second: Places) -> Array:
    """Interpolate (points, points, outputs) to the rows. A row that misses either reads 0."""
    width = values.shape[1]
    flat = values.reshape(-1, values.shape[2])
    # The first corner of each row. Those of missing rows, which are set to 0, may be out of range.
    corners = first.slots.astype(np.intp) * width + second.slots

    def along_second(at: Array) -> Array:
        found = flat.take(at, axis=0, mode="clip")
        if second.fractions is not None:
            found += second.fractions[:, None] * (flat.take(at + 1, axis=0, mode="clip") - found)
        return found

    at_rows = along_second(corners)
    if first.fractions is not None:
        at_rows += first.fractions[:, None] * (along_second(corners + width) - at_rows)
    at_rows[~(first.is_present & second.is_present)] = 0
    return at_rows
