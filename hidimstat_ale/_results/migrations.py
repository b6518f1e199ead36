"""Rewrite a saved document of one format version as the next. Each works on plain JSON."""

from collections.abc import Callable
from typing import Any

Document = dict[str, Any]


def _from_version_1(saved: Document) -> Document:
    """Type the settings, gather each effect's details, and mark what version 1 did not hold."""
    settings = _settings_from_1(dict(saved["settings"]))
    first = saved["curves"][0]
    context = {
        "scale": first["scale"],
        "noise": first["noise"],
        "link": None,
        "output_names": None,
        "is_weighted": settings["weight_type"] is not None,
        "uncertainty": settings["uncertainty"],
        "n_replicates": settings["n_bootstraps"],
        "response_range": None,
        "words": {"model": None, "response": None, "features": []},
    }
    return saved | {
        "context": context,
        "settings": settings,
        "totals": [],
        "offsets": [],
        "observed_overall": None,
        "observed_unused": [],
        "curves": [_curve_from_1(curve) for curve in saved["curves"]],
        "surfaces": [_surface_from_1(surface) for surface in saved["surfaces"]],
    }


def _settings_from_1(words: dict[str, str]) -> Document:
    def number_or_text(name: str) -> int | str | None:
        text = words.get(name)
        return int(text) if text is not None and text.isdecimal() else text

    return {
        "method": words["method"].replace("the function itself", "__call__"),
        "link": None,
        "feature_type": words["feature_type"],
        "grid_resolution": number_or_text("grid_resolution"),
        "has_grid_points": "grid_points" in words,
        "percentiles": [float(end) for end in words["percentiles"].split(" to ")],
        "min_bin_points": number_or_text("min_bin_points"),
        "centering": words["centering"],
        "weight_type": words.get("sample_weight"),
        "subsample": number_or_text("subsample"),
        "by": words.get("by"),
        "has_regions": False,
        "has_pair_search": False,
        "confidence_level": float(words["confidence_level"]),
        "band": words.get("band"),
        "uncertainty": words.get("uncertainty"),
        "n_bootstraps": number_or_text("n_bootstraps"),
        "clusters": None,
        "n_clusters": None,
        "random_state": number_or_text("random_state"),
        "why_not_trees": None,
        "n_partitions": None,
        "n_sampled": None,
    }


def _curve_from_1(curve: Document) -> Document:
    groups = curve["groups"]
    if groups is not None:
        groups = [[label, _curve_from_1(group)] for label, group in groups]
    details = {
        "margin": curve["margin"] | {"knots": None},
        "missing_bounds": curve["missing_bounds"],
        "pdp_gap": curve["pdp_gap"],
        "by": curve["by"],
        "rules": [],
        "reference": None,
        "mean_effect": None,
        "shape": None,
        "tail": None,
        "observed": None,
        "overall_p_value": None,
        "heterogeneity": None,
    }
    return curve | {"groups": groups, "regions": None, "p_value": None, "details": details}


def _surface_from_1(surface: Document) -> Document:
    margins = [margin | {"knots": None} for margin in surface["margins"]]
    return surface | {"lower": None, "upper": None, "details": {"margins": margins}}


# By the version that each reads.
MIGRATIONS: dict[int, Callable[[Document], Document]] = {1: _from_version_1}
