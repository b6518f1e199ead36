"""The ways to compute some columns from others, once a move has changed those.

A link ``reads`` and ``writes`` columns, by their positions in ``X``. ``apply`` takes the entries
that the move has changed so far, and gives those that follow. ``is_gappy`` says that rows may lack
what it writes, and then still lack it.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from hidimstat_ale._data.columns import Column, read_column
from hidimstat_ale._data.features import Feature, merge_columns, read_feature
from hidimstat_ale._data.tables import Entries, Table
from hidimstat_ale._ties.functions import tabulate
from hidimstat_ale._ties.sample import as_numbers, is_quantity, n_distinct, reproduces
from hidimstat_ale._types import Array

Swaps = Mapping[int, Entries]
_SHAPES = (np.positive, np.log, np.log1p, np.sqrt, np.square, np.reciprocal)


def _column(table: Table, position: int, rows: Array, swaps: Swaps) -> Column:
    return read_column(swaps[position] if position in swaps else table.entries(position, rows))


def _numbers(table: Table, position: int, rows: Array, swaps: Swaps) -> Array:
    return as_numbers(_column(table, position, rows, swaps))


def _read(table: Table, feature: Feature, rows: Array, swaps: Swaps) -> Column:
    return merge_columns(feature, [_column(table, at, rows, swaps) for at in feature.positions])


def _keep_own(entries: Entries, own: Entries, is_kept: Array) -> Entries:
    kept = np.flatnonzero(is_kept)
    if not len(kept):
        return entries
    if not isinstance(entries, np.ndarray):
        return entries.scatter(kept.tolist(), own[kept].cast(entries.dtype))
    entries = entries.astype(np.result_type(entries.dtype, own.dtype))
    entries[kept] = own[kept]
    return entries


class Equation(NamedTuple):
    """A column as a constant plus a weighted sum, or as a constant times a product of powers."""

    position: int
    reads: tuple[int, ...]
    weights: Array  # (reads,)
    constant: float
    is_product: bool
    decimals: int | None = None  # to which the column was rounded
    is_gappy: bool = False

    @property
    def writes(self) -> tuple[int, ...]:
        return (self.position,)

    def evaluate(self, values: Array) -> Array:
        """Take (rows, reads)."""
        with np.errstate(all="ignore"):
            if not self.is_product:
                return np.asarray(self.constant + values @ self.weights)
            above = np.prod(values ** self.weights.clip(0), axis=1)
            below = np.prod(values ** (-self.weights).clip(0), axis=1)
            return np.where(np.isnan(values).any(axis=1), np.nan, self.constant * above / below)

    def apply(self, table: Table, rows: Array, swaps: Swaps) -> Swaps:
        """A row in which the formula fails keeps its value."""

        def under(swaps: Swaps) -> Array:
            terms = [_numbers(table, at, rows, swaps) for at in self.reads]
            return self.evaluate(np.column_stack(terms))

        values, own = under(swaps), read_column(table.entries(self.position, rows))
        if self.decimals is not None:
            values = values.round(self.decimals)
        fails = ~np.isfinite(values)
        if self.is_gappy:
            fails |= own.missing & np.isfinite(under({}))
        values = np.where(fails, np.where(own.missing, np.nan, own.values), values)
        return {self.position: table.entries_from(self.position, values)}


class Formula(NamedTuple):
    """A column as the user's function of ``X``."""

    name: str
    position: int
    function: Callable[[Any], Any]
    reads: tuple[int, ...] = ()
    is_gappy: bool = False

    @property
    def writes(self) -> tuple[int, ...]:
        return (self.position,)

    def evaluate(self, table: Table, rows: Array, swaps: Swaps) -> Array:
        """Call the function on a copy of these rows, (rows,)."""
        try:
            with np.errstate(all="ignore"):
                result = self.function(table.batch(rows, swaps))
        except Exception as error:
            error.add_note(f"Raised while hidimstat_ale was computing derived[{self.name!r}].")
            raise
        values = np.asarray(result.toarray() if hasattr(result, "toarray") else result)
        if values.shape not in ((len(rows),), (len(rows), 1)):
            raise ValueError(
                f"derived[{self.name!r}] must give one value for each of {len(rows):,} rows, "
                f"got shape {values.shape}."
            )
        return values.ravel()

    def apply(self, table: Table, rows: Array, swaps: Swaps) -> Swaps:
        values, own = self.evaluate(table, rows, swaps), table.entries(self.position, rows)
        is_kept = read_column(own).missing & self.is_gappy
        if values.dtype.kind == "f" and (self.is_gappy or len(self.reads) > 1):
            is_kept |= ~np.isfinite(values)
        return {self.position: _keep_own(table.entries_from(self.position, values), own, is_kept)}


