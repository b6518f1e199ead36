"""Estimate many effects, and keep from their rows what a review needs."""

from collections.abc import Iterable
from itertools import combinations
from typing import NamedTuple

import numpy as np

from hidimstat_ale._analysis.curves import CurveEstimate, estimate_curves
from hidimstat_ale._analysis.job import Job
from hidimstat_ale._analysis.plan import Placed, place_together
from hidimstat_ale._analysis.scout import MOST_VARIED, Scout
from hidimstat_ale._analysis.surfaces import SurfaceEstimate, estimate_surfaces
from hidimstat_ale._estimate import statistics
from hidimstat_ale._estimate.surface import read_surface
from hidimstat_ale._inputs.features import Feature
from hidimstat_ale._results.effects import overall
from hidimstat_ale._results.review import Offset
from hidimstat_ale._types import Array

_COMPARED_ROWS = 100_000  # on which effects are set against each other
_FEATURES_TO_COMPARE = 12
_OFFSETTING = -0.8


class CurveSurvey(NamedTuple):
    """All curves of a review."""

    estimates: list[CurveEstimate]
    explained: Array  # each row's sum of their effects, (rows, outputs)
    scout: Scout

    def most_important(self, count: int) -> list[CurveEstimate]:
        """List them in the order of the columns."""
        ranked = sorted(self.estimates, key=lambda estimate: -overall(estimate.importance[0]))
        return [estimate for estimate in self.estimates if estimate in ranked[:count]]


class SurfaceSurvey(NamedTuple):
    """All surfaces of a review."""

    estimates: list[SurfaceEstimate]
    explained: Array  # each row's sum of curves and surfaces, (rows, outputs)
    added_variance: dict[str, Array]  # what a feature's surfaces add to its curve's, (outputs,)


def survey_curves(job: Job, features: Iterable[Placed], count: int) -> CurveSurvey:
    scout = Scout(job, MOST_VARIED)
    estimates = []
    explained = np.zeros((job.data.n_rows, 1))
    for estimate, effects in estimate_curves(job, features, count, scout):
        estimates.append(estimate)
        explained = explained + effects.placement.read(estimate.values[0])
    return CurveSurvey(estimates, explained, scout)


def survey_surfaces(
    job: Job, pairs: Iterable[list[Placed]], count: int, main: CurveSurvey
) -> SurfaceSurvey:
    rows = job.sample_rows(_COMPARED_ROWS)
    estimates = []
    explained = main.explained
    interactions: dict[Feature, Array] = {}  # the sum of a feature's surfaces, at ``rows``
    for estimate, effects in estimate_surfaces(job, pairs, count):
        estimates.append(estimate)
        at_rows = read_surface(estimate.values, effects.first, effects.second)
        explained = explained + at_rows
        for plan in estimate.plans:
            interactions[plan.feature] = interactions.get(plan.feature, 0) + at_rows[rows]

    weights = job.data.weights_of(rows)
    added_variance = {}
    for curve in main.estimates:
        feature = curve.plan.feature
        if feature in interactions:
            alone = _read_curve(job, curve, rows)
            total = statistics.spread(alone + interactions[feature], weights)
            added_variance[feature.name] = total**2 - statistics.spread(alone, weights) ** 2
    return SurfaceSurvey(estimates, explained, added_variance)


def find_offsets(job: Job, main: CurveSurvey) -> tuple[Offset, ...]:
    """Find the important effects that rise and fall against each other over the rows."""
    rows = job.sample_rows(_COMPARED_ROWS)
    weights = job.data.weights_of(rows)
    effects = {
        curve.plan.feature.name: _read_curve(job, curve, rows)
        for curve in main.most_important(_FEATURES_TO_COMPARE)
    }
    sizes = {name: overall(statistics.spread(each, weights)) for name, each in effects.items()}
    real = [name for name in effects if sizes[name] > overall(job.context.noise)]
    offsets = []
    for first, second in combinations(real, 2):
        # Var(a + b) = Var(a) + Var(b) + 2 * correlation * SD(a) * SD(b)
        joint = overall(statistics.spread(effects[first] + effects[second], weights))
        covariance = (joint**2 - sizes[first] ** 2 - sizes[second] ** 2) / 2
        correlation = max(covariance / (sizes[first] * sizes[second]), -1.0)
        if correlation < _OFFSETTING:
            offsets.append(Offset((first, second), correlation, joint))
    return tuple(offsets)


def _read_curve(job: Job, curve: CurveEstimate, rows: Array) -> Array:
    ((_, movable),) = place_together(job.data, [curve.plan], rows)
    return movable.placement.read(curve.values[0])
