"""An Axes with a feature along one side. It places whatever is drawn against that feature."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from hidimstat_ale._plot import text
from hidimstat_ale._results.effects import Curve
from hidimstat_ale._types import Array


class Trace(NamedTuple):
    """One line's numbers, in the units of the value axis."""

    at: Array  # (points,), values or levels of the feature
    values: Array  # (points,)
    bounds: Array | None = None  # (2, points)
    missing: float | None = None  # the value where the feature is missing
    missing_bounds: Array | None = None  # (2,)


class Look(NamedTuple):
    """How a trace is drawn."""

    style: Mapping[str, Any]  # properties of the Line2D
    user_style: Mapping[str, Any] = {}  # arguments of seaborn.lineplot, which take precedence
    band_alpha: float = 0.0  # if given, bounds along a continuous feature are a band, not intervals


class FeatureAxis(ABC):
    """The side of an Axes that shows a feature: its ticks, its label and its distribution.

    Use it in this order, once for each model: ``add_data``, ``draw`` for each line, ``finish``.
    """

    def __init__(self, ax: Axes, strip: Axes | None, *, sideways: bool) -> None:
        self.ax = ax
        self.strip = strip  # an Axes of its own for the distribution
        self.sideways = sideways  # the feature runs down the y axis
        self.axis: Any = ax.yaxis if sideways else ax.xaxis
        self.value_axis: Any = ax.xaxis if sideways else ax.yaxis
        self.extent = (np.inf, -np.inf)  # of the values drawn
        self.least_room = 0.0  # that of other panels, whose limits must be the same
        self._labels: dict[str, str] = {}

    @abstractmethod
    def add_data(self, curve: Curve, style: Mapping[str, Any]) -> None:
        """Take in the rows behind a curve. ``style`` tells them from other data sets."""

    @abstractmethod
    def draw(self, trace: Trace, look: Look, *, beside_last: bool = True) -> Line2D:
        """Draw a trace and return its line. At a level, it goes beside the last one or on it."""

    @abstractmethod
    def finish(self) -> None:
        """Set the ticks and limits for all that has been drawn."""

    @abstractmethod
    def position(self, value: Array) -> float | None:
        """Find where a value or level, (1,), is drawn."""

    @property
    @abstractmethod
    def room(self) -> float:
        """The share of the Axes that values must leave to the distribution."""

    def label(self, axis: Any, words: str) -> None:
        """Label one of the two axes, unless the user has."""
        if axis.get_label_text() in ("", self._labels.get(axis.axis_name)):
            self._labels[axis.axis_name] = text.set_label(axis, words)

    def cover(self, low: float, high: float, *, is_log: bool = False) -> None:
        """Widen the limits to these values, leaving autoscaling on for the user's own lines."""
        ends = np.log([low, high]) if is_log else np.array([low, high])
        room = max(self.room, self.least_room)
        extra = np.ptp(ends) * room / (1 - room)
        ends = ends + ((0, extra) if self.sideways else (-extra, 0))
        ends = np.exp(ends) if is_log else ends
        corners = np.column_stack([ends, ends])
        self.ax.update_datalim(corners, updatex=self.sideways, updatey=not self.sideways)
        self.ax.autoscale_view()

    def _line(self, at: Array, values: Array, style: Mapping[str, Any], look: Look) -> Line2D:
        self._note(values)
        x, y = (values, at) if self.sideways else (at, values)
        if not look.user_style or len(at) == 0:  # seaborn is slow, and draws no empty line
            return self.ax.plot(x, y, **style)[0]

        import seaborn

        labels = self.ax.get_xlabel(), self.ax.get_ylabel()
        plain = {"estimator": None, "errorbar": None, "sort": False, "legend": False}
        seaborn.lineplot(x=x, y=y, ax=self.ax, **{**plain, **style, **look.user_style})
        self.ax.xaxis.label.set(text=labels[0], visible=True)  # seaborn may hide them
        self.ax.yaxis.label.set(text=labels[1], visible=True)
        return self.ax.lines[-1]

    def _intervals(self, at: Array, bounds: Array, colour: Any) -> Any:
        self._note(bounds)
        draw = self.ax.hlines if self.sideways else self.ax.vlines
        return draw(at, *bounds, color=colour, linewidth=1.3, zorder=2.1)

    def _note(self, values: Array) -> None:
        finite = values[np.isfinite(values)]
        self.extent = (finite.min(initial=self.extent[0]), finite.max(initial=self.extent[1]))
