"""Count the rows of a Dask collection, and gather a few of them to plan on."""

import operator
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from dask.delayed import delayed

from hidimstat_ale._compute.job import Progress
from hidimstat_ale._dask.partitions import (
    Part,
    as_one_task,
    reread,
    run,
    stack,
    take,
    weighted_rows,
)
from hidimstat_ale._estimate.levels import MAX_LEVELS
from hidimstat_ale._inputs.columns import Column, UnreadableError
from hidimstat_ale._inputs.features import Feature, read_feature
from hidimstat_ale._inputs.rows import BadRowError, check_each_weight
from hidimstat_ale._inputs.tables import as_table
from hidimstat_ale._types import NO_ROWS, Array

_ENOUGH_VALUES = MAX_LEVELS + 1  # to show that a column has too many to be levels


@dataclass(frozen=True, eq=False)
class CoveringRows:
    """The few rows that a sample must hold, so that grids planned on it cover all rows.

    Those of two partitions' covering rows are those of both partitions, so they reduce like sums.
    They hold each column's minimum, maximum, levels and a missing value, and a row for these too:
    """

    combinations: list[list[int]]  # each set of values that these columns take together
    edges: Mapping[int, list[Any]]  # each bin between these edges of a column
    weight: int | None  # a weight that is not whole
    angles: Sequence[Feature] = ()  # each is covered like a column

    def among(self, part: Part) -> Array:
        """Give their positions. Of equal rows, the first is taken."""
        table = as_table(part)
        columns = {}
        for position in range(table.n_columns):
            with suppress(UnreadableError):
                columns[position] = table.column(position)
        gaps = [column.missing for column in columns.values() if column.missing.any()]
        found = [np.flatnonzero(missing)[:1] for missing in gaps]
        for position, column in columns.items():
            found += self._of_column(position, column, gaps)
        for angle in self.angles:
            found += self._of_column(angle.positions[0], read_feature(table, angle), gaps)
        for positions in self.combinations:
            codes = {at: np.where(columns[at].missing, -1, _codes(columns[at])) for at in positions}
            found.append(pd.DataFrame(codes).drop_duplicates().index[:_ENOUGH_VALUES].to_numpy())
        if self.weight is not None:
            found.append(np.flatnonzero(columns[self.weight].values % 1)[:1])
        return np.unique(np.concatenate([NO_ROWS, *found]))

    def _of_column(self, position: int, column: Column, gaps: list[Array]) -> Iterator[Array]:
        """A surface's grid is planned on the rows that have both of its features."""
        keys = [column.values, *self._bins(position, column)]
        alone = _extremes_and_firsts(keys, np.flatnonzero(~column.missing))
        yield alone
        for other_missing in gaps:
            if other_missing[alone].any():
                yield _extremes_and_firsts(keys, np.flatnonzero(~column.missing & ~other_missing))

    def _bins(self, position: int, column: Column) -> list[Array]:
        """A bin of the user's that the sample left empty would be merged into the next."""
        if position not in self.edges or column.is_category:
            return []
        try:
            edges = np.unique(column.encode_edges(self.edges[position]))
        except (TypeError, ValueError):  # they are levels, or planning will say what is wrong
            return []
        return [np.searchsorted(edges, column.values)]


def _codes(column: Column) -> Array:
    return pd.factorize(column.values)[0]


def _extremes_and_firsts(keys: list[Array], rows: Array) -> Array:
    """Among these rows, find the extremes of the first key, and the first of each key's values."""
    if not len(rows):
        return rows
    values, *bins = (key[rows] for key in keys)
    firsts = _firsts(values[: 2 * _ENOUGH_VALUES])  # which spares hashing all of most columns
    if len(firsts) < _ENOUGH_VALUES:
        firsts = _firsts(values)
    extremes = np.array([values.argmin(), values.argmax()])
    found = [extremes, firsts[:_ENOUGH_VALUES], *map(_firsts, bins)]
    return rows[np.concatenate(found)]


def _firsts(values: Array) -> Array:
    return np.flatnonzero(~pd.Series(values).duplicated())


class Census(NamedTuple):
    """What one reading of some partitions tells."""

    sizes: list[int]  # each one's rows that have a weight
    weights: list[float]  # each one's weight
    covering: Part
    cluster_labels: Part | None  # the distinct rows of the columns of the clusters
    n_given: int  # the rows, with those of zero weight
    fault: BadRowError | None  # the first, numbered among those rows

    @property
    def starts(self) -> Array:
        """The position of each partition's first row, and then the number of rows."""
        return np.cumsum([0, *self.sizes])


@dataclass(frozen=True, eq=False)
class CensusTaker:
    """The task that reads a partition, and the one that joins two results."""

    weight: int | None  # the position of that column
    clusters: list[int]  # likewise
    covering: CoveringRows | None  # None if only a subsample is wanted
    weight_type: str
    one_hot: list[Feature]

    def take(self, parts: list[Any], progress: Progress) -> Census:
        taker = as_one_task(self)
        counts = [delayed(CensusTaker._count)(taker, part) for part in parts]
        census: Census = run("Reading partitions", progress, counts, self._join)
        if census.fault is not None:
            raise census.fault
        return census

    def _first_fault(self, part: Part) -> BadRowError | None:
        table = as_table(part)
        rows = np.arange(len(part))
        try:
            if self.weight is not None and (column := table.column(self.weight)).nature == "number":
                check_each_weight(np.where(column.missing, np.nan, column.values), self.weight_type)
                rows = np.flatnonzero(column.values)
            for feature in self.one_hot if len(rows) else ():
                read_feature(table.take(rows), feature)
        except BadRowError as error:
            return error.at(rows[error.row])
        return None

    def _count(self, part: Part) -> Census:
        n_given, fault = len(part), self._first_fault(part)
        part, weights = weighted_rows(take(part, NO_ROWS) if fault else part, self.weight)
        weight = len(part) if weights is None else weights.sum()
        labels = _distinct(part.take(self.clusters, axis=1)) if self.clusters else None
        return Census([len(part)], [float(weight)], self._covering(part), labels, n_given, fault)

    def _join(self, first: Census, second: Census) -> Census:
        labels = [first.cluster_labels, second.cluster_labels]
        later_fault = second.fault and second.fault.at(first.n_given + second.fault.row)
        return Census(
            n_given=first.n_given + second.n_given,
            fault=first.fault or later_fault,
            sizes=first.sizes + second.sizes,
            weights=first.weights + second.weights,
            covering=self._covering(stack([first.covering, second.covering])),
            cluster_labels=_distinct(stack(labels)) if self.clusters else None,
        )

    def _covering(self, part: Part) -> Part:
        if self.covering is None or not len(part):
            return take(part, NO_ROWS)
        return take(part, self.covering.among(part))


def _distinct(part: Part) -> Part:
    return take(part, np.flatnonzero(~pd.DataFrame(part).duplicated()))


def gather(
    parts: list[Any], census: Census, weight: int | None, rows: Array, progress: Progress
) -> Part:
    """Fetch the rows at these sorted positions."""
    tasks = []
    for at, part in enumerate(parts):
        first, last = np.searchsorted(rows, census.starts[at : at + 2])
        own_rows = rows[first:last] - census.starts[at]
        tasks.append(delayed(_fetch)(part, weight, census.sizes[at], own_rows))
    return stack(run("Sampling rows", progress, tasks, operator.add))


def _fetch(part: Part, weight: int | None, size: int, rows: Array) -> list[Part]:
    part, _ = reread(part, weight, size)
    return [take(part, rows)]
