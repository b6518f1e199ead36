"""What is decided about a feature before the model is asked: its kind and its grid."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np
import pandas as pd

from hidimstat_ale._compute.dataset import Dataset
from hidimstat_ale._compute.ranking import Rankings
from hidimstat_ale._engines.protocol import MovableFeature
from hidimstat_ale._estimate import levels
from hidimstat_ale._estimate.distribution import Distribution, RankedColumn, histogram, knots
from hidimstat_ale._estimate.edges import quantile_edges, repair_edges, with_edge
from hidimstat_ale._estimate.grid import Grid
from hidimstat_ale._estimate.surface import MAX_CELLS
from hidimstat_ale._inputs.columns import Column
from hidimstat_ale._inputs.earlier_grids import EarlierGrids
from hidimstat_ale._inputs.features import Feature, excerpt
from hidimstat_ale._inputs.options import MAX_BINS, Options, is_sequence
from hidimstat_ale._inputs.tables import Entries
from hidimstat_ale._results.metadata import Knots, Margin
from hidimstat_ale._types import Array, UnexplainableError

Pair = tuple[Feature, ...]


@dataclass(frozen=True, eq=False)
class Plan:
    """A feature's grid as the estimator, the model and the user each know it. It holds no rows."""

    feature: Feature
    grid: Grid
    entries: Mapping[int, Entries]  # the points as the model takes them, by column of the table
    labels: Array  # the points as the user sees them, (n_points,)
    margin: Margin
    weight: float  # of the rows that it was planned on, which the margin describes
    limited_by: Feature | None = None  # the other of a pair, if its missing values take rows away
    reference: int | None = None  # the point at which the effect is to be zero

    @property
    def kind(self) -> str:
        return "categorical" if self.grid.is_categorical else "continuous"

    def rebase(self, values: Array) -> Array:
        """Shift curves, (..., n_points + 1, outputs), to be zero at the reference, if any."""
        if self.reference is None:
            return values
        return values - values[..., [self.reference], :]


@dataclass(frozen=True, eq=False)
class Placed(MovableFeature):
    """A plan with rows on its grid, ready for an engine."""

    plan: Plan


class Placements:
    """Places the rows of one data set on grids.

    That takes a sort, so a placement is given again for as long as somebody holds it. Surfaces
    that have one in common also walk the trees together.
    """

    def __init__(self, data: Dataset) -> None:
        self.data = data
        self.rankings = Rankings(data)
        self._held: WeakValueDictionary[Plan, Placed] = WeakValueDictionary()

    def of(self, plan: Plan, ranked: RankedColumn | None = None) -> Placed:
        """Pass the ``ranked`` column if it is at hand."""
        if placed := self._held.get(plan):
            return placed
        if ranked is None:
            column = self.rankings.column(plan.feature)
            ranked = self.rank(plan.feature, column, plan.limited_by)
        follow = self.data.follow if min(plan.entries) < 0 else None
        placement = plan.grid.place(ranked)
        placed = Placed(plan.feature.name, placement, plan.entries, plan, follow=follow)
        self._held[plan] = placed
        return placed

    def rank(self, feature: Feature, column: Column, limited_by: Feature | None) -> RankedColumn:
        """Rank a feature's column, on the rows that also have the feature it is ``limited_by``."""
        if limited_by is None:
            return self.rankings.of(feature, column)
        missing = column.missing | self.rankings.column(limited_by).missing
        return RankedColumn.of(column.values, missing, self.data.weights)


class GridOptions(NamedTuple):
    """All that the grid of a feature depends on, besides the data and ``grid_points``."""

    feature: Feature
    feature_type: str
    bins: int | None
    for_surface: bool
    limited_by: Feature | None  # as in a Plan


