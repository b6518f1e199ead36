"""Draw named bars, each with its number."""

import numpy as np
from matplotlib.axes import Axes

from hidimstat_ale._panels.bars import Bars
from hidimstat_ale._panels.wrapping import LINE, n_lines, wrap
from hidimstat_ale._plot import layout, text, ticks
from hidimstat_ale._plot.arguments import check_place
from hidimstat_ale._text import number

_NAME_LETTERS = 34
_WIDTH = 6.4  # inches


def plot_bars(bars: Bars, ax: Axes | None) -> Axes:
    check_place(ax)
    names = [wrap(name, _NAME_LETTERS) for name in bars.names]
    if ax is not None:
        return _draw(ax, bars, names)
    pitch = (0.5 + LINE * max(map(n_lines, names))) * layout.usual_type() / 72
    with layout.new_figure((_WIDTH, 1 + 0.3 * bool(bars.title) + pitch * len(names))) as figure:
        return _draw(figure.subplots(), bars, names)


def _draw(ax: Axes, bars: Bars, names: list[str]) -> Axes:
    lengths = np.nan_to_num(bars.values)
    colours = ["C1" if length > 0 else "C0" for length in lengths[: bars.n_signed]]
    colours += ["0.6" if bars.n_signed else "C0"] * (len(lengths) - len(colours))
    drawn = ax.barh(range(len(lengths)), lengths, height=0.7, color=colours)
    numbers = ["unknown" if np.isnan(value) else number(value) for value in bars.values]
    ax.bar_label(drawn, numbers, padding=3, fontsize=text.small(ax))

    low, high = min(lengths.min(), 0), max(lengths.max(), 0)
    space = 0.22 * (high - low) or 1  # for the numbers
    ax.set(xlim=(low - space if bars.n_signed else 0, high + space), ylim=(len(names) - 0.5, -0.5))
    if bars.n_signed:
        ax.axvline(0, color=text.ink(ax, 0.45), linewidth=0.8)
    ax.spines[["top", "right", *(["left"] if bars.n_signed else [])]].set_visible(False)
    ax.set_yticks(range(len(names)), names, **text.literal(ax, names))
    ax.yaxis.grid(False)
    ax.tick_params(axis="y", length=0)
    ticks.number_ticks(ax.xaxis)
    text.set_label(ax.xaxis, bars.label, share=0.8)
    text.set_label(ax.yaxis, bars.side_label)
    if bars.title:
        size = float(ax.xaxis.label.get_fontsize())
        title = text.fitted(bars.title, 0.8 * text.points_along(ax.xaxis), size)
        ax.set_title(title, fontsize=size, **text.literal(ax, title))
    return ax
