"""Importances as bars."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from hidimstat_ale._plot import levels, text, ticks
from hidimstat_ale._plot.figures import check_axes, new_figure
from hidimstat_ale._plot.room import grow_for_labels, keep_labels_clear
from hidimstat_ale._results.effects import Curve, beyond_rounding
from hidimstat_ale._results.wording import feature_name, linked_name, number

MAX_FEATURES = 30


def plot_importance(curves: Sequence[Curve], ax: Axes | None) -> Axes:
    check_axes(ax)
    names = [feature_name(curve, curve.feature) for curve in curves[:MAX_FEATURES]]
    if ax is None:
        height = 1.0 + 1.2 * levels.length_to_stack(names) / 72
        with new_figure(5.6, height) as figure:
            ax = figure.subplots()
            _draw_bars(ax, curves, names, may_grow=True)
            grow_for_labels(figure, np.array([[ax]]))
    else:
        _draw_bars(ax, curves, names, may_grow=False)
        keep_labels_clear(ax)
    return ax


def _draw_bars(ax: Axes, curves: Sequence[Curve], names: list[str], *, may_grow: bool) -> None:
    shown = curves[:MAX_FEATURES]
    values = [beyond_rounding(curve.importance, curve) for curve in shown]
    bars = ax.barh(range(len(shown)), values, height=0.7)
    ax.set_ylim(len(shown) - 0.5, -0.5)
    ax.set_xlim(0, 1.2 * max(values) or 1)
    size = levels.set_level_ticks(ax.yaxis, names, may_grow=may_grow)
    ticks.fit_numbers(ax.xaxis)
    ax.bar_label(bars, list(map(number, values)), padding=3, fontsize=0.85 * size)
    ax.yaxis.grid(False)
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right"]].set_visible(False)
    label = f"Importance: SD of the change in {linked_name(curves[0])}"
    ax.set_xlabel(text.wrap(label, 48), **text.literal(label))
    if len(curves) > len(shown):
        ax.set_ylabel(f"Top {len(shown)} of {len(curves):,} features")
