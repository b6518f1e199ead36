"""Where panels go: in a figure of ours, which constrained layout arranges, or in the user's Axes.

Sizes are in inches. Those of type are set on each Axes, never through rcParams.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties

from hidimstat_ale._panels import Mesh, Panel, Room, Scale, View
from hidimstat_ale._plot import text
from hidimstat_ale._types import Array

Size = tuple[float, float]
Table = Panel | Mesh
Tabulate = Callable[[View], Table]

PANEL_SIZE = (3.9, 2.9)  # with its labels
_FEW_SIZES = {1: (6.4, 4.4), 2: (5.2, 3.9), 3: (4.2, 3.4)}  # likewise, by the number of panels
_WIDEST_COLUMN, _WIDEST_PAGE = 3.6, 7.5  # of a journal
_ROOM_FOR_USUAL_TYPE = (2.0, 1.6)
_LABELS = 7  # what they take of a panel's height, in units of the small type
_TALLEST = 2.1  # that a panel grows for its levels, as a multiple of its usual height
_TALLEST_IF_FIXED = 1.35  # likewise, if that is at the other panels' expense
_GRID_GAP = 0.5  # between panels in a figure without a layout, as a share of their size


@contextmanager
def new_figure(size: Size) -> Iterator[Figure]:
    """Make a pyplot figure, and leave none behind after an error."""
    import matplotlib.pyplot as plt  # a report needs none

    figure = plt.figure(figsize=size, layout="constrained")
    try:
        yield figure
    except Exception:
        plt.close(figure)
        raise


def usual_type() -> float:
    return float(FontProperties(size=mpl.rcParams["axes.labelsize"]).get_size_in_points())


def set_type(ax: Axes, size: float) -> None:
    ax.tick_params(labelsize=size, length=0.35 * size, pad=0.3 * size)
    for axis in (ax.xaxis, ax.yaxis):
        axis.label.set_fontsize(size)
        axis.labelpad = 0.35 * size


def room_in(ax: Axes) -> Room:
    """Take it that the labels of a user's Axes have the usual room around it."""
    width, height = (text.points_along(axis) / text.small(ax) for axis in (ax.xaxis, ax.yaxis))
    return Room(width + _LABELS, height + _LABELS)


# A figure of ours


@contextmanager
def own_grid(
    tabulate: Callable[[Sequence[Room]], Array], shape: tuple[int, int], figsize: Size | None
) -> Iterator[tuple[Array, Array]]:
    """Make a figure, and provide its Axes and their tables, with None in unused places.

    ``tabulate`` makes the tables to fit the room that a panel has in each row.
    """
    n_rows, n_cols = shape
    width, height = _FEW_SIZES.get(n_rows * n_cols, PANEL_SIZE)
    size = usual_type()
    if figsize is not None:
        width, height = figsize[0] / n_cols, figsize[1] / n_rows
        is_print = figsize[0] <= _WIDEST_PAGE and width <= _WIDEST_COLUMN
        if is_print or (np.array([width, height]) < _ROOM_FOR_USUAL_TYPE).any():
            size = min(size, text.SMALLEST)
    unit = text.small_for(size) / 72

    # Rows of levels get the height that they need. If that is fixed, all rows give up a share.
    tallest = height * (_TALLEST if figsize is None else _TALLEST_IF_FIXED)
    tables = tabulate([Room(width / unit, tallest / unit)] * n_rows)
    heights = np.array([max(_height(each, unit, height) for each in row) for row in tables])
    if figsize is None:
        letters = max(sum(_longest(_rows_of(each)) for each in row) for row in tables)
        figsize = (n_cols * width + 0.4 * letters * unit, heights.sum())
    else:
        heights *= figsize[1] / heights.sum()
        free = heights / unit - [max(map(_legend_height, row)) for row in tables]
        tables = tabulate([Room(width / unit, each) for each in free])

    with new_figure(figsize) as figure:
        figure.set_layout_engine("constrained", w_pad=0.4 * unit, h_pad=0.3 * unit, hspace=0.01)
        # Labels are wrapped before the layout runs, so start from about the room that it will give.
        left, bottom = np.minimum(0.7 * _LABELS * unit / np.array(figsize), 0.4)
        figure.subplotpars.update(left=left, right=0.97, bottom=bottom, top=0.97)
        axes = np.full(shape, None)
        for at, place in _places(figure, tables, heights, _LABELS * unit):
            if tables[at] is not None:
                axes[at] = figure.add_subplot(place)
                if size < usual_type():
                    set_type(axes[at], size)
        yield axes, tables


