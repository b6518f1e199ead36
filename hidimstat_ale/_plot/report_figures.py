"""The figures on a report's cards, as SVG to put inside an HTML page.

Those of a kind have one size, and each its own scale. The ``draw_`` functions fit the Axes that
they get, so give that its final size first.
"""

import io
import itertools
import re
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_mixed import MixedModeRenderer
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.figure import Figure
from matplotlib.text import Text

from hidimstat_ale._plot.curve_plot import ObservedPanel
from hidimstat_ale._plot.layout import keep_labels_clear, tick_depth
from hidimstat_ale._plot.level_ticks import level_labels
from hidimstat_ale._plot.panel import Panel
from hidimstat_ale._plot.series import Legend, Styles, View
from hidimstat_ale._plot.surface_plot import draw_surface
from hidimstat_ale._plot.text import LINE_HEIGHT, measurable
from hidimstat_ale._results.effects import Curve, Surface, transposed

_MOST_LEVELS = 16  # whose names can be read on a card
_MOST_ORDERED_LEVELS = 30  # a gap in an order is worse than small print
_CURVE_SIZE = (4.6, 3.3)  # inches
_SURFACE_SIZE = (5.6, 3.6)
_LEFT, _BOTTOM, _RIGHT, _TOP = 0.8, 0.55, 0.15, 0.12  # inches around the Axes

_WIDE_RATIO = 50
_CROWDED = 0.2  # the share of a linear axis into which half of the rows are squeezed

_POINTS_PER_INCH = 72
_TICK = 3.5  # points
_BASELINE = 0.76  # of a line's height, from its top
_FONTS = "'DejaVu Sans', Verdana, Arial, sans-serif"
_SETTINGS = {
    "svg.fonttype": "none",  # text stays text
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])
_STYLE_LOCK = threading.Lock()  # matplotlib has one style for all threads


def effect_figure(
    curve: Curve,
    name: str,
    *,
    output: int | None,
    groups: bool,
    regions: bool,
    is_moved_alone: bool = False,
) -> str:
    view = View(
        groups=groups,
        regions=regions,
        pdp=curve.pdp is not None,  # ICE lines go only with their PDP
        folds=not (groups or regions or curve.details.ice),
        notes_no_band=False,
        is_moved_alone=is_moved_alone,
        output=output,
        log_x=_card_is_log(curve),
        max_levels=_most_levels(curve),
    )
    return _figure(lambda ax: draw_with_tails(ax, curve, view), name)


def observed_figure(curve: Curve, name: str, *, output: int | None) -> str:
    """Draw a curve's observed and predicted means, of all rows. With a log link, on a log axis."""
    means = curve.details.observed
    assert means is not None
    are_positive = not (np.array([means.lower, means.observed, means.predicted]) <= 0).any()
    view = View(
        log_means=curve.details.context.link == "log" and are_positive,
        groups=False,
        output=output,
        log_x=_card_is_log(curve),
        max_levels=_most_levels(curve),
    )
    return _figure(lambda ax: ObservedPanel(ax, curve, view).add(curve, None), name)


def surface_figure(surface: Surface, name: str, *, output: int, curves: Mapping[str, Curve]) -> str:
    """Draw a surface, with a log axis where the feature's own curve has one."""
    if _longest_level(surface, 0) > _longest_level(surface, 1):  # names read best as rows
        surface = transposed(surface)
    first, second = (
        feature in curves and spans_magnitudes(curves[feature]) for feature in surface.features
    )

    def fill(ax: Axes) -> None:
        draw_surface(ax, surface, output, log_axes=(first, second), max_levels=_MOST_LEVELS)

    return _figure(fill, name, _SURFACE_SIZE)


def overlay_figure(curves: Mapping[str, Curve | None], name: str, *, output: int) -> str:
    """Lay curves over each other. A model with none is None, so that the others keep their look."""
    drawn = list(filter(None, curves.values()))
    view = View(
        groups=False,
        regions=False,
        pdp=False,
        notes_no_band=False,
        output=output,
        log_x=all(spans_magnitudes(curve) for curve in drawn),
        max_levels=min(_most_levels(curve) for curve in drawn),
    )
    return _figure(lambda ax: draw_layers(ax, list(curves.items()), view), name)


def draw_with_tails(ax: Axes, curve: Curve, view: View) -> None:
    """Draw one curve. A large tail is drawn too, where other figures note that there is one."""
    if curve.details.tail is not None:
        curve = curve.details.tail.whole
    draw_layers(ax, [(None, curve)], view)


def draw_layers(ax: Axes, layers: Sequence[tuple[str | None, Curve | None]], view: View) -> None:
    """Lay labelled curves of one feature over each other as they are. None skips a pen."""
    first = next(curve for _, curve in layers if curve is not None)
    legend = Legend(above="axes")
    panel = Panel(ax, first, view, legend)
    for label, curve in layers:
        legend.start_layer(label)
        if curve is None:
            legend.pen(())
        else:
            panel.add(curve, Styles())
    legend.draw(ax, from_right=panel.side.sideways)
    keep_labels_clear(ax, above=legend.height)
    panel.cover(panel.extent)  # in a smaller Axes, the counts take a larger share


