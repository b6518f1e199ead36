"""An Axes with a feature along one side, which places whatever is drawn against that feature.

Along a continuous feature, lines run over its histogram, and missing values are set apart. The
bars of a distribution never move the limits.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle, StepPatch

from hidimstat_ale._plot import text, ticks
from hidimstat_ale._plot.series import Trace
from hidimstat_ale._plot.ticks import FeatureUnits
from hidimstat_ale._results import wording
from hidimstat_ale._results.effects import Curve
from hidimstat_ale._results.metadata import Margin
from hidimstat_ale._types import Array

_MISSING_FROM = 0.9  # the share of the Axes' width beyond which missing values are drawn
_MISSING_MIDDLE = (1 + _MISSING_FROM) / 2

BARS_INSIDE = 0.1  # the share of an Axes for a distribution without a strip
LEFT_BY_NAMES = 0.75  # of an Axes' width, once a layout has made room for rows of levels
_LOG_BARS = 36
_LOWEST_BAR = 0.06  # as a share of the highest: a few rows must still show


class Look(NamedTuple):
    """How a trace is drawn."""

    style: Mapping[str, Any]  # properties of the Line2D
    user_style: Mapping[str, Any] = {}  # arguments of seaborn.lineplot, which take precedence
    band_alpha: float = 0.0  # if given, bounds along a continuous feature are a band, not intervals


class FeatureAxis(ABC):
    """The side of an Axes that shows a feature: its ticks, its label and its distribution.

    Use it in this order, once for each model: ``add_data``, ``draw`` for each line, ``finish``.
    """

    def __init__(self, ax: Axes, strip: Axes | None, *, sideways: bool) -> None:
        self.ax = ax
        self.strip = strip  # an Axes of its own for the distribution
        self.sideways = sideways  # the feature runs down the y axis
        self.axis: Any = ax.yaxis if sideways else ax.xaxis
        self.value_axis: Any = ax.xaxis if sideways else ax.yaxis
        self.extent = (np.inf, -np.inf)  # of the values drawn
        self.least_reserved = 0.0  # that of other panels, whose limits must be the same
        self.shows_effects = True  # and not observed means
        self._labels: dict[str, str] = {}

    @abstractmethod
    def add_data(self, curve: Curve, style: Mapping[str, Any]) -> None:
        """Take in the rows behind a curve. ``style`` tells them from other data sets."""

    @abstractmethod
    def draw(self, trace: Trace, look: Look, *, beside_last: bool = True) -> Line2D:
        """Draw a trace and return its line. At a level, it goes beside the last one or on it."""

    @abstractmethod
    def draw_behind(self, trace: Trace, style: Mapping[str, Any]) -> None:
        """Draw one of many plain lines, which go with the trace that was drawn last."""

    @abstractmethod
    def finish(self) -> None:
        """Set the ticks and limits for all that has been drawn."""

    @abstractmethod
    def position(self, value: Array) -> float | None:
        """Find where a value or level, (1,), is drawn."""

    @property
    @abstractmethod
    def reserved(self) -> float:
        """The share of the Axes that values must leave to the distribution."""

    def label(self, axis: Any, words: str) -> None:
        """Label one of the two axes, unless the user has."""
        if axis.get_label_text() in ("", self._labels.get(axis.axis_name)):
            share = LEFT_BY_NAMES if self.sideways and axis is self.value_axis else 1.0
            self._labels[axis.axis_name] = text.set_label(axis, words, share)

    def cover(self, low: float, high: float, *, is_log: bool = False) -> None:
        """Widen the limits to these values, leaving autoscaling on for the user's own lines."""
        ends = np.log([low, high]) if is_log else np.array([low, high])
        reserved = max(self.reserved, self.least_reserved)
        extra = np.ptp(ends) * reserved / (1 - reserved)
        ends = ends + ((0, extra) if self.sideways else (-extra, 0))
        ends = np.exp(ends) if is_log else ends
        corners = np.column_stack([ends, ends])
        self.ax.update_datalim(corners, updatex=self.sideways, updatey=not self.sideways)
        self.ax.autoscale_view()

    def _line(self, at: Array, values: Array, style: Mapping[str, Any], look: Look) -> Line2D:
        self._note(values)
        x, y = (values, at) if self.sideways else (at, values)
        if not look.user_style or len(at) == 0:  # seaborn is slow, and draws no empty line
            return self.ax.plot(x, y, **style)[0]

        import seaborn

        labels = self.ax.get_xlabel(), self.ax.get_ylabel()
        plain = {"estimator": None, "errorbar": None, "sort": False, "legend": False}
        seaborn.lineplot(x=x, y=y, ax=self.ax, **{**plain, **style, **look.user_style})
        self.ax.xaxis.label.set(text=labels[0], visible=True)  # seaborn may hide them
        self.ax.yaxis.label.set(text=labels[1], visible=True)
        return self.ax.lines[-1]

    def _plain_line(self, at: Array, values: Array, style: Mapping[str, Any]) -> Line2D:
        self._note(values)
        line = Line2D(values, at, **style) if self.sideways else Line2D(at, values, **style)
        line.set_in_layout(False)
        self.ax.add_artist(line)
        return line

    def _intervals(self, at: Array, bounds: Array, colour: Any) -> Any:
        self._note(bounds)
        draw = self.ax.hlines if self.sideways else self.ax.vlines
        return draw(at, *bounds, color=colour, linewidth=1.3, zorder=2.1)

    def _note(self, values: Array) -> None:
        finite = values[np.isfinite(values)]
        self.extent = (finite.min(initial=self.extent[0]), finite.max(initial=self.extent[1]))


