"""The data beside the model along a feature. These means are no effects, so they stand apart."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from hidimstat_ale._plot import text, ticks
from hidimstat_ale._plot.axis import FeatureAxis, Look, Trace
from hidimstat_ale._plot.categorical import CategoricalAxis
from hidimstat_ale._plot.continuous import ContinuousAxis
from hidimstat_ale._plot.legend import Legend, Names
from hidimstat_ale._plot.panel import feature_axis
from hidimstat_ale._plot.series import View, named_groups
from hidimstat_ale._plot.styles import Pen
from hidimstat_ale._results import wording
from hidimstat_ale._results.details import ObservedMeans
from hidimstat_ale._results.effects import Curve
from hidimstat_ale._types import Array


class _Series(NamedTuple):
    """The means of one output, over all rows or one group."""

    names: Names
    observed: Trace
    predicted: Trace


class ObservedPanel:
    """Observed means as points with intervals, and each model's mean prediction as a line."""

    def __init__(
        self, ax: Axes, curve: Curve, view: View, beside: FeatureAxis | None = None
    ) -> None:
        """``beside`` is the axis of the effect, whose levels and direction this one takes."""
        if isinstance(beside, CategoricalAxis):
            view = replace(view, max_levels=beside.most)
        sideways = None if beside is None else beside.sideways
        self.side = feature_axis(ax, curve, view, None, sideways)
        self.legend = Legend(above="axes")
        self._view = view
        self._drawn: list[Array] = []  # the observed means of each model so far
        self.side.label(self.side.value_axis, wording.observed_label(curve, view.output))

    def add(self, curve: Curve, label: str | None) -> None:
        """Draw one model's means: for each output, of all rows or else of each group."""
        means = curve.details.observed
        assert means is not None
        self.legend.start_layer(label)
        series = list(self._series(curve))
        if not isinstance(self.side, ContinuousAxis):
            self.side.add_data(curve, self.legend.pen(series[0].names).line())
        elif not self._drawn:
            self.side.add_weights(means.values, means.weight[: len(means.values)])

        is_new_data = not any(np.array_equal(means.observed, each) for each in self._drawn)
        for each in series:
            self._draw(each, with_observed=is_new_data, is_alone=len(series) == 1)
        if len(series) > 1 and not self._drawn:
            self._explain_marks()
        self._drawn.append(means.observed)
        self.side.finish()
        self.side.cover(*self.side.extent)
        room = self.side.room  # ticks there would be read as the scale of the counts
        stretch = ticks.Stretch(stop=1 - room) if self.side.sideways else ticks.Stretch(start=room)
        ticks.fit_numbers(self.side.value_axis, stretch=stretch)
        self.legend.draw(self.side.ax, from_right=self.side.sideways)

    def _series(self, curve: Curve) -> Iterator[_Series]:
        groups = named_groups(curve) if self._view.groups else []
        parts: list[tuple[Names, Curve]] = [((name,), group) for name, group in groups]
        for names, part in parts or [((), curve)]:
            if (means := part.details.observed) is None:
                continue
            for output, output_names in self._view.outputs(curve).items():
                bounds = np.array([means.lower[:, output], means.upper[:, output]])
                observed = _trace(means, means.observed[:, output], bounds)
                predicted = _trace(means, means.predicted[:, output])
                yield _Series((*names, *output_names), observed, predicted)

    def _draw(self, series: _Series, *, with_observed: bool, is_alone: bool) -> None:
        pen = self.legend.pen(series.names)
        line = self.side.draw(series.predicted, _predicted(pen))
        if with_observed:
            colour = text.ink(0.85) if is_alone and not self._drawn else pen.colour
            points = self.side.draw(series.observed, _observed(pen, colour), beside_last=False)
            if is_alone:
                self.legend.add((*series.names, "observed"), points)
        self.legend.add((*series.names, "predicted") if is_alone else series.names, line)

    def _explain_marks(self) -> None:
        """Add two keys that hold for every output and group."""
        grey = Pen(0, text.ink(0.6))
        self.legend.add(("observed",), Line2D([], [], **_observed(grey, grey.colour).style))
        self.legend.add(("predicted",), Line2D([], [], **_predicted(grey).style))


def _predicted(pen: Pen) -> Look:
    hollow = {"markerfacecolor": "none", "markeredgewidth": 1.1, "markersize": 7}
    return Look(pen.points() | hollow | {"linewidth": 1.5})


def _observed(pen: Pen, colour: Any) -> Look:
    return Look(pen.points() | {"color": colour, "linestyle": "none", "markersize": 4, "zorder": 3})


def _trace(means: ObservedMeans, entries: Array, bounds: Array | None = None) -> Trace:
    """Split ``entries``, (entries,), and their bounds into those at values and at missing ones."""
    n_values = len(means.values)
    trace = Trace(
        means.values, entries[:n_values], None if bounds is None else bounds[:, :n_values]
    )
    if not means.has_missing:
        return trace
    missing_bounds = None if bounds is None else bounds[:, -1]
    return trace._replace(missing=entries[-1], missing_bounds=missing_bounds)
