"""The rows that a call works on, with all that belongs to them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from hidimstat_ale._data import groups
from hidimstat_ale._data.columns import (
    DROPPED_LEVEL,
    FEW_VALUES,
    Column,
    UnreadableError,
    read_column,
)
from hidimstat_ale._data.features import Feature, FeatureIndex, read_feature
from hidimstat_ale._data.groups import Groups
from hidimstat_ale._data.options import Options, is_sequence
from hidimstat_ale._data.rows import (
    BadRowError,
    interpret_weights,
    read_per_row,
    read_weights,
    rows_in_use,
)
from hidimstat_ale._data.tables import ArrayTable, Entries, SparseTable, Table, as_table
from hidimstat_ale._model import fitted_schema
from hidimstat_ale._model.folds import Splits
from hidimstat_ale._model.model import Model
from hidimstat_ale._ties.declared import read_formulas, read_shares
from hidimstat_ale._ties.rules import Rules, follow
from hidimstat_ale._ties.sample import Precedent
from hidimstat_ale._ties.settling import Question, Ties, settle
from hidimstat_ale._types import ALL_ROWS, Array, Rows, UnexplainableError

_BATCH_ENTRIES = 2**21  # 16 MB of floats
_MAX_BATCH_ROWS = 2**16


@dataclass(frozen=True, eq=False)
class Move:
    """A feature sent to a point of its grid, which may be another in each row."""

    feature: Feature
    entries: Mapping[int, Entries]  # the grid as ``X`` holds it, by the position of each column
    points: Array  # (rows,)
    is_moved: Array  # (rows,); the others are there already, and need no new prediction

    def take(self, rows: Rows) -> Self:
        return replace(self, points=self.points[rows], is_moved=self.is_moved[rows])


class Labels(NamedTuple):
    """The columns of ``by`` or ``clusters``, by name."""

    columns: dict[str, Column]
    features: list[Feature]  # those that were named; none if the labels were given row by row


@dataclass(frozen=True, eq=False, kw_only=True)
class Data:
    """The rows in use: those that have weight, and are in the subsample."""

    options: Options
    table: Table  # as the user names its columns, in ``index``
    index: FeatureIndex
    rows: Rows  # their positions in ``X``
    inputs: Table  # the columns that the model takes, in its order
    taken: Mapping[int, int]  # for each of those columns of ``table``, its position in ``inputs``
    codes: frozenset[int]  # columns of many numbers that the model takes as categories
    gaps_are_missing: bool  # whether the model reads an entry that is not stored as missing
    rules: Rules  # what follows a move
    ties: Ties | None  # how those were settled
    roles: frozenset[Feature]  # the columns of ``y``, ``sample_weight`` and ``clusters``

    weights: Array | None  # (rows,); relative ones average 1
    weight_unit: float  # what a weight of 1 is in the user's own terms
    weight_type: str | None  # "frequency" or "relative"; None if the user gave none
    y: Array | None = None
    groups: Groups | None = None
    grouped_by: Sequence[Feature] = ()
    clusters: Groups | None = None
    splits: Splits | None = None  # of a cross-validation

    # These rows may be a part of a larger table, or a sample of it.
    n_all_rows: int
    first_row: int = 0

    profiles: dict[Feature, Any] = field(default_factory=dict)  # kept by ``levels``

    @property
    def n_rows(self) -> int:
        return self.table.n_rows

    @property
    def batch_size(self) -> int:
        by_memory = min(max(_BATCH_ENTRIES // self.inputs.entries_per_row, 1), _MAX_BATCH_ROWS)
        return self.options.batch_size or int(by_memory)

    @property
    def used_features(self) -> list[Feature]:
        return [feature for feature in self.index.features if self.changed_inputs(feature)]

    def changed_inputs(self, feature: Feature) -> list[int]:
        """List the columns of ``inputs`` that change when the feature moves."""
        return [self.taken[at] for at in self.rules.changed_by(feature) if at in self.taken]

    def groups_of(self, feature: Feature) -> Groups | None:
        """A feature is not grouped by itself."""
        by = {at for each in self.grouped_by for at in each.positions}
        return None if by and by <= set(feature.positions) else self.groups

    def weights_of(self, rows: Rows = ALL_ROWS) -> Array:
        if self.weights is None:
            return np.broadcast_to(1.0, np.broadcast_to(0, self.n_rows)[rows].shape)
        return self.weights[rows]

    def as_counts(self, masses: Array) -> Array:
        """Put sums of weights back in the user's unit."""
        masses = masses * self.weight_unit
        return np.rint(masses).astype(int) if self.weight_type is None else masses

    def column(self, feature: Feature) -> Column:
        """Read a feature as the model understands it."""
        try:
            column = read_feature(self.table, feature)
        except UnreadableError as error:
            raise UnexplainableError(feature.name, str(error)) from error
        except BadRowError as error:
            raise (
                error if isinstance(self.rows, slice) else error.at(self.rows[error.row])
            ) from None
        if len(feature.positions) > 1 or feature.dummies:
            return column
        (position,) = feature.positions
        if self.gaps_are_missing and isinstance(self.table, SparseTable):
            column = replace(column, missing=column.missing | self.table.gaps(position))
        if position in self.codes:
            column = replace(column, nature="nominal", is_category=True)
        return column

    def setting(self, name: str, feature: Feature, request: Sequence[Feature]) -> Any:
        """Look up an option that may be given per feature, as a dict or along a pair."""
        value = getattr(self.options, name)
        if isinstance(value, Mapping):
            keys = [key for key in value if self.index.find(key) == feature]
            if keys and name in ("grid_points", "reference"):
                return _in_own_terms(
                    name, value[keys[-1]], self.index.find_itself(keys[-1]), feature
                )
            return value[keys[-1]] if keys else getattr(Options, name)
        if name in ("grid_points", "reference") or not is_sequence(value):
            return value
        if len(value) != len(request):
            raise ValueError(
                f"{name} has {len(value)} entries for {len(request)} feature(s). "
                "Pass one value, a pair for a surface, or a dict by feature."
            )
        return list(value)[request.index(feature)]

    # Moving

    def moved(self, rows: Array, moves: Sequence[Move] = ()) -> Any:
        """Give the model's batch of these rows. Each move has a point for each of them."""
        swaps = {at: each[move.points] for move in moves for at, each in move.entries.items()}
        for move in moves:
            swaps = follow(self.rules.plan_of(move.feature).by_row, self.table, rows, swaps)
        taken = {self.taken[at]: each for at, each in swaps.items() if at in self.taken}
        return self.inputs.batch(rows, taken)

    def entries_at(self, feature: Feature, column: Column, points: Array) -> dict[int, Entries]:
        """Write grid points as ``X`` does: copied from rows that lie on them, if all have one."""
        table, rows = self.table, np.full(len(points) + 1, -1)
        is_array_of_numbers = isinstance(table, ArrayTable) and table.data.dtype.kind in "iuf"
        if feature.dummies or feature.is_angle or not is_array_of_numbers:  # else nothing is lost
            found = np.where(column.missing, -1, pd.Index(points).get_indexer(column.values))
            rows[found] = np.arange(len(found))  # the last place takes the rows on no point
        rows = rows[:-1]
        if points.dtype == column.values.dtype and (rows >= 0).all():
            entries = {at: table.entries(at, rows) for at in feature.positions}
        elif feature.period is not None:
            radians = 2 * np.pi * points / feature.period
            waves = zip(feature.positions, (np.sin(radians), np.cos(radians)), strict=True)
            entries = {at: table.entries_from(at, values) for at, values in waves}
        else:
            (at,) = feature.positions
            widen = points.dtype != column.values.dtype
            entries = {at: table.new_entries(at, column.decode(points), widen=widen)}
        return follow(self.rules.plan_of(feature).by_point, table, rows.clip(0), entries)

    def with_ties(self, ties: Ties) -> Self:
        return replace(self, index=ties.index, rules=ties.rules, ties=ties, profiles={})

    # Other rows

    def with_rows(self, X: Any, first_row: int = 0) -> Self:
        """Read other rows of the same columns. What belongs to each row must be a column."""
        table = as_table(X)
        weights = None
        if self.weight_type is not None:
            weights = np.asarray(_named_entries(table, self.index, self.options.sample_weight))
            weights = weights.astype(float) / self.weight_unit
        data = replace(
            self,
            table=table,
            rows=ALL_ROWS,
            inputs=_select(table, list(self.taken)),
            ties=None,
            weights=weights,
            first_row=first_row,
            profiles={},
        )

        def relabelled(known: Groups | None, option: str) -> Groups | None:
            return known and known.of_other_rows(read_labels(data, option, table.n_rows).columns)

        return replace(
            data,
            y=None if self.y is None else _read_y(data, table.n_rows),
            groups=relabelled(self.groups, "by"),
            clusters=relabelled(self.clusters, "clusters"),
        )


