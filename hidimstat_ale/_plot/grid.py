"""Many effects as a grid of panels."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from hidimstat_ale._plot.categorical import height_if_sideways
from hidimstat_ale._plot.legend import Legend
from hidimstat_ale._plot.panel import Panel
from hidimstat_ale._plot.single import new_figure, new_panel
from hidimstat_ale._plot.surface import draw_surface, extra_inches
from hidimstat_ale._results.effects import Curve, Surface
from hidimstat_ale._types import Array

PANEL_SIZE = (3.9, 2.9)
_PLOT_WIDTH = 3.0  # of a panel, less its labels


class Item(NamedTuple):
    """What one panel shows."""

    effect: Curve | Surface
    output: int = 0

    @property
    def height(self) -> float:
        if isinstance(self.effect, Surface):
            return PANEL_SIZE[1] + extra_inches(self.effect, 2.0)[1]
        return max(PANEL_SIZE[1], height_if_sideways(self.effect, _PLOT_WIDTH) + 0.8)


class Style(NamedTuple):
    label: str | None
    line_kw: Mapping[str, Any]
    mesh_kw: Mapping[str, Any]


def plot_grid(
    effects: Sequence[Curve | Surface], ax: Any, n_cols: int, style: Style
) -> tuple[Array, Array]:
    """Return the Axes and each one's first line, as arrays with None where there is none."""
    items = [
        Item(effect, output)
        for effect in effects
        for output in range(len(effect.outputs) if isinstance(effect, Surface) else 1)
    ]
    n_cols = min(n_cols, len(items))
    heights = [
        max(i.height for i in items[at : at + n_cols]) for at in range(0, len(items), n_cols)
    ]
    with grid_of_axes(ax, len(items), n_cols, heights) as axes:
        return axes, draw_items(items, axes, style, is_own_figure=ax is None)


@contextmanager
def grid_of_axes(ax: Any, count: int, n_cols: int, heights: Sequence[float]) -> Iterator[Array]:
    """Provide Axes for the panels: in a new figure, in the place of one Axes, or as given."""
    if ax is None:
        with new_figure(PANEL_SIZE[0] * n_cols, sum(heights)) as figure:
            yield subdivide(figure, None, count, n_cols, heights)
    elif not isinstance(ax, Axes):
        yield given_axes(ax, count)
    elif count == 1:
        yield np.array([[ax]])
    else:
        yield subdivide(ax.figure, ax, count, n_cols, heights)


def subdivide(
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
    spacing = {} if figure.get_constrained_layout() else {"wspace": 0.45, "hspace": 0.45}
    layout = divide(len(heights), n_cols, height_ratios=heights, **spacing)
    axes = np.full((len(heights), n_cols), None)
    for at in range(count):
        axes.flat[at] = figure.add_subplot(layout[at])
    return axes


def given_axes(ax: Any, count: int) -> Array:
    axes = np.asarray(ax, dtype=object)
    if not all(isinstance(each, Axes | None) for each in axes.flat):
        raise TypeError(f"ax must be a matplotlib Axes or an array of them, got {ax!r:.60}.")
    if (found := sum(each is not None for each in axes.flat)) < count:
        raise ValueError(f"ax holds {found} Axes, too few for {count} panels.")
    return axes


def draw_items(items: Sequence[Item], axes: Array, style: Style, *, is_own_figure: bool) -> Array:
    places = _match(items, axes)
    earlier = [panel for ax in axes.flat if ax is not None and (panel := Panel.on(ax))]
    legend = earlier[0].legend if earlier else Legend(0) if is_own_figure else Legend()
    legend.start_layer(style.label)
    lines, panels = np.full(axes.shape, None), {}
    for (effect, output), at in zip(items, places, strict=True):
        ax = axes.flat[at]
        if isinstance(effect, Surface):
            draw_surface(ax, effect, output, style.mesh_kw)
            continue
        sideways = height_if_sideways(effect, _PLOT_WIDTH) > 0 if is_own_figure else None
        panels[at] = Panel.on(ax) or new_panel(ax, effect, legend, None, sideways)
        panels[at].legend = legend
        lines.flat[at] = panels[at].add(effect, style.line_kw)
    if panels:
        share_extent([*earlier, *panels.values()])
        legend.draw(panels[min(panels)].ax)
    for at, panel in panels.items():
        left = panels.get(at - 1) if axes.ndim == 2 and at % axes.shape[1] else None
        if left and not (left.sideways or panel.sideways):
            panel.ax.set_ylabel("")
    return lines


def share_extent(panels: Sequence[Panel]) -> None:
    lows, highs = zip(*(panel.extent for panel in panels), strict=True)
    for panel in panels:
        panel.cover((min(lows), max(highs)))


def _match(items: Sequence[Item], axes: Array) -> list[int]:
    """Send a curve to the panel that shows its feature already: two models rank theirs apart."""
    free = {at: Panel.on(ax) for at, ax in enumerate(axes.flat) if ax is not None}
    places = []
    for effect, _ in items:
        name = effect.feature if isinstance(effect, Curve) else None
        same = [at for at, panel in free.items() if panel and panel.feature == name]
        unused = [at for at, panel in free.items() if panel is None]
        if not (same or unused):
            raise ValueError(
                f"ax has no panel for {name or 'a surface'!r}: all of its Axes show other features."
            )
        places.append((same or unused)[0])
        del free[places[-1]]
    return places
