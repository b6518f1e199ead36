"""An Axes that curves are drawn on. It remembers them, so that more can be laid over.

It points out a reference, and an effect that goes on beyond the edge. A single curve also gets a
second axis, which adds the mean prediction to the effect.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib import cbook
from matplotlib.axes import Axes
from matplotlib.container import BarContainer
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedFormatter

from hidimstat_ale._plot import text, ticks
from hidimstat_ale._plot.feature_axis import ContinuousAxis, FeatureAxis, Look
from hidimstat_ale._plot.level_axis import AxisOfBars, CategoricalAxis, height_if_sideways
from hidimstat_ale._plot.series import Legend, Series, View, list_series
from hidimstat_ale._plot.ticks import NumberFormatter
from hidimstat_ale._results import wording
from hidimstat_ale._results.effects import Curve
from hidimstat_ale._types import warn

_TAIL_NOTES = {"lower": "← more beyond the edge", "upper": "more beyond the edge →"}


def feature_axis(
    ax: Axes, curve: Curve, view: View, strip: Axes | None = None, sideways: bool | None = None
) -> FeatureAxis:
    """Lay a curve's feature along an Axes: by default, whichever way its levels fit."""
    if curve.kind == "continuous":
        return ContinuousAxis(ax, curve, strip, log=view.log_x)
    if any(
        isinstance(each, BarContainer) and each.orientation == "vertical" for each in ax.containers
    ):
        return AxisOfBars(ax, curve, view)
    if sideways is None:
        sideways = height_if_sideways(curve, text.size_of(ax)[0] / 72, view.max_levels) > 0
    return CategoricalAxis(ax, curve, view, strip, sideways=sideways)


class _NoEffectLine(Line2D):
    """The line at zero, or at a ratio of one. It holds the panel, which thus goes with it."""

    panel: "Panel"


