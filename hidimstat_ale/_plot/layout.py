"""Figures, the Axes in them, and space for their labels. Lengths are in points.

A figure of ours has matplotlib's constrained layout, and grows by what long labels take. In any
other figure only the Axes that we were given may change.
"""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubplotParams
from matplotlib.gridspec import GridSpecBase, SubplotSpec
from matplotlib.layout_engine import PlaceHolderLayoutEngine
from matplotlib.ticker import FixedLocator
from matplotlib.transforms import Bbox

from hidimstat_ale._plot import text
from hidimstat_ale._types import Array

Size = tuple[float, float]  # inches

PANEL_SIZE = (3.9, 2.9)  # inches
_GRID_GAP = 0.45  # between panels in a figure without a layout, as a share of their size
_SPLIT_GAP = 72  # points between the halves of an Axes, for labels and a legend

_WIDEST_COLUMN = 3.6  # inches
_ROOM_FOR_USUAL_TYPE = (2.0, 1.6)  # inches of a panel, with its labels
_SMALL_TYPE = 7.0
_TYPE_SIZES = ("axes.labelsize", "xtick.labelsize", "ytick.labelsize", "legend.fontsize")

_TICK_AND_PAD = 8.0
_LABEL_PAD = 5.0
_COLOUR_BAR = 10.0
_CAPTION = 12.0  # of the counts, right of rows of levels
_USUAL_LEFT, _USUAL_BOTTOM = 70.0, 45.0  # what ordinary labels take, which PANEL_SIZE allows for
_LEAST_KEPT = 0.3  # the share of a place's width or height that stays with its Axes
_INWARDS = np.array([1, 1, -1, -1])  # from the left, bottom, right and top edge


@contextmanager
def new_figure(
    width: float, height: float, figsize: Size | None = None, panels: tuple[int, int] = (1, 1)
) -> Iterator[Figure]:
    """Make a pyplot figure, and leave none behind after an error. The user's size is final."""
    import matplotlib.pyplot as plt  # a report needs none

    width, height = (width, height) if figsize is None else figsize
    # Labels are fitted before the layout has run, so start from edges close to its own.
    edges = SubplotParams(
        left=0.7 / width, right=1 - 0.2 / width, bottom=0.55 / height, top=1 - 0.15 / height
    )
    figure = plt.figure(figsize=(width, height), layout="constrained", subplotpars=edges)
    try:
        # Only now: a first figure starts the backend, whose settings this would undo.
        with _type_to_suit(figsize, panels):
            yield figure
    except Exception:
        plt.close(figure)
        raise
    if figsize is not None:
        figure.set_size_inches(width, height)


def _type_to_suit(figsize: Size | None, panels: tuple[int, int]) -> AbstractContextManager[Any]:
    """Use a journal's small type in one of its columns, or if the (columns, rows) are crowded."""
    if figsize is None:
        return nullcontext()
    is_crowded = (np.divide(figsize, panels) < _ROOM_FOR_USUAL_TYPE).any()
    if figsize[0] > _WIDEST_COLUMN and not is_crowded:
        return nullcontext()
    sizes: Any = {name: min(text.font_size(name), _SMALL_TYPE) for name in _TYPE_SIZES}
    return mpl.rc_context(sizes)


@contextmanager
def grid_of_axes(
    ax: Any, count: int, n_cols: int, heights: Sequence[float], figsize: Size | None = None
) -> Iterator[Array]:
    """Provide Axes for the panels: in a new figure, in the place of one Axes, or as given."""
    if ax is None:
        panels = n_cols, len(heights)
        with new_figure(PANEL_SIZE[0] * n_cols, sum(heights), figsize, panels) as figure:
            if len(heights) > 1:
                figure.subplotpars.update(hspace=0.6 / (np.mean(heights) - 0.6))
            if figsize is not None and n_cols > 1:
                figure.subplotpars.update(wspace=0.45 / max(figsize[0] / n_cols - 0.7, 0.5))
            yield _subdivide(figure, None, count, n_cols, heights)
    elif not isinstance(ax, Axes):
        yield _given_axes(ax, count)
    elif count == 1:
        yield np.array([[ax]])
    else:
        yield _subdivide(ax.figure, ax, count, n_cols, heights)


def _subdivide(
    figure: Any, canvas: Axes | None, count: int, n_cols: int, heights: Sequence[float]
) -> Array:
    """Fill a figure, or the place of one Axes, with a grid."""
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
    spacing = {} if figure.get_constrained_layout() else {"wspace": _GRID_GAP, "hspace": _GRID_GAP}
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
    """Halve an Axes, as a colour bar takes its share, and return a new one in the other half."""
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


class InsetPlace(SubplotSpec):
    """A subplot's place in its grid, of which it fills only what its labels leave.

    Moving the Axes with ``set_position`` would mislead a later ``tight_layout``, and leave a colour
    bar or a later twin behind. All of those ask the place where it is.
    """

    def __init__(self, place: SubplotSpec) -> None:
        super().__init__(place.get_gridspec(), place.num1, place.num2)
        # Both are (left, bottom, right, top), in shares of the figure.
        self._insets = np.zeros(4)
        self._cell_when_fitted = np.zeros(4)

    def get_position(self, figure: Any) -> Bbox:
        cell = super().get_position(figure).extents
        insets = self._insets
        if self.get_topmost_subplotspec() is self:  # tight_layout sees no other place
            # An edge that the user has laid out anew is back in line with its neighbours.
            insets = np.where(cell == self._cell_when_fitted, insets, 0)
        return Bbox.from_extents(*(cell + _INWARDS * insets))

    def fit(self, figure: Any, reach: Array) -> None:
        """Give way to labels that reach this far, (4,), where the space outside is too small."""
        cell: Any = super().get_position(figure)
        figure_size = text.size_of(figure)
        free = np.minimum(
            _free_space(figure, cell, self.get_gridspec()),
            _free_space(figure, cell, self.get_topmost_subplotspec().get_gridspec()),
        )
        lacking = np.maximum(reach.reshape(2, 2) / figure_size - free, 0)  # (2 ends, x and y)
        spare = (1 - _LEAST_KEPT) * cell.size
        self._insets = (lacking / np.maximum(1, lacking.sum(axis=0) / spare)).ravel()
        self._cell_when_fitted = cell.extents