class Planner:
    """Makes the plans of one job."""

    def __init__(self, placements: Placements, options: Options) -> None:
        self._placements = placements
        self._data = placements.data
        self._rankings = placements.rankings
        self._options = options
        self._profiles: dict[Feature, levels.Profile | None] = {}
        self._surface_plans: dict[GridOptions, Plan] = {}

    def curve(self, feature: Feature, *, refuse_identifiers: bool = False) -> Placed:
        column = self.read(feature)
        wanted = self._grid_options(feature, (feature,), limited_by=None)
        return self._plan(wanted, column, refuse_identifiers=refuse_identifiers)

    def surface(self, pair: Pair, *, most_cells: int = MAX_CELLS) -> list[Placed]:
        """Plan both grids on the rows that have both features."""
        columns = [self.read(feature) for feature in pair]
        first, second = pair
        if second.positions[0] in self._data.rules.changed_by(first):
            raise UnexplainableError(
                f"{first.name} × {second.name}",
                "they are shares of one sum, so neither can move while the other is held",
            )
        missing = columns[0].missing | columns[1].missing
        both = []
        for feature, column, other in zip(pair, columns, pair[::-1], strict=True):
            loses_rows = (missing != column.missing).any()
            wanted = self._grid_options(feature, pair, limited_by=other if loses_rows else None)
            both.append(self._plan_once(wanted, column))
        n_cells = math.prod(len(each.plan.labels[each.plan.grid.window]) - 1 for each in both)
        if n_cells > most_cells:
            raise UnexplainableError(
                " × ".join(feature.name for feature in pair),
                f"it has {n_cells:,} cells, over the limit of {most_cells:,}; "
                "lower grid_resolution, or group rare levels",
            )
        return both

    def read(self, feature: Feature) -> Column:
        """Read a feature that the model takes, and whose values can be moved."""
        if reason := self._data.index.dependants.get(feature):
            raise UnexplainableError(feature.name, f"{reason}, and has no effect of its own")
        if not self._data.is_used(feature):
            raise UnexplainableError(feature.name, "the model was not fitted on it")
        column = self._rankings.column(feature)
        if column.missing.all():
            raise UnexplainableError(feature.name, "all of its values are missing")
        if column.values.dtype.kind == "f" and (count := np.isinf(column.values).sum()):
            raise UnexplainableError(
                feature.name, f"it is infinite in {count:,} row(s); replace those values with NaN"
            )
        self._data.ties.check(feature)
        return column

    def _grid_options(
        self, feature: Feature, request: Pair, limited_by: Feature | None
    ) -> GridOptions:
        resolution = self._data.setting("grid_resolution", feature, request)
        return GridOptions(
            feature=feature,
            feature_type=self._data.setting("feature_type", feature, request),
            bins=None if resolution == "auto" else int(resolution),
            for_surface=len(request) > 1,
            limited_by=limited_by,
        )

    def _plan_once(self, wanted: GridOptions, column: Column) -> Placed:
        """Let the surfaces that have a feature in common share its plan."""
        if wanted in self._surface_plans:
            return self._placements.of(self._surface_plans[wanted])
        placed = self._plan(wanted, column, refuse_identifiers=False)
        self._surface_plans[wanted] = placed.plan
        return placed

    def _plan(self, wanted: GridOptions, column: Column, *, refuse_identifiers: bool) -> Placed:
        feature = wanted.feature
        ranked = self._placements.rank(feature, column, wanted.limited_by)
        data = ranked.distribution
        if len(data) < 2:
            among = " on the rows that have both features" if wanted.for_surface else ""
            found = f"constant (always {column.decode(data.values)[0]})" if len(data) else "missing"
            raise UnexplainableError(feature.name, f"it is {found}{among}")
        points = self._data.setting("grid_points", feature, [feature])
        if not (isinstance(points, EarlierGrids | None) or is_sequence(points)):
            raise TypeError(f"grid_points of {feature.name!r} must be a list, got {points!r}.")

        if not _is_categorical(wanted.feature_type, column, len(data)):
            plan = self._plan_bins(wanted, column, ranked, points)
        elif refuse_identifiers and column.nature == "nominal" and levels.is_identifier(data):
            raise UnexplainableError(
                feature.name,
                f"it is like an identifier: {len(data):,} values in {data.total:,.0f} rows",
            )
        else:
            plan = self._plan_levels(feature, column, ranked, points)
        if not wanted.for_surface:
            plan = self._with_reference(plan, column, ranked)
        return self._placements.of(replace(plan, limited_by=wanted.limited_by), ranked)

    def _with_reference(self, plan: Plan, column: Column, ranked: RankedColumn) -> Plan:
        """Make the user's reference a point of the grid."""
        feature, grid = plan.feature, plan.grid
        given = self._data.setting("reference", feature, [feature])
        if given is None:
            return plan
        if grid.is_categorical:
            return replace(plan, reference=_reference_level(feature, plan.labels, given))
        value = _reference_value(feature, column, ranked.distribution, given)
        edges, window = with_edge(ranked.distribution, grid.points, grid.window, value)
        plan = self.on_edges(feature, column, ranked, edges, window)
        return replace(plan, reference=int(np.searchsorted(edges, value[0])))

    def _plan_bins(
        self, wanted: GridOptions, column: Column, ranked: RankedColumn, points: Any
    ) -> Plan:
        feature = wanted.feature
        if column.nature in ("nominal", "ordinal") and column.labels is not None:
            raise UnexplainableError(
                feature.name, "it holds no numbers or dates, so feature_type cannot be 'continuous'"
            )
        if is_sequence(points):
            edges, _ = repaired_edges(feature, column, ranked, points)
            return self.on_edges(feature, column, ranked, edges)
        positions, window = quantile_edges(
            ranked.distribution,
            wanted.bins,
            self._options.percentiles,
            self._options.min_bin_points,
            for_surface=wanted.for_surface,
        )
        edges = ranked.distribution.values[positions]
        if isinstance(points, EarlierGrids) and (
            earlier := points.bins(feature.name, column, for_surface=wanted.for_surface)
        ):
            edges, window = earlier.covering(column, ranked.distribution, edges, window)
            return self.on_edges(feature, column, ranked, edges, window)
        grid = Grid.of_bins(ranked.distribution, edges, window)
        entries = self._data.observed_entries(feature, ranked.examples[positions])
        return _plan_of_bins(feature, column, ranked, grid, entries)

    def on_edges(
        self,
        feature: Feature,
        column: Column,
        ranked: RankedColumn,
        edges: Array,
        window: slice | None = None,
    ) -> Plan:
        """Plan on edges that cover the data, but need not be values of it."""
        entries = self._data.entries_at(feature, column, edges)
        grid = Grid.of_bins(ranked.distribution, edges, window or slice(0, len(edges)))
        return _plan_of_bins(feature, column, ranked, grid, entries)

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
        is_ordered = is_sequence(points) or column.nature != "nominal"
        if isinstance(points, EarlierGrids) and (earlier := points.levels.get(feature.name)):
            order = earlier.order(labels, column)
            is_ordered |= earlier.is_ordered
        elif is_sequence(points):
            order = _given_order(feature, labels, points)
        elif column.nature == "nominal" and len(data) > 2:
            others = [each for each in self._data.used_features if each != feature]
            profiles = filter(None, map(self._profile, others))
            order = levels.similarity_order(ranked, profiles, self._data.weights)
        else:
            order = np.arange(len(data))
        return Plan(
            feature=feature,
            grid=Grid.of_levels(data, order),
            entries=self._data.observed_entries(feature, ranked.examples[order]),
            labels=labels[order],
            margin=Margin(is_ordered, None, self._data.as_counts(data.masses[order])),
            weight=data.total,
        )

    def _profile(self, feature: Feature) -> levels.Profile | None:
        if feature not in self._profiles:
            try:
                column = self._rankings.column(feature)
            except UnexplainableError:
                return None
            ranked = self._rankings.of(feature, column)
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
    edges, repairs = repair_edges(ranked.distribution, given)
    if edges.dtype != column.values.dtype:
        edges = column.encode_edges(edges)  # the edges that needed floats may be gone
    return edges, repairs


