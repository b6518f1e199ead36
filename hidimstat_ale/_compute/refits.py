"""Replicates that include the error of learning: resample, fit again, and compute the effects."""

from dataclasses import dataclass, replace

import numpy as np

from hidimstat_ale._compute.estimates import (
    CurveEstimate,
    SurfaceEstimate,
    curve_replicates,
    filled_cells,
    surface_replicates,
    with_band,
    with_surface_band,
)
from hidimstat_ale._compute.job import Block, Job
from hidimstat_ale._compute.summing import Term, sum_terms
from hidimstat_ale._engines.workers import WorkerPool, split
from hidimstat_ale._estimate.distribution import RankedColumn
from hidimstat_ale._estimate.levels import FEW_VALUES, has_usable_levels
from hidimstat_ale._inputs.columns import Column, read_column
from hidimstat_ale._models.refitting import Refitter
from hidimstat_ale._types import Array, UnexplainableError

_TASKS_PER_WORKER = 4  # each carries X; fewer would leave the progress bar still


def with_refit_bands(
    job: Job, curves: list[CurveEstimate], surfaces: list[SurfaceEstimate]
) -> tuple[list[CurveEstimate], list[SurfaceEstimate]]:
    """Refit once for each replicate, and give every effect its band. All rows are in memory."""
    refitter = job.refitter
    assert refitter is not None
    # This block travels to the workers: with no fitted model, and none of its predictions.
    unfitted = replace(
        job.sample,
        response=job.response.of_another(refitter.template),
        options=replace(job.options, n_jobs=1),
    )
    refit = _Refit(
        block=unfitted,
        refitter=refitter,
        strata=_strata(job, refitter),
        curves=[replace(curve.term, bins=None) for curve in curves],
        surfaces=[surface.term for surface in surfaces if surface.term.has_band],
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
        with_surface_band(job, surface, next(by_effect)) if surface.term.has_band else surface
        for surface in surfaces
    ]
    return curves, surfaces


@dataclass(frozen=True, eq=False)
class _Refit:
    """The task that makes one replicate of every effect."""

    block: Block
    refitter: Refitter
    strata: list[Array]
    curves: list[Term]
    surfaces: list[Term]

    def __call__(self, replicate: int) -> list[Array]:
        stream = self.block.resampler.stream(replicate)
        drawn = self.block.resampler.refit_weights(stream, self.strata)
        try:
            model = self.refitter.fit(drawn, stream)
        except Exception as error:
            error.add_note("Raised while hidimstat_ale was refitting the model on a resample.")
            raise
        block = replace(self.block, response=self.block.response.of_another(model))

        # Average over the drawn rows. The others serve where those leave a bin empty.
        effects = []
        for term, totals in zip(self.curves, sum_terms(self.curves, block, drawn), strict=True):
            effects.append(curve_replicates(block, term, totals))
        for term, totals in zip(self.surfaces, sum_terms(self.surfaces, block, drawn), strict=True):
            cells = filled_cells(block, term, totals.sums)
            effects.append(surface_replicates(term, cells, totals))
        return effects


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
        has_few_values = (
            job.sample.resampler.clusters is None and len(ranked.distribution) < FEW_VALUES
        )
        if (column.is_category or has_few_values) and has_usable_levels(ranked.distribution):
            strata.append(ranked.ranks)
    return strata


def _rank(column: Column) -> RankedColumn:
    return RankedColumn.of(column.values, column.missing, None)
