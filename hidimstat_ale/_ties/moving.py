"""What follows when a feature moves.

Most columns follow from the grid point alone, and are copied from a row that lies on it. The others
also depend on the row that is moved, and are computed for each batch.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from hidimstat_ale._data.columns import Column, read_column
from hidimstat_ale._data.features import Feature, FeatureIndex, excerpt
from hidimstat_ale._data.options import is_sequence
from hidimstat_ale._data.tables import Entries, Table
from hidimstat_ale._ties.derived import Formula, Lookup, is_smooth
from hidimstat_ale._ties.relations import as_numbers, is_quantity, rounding
from hidimstat_ale._types import Array

_SLACK_OF_SUMS = 0.1  # the masses in a cubic metre of concrete vary by 9%


class Shares(NamedTuple):
    """Columns whose sum is about the same in all rows."""

    positions: tuple[int, ...]
    total: float
    means: Array  # (columns,)

    @classmethod
    def of(cls, table: Table, positions: Iterable[int], names: list[str]) -> "Shares":
        positions = tuple(positions)
        columns = [table.column(at) for at in positions]
        for at, column in zip(positions, columns, strict=True):
            if not is_quantity(column) or (column.values < 0).any():
                raise ValueError(f"shares column {names[at]!r} must hold numbers, none negative.")
        values = np.column_stack([as_numbers(column) for column in columns])
        complete = np.flatnonzero(~np.isnan(values).any(axis=1))
        listed = excerpt([names[at] for at in positions])
        if not len(complete):
            raise ValueError(f"No row has all of the shares {listed}.")
        sums = values[complete].sum(axis=1)
        total = float(np.median(sums))
        allowed = max(_SLACK_OF_SUMS * total, 2.2 * sum(map(rounding, values.T)))
        worst = np.abs(sums - total).argmax()
        if abs(sums[worst] - total) > allowed:
            raise ValueError(
                f"shares {listed} must have a constant sum, to within {_SLACK_OF_SUMS:.0%}. It is "
                f"typically {total:g}, but {sums[worst]:g} in row {complete[worst]}. "
                "Is one of them left out?"
            )
        return cls(positions, total, values[complete].mean(axis=0))

    def rescaled(self, table: Table, rows: Array, moved: int, to: Entries) -> dict[int, Entries]:
        """Give the other shares of these rows. Each row keeps its own sum."""
        own, new = _numbers(table.entries(moved, rows)), _numbers(to)
        others = [at for at in self.positions if at != moved]
        values = np.array([_numbers(table.entries(at, rows)) for at in others])  # (others, rows)
        rest = values.sum(axis=0)
        totals = np.where(np.isnan(own + rest), self.total, own + rest)
        rest = np.where(np.isnan(rest), totals - own, rest)
        rest = np.where(np.isnan(rest), np.nansum(values, axis=0), rest)
        # A row that is all one share has no proportions of its own, so it takes the average ones.
        means = np.delete(self.means, self.positions.index(moved))
        average = means[:, None] / (means.sum() or 1) + 0 * values
        proportions = np.divide(values, rest, out=average, where=rest > 0)
        scaled = proportions * np.maximum(totals - new, 0)
        return {at: table.entries_from(at, each) for at, each in zip(others, scaled, strict=True)}


def read_shares(given: Any, table: Table, index: FeatureIndex) -> list[Shares]:
    if given is None:
        return []
    if not is_sequence(given):
        raise TypeError(f"shares must be a list of columns, or a list of lists, got {given!r}.")
    found, seen = [], set()
    for keys in given if all(map(is_sequence, given)) else [given]:
        positions = [index.find_column("shares", key) for key in keys]
        if len(positions) < 2:
            raise ValueError(f"shares needs at least 2 columns in a list, got {list(keys)!r}.")
        for at in positions:
            if at in seen:
                raise ValueError(f"shares lists the column {index.column_names[at]!r} twice.")
            seen.add(at)
        found.append(Shares.of(table, positions, index.column_names))
    return found


@dataclass(eq=False)
class Rules:
    """The ties that are applied, by positions in ``X``. It holds no rows."""

    formulas: list[Formula | Lookup]  # each after those of its sources
    shares: list[Shares]
    carried: dict[Feature, list[int]] = field(default_factory=dict)  # found functions of each
    gappy: set[int] = field(default_factory=set)  # those that a row may lack, and then still lacks

    def formulas_after(self, moved: Iterable[int]) -> list[Formula | Lookup]:
        changed, needed = set(moved), []
        for formula in self.formulas:
            if not changed.isdisjoint(formula.sources):
                changed.add(formula.position)
                needed.append(formula)
        return needed

    def set_by(self, feature: Feature) -> list[int]:
        """List the columns that a grid point of the feature sets, with no formula."""
        return [*feature.positions, *self.carried.get(feature, [])]

    def changed_by(self, feature: Feature) -> list[int]:
        changed = self.set_by(feature)
        for shares in self.shares:
            if feature.positions[0] in shares.positions:
                changed += [at for at in shares.positions if at not in changed]
        return changed + [formula.position for formula in self.formulas_after(changed)]

    def depends_on_row(self, feature: Feature) -> bool:
        """Whether two rows that go to the same point may get different entries."""
        changed = set(self.changed_by(feature))
        is_share = any(changed & set(shares.positions) for shares in self.shares)
        reads_others = any(each.sources - changed for each in self.formulas_after(changed))
        return is_share or reads_others or bool(changed & self.gappy)

    def follow(self, table: Table, rows: Array, moved: Mapping[int, Entries]) -> dict[int, Entries]:
        """Complete the entries that a move gives these rows."""
        swaps = dict(moved)
        for at in self.gappy & moved.keys():
            swaps[at] = _with_gaps(moved[at], table.entries(at, rows))
        for shares in self.shares:
            for at in moved.keys() & set(shares.positions):
                swaps |= shares.rescaled(table, rows, at, moved[at])
        for formula in self.formulas_after(swaps):
            at = formula.position
            values = formula.values(table, rows, swaps)
            own = table.entries(at, rows)
            is_infinite = values.dtype.kind == "f" and np.isinf(values).any()
            if is_infinite and not np.isinf(table.column(at).values).any():
                raise ValueError(
                    f"derived[{formula.name!r}] is infinite for a moved row, as by a division by "
                    "zero. Let the function give what the model should get there."
                )
            swaps[at] = table.entries_from(at, values)
            if at in self.gappy:
                swaps[at] = _with_gaps(swaps[at], own)
        return swaps


def interpolated(table: Table, position: int, source: Column, points: Array) -> Entries:
    """Give a dependant's entries at points of its source that no row need have."""
    column = table.column(position)
    known = np.flatnonzero(~source.missing & ~column.missing)
    along, firsts = np.unique(source.values[known].astype(float), return_index=True)
    rows, wanted = known[firsts], points.astype(float)
    if is_smooth(column.take(rows)):
        return table.entries_from(position, np.interp(wanted, along, column.values[rows]))
    nearest = np.rint(np.interp(wanted, along, np.arange(len(rows)))).astype(int)
    return table.entries(position, rows[nearest])


def _numbers(entries: Entries) -> Array:
    return as_numbers(read_column(entries))


def _with_gaps(entries: Entries, own: Entries) -> Entries:
    """Keep missing what the rows themselves lack."""
    gaps = np.flatnonzero(read_column(own).missing)
    if not len(gaps):
        return entries
    if not isinstance(entries, np.ndarray):
        return entries.scatter(gaps.tolist(), own[gaps].cast(entries.dtype))
    entries = entries.astype(own.dtype)
    entries[gaps] = own[gaps]
    return entries
