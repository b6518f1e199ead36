"""Match the columns of ``X`` to those that the model was fitted on."""

from collections.abc import Sequence
from typing import Any

from hidimstat_ale._inputs import models
from hidimstat_ale._inputs.features import excerpt
from hidimstat_ale._inputs.tables import Table


def order_of_fit(
    table: Table, array_names: list[str] | None, model: Any, spare: set[int]
) -> list[int]:
    order = _by_name(table, array_names, models.fitted_names(model))
    expected = getattr(model, "n_features_in_", None)
    if not expected or expected == len(order):
        return order
    if len(order) - len(spare) == expected:
        return [at for at in order if at not in spare]
    raise ValueError(f"X has {len(order)} columns, but the model was fitted on {expected}.")


def _by_name(
    table: Table, array_names: list[str] | None, fitted: Sequence[str] | None
) -> list[int]:
    """Find the columns that the model was fitted on, by name, in the order that it takes them."""
    as_given = list(range(table.n_columns))
    labels = table.labels or array_names
    if fitted is None or labels is None:
        return as_given
    # LightGBM stores names with underscores for spaces.
    positions = {str(label).replace(" ", "_"): at for at, label in enumerate(labels)}
    positions |= {str(label): at for at, label in enumerate(labels)}
    absent = [name for name in fitted if name not in positions]
    if not absent:
        return [positions[name] for name in fitted]
    # An array's names may be only for display, as long as none is another column's name at fit.
    if not table.labels and all(positions.get(name, at) == at for at, name in enumerate(fitted)):
        return as_given
    raise ValueError(
        f"X is missing columns that the model was fitted on: {excerpt(absent)}. "
        f"It has {excerpt(labels)}."
    )
