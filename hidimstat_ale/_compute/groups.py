"""The groups that ``by`` asks for, and the clusters of ``clusters``."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from hidimstat_ale._compute.dataset import Dataset
from hidimstat_ale._inputs.columns import Column, UnreadableError, read_column
from hidimstat_ale._inputs.features import Feature
from hidimstat_ale._inputs.options import is_sequence
from hidimstat_ale._inputs.tables import Table
from hidimstat_ale._types import Array, UnexplainableError, warn

MAX_GROUPS = 100
_FEW_CLUSTERS = 10


class Groups(NamedTuple):
    """A label for each row."""

    name: str
    labels: list[Any]  # in order, with None last for the rows that have none
    codes: Array  # (rows,), positions in ``labels``
    feature: Feature | None  # the one feature that they are, which gets no curves by itself


def read_groups(data: Dataset, by: Any) -> Groups | None:
    """Read ``by``. Several columns group by their combinations, labelled with tuples."""
    if by is None:
        return None
    groups = _combine(_read(data, "by", by, default_name="group"))
    n_labels = sum(label is not None for label in groups.labels)
    if n_labels > MAX_GROUPS:
        raise ValueError(
            f"by ({groups.name!r}) has {n_labels:,} distinct values, over the limit of "
            f"{MAX_GROUPS} groups. Cut it into a few ranges, as with pandas.qcut."
        )
    return groups


def read_clusters(data: Dataset, clusters: Any) -> Groups | None:
    """Read ``clusters``. Every label has a row, and every row a label."""
    if clusters is None:
        return None
    columns = _read(data, "clusters", clusters, default_name="cluster")
    for column in columns:
        if column.labels[-1] is None:
            n_missing = np.count_nonzero(column.codes == len(column.labels) - 1)
            raise ValueError(
                f"clusters ({column.name!r}) is missing in {n_missing:,} row(s). Give each such "
                "row a label of its own if it is independent of the others, or drop it."
            )
    groups = _combine(columns)
    count = len(groups.labels)
    if count < 2:
        raise ValueError(f"clusters ({groups.name!r}) needs at least 2 distinct labels, got 1.")
    if count < _FEW_CLUSTERS:
        warn(
            f"There are only {count} clusters ({groups.name!r}). With fewer than {_FEW_CLUSTERS}, "
            "bands, intervals and p-values are rough, and tend to look too certain."
        )
    return groups


def _read(data: Dataset, option: str, given: Any, default_name: str) -> list[Groups]:
    """Read columns of ``X``, or labels given row by row, each column by itself."""
    try:
        if features := data.named_features(given):
            return [_of_column(each.name, data.column(each), each) for each in features]
        frame = nw.from_native(given, eager_only=True, pass_through=True)
        columns = frame.iter_columns() if isinstance(frame, nw.DataFrame) else [given]
        return [_of_labels(data, option, labels, default_name) for labels in columns]
    except (UnreadableError, UnexplainableError) as error:
        reason = error.reason if isinstance(error, UnexplainableError) else error
        raise ValueError(f"{option} cannot serve as labels: {reason}.") from error


def _of_labels(data: Dataset, option: str, given: Any, default_name: str) -> Groups:
    entries = data.per_row(option, given)
    if entries.shape[1:] == (1,):
        entries = entries[:, 0]
    if len(entries.shape) > 1:
        raise ValueError(
            f"{option} needs one label for each row, got an array of shape {np.shape(given)}. "
            "For combinations, pass a data frame or a list of column names."
        )
    name = getattr(entries, "name", None)
    is_named = not is_sequence(name) and name not in (None, "")
    column = read_column(entries)
    if is_named and _only_derives(data, str(name), column):
        name = f"{name} group"
    return _of_column(str(name) if is_named else default_name, column, None)


def _only_derives(data: Dataset, name: str, labels: Column) -> bool:
    """Whether numbers bear the name of a feature but are not its values, as in ``X["a"] > 0``."""
    namesakes = [feature for feature in data.index.features if feature.name == name]
    if not namesakes or labels.nature != "number":
        return False
    return not np.array_equal(data.column(namesakes[0]).values, labels.values)


def labels_of(table: Table, positions: Sequence[int]) -> Groups:
    """Read the labels in some columns of a table, and nothing else of it."""
    return _combine([_of_column("", table.column(at), None) for at in positions])


def _of_column(name: str, column: Column, feature: Feature | None) -> Groups:
    present = ~column.missing
    distinct, ranks = np.unique(column.values[present], return_inverse=True)
    codes = np.full(len(present), len(distinct), dtype=np.int32)
    codes[present] = ranks
    values = column.decode(distinct)
    # pandas gives dates and durations as its own scalars, where NumPy may give integers.
    labels = pd.Index(values).tolist() if values.dtype.kind in "mM" else values.tolist()
    if not present.all():
        labels.append(None)
    return Groups(name, labels, codes, feature)


def _combine(columns: list[Groups]) -> Groups:
    """Make a group of each combination of labels that occurs."""
    if len(columns) == 1:
        return columns[0]
    stacked = np.column_stack([column.codes for column in columns])  # (rows, columns)
    combinations, codes = np.unique(stacked, axis=0, return_inverse=True)
    labels = [
        tuple(column.labels[code] for column, code in zip(columns, combination, strict=True))
        for combination in combinations
    ]
    name = ", ".join(column.name for column in columns)
    return Groups(name, labels, codes.ravel().astype(np.int32), None)
