"""Distil a model into a table: cut each curve into bands, add the best pairs, and fit them all."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Self

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression

from hidimstat_ale._effects.sums import ratio, spread
from hidimstat_ale._scoring.banding import Bands
from hidimstat_ale._scoring.merging import best_bands, fit_together, order_by_effect
from hidimstat_ale._types import Array

_SHRINKAGE = 2e-4  # of each band towards its prior, as a share of all weight; at least a row's
_MOST_PAIRS = 3
_FEATURES_TO_PAIR = 20  # those whose local effects vary most
_PAIRS_TO_CUT = 5  # in each round, of those that a rough table finds best
_ROUGH_BANDS = 8
_MOST_LEVELS_IN_A_PAIR = 50  # the rarest of more are pooled
_PRICE_OF_A_CELL = 0.5  # beside that of a band
_ROWS_OF_NOISE = 3  # that a cell must remove besides


@dataclass(frozen=True, eq=False)
class Axis:
    """A feature's bands, with the band of each row."""

    bands: Bands
    places: Array  # (rows,)
    is_fixed: bool = False  # by the user
    direction: int = 0  # 1 if the model only ever rose along them, and -1 if it only fell

    def merged(self, bands: Array) -> Self:
        """Join bands, given the new band of each but that of missing values."""
        with_missing = np.append(bands, bands.max() + 1).astype(self.places.dtype)
        return replace(self, bands=self.bands.merged(bands), places=with_missing[self.places])


@dataclass(frozen=True, eq=False)
class Table:
    """One term of a scorecard: an effect for each band of a feature, or each cell of a pair."""

    axes: tuple[Axis, ...]
    effects: Array  # (cells,)

    @property
    def places(self) -> Array:
        return places_of(self.axes)

    @property
    def interacts(self) -> bool:
        """Whether a pair's table is more than that of one feature."""
        return all(axis.bands.size > 1 for axis in self.axes)


@dataclass(frozen=True, eq=False)
class Candidate:
    """A feature before it is cut."""

    finest: Axis
    weight: Array  # of all rows in each of the finest bands, (bands,)
    total: Array  # of their weighted effects, likewise
    heterogeneity: float


@dataclass(frozen=True, eq=False)
class Distilled:
    """The tables that were fitted on all rows, and what they predict of rows held out."""

    base: float
    tables: list[Table]
    held_out: Array  # the weight of each row that was held out, (rows,)
    largest_gap: float  # between a curve, at a level or in a finest range, and its band's mean
    predictions: Array  # of the same bands, fitted without that weight: (rows,)


