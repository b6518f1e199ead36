"""Colours and one legend for the lines of one or more panels."""

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from hidimstat_ale._plot.text import font_size, lines_needed, literal, wrap

_DASHES = ("-", "-.", ":")


class Legend:
    """Each drawing is a layer, and the same series has the same look in every panel."""

    def __init__(self, most_inside: float = math.inf) -> None:
        """Beyond ``most_inside`` entries it goes above the figure, which must then be ours."""
        self._most_inside = most_inside
        self._height = 0.0
        self._layers: list[str | None] = []
        self._styles: dict[Hashable, dict[str, Any]] = {}
        self._entries: dict[tuple[int, tuple[str, ...]], Line2D] = {}
        self._artist: Any = None
        self._home: Axes | None = None

    def start_layer(self, label: str | None) -> None:
        self._layers.append(label)

    def style(self, names: tuple[str, ...]) -> Mapping[str, Any]:
        colours = mpl.rcParams["axes.prop_cycle"].by_key().get("color", ["C0"])
        turn, colour = divmod(len(self._styles), len(colours))
        fresh = {"color": colours[colour], "linestyle": _DASHES[turn % len(_DASHES)]}
        return self._styles.setdefault((len(self._layers), names), fresh)

    def add(self, names: tuple[str, ...], line: Line2D) -> None:
        key = (len(self._layers), names)
        line.set_label(self._text(*key) or "_curve")
        # A joined line shows its dashes, so it makes the better key.
        if key not in self._entries or self._entries[key].get_linestyle() == "None":
            self._entries[key] = line

    def _text(self, layer: int, names: tuple[str, ...]) -> str:
        label = self._layers[layer - 1]
        if label is None and len(self._layers) > 1:
            label = f"model {layer}"
        return ", ".join(names if label is None else (str(label), *names))

    def draw(self, ax: Axes) -> None:
        texts = [wrap(self._text(*key) or "all rows", 40) for key in self._entries]
        if len(texts) == 1 and self._layers == [None]:
            return
        self._home = self._home or ax
        handles, blanks = list(self._entries.values()), ["."] * len(texts)
        if self._artist is not None:
            self._artist.remove()
        if len(texts) > self._most_inside:
            self._draw_above(self._home.figure, handles, texts)
        else:
            self._artist = self._home.legend(
                handles, blanks, fontsize="small", framealpha=0.7, ncols=1 + len(texts) // 9
            )
        write_entries(self._artist, texts)

    def _draw_above(self, figure: Any, handles: list[Line2D], texts: list[str]) -> None:
        """Make the figure taller by the legend's rows, so that the panels keep their size."""
        em = font_size("legend.fontsize") / 72
        widest = max(len(line) for text in texts for line in text.split("\n"))
        columns = max(1, int(figure.get_figwidth() / (em * (3.4 + 0.6 * widest))))
        rows = -(-len(texts) // columns)
        height = 1.5 * em * rows * lines_needed(texts) / len(texts)
        figure.set_figheight(figure.get_figheight() + height - self._height)
        self._height = height
        spacing = {"handlelength": 1.8, "handletextpad": 0.5, "columnspacing": 1.1}
        self._artist = figure.legend(
            handles,
            ["."] * len(texts),
            loc="outside upper center",
            ncols=-(-len(texts) // rows),
            frameon=False,
            **spacing,
        )


def write_entries(legend: Any, texts: Sequence[str]) -> None:
    """Fill in a legend made with blanks: it would drop or parse some of the user's words."""
    for artist, text in zip(legend.get_texts(), texts, strict=True):
        artist.set(text=text, **literal(text))
