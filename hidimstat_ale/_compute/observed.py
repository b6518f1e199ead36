"""Set the data beside the model along a feature."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from hidimstat_ale._compute.job import Block, Job
from hidimstat_ale._compute.planning import Plan
from hidimstat_ale._estimate import levels
from hidimstat_ale._estimate.distribution import RankedColumn, distance
from hidimstat_ale._estimate.local import Subsets
from hidimstat_ale._estimate.observed import ObservedSums, misfit_p_value, observed_interval
from hidimstat_ale._estimate.rounding import without_rounding
from hidimstat_ale._estimate.sums import ratio
from hidimstat_ale._inputs.columns import Column
from hidimstat_ale._inputs.features import Feature
from hidimstat_ale._results.metadata import ObservedAlong, ObservedMeans
from hidimstat_ale._types import ALL_ROWS, NO_ROWS, Array, UnexplainableError

_MOST_BINS = 20
_ROWS_PER_BIN = 10
_DEFAULT_LEVEL = 0.95  # of the intervals, where no band is asked for


@dataclass(frozen=True, eq=False)
class Bins:
    """The levels, or the bins, over which means are taken. Missing rows come last."""

    feature: Feature
    ends: Array  # the largest value in each, (bins,)
    minimum: Array | None  # (1,); None if each holds one value
    decoder: Column  # without its rows
    origin: Array  # (outputs,), from which the target is measured
    is_target: bool = False  # along which even a perfect model misfits

    @classmethod
    def along(cls, job: Job, plan: Plan) -> Self:
        column = job.data.column(plan.feature)
        if plan.grid.is_categorical:
            bins = cls(plan.feature, plan.grid.points, None, column.take(NO_ROWS), job.origin)
        else:
            bins = cls.of_values(job, plan.feature, column)
        is_named = isinstance(job.options.y, str) and job.options.y == plan.feature.name
        is_copy = np.array_equal(column.values, job.target[:, 0])
        return replace(bins, is_target=is_named or is_copy)

    @classmethod
    def of_values(cls, job: Job, feature: Feature, column: Column) -> Self:
        ranked = RankedColumn.of(column.values, column.missing, job.data.weights)
        data = without_rounding(ranked).distribution
        count = int(np.clip(data.total // _ROWS_PER_BIN, 2, _MOST_BINS))
        if column.is_category or len(data) <= count:
            return cls(feature, data.values, None, column.take(NO_ROWS), job.origin)
        ends = data.values[np.unique(data.quantiles(np.linspace(0, 1, count + 1)[1:]))]
        return cls(feature, ends, ranked.distribution.values[:1], column.take(NO_ROWS), job.origin)

    def sums(self, block: Block, divisions: Sequence[Subsets] = ()) -> tuple[ObservedSums, ...]:
        """Sum over all of a block's rows, and then over each subset of them."""
        column = block.data.column(self.feature)
        ascending = np.argsort(self.ends)
        found = np.searchsorted(self.ends, column.values, sorter=ascending)
        codes = np.where(column.missing, len(self.ends), ascending.take(found, mode="clip"))
        positions = np.zeros(len(codes))
        if self.minimum is not None:
            positions = np.where(column.missing, 0, distance(self.minimum, column.values))
        subsets = [each.codes == code for each in divisions for code in range(each.size)]
        return tuple(
            ObservedSums.of(
                block.outcomes.take(rows),
                Subsets(codes[rows], len(self.ends) + 1),
                positions[rows],
                self.origin,
            )
            for rows in [ALL_ROWS, *subsets]
        )

    def means(self, job: Job, sums: ObservedSums) -> ObservedMeans:
        values = self.ends
        if self.minimum is not None:
            offsets = ratio(sums.position, sums.weight)[:-1]
            if self.minimum.dtype.kind in "mM":
                offsets = np.rint(offsets).astype(np.int64)  # in the column's own unit
            values = self.minimum + offsets
        labels = self.decoder.decode(values[sums.weight[:-1] > 0])
        means = _means(job, sums, labels, are_bins=self.minimum is not None)
        return replace(means, p_value=np.ones_like(means.p_value)) if self.is_target else means


