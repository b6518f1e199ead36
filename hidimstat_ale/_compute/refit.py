"""Replicates that include the error of learning: resample, fit again, and compute the effects."""

from dataclasses import dataclass, replace

import numpy as np

from hidimstat_ale._compute.curves import CurveEstimate, with_band
from hidimstat_ale._compute.job import Job
from hidimstat_ale._compute.measure import measure_curves, measure_pairs
from hidimstat_ale._compute.plan import Placed, place_together
from hidimstat_ale._compute.progress import ignore
from hidimstat_ale._compute.subsets import divide
from hidimstat_ale._compute.surfaces import (
    SurfaceEstimate,
    filled_cells,
    has_room_for_band,
    with_surface_band,
)
from hidimstat_ale._engines.workers import WorkerPool, split
from hidimstat_ale._estimate.curve import accumulate_curves
from hidimstat_ale._estimate.distribution import RankedColumn
from hidimstat_ale._estimate.levels import FEW_VALUES, has_usable_levels
from hidimstat_ale._estimate.local import Subsets
from hidimstat_ale._estimate.sums import as_one_replicate
from hidimstat_ale._estimate.surface import accumulate_replicates
from hidimstat_ale._inputs.columns import Column, read_column
from hidimstat_ale._models.fitting import Refitter
from hidimstat_ale._types import Array, UnexplainableError

_TASKS_PER_WORKER = 4  # each carries X; fewer would leave the progress bar still


def with_refit_bands(
    job: Job, curves: list[CurveEstimate], surfaces: list[SurfaceEstimate]
) -> tuple[list[CurveEstimate], list[SurfaceEstimate]]:
    """Refit once for each replicate, and give every effect its band."""
    refitter = job.refitter
    assert refitter is not None
    # This job travels to the workers: with no fitted model, and none of its predictions.
    unfitted = replace(
        job,
        response=job.response.of_another(refitter.template),
        options=replace(job.options, n_jobs=1),
    )
    banded = [surface for surface in surfaces if has_room_for_band(job, list(surface.plans))]
    refit = _Refit(
        job=unfitted,
        refitter=refitter,
        strata=_strata(job, refitter),
        features=[place_together(job.data, [estimate.plan])[0] for estimate in curves],
        divisions=[divide(job, each.plan.feature, each.regions) for each in curves],
        pairs=[place_together(job.data, estimate.plans) for estimate in banded],
    )

    count = job.options.n_replicates
    pool = WorkerPool(refitter.template, job.options.n_jobs)
    tasks = split(count, count if pool.size == 1 else _TASKS_PER_WORKER * pool.size)
    replicates = []
    with job.progress.stage("Refits", count) as advance:
        for effects in pool.map([(refit, task) for task in tasks]):
            replicates.append(effects)
            advance(1)
    by_effect = map(np.concatenate, zip(*replicates, strict=True))
    curves = [with_band(job, curve, next(by_effect)) for curve in curves]
    surfaces = [
        with_surface_band(job, surface, next(by_effect)) if surface in banded else surface
        for surface in surfaces
    ]
    return curves, surfaces


@dataclass(frozen=True, eq=False)
class _Refit:
    """The task that makes one replicate of every effect."""

    job: Job
    refitter: Refitter
    strata: list[Array]
    features: list[Placed]
    divisions: list[tuple[Subsets, ...]]  # of each feature
    pairs: list[list[Placed]]

    def __call__(self, replicate: int) -> list[Array]:
        stream = self.job.resampler.stream(replicate)
        drawn = self.job.resampler.refit_weights(stream, self.strata)
        try:
            model = self.refitter.fit(drawn, stream)
        except Exception as error:
            error.add_note("Raised while hidimstat_ale was refitting the model on a resample.")
            raise
        job = replace(self.job, response=self.job.response.of_another(model))
        return [*self._curves(job, drawn), *self._surfaces(job, drawn)]

    def _curves(self, job: Job, drawn: Array) -> list[Array]:
        """Average over the drawn rows. The others serve where those leave a bin empty."""
        curves = []
        divisions = iter(self.divisions)
        for chunk in measure_curves(job, self.features, ignore):
            for (plan, _), effects in chunk:
                divided = replace(effects, divisions=next(divisions))
                sums = divided.sums(job.data.weights)
                replicate = as_one_replicate(divided.sums(drawn))
                curves.append(accumulate_curves(plan.grid, sums, job.options.centering, replicate))
        return curves

    def _surfaces(self, job: Job, drawn: Array) -> list[Array]:
        surfaces = []
        for chunk in measure_pairs(job, self.pairs, ignore):
            for both, effects in chunk:
                grids = (both[0].plan.grid, both[1].plan.grid)
                sums = effects.sums(job.data.weights)
                cells = filled_cells(job, both, sums)
                replicate = as_one_replicate(effects.sums(drawn))
                surfaces.append(accumulate_replicates(grids, cells, sums, replicate))
        return surfaces


def _strata(job: Job, refitter: Refitter) -> list[Array]:
    """List the columns, as codes, of which every resample must hold each value."""
    data = job.data
    strata = [_rank(read_column(labels)).ranks for labels in refitter.class_labels]
    for feature in refitter.features_with_levels:
        try:
            column = data.column(feature)
        except UnexplainableError:
            continue
        ranked = _rank(column)
        # A number that is constant in each cluster would bring back a row of every one.
        has_few_values = job.resampler.clusters is None and len(ranked.distribution) < FEW_VALUES
        if (column.is_category or has_few_values) and has_usable_levels(ranked.distribution):
            strata.append(ranked.ranks)
    return strata


def _rank(column: Column) -> RankedColumn:
    return RankedColumn.of(column.values, column.missing, None)
