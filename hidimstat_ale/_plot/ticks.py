"""Ticks for numbers and dates. They are chosen at each drawing, so that their labels fit."""

import datetime
import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import matplotlib.dates as mdates
import numpy as np
from matplotlib import ticker

from hidimstat_ale._plot import text
from hidimstat_ale._plot.formats import DateFormatter, NumberFormatter, calendar_ends
from hidimstat_ale._types import Array

_GAP = 0.7  # between two labels, in units of the font's size
_MOST_TICKS = 9
_ROUND_STEPS = [1, 2, 2.5, 5, 10]


class Stretch(NamedTuple):
    """The shares of an axis between which ticks go. Elsewhere they would suggest a value."""

    start: float = 0.0
    stop: float = 1.0
    label_at: float = 1.0  # the middle of a label beyond the stop
    label_width: float = 0.0  # in points


WHOLE_AXIS = Stretch()


def fit_numbers(axis: Any, *, is_whole: bool = False, stretch: Stretch = WHOLE_AXIS) -> None:
    """Give a linear or log axis ticks that fit, unless the user has chosen others."""
    is_log = axis.get_scale() == "log"
    if not is_log and axis.get_scale() not in ("linear", "function"):
        return
    if isinstance(axis.get_major_locator(), _Fitting):
        axis.get_major_locator().stretch = stretch
    elif axis.isDefault_majloc:
        locator = _LogLocator() if is_log else _LinearLocator(is_whole=is_whole)
        locator.stretch = stretch
        axis.set_major_locator(locator)
        if is_log:
            axis.set_minor_locator(ticker.NullLocator())
    if axis.isDefault_majfmt:
        axis.set_major_formatter(NumberFormatter())


def fit_dates(axis: Any, *, stretch: Stretch = WHOLE_AXIS) -> None:
    """Make an axis one of dates, with ticks that fit."""
    axis.axis_date("UTC")
    if isinstance(axis.get_major_locator(), _Fitting):
        axis.get_major_locator().stretch = stretch
    elif axis.isDefault_majloc:
        locator = _DateLocator()
        locator.stretch = stretch
        axis.set_major_locator(locator)
        axis.set_major_formatter(DateFormatter())


class _Fitting:
    """A locator that takes the first of ever sparser sets of ticks whose labels have room."""

    axis: Any
    stretch = WHOLE_AXIS

    def _choices(self, low: float, high: float) -> Iterable[Array]:
        raise NotImplementedError

    def __call__(self) -> Any:
        low, high = sorted(self.axis.get_view_interval())
        ticks = np.array([])
        for choice in self._choices(low, high):
            found, are_apart = self._try(np.asarray(choice, dtype=float))
            if are_apart and len(found) >= 2:
                return found
            if len(found) >= min(2, len(ticks) + 1):
                ticks = found
        # One tick would give no scale, so try the outer two before that.
        outer, are_apart = self._try(ticks[[0, -1]] if len(ticks) > 1 else ticks)
        return outer if are_apart else ticks[len(ticks) // 2 :][:1]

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
        in_view = (shares > self.stretch.start - 1e-9) & (shares < self.stretch.stop + 1e-9)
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
        """Give the room for labels along an x axis, in points from its start."""
        ax = self.axis.axes
        left, right = (ax.figure.bbox.intervalx - ax.bbox.x0) * 72 / ax.figure.dpi
        if self.stretch.label_width:
            right = length * self.stretch.label_at - self.stretch.label_width / 2 - 3
        return left, right


class _LinearLocator(_Fitting, ticker.AutoLocator):
    """Round numbers, evenly spaced."""

    def __init__(self, *, is_whole: bool) -> None:
        super().__init__()
        self.set_params(integer=is_whole)
        self._is_whole = is_whole

    def _choices(self, low: float, high: float) -> Iterator[Array]:
        usual = np.asarray(self.tick_values(low, high))
        yield usual
        yield from _round_numbers(low, high, len(usual) - 2, is_whole=self._is_whole)
        yield from _round_numbers(low, high, 6, is_whole=self._is_whole)  # on a very short axis


class _LogLocator(_Fitting, ticker.LogLocator):
    """Round numbers on a log axis, also within a small part of a decade."""

    def _choices(self, low: float, high: float) -> Iterator[Array]:
        if low <= 0:
            return
        if high / low < 4:
            for ticks in _round_numbers(low, high, _MOST_TICKS + 1, is_whole=False):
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
    """Round dates. The margins of an axis may reach beyond the years 1 and 9999; ticks do not."""

    def __init__(self) -> None:
        super().__init__("UTC")  # type: ignore[no-untyped-call]

    def _choices(self, low: float, high: float) -> Iterator[Array]:
        calendar = calendar_ends()
        first, last = mdates.num2date(np.clip([low, high], *calendar), "UTC")
        if last.year - first.year >= 3:
            for years in _round_numbers(first.year, last.year, 7, is_whole=True):
                valid = years[(years >= 1) & (years <= 9999)]
                yield mdates.date2num([datetime.datetime(int(year), 1, 1) for year in valid])
            return
        for least, most in ((3, 8), (2, 6)):
            ticks = np.asarray(mdates.AutoDateLocator("UTC", least, most).tick_values(first, last))
            ticks = ticks[(calendar[0] <= ticks) & (ticks <= calendar[1])]
            yield ticks
        yield from (ticks[::step] for step in (2, 3, 4))


def _round_numbers(low: float, high: float, most: int, *, is_whole: bool) -> Iterator[Array]:
    for n_bins in range(max(most, 1), 0, -1):
        locator = ticker.MaxNLocator(n_bins, steps=_ROUND_STEPS, integer=is_whole)
        yield np.asarray(locator.tick_values(low, high))