class ContinuousAxis(FeatureAxis):
    """The x axis, showing numbers, dates or durations."""

    def __init__(self, ax: Axes, curve: Curve, strip: Axes | None, *, log: bool) -> None:
        super().__init__(ax, strip, sideways=False)
        if log:
            ax.set_xscale("log")
        self._units = FeatureUnits(wording.feature_name(curve, curve.feature), curve.grid)
        self._histograms = Histograms(
            BarPlace(strip or ax, 0.9 if strip else BARS_INSIDE), self._units
        )
        self._curve = curve
        self._span = (np.inf, -np.inf)  # of the positions drawn
        self._missing_points: list[list[Line2D]] = []
        self._n_missing: Any = None
        self._tick_range = ticks.FULL_AXIS
        self._scale = ax.get_xscale()
        self._units.set_ticks(self.axis)
        self.label(self.axis, self._units.label)
        if curve.details.context.is_weighted:
            self._write_caption("weight")
        ax.callbacks.connect("xlim_changed", self._follow_scale)

    @property
    def reserved(self) -> float:
        return 0.0 if self.strip else BARS_INSIDE + 0.03

    def position(self, value: Array) -> float:
        return float(self._units.positions(value)[0])

    def add_data(self, curve: Curve, style: Mapping[str, Any]) -> None:
        self._histograms.add(curve.details.margin, curve.grid, dict(style))
        self._include(self._units.positions(curve.grid[[0, -1]]))
        if self._n_missing is not None and curve.n_missing != self._curve.n_missing:
            self._n_missing.set_visible(False)  # it would hold for the first data set only

    def add_weights(self, values: Array, weights: Array) -> None:
        """Show the weight behind each of a few points, in place of a histogram."""
        heights = BARS_INSIDE * weights / weights.max()
        style: dict[str, Any] = {
            "color": text.ink(0.27),
            "linewidth": 3.5,
            "zorder": 1,
            "solid_capstyle": "butt",
        }
        x = np.repeat(self._units.positions(values), 3)
        y = np.column_stack([np.zeros(len(values)), heights, np.full(len(values), np.nan)]).ravel()
        self.ax.add_artist(Line2D(x, y, transform=self.ax.get_xaxis_transform(), **style))
        if not self._curve.details.context.is_weighted:  # else it is said already
            self._write_caption("rows")

    def draw(self, trace: Trace, look: Look, *, beside_last: bool = True) -> Line2D:
        at = self._units.positions(trace.at)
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

    def draw_behind(self, trace: Trace, style: Mapping[str, Any]) -> None:
        self._plain_line(self._units.positions(trace.at), trace.values, style)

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
            corner, placement = (0.0, BARS_INSIDE), {"xytext": (2, 1), "ha": "left"}
        frame = (self.strip or self.ax).transAxes
        text.remark(self.ax, caption, corner, xycoords=frame, fontsize=7, **placement)

    def _include(self, at: Array) -> None:
        self._span = (at.min(initial=self._span[0]), at.max(initial=self._span[1]))

    def _follow_scale(self, ax: Axes) -> None:
        """Fit the ticks again after ``set_xscale``, which resets them and moves the limits."""
        if ax.get_xscale() != self._scale:
            self._scale = ax.get_xscale()
            self._units.set_ticks(self.axis, self._tick_range)
            self._histograms.follow_scale()
            self.finish()

    def _add_missing(
        self, value: float, bounds: Array | None, line: Line2D, *, beside_last: bool
    ) -> None:
        if not self._missing_points:
            self._mark_missing_zone()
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

    def _mark_missing_zone(self) -> None:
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
        self._tick_range = ticks.TickRange(0, _MISSING_FROM - 0.05, _MISSING_MIDDLE, width)
        self._units.set_ticks(self.axis, self._tick_range)
        if self.strip and self._curve.n_missing:
            amount = f"{wording.count(self._curve.n_missing)}\n{wording.amount_name(self._curve)}"
            self._n_missing = self.strip.text(_MISSING_MIDDLE, 0.08, amount, ha="center")
            self._n_missing.set(transform=self.strip.transAxes, fontsize="x-small")


