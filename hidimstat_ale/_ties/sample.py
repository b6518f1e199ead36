"""The rows in which ties are sought, and how exactly a tie must hold in them."""

import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from hidimstat_ale._data.columns import FEW_VALUES, Column
from hidimstat_ale._data.features import Feature, read_feature
from hidimstat_ale._data.tables import Table
from hidimstat_ale._results.explanation_data import Tie
from hidimstat_ale._types import Array

FEWEST_ROWS = 20
NEGLIGIBLE = 0.05  # of a column's SD: coarser rounding could hide any relation
_MOST_ROWS = 5_000
_MOST_ENTRIES = 2_000_000
_MOST_FINE_COLUMNS = 3  # of many values, in which rows recur by nature: an hour and its waves
_ROWS_PER_WRONG_ROW = 400
_IDENTIFIER = re.compile(r"(?i:(^|[\W_])(id|nr|rownames))$|([a-z]Id|[a-z]NR|ID)$")
_PRECISION = 2.5e-7  # relative, of numbers that were once float32


@dataclass(frozen=True)
class Precedent:
    """What an earlier explanation found. Its ties need only hold, without further evidence."""

    ties: Sequence[Tie] = ()
    periods: dict[tuple[str, ...], float] = field(default_factory=dict)  # of its angles, by columns
    searched: frozenset[str] = frozenset()  # the columns among which it found no other tie
    n_rows: int = 0


