"""Review a whole model. Each step is a function of the results before it."""

from collections.abc import Callable, Iterable, Iterator, Sized
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any, TypeVar

from hidimstat_ale._compute.job import Job
from hidimstat_ale._compute.observed import means_along_spare_columns, overall_means
from hidimstat_ale._compute.pipeline import (
    check_per_feature_options,
    measure_curves,
    measure_surfaces,
    to_results,
)
from hidimstat_ale._compute.planning import Pair, Placed
from hidimstat_ale._compute.search import ROWS_TO_SEARCH, SearchRows
from hidimstat_ale._estimate.surface import MAX_CELLS
from hidimstat_ale._explain import row_statistics
from hidimstat_ale._explain.row_statistics import MainEffects
from hidimstat_ale._inputs.features import Feature
from hidimstat_ale._inputs.options import is_sequence
from hidimstat_ale._models import fitted_schema, wrappers
from hidimstat_ale._results.effects import beyond_rounding
from hidimstat_ale._results.explanation_data import ExplanationData, Layout, Reading, Tie
from hidimstat_ale._results.settings import Settings
from hidimstat_ale._types import UnexplainableError

T = TypeVar("T")
_FEATURES_TO_PAIR = 6
_PAIRS_TO_ADD = 10
ROWS_TO_RANK = 2_500  # enough to say whose local effects vary most
_LEAST_SCORE = 1e-3  # of a pair that is added, as a share of the response's SD
_CELLS_ALWAYS_ALLOWED = 10_000


@dataclass(frozen=True, eq=False)
class PlannedFeatures:
    """The features to explain. They are planned as they are drawn, which fills ``skipped``."""

    features: list[Feature]
    placed: Iterator[Placed]
    skipped: dict[str, str]
    ties: tuple[Tie, ...] | None

    def check_any(self, estimates: Sized) -> None:
        if not estimates:
            reasons = "".join(f" {name!r}: {why}." for name, why in list(self.skipped.items())[:5])
            raise ValueError(f"There are no features to explain.{reasons}")


def plan_features(job: Job, features: Any, pairs: list[Pair]) -> PlannedFeatures:
    skipped: dict[str, str] = {}
    if features is None:
        chosen = _automatic_features(job)
        placed = _or_skip(partial(job.planner.curve, refuse_identifiers=True), chosen, skipped)
    else:
        chosen = _listed_features(job, features)
        placed = map(job.planner.curve, chosen)
    check_per_feature_options(job, chosen, pairs)
    ties = job.data.ties.report([*chosen, *(each for pair in pairs for each in pair)])
    return PlannedFeatures(chosen, placed, skipped, ties)


def review_model(job: Job, features: Any, interactions: Any) -> ExplanationData:
    listed_pairs = find_pairs(job, interactions, option="interactions")
    planned = plan_features(job, features, listed_pairs or [])
    planner, skipped = job.planner, planned.skipped

    searches = listed_pairs is None or job.options.regions
    search = SearchRows(job, ROWS_TO_SEARCH if searches else ROWS_TO_RANK)
    measured = measure_curves(job, planned.placed, len(planned.features), search)
    main = row_statistics.main_effects(job, measured, search)
    planned.check_any(main.estimates)

    if listed_pairs is None:
        pairs = _automatic_pairs(main, search)
        # With more cells than rows, a surface is costly and mostly empty.
        most_cells = min(max(_CELLS_ALWAYS_ALLOWED, job.source.n_rows), MAX_CELLS)
        placed_pairs = _or_skip(partial(planner.surface, most_cells=most_cells), pairs, skipped)
    else:
        pairs = listed_pairs
        placed_pairs = map(planner.surface, pairs)
    joint = row_statistics.interactions_of(
        job, measure_surfaces(job, placed_pairs, len(pairs)), main
    )

    results = to_results(job, main.estimates, joint.estimates)
    curves = row_statistics.described(job, main, results.curves)
    surfaces = sorted(results.surfaces, key=lambda each: -beyond_rounding(each.strength, each))
    observed = job.options.observed
    return ExplanationData(
        curves=curves,
        surfaces=tuple(surfaces),
        skipped=skipped,
        r2_main=row_statistics.r_squared(job, main.explained),
        r2_pairs=row_statistics.r_squared(job, joint.explained),
        model=_describe_model(job),
        n_rows=job.source.n_rows,
        n_features=len(_automatic_features(job)),
        settings=_settings(job, has_pair_search=listed_pairs is None),
        totals=row_statistics.total_importances(job, main, joint),
        ties=planned.ties,
        layout=layout_of(job),
        offsets=row_statistics.find_offsets(job, main),
        observed_overall=overall_means(job, main.estimates[0].observed[0]) if observed else None,
        observed_unused=means_along_spare_columns(job) if observed and features is None else {},
    )


