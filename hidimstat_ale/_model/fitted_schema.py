"""What a fitted model knows of its columns: their names, number, categories and missing values.

The columns of X are matched to these, so that the model gets them in the order of its fit. A model
may also tell that it predicts a quantile.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.ensemble import BaggingRegressor, VotingRegressor
from sklearn.feature_selection import SelectorMixin
from sklearn.impute import SimpleImputer
from sklearn.multioutput import MultiOutputRegressor
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder

from hidimstat_ale._data.features import excerpt
from hidimstat_ale._data.tables import SparseTable, Table
from hidimstat_ale._model import wrappers
from hidimstat_ale._model.libraries import Adapter, adapter
from hidimstat_ale._model.wrappers import UNTRACED, ColumnWalk, padded
from hidimstat_ale._types import ALL_ROWS, Array


def fitted_names(model: Any) -> list[str] | None:
    """List the columns seen at fit, if the model tells."""
    return next(filter(None, (each.names() for each in _witnesses(model))), None)


def fitted_width(model: Any) -> int | None:
    """Count the columns seen at fit, if the model tells."""
    widths = (each.width() or len(each.names() or ()) for each in _witnesses(model))
    return next(filter(None, widths), None)


def _witnesses(model: Any) -> list[Adapter]:
    """List what has seen all columns. An ensemble may only repeat what its first member says."""
    receivers = wrappers.receivers(model)
    found = list(map(adapter, receivers))
    for member, columns in wrappers.members(receivers[-1])[:1]:
        if isinstance(columns, slice):
            found += _witnesses(member)
    return found


def order_of_fit(
    table: Table, array_names: list[str] | None, model: Any, spare: set[int]
) -> list[int]:
    """Find the positions of the columns that the model takes, in the order that it takes them.

    The ``spare`` columns hold a target, weights or clusters. A model that knows no names does
    without them if that leaves as many columns as it was fitted on.
    """
    by_name = _match_names(table, array_names, model)
    if by_name is not None:
        return by_name
    every = list(range(table.n_columns))
    width = fitted_width(model)
    if width is None or width == len(every):
        order = every
    elif width == len(every) - len(spare):
        order = [at for at in every if at not in spare]
    else:
        raise ValueError(f"X has {len(every)} columns, but the model was fitted on {width}.")
    for at, value in adapter(model).constants().items():
        if not np.all(table.column(order[at]).values == value):
            raise ValueError(
                f"The model was fitted with the constant {value:g} in column {at}, but X has other "
                "values there. Pass the columns of the fit, such as add_constant(X)."
            )
    return order


def _match_names(table: Table, array_names: list[str] | None, model: Any) -> list[int] | None:
    """Find each column by its name at fit; None if there is nothing to go by but positions."""
    labels, fitted, library = table.labels or array_names, fitted_names(model), adapter(model)
    if labels and library.has_lost_names():
        raise ValueError(
            "The model was slimmed, and no longer knows the names of its columns. Pass a function "
            "that lists them in the order of the fit: lambda X: model.predict(X[columns])."
        )
    if fitted is None or labels is None:
        return None
    positions = _positions_by_spelling(labels)
    absent = [name for name in fitted if name not in positions]
    if not absent:
        return [positions[name] for name in fitted]
    kept = wrappers.columns_kept(model) if table.labels else None
    if kept and all(fitted[at] in positions for at in kept):
        return [positions[fitted[at]] for at in kept]

    # Other names may be only for display, as long as none is another column's name at fit.
    are_numbers = fitted == [str(at) for at in range(len(fitted))]
    # In a frame that has some names of the fit, another name is another column.
    constants = [fitted[at] for at in library.constants()]  # known by their values
    is_renamed = {*absent, *constants} == set(fitted) or absent == constants
    may_rename = not table.labels or ((are_numbers or library.ignores_names) and is_renamed)
    is_in_order = all(positions.get(name, at) == at for at, name in enumerate(fitted))
    if may_rename and is_in_order:
        return None
    raise ValueError(
        f"X is missing columns that the model was fitted on: {excerpt(absent)}. "
        f"It has {excerpt(labels)}."
    )


def _positions_by_spelling(labels: Sequence[Any]) -> dict[str, int]:
    """Key each position by the ways in which libraries store its label. The exact one wins."""
    positions = {}
    for at, label in enumerate(labels):
        positions[str(label).replace(" ", "_")] = at
        if isinstance(label, tuple):  # of a MultiIndex
            positions[" ".join(map(str, label))] = at
    return positions | {str(label): at for at, label in enumerate(labels)}


def ignored_columns(model: Any, table: Table) -> set[int]:
    """Find the columns that the model is given, but that its formula or first step leaves out."""
    kept = wrappers.columns_kept(model)
    if kept is not None and table.n_columns == fitted_width(model):
        return set(range(table.n_columns)) - set(kept)
    return adapter(model).unread(table.labels or ())


class Declared(NamedTuple):
    """How the model reads the columns of X, by their positions there."""

    categories: set[int]  # they reach an encoder, or a model that was told so
    missing_codes: dict[int, float]  # the number that stands for a missing value
    gaps_are_missing: bool  # whether it reads an entry that is not stored as missing


def declared(model: Any, table: Table, order: list[int]) -> Declared:
    """Follow the columns that the model takes, in this order, to what reads them."""
    sources = np.array(order)
    kept = wrappers.columns_kept(model)
    if kept and len(kept) == len(order):  # X may lack those that are dropped
        sources = np.full(max(kept) + 1, UNTRACED)
        sources[kept] = order
    walk = _DeclarationWalk()
    walk.through_model(model, sources)
    by_label = adapter(model).categories_among(table.labels or ())
    codes = {
        at: code
        for at, code in walk.missing_codes.items()
        if at != UNTRACED and (code != 0 or _can_spare_zero(table, at))
    }
    gaps_are_missing = adapter(wrappers.receivers(model)[-1]).gaps_are_missing
    return Declared((walk.categories | by_label) - {UNTRACED}, codes, gaps_are_missing)


def _can_spare_zero(table: Table, position: int) -> bool:
    """A flag would be left with one value, and a sparse matrix has its own rule for zeros."""
    if isinstance(table, SparseTable):
        return False
    return not pd.Series(np.asarray(table.entries(position, ALL_ROWS))).dropna().isin([0, 1]).all()


class _DeclarationWalk(ColumnWalk):
    """Follow columns for as long as they keep their codes, and note what is declared of them.

    The sources may stop short of a step's last outputs, such as an imputer's indicators.
    """

    def __init__(self) -> None:
        self.categories: set[int] = set()
        self.missing_codes: dict[int, float] = {}
        self._recoded: set[int] = set()  # a code for missing that comes later is not that of X

    def through_model(self, model: Any, sources: Array) -> None:
        chain = wrappers.layers(model)
        inputs = self.through_steps(wrappers.steps_before_core(chain), sources)
        if inputs is None:
            return
        core = chain[-1].model
        inputs = padded(inputs, fitted_width(core) or len(inputs))
        library = adapter(core)
        self.categories.update(inputs[library.categories()].tolist())
        self._note_missing_code(library, inputs)
        for member, columns in wrappers.members(core):
            self.through_model(member, inputs[columns])

    def through_union(self, step: Any, sources: Array) -> None:
        """Search the branches, but go no further: their sources do not tell their widths."""
        for _, branch in step.transformer_list:
            self.through_step(branch, sources)

    def through_transformer(self, step: Any, sources: Array) -> Array | None:
        self._note_missing_code(adapter(step), sources)
        if isinstance(step, OneHotEncoder | TargetEncoder):
            self.categories.update(sources.tolist())
            return None
        if isinstance(step, OrdinalEncoder):
            self._recoded.update(sources.tolist())
            return sources
        if isinstance(step, SelectorMixin):
            is_kept = step.get_support()
            return padded(sources, len(is_kept))[is_kept]
        if isinstance(step, SimpleImputer):  # it drops a column that was always missing
            is_kept = ~pd.isna(step.statistics_)
            return padded(sources, len(is_kept))[is_kept]
        is_identity = isinstance(step, FunctionTransformer) and step.func is None
        if is_identity or step in (None, "passthrough"):
            return sources
        return None  # it may bin or mix its columns: an encoder after it says nothing about X

    def _note_missing_code(self, reader: Adapter, sources: Array) -> None:
        code = reader.missing_code()
        if np.isfinite(code):  # a feature with infinite values is refused
            for source in set(sources.tolist()) - self._recoded:
                self.missing_codes.setdefault(source, code)


def predicted_quantile(model: Any) -> float | None:
    """Give the one quantile of the target that a model says it predicts; None for a mean.

    A transformed target is taken to keep its order.
    """
    core = wrappers.core(model)
    if isinstance(core, VotingRegressor | BaggingRegressor | MultiOutputRegressor):
        quantiles = set(map(predicted_quantile, core.estimators_))
        return quantiles.pop() if len(quantiles) == 1 else None
    return adapter(core).quantile()
