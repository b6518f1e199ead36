"""What lies beside an Axes, outside the data's area: distributions, counts and missing values.

Each is an inset Axes, which constrained layout makes room for. Lengths are in points.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba
from matplotlib.patches import StepPatch
from matplotlib.transforms import Affine2D, ScaledTranslation, Transform, blended_transform_factory

from hidimstat_ale._panels import Scale
from hidimstat_ale._panels.tables import Distribution
from hidimstat_ale._panels.wrapping import LETTER, LINE
from hidimstat_ale._plot import text, ticks
from hidimstat_ale._text import count
from hidimstat_ale._types import Array

_GAP = 1.5
_DEPTH = (1.6, 3.2)  # the least and the most of a strip, in units of the small type
_MISSING_WIDTH = 2.4  # likewise
_LOWEST_BAR = 0.07  # as a share of the highest: a few rows must still show


def beside(ax: Axes, side: str, gap: float, depth: float) -> Axes:
    """Add an Axes on top ("x") or on the right ("y"). Its depth stays if the figure is resized."""
    in_points = Affine2D().scale(1 / 72) + ax.figure.dpi_scale_trans
    from_corner = in_points + ScaledTranslation(1, 1, ax.transAxes)  # type: ignore[arg-type]
    if side == "x":
        frame = blended_transform_factory(ax.transAxes, from_corner)
        inset = ax.inset_axes((0, gap, 1, depth), transform=frame, sharex=ax)
    else:
        frame = blended_transform_factory(from_corner, ax.transAxes)
        inset = ax.inset_axes((gap, 0, depth, 1), transform=frame, sharey=ax)
    inset.set_axis_off()
    return inset


def shifted(ax: Axes, transform: Transform, side: str, points: float) -> Transform:
    """Move marks along the feature's axis on the page only, so that their numbers stay true."""
    x, y = (points / 72, 0.0) if side == "x" else (0.0, -points / 72)
    return transform + ScaledTranslation(x, y, ax.figure.dpi_scale_trans) if points else transform


def spacing(axis: Any, scale: Scale, x: Array) -> float:
    """Guess the least distance between two of these positions."""
    gaps = np.diff(np.unique(x))
    length = np.ptp(scale.span) + (0 if scale.names or not len(gaps) else gaps.min())
    return float(text.points_along(axis) * (gaps.min() / length if len(gaps) else 1))


def _has_counts(axis: Any, scale: Scale) -> bool:
    """Tell whether there is room to write the number of rows at each level."""
    if not scale.places or len(scale.distributions) > 1:
        return False
    bars = scale.distributions[0]
    longest = max(len(count(weight)) for weight in bars.weights)
    needed = LETTER * (longest + 0.5) * text.small(axis.axes)
    return axis.axis_name == "y" or spacing(axis, scale, bars.x) >= needed


def depth_of(axis: Any, scale: Scale, *, counts: bool = True) -> float:
    """Give how far a strip reaches from its Axes."""
    size = text.small(axis.axes)
    across = text.points_along(axis.axes.yaxis if axis.axis_name == "x" else axis.axes.xaxis)
    usual = float(np.clip(0.08 * across, *np.multiply(_DEPTH, size)))
    if not (counts and _has_counts(axis, scale)):
        return _GAP + usual
    if axis.axis_name == "x":
        return _GAP + usual + 0.5 * size
    longest = max(len(count(weight)) for weight in scale.distributions[0].weights)
    return _GAP + max(usual, size * (LETTER * max(longest, len(scale.amount)) + 0.5))


def add_strip(axis: Any, scale: Scale, *, counts: bool = True) -> Axes:
    return beside(axis.axes, axis.axis_name, _GAP, depth_of(axis, scale, counts=counts) - _GAP)


