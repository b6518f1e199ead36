"""The options of a review, in a form that outlives the objects they referred to."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How a review was computed. None means that an option was not used."""

    method: str  # "__call__" for a function
    link: str | None
    feature_type: str
    grid_resolution: int | str
    has_grid_points: bool
    percentiles: tuple[float, float]
    min_bin_points: int | None
    centering: str
    weight_type: str | None  # "frequency" or "relative"; version 1 knows only "given"
    subsample: int | None
    by: str | None
    has_regions: bool  # whether they were looked for
    has_pair_search: bool
    confidence_level: float
    band: str | None
    uncertainty: str | None
    n_bootstraps: int | None
    clusters: str | None
    n_clusters: int | None
    random_state: int | str | None  # a seed, or the name of a generator's class
    why_not_trees: str | None  # why the tree engine was not used, or not for every feature
    n_partitions: int | None  # of a Dask collection
    n_sampled: int | None  # the rows of it that were gathered, if not all

    def describe(self) -> dict[str, str]:
        """List the settings that were used, in words."""
        described = {
            "method": self.method.replace("__call__", "the function itself"),
            "link": self.link,
            "feature_type": self.feature_type,
            "grid_resolution": self.grid_resolution,
            "grid_points": "given" if self.has_grid_points else None,
            "percentiles": "{:g} to {:g}".format(*self.percentiles),
            "min_bin_points": self.min_bin_points,
            "centering": self.centering,
            "sample_weight": self.weight_type,
            "subsample": self.subsample,
            "by": self.by,
            "regions": "looked for" if self.has_regions else None,
            "confidence_level": f"{self.confidence_level:g}",
            "band": self.band,
            "uncertainty": self.uncertainty,
            "n_bootstraps": self.n_bootstraps,
            "clusters": self.clusters and f"{self.clusters} ({self.n_clusters:,})",
            "random_state": self.random_state,
            "partitions": self.n_partitions,
            "from a sample": self._sampled_parts(),
            "why not the tree engine": self.why_not_trees,
        }
        return {name: str(value) for name, value in described.items() if value is not None}

    def _sampled_parts(self) -> str | None:
        if self.n_sampled is None:
            return None
        return (
            f"{self.n_sampled:,} rows gave the quantile edges, the order of levels, the choice of "
            "pairs, the rules of regions, the histograms, the value that missing ones are compared "
            "with, PDP, correlations between effects, R² and what interactions add to "
            "total importance. All else uses every row."
        )
