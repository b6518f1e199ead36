"""The second axis of a single curve, which adds the mean prediction to the effect."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from hidimstat_ale._plot import text, ticks
from hidimstat_ale._results.effects import Curve
from hidimstat_ale._results.wording import response_name


def has_one_level(curve: Curve) -> bool:
    """Tell whether the mean prediction plus the effect means something for all that is drawn."""
    is_centred = curve.details.reference is None and curve.details.context.link is None
    return is_centred and len(curve.outputs) == 1 and not curve.groups and not curve.regions


class PredictionAxis:
    """An axis opposite the effect's own. It follows that one's limits and scale."""

    def __init__(self, ax: Axes, curve: Curve, *, sideways: bool) -> None:
        self._ax = ax
        self._mean = float(curve.mean_prediction[0])
        self._twin: Any = None
        functions = (partial(np.add, self._mean), partial(np.add, -self._mean))
        if sideways:
            self._secondary = ax.secondary_xaxis("top", functions=functions)
        else:
            self._secondary = ax.secondary_yaxis("right", functions=functions)
        self.axis: Any = self._secondary.xaxis if sideways else self._secondary.yaxis
        self._secondary.apply_aspect()  # takes its place and limits now, not when first drawn
        ticks.fit_numbers(self.axis)
        text.set_label(self.axis, f"Mean {response_name(curve)} + change")

    def add_twin(self) -> None:
        """List an Axes in the figure through which the right-hand limits and label can be set.

        Code written for hidimstat looks for it at ``figure.axes[2]``. A secondary axis is not
        listed, and takes no limits.
        """
        ax = self._ax
        self._twin = ax.twinx()
        self._twin.set_visible(False)
        self._twin.yaxis.label = self.axis.label
        self._move_twin(ax)
        ax.callbacks.connect("ylim_changed", self._move_twin)
        self._twin.callbacks.connect("ylim_changed", self._move_effect_axis)
        ax.figure.sca(ax)

    def remove(self) -> None:
        self._secondary.remove()
        if self._twin is not None:
            self._twin.remove()

    def _move_twin(self, ax: Axes) -> None:
        self._twin.set_ylim(np.add(ax.get_ylim(), self._mean), emit=False)

    def _move_effect_axis(self, twin: Axes) -> None:
        low, high = np.subtract(twin.get_ylim(), self._mean)
        self._ax.set_ylim(low, high, emit=False)
