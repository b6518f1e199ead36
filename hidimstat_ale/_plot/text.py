"""Put the user's words in a figure as they were typed. Lengths are in points."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import Any

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.ft2font import FT2Font
from matplotlib.textpath import TextToPath

LINE_HEIGHT = 1.2  # in units of the font's size
REMARK_SIZE = 8
_FURTHER_LINE = 1.4  # in units of the font's size, with the space between two lines
_MOST_PARTS_KEPT = 48
_TEXT_TO_PATH = TextToPath()


def literal(texts: str | Iterable[str]) -> dict[str, Any]:
    """Give the Text properties that turn off markup and find a font for every letter."""
    properties: dict[str, Any] = {"parse_math": False, "usetex": False}
    if lacking := _lacking("".join(texts)):
        properties["fontfamily"] = [*mpl.rcParams["font.family"], *_fonts_with(lacking)]
    return properties


def measurable(text: str) -> str:
    """Put a wide letter in place of each that the font lacks, since measuring those warns."""
    lacking = _lacking(text)
    return "".join("W" if letter in lacking else letter for letter in text)


def _lacking(text: str) -> frozenset[str]:
    unusual = frozenset(letter for letter in text if not (" " <= letter <= "~" or letter == "\n"))
    return unusual and unusual - _letters_of(font_manager.findfont(FontProperties()))


@lru_cache(maxsize=4)
def _letters_of(path: str) -> frozenset[str]:
    return frozenset(map(chr, FT2Font(path).get_charmap()))


@cache
def _fonts_with(letters: frozenset[str]) -> list[str]:
    """Find installed fonts for these letters: matplotlib falls back only on fonts it is given."""
    families = []
    for font in sorted(font_manager.fontManager.ttflist, key=lambda font: font.name):
        regular = font.style == "normal" and font.weight == 400 and "Last Resort" not in font.name
        if letters and regular and (found := letters & _letters_of(font.fname)):
            families.append(font.name)
            letters -= found
    return families


def width(text: str, size: float) -> float:
    """Measure the longest line of a text."""
    family = tuple(mpl.rcParams["font.family"])
    return size * max(_width_at_size_one(line, family) for line in text.split("\n"))


@lru_cache(maxsize=8192)
def _width_at_size_one(line: str, family: tuple[str, ...]) -> float:
    font = FontProperties(family=list(family), size=1)
    unhinted = _TEXT_TO_PATH.get_text_width_height_descent(measurable(line), font, ismath=False)[0]
    return 1.04 * unhinted  # fitted to pixels, text comes out a little wider


def height(text: str, size: float) -> float:
    return size * (LINE_HEIGHT + _FURTHER_LINE * text.count("\n")) if text else 0.0


def lines_within(max_height: float, size: float) -> int:
    return max(1, 1 + int((max_height / size - LINE_HEIGHT) / _FURTHER_LINE))


def wrap(text: str, letters: int) -> str:
    """Break lines at spaces only."""
    if len(text) <= letters:
        return text
    return textwrap.fill(text, letters, break_long_words=False, break_on_hyphens=False)


def wrap_to(text: str, max_width: float, size: float) -> str:
    """Break lines between words, so that they fit the width where the words allow it."""
    if width(text, size) <= max_width:
        return text
    lines = [""]
    for word in text.split():
        is_too_long = width(word, size) > max_width  # then it may still be several words, joined
        pieces = re.split(r"(?<=[_/])(?=[^_/])", word) if is_too_long else [word]
        for piece in (f" {pieces[0]}", *pieces[1:]):
            longer = (lines[-1] + piece).lstrip()
            if lines[-1] and width(longer, size) > max_width:
                lines.append(piece.lstrip())
            else:
                lines[-1] = longer
    return "\n".join(lines)


def shorten_to(text: str, max_width: float, size: float, n_lines: int) -> str:
    """Wrap a text, and leave out its middle if need be: names differ most at their ends."""
    for version in _ever_shorter(text):
        shown = wrap_to(version, max_width, size)
        if width(shown, size) <= max_width and shown.count("\n") < n_lines:
            break
    return shown


def _ever_shorter(text: str) -> Iterator[str]:
    """Leave out words, and only then letters."""
    yield text
    for parts, joint in ((text.split(), " "), (text.split("_"), "_"), (list(text), "")):
        for kept in range(min(len(parts) - 1, _MOST_PARTS_KEPT), 1, -1):
            head, tail = parts[: kept // 2], parts[-((kept + 1) // 2) :]
            yield joint.join([*head, "…", *tail])


def set_label(axis: Any, text: str, share: float = 1.0) -> str:
    """Label an axis within a share of its length, and return the label as it was wrapped."""
    figure_width, _ = size_of(axis.figure)
    always_allowed = min(130, figure_width / 4) if axis.axis_name == "x" else 60
    max_width = share * max(length(axis), always_allowed)
    label = wrap_to(text, max_width, axis.label.get_size())
    axis.set_label_text(label, **literal(text))
    return label


def length(axis: Any) -> float:
    """Give the length of an x or y axis."""
    across, up = size_of(axis.axes)
    return across if axis.axis_name == "x" else up


def size_of(part: Axes | Figure) -> tuple[float, float]:
    points_per_pixel = 72 / part.figure.dpi
    return part.bbox.width * points_per_pixel, part.bbox.height * points_per_pixel


def font_size(name: str) -> float:
    """Give a size from rcParams."""
    return FontProperties(size=mpl.rcParams[name]).get_size_in_points()  # type: ignore[index]


def ink(alpha: float) -> tuple[float, float, float, float]:
    """Give a grey that works on light and dark backgrounds."""
    return mpl.colors.to_rgba(mpl.rcParams["text.color"], alpha)


def remark(ax: Axes, words: str, at: tuple[float, float], **placement: Any) -> Any:
    """Write a few small words of ours inside an Axes. They have no backing, to hide no line."""
    style = {"fontsize": REMARK_SIZE, "color": ink(0.7), "textcoords": "offset points"}
    note = ax.annotate(words, at, **{**style, **placement})
    note.set_in_layout(False)
    return note
