"""Estimate on a gathered sample, and then again from the sums over all partitions."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from hidimstat_ale._compute import Estimates, sum_curve, sum_surfaces
from hidimstat_ale._dask.covering import Cover
from hidimstat_ale._dask.partitions import Part, Partitions, stack, take_apart, with_dtypes
from hidimstat_ale._dask.text import check_converted_text
from hidimstat_ale._data import groups
from hidimstat_ale._data.features import Feature, FeatureIndex
from hidimstat_ale._data.lazy import named_columns
from hidimstat_ale._data.options import Options
from hidimstat_ale._data.tables import as_table
from hidimstat_ale._dataset import Data, read_data, read_labels
from hidimstat_ale._effects.axis import Axis
from hidimstat_ale._effects.curve import CurveSums
from hidimstat_ale._effects.estimates import estimate_curve, estimate_surface
from hidimstat_ale._effects.local import local_effects
from hidimstat_ale._effects.misfit import ObservedSums
from hidimstat_ale._effects.observed import Bins, observed_sums, outcomes_of
from hidimstat_ale._effects.regions import Region
from hidimstat_ale._effects.single_rows import Directions, directions
from hidimstat_ale._effects.sums import add, weight_matrix
from hidimstat_ale._effects.surface import Pair, SurfaceSums
from hidimstat_ale._model.model import Model
from hidimstat_ale._predict import Predictor
from hidimstat_ale._types import NO_ROWS

E = TypeVar("E", bound=Estimates)
GATHERED_ROWS = 100_000
_GATHERED_ENTRIES = 10_000_000  # fewer rows of a very wide table
_ROWS_PER_SAMPLED_ROW = 10  # the model is asked about the sample twice, so keep it a small part
_COVERING_WEIGHT = 1e-6  # the sample stands for the covering rows already


def run_on_partitions(
    model: Model, X: Any, options: Options, estimate: Callable[[list[Model], Data], E]
) -> E:
    if options.refits and options.subsample is None:
        raise ValueError(
            "uncertainty='refit' needs the rows in memory. Pass subsample= to gather only that "
            "many from Dask, or use uncertainty='data'."
        )
    tasks, header = take_apart(X)
    named = named_columns(
        FeatureIndex(as_table(header), options.feature_names, options.one_hot), options
    )
    weight = next((feature.positions[0] for feature in named["sample_weight"]), None)
    partitions = Partitions(tasks, options, weight).counted()
    n_rows = sum(partitions.sizes or [])
    if n_rows < 2:
        raise ValueError(f"X needs at least 2 rows with a weight above zero, got {n_rows}.")

    most = options.subsample or min(GATHERED_ROWS, _GATHERED_ENTRIES // header.shape[1])
    is_sampled = n_rows > most and options.subsample is None
    size = min(most, n_rows // _ROWS_PER_SAMPLED_ROW) if is_sampled else most
    gathered = partitions.gather(np.sort(options.draw_rows(n_rows, size)))
    if is_sampled:
        data = _read_sample(model, gathered, partitions, named)
    else:
        data = read_data(gathered, model, options)
    check_converted_text(model, data)
    estimates = estimate([model], data)
    if is_sampled:
        estimates = _from_all_rows(estimates, partitions)
    return replace(estimates, n_partitions=None if options.subsample else len(tasks))


def _read_sample(
    model: Model, gathered: Part, partitions: Partitions, named: dict[str, list[Feature]]
) -> Data:
    """Add the rows that the sample lacks to cover the table."""
    options, n_rows = partitions.options, sum(partitions.sizes or [])
    alone = replace(options, by=None, clusters=None)
    cover = Cover.of(read_data(gathered, model, alone).index, named["by"], options)
    task = partial(_covering_rows_and_clusters, cover, named["clusters"])
    covering, cluster_rows = partitions.map("Reading partitions", task, partial(_join, cover))
    both = stack([gathered, covering])
    needed = np.union1d(np.arange(len(gathered)), cover.positions_in(both))
    data = read_data(both.take(needed, axis=0), model, replace(options, clusters=None))

    shares = np.where(needed < len(gathered), 1, _COVERING_WEIGHT)
    data = replace(data, options=options, weights=data.weights_of() * shares, n_all_rows=n_rows)
    if not named["clusters"]:
        return data
    table = as_table(cluster_rows)
    every = {each.name: table.column(at) for at, each in enumerate(named["clusters"])}
    clusters = groups.read_clusters(every)
    groups.check_count_of_clusters(clusters)
    own = clusters.of_other_rows(read_labels(data, "clusters", data.n_rows).columns)
    return replace(data, clusters=own, roles=data.roles.union(named["clusters"]))


def _covering_rows_and_clusters(
    cover: Cover, clusters: list[Feature], part: Part, first_row: int
) -> tuple[Part, Part]:
    labels = part.take([feature.positions[0] for feature in clusters], axis=1)
    return cover.rows_of(part), _distinct(labels)


def _join(cover: Cover, first: tuple[Part, Part], second: tuple[Part, Part]) -> tuple[Part, Part]:
    return cover.join(first[0], second[0]), _distinct(stack([first[1], second[1]]))


def _distinct(part: Part) -> Part:
    firsts = np.flatnonzero(~pd.DataFrame(part).duplicated()) if part.shape[1] else NO_ROWS
    return part.take(firsts, axis=0)


class _Work(NamedTuple):
    """What a worker needs beside a partition."""

    model: Model
    like: Data  # without rows
    passes: float
    dtypes: dict[Any, Any]  # of the gathered frame, which all partitions take
    axes: list[Axis]
    regions: list[tuple[Region, ...]]
    pairs: list[Pair]
    bins: list[Bins]


class _Sums(NamedTuple):
    """What it gives back."""

    curves: list[tuple[list[CurveSums], Directions]]
    surfaces: list[list[SurfaceSums]]
    observed: list[list[ObservedSums]]


def _from_all_rows(estimates: E, partitions: Partitions) -> E:
    """Replace the sample's sums. What needs single rows still comes from the sample."""
    predictors = estimates.predictors
    data = predictors[0].data
    rows = data.table.batch(NO_ROWS, {})
    options = replace(data.options, n_jobs=1, random_state=data.options.seed)  # Dask has the cores
    work = _Work(
        model=predictors[0].model,
        like=replace(data.with_rows(rows), options=options),
        passes=predictors[0].passes,
        dtypes=rows.dtypes.to_dict() if isinstance(rows, pd.DataFrame) else {},
        axes=[curve.axis for curve in estimates.curves],
        regions=[curve.rows.regions for curve in estimates.curves],
        pairs=[surface.pair for surface in estimates.surfaces],
        bins=[own.bins for own in estimates.observed.values()],
    )
    total: _Sums = partitions.map("ALE on all partitions", partial(_sum_partition, work), add)
    curves = [
        estimate_curve(predictors, curve.axis, curve.axis.place(data), sums, signs, curve.rows)
        for curve, (sums, signs) in zip(estimates.curves, total.curves, strict=True)
    ]
    surfaces = [
        estimate_surface(predictors, pair, (pair[0].place(data), pair[1].place(data)), sums)
        for pair, sums in zip(work.pairs, total.surfaces, strict=True)
    ]
    observed = {
        feature: own._replace(sums=sums)
        for (feature, own), sums in zip(estimates.observed.items(), total.observed, strict=True)
    }
    return replace(estimates, curves=curves, surfaces=surfaces, observed=observed)


def _sum_partition(work: _Work, part: Part, first_row: int) -> _Sums:
    data = work.like.with_rows(with_dtypes(part, work.dtypes), first_row)
    predictors, weights = [Predictor(work.model, data, work.passes)], [weight_matrix(data, None)]
    measured = zip(work.axes, work.regions, local_effects(predictors, work.axes), strict=True)
    curves = [
        (sum_curve(predictors, axis, regions, local, weights), directions(predictors[0], local[0]))
        for axis, regions, local in measured
    ]
    surfaces = [sums for _, sums in sum_surfaces(predictors, work.pairs)]
    if not work.bins:
        return _Sums(curves, surfaces, [])
    outcomes = outcomes_of(predictors)
    return _Sums(curves, surfaces, [observed_sums(data, outcomes, bins) for bins in work.bins])