def _height(table: Table | None, unit: float, usual: float) -> float:
    if table is None:
        return 0.0
    if isinstance(table, Panel):
        needed = 1.2 * table.scale.length * unit if table.scale.as_rows else usual
        return max(needed, 0.8 * usual) + _legend_height(table) * unit
    across, up = table.scales
    names = 0.5 * _longest(across) * unit if across.layout == "upright" else 0.0
    return max(1.1 * up.length * unit if up.as_rows else 0.0, usual) + names


def _rows_of(table: Table | None) -> Scale | None:
    """Give a table's scale if its levels are rows, whose names take much of the width."""
    scale = table.scales[1] if isinstance(table, Mesh) else table and table.scale
    return scale if scale and scale.as_rows else None


def _longest(scale: Scale | None) -> int:
    """Count the letters on the longest line of a name."""
    return min(max(map(len, scale.names.values())), scale.letters) if scale and scale.names else 0


def _legend_height(table: Table | None) -> float:
    """Guess what a panel's own legend takes, or its share of the figure's, in units of the type."""
    if not isinstance(table, Panel) or len(table.series) == 1:
        return 0
    return 1.4 * (len(table.series) if table.has_regions else 1)


def _places(
    figure: Figure, tables: Array, heights: Array, labels: float
) -> Iterator[tuple[tuple[int, int], Any]]:
    """Give each panel's place. A row with wide labels has a grid of its own, to spare the rest."""

    def block(row: int) -> int:
        is_wide = (isinstance(each, Mesh) or _rows_of(each) for each in tables[row])
        return row if any(is_wide) else -1

    n_rows, n_cols = tables.shape
    blocks = [list(rows) for _, rows in groupby(range(n_rows), block)]
    outer = figure.add_gridspec(len(blocks), height_ratios=[heights[rows].sum() for rows in blocks])
    for at, rows in enumerate(blocks):
        divide = outer[at].subgridspec if len(blocks) > 1 else figure.add_gridspec
        inner = divide(len(rows), n_cols, height_ratios=np.maximum(heights[rows] - labels, 0.1))
        for row, column in np.ndindex(len(rows), n_cols):
            yield (rows[row], column), inner[row, column]


# The user's Axes


def given_grid(ax: Any, count: int, n_cols: int) -> Array:
    """Take an array of Axes as it is, and fill the place of one Axes with a grid."""
    if not isinstance(ax, Axes):
        axes = np.asarray(ax, dtype=object)
        if not all(isinstance(each, Axes | None) for each in axes.flat):
            raise TypeError(f"ax must be a matplotlib Axes or an array of them, got {ax!r:.60}.")
        if (found := sum(each is not None for each in axes.flat)) < count:
            raise ValueError(f"ax holds {found} Axes, too few for {count} panels.")
        return axes
    if count == 1:
        return np.array([[ax]])
    if not ax.axison:
        raise ValueError("ax is used up by a grid. To draw over a display, pass ax=display.axes_.")
    axes = np.full((-(-count // n_cols), n_cols), None)
    places = _divided(ax, *axes.shape)
    ax.set_axis_off()
    for at in range(count):
        axes.flat[at] = ax.figure.add_subplot(places[at])
    return axes


def split(ax: Axes) -> Axes:
    """Halve an Axes, as a colour bar takes its share, and return a new one in the other half."""
    is_wide = ax.bbox.width > 1.3 * ax.bbox.height
    places = _divided(ax, 1, 2) if is_wide else _divided(ax, 2, 1)
    ax.set_subplotspec(places[0])
    return ax.figure.add_subplot(places[1])


def _divided(ax: Axes, n_rows: int, n_cols: int) -> Any:
    if (place := ax.get_subplotspec()) is None:
        raise ValueError("ax must be a subplot, to be divided among several panels.")
    gap = None if ax.figure.get_constrained_layout() else _GRID_GAP
    return place.subgridspec(n_rows, n_cols, wspace=gap, hspace=gap)


def bounding_axes(given: Any, panels: Array) -> Axes | None:
    """Give the Axes around a grid: the one that was given, or a blank one in a figure of ours."""
    if given is not None:
        return given if isinstance(given, Axes) else None
    first = panels.flat[0]
    whole = first.get_subplotspec().get_topmost_subplotspec().get_gridspec()
    current = first.figure.gca()
    around = first.figure.add_subplot(whole[:, :], zorder=-1, navigate=False)
    around.set_axis_off()
    first.figure.sca(current)
    return around
