"""An Axes that curves are drawn on. It remembers them, so that more can be laid over.

It points out a reference, and an effect that goes on beyond the edge. A single curve also gets a
second axis, which adds the mean prediction to the effect.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib import cbook
from matplotlib.axes import Axes
from matplotlib.container import BarContainer
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedFormatter
from matplotlib.transforms import Bbox

from hidimstat_ale._plot import text, ticks
from hidimstat_ale._plot.feature_axis import ContinuousAxis, FeatureAxis, Look
from hidimstat_ale._plot.level_axis import AxisOfBars, CategoricalAxis, height_if_sideways
from hidimstat_ale._plot.series import Legend, Series, Styles, View, list_series
from hidimstat_ale._plot.ticks import NumberFormatter
from hidimstat_ale._results import wording
from hidimstat_ale._results.effects import Curve
from hidimstat_ale._types import warn

_TAIL_NOTES = {"lower": "← more{}", "upper": "more{} →"}
_ROOM_BESIDE_MEANS = 110  # points; the labels of the means leave a narrower Axes no room for a word
_ROOM_FOR_NOTES = 150  # points; a narrower Axes has the short form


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
        self._is_ordered = curve.details.margin.is_ordered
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
        values = [*self.side.extent, *self._foreign_extent]
        if self.view.baseline != "prediction":
            values += list(np.exp(no_effect) if self.shows_ratios else no_effect)
        finite = [value for value in values if np.isfinite(value)]
        return min(finite), max(finite)

    def add(self, curve: Curve, styles: Styles) -> Line2D:
        """Draw a curve as the legend's current layer, and return its first line."""
        self._check_fits(curve)
        is_first = not self._responses
        styles = Styles(*(cbook.normalize_kwargs(dict(each), Line2D) for each in styles))
        series = list(list_series(curve, self.view))
        self.side.add_data(curve, self.legend.pen(series[0].names).line() | dict(styles.line))
        band_alpha = 0.25 if len(series) <= 2 else 0.13  # many bands would hide the lines
        lines = [self._draw(each, styles, band_alpha) for each in series]
        self.side.finish()
        if is_first:
            self._add_no_effect_line()
        elif self.prediction_axis is not None:  # each model has a mean of its own
            self.prediction_axis.remove()
            self.prediction_axis = None
        self._label_values(curve)
        self.cover(self.extent)
        if self.view.baseline == "effect":
            _mark_reference(self.side, curve, lines)
        _note_tail(self.side, curve, lines)
        if self.view.notes_no_band:
            _note_no_band(self.side, curve, lines)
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

    def _draw(self, series: Series, styles: Styles, band_alpha: float) -> Line2D:
        pen = self.legend.pen(series.names)
        if series.is_average and self.legend.layer == 1:
            pen = pen._replace(colour=text.ink(1.0))
        at_levels = self.kind == "categorical"
        style = pen.points() if at_levels else pen.line()
        if series.is_region:  # they must not bury the curve of all rows
            style |= {"linewidth": 1.1, "zorder": 1.9}
            band_alpha = 0.08
        line = self.side.draw(series.effect, Look(style, styles.line, band_alpha))
        is_compared = series.pdp is not None or series.thin
        self.legend.add((*series.names, "ALE") if is_compared else series.names, line)

        if series.thin and not series.names and self.legend.layer == 1:
            pen = pen._replace(colour=text.ink(1.0))  # only the curve itself has a colour
        else:
            pen = pen._replace(colour=line.get_color())
        if series.pdp is not None:
            style = pen.pdp(at_levels=at_levels) | {"zorder": 1.95} | dict(styles.pdp)
            name = style.pop("label", "PDP")
            pdp = self.side.draw(series.pdp, Look(style), beside_last=False)
            self.legend.add((*series.names, name), pdp)
        if series.thin:
            self._draw_thin(series, pen.thin(len(series.thin)) | dict(styles.thin))
        return line

    def _draw_thin(self, series: Series, style: dict[str, Any]) -> None:
        name = style.pop("label", series.thin_name)
        if series.own_points is None and not self._is_ordered:  # folds: a mark at each level
            mark = "|" if self.side.sideways else "_"
            style |= {"linestyle": "none", "marker": mark, "markersize": 12}
        for trace in series.thin:
            self.side.draw_behind(trace, style)
        key: dict[str, Any] = style | {"alpha": 0.6}
        if series.own_points is not None:
            dots = {"marker": "o", "markersize": 2.5, "markeredgewidth": 0}
            alone = {"linestyle": "none", "alpha": min(1.0, 3 * (style["alpha"] or 1))}
            self.side.draw_behind(series.own_points, style | dots | alone)
            key |= dots
            name += " (dot: the row's own value)"
        self.legend.add((*series.names, name), Line2D([], [], **key))

    def _add_no_effect_line(self) -> None:
        no_effect = [1, 1] if self.shows_ratios else [0, 0]
        if self.side.sideways:
            line = _NoEffectLine(no_effect, [0, 1], transform=self.ax.get_xaxis_transform())
        else:
            line = _NoEffectLine([0, 1], no_effect, transform=self.ax.get_yaxis_transform())
        line.set(color=text.ink(0.45), linewidth=0.8, zorder=1.5)
        line.set_visible(self.view.baseline != "prediction")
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
        label = _value_label(curve, self.view)
        if len(set(self._responses.values())) > 1:
            self.legend.name_responses(self._responses)
            label = "Ratio (see legend)" if self.shows_ratios else "Change in response"
        self.value_label = label
        self.side.label(self.side.value_axis, label)


