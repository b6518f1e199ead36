"""An Axes that curves are drawn on. It remembers them, so that more can be laid over."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import seaborn as sns
from matplotlib import cbook
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import ScalarFormatter

from hidimstat_ale._plot.legend import Legend
from hidimstat_ale._plot.text import ink, set_label
from hidimstat_ale._results.effects import Curve
from hidimstat_ale._results.wording import level_names, output_name, response_name
from hidimstat_ale._types import Array

_ROOM_FOR_COUNTS = 0.16  # of the effects' range, where the distribution is drawn inside the Axes


class Series(NamedTuple):
    curve: Curve
    output: int
    names: tuple[str, ...]


class _ZeroLine(Line2D):
    """It holds the panel, which thus goes when the Axes is cleared."""

    panel: "Panel"


class Panel(ABC):
    def __init__(
        self, ax: Axes, curve: Curve, legend: Legend, strip: Axes | None, *, sideways: bool = False
    ) -> None:
        self.ax, self.legend, self.strip, self.sideways = ax, legend, strip, sideways
        self.feature, self.kind = curve.feature, curve.kind
        self.extent = (0.0, 0.0)
        self._noise = float(curve.details.context.noise.max())
        self._size = float(np.abs(curve.mean_prediction).max()) or 1.0
        self._responses: set[str] = set()
        self._second_axis: Any = None

    @staticmethod
    def on(ax: Axes) -> "Panel | None":
        return next((line.panel for line in ax.lines if isinstance(line, _ZeroLine)), None)

    @abstractmethod
    def _draw(self, series: list[Series], line_kw: Mapping[str, Any]) -> list[Line2D]:
        """Draw the series, and return their main lines."""

    def add(self, curve: Curve, line_kw: Mapping[str, Any]) -> Line2D:
        if curve.kind != self.kind:
            raise ValueError(
                f"The {curve.kind} {curve.feature!r} cannot be laid over the {self.kind} "
                f"{self.feature!r}. Pass another ax."
            )
        series = list(_series(curve))
        lines = self._draw(series, cbook.normalize_kwargs(dict(line_kw), Line2D))
        if not self._responses:
            self._add_zero_line()
        elif self._second_axis is not None:  # each model has a mean of its own
            self._second_axis.remove()
            self._second_axis = None
        self._responses.add(response_name(curve))
        response = next(iter(self._responses)) if len(self._responses) == 1 else "response"
        set_label(self.ax.xaxis if self.sideways else self.ax.yaxis, f"Change in {response}")
        self.cover(self.extent)
        return lines[0]

    def add_prediction_axis(self, curve: Curve) -> None:
        if len(curve.outputs) > 1 or curve.groups:
            return
        mean, name = curve.mean_prediction[0], response_name(curve)
        functions = (partial(np.add, mean), partial(np.add, -mean))
        if self.sideways:
            self._second_axis = self.ax.secondary_xaxis("top", functions=functions)
        else:
            self._second_axis = self.ax.secondary_yaxis("right", functions=functions)
        axis = self._second_axis.xaxis if self.sideways else self._second_axis.yaxis
        set_label(axis, f"Mean {name} + change")
        if isinstance(formatter := axis.get_major_formatter(), ScalarFormatter):
            formatter.set_useOffset(False)

    def cover(self, extent: tuple[float, float]) -> None:
        """Widen the limits to these effects, leaving autoscaling on for the user's own lines."""
        low, high = min(extent[0], -self._noise), max(extent[1], self._noise)
        room = 0.0 if self.strip else _ROOM_FOR_COUNTS * (high - low)
        ends = (low, high + room) if self.sideways else (low - room, high)
        self.ax.update_datalim(np.c_[ends, ends], updatex=self.sideways, updatey=not self.sideways)
        self.ax.autoscale_view()
        axis = self.ax.xaxis if self.sideways else self.ax.yaxis
        if np.ptp(axis.get_view_interval()) < 3 * self._noise:  # do not magnify rounding error
            set_limits = self.ax.set_xlim if self.sideways else self.ax.set_ylim
            set_limits(-0.05 * self._size, 0.05 * self._size, auto=None)

    def _line(self, at: Array, effects: Array, style: Mapping[str, Any]) -> Line2D:
        if len(at) == 0:  # a group with no rows in view; seaborn would draw no line to name
            return self.ax.plot([], [], color=style.get("color"), marker=style.get("marker"))[0]
        x, y = (effects, at) if self.sideways else (at, effects)
        labels = self.ax.get_xlabel(), self.ax.get_ylabel()
        defaults = {"estimator": None, "errorbar": None, "sort": False, "legend": False}
        sns.lineplot(x=x, y=y, ax=self.ax, **{**defaults, **style})
        self.ax.xaxis.label.set(text=labels[0], visible=True)  # seaborn may hide them
        self.ax.yaxis.label.set(text=labels[1], visible=True)
        self._note(effects)
        return self.ax.lines[-1]

    def _intervals(self, at: Array, bounds: Any, colour: Any) -> None:
        draw = self.ax.hlines if self.sideways else self.ax.vlines
        draw(at, *bounds, color=colour, linewidth=1.4, zorder=2.1)
        self._note(np.asarray(bounds))

    def _note(self, effects: Array) -> None:
        self.extent = (effects.min(initial=self.extent[0]), effects.max(initial=self.extent[1]))

    def _add_zero_line(self) -> None:
        ends = ([0, 0], [0, 1]) if self.sideways else ([0, 1], [0, 0])
        across = self.ax.get_xaxis_transform() if self.sideways else self.ax.get_yaxis_transform()
        line = _ZeroLine(*ends, transform=across, color=ink(0.45), linewidth=0.8, zorder=1.5)
        line.panel = self
        self.ax.add_artist(line)

    def _register(self, series: Series, line: Line2D, pdp: Line2D | None) -> None:
        self.legend.add((*series.names, "ALE") if pdp else series.names, line)
        if pdp:
            self.legend.add((*series.names, "PDP"), pdp)


def _series(curve: Curve) -> Iterator[Series]:
    """List a line for each group and output. All rows together are drawn only beside a PDP."""
    groups = curve.groups or {}
    named: list[tuple[Curve, tuple[str, ...]]] = [
        (group, (f"{curve.details.by} = {name}",))
        for group, name in zip(groups.values(), level_names(list(groups)), strict=True)
    ]
    if not groups or curve.pdp is not None:
        named.insert(0, (curve, ()))
    for each, names in named:
        for output in range(len(curve.outputs)):
            own = (output_name(curve, output),) if len(curve.outputs) > 1 else ()
            yield Series(each, output, (*names, *own))
