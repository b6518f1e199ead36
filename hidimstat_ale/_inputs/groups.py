"""The groups that ``by`` asks for."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hidimstat_ale._inputs.columns import Column, read_column
from hidimstat_ale._inputs.dataset import Dataset
from hidimstat_ale._inputs.features import Feature
from hidimstat_ale._inputs.options import is_sequence
from hidimstat_ale._types import Array

MAX_GROUPS = 100


class Groups(NamedTuple):
    """A label for each row."""

    name: str
    labels: list[Any]  # in order, with None last for the rows that have none
    codes: Array  # (rows,), positions in ``labels``
    feature: Feature | None  # the feature that they are, which gets no curves by itself


def read_groups(data: Dataset, by: Any) -> Groups | None:
    if by is None:
        return None
    groups = _read(data, "by", by, default_name="group")
    n_labels = sum(label is not None for label in groups.labels)
    if n_labels > MAX_GROUPS:
        raise ValueError(
            f"by ({groups.name!r}) has {n_labels:,} distinct values, over the limit of "
            f"{MAX_GROUPS} groups. Cut it into a few ranges, as with pandas.qcut."
        )
    return groups


def _read(data: Dataset, option: str, given: Any, default_name: str) -> Groups:
    """Read a column of ``X``, or a label for each row."""
    if is_sequence(given):
        column = read_column(data.per_row(option, given))
        return Groups(default_name, *_labels_and_codes(column), None)
    feature = data.catalogue.find(given)
    return Groups(feature.name, *_labels_and_codes(data.column(feature)), feature)


def _labels_and_codes(column: Column) -> tuple[list[Any], Array]:
    present = ~column.missing
    distinct, ranks = np.unique(column.values[present], return_inverse=True)
    codes = np.full(len(present), len(distinct), dtype=np.int32)
    codes[present] = ranks
    labels = pd.Index(column.decode(distinct), tupleize_cols=False).tolist()
    return (labels if present.all() else [*labels, None]), codes
