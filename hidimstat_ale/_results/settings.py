"""The options of a review, in a form that outlives the objects they referred to."""

from dataclasses import asdict, dataclass, fields
from numbers import Integral
from typing import Any, Self

import numpy as np

from hidimstat_ale._version import __version__

# What a report calls a setting, where that is not the name of its field.
_CAPTIONS = {
    "has_grid_points": "grid_points",
    "weight_type": "sample_weight",
    "has_regions": "regions",
    "n_partitions": "partitions",
    "n_sampled": "from a sample",
    "why_not_trees": "why not the tree engine",
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How a review was computed. None means that an option was not used.

    These fields are the one list of settings. A new one that is named after an option, and has a
    default for older files, is recorded, saved and shown in the report with no further code.
    """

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
    has_given_edges: bool | None = None  # whether ``grid_points`` gave bins, and not only levels
    version: str | None = None  # of this package, when it computed the review

    @classmethod
    def of(cls, options: Any, **facts: Any) -> Self:
        """Take each field from ``facts``, or else from the option of the same name.

        ``facts`` are what only the job knows. They must include ``method``, ``weight_type``, ``by``
        and ``clusters``, whose options say what was asked for and not what it came to.
        """
        has_band = options.n_replicates > 0
        low, high = options.percentiles
        values = {
            "has_grid_points": options.grid_points is not None,
            "percentiles": (float(low), float(high)),
            "has_regions": bool(options.regions),
            "confidence_level": float(options.confidence_level),
            "band": options.band if has_band else None,
            "uncertainty": options.uncertainty if has_band else None,
            "n_bootstraps": options.n_replicates if has_band else None,
            "random_state": _seed_or_kind(options.random_state),
            "version": __version__,
            **facts,
        }
        for field in fields(cls):
            if field.name not in values and hasattr(options, field.name):
                values[field.name] = _plain(getattr(options, field.name))
        return cls(**values)

    def describe(self) -> dict[str, str]:
        """List the settings that were used, in words."""
        values = asdict(self) | {
            "method": self.method.replace("__call__", "the function itself"),
            "has_grid_points": self.has_grid_points and "given",
            "percentiles": "{:g} to {:g}".format(*self.percentiles),
            "has_regions": self.has_regions and "looked for",
            "confidence_level": f"{self.confidence_level:g}",
            "clusters": self.clusters and f"{self.clusters} ({self.n_clusters:,})",
            "n_sampled": self._sampled_parts(),
        }
        del values["has_pair_search"]  # not an option of its own
        del values["has_given_edges"]  # likewise
        del values["n_clusters"]  # shown with the clusters
        values["why_not_trees"] = values.pop("why_not_trees")  # last, since the engine follows it
        return {
            _CAPTIONS.get(name, name): str(value)
            for name, value in values.items()
            if value is not None and value is not False
        }

    def _sampled_parts(self) -> str | None:
        if self.n_sampled is None:
            return None
        return (
            f"{self.n_sampled:,} rows gave the grids, the choice of pairs, the rules of regions, "
            "PDP, importance, strength and R². Effects, bands and observed means use every row."
        )


def _plain(option: Any) -> bool | int | float | str | None:
    """Keep a single value, and write anything else, such as a dict by feature, as text."""
    if isinstance(option, np.generic):
        option = option.item()
    return option if isinstance(option, bool | int | float | None) else str(option)


def _seed_or_kind(random_state: Any) -> int | str | None:
    if random_state is None:
        return None
    if isinstance(random_state, Integral):
        return int(random_state)
    return type(random_state).__name__
