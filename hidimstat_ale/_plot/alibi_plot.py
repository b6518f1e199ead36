"""The grid of the alibi stand-in: marked lines, with ticks at the deciles."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import cbook
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from hidimstat_ale._plot.layout import PANEL_SIZE, grid_of_axes, keep_labels_clear
from hidimstat_ale._plot.series import write_entries
from hidimstat_ale._plot.text import ink, set_label
from hidimstat_ale._plot.ticks import fit_numbers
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
    heights = [PANEL_SIZE[1]] * -(-len(curves) // n_cols)
    with grid_of_axes(ax, len(curves), n_cols, heights) as grid:
        axes = np.atleast_2d(grid)
        places = [(row, each) for (row, _), each in np.ndenumerate(axes) if each is not None]
        style = {"marker": "o", "markersize": 3} | cbook.normalize_kwargs(line_kw, Line2D)
        leaders: dict[int, Axes] = {}
        for curve, (row, panel) in zip(curves, places, strict=False):
            leader = leaders.setdefault(row if sharey == "row" else 0, panel)
            if (
                sharey
                and len(panel.get_shared_y_axes().get_siblings(panel)) == 1
                and leader is not panel
            ):
                panel.sharey(leader)
            _draw(panel, curve, labels, style)
        first = places[0][1]
        lines = [line for line in first.lines if line.get_gid() == "target"]
        legend = first.legend(lines, ["."] * len(lines), fontsize="small", framealpha=0.7)
        write_entries(legend, [str(line.get_label()) for line in lines])
        first.figure.set(**fig_kw)
        for _, panel in places[: len(curves)]:
            keep_labels_clear(panel)
    return axes


def _draw(ax: Axes, curve: AlibiCurve, labels: Sequence[str], style: dict[str, Any]) -> None:
    ax.axhline(0, color=ink(0.45), linewidth=0.8)
    for values, label in zip(curve.values.T, labels, strict=True):
        ax.plot(curve.grid, values, label=label, **style)[0].set_gid("target")
    ticks = [[(at, 0), (at, 0.04)] for at in curve.ticks]
    marks = LineCollection(ticks, transform=ax.get_xaxis_transform(), color=ink(0.7), linewidth=1)
    ax.add_collection(marks, autolim=False)
    set_label(ax.xaxis, curve.feature)
    ax.set_ylabel("ALE")
    fit_numbers(ax.xaxis)
    fit_numbers(ax.yaxis)
