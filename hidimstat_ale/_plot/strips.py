"""What lies beside an Axes, outside the data's area: distributions, counts and missing values.

Each is an inset Axes, which constrained layout makes room for. Lengths are in points.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import StepPatch
from matplotlib.text import Annotation
from matplotlib.transforms import Affine2D, ScaledTranslation, Transform, blended_transform_factory

from hidimstat_ale._panels import Scale
from hidimstat_ale._panels.distributions import outlines
from hidimstat_ale._panels.wrapping import LETTER, LINE
from hidimstat_ale._plot import text, ticks
from hidimstat_ale._text import count
from hidimstat_ale._types import Array

_GAP = 1.5
_DEPTH = (1.6, 3.2)  # the least and the most of a strip, in units of the small type
_MISSING_WIDTH = 2.4  # likewise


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
    """Give the least distance between two of these positions, as the Axes is now."""
    gaps = np.diff(np.unique(x))
    length = np.ptp(scale.span) + (0 if scale.names or not len(gaps) else gaps.min())
    return float(text.points_along(axis) * (gaps.min() / length if len(gaps) else 1))


def add_strip(axis: Any, scale: Scale, *, counts: bool = True) -> Axes:
    return beside(axis.axes, axis.axis_name, _GAP, _depth(axis, scale, counts=counts))


def reach_above(axis: Any, scale: Scale) -> float:
    """Give how far a strip, or the caption of the counts on the right, reaches over its Axes."""
    return _GAP + (LINE * text.small(axis.axes) if scale.as_rows else _depth(axis, scale))


def _depth(axis: Any, scale: Scale, *, counts: bool = True) -> float:
    ax, is_x = axis.axes, axis.axis_name == "x"
    size = text.small(ax)
    depth = np.clip(0.08 * text.points_along(ax.yaxis if is_x else ax.xaxis) / size, *_DEPTH)
    if counts and _has_counts(axis, scale):
        depth = depth + 0.5 if is_x else max(depth, LETTER * max(*_digits(scale), 4) + 0.5)
    return float(depth * size)


def _digits(scale: Scale) -> Array:
    return np.array([len(count(weight)) for weight in scale.distributions[0].weights])


def _has_counts(axis: Any, scale: Scale) -> bool:
    """Tell whether there is room to write the number of rows at each level."""
    if not scale.places or len(scale.distributions) > 1:
        return False
    if scale.as_rows:
        return True
    of_neighbours = np.convolve(_digits(scale), [0.5, 0.5]).max()
    needed = LETTER * (of_neighbours + 1.1) * text.small(axis.axes)
    return spacing(axis, scale, scale.distributions[0].x) >= needed


def fill_strip(
    strip: Axes, axis: Any, scale: Scale, colours: Sequence[Any] = (), *, counts: bool = True
) -> None:
    """Draw the distributions anew. One is grey; several take the ``colours`` of their models."""
    ax, is_x = axis.axes, axis.axis_name == "x"
    for artist in [*strip.patches, *strip.texts]:
        artist.remove()
    frame = strip.get_xaxis_transform() if is_x else strip.get_yaxis_transform()
    counts = counts and _has_counts(axis, scale)
    top = 1 - 1.3 * text.small(ax) / _depth(axis, scale) if counts and is_x else 1.0
    looks = [{"facecolor": to_rgba(each, 0.2), "edgecolor": each} for each in colours]
    if len(scale.distributions) == 1:
        grey = text.ink(ax, 0.15 if counts and not is_x else 0.27)  # numbers lie on the former
        looks = [{"facecolor": grey, "edgecolor": "none"}]
    for is_log in (False, True):
        for (edges, heights), look in zip(outlines(scale, is_log=is_log), looks, strict=True):
            bars = _Bars(top * heights, ticks.on_axis(scale, edges), axis, is_log=is_log)
            bars.set(transform=frame, linewidth=0.7, **look)
            strip.add_artist(bars)

    style = _style(ax)
    if counts:
        (rows,) = scale.distributions
        for x, weight in zip(ticks.on_axis(scale, rows.x), rows.weights, strict=True):
            at = (x, top * weight / rows.weights.max()) if is_x else (1, x)
            align = (
                {"ha": "center", "va": "bottom"}
                if is_x
                else {"ha": "right", "va": "center_baseline"}
            )
            number = _Count(count(weight), at, (0, 1) if is_x else (-1, 0), frame, "offset points")
            number.set(clip_on=False, in_layout=False, **align, **style)
            number.has_room = partial(_has_counts, axis, scale)
            strip.add_artist(number)
    if counts and not is_x:
        text.remark(strip, scale.amount, (1, 1), (0, 2), ha="right", va="bottom", **style)
    elif is_x and (counts or scale.amount != "rows"):
        offset = (-2, 0.3 * text.small(ax))
        text.remark(strip, scale.amount, (0, 0), offset, ha="right", va="bottom", **style)


def _style(ax: Axes) -> dict[str, Any]:
    return {"fontsize": text.small(ax), "color": text.ink(ax, 0.7), **text.literal(ax, "")}


class _Bars(StepPatch):
    """They show only while the axis has the kind of scale that they were made for."""

    def __init__(self, heights: Array, edges: Array, axis: Any, *, is_log: bool) -> None:
        is_x = axis.axis_name == "x"
        super().__init__(heights, edges, orientation="vertical" if is_x else "horizontal")
        self._along, self._is_for_log = axis, is_log

    def get_visible(self) -> bool:
        return super().get_visible() and (self._along.get_scale() == "log") == self._is_for_log


class _Count(Annotation):
    """It shows only if the layout has left room for all the counts."""

    has_room: Callable[[], bool]

    def get_visible(self) -> bool:
        return super().get_visible() and self.has_room()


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
    align = {"ha": "left", "va": "bottom", "multialignment": "center"}
    text.remark(zone, words, (0, 1), (-1, 2), **align, **_style(ax))
