"""Count the rows of a Dask collection, and gather a few of them."""

import operator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from dask.delayed import delayed

from hidimstat_ale._compute.progress import Progress
from hidimstat_ale._dask.rows import Block, stack, take, weighted_rows
from hidimstat_ale._dask.running import as_one_task, run
from hidimstat_ale._dask.witnesses import Witnesses
from hidimstat_ale._estimate.gaps import PROBE_FRACTIONS
from hidimstat_ale._types import NO_ROWS, Array


class Census(NamedTuple):
    """What one reading of some partitions tells."""

    sizes: list[int]  # each one's rows that have a weight
    weights: list[float]  # each one's weight
    witnesses: Block
    cluster_labels: Block | None  # the distinct rows of the columns of the clusters

    @property
    def starts(self) -> Array:
        """The position of each partition's first row, and then the number of rows."""
        return np.cumsum([0, *self.sizes])


@dataclass(frozen=True, eq=False)
class CensusTaker:
    """The task that reads a partition, and the one that joins two results."""

    weight: int | None  # the position of that column
    clusters: list[int]  # likewise
    witnesses: Witnesses | None  # None if only a subsample is wanted

    def take(self, parts: list[Any], progress: Progress) -> Census:
        taker = as_one_task(self)
        counts = [delayed(CensusTaker._count)(taker, part) for part in parts]
        census: Census = run("Reading partitions", progress, counts, self._join)
        return census

    def _count(self, block: Block) -> Census:
        block, weights = weighted_rows(block, self.weight)
        weight = len(block) if weights is None else weights.sum()
        labels = _distinct(block.take(self.clusters, axis=1)) if self.clusters else None
        return Census([len(block)], [float(weight)], self._witnesses(block), labels)

    def _join(self, first: Census, second: Census) -> Census:
        labels = [first.cluster_labels, second.cluster_labels]
        return Census(
            sizes=first.sizes + second.sizes,
            weights=first.weights + second.weights,
            witnesses=self._witnesses(stack([first.witnesses, second.witnesses])),
            cluster_labels=_distinct(stack(labels)) if self.clusters else None,
        )

    def _witnesses(self, block: Block) -> Block:
        if self.witnesses is None or not len(block):
            return take(block, NO_ROWS)
        return take(block, self.witnesses.among(block))


def _distinct(block: Block) -> Block:
    return take(block, np.flatnonzero(~pd.DataFrame(block).duplicated()))


def gather(
    parts: list[Any], census: Census, weight: int | None, rows: Array, progress: Progress
) -> tuple[Block, Block]:
    """Fetch the rows at these sorted positions, and the rows that probe empty cells."""
    weight_starts = np.cumsum([0, *census.weights])
    probes = PROBE_FRACTIONS * weight_starts[-1]
    tasks = []
    for at, part in enumerate(parts):
        own_rows = _within(rows, *census.starts[at : at + 2])
        own_probes = _within(probes, *weight_starts[at : at + 2])
        tasks.append(delayed(_fetch)(part, weight, census.sizes[at], own_rows, own_probes))
    sampled, probing = zip(*run("Sampling rows", progress, tasks, operator.add), strict=True)
    return stack(sampled), stack(probing)


def _within(positions: Array, start: float, stop: float) -> Array:
    """Keep the sorted positions that fall in a partition, counted from its start."""
    first, last = np.searchsorted(positions, [start, stop])
    return positions[first:last] - start


def _fetch(
    block: Block, weight: int | None, size: int, rows: Array, probes: Array
) -> list[tuple[Block, Block]]:
    block, weights = reread(block, weight, size)
    cumulative = np.arange(1, size + 1) if weights is None else np.cumsum(weights)
    probe_rows = np.searchsorted(cumulative[:-1], probes, side="right")
    return [(take(block, rows), take(block, probe_rows))]


def reread(block: Block, weight: int | None, size: int) -> tuple[Block, Array | None]:
    """Give the rows of a partition that was counted before, and their weights."""
    block, weights = weighted_rows(block, weight)
    if len(block) != size:
        raise ValueError(
            f"A partition of X had {size:,} rows, and then {len(block):,}. X is read three times, "
            "and must not change: seed what is random in it, or persist it."
        )
    return block, weights