class Panel:
    """The effects of one feature, in one or more models."""

    def __init__(
        self,
        ax: Axes,
        curve: Curve,
        view: View,
        legend: Legend,
        strip: Axes | None = None,
        sideways: bool | None = None,
    ) -> None:
        self.ax, self.view, self.legend = ax, view, legend
        self.feature, self.kind = curve.feature, curve.kind
        self.shows_ratios = curve.details.context.link is not None
        self.has_foreign_lines = any(line.get_transform() == ax.transData for line in ax.lines)
        self.has_foreign_lines |= bool(ax.containers)
        self.observed: Any = None  # the ObservedPanel beside this one
        self.prediction_axis: PredictionAxis | None = None
        self.value_label = ""
        self._noise = float(curve.details.context.noise.max())
        self._typical = 1.0 if self.shows_ratios else np.abs(curve.mean_prediction).max() or 1.0
        self._responses: dict[int, str] = {}  # by layer
        self._foreign_extent: tuple[float, ...] = ()
        if self.has_foreign_lines:
            self._join_foreign_lines()
        self.side = feature_axis(ax, curve, view, strip, sideways)
        if self.shows_ratios:
            (ax.set_xscale if self.side.sideways else ax.set_yscale)("log")
        ticks.fit_numbers(self.side.value_axis)

    @staticmethod
    def on(ax: Axes) -> "Panel | None":
        return next((line.panel for line in ax.lines if isinstance(line, _NoEffectLine)), None)

    @property
    def extent(self) -> tuple[float, float]:
        """The least and the greatest value that must be in view."""
        no_effect = np.array([-self._noise, self._noise])
        values = [*(np.exp(no_effect) if self.shows_ratios else no_effect), *self._foreign_extent]
        return min(*values, self.side.extent[0]), max(*values, self.side.extent[1])

    def add(self, curve: Curve, line_kw: Mapping[str, Any]) -> Line2D:
        """Draw a curve as the legend's current layer, and return its first line."""
        self._check_fits(curve)
        is_first = not self._responses
        user_style = cbook.normalize_kwargs(dict(line_kw), Line2D)
        series = list(list_series(curve, self.view))
        self.side.add_data(curve, self.legend.pen(series[0].names).line() | user_style)
        band_alpha = 0.25 if len(series) <= 2 else 0.13  # many bands would hide the lines
        lines = [self._draw(each, user_style, band_alpha) for each in series]
        self.side.finish()
        if is_first:
            self._add_no_effect_line()
        elif self.prediction_axis is not None:  # each model has a mean of its own
            self.prediction_axis.remove()
            self.prediction_axis = None
        self._label_values(curve)
        self.cover(self.extent)
        _mark_reference(self.side, curve, self.view.output or 0)
        _note_tail(self.side, curve, lines[0])
        return lines[0]

    def cover(self, extent: tuple[float, float]) -> None:
        """Bring these values into view."""
        self.side.cover(*extent, is_log=self.shows_ratios)
        view = np.array(self.side.value_axis.get_view_interval())
        if np.ptp(np.log(view) if self.shows_ratios else view) < 3 * self._noise:
            # Do not magnify rounding error.
            limits = 0.05 * self._typical * np.array([-1, 1])
            set_limits = self.ax.set_xlim if self.side.sideways else self.ax.set_ylim
            set_limits(*(np.exp(limits) if self.shows_ratios else limits), auto=None)

    def _check_fits(self, curve: Curve) -> None:
        if curve.kind != self.kind:
            raise ValueError(
                f"The {curve.kind} {curve.feature!r} cannot be laid over the {self.kind} "
                f"{self.feature!r}. Pass another ax."
            )
        if (curve.details.context.link is not None) != self.shows_ratios:
            raise ValueError(
                "Effects with a link are ratios and those without are differences, so they cannot "
                "share an axis. Use the same link, or pass another ax."
            )

    def _join_foreign_lines(self) -> None:
        """Keep another library's lines in view, though it has fixed the limits around them."""
        ax = self.ax
        self.legend.join(ax)
        if not ax.get_autoscaley_on() and not (self.shows_ratios and min(ax.get_ylim()) <= 0):
            self._foreign_extent = ax.get_ylim()
        ax.set_autoscale_on(True)
        # scikit-learn leaves the numbers to the left-most panel, whose limits may now differ.
        formatter = ax.yaxis.get_major_formatter()
        if isinstance(formatter, FixedFormatter) and not formatter.seq:
            ax.yaxis.set_major_formatter(NumberFormatter())

    def _draw(self, series: Series, user_style: Mapping[str, Any], band_alpha: float) -> Line2D:
        pen = self.legend.pen(series.names)
        if series.is_average and self.legend.layer == 1:
            pen = pen._replace(colour=text.ink(1.0))
        at_levels = self.kind == "categorical"
        look = Look(pen.points() if at_levels else pen.line(), user_style, band_alpha)
        line = self.side.draw(series.effect, look)
        if series.pdp is None:
            self.legend.add(series.names, line)
            return line
        style = pen.pdp(at_levels=at_levels) | {"color": line.get_color()}
        pdp = self.side.draw(series.pdp, Look(style), beside_last=False)
        self.legend.add((*series.names, "ALE"), line)
        self.legend.add((*series.names, "PDP"), pdp)
        return line

    def _add_no_effect_line(self) -> None:
        no_effect = [1, 1] if self.shows_ratios else [0, 0]
        if self.side.sideways:
            line = _NoEffectLine(no_effect, [0, 1], transform=self.ax.get_xaxis_transform())
        else:
            line = _NoEffectLine([0, 1], no_effect, transform=self.ax.get_yaxis_transform())
        line.set(color=text.ink(0.45), linewidth=0.8, zorder=1.5)
        line.panel = self
        self.ax.add_artist(line)

    def _label_values(self, curve: Curve) -> None:
        """Label the value axis. If the layers show unlike things, the legend names each."""
        response = wording.model_response_name(curve, self.view.output)
        if link := curve.details.context.link:
            response = f"{link} of {response}"
        earlier = list(self._responses.values())
        self._responses[self.legend.layer] = response
        if earlier and response not in earlier:
            warn(
                f"This Axes shows effects on {earlier[0]}, and now also on {response}. They "
                "cannot be compared: pass the same method, target and link for each model."
            )
        label = wording.effect_label(curve, self.view.output)
        if len(set(self._responses.values())) > 1:
            self.legend.name_responses(self._responses)
            label = "Ratio (see legend)" if self.shows_ratios else "Change in response"
        self.value_label = label
        self.side.label(self.side.value_axis, label)


def share_extent(panels: Sequence[Panel]) -> None:
    """Give the panels one range: one for differences, and one for ratios."""
    for shows_ratios in (False, True):
        alike = [panel for panel in panels if panel.shows_ratios == shows_ratios]
        if not alike:
            continue
        low = min(panel.extent[0] for panel in alike)
        high = max(panel.extent[1] for panel in alike)
        reserved = [panel.side.reserved for panel in alike if not panel.side.sideways]
        for panel in alike:
            panel.side.least_reserved = 0.0 if panel.side.sideways else max(reserved)
            panel.cover((low, high))


def has_one_baseline(curve: Curve) -> bool:
    """Tell whether the mean prediction plus the effect means something for all that is drawn."""
    is_centred = curve.details.reference is None and curve.details.context.link is None
    return is_centred and len(curve.outputs) == 1 and not curve.groups and not curve.regions


