"""Record how a job was run."""

from typing import Any

from hidimstat_ale._compute.job import Job
from hidimstat_ale._inputs.options import is_integer
from hidimstat_ale._results.settings import Settings


def record_settings(job: Job, *, has_pair_search: bool) -> Settings:
    options = job.options
    has_band = options.n_replicates > 0
    low, high = options.percentiles
    return Settings(
        method=job.response.method,
        link=options.link,
        feature_type=str(options.feature_type),
        grid_resolution=_number_or_text(options.grid_resolution),
        has_grid_points=options.grid_points is not None,
        percentiles=(float(low), float(high)),
        min_bin_points=options.min_bin_points,
        centering=options.centering,
        weight_type=job.data.weight_type,
        subsample=options.subsample,
        by=job.groups.name if job.groups else None,
        has_regions=bool(options.regions),
        has_pair_search=has_pair_search,
        confidence_level=float(options.confidence_level),
        band=options.band if has_band else None,
        uncertainty=options.uncertainty if has_band else None,
        n_bootstraps=options.n_replicates if has_band else None,
        clusters=job.clusters.name if job.clusters else None,
        n_clusters=len(job.clusters.labels) if job.clusters else None,
        random_state=_seed_or_kind(options.random_state),
        why_not_trees=job.evaluator.why_not_trees,
        n_partitions=job.whole.n_partitions if job.whole else None,
        n_sampled=job.n_typical if job.n_typical < job.n_rows else None,
    )


def _number_or_text(option: Any) -> int | str:
    return int(option) if is_integer(option) else str(option)


def _seed_or_kind(random_state: Any) -> int | str | None:
    if random_state is None:
        return None
    return int(random_state) if is_integer(random_state) else type(random_state).__name__
