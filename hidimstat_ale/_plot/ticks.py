"""Numbers and dates along an axis: their positions, their ticks, and the ticks' labels.

Matplotlib's locators propose the ticks. They do not measure labels, so at each drawing ours take
the first proposal whose labels fit. Each label stands alone: no offset or factor sits in a corner.
"""

import datetime
import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import matplotlib.dates as mdates
import numpy as np
import pandas as pd
from matplotlib import ticker

from hidimstat_ale._plot import text
from hidimstat_ale._types import Array

_SECONDS = {"days": 86_400, "hours": 3_600, "minutes": 60, "seconds": 1}

_GAP = 0.7  # between two labels, in units of the font's size
_MOST_TICKS = 9
_ROUND_STEPS = [1, 2, 2.5, 5, 10]

_SHORT_FORMS = {12: "T", 9: "B", 6: "M", 3: "k"}
_NARROW = 230  # points; an x axis shorter than this has 50k for 50,000


class TickRange(NamedTuple):
    """The shares of an axis between which ticks go. Elsewhere they would suggest a value."""

    start: float = 0.0
    stop: float = 1.0
    label_at: float = 1.0  # the middle of a label beyond the stop
    label_width: float = 0.0  # in points


FULL_AXIS = TickRange()


class FeatureUnits:
    """Turns numbers, dates or durations into positions, in a unit that suits one grid."""

    def __init__(self, name: str, grid: Array) -> None:
        self.label = name
        self._is_date = grid.dtype.kind in "MO"
        self._is_integer = grid.dtype.kind in "iuf" and bool((grid % 1 == 0).all())
        self._seconds = 1
        if grid.dtype.kind == "m":
            span = (grid[-1] - grid[0]) / np.timedelta64(1, "s")
            unit = next((name for name, size in _SECONDS.items() if span >= 3 * size), "seconds")
            self.label, self._seconds = f"{name} ({unit})", _SECONDS[unit]

    def positions(self, values: Array) -> Array:
        if values.dtype.kind == "O":  # at the time that local clocks showed
            local = [pd.Timestamp(value).tz_localize(None).to_datetime64() for value in values]
            values = np.array([moment.astype("datetime64[us]") for moment in local], "M8[us]")
        if values.dtype.kind == "M":
            return mdates.date2num(values)
        if values.dtype.kind == "m":
            return values / np.timedelta64(self._seconds, "s")
        return values.astype(float)

    def set_ticks(self, axis: Any, tick_range: TickRange = FULL_AXIS) -> None:
        if self._is_date:
            fit_dates(axis, tick_range=tick_range)
        else:
            fit_numbers(axis, is_integer=self._is_integer, tick_range=tick_range)


def fit_numbers(axis: Any, *, is_integer: bool = False, tick_range: TickRange = FULL_AXIS) -> None:
    """Give a linear or log axis ticks that fit, unless the user has chosen others."""
    is_log = axis.get_scale() == "log"
    if not is_log and axis.get_scale() not in ("linear", "function"):
        return
    if isinstance(axis.get_major_locator(), _Fitting):
        axis.get_major_locator().tick_range = tick_range
    elif axis.isDefault_majloc:
        locator = _LogLocator() if is_log else _LinearLocator(is_integer=is_integer)
        locator.tick_range = tick_range
        axis.set_major_locator(locator)
        if is_log:
            axis.set_minor_locator(ticker.NullLocator())
    if axis.isDefault_majfmt:
        axis.set_major_formatter(NumberFormatter())


def fit_dates(axis: Any, *, tick_range: TickRange = FULL_AXIS) -> None:
    """Make an axis one of dates, with ticks that fit."""
    axis.axis_date("UTC")
    if isinstance(axis.get_major_locator(), _Fitting):
        axis.get_major_locator().tick_range = tick_range
    elif axis.isDefault_majloc:
        locator = _DateLocator()
        locator.tick_range = tick_range
        axis.set_major_locator(locator)
        axis.set_major_formatter(_DateFormatter())