class BarPlace(NamedTuple):
    """Where bars stand: on which Axes, from which share of it, and across what share."""

    ax: Axes
    size: float
    base: float = 0.0
    sideways: bool = False

    def add(self, bars: StepPatch) -> None:
        across = self.ax.get_yaxis_transform() if self.sideways else self.ax.get_xaxis_transform()
        bars.orientation = "horizontal" if self.sideways else "vertical"
        bars.set(transform=across, facecolor=text.ink(0.27), linewidth=0, zorder=1)
        self.ax.add_artist(bars)

    def fill(self, bars: StepPatch, edges: Array, heights: Array, highest: float) -> None:
        shares = np.where(heights > 0, np.maximum(heights / (highest or 1), _LOWEST_BAR), 0)
        bars.set_data(self.base + self.size * shares, edges, self.base)


def are_alike(one: Margin, other: Margin) -> bool:
    """Tell whether two effects come from the same rows, as far as this feature shows."""
    if one.knots is not None and other.knots is not None:  # these do not depend on the grid
        same_values = np.array_equal(one.knots.values, other.knots.values)
        return same_values and np.allclose(one.knots.up_to, other.knots.up_to)
    return np.array_equal(one.heights, other.heights)


def draw_level_bars(
    place: BarPlace, at: Array, heights: Array, highest: float, width: float = 0.8
) -> StepPatch:
    """Draw a bar of this width around each of the rising positions ``at``."""
    edges = (at[:, None] + [-width / 2, width / 2]).ravel()
    with_gaps = np.insert(heights, range(1, len(heights)), 0)
    bars = StepPatch([0], [0, 1])
    place.add(bars)
    place.fill(bars, edges, with_gaps, highest)
    return bars


class _Source(NamedTuple):
    """One data set's histogram."""

    margin: Margin
    window: Array  # (2,), the positions of the grid's ends
    style: dict[str, Any]  # of the data set's first line
    bars: StepPatch


class Histograms:
    """The histograms of one or more data sets. Area is weight, also once the axis is a log one."""

    def __init__(self, place: BarPlace, units: FeatureUnits) -> None:
        self._place, self._units = place, units
        self._sources: list[_Source] = []
        self._are_for_log: bool | None = None

    def add(self, margin: Margin, grid: Array, style: dict[str, Any]) -> None:
        window = self._units.positions(grid[[0, -1]])
        for source in self._sources:
            low, high = source.window
            is_covered = margin.knots is not None or (low <= window[0] and window[1] <= high)
            if is_covered and are_alike(margin, source.margin):
                return
        bars = _LiveBars([0], [0, 1])
        bars.owner = self
        self._place.add(bars)
        self._sources.append(_Source(margin, window, style, bars))
        if len(self._sources) > 1:
            for source in self._sources:
                colour, dashes = source.style["color"], source.style["linestyle"]
                source.bars.set(facecolor=to_rgba(colour, 0.15), edgecolor=colour)
                source.bars.set(linestyle=dashes, linewidth=0.9)
        self._are_for_log = None
        self.follow_scale()

    def follow_scale(self) -> None:
        """Set the bars' heights, if the axis has another scale than when they were last set."""
        ax = self._place.ax
        is_log = (ax.get_yscale() if self._place.sideways else ax.get_xscale()) == "log"
        if is_log == self._are_for_log or not self._sources:
            return
        self._are_for_log = is_log
        density = self._log_density if is_log else _linear_density
        densities = [density(source) for source in self._sources]
        highest = max(heights.max() for _, heights in densities)
        for source, (edges, heights) in zip(self._sources, densities, strict=True):
            self._place.fill(source.bars, edges, heights, highest)

    def _log_density(self, source: _Source) -> tuple[Array, Array]:
        """Return the edges, and the share of the window's weight per unit of the logarithm."""
        knots = source.margin.knots
        low, high = source.window
        if high <= 0:
            return source.window, np.zeros(1)
        if knots is None:  # the even bars are all there is; the first are then wide
            edges, _ = _linear_density(source)
            edges = np.maximum(edges, edges[edges > 0][0])
            weights = source.margin.heights
        else:
            values = self._units.positions(knots.values)
            low = low if low > 0 else min(values[values > 0][0], high / 2)
            edges = np.geomspace(low * (1 - 1e-9), high * (1 + 1e-9), _LOG_BARS + 1)
            steps = np.column_stack([knots.below, knots.up_to]).ravel()
            weights = np.diff(np.interp(edges, np.repeat(values, 2), steps))
        widths = np.diff(np.log(edges))
        shares = weights / (weights.sum() or 1)
        return edges, np.divide(shares, widths, out=np.zeros(len(widths)), where=widths > 0)


def _linear_density(source: _Source) -> tuple[Array, Array]:
    """Return the edges, and the share of the window's weight per unit of the axis."""
    fractions, heights = source.margin.edges, source.margin.heights
    assert fractions is not None
    low, high = source.window
    widths = np.diff(fractions) * ((high - low) or 1)
    edges = low + np.clip(fractions, 0, 1) * (high - low)
    return edges, heights / (heights.sum() or 1) / widths


class _LiveBars(StepPatch):
    """Bars that notice when the user has changed the axis' scale."""

    owner: Histograms

    def draw(self, renderer: Any) -> None:
        self.owner.follow_scale()
        super().draw(renderer)
