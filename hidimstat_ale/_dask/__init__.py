"""Dask collections. Gathered rows decide the grids, and the partitions add their sums."""
