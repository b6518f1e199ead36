"""The grid of the alibi stand-in: marked lines, with ticks at the deciles."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np
from matplotlib import cbook
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from hidimstat_ale._plot import layout, text, ticks
from hidimstat_ale._plot.legend import write_entries
from hidimstat_ale._types import Array


class AlibiCurve(NamedTuple):
    feature: str
    grid: Array
    values: Array
    ticks: Array


def plot_alibi(
    curves: Sequence[AlibiCurve],
    labels: Sequence[str],
    ax: Any,
    n_cols: int,
    sharey: str | None,
    line_kw: dict[str, Any],
    fig_kw: Mapping[str, Any],
) -> Array:
    n_cols = min(n_cols, len(curves))
    n_rows = -(-len(curves) // n_cols)
    size = (n_cols * layout.PANEL_SIZE[0], n_rows * layout.PANEL_SIZE[1])
    with layout.new_figure(size) if ax is None else nullcontext() as figure:
        if figure is None:
            axes = np.atleast_2d(layout.given_grid(ax, len(curves), n_cols))
        else:
            axes = np.full((n_rows, n_cols), None)
            for at in range(len(curves)):
                axes.flat[at] = figure.add_subplot(n_rows, n_cols, at + 1)
        places = [(row, each) for (row, _), each in np.ndenumerate(axes) if each is not None]
        style = {"marker": "o", "markersize": 3} | cbook.normalize_kwargs(line_kw, Line2D)
        leaders: dict[int, Axes] = {}
        for curve, (row, panel) in zip(curves, places, strict=False):
            leader = leaders.setdefault(row if sharey == "row" else 0, panel)
            is_free = len(panel.get_shared_y_axes().get_siblings(panel)) == 1
            if sharey and is_free and leader is not panel:
                panel.sharey(leader)
            _draw(panel, curve, labels, style)
        first = places[0][1]
        lines = [line for line in first.lines if line.get_gid() == "target"]
        legend = first.legend(lines, ["."] * len(lines), fontsize="small", framealpha=0.7)
        write_entries(legend, first, [str(line.get_label()) for line in lines])
        first.figure.set(**fig_kw)
    return axes


def _draw(ax: Axes, curve: AlibiCurve, labels: Sequence[str], style: dict[str, Any]) -> None:
    ax.axhline(0, color=text.ink(ax, 0.45), linewidth=0.8)
    for values, label in zip(curve.values.T, labels, strict=True):
        ax.plot(curve.grid, values, label=label, **style)[0].set_gid("target")
    deciles = [[(at, 0), (at, 0.04)] for at in curve.ticks]
    marks = LineCollection(deciles, color=text.ink(ax, 0.7), linewidth=1)
    marks.set_transform(ax.get_xaxis_transform())
    ax.add_collection(marks, autolim=False)
    text.set_label(ax.xaxis, curve.feature)
    ax.set_ylabel("ALE")
    ticks.number_ticks(ax.xaxis)
    ticks.number_ticks(ax.yaxis)
