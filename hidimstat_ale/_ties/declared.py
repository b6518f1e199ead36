"""Read and check the ties that the user declares: ``derived`` and ``shares``."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np
import pandas as pd

from hidimstat_ale._data.features import FeatureIndex, excerpt
from hidimstat_ale._data.options import is_sequence
from hidimstat_ale._data.tables import Table
from hidimstat_ale._ties.links import Formula, Shares
from hidimstat_ale._ties.sample import as_numbers, is_quantity, reproduces, rounding
from hidimstat_ale._types import Array

_ENTRIES_TO_PROBE = 2_000_000
_SLACK_OF_SUMS = 0.1  # the masses in a cubic metre of concrete vary by 9%


def read_formulas(derived: Any, table: Table, index: FeatureIndex) -> list[Formula]:
    if not isinstance(derived, Mapping | None):
        raise TypeError(f"derived must be a dict of column: function, got {derived!r}.")
    formulas = []
    for key, function in (derived or {}).items():
        position = index.find_column("derived", key)
        if not callable(function):
            raise TypeError(f"derived[{key!r}] must be a function of X, got {function!r}.")
        formula = _checked(Formula(index.column_names[position], position, function), table)
        formulas.append(formula._replace(reads=_find_sources(formula, table)))
    try:
        TopologicalSorter({each.position: each.reads for each in formulas}).prepare()
    except CycleError as error:
        names = [index.column_names[at] for at in error.args[1][1:]]
        raise ValueError(f"derived computes {excerpt(names)} from itself, in a circle.") from None
    return formulas


def _checked(formula: Formula, table: Table) -> Formula:
    column = table.column(formula.position)
    computed = formula.evaluate(table, np.arange(table.n_rows), {})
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
    return formula._replace(is_gappy=not pd.isna(computed[column.missing]).all())


def _find_sources(formula: Formula, table: Table) -> tuple[int, ...]:
    """Find the columns that the function reads, by shuffling ever fewer of them."""
    rng = np.random.default_rng(0)
    size = min(table.n_rows, max(1_000, _ENTRIES_TO_PROBE // table.n_columns))
    rows = np.resize(rng.choice(table.n_rows, size, replace=False), max(size, 1_000))
    plain = formula.evaluate(table, rows, {})

    def among(positions: range) -> list[int]:
        shuffled = {at: table.entries(at, rng.permutation(rows)) for at in positions}
        if not _differ(formula.evaluate(table, rows, shuffled), plain).any():
            return []
        half = len(positions) // 2
        return among(positions[:half]) + among(positions[half:]) if half else list(positions)

    return tuple(among(range(table.n_columns)))


def _differ(first: Array, second: Array) -> Array:
    differs = pd.isna(first) != pd.isna(second)
    both = ~pd.isna(first) & ~pd.isna(second)
    differs[both] = first[both] != second[both]
    return differs


def read_shares(given: Any, table: Table, index: FeatureIndex) -> list[Shares]:
    if given is None:
        return []
    if not is_sequence(given):
        raise TypeError(f"shares must be a list of columns, or a list of lists, got {given!r}.")
    found, seen = [], set()
    for keys in given if all(map(is_sequence, given)) else [given]:
        positions = tuple(index.find_column("shares", key) for key in keys)
        if len(positions) < 2:
            raise ValueError(f"shares needs at least 2 columns in a list, got {list(keys)!r}.")
        for at in positions:
            if at in seen:
                raise ValueError(f"shares lists the column {index.column_names[at]!r} twice.")
            seen.add(at)
        found.append(_checked_shares(table, positions, index.column_names))
    return found


def _checked_shares(table: Table, positions: tuple[int, ...], names: list[str]) -> Shares:
    columns = [table.column(at) for at in positions]
    for at, column in zip(positions, columns, strict=True):
        if not is_quantity(column) or (column.values < 0).any():
            raise ValueError(f"shares column {names[at]!r} must hold numbers, none negative.")
    values = np.column_stack([as_numbers(column) for column in columns])
    sums, listed = values.sum(axis=1), excerpt([names[at] for at in positions])
    if np.isnan(sums).all():
        raise ValueError(f"No row has all of the shares {listed}.")
    shares = Shares.of(positions, values)
    allowed = max(_SLACK_OF_SUMS * shares.total, 2.2 * sum(map(rounding, values.T)))
    worst = np.nanargmax(np.abs(sums - shares.total))
    if abs(sums[worst] - shares.total) > allowed:
        raise ValueError(
            f"shares {listed} must have a constant sum, to within {_SLACK_OF_SUMS:.0%}. It is "
            f"typically {shares.total:g}, but {sums[worst]:g} in row {worst}. "
            "Is one of them left out?"
        )
    return shares
