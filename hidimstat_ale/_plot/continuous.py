"""Lines along a continuous feature, over its histogram, with missing values set apart."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from hidimstat_ale._plot import text, ticks
from hidimstat_ale._plot.axis import FeatureAxis, Look, Trace
from hidimstat_ale._plot.distributions import Histograms, Place
from hidimstat_ale._plot.positions import Ruler
from hidimstat_ale._results import wording
from hidimstat_ale._results.effects import Curve
from hidimstat_ale._types import Array

_MISSING_FROM = 0.9  # the share of the Axes' width beyond which missing values are drawn
_MISSING_MIDDLE = (1 + _MISSING_FROM) / 2
_BARS_INSIDE = 0.1  # the share of the Axes' height for a distribution without a strip


class ContinuousAxis(FeatureAxis):
    """The x axis, showing numbers, dates or durations."""

    def __init__(self, ax: Axes, curve: Curve, strip: Axes | None, *, log: bool) -> None:
        super().__init__(ax, strip, sideways=False)
        if log:
            ax.set_xscale("log")
        self._ruler = Ruler(wording.feature_name(curve, curve.feature), curve.grid)
        self._histograms = Histograms(
            Place(strip or ax, 0.9 if strip else _BARS_INSIDE), self._ruler
        )
        self._curve = curve
        self._span = (np.inf, -np.inf)  # of the positions drawn
        self._missing_points: list[list[Line2D]] = []
        self._n_missing: Any = None
        self._stretch = ticks.WHOLE_AXIS
        self._scale = ax.get_xscale()
        self._ruler.set_ticks(self.axis)
        self.label(self.axis, self._ruler.label)
        if curve.details.context.is_weighted:
            self._write_caption("weight")
        ax.callbacks.connect("xlim_changed", self._follow_scale)

    @property
    def room(self) -> float:
        return 0.0 if self.strip else _BARS_INSIDE + 0.03

    def position(self, value: Array) -> float:
        return float(self._ruler.positions(value)[0])

    def add_data(self, curve: Curve, style: Mapping[str, Any]) -> None:
        self._histograms.add(curve.details.margin, curve.grid, dict(style))
        self._include(self._ruler.positions(curve.grid[[0, -1]]))
        if self._n_missing is not None and curve.n_missing != self._curve.n_missing:
            self._n_missing.set_visible(False)  # it would hold for the first data set only

    def add_weights(self, values: Array, weights: Array) -> None:
        """Show the weight behind each of a few points, in place of a histogram."""
        heights = _BARS_INSIDE * weights / weights.max()
        style: dict[str, Any] = {
            "color": text.ink(0.27),
            "linewidth": 3.5,
            "zorder": 1,
            "solid_capstyle": "butt",
        }
        x = np.repeat(self._ruler.positions(values), 3)
        y = np.column_stack([np.zeros(len(values)), heights, np.full(len(values), np.nan)]).ravel()
        self.ax.add_artist(Line2D(x, y, transform=self.ax.get_xaxis_transform(), **style))
        if not self._curve.details.context.is_weighted:  # else it is said already
            self._write_caption("rows")

    def draw(self, trace: Trace, look: Look, *, beside_last: bool = True) -> Line2D:
        at = self._ruler.positions(trace.at)
        self._include(at)
        line = self._line(at, trace.values, look.style, look)
        if trace.bounds is not None and look.band_alpha:
            shade = to_rgba(line.get_color(), look.band_alpha)
            self.ax.fill_between(at, *trace.bounds, facecolor=shade, linewidth=0)
            self._note(trace.bounds)
        elif trace.bounds is not None:
            self._intervals(at, trace.bounds, line.get_color())
        if trace.missing is not None:
            self._add_missing(trace.missing, trace.missing_bounds, line, beside_last=beside_last)
        return line

    def finish(self) -> None:
        low, high = self._span
        if self._missing_points:
            is_log = self.ax.get_xscale() == "log" and low > 0
            high = high * (high / low) ** 0.11 if is_log else high + 0.11 * (high - low)
        self.ax.update_datalim([(low, 1), (high, 1)], updatey=False)
        places = np.linspace(_MISSING_FROM, 1, len(self._missing_points) + 2)[1:-1]
        for place, artists in zip(places, self._missing_points, strict=True):
            for artist in artists:
                artist.set_xdata([place] * len(np.asarray(artist.get_ydata())))

    def _write_caption(self, caption: str) -> None:
        """Say what the bars show: left of a strip, or else just over them."""
        if self.strip:
            corner, placement = (0.0, 0.0), {"xytext": (-4, 1), "ha": "right"}
        else:
            corner, placement = (0.0, _BARS_INSIDE), {"xytext": (2, 1), "ha": "left"}
        frame = (self.strip or self.ax).transAxes
        text.remark(self.ax, caption, corner, xycoords=frame, fontsize=7, bbox=None, **placement)

    def _include(self, at: Array) -> None:
        self._span = (at.min(initial=self._span[0]), at.max(initial=self._span[1]))

    def _follow_scale(self, ax: Axes) -> None:
        """Fit the ticks again after ``set_xscale``, which resets them and moves the limits."""
        if ax.get_xscale() != self._scale:
            self._scale = ax.get_xscale()
            self._ruler.set_ticks(self.axis, self._stretch)
            self._histograms.follow_scale()
            self.finish()

    def _add_missing(
        self, value: float, bounds: Array | None, line: Line2D, *, beside_last: bool
    ) -> None:
        if not self._missing_points:
            self._set_room_aside()
        if beside_last or not self._missing_points:
            self._missing_points.append([])
        bounds = np.full(2, value) if bounds is None else bounds
        marker = "o" if line.get_marker() == "None" else line.get_marker()
        point = Line2D([1], [value], marker=marker, markersize=5, linestyle="none")
        point.set_markerfacecolor(line.get_markerfacecolor())
        for artist in (point, Line2D([1, 1], bounds, linewidth=1.3)):
            artist.set(color=line.get_color(), transform=self.ax.get_yaxis_transform())
            self._missing_points[-1].append(artist)
            self.ax.add_artist(artist)
        self._note(np.append(bounds, value))

    def _set_room_aside(self) -> None:
        ax = self.ax
        shade = Rectangle((_MISSING_FROM, 0), 1 - _MISSING_FROM, 1, facecolor=text.ink(0.06))
        ax.add_artist(shade).set(transform=ax.transAxes, zorder=0.6, linewidth=0)
        below: dict[str, Any] = {
            "xycoords": "axes fraction",
            "textcoords": "offset points",
            "va": "top",
        }
        label = ax.annotate(
            "missing", (_MISSING_MIDDLE, 0), (0, -3), ha="center", fontsize="x-small", **below
        )
        width = text.width("missing", float(label.get_fontsize()))
        self._stretch = ticks.Stretch(0, _MISSING_FROM - 0.05, _MISSING_MIDDLE, width)
        self._ruler.set_ticks(self.axis, self._stretch)
        if self.strip and self._curve.n_missing:
            amount = f"{wording.count(self._curve.n_missing)}\n{wording.amount_name(self._curve)}"
            self._n_missing = self.strip.text(_MISSING_MIDDLE, 0.08, amount, ha="center")
            self._n_missing.set(transform=self.strip.transAxes, fontsize="x-small")
