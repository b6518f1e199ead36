"""Cut a column into a few classes, between which local effects can be compared."""

from typing import NamedTuple

import numpy as np

from hidimstat_ale._estimate.distribution import RankedColumn
from hidimstat_ale._types import Array


class Coarse(NamedTuple):
    """A class for each row."""

    classes: Array  # (rows,); ``size`` for a missing row
    size: int
    is_ordered: bool


def coarsen(column: RankedColumn, most: int, *, is_ordered: bool) -> Coarse:
    """Cut at quantiles, or keep the commonest levels and pool the rest; ``most`` is under 255."""
    data = column.distribution
    per_value = np.arange(len(data))
    if len(data) > most and is_ordered:
        upper_ends = np.unique(data.quantiles(np.linspace(0, 1, most + 1)[1:]))
        per_value = np.searchsorted(upper_ends, per_value)
    elif len(data) > most:
        per_value[np.argsort(-data.masses, kind="stable")] = np.minimum(per_value, most - 1)
    size = int(per_value.max(initial=-1)) + 1
    return Coarse(column.per_row(per_value.astype(np.uint8), if_missing=size), size, is_ordered)
