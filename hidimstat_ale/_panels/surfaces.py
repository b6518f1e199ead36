"""A surface as cells, between two scales."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from hidimstat_ale._panels import scales
from hidimstat_ale._panels.distributions import counts_at, histogram
from hidimstat_ale._panels.tables import Layout, Mesh, Room, Scale, View, as_objects
from hidimstat_ale._reading import names
from hidimstat_ale._results.effects import Curve, Surface
from hidimstat_ale._types import Array

_SLICES = 8  # of a feature's only bin, in which the mean of the edges would hide everything
_COLOUR_BAR = 7  # its width with its labels, in the units of Room


def surface_mesh(
    surface: Surface, view: View | None = None, curves: Mapping[str, Curve] | None = None
) -> Mesh:
    """Tabulate one output. A feature gets a log axis where its curve, among ``curves``, does."""
    view = view or View()
    output, context = view.output or 0, surface.details.context
    values = surface.values[..., output]
    cells = _per_cell(surface, values)
    counts = surface.counts
    for side in (0, 1):
        counts = np.repeat(counts, cells.shape[side] // counts.shape[side], axis=side)

    is_faded = np.zeros(cells.shape, dtype=bool)
    if np.abs(values).max() <= context.noise[output]:
        cells = np.zeros(cells.shape)
    elif context.uncertainty != "data" and surface.lower is not None and surface.upper is not None:
        # The band of a fixed model says nothing about the data.
        lower, upper = (_per_cell(surface, b[..., output]) for b in (surface.lower, surface.upper))
        is_faded = (lower <= 0) & (upper >= 0) & (counts > 0)

    sides = []
    for side, feature in enumerate(surface.features):
        if surface.kinds[side] == "categorical":
            weights = counts.sum(axis=1 - side)
            squares = (counts * cells**2).sum(axis=1 - side) / np.where(weights > 0, weights, 1)
            sides.append(_levels(surface, side, scales.by_priority(weights, squares), view.room))
        else:
            curve = (curves or {}).get(feature)
            is_log = view.log and curve is not None and scales.spans_magnitudes(curve)
            sides.append(_bins(surface, side, is_log=is_log))
    (x_scale, x_edges, columns), (y_scale, y_edges, rows) = sides

    if context.link is None:
        label = f"Interaction effect on {names.response_name(surface)}"
    else:
        ratio = names.effect_label(surface)
        label = f"Interaction: {ratio[0].lower()}{ratio[1:]}"
    return Mesh(
        scales=(x_scale, y_scale),
        edges=(x_edges, y_edges),
        cells=np.where(counts > 0, cells, np.nan)[np.ix_(columns, rows)],
        is_faded=is_faded[np.ix_(columns, rows)],
        label=label,
        title=names.output_name(surface, output) if len(surface.outputs) > 1 else "",
        is_ratio=context.link is not None,
        note=context.no_band_note,
    )


def _per_cell(surface: Surface, values: Array) -> Array:
    """Go from grid points to cells: a bin shows the mean of its two edges."""
    for side in (0, 1):
        if surface.kinds[side] == "continuous":
            edges = np.moveaxis(values, side, 0)
            if len(edges) == 2:
                edges = np.linspace(edges[0], edges[1], _SLICES + 1)
            values = np.moveaxis((edges[:-1] + edges[1:]) / 2, 0, side)
    return values


def _bins(surface: Surface, side: int, *, is_log: bool) -> tuple[Scale, Array, Array]:
    """Give a continuous side's scale, the edges of its cells, and their positions."""
    grid = surface.grids[side]
    blank = scales.blank_scale(surface.features[side], surface.details.context)
    scale = scales.number_scale(blank, [grid])
    bars = histogram(scale, surface.details.margins[side], grid)
    edges = scale.place(grid) if len(grid) > 2 else np.linspace(*scale.span, _SLICES + 1)
    scale = replace(scale, is_log=is_log and edges[0] > 0, distributions=(bars,))
    return scale, edges, np.arange(len(edges) - 1)


def _levels(surface: Surface, side: int, priority: Array, room: Room) -> tuple[Scale, Array, Array]:
    """Give a categorical side's scale, the edges of its cells, and the positions of those drawn."""
    context, grid = surface.details.context, surface.grids[side]
    margin, levels = surface.details.margins[side], as_objects(grid)
    blank = scales.blank_scale(surface.features[side], context)
    texts = names.own_level_names(context.words, blank.feature, grid)
    room = replace(room, width=room.width - _COLOUR_BAR)
    layout: Layout = "rows"
    if margin.is_ordered and scales.lie_at_values(blank, context, grid):
        layout, room = "sparse", replace(room, most_levels=len(grid))
    elif side == 0:
        layout = scales.choose_layout(texts, room, keeps_order=True)
        layout = "upright" if layout == "rows" else layout
    by_level = dict(zip(levels, texts, strict=True))
    scale = scales.named_scale(blank, by_level, [*levels[priority]], layout, room, has_others=False)
    x = scale.place(grid)
    shown = np.flatnonzero(~np.isnan(x))
    edges = [scale.span[0]]
    for middle in x[shown]:  # a name of several lines has a wider cell
        edges.append(2 * middle - edges[-1])
    bars = counts_at(scale, grid[shown], margin.heights[shown], 0)
    return replace(scale, distributions=(bars,)), np.array(edges), shown
