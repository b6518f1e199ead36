"""How much of the data each level has: numbers and bars for one data set, bars for several."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from hidimstat_ale._plot import levels, text
from hidimstat_ale._plot.distributions import Place, draw_level_bars
from hidimstat_ale._results.effects import Curve
from hidimstat_ale._results.wording import count

_BARS_INSIDE = 0.1  # the share of the Axes for bars without a strip


class LevelCounts:
    """The counts of a categorical axis, in a strip of their own or along the Axes' edge."""

    def __init__(self, ax: Axes, strip: Axes | None, caption: str, *, sideways: bool) -> None:
        self._ax, self._strip, self._caption, self._sideways = ax, strip, caption, sideways
        self._data_sets: list[tuple[dict[Any, float], Any]] = []  # counts by level, and a colour
        self._artists: list[Any] = []
        self._depth = 0.0  # of the numbers, in points; 0 if there are only bars

    @property
    def room(self) -> float:
        """The share of the main Axes that the counts take."""
        if self._strip:
            return 0.0
        across, up = text.size_of(self._ax)
        if not self._depth:
            return _BARS_INSIDE + 0.03
        if self._sideways:  # the names of the levels may yet narrow the Axes
            return min((self._depth + 5) / (0.75 * across), 0.5)
        return min((self._depth + 12) / up, 0.5)  # with the caption

    def add(self, curve: Curve, colour: Any) -> None:
        counts = dict(zip(curve.grid, curve.counts, strict=True)) | {None: curve.n_missing}
        if all(counts != earlier for earlier, _ in self._data_sets):
            self._data_sets.append((counts, colour))

    def draw(self, places: Mapping[Any, float], label_size: float) -> None:
        """Draw the counts of the levels at these places, instead of any drawn before."""
        for artist in self._artists:
            artist.remove()
        self._artists = []
        if len(self._data_sets) > 1:
            self._draw_shares(places)
        else:
            self._draw_counts(places, label_size)

    def _place(self, size_in_strip: float) -> Place:
        if self._strip:
            return Place(self._strip, size_in_strip, sideways=self._sideways)
        if self._sideways:  # from the right edge inwards
            return Place(self._ax, -_BARS_INSIDE, base=1, sideways=True)
        return Place(self._ax, _BARS_INSIDE)

    def _draw_shares(self, places: Mapping[Any, float]) -> None:
        at = np.array(list(places.values()), dtype=float)
        shares = np.array(
            [
                [counts.get(level, 0) / sum(counts.values()) for level in places]
                for counts, _ in self._data_sets
            ]
        )  # (data sets, levels)
        width = 0.7 / len(shares)
        for number, (_, colour) in enumerate(self._data_sets):
            shift = width * (number - (len(shares) - 1) / 2)
            bars = draw_level_bars(
                self._place(0.9), at + shift, shares[number], shares.max(), 0.9 * width
            )
            bars.set_facecolor(to_rgba(colour, 0.45))
            self._artists.append(bars)
        self._depth = 0.0
        self._draw_caption(f"share of {self._caption}")

    def _draw_counts(self, places: Mapping[Any, float], label_size: float) -> None:
        at = np.array(list(places.values()), dtype=float)
        counts = np.array([self._data_sets[0][0][level] for level in places])
        numbers = [count(amount) for amount in counts]
        across, _ = text.size_of(self._ax)
        size = min(8.5, 0.95 * label_size)
        if not self._sideways:  # numbers that do not fit side by side leave it to the bars
            sizes = [
                each for each in (size, 7.0) if levels.fit_in_a_row(numbers, 0.95 * across, each)
            ]
            size = sizes[0] if sizes else 0
        widest = max(text.width(number, size) for number in numbers)
        self._depth = widest if self._sideways else size

        if self._strip or not size:
            place = self._place(0.5 if size else 0.9)
            self._artists.append(draw_level_bars(place, at, counts, counts.max()))
        if self._strip:
            edges = 0.5 * counts / counts.max() + 0.05
        else:
            edges = np.full(len(at), 0.99 if self._sideways else 0.02)
        for place_of_level, edge, number in zip(at, edges, numbers if size else [], strict=False):
            self._write(number, place_of_level, edge, size)
        self._draw_caption(self._caption)

    def _write(self, number: str, at: float, edge: float, size: float) -> None:
        host = self._strip or self._ax
        if self._sideways:
            written = host.text(edge, at, number, ha="left" if self._strip else "right")
            written.set(va="center", transform=host.get_yaxis_transform())
        else:
            written = host.text(at, edge, number, ha="center", va="bottom")
            written.set_transform(host.get_xaxis_transform())
        written.set(fontsize=size, color=text.ink(0.65))
        written.set_in_layout(self._strip is not None)
        self._artists.append(written)

    def _draw_caption(self, caption: str) -> None:
        """Say what is counted, next to the counts."""
        offset: tuple[float, float]
        frame = (self._strip or self._ax).transAxes
        if self._strip and self._sideways:
            corner, offset, ha, va = (0.05, 0.0), (0, -3), "left", "top"
        elif self._strip:
            corner, offset, ha, va = (0.0, 0.0), (-4, 1), "right", "bottom"
            caption = caption.replace(" of ", " of\n")
        elif self._sideways:
            corner, offset, ha, va = (1.0, 1.0), (2, 0), "left", "top"
        elif self._depth:
            corner, offset, ha, va = (0.0, 0.02), (2, self._depth + 1), "left", "bottom"
        else:
            corner, offset, ha, va = (0.0, _BARS_INSIDE), (2, 1), "left", "bottom"
        placement = {"xycoords": frame, "xytext": offset, "ha": ha, "va": va}
        note = text.remark(self._ax, caption, corner, fontsize=7, bbox=None, **placement)
        if self._sideways and not self._strip:
            note.set(rotation=-90, in_layout=True)
        self._artists.append(note)
