"""Tables that are not in memory. A gathered sample decides the grids; the partitions add sums."""

from typing import Any

import narwhals.stable.v2 as nw

from hidimstat_ale._compute.job import Job
from hidimstat_ale._dask.lazy import collect_subsample
from hidimstat_ale._inputs.options import Options
from hidimstat_ale._models.response import Response


def open_job(estimator: Any, X: Any, options: Options, feature_names: Any, one_hot: Any) -> Job:
    """Make the job for any kind of ``X``."""
    if hasattr(X, "__dask_graph__"):
        from hidimstat_ale._dask.opening import open_dask_job  # dask is an extra

        Response(estimator, options.method, options.target)  # to refuse a model before reading X
        return open_dask_job(estimator, X, options, feature_names, one_hot)
    if nw.dependencies.is_polars_lazyframe(X):
        X = collect_subsample(X, options, feature_names, one_hot)
    return Job.of(estimator, X, options, feature_names, one_hot)