@dataclass(frozen=True, eq=False)
class Distiller:
    """Fits tables to one response."""

    response: Array  # (rows,), on the link's scale
    fifths: Array  # of the weight, (5, rows): three fit, one chooses pairs, and one is held out
    n_rows: float  # counting each copy that a weight stands for
    tolerance: float
    min_share: float

    @cached_property
    def weights(self) -> Array:
        return self.fifths.sum(axis=0)

    @cached_property
    def fitting(self) -> Array:
        return self.fifths[:3].sum(axis=0)

    def distil(
        self, candidates: Mapping[str, Candidate], pairs: Sequence[Sequence[str]] | None
    ) -> Distilled:
        """Choose the pairs if they are None."""
        tables = [self._cut_curve(candidate) for candidate in candidates.values()]
        alone = dict(zip(candidates, tables, strict=True))
        tables = [table for table in tables if self._is_needed(table)]
        if pairs is None or pairs:
            residuals = self.response - self._predict(*self._fit(tables, self.fitting))
            if pairs is None:
                tables += self._best_pairs(candidates, residuals)
            for first, second in pairs or ():
                table = self._cut_pair(candidates[first], candidates[second], residuals)
                if table.interacts:
                    residuals = residuals - table.effects[table.places]
                    tables.append(table)

        base, fitted = self._fit(tables, self.weights)
        while (merged := list(map(self._without_reversals, tables, fitted))) != tables:
            tables = merged
            base, fitted = self._fit(tables, self.weights)
        predictions = self._predict(*self._fit(tables, self.fifths[:4].sum(axis=0)))
        alone |= {table.axes[0].bands.feature: table for table in tables if len(table.axes) == 1}
        largest_gap = max(map(_largest_gap, candidates.values(), alone.values()))
        return Distilled(base, fitted, self.fifths[4], largest_gap, predictions)

    def _without_reversals(self, table: Table, fitted: Table) -> Table:
        """Merge bands whose fit runs against the model, as a correlated feature can make it."""
        axis, *others = table.axes
        heights = axis.direction * fitted.effects[: axis.bands.present.size]
        if others or axis.is_fixed or (np.diff(heights) >= 0).all():
            return table
        masses = np.maximum(_masses(axis, self.weights), np.finfo(float).eps)
        sizes = np.diff(isotonic_regression(heights, weights=masses).blocks)
        merged = axis.merged(np.repeat(np.arange(len(sizes)), sizes))
        return _means((merged,), table.effects[table.places], self.weights)

    def _fit(self, tables: list[Table], weights: Array) -> tuple[float, list[Table]]:
        """Shrink bands towards their curves, and cells towards 0."""
        rows = np.flatnonzero(weights)
        places = [table.places[rows] for table in tables]
        priors = [table.effects * (len(table.axes) == 1) for table in tables]
        pull = max(_SHRINKAGE * weights.sum(), self.weights.sum() / self.n_rows)
        base, fitted = fit_together(places, priors, self.response[rows], weights[rows], pull)
        return base, [replace(each, effects=own) for each, own in zip(tables, fitted, strict=True)]

    def _predict(self, base: float, tables: list[Table]) -> Array:
        start = np.full(len(self.response), base)
        return sum((table.effects[table.places] for table in tables), start)

    @cached_property
    def _penalty(self) -> float:
        """The mean squared error that one more band must remove."""
        mean = np.average(self.response, weights=self.weights)
        variance = np.average((self.response - mean) ** 2, weights=self.weights)
        rounding = (1e-12 * np.abs(self.response).max()) ** 2
        return float(max(self.tolerance, 1e-12) * variance + rounding)

    def _cut_curve(self, candidate: Candidate) -> Table:
        finest, weight, total = candidate.finest, candidate.weight, candidate.total
        bands = self._best_bands(finest, weight[:, None], total[:, None], self._penalty)
        with_missing = np.append(bands, bands.max() + 1)[: finest.bands.size]
        means = ratio(np.bincount(with_missing, total), np.bincount(with_missing, weight))
        return Table((finest.merged(bands),), means)

    def _is_needed(self, table: Table) -> bool:
        """A band of missing values always stays, so it alone is no reason to keep a feature."""
        (axis,) = table.axes
        if axis.is_fixed or axis.bands.present.size > 1:
            return True
        (size,) = spread(table.effects[table.places, None], self.weights)
        return bool(size**2 > self._penalty)

    def _best_bands(self, axis: Axis, weight: Array, total: Array, penalty: float) -> Array:
        """Give each band its new one, from sums by band and column, (bands, columns)."""
        size = axis.bands.present.size
        if axis.is_fixed:
            return np.arange(size)
        all_weight = weight.sum()
        weight, total = weight[:size], total[:size]  # missing values keep their band
        order = np.arange(size) if axis.bands.is_ordered else order_by_effect(weight, total)
        penalties = penalty * all_weight * axis.bands.present.cut_costs
        least_weight = self.min_share * all_weight * (1 - 1e-9)
        bands = best_bands(weight[order], total[order], penalties, least_weight)
        return pd.factorize(bands[np.argsort(order)])[0]  # in the order of the levels again

    def _cut_pair(self, first: Candidate, second: Candidate, residuals: Array) -> Table:
        """Cut each feature given the other's bands, which are rough at first."""
        finest = [_pooled(each.finest, self.weights) for each in (first, second)]
        axes = [_rough(axis, self.weights) for axis in finest]
        # What other interactions leave is noise here, of which any cell removes a row's worth.
        noise = np.average(residuals**2, weights=self.fitting) / (0.6 * self.n_rows)
        per_cell = _PRICE_OF_A_CELL * self._penalty + _ROWS_OF_NOISE * noise
        for own in (0, 1, 0):
            axis, other = finest[own], axes[1 - own]
            weight, total = _sums((axis, other), residuals, self.fitting)
            penalty = per_cell * other.bands.size
            bands = self._best_bands(axis, weight, total, penalty)
            axes[own] = axis.merged(bands)
        while merged := self._without_thinnest_cell(axes, residuals):
            axes = merged
        return _means(tuple(axes), residuals, self.fitting)

    def _without_thinnest_cell(self, axes: list[Axis], residuals: Array) -> list[Axis] | None:
        """Join one of its two bands to the neighbour that costs least. None if no cell is thin.

        Missing values keep their cells, as they keep their band.
        """
        present = tuple(slice(axis.bands.present.size) for axis in axes)
        masses = _sums(tuple(axes), residuals, self.weights)[0][present]
        if masses.min() >= self.min_share * self.weights.sum() * (1 - 1e-9):
            return None
        weight, total = _sums(tuple(axes), residuals, self.fitting)
        costs = {}
        for along, band in enumerate(np.unravel_index(masses.argmin(), masses.shape)):
            own_weight, own_total = (each.swapaxes(0, along) for each in (weight, total))
            apart = ratio(own_total**2, own_weight).sum(axis=1)
            joined = ratio((own_total + own_total[band]) ** 2, own_weight + own_weight[band])
            for other in _neighbours(axes[along], int(band)):
                costs[along, band, other] = apart[band] + apart[other] - joined[other].sum()
        if not costs:
            return None
        along, band, other = min(costs, key=costs.__getitem__)
        bands = np.arange(masses.shape[along])
        bands[band] = other
        merged = axes[along].merged(pd.factorize(bands)[0])
        return [merged, axes[1]] if along == 0 else [axes[0], merged]

    def _best_pairs(self, candidates: Mapping[str, Candidate], residuals: Array) -> list[Table]:
        """Add pairs one by one, by what they gain on rows that did not fit them."""
        varied = [each for each in candidates.values() if each.heterogeneity > 0]
        varied = sorted(varied, key=lambda each: -each.heterogeneity)[:_FEATURES_TO_PAIR]
        rough = {each: _rough(_pooled(each.finest, self.weights), self.weights) for each in varied}
        judging = self.fifths[3]

        def gain(table: Table) -> float:
            left_over = residuals - table.effects[table.places]
            return float(judging @ (residuals**2 - left_over**2))

        def rough_gain(pair: tuple[Candidate, Candidate]) -> float:
            return gain(_means((rough[pair[0]], rough[pair[1]]), residuals, self.fitting))

        def net_gain(table: Table) -> float:
            price = _PRICE_OF_A_CELL * len(table.effects)
            return gain(table) - price * self._penalty * judging.sum()

        chosen: list[Table] = []
        left = list(combinations(varied, 2))
        while left and len(chosen) < _MOST_PAIRS:
            promising = sorted(left, key=rough_gain, reverse=True)[:_PAIRS_TO_CUT]
            tables = {pair: self._cut_pair(*pair, residuals) for pair in promising}
            pair, table = max(tables.items(), key=lambda item: net_gain(item[1]))
            if net_gain(table) <= 0 or not table.interacts:
                break
            chosen.append(table)
            left.remove(pair)
            residuals = residuals - table.effects[table.places]
        return chosen


