"""Match the columns of ``X`` to those that the model was fitted on."""

from collections.abc import Sequence
from typing import Any

from hidimstat_ale._inputs.features import excerpt
from hidimstat_ale._inputs.tables import Table
from hidimstat_ale._models import declared, models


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
    width = declared.fitted_width(model)
    if width is None or width == len(every):
        return every
    if width == len(every) - len(spare):
        return [at for at in every if at not in spare]
    raise ValueError(f"X has {len(every)} columns, but the model was fitted on {width}.")


def _match_names(table: Table, array_names: list[str] | None, model: Any) -> list[int] | None:
    """Find each column by its name at fit; None if there is nothing to go by but positions."""
    labels = table.labels or array_names
    fitted = declared.fitted_names(model)
    if fitted is None or labels is None:
        return None
    positions = _positions_by_spelling(labels)
    absent = [name for name in fitted if name not in positions]
    if not absent:
        return [positions[name] for name in fitted]

    # Other names may be only for display, as long as none is another column's name at fit.
    are_numbers = fitted == [str(at) for at in range(len(fitted))]
    may_rename = not table.labels or are_numbers or models.built_on(model) == "statsmodels"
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
        positions[str(label).replace(" ", "_")] = at  # LightGBM
        if isinstance(label, tuple):
            positions[" ".join(map(str, label))] = at  # XGBoost, for a MultiIndex
    return positions | {str(label): at for at, label in enumerate(labels)}
