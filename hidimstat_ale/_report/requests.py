"""Read what a user asks of a finished review: words to use, and directions to check."""

from collections.abc import Mapping
from typing import Any

from hidimstat_ale._inputs.features import suggest
from hidimstat_ale._results import wording
from hidimstat_ale._results.directions import SIGNS, DirectionCheck, check_direction
from hidimstat_ale._results.effects import Curve
from hidimstat_ale._results.explanation_data import ExplanationData, named_columns

_MOST_LISTED = 8


# Words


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
                listed = wording.listed(wording.level_names(list(known)), _MOST_LISTED)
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
    for curve in review.curves:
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


# Directions


def direction_checks(expected: Any, review: ExplanationData) -> list[DirectionCheck]:
    _check_dict("expected", expected, "directions by feature, such as {'income': 'decreasing'}")
    if not expected:
        raise ValueError("expected is empty. Name a feature, as in {'income': 'decreasing'}.")
    checks = []
    for name, wanted in expected.items():
        curve = _ordered_curve(name, review)
        for output, direction in _by_output(curve, wanted).items():
            if not isinstance(direction, str) or direction not in SIGNS:
                raise ValueError(
                    f"The direction of {name!r} must be 'increasing' or 'decreasing', "
                    f"got {direction!r:.60}."
                )
            checks.append(check_direction(review, curve, output, direction))
    return checks


def _ordered_curve(name: Any, review: ExplanationData) -> Curve:
    curves = {curve.feature: curve for curve in review.curves}
    if name not in curves:
        for tie in review.ties or ():
            if tie.is_applied and name in tie.columns and tie.feature not in (None, name):
                raise ValueError(
                    f"{name!r} has no direction of its own: it follows {tie.feature!r}."
                )
        if name in review.skipped:
            raise ValueError(f"{name!r} was skipped: {review.skipped[name]}.")
        raise ValueError(f"There is no curve for {name!r}. {suggest(str(name), list(curves))}")
    if not curves[name].details.margin.is_ordered:
        raise ValueError(
            f"The levels of {name!r} have no order, so it has no direction. Give them one with "
            f"explain(grid_points={{{name!r}: [lowest, ..., highest]}}), or an ordered category."
        )
    return curves[name]


def _by_output(curve: Curve, wanted: Any) -> dict[int, Any]:
    """Give the direction by each output's position. A single one is for all outputs."""
    context = curve.details.context
    labels = context.output_names or curve.outputs
    listed = wording.listed(list(map(repr, labels)), _MOST_LISTED)
    if not isinstance(wanted, Mapping):
        if len(labels) > 1 and context.scale != "prediction":
            raise ValueError(
                f"The model has the classes {listed}, and one gains what another loses. Say which "
                f"you mean, as in {{{curve.feature!r}: {{{labels[-1]!r}: 'increasing'}}}}."
            )
        return dict.fromkeys(range(len(labels)), wanted)
    if not wanted:
        raise ValueError(f"No direction is given for {curve.feature!r}.")
    positions = {label: at for each in (curve.outputs, labels) for at, label in enumerate(each)}
    for label in wanted:
        if label not in positions:
            raise ValueError(f"There is no output {label!r}. The outputs are {listed}.")
    return {positions[label]: direction for label, direction in wanted.items()}