def overall_means(job: Job, sums: ObservedSums) -> ObservedMeans:
    """Describe all rows at once, from their sums by the bins of any feature."""
    return _means(job, sums.as_one_bin(), np.zeros(1), are_bins=False)


def _means(job: Job, sums: ObservedSums, values: Array, *, are_bins: bool) -> ObservedMeans:
    """Describe the bins that have rows."""
    level = job.options.confidence_level or _DEFAULT_LEVEL
    outputs = range(sums.y.shape[1])
    noise = job.sample.prediction_noise
    origin = job.origin
    bounds = [observed_interval(sums, at, origin[at], level) for at in outputs]
    lower, upper = np.stack(bounds, axis=-1)
    p_values = [misfit_p_value(sums, at, origin[at], noise[at]) for at in outputs]
    if job.context.quantile is not None:  # which is not meant to equal the mean
        p_values = [1.0] * len(outputs)
    has_rows = sums.weight > 0
    weight = sums.weight[has_rows]
    return ObservedMeans(
        values=values,
        are_bins=are_bins,
        weight=job.data.as_counts(weight),
        observed=origin + sums.y[has_rows] / weight[:, None],
        predicted=origin + (sums.y - sums.residual)[has_rows] / weight[:, None],
        lower=lower[has_rows],
        upper=upper[has_rows],
        p_value=np.array(p_values),
    )


def means_along_spare_columns(job: Job) -> dict[str, ObservedMeans]:
    """Describe the columns that the model does not take: it may be wrong to ignore them."""
    spare = _bins_of_spare_columns(job)
    sums = job.source.add_up(partial(_sums_of_all_rows, spare)) if spare else ()
    return {bins.feature.name: bins.means(job, own) for bins, own in zip(spare, sums, strict=True)}


def observed_without_effect(job: Job, keys: Any) -> ObservedAlong | None:
    """Describe a column that the model does not take, if ``keys`` asks for one with its means."""
    feature, *others = job.data.index.find_request(keys)
    if others or not job.options.observed or job.data.is_used(feature):
        return None
    column = job.data.column(feature)
    if not _can_be_binned(column):
        reason = "it is constant or infinite, or has too many levels to take means over"
        raise UnexplainableError(feature.name, reason)
    bins = Bins.of_values(job, feature, column)
    (sums,) = job.source.add_up(partial(_sums_of_all_rows, [bins]))
    return ObservedAlong(
        feature=feature.name,
        means=bins.means(job, sums),
        outputs=job.response.outputs,
        context=job.context,
    )


def _sums_of_all_rows(all_bins: list[Bins], block: Block) -> tuple[ObservedSums, ...]:
    return tuple(bins.sums(block)[0] for bins in all_bins)


def _bins_of_spare_columns(job: Job) -> list[Bins]:
    data = job.data
    spare = []
    for feature in data.index.features:
        if data.is_used(feature) or feature in data.role_features:
            continue
        try:
            column = data.column(feature)
        except UnexplainableError:
            continue
        if _can_be_binned(column) and not _is_the_target(column, job.target):
            spare.append(Bins.of_values(job, feature, column))
    return spare


def _can_be_binned(column: Column) -> bool:
    data = RankedColumn.of(column.values, column.missing, None).distribution
    if column.is_category:
        return len(data) > 1 and levels.has_usable_levels(data)
    return len(data) > 1 and bool(np.isfinite(data.values[[0, -1]]).all())


def _is_the_target(column: Column, y: Array) -> bool:
    """Recognise the target left in ``X``, also as labels or on another scale."""
    order = np.argsort(column.values)
    values, rises = column.values[order], np.diff(y[order], axis=0)
    is_tied = values[1:] == values[:-1]
    if rises[is_tied].any():
        return False
    return column.is_category or bool((rises >= 0).all() or (rises <= 0).all())
