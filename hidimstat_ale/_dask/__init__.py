"""Dask collections. A gathered sample is explained in memory, and then all rows give the sums."""

from hidimstat_ale._dask.estimating import run_on_partitions

__all__ = ["run_on_partitions"]
