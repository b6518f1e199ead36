"""Run tasks on joblib's active backend: processes, threads or a Dask cluster.

Workers share the cores, so the threads of a model are lowered in each. No limit is ever raised.
"""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

from joblib import cpu_count, parallel_config
from joblib.parallel import get_active_backend
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import ThreadpoolController

from hidimstat_ale._models import wrappers

T = TypeVar("T")
Run = tuple[Callable[[Any], T], Sequence[Any]]  # a function, and the items to apply it to

# Seconds that processes must save: to start and import the model's libraries, and once they are
# running, to get the model and the rows.
_COST_OF_STARTING = 5.0
_COST_OF_SENDING = 0.3
_SLOWDOWN = 1.15  # of work in processes that compete for caches and memory
# A trial shows the pace if it lasts this many seconds, and this many times a call on two items.
_LEAST_TRIAL = 0.02
_LEAST_GROWTH = 4


def count_workers(n_jobs: int | None) -> int:
    """Ask the backend itself: a Dask cluster uses all its workers, even for ``n_jobs=1``."""
    backend, default = get_active_backend()
    return int(backend.effective_n_jobs(n_jobs or default or 1))


def split(count: int, parts: int) -> list[range]:
    """Cut ``range(count)`` into at most this many even runs."""
    parts = min(parts, count)
    return [range(*ends) for ends in pairwise(count * at // parts for at in range(parts + 1))]


def bounded(items: Iterable[T], cost: Callable[[T], float], budget: float) -> Iterator[list[T]]:
    """Group items lazily, as many as the budget allows and at least one."""
    group: list[T] = []
    spent = 0.0
    for item in items:
        group.append(item)
        spent += cost(item)
        if spent + cost(item) > budget:  # guessing at the next item spares us from building it
            yield group
            group, spent = [], 0.0
    if group:
        yield group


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


class _Pace(NamedTuple):
    """The seconds that a unit of work took in this process."""

    elapsed: float
    of_cores: float  # more than ``elapsed`` if the model threads, and less if it waits


class WorkerPool:
    """Workers that each call a model on a run of items, sharing the machine's cores.

    A backend that the user has named gets all work. Else work starts in this process, and moves
    to other processes only if its pace shows that they will repay their cost.
    """

    def __init__(self, model: Any, n_jobs: int | None) -> None:
        self.size = count_workers(n_jobs)
        self._n_jobs = n_jobs
        self._model = model
        self._home = (os.getpid(), id(model))
        # A preference for threads is followed unless a backend has been named.
        default, preferred = get_active_backend()[0], get_active_backend(prefer="threads")[0]
        self._is_named = type(default) is type(preferred)
        self._pace: _Pace | None = None
        self._has_started = False
        self._stopped = False

    @property
    def goes_by_pace(self) -> bool:
        """Whether there are workers, and it is for us to say if they get the work."""
        return self.size > 1 and not self._is_named

    def try_out(self, work: Callable[[Any], T], items: Any) -> T:
        """Learn the pace from a few items, unless they are too few to show it."""
        start = time.perf_counter()
        work(items[:2])
        least = max(_LEAST_TRIAL, _LEAST_GROWTH * (time.perf_counter() - start))
        for _ in range(2):  # the machine may be busy for a moment
            with self.timing(len(items)):
                result = work(items)
            if self._pace is None or self._pace.elapsed * len(items) < least:
                self._pace = None
                break
        return result

    @contextmanager
    def timing(self, amount: float) -> Iterator[None]:
        """Learn the pace from this amount of work. The best counts: a first call may warm up."""
        elapsed, of_cores = time.perf_counter(), time.process_time()
        yield
        elapsed, of_cores = time.perf_counter() - elapsed, time.process_time() - of_cores
        pace = _Pace(elapsed / amount, of_cores / amount)
        self._pace = min(pace, self._pace or pace)

    def repays(self, amount: float, largest_part: float) -> bool:
        """Whether this amount of work should go to the workers, who cannot share a part of it."""
        if not self.goes_by_pace:
            return self.size > 1
        if self._pace is None:
            return False
        here = self._pace.elapsed * amount
        longest_run = self._pace.elapsed * max(amount / self.size, largest_part)
        on_all_cores = self._pace.of_cores * amount / cpu_count()
        saving = here - _SLOWDOWN * max(longest_run, on_all_cores)
        return saving > (_COST_OF_SENDING if self._has_started else _COST_OF_STARTING)

    def map(self, runs: Sequence[Run[T]]) -> Iterator[T]:
        """Apply each function to its items, which cost about the same, wherever that is faster."""
        n_left = sum(len(items) for _, items in runs)
        for at, (function, items) in enumerate(runs):
            for done, item in enumerate(items):
                if self.repays(n_left, largest_part=1):
                    yield from self.spread([(function, items[done:]), *runs[at + 1 :]])
                    return
                with self.timing(1):
                    result = function(item)
                n_left -= 1
                yield result

    def spread(self, runs: Sequence[Run[T]]) -> Iterator[T]:
        """Give each run to a worker as one task, so that its data travels once."""
        self._has_started, self._stopped = True, False
        share = share_of_cores(self.size)
        tasks = [partial(self._work, function, items, share) for function, items in runs]
        try:
            # Threads share one BLAS limit, so the last word on restoring it must be here.
            with at_most(share):
                for results in run(tasks, self._n_jobs):
                    yield from results
        finally:
            self._stopped = True  # joblib cannot kill threads after an error or Ctrl-C

    def _work(self, function: Callable[[Any], T], items: Sequence[Any], share: int) -> list[T]:
        is_copy = (os.getpid(), id(self._model)) != self._home
        if is_copy:
            limit_jobs(self._model, share)
        # Under Dask, joblib would spread the model's own loops over the whole cluster again.
        with at_most(share), parallel_config(backend="sequential"):
            return [function(item) for item in items if not self._stopped]


def allowed_threads(model: Any, n_jobs: int | None) -> int:
    """Count those of ``n_jobs``, or those of the model's own ``predict`` if they are more."""
    return min(max(count_workers(n_jobs), own_threads(model)), int(cpu_count()))


def own_threads(model: Any) -> int:
    """Count the threads that an estimator's own ``predict`` would use."""
    n_jobs = getattr(model, "n_jobs", None)
    if n_jobs:
        return int(n_jobs if n_jobs > 0 else max(1, cpu_count() + 1 + n_jobs))
    is_histogram = type(model).__name__.startswith("HistGradientBoosting")
    if is_histogram or wrappers.library(model) in ("lightgbm", "xgboost"):
        return min(_limits(ThreadpoolController().select(user_api="openmp")), default=1)
    return 1


def share_of_cores(n_workers: int) -> int:
    """Give the threads that each worker may use, within the limits of this process."""
    return min([max(1, cpu_count() // n_workers), *_limits(ThreadpoolController())])


def at_most(threads: int) -> AbstractContextManager[Any]:
    """Lower the BLAS and OpenMP libraries that are above this many threads, for a while."""
    libraries = ThreadpoolController()
    above = [each["filepath"] for each in libraries.info() if each["num_threads"] > threads]
    return libraries.select(filepath=above).limit(limits=threads)


def limit_jobs(model: Any, threads: int) -> None:
    """Lower the ``n_jobs`` of all parts of a model. Call this only on a copy."""
    for part in wrappers.parts(model):
        can_be_set = isinstance(part, BaseEstimator) and not isinstance(part, FrozenEstimator)
        if not (can_be_set and hasattr(part, "n_jobs")):
            continue
        # Left to itself, LightGBM takes every core, whatever the limit of OpenMP.
        takes_all = not part.n_jobs and wrappers.library(part) == "lightgbm"
        if takes_all or own_threads(part) > threads:
            part.set_params(n_jobs=threads)


def _limits(libraries: ThreadpoolController) -> list[int]:
    return [int(each["num_threads"]) for each in libraries.info()]
