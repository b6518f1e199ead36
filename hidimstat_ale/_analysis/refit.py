"""Replicates that include the error of learning: resample, fit again, and compute the curves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from hidimstat_ale._analysis.job import Job
from hidimstat_ale._analysis.local import Groups, local_effects
from hidimstat_ale._analysis.progress import ignore
from hidimstat_ale._engines.engine import Engine
from hidimstat_ale._engines.moves import Mover
from hidimstat_ale._engines.workers import Crew, split
from hidimstat_ale._estimate.curve import Accumulator
from hidimstat_ale._estimate.distribution import RankedColumn
from hidimstat_ale._estimate.levels import FEW_VALUES, is_identifier
from hidimstat_ale._inputs import models
from hidimstat_ale._inputs.columns import Column, read_column
from hidimstat_ale._inputs.dataset import Dataset
from hidimstat_ale._inputs.features import excerpt
from hidimstat_ale._inputs.options import Options
from hidimstat_ale._inputs.response import Response
from hidimstat_ale._inputs.tables import Table
from hidimstat_ale._types import Array, UnexplainableError

_TASKS_PER_WORKER = 4  # each carries X; fewer would leave the progress bar still


def refit_curves(job: Job, movers: Sequence[Mover]) -> list[Array]:
    """Return the replicates of each curve, (replicates, curves, points + 1, outputs)."""
    data, response, options = job.data, job.response, job.options
    template, y = _clone(response.model), data.y()
    _check_classes(response.model, y)
    refit = _Refit(
        template=template,
        response=response.of_another(template),
        table=data.table,
        y=y,
        weights=data.weights,
        weights_are_counts=data.weights_are_counts,
        weight_unit=data.weight_unit,
        strata=_strata(data, y if is_classifier(template) else None),
        movers=movers,
        groups=job.groups,
        options=replace(options, n_jobs=1, y=(), by=None, sample_weight=None),
        seed=options.seed,
    )
    crew, count = Crew(template, options.n_jobs), options.n_replicates
    tasks = split(count, count if crew.size == 1 else _TASKS_PER_WORKER * crew.size)
    replicates = []
    with job.progress.stage("Refits", count) as advance:
        for curves in crew.map([(refit, task) for task in tasks]):
            replicates.append(curves)
            advance(1)
    return [np.array(curve) for curve in zip(*replicates, strict=True)]


@dataclass(frozen=True, eq=False)
class _Refit:
    template: Any
    response: Response
    table: Table
    y: Array
    weights: Array | None
    weights_are_counts: bool
    weight_unit: float
    strata: list[RankedColumn]
    movers: Sequence[Mover]
    groups: Groups | None
    options: Options
    seed: int

    def __call__(self, replicate: int) -> list[Array]:
        rng = np.random.default_rng([self.seed, replicate])
        drawn = self._resample(rng)
        try:
            model = self._fit(drawn, rng)
        except Exception as error:
            error.add_note("Raised while hidimstat_ale was refitting the model on a resample.")
            raise
        engine = Engine(self.table, self.response.of_another(model), self.options)
        return [
            Accumulator(local, self.weights, self.options.centering).accumulate(local.sums(drawn))
            for part in local_effects(engine, self.movers, self.groups, ignore)
            for local in part
        ]

    def _resample(self, rng: np.random.Generator) -> Array:
        """Draw each row's weight. A lost class or level gets a row back, to stay predictable."""
        masses, unit = np.ones(self.table.n_rows), self.weights
        if self.weights is not None and self.weights_are_counts:
            masses, unit = self.weights, None
        counts = rng.multinomial(int(masses.sum()), masses / masses.sum()).astype(float)
        for column in self.strata:
            for lost in np.flatnonzero(np.bincount(column.ranks, counts) == 0):
                if len(rows := np.flatnonzero(column.ranks == lost)):
                    counts[rng.choice(rows)] = 1
        return counts if unit is None else counts * unit

    def _fit(self, drawn: Array, rng: np.random.Generator) -> Any:
        model = clone(self.template)
        seeds = models.parameters(model, "random_state")
        model.set_params(**{k: int(rng.integers(2**31)) for k, v in seeds.items() if v is None})
        if self.weights is None:
            rows, arguments = np.repeat(np.arange(len(drawn)), drawn.astype(int)), {}
        else:
            rows = np.flatnonzero(drawn)
            arguments = {_weight_argument(model): drawn[rows] * self.weight_unit}
        model.fit(self.response.prepare(self.table.batch(rows, {})), self.y[rows], **arguments)
        return model


def _clone(model: Any) -> Any:
    if not (hasattr(model, "fit") and hasattr(model, "get_params")) or clone(model) is model:
        raise TypeError(
            "uncertainty='refit' needs an estimator that scikit-learn can clone and fit, "
            f"got {models.describe(model)}. Use uncertainty='data'."
        )
    return clone(model)


def _check_classes(model: Any, y: Array) -> None:
    """Refuse labels that would give the refitted models other outputs."""
    fitted = models.classes(model)
    if fitted is None or y.size != len(y):
        return
    if set(found := pd.unique(y.ravel()).tolist()) != set(fitted[0]):
        raise ValueError(
            f"y must hold the model's classes, {excerpt(fitted[0])}, but holds {excerpt(found)}."
        )


def _weight_argument(model: Any) -> str:
    if isinstance(model, Pipeline):
        return f"{model.steps[-1][0]}__{_weight_argument(model[-1])}"
    if not has_fit_parameter(model, "sample_weight"):
        raise TypeError(
            f"uncertainty='refit' cannot pass sample_weight to {type(model).__name__}.fit. "
            "Repeat the rows instead, or use uncertainty='data'."
        )
    return "sample_weight"


def _strata(data: Dataset, labels: Array | None) -> list[RankedColumn]:
    """List the columns of which every resample must hold each value."""
    classes: Any = [] if labels is None else labels.reshape(len(labels), -1).T
    strata = [_rank(read_column(column)) for column in classes]
    for feature in filter(data.is_used, data.catalogue.features):
        try:
            column = data.column(feature)
        except UnexplainableError:
            continue
        ranked = _rank(column)
        few = column.is_category or len(ranked.distribution) < FEW_VALUES
        if few and not is_identifier(ranked.distribution):
            strata.append(ranked)
    return strata


def _rank(column: Column) -> RankedColumn:
    return RankedColumn.of(column.values, column.missing, None)
