"""Columns that are computed from others: by the user's functions, or as the rows show."""

from collections.abc import Callable, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hidimstat_ale._data.columns import Column, read_column
from hidimstat_ale._data.features import FeatureIndex, excerpt
from hidimstat_ale._data.tables import Entries, Table
from hidimstat_ale._ties.relations import as_numbers, is_quantity, reproduces
from hidimstat_ale._types import Array

_ENTRIES_TO_PROBE = 2_000_000
_SHAPES = (np.positive, np.log, np.log1p, np.sqrt, np.square, np.reciprocal)


class Formula(NamedTuple):
    """How one column follows from others."""

    name: str
    position: int
    function: Callable[[Any], Any]
    sources: frozenset[int] = frozenset()

    def values(self, table: Table, rows: Array, swaps: Mapping[int, Entries]) -> Array:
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


class Lookup:
    """A found function of a column that itself follows a move, and so takes values of no row."""

    def __init__(self, table: Table, name: str, position: int, source: int) -> None:
        self.name, self.position, self.sources = name, position, frozenset([source])
        along, column = table.column(source), table.column(position)
        known = np.flatnonzero(~along.missing & ~column.missing & np.isfinite(as_numbers(along)))
        rows = known[np.unique(along.values[known], return_index=True)[1]]
        self._points, self._held = along.decode(along.values[rows]), column.take(rows)
        self._is_smooth = is_quantity(along) and is_smooth(self._held)
        self._line = self._fit_line() if self._is_smooth else None

    def _fit_line(self) -> tuple[np.ufunc, Array] | None:
        """Find a usual shape in which it is a line, which is exact between rows and beyond."""
        held = self._held.values.astype(float)
        for shape in _SHAPES:
            with np.errstate(all="ignore"):
                shaped = shape(self._points.astype(float))
            if np.isfinite(shaped).all():
                line = np.polyfit(shaped, held, 1)
                if reproduces(np.polyval(line, shaped), held).all():
                    return shape, line
        return None

    def values(self, table: Table, rows: Array, swaps: Mapping[int, Entries]) -> Array:
        (at,) = self.sources
        source, own = read_column(swaps[at]), read_column(table.entries(self.position, rows))
        if not self._is_smooth:
            found = self._held.decode(self._held.values[self._nearest(source)])
            return (
                np.where(source.missing, own.decode(own.values), found)
                if source.missing.any()
                else found
            )
        wanted = as_numbers(source)
        found = np.interp(wanted, self._points, self._held.values)
        if self._line:
            shape, line = self._line
            with np.errstate(all="ignore"):
                exact = np.polyval(line, shape(wanted))
            found = np.where(np.isfinite(exact), exact, found)
        return np.where(source.missing, as_numbers(own), found)

    def _nearest(self, source: Column) -> Array:
        if source.nature == "number" and source.labels is None:
            places = np.interp(source.values, self._points, np.arange(len(self._points)))
            return np.rint(places).astype(int)
        method = "nearest" if source.nature == "time" else None
        return pd.Index(self._points).get_indexer(source.decode(source.values), method)


def is_smooth(dependant: Column) -> bool:
    """Whether it changes at most values of its source, given one row for each, or in few steps."""
    has_many_values = 2 * len(np.unique(dependant.values)) > len(dependant.values)
    return dependant.nature == "number" and dependant.labels is None and has_many_values


def sources_first(formulas: Iterable[Formula | Lookup]) -> list[Formula | Lookup]:
    by_position = {formula.position: formula for formula in formulas}
    order = TopologicalSorter({at: each.sources for at, each in by_position.items()}).static_order()
    return [by_position[at] for at in order if at in by_position]


def read_formulas(derived: Any, table: Table, index: FeatureIndex) -> list[Formula | Lookup]:
    """Check ``derived``, and put each formula after those of its sources."""
    if not isinstance(derived, Mapping | None):
        raise TypeError(f"derived must be a dict of column: function, got {derived!r}.")
    formulas = {}
    for key, function in (derived or {}).items():
        position = index.find_column("derived", key)
        formula = Formula(index.column_names[position], position, function)
        if not callable(function):
            raise TypeError(f"derived[{key!r}] must be a function of X, got {function!r}.")
        _check_reproduces(formula, table)
        formulas[position] = formula._replace(sources=_sources(formula, table))
    try:
        return sources_first(formulas.values())
    except CycleError as error:
        names = [index.column_names[at] for at in error.args[1][1:]]
        raise ValueError(f"derived computes {excerpt(names)} from itself, in a circle.") from None


def _check_reproduces(formula: Formula, table: Table) -> None:
    column = table.column(formula.position)
    computed = formula.values(table, np.arange(table.n_rows), {})
    held = column.decode(column.values)
    if is_quantity(column):
        given = pd.to_numeric(pd.Series(computed), errors="coerce").to_numpy(float, na_value=np.nan)
        agrees = reproduces(given, np.where(column.missing, np.nan, column.values))
    else:
        agrees = ~_differ(computed.astype(held.dtype), held)
    wrong = np.flatnonzero(~agrees & ~column.missing)
    if len(wrong):
        row = wrong[0]
        raise ValueError(
            f"derived[{formula.name!r}] does not reproduce that column in {len(wrong):,} row(s). "
            f"In row {row} it gives {computed[row]}, but X holds {held[row]}."
        )


def _sources(formula: Formula, table: Table) -> frozenset[int]:
    """Find the columns that the function reads, by shuffling ever fewer of them."""
    rng = np.random.default_rng(0)
    size = min(table.n_rows, max(1_000, _ENTRIES_TO_PROBE // table.n_columns))
    rows = np.resize(rng.choice(table.n_rows, size, replace=False), max(size, 1_000))
    plain = formula.values(table, rows, {})

    def among(positions: range) -> list[int]:
        shuffled = {at: table.entries(at, rng.permutation(rows)) for at in positions}
        if not _differ(formula.values(table, rows, shuffled), plain).any():
            return []
        half = len(positions) // 2
        return among(positions[:half]) + among(positions[half:]) if half else list(positions)

    return frozenset(among(range(table.n_columns)))


def _differ(first: Array, second: Array) -> Array:
    differs = pd.isna(first) != pd.isna(second)
    both = ~pd.isna(first) & ~pd.isna(second)
    differs[both] = first[both] != second[both]
    return differs
