"""What is decided about a feature before the model is asked: its kind, its grid and its steps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from hidimstat_ale._data.columns import FEW_VALUES, MAX_LEVELS, Column
from hidimstat_ale._data.distribution import (
    Distribution,
    distance,
    distribution,
    histogram,
    knots,
)
from hidimstat_ale._data.features import Feature, excerpt
from hidimstat_ale._data.options import MAX_BINS, is_sequence
from hidimstat_ale._data.tables import Entries
from hidimstat_ale._dataset import Data, Move
from hidimstat_ale._effects import levels
from hidimstat_ale._effects.earlier_grids import EarlierGrids
from hidimstat_ale._effects.edges import quantile_edges, repair_edges, with_edge
from hidimstat_ale._effects.places import Places, locate
from hidimstat_ale._results.metadata import Knots, Margin
from hidimstat_ale._types import ALL_ROWS, Array, Rows, UnexplainableError

_MOST_CHANGES = 100  # of level, along a finer feature, that get edges of their own


@dataclass(frozen=True, eq=False, kw_only=True)
class Axis:
    """A feature's grid. It holds no rows, and can place any.

    A *step* leads from one point to another: to the next, unless there is a ``network``.
    """

    feature: Feature
    points: Array  # bin edges or levels, as the user sees them
    entries: Mapping[int, Entries]  # the same as ``X`` holds them, by column
    widths: Array | None  # of the bins; None for levels
    shown: Array  # the points that results have, in their order
    anchor: int  # the point that missing rows are compared with
    margin: Margin  # of the rows that the grid was made from, as shares of their weight
    network: levels.Network | None = None
    reference: int | None = None  # the point at which the effect is to be zero
    limited_by: Feature | None = None  # the other of a pair, if its missing values take rows away
    is_automatic: bool = False  # whether we chose the number of bins, and may choose again
    finer: "Axis | None" = None  # what moves instead, if it fixes these levels

    @property
    def moving(self) -> "Axis":
        return self.finer or self

    @property
    def is_categorical(self) -> bool:
        return self.widths is None

    @property
    def kind(self) -> str:
        return "categorical" if self.is_categorical else "continuous"

    @property
    def n_points(self) -> int:
        return len(self.points)

    @property
    def n_slots(self) -> int:
        return self.n_points if self.is_categorical else self.n_points - 1

    @property
    def steps(self) -> tuple[Array, Array]:
        """The point at which each step starts, and the one at which it ends."""
        points = np.arange(self.n_points)
        if self.network is None:
            return points[:-1], points[1:]
        return points.repeat(self.network.partners.shape[1]), self.network.partners.ravel()

    @property
    def step_scales(self) -> Array:
        """How much each step counts in a search: a far tail's wide bin must not decide all."""
        if self.widths is None:
            return np.ones(self.n_points - (self.network is None))
        return np.minimum(1, 2 * np.median(self.widths) / self.widths)

    def place(self, data: Data, rows: Rows = ALL_ROWS) -> Places:
        column = _column(data, self.feature, self.limited_by).take(rows)
        return locate(column, self.points, is_categorical=self.is_categorical)

    def move(self, points: Array, is_moved: Array | None = None) -> Move:
        is_moved = np.ones(len(points), dtype=bool) if is_moved is None else is_moved
        return Move(self.feature, self.entries, points, is_moved)

    def rebase(self, values: Array) -> Array:
        """Shift curves, (..., points + 1, outputs), to be zero at the reference, if any."""
        return values if self.reference is None else values - values[..., [self.reference], :]


