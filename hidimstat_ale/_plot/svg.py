"""A figure as SVG to put inside an HTML page."""

import io
import itertools
import re
import threading
from collections.abc import Callable
from typing import Any

import matplotlib.style
from matplotlib.backends.backend_mixed import MixedModeRenderer
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.figure import Figure

from hidimstat_ale._plot.text import measurable

_POINTS_PER_INCH = 72
_SETTINGS = {
    "svg.fonttype": "none",  # text stays text
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])
_STYLE_LOCK = threading.Lock()  # matplotlib has one style for all threads


class _Renderer(RendererSVG):
    """The browser finds a font for each letter, so one that matplotlib lacks is no fault."""

    def get_text_width_height_descent(self, s: str, prop: Any, ismath: Any) -> Any:
        return super().get_text_width_height_descent(measurable(s), prop, ismath)  # type: ignore[no-untyped-call]


def to_svg(draw: Callable[[Figure], None], size: tuple[float, float], name: str) -> str:
    """Let ``draw`` fill a figure of this size in inches. Its ids start with ``name``."""
    buffer = io.StringIO()
    width, height = (_POINTS_PER_INCH * inches for inches in size)
    with _STYLE_LOCK, matplotlib.style.context(["default", _SETTINGS]):
        figure = Figure(size, dpi=_POINTS_PER_INCH)
        draw(figure)
        vectors: Any = _Renderer(width, height, buffer, metadata=_NO_METADATA)  # type: ignore[no-untyped-call]
        figure.draw(MixedModeRenderer(figure, *size, _POINTS_PER_INCH, vectors))  # type: ignore[arg-type]
        vectors.finalize()
    return _inline(buffer.getvalue(), name)


def _inline(document: str, name: str) -> str:
    # A style sheet inside inline SVG would apply to the whole page.
    svg = re.sub(r"<style.*?</style>", "", document[document.index("<svg") :], flags=re.DOTALL)
    svg = re.sub(r'<g id="QuadMesh[^"]*"', '<g shape-rendering="crispEdges"', svg)  # no seams
    svg = re.sub(r'<g id="[^"]*"', "<g", svg)

    # Matplotlib's ids are random. Count them instead, within tags only: all else is the user's.
    numbers: dict[str, int] = {}
    counter = itertools.count()

    def renamed(reference: re.Match[str]) -> str:
        return f"{reference[1]}{name}-{numbers.setdefault(reference[2], next(counter))}"

    def tidied(tag: re.Match[str]) -> str:
        return re.sub(r'( id="|href="#|url\(#)(\w+)', renamed, " ".join(tag[0].split()))

    return re.sub(r"<[^>]*>", tidied, svg)
