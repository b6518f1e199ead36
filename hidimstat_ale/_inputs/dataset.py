"""The rows that a job works on, with their weights, target and groups."""

from collections.abc import Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from hidimstat_ale._inputs.columns import Column, UnreadableError
from hidimstat_ale._inputs.features import Catalogue, Feature
from hidimstat_ale._inputs.matching import order_of_fit
from hidimstat_ale._inputs.options import Options, is_sequence
from hidimstat_ale._inputs.response import Response
from hidimstat_ale._inputs.tables import Entries, as_table
from hidimstat_ale._types import ALL_ROWS, Array, Rows, UnexplainableError

DROPPED_LEVEL = "(baseline)"


class Dataset:
    """``X`` as the user names it, in ``catalogue``, and as the model takes it, in ``table``."""

    def __init__(
        self,
        X: Any,
        options: Options,
        feature_names: Any,
        one_hot: Any,
        response: Response,
    ) -> None:
        given = as_table(X)
        if given.n_rows < 2 or given.n_columns == 0:
            raise ValueError(
                "X needs at least 2 rows and 1 column, got "
                f"{given.n_rows} row(s) and {given.n_columns} column(s)."
            )
        self.catalogue = Catalogue(given, feature_names, one_hot)
        self._options = options
        self._n_given = given.n_rows
        weights = _read_weights(options.sample_weight, given.n_rows)
        self._rows = _rows_in_use(given.n_rows, weights, options)
        self._given = given if isinstance(self._rows, slice) else given.take(self._rows)
        self.n_rows = self._given.n_rows

        # Whole weights count repeated rows. Others are relative, and a row weighs 1 on average.
        self.weights = None if weights is None else weights[self._rows]
        self.weight_unit = 1.0
        self.weights_are_counts = self.weights is not None and not (self.weights % 1).any()
        if self.weights is not None and not self.weights_are_counts:
            self.weight_unit = float(self.weights.mean())
            self.weights = self.weights / self.weight_unit

        array_names = None if feature_names is None else self.catalogue.column_names
        order = order_of_fit(given, array_names, response.fitted_names)
        is_as_given = order == list(range(given.n_columns))
        self.table = self._given if is_as_given else self._given.select(order)
        self._in_table = {position: at for at, position in enumerate(order)}
        response.check_width(self.table.n_columns)

    @property
    def weight_type(self) -> str | None:
        if self.weights is None:
            return None
        return "frequency" if self.weights_are_counts else "relative"

    @property
    def used_features(self) -> list[Feature]:
        return [feature for feature in self.catalogue.features if self.is_used(feature)]

    def weights_of(self, rows: Rows) -> Array | None:
        return None if self.weights is None else self.weights[rows]

    def as_counts(self, masses: Array) -> Array:
        """Put sums of ``weights`` back in the user's unit."""
        return masses.astype(int) if self.weights is None else masses * self.weight_unit

    def is_used(self, feature: Feature) -> bool:
        """Whether the model takes this feature."""
        return all(position in self._in_table for position in feature.positions)

    def table_positions(self, feature: Feature) -> list[int]:
        return [self._in_table[position] for position in feature.positions]

    def observed_entries(self, feature: Feature, rows: Array) -> dict[int, Entries]:
        return {at: self.table.entries(at, rows) for at in self.table_positions(feature)}

    def column(self, feature: Feature) -> Column:
        try:
            columns = [self._given.column(position) for position in feature.positions]
        except UnreadableError as error:
            raise UnexplainableError(feature.name, str(error)) from error
        return _merge_dummies(columns, feature) if feature.dummies else columns[0]

    def y(self) -> Array:
        return np.asarray(self.per_row("y", self._options.y))

    def per_row(self, name: str, values: Any) -> Any:
        if not is_sequence(values) or len(values) != self._n_given:
            found = f"{len(values):,} values" if is_sequence(values) else repr(values)
            raise ValueError(
                f"{name} needs a value for each of {self._n_given:,} rows, got {found}."
            )
        series = nw.from_native(values, series_only=True, pass_through=True)
        if not isinstance(series, nw.Series):
            series = np.asarray(values)
            if series.dtype.kind == "U":  # a NaN among strings has become "nan"
                series = np.asarray(values, dtype=object)
        return series[self._rows]

    def setting(self, name: str, feature: Feature, request: Sequence[Feature]) -> Any:
        """Look up an option that may be given per feature, as a dict or along a pair."""
        value = getattr(self._options, name)
        if isinstance(value, Mapping):
            by_feature = {self.catalogue.find(key): entry for key, entry in value.items()}
            return by_feature.get(feature, getattr(Options, name))
        if name == "grid_points" or not is_sequence(value):
            return value
        if len(value) != len(request):
            raise ValueError(
                f"{name} has {len(value)} entries for {len(request)} feature(s). "
                "Pass one value, a pair for a surface, or a dict by feature."
            )
        return list(value)[request.index(feature)]


def _read_weights(given: Any, n_rows: int) -> Array | None:
    if given is None:
        return None
    try:
        weights = np.asarray(given, dtype=float)
    except (TypeError, ValueError) as error:
        raise TypeError(f"sample_weight must hold one number per row: {error}.") from error
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight must have shape ({n_rows},) like X, got {weights.shape}.")
    if len(bad := np.flatnonzero(~np.isfinite(weights) | (weights < 0))):
        raise ValueError(
            f"sample_weight must be finite and not negative, got {weights[bad[0]]} in row {bad[0]}."
        )
    if np.count_nonzero(weights) < 2:
        raise ValueError("sample_weight is zero for all rows, or all but one. 2 rows are needed.")
    return weights


def _rows_in_use(n_rows: int, weights: Array | None, options: Options) -> Rows:
    rows = None if weights is None or weights.all() else np.flatnonzero(weights)
    available = n_rows if rows is None else len(rows)
    if options.subsample is None or options.subsample >= available:
        return ALL_ROWS if rows is None else rows
    chosen: Array = options.sample_rows(available, options.subsample)
    return chosen if rows is None else rows[chosen]


def _merge_dummies(columns: Sequence[Column], feature: Feature) -> Column:
    missing = np.logical_or.reduce([column.missing for column in columns])
    codes = np.full(len(missing), len(columns))
    for code, (name, column) in enumerate(zip(feature.dummies, columns, strict=True)):
        if column.nature != "number" or not np.isin(column.values, (0, 1)).all():
            raise ValueError(f"one_hot column {name!r} holds values other than 0 and 1.")
        hot = column.values == 1
        if len(clashes := np.flatnonzero(hot & (codes < code))):
            raise ValueError(
                f"one_hot feature {feature.name!r} has more than one 1 in row {clashes[0]}: "
                "its columns must exclude each other."
            )
        codes[hot] = code
    labels = np.array([*feature.dummies, DROPPED_LEVEL], dtype=object)
    return Column(codes, missing, "nominal", labels, is_category=True)
