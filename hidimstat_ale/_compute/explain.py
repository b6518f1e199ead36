"""Review a whole model. Each step is a function of the results before it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any, TypeVar

import numpy as np

from hidimstat_ale._compute.finish import finish
from hidimstat_ale._compute.job import Job
from hidimstat_ale._compute.observed import bins_of_spare_columns, overall_means, overall_sums
from hidimstat_ale._compute.planner import Pair, Planner
from hidimstat_ale._compute.requests import check_per_feature_options
from hidimstat_ale._compute.scout import MOST_VARIED, Scout
from hidimstat_ale._compute.settings import record_settings
from hidimstat_ale._compute.survey import (
    CurveSurvey,
    SurfaceSurvey,
    find_offsets,
    survey_curves,
    survey_surfaces,
)
from hidimstat_ale._estimate import statistics
from hidimstat_ale._estimate.surface import MAX_CELLS
from hidimstat_ale._inputs.features import Feature
from hidimstat_ale._inputs.options import is_sequence
from hidimstat_ale._models import models
from hidimstat_ale._results.effects import Curve, overall
from hidimstat_ale._results.review import ExplanationData
from hidimstat_ale._types import Array, UnexplainableError

T = TypeVar("T")
_FEATURES_TO_PAIR = 6
_PAIRS_TO_ADD = 10
_LEAST_SCORE = 1e-3  # of a pair that is added, as a share of the response's SD
_CELLS_ALWAYS_ALLOWED = 10_000


def review_model(job: Job, features: Any, interactions: Any) -> ExplanationData:
    planner = Planner(job.data, job.options)
    skipped: dict[str, str] = {}
    listed_pairs = _listed_pairs(job, interactions)
    if features is None:
        chosen = _automatic_features(job)
        placed = _or_skip(partial(planner.curve, refuse_identifiers=True), chosen, skipped)
    else:
        chosen = _listed_features(job, features)
        placed = map(planner.curve, chosen)
    check_per_feature_options(job, chosen, listed_pairs or [])

    scout = Scout(job, MOST_VARIED, searches=listed_pairs is None or job.options.regions)
    main = survey_curves(job, placed, len(chosen), scout)
    if not main.estimates:
        reasons = "".join(f" {name!r}: {why}." for name, why in list(skipped.items())[:5])
        raise ValueError(f"There are no features to explain.{reasons}")

    if listed_pairs is None:
        pairs = _automatic_pairs(job, main)
        # With more cells than rows, a surface is costly and mostly empty.
        most_cells = min(max(_CELLS_ALWAYS_ALLOWED, job.n_rows), MAX_CELLS)
        placed_pairs = _or_skip(partial(planner.surface, most_cells=most_cells), pairs, skipped)
    else:
        pairs = listed_pairs
        placed_pairs = map(planner.surface, pairs)
    joint = survey_surfaces(job, placed_pairs, len(pairs), main)

    spare = bins_of_spare_columns(job) if job.options.observed and features is None else []
    tasks = [overall_sums, *(bins.sums for bins in spare)] if job.options.observed else []
    curves, surfaces, observed = finish(job, main.estimates, joint.estimates, tasks)
    curves = [_with_heterogeneity(curve, main) for curve in curves]
    return ExplanationData(
        curves=tuple(sorted(curves, key=lambda curve: -overall(curve.importance))),
        surfaces=tuple(sorted(surfaces, key=lambda surface: -overall(surface.strength))),
        skipped=skipped,
        r2_main=_r_squared(job, main.explained),
        r2_pairs=_r_squared(job, joint.explained),
        model=models.describe(job.response.model),
        n_rows=job.n_rows,
        n_features=len(_automatic_features(job)),
        settings=record_settings(job, has_pair_search=listed_pairs is None),
        totals=_total_importances(curves, joint),
        offsets=find_offsets(job, main),
        observed_overall=overall_means(job, observed[0]) if observed else None,
        observed_unused={
            bins.feature.name: bins.means(job, sums)
            for bins, sums in zip(spare, observed[1:], strict=True)
        },
    )


def _r_squared(job: Job, explained: Array) -> Array:
    rows = slice(0, job.n_typical)
    return statistics.r_squared(job.plain[rows], explained[rows], job.data.weights_of(rows))


def _automatic_features(job: Job) -> list[Feature]:
    """List all features, but not a column that is there only as the target, weight or cluster."""
    data = job.data
    only_roles = {feature for feature in data.role_features if not data.is_used(feature)}
    return [feature for feature in data.catalogue.features if feature not in only_roles]


def _automatic_pairs(job: Job, main: CurveSurvey) -> list[Pair]:
    """Pair the most important features, and add the best others that the search finds."""
    top = [estimate.plan.feature for estimate in main.most_important(_FEATURES_TO_PAIR)]
    pairs: list[Pair] = list(combinations(top, 2))
    scores = main.scout.score_pairs()
    least = _LEAST_SCORE * overall(statistics.spread(job.plain, job.data.weights))
    found = [pair for pair in scores if pair not in pairs and scores[pair] > least]
    return pairs + sorted(found, key=lambda pair: -scores[pair])[:_PAIRS_TO_ADD]


def _with_heterogeneity(curve: Curve, main: CurveSurvey) -> Curve:
    by_name = {feature.name: value for feature, value in main.scout.heterogeneity.items()}
    return replace(curve, details=replace(curve.details, heterogeneity=by_name[curve.feature]))


def _total_importances(curves: list[Curve], joint: SurfaceSurvey) -> dict[str, Array]:
    added = joint.added_variance
    return {
        curve.feature: np.sqrt(np.maximum(curve.importance**2 + added[curve.feature], 0))
        for curve in curves
        if curve.feature in added
    }


def _or_skip(
    plan: Callable[[Any], T], items: Iterable[Any], skipped: dict[str, str]
) -> Iterator[T]:
    """Plan each feature or pair, and note in ``skipped`` those that cannot be explained."""
    for item in items:
        try:
            yield plan(item)
        except UnexplainableError as error:
            features = item if isinstance(item, tuple) else [item]
            name = " × ".join(feature.name for feature in features)
            subject = "" if error.feature == name else f"as for {error.feature!r}, "
            skipped[name] = subject + error.reason


def _listed_features(job: Job, features: Any) -> list[Feature]:
    catalogue = job.data.catalogue
    keys = features if is_sequence(features) else [features]
    if len(keys) >= max(job.data.n_rows, len(catalogue.features) + 1):
        raise ValueError(  # class labels would pass for positions
            f"features has {len(keys):,} entries, but X has {len(catalogue.features)} "
            "features. If that is the target, leave it out: call explain(X)."
        )
    return list(dict.fromkeys(map(catalogue.find, keys)))


def _listed_pairs(job: Job, interactions: Any) -> list[Pair] | None:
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
