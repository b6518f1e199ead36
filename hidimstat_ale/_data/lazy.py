"""Rows that are not in memory. What belongs to each row must then be a column."""

from typing import Any

from hidimstat_ale._data.features import Feature, FeatureIndex
from hidimstat_ale._data.options import Options, is_sequence
from hidimstat_ale._data.tables import as_table

_ROW = "__hidimstat_ale_row__"


def named_columns(index: FeatureIndex, options: Options) -> dict[str, list[Feature]]:
    """Find the columns that ``sample_weight``, ``y``, ``by`` and ``clusters`` name."""
    found = {}
    for option in ("sample_weight", "y", "by", "clusters"):
        given = getattr(options, option)
        may_combine = option in ("by", "clusters")
        names = given if may_combine and isinstance(given, list | tuple) else [given]
        if given is not None and not all(_is_key(name, names, may_combine) for name in names):
            raise TypeError(
                f"X is not in memory, so {option} must name one of its columns; got "
                f"{type(given).__name__}. Add the values to X as a column."
            )
        found[option] = [] if given is None else [index.find_itself(name) for name in names]
    return found


def _is_key(name: Any, among: Any, may_be_position: bool) -> bool:
    return isinstance(name, str) or (may_be_position and len(among) == 1 and not is_sequence(name))


def collect_subsample(X: Any, options: Options) -> Any:
    """Collect the rows that ``subsample`` would take from a whole polars LazyFrame."""
    import polars as pl

    if options.subsample is None:
        raise TypeError(
            "X is a lazy frame. Pass subsample= to collect only that many rows, or X.collect()."
        )
    header = as_table(pl.DataFrame(schema=X.collect_schema()))
    index = FeatureIndex(header, options.feature_names, options.one_hot)
    for weight in named_columns(index, options)["sample_weight"]:
        X = X.filter(pl.nth(weight.positions[0]).ne_missing(0))
    n_rows = X.select(pl.len()).collect().item()
    rows = options.draw_rows(n_rows, options.subsample)
    return X.with_row_index(_ROW).filter(pl.col(_ROW).is_in(rows.tolist())).drop(_ROW).collect()
