"""Weighted sums over rows: all that an effect needs to know of them.

Sums add. So a block of rows, a partition on another machine, a group and a bootstrap replicate
are all the same thing: other sums, handed to the same function.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self, TypeVar

import numpy as np
from scipy import sparse

from hidimstat_ale._types import Array


@dataclass(frozen=True, eq=False)
class Sums:
    """Named sums over some rows. ``a + b`` gives those over the rows of both."""

    def __add__(self, other: Self) -> Self:
        return _combine([self, other], lambda pair: add(*pair))


S = TypeVar("S", bound=Sums)


def add(first: Any, second: Any) -> Any:
    """Add sums, arrays, or tuples of them."""
    if first is None:  # it was not asked for
        return None
    if isinstance(first, tuple):
        return tuple(add(*pair) for pair in zip(first, second, strict=True))
    return first + second


def concatenate(parts: Sequence[S], axis: int) -> S:
    """Join sums along one of their leading axes: that of replicates, or that of curves."""
    if len(parts) == 1:
        return parts[0]
    return _combine(parts, lambda arrays: np.concatenate(arrays, axis=axis))


def _combine(parts: Sequence[S], join: Callable[[list[Any]], Any]) -> S:
    """Join each field across the parts. A field that was not asked for stays None."""
    joined = {}
    for field in fields(parts[0]):
        entries = [getattr(part, field.name) for part in parts]
        joined[field.name] = None if entries[0] is None else join(entries)
    return type(parts[0])(**joined)


class Tally:
    """Add up rows into the places of a table.

    ``places``, (rows,), holds each row's flat position in a table of this ``shape``. ``weights``
    is None, (rows,) or (rows, replicates); with the last, results gain a first axis of replicates.
    """

    def __init__(self, places: Array, shape: tuple[int, ...], weights: Array | None) -> None:
        self._places = places.astype(np.intp, copy=False)
        self._shape = shape
        self._size = int(np.prod(shape))
        self._weights = weights
        self._matrix = None
        if weights is not None and weights.ndim == 2:
            # One entry in each row's column, so that one product serves all replicates.
            n_rows = len(places)
            column_starts = np.arange(n_rows + 1, dtype=np.int32)
            entries = (np.ones(n_rows), places.astype(np.int32), column_starts)
            self._matrix = sparse.csc_array(entries, shape=(self._size, n_rows))

    def weight(self) -> Array:
        """Sum the weights: ([replicates,] *shape)."""
        if self._matrix is not None:
            return self.total(np.ones(len(self._places)))
        flat = np.bincount(self._places, self._weights, self._size)
        return flat.astype(float).reshape(self._shape)

    def total(self, per_row: Array) -> Array:
        """Sum weight times a number for each row, (rows,): ([replicates,] *shape)."""
        if self._matrix is not None:
            self._matrix.data = np.ascontiguousarray(per_row)
            flat = (self._matrix @ self._weights).T
            return flat.reshape(len(flat), *self._shape)
        weighted = per_row if self._weights is None else per_row * self._weights
        flat = np.bincount(self._places, weighted, self._size)
        return flat.astype(float, copy=False).reshape(self._shape)

    def totals(self, per_row: Array) -> Array:
        """Do that for each output of (rows, outputs): ([replicates,] *shape, outputs)."""
        return np.stack([self.total(output) for output in per_row.T], axis=-1)


def weighted_sum(weights: Array, per_row: Array) -> Array:
    """Sum (rows, ...) over the rows. ``@`` would wake BLAS's threads, which then spin on a core."""
    return np.einsum("i,i...->...", weights, per_row)


def ratio(totals: Array, weights: Array, if_empty: Array | float = 0.0) -> Array:
    """Turn sums into means, with another value where no row was summed."""
    has_rows = weights > 0
    if np.all(has_rows):
        return totals / weights
    return np.where(has_rows, totals / np.where(has_rows, weights, 1), if_empty)