class _Fitting:
    """A locator that takes the first of ever sparser sets of ticks whose labels have room."""

    axis: Any
    tick_range = FULL_AXIS

    def _choices(self, low: float, high: float) -> Iterable[Array]:
        raise NotImplementedError

    def __call__(self) -> Any:
        low, high = sorted(self.axis.get_view_interval())
        ticks = widest = np.array([])
        for choice in self._choices(low, high):
            found, are_apart = self._try(np.asarray(choice, dtype=float))
            if are_apart and len(found) >= 2:
                return found
            if len(found) >= min(2, len(ticks) + 1):
                ticks = found
            if len(found) >= 2 and (len(widest) == 0 or np.ptp(found) > np.ptp(widest)):
                widest = found[[0, -1]]
        # One tick would give no scale, so try the outer two before that.
        for pair in (ticks[[0, -1]], widest) if len(ticks) > 1 else ():
            outer, are_apart = self._try(pair)
            if are_apart:
                return outer
        return ticks[len(ticks) // 2 :][:1]

    def _try(self, ticks: Array) -> tuple[Array, bool]:
        found, starts, ends = self._place(ticks)
        order = np.argsort(starts)
        return found, bool((starts[order][1:] >= ends[order][:-1]).all())

    def _place(self, ticks: Array) -> tuple[Array, Array, Array]:
        """Keep the ticks that can be shown, and find where their labels start and end."""
        axis = self.axis
        scale = axis.get_transform().transform
        first, last = scale(np.array(axis.get_view_interval()))
        shares = (scale(ticks) - first) / ((last - first) or 1)
        in_view = (shares > self.tick_range.start - 1e-9) & (shares < self.tick_range.stop + 1e-9)
        ticks, shares = ticks[in_view], shares[in_view]
        if len(ticks) == 0:
            return ticks, ticks, ticks

        size = axis.majorTicks[0].label1.get_size()
        length = text.length(axis)
        middles = shares * length
        if axis.axis_name == "y":
            reach = (1 + _GAP) * size / 2
            return ticks, middles - reach, middles + reach

        labels = axis.get_major_formatter().format_ticks(ticks)
        halves = np.array([text.width(label, size) / 2 for label in labels])
        left, right = self._bounds(length)
        is_clear = (middles - halves >= left) & (middles + halves <= right)
        reach = halves + _GAP * size / 2
        return ticks[is_clear], (middles - reach)[is_clear], (middles + reach)[is_clear]

    def _bounds(self, length: float) -> tuple[float, float]:
        """Give the ends of the space for labels along an x axis, in points from its start."""
        ax = self.axis.axes
        left, right = (ax.figure.bbox.intervalx - ax.bbox.x0) * 72 / ax.figure.dpi
        if self.tick_range.label_width:
            right = length * self.tick_range.label_at - self.tick_range.label_width / 2 - 3
        return left, right


class _LinearLocator(_Fitting, ticker.AutoLocator):
    """Round numbers, evenly spaced."""

    def __init__(self, *, is_integer: bool) -> None:
        super().__init__()
        self.set_params(integer=is_integer)
        self._is_integer = is_integer

    def _choices(self, low: float, high: float) -> Iterator[Array]:
        usual = np.asarray(self.tick_values(low, high))
        round_numbers = partial(_round_numbers, low, high, is_integer=self._is_integer)

        def are_several(ticks: Array) -> bool:
            return len(ticks[(low <= ticks) & (ticks <= high)]) > 2

        if not are_several(usual):  # two may leave one side of zero without a scale
            yield from filter(are_several, round_numbers(6))
        yield usual
        yield from round_numbers(len(usual) - 2)
        yield from round_numbers(6)  # on a very short axis


class _LogLocator(_Fitting, ticker.LogLocator):
    """Round numbers on a log axis, also within a small part of a decade."""

    def _choices(self, low: float, high: float) -> Iterator[Array]:
        if low <= 0:
            return
        if high / low < 4:
            for ticks in _round_numbers(low, high, _MOST_TICKS + 1, is_integer=False):
                yield ticks[ticks > 0]
            return
        exponents = np.arange(math.floor(math.log10(low)), math.floor(math.log10(high)) + 1)
        choices = [
            np.outer(10.0**exponents, multiples).ravel()
            for multiples in ([1, 1.5, 2, 3, 5, 7], [1, 2, 5], [1, 3])
        ]
        choices += [10.0 ** exponents[exponents % step == 0] for step in (1, 2, 3, 5, 10, 30, 100)]
        for ticks in choices:
            if ((low <= ticks) & (ticks <= high)).sum() <= _MOST_TICKS:
                yield ticks


class _DateLocator(_Fitting, mdates.AutoDateLocator):
    """Round dates. An axis may reach beyond the years 1 and 9999; ticks do not."""

    def __init__(self) -> None:
        super().__init__("UTC")  # type: ignore[no-untyped-call]

    def _choices(self, low: float, high: float) -> Iterator[Array]:
        calendar = _calendar_ends()
        first, last = mdates.num2date(np.clip([low, high], *calendar), "UTC")
        if last.year - first.year >= 3:
            for years in _round_numbers(first.year, last.year, 7, is_integer=True):
                valid = years[(years >= 1) & (years <= 9999)]
                yield mdates.date2num([datetime.datetime(int(year), 1, 1) for year in valid])
            return
        for least, most in ((3, 8), (2, 6)):
            ticks = np.asarray(mdates.AutoDateLocator("UTC", least, most).tick_values(first, last))
            ticks = ticks[(calendar[0] <= ticks) & (ticks <= calendar[1])]
            yield ticks
        yield from (ticks[::step] for step in (2, 3, 4))


def _round_numbers(low: float, high: float, most: int, *, is_integer: bool) -> Iterator[Array]:
    for n_bins in range(max(most, 1), 0, -1):
        locator = ticker.MaxNLocator(n_bins, steps=_ROUND_STEPS, integer=is_integer)
        yield np.asarray(locator.tick_values(low, high))


class NumberFormatter(ticker.ScalarFormatter):
    """Exact and brief: 25,000 or 1.5M or 2e-6."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.format_ticks([x])[0]

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        axis: Any = self.axis
        numbers = np.asarray(values, dtype=float)
        may_be_years = ((numbers >= 1500) & (numbers <= 2200)).all()
        separator = "" if may_be_years else ","
        is_narrow = axis is not None and axis.axis_name == "x" and text.length(axis) < _NARROW
        short_from = 4 if is_narrow else 6
        if axis is not None and axis.get_scale() == "log":  # each has decimals of its own
            labels = [_write(one, separator, short_from)[0] for one in numbers[:, None]]
        else:
            labels = _write(numbers, separator, short_from)
        return [self.fix_minus(label) for label in labels]


def _write(numbers: Array, separator: str, short_from: int) -> list[str]:
    """Write numbers alike, in a short form from ``10 ** short_from`` on if that is exact."""
    largest = np.abs(numbers).max(initial=0)
    if largest == 0:
        return ["0"] * len(numbers)
    power = math.floor(math.log10(largest) + 1e-9)
    thousands = power - power % 3
    exponent, suffix = 0, ""
    if not -4 <= power < 15:
        exponent, suffix = power, f"e{power}"
    elif power >= short_from and _decimals(numbers / 10.0**thousands) <= 2:
        exponent, suffix = thousands, _SHORT_FORMS[thousands]
    scaled = numbers / 10.0**exponent
    decimals = _decimals(scaled)
    return [
        f"{number:{separator}.{decimals}f}{suffix}" if round(number, decimals) else "0"
        for number in scaled
    ]


def _decimals(numbers: Array) -> int:
    """Count the decimals that these numbers have, apart from rounding error."""
    tolerance = max(1e-6 * np.ptp(numbers), 4e-16 * np.abs(numbers).max())
    for decimals in range(15):
        if np.abs(numbers - numbers.round(decimals)).max() <= tolerance:
            return decimals
    return 15


class _DateFormatter(ticker.Formatter):
    """The part of a date that differs between ticks, and the rest below it where that changes."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{_moment(x):%Y-%m-%d %H:%M:%S}"

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        moments = [_moment(value) for value in values]
        labels, earlier = [], None
        for own, rest in _date_parts(moments):
            labels.append(own if rest in (earlier, own) else f"{own}\n{rest}")
            earlier = rest
        return labels


def _moment(position: float) -> datetime.datetime:
    return mdates.num2date(np.clip(position, *_calendar_ends()), "UTC")


def _calendar_ends() -> Array:
    """Give the positions of the first and the last second that dates can have."""
    return mdates.date2num([datetime.datetime.min, datetime.datetime.max.replace(microsecond=0)])


def _date_parts(moments: list[datetime.datetime]) -> list[tuple[str, str]]:
    if any(moment.time() != datetime.time.min for moment in moments):
        precision = "seconds" if any(moment.second for moment in moments) else "minutes"
        if any(moment.microsecond for moment in moments):
            in_milliseconds = not any(moment.microsecond % 1000 for moment in moments)
            precision = "milliseconds" if in_milliseconds else "microseconds"
        return [(m.time().isoformat(precision), f"{m.day} {m:%b} {m.year}") for m in moments]
    if any(moment.day != 1 for moment in moments):
        return [(f"{m.day} {m:%b}", str(m.year)) for m in moments]
    return [(str(m.year) if m.month == 1 else f"{m:%b}", str(m.year)) for m in moments]
