"""Compute the curves and surfaces that the user lists."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from hidimstat_ale._compute.curves import estimate_curves
from hidimstat_ale._compute.finish import finish
from hidimstat_ale._compute.job import Job
from hidimstat_ale._compute.plan import Placed
from hidimstat_ale._compute.planner import Pair, Planner
from hidimstat_ale._compute.scout import Scout
from hidimstat_ale._compute.surfaces import estimate_surfaces
from hidimstat_ale._inputs.features import Feature
from hidimstat_ale._inputs.options import Options, is_sequence
from hidimstat_ale._results.effects import Curve, Surface


def compute_effects(job: Job, wanted: Sequence[Any]) -> list[Curve | Surface]:
    """Compute a curve for each feature and a surface for each pair, in that order."""
    requests = [job.data.catalogue.find_request(keys) for keys in wanted]
    singles = [request[0] for request in requests if len(request) == 1]
    pairs = [request for request in requests if len(request) == 2]
    if not singles:
        _refuse_options_of_curves(job.options)
    if job.groups and singles == [job.groups.feature]:
        raise ValueError(f"by must be another column than the feature {singles[0].name!r}.")
    check_per_feature_options(job, singles, pairs)

    planner = Planner(job.data, job.options)
    scout = Scout(job, len(singles), searches=True) if job.options.regions else None
    curves = estimate_curves(job, map(planner.curve, singles), len(singles), scout)
    surfaces = estimate_surfaces(job, map(planner.surface, pairs), len(pairs))
    finished = finish(job, [curve for curve, _ in curves], [surface for surface, _ in surfaces])
    next_curve, next_surface = iter(finished.curves), iter(finished.surfaces)
    return [next(next_curve) if len(request) == 1 else next(next_surface) for request in requests]


def compute_curves(job: Job, features: Iterable[Placed], count: int) -> list[Curve]:
    """Compute curves on grids that were planned elsewhere."""
    estimates = [estimate for estimate, _ in estimate_curves(job, features, count, None)]
    return finish(job, estimates, []).curves


def check_per_feature_options(job: Job, singles: list[Feature], pairs: Sequence[Pair]) -> None:
    features = [*singles, *(feature for pair in pairs for feature in pair)]
    if not isinstance(job.options.reference, Mapping | None) and len(set(singles)) > 1:
        raise ValueError(
            "With several features, reference must be a dict by feature, "
            f"such as {{{singles[0].name!r}: {job.options.reference!r}}}."
        )
    if is_sequence(job.options.grid_points) and len(set(features)) > 1:
        raise ValueError(
            "With several features, grid_points must be a dict by feature, "
            f"such as {{{features[0].name!r}: [...]}}."
        )


def _refuse_options_of_curves(options: Options) -> None:
    is_given = {
        "pdp": options.pdp,
        "by": options.by is not None,
        "regions": options.regions,
        "reference": options.reference is not None,
        "observed": options.observed,
    }
    for name in is_given:
        if is_given[name]:
            raise ValueError(f"{name} is for curves, not for a surface.")