class Sample:
    """Some features as floats, on a bounded number of rows in random order."""

    def __init__(
        self,
        table: Table,
        features: Iterable[Feature],
        names: list[str],
        codes: Collection[int],
        precedent: Precedent,
    ) -> None:
        """The model takes the columns at ``codes`` as categories."""
        size = min(table.n_rows, _MOST_ROWS, max(_MOST_ENTRIES // table.n_columns, 1_000))
        rows = np.random.default_rng(0).choice(table.n_rows, size, replace=False)
        self.table, self.n_all_rows = table.take(np.sort(rows)), table.n_rows
        self.names, self._codes, self.precedent = names, codes, precedent
        self._order = np.argsort(np.argsort(rows))
        self.columns: dict[Feature, Column] = {}
        self.values: dict[Feature, Array] = {}
        self._roundings: dict[Feature, float] = {}
        for feature in features:
            with suppress(ValueError):  # which is raised again if the feature is asked for
                self.add(feature)
        self._drop_copies()

    @property
    def n_rows(self) -> int:
        return len(self._order)

    def add(self, feature: Feature) -> None:
        column = read_feature(self.table, feature).take(self._order)
        if feature.positions[0] in self._codes:
            column = replace(column, is_category=True)
        self.columns[feature], self.values[feature] = column, as_numbers(column)

    def _drop_copies(self) -> None:
        """A copy of a row is no evidence, unless the columns have so few values that rows recur."""
        identities = np.zeros(self.n_rows, dtype=np.uint64)
        for values in self.values.values():
            identities = identities * np.uint64(31) + pd.util.hash_array(values)
            is_first = ~pd.Series(identities).duplicated().to_numpy()
            if is_first.all():
                return
        numbers = [self.values[each] for each in self.values if is_quantity(self.columns[each])]
        n_fine = sum(n_distinct(each) > max(FEW_VALUES, is_first.sum() / 4) for each in numbers)
        if n_fine > _MOST_FINE_COLUMNS:
            self._order = self._order[is_first]
            for feature in list(self.values):
                self.add(feature)

    def numbers(self) -> list[Feature]:
        """List the single columns that hold numbers."""
        return [each for each, column in self.columns.items() if is_quantity(column, each)]

    def varied(self) -> list[Feature]:
        return [
            each for each, own in self.values.items() if np.fmin.reduce(own) < np.fmax.reduce(own)
        ]

    def rounding(self, number: Feature) -> float:
        if number not in self._roundings:
            self._roundings[number] = rounding(self.values[number])
        return self._roundings[number]

    def is_code(self, number: Feature) -> bool:
        is_label = self.columns[number].is_category or is_named_as_identifier(number)
        return is_label and not is_flag(self.values[number])

    def matrix(self, features: Iterable[Feature], n_rows: int | None = None) -> Array:
        """Give (rows, features)."""
        return np.array([self.values[each][:n_rows] for each in features]).T

    def names_of(self, features: Iterable[Feature]) -> tuple[str, ...]:
        return tuple(self.names[at] for each in features for at in each.positions)

    def lent(self, *kinds: str) -> list[list[Feature]]:
        """List the columns of the earlier ties of these kinds, where this table has them all."""
        known = {each.name: each for each in self.values if len(each.positions) == 1}
        ties = [tie for tie in self.precedent.ties if tie.kind in kinds]
        return [[known[n] for n in tie.columns] for tie in ties if known.keys() >= {*tie.columns}]

    def was_tied(self, features: Iterable[Feature], *kinds: str) -> bool | None:
        """Say what the earlier explanation knows. Its "no" counts only if it had more rows."""
        names = set(self.names_of(features))
        if any(names <= set(tie.columns) for tie in self.precedent.ties if tie.kind in kinds):
            return True
        is_refuted = names <= self.precedent.searched and self.precedent.n_rows > self.n_all_rows
        return False if is_refuted else None


def allowed_wrong(n_rows: int) -> int:
    """Count the rows that may break a tie, as slips of entry do."""
    return n_rows // _ROWS_PER_WRONG_ROW


def as_numbers(column: Column) -> Array:
    """Give the values as floats, with NaN for those that are missing or infinite."""
    numbers = column.values.astype(float)
    return np.where(column.missing | np.isinf(numbers), np.nan, numbers)


def is_quantity(column: Column, feature: Feature | None = None) -> bool:
    is_number = column.nature == "number" and (column.labels is None or column.labels.dtype == bool)
    return is_number and not (feature and feature.is_angle)


def is_named_as_identifier(feature: Feature) -> bool:
    return bool(_IDENTIFIER.search(feature.name))


def is_flag(values: Array) -> bool:
    parts = (values[:8], values)  # most columns fail at once
    return all(((part == 0) | (part == 1) | np.isnan(part)).all() for part in parts)


def is_whole(values: Array) -> bool:
    return not (values != np.floor(values))[~np.isnan(values)].any()


def n_distinct(values: Array) -> int:
    return len(pd.unique(values[~np.isnan(values)]))


def spread(values: Array) -> float:
    """Give the SD of the finite values, which may be too large to square."""
    known = values[np.isfinite(values)]
    size = np.abs(known).max(initial=0)
    return float(size * (known / size).std()) if size else 0.0


def float_error(values: Array) -> float:
    largest = np.abs(values[np.isfinite(values)]).max(initial=0)
    return float(min(_PRECISION * largest, 1e-3 * spread(values)))


def decimals(values: Array) -> int | None:
    """Find to how many places the values were rounded. Counts and flags are exact."""
    known = pd.unique(values[np.isfinite(values)][:300])
    if len(known) < FEW_VALUES:
        return None
    scaled = known.clip(-1e18, 1e18) * 10.0 ** np.arange(7)[:, None]  # (places, values)
    fits = np.abs(scaled - np.rint(scaled)) <= np.minimum(_PRECISION * np.abs(scaled), 0.01)
    is_rounded = fits.mean(axis=1) > 0.99
    return int(is_rounded.argmax()) if is_rounded.any() else None


def rounding(values: Array) -> float:
    """Give the most that rounding has changed a value."""
    places = decimals(values)
    return float_error(values) + (0 if places is None else 0.5 / 10**places)


def reproduces(computed: Array, held: Array) -> Array:
    """Tell in which rows a formula gives what a column holds, up to rounding."""
    # Its sources may have been rounded too, as the parts of a total are.
    allowed = min(4 * rounding(held), NEGLIGIBLE * spread(held))
    return np.isclose(computed, held, rtol=1e-6, atol=allowed + float_error(held))
