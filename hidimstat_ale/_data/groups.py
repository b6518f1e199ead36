"""A label for each row: the groups of ``by``, and the clusters of ``clusters``."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from hidimstat_ale._data.columns import Column, as_list
from hidimstat_ale._data.distribution import distribution
from hidimstat_ale._text import value_names
from hidimstat_ale._types import Array, warn

_MAX_GROUPS = 100
_MOST_VALUES_AS_GROUPS = 20
_FEW_CLUSTERS = 10


class Ranges(NamedTuple):
    """The quartile ranges that a column with many values is cut into."""

    ends: Array  # the largest value of each but the last
    labels: list[str]


class Groups(NamedTuple):
    """Several columns group by their combinations, which are labelled with tuples."""

    name: str
    labels: list[Any]  # in order, with None last for the rows that have none
    codes: Array  # (rows,), positions in ``labels``
    ranges: Mapping[str, Ranges]  # by column

    def of_other_rows(self, columns: Mapping[str, Column]) -> "Groups":
        """Label other rows of the same columns. Each of their labels must be known."""
        own = group_rows(columns, self.ranges)
        known = {label: code for code, label in enumerate(self.labels)}
        codes = np.array([known[label] for label in own.labels], dtype=np.int32)
        return self._replace(codes=codes[own.codes])


def read_groups(columns: Mapping[str, Column], weights: Array | None, *, may_cut: bool) -> Groups:
    ranges = {name: _quartiles(column, weights) for name, column in columns.items() if may_cut}
    groups = group_rows(columns, {name: cut for name, cut in ranges.items() if cut})
    n_labels = sum(label is not None for label in groups.labels)
    if n_labels > _MAX_GROUPS:
        raise ValueError(
            f"by ({groups.name!r}) has {n_labels:,} distinct values, over the limit of "
            f"{_MAX_GROUPS} groups. Cut it into a few ranges, as with pandas.qcut."
        )
    return groups


def read_clusters(columns: Mapping[str, Column]) -> Groups:
    for name, column in columns.items():
        if n_missing := np.count_nonzero(column.missing):
            raise ValueError(
                f"clusters ({name!r}) is missing in {n_missing:,} row(s). Give each such "
                "row a label of its own if it is independent of the others, or drop it."
            )
    return group_rows(columns, {})


def check_count_of_clusters(clusters: Groups) -> None:
    count = len(clusters.labels)
    if count < 2:
        raise ValueError(f"clusters ({clusters.name!r}) needs at least 2 distinct labels, got 1.")
    if count < _FEW_CLUSTERS:
        warn(
            f"There are only {count} clusters ({clusters.name!r}). With fewer than "
            f"{_FEW_CLUSTERS}, bands, intervals and p-values are rough."
        )


def group_rows(columns: Mapping[str, Column], ranges: Mapping[str, Ranges]) -> Groups:
    """Make a group of each label, or combination of labels, that occurs."""
    coded = [_coded(column, ranges.get(name)) for name, column in columns.items()]
    name = ", ".join(columns)
    if len(coded) == 1:
        return Groups(name, *coded[0], ranges)
    stacked = np.column_stack([codes for _, codes in coded])  # (rows, columns)
    combinations, codes = np.unique(stacked, axis=0, return_inverse=True)
    labels = [_labels_of(coded, combination) for combination in combinations]
    return Groups(name, labels, codes.astype(np.int32), ranges)


def _labels_of(coded: Sequence[tuple[list[Any], Array]], combination: Array) -> tuple[Any, ...]:
    return tuple(labels[code] for (labels, _), code in zip(coded, combination, strict=True))


def _coded(column: Column, ranges: Ranges | None) -> tuple[list[Any], Array]:
    if ranges is not None:
        labels: list[Any] = list(ranges.labels)
        codes = np.searchsorted(ranges.ends, column.values)
    else:
        distinct = np.unique(column.values[~column.missing])
        levels = column.decode(distinct[column.natural_order(distinct)])
        labels, codes = as_list(levels), column.find(levels)
    codes = np.where(column.missing, len(labels), codes).astype(np.int32)
    return [*labels, None] if column.missing.any() else labels, codes


def _quartiles(column: Column, weights: Array | None) -> Ranges | None:
    data = distribution(column, weights)
    if column.is_category or len(data) <= _MOST_VALUES_AS_GROUPS:
        return None
    lasts = np.unique(data.quantiles(np.array([0.25, 0.5, 0.75, 1])))
    firsts = np.append(0, lasts[:-1] + 1)
    names = value_names(column.decode(data.values[np.append(firsts, lasts)]), are_levels=False)
    ends = zip(names[: len(firsts)], names[len(firsts) :], strict=True)
    labels = [low if low == high else f"{low} to {high}" for low, high in ends]
    return Ranges(data.values[lasts[:-1]], labels)
