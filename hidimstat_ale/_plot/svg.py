"""A table as SVG, to put inside an HTML page. Its look does not follow the user's style."""

import io
import re
import threading
import warnings
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.colors import TABLEAU_COLORS
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from hidimstat_ale._panels import Mesh, Panel, Room, View
from hidimstat_ale._plot import layout, text
from hidimstat_ale._plot.grid import CUT_NOTE, write_under_figure
from hidimstat_ale._plot.legend import Key, Layer, draw_legend
from hidimstat_ale._plot.mesh import add_colour_bar, draw_mesh, remarks_on
from hidimstat_ale._plot.panel import cover, draw_panel

_SIZE = (4.6, 3.5)  # inches
_MESH_SIZE = (5.6, 3.8)
_TYPE = 9.5  # points
_FONT = "DejaVu Sans"
_BROWSER_FONTS = f"'{_FONT}', Verdana, Arial, sans-serif"
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])
_LOCK = threading.Lock()  # the one setting that only rcParams can make, and the warning filters

_UNIT = text.small_for(_TYPE) / 72
CARD = View(tails=True, log=True, room=Room(_SIZE[0] / _UNIT, _SIZE[1] / _UNIT - 2))


def to_svg(table: Panel | Mesh, name: str) -> str:
    """Draw a table that was made for ``CARD``. The ids of its elements start with ``name``."""
    size = _SIZE if isinstance(table, Panel) else _MESH_SIZE
    figure = Figure(size, dpi=72, facecolor="white", edgecolor="white", layout="constrained")
    FigureCanvasSVG(figure)
    ax = figure.subplots()
    _make_plain(ax)
    ax.xaxis.label.set_fontfamily(_FONT)  # all our text takes it from there
    if isinstance(table, Panel):
        ax.spines[["top", "right"]].set_visible(False)
        key = Key(ax, "figure", list(TABLEAU_COLORS.values()), layers=[Layer()])
        draw_panel(ax, table, key)
        write_under_figure(ax, [CUT_NOTE] if cover([ax]) else [])
        draw_legend(key)
    else:
        cells = draw_mesh(ax, table, table.largest, {})
        bar = add_colour_bar(cells, table.label, remarks_on(table), is_flat=not table.largest)
        _make_plain(bar)
        ax.set_title(table.title, size=_TYPE, pad=2, color="black", **text.literal(ax, table.title))
    return _inline(_saved(figure), name)


def _make_plain(ax: Axes) -> None:
    """Undo what styles commonly set. A style's own context would act on every thread."""
    ax.set(facecolor="white", axisbelow=True, xmargin=0.05, ymargin=0.05)
    ax.grid(False, which="both")
    ax.minorticks_off()
    ax.spines[:].set(color="black", linewidth=0.8)
    ax.tick_params(colors="black", direction="out", width=0.8, labelfontfamily=_FONT)
    for axis in (ax.xaxis, ax.yaxis):
        axis.label.set(color="black", fontweight="normal")
    layout.set_type(ax, _TYPE)


def _saved(figure: Figure) -> str:
    buffer = io.StringIO()
    with _LOCK, warnings.catch_warnings():
        # The browser finds a font for each letter, so one that matplotlib lacks is no fault.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        users_own, mpl.rcParams["svg.fonttype"] = mpl.rcParams["svg.fonttype"], "none"
        try:
            # Left to savefig, the layout would cost a whole drawing more.
            ConstrainedLayoutEngine().execute(figure)
            figure.set_layout_engine("none")
            whole: Any = figure.bbox_inches if mpl.rcParams["savefig.bbox"] else None
            plain: dict[str, Any] = {"facecolor": "white", "edgecolor": "white", "dpi": 144}
            figure.savefig(buffer, format="svg", metadata=_NO_METADATA, bbox_inches=whole, **plain)
        finally:
            mpl.rcParams["svg.fonttype"] = users_own
    return buffer.getvalue()


def _inline(document: str, name: str) -> str:
    # A style sheet inside inline SVG would apply to the whole page.
    svg = re.sub(r"<style.*?</style>", "", document[document.index("<svg") :], flags=re.DOTALL)
    svg = re.sub(r'<g id="QuadMesh[^"]*"', '<g shape-rendering="crispEdges"', svg)  # no seams
    svg = re.sub(r'<g id="[^"]*"', "<g", svg)

    # Matplotlib's ids are random. Count them instead, within tags only: all else is the user's.
    numbers: dict[str, int] = {}

    def renamed(reference: re.Match[str]) -> str:
        return f"{reference[1]}{name}-{numbers.setdefault(reference[2], len(numbers))}"

    def tidied(tag: re.Match[str]) -> str:
        words = " ".join(tag[0].split()).replace(f"'{_FONT}'", _BROWSER_FONTS)
        return re.sub(r'( id="|href="#|url\(#)(\w+)', renamed, words)

    return re.sub(r"<[^>]*>", tidied, svg)
