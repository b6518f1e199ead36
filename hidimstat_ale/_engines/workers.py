"""Run tasks on joblib's active backend: processes, threads or a Dask cluster."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from itertools import pairwise
from typing import Any, TypeVar

from joblib import cpu_count, parallel_config
from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import threadpool_limits

from hidimstat_ale._inputs.models import limit_jobs

T = TypeVar("T")


def count_workers(n_jobs: int | None) -> int:
    """Ask the backend itself: a Dask cluster uses all its workers, even for ``n_jobs=1``."""
    backend, default = get_active_backend()
    return int(backend.effective_n_jobs(n_jobs or default or 1))


def split(count: int, parts: int) -> list[range]:
    """Cut ``range(count)`` into at most this many even runs."""
    parts = min(parts, count)
    return [range(*ends) for ends in pairwise(count * at // parts for at in range(parts + 1))]


def run(
    tasks: Sequence[Callable[[], T]], n_jobs: int | None, prefer: str | None = None
) -> Iterator[T]:
    """Yield the tasks' results in order.

    Tasks carry their data instead of taking arguments. Dask would scatter large arguments to a
    worker, and could not recompute them if that worker died.
    """
    streams = get_active_backend()[0].supports_return_generator
    parallel = Parallel(
        n_jobs, prefer=prefer, batch_size=1, return_as="generator" if streams else "list"
    )
    yield from parallel(delayed(task)() for task in tasks)


class WorkerPool:
    """Workers that each call a model on a run of items, sharing the machine's cores."""

    def __init__(self, model: Any, n_jobs: int | None) -> None:
        self.size = count_workers(n_jobs)
        self._n_jobs = n_jobs
        self._model = model
        self._home = (os.getpid(), id(model))
        self._threads = max(1, cpu_count() // self.size)
        self._stopped = False

    def map(self, runs: Sequence[tuple[Callable[[Any], T], Sequence[Any]]]) -> Iterator[T]:
        """Apply each function to its items as one task, so its data travels once."""
        self._stopped = False
        try:
            # Threads share one BLAS limit, so the last word on restoring it must be here.
            with threadpool_limits(self._threads) if self.size > 1 else nullcontext():
                for results in run([partial(self._work, *each) for each in runs], self._n_jobs):
                    yield from results
        finally:
            self._stopped = True  # joblib cannot kill threads after an error or Ctrl-C

    def _work(self, function: Callable[[Any], T], items: Sequence[Any]) -> list[T]:
        if self.size == 1:
            return [function(item) for item in items]
        if (os.getpid(), id(self._model)) != self._home:
            limit_jobs(self._model, self._threads)
        # Under Dask, joblib would spread the model's own loops over the whole cluster again.
        with threadpool_limits(self._threads), parallel_config(backend="sequential"):
            return [function(item) for item in items if not self._stopped]