class Lookup:
    """A feature as the rows show it at each value of another."""

    def __init__(
        self, source: Feature, target: Feature, *, is_ordered: bool, is_gappy: bool
    ) -> None:
        self.source, self.target = source, target
        self.is_ordered, self.is_gappy = is_ordered, is_gappy
        self.reads, self.writes = source.positions, target.positions
        self._entries: dict[int, Entries] = {}  # at each of the source's values

    def _read_rows(self, table: Table) -> None:
        """This sorts the whole table, so it waits until the source first moves."""
        source, target = read_feature(table, self.source), read_feature(table, self.target)
        rows = tabulate(as_numbers(source), as_numbers(target), is_ordered=self.is_ordered).rows
        self._points = source.take(rows)
        self._entries = {at: table.entries(at, rows) for at in self.writes}

    def apply(self, table: Table, rows: Array, swaps: Swaps) -> Swaps:
        if not self._entries:
            self._read_rows(table)
        source = _read(table, self.source, rows, swaps)
        nearest, is_known = self._find(source)
        is_kept = source.missing | (nearest < 0)
        if self.is_gappy:
            had_source = ~_read(table, self.source, rows, {}).missing
            is_kept |= had_source & _read(table, self.target, rows, {}).missing
        found = {}
        for at, known in self._entries.items():
            entries = known[nearest.clip(0)]
            if not is_known.all() and (between := self._between(known, source)) is not None:
                on_rows = as_numbers(read_column(entries))
                entries = table.entries_from(at, np.where(is_known, on_rows, between))
            found[at] = _keep_own(entries, table.entries(at, rows), is_kept)
        return found

    def _find(self, source: Column) -> tuple[Array, Array]:
        """Give each row's nearest value, or -1 for a new label, and whether it lies on that."""
        points = self._points
        if points.nature in ("nominal", "ordinal"):
            nearest = source.find(points.decode(points.values))
            return nearest, np.ones(len(nearest), dtype=bool)
        along = points.values.astype(float)
        wanted = source.values.astype(points.values.dtype if points.nature == "time" else float)
        wanted = wanted.astype(float)
        nearest = np.rint(np.interp(wanted, along, np.arange(len(along)))).astype(int)
        return nearest, along[nearest] == wanted

    def _between(self, known: Entries, source: Column) -> Array | None:
        """Give a smooth target at values of no row. Steps and labels have only the nearest."""
        column = read_column(known)
        along, held = as_numbers(self._points), as_numbers(column)
        is_smooth = is_quantity(column) and 2 * n_distinct(held) > len(held) > 2
        if column.is_category or not (is_smooth and is_quantity(source)):
            return None
        wanted = as_numbers(source)
        found = np.interp(wanted, along, held)
        some = slice(None, None, 1 + len(held) // 500)
        with np.errstate(all="ignore"):
            for shape in _SHAPES:  # a line in one of these is exact, also beyond the rows
                if np.isfinite(shape(along)).all() and np.ptp(shape(along[some])):
                    line = np.polynomial.Polynomial.fit(shape(along[some]), held[some], 1)
                    if reproduces(line(shape(along[some])), held[some]).all():
                        exact = line(shape(wanted))
                        return np.where(np.isfinite(exact), exact, found)
        return np.asarray(found)


class Shares(NamedTuple):
    """Columns whose sum is about the same in all rows. When one moves, the others are rescaled."""

    reads: tuple[int, ...]
    total: float
    means: Array  # (reads,)
    moved: int = -1
    is_gappy: bool = False

    @classmethod
    def of(cls, positions: tuple[int, ...], values: Array) -> "Shares":
        """Take (rows, shares), of which some rows are whole."""
        whole = values[~np.isnan(values).any(axis=1)]
        return cls(positions, float(np.median(whole.sum(axis=1))), whole.mean(axis=0))

    @property
    def writes(self) -> tuple[int, ...]:
        return tuple(at for at in self.reads if at != self.moved)

    def apply(self, table: Table, rows: Array, swaps: Swaps) -> Swaps:
        """Each row keeps its own sum."""
        own, new = _numbers(table, self.moved, rows, {}), _numbers(table, self.moved, rows, swaps)
        values = np.array([_numbers(table, at, rows, {}) for at in self.writes])  # (others, rows)
        rest = values.sum(axis=0)
        totals = np.where(np.isnan(own + rest), self.total, own + rest)
        rest = np.where(np.isnan(rest), totals - own, rest)
        rest = np.where(np.isnan(rest), np.nansum(values, axis=0), rest)
        # A row that is all one share has no proportions of its own, so it takes the average ones.
        means = np.delete(self.means, self.reads.index(self.moved))
        average = means[:, None] / (means.sum() or 1) + 0 * values
        proportions = np.divide(values, rest, out=average, where=rest > 0)
        scaled = zip(self.writes, proportions * np.maximum(totals - new, 0), strict=True)
        return {at: table.entries_from(at, each) for at, each in scaled}


Link = Equation | Formula | Lookup | Shares
