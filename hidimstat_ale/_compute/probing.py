"""Choose the few rows on which the model is asked about cells that hold no row.

A row's lot depends only on where its values lie between the extremes of their columns. So the order
of rows and columns, units and repeated rows change nothing, and each partition can tell its own.
"""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from hidimstat_ale._compute.dataset import Dataset
from hidimstat_ale._estimate.distribution import distance
from hidimstat_ale._estimate.levels import MAX_LEVELS
from hidimstat_ale._inputs.features import Feature
from hidimstat_ale._types import Array, UnexplainableError

N_PROBES = 8
_GRAIN = 2.0**-30  # multiples of it add up exactly, in any order
_TURNS = 257

Ranges = Mapping[Feature, Array]  # the least and the greatest value of each, (2,)


def ranges_of(data: Dataset) -> Ranges:
    """Measure the used features that vary, in the order of their names."""
    ranges = {}
    for feature in sorted(data.used_features, key=lambda feature: feature.name):
        with suppress(UnexplainableError):
            column = data.column(feature)
            present = column.values[~column.missing]
            if not len(present) or (column.labels is not None and present.max() >= MAX_LEVELS):
                continue  # partitions do not agree on the codes of so many levels
            ends = np.array([present.min(), present.max()])
            if ends[0] < ends[1] and np.isfinite(ends).all():
                ranges[feature] = ends
    return ranges


def probe_rows(data: Dataset, ranges: Ranges) -> Array:
    """Give a row for each of the lowest lots."""
    scores = np.zeros(data.n_rows)
    tie_breaks = np.zeros(data.n_rows)  # of rows whose values differ only in their columns
    for at, (feature, ends) in enumerate(ranges.items()):
        column = data.column(feature)
        values = np.where(column.missing, ends[0], column.values)
        shares = distance(ends[:1], values) / distance(ends[:1], ends[1:])
        # Under a curved function, different values seldom have the same sum.
        terms = np.where(column.missing, 0, np.rint(np.exp(shares) / _GRAIN) * _GRAIN)
        scores += terms
        tie_breaks += terms * np.log(at + 2)
    lots = scores * _TURNS % 1  # the fraction of a turn that is left over

    rows: list[int] = []
    while len(rows) < N_PROBES and (lowest := lots.min()) < 1:
        alike = np.flatnonzero(lots == lowest)
        rows.append(int(alike[tie_breaks[alike].argmin()]))
        lots[alike] = 1
    return np.array(rows)
