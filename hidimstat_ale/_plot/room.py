"""Room for labels: a figure of ours grows, and in another the Axes shrinks. All in points."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator
from matplotlib.transforms import Bbox, BboxBase

from hidimstat_ale._plot import text
from hidimstat_ale._types import Array

_TICK_AND_PAD = 8.0
_LABEL_PAD = 5.0
_COLOUR_BAR = 10.0
_CAPTION = 12.0  # of the counts, right of rows of levels
_MOST_GIVEN = 0.6  # the share of an Axes that its labels may take
_USUAL_LEFT, _USUAL_BOTTOM = 70.0, 45.0  # what a figure's size allows for labels anyway


def grow_for_labels(figure: Any, axes: Array) -> None:
    """Enlarge a figure by what long labels take, so that a grid's Axes keep their size."""
    left, right, bottom = np.zeros((3, *axes.shape))
    for at, ax in np.ndenumerate(axes):
        if ax is not None:
            left[at], bottom[at] = _depth(ax.yaxis), _depth(ax.xaxis)
            bars = [each.colorbar for each in ax.collections if each.colorbar is not None]
            right[at] = sum(_COLOUR_BAR + _depth(bar.ax.yaxis) for bar in bars)
    wider = np.maximum(left.max(axis=0) - _USUAL_LEFT, 0).sum() + right.max(axis=0).sum()
    taller = np.maximum(bottom.max(axis=1) - _USUAL_BOTTOM, 0).sum()
    figure.set_size_inches(figure.get_size_inches() + np.array([wider, taller]) / 72)


def keep_labels_inside(
    ax: Axes, *, above: float = 0.0, opposite: Any = None, colour_bar: Axes | None = None
) -> None:
    """Move an Axes' edges in, as far as its labels would otherwise be cut off.

    ``above`` is the height of a legend, and ``opposite`` an axis on the right or at the top.
    """
    figure = ax.figure
    if figure.get_constrained_layout():
        return
    page = figure.bbox
    pixels = figure.dpi / 72
    box, outer = ax.bbox, (colour_bar or ax).bbox
    right = _depth(colour_bar.yaxis) if colour_bar else 0.0
    if _has_levels(ax.yaxis) and colour_bar is None:
        right = _CAPTION
    if opposite is not None and opposite.axis_name == "y":
        right = _depth(opposite)
    elif opposite is not None:
        above += _depth(opposite)

    # The names of levels can be long enough to run into the next Axes, too.
    left_edge, bottom_edge = page.x0, page.y0
    for other in [each.bbox for each in figure.axes if each.axison and each.get_visible()]:
        if _has_levels(ax.yaxis) and other.x1 < box.x0 and other.fully_overlaps(_row(box, page)):
            left_edge = max(left_edge, other.x1)
        if _has_levels(ax.xaxis) and other.y1 < box.y0 and other.fully_overlaps(_column(box, page)):
            bottom_edge = max(bottom_edge, other.y1)

    needed = pixels * np.array([_depth(ax.yaxis), _depth(ax.xaxis), right, above])
    free = [box.x0 - left_edge, box.y0 - bottom_edge, page.x1 - outer.x1, page.y1 - box.y1]
    lacking = np.clip(needed - free, 0, None).reshape(2, 2)  # left, bottom; right, top
    if not lacking.any():
        return
    lacking /= np.maximum(1, lacking.sum(axis=0) / (_MOST_GIVEN * np.array(box.size)))
    if colour_bar is not None:
        x0, y0, x1, y1 = colour_bar.get_position(original=True).transformed(_to_page(ax)).extents
        shift = lacking[1, 0]
        _move(colour_bar, [[x0 - shift, y0 + lacking[0, 1]], [x1 - shift, y1 - lacking[1, 1]]])
    _move(ax, box.get_points() + lacking * [[1], [-1]])


def _has_levels(axis: Any) -> bool:
    return isinstance(axis.get_major_locator(), FixedLocator)


def _row(box: Bbox, page: BboxBase) -> Bbox:
    return Bbox.from_extents(page.x0, box.y0, page.x1, box.y1)


def _column(box: Bbox, page: BboxBase) -> Bbox:
    return Bbox.from_extents(box.x0, page.y0, box.x1, page.y1)


def _to_page(ax: Axes) -> Any:
    return ax.figure.transSubfigure


def _move(ax: Axes, corners: Any) -> None:
    ax.set_position(Bbox(corners).transformed(_to_page(ax).inverted()))
    ax.set_in_layout(True)  # a later tight_layout() must still place it


def _depth(axis: Any) -> float:
    """Measure how far an axis' tick labels and its own label reach out of the Axes."""
    labels = axis.get_major_formatter().format_ticks(axis.get_majorticklocs())
    first = axis.majorTicks[0].label1
    lies_along = (axis.axis_name == "x") == (first.get_rotation() == 0)
    measure = text.height if lies_along else text.width
    deepest = max((measure(label, first.get_size()) for label in labels), default=0.0)
    own_label = text.height(axis.get_label_text(), axis.label.get_size())
    return _TICK_AND_PAD + deepest + (own_label and own_label + _LABEL_PAD)
