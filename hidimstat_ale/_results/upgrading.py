"""Rewrite an older file as the current version, while it is still plain JSON."""

import re
from collections.abc import Iterator
from typing import Any

from hidimstat_ale._results.codecs import Decoder
from hidimstat_ale._text import level_names

Document = dict[str, Any]


def upgraded(saved: Document, version: int) -> Document:
    """Version 3 only added keys to version 2."""
    if version == 1:
        saved = _from_version_1(saved)
    if version <= 3:
        _from_version_3(saved)
        _mark_ties(saved)
    return saved


def _from_version_3(saved: Document) -> None:
    """Give the reason for no band one key, and hold a rule's levels as data."""
    context = saved["context"]
    folds = context.get("folds") or {}
    context["why_no_band"] = folds.get("why_no_band")
    if folds.get("n_straddling") and context["uncertainty"]:
        context["why_no_band"] = f"the folds split {folds['n_straddling']:,} of the clusters"
    if context.get("refits_resemble_model") is False:
        context["why_no_band"] = "the refits do not resemble the model"

    worded = context["words"].get("levels", [])
    levels = {feature: [level for level, _ in pairs] for feature, pairs in worded}
    for curve in saved["curves"]:
        if curve["kind"] == "categorical" and curve["grid"]["dtype"] == "object":
            levels[curve["feature"]] = curve["grid"]["values"]
    for curve in _with_tails(saved["curves"]):
        for rule in curve["details"]["rules"]:
            for condition in rule:
                _split_relation(condition, levels.get(condition["feature"], []))


def _mark_ties(saved: Document) -> None:
    """Put in the features' labels, and in aliases, what older files hold only in their ties."""
    readings = saved.get("layout", {}).get("readings", [])
    aliases = {column: name for name, reading in readings for column in reading["columns"]}
    partners: dict[str, dict[str, None]] = {}
    alone = []
    for tie in saved.get("ties") or []:
        names = list(dict.fromkeys(aliases.get(column, column) for column in tie["columns"]))
        if not tie["is_applied"]:
            alone += [*tie["columns"], *names]
            continue
        movers = {"shares": names, "derived": names[:-1]}.get(tie["kind"], names[:1])
        for mover in movers:
            moved = names[-1:] if tie["kind"] == "derived" else names
            partners.setdefault(mover, {}).update({each: None for each in moved if each != mover})
    saved["aliases"] = [list(pair) for pair in aliases.items()]
    saved["context"]["words"] |= {
        "moved_with": [[name, list(others)] for name, others in partners.items() if others],
        "moved_alone": list(dict.fromkeys(alone)),
    }


def _with_tails(curves: list[Document]) -> Iterator[Document]:
    for curve in curves:
        yield curve
        if tail := curve["details"]["tail"]:
            yield tail["whole"]


def _split_relation(condition: Document, saved_levels: list[Any]) -> None:
    """Take apart text such as "in {a, b} or missing". A level's own name may hold a comma."""
    text = condition["relation"].removesuffix(" or missing")
    condition |= {"relation": text, "or_missing": text != condition["relation"]}
    parts = re.fullmatch(r"(!?=) (.*)|((?:not )?in) \{(.*)\}", text, re.DOTALL)
    if parts is None:
        return
    decoded = [Decoder({}, {}).decode(level, Any) for level in saved_levels]
    known = dict(zip(level_names(decoded), saved_levels, strict=True))
    names = [parts[2]]
    if parts[3]:
        longest_first = [*map(re.escape, sorted(known, key=len, reverse=True)), ".+?"]
        names = re.findall(f"({'|'.join(longest_first)})(?:, |$)", parts[4], re.DOTALL)
    condition["relation"] = parts[1] or parts[3]
    condition["levels"] = [[known.get(name, name), name] for name in names]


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
        "tail": None,
        "observed": None,
        "overall_p_value": None,
        "heterogeneity": None,
    }
    return curve | {"groups": groups, "regions": None, "p_value": None, "details": details}


def _surface_from_1(surface: Document) -> Document:
    margins = [margin | {"knots": None} for margin in surface["margins"]]
    return surface | {"lower": None, "upper": None, "details": {"margins": margins}}
