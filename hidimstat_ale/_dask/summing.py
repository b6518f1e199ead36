"""Take sums over every partition, where it lies, with the code that serves rows in memory."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from dask.base import compute
from dask.delayed import delayed

from hidimstat_ale._compute.job import Job, SumTask, Whole
from hidimstat_ale._compute.progress import Progress
from hidimstat_ale._dask.gathering import Census, reread
from hidimstat_ale._dask.rows import Block, with_dtypes
from hidimstat_ale._dask.running import as_one_task, run
from hidimstat_ale._estimate.local import Subsets
from hidimstat_ale._estimate.resampling import Resampler
from hidimstat_ale._estimate.sums import add
from hidimstat_ale._inputs.columns import Column
from hidimstat_ale._inputs.dataset import Dataset
from hidimstat_ale._inputs.features import Feature
from hidimstat_ale._inputs.groups import Groups, labels_of, read_groups
from hidimstat_ale._inputs.tables import as_table
from hidimstat_ale._types import ALL_ROWS, NO_ROWS, Array, UnexplainableError


@dataclass(frozen=True, eq=False)
class Partitions:
    """All partitions of a Dask collection, as tasks."""

    parts: list[Any]
    census: Census
    weight: int | None  # the position of that column
    clusters: list[int]  # likewise
    dtypes: Mapping[Any, Any] | None  # of the gathered frame, which all partitions take

    def add_up(self, job: Job, tasks: Sequence[SumTask]) -> tuple[Any, ...]:
        recipe = as_one_task(
            _Recipe(_without_rows(job), tuple(tasks), self.weight, self.clusters, self.dtypes)
        )
        sums = [
            delayed(_Recipe.sums)(recipe, part, size, as_one_task(resampler))
            for part, size, resampler in zip(
                self.parts, self.census.sizes, self._resamplers(job), strict=True
            )
            if size
        ]
        totals: tuple[Any, ...] = run("ALE on all partitions", job.progress, sums, add)
        return totals

    def _resamplers(self, job: Job) -> list[Resampler]:
        """Let each partition draw what its rows would draw in one table."""
        blank = replace(job.resampler, weights=None, clusters=None)
        if not (job.options.bootstraps and job.data.weights_are_counts and job.clusters is None):
            return [replace(blank, first_row=int(start)) for start in self.census.starts[:-1]]
        # A draw for a count uses up random numbers unevenly, so only drawing finds the next start.
        resamplers = [as_one_task(blank)]
        for part, size in zip(self.parts[:-1], self.census.sizes, strict=False):
            weights = delayed(_weights)(part, self.weight, size)
            after = delayed(Resampler.after)
            resamplers.append(after(resamplers[-1], weights, job.options.n_replicates))
        return list(compute(*resamplers))


def _weights(block: Block, weight: int, size: int) -> Array | None:
    return reread(block, weight, size)[1]


class _PartitionData(Dataset):
    """A partition's rows, read as the sample's are: a level has the same code in all."""

    def __init__(self, sample: Dataset) -> None:
        vars(self).update(vars(sample))
        self._given, self.table = sample._given.take(NO_ROWS), sample.table.take(NO_ROWS)
        self.weights = None
        self._like: dict[Feature, Column] = {}
        for feature in self.catalogue.features:
            with suppress(UnexplainableError):
                self._like[feature] = sample.column(feature).take(NO_ROWS)

    def on(self, block: Block, weights: Array | None) -> Self:
        data = copy(self)
        data._given = as_table(block)
        data._rows = ALL_ROWS
        data.n_rows = data._n_given = len(block)
        order = list(self._in_table)
        is_as_given = order == list(range(block.shape[1]))
        data.table = data._given if is_as_given else data._given.select(order)
        data.weights = None if weights is None else weights / self.weight_unit
        return data

    def column(self, feature: Feature) -> Column:
        own, like = super().column(feature), self._like[feature]
        values = own.values
        if own.missing.all():  # which says nothing of its type
            values = np.zeros(len(values), dtype=like.values.dtype)
        elif like.labels is not None:
            known = pd.Index(like.labels, dtype=object, tupleize_cols=False)
            assert own.labels is not None
            codes = known.get_indexer(pd.Index(own.labels, dtype=object, tupleize_cols=False))
            values = codes[values]  # -1 for a level that the sample lacks, of too many to explain
        return replace(
            like, values=values.astype(like.values.dtype, copy=False), missing=own.missing
        )


def _without_rows(job: Job) -> Job:
    """Strip a job of the sample, and of all that was computed on it."""
    assert job.whole is not None
    options = replace(job.options, n_jobs=1, progress=False)  # Dask has the cores
    return replace(
        job,
        data=_PartitionData(job.data),
        options=options,
        groups=job.groups and job.groups._replace(codes=NO_ROWS),
        clusters=job.clusters and job.clusters._replace(codes=NO_ROWS),
        resampler=replace(job.resampler, weights=None, clusters=None),
        progress=Progress(wanted=False),
        whole=Whole(job.whole.n_rows, 0, 0, NO_ROWS, None),
    )


@dataclass(frozen=True, eq=False)
class _Recipe:
    """All that a worker needs besides a partition, the model included."""

    job: Job
    tasks: tuple[SumTask, ...]
    weight: int | None
    clusters: list[int]
    dtypes: Mapping[Any, Any] | None

    def sums(self, block: Block, size: int, resampler: Resampler) -> tuple[Any, ...]:
        job = self.job
        block, weights = reread(block, self.weight, size)
        if self.dtypes is not None:
            block = with_dtypes(block, self.dtypes)
        assert isinstance(job.data, _PartitionData)
        data = job.data.on(block, weights)
        groups = read_groups(data, job.options.by)
        if groups and job.groups:
            groups = recoded(groups, job.groups)
        units = None
        if job.clusters is not None:
            own = labels_of(as_table(block), self.clusters)
            units = Subsets(recoded(own, job.clusters).codes, len(job.clusters.labels))
        resampler = replace(resampler, n_rows=size, weights=data.weights, clusters=units)
        job = replace(job, data=data, groups=groups, resampler=resampler)
        return tuple(task(job) for task in self.tasks)


def recoded(own: Groups, known: Groups) -> Groups:
    """Number some rows' labels as all rows number them."""
    codes = {label: code for code, label in enumerate(known.labels)}
    renumbered = np.array([codes[label] for label in own.labels], dtype=np.int32)
    return known._replace(codes=renumbered[own.codes])
