"""Estimate many effects, and keep from their rows what a review needs."""

from collections.abc import Iterable
from itertools import combinations
from typing import NamedTuple

import numpy as np

from hidimstat_ale._compute.curves import CurveEstimate, estimate_curves
from hidimstat_ale._compute.job import Job
from hidimstat_ale._compute.plan import Placed, place_together
from hidimstat_ale._compute.scout import Scout
from hidimstat_ale._compute.surfaces import SurfaceEstimate, estimate_surfaces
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
    leading: dict[CurveEstimate, Array]  # the largest effects, each at the compared rows
    scout: Scout

    def most_important(self, count: int) -> list[CurveEstimate]:
        """List them in the order of the columns."""
        ranked = sorted(self.estimates, key=_size, reverse=True)
        return [estimate for estimate in self.estimates if estimate in ranked[:count]]


class SurfaceSurvey(NamedTuple):
    """All surfaces of a review."""

    estimates: list[SurfaceEstimate]
    explained: Array  # each row's sum of curves and surfaces, (rows, outputs)
    added_variance: dict[str, Array]  # what a feature's surfaces add to its curve's, (outputs,)


def survey_curves(job: Job, features: Iterable[Placed], count: int, scout: Scout) -> CurveSurvey:
    rows = job.sample_rows(_COMPARED_ROWS)
    estimates = []
    explained = np.zeros((job.data.n_rows, 1))
    leading: dict[CurveEstimate, Array] = {}
    for estimate, effects in estimate_curves(job, features, count, scout):
        estimates.append(estimate)
        at_rows = effects.placement.read(estimate.values[0])
        explained = explained + at_rows
        leading[estimate] = at_rows[rows]
        if len(leading) > _FEATURES_TO_COMPARE:
            del leading[min(leading, key=_size)]
    return CurveSurvey(estimates, explained, leading, scout)


def _size(estimate: CurveEstimate) -> float:
    return overall(estimate.importance[0])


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
            alone = main.leading[curve] if curve in main.leading else _read_curve(job, curve, rows)
            total = statistics.spread(alone + interactions[feature], weights)
            added_variance[feature.name] = total**2 - statistics.spread(alone, weights) ** 2
    return SurfaceSurvey(estimates, explained, added_variance)


def find_offsets(job: Job, main: CurveSurvey) -> tuple[Offset, ...]:
    """Find the important effects that rise and fall against each other over the rows."""
    real = [curve for curve in main.leading if _size(curve) > overall(job.context.noise)]
    if len(real) < 2:
        return ()
    weights = job.data.weights_of(job.sample_rows(_COMPARED_ROWS))
    by_output = np.array([main.leading[curve].T for curve in real]).swapaxes(0, 1)
    covariances = [np.cov(effects, bias=True, aweights=weights) for effects in by_output]
    covariance = np.mean(covariances, axis=0)  # (features, features)
    offsets = []
    for first, second in combinations(range(len(real)), 2):
        variances, shared = covariance.diagonal()[[first, second]], covariance[first, second]
        scale = np.sqrt(variances.prod())
        if shared < _OFFSETTING * scale:
            names = (real[first].plan.feature.name, real[second].plan.feature.name)
            joint = np.sqrt(max(variances.sum() + 2 * shared, 0))  # the SD of their sum
            offsets.append(Offset(names, max(float(shared / scale), -1.0), float(joint)))
    return tuple(offsets)


def _read_curve(job: Job, curve: CurveEstimate, rows: Array) -> Array:
    ((_, movable),) = place_together(job.data, [curve.plan], rows)
    return movable.placement.read(curve.values[0])
