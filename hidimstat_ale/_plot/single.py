"""One effect, as a figure of its own or in the user's Axes."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hidimstat_ale._plot.categorical import CategoricalPanel, height_if_sideways
from hidimstat_ale._plot.continuous import ContinuousPanel
from hidimstat_ale._plot.legend import Legend
from hidimstat_ale._plot.panel import Panel
from hidimstat_ale._plot.surface import draw_surface, extra_inches
from hidimstat_ale._results.effects import Curve, Surface
from hidimstat_ale._types import Array


def check_axes(ax: Any) -> None:
    if not isinstance(ax, Axes | None):
        raise TypeError(f"ax must be one matplotlib Axes, got {type(ax).__name__}.")


@contextmanager
def new_figure(width: float, height: float) -> Iterator[Figure]:
    """Make a pyplot figure, and leave no empty one behind after an error."""
    figure = plt.figure(figsize=(width, height), layout="constrained")
    try:
        yield figure
    except Exception:
        plt.close(figure)
        raise


def new_panel(
    ax: Axes, curve: Curve, legend: Legend, strip: Axes | None = None, sideways: bool | None = None
) -> Panel:
    if curve.kind == "continuous":
        return ContinuousPanel(ax, curve, legend, strip)
    if sideways is None:
        sideways = height_if_sideways(curve, ax.bbox.width / ax.figure.dpi) > 0
    return CategoricalPanel(ax, curve, legend, strip, sideways=sideways)


def plot_curve(curve: Curve, ax: Axes | None, line_kw: Mapping[str, Any]) -> Array:
    if ax is not None:
        _draw_curve(Panel.on(ax) or new_panel(ax, curve, Legend()), curve, line_kw)
        return np.array([ax])
    height = height_if_sideways(curve, 4.6)
    with new_figure(6.4, max(3.2, height + 1.5) if height else 4.4) as figure:
        if height:
            main, strip = figure.subplots(1, 2, sharey=True, width_ratios=[5, 1])
        else:
            strip, main = figure.subplots(2, 1, sharex=True, height_ratios=[1, 6.5])
        _tighten(figure, [strip])
        _draw_curve(
            new_panel(main, curve, Legend(most_inside=3), strip, height > 0), curve, line_kw
        )
    return np.array([strip, main])


def _draw_curve(panel: Panel, curve: Curve, line_kw: Mapping[str, Any]) -> None:
    is_first = Panel.on(panel.ax) is None
    style = dict(line_kw)
    panel.legend.start_layer(style.pop("label", None))
    panel.add(curve, style)
    if is_first:
        panel.add_prediction_axis(curve)
    if style.get("legend", True):
        panel.legend.draw(panel.ax)


def plot_surface(surface: Surface, ax: Axes | None, mesh_kw: Mapping[str, Any]) -> Array:
    n_outputs = len(surface.outputs)
    if ax is not None:
        if n_outputs > 1:
            raise ValueError(
                f"One ax has room for one surface, but there are {n_outputs} outputs. "
                f"Choose one, as with target={surface.outputs[0]!r}, or leave ax out."
            )
        draw_surface(ax, surface, 0, mesh_kw)
        return np.array([ax])
    columns = 2 if n_outputs == 4 else min(n_outputs, 3)
    rows = -(-n_outputs // columns)
    wider, taller = extra_inches(surface, 3.4)
    size = (6.2, 4.8) if n_outputs == 1 else (5.2, 4.0)
    with new_figure(columns * (size[0] + wider), rows * (size[1] + taller)) as figure:
        axes: Array = figure.subplots(
            2 * rows, 2 * columns, width_ratios=[8, 1] * columns, height_ratios=[1, 8] * rows
        )
        meshes = axes[1::2, ::2].ravel()[:n_outputs].tolist()
        _tighten(figure, [each for each in axes.flat if each not in meshes])
        for output, mesh in enumerate(meshes):
            row, column = (2 * at for at in divmod(output, columns))
            top, right = axes[row, column], axes[row + 1, column + 1]
            top.sharex(mesh)
            right.sharey(mesh)
            draw_surface(mesh, surface, output, mesh_kw, (top, right))
    return axes


def _tighten(figure: Figure, strips: list[Axes]) -> None:
    figure.set_layout_engine("constrained", hspace=0, wspace=0)
    for strip in strips:
        strip.set_axis_off()
