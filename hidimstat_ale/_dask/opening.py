"""Make a job of a Dask collection."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hidimstat_ale._compute.job import Job, Whole
from hidimstat_ale._compute.progress import Progress
from hidimstat_ale._dask.gathering import CensusTaker, gather
from hidimstat_ale._dask.roles import named_columns
from hidimstat_ale._dask.rows import Block, stack, take
from hidimstat_ale._dask.summing import Partitions, recoded
from hidimstat_ale._dask.witnesses import Witnesses
from hidimstat_ale._estimate.local import Subsets
from hidimstat_ale._inputs.features import Feature, FeatureIndex
from hidimstat_ale._inputs.groups import Groups, labels_of
from hidimstat_ale._inputs.options import Options, is_sequence
from hidimstat_ale._inputs.tables import as_table

SAMPLE_ROWS = 100_000
_SAMPLE_ENTRIES = 10_000_000  # fewer rows of a very wide table


def open_dask_job(
    estimator: Any, X: Any, options: Options, feature_names: Any, one_hot: Any
) -> Job:
    """Read ``X`` twice: to count it and find its witnesses, and to gather a sample."""
    if options.refits and options.subsample is None:
        raise ValueError(
            "uncertainty='refit' needs the rows in memory. Pass subsample= to gather only that "
            "many from Dask, or use uncertainty='data'."
        )
    parts, header = _take_apart(X)
    catalogue = FeatureIndex(as_table(header), feature_names, one_hot)
    named = named_columns(catalogue, options)
    weight = next(iter(_positions(named["sample_weight"])), None)
    progress = Progress(options.progress)

    witnesses = None
    if options.subsample is None:
        together = [
            named["by"],
            named["clusters"],
            *([each] for each in catalogue.features if each.dummies),
        ]
        combinations = [_positions(features) for features in together if features]
        witnesses = Witnesses(combinations, _own_edges(catalogue, options), weight)
    clusters = _positions(named["clusters"]) if witnesses else []
    census = CensusTaker(weight, clusters, witnesses).take(parts, progress)
    n_rows = int(census.starts[-1])
    size = options.subsample or min(SAMPLE_ROWS, _SAMPLE_ENTRIES // header.shape[1])
    sample, probes = gather(parts, census, weight, options.sample_rows(n_rows, size), progress)
    if witnesses is None or n_rows < 2:
        return Job.of(estimator, sample, options, feature_names, one_hot)

    rows = _with_witnesses(sample, census.witnesses, witnesses)
    has_all_rows = len(sample) == n_rows
    if not has_all_rows:
        rows = stack([rows, probes])
    job = Job.of(estimator, rows, options, feature_names, one_hot)
    if clusters:
        job = _with_all_clusters(job, labels_of(as_table(rows), clusters), census.cluster_labels)
    probe_rows = job.probe_rows if has_all_rows else np.arange(len(rows) - len(probes), len(rows))
    dtypes = rows.dtypes.to_dict() if isinstance(rows, pd.DataFrame) else None
    partitions = Partitions(parts, census, weight, clusters, dtypes)
    return replace(job, whole=Whole(n_rows, len(parts), len(sample), probe_rows, partitions.add_up))


def _with_all_clusters(job: Job, sampled: Groups, distinct: Block) -> Job:
    assert job.clusters is not None
    every = labels_of(as_table(distinct), range(distinct.shape[1]))
    clusters = recoded(sampled, every)._replace(name=job.clusters.name)
    units = Subsets(clusters.codes, len(clusters.labels))
    return replace(job, clusters=clusters, resampler=replace(job.resampler, clusters=units))


def _take_apart(X: Any) -> tuple[list[Any], Block]:
    """Give a task for each partition, and a block with the columns but no rows."""
    if hasattr(X, "columns"):
        return X.to_delayed(), pd.DataFrame(columns=X.columns)
    if getattr(X, "ndim", None) != 2:
        raise ValueError(
            f"X must be a Dask DataFrame or a two-dimensional Dask Array, got {type(X).__name__} "
            f"with {getattr(X, 'ndim', 'no')} dimension(s)."
        )
    return list(X.rechunk({1: -1}).to_delayed().ravel()), np.empty((0, X.shape[1]))


def _positions(features: list[Feature]) -> list[int]:
    return [position for feature in features for position in feature.positions]


def _own_edges(catalogue: FeatureIndex, options: Options) -> dict[int, list[Any]]:
    """Collect, by column, the edges that the user sets. Without a dict they may be any column's."""
    edges: dict[int, list[Any]] = {}
    for given in (options.grid_points, options.reference):
        by_feature = dict.fromkeys(catalogue.features, given)
        if isinstance(given, Mapping):
            by_feature = {catalogue.find(key): points for key, points in given.items()}
        for feature, points in by_feature.items():
            if points is not None:
                listed = list(points) if is_sequence(points) else [points]
                edges.setdefault(feature.positions[0], []).extend(listed)
    return edges


def _with_witnesses(sample: Block, found: Block, witnesses: Witnesses) -> Block:
    """Append the witnesses that tell what the sample does not."""
    both = stack([sample, found])
    needed = witnesses.among(both)
    return take(both, np.union1d(np.arange(len(sample)), needed))