class PredictionAxis:
    """An axis opposite the effect's own. It follows that one's limits and scale."""

    def __init__(self, ax: Axes, curve: Curve, *, sideways: bool) -> None:
        self._ax = ax
        self._mean = float(curve.mean_prediction[0])
        self._twin: Any = None
        functions = (partial(np.add, self._mean), partial(np.add, -self._mean))
        if sideways:
            self._secondary = ax.secondary_xaxis("top", functions=functions)
        else:
            self._secondary = ax.secondary_yaxis("right", functions=functions)
        self.axis: Any = self._secondary.xaxis if sideways else self._secondary.yaxis
        self._secondary.apply_aspect()  # takes its place and limits now, not when first drawn
        ticks.fit_numbers(self.axis)
        text.set_label(self.axis, f"Mean {wording.response_name(curve)} + change")

    def add_twin(self) -> None:
        """List an Axes in the figure through which the right-hand limits and label can be set.

        Code written for hidimstat looks for it at ``figure.axes[2]``. A secondary axis is not
        listed, and takes no limits.
        """
        ax = self._ax
        self._twin = ax.twinx()
        self._twin.set_visible(False)
        self._twin.yaxis.label = self.axis.label
        self._move_twin(ax)
        ax.callbacks.connect("ylim_changed", self._move_twin)
        self._twin.callbacks.connect("ylim_changed", self._move_effect_axis)
        ax.figure.sca(ax)

    def remove(self) -> None:
        self._secondary.remove()
        if self._twin is not None:
            self._twin.remove()

    def _move_twin(self, ax: Axes) -> None:
        self._twin.set_ylim(np.add(ax.get_ylim(), self._mean), emit=False)

    def _move_effect_axis(self, twin: Axes) -> None:
        low, high = np.subtract(twin.get_ylim(), self._mean)
        self._ax.set_ylim(low, high, emit=False)


def _mark_reference(side: FeatureAxis, curve: Curve, output: int) -> None:
    """Ring the point at which the effect is zero by definition."""
    index = curve.details.reference
    at = None if index is None else side.position(curve.grid[[index]])
    if index is None or at is None:
        return
    no_effect = 0.0 if curve.details.context.link is None else 1.0
    point = (no_effect, at) if side.sideways else (at, no_effect)
    if _has_remark(side, "reference", point):
        return
    ring = Line2D([point[0]], [point[1]], marker="o", markersize=11, linestyle="none", zorder=3)
    ring.set(markerfacecolor="none", markeredgecolor=text.ink(0.8), gid="reference")
    side.ax.add_artist(ring)

    x, y = _shares_of_axes(side, point)
    rightwards = x < 0.5
    if side.sideways:
        placement = {"xytext": (9 if rightwards else -9, 0), "va": "center"}
    else:
        # Keep off the curve: above it where it goes on downwards, unless the Axes ends there.
        neighbour = np.clip(index + (1 if rightwards else -1), 0, len(curve.grid) - 1)
        above = y < 0.12 or (curve.values[neighbour, output] < 0 and y < 0.88)
        offset = (5 if rightwards else -5, 6 if above else -6)
        placement = {"xytext": offset, "va": "bottom" if above else "top"}
    text.remark(side.ax, "reference", point, ha="left" if rightwards else "right", **placement)


def _note_tail(side: FeatureAxis, curve: Curve, line: Line2D) -> None:
    """Say so if much of the effect lies outside the window, in the corner that the line avoids."""
    points = np.asarray(line.get_xydata())
    if curve.details.tail is None or len(points) == 0:
        return
    for number, end in enumerate(curve.details.tail.sides):
        words, is_upper = _TAIL_NOTES[end], end == "upper"
        if _has_remark(side, words):
            continue
        _, height = _shares_of_axes(side, points[-1 if is_upper else 0])
        on_top = height < 0.6
        corner = (1 if is_upper else 0, 1 if on_top else side.reserved)
        rise = 3 + 11 * number  # two notes are too wide for one row
        placement: dict[str, Any] = {
            "xytext": (-3 if is_upper else 3, -rise if on_top else rise),
            "ha": "right" if is_upper else "left",
            "va": "top" if on_top else "bottom",
        }
        text.remark(side.ax, words, corner, xycoords="axes fraction", **placement)


def _has_remark(side: FeatureAxis, words: str, point: Any = None) -> bool:
    """Tell whether an earlier model has said the same already."""
    same = [note for note in side.ax.texts if note.get_text() == words]
    return any(point is None or getattr(note, "xy", None) == point for note in same)


def _shares_of_axes(side: FeatureAxis, point: Any) -> Any:
    return (side.ax.transScale + side.ax.transLimits).transform(point)
