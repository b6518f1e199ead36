"""The fields of Settings are the one list of what is recorded and shown."""

from dataclasses import dataclass

import numpy as np

from hidimstat_ale import __version__
from hidimstat_ale._data.options import Options
from hidimstat_ale._results.settings import Settings

UNUSED = ["weight_type", "by", "clusters", "n_clusters", "why_not_trees", "n_partitions"]
FACTS = dict.fromkeys([*UNUSED, "n_sampled"]) | {"method": "__call__", "has_pair_search": True}


def test_options_are_kept_as_plain_values():
    options = Options(
        grid_resolution={"a": 4},
        subsample=np.int64(50),
        band="simultaneous",
        regions=True,
        random_state=0,
    )
    settings = Settings.of(options, **FACTS | {"clusters": "site", "n_clusters": 1200})
    assert type(settings.subsample) is int
    assert settings.describe() == {
        "method": "the function itself",
        "feature_type": "auto",
        "grid_resolution": "{'a': 4}",
        "percentiles": "5 to 95",
        "centering": "exact",
        "subsample": "50",
        "regions": "looked for",
        "version": __version__,
        "confidence_level": "0.95",
        "band": "simultaneous",
        "uncertainty": "data",
        "n_bootstraps": "500",
        "clusters": "site (1,200)",
        "random_state": "0",
    }


def test_without_a_band_its_options_are_unused():
    options = Options(confidence_level=0, random_state=np.random.default_rng(0))
    settings = Settings.of(options, **FACTS)
    assert (settings.band, settings.uncertainty, settings.n_bootstraps) == (None, None, None)
    assert settings.random_state == "Generator"


def test_a_new_field_takes_the_option_of_its_name():
    @dataclass(frozen=True, kw_only=True)
    class WithBatches(Settings):
        batch_size: int | None = None

    assert WithBatches.of(Options(batch_size=9), **FACTS).describe()["batch_size"] == "9"