def make_axis(
    data: Data,
    feature: Feature,
    pair: Sequence[Feature] = (),
    *,
    limited_by: Feature | None = None,
    finest: bool = False,
) -> Axis:
    """Make the axis of a curve, or one of the axes of a ``pair``'s surface."""
    check_movable(data, feature)
    column = _column(data, feature, limited_by)
    values = distribution(column, data.weights)
    _check_values(
        feature, column, values, " on the rows that have both features" * bool(limited_by)
    )
    given = data.setting("grid_points", feature, [feature])
    if not (isinstance(given, EarlierGrids | None) or is_sequence(given)):
        raise TypeError(f"grid_points of {feature.name!r} must be a list, got {given!r}.")
    reference = None if pair else data.setting("reference", feature, [feature])

    kind = data.setting("feature_type", feature, pair or [feature])
    has_few_values = column.nature == "number" and len(values) < FEW_VALUES
    has_levels = (
        kind == "categorical"
        or (feature.is_found and bool(feature.dummies))
        or feature in data.rules.finer
    )
    if has_levels or (kind == "auto" and (column.is_category or has_few_values)):
        axis = _axis_of_levels(data, feature, column, values, given)
        at = None if reference is None else _reference_level(axis, reference)
        return replace(axis, reference=at, limited_by=limited_by)
    if column.nature in ("nominal", "ordinal") and column.labels is not None:
        reason = "it holds no numbers or dates, so feature_type cannot be 'continuous'"
        raise UnexplainableError(feature.name, reason)

    bins: Any = "finest" if finest else data.setting("grid_resolution", feature, pair or [feature])
    is_automatic = bins == "auto" and not is_sequence(given)
    if is_sequence(given):
        edges, _ = repaired_edges(feature, column, values, given)
        window = slice(0, len(edges))
    else:
        percentiles = (0, 100) if feature.is_angle else data.options.percentiles  # no tails
        least = data.options.min_bin_points
        positions, window = quantile_edges(values, bins, percentiles, least, for_surface=bool(pair))
        edges = values.values[positions]
        if earlier := given and given.bins(feature.name, column, for_surface=bool(pair)):
            edges, window = earlier.covering(column, values, edges, window)
            is_automatic = False
    at = None
    if reference is not None:
        value = _reference_value(feature, column, values, reference)
        edges, window = with_edge(values, edges, window, value)
        at = int(np.searchsorted(edges, value[0]))
    axis = axis_of_edges(data, feature, column, values, edges, window)
    return replace(axis, reference=at, limited_by=limited_by, is_automatic=is_automatic)


def check_movable(data: Data, feature: Feature) -> None:
    if not data.changed_inputs(feature):
        raise UnexplainableError(feature.name, "the model was not fitted on it")


def check_finite(feature: Feature, column: Column) -> None:
    if column.missing.all():
        raise UnexplainableError(feature.name, "all of its values are missing")
    if column.values.dtype.kind == "f" and (count := np.isinf(column.values).sum()):
        reason = f"it is infinite in {count:,} row(s); replace those values with NaN"
        raise UnexplainableError(feature.name, reason)


def _check_values(feature: Feature, column: Column, values: Distribution, among: str) -> None:
    if among and not len(values):
        raise UnexplainableError(feature.name, f"it is missing{among}")
    check_finite(feature, column)
    if len(values) < 2:
        reason = f"it is constant (always {column.decode(values.values)[0]}){among}"
        raise UnexplainableError(feature.name, reason)


def _column(data: Data, feature: Feature, limited_by: Feature | None) -> Column:
    column = data.column(feature)
    if limited_by is None:
        return column
    return replace(column, missing=column.missing | data.column(limited_by).missing)


# Bins


def axis_of_edges(
    data: Data, feature: Feature, column: Column, values: Distribution, edges: Array, window: slice
) -> Axis:
    """Take edges that cover the values. Missing rows go to the shown one nearest the median."""
    points = column.decode(edges)
    median = values.values[values.quantiles(np.array([0.5]))]
    middle = replace(column, values=median, missing=np.zeros(1, dtype=bool))
    slots, _, fractions = locate(middle, points, is_categorical=False)
    assert fractions is not None
    nearest = int(slots[0] + (fractions[0] > 0.5))
    bar_edges, heights = histogram(values, edges[window.start], edges[window.stop - 1])
    at_knots, below, up_to = knots(values)
    distribution_function = Knots(column.decode(at_knots), below, up_to)
    return Axis(
        feature=feature,
        points=points,
        entries=data.entries_at(feature, column, edges),
        widths=distance(edges[:-1], edges[1:]),
        shown=np.arange(window.start, window.stop),
        anchor=min(max(nearest, window.start), window.stop - 1),
        margin=Margin(True, bar_edges, heights / values.total, distribution_function),
    )


