"""Write the user's words as they were typed, in the type and the colour of an Axes' own label.

So nothing here reads or changes rcParams for sizes: another thread may be drawing too.
"""

from collections.abc import Iterable
from functools import cache
from typing import Any

from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.ft2font import FT2Font
from matplotlib.text import Annotation

from hidimstat_ale._panels.wrapping import LETTER, wrap

SMALLEST = 7.0  # points


def small_for(size: float) -> float:
    """Give the size of the levels' names, counts and legends beside labels of this size."""
    return max(0.85 * size, min(size, SMALLEST))


def small(ax: Axes) -> float:
    return small_for(float(ax.xaxis.label.get_fontsize()))


def ink(ax: Axes, alpha: float = 1.0) -> tuple[float, float, float, float]:
    return to_rgba(ax.xaxis.label.get_color(), alpha)


def points_along(axis: Any) -> float:
    """Give an axis' length. Before the layout has run, that is a guess."""
    return float(axis.axes.bbox.size["xy".index(axis.axis_name)] * 72 / axis.figure.dpi)


def fitted(words: str, points: float, size: float) -> str:
    return wrap(words, max(points / (LETTER * size), 16))


def literal(ax: Axes, words: str | Iterable[str]) -> dict[str, Any]:
    """Give the Text properties that turn off markup and find a font for every letter."""
    font = ax.xaxis.label.get_fontproperties()
    unusual = frozenset(letter for letter in "".join(words) if letter > "~")
    lacking = unusual and unusual - _letters_of(font_manager.findfont(font))
    families = [*font.get_family(), *(_fonts_with(lacking) if lacking else ())]
    return {"parse_math": False, "usetex": False, "fontfamily": families}


def set_label(axis: Any, words: str, share: float = 1.0) -> None:
    """Label an axis, on lines of at most this share of its length, unless the user has."""
    if axis.get_label_text() in ("", axis.label.get_label()):  # where we keep what we wrote
        lines = fitted(words, share * points_along(axis), axis.label.get_fontsize())
        axis.set_label_text(lines, visible=True, **literal(axis.axes, words)).set_label(lines)


def remark(
    ax: Axes, words: str, at: tuple[float, float], offset: tuple[float, float], **style: Any
) -> Annotation:
    """Write small and grey, so many points away from a place that is in shares of the Axes."""
    defaults: dict[str, Any] = {
        "fontsize": small(ax),
        "color": ink(ax, 0.7),
        "xycoords": ax.transAxes,
    }
    style = {**defaults, **literal(ax, words), **style}
    return ax.annotate(words, at, offset, textcoords="offset points", **style)


@cache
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
