"""A feature's distribution, as bars along one side of an Axes. They never move its limits."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import StepPatch

from hidimstat_ale._plot.positions import Ruler
from hidimstat_ale._plot.text import ink
from hidimstat_ale._results.details import Margin
from hidimstat_ale._types import Array

_LOG_BARS = 36
_LOWEST_BAR = 0.06  # as a share of the highest: a few rows must still show


class Place(NamedTuple):
    """Where bars stand: on which Axes, from which share of it, and across what share."""

    ax: Axes
    size: float
    base: float = 0.0
    sideways: bool = False

    def add(self, bars: StepPatch) -> None:
        across = self.ax.get_yaxis_transform() if self.sideways else self.ax.get_xaxis_transform()
        bars.orientation = "horizontal" if self.sideways else "vertical"
        bars.set(transform=across, facecolor=ink(0.27), linewidth=0, zorder=1)
        self.ax.add_artist(bars)

    def fill(self, bars: StepPatch, edges: Array, heights: Array, highest: float) -> None:
        shares = np.where(heights > 0, np.maximum(heights / (highest or 1), _LOWEST_BAR), 0)
        bars.set_data(self.base + self.size * shares, edges, self.base)


def are_alike(one: Margin, other: Margin) -> bool:
    """Tell whether two effects come from the same rows, as far as this feature shows."""
    if one.knots is not None and other.knots is not None:  # these do not depend on the grid
        same_values = np.array_equal(one.knots.values, other.knots.values)
        return same_values and np.allclose(one.knots.up_to, other.knots.up_to)
    return np.array_equal(one.heights, other.heights)


def draw_level_bars(
    place: Place, at: Array, heights: Array, highest: float, width: float = 0.8
) -> StepPatch:
    """Draw a bar of this width around each of the rising positions ``at``."""
    edges = (at[:, None] + [-width / 2, width / 2]).ravel()
    with_gaps = np.insert(heights, range(1, len(heights)), 0)
    bars = StepPatch([0], [0, 1])
    place.add(bars)
    place.fill(bars, edges, with_gaps, highest)
    return bars


class _Source(NamedTuple):
    """One data set's histogram."""

    margin: Margin
    window: Array  # (2,), the positions of the grid's ends
    style: dict[str, Any]  # of the data set's first line
    bars: StepPatch


class Histograms:
    """The histograms of one or more data sets. Area is weight, also once the axis is a log one."""

    def __init__(self, place: Place, ruler: Ruler) -> None:
        self._place, self._ruler = place, ruler
        self._sources: list[_Source] = []
        self._are_for_log: bool | None = None

    def add(self, margin: Margin, grid: Array, style: dict[str, Any]) -> None:
        window = self._ruler.positions(grid[[0, -1]])
        for source in self._sources:
            low, high = source.window
            is_covered = margin.knots is not None or (low <= window[0] and window[1] <= high)
            if is_covered and are_alike(margin, source.margin):
                return
        bars = _LiveBars([0], [0, 1])
        bars.owner = self
        self._place.add(bars)
        self._sources.append(_Source(margin, window, style, bars))
        if len(self._sources) > 1:
            for source in self._sources:
                colour, dashes = source.style["color"], source.style["linestyle"]
                source.bars.set(facecolor=to_rgba(colour, 0.15), edgecolor=colour)
                source.bars.set(linestyle=dashes, linewidth=0.9)
        self._are_for_log = None
        self.follow_scale()

    def follow_scale(self) -> None:
        """Set the bars' heights, if the axis has another scale than when they were last set."""
        ax = self._place.ax
        is_log = (ax.get_yscale() if self._place.sideways else ax.get_xscale()) == "log"
        if is_log == self._are_for_log or not self._sources:
            return
        self._are_for_log = is_log
        density = self._log_density if is_log else _linear_density
        densities = [density(source) for source in self._sources]
        highest = max(heights.max() for _, heights in densities)
        for source, (edges, heights) in zip(self._sources, densities, strict=True):
            self._place.fill(source.bars, edges, heights, highest)

    def _log_density(self, source: _Source) -> tuple[Array, Array]:
        """Return the edges, and the share of the window's weight per unit of the logarithm."""
        knots = source.margin.knots
        low, high = source.window
        if high <= 0:
            return source.window, np.zeros(1)
        if knots is None:  # the even bars are all there is; the first are then wide
            edges, _ = _linear_density(source)
            edges = np.maximum(edges, edges[edges > 0][0])
            weights = source.margin.heights
        else:
            values = self._ruler.positions(knots.values)
            low = low if low > 0 else min(values[values > 0][0], high / 2)
            edges = np.geomspace(low * (1 - 1e-9), high * (1 + 1e-9), _LOG_BARS + 1)
            steps = np.column_stack([knots.below, knots.up_to]).ravel()
            weights = np.diff(np.interp(edges, np.repeat(values, 2), steps))
        widths = np.diff(np.log(edges))
        shares = weights / (weights.sum() or 1)
        return edges, np.divide(shares, widths, out=np.zeros(len(widths)), where=widths > 0)


def _linear_density(source: _Source) -> tuple[Array, Array]:
    """Return the edges, and the share of the window's weight per unit of the axis."""
    fractions, heights = source.margin.edges, source.margin.heights
    assert fractions is not None
    low, high = source.window
    widths = np.diff(fractions) * ((high - low) or 1)
    edges = low + np.clip(fractions, 0, 1) * (high - low)
    return edges, heights / (heights.sum() or 1) / widths


class _LiveBars(StepPatch):
    """Bars that notice when the user has changed the axis' scale."""

    owner: Histograms

    def draw(self, renderer: Any) -> None:
        self.owner.follow_scale()
        super().draw(renderer)