def read_data(X: Any, model: Model, options: Options, splits: Splits | None = None) -> Data:
    whole = as_table(X)
    if whole.n_rows < 2 or whole.n_columns == 0:
        raise ValueError(
            "X needs at least 2 rows and 1 column, got "
            f"{whole.n_rows} row(s) and {whole.n_columns} column(s)."
        )
    index = FeatureIndex(whole, options.feature_names, options.one_hot)
    roles = _find_roles(index, options, whole.n_rows)

    given_weights = options.sample_weight
    if isinstance(given_weights, str):
        given_weights = _named_entries(whole, index, given_weights)
    if given_weights is not None:
        given_weights = read_weights(given_weights, whole.n_rows, options.weight_type)
    rows = rows_in_use(whole.n_rows, given_weights, options)
    table = whole if isinstance(rows, slice) else whole.take(rows)
    weights = interpret_weights(None if given_weights is None else given_weights[rows], options)

    estimator = model.estimator
    array_names = None if options.feature_names is None else index.column_names
    spare = {position for feature in roles for position in feature.positions}
    order = fitted_schema.order_of_fit(whole, array_names, estimator, spare)
    declared = fitted_schema.declared(estimator, table, order)
    index.declare_missing(declared.missing_codes)
    inputs = _select(table, order)
    ignored = fitted_schema.ignored_columns(estimator, inputs)
    searched = {position for at, position in enumerate(order) if at not in ignored}
    if isinstance(options.y, str):  # a function of X takes the target too
        searched.discard(index.find_column("y", options.y))
    codes = frozenset(at for at in declared.categories if _holds_many_codes(table, at))
    question = Question(
        table=whole if options.subsample else table,
        index=index,
        searched=frozenset(searched),
        codes=codes,
        formulas=read_formulas(options.derived, whole, index),
        shares=read_shares(options.shares, whole, index),
        mode=options.tied,
        precedent=getattr(options.grid_points, "precedent", Precedent()),  # of lent grids
    )
    ties = settle(question)
    data = Data(
        options=options,
        table=table,
        index=ties.index,
        rows=rows,
        inputs=inputs,
        taken={position: at for at, position in enumerate(order)},
        codes=codes,
        gaps_are_missing=declared.gaps_are_missing,
        rules=ties.rules,
        ties=ties,
        roles=frozenset(roles),
        weights=weights.values,
        weight_unit=weights.unit,
        weight_type=weights.kind,
        n_all_rows=table.n_rows,
    )

    if options.observed or options.refits:
        data = replace(data, y=_read_y(data, whole.n_rows))
    if options.by is not None:
        columns, named = read_labels(data, "by", whole.n_rows)
        by = groups.read_groups(columns, data.weights, may_cut=bool(named))
        data = replace(data, groups=by, grouped_by=named)
    if options.clusters is not None:
        clusters = groups.read_clusters(read_labels(data, "clusters", whole.n_rows).columns)
        groups.check_count_of_clusters(clusters)
        data = replace(data, clusters=clusters)
    if splits is not None:
        of_clusters = None if data.clusters is None else data.clusters.codes
        data = replace(data, splits=splits.for_table(whole.n_rows).among(rows, of_clusters))
    return data


