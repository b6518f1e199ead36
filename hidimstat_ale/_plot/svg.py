"""Panels as SVG to put inside an HTML page."""

import io
import re
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure

from hidimstat_ale._plot.figures import PANEL_SIZE
from hidimstat_ale._plot.grid import GridOptions, Item, draw_items
from hidimstat_ale._plot.panel import Panel, share_extent

# Text stays text for the browser's fonts, and the same figure gives the same bytes.
_SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "ale", "font.size": 9.5}
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])


def render(items: Sequence[Item]) -> list[str]:
    """Draw each item as a figure of its own, so that a page can reflow them."""
    with matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        axes = [
            Figure((PANEL_SIZE[0], item.height), layout="constrained").subplots() for item in items
        ]
        for item, ax in zip(items, axes, strict=True):
            draw_items([item], np.array([ax]), GridOptions(regions=False), is_own_figure=True)
        if panels := [panel for panel in map(Panel.on, axes) if panel]:
            share_extent(panels)
        return [_inline(ax.figure) for ax in axes]


def _inline(figure: Any) -> str:
    buffer = io.StringIO()
    figure.savefig(buffer, format="svg", metadata=_NO_METADATA)
    document = buffer.getvalue()
    # A style sheet inside inline SVG would apply to the whole page; group ids would repeat.
    svg = re.sub(r"<style.*?</style>", "", document[document.index("<svg") :], flags=re.DOTALL)
    svg = re.sub(r'<g id="QuadMesh[^"]*"', '<g shape-rendering="crispEdges"', svg)  # no seams
    return re.sub(r'<g id="[^"]*"', "<g", svg)
