"""Run tasks on whichever of Dask's schedulers is active."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from dask.base import get_scheduler
from dask.callbacks import Callback
from dask.delayed import delayed
from distributed import Client, as_completed

from hidimstat_ale._compute.progress import Progress

_FAN_IN = 8


def as_one_task(value: Any) -> Any:
    """Put a value in the graph once, so that each worker fetches it once."""
    return delayed(value, traverse=False)


def run(
    stage: str, progress: Progress, parts: Sequence[Any], join: Callable[[Any, Any], Any]
) -> Any:
    """Compute a result for each partition, and join them in order, by a tree."""
    level = list(parts)
    while len(level) > 1:
        starts = range(0, len(level), _FAN_IN)
        level = [delayed(_join_all)(join, *level[at : at + _FAN_IN]) for at in starts]
    (total,) = level

    client = getattr(get_scheduler(), "__self__", None)
    with progress.stage(stage, len(parts)) as advance:
        if not isinstance(client, Client):
            keys = {part.key for part in parts}
            with Callback(posttask=lambda key, *_: advance(1) if key in keys else None):
                return total.compute()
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