def _value_label(curve: Curve, view: View) -> str:
    if view.is_moved_alone:
        return f"{'Ratio' if curve.details.context.link else 'Change'} on rows that cannot exist"
    if view.baseline != "prediction":
        return wording.effect_label(curve, view.output)
    if curve.details.context.link == "logit":
        return wording.linked_name(curve, view.output).replace("log odds", "Odds", 1)
    name = wording.response_name(curve, view.output)
    return name if curve.details.context.words.response else name[0].upper() + name[1:]


def share_labels(ax: Axes) -> None:
    """Label a y axis that is shared in a row, or an x axis shared in a column, only once."""
    shared = {"y": ax.get_shared_y_axes(), "x": ax.get_shared_x_axes()}
    for name, start, along in (("y", "x0", "rowspan"), ("x", "y0", "colspan")):
        lines: dict[Any, list[Panel]] = {}
        for each in shared[name].get_siblings(ax):
            if (panel := Panel.on(each)) and (place := each.get_subplotspec()):
                lines.setdefault(getattr(place, along), []).append(panel)
        for panels in lines.values():
            seen = set()
            for panel in sorted(panels, key=lambda panel: getattr(panel.ax.bbox, start)):
                axis = getattr(panel.ax, f"{name}axis")
                if (words := tuple(axis.get_label_text().split())) in seen:
                    panel.side.label(axis, "")
                seen.add(words)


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
    has_parts = curve.groups or curve.regions or curve.details.ice
    return is_centred and len(curve.outputs) == 1 and not has_parts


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


def _mark_reference(side: FeatureAxis, curve: Curve, lines: list[Line2D]) -> None:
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
    if curve.details.observed and text.size_of(side.ax)[0] < _ROOM_BESIDE_MEANS:
        return

    ways = [(1, 0), (-1, 0)] if side.sideways else [(1, 1), (-1, 1), (1, -1), (-1, -1)]
    gaps = [(9, 0)] if side.sideways else [(5, 6), (5, 20), (24, 3)]
    spots = [_Spot(point, "data", way, gap) for gap in gaps for way in ways]
    if side.sideways:
        spots += [_Spot(point, "data", way, (2, 7)) for way in [(1, 1), (-1, 1), (1, -1), (-1, -1)]]
    free = Bbox.from_extents(0, 0, 1 - side.reserved, 1) if side.sideways else None
    _remark_clear_of(lines, side.ax, "reference", spots, free)


