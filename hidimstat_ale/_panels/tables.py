"""The types of the tables, and of the request for one."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from hidimstat_ale._types import Array

OTHERS = ...  # as a level, it stands for all that are left out; None is a missing value
SECONDS_PER_DAY = 86_400
_LARGEST_LOG = 230.0  # a log axis overflows not far beyond ratios of 1e100

# Where lines lie: as computed, from zero at the first grid point, or at the prediction's level.
Baseline = Literal["effect", "start", "prediction"]
# How names stand along an axis. Of "sparse" ones, which are numbers, only some are written.
Layout = Literal["across", "upright", "rows", "sparse"]


@dataclass(frozen=True)
class Room:
    """The size of a panel with its labels, in units of the size of the levels' names."""

    width: float = 54
    height: float = math.inf
    most_levels: int = 30


@dataclass(frozen=True, eq=False, kw_only=True)
class Distribution:
    """How the rows of one data set lie along a scale."""

    series: str = ""  # the model that was explained on it, among several
    x: Array  # (bars + 1,), the edges of a histogram, or (bars,), the positions of levels
    weights: Array  # (bars,)
    n_missing: float = 0.0  # unless they are one of the bars
    for_log: "Distribution | None" = None  # the histogram in bars that suit a log axis
    identity: Array  # equal for the same rows, whatever the grid

    @property
    def is_histogram(self) -> bool:
        return len(self.x) > len(self.weights)


@dataclass(frozen=True, eq=False, kw_only=True)
class Scale:
    """A feature along an axis."""

    feature: str
    label: str
    amount: str = "rows"  # what the distributions count
    kind: Literal["numbers", "dates", "durations", "names"] = "names"
    span: tuple[float, float] = (0.0, 0.0)  # the first and the last position
    is_log: bool = False
    is_whole: bool = False  # ticks between whole numbers would mean nothing
    seconds: int = SECONDS_PER_DAY  # in a unit of dates or durations
    places: Mapping[Any, float] = field(default_factory=dict)  # by level; empty if continuous
    is_joined: bool = True  # whether a line may run from one point to the next
    distributions: tuple[Distribution, ...] = ()
    # The rest is for names only.
    names: Mapping[Any, str] | None = None  # by level, like ``places``
    layout: Layout = "across"
    letters: int = 20  # on a line of a name
    length: float = 0.0  # that the names need along the axis, in the units of ``Room``
    n_omitted: int = 0

    @property
    def as_rows(self) -> bool:
        return self.layout == "rows"

    def place(self, values: Array) -> Array:
        """Give the positions of the feature's values; NaN for a level that is left out."""
        if self.kind == "names":
            return np.array([self.places.get(level, np.nan) for level in as_objects(values)])
        if self.kind == "numbers":
            return values.astype(float)
        if self.kind == "dates":  # at the time that local clocks showed
            moments = values if values.dtype.kind == "M" else _local_times(values)
            values = moments - np.datetime64(0, "D")
        return values / np.timedelta64(self.seconds, "s")


@dataclass(frozen=True, eq=False, kw_only=True)
class View:
    """What a panel shows of a result, as far as the result has it."""

    output: int | None = None  # None is all
    groups: bool = True
    regions: bool = True
    pdp: bool = True  # and ICE lines
    folds: bool = False  # as thin lines, in place of ICE lines
    tails: bool = False  # the whole range, if the window hides much of the effect
    log: bool = False  # a log axis, where that shows a feature or the means better
    baseline: Baseline = "effect"
    room: Room = field(default_factory=Room)
    like: Scale | None = None  # the scale of what is drawn already, whose positions must stay


@dataclass(frozen=True, eq=False, kw_only=True)
class Panel:
    """Lines and points along one feature.

    ``marks`` has a row for each point, in the order of drawing:

    series    the model, group, region or output; "" if there is only one
    role      effect, region, PDP, ICE, own (an ICE line's own row), fold, reference, observed,
              predicted, or rest (the range of the levels that are left out)
    line      which ICE line or fold
    value     the feature's value; None if it is missing
    x         its position on the scale; NaN for a missing number or date
    y         with ``lower`` and ``upper``, in the units of the axis: ratios, if there is a link
    weight    the rows at the level, or in the bin that ends there
    """

    marks: pd.DataFrame
    scale: Scale
    series: Sequence[str]  # also those without marks here, so that the others keep their look
    label: str  # of the values
    response: str  # by what the model returns, to tell whether two panels compare
    is_ratio: bool = False
    is_log: bool = False
    baseline: Baseline | None = None  # None for means, which are no effects
    noise: float = 0.0  # a difference that is only rounding; of logarithms, on a log axis
    magnitude: float = 1.0  # of the response, to give a flat line an axis
    mean: tuple[str, float] | None = None  # a label, and what turns effects into predictions
    role_names: Mapping[str, str] = field(default_factory=dict)  # if not the role itself
    tails: Sequence[str] = ()  # where much of the effect is out of view: "lower", "upper"
    note: str | None = None  # why there is no band

    @property
    def zero(self) -> float | None:
        """The value that means no effect, if there is one."""
        return float(self.is_ratio) if self.baseline in ("effect", "start") else None

    @property
    def has_regions(self) -> bool:
        return bool((self.marks["role"] == "region").any())


@dataclass(frozen=True, eq=False, kw_only=True)
class Mesh:
    """One output of a surface, in cells."""

    scales: tuple[Scale, Scale]  # x and y
    edges: tuple[Array, Array]  # (columns + 1,) and (rows + 1,)
    cells: Array  # (columns, rows), on the link's scale; NaN where there are no rows
    is_faded: Array  # likewise, where the band holds zero
    label: str
    title: str = ""  # the output, among several
    is_ratio: bool = False
    note: str | None = None  # why there is no band

    @property
    def largest(self) -> float:
        return float(np.abs(np.nan_to_num(self.cells)).max())


def as_ratios(logarithms: Array) -> Array:
    return np.exp(np.clip(logarithms, -_LARGEST_LOG, _LARGEST_LOG))


def as_objects(values: Array) -> Array:
    """Give values as plain objects, which compare across dtypes."""
    if values.dtype.kind in "Mm":
        return pd.Series(values).to_numpy(dtype=object)
    return values.astype(object)


def _local_times(values: Array) -> Array:
    moments = [pd.Timestamp(value).tz_localize(None).to_datetime64() for value in values]
    return np.array([moment.astype("M8[us]") for moment in moments], dtype="M8[us]")
