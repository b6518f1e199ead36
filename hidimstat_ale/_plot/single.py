"""One effect, as a figure of its own or in the user's Axes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hidimstat_ale._plot.categorical import height_if_sideways
from hidimstat_ale._plot.figures import new_figure, split
from hidimstat_ale._plot.legend import Legend
from hidimstat_ale._plot.observed import ObservedPanel
from hidimstat_ale._plot.panel import Panel
from hidimstat_ale._plot.prediction_axis import PredictionAxis, has_one_level
from hidimstat_ale._plot.room import grow_for_labels, keep_labels_clear
from hidimstat_ale._plot.series import View
from hidimstat_ale._plot.surface import draw_surface, extra_inches
from hidimstat_ale._results.effects import Curve, Surface
from hidimstat_ale._types import Array


def plot_curve(curve: Curve, ax: Axes | None, line_kw: Mapping[str, Any]) -> Array:
    """Return the Axes: the strip if there is one, the curve's, and that of observed means."""
    has_observed = curve.details.observed is not None
    if ax is not None:
        panel = Panel.on(ax)
        beside = split(ax) if has_observed and not (panel and panel.observed) else None
        panel = panel or Panel(ax, curve, View(), Legend())
        _draw_curve(panel, curve, line_kw, beside)
        return np.array([ax, panel.observed.side.ax] if has_observed else [ax])

    height = height_if_sideways(curve, 4.2)
    size = (11.0 if has_observed else 6.4, max(3.2, height + 1.3) if height else 4.4)
    with new_figure(*size) as figure:
        strip, main, beside = _curve_axes(figure, sideways=height > 0, with_observed=has_observed)
        legend = Legend(above="figure", most_inside=0 if curve.regions else 3)
        if has_observed and height:
            legend = Legend(above="axes", most_inside=0 if curve.regions else 3)
        panel = Panel(main, curve, View(may_grow=True), legend, strip, height > 0)
        _draw_curve(panel, curve, line_kw, beside)
        if panel.prediction_axis is not None and not height:
            panel.prediction_axis.add_twin()
        grow_for_labels(figure, np.array([[main, beside]]))
    return np.array([strip, main, beside] if has_observed else [strip, main])


def _curve_axes(
    figure: Figure, *, sideways: bool, with_observed: bool
) -> tuple[Axes, Axes, Axes | None]:
    """Make the strip, the main Axes, and one for observed means."""
    figure.subplotpars.update(hspace=0.02, wspace=0.02)
    if sideways:
        widths = [5, 1, 5] if with_observed else [5, 1]
        layout = figure.add_gridspec(1, len(widths), width_ratios=widths)
        main = figure.add_subplot(layout[0])
        strip = figure.add_subplot(layout[1], sharey=main)
    else:
        widths = [1, 1] if with_observed else [1]
        layout = figure.add_gridspec(2, len(widths), height_ratios=[1, 6.5], wspace=None)
        strip = figure.add_subplot(layout[0, 0])
        main = figure.add_subplot(layout[1, 0], sharex=strip)
    _tighten(figure, [strip])
    return strip, main, figure.add_subplot(layout[:, -1]) if with_observed else None


def _draw_curve(
    panel: Panel, curve: Curve, line_kw: Mapping[str, Any], beside: Axes | None
) -> None:
    """Draw a curve as one more layer. ``beside`` is a new Axes for observed means."""
    is_first = Panel.on(panel.ax) is None
    style = dict(line_kw)
    label = style.pop("label", None)
    panel.legend.start_layer(label)
    panel.add(curve, style)
    # Beside observed means or another library's lines, a second axis would be read for those.
    is_alone = is_first and not panel.has_foreign_lines and curve.details.observed is None
    if is_alone and has_one_level(curve):
        panel.prediction_axis = PredictionAxis(panel.ax, curve, sideways=panel.side.sideways)
    if style.get("legend", True):
        panel.legend.draw(panel.ax, from_right=panel.side.sideways)
    keep_labels_clear(panel.ax)
    add_observed(panel, curve, label, beside)


def add_observed(panel: Panel, curve: Curve, label: str | None, new_ax: Axes | None) -> None:
    """Draw a curve's observed means, if it has any, in a new Axes or over earlier ones."""
    if new_ax is not None:
        panel.observed = ObservedPanel(new_ax, curve, panel.view, panel.side)
    if curve.details.observed is not None:
        panel.observed.add(curve, label)
        keep_labels_clear(panel.observed.side.ax, above=panel.observed.legend.height)


def plot_surface(surface: Surface, ax: Axes | None, mesh_kw: Mapping[str, Any]) -> Array:
    n_outputs = len(surface.outputs)
    if ax is not None:
        if n_outputs > 1:
            raise ValueError(
                f"One ax has room for one surface, but there are {n_outputs} outputs. "
                f"Choose one, as with target={surface.outputs[0]!r}, or leave ax out."
            )
        draw_surface(ax, surface, 0, mesh_kw=mesh_kw)
        return np.array([ax])
    columns = 2 if n_outputs == 4 else min(n_outputs, 3)
    rows = -(-n_outputs // columns)
    wider, taller = extra_inches(surface, 3.4)
    size = (5.3, 4.8) if n_outputs == 1 else (4.3, 4.0)
    with new_figure(columns * (size[0] + wider), rows * (size[1] + taller)) as figure:
        figure.subplotpars.update(hspace=0.05, wspace=0.2)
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
            draw_surface(mesh, surface, output, mesh_kw=mesh_kw, strips=(top, right), may_grow=True)
        grow_for_labels(figure, axes[1::2, ::2])
    return axes


def _tighten(figure: Figure, strips: list[Axes]) -> None:
    figure.set_layout_engine("constrained", hspace=0, wspace=0)
    for strip in strips:
        strip.set_axis_off()
