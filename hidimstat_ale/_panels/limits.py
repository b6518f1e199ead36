"""The range of values that an axis must show."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hidimstat_ale._panels.tables import Panel
from hidimstat_ale._types import Array

# Bands may be cut off if they span over so many times what the lines do.
_FAR_WIDER_ALONE = 3
_FAR_WIDER_SHARED = 1.25  # where one panel's band would flatten all the others


class Limits(NamedTuple):
    low: float
    high: float
    is_cut: bool  # whether some band goes beyond them


def limits_of(panels: Sequence[Panel]) -> Limits:
    """Cover all lines, and zero. Bands are covered too, unless that would flatten the lines."""
    is_log = panels[0].is_log

    def even(values: Array) -> Array:
        return np.log(values) if is_log else values

    noise = max(panel.noise for panel in panels)
    points, bands = [], []
    for panel in panels:
        numbers = even(panel.marks[["y", "lower", "upper"]].to_numpy())
        is_range = (panel.marks["role"] == "rest").to_numpy()
        points += [numbers[~is_range, 0], numbers[is_range, 1:].ravel()]
        points += [] if panel.zero is None else [np.array([-noise, noise])]
        bands.append(numbers[np.isfinite(numbers).all(axis=1)])
    values = np.concatenate(points)
    values = values[np.isfinite(values)]
    low, high = values.min(), values.max()

    y, lower, upper = np.concatenate(bands).T
    ends = np.array([lower.min(initial=low), upper.max(initial=high)])
    is_cut = False
    most = (
        _FAR_WIDER_ALONE
        if len({panel.scale.feature for panel in panels}) == 1
        else _FAR_WIDER_SHARED
    )
    if high - low > 3 * noise and np.ptp(ends) > most * (high - low):
        # Leave room for a typical band, so that a curve of mere noise still looks like one.
        typical = np.median(np.maximum(y - lower, upper - y))
        reach = np.clip(2 * typical, 0.1 * (high - low), high - low)
        cut = np.clip(ends, low - reach, high + reach)
        ends, is_cut = cut, bool((cut != ends).any())
    low, high = np.exp(ends) if is_log else ends
    return Limits(low, high, is_cut)
