"""Importances as bars."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from hidimstat_ale._plot import text
from hidimstat_ale._plot.single import check_axes, new_figure
from hidimstat_ale._results.effects import Curve, beyond_rounding
from hidimstat_ale._results.wording import number, response_name

MAX_FEATURES = 30


def plot_importance(curves: Sequence[Curve], ax: Axes | None) -> Axes:
    check_axes(ax)
    shown = curves[:MAX_FEATURES]
    labels = [text.wrap(curve.feature, 32) for curve in shown]
    if ax is None:
        with new_figure(6.0, 1.0 + 0.26 * text.lines_needed(labels)) as figure:
            return plot_importance(curves, figure.subplots())
    values = [beyond_rounding(curve.importance, curve) for curve in shown]
    bars = ax.barh(range(len(shown)), values, height=0.7)
    size = text.size_to_stack(labels, ax.bbox.height / ax.figure.dpi)
    ax.bar_label(bars, list(map(number, values)), padding=3, fontsize=0.85 * size)
    ax.set_yticks(range(len(shown)), labels, size=size, **text.literal(labels))
    ax.set_ylim(len(shown) - 0.5, -0.5)
    ax.set_xlim(0, 1.16 * max(values) or 1)
    ax.yaxis.grid(False)
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right"]].set_visible(False)
    text.set_label(ax.xaxis, f"Importance: SD of the change in {response_name(curves[0])}", 56)
    if len(curves) > len(shown):
        ax.set_ylabel(f"Top {len(shown)} of {len(curves):,} features")
    return ax