def _note_tail(side: FeatureAxis, curve: Curve, lines: list[Line2D]) -> None:
    """Say so if much of the effect lies outside the window, in a corner on that side."""
    for number, end in enumerate(curve.details.tail.sides if curve.details.tail else ()):
        is_wide = text.size_of(side.ax)[0] > _ROOM_FOR_NOTES
        words = _TAIL_NOTES[end].format(" beyond the edge" if is_wide else "")
        if _has_remark(side, words):
            continue
        x, inwards = (1, -1) if end == "upper" else (0, 1)
        gap = (3, 3 + 11 * number * is_wide)  # two long notes need two rows
        top = _Spot((x, 1), "axes fraction", (inwards, -1), gap)
        bottom = _Spot((x, side.reserved), "axes fraction", (inwards, 1), gap)
        _remark_clear_of(lines, side.ax, words, [top, bottom])


def _note_no_band(side: FeatureAxis, curve: Curve, lines: list[Line2D]) -> None:
    """Say why folds gave no band, once in a figure."""
    note, ax = curve.details.context.no_band_note, side.ax
    hosts = [ax.figure, *ax.figure.axes]
    said = [each.get_text().split() for host in hosts for each in host.texts]
    if note is None or note.split() in said:
        return
    words = text.wrap_to(note, 0.6 * text.size_of(ax)[0], text.REMARK_SIZE)
    floor = 0 if side.sideways else side.reserved
    spots = [
        _Spot((x, y), "axes fraction", (across, up), (3, 3))
        for y, up in ((1, -1), (floor, 1))
        for x, across in ((0, 1), (1, -1))
    ]
    _remark_clear_of(lines, ax, words, spots)


class _Spot(NamedTuple):
    """A place for a remark."""

    point: tuple[float, float]
    coordinates: str
    way: tuple[int, int]  # in which the words run from the point: -1, 0 or 1 along x and y
    gap: tuple[float, float]  # in points


def _remark_clear_of(
    lines: list[Line2D], ax: Axes, words: str, spots: list[_Spot], free: Bbox | None = None
) -> None:
    """Write at the first spot that lies inside the Axes and on the fewest lines.

    With ``free``, a part of the Axes, the words go there or nowhere.
    """
    room = ax.bbox if free is None else free.transformed(ax.transAxes)
    size = np.array([text.width(words, text.REMARK_SIZE), text.height(words, text.REMARK_SIZE)])
    pixels = ax.figure.dpi / 72
    paths = [line.get_transform().transform_path(line.get_path()) for line in lines]

    def faults(spot: _Spot) -> tuple[bool, int]:
        frame = ax.transData if spot.coordinates == "data" else ax.transAxes
        middle = frame.transform(spot.point) + pixels * (spot.gap + size / 2) * spot.way
        box = Bbox([middle - pixels * size / 2, middle + pixels * size / 2])
        is_outside = room.count_contains(box.corners()) < 4
        return is_outside, sum(path.intersects_bbox(box, filled=False) for path in paths)

    spot = min(spots, key=faults)
    is_outside, _ = faults(spot)
    if free is not None and is_outside:
        return
    across, up = spot.way
    placement = {
        "xytext": tuple(np.multiply(spot.gap, spot.way)),
        "ha": "left" if across > 0 else "right",
        "va": ("top", "center", "bottom")[up + 1],
    }
    text.remark(ax, words, spot.point, xycoords=spot.coordinates, **placement)


def _has_remark(side: FeatureAxis, words: str, point: Any = None) -> bool:
    """Tell whether an earlier model has said the same already."""
    same = [note for note in side.ax.texts if note.get_text() == words]
    return any(point is None or getattr(note, "xy", None) == point for note in same)