def spans_magnitudes(curve: Curve, *, with_tails: bool = False) -> bool:
    """Tell whether a feature is positive, and so skewed that a log axis shows it better."""
    if curve.kind != "continuous" or curve.grid.dtype.kind not in "iuf":
        return False
    knots = curve.details.margin.knots
    values = (knots.values if with_tails and knots is not None else curve.grid).astype(float)
    low, high = values[0], values[-1]
    median = float(curve.grid[len(curve.grid) // 2])  # the grid is one of quantiles
    return bool(low > 0 and high >= _WIDE_RATIO * low and median - low < _CROWDED * (high - low))


def _card_is_log(curve: Curve) -> bool:
    """Choose one scale for all panels of a card, by the widest range that any of them shows."""
    details = curve.details
    return spans_magnitudes(curve, with_tails=bool(details.tail or details.observed))


def _longest_level(surface: Surface, side: int) -> int:
    if surface.kinds[side] == "continuous":
        return 0
    return max(map(len, level_labels(surface, surface.features[side], surface.grids[side])))


def _most_levels(curve: Curve) -> int:
    return _MOST_ORDERED_LEVELS if curve.details.margin.is_ordered else _MOST_LEVELS


def _figure(
    fill: Callable[[Axes], None], name: str, size: tuple[float, float] = _CURVE_SIZE
) -> str:
    """Place the Axes by hand: a layout engine would draw everything twice."""
    width, height = size

    def add_axes(figure: Figure) -> None:
        figure.subplots_adjust(
            left=_LEFT / width,
            bottom=_BOTTOM / height,
            right=1 - _RIGHT / width,
            top=1 - _TOP / height,
        )
        fill(figure.subplots())

    return _to_svg(add_axes, size, name)


class _Renderer(RendererSVG):
    """The browser finds a font for each letter, so one that matplotlib lacks is no fault."""

    def get_text_width_height_descent(self, s: str, prop: Any, ismath: Any) -> Any:
        return super().get_text_width_height_descent(measurable(s), prop, ismath)  # type: ignore[no-untyped-call]


def _to_svg(draw: Callable[[Figure], None], size: tuple[float, float], name: str) -> str:
    """Let ``draw`` fill a figure of this size in inches. Its ids start with ``name``."""
    buffer = io.StringIO()
    width, height = (_POINTS_PER_INCH * inches for inches in size)
    with _STYLE_LOCK, matplotlib.style.context(["default", _SETTINGS]):
        figure = Figure(size, dpi=_POINTS_PER_INCH)
        draw(figure)
        vectors: Any = _Renderer(width, height, buffer, metadata=_NO_METADATA)  # type: ignore[no-untyped-call]
        axes = [figure.axes[0].xaxis, figure.axes[0].yaxis]  # any other Axes is a colour bar
        for axis in axes:
            axis.set_visible(False)
        figure.draw(MixedModeRenderer(figure, *size, _POINTS_PER_INCH, vectors))  # type: ignore[arg-type]
        for axis in axes:
            _write_axis(axis, vectors.writer)
        vectors.finalize()
    return _inline(buffer.getvalue(), name)


def _write_axis(axis: Any, writer: Any) -> None:
    """Write an axis as SVG. Matplotlib's artists for each tick would take half of the time."""
    ax, is_x = axis.axes, axis.axis_name == "x"
    places = np.asarray(axis.get_majorticklocs(), dtype=float)
    labels = axis.get_major_formatter().format_ticks(places)
    scale = axis.get_transform().transform
    first, last = scale(np.array(axis.get_view_interval()))
    shares = (scale(places) - first) / (last - first)
    left, bottom = ax.bbox.x0, ax.figure.bbox.height - ax.bbox.y0  # SVG counts from the top

    def point(share: float, outside: float) -> tuple[float, float]:
        if is_x:
            return left + share * ax.bbox.width, bottom + outside
        return left - outside, bottom - share * ax.bbox.height

    writer.start("g", attrib={"font-family": _FONTS})
    style = axis.majorTicks[0].label1
    for share, label in zip(shares, labels, strict=True):
        if -1e-9 <= share <= 1 + 1e-9:
            mark = "M {:.2f} {:.2f} L {:.2f} {:.2f}".format(*point(share, 0), *point(share, _TICK))
            writer.element("path", attrib={"d": mark, "stroke": "#000", "stroke-width": "0.8"})
            align = "below" if is_x and not style.get_rotation() else "left"
            _write_text(writer, label, point(share, 2 * _TICK), style, align)
    beyond_ticks = point(0.5, tick_depth(axis) + 1)
    _write_text(
        writer, axis.get_label_text(), beyond_ticks, axis.label, "below" if is_x else "above"
    )
    writer.end("g")


def _write_text(writer: Any, words: str, at: tuple[float, float], style: Text, side: str) -> None:
    """Write lines with the size and angle of ``style``. ``side`` turns with that angle."""
    lines, size = words.splitlines(), float(style.get_fontsize())
    top = {"below": 0, "left": -len(lines) / 2, "above": -len(lines)}[side]  # in lines
    for number, line in enumerate(lines):
        attributes = {
            "transform": f"translate({at[0]:.2f} {at[1]:.2f}) rotate({-style.get_rotation():zg})",
            "y": f"{size * LINE_HEIGHT * (top + number + _BASELINE):.2f}",
            "font-size": f"{size:g}",
            "text-anchor": "end" if side == "left" else "middle",
        }
        writer.element("text", line, attrib=attributes)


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
