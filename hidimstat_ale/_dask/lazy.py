"""A polars LazyFrame, of which only a subsample is ever collected."""

from typing import Any

from hidimstat_ale._dask.roles import named_columns
from hidimstat_ale._inputs.features import FeatureIndex
from hidimstat_ale._inputs.options import Options
from hidimstat_ale._inputs.tables import as_table

_ROW = "__hidimstat_ale_row__"


def collect_subsample(X: Any, options: Options, feature_names: Any, one_hot: Any) -> Any:
    """Collect the rows that ``subsample`` would take from the whole frame."""
    import polars as pl

    if options.subsample is None:
        raise TypeError(
            "X is a lazy frame. Pass subsample= to collect only that many rows, or X.collect()."
        )
    header = as_table(pl.DataFrame(schema=X.collect_schema()))
    catalogue = FeatureIndex(header, feature_names, one_hot)
    for weight in named_columns(catalogue, options)["sample_weight"]:
        X = X.filter(pl.nth(weight.positions[0]).ne_missing(0))
    n_rows = X.select(pl.len()).collect().item()
    rows = options.sample_rows(n_rows, options.subsample)
    return X.with_row_index(_ROW).filter(pl.col(_ROW).is_in(rows.tolist())).drop(_ROW).collect()
