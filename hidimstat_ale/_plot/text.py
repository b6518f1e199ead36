"""Put the user's words in a figure as they were typed."""

import textwrap
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.font_manager import FontProperties
from matplotlib.ft2font import FT2Font


def literal(texts: str | Iterable[str]) -> dict[str, Any]:
    """Give the Text properties that turn off markup and find a font for every letter."""
    properties: dict[str, Any] = {"parse_math": False, "usetex": False}
    letters = {letter for letter in "".join(texts) if not letter.isascii()}
    if lacking := letters and letters - _letters_of(font_manager.findfont(FontProperties())):
        properties["fontfamily"] = [*mpl.rcParams["font.family"], *_fonts_with(frozenset(lacking))]
    return properties


def _letters_of(path: str) -> set[str]:
    return set(map(chr, FT2Font(path).get_charmap()))


@cache
def _fonts_with(letters: frozenset[str]) -> list[str]:
    families = []
    for font in sorted(font_manager.fontManager.ttflist, key=lambda font: font.name):
        regular = font.style == "normal" and font.weight == 400 and "Last Resort" not in font.name
        if letters and regular and (found := letters & _letters_of(font.fname)):
            families.append(font.name)
            letters -= found
    return families


def wrap(text: str, width: int) -> str:
    return text if len(text) <= width else textwrap.fill(text, width)


def set_label(axis: Any, text: str, width: int = 42) -> None:
    axis.set_label_text(wrap(text, width), **literal(text))


def font_size(name: str) -> float:
    """Give a size from rcParams in points."""
    return FontProperties(size=mpl.rcParams[name]).get_size_in_points()  # type: ignore[index]


def fit_side_by_side(labels: Sequence[str], inches: float) -> bool:
    """Tell whether evenly spaced tick labels have room in a row."""
    font = FT2Font(font_manager.findfont(FontProperties()))
    font.set_size(100, 72)

    def ems(letter: str) -> float:
        if not letter.isascii():  # it may come from another font
            return 1.0 if unicodedata.east_asian_width(letter) in "WF" else 0.7
        return font.load_char(max(ord(letter), 32)).linearHoriAdvance / 65536 / 100

    widest = max(sum(map(ems, line)) for label in labels for line in label.split("\n"))
    return len(labels) * (widest + 0.7) * font_size("xtick.labelsize") <= 72 * inches


def lines_needed(labels: Sequence[str]) -> int:
    """Count the lines of text that evenly spaced labels take, one above the other."""
    return len(labels) * max(label.count("\n") + 1 for label in labels)


def size_to_stack(labels: Sequence[str], inches: float) -> float:
    return min(font_size("ytick.labelsize"), 72 * inches / (1.25 * lines_needed(labels)))


def ink(alpha: float) -> tuple[float, float, float, float]:
    """Give a grey that works on light and dark backgrounds."""
    return mpl.colors.to_rgba(mpl.rcParams["text.color"], alpha)
