"""Give a review the user's own words."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from hidimstat_ale._results.details import Context, DisplayNames
from hidimstat_ale._results.effects import Curve
from hidimstat_ale._results.review import ExplanationData


def relabelled(review: ExplanationData, words: DisplayNames) -> ExplanationData:
    """Copy a review so that every effect in it, however deeply nested, has these words."""
    context = replace(review.context, words=words)
    curves = [_in_context(curve, context) for curve in review.curves]
    surfaces = [
        replace(surface, details=replace(surface.details, context=context))
        for surface in review.surfaces
    ]
    return replace(review, curves=tuple(curves), surfaces=tuple(surfaces))


def named_columns(review: ExplanationData) -> list[str]:
    """List the columns that a figure, a finding or the report may name."""
    names = [curve.feature for curve in review.curves]
    names += [name for surface in review.surfaces for name in surface.features]
    for curve in review.curves:
        names += [condition.feature for rule in curve.details.rules for condition in rule]
    names += [*review.skipped, *review.observed_unused]
    names += [name for name in (review.settings.by, review.settings.clusters) if name]
    return list(dict.fromkeys(names))


def _in_context(curve: Curve, context: Context) -> Curve:
    def each_of(parts: Mapping[Any, Curve] | None) -> dict[Any, Curve] | None:
        if parts is None:
            return None
        return {key: _in_context(part, context) for key, part in parts.items()}

    tail = curve.details.tail
    if tail is not None:
        tail = replace(tail, whole=_in_context(tail.whole, context))
    details = replace(curve.details, context=context, tail=tail)
    return replace(
        curve, groups=each_of(curve.groups), regions=each_of(curve.regions), details=details
    )
