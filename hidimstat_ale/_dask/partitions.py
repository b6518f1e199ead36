"""Run a task on each partition, on whichever of Dask's schedulers is active."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from dask.base import get_scheduler
from dask.callbacks import Callback
from dask.delayed import delayed
from sklearn import config_context, get_config

from hidimstat_ale._data.options import Options
from hidimstat_ale._data.rows import check_each_weight
from hidimstat_ale._data.tables import as_table
from hidimstat_ale._types import ALL_ROWS, Advance, Array, progress_bar

Part = Any  # the rows of a partition: a pandas frame, or a NumPy array
_FAN_IN = 8


class Partitions(NamedTuple):
    """A collection whose rows have been counted. Rows of zero weight are never seen."""

    tasks: list[Any]  # each gives a Part
    options: Options
    weight: int | None  # the position of that column
    sizes: list[int] | None = None

    def counted(self) -> "Partitions":
        return self._replace(sizes=self.map("Counting rows", _count, list.__add__))

    def map(
        self, stage: str, task: Callable[[Part, int], Any], join: Callable[[Any, Any], Any]
    ) -> Any:
        """Give each partition, and the position of its first row, to a task. Join in order."""
        shared = delayed(partial(_run, task, get_config(), self._replace(tasks=[])), traverse=False)
        parts = [delayed(_apply)(shared, at, part) for at, part in enumerate(self.tasks)]
        results = parts
        while len(results) > 1:
            starts = range(0, len(results), _FAN_IN)
            results = [delayed(_join_all)(join, *results[at : at + _FAN_IN]) for at in starts]
        with progress_bar(stage, len(parts), self.options.progress) as advance:
            return _compute(results[0], parts, advance)

    def gather(self, rows: Array) -> Part:
        """Fetch the rows at these sorted positions."""
        return stack(self.map("Gathering rows", partial(_fetch, rows), list.__add__))


def _count(part: Part, first_row: int) -> list[int]:
    return [len(part)]


def _fetch(rows: Array, part: Part, first_row: int) -> list[Part]:
    first, last = np.searchsorted(rows, [first_row, first_row + len(part)])
    return [part.take(rows[first:last] - first_row, axis=0)]


def _apply(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


def _run(
    task: Callable[[Part, int], Any], settings: dict[str, Any], of: Partitions, at: int, part: Part
) -> Any:
    try:
        if of.weight is not None:
            weights = np.asarray(as_table(part).entries(of.weight, ALL_ROWS), dtype=float)
            check_each_weight(weights, of.options.weight_type)
            part = part if weights.all() else part.take(np.flatnonzero(weights), axis=0)
        if of.sizes is not None and len(part) != of.sizes[at]:
            raise ValueError(
                f"A partition of X had {of.sizes[at]:,} rows, and then {len(part):,}. X is read "
                "several times, and must not change: seed what is random in it, or persist it."
            )
        if of.sizes is not None and not len(part):
            return None
        with config_context(**settings):  # each thread and process has its own
            return task(part, sum((of.sizes or [])[:at]))
    except Exception as error:
        error.add_note(f"Raised in partition {at} of X, whose rows are counted from 0.")
        raise


def _join_all(join: Callable[[Any, Any], Any], *results: Any) -> Any:
    """Join results, of which those of empty partitions are None."""
    present = [result for result in results if result is not None]
    return reduce(join, present) if present else None


def _compute(total: Any, parts: Sequence[Any], advance: Advance) -> Any:
    client: Any = getattr(get_scheduler(), "__self__", None)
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


def _mark(result: Any) -> None:
    """Finish when the result is ready."""


def take_apart(X: Any) -> tuple[list[Any], Part]:
    """Give a task for each partition, and a table with the columns but no rows."""
    if hasattr(X, "columns"):
        return X.to_delayed(), pd.DataFrame(columns=X.columns)
    if getattr(X, "ndim", None) != 2:
        raise ValueError(
            f"X must be a Dask DataFrame or a two-dimensional Dask Array, got {type(X).__name__} "
            f"with {getattr(X, 'ndim', 'no')} dimension(s)."
        )
    return list(X.rechunk({1: -1}).to_delayed().ravel()), np.empty((0, X.shape[1]))


def stack(parts: Sequence[Part]) -> Part:
    """Join parts as Dask would, whose categories may differ from one partition to the next."""
    if not isinstance(parts[0], pd.DataFrame):
        return np.concatenate(parts)
    dtypes = {}
    for name in parts[0].select_dtypes("category"):
        if columns := [part[name] for part in parts if len(part[name].cat.categories)]:
            dtypes[name] = pd.api.types.union_categoricals(columns).dtype
    filled = [part for part in parts if len(part)] or parts[:1]
    return pd.concat([with_dtypes(part, dtypes) for part in filled], ignore_index=True)


def with_dtypes(part: Part, dtypes: dict[Any, Any]) -> Part:
    """Cast a frame's columns. pandas takes categories in another order for the same dtype."""
    if not dtypes:
        return part
    part = part.astype({name: dtype for name, dtype in dtypes.items() if part[name].dtype != dtype})
    for name, dtype in dtypes.items():
        if isinstance(dtype, pd.CategoricalDtype):
            part[name] = part[name].cat.set_categories(dtype.categories)
    return part
