"""The rows in which ties are sought: a few propose a tie, and many confirm it."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from hidimstat_ale._data.columns import Column
from hidimstat_ale._data.features import Feature, read_feature
from hidimstat_ale._data.tables import Table
from hidimstat_ale._ties.relations import as_numbers
from hidimstat_ale._types import Array

ROWS_TO_PROPOSE = 400  # and one more for each column, which linear relations need
_ROWS_TO_CONFIRM = 10_000


class Found(NamedTuple):
    """A tie in the data."""

    kind: str  # as in a Tie
    features: tuple[Feature, ...]  # a function's source first; what a formula gives first
    formula: str = ""  # in Python, with {0}, {1}, ... for the other features

    @property
    def positions(self) -> set[int]:
        return {at for feature in self.features for at in feature.positions}


class Sample:
    """Holds the ``columns`` of the few rows, and the same as floats in ``proposing``."""

    def __init__(self, table: Table, features: Sequence[Feature]) -> None:
        self.table = table
        order = np.random.default_rng(0).choice(
            table.n_rows, min(table.n_rows, _ROWS_TO_CONFIRM), replace=False
        )
        self._rows = np.sort(order)
        self.few = table.take(np.sort(order[: ROWS_TO_PROPOSE + len(features)]))
        self.columns: dict[Feature, Column] = {}
        self.proposing: dict[Feature, Array] = {}
        self._numbers: dict[Feature, Array] = {}
        for feature in features:
            with suppress(ValueError):  # which is raised again if the feature is asked for
                self.add(feature)

    def add(self, feature: Feature) -> None:
        self.columns[feature] = read_feature(self.few, feature)
        self.proposing[feature] = as_numbers(self.columns[feature])

    def confirming(self, feature: Feature) -> Array:
        """Give the feature as floats in the many rows, without copies of a row."""
        return self.every(feature)[self._distinct_rows]

    def every(self, feature: Feature) -> Array:
        """Likewise, with the copies."""
        if feature not in self._numbers:
            self._numbers[feature] = np.full(len(self._rows), np.nan)
            with suppress(ValueError):
                self._numbers[feature] = as_numbers(read_feature(self._many, feature))
        return self._numbers[feature]

    @cached_property
    def _many(self) -> Table:
        return self.table.take(self._rows)

    @cached_property
    def _distinct_rows(self) -> Array:
        """A copy of a row is no evidence, unless few kinds of row are all that there can be."""
        identities = np.zeros(len(self._rows), dtype=np.uint64)
        for feature in self.columns:
            identities = identities * np.uint64(31) + pd.util.hash_array(self.every(feature))
            is_copy = pd.Series(identities).duplicated().to_numpy()
            if not is_copy.any():
                break
        has_few_kinds = is_copy.mean() > 0.9
        return np.flatnonzero(~is_copy | has_few_kinds)
