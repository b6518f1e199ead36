"""Tick labels for numbers and dates. Each stands alone: no offset or factor sits in a corner."""

import datetime
import math
from collections.abc import Sequence
from typing import Any

import matplotlib.dates as mdates
import numpy as np
from matplotlib import ticker

from hidimstat_ale._plot import text
from hidimstat_ale._types import Array

_SHORT_FORMS = {12: "T", 9: "B", 6: "M", 3: "k"}
_NARROW = 230  # points; an x axis shorter than this has 50k for 50,000


class NumberFormatter(ticker.ScalarFormatter):
    """Exact and brief: 25,000 or 1.5M or 2e-6."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.format_ticks([x])[0]

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        axis: Any = self.axis
        numbers = np.asarray(values, dtype=float)
        may_be_years = ((numbers >= 1000) & (numbers <= 2200)).all()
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


class DateFormatter(ticker.Formatter):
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
    return mdates.num2date(np.clip(position, *calendar_ends()), "UTC")


def calendar_ends() -> Array:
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
