"""Run tasks on partitions, on whichever of Dask's schedulers is active."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from dask.base import get_scheduler
from dask.callbacks import Callback
from dask.delayed import delayed
from sklearn import config_context, get_config

from hidimstat_ale._compute.job import Progress
from hidimstat_ale._inputs.tables import as_table
from hidimstat_ale._types import Array

T = TypeVar("T")
Part = Any  # the rows of a partition: a pandas frame, or a NumPy array
_FAN_IN = 8


def as_one_task(value: Any) -> Any:
    """Put a value in the graph once, so that each worker fetches it once."""
    return delayed(value, traverse=False)


def with_callers_settings(task: Callable[..., T]) -> Callable[..., T]:
    """Take scikit-learn's configuration along: each thread and process has its own."""
    return partial(_run_with_settings, get_config(), task)


def _run_with_settings(settings: dict[str, Any], task: Callable[..., T], *arguments: Any) -> T:
    with config_context(**settings):
        return task(*arguments)


def run(
    stage: str, progress: Progress, parts: Sequence[Any], join: Callable[[Any, Any], Any]
) -> Any:
    """Compute a result for each partition, and join them in order, by a tree."""
    results = list(parts)
    while len(results) > 1:
        starts = range(0, len(results), _FAN_IN)
        results = [delayed(_join_all)(join, *results[at : at + _FAN_IN]) for at in starts]
    (total,) = results

    client: Any = getattr(get_scheduler(), "__self__", None)
    with progress.stage(stage, len(parts)) as advance:
        if not hasattr(client, "compute"):  # only a Client has it
            keys = {part.key for part in parts}
            with Callback(posttask=lambda key, *_: advance(1) if key in keys else None):
                return total.compute()
        from distributed import as_completed  # the local schedulers do without it

        # A future keeps its result alive, so watch a mark of each part, not the part.
        future, *marks = client.compute([total, *map(delayed(_mark), parts)])
        for mark in as_completed(marks):
            mark.result()  # to raise as soon as one partition does
            advance(1)
        return future.result()


def _join_all(join: Callable[[Any, Any], Any], *results: Any) -> Any:
    """Join results, of which those of empty partitions may be None."""
    present = [result for result in results if result is not None]
    return reduce(join, present) if present else None


def _mark(result: Any) -> None:
    """Finish when the result is ready."""


def take(part: Part, rows: Array) -> Part:
    return part.take(rows, axis=0)


def stack(parts: Sequence[Part]) -> Part:
    """Join parts as Dask would, whose categories may differ from one partition to the next."""
    if not isinstance(parts[0], pd.DataFrame):
        return np.concatenate(parts)
    dtypes = {}
    for name in parts[0].select_dtypes("category"):
        columns = [part[name] for part in parts if len(part[name].cat.categories)]
        if columns:
            dtypes[name] = pd.api.types.union_categoricals(columns).dtype
    filled = [part for part in parts if len(part)] or parts[:1]
    return pd.concat([with_dtypes(part, dtypes) for part in filled], ignore_index=True)


def with_dtypes(part: Part, dtypes: Mapping[Any, Any]) -> Part:
    """Cast a frame's columns. pandas takes categories in another order for the same dtype."""
    part = part.astype({name: dtype for name, dtype in dtypes.items() if part[name].dtype != dtype})
    for name, dtype in dtypes.items():
        if isinstance(dtype, pd.CategoricalDtype):
            part[name] = part[name].cat.set_categories(dtype.categories)
    return part


def weighted_rows(part: Part, position: int | None) -> tuple[Part, Array | None]:
    """Leave out the rows of zero weight, and give the weights of the others, (rows,)."""
    if position is None:
        return part, None
    column = as_table(part).column(position)
    is_bad = column.missing | (column.nature != "number")
    if is_bad.any() or not np.isfinite(column.values).all() or (column.values < 0).any():
        raise ValueError("sample_weight must be finite numbers, none of them missing or negative.")
    weights = column.values.astype(float)
    if weights.all():
        return part, weights
    return take(part, np.flatnonzero(weights)), weights[weights > 0]


def reread(part: Part, weight: int | None, size: int) -> tuple[Part, Array | None]:
    """Give the rows of a partition that was counted before, and their weights."""
    part, weights = weighted_rows(part, weight)
    if len(part) != size:
        raise ValueError(
            f"A partition of X had {size:,} rows, and then {len(part):,}. X is read several "
            "times, and must not change: seed what is random in it, or persist it."
        )
    return part, weights
