"""The look of each series. Dashes and markers repeat what colour says, for greyscale."""

from typing import Any, NamedTuple

import matplotlib as mpl

_DASHES = ("-", "-.", ":")  # "--" is for partial dependence
_MARKERS = ("o", "s", "^", "v", "P", "X", "*", "<", ">", "p", "h")


class Pen(NamedTuple):
    """The n-th look in a figure. Its methods give properties of a Line2D."""

    number: int
    colour: Any

    @classmethod
    def nth(cls, number: int, taken: frozenset[str] = frozenset()) -> "Pen":
        """Take colours from the user's cycle, but not those that other lines have ``taken``."""
        cycle = mpl.rcParams["axes.prop_cycle"].by_key().get("color", ["C0"])
        free = [colour for colour in cycle if mpl.colors.to_hex(colour) not in taken] or cycle
        return cls(number, free[number % len(free)])

    def line(self) -> dict[str, Any]:
        """Style a curve. Once the dashes are used up, a few markers tell curves apart."""
        style = {"color": self.colour, "linewidth": 1.8}
        style["linestyle"] = _DASHES[self.number % len(_DASHES)]
        if self.number >= len(_DASHES):
            style |= {"marker": self._marker, "markersize": 5, "markevery": 0.12}
        return style

    def points(self) -> dict[str, Any]:
        """Style a point at each level."""
        marks = {"marker": self._marker, "markersize": 6, "markeredgewidth": 0, "markevery": None}
        return self.line() | marks | {"linewidth": 1.2}

    def pdp(self, *, at_levels: bool) -> dict[str, Any]:
        """Style the partial dependence that goes with a curve: dashed, and hollow."""
        style = {"color": self.colour, "linestyle": "--", "linewidth": 1.0 if at_levels else 1.3}
        hollow = {"marker": self._marker if self.number else "D", "markerfacecolor": "none"}
        if at_levels:
            return style | hollow | {"markersize": 7 if self.number == 0 else 9}
        if self.number:
            return style | hollow | {"markersize": 5, "markevery": 0.12}
        return style

    @property
    def _marker(self) -> str:
        return _MARKERS[self.number % len(_MARKERS)]
