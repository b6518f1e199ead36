"""Ticks, from matplotlib's locators. Each label stands alone: no factor sits in a corner."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import dates, ticker

from hidimstat_ale._panels import Scale
from hidimstat_ale._panels.wrapping import LETTER, LINE, n_letters, wrap
from hidimstat_ale._plot import text
from hidimstat_ale._types import Array

_SHORT_FORMS = {1e12: "T", 1e9: "B", 1e6: "M", 1e3: "k"}


def on_axis(scale: Scale, x: Any) -> Any:
    """Our dates count from 1970, and matplotlib's from an epoch that the user may have set."""
    return x + dates.date2num(np.datetime64("1970-01-01")) if scale.kind == "dates" else x


def set_ticks(axis: Any, scale: Scale) -> None:
    """Tick a feature's axis."""
    if scale.names is not None:
        _name_ticks(axis, scale, list(scale.names.values()))
    elif scale.kind != "dates":
        number_ticks(axis, is_whole=scale.is_whole, levels=sorted(scale.places.values()))
    elif axis.isDefault_majloc:
        axis.axis_date("UTC")
        most = int(np.clip(_n_fitting(axis, "2020-01"), 4, 9))
        locator = dates.AutoDateLocator(tz="UTC", minticks=most // 3 + 1, maxticks=most)
        axis.set_major_locator(locator)
        axis.set_major_formatter(dates.ConciseDateFormatter(locator, tz="UTC", usetex=False))


def number_ticks(axis: Any, *, is_whole: bool = False, levels: Sequence[float] = ()) -> None:
    """Tick a linear or log axis, unless the user has."""
    if axis.get_scale() not in ("linear", "log", "function"):
        return
    if axis.isDefault_majloc or isinstance(axis.get_major_locator(), _Linear):
        is_log = axis.get_scale() == "log"
        axis.set_major_locator(_Log() if is_log else _Linear(is_whole, levels))
        if is_log:
            axis.set_minor_locator(ticker.NullLocator())
    formatter = axis.get_major_formatter()
    # scikit-learn blanks the numbers of all but its first panel, whose limits may now differ.
    if axis.isDefault_majfmt or (
        isinstance(formatter, ticker.FixedFormatter) and not formatter.seq
    ):
        axis.set_major_formatter(_Numbers())


def _name_ticks(axis: Any, scale: Scale, names: list[str]) -> None:
    x = list(scale.places.values())
    if scale.layout == "sparse":
        step = int(np.ceil(len(x) / max(_n_fitting(axis, max(names, key=len)), 2)))
        axis.set_ticks(x[::step], names[::step])
        return
    style: dict[str, Any] = {"fontsize": text.small(axis.axes), "linespacing": 1.0}
    style |= {"rotation": 90, "multialignment": "right"} if scale.layout == "upright" else {}
    lines = [wrap(name, scale.letters) for name in names]
    axis.set_ticks(x, lines, **style, **text.literal(axis.axes, names))


def _n_fitting(axis: Any, label: str) -> float:
    """Guess how many labels like this one fit along an axis, with a gap between them."""
    each = LETTER * (n_letters(label) + 1.5) if axis.axis_name == "x" else 1.4 * LINE
    return float(text.points_along(axis) / (each * axis.majorTicks[0].label1.get_fontsize()))


def _written(ticks: Array | Sequence[float]) -> list[str]:
    """Write ticks that are evenly spaced with equal decimals: 1950, 250k, 1.5 or 2e-07."""
    values = np.asarray(ticks, dtype=float)
    size = np.abs(values).max(initial=0)
    step = np.abs(np.diff(values)).min(initial=size)
    if not 1e-4 <= size < 1e15:
        texts = [f"{value:.10g}" if abs(value) > 1e-6 * step else "0" for value in values]
    else:
        is_long = size >= 1e4 and step >= size / 500
        unit = next(each for each in _SHORT_FORMS if size >= 2 * each) if is_long else 1.0
        errors = (np.abs(np.round(values / unit, n) - values / unit).max() for n in range(15))
        decimals = next((n for n, error in enumerate(errors) if error < 1e-4 * step / unit), 15)
        form = f"z{',' if size >= 1e4 else ''}.{decimals}f"
        suffix = _SHORT_FORMS.get(unit, "")
        texts = [f"{value / unit:{form}}{suffix}" for value in values]
        texts = [
            "0" if abs(value) < 1e-6 * step else t for value, t in zip(values, texts, strict=True)
        ]
    return [ticker.Formatter.fix_minus(each) for each in texts]


class _Linear(ticker.MaxNLocator):
    """As many round numbers as their length allows, or the levels themselves if all those fit."""

    def __init__(self, is_whole: bool = False, levels: Sequence[float] = ()) -> None:
        super().__init__(steps=[1, 2, 2.5, 5, 10], integer=is_whole)
        self._levels = np.array(levels)

    def tick_values(self, vmin: float, vmax: float) -> Any:
        return self.along(self.axis, vmin, vmax)

    def along(self, axis: Any, vmin: float, vmax: float) -> Any:
        def have_room(ticks: Array) -> bool:
            longest = max(_written(ticks), key=len)
            return bool(np.diff(ticks).min() * _n_fitting(axis, longest) >= abs(vmax - vmin))

        if len(self._levels) > 1 and have_room(self._levels):
            return self._levels
        for n_bins in (7, 5, 4, 3, 2):
            self.set_params(nbins=n_bins)
            if have_room(ticks := np.asarray(super().tick_values(vmin, vmax))):
                return ticks
        inside = ticks[(ticks >= min(vmin, vmax)) & (ticks <= max(vmin, vmax))]
        first = int(inside[:1].tolist() == [0])  # zero has its line
        return inside[first::2] if axis.axis_name == "x" else ticks


class _Log(ticker.LogLocator):
    """Round numbers over a short range; then 1, 2, 5 and 10; then powers of ten."""

    def tick_values(self, vmin: float, vmax: float) -> Any:
        axis: Any = self.axis
        decades = abs(np.log10(vmax / vmin))
        if decades < 0.65:
            ticks = _Linear().along(axis, vmin, vmax)
            return ticks[ticks > 0]
        most = _n_fitting(axis, "0.05")
        subs = [1, 3] if decades < 2.5 else [1]
        if decades < 1.3 and 8 * decades <= most:
            subs = [1, 2, 3, 5, 7]
        elif decades < 1.3 or 3 * decades <= min(most, 10):
            subs = [1, 2, 5]
        self.set_params(subs=subs, numticks=int(np.clip(most, 5, 9)))
        return super().tick_values(vmin, vmax)


class _Numbers(ticker.Formatter):
    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{x:z.6g}"

    def format_ticks(self, values: Any) -> list[str]:
        axis: Any = self.axis
        is_even = axis.get_scale() != "log" or np.allclose(np.diff(values, 2), 0)
        return _written(values) if is_even else [_written([value])[0] for value in values]
