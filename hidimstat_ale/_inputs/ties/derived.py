"""Columns that the user's functions compute from others."""

from collections.abc import Callable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hidimstat_ale._inputs.features import FeatureIndex, excerpt
from hidimstat_ale._inputs.tables import Entries, Table
from hidimstat_ale._inputs.ties.relations import as_numbers, float_error, is_quantity, rounding
from hidimstat_ale._types import Array

_ENTRIES_TO_PROBE = 2_000_000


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


def read_formulas(derived: Any, table: Table, index: FeatureIndex) -> list[Formula]:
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
    graph = {position: formula.sources for position, formula in formulas.items()}
    try:
        return [formulas[at] for at in TopologicalSorter(graph).static_order() if at in formulas]
    except CycleError as error:
        names = [index.column_names[at] for at in error.args[1][1:]]
        raise ValueError(f"derived computes {excerpt(names)} from itself, in a circle.") from None


def _check_reproduces(formula: Formula, table: Table) -> None:
    column = table.column(formula.position)
    computed = formula.values(table, np.arange(table.n_rows), {})
    held = column.decode(column.values)
    if is_quantity(column):
        numbers = as_numbers(column)
        known = numbers[~np.isnan(numbers)]
        # Its sources may have been rounded too, as the parts of a total are.
        allowed = min(4 * rounding(known), 0.05 * known.std()) if len(known) else 0
        given = pd.to_numeric(pd.Series(computed), errors="coerce").to_numpy(float, na_value=np.nan)
        agrees = np.isclose(given, column.values, rtol=1e-6, atol=allowed + float_error(known))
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