def _in_own_terms(option: str, value: Any, named: Feature, feature: Feature) -> Any:
    """Translate a value of a column into one of the feature whose curve that column gives."""
    if named == feature:
        return value
    levels = [*(feature.levels or feature.dummies), DROPPED_LEVEL]
    if named.name in feature.dummies and not is_sequence(value):
        own = feature.dummies.index(named.name)
        if value == 1:
            return levels[own]
        if value == 0 and len(feature.dummies) == 2:
            return levels[1 - own]
        if value in levels:
            return value
    raise ValueError(
        f"{named.name!r} gives the curve of {feature.name!r}, so give {option} for that feature."
    )


def _select(table: Table, order: list[int]) -> Table:
    return table if order == list(range(table.n_columns)) else table.select(order)


def _holds_many_codes(table: Table, position: int) -> bool:
    """A number with fewer values is categorical anyway, in the order of its values."""
    try:
        column = table.column(position)
    except UnreadableError:  # which is said if it is asked for
        return False
    is_plain_number = column.nature == "number" and not column.is_category
    return is_plain_number and len(pd.unique(column.values[~column.missing])) >= FEW_VALUES


# What belongs to each row: a column of X, or a value for each of its ``n_given`` rows


def _find_roles(index: FeatureIndex, options: Options, n_given: int) -> set[Feature]:
    roles = set(_named_features(index, options.clusters, n_given))
    for option in ("y", "sample_weight"):
        if isinstance(name := getattr(options, option), str):
            index.find_column(option, name)
            roles.add(index.find_itself(name))
    return roles


