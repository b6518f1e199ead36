"""Share our own arithmetic among the threads that the model, or ``n_jobs``, allows."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from joblib import cpu_count

from hidimstat_ale._engines.workers import count_workers, own_threads
from hidimstat_ale._models import wrappers

T = TypeVar("T")
R = TypeVar("R")


def allowed_threads(model: Any, n_jobs: int | None) -> int:
    """Count those of ``n_jobs``, or those of the model's own ``predict`` if they are more."""
    core = wrappers.layers(model)[-1].model
    return min(max(count_workers(n_jobs), own_threads(core)), int(cpu_count()))


def in_threads(function: Callable[[T], R], items: Sequence[T], threads: int) -> list[R]:
    """Apply a function that spends its time in compiled loops. It must not call the model."""
    if min(threads, len(items)) <= 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, items))