def claim_place(ax: Axes) -> InsetPlace | None:
    """Let an Axes shrink within its place, unless a layout engine or the user positions it."""
    figure: Any = ax.figure
    engine, place = figure.get_layout_engine(), ax.get_subplotspec()
    # A call of tight_layout() leaves such a placeholder behind.
    is_placeholder = isinstance(engine, PlaceHolderLayoutEngine) and engine.adjust_compatible
    if place is None or not (engine is None or is_placeholder):
        return None
    if not np.allclose(ax.get_position(original=True), place.get_position(figure)):
        return None
    if not isinstance(place, InsetPlace):
        place = InsetPlace(place)
        ax.set_subplotspec(place)
    return place


def keep_labels_clear(ax: Axes, *, above: float = 0.0, place: InsetPlace | None = None) -> None:
    """Shrink an Axes as far as its labels need, in a figure without a layout. Nothing else moves.

    ``above`` is the height of a legend. ``place`` was claimed before a colour bar took part of it.
    """
    colour_bars = _colour_bars(ax) if place else []
    place = place or claim_place(ax)
    if place is None:
        return
    reach = _reach(ax, [*ax.child_axes, *colour_bars], above)
    place.fit(ax.figure, np.where(_edges_in_line(ax), 0, reach))
    for each in [ax, *colour_bars]:  # setting its place anew moves it there
        each.set_subplotspec(each.get_subplotspec())  # type: ignore[arg-type]


def _edges_in_line(ax: Axes) -> list[bool]:
    """Find the edges that must stay, since values are read across to an Axes on the same scale."""
    linked = {*ax.get_shared_x_axes().get_siblings(ax), *ax.get_shared_y_axes().get_siblings(ax)}
    others = [other.bbox for other in linked if other is not ax]
    in_a_column = any(np.allclose(box.intervalx, ax.bbox.intervalx) for box in others)
    in_a_row = any(np.allclose(box.intervaly, ax.bbox.intervaly) for box in others)
    return [in_a_column, in_a_row, in_a_column, in_a_row]


def _free_space(figure: Any, cell: Any, grid: GridSpecBase) -> Array:
    """Measure the space for labels around a cell, in shares of the figure: (2 ends, x and y).

    It reaches to the figure's edge, or is part of a gap in the grid. A gap is first for the usual
    labels, left of an Axes and below it, so that neighbours need not know of each other.
    """
    bottoms, tops, lefts, rights = grid.get_grid_positions(figure)
    usual = np.array([_USUAL_LEFT, _USUAL_BOTTOM]) / text.size_of(figure)
    free = np.array([cell.min, 1 - cell.max])
    for along, (starts, ends) in enumerate([(lefts, rights), (bottoms, tops)]):
        gaps_before = cell.min[along] - ends[ends < cell.min[along] + 1e-9]
        gaps_after = starts[starts > cell.max[along] - 1e-9] - cell.max[along]
        if len(gaps_before):
            free[0, along] = min(gaps_before.min(), usual[along])
        if len(gaps_after):
            free[1, along] = max(gaps_after.min() - usual[along], 0)
    return free


def _colour_bars(ax: Axes) -> list[Axes]:
    return [each.colorbar.ax for each in ax.collections if each.colorbar is not None]


def _reach(ax: Any, attached: Sequence[Any], above: float) -> Array:
    """Measure how far labels reach beyond an Axes: (left, bottom, right, top)."""
    left, bottom, right, top = _depth(ax.yaxis), _depth(ax.xaxis), 0.0, 0.0
    if isinstance(ax.yaxis.get_major_locator(), FixedLocator):
        right = _CAPTION
    if ax.yaxis.get_label_position() == "right":  # the user has put it there
        left, right = 0.0, left
    for other in attached:
        if other.yaxis.get_label_position() == "right":
            right = max(right, _depth(other.yaxis))
        elif other.xaxis.get_label_position() == "top":
            top = max(top, _depth(other.xaxis))
    return np.array([left, bottom, right, top + above])


def _depth(axis: Any) -> float:
    """Measure how far an axis' tick labels and its own label reach out of the Axes."""
    own_label = text.height(axis.get_label_text(), axis.label.get_size())
    return tick_depth(axis) + (own_label + _LABEL_PAD if own_label else 0.0)


def tick_depth(axis: Any) -> float:
    """Measure how far an axis' ticks and their labels reach out of the Axes."""
    tick = axis.majorTicks[0]
    labels = axis.get_major_formatter().format_ticks(axis.get_majorticklocs())
    if not (tick.label1.get_visible() or tick.label2.get_visible()):
        labels = []
    lies_along = (axis.axis_name == "x") == (tick.label1.get_rotation() == 0)
    measure = text.height if lies_along else text.width
    deepest = max((measure(label, tick.label1.get_size()) for label in labels), default=0.0)
    return _TICK_AND_PAD + deepest
