"""What a curve's panel points out: its reference, and an effect that goes on beyond the edge."""

from typing import Any

import numpy as np
from matplotlib.lines import Line2D

from hidimstat_ale._plot import text
from hidimstat_ale._plot.axis import FeatureAxis
from hidimstat_ale._results.effects import Curve

_TAIL_NOTES = {"lower": "← more beyond the edge", "upper": "more beyond the edge →"}


def mark_reference(side: FeatureAxis, curve: Curve, output: int) -> None:
    """Ring the point at which the effect is zero by definition."""
    index = curve.details.reference
    at = None if index is None else side.position(curve.grid[[index]])
    if index is None or at is None:
        return
    no_effect = 0.0 if curve.details.context.link is None else 1.0
    point = (no_effect, at) if side.sideways else (at, no_effect)
    if _has_remark(side, "reference", point):
        return
    ring = Line2D([point[0]], [point[1]], marker="o", markersize=11, linestyle="none", zorder=3)
    ring.set(markerfacecolor="none", markeredgecolor=text.ink(0.8), gid="reference")
    side.ax.add_artist(ring)

    x, y = _shares_of_axes(side, point)
    rightwards = x < 0.5
    if side.sideways:
        placement = {"xytext": (9 if rightwards else -9, 0), "va": "center"}
    else:
        # Keep off the curve: above it where it goes on downwards, unless the Axes ends there.
        neighbour = np.clip(index + (1 if rightwards else -1), 0, len(curve.grid) - 1)
        above = y < 0.12 or (curve.values[neighbour, output] < 0 and y < 0.88)
        offset = (5 if rightwards else -5, 6 if above else -6)
        placement = {"xytext": offset, "va": "bottom" if above else "top"}
    text.remark(side.ax, "reference", point, ha="left" if rightwards else "right", **placement)


def note_tail(side: FeatureAxis, curve: Curve, line: Line2D) -> None:
    """Say so if much of the effect lies outside the window, in the corner that the line avoids."""
    points = np.asarray(line.get_xydata())
    if curve.details.tail is None or len(points) == 0:
        return
    for number, end in enumerate(curve.details.tail.sides):
        words, is_upper = _TAIL_NOTES[end], end == "upper"
        if _has_remark(side, words):
            continue
        _, height = _shares_of_axes(side, points[-1 if is_upper else 0])
        on_top = height < 0.6
        corner = (1 if is_upper else 0, 1 if on_top else side.room)
        rise = 3 + 11 * number  # two notes are too wide for one row
        placement: dict[str, Any] = {
            "xytext": (-3 if is_upper else 3, -rise if on_top else rise),
            "ha": "right" if is_upper else "left",
            "va": "top" if on_top else "bottom",
        }
        text.remark(side.ax, words, corner, xycoords="axes fraction", **placement)


def _has_remark(side: FeatureAxis, words: str, point: Any = None) -> bool:
    """Tell whether an earlier model has said the same already."""
    same = [note for note in side.ax.texts if note.get_text() == words]
    return any(point is None or getattr(note, "xy", None) == point for note in same)


def _shares_of_axes(side: FeatureAxis, point: Any) -> Any:
    return (side.ax.transScale + side.ax.transLimits).transform(point)
