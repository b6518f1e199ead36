"""Answer what the user asks for: given effects, or a review of the whole model."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import combinations
from typing import Any, TypeVar

import numpy as np

from hidimstat_ale._analysis.curves import compute_curves
from hidimstat_ale._analysis.job import Job
from hidimstat_ale._analysis.surfaces import compute_surfaces
from hidimstat_ale._estimate import statistics
from hidimstat_ale._inputs import models
from hidimstat_ale._inputs.features import Feature
from hidimstat_ale._inputs.options import is_sequence
from hidimstat_ale._results.effects import Curve, Surface, overall
from hidimstat_ale._results.review import Review
from hidimstat_ale._types import UnexplainableError

T = TypeVar("T")
_FEATURES_TO_PAIR = 6


def compute_effects(job: Job, wanted: Sequence[Any]) -> list[Curve | Surface]:
    """Compute a curve for each feature and a surface for each pair, in that order."""
    requests = [job.data.catalogue.find_request(keys) for keys in wanted]
    singles = [request[0] for request in requests if len(request) == 1]
    pairs = [request for request in requests if len(request) == 2]
    if not singles and (job.options.pdp or job.groups or job.options.uncertainty == "refit"):
        raise ValueError("pdp, by and uncertainty='refit' are for curves, not for a surface.")
    if singles == [job.data.by_feature]:
        raise ValueError(f"by must be another column than the feature {singles[0].name!r}.")
    _check_grid_points(job, [feature for request in requests for feature in request])
    curves = iter(compute_curves(job, map(job.planner.curve, singles), len(singles)))
    surfaces = iter(compute_surfaces(job, map(job.planner.surface, pairs), len(pairs)))
    return [next(curves) if len(request) == 1 else next(surfaces) for request in requests]


def review_model(job: Job, features: Any, interactions: Any) -> Review:
    catalogue, skipped = job.data.catalogue, dict[str, str]()
    pairs = _listed_pairs(job, interactions)
    job.explained = np.zeros((job.data.n_rows, 1))
    if features is None:
        chosen = catalogue.features
        plans = _or_skip(lambda f: job.planner.curve(f, refuse_identifiers=True), chosen, skipped)
    else:
        keys = features if is_sequence(features) else [features]
        if len(keys) >= max(job.data.n_rows, len(catalogue.features) + 1):
            raise ValueError(  # class labels would pass for positions
                f"features has {len(keys):,} entries, but X has {len(catalogue.features)} "
                "features. If that is the target, leave it out: call explain(X)."
            )
        chosen = list(dict.fromkeys(map(catalogue.find, keys)))
        plans = map(job.planner.curve, chosen)
    _check_grid_points(job, [*chosen, *(feature for pair in pairs or () for feature in pair)])
    curves = compute_curves(job, plans, len(chosen))
    if not curves:
        reasons = "".join(f" {name!r}: {why}." for name, why in list(skipped.items())[:5])
        raise ValueError(f"There are no features to explain.{reasons}")
    curves.sort(key=lambda curve: -overall(curve.importance))
    r2_main = statistics.r_squared(job.engine.plain, job.explained, job.data.weights)

    if pairs is None:
        top = {curve.feature for curve in curves[:_FEATURES_TO_PAIR]}
        pairs = list(combinations([feature for feature in chosen if feature.name in top], 2))
        axes = _or_skip(job.planner.surface, pairs, skipped)
    else:
        axes = map(job.planner.surface, pairs)
    surfaces = compute_surfaces(job, axes, len(pairs))
    surfaces.sort(key=lambda surface: -overall(surface.strength))
    return Review(
        curves=tuple(curves),
        surfaces=tuple(surfaces),
        skipped=skipped,
        r2_main=r2_main,
        r2_pairs=statistics.r_squared(job.engine.plain, job.explained, job.data.weights),
        model=models.describe(job.response.model),
        n_rows=job.data.n_rows,
        n_features=len(catalogue.features),
        settings=_settings(job),
    )


def _check_grid_points(job: Job, features: list[Feature]) -> None:
    if is_sequence(job.options.grid_points) and len(set(features)) > 1:
        raise ValueError(
            "With several features, grid_points must be a dict by feature, "
            f"such as {{{features[0].name!r}: [...]}}."
        )


def _or_skip(
    plan: Callable[[Any], T], items: Iterable[Any], skipped: dict[str, str]
) -> Iterator[T]:
    for item in items:
        try:
            yield plan(item)
        except UnexplainableError as error:
            name = " × ".join(f.name for f in item) if isinstance(item, tuple) else item.name
            subject = "" if error.feature == name else f"as for {error.feature!r}, "
            skipped[name] = subject + error.reason


def _listed_pairs(job: Job, interactions: Any) -> list[tuple[Feature, ...]] | None:
    """Find the user's pairs, each once; None if we are to choose."""
    if isinstance(interactions, str) and interactions == "auto":
        return None
    listed = [] if interactions is None else interactions
    if not (is_sequence(listed) and all(is_sequence(pair) and len(pair) == 2 for pair in listed)):
        raise ValueError(
            "interactions must be 'auto', None or a list of pairs such as [('age', 'income')], "
            f"got {interactions!r}."
        )
    pairs = map(job.data.catalogue.find_request, listed)
    return list({frozenset(pair): pair for pair in pairs}.values())


def _settings(job: Job) -> dict[str, str]:
    """Describe the options in words that outlive the objects they refer to."""
    options = job.options
    settings: dict[str, Any] = {
        "method": job.response.method.replace("__call__", "the function itself"),
        "feature_type": options.feature_type,
        "grid_resolution": options.grid_resolution,
        "grid_points": None if options.grid_points is None else "given",
        "percentiles": "{:g} to {:g}".format(*options.percentiles),
        "min_bin_points": options.min_bin_points,
        "centering": options.centering,
        "sample_weight": None if options.sample_weight is None else "given",
        "subsample": options.subsample,
        "by": job.groups.name if job.groups else None,
        "confidence_level": f"{options.confidence_level:g}",
    }
    if options.n_replicates:
        settings |= {"band": options.band, "uncertainty": options.uncertainty}
        settings["n_bootstraps"] = options.n_replicates
    seed = options.random_state
    settings["random_state"] = type(seed).__name__ if hasattr(seed, "bytes") else seed
    return {name: str(value) for name, value in settings.items() if value is not None}
