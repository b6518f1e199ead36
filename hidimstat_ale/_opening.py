"""Open a job on any kind of ``X``."""

from typing import Any

import narwhals.stable.v2 as nw

from hidimstat_ale._compute.folds import FoldBlock
from hidimstat_ale._compute.job import Block, InMemory, Job, Progress
from hidimstat_ale._inputs.lazy import collect_subsample
from hidimstat_ale._inputs.options import Options
from hidimstat_ale._models.cross_validation import CrossValidation
from hidimstat_ale._models.response import Response


def open_job(estimator: Any, X: Any, options: Options) -> Job:
    progress = Progress(options.progress)
    if isinstance(estimator, CrossValidation):
        if hasattr(X, "__dask_graph__") or nw.dependencies.is_polars_lazyframe(X):
            raise TypeError("Folds need the rows in memory. Pass X.compute() or X.collect().")
        return Job(InMemory(FoldBlock.of(estimator, X, options)), progress)
    if hasattr(X, "__dask_graph__"):
        from hidimstat_ale._dask.source import open_dask  # dask is an extra

        Response(estimator, options.method, options.target)  # to refuse a model before reading X
        return Job(open_dask(estimator, X, options, progress), progress)
    if nw.dependencies.is_polars_lazyframe(X):
        X = collect_subsample(X, options)
    return Job(InMemory(Block.read(estimator, X, options)), progress)
