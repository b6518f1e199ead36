"""One result, as a figure of its own or in the user's Axes."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from hidimstat_ale._panels import View, choose_baseline, observed_panel
from hidimstat_ale._plot import arguments
from hidimstat_ale._plot.grid import Item, Options, items_of, plot_grid
from hidimstat_ale._plot.layout import Size
from hidimstat_ale._plot.panel import Drawn, add_mean_axis
from hidimstat_ale._results.effects import Curve, Surface
from hidimstat_ale._results.metadata import ObservedAlong
from hidimstat_ale._types import Array


def plot_curve(
    curve: Curve,
    ax: Axes | None,
    line_kw: Mapping[str, Any],
    figsize: Size | None = None,
    prediction_level: bool | None = None,
    folds: bool = False,
    p_values: bool = False,
) -> Array:
    """Return the Axes: the strip in a figure of ours, the curve's, and that of observed means."""
    arguments.check_place(ax, figsize)
    arguments.check_line_style(line_kw)
    arguments.check_folds(folds, has_folds=bool(curve.folds))
    style = dict(line_kw)
    label = style.pop("label", None)
    view = View(baseline=choose_baseline([curve], prediction_level), folds=folds)
    options = Options(
        figsize=figsize, label=label, styles={"effect": style}, matches_features=False
    )
    is_empty = ax is None or not (ax.lines or ax.containers)
    axes, _ = plot_grid(items_of([curve], p_values=p_values), ax, view, options)

    main = axes[0, 0]
    drawn = Drawn.on(main)
    assert drawn is not None
    # Beside observed means or other lines, a second axis would be read for those.
    if is_empty and drawn.first.mean and drawn.means is None:
        add_mean_axis(main, drawn)
    strip = [drawn.strip] if ax is None else []
    return np.array([*strip, main, *([drawn.means] if curve.details.observed else [])])


def plot_observed(
    along: ObservedAlong, ax: Axes | None, label: str | None, figsize: Size | None
) -> Array:
    """Draw the means along a column that the model does not take, and return their one Axes."""
    options = Options(figsize=figsize, label=label, matches_features=False)
    axes, _ = plot_grid([Item(partial(observed_panel, along), along.feature)], ax, View(), options)
    return axes[0]


def plot_surface(
    surface: Surface, ax: Axes | None, mesh_kw: Mapping[str, Any], figsize: Size | None = None
) -> Array:
    """Return two by two Axes for each output: the top strip and a blank, the mesh and its strip."""
    arguments.check_place(ax, figsize)
    arguments.check_mesh_style(mesh_kw)
    n_outputs = len(surface.outputs)
    if ax is not None and n_outputs > 1:
        raise ValueError(
            f"One ax has room for one surface, but there are {n_outputs} outputs. "
            f"Choose one, as with target={surface.outputs[0]!r}, or leave ax out."
        )
    n_cols = 2 if n_outputs == 4 else 3
    options = Options(n_cols=n_cols, figsize=figsize, mesh_kw=mesh_kw, matches_features=False)
    meshes, _ = plot_grid(items_of([surface]), ax, View(), options)
    if ax is not None:
        return np.array([ax])
    blank = meshes[0, 0].inset_axes((1, 1, 0.01, 0.01), visible=False)
    axes = np.full(np.multiply(meshes.shape, 2), blank)
    for (row, column), mesh in np.ndenumerate(meshes):
        if mesh is not None:
            top, right = mesh.child_axes[:2]
            axes[2 * row : 2 * row + 2, 2 * column : 2 * column + 2] = [[top, blank], [mesh, right]]
    return axes
