"""One legend for the lines of one or more panels."""

import math
from collections.abc import Hashable, Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.lines import Line2D

from hidimstat_ale._plot import text
from hidimstat_ale._plot.styles import Pen

Names = tuple[str, ...]
_SPACING: dict[str, Any] = {"handlelength": 2.4, "handletextpad": 0.5, "columnspacing": 1.1}
_KEY_WIDTH = sum(_SPACING.values())  # of an entry without its text, in units of the font's size
_LONGEST_WHOLE = 250  # letters


class Legend:
    """Each drawing is a layer, and the same series has the same look in every panel."""

    def __init__(
        self,
        above: Literal["axes", "figure"] | None = None,
        most_inside: int = 0,
        *,
        is_common: bool = False,
    ) -> None:
        """Beyond ``most_inside`` entries it goes above the Axes, or above a figure of ours."""
        self.is_common = is_common  # to the panels of a grid
        self._above = above
        self._most_inside = math.inf if above is None else most_inside
        self._layers: list[str | None] = []
        self._responses: dict[int, str] = {}  # by layer, where the layers show unlike things
        self._pens: dict[Hashable, Pen] = {}
        self._taken: frozenset[str] = frozenset()
        self._others: list[tuple[Any, str]] = []
        self._entries: dict[tuple[int, Names], Line2D] = {}
        self._artist: Any = None
        self._home: Axes | None = None
        self.height = 0.0  # in points, where it is above

    @property
    def layer(self) -> int:
        return len(self._layers)

    def start_layer(self, label: str | None) -> None:
        self._layers.append(label)

    def join(self, ax: Axes) -> None:
        """Keep the entries of lines that were there before ours, and avoid their colours."""
        self._taken |= {to_hex(line.get_color()) for line in ax.lines}
        self._taken |= {to_hex(patch.get_facecolor()) for patch in ax.patches}
        if not self._others:
            self._others = list(zip(*ax.get_legend_handles_labels(), strict=True))

    def pen(self, names: Names) -> Pen:
        fresh = Pen.nth(len(self._pens), self._taken)
        return self._pens.setdefault((self.layer, names), fresh)

    def add(self, names: Names, line: Line2D) -> None:
        key = (self.layer, names)
        line.set_label(self._text(*key) or "_curve")
        # A joined line shows its dashes, so it makes the better key.
        if key not in self._entries or self._entries[key].get_linestyle() == "None":
            self._entries[key] = line

    def name_responses(self, by_layer: dict[int, str]) -> None:
        self._responses |= by_layer

    def _text(self, layer: int, names: Names) -> str:
        label = self._layers[layer - 1]
        if label is None and len(self._layers) > 1:
            label = f"model {layer}"
        parts = [label, self._responses.get(layer), *names]
        return ", ".join(str(part) for part in parts if part is not None)

    def draw(self, ax: Axes, *, from_right: bool = False) -> None:
        """Draw all entries so far, on or over the Axes that was first given."""
        is_alone = len(self._entries) == 1
        if list(self._entries) == [(1, ())] and self._layers == [None] and not self._others:
            return
        unnamed = "ALE" if is_alone else "all rows"
        handles = [*(handle for handle, _ in self._others), *self._entries.values()]
        texts = [label for _, label in self._others]
        texts += [self._text(*key) or unnamed for key in self._entries]

        self._home = self._home or ax
        if self._artist is not None:
            self._artist.remove()
        if len(texts) <= self._most_inside:
            self._draw_inside(self._home, handles, texts)
        elif self._above == "axes":
            self._draw_above_axes(self._home, handles, texts, from_right=from_right)
        else:
            self._draw_above_figure(self._home.figure, handles, texts)

    def _draw_inside(self, ax: Axes, handles: list[Any], texts: list[str]) -> None:
        style: dict[str, Any] = {
            "fontsize": "small",
            "framealpha": 0.7,
            "ncols": 1 + len(texts) // 9,
        }
        self._artist = ax.legend(handles, ["."] * len(texts), handlelength=2.4, **style)
        write_entries(self._artist, [text.wrap(entry, 40) for entry in texts])

    def _draw_above_axes(
        self, ax: Axes, handles: list[Any], texts: list[str], *, from_right: bool
    ) -> None:
        size = 0.8 * text.font_size("legend.fontsize")
        texts, n_columns, self.height = _arrange(texts, 0.95 * text.size_of(ax)[0], size)
        corner: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1)}
        if from_right:  # names of levels narrow the Axes, and the legend may reach over those
            corner = {"loc": "lower right", "bbox_to_anchor": (1, 1)}
        corner |= {"borderaxespad": 0, "borderpad": 0.3}
        style: dict[str, Any] = {
            "fontsize": size,
            "frameon": False,
            "labelspacing": 0.25,
            "ncols": n_columns,
        }
        self._artist = ax.legend(handles, ["."] * len(texts), **corner, **style, **_SPACING)
        write_entries(self._artist, texts)

    def _draw_above_figure(self, figure: Any, handles: list[Any], texts: list[str]) -> None:
        """Make the figure taller by the legend's rows, so that the panels keep their size."""
        size = text.font_size("legend.fontsize")
        texts, n_columns, height = _arrange(texts, 0.97 * 72 * figure.get_figwidth(), size)
        figure.set_figheight(figure.get_figheight() + (height - self.height) / 72)
        self.height = height
        style = {"loc": "outside upper center", "frameon": False, "labelspacing": 0.25}
        self._artist = figure.legend(
            handles, ["."] * len(texts), ncols=n_columns, **style, **_SPACING
        )
        write_entries(self._artist, texts)


def _arrange(texts: list[str], room: float, size: float) -> tuple[list[str], int, float]:
    """Fit entries into a width. Return their texts, the number of columns, and the height."""
    key = _KEY_WIDTH * size
    texts = [_wrap(entry, max(room - key, 60), size) for entry in texts]
    for n_columns in range(len(texts), 0, -1):
        columns = np.array_split(np.array(texts, dtype=object), n_columns)  # as matplotlib does
        widths = [key + max(text.width(entry, size) for entry in column) for column in columns]
        if sum(widths) <= room:
            break
    heights = [sum(text.height(entry, size) + 0.15 * size for entry in each) for each in columns]
    return texts, n_columns, max(heights) + 0.6 * size


def _wrap(entry: str, room: float, size: float) -> str:
    """Break an entry between the clauses of a rule, if that is enough."""
    by_clause = entry.replace(" and ", "\nand ", 1)
    if text.width(by_clause, size) <= room < text.width(entry, size):
        return by_clause
    if len(entry) <= _LONGEST_WHOLE:  # a rule without its middle could mean the opposite
        return text.wrap_to(entry, room, size)
    return text.shorten_to(entry, room, size, 6)


def write_entries(legend: Any, texts: Sequence[str]) -> None:
    """Fill in a legend made with blanks: it would drop or parse some of the user's words."""
    for artist, entry in zip(legend.get_texts(), texts, strict=True):
        artist.set(text=entry, **text.literal(entry))
