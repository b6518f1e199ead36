"""The look of each series, and the legend. Dashes and markers repeat colour, for greyscale."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.lines import Line2D

from hidimstat_ale._panels.marks import joined
from hidimstat_ale._panels.wrapping import LETTER, LINE, n_letters, n_lines
from hidimstat_ale._plot import strips, text

DASHES = ("-", "-.", ":")  # "--" is for partial dependence
MARKERS = ("o", "s", "^", "v", "P", "X", "*", "<", ">", "p", "h")
_MAIN_ROLES = ("effect", "region", "predicted")  # whose line stands for its series
_SPACING: dict[str, Any] = {"handlelength": 2.2, "handletextpad": 0.5, "columnspacing": 1.0}


@dataclass
class Layer:
    """One call's share of a figure."""

    label: str | None = None
    facts: dict[str, str] = field(default_factory=dict)  # what it shows, where layers differ


@dataclass(eq=False)
class Key:
    """What some panels' lines mean. A series has the same look in all of them."""

    home: Axes
    place: Literal["figure", "above", "inside"]
    colours: Sequence[Any]
    others: list[tuple[Any, str]] = field(default_factory=list)  # entries of foreign lines
    layers: list[Layer] = field(default_factory=list)
    numbers: dict[tuple[int, str], int] = field(default_factory=dict)  # by layer and series
    # By layer, series and role, a line and the name of its role.
    lines: dict[tuple[int, str, str], tuple[Line2D, str]] = field(default_factory=dict)
    legend: Any = None
    clearance: float = 0.0  # points that a legend above its Axes leaves to the strip
    height: float = 0.0  # of the legend, in points

    def number(self, series: str) -> int:
        """Number a series of the latest layer."""
        return self.numbers.setdefault((len(self.layers) - 1, series), len(self.numbers))

    def colour(self, number: int) -> Any:
        return self.colours[number % len(self.colours)]

    def name(self, layer: int, series: str) -> str:
        label, facts = self.layers[layer].label, self.layers[layer].facts
        is_told_apart = sum(each.facts == facts for each in self.layers) == 1
        if label is None:
            label = "" if is_told_apart else f"model {layer + 1}"
        return joined(str(label), *facts.values(), series)


def new_key(ax: Axes, place: Literal["figure", "above", "inside"]) -> Key:
    """Take the user's colours, but not those of lines that are there, whose entries stay."""
    taken = {to_hex(line.get_color()) for line in ax.lines}
    taken |= {to_hex(patch.get_facecolor()) for patch in ax.patches}
    cycle = mpl.rcParams["axes.prop_cycle"].by_key().get("color", ["C0"])
    colours = [colour for colour in cycle if to_hex(colour) not in taken] or cycle
    return Key(ax, place, colours, list(zip(*ax.get_legend_handles_labels(), strict=True)))


def draw_legend(key: Key) -> None:
    """Draw all entries so far, in place of the earlier legend."""
    ax, entries = key.home, key.others + _entries(key)
    if key.legend is not None and (key.place == "figure" or key.legend is ax.get_legend()):
        key.legend.remove()
    key.legend = None
    if not entries:
        return
    size = text.small(ax)
    width = text.points_along(ax.xaxis)
    if key.place == "figure":
        width = 0.97 * 72 * ax.figure.bbox.width / ax.figure.dpi
    sample = sum(_SPACING.values())
    texts = [text.fitted(words, width - sample * size, size) for _, words in entries]
    for n_columns in range(len(texts) if key.place != "inside" else 1 + len(texts) // 9, 0, -1):
        columns = np.array_split(np.array(texts, dtype=object), n_columns)  # as matplotlib does
        if size * sum(sample + LETTER * max(map(n_letters, each)) for each in columns) <= width:
            break
    key.height = size * max(sum(LINE * n_lines(words) + 0.2 for words in each) for each in columns)

    style = {"fontsize": size, "ncols": n_columns, "labelspacing": 0.2, **_SPACING}
    outside: dict[str, Any] = {"frameon": False, "borderpad": 0.1, "borderaxespad": 0.35}
    blanks: Any = [handle for handle, _ in entries], ["."] * len(entries)
    if key.place == "figure":
        key.legend = ax.figure.legend(*blanks, loc="outside upper center", **style, **outside)
    elif key.place == "above":
        corner: dict[str, Any] = {"bbox_to_anchor": (0, 1), "loc": "lower left"}
        frame = strips.shifted(ax, ax.transAxes, "y", -key.clearance)
        key.legend = ax.legend(*blanks, bbox_transform=frame, **corner, **style, **outside)
    else:
        key.legend = ax.legend(*blanks, loc="best", framealpha=0.7, **style)
    write_entries(key.legend, ax, texts)


def write_entries(legend: Any, ax: Axes, texts: Sequence[str]) -> None:
    """Fill in a legend made with blanks: it would drop or parse some of the user's words."""
    for artist, words in zip(legend.get_texts(), texts, strict=True):
        artist.set(text=words, color=text.ink(ax), **text.literal(ax, words))


def _entries(key: Key) -> list[tuple[Line2D, str]]:
    """Name each series once and each role once, not every pair of them."""
    series: dict[tuple[int, str], Line2D] = {}
    roles: dict[str, tuple[Line2D, str]] = {}
    for (layer, name, role), (line, role_name) in key.lines.items():
        if role in _MAIN_ROLES:
            series.setdefault((layer, name), line)
        roles.setdefault(role, (line, role_name))
    roles.pop("region", None)
    named = [(line, key.name(*at)) for at, line in series.items()]
    if len(series) > 1:
        if "PDP" not in roles:
            roles.pop("effect", None)
        named = [(line, name or "all rows") for line, name in named]
        return named + [(_in_grey(line, key.home), name) for line, name in roles.values()]
    if "effect" in roles and not roles.keys() & {"PDP", "ICE", "fold", "predicted"}:
        roles["effect"] = (roles["effect"][0], "")  # there is no other line to tell it from
    entries = [
        (line, joined(named[0][1] if role in _MAIN_ROLES else "", name))
        for role, (line, name) in roles.items()
    ]
    return [entry for entry in entries if entry[1]]


def _in_grey(line: Line2D, ax: Axes) -> Line2D:
    sample = Line2D([], [])
    sample.update_from(line)
    sample.set_color(text.ink(ax, 0.6))
    return sample
