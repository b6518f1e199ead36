"""Replicates that include the error of learning: resample, fit again, and compute the effects."""

from dataclasses import dataclass, replace
from typing import NamedTuple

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
from hidimstat_ale._compute.refitting import Refitter
from hidimstat_ale._compute.summing import Term, sum_terms
from hidimstat_ale._engines.workers import WorkerPool, split
from hidimstat_ale._estimate import statistics
from hidimstat_ale._estimate.distribution import RankedColumn
from hidimstat_ale._estimate.levels import FEW_VALUES, has_usable_levels
from hidimstat_ale._estimate.resemblance import refits_resemble
from hidimstat_ale._inputs.columns import Column, read_column
from hidimstat_ale._types import Array, UnexplainableError, warn

_TASKS_PER_WORKER = 4  # each carries X; fewer would leave the progress bar still
_MOST_ROWS_COMPARED = 2000
_MOST_REFITS_COMPARED = 100
_UNLIKE_THE_MODEL = (
    "The refits do not resemble the model, so the bands and p-values do not hold. Likely causes: "
    "y is not the target that the model was fitted on (other units, a log, another order of rows); "
    "its fit had something that refits lack (an offset such as init_score, sample_weight, early "
    "stopping); or half of these rows are too few to learn it from. Pass the training X, y and "
    "weights, or fit the folds of a cross-validation yourself and use ALE.from_folds."
)


def with_refit_bands(
    job: Job, curves: list[CurveEstimate], surfaces: list[SurfaceEstimate]
) -> tuple[list[CurveEstimate], list[SurfaceEstimate]]:
    """Refit once for each replicate, and give every effect its band. All rows are in memory.

    The job's context then says whether the refits resemble the model.
    """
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
        compared_rows=job.sample_rows(_MOST_ROWS_COMPARED),
        curves=[curve.term for curve in curves],
        surfaces=[surface.term for surface in surfaces if surface.term.has_band],
    )

    count = job.options.n_replicates
    pool = WorkerPool(refitter.template, job.options.n_jobs)
    tasks = split(count, count if pool.size == 1 else _TASKS_PER_WORKER * pool.size)
    replicates = []
    with job.progress.stage("Refits", count) as advance:
        for replicate in pool.map([(refit, task) for task in tasks]):
            replicates.append(replicate)
            advance(1)
    terms = [estimate.term for estimate in curves] + [estimate.term for estimate in surfaces]
    _compare_with_model(job, terms, refit.compared_rows, replicates)

    by_effect = map(np.concatenate, zip(*(each.effects for each in replicates), strict=True))
    curves = [with_band(job, curve, next(by_effect)) for curve in curves]
    surfaces = [
        with_surface_band(job, surface, next(by_effect)) if surface.term.has_band else surface
        for surface in surfaces
    ]
    return curves, surfaces


class _Replicate(NamedTuple):
    """What one refit gives."""

    effects: list[Array]  # of the curves, then of the surfaces
    responses: Array | None  # (compared rows, outputs); only the first refits have them


def _compare_with_model(
    job: Job, terms: list[Term], rows: Array, replicates: list[_Replicate]
) -> None:
    """Warn of refits that are another learner than the model, and note it for the results."""
    if not terms:
        return
    block = job.sample
    plans = dict.fromkeys(plan for term in terms for plan in term.plans)
    model, weights = block.plain[rows], block.data.weights_of(rows)
    refits = np.array([each.responses for each in replicates if each.responses is not None])
    outputs = np.arange(model.shape[1])
    if job.response.is_classifier:  # a rare class gets rows back in refits, which raises its share
        outputs = outputs[[statistics.spread(model, weights).argmax()]]
    resemble = refits_resemble(
        model=model[:, outputs],
        refits=refits[:, :, outputs],
        slots=[block.placements.of(plan).placement.slots[rows] for plan in plans],
        weights=weights,
        noise=job.context.noise[outputs],
    )
    job.context = replace(job.context, refits_resemble_model=resemble)
    if not resemble:
        warn(_UNLIKE_THE_MODEL)


@dataclass(frozen=True, eq=False)
class _Refit:
    """The task that makes one replicate of every effect."""

    block: Block
    refitter: Refitter
    strata: list[Array]
    compared_rows: Array
    curves: list[Term]
    surfaces: list[Term]

    def __call__(self, replicate: int) -> _Replicate:
        stream = self.block.resampler.stream(replicate)
        drawn = self.block.resampler.refit_weights(stream, self.strata)
        clusters = self.block.clusters
        try:
            model = self.refitter.fit(drawn, stream, None if clusters is None else clusters.codes)
        except Exception as error:
            error.add_note("Raised while hidimstat_ale was refitting the model on a resample.")
            raise
        block = replace(self.block, response=self.block.response.of_another(model))

        effects = []
        for term, totals in zip(self.curves, sum_terms(self.curves, block, drawn), strict=True):
            effects.append(curve_replicates(block, term, totals))
        for term, totals in zip(self.surfaces, sum_terms(self.surfaces, block, drawn), strict=True):
            cells = filled_cells(block, term, totals.sums)
            effects.append(surface_replicates(term, cells, totals))
        is_compared = replicate < _MOST_REFITS_COMPARED
        return _Replicate(effects, block.plain[self.compared_rows] if is_compared else None)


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
