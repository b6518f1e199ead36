"""Estimate many effects, and keep from their rows what a review needs."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from hidimstat_ale._analysis.curves import CurveEstimate, estimate_curves
from hidimstat_ale._analysis.job import Job
from hidimstat_ale._analysis.plan import Placed
from hidimstat_ale._analysis.surfaces import SurfaceEstimate, estimate_surfaces
from hidimstat_ale._estimate.surface import read_surface
from hidimstat_ale._types import Array


class CurveSurvey(NamedTuple):
    """All curves of a review."""

    estimates: list[CurveEstimate]
    explained: Array  # each row's sum of their effects, (rows, outputs)


class SurfaceSurvey(NamedTuple):
    """All surfaces of a review."""

    estimates: list[SurfaceEstimate]
    explained: Array  # each row's sum of curves and surfaces, (rows, outputs)


def survey_curves(job: Job, features: Iterable[Placed], count: int) -> CurveSurvey:
    estimates = []
    explained = np.zeros((job.data.n_rows, 1))
    for estimate, effects in estimate_curves(job, features, count):
        estimates.append(estimate)
        explained = explained + effects.placement.read(estimate.values[0])
    return CurveSurvey(estimates, explained)


def survey_surfaces(
    job: Job, pairs: Iterable[list[Placed]], count: int, main: CurveSurvey
) -> SurfaceSurvey:
    estimates = []
    explained = main.explained
    for estimate, effects in estimate_surfaces(job, pairs, count):
        estimates.append(estimate)
        explained = explained + read_surface(estimate.values, effects.first, effects.second)
    return SurfaceSurvey(estimates, explained)
