"""Describe a feature's own distribution, for figures and comparisons."""

import math

import numpy as np

from hidimstat_ale._estimate.distribution import Distribution, distance
from hidimstat_ale._types import Array

_BARS = 40
_KNOTS = 201


def histogram(data: Distribution, low: Array, high: Array) -> tuple[Array, Array]:
    """Weigh the rows in even bars from ``low`` to ``high``.

    Returns the edges, (bars + 1,), as fractions of that range, and the heights, (bars,).
    """
    first = int(np.searchsorted(data.values, low))
    last = int(np.searchsorted(data.values, high, "right"))
    inside = data[first:last]
    fractions = distance(low, inside.values) / distance(low, high)

    # Rounded data would make a comb unless each bar takes equally many of its possible values.
    gap = max(np.diff(fractions).min(), 1e-9) if len(fractions) > 1 else 1 / _BARS
    gap /= 1 + int(gap * _BARS / 2)  # a few values get narrow bars, centred on them
    width = gap * math.ceil(1 / _BARS / gap - 1e-6)
    n_bars = math.ceil((1 + gap / 2) / width)
    edges = np.arange(n_bars + 1) * width - gap / 2
    return edges, np.diff(inside.up_to(np.searchsorted(fractions, edges)))


def knots(data: Distribution) -> tuple[Array, Array, Array]:
    """Sample the distribution function: at every value if there are few, else at quantiles.

    Returns the values, the share of the weight below each, and the share up to and including it.
    """
    positions = np.arange(len(data))
    if len(data) > _KNOTS:
        positions = np.unique(data.quantiles(np.linspace(0, 1, _KNOTS)))
    below = data.up_to(positions) / data.total
    up_to = data.cumulative[positions] / data.total
    return data.values[positions], below, up_to