def fill_strip(
    strip: Axes, axis: Any, scale: Scale, colours: Sequence[Any] = (), *, counts: bool = True
) -> None:
    """Draw the distributions anew. One is grey; several take the ``colours`` of their models."""
    ax, side = axis.axes, axis.axis_name
    for artist in [*strip.patches, *strip.collections, *strip.texts]:
        artist.remove()
    frame = strip.get_xaxis_transform() if side == "x" else strip.get_yaxis_transform()
    is_alone = len(scale.distributions) == 1
    colours = [text.ink(ax)] if is_alone else colours
    counts = counts and _has_counts(axis, scale)
    top = 1.0  # of the highest bar, as a share of the strip
    if counts and side == "x":
        top -= (0.1 + LINE) * text.small(ax) / depth_of(axis, scale)

    for is_log in (False, True):
        versions = [bars.for_log or bars if is_log else bars for bars in scale.distributions]
        heights = _heights(versions, scale, is_log=is_log)
        for lane, (bars, height, colour) in enumerate(zip(versions, heights, colours, strict=True)):
            x = ticks.on_axis(scale, bars.x)
            if bars.is_histogram:
                patch = _Histogram(height, x, axis, is_log=is_log)
                patch.set(transform=frame, facecolor=to_rgba(colour, 0.27 if is_alone else 0.15))
                patch.set(edgecolor=colour, linewidth=0 if is_alone else 0.8)
                strip.add_artist(patch)
            elif not is_log:
                width = np.clip(0.7 * spacing(axis, scale, bars.x), 2, 3.5 * text.small(ax))
                width /= len(versions)
                at = shifted(ax, frame, side, width * (lane - (len(versions) - 1) / 2))
                ends = np.array([[x, 0 * x], [x, top * height]]).transpose(2, 0, 1)
                alpha = 0.6 if not is_alone else 0.15 if counts and side == "y" else 0.27
                lines = LineCollection(list(ends if side == "x" else ends[..., ::-1]), transform=at)
                lines.set(color=to_rgba(colour, alpha), linewidth=width, capstyle="butt")
                strip.add_collection(lines, autolim=False)
    if counts:
        _write_counts(strip, ax, side, scale, frame, top)
    if side == "y" and counts:
        _write(strip, ax, scale.amount, (1, 1), (0, 2), ha="right", va="bottom")
    elif side == "x" and (counts or scale.amount != "rows"):
        _write(strip, ax, scale.amount, (0, 0), (-2, 0.3 * text.small(ax)), ha="right", va="bottom")


def _heights(distributions: Sequence[Distribution], scale: Scale, *, is_log: bool) -> list[Array]:
    """Give heights from 0 to 1. A histogram's area is its share of the rows, on either axis."""
    heights = []
    for bars in distributions:
        shares = bars.weights / (bars.weights.sum() or 1)
        if bars.is_histogram:
            widths = np.diff(np.log(bars.x) if is_log and bars.x[0] > 0 else bars.x)
            shares = np.divide(shares, widths, out=np.zeros(len(widths)), where=widths > 0)
        heights.append(shares)
    scaled = []
    for bars, height in zip(distributions, heights, strict=True):
        alike = [
            h
            for b, h in zip(distributions, heights, strict=True)
            if b.is_histogram == bars.is_histogram
        ]
        height = height / (max(each.max() for each in alike) or 1)
        has_rows = bars.weights > (0.5 if scale.amount == "rows" else 0)
        scaled.append(np.where(has_rows, np.maximum(height, _LOWEST_BAR), height))
    return scaled


class _Histogram(StepPatch):
    """Bars that show only while the axis has the kind of scale that they were made for."""

    def __init__(self, heights: Array, edges: Array, axis: Any, *, is_log: bool) -> None:
        is_x = axis.axis_name == "x"
        super().__init__(heights, edges, orientation="vertical" if is_x else "horizontal")
        self._along, self._is_for_log = axis, is_log

    def get_visible(self) -> bool:
        return super().get_visible() and (self._along.get_scale() == "log") == self._is_for_log


def _write_counts(
    strip: Axes, ax: Axes, side: str, scale: Scale, frame: Transform, top: float
) -> None:
    (bars,) = scale.distributions
    for x, weight in zip(ticks.on_axis(scale, bars.x), bars.weights, strict=True):
        if side == "x":
            at = (x, top * weight / bars.weights.max())
            _write(strip, ax, count(weight), at, (0, 1), xycoords=frame, ha="center", va="bottom")
        else:
            style = {"xycoords": frame, "ha": "right", "va": "center_baseline"}
            _write(strip, ax, count(weight), (1, x), (-1, 0), **style)


def _write(inset: Axes, ax: Axes, words: str, at: Any, offset: Any, **style: Any) -> None:
    like_ax = {"fontsize": text.small(ax), "color": text.ink(ax, 0.7), **text.literal(ax, words)}
    text.remark(inset, words, at, offset, **like_ax, **style)


def missing_reach(ax: Axes) -> float:
    return (0.5 + _MISSING_WIDTH) * text.small(ax)


def add_missing_zone(ax: Axes) -> Axes:
    """Set the place of missing values apart from an axis of numbers."""
    size = text.small(ax)
    zone = beside(ax, "y", 0.5 * size, _MISSING_WIDTH * size)
    zone.set_xlim(-1, 1)
    zone.axvspan(-1, 1, facecolor=text.ink(ax, 0.07), linewidth=0, zorder=0)
    return zone


def label_missing_zone(zone: Axes, ax: Axes, scale: Scale) -> None:
    for artist in list(zone.texts):
        artist.remove()
    first, *others = scale.distributions
    words = "missing" if others else f"missing\n{count(first.n_missing)}"
    _write(zone, ax, words, (0, 1), (-1, 2), ha="left", va="bottom", multialignment="center")
