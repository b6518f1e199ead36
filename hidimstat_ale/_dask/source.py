"""A Dask collection as a ``RowSource``: each partition is summed where it lies."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from dask.base import compute
from dask.delayed import delayed

from hidimstat_ale._compute.groups import Groups, labels_of, read_groups
from hidimstat_ale._compute.job import Block, Gathering, InMemory, Progress, RowSource
from hidimstat_ale._compute.probing import Ranges, probe_rows, ranges_of
from hidimstat_ale._dask.partitions import (
    Part,
    as_one_task,
    reread,
    run,
    stack,
    take,
    weighted_rows,
    with_callers_settings,
    with_dtypes,
)
from hidimstat_ale._dask.sampling import Census, CensusTaker, CoveringRows, gather
from hidimstat_ale._dask.text import check_converted_text
from hidimstat_ale._estimate.resampling import Resampler
from hidimstat_ale._estimate.sums import add
from hidimstat_ale._inputs.earlier_grids import EarlierGrids
from hidimstat_ale._inputs.features import Feature, FeatureIndex
from hidimstat_ale._inputs.lazy import named_columns
from hidimstat_ale._inputs.options import Options, is_sequence
from hidimstat_ale._inputs.rows import warn_if_amounts
from hidimstat_ale._inputs.tables import as_table
from hidimstat_ale._types import NO_ROWS, Array

T = TypeVar("T")
GATHERED_ROWS = 100_000
_GATHERED_ENTRIES = 10_000_000  # fewer rows of a very wide table
_ROWS_PER_SAMPLED_ROW = 20  # the model is asked about the sample twice, so keep it a small part


def open_dask(
    estimator: Any, X: Any, options: Options, progress: Progress, index: FeatureIndex | None = None
) -> RowSource:
    """Read ``X`` twice: to count it and find its covering rows, and to gather a sample.

    If that sample shows dummies or angles, start again with its ``index``, to cover those too.
    """
    if options.refits and options.subsample is None:
        raise ValueError(
            "uncertainty='refit' needs the rows in memory. Pass subsample= to gather only that "
            "many from Dask, or use uncertainty='data'."
        )
    parts, header = _take_apart(X)
    is_settled = index is not None
    index = index or FeatureIndex(as_table(header), options.feature_names, options.one_hot)
    named = named_columns(index, options)
    weight = next(iter(_positions(named["sample_weight"])), None)

    covering, clusters = None, []
    if options.subsample is None:
        dummies = [[feature] for feature in index.features if feature.dummies]
        together = [named["by"], named["clusters"], *dummies]
        combinations = [_positions(features) for features in together if features]
        angles = [feature for feature in index.features if feature.is_angle]
        covering = CoveringRows(combinations, _own_edges(index, options), weight, angles)
        clusters = _positions(named["clusters"])
    one_hot = [feature for feature in index.features if feature.dummies]
    taker = CensusTaker(weight, clusters, covering, options.weight_type, one_hot)
    census = taker.take(parts, progress)
    n_rows = int(census.starts[-1])
    if covering is not None and n_rows and options.weight_type == "auto":
        _, weights = weighted_rows(census.covering, weight)
        if weights is not None and not (weights % 1).any():
            warn_if_amounts(sum(census.weights), n_rows, options)
            options = replace(options, weight_type="frequency")  # or the sample would warn too
    size = options.subsample or min(GATHERED_ROWS, _GATHERED_ENTRIES // header.shape[1])
    gathered = gather(parts, census, weight, options.sample_rows(n_rows, size), progress)
    if covering is None or n_rows <= size:
        block = Block.read(estimator, gathered, options)
        check_converted_text(block)
        return InMemory(block, n_partitions=len(parts) if covering else None)

    rows = _with_covering_rows(gathered, census.covering, covering)
    planning = replace(Block.read(estimator, rows, options), n_all_rows=n_rows)
    if not (is_settled or set(planning.data.index.features) <= set(index.features)):
        return open_dask(estimator, X, options, progress, planning.data.index)
    check_converted_text(planning)
    if planning.clusters is not None:
        distinct = as_table(census.cluster_labels)
        every = labels_of(distinct, range(len(clusters)))._replace(name=planning.clusters.name)
        planning = planning.with_clusters(_recoded(labels_of(as_table(rows), clusters), every))

    dtypes = rows.dtypes.to_dict() if isinstance(rows, pd.DataFrame) else None
    reader = _PartitionReader(_without_rows(planning), weight, clusters, dtypes)
    sampled = options.sample_rows(size, max(n_rows // _ROWS_PER_SAMPLED_ROW, 2))
    sample = reader.read(take(rows, sampled), planning.resampler)
    return Partitioned(
        planning=planning,
        sample=replace(sample, options=options),
        gathered=Gathering(len(parts), size),
        parts=parts,
        census=census,
        reader=reader,
        progress=progress,
    )


@dataclass(frozen=True, eq=False)
class _PartitionReader:
    """Reads any rows as the planning rows were read, so that a label has the same code in all."""

    like: Block  # without rows
    weight: int | None  # the position of that column
    clusters: list[int]  # likewise
    dtypes: Mapping[Any, Any] | None  # of the gathered frame, which all partitions take

    def read(self, part: Part, resampler: Resampler) -> Block:
        like = self.like
        part, weights = weighted_rows(part, self.weight)
        if self.dtypes is not None:
            part = with_dtypes(part, self.dtypes)
        table = as_table(part)
        data = like.data.with_rows(table, weights)
        groups = read_groups(data, like.options.by)
        block = replace(
            like,
            data=data,
            groups=groups and like.groups and _recoded(groups, like.groups),
            resampler=replace(resampler, n_rows=data.n_rows, weights=data.weights),
        )
        clusters = like.clusters and _recoded(labels_of(table, self.clusters), like.clusters)
        return block.with_clusters(clusters)

    def run(self, task: Callable[[Block], T], part: Part, size: int, resampler: Resampler) -> T:
        part, _ = reread(part, self.weight, size)
        return task(self.read(part, resampler))

    def probes(self, ranges: Ranges, part: Part, size: int) -> list[Part]:
        part, _ = reread(part, self.weight, size)
        return [take(part, probe_rows(self.read(part, self.like.resampler).data, ranges))]


@dataclass(frozen=True, eq=False)
class Partitioned:
    """The partitions of a Dask collection, and the rows that were gathered from them."""

    planning: Block
    sample: Block
    gathered: Gathering
    parts: list[Any]  # a task for each partition
    census: Census
    reader: _PartitionReader
    progress: Progress

    @property
    def n_rows(self) -> int:
        return self.planning.n_all_rows

    @cached_property
    def probes(self) -> Block:
        """Read ``X`` once more, and choose among the probe rows of all partitions."""
        reader, ranges = self.reader, ranges_of(self.planning.data)
        shared = as_one_task(reader), as_one_task(ranges)
        each = zip(self.parts, self.census.sizes, strict=True)
        tasks = [
            delayed(_PartitionReader.probes)(*shared, part, size) for part, size in each if size
        ]
        candidates = stack(run("Choosing rows for empty cells", self.progress, tasks, operator.add))
        (chosen,) = reader.probes(ranges, candidates, len(candidates))
        return reader.read(chosen, reader.like.resampler)

    def add_up(self, task: Callable[[Block], T]) -> T:
        reader, shared_task = as_one_task(self.reader), as_one_task(with_callers_settings(task))
        each = zip(self.parts, self.census.sizes, self._resamplers, strict=True)
        sums = [
            delayed(_PartitionReader.run)(reader, shared_task, part, size, as_one_task(resampler))
            for part, size, resampler in each
            if size
        ]
        totals: T = run("ALE on all partitions", self.progress, sums, add)
        return totals

    @cached_property
    def _resamplers(self) -> list[Resampler]:
        """Let each partition draw what its rows would draw in one table."""
        like = self.reader.like
        draws_counts = like.data.weights_are_counts and like.clusters is None
        if not (like.options.bootstraps and draws_counts):
            starts = self.census.starts[:-1]
            return [replace(like.resampler, first_row=int(start)) for start in starts]
        # A draw for a count uses up random numbers unevenly, so only drawing finds the next start.
        resamplers = [as_one_task(like.resampler)]
        for part, size in zip(self.parts[:-1], self.census.sizes, strict=False):
            weights = delayed(_weights)(part, self.reader.weight, size)
            after = delayed(Resampler.after)
            resamplers.append(after(resamplers[-1], weights, like.options.n_replicates))
        return list(compute(*resamplers))


def _weights(part: Part, weight: int, size: int) -> Array | None:
    return reread(part, weight, size)[1]


def _without_rows(block: Block) -> Block:
    """Keep what a worker needs besides a partition, the model included."""
    return replace(
        block,
        data=block.data.without_rows(),
        options=replace(block.options, n_jobs=1),  # Dask has the cores
        groups=block.groups and block.groups._replace(codes=NO_ROWS),
        clusters=block.clusters and block.clusters._replace(codes=NO_ROWS),
        resampler=replace(block.resampler, weights=None, clusters=None),
    )


def _recoded(own: Groups, known: Groups) -> Groups:
    """Number some rows' labels as all rows number them."""
    codes = {label: code for code, label in enumerate(known.labels)}
    renumbered = np.array([codes[label] for label in own.labels], dtype=np.int32)
    return known._replace(codes=renumbered[own.codes])


def _take_apart(X: Any) -> tuple[list[Any], Part]:
    """Give a task for each partition, and a table with the columns but no rows."""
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


def _own_edges(index: FeatureIndex, options: Options) -> dict[int, list[Any]]:
    """Collect, by column, the edges that the user sets. Without a dict they may be any column's."""
    edges: dict[int, list[Any]] = {}
    for given in (options.grid_points, options.reference):
        by_feature = dict.fromkeys(index.features, given)
        if isinstance(given, Mapping):
            by_feature = {index.find(key): points for key, points in given.items()}
        elif isinstance(given, EarlierGrids):
            by_feature = {each: given.all_edges(each.name) or None for each in index.features}
        for feature, points in by_feature.items():
            if points is not None:
                listed = list(points) if is_sequence(points) else [points]
                edges.setdefault(feature.positions[0], []).extend(listed)
    return edges


def _with_covering_rows(sample: Part, found: Part, covering: CoveringRows) -> Part:
    """Append the covering rows that tell what the sample does not."""
    both = stack([sample, found])
    needed = covering.among(both)
    return take(both, np.union1d(np.arange(len(sample)), needed))
