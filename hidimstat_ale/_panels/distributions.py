"""Where the rows lie along a scale."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from hidimstat_ale._panels.tables import OTHERS, Distribution, Scale
from hidimstat_ale._results.metadata import Margin
from hidimstat_ale._types import Array

_BARS = 40
_LOWEST_BAR = 0.07  # as a share of the highest: a few rows must still show


def histogram(scale: Scale, margin: Margin, grid: Array) -> Distribution:
    """Give the bars of a grid's window, and more of them if the scale spans more than that."""
    assert margin.edges is not None
    start, end = scale.place(grid[[0, -1]])
    edges, weights = start + margin.edges * (end - start), margin.heights
    knots = margin.knots
    if knots is None:  # the even bars are all that is known, so on a log axis the first is wide
        for_log = np.maximum(edges, edges[edges > 0][0]) if end > 0 else None
        log_weights, identity = weights, weights
    else:
        values = scale.place(knots.values)
        identity = np.append(values, knots.up_to)
        steps = np.column_stack([knots.below, knots.up_to]).ravel()

        def shares(edges: Array) -> Array:
            return np.diff(np.interp(edges, np.repeat(values, 2), steps))

        total = weights.sum() / shares(edges).sum()
        low, high = scale.span
        if (low, high) != (start, end):
            # Whole multiples of its own bars, in step with them: rounded data would make a comb.
            width = (edges[1] - edges[0]) * np.ceil((high - low) / (end - start) - 0.25).clip(1)
            first, last = (np.array([low, high]) - edges[0]) / width
            edges = edges[0] + width * np.arange(np.floor(first), np.floor(last) + 2)
            weights = total * shares(edges)
        for_log = None
        if high > 0:
            low = low if low > 0 else min(values[values > 0].min(initial=high), high / 2)
            for_log = np.geomspace(low * (1 - 1e-9), high * (1 + 1e-9), _BARS + 1)
            log_weights = total * shares(for_log)
    bars = Distribution(x=edges, weights=weights, identity=identity)
    if for_log is None:
        return bars
    return replace(bars, for_log=replace(bars, x=for_log, weights=log_weights))


def counts_at(scale: Scale, values: Array, weights: Array, n_missing: float) -> Distribution:
    """Give the rows at each level or point. The levels that are left out count as one."""
    x = np.nan_to_num(scale.place(values), nan=scale.places.get(OTHERS, np.nan))
    totals = pd.Series(weights).groupby(x).sum()
    if None in scale.places:
        totals[scale.places[None]], n_missing = n_missing, 0.0
    totals = totals.sort_index()
    return Distribution(
        x=totals.index.to_numpy(),
        weights=totals.to_numpy(),
        n_missing=n_missing,
        identity=np.sort(weights),
    )


def distinct(distributions: Sequence[Distribution]) -> tuple[Distribution, ...]:
    """Keep each data set once, however many models were explained on it."""
    kept: list[Distribution] = []
    for new in distributions:
        alike = (old for old in kept if old.identity.shape == new.identity.shape)
        if not any(np.allclose(old.identity, new.identity, rtol=1e-9) for old in alike):
            kept.append(new)
    return tuple(kept)


def outlines(scale: Scale, *, is_log: bool) -> list[tuple[Array, Array]]:
    """Give the edges of each distribution's bars, and their heights from 0 to 1.

    A histogram's area is its share of the rows, on a linear axis or a log one.
    """
    drawn = [(each.for_log or each) if is_log else each for each in scale.distributions]
    shares = []
    for each in drawn:
        widths = np.ones(len(each.weights))
        if each.is_histogram:
            widths = np.diff(np.log(each.x) if is_log and each.x[0] > 0 else each.x)
        shares.append(each.weights / (each.weights.sum() or 1) / np.where(widths, widths, np.inf))
    result = []
    for lane, (each, own) in enumerate(zip(drawn, shares, strict=True)):
        alike = [at for at, other in enumerate(drawn) if other.is_histogram == each.is_histogram]
        heights = own / (max(shares[at].max() for at in alike) or 1)
        has_rows = each.weights > (0.5 if scale.amount == "rows" else 0)
        heights = np.where(has_rows, np.maximum(heights, _LOWEST_BAR), heights)
        if each.is_histogram:
            result.append((each.x, heights))
        else:  # NaN parts a bar from the next
            edges = _around(each.x, lane, len(drawn), is_log=is_log and each.x.min() > 0)
            result.append((edges, np.insert(heights, range(1, len(heights)), np.nan)))
    return result


def _around(x: Array, lane: int, n_lanes: int, *, is_log: bool) -> Array:
    """Give both edges of a bar at each position. Those of several data sets stand side by side."""
    even = np.log(x) if is_log else x
    length = np.ptp(even) or 1
    width = np.clip(0.7 * np.diff(even).min(initial=length), 0.008 * length, 0.5 * length)
    edges = (even[:, None] + width * (np.array([lane, lane + 1]) / n_lanes - 0.5)).ravel()
    return np.exp(edges) if is_log else edges
