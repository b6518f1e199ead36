"""A surface: for each output a mesh, with both marginal distributions and a colour bar."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import LogNorm

from hidimstat_ale._plot import level_ticks, text, ticks
from hidimstat_ale._plot.arguments import check_mesh_style, check_place
from hidimstat_ale._plot.feature_axis import BarPlace, Histograms, draw_level_bars
from hidimstat_ale._plot.layout import (
    Size,
    attach_strips,
    claim_place,
    grow_for_labels,
    keep_labels_clear,
    new_figure,
)
from hidimstat_ale._plot.series import on_axis
from hidimstat_ale._plot.ticks import FeatureUnits
from hidimstat_ale._results import wording
from hidimstat_ale._results.effects import Surface
from hidimstat_ale._types import Array

DIVERGING = "RdBu_r"
_EMPTY = "0.68"
_FADED = 0.25
_SLICES = 8  # of an axis that has only one bin
_STRIP = 0.1  # the share of the Axes for a distribution drawn inside it


def plot_surface(
    surface: Surface, ax: Axes | None, mesh_kw: Mapping[str, Any], figsize: Size | None = None
) -> Array:
    check_place(ax, figsize)
    check_mesh_style(mesh_kw)
    n_outputs = len(surface.outputs)
    if ax is not None:
        if n_outputs > 1:
            raise ValueError(
                f"One ax has room for one surface, but there are {n_outputs} outputs. "
                f"Choose one, as with target={surface.outputs[0]!r}, or leave ax out."
            )
        draw_surface(ax, surface, 0, mesh_kw=mesh_kw, notes_no_band=True)
        return np.array([ax])
    columns = 2 if n_outputs == 4 else min(n_outputs, 3)
    rows = -(-n_outputs // columns)
    wider, taller = extra_inches(surface, 3.4)
    size = (5.3, 4.8) if n_outputs == 1 else (4.3, 4.0)
    with new_figure(columns * (size[0] + wider), rows * (size[1] + taller), figsize) as figure:
        figure.subplotpars.update(hspace=0.05, wspace=0.2)
        axes: Array = figure.subplots(
            2 * rows, 2 * columns, width_ratios=[8, 1] * columns, height_ratios=[1, 8] * rows
        )
        meshes = axes[1::2, ::2].ravel()[:n_outputs].tolist()
        attach_strips(figure, [each for each in axes.flat if each not in meshes])
        for output, mesh in enumerate(meshes):
            row, column = (2 * at for at in divmod(output, columns))
            top, right = axes[row, column], axes[row + 1, column + 1]
            top.sharex(mesh)
            right.sharey(mesh)
            draw_surface(
                mesh,
                surface,
                output,
                mesh_kw=mesh_kw,
                strips=(top, right),
                may_grow=figsize is None,
                notes_no_band=output == 0,
            )
        grow_for_labels(figure, axes[1::2, ::2])
    return axes


def draw_surface(
    ax: Axes,
    surface: Surface,
    output: int = 0,
    *,
    log_axes: tuple[bool, bool] = (False, False),
    max_levels: int = level_ticks.MAX_LEVELS_DRAWN,
    mesh_kw: Mapping[str, Any] | None = None,
    strips: tuple[Axes, Axes] | None = None,
    may_grow: bool = False,
    notes_no_band: bool = False,
) -> None:
    """Draw the mesh. Without ``strips``, the distributions go inside the Axes."""
    for earlier in ax.collections:
        if isinstance(earlier, QuadMesh) and earlier.colorbar is not None:
            earlier.colorbar.remove()
    surface = _sliced(surface)
    sides = [
        _Side(ax, surface, output, side, strips[side] if strips else None, max_levels)
        for side in (0, 1)
    ]
    shown = np.ix_(sides[0].slots, sides[1].slots)
    empty = surface.empty[shown]
    cells = _per_cell(surface, surface.values[..., output])[shown]
    is_flat = np.abs(surface.values[..., output]).max() <= surface.details.context.noise[output]
    if is_flat:
        cells = np.zeros_like(cells)

    style = _colours(surface, np.abs(cells[~empty]).max(initial=0) or 1.0, mesh_kw or {})
    faded = _holds_zero(surface, output)[shown] & ~empty & (not is_flat)
    if faded.any():
        style["alpha"] = np.where(faded, _FADED, 1.0).T * style.get("alpha", 1.0)
    ax.grid(False)
    values = np.ma.masked_array(on_axis(surface, cells), empty)
    mesh = ax.pcolormesh(sides[0].edges, sides[1].edges, values.T, **style)
    for side, is_log in zip(sides, log_axes, strict=True):
        side.draw(is_log=is_log, may_grow=may_grow)

    place = claim_place(ax)
    placement: Any = {"ax": strips[1], "fraction": 0.4} if strips else {"ax": ax, "pad": 0.03}
    bar = ax.figure.colorbar(mesh, aspect=25, **placement)
    bar.outline.set_linewidth(0.5)
    marked = {"grey: no data": empty, "faded: may be chance": faded}
    notes = [note for note, where in marked.items() if where.any()]
    if notes_no_band and (no_band := surface.details.context.no_band_note):
        notes.append(no_band)
    _label_colour_bar(bar, surface, output, notes)
    if is_flat:
        bar.set_ticks(on_axis(surface, np.zeros(1)).tolist())
        box = {"facecolor": ax.get_facecolor(), "edgecolor": "none", "boxstyle": "round"}
        ax.text(
            0.5, 0.5, "no interaction", transform=ax.transAxes, ha="center", va="center", bbox=box
        )
    keep_labels_clear(ax, place=place)


def _sliced(surface: Surface) -> Surface:
    """Interpolate across a feature's only bin: the mean of its edges would hide everything."""
    shares = np.linspace(0, 1, _SLICES + 1)
    for side in (0, 1):
        if surface.kinds[side] == "categorical" or len(surface.grids[side]) > 2:
            continue
        changes: dict[str, Any] = {"counts": np.repeat(surface.counts / _SLICES, _SLICES, side)}
        for name in ("values", "lower", "upper"):
            if (at_edges := getattr(surface, name)) is not None:
                low, high = np.moveaxis(at_edges, side, 0)
                changes[name] = np.stack([low + share * (high - low) for share in shares], side)
        surface = replace(surface, **changes)
    return surface