def _named_entries(table: Table, index: FeatureIndex, name: str) -> Entries:
    return table.entries(index.find_itself(name).positions[0], ALL_ROWS)


def _named_features(index: FeatureIndex, given: Any, n_given: int) -> list[Feature]:
    """Find the features that ``by`` or ``clusters`` names; none if it has a label per row."""
    if given is None:
        return []
    if not is_sequence(given) or (isinstance(given, tuple) and index.listed(given) == [given]):
        return [index.find_itself(given)]
    could_be_names = len(given) != n_given and len(given) <= len(index.column_names)
    if could_be_names and all(isinstance(key, str) for key in given):
        return list(dict.fromkeys(map(index.find_itself, given)))
    return []


def _read_y(data: Data, n_given: int) -> Array:
    given = data.options.y
    if not isinstance(given, str):
        return np.asarray(read_per_row("y", given, n_given)[data.rows])
    entries = np.asarray(_named_entries(data.table, data.index, given))
    # Beside text in one array, numbers are objects, which classifiers refuse as labels.
    return pd.Series(entries).infer_objects().to_numpy()


def read_labels(data: Data, option: str, n_given: int) -> Labels:
    """Read ``by`` or ``clusters``."""
    given = getattr(data.options, option)
    is_whole = n_given == data.n_all_rows or not isinstance(data.rows, slice)
    try:
        if features := _named_features(data.index, given, n_given if is_whole else -1):
            return Labels({feature.name: data.column(feature) for feature in features}, features)
        frame = nw.from_native(given, eager_only=True, pass_through=True)
        each = frame.iter_columns() if isinstance(frame, nw.DataFrame) else [given]
        return Labels(dict(_read_given(data, option, own, n_given) for own in each), [])
    except (UnreadableError, UnexplainableError) as error:
        reason = error.reason if isinstance(error, UnexplainableError) else error
        raise ValueError(f"{option} cannot serve as labels: {reason}.") from error


def _read_given(data: Data, option: str, given: Any, n_given: int) -> tuple[str, Column]:
    entries = read_per_row(option, given, n_given)[data.rows]
    if entries.shape[1:] == (1,):
        entries = entries[:, 0]
    if len(entries.shape) > 1:
        raise ValueError(
            f"{option} needs one label for each row, got an array of shape {np.shape(given)}. "
            "For combinations, pass a data frame or a list of column names."
        )
    column = read_column(entries)
    name = getattr(entries, "name", None)
    if is_sequence(name) or name in (None, ""):
        return "group" if option == "by" else "cluster", column
    # Numbers may bear the name of a feature and not be its values, as X["a"] > 0 does.
    namesakes = [each for each in data.index.with_followers if each.name == str(name)]
    if namesakes and column.nature == "number":
        is_same = np.array_equal(data.column(namesakes[0]).values, column.values)
        return str(name) if is_same else f"{name} group", column
    return str(name), column
