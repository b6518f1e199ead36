"""A feature's bands: ranges between round edges, or sets of levels, and one for missing values."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd

from hidimstat_ale._data.columns import UNKNOWN, Column
from hidimstat_ale._data.distribution import distribution, roundest
from hidimstat_ale._data.features import excerpt
from hidimstat_ale._data.options import is_sequence
from hidimstat_ale._scoring.locating import as_values_of
from hidimstat_ale._text import exact_value, level_names
from hidimstat_ale._types import Array

_CANDIDATE_EDGES = 200
_COST_OF_A_DIGIT = 0.3  # in an edge, as a share of the penalty for its band


@dataclass(frozen=True, eq=False)
class Ranges:
    """Bands (low, high] of numbers or dates. The first and the last are open."""

    edges: Array  # (bands - 1,), as the user sees them

    @property
    def size(self) -> int:
        return len(self.edges) + 1

    @property
    def names(self) -> list[str]:
        edges = list(map(exact_value, self.edges))
        if not edges:
            return ["any value"]
        inner = [f"({low}, {high}]" for low, high in pairwise(edges)]
        return [f"<= {edges[0]}", *inner, f"> {edges[-1]}"]

    @property
    def cut_costs(self) -> Array:
        """Make an edge dearer for each digit that it has, (bands - 1,)."""
        if self.edges.dtype.kind not in "iuf" or not len(self.edges):
            return np.ones(len(self.edges))
        digits = [len(exact_value(abs(edge)).replace(".", "").strip("0")) for edge in self.edges]
        return 1 + _COST_OF_A_DIGIT * (np.array(digits) - min(digits))

    def locate(self, name: str, column: Column) -> Array:
        if not len(self.edges):
            return np.zeros(len(column.values), dtype=int)
        return np.searchsorted(as_values_of(name, column, self.edges), column.values)

    def merged(self, bands: Array) -> Self:
        return replace(self, edges=self.edges[np.diff(bands) > 0])


@dataclass(frozen=True, eq=False)
class LevelSets:
    """Bands of levels."""

    levels: Array  # (levels,)
    bands: Array  # (levels,), that of each
    is_ordered: bool  # only neighbours may then share a band

    @property
    def size(self) -> int:
        return int(self.bands.max()) + 1

    @property
    def names(self) -> list[str]:
        # Quotes keep a level apart from a list of levels, and from the band of missing values.
        names = level_names(list(self.levels))
        names = [f'"{name}"' if ", " in name or name == "missing" else name for name in names]
        listed = np.array(names, dtype=object)
        return [", ".join(listed[self.bands == band]) for band in range(self.size)]

    @property
    def cut_costs(self) -> Array:
        return np.ones(self.size - 1)

    def locate(self, name: str, column: Column) -> Array:
        return np.append(self.bands, UNKNOWN)[column.find(self.levels)]

    def merged(self, bands: Array) -> Self:
        return replace(self, bands=bands[self.bands])


@dataclass(frozen=True, eq=False)
class Bands:
    """All bands of one feature. That of missing values, if there were any, comes last."""

    feature: str
    present: Ranges | LevelSets
    has_missing: bool
    missing_code: float | None = None  # the number that the model reads as missing

    @property
    def size(self) -> int:
        return self.present.size + self.has_missing

    @property
    def names(self) -> list[str]:
        code = "" if self.missing_code is None else f" ({self.missing_code:.15g})"
        return [*self.present.names, f"missing{code}"][: self.size]

    @property
    def is_ordered(self) -> bool:
        return isinstance(self.present, Ranges) or self.present.is_ordered

    def locate(self, column: Column) -> Array:
        """Give each row its band, (rows,), or ``UNKNOWN``."""
        if_missing = self.present.size if self.has_missing else UNKNOWN
        if column.missing.all():  # which says nothing of its type
            return np.full(len(column.missing), if_missing)
        return np.where(column.missing, if_missing, self.present.locate(self.feature, column))

    def merged(self, bands: Array) -> Self:
        """Join bands, given the new band of each but that of missing values."""
        return replace(self, present=self.present.merged(bands))


def finest_bands(name: str, column: Column, weights: Array | None, *, as_levels: bool) -> Bands:
    """Give each level a band, or cut at a round value between each two of many quantiles."""
    data = distribution(column, weights)
    has_missing = bool(column.missing.any())
    if as_levels:
        is_ordered = column.nature != "nominal"
        in_order = data.values[column.natural_order(data.values)]
        levels = LevelSets(column.decode(in_order), np.arange(len(data)), is_ordered)
        return Bands(name, levels, has_missing)
    ends = data.values
    if len(data) > _CANDIDATE_EDGES:
        ends = ends[np.unique(data.quantiles(np.linspace(0, 1, _CANDIDATE_EDGES + 1)))]
    edges = np.array(list(map(roundest, ends[:-1], ends[1:])))
    return Bands(name, Ranges(column.decode(edges)), has_missing)


def given_bands(finest: Bands, column: Column, given: Any) -> Bands:
    """Read the user's edges, or lists of levels. A level that is not listed stays by itself."""
    name, present = finest.feature, finest.present
    if not is_sequence(given):
        raise TypeError(f"bands[{name!r}] must list edges, or lists of levels; got {given!r}.")
    are_sets = [is_sequence(each) for each in given]
    if column.labels is None and not any(are_sets):
        try:
            edges = np.unique(column.encode_edges(list(given)))
        except (TypeError, ValueError) as error:
            raise ValueError(f"The edges in bands[{name!r}] are not usable: {error}.") from error
        return replace(finest, present=Ranges(column.decode(edges)))
    if isinstance(present, Ranges):
        raise ValueError(f"{name!r} has no levels, so bands[{name!r}] must be a list of edges.")
    if not all(are_sets):
        raise ValueError(
            f"bands[{name!r}] must hold a list of levels for each band, got {given!r}."
        )

    known = pd.Index(present.levels, tupleize_cols=False).tolist()
    band_of: dict[Any, int] = {}
    for band, levels in enumerate(given):
        for level in levels:
            if level not in known:
                raise ValueError(f"bands[{name!r}] lists {level!r}, not among {excerpt(known)}.")
            if level in band_of:
                raise ValueError(f"bands[{name!r}] lists {level!r} twice.")
            band_of[level] = band
    bands = [band_of.get(level, len(given) + at) for at, level in enumerate(known)]
    return finest.merged(np.unique(bands, return_inverse=True)[1])