def _per_cell(surface: Surface, at_points: Array) -> Array:
    """Go from grid points to cells: a bin shows the mean of its two edges."""
    if surface.kinds[0] == "continuous":
        at_points = (at_points[:-1] + at_points[1:]) / 2
    if surface.kinds[1] == "continuous":
        at_points = (at_points[:, :-1] + at_points[:, 1:]) / 2
    return at_points


def _holds_zero(surface: Surface, output: int) -> Array:
    """Find the cells whose band holds zero. One of a fixed model says nothing of the data."""
    includes_learning = surface.details.context.uncertainty in ("refit", "folds")
    if not includes_learning or surface.lower is None or surface.upper is None:
        return np.zeros(surface.counts.shape, dtype=bool)
    lower = _per_cell(surface, surface.lower[..., output])
    upper = _per_cell(surface, surface.upper[..., output])
    return (lower <= 0) & (upper >= 0)


def _colours(surface: Surface, limit: float, mesh_kw: Mapping[str, Any]) -> dict[str, Any]:
    """Give the arguments of pcolormesh, with no effect in the middle of the colours."""
    low, high = on_axis(surface, np.array([-limit, limit]))
    style = {"cmap": DIVERGING, **mesh_kw}
    if "norm" not in style:
        style = {"vmin": low, "vmax": high, **style}
        if surface.details.context.link is not None:
            style["norm"] = LogNorm(style.pop("vmin"), style.pop("vmax"))
    colours = mpl.colormaps.get_cmap(style["cmap"])
    if n_steps := style.pop("levels", None):
        colours = colours.resampled(n_steps | 1)  # an odd number has a step for no effect
    style["cmap"] = colours.with_extremes(bad=_EMPTY)
    return style


def _label_colour_bar(bar: Any, surface: Surface, output: int, notes: list[str]) -> None:
    if surface.details.context.link is None:
        label = f"Interaction effect on {wording.response_name(surface, output)}"
    else:
        ratio = wording.effect_label(surface, output)
        label = f"Interaction: {ratio[0].lower()}{ratio[1:]}"
    axis = bar.ax.xaxis if bar.orientation == "horizontal" else bar.ax.yaxis
    _, figure_height = text.size_of(axis.figure)
    # It may overhang the bar, but not the figure.
    max_width = min(max(text.length(axis), 170), 2 / 3 * figure_height)
    size = axis.label.get_size()
    lines = [label, f"({'; '.join(notes)})"] if notes else [label]
    wrapped = "\n".join(text.wrap_to(line, max_width, size) for line in lines)
    bar.set_label(wrapped, **text.literal(label))
    if type(bar.norm) in (mpl.colors.Normalize, LogNorm):
        axis.isDefault_majloc = axis.isDefault_majfmt = True  # they are the colour bar's own
        ticks.fit_numbers(axis)


