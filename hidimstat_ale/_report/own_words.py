"""Check the user's own words for features and levels."""

from collections.abc import Mapping
from typing import Any

from hidimstat_ale import _text
from hidimstat_ale._data.features import suggest
from hidimstat_ale._results.explanation_data import ExplanationData, named_columns

_MOST_LISTED = 8


def feature_words(features: Any, review: ExplanationData) -> dict[str, str]:
    """Add the user's words for features to those that the review has."""
    words = dict(review.context.words.features)
    if features is None:
        return words
    _check_dict("features", features, "words by column name, such as {'age': 'Age (years)'}")
    for name, text in features.items():
        _check_named(name, review)
        words[str(name)] = _checked_words(repr(name), text)
    return words


def level_words(levels: Any, review: ExplanationData) -> dict[str, Mapping[Any, str]]:
    """Add the user's words for levels to those that the review has."""
    words = dict(review.context.words.levels)
    if levels is None:
        return words
    _check_dict("levels", levels, "dicts by column name, such as {'sex': {'M': 'Men'}}")
    for name, by_level in levels.items():
        _check_named(name, review)
        _check_dict(f"levels[{name!r}]", by_level, "words by level, such as {'M': 'Men'}")
        known = _levels_of(name, review)
        own = dict(words.get(name, {}))
        for level, text in by_level.items():
            if known and level not in known:
                listed = _text.listed(_text.level_names(list(known)), _MOST_LISTED)
                raise ValueError(f"{name!r} has no level {level!r}. Its levels are {listed}.")
            own[known.get(level, level)] = _checked_words(f"{level!r} of {name!r}", text)
        shown = [own.get(level, str(level)) for level in known or own]
        for text in own.values():
            if shown.count(text) > 1:
                raise ValueError(f"Two levels of {name!r} would both be called {text!r}.")
        words[str(name)] = own
    return words


def _levels_of(name: str, review: ExplanationData) -> dict[Any, Any]:
    """Map a column's levels to themselves. One that is named only in rules has none on record."""
    levels: list[Any] = []
    for curve in review.curves + review.unlisted:
        if curve.feature == name and curve.kind == "categorical":
            levels += list(curve.grid)
        if curve.details.by == name:
            levels += list(curve.groups or ())
    for surface in review.surfaces:
        for feature, kind, grid in zip(surface.features, surface.kinds, surface.grids, strict=True):
            if feature == name and kind == "categorical":
                levels += list(grid)
    means = review.observed_unused.get(name)
    if means is not None and not means.are_bins:
        levels += list(means.values)
    if not levels and any(curve.feature == name for curve in review.curves):
        raise ValueError(f"{name!r} was explained as continuous, so it has no levels to name.")
    return {level: level for level in levels}


def _check_dict(name: str, value: Any, content: str) -> None:
    if not isinstance(value, Mapping):
        raise TypeError(f"{name} must be a dict of {content}, got {value!r:.60}.")


def _check_named(name: Any, review: ExplanationData) -> None:
    known = named_columns(review) + [column for tie in review.ties or () for column in tie.columns]
    if name not in known:
        raise ValueError(f"There is no feature {name!r}. {suggest(str(name), known)}")


def _checked_words(subject: str, text: Any) -> str:
    if not isinstance(text, str):
        raise TypeError(f"The words for {subject} must be a string, got {text!r:.60}.")
    if not text.strip():
        raise ValueError(f"The words for {subject} are blank.")
    return str(text)
