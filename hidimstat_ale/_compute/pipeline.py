"""From a request to its results: plan on a sample, measure and sum, estimate, assemble."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, TypeVar

from hidimstat_ale._compute.assembling import assemble_curve, assemble_surface
from hidimstat_ale._compute.checks import check_model, check_unseen_levels
from hidimstat_ale._compute.estimates import (
    CurveEstimate,
    SurfaceEstimate,
    estimate_curve,
    estimate_surface,
)
from hidimstat_ale._compute.job import Job
from hidimstat_ale._compute.observed import Bins
from hidimstat_ale._compute.pdp import with_pdp
from hidimstat_ale._compute.planning import Pair, Placed
from hidimstat_ale._compute.refits import with_refit_bands
from hidimstat_ale._compute.regions import RegionGrower
from hidimstat_ale._compute.search import SearchRows
from hidimstat_ale._compute.summing import Term, chunks, has_room_for_band, sum_terms
from hidimstat_ale._estimate.cross import CrossEffects
from hidimstat_ale._estimate.local import LocalEffects
from hidimstat_ale._inputs.features import Feature
from hidimstat_ale._inputs.options import Options, is_sequence
from hidimstat_ale._results.effects import Curve, Surface
from hidimstat_ale._types import portion, warn

Estimate = TypeVar("Estimate", CurveEstimate, SurfaceEstimate)
Effects = TypeVar("Effects", LocalEffects, CrossEffects)


@dataclass(frozen=True, eq=False)
class Measured(Generic[Estimate, Effects]):
    """An estimate from all rows, with the effects on the sample's rows, which are as long as it."""

    estimate: Estimate
    effects: Effects


@dataclass(frozen=True, eq=False)
class Results:
    """What users get, in the order of the estimates."""

    curves: list[Curve]
    surfaces: list[Surface]


def compute_effects(job: Job, wanted: Sequence[Any]) -> list[Curve | Surface]:
    """Compute a curve for each feature and a surface for each pair, in the order of ``wanted``."""
    requests = [job.data.index.find_request(keys) for keys in wanted]
    singles = [request[0] for request in requests if len(request) == 1]
    pairs = [request for request in requests if len(request) == 2]
    if not singles:
        _refuse_options_of_curves(job.options)
    groups = job.planning.groups
    if groups and singles == [groups.feature]:
        raise ValueError(f"by must be another column than the feature {singles[0].name!r}.")
    check_per_feature_options(job, singles, pairs)

    curves = measure_curves(job, map(job.planner.curve, singles), len(singles))
    surfaces = measure_surfaces(job, map(job.planner.surface, pairs), len(pairs))
    results = to_results(
        job, [each.estimate for each in curves], [each.estimate for each in surfaces]
    )
    next_curve, next_surface = iter(results.curves), iter(results.surfaces)
    return [next(next_curve) if len(request) == 1 else next(next_surface) for request in requests]


def measure_curves(
    job: Job, features: Iterable[Placed], count: int, search: SearchRows | None = None
) -> Iterator[Measured[CurveEstimate, LocalEffects]]:
    grower = RegionGrower(search or SearchRows(job), count) if job.options.regions else None

    def describe(term: Term, effects: LocalEffects) -> Term:
        (plan,) = term.plans
        if grower:
            regions = grower.grow(plan.feature, effects)
            term = replace(term, regions=regions or (), regions_were_searched=regions is not None)
        return replace(term, bins=Bins.along(job, plan)) if job.options.observed else term

    alone = ([placed] for placed in features)
    return _measure(job, "ALE curves", alone, count, describe, estimate_curve)


def measure_surfaces(
    job: Job, pairs: Iterable[list[Placed]], count: int
) -> Iterator[Measured[SurfaceEstimate, CrossEffects]]:
    def describe(term: Term, effects: CrossEffects) -> Term:
        has_band = has_room_for_band(job.sample, term)
        if job.options.n_replicates and not has_band:
            names = " × ".join(plan.feature.name for plan in term.plans)
            warn(f"{names} has too many cells for a band. Lower n_bootstraps or grid_resolution.")
        return replace(term, has_band=has_band)

    return _measure(job, "ALE surfaces", pairs, count, describe, estimate_surface)


def _measure(
    job: Job,
    stage: str,
    planned: Iterable[list[Placed]],
    count: int,
    describe: Callable[[Term, Any], Term],
    estimate: Callable[[Job, Term, Any], Estimate],
) -> Iterator[Measured[Estimate, Any]]:
    """Measure the sample, ``describe`` from that which sums each term needs, and sum all rows.

    In memory the sample is all rows, and its effects are still at hand when they are summed.
    """
    with job.progress.stage(stage, count) as advance:
        for chunk in chunks(job.sample, planned, as_term=Term.of):
            terms = list(map(Term.of, chunk))
            plans = [term.plans for term in terms]
            effects = job.sample.effects(plans, portion(advance, len(chunk)))
            terms = list(map(describe, terms, effects))
            totals = job.source.add_up(partial(sum_terms, terms))
            for at, term in enumerate(terms):
                yield Measured(estimate(job, term, totals[at]), effects[at])
            del chunk, effects  # before the next are measured


def to_results(job: Job, curves: list[CurveEstimate], surfaces: list[SurfaceEstimate]) -> Results:
    """Take the steps that follow once it is known which curves and surfaces there are."""
    check_model(job.sample)
    check_unseen_levels(job.sample, [estimate.plan.feature.name for estimate in curves])
    if job.options.refits:
        curves, surfaces = with_refit_bands(job, curves, surfaces)
    assembled = [assemble_curve(job, estimate) for estimate in curves]
    if job.options.pdp:
        with job.progress.stage("Partial dependence", len(curves)) as advance:
            for at, estimate in enumerate(curves):
                assembled[at] = with_pdp(job, estimate.plan, assembled[at])
                advance(1)
    return Results(assembled, [assemble_surface(job, estimate) for estimate in surfaces])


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
