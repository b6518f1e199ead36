"""Count the threads that a model uses, and lower that number. No limit is ever raised."""

from contextlib import AbstractContextManager
from typing import Any

from joblib import cpu_count
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from threadpoolctl import ThreadpoolController

from hidimstat_ale._models import models


def own_threads(model: Any) -> int:
    """Count the threads that an estimator's own ``predict`` would use."""
    n_jobs = getattr(model, "n_jobs", None)
    if n_jobs:
        return int(n_jobs if n_jobs > 0 else max(1, cpu_count() + 1 + n_jobs))
    is_histogram = type(model).__name__.startswith("HistGradientBoosting")
    if is_histogram or models.library(model) in ("lightgbm", "xgboost"):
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
    for part in models.parts(model):
        can_be_set = isinstance(part, BaseEstimator) and not isinstance(part, FrozenEstimator)
        if not (can_be_set and hasattr(part, "n_jobs")):
            continue
        # Left to itself, LightGBM takes every core, whatever the limit of OpenMP.
        takes_all = not part.n_jobs and models.library(part) == "lightgbm"
        if takes_all or own_threads(part) > threads:
            part.set_params(n_jobs=threads)


def _limits(libraries: ThreadpoolController) -> list[int]:
    return [int(each["num_threads"]) for each in libraries.info()]