def _describe_model(job: Job) -> str:
    name, folds = wrappers.describe(job.response.model), job.planning.folds
    return f"{name} (mean of {len(folds)} folds)" if folds else name


def layout_of(job: Job) -> Layout:
    index = job.data.index
    readings = {
        feature.name: Reading(
            columns=tuple(index.column_names[at] for at in feature.positions),
            levels=feature.levels or feature.dummies,
            is_angle=feature.is_angle,
        )
        for feature in index.features
        if feature.dummies or feature.is_angle
    }
    return Layout(
        columns=tuple(index.column_names),
        has_feature_names=job.options.feature_names is not None,
        readings=readings,
        output_positions=job.response.output_positions,
    )


def _automatic_features(job: Job) -> list[Feature]:
    """List all features, but not a column that is there only as the target, weight or cluster."""
    data = job.data
    ignored = fitted_schema.ignored_columns(job.response.model, data.table)
    only_roles = {
        feature
        for feature in data.role_features
        if not data.is_used(feature) or ignored.issuperset(data.table_positions(feature))
    }
    return [feature for feature in data.index.features if feature not in only_roles]


def _automatic_pairs(main: MainEffects, search: SearchRows) -> list[Pair]:
    """Pair the most important features, and add the best others that the search finds."""
    top = [estimate.plan.feature for estimate in main.most_important(_FEATURES_TO_PAIR)]
    pairs: list[Pair] = list(combinations(top, 2))
    least = _LEAST_SCORE * search.response_spread
    most = len(pairs) + _PAIRS_TO_ADD
    for pair, score in row_statistics.best_pairs(main, search):
        if score <= least or len(pairs) == most:
            break
        if pair not in pairs:
            pairs.append(pair)
    return pairs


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
    index = job.data.index
    keys = index.listed(features)
    if len(keys) >= max(job.data.n_rows, len(index.features) + 1):
        raise ValueError(  # class labels would pass for positions
            f"features has {len(keys):,} entries, but X has {len(index.features)} "
            "features. If that is the target, leave it out: call explain(X)."
        )
    return list(dict.fromkeys(map(index.find, keys)))


def find_pairs(job: Job, interactions: Any, option: str) -> list[Pair] | None:
    """Find the user's pairs, each once; None if we are to choose."""
    if isinstance(interactions, str) and interactions == "auto":
        return None
    listed = [] if interactions is None else interactions
    if not (is_sequence(listed) and all(is_sequence(pair) and len(pair) == 2 for pair in listed)):
        raise ValueError(
            f"{option} must be 'auto', None or a list of pairs such as [('age', 'income')], "
            f"got {interactions!r}."
        )
    pairs = map(job.data.index.find_request, listed)
    return list({frozenset(pair): pair for pair in pairs}.values())


def _settings(job: Job, *, has_pair_search: bool) -> Settings:
    groups, clusters = job.planning.groups, job.planning.clusters
    gathered = job.source.gathered
    return Settings.of(
        job.options,
        method=job.response.method,
        weight_type=job.data.weight_type,
        by=groups.name if groups else None,
        clusters=clusters.name if clusters else None,
        n_clusters=len(clusters.labels) if clusters else None,
        has_pair_search=has_pair_search,
        band=job.options.band if job.context.uncertainty else None,
        uncertainty=job.context.uncertainty,
        n_bootstraps=None if job.planning.folds else job.context.n_replicates,
        why_not_trees=job.sample.evaluator.why_not_trees,
        n_partitions=gathered.n_partitions,
        n_sampled=gathered.n_rows,
        n_searched=job.sample.data.n_rows if gathered.n_rows else None,
    )
