"""Draw a surface's cells, with both distributions and a colour bar."""

from collections.abc import Mapping
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import LogNorm, Normalize
from matplotlib.patches import Rectangle

from hidimstat_ale._panels import Mesh
from hidimstat_ale._panels.tables import as_ratios
from hidimstat_ale._plot import strips, text, ticks

_DIVERGING = "RdBu_r"
_EMPTY = "0.68"
_FADED = 0.25


def draw_mesh(ax: Axes, mesh: Mesh, limit: float, given: Mapping[str, Any]) -> QuadMesh:
    """Draw the cells, in place of an earlier surface. Their colours reach to ``limit``."""
    for earlier in [each for each in ax.collections if isinstance(each, QuadMesh)]:
        if earlier.colorbar is not None:
            earlier.colorbar.remove()
        earlier.remove()
    for earlier_strip in [each for each in ax.child_axes if each.get_label() == "margin"]:
        earlier_strip.remove()

    style = _colours(mesh, limit or 1.0, given)
    if mesh.is_faded.any():
        style["alpha"] = np.where(mesh.is_faded, _FADED, 1.0).T * style.get("alpha", 1.0)
        # On a dark ground, faded cells would look stronger than the others.
        ax.add_artist(Rectangle((0, 0), 1, 1, transform=ax.transAxes, color="white", zorder=0.9))
    cells = np.ma.masked_invalid(as_ratios(mesh.cells) if mesh.is_ratio else mesh.cells)
    edges = [
        ticks.on_axis(scale, each) for scale, each in zip(mesh.scales, mesh.edges, strict=True)
    ]
    ax.grid(False)
    drawn = ax.pcolormesh(*edges, cells.T, **style)

    for name, scale, ends in zip("xy", mesh.scales, edges, strict=True):
        axis = getattr(ax, f"{name}axis")
        if scale.is_log:
            ax.set(**{f"{name}scale": "log"})
        ax.set(**{f"{name}lim": ends[[-1, 0] if scale.as_rows else [0, -1]]})
        ticks.set_ticks(axis, scale)
        text.set_label(axis, scale.label, share=0.8 if name == "x" else 1.1)
        strip = strips.add_strip(axis, scale, counts=False)
        strip.set_label("margin")
        strips.fill_strip(strip, axis, scale, counts=False)
    if not mesh.largest:
        box = {"facecolor": ax.get_facecolor(), "edgecolor": "none", "boxstyle": "round"}
        centred = {"ha": "center", "va": "center", "color": text.ink(ax)}
        text.remark(ax, "no interaction", (0.5, 0.5), (0, 0), bbox=box, **centred)
    return drawn


def remarks_on(mesh: Mesh) -> list[str]:
    marked = {"grey: no data": np.isnan(mesh.cells), "faded: may be chance": mesh.is_faded}
    return [remark for remark, where in marked.items() if where.any()]


def add_colour_bar(cells: QuadMesh, label: str, remarks: list[str], *, is_flat: bool) -> Axes:
    ax: Any = cells.axes
    # Constrained layout knows of the strip. Without it, the bar must step over the strip.
    strip = 0 if ax.figure.get_constrained_layout() else 3.4 * text.small(ax)
    width, height = text.points_along(ax.xaxis), text.points_along(ax.yaxis)
    aspect = max(height / (1.1 * text.small(ax)), 10)
    bar = ax.figure.colorbar(cells, ax=ax, pad=min((2 + strip) / width, 0.3), aspect=aspect)
    bar.outline.set_linewidth(0.5)
    size = float(ax.yaxis.label.get_fontsize())
    bar.ax.tick_params(labelsize=ax.xaxis.label.get_fontsize() * 0.9)
    if is_flat:
        bar.set_ticks([float(isinstance(cells.norm, LogNorm))])
    if type(cells.norm) in (Normalize, LogNorm):
        bar.ax.yaxis.isDefault_majfmt = True  # it is the colour bar's own, not the user's
        bar.ax.yaxis.isDefault_majloc = not is_flat
        ticks.number_ticks(bar.ax.yaxis)
    lines = [label, f"({'; '.join(remarks)})"] if remarks else [label]
    words = "\n".join(text.fitted(line, 1.2 * height, size) for line in lines)
    bar.set_label(words, fontsize=size, color=text.ink(ax), **text.literal(ax, words))
    return bar.ax


def _colours(mesh: Mesh, limit: float, given: Mapping[str, Any]) -> dict[str, Any]:
    """Give the arguments of pcolormesh, with no effect in the middle of the colours."""
    style = {"cmap": _DIVERGING, **given}
    if "norm" not in style:
        ends = np.array([-limit, limit])
        low, high = as_ratios(ends) if mesh.is_ratio else ends
        norm = LogNorm if mesh.is_ratio else Normalize
        style["norm"] = norm(style.pop("vmin", low), style.pop("vmax", high))
    colours = mpl.colormaps.get_cmap(style["cmap"])
    if n_steps := style.pop("levels", None):
        colours = colours.resampled(n_steps | 1)  # an odd number has a step for no effect
    return style | {"cmap": colours.with_extremes(bad=_EMPTY)}
