"""The effect of one feature, from its rows' local effects.

A curve depends on the rows only through weighted sums per slot. So a bootstrap replicate or a
subgroup is another set of sums, and none of them needs the model.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from hidimstat_ale._estimate.axis import Axis
from hidimstat_ale._types import Array


@dataclass(frozen=True, eq=False)
class LocalEffects:
    """Each row's change in response on the way from below, and on the way up.

    Sums have the shape (..., curves, slots + 1, 1 + 2 * outputs): the weight, then ``down``, then
    ``up``. The first curve is that of all rows, and any others are the groups.
    """

    axis: Axis
    down: Array  # f(row) - f(row moved to its lower side), (rows, outputs)
    up: Array  # f(row moved to its upper side) - f(row)
    groups: Array | None = None
    n_groups: int = 1

    def sums(self, weights: Array | None) -> Array:
        cells, size = self._cells(slice(None))
        columns = [np.bincount(cells, weights, size)]
        for change in (*self.down.T, *self.up.T):
            columns.append(
                np.bincount(cells, change if weights is None else change * weights, size)
            )
        return self._by_curve(np.stack(columns, axis=-1))

    def replicate_sums(self, rows: slice, weights: Array) -> Array:
        """Sum some rows under many weightings, (rows, replicates), in one product."""
        cells, size = self._cells(rows)
        cells, starts = cells.astype(np.int32), np.arange(len(cells) + 1, dtype=np.int32)
        matrix = sparse.csc_array((np.ones(len(cells)), cells, starts), shape=(size, len(cells)))
        columns = [(matrix @ weights).T]
        for change in (*self.down[rows].T, *self.up[rows].T):
            matrix.data = np.ascontiguousarray(change)
            columns.append((matrix @ weights).T)
        return self._by_curve(np.stack(columns, axis=-1))

    def _cells(self, rows: slice) -> tuple[Array, int]:
        cells, width = self.axis.slots[rows].astype(np.intp), self.axis.n_slots + 1
        if self.groups is not None:
            cells += self.groups[rows] * width
        return cells, self.n_groups * width

    def _by_curve(self, flat: Array) -> Array:
        sums = flat.reshape(*flat.shape[:-2], self.n_groups, -1, flat.shape[-1])
        if self.groups is None:
            return sums
        return np.concatenate([sums.sum(axis=-3, keepdims=True), sums], axis=-3)


class Accumulator:
    """Turn sums into centred curves, (..., curves, points + 1, outputs).

    The entry after the last grid point is the effect of a missing value.
    """

    def __init__(self, local: LocalEffects, weights: Array | None, centering: str) -> None:
        self._axis = local.axis
        self._centering = centering
        self._sums = local.sums(weights)
        self.counts = self._sums[..., 0]
        counts, totals = self._step_sums(self._sums)
        self._steps = _mean(totals, counts, 0.0)
        for group in range(1, len(self._steps)):
            self._fill_unvisited(self._steps[group], counts[group, :, 0])
        self.values = self.accumulate(self._sums)

    def accumulate(self, sums: Array) -> Array:
        """Accumulate and centre. Whatever a replicate leaves empty keeps its full-sample mean."""
        counts, totals = self._step_sums(sums)
        steps = _mean(totals, counts, self._steps)
        curve = np.cumsum(np.insert(steps, 0, 0.0, axis=-2), axis=-2)

        has_rows = sums[..., :-1, :1].sum(axis=-2, keepdims=True) > 0
        counts, down, _ = _split(np.where(has_rows, sums, self._sums)[..., :-1, :])
        if self._axis.is_categorical:
            at_rows = counts * curve
        elif self._centering == "exact":
            at_rows = counts * curve[..., :-1, :] + down
        else:
            at_rows = counts * (curve[..., :-1, :] + curve[..., 1:, :]) / 2
        curve -= _mean(at_rows.sum(axis=-2, keepdims=True), counts.sum(axis=-2, keepdims=True), 0.0)

        counts, down, _ = _split(np.where(sums[..., :1] > 0, sums, self._sums)[..., -1:, :])
        missing = curve[..., [self._axis.anchor], :] + _mean(down, counts, 0.0)
        return np.concatenate([curve, missing], axis=-2)

    def _step_sums(self, sums: Array) -> tuple[Array, Array]:
        counts, down, up = _split(sums[..., :-1, :])
        if self._axis.is_categorical:
            return counts[..., :-1, :] + counts[..., 1:, :], up[..., :-1, :] + down[..., 1:, :]
        return counts, down + up

    def _fill_unvisited(self, steps: Array, counts: Array) -> None:
        """Fill in the steps that no row of a group takes.

        The slope of all rows would pull the groups together. So a bin gets the multiple of that
        slope which the group follows elsewhere, plus what is left over in its neighbouring bins.
        This is exact if the model is additive, and if it is linear within each group.
        """
        seen, widths = counts > 0, self._axis.widths
        if self._axis.is_categorical or seen.all() or not seen.any():
            steps[~seen] = self._steps[0][~seen]
            return
        centres = np.cumsum(widths) - widths / 2
        for own, pooled in zip(steps.T, self._steps[0].T / widths, strict=True):
            slopes = own[seen] / widths[seen]
            (variance, covariance), _ = np.cov(
                pooled[seen], slopes, bias=True, aweights=counts[seen]
            )
            varies = variance > 1e-20 * np.mean(pooled**2)
            follows = np.clip(covariance / variance, 0, 1) if varies else 1.0
            rest = np.interp(centres, centres[seen], slopes - follows * pooled[seen])
            own[~seen] = ((follows * pooled + rest) * widths)[~seen]


def _split(sums: Array) -> tuple[Array, Array, Array]:
    n_outputs = sums.shape[-1] // 2
    return sums[..., :1], sums[..., 1 : 1 + n_outputs], sums[..., 1 + n_outputs :]


def _mean(totals: Array, counts: Array, if_empty: Array | float) -> Array:
    return np.where(counts > 0, totals / np.where(counts > 0, counts, 1), if_empty)