def repaired_edges(
    feature: Feature, column: Column, values: Distribution, points: Any
) -> tuple[Array, list[str]]:
    """Fit the user's edges to the data, and say what that took."""
    try:
        if np.ndim(points) != 1 or not 0 < len(points) <= MAX_BINS + 1:
            raise ValueError(f"they must be a flat list of 1 to {MAX_BINS + 1:,} values")
        given = column.encode_edges(points)
    except (TypeError, ValueError) as error:
        raise ValueError(f"grid_points of {feature.name!r} are not usable: {error}.") from error
    edges, repairs = repair_edges(values, given)
    if edges.dtype != column.values.dtype:
        edges = column.encode_edges(edges)  # the edges that needed floats may be gone
    return edges, repairs


def _reference_value(feature: Feature, column: Column, values: Distribution, given: Any) -> Array:
    """Read a continuous feature's reference as a value of its column, (1,)."""
    try:
        if is_sequence(given) or pd.isna(given):
            raise ValueError("it must be one value")
        value = column.encode_edges([given])
    except (TypeError, ValueError) as error:
        kind = "a date or duration like the column" if column.nature == "time" else "a number"
        raise ValueError(f"reference of {feature.name!r} must be {kind}, got {given!r}.") from error
    if not values.values[0] <= value[0] <= values.values[-1]:
        low, high = column.decode(values.values[[0, -1]])
        raise ValueError(
            f"reference of {feature.name!r} must lie within the data, from {low} to {high}; "
            f"got {given!r}."
        )
    return value


# Levels


def _axis_of_levels(
    data: Data, feature: Feature, column: Column, values: Distribution, given: Any
) -> Axis:
    if len(values) > MAX_LEVELS:
        reason = f"it has {len(values):,} levels, over the limit of {MAX_LEVELS:,}"
        raise UnexplainableError(feature.name, f"{reason}; group the rare ones")
    labels, natural = column.decode(values.values), column.natural_order(values.values)
    order = None
    if is_sequence(given):
        order = _given_order(feature, labels, given)
    elif given is not None:
        order = given.order(feature.name, column, labels)
    is_ordered = order is not None or column.nature != "nominal"

    network, shown = None, np.arange(len(values))
    finer = _finer_axis(data, feature, column) if feature in data.rules.finer else None
    if order is None and (is_ordered or len(values) == 2 or finer):
        order = natural
    elif order is None:
        slots = locate(column, labels, is_categorical=True).slots
        distances, largest_gaps, telling = levels.gaps(data, feature, slots, len(values))
        order = levels.similarity_order(distances)  # a surface still adds up along a chain
        if data.options.centering != "midpoint":
            n_rows = np.bincount(slots)[order] * (data.n_all_rows / data.n_rows)
            gaps = largest_gaps[np.ix_(order, order)]
            network = levels.connect(values.masses[order], n_rows, gaps, telling)
            shown = np.argsort(order)[natural]
    return Axis(
        feature=feature,
        points=labels[order],
        entries={} if finer else data.entries_at(feature, column, values.values[order]),
        widths=None,
        shown=shown,
        anchor=int(np.flatnonzero(order == values.masses.argmax())[0]),
        margin=Margin(is_ordered, None, values.masses[order][shown] / values.total),
        network=network,
        finer=finer,
    )


def _finer_axis(data: Data, feature: Feature, coarse: Column) -> Axis:
    """Make the axis of what fixes a feature's levels, with an edge on each side of every change."""
    axis = make_axis(data, data.rules.finest(feature))
    if axis.is_categorical:
        return axis
    column = data.column(axis.feature)
    known = np.flatnonzero(~column.missing & ~coarse.missing)
    along, firsts = np.unique(column.values[known], return_index=True)
    changes = np.flatnonzero(np.diff(coarse.values[known[firsts]]) != 0)[:_MOST_CHANGES]
    edges = np.concatenate([column.encode_edges(axis.points), along[changes], along[changes + 1]])
    values = distribution(column, data.weights)
    edges, _ = repair_edges(values, np.unique(edges))
    return axis_of_edges(data, axis.feature, column, values, edges, slice(0, len(edges)))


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


def _reference_level(axis: Axis, given: Any) -> int:
    known = pd.Index(axis.points, tupleize_cols=False)
    try:
        position = known.get_loc(given)
    except (KeyError, TypeError, pd.errors.InvalidIndexError):
        position = None
    if not isinstance(position, int | np.integer):
        raise ValueError(
            f"reference of {axis.feature.name!r} must be one of its levels in the data, "
            f"{excerpt(known[axis.shown].tolist())}; got {given!r}."
        )
    return int(position)
