"""The data beside the model along a feature. These means are no effects, so they stand apart."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from hidimstat_ale._plot import text, ticks
from hidimstat_ale._plot.axis import FeatureAxis, Look, Trace
from hidimstat_ale._plot.categorical import CategoricalAxis
from hidimstat_ale._plot.continuous import ContinuousAxis
from hidimstat_ale._plot.legend import Legend
from hidimstat_ale._plot.panel import feature_axis
from hidimstat_ale._plot.series import View
from hidimstat_ale._plot.styles import Pen
from hidimstat_ale._results import wording
from hidimstat_ale._results.details import ObservedMeans
from hidimstat_ale._results.effects import Curve
from hidimstat_ale._types import Array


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
        self._drawn: list[ObservedMeans] = []
        ticks.fit_numbers(self.side.value_axis)
        self.side.label(self.side.value_axis, wording.observed_label(curve, view.output))

    def add(self, curve: Curve, label: str | None) -> None:
        means = curve.details.observed
        assert means is not None
        self.legend.start_layer(label)
        outputs = self._view.outputs(curve)
        pens = {output: self.legend.pen(names) for output, names in outputs.items()}
        is_new_data = not any(np.array_equal(means.observed, each.observed) for each in self._drawn)
        if not isinstance(self.side, ContinuousAxis):
            self.side.add_data(curve, next(iter(pens.values())).line())
        elif not self._drawn:
            self.side.add_weights(means.values, means.weight[: len(means.values)])

        is_plain = len(outputs) == 1 and not self._drawn
        for output, pen in pens.items():
            line = self.side.draw(_trace(means, means.predicted[:, output]), _predicted(pen))
            if is_new_data:
                bounds = np.array([means.lower[:, output], means.upper[:, output]])
                trace = _trace(means, means.observed[:, output], bounds)
                look = _observed(pen, text.ink(0.85) if is_plain else pen.colour)
                points = self.side.draw(trace, look, beside_last=False)
            if len(outputs) > 1:
                self.legend.add(outputs[output], line)
                continue
            if is_new_data:
                self.legend.add(("observed",), points)
            self.legend.add(("predicted",), line)
        if len(outputs) > 1 and not self._drawn:
            self._explain_marks()
        self._drawn.append(means)
        self.side.finish()
        self.side.cover(*self.side.extent)
        self.legend.draw(self.side.ax, from_right=self.side.sideways)

    def _explain_marks(self) -> None:
        """Add two keys that hold for every output."""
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