def _neighbours(axis: Axis, band: int) -> list[int]:
    """List the bands that this one may join."""
    size = 0 if axis.is_fixed else axis.bands.present.size
    reach = 1 if axis.bands.is_ordered else size
    return [other for other in range(size) if 0 < abs(other - band) <= reach]


def _largest_gap(candidate: Candidate, table: Table) -> float:
    on_curve = ratio(candidate.total, candidate.weight)[candidate.finest.places]
    return float(np.abs(on_curve - table.effects[table.places]).max())


def places_of(axes: Sequence[Axis]) -> Array:
    """Number each row's band, or its cell of two bands."""
    places = axes[0].places.astype(np.intp)
    for axis in axes[1:]:
        places = places * axis.bands.size + axis.places
    return places


def _sums(axes: tuple[Axis, ...], values: Array, weights: Array) -> tuple[Array, Array]:
    """Sum the weights, and the weighted values, by band or by cell."""
    places, shape = places_of(axes), [axis.bands.size for axis in axes]
    weight, total = (
        np.bincount(places, each, math.prod(shape)) for each in (weights, weights * values)
    )
    return weight.reshape(shape), total.reshape(shape)


def _means(axes: tuple[Axis, ...], values: Array, weights: Array) -> Table:
    weight, total = _sums(axes, values, weights)
    return Table(axes, ratio(total, weight).ravel())


def _masses(axis: Axis, weights: Array) -> Array:
    return np.bincount(axis.places, weights, axis.bands.size)[: axis.bands.present.size]


def _rough(axis: Axis, weights: Array) -> Axis:
    """Merge ordered bands into a few of about equal weight."""
    if axis.is_fixed or not axis.bands.is_ordered or axis.bands.present.size <= _ROUGH_BANDS:
        return axis
    masses = _masses(axis, weights)
    middles = (masses.cumsum() - masses / 2) / masses.sum()
    _, bands = np.unique((middles * _ROUGH_BANDS).astype(int), return_inverse=True)
    return axis.merged(bands)


def _pooled(axis: Axis, weights: Array) -> Axis:
    """Merge the rarest of many levels, whose cells would hold next to no rows."""
    if axis.is_fixed or axis.bands.is_ordered:
        return axis
    ranks = np.argsort(np.argsort(-_masses(axis, weights), kind="stable"))
    return axis.merged(np.minimum(ranks, _MOST_LEVELS_IN_A_PAIR - 1))
