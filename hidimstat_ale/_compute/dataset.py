"""The rows that a job works on, with their weights, target and groups."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from hidimstat_ale._inputs.columns import Column, UnreadableError
from hidimstat_ale._inputs.features import Feature, FeatureIndex, read_feature
from hidimstat_ale._inputs.options import Options, is_sequence
from hidimstat_ale._inputs.rows import (
    BadRowError,
    interpret_weights,
    read_per_row,
    read_weights,
    rows_in_use,
)
from hidimstat_ale._inputs.tables import Entries, SparseTable, Table, as_table
from hidimstat_ale._inputs.ties.moving import interpolated
from hidimstat_ale._inputs.ties.resolving import Ties
from hidimstat_ale._models import fitted_schema, wrappers
from hidimstat_ale._models.fitted_schema import order_of_fit
from hidimstat_ale._models.response import Response
from hidimstat_ale._types import ALL_ROWS, NO_ROWS, Array, Rows, UnexplainableError

_MANY_CODES = 10  # a number with fewer values is categorical anyway, in the order of its values
_ROWS_TO_SETTLE_CLASSES = 8


class Dataset:
    """``X`` as the user names it, in ``index``, and as the model takes it, in ``table``.

    Everything here is about the rows in use: those with weight, and in the subsample.
    """

    def __init__(self, X: Any, options: Options, response: Response) -> None:
        given = as_table(X)
        if given.n_rows < 2 or given.n_columns == 0:
            raise ValueError(
                "X needs at least 2 rows and 1 column, got "
                f"{given.n_rows} row(s) and {given.n_columns} column(s)."
            )
        self.index = FeatureIndex(given, options.feature_names, options.one_hot)
        self._options = options
        self._n_given = given.n_rows
        self.role_features = self._find_roles()

        weights = self._read_weights(given)
        self._rows = rows_in_use(given.n_rows, weights, options)
        self._given = given if isinstance(self._rows, slice) else given.take(self._rows)
        self.n_rows = self._given.n_rows
        weights_in_use = None if weights is None else weights[self._rows]
        interpreted = interpret_weights(weights_in_use, options)
        self.weights = interpreted.values
        self.weight_unit = interpreted.unit
        self.weights_are_counts = interpreted.are_counts

        array_names = None if options.feature_names is None else self.index.column_names
        spare = {position for feature in self.role_features for position in feature.positions}
        model = response.model
        order = order_of_fit(given, array_names, model, spare)
        self._in_table = {position: at for at, position in enumerate(order)}
        self.table = self._as_the_model_takes(self._given)
        self.ties = Ties(given, self._given, self.index, self._in_table, options)
        self.rules = self.ties.rules
        self._coding: dict[Feature, Column] = {}  # if these rows are read as others were

        self._declared = {order[at] for at in fitted_schema.categorical_columns(model, len(order))}
        self._unstored_is_missing = wrappers.built_on(wrappers.receivers(model)[-1]) == "xgboost"
        if response.is_classifier:  # its outputs cannot be labelled without some rows
            size = min(_ROWS_TO_SETTLE_CLASSES, self.n_rows, options.batch_size or self.n_rows)
            response.settle_classes(self.table.batch(np.arange(size), {}))

    def _as_the_model_takes(self, given: Table) -> Table:
        order = list(self._in_table)
        return given if order == list(range(given.n_columns)) else given.select(order)

    def without_rows(self) -> Self:
        """Keep only what it takes to read other rows as these are read."""
        empty = self.with_rows(self._given.take(NO_ROWS), None)
        empty._coding = {}
        for feature in self.index.features:
            with suppress(UnexplainableError):
                empty._coding[feature] = self.column(feature).take(NO_ROWS)
        return empty

    def with_rows(self, given: Table, weights: Array | None) -> Self:
        """Read other rows of the same columns, such as a partition. All of them are in use."""
        data = copy(self)
        vars(data).pop("ties", None)  # they hold the rows that were searched
        data._given = given
        data._rows = ALL_ROWS
        data.n_rows = data._n_given = given.n_rows
        data.table = self._as_the_model_takes(given)
        data.weights = None if weights is None else weights / self.weight_unit
        return data

    def _find_roles(self) -> set[Feature]:
        """Find the columns that serve as ``y``, ``sample_weight`` or ``clusters``."""
        options = self._options
        roles = set(self.named_features(options.clusters))
        for option in ("y", "sample_weight"):
            if isinstance(name := getattr(options, option), str):
                roles.add(self._find_column(option, name))
        return roles

    def _find_column(self, option: str, name: str) -> Feature:
        self.index.find_column(option, name)
        return self.index.find(name)

    def _read_weights(self, table: Table) -> Array | None:
        given = self._options.sample_weight
        if given is None:
            return None
        if isinstance(given, str):
            given = self._entries_of(table, given)
        return read_weights(given, table.n_rows, self._options.weight_type)

    def _entries_of(self, table: Table, name: str) -> Entries:
        (position,) = self.index.find(name).positions
        return table.entries(position, ALL_ROWS)

    def named_features(self, given: Any) -> list[Feature]:
        """Find the features that ``by`` or ``clusters`` names; none if it has a label per row."""
        if given is None:
            return []
        if not is_sequence(given) or (
            isinstance(given, tuple) and self.index.listed(given) == [given]
        ):
            return [self.index.find(given)]
        could_be_names = len(given) != self._n_given and len(given) <= len(self.index.features)
        if could_be_names and all(isinstance(key, str) for key in given):
            return list(dict.fromkeys(map(self.index.find, given)))
        return []

    @property
    def weight_type(self) -> str | None:
        if self.weights is None:
            return None
        return "frequency" if self.weights_are_counts else "relative"

    @property
    def used_features(self) -> list[Feature]:
        return [feature for feature in self.index.features if self.is_used(feature)]

    def weights_of(self, rows: Rows) -> Array | None:
        return None if self.weights is None else self.weights[rows]

    def as_counts(self, masses: Array) -> Array:
        """Put sums of ``weights`` back in the user's unit."""
        return masses.astype(int) if self.weights is None else masses * self.weight_unit

    def is_used(self, feature: Feature) -> bool:
        """Whether the model takes this feature, or a column that follows it."""
        if all(position in self._in_table for position in feature.positions):
            return True
        followers = self.rules.changed_by(feature)[len(feature.positions) :]
        return any(position in self._in_table for position in followers)

    def table_positions(self, feature: Feature) -> list[int]:
        """List the columns of ``table`` that change when the feature moves."""
        return [self._in_table[at] for at in self.rules.changed_by(feature) if at in self._in_table]

    def observed_entries(self, feature: Feature, rows: Array) -> dict[int, Entries]:
        """Give the grid points that these rows lie on, keyed as ``MovableFeature.points`` is."""
        rules = self.rules
        by_row = rules.depends_on_row(feature)
        positions = rules.set_by(feature) if by_row else rules.changed_by(feature)
        entries = {at: self._given.entries(at, rows) for at in positions}
        for at in rules.gappy.intersection(positions):
            source = self.column(feature)
            entries[at] = interpolated(self._given, at, source, source.values[rows])
        return self._keyed(entries, by_row=by_row)

    def entries_at(self, feature: Feature, column: Column, points: Array) -> dict[int, Entries]:
        """Likewise for points that no row need lie on."""
        table = self._given
        if feature.is_angle:
            waves = zip(feature.positions, (np.sin(points), np.cos(points)), strict=True)
            entries = {at: table.entries_from(at, values) for at, values in waves}
        else:
            (at,) = feature.positions
            widen = points.dtype != column.values.dtype
            entries = {at: table.new_entries(at, column.decode(points), widen=widen)}
        for at in self.rules.carried.get(feature, []):
            entries[at] = interpolated(table, at, column, points)
        by_row = self.rules.depends_on_row(feature) or bool(self.rules.formulas_after(entries))
        return self._keyed(entries, by_row=by_row)

    def _keyed(self, entries: Mapping[int, Entries], *, by_row: bool) -> dict[int, Entries]:
        if by_row:
            return {~at: each for at, each in entries.items()}
        return {self._in_table[at]: each for at, each in entries.items() if at in self._in_table}

    def follow(self, rows: Array, swaps: Mapping[int, Entries]) -> dict[int, Entries]:
        """Give all the entries of ``table`` that change when these rows go to some points."""
        order = list(self._in_table)
        moved = {~key if key < 0 else order[key]: entries for key, entries in swaps.items()}
        return self._keyed(self.rules.follow(self._given, rows, moved), by_row=False)

    def column(self, feature: Feature) -> Column:
        """Read a feature as the model understands it."""
        column = self._read_column(feature)
        return _coded_like(column, self._coding[feature]) if feature in self._coding else column

    def _read_column(self, feature: Feature) -> Column:
        try:
            column = read_feature(self._given, feature)
        except UnreadableError as error:
            raise UnexplainableError(feature.name, str(error)) from error
        except BadRowError as error:
            raise error.at(np.arange(self._n_given)[self._rows][error.row]) from None
        if feature.dummies or feature.is_angle:
            return column
        (position,) = feature.positions
        table = self._given
        if self._unstored_is_missing and isinstance(table, SparseTable):
            column = replace(column, missing=column.missing | table.gaps(position))
        if position in self._declared and _holds_many_codes(column):
            column = replace(column, nature="nominal", is_category=True)
        return column

    def y(self) -> Array:
        """Give the target of the rows in use, (rows,) or (rows, targets)."""
        given = self._options.y
        if not isinstance(given, str):
            return np.asarray(self.per_row("y", given))
        entries = np.asarray(self._entries_of(self._given, given))
        # Beside text in one array, numbers are objects, which classifiers refuse as labels.
        return pd.Series(entries).infer_objects().to_numpy()

    def per_row(self, option: str, values: Any) -> Entries:
        """Read values given for every row of ``X``, and keep those of the rows in use."""
        return read_per_row(option, values, self._n_given)[self._rows]

    @property
    def n_left_out(self) -> int:
        """The rows of ``X`` that have zero weight or are not in the subsample."""
        return self._n_given - self.n_rows

    def setting(self, name: str, feature: Feature, request: Sequence[Feature]) -> Any:
        """Look up an option that may be given per feature, as a dict or along a pair."""
        value = getattr(self._options, name)
        if isinstance(value, Mapping):
            by_feature = {self.index.find(key): entry for key, entry in value.items()}
            return by_feature.get(feature, getattr(Options, name))
        if name == "grid_points" or not is_sequence(value):
            return value
        if len(value) != len(request):
            raise ValueError(
                f"{name} has {len(value)} entries for {len(request)} feature(s). "
                "Pass one value, a pair for a surface, or a dict by feature."
            )
        return list(value)[request.index(feature)]


def _coded_like(own: Column, like: Column) -> Column:
    """Give each level the code that it has in another part of the same column."""
    values = own.values
    if own.missing.all():  # which says nothing of its type
        values = np.zeros(len(values), dtype=like.values.dtype)
    elif like.labels is not None:
        known = pd.Index(like.labels, dtype=object, tupleize_cols=False)
        assert own.labels is not None
        codes = known.get_indexer(pd.Index(own.labels, dtype=object, tupleize_cols=False))
        values = codes[values]  # -1 for a level that the other lacks, of too many to explain
    return replace(like, values=values.astype(like.values.dtype, copy=False), missing=own.missing)


def _holds_many_codes(column: Column) -> bool:
    is_plain_number = column.nature == "number" and not column.is_category
    return is_plain_number and len(np.unique(column.values[~column.missing])) >= _MANY_CODES
