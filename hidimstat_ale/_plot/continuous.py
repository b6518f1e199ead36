"""Curves of a continuous feature."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from hidimstat_ale._plot.legend import Legend
from hidimstat_ale._plot.margins import Scale, draw_bars, end_ticks_at, histogram_edges
from hidimstat_ale._plot.panel import Panel, Series
from hidimstat_ale._plot.text import ink, set_label
from hidimstat_ale._results.effects import Curve
from hidimstat_ale._results.wording import count

_MISSING_FROM = 0.9  # the share of the Axes' width beyond which missing values are drawn


class ContinuousPanel(Panel):
    def __init__(self, ax: Axes, curve: Curve, legend: Legend, strip: Axes | None) -> None:
        super().__init__(ax, curve, legend, strip)
        self._scale = Scale(curve.feature, curve.grid)
        self._missing_points: list[tuple[Line2D, ...]] = []
        positions = self._scale.positions(curve.grid)
        self._range = (positions[0], positions[-1])
        self._scale.set_ticks(ax.xaxis)
        set_label(ax.xaxis, self._scale.label)
        edges = histogram_edges(curve.details.margin, positions)
        draw_bars(
            strip or ax,
            edges,
            curve.details.margin.heights,
            sideways=False,
            size=0.9 if strip else 0.1,
        )
        self._n_missing = curve.n_missing

    def _draw(self, series: list[Series], line_kw: Mapping[str, Any]) -> list[Line2D]:
        lines = [self._draw_one(each, line_kw) for each in series]
        if self._missing_points:
            low, high = self._range
            self.ax.update_datalim([(high + 0.1 * (high - low), 0)], updatey=False)
            places = np.linspace(_MISSING_FROM, 1, len(self._missing_points) + 2)[1:-1]
            for place, artists in zip(places, self._missing_points, strict=True):
                for artist in artists:
                    artist.set_xdata([place] * len(np.asarray(artist.get_ydata())))
        return lines

    def _draw_one(self, series: Series, line_kw: Mapping[str, Any]) -> Line2D:
        curve, output, names = series
        visited = np.flatnonzero(curve.counts)  # a group may cover only part of the grid
        shown = slice(visited[0], visited[-1] + 2) if len(visited) else slice(0)
        at = self._scale.positions(curve.grid)[shown]
        self._range = (at.min(initial=self._range[0]), at.max(initial=self._range[1]))
        style = {"linewidth": 1.8, **self.legend.style(names), **line_kw}
        line = self._line(at, curve.values[shown, output], style)
        colour, pdp = line.get_color(), None
        if curve.lower is not None and curve.upper is not None:
            bounds = np.array([curve.lower[shown, output], curve.upper[shown, output]])
            self.ax.fill_between(at, *bounds, color=colour, alpha=0.25, linewidth=0)
            self._note(bounds)
        if curve.pdp is not None:
            dashed = {"color": colour, "linestyle": "--", "linewidth": 1.3}
            pdp = self._line(at, curve.pdp[shown, output], dashed)
        self._register(series, line, pdp)
        if curve.missing_effect is not None:
            effect, ends = curve.missing_effect[output], curve.details.missing_bounds
            self._add_missing(
                effect, np.full(2, effect) if ends is None else ends[:, output], colour
            )
        return line

    def _add_missing(self, effect: float, bounds: Any, colour: Any) -> None:
        if not self._missing_points:
            self._set_room_aside()
        style = {"color": colour, "transform": self.ax.get_yaxis_transform()}
        point = Line2D([1], [effect], marker="o", markersize=5, linestyle="none", **style)
        interval = Line2D([1, 1], bounds, linewidth=1.4, **style)
        self._missing_points.append((point, interval))
        for artist in (point, interval):
            self.ax.add_artist(artist)
        self._note(bounds)

    def _set_room_aside(self) -> None:
        ax, width = self.ax, 1 - _MISSING_FROM
        shade = Rectangle((_MISSING_FROM, 0), width, 1, facecolor=ink(0.06), linewidth=0)
        ax.add_artist(shade).set(transform=ax.transAxes, zorder=0.6)
        ax.annotate(
            "missing",
            (_MISSING_FROM + width / 2, 0),
            (0, -2),
            xycoords="axes fraction",
            textcoords="offset points",
            ha="center",
            va="top",
            fontsize="x-small",
        )
        if self.strip and self._n_missing:
            at = (_MISSING_FROM + width / 2, 0.08, f"n = {count(self._n_missing)}")
            self.strip.text(*at, transform=self.strip.transAxes, ha="center", fontsize="x-small")
        end_ticks_at(ax.xaxis, _MISSING_FROM - 0.07)
