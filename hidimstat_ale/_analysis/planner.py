"""Decide a feature's kind and grid, and place the rows on it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hidimstat_ale._engines.moves import Mover
from hidimstat_ale._estimate import grid, levels
from hidimstat_ale._estimate.axis import Axis
from hidimstat_ale._estimate.distribution import RankedColumn
from hidimstat_ale._estimate.surface import MAX_CELLS
from hidimstat_ale._inputs.columns import Column
from hidimstat_ale._inputs.dataset import Dataset
from hidimstat_ale._inputs.features import Feature, excerpt
from hidimstat_ale._inputs.options import MAX_BINS, Options, is_sequence
from hidimstat_ale._results.effects import Margin
from hidimstat_ale._types import Array, UnexplainableError


@dataclass(frozen=True, eq=False)
class Plan:
    """A feature made ready for the engine, with what its result will say about it."""

    feature: Feature
    mover: Mover
    grid: Array  # the shown points, as the user knows them
    margin: Margin

    @property
    def axis(self) -> Axis:
        return self.mover.axis

    @property
    def kind(self) -> str:
        return "categorical" if self.axis.is_categorical else "continuous"


class Planner:
    def __init__(self, data: Dataset, options: Options) -> None:
        self._data = data
        self._options = options
        self._profiles: dict[Feature, levels.Profile | None] = {}
        self._shared: dict[Any, Plan] = {}

    def curve(self, feature: Feature, *, refuse_identifiers: bool = False) -> Plan:
        column = self.read(feature)
        return self._plan(feature, (feature,), column, column.missing, refuse_identifiers)

    def surface(self, pair: tuple[Feature, ...]) -> list[Plan]:
        """Plan both axes on the rows that have both features."""
        columns = [self.read(feature) for feature in pair]
        missing = columns[0].missing | columns[1].missing
        plans = []
        for feature, column, other in zip(pair, columns, pair[::-1], strict=True):
            # Surfaces that share an axis can share a traversal of the trees.
            settings = [
                self._data.setting(n, feature, pair) for n in ("feature_type", "grid_resolution")
            ]
            key = (feature, (missing != column.missing).any() and other, *settings)
            if key not in self._shared:
                self._shared[key] = self._plan(feature, pair, column, missing, False)
            plans.append(self._shared[key])
        if (cells := math.prod(len(plan.grid) - 1 for plan in plans)) > MAX_CELLS:
            raise UnexplainableError(
                " × ".join(feature.name for feature in pair),
                f"it has {cells:,} cells, over the limit of {MAX_CELLS:,}; lower grid_resolution",
            )
        return plans

    def forget_surfaces(self) -> None:
        self._shared.clear()

    def read(self, feature: Feature) -> Column:
        if not self._data.is_used(feature):
            raise UnexplainableError(feature.name, "the model was not fitted on it")
        column = self._data.column(feature)
        if column.missing.all():
            raise UnexplainableError(feature.name, "all of its values are missing")
        if column.values.dtype.kind == "f" and (count := np.isinf(column.values).sum()):
            raise UnexplainableError(
                feature.name, f"it is infinite in {count:,} row(s); replace those values with NaN"
            )
        return column

    def _plan(
        self,
        feature: Feature,
        request: tuple[Feature, ...],
        column: Column,
        missing: Array,
        refuse_identifiers: bool,
    ) -> Plan:
        ranked = RankedColumn.of(column.values, missing, self._data.weights)
        data = ranked.distribution
        if len(data) < 2:
            among = " on the rows that have both features" if len(request) > 1 else ""
            found = f"constant (always {column.decode(data.values)[0]})" if len(data) else "missing"
            raise UnexplainableError(feature.name, f"it is {found}{among}")
        points = self._data.setting("grid_points", feature, request)
        if points is not None and not is_sequence(points):
            raise TypeError(f"grid_points of {feature.name!r} must be a list, got {points!r}.")
        kind = self._data.setting("feature_type", feature, request)
        if kind == "auto":
            few = column.nature == "number" and len(data) < levels.FEW_VALUES
            kind = "categorical" if column.is_category or few else "continuous"
        if kind == "categorical":
            if refuse_identifiers and column.nature == "nominal" and levels.is_identifier(data):
                raise UnexplainableError(
                    feature.name,
                    f"it is like an identifier: {len(data):,} values in {data.total:,.0f} rows",
                )
            return self._plan_levels(feature, column, ranked, points)
        if column.nature not in ("number", "time"):
            raise UnexplainableError(
                feature.name, "it holds no numbers or dates, so feature_type cannot be 'continuous'"
            )
        if points is not None:
            edges, _ = repaired_edges(feature, column, ranked, points)
            return self.on_edges(feature, column, ranked, edges)
        bins = self._data.setting("grid_resolution", feature, request)
        positions, window = grid.quantile_grid(
            data,
            None if bins == "auto" else int(bins),
            self._options.percentiles,
            self._options.min_bin_points,
            for_surface=len(request) > 1,
        )
        cells = self._data.observed_cells(feature, ranked.examples[positions])
        return _plan_bins(feature, column, ranked, data.values[positions], window, cells)

    def on_edges(
        self, feature: Feature, column: Column, ranked: RankedColumn, edges: Array
    ) -> Plan:
        """Plan on edges that cover the data, but need not be values of it."""
        (at,) = self._data.table_positions(feature)
        widen = edges.dtype != column.values.dtype
        cells = self._data.table.new_cells(at, column.decode(edges), widen=widen)
        return _plan_bins(feature, column, ranked, edges, slice(0, len(edges)), {at: cells})

    def _plan_levels(
        self, feature: Feature, column: Column, ranked: RankedColumn, points: Any
    ) -> Plan:
        data = ranked.distribution
        if len(data) > levels.MAX_LEVELS:
            raise UnexplainableError(
                feature.name,
                f"it has {len(data):,} levels, over the limit of {levels.MAX_LEVELS:,}; "
                "group the rare ones",
            )
        labels = column.decode(data.values)
        if points is not None:
            order = _given_order(feature, labels, points)
        elif column.nature == "nominal" and len(data) > 2:
            others = (each for each in self._data.catalogue.features if each != feature)
            profiles = filter(None, map(self._profile, filter(self._data.is_used, others)))
            order = levels.similarity_order(ranked, profiles, self._data.weights)
        else:
            order = np.arange(len(data))
        cells = self._data.observed_cells(feature, ranked.examples[order])
        is_ordered = points is not None or column.nature != "nominal"
        margin = Margin(is_ordered, None, self._data.as_counts(data.masses[order]))
        mover = Mover(feature.name, Axis.of_levels(ranked, order), cells)
        return Plan(feature, mover, labels[order], margin)

    def _profile(self, feature: Feature) -> levels.Profile | None:
        if feature not in self._profiles:
            try:
                column = self._data.column(feature)
            except UnexplainableError:
                return None
            ranked = RankedColumn.of(column.values, column.missing, self._data.weights)
            self._profiles[feature] = levels.profile(ranked, is_numeric=not column.is_category)
        return self._profiles[feature]


def repaired_edges(
    feature: Feature, column: Column, ranked: RankedColumn, points: Any
) -> tuple[Array, list[str]]:
    """Fit the user's edges to the data, and say what that took."""
    try:
        if np.ndim(points) != 1 or not 0 < len(points) <= MAX_BINS + 1:
            raise ValueError(f"they must be a flat list of 1 to {MAX_BINS + 1:,} values")
        given = column.encode_edges(points)
    except (TypeError, ValueError) as error:
        raise ValueError(f"grid_points of {feature.name!r} are not usable: {error}.") from error
    edges, repairs = grid.repair_edges(ranked.distribution, given)
    # The edges that needed floats may be gone.
    return edges if edges.dtype == column.values.dtype else column.encode_edges(edges), repairs


def _plan_bins(
    feature: Feature, column: Column, ranked: RankedColumn, edges: Array, window: slice, cells: Any
) -> Plan:
    shown = edges[window]
    margin = Margin(True, *grid.histogram(ranked.distribution, shown[0], shown[-1]))
    mover = Mover(feature.name, Axis.of_bins(ranked, edges, window), cells)
    return Plan(feature, mover, column.decode(shown), margin)


def _given_order(feature: Feature, labels: Array, points: Any) -> Array:
    places = pd.Index(labels, tupleize_cols=False).get_indexer(pd.Index(points).unique())
    order: Array = places[places >= 0]
    if len(order) < len(labels):
        raise ValueError(
            f"grid_points of the categorical feature {feature.name!r} must list every level; it "
            f"lacks {excerpt(np.delete(labels, order).tolist())}. "
            "If they are bin edges, pass feature_type='continuous'."
        )
    return order
