"""Figures, the Axes in them, and space for their labels. Lengths are in points.

A figure of ours has matplotlib's constrained layout, and grows by what long labels take. In any
other figure only the Axes that we were given may change.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubplotParams
from matplotlib.ticker import FixedLocator

from hidimstat_ale._plot import text
from hidimstat_ale._types import Array

PANEL_SIZE = (3.9, 2.9)  # inches
_SPLIT_GAP = 72  # points between the halves of an Axes, for labels and a legend

_TICK_AND_PAD = 8.0
_LABEL_PAD = 5.0
_COLOUR_BAR = 10.0
_CAPTION = 12.0  # of the counts, right of rows of levels
_USUAL_LEFT, _USUAL_BOTTOM = 70.0, 45.0  # what the size of a figure of ours allows for anyway
_LEAST_KEPT = 0.3  # the share of a figure's width or height that stays with its Axes


def check_axes(ax: Any) -> None:
    if not isinstance(ax, Axes | None):
        raise TypeError(f"ax must be one matplotlib Axes, got {type(ax).__name__}.")


@contextmanager
def new_figure(width: float, height: float) -> Iterator[Figure]:
    """Make a pyplot figure, and leave no empty one behind after an error."""
    import matplotlib.pyplot as plt  # a report needs none

    # Labels are fitted before the layout has run, so start from margins close to its own.
    margins = SubplotParams(
        left=0.7 / width, right=1 - 0.2 / width, bottom=0.55 / height, top=1 - 0.15 / height
    )
    figure = plt.figure(figsize=(width, height), layout="constrained", subplotpars=margins)
    try:
        yield figure
    except Exception:
        plt.close(figure)
        raise


@contextmanager
def grid_of_axes(
    ax: Any, count: int, n_cols: int, heights: Sequence[float], *, wide_gaps: bool = False
) -> Iterator[Array]:
    """Provide Axes for the panels: in a new figure, in the place of one Axes, or as given."""
    if ax is None:
        with new_figure(PANEL_SIZE[0] * n_cols, sum(heights)) as figure:
            if len(heights) > 1:
                figure.subplotpars.update(hspace=0.6 / (np.mean(heights) - 0.6))
            yield _subdivide(figure, None, count, n_cols, heights, 0)
    elif not isinstance(ax, Axes):
        yield _given_axes(ax, count)
    elif count == 1:
        yield np.array([[ax]])
    else:
        yield _subdivide(ax.figure, ax, count, n_cols, heights, 0.95 if wide_gaps else 0.45)


def _subdivide(
    figure: Any, canvas: Axes | None, count: int, n_cols: int, heights: Sequence[float], gap: float
) -> Array:
    """Fill a figure, or the place of one Axes, with a grid. Without a layout, it has this gap."""
    divide = figure.add_gridspec
    if canvas is not None:
        place = canvas.get_subplotspec()
        if not canvas.axison or place is None:
            raise ValueError(
                "ax must be a subplot that no grid has used yet. To draw over a display, "
                "pass ax=display.axes_."
            )
        canvas.set_axis_off()
        divide = place.subgridspec
    spacing = {} if figure.get_constrained_layout() else {"wspace": gap, "hspace": 0.45}
    layout = divide(len(heights), n_cols, height_ratios=heights, **spacing)
    axes = np.full((len(heights), n_cols), None)
    for at in range(count):
        axes.flat[at] = figure.add_subplot(layout[at])
    return axes


def _given_axes(ax: Any, count: int) -> Array:
    axes = np.asarray(ax, dtype=object)
    if not all(isinstance(each, Axes | None) for each in axes.flat):
        raise TypeError(f"ax must be a matplotlib Axes or an array of them, got {ax!r:.60}.")
    if (found := sum(each is not None for each in axes.flat)) < count:
        raise ValueError(f"ax holds {found} Axes, too few for {count} panels.")
    return axes


def split(ax: Axes) -> Axes:
    """Halve an Axes, as a colour bar takes its room, and return a new one in the other half."""
    across, up = text.size_of(ax)
    is_wide = across > 1.3 * up
    figure, place = ax.figure, ax.get_subplotspec()
    gap = min(_SPLIT_GAP / (across if is_wide else up), 0.4)  # as a share of the Axes
    if place is None:
        raise ValueError("ax must be a subplot, to make room beside it for the observed means.")
    spacing = None if figure.get_constrained_layout() else 2 * gap / (1 - gap)
    if is_wide:
        layout = place.subgridspec(1, 2, wspace=spacing)
    else:
        layout = place.subgridspec(2, 1, hspace=spacing)
    ax.set_subplotspec(layout[0])
    return figure.add_subplot(layout[1])


def bounding_axes(given: Any, panels: Array) -> Axes | None:
    """Give the Axes around a grid: the one that was given, or a blank one in a figure of ours."""
    if given is not None:
        return given if isinstance(given, Axes) else None
    first = panels.flat[0]
    layout = first.get_subplotspec().get_topmost_subplotspec().get_gridspec()
    current = first.figure.gca()
    around = first.figure.add_subplot(layout[:, :], zorder=-1, navigate=False)
    around.set_axis_off()
    first.figure.sca(current)
    return around


def attach_strips(figure: Figure, strips: list[Axes]) -> None:
    """Set the strips of distributions close to their Axes, without a frame."""
    figure.set_layout_engine("constrained", hspace=0, wspace=0)
    for strip in strips:
        strip.set_axis_off()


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
