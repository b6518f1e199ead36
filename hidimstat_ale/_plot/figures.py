"""Figures, and the Axes in them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubplotParams

from hidimstat_ale._plot import text
from hidimstat_ale._types import Array

PANEL_SIZE = (3.9, 2.9)  # inches
_SPLIT_GAP = 72  # points between the halves of an Axes, for labels and a legend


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
