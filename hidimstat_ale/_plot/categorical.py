"""Effects of a categorical feature: points with intervals, and a count per level."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.transforms import ScaledTranslation

from hidimstat_ale._plot import text
from hidimstat_ale._plot.legend import Legend
from hidimstat_ale._plot.margins import (
    MAX_LEVELS_DRAWN,
    commonest_levels,
    draw_level_bars,
    tick_labels,
)
from hidimstat_ale._plot.panel import Panel, Series
from hidimstat_ale._results.effects import Curve
from hidimstat_ale._results.wording import count
from hidimstat_ale._types import Array


def shown_levels(curve: Curve) -> tuple[list[Any], Array]:
    """List the levels to draw and their counts. None, for missing values, comes last."""
    shown, _ = commonest_levels(curve.feature, curve.details.margin)
    if not curve.details.margin.is_ordered:
        shown = shown[np.argsort(-curve.values[shown, 0], kind="stable")]
    extra = [curve.n_missing] if curve.n_missing else []
    return [*curve.grid[shown], *[None] * len(extra)], np.append(curve.counts[shown], extra)


def height_if_sideways(curve: Curve, inches: float) -> float:
    """Give the height that the levels need as rows, or 0 if they fit side by side in this width."""
    if curve.kind != "categorical":
        return 0
    levels, counts = shown_levels(curve)
    labels = tick_labels(levels)
    numbers = list(map(count, counts))  # in smaller print
    if text.fit_side_by_side(labels, inches) and text.fit_side_by_side(numbers, 1.2 * inches):
        return 0
    return text.lines_needed(labels) * 1.45 * text.font_size("ytick.labelsize") / 72


class CategoricalPanel(Panel):
    def __init__(
        self, ax: Axes, curve: Curve, legend: Legend, strip: Axes | None, *, sideways: bool
    ) -> None:
        super().__init__(ax, curve, legend, strip, sideways=sideways)
        self._levels, counts = shown_levels(curve)
        self._is_ordered = curve.details.margin.is_ordered
        self._drawn: list[list[Any]] = []
        self._axis = ax.yaxis if sideways else ax.xaxis
        text.set_label(self._axis, commonest_levels(curve.feature, curve.details.margin)[1])
        self._axis.grid(False)
        self._draw_counts(counts)

    def _draw_counts(self, counts: Array) -> None:
        host, sideways = self.strip or self.ax, self.sideways
        if self.strip:
            draw_level_bars(host, counts, sideways=sideways, size=0.5 if sideways else 0.6)
        for at, amount in enumerate(counts):
            edge = (0.5 if sideways else 0.6) * amount / counts.max() + 0.05
            if not self.strip:
                edge = 0.99 if sideways else 0.02
            x, y = (edge, at) if sideways else (at, edge)
            host.text(
                x,
                y,
                count(amount),
                transform=host.get_yaxis_transform() if sideways else host.get_xaxis_transform(),
                ha="center" if not sideways else "left" if self.strip else "right",
                va="center" if sideways else "bottom",
                fontsize=min(8.5, self._label_size()),
                color=text.ink(0.65),
            )

    def _label_size(self) -> float:
        if not self.sideways:
            return text.font_size("xtick.labelsize")
        return text.size_to_stack(
            tick_labels(self._levels), self.ax.bbox.height / self.ax.figure.dpi
        )

    def _draw(self, series: list[Series], line_kw: Mapping[str, Any]) -> list[Line2D]:
        lines = [self._draw_one(each, line_kw) for each in series]
        labels = tick_labels(self._levels)
        self._axis.set_ticks(
            range(len(labels)), labels, size=self._label_size(), **text.literal(labels)
        )
        if self.sideways:
            self.ax.set_ylim(len(labels) - 0.5, -0.5)
        else:
            self.ax.set_xlim(-0.5, len(labels) - 0.5)
        self._dodge()
        return lines

    def _draw_one(self, series: Series, line_kw: Mapping[str, Any]) -> Line2D:
        curve, output, names = series
        if len(curve.grid) <= MAX_LEVELS_DRAWN:  # another model's data may have further levels
            self._levels += [level for level in curve.grid if level not in self._levels]
        places = {level: at for at, level in enumerate(self._levels)}
        drawn = [
            (places[v], k) for k, v in enumerate(curve.grid) if v in places and curve.counts[k]
        ]
        at, chosen = np.array(sorted(drawn), dtype=int).reshape(-1, 2).T
        before = set(self.ax.get_children())
        points = {"marker": "o", "markersize": 6, "markeredgewidth": 0, "linewidth": 1.2}
        unjoined = {} if self._is_ordered else {"linestyle": "none"}
        style = {**points, **self.legend.style(names), **unjoined, **line_kw}
        line = self._line(at, curve.values[chosen, output], style)
        colour, pdp = line.get_color(), None
        if curve.lower is not None and curve.upper is not None:
            self._intervals(at, (curve.lower[chosen, output], curve.upper[chosen, output]), colour)
        if curve.pdp is not None:
            hollow = {"marker": "D", "markersize": 7, "markerfacecolor": "none", "linewidth": 1}
            hollow |= {"color": colour, "markeredgecolor": colour, "linestyle": "--", **unjoined}
            pdp = self._line(at, curve.pdp[chosen, output], hollow)
        self._register(series, line, pdp)
        if curve.missing_effect is not None:
            self._levels += [None] * (None not in places)
            last = np.array([places.get(None, len(self._levels) - 1)])
            self._line(last, curve.missing_effect[[output]], {**points, "color": colour})
            if curve.details.missing_bounds is not None:
                self._intervals(last, curve.details.missing_bounds[:, [output]], colour)
        self._drawn.append([artist for artist in self.ax.get_children() if artist not in before])
        return line

    def _dodge(self) -> None:
        """Shift the series apart on the page. Their data stay on the levels."""
        inches = (self.ax.bbox.height if self.sideways else self.ax.bbox.width) / self.ax.figure.dpi
        gap = min(0.1, 0.6 * inches / len(self._levels) / len(self._drawn))
        for number, artists in enumerate(self._drawn if len(self._drawn) > 1 else []):
            shift = gap * (number - (len(self._drawn) - 1) / 2)
            x, y = (0, -shift) if self.sideways else (shift, 0)
            moved = self.ax.transData + ScaledTranslation(x, y, self.ax.figure.dpi_scale_trans)
            for artist in artists:
                artist.set_transform(moved)
