"""One output of a surface as a mesh, with both marginal distributions and a colour bar."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh

from hidimstat_ale._plot import margins, text
from hidimstat_ale._results.effects import Surface
from hidimstat_ale._results.wording import response_name
from hidimstat_ale._types import Array

DIVERGING = "RdBu_r"
_EMPTY = "0.68"
_STRIP = 0.1  # the share of the Axes for a distribution drawn inside it


class _Side(NamedTuple):
    edges: Array
    slots: Array  # the bins or levels that are drawn


def draw_surface(
    ax: Axes,
    surface: Surface,
    output: int,
    mesh_kw: Mapping[str, Any],
    strips: tuple[Axes, Axes] | None = None,
) -> None:
    for earlier in ax.collections:
        if isinstance(earlier, QuadMesh) and earlier.colorbar is not None:
            earlier.colorbar.remove()
    x, y = (_draw_side(ax, surface, side, strips[side] if strips else None) for side in (0, 1))
    cells = surface.values[..., output]
    for kind in surface.kinds:  # a bin shows the mean of its edges
        cells = (cells if kind == "categorical" else (cells[:-1] + cells[1:]) / 2).T
    cells = np.ma.masked_array(cells, surface.empty)[np.ix_(x.slots, y.slots)]
    is_flat = np.abs(surface.values[..., output]).max() <= surface.details.context.noise[output]
    limit = 1.0 if is_flat else np.abs(cells.filled(0)).max() or 1.0

    style = {
        "cmap": DIVERGING,
        **({} if "norm" in mesh_kw else {"vmin": -limit, "vmax": limit}),
        **mesh_kw,
    }
    style["cmap"] = mpl.colormaps.get_cmap(style["cmap"]).with_extremes(bad=_EMPTY)
    ax.grid(False)
    mesh = ax.pcolormesh(x.edges, y.edges, (cells * (not is_flat)).T, **style)
    for side, set_limits in ((x, ax.set_xlim), (y, ax.set_ylim)):
        low, high = side.edges[[0, -1]]
        set_limits(low, high if strips else low + (high - low) / (1 - _STRIP))

    room: Any = {"ax": strips[1], "fraction": 0.4} if strips else {"ax": ax, "pad": 0.03}
    bar = ax.figure.colorbar(mesh, aspect=25, **room)
    bar.outline.set_linewidth(0.5)
    label = text.wrap(f"Interaction effect on {response_name(surface, output)}", 34)
    bar.set_label(label + "\n(grey: no data)" * bool(np.ma.is_masked(cells)), **text.literal(label))
    if is_flat:
        bar.set_ticks([0])
        box = {"facecolor": ax.get_facecolor(), "edgecolor": "none", "boxstyle": "round"}
        ax.text(
            0.5, 0.5, "no interaction", transform=ax.transAxes, ha="center", va="center", bbox=box
        )


def _draw_side(ax: Axes, surface: Surface, side: int, strip: Axes | None) -> _Side:
    feature, grid, margin = (
        surface.features[side],
        surface.grids[side],
        surface.details.margins[side],
    )
    axis = (ax.xaxis, ax.yaxis)[side]
    placement: dict[str, Any] = {"sideways": side == 1}
    if strip is None:
        placement |= {"base": 1 - _STRIP, "size": 0.85 * _STRIP}
    if surface.kinds[side] == "continuous":
        scale = margins.Scale(feature, grid)
        edges = scale.positions(grid)
        scale.set_ticks(axis)
        if strip is None:
            margins.end_ticks_at(axis, 1.001 - _STRIP)
        text.set_label(axis, scale.label)
        margins.draw_bars(
            strip or ax, margins.histogram_edges(margin, edges), margin.heights, **placement
        )
        return _Side(edges, np.arange(len(edges) - 1))
    shown, label = margins.commonest_levels(feature, margin)
    labels = margins.tick_labels(grid[shown])
    inches = 0.8 * ax.bbox.size[side] / ax.figure.dpi
    style = text.literal(labels)
    if side == 1 or not text.fit_side_by_side(labels, inches):
        style |= {"size": text.size_to_stack(labels, inches), "rotation": 0 if side else 90}
    axis.set_ticks(range(len(shown)), labels, **style)
    text.set_label(axis, label)
    margins.draw_level_bars(strip or ax, margin.heights[shown], **placement)
    return _Side(np.arange(len(shown) + 1) - 0.5, shown)


def extra_inches(surface: Surface, width: float) -> tuple[float, float]:
    """Give the width and height that a surface's level labels need beyond the usual."""
    extra = [0.0, 0.0]
    for side in (0, 1):
        if surface.kinds[side] == "categorical":
            shown, _ = margins.commonest_levels("", surface.details.margins[side])
            labels = margins.tick_labels(surface.grids[side][shown])
            extra[side] += max(0.0, 0.16 * text.lines_needed(labels) - 2.4)
            if side == 1 or not text.fit_side_by_side(labels, width):
                extra[1 - side] += 0.075 * min(26, max(map(len, labels)))
    return extra[0], extra[1]