def _is_categorical(feature_type: str, column: Column, n_distinct: int) -> bool:
    if feature_type != "auto":
        return feature_type == "categorical"
    has_few_values = column.nature == "number" and n_distinct < levels.FEW_VALUES
    return column.is_category or has_few_values


def _plan_of_bins(
    feature: Feature,
    column: Column,
    ranked: RankedColumn,
    grid: Grid,
    entries: Mapping[int, Entries],
) -> Plan:
    shown = grid.points[grid.window]
    bar_edges, heights = histogram(ranked.distribution, shown[0], shown[-1])
    values, below, up_to = knots(ranked.distribution)
    margin = Margin(True, bar_edges, heights, Knots(column.decode(values), below, up_to))
    return Plan(
        feature, grid, entries, column.decode(grid.points), margin, ranked.distribution.total
    )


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


def _reference_value(feature: Feature, column: Column, data: Distribution, given: Any) -> Array:
    """Read a continuous feature's reference as a value of its column, (1,)."""
    try:
        if is_sequence(given) or pd.isna(given):
            raise ValueError("it must be one value")
        value = column.encode_edges([given])
    except (TypeError, ValueError) as error:
        kind = "a date or duration like the column" if column.nature == "time" else "a number"
        raise ValueError(f"reference of {feature.name!r} must be {kind}, got {given!r}.") from error
    if not data.values[0] <= value[0] <= data.values[-1]:
        low, high = column.decode(data.values[[0, -1]])
        raise ValueError(
            f"reference of {feature.name!r} must lie within the data, from {low} to {high}; "
            f"got {given!r}."
        )
    return value


def _reference_level(feature: Feature, labels: Array, given: Any) -> int:
    """Find a categorical feature's reference among its levels."""
    levels = pd.Index(labels, tupleize_cols=False)
    try:
        position = levels.get_loc(given)
    except (KeyError, TypeError, pd.errors.InvalidIndexError):
        position = None
    if not isinstance(position, int | np.integer):
        raise ValueError(
            f"reference of {feature.name!r} must be one of its levels in the data, "
            f"{excerpt(levels.tolist())}; got {given!r}."
        )
    return int(position)
