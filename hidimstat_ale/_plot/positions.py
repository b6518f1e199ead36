"""Where the values of a continuous feature lie on an axis."""

from typing import Any

import matplotlib.dates as mdates
import numpy as np
import pandas as pd

from hidimstat_ale._plot import ticks
from hidimstat_ale._types import Array

_SECONDS = {"days": 86_400, "hours": 3_600, "minutes": 60, "seconds": 1}


class Ruler:
    """Turns numbers, dates or durations into positions, in a unit that suits one grid."""

    def __init__(self, name: str, grid: Array) -> None:
        self.label = name
        self._is_date = grid.dtype.kind in "MO"
        self._is_whole = grid.dtype.kind in "iuf" and bool((grid % 1 == 0).all())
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

    def set_ticks(self, axis: Any, stretch: ticks.Stretch = ticks.WHOLE_AXIS) -> None:
        if self._is_date:
            ticks.fit_dates(axis, stretch=stretch)
        else:
            ticks.fit_numbers(axis, is_whole=self._is_whole, stretch=stretch)
