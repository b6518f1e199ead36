"""Room for labels. A figure of ours grows; in another, the margins do. Lengths are in points."""

from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator

from hidimstat_ale._plot import text
from hidimstat_ale._types import Array

_TICK_AND_PAD = 8.0
_LABEL_PAD = 5.0
_COLOUR_BAR = 10.0
_CAPTION = 12.0  # of the counts, right of rows of levels
_USUAL_LEFT, _USUAL_BOTTOM = 70.0, 45.0  # what the size of a figure of ours allows for anyway
_LEAST_KEPT = 0.3  # the share of a figure's width or height that stays with its Axes


class _Reach(NamedTuple):
    """How far an Axes' labels reach beyond each of its sides."""

    left: float
    bottom: float
    right: float
    top: float


def grow_for_labels(figure: Any, axes: Array) -> None:
    """Enlarge a figure by what long labels take, so that a grid's Axes keep their size."""
    left, right, bottom = np.zeros((3, *axes.shape))
    for at, ax in np.ndenumerate(axes):
        if ax is not None:
            left[at], bottom[at] = _depth(ax.yaxis), _depth(ax.xaxis)
            right[at] = sum(_COLOUR_BAR + _depth(bar.yaxis) for bar in _colour_bars(ax))
    wider = np.maximum(left.max(axis=0) - _USUAL_LEFT, 0).sum() + right.max(axis=0).sum()
    taller = np.maximum(bottom.max(axis=1) - _USUAL_BOTTOM, 0).sum()
    figure.set_size_inches(figure.get_size_inches() + np.array([wider, taller]) / 72)


def keep_labels_clear(ax: Axes, *, above: float = 0.0) -> None:
    """Widen the margins and gaps of a figure without a layout, as far as this Axes' labels need.

    ``above`` is the height of a legend. Moving the one Axes instead would mislead a later
    ``tight_layout``, and put it out of line with the others.
    """
    engine = ax.figure.get_layout_engine()
    if ax.get_subplotspec() is None or not (engine is None or engine.adjust_compatible):
        return
    reach = _reach(ax)
    reach = reach._replace(top=reach.top + above)
    _widen_margins(ax, reach)
    _widen_gaps(ax, reach)


def _widen_margins(ax: Axes, reach: _Reach) -> None:
    figure: Any = ax.figure
    page, box, outer = figure.bbox, ax.bbox, [ax, *_colour_bars(ax)][-1].bbox
    free = np.array([box.x0 - page.x0, box.y0 - page.y0, page.x1 - outer.x1, page.y1 - box.y1])
    lacking = np.maximum(np.array(reach) * figure.dpi / 72 - free, 0)
    if not lacking.any():
        return
    shares = lacking.reshape(2, 2) / page.size  # left, bottom; right, top
    now = figure.subplotpars
    spare = np.maximum(np.array([now.right - now.left, now.top - now.bottom]) - _LEAST_KEPT, 1e-9)
    (left, bottom), (right, top) = shares / np.maximum(1, shares.sum(axis=0) / spare)
    figure.subplots_adjust(now.left + left, now.bottom + bottom, now.right - right, now.top - top)


def _widen_gaps(ax: Axes, reach: _Reach) -> None:
    """Part an Axes from its neighbours, unless the user has moved them closer than usual."""
    figure: Any = ax.figure
    place = _place(ax)
    across = down = 0.0
    for other in figure.axes:
        beside = _place(other)
        if beside is None or beside.get_gridspec() is not place.get_gridspec() or not other.axison:
            continue
        if beside.rowspan == place.rowspan and beside.colspan.stop == place.colspan.start:
            across = max(across, _reach(other).right + reach.left)
        if beside.rowspan == place.rowspan and beside.colspan.start == place.colspan.stop:
            across = max(across, reach.right + _reach(other).left)
        if beside.colspan == place.colspan and beside.rowspan.stop == place.rowspan.start:
            down = max(down, _reach(other).bottom + reach.top)
        if beside.colspan == place.colspan and beside.rowspan.start == place.rowspan.stop:
            down = max(down, reach.bottom + _reach(other).top)

    now = figure.subplotpars
    n_rows, n_columns = place.get_gridspec().get_geometry()
    width, height = figure.bbox.size * 72 / figure.dpi
    for name, gap, length, count in (
        ("wspace", across, width * (now.right - now.left), n_columns),
        ("hspace", down, height * (now.top - now.bottom), n_rows),
    ):
        # Matplotlib takes a gap as a share of the Axes' size, which the gaps reduce.
        size = max(length - (count - 1) * gap, _LEAST_KEPT * length) / count
        usual = mpl.rcParams[f"figure.subplot.{name}"]  # type: ignore[index]
        if usual <= getattr(now, name) < gap / size:
            figure.subplots_adjust(**{name: gap / size})


def _place(ax: Axes) -> Any:
    """Find an Axes' place in the figure's own grid, if it has one."""
    place = ax.get_subplotspec()
    return None if place is None else place.get_topmost_subplotspec()


def _colour_bars(ax: Axes) -> list[Axes]:
    return [each.colorbar.ax for each in ax.collections if each.colorbar is not None]


def _reach(ax: Any) -> _Reach:
    left, bottom, right, top = _depth(ax.yaxis), _depth(ax.xaxis), 0.0, 0.0
    if isinstance(ax.yaxis.get_major_locator(), FixedLocator):
        right = _CAPTION
    if ax.yaxis.get_label_position() == "right":  # it is a colour bar, or the user's twin
        left, right = 0.0, left
    for other in [*ax.child_axes, *_colour_bars(ax)]:
        if other.yaxis.get_label_position() == "right":
            right = max(right, _depth(other.yaxis))
        elif other.xaxis.get_label_position() == "top":
            top = max(top, _depth(other.xaxis))
    return _Reach(left, bottom, right, top)


def _depth(axis: Any) -> float:
    """Measure how far an axis' tick labels and its own label reach out of the Axes."""
    tick = axis.majorTicks[0]
    labels = axis.get_major_formatter().format_ticks(axis.get_majorticklocs())
    if not (tick.label1.get_visible() or tick.label2.get_visible()):
        labels = []
    lies_along = (axis.axis_name == "x") == (tick.label1.get_rotation() == 0)
    measure = text.height if lies_along else text.width
    deepest = max((measure(label, tick.label1.get_size()) for label in labels), default=0.0)
    own_label = text.height(axis.get_label_text(), axis.label.get_size())
    return _TICK_AND_PAD + deepest + (own_label + _LABEL_PAD if own_label else 0.0)
