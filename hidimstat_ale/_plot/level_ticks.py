"""Which levels of a categorical feature are drawn, and how their labels are fitted.

Lengths are in points.
"""

from collections.abc import Iterable, Sequence
from itertools import takewhile
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from matplotlib.ticker import FixedLocator

from hidimstat_ale._plot import text
from hidimstat_ale._results.effects import Curve, Surface
from hidimstat_ale._results.wording import level_names
from hidimstat_ale._types import Array

MAX_LEVELS_DRAWN = 30
_SHORT = 10  # letters
_SMALLEST_FONT = 7.0
_SMALLEST_SHORT_FONT = 5.6
_LONG_LABEL_FONT = 0.85  # as a share of the usual size
_MOST_LINES = 3
_GAP = 0.6  # between labels side by side, in units of the font's size
_LABEL_DEPTH = {"x": 0.4, "y": 0.5}  # how deep labels may be, as a share of the other axis


def levels_that_matter(
    weights: Array, mean_squares: Array, most: int, named: Sequence[int] = ()
) -> Array:
    """Choose the ``named`` levels, the commonest, and then by weight times squared effect.

    Returns their positions, in order.
    """
    commonest = np.argsort(-weights, kind="stable")[: max(1, most // 3)]
    weightiest = np.lexsort((-weights, -weights * mean_squares.astype(float)))[:most]
    by_priority = dict.fromkeys([*named, *commonest, *weightiest])
    return np.sort(list(by_priority)[:most])


def level_labels(effect: Curve | Surface, feature: str, levels: Iterable[Any]) -> list[str]:
    """Name levels, in the user's words where there are any."""
    return level_names([effect.details.context.words.level(feature, level) for level in levels])


def admit_omissions(name: str, n_shown: int, n_levels: int) -> str:
    if n_shown == n_levels:
        return name
    return f"{name} (the {n_shown} of {n_levels:,} levels that matter most)"


def are_short(names: Sequence[str]) -> bool:
    return max(map(len, names)) <= _SHORT


def are_numbers(levels: Iterable[Any]) -> bool:
    return all(isinstance(level, Real) and not isinstance(level, bool) for level in levels)


def most_that_fit(axis: Any, levels: Sequence[Any], names: Sequence[str]) -> int:
    """Count the levels whose labels are still legible along an axis."""
    if axis.axis_name == "x" and are_numbers(levels):  # not each of them needs a label
        return MAX_LEVELS_DRAWN
    is_compact = axis.axis_name == "x" and are_short(names)
    size = _SMALLEST_SHORT_FONT if is_compact else _SMALLEST_FONT
    return max(3, int(text.length(axis) / (text.LINE_HEIGHT * size)))


def fit_in_a_row(labels: Sequence[str], length: float, size: float) -> bool:
    """Tell whether evenly spaced labels have room side by side."""
    widest = max(text.width(label, size) for label in labels)
    return len(labels) * (widest + _GAP * size) <= length


def length_to_stack(names: Sequence[str]) -> float:
    """Give the height that labels need, one above the other, in a figure that grows for them."""
    size = text.font_size("ytick.labelsize")
    max_width = _ample_width(names, size)
    if max(text.width(name, size) for name in names) > max_width:
        size *= _LONG_LABEL_FONT
    labels = [text.shorten_to(name, max_width, size, _MOST_LINES) for name in names]
    return len(names) * (max(text.height(label, size) for label in labels) + 0.35 * size)


def _ample_width(names: Sequence[str], size: float) -> float:
    """Give labels the width of a few words, or of their longest one."""
    words = [word for name in names for word in name.split()] or [""]
    longest = max(text.width(word, _LONG_LABEL_FONT * size) for word in words)
    return float(np.clip(longest + 1, 14 * size, 21 * size))


class _Labels(NamedTuple):
    """Labels as they are to be printed."""

    texts: list[str]
    size: float
    rotation: int = 0
    step: int = 1  # every step-th level has one


def set_level_ticks(
    axis: Any, names: Sequence[str], *, may_skip: bool = False, may_grow: bool = False
) -> float:
    """Label the positions 0, 1, ... with no overlap, and return the size of the font.

    ``may_skip`` allows levels without a label, as among consecutive numbers. ``may_grow`` says
    that the figure will be enlarged by what the labels take.
    """
    across, up = text.size_of(axis.axes)
    size = text.font_size(f"{axis.axis_name}tick.labelsize")
    pitch = text.length(axis) / abs(np.ptp(axis.get_view_interval()))
    max_width = _LABEL_DEPTH[axis.axis_name] * (up if axis.axis_name == "x" else across)
    if may_grow:
        max_width = _ample_width(names, size)
    if axis.axis_name == "y":
        labels = _stacked(names, pitch, max_width, size)
    else:
        in_a_row = _in_a_row(names, pitch, size, may_skip=may_skip)
        labels = in_a_row or _stacked(names, pitch, max_width, size, rotation=90)

    places = range(0, len(names), labels.step)
    texts = labels.texts[:: labels.step]
    axis.set_ticks(places, texts, size=labels.size, rotation=labels.rotation, **text.literal(texts))
    axis.set_major_locator(_ShrinkingLocator(places, labels, axis.axis_name))
    return labels.size


def _sizes(largest: float) -> Array:
    return np.arange(largest, min(largest, _SMALLEST_FONT) - 0.01, -0.5)


def _in_a_row(
    names: Sequence[str], pitch: float, largest: float, *, may_skip: bool
) -> _Labels | None:
    for size in _sizes(largest):
        texts = [text.wrap_to(name, pitch - _GAP * size, size) for name in names]
        is_low = max(label.count("\n") for label in texts) < 2
        if is_low and fit_in_a_row(texts, pitch * len(texts), size):
            return _Labels(texts, size)
    for step in (2, 3, 4, 5) if may_skip else ():
        if fit_in_a_row(names, step * pitch * len(names), 0.9 * largest):
            return _Labels(list(names), 0.9 * largest, step=step)
    return None


def _stacked(
    names: Sequence[str], pitch: float, max_width: float, largest: float, rotation: int = 0
) -> _Labels:
    """Take the largest font at which no label is cut; else a small one, and shorten them."""
    for size in _sizes(largest):
        texts = [text.wrap_to(name, max_width, size) for name in names]
        tallest = max(text.height(label, size) for label in texts)
        if tallest <= pitch and max(text.width(label, size) for label in texts) <= max_width:
            return _Labels(texts, size, rotation)

    size = min(largest, _SMALLEST_FONT + 0.5, pitch / text.LINE_HEIGHT)
    n_lines = min(text.lines_within(pitch, size), _MOST_LINES)
    texts = [text.shorten_to(name, max_width, size, n_lines) for name in names]
    if len(set(texts)) < len(texts):
        names = _without_common_words(names)
        texts = [text.shorten_to(name, max_width, size, n_lines) for name in names]
    for at in [at for at, label in enumerate(texts) if texts.count(label) > 1]:
        # Two levels must never look alike.
        texts[at] = text.shorten_to(f"{names[at]} [{at + 1}]", max_width, size, n_lines)
    return _Labels(texts, size, rotation)


def _without_common_words(names: Sequence[str]) -> list[str]:
    """Leave out the words with which all names start and end."""
    words = [name.split() for name in names]
    n_first = _count_common(words)
    n_last = _count_common([each[n_first:][::-1] for each in words])
    before, after = ["…"] if n_first else [], ["…"] if n_last else []
    return [" ".join([*before, *each[n_first : len(each) - n_last], *after]) for each in words]


def _count_common(lists: list[list[str]]) -> int:
    """Count the words with which all lists start."""
    return len(list(takewhile(lambda words: len(set(words)) == 1, zip(*lists, strict=False))))


class _ShrinkingLocator(FixedLocator):
    """Fixed ticks whose font shrinks if a layout or a resized window leaves them less room."""

    def __init__(self, places: Sequence[float], labels: _Labels, axis_name: str) -> None:
        super().__init__(places)
        self._labels = labels
        self._size = labels.size
        if axis_name == "x" and labels.rotation == 0:
            needed = max(text.width(label, 1) for label in labels.texts) + _GAP / 2
        else:
            needed = max(text.height(label, 1) for label in labels.texts)
        self._pitch_per_size = max(needed, text.LINE_HEIGHT) / labels.step

    def __call__(self) -> Any:
        axis: Any = self.axis
        first = axis.majorTicks[0].label1
        is_as_we_left_it = (first.get_size(), first.get_rotation()) == (
            self._size,
            self._labels.rotation,
        )
        pitch = text.length(axis) / (abs(np.ptp(axis.get_view_interval())) or 1)
        size = max(1.0, min(self._labels.size, pitch / self._pitch_per_size))
        if is_as_we_left_it and size != self._size:
            self._size = size
            for tick in axis.majorTicks:
                tick.label1.set_size(size)
        return super().__call__()