def _shown_levels(surface: Surface, output: int, side: int, most: int) -> Array:
    weights = surface.counts.sum(axis=1 - side)
    squares = surface.counts * _per_cell(surface, surface.values[..., output]) ** 2
    mean_squares = squares.sum(axis=1 - side) / np.where(weights > 0, weights, 1)
    return level_ticks.levels_that_matter(weights, mean_squares, most)


class _Side:
    """One of a surface's two features: the bins or levels that are drawn, and their edges."""

    def __init__(
        self, ax: Axes, surface: Surface, output: int, side: int, strip: Axes | None, most: int
    ) -> None:
        self._axis: Any = (ax.xaxis, ax.yaxis)[side]
        self._name = wording.feature_name(surface, surface.features[side])
        self._grid = surface.grids[side]
        self._names = partial(level_ticks.level_labels, surface, surface.features[side])
        self._margin = surface.details.margins[side]
        self._share = 1.0 if strip else 1 - _STRIP  # of the axis, for the mesh
        self._place = BarPlace(strip or ax, 0.9, sideways=side == 1)
        if strip is None:
            # A gap keeps the grey bars apart from the grey of empty cells.
            self._place = self._place._replace(base=1 - 0.85 * _STRIP, size=0.75 * _STRIP)
        self._units = None
        if surface.kinds[side] == "continuous":
            self._units = FeatureUnits(self._name, self._grid)
            self.edges = self._units.positions(self._grid)
            if len(self.edges) == 2:
                self.edges = np.linspace(self.edges[0], self.edges[1], _SLICES + 1)
            self.slots = np.arange(len(self.edges) - 1)
        else:
            fitting = level_ticks.most_that_fit(
                self._axis, list(self._grid), self._names(self._grid)
            )
            most = min(most, fitting)
            self.slots = _shown_levels(surface, output, side, most)
            self.edges = np.arange(len(self.slots) + 1) - 0.5

    def draw(self, *, is_log: bool, may_grow: bool) -> None:
        """Set the limits, ticks and label, and draw the distribution."""
        axis, name = self._axis, self._axis.axis_name
        low, high = self.edges[[0, -1]]
        if is_log:
            axis.axes.set(**{f"{name}scale": "log"})
        if axis.get_scale() == "log" and low > 0:
            high = low * (high / low) ** (1 / self._share)
        elif self._share < 1:
            high = low + (high - low) / self._share
        axis.axes.set(**{f"{name}lim": (low, high)})

        if self._units is not None:
            self._units.set_ticks(axis, ticks.TickRange(stop=self._share + 0.001))
            Histograms(self._place, self._units).add(self._margin, self._grid, {})
            label = self._units.label
        else:
            may_skip = len(self.slots) == len(self._grid) and self._margin.is_ordered
            may_skip &= level_ticks.are_numbers(self._grid)
            names = self._names(self._grid[self.slots])
            level_ticks.set_level_ticks(axis, names, may_skip=may_skip, may_grow=may_grow)
            heights = self._margin.heights[self.slots]
            draw_level_bars(self._place, np.arange(len(heights)), heights, heights.max())
            label = level_ticks.admit_omissions(self._name, len(self.slots), len(self._grid))
        if not axis.get_label_text() or axis.label.get_gid() == "ours":
            text.set_label(axis, label)
            axis.label.set_gid("ours")


def extra_inches(surface: Surface, width: float) -> tuple[float, float]:
    """Give the width and height that a mesh needs beyond the usual, to label its levels."""
    extra = [0.0, 0.0]
    size = text.font_size("xtick.labelsize")
    for side in (0, 1):
        if surface.kinds[side] == "categorical":
            shown = _shown_levels(surface, 0, side, level_ticks.MAX_LEVELS_DRAWN)
            names = level_ticks.level_labels(
                surface, surface.features[side], surface.grids[side][shown]
            )
            if side == 0 and level_ticks.fit_in_a_row(names, 72 * width, 0.8 * size):
                continue
            extra[side] += max(0.0, level_ticks.length_to_stack(names) / 72 - 2.2)
    return extra[0], extra[1]
