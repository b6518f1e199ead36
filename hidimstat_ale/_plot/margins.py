"""A feature along one side of a figure: its positions, ticks and distribution."""

from typing import Any

import matplotlib.dates as mdates
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import StepPatch
from matplotlib.ticker import AutoLocator, Locator

from hidimstat_ale._plot.text import ink, wrap
from hidimstat_ale._results.details import Margin
from hidimstat_ale._results.wording import level_names
from hidimstat_ale._types import Array

MAX_LEVELS_DRAWN = 30
_SECONDS = {"days": 86_400, "hours": 3_600, "minutes": 60, "seconds": 1}


class Scale:
    """How the grid of a continuous feature maps to positions."""

    def __init__(self, feature: str, grid: Array) -> None:
        self.label = feature
        self.is_date = grid.dtype.kind in "MO"
        self._is_whole = grid.dtype.kind in "iuf" and bool((grid % 1 == 0).all())
        self._seconds = 1
        if grid.dtype.kind == "m":
            span = (grid[-1] - grid[0]) / np.timedelta64(1, "s")
            unit = next((name for name, size in _SECONDS.items() if span >= 3 * size), "seconds")
            self.label, self._seconds = f"{feature} ({unit})", _SECONDS[unit]

    def positions(self, grid: Array) -> Array:
        if self.is_date:  # at the time that local clocks showed
            return mdates.date2num(pd.DatetimeIndex(grid).tz_localize(None).to_numpy())
        if grid.dtype.kind == "m":
            return grid / np.timedelta64(self._seconds, "s")
        return grid.astype(float)

    def set_ticks(self, axis: Any) -> None:
        if self.is_date:
            axis.axis_date("UTC")
            locator = mdates.AutoDateLocator("UTC", minticks=3, maxticks=7)
            axis.set_major_locator(locator)
            axis.set_major_formatter(mdates.ConciseDateFormatter(locator, "UTC"))
        elif self._is_whole and isinstance(axis.get_major_locator(), AutoLocator):
            axis.get_major_locator().set_params(integer=True)


class _EndingLocator(Locator):
    def __init__(self, locator: Locator, share: float) -> None:
        self._locator, self._share = locator, share

    def __call__(self) -> list[float]:
        assert self.axis is not None
        low, high = self.axis.get_view_interval()
        return [tick for tick in self._locator() if (tick - low) / (high - low) <= self._share]


def end_ticks_at(axis: Any, share: float) -> None:
    """Keep ticks off the end of an axis that is set aside, where they would suggest a value."""
    axis.set_major_locator(_EndingLocator(axis.get_major_locator(), share))


def commonest_levels(feature: str, margin: Margin) -> tuple[Array, str]:
    """Choose the levels to draw, in their order, and a label that admits to any left out."""
    total = len(margin.heights)
    shown = np.sort(np.argsort(-margin.heights, kind="stable")[:MAX_LEVELS_DRAWN])
    note = (
        f" ({MAX_LEVELS_DRAWN} commonest of {total:,} levels)" if total > MAX_LEVELS_DRAWN else ""
    )
    return shown, feature + note


def tick_labels(levels: Any) -> list[str]:
    return [wrap(name, 26) for name in level_names(levels)]


def histogram_edges(margin: Margin, positions: Array) -> Array:
    assert margin.edges is not None
    return positions[0] + np.clip(margin.edges, 0, 1) * (positions[-1] - positions[0])


def draw_bars(
    ax: Axes, edges: Array, heights: Array, *, sideways: bool, base: float = 0.0, size: float = 0.9
) -> None:
    """Draw a distribution across a share of the Axes, with no effect on its limits."""
    shares = np.where(heights > 0, np.maximum(heights / (heights.max() or 1), 0.06), 0)
    bars = StepPatch(
        base + size * shares,
        edges,
        baseline=base,
        orientation="horizontal" if sideways else "vertical",
        transform=ax.get_yaxis_transform() if sideways else ax.get_xaxis_transform(),
        facecolor=ink(0.27),
        linewidth=0,
        zorder=1,
    )
    ax.add_artist(bars)


def draw_level_bars(ax: Axes, heights: Array, **placement: Any) -> None:
    edges = (np.arange(len(heights))[:, None] + [-0.4, 0.4]).ravel()
    draw_bars(ax, edges, np.insert(heights, range(1, len(heights)), 0), **placement)
