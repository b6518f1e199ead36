"""Match the features of several reviews, and measure each against the baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hidimstat_ale._comparing.differences import Difference, comparable, measure
from hidimstat_ale._reading.names import SCALES
from hidimstat_ale._results.effects import Curve, beyond_rounding
from hidimstat_ale._results.explanation_data import ExplanationData, relabelled
from hidimstat_ale._results.metadata import DisplayNames
from hidimstat_ale._types import Array

_REMEDIES = {
    "responses": "Explain both with the same method=.",
    "links": "Explain both with the same link=.",
    "outputs": "Explain both with the same target=.",
    "classes": "Explain both with the same target=.",
    "names of outputs": "Both models must return the same columns.",
    "names for the response": "If it is one response, relabel() them alike.",
}


@dataclass(frozen=True, eq=False)
class ComparedFeature:
    """A feature that the baseline and at least one other review explain."""

    name: str
    curves: dict[str, Curve]  # by model, as the reviews hold them
    differences: dict[str, Difference]  # by model, but for the baseline

    @property
    def largest_gap(self) -> float:
        gaps = [each.effect_gap for each in self.differences.values()]
        return float(np.nan_to_num(gaps).max())

    @property
    def is_tied(self) -> bool:
        return any(each.doubt == "tied" for each in self.differences.values())

    @property
    def widest_output(self) -> int:
        """The output in which some model is furthest from the baseline."""
        known = [each.gaps for each in self.differences.values() if each.gaps is not None]
        return int(np.max(known, axis=0).argmax()) if known else 0


class Unmatched(NamedTuple):
    """A feature, or some levels of it, that one of a model and the baseline lacks."""

    model: str
    feature: str
    levels: tuple[Any, ...]  # empty if the feature itself is lacking
    only_in: str


@dataclass(frozen=True, eq=False)
class ComparisonData:
    """The data behind a ``Comparison``."""

    reviews: dict[str, ExplanationData]  # the baseline first; all in the same words
    features: tuple[ComparedFeature, ...]  # the largest gap first, and tied columns last
    unmatched: tuple[Unmatched, ...]
    moved_alone: dict[str, set[str]]  # by model, the tied columns that have a curve of their own

    @property
    def baseline(self) -> str:
        return next(iter(self.reviews))

    @property
    def words(self) -> DisplayNames:
        return self.reviews[self.baseline].context.words

    def drawn(self, feature: ComparedFeature) -> tuple[dict[str, Curve | None], dict[str, Array]]:
        """Give each model's curve, or None if it cannot be compared, and the others' shifts."""
        differences = feature.differences.items()
        shifts = {str(model): each.shift for model, each in differences if each.shift is not None}
        has_curve = {str(self.baseline), *shifts}
        curves = {
            str(model): feature.curves[model] if str(model) in has_curve else None
            for model in self.reviews
        }
        return curves, shifts

    @cached_property
    def largest_importance(self) -> float:
        """That of any review, but not of a tied column, whose curve may have any size."""
        importances = [
            beyond_rounding(curve.importance, curve)
            for model, review in self.reviews.items()
            for curve in review.curves
            if curve.feature not in self.moved_alone[model]
        ]
        return max(importances, default=0.0)


def compare_reviews(reviews: Mapping[str, ExplanationData]) -> ComparisonData:
    """Compare each review with the first, which is the baseline."""
    _check_responses(reviews)
    given, reviews = reviews, _in_common_words(reviews)
    baseline = next(iter(reviews))
    curves = {
        model: {curve.feature: curve for curve in review.curves}
        for model, review in reviews.items()
    }
    moved_alone = {model: _moved_alone(model, given) for model in given}
    features = []
    for name in curves[baseline]:
        of_feature = {model: each[name] for model, each in curves.items() if name in each}
        if len(of_feature) > 1:
            features.append(_compare_feature(name, of_feature, reviews, moved_alone))
    if not features:
        raise ValueError(
            f"No other explanation has a feature of {baseline!r}, such as "
            f"{next(iter(curves[baseline]))!r}. Features are matched by their columns' names."
        )
    features.sort(key=lambda feature: (feature.is_tied, -feature.largest_gap))
    return ComparisonData(reviews, tuple(features), _unmatched(curves, features), moved_alone)


def _moved_alone(model: str, reviews: Mapping[str, ExplanationData]) -> set[str]:
    """Find the features that a review moved alone, though it or another knows them to be tied."""
    review = reviews[model]
    explained = {curve.feature for curve in review.curves}
    kept = [set(tie.columns) for tie in review.ties or () if tie.is_applied]
    alone = review.moved_alone & explained
    for tie in (tie for each in reviews.values() for tie in each.ties or ()):
        columns = explained.intersection(tie.columns)
        is_idle = tie.feature in review.skipped  # so that what it fixes is free to move
        if len(columns) > 1 and not is_idle and not any(columns <= together for together in kept):
            alone |= columns
    for other in reviews.values():  # where it lists a feature that the other moved with this one
        for name in explained & other.context.words.moved_with.keys():
            left = set(other.context.words.moved_with[name]) - set(
                review.context.words.moved_with.get(name, ())
            )
            if left & explained and other.curve_of(name) in other.curves:
                alone.add(name)
    return alone


def _unmatched(
    curves: Mapping[str, Mapping[str, Curve]], features: Sequence[ComparedFeature]
) -> tuple[Unmatched, ...]:
    """List the features that one side lacks, and then the levels. ``curves`` is by model."""
    baseline, *others = curves
    unmatched = []
    for model in others:
        for owner, lacking in ((baseline, model), (model, baseline)):
            alone = [name for name in curves[owner] if name not in curves[lacking]]
            unmatched += [Unmatched(model, name, (), owner) for name in alone]
    for feature in features:
        for model, difference in feature.differences.items():
            sides = {baseline: difference.levels_lost, model: difference.levels_gained}
            for owner, levels in sides.items():
                if levels:
                    unmatched.append(Unmatched(model, feature.name, levels, owner))
    return tuple(unmatched)


def _compare_feature(
    name: str,
    saved: dict[str, Curve],
    reviews: Mapping[str, ExplanationData],
    moved_alone: Mapping[str, set[str]],
) -> ComparedFeature:
    curves = comparable(saved)
    baseline, *others = curves
    differences = {}
    for model in others:
        difference = measure(curves[baseline], curves[model], (reviews[baseline], reviews[model]))
        is_tied = name in moved_alone[baseline] or name in moved_alone[model]
        differences[model] = replace(difference, doubt="tied") if is_tied else difference
    return ComparedFeature(name, saved, differences)


def _check_responses(reviews: Mapping[str, ExplanationData]) -> None:
    """Refuse effects that are not in one unit. A name that was not given fits any."""
    first_with: dict[str, tuple[str, Any]] = {}
    for model, review in reviews.items():
        context = review.context
        traits = {
            "responses": SCALES[context.scale],
            "links": context.link or "no link",
            "outputs" if context.scale == "prediction" else "classes": review.curves[0].outputs,
            "names of outputs": context.output_names,
            "names for the response": context.words.response,
        }
        for trait, value in traits.items():
            if value is None:
                continue
            first, expected = first_with.setdefault(trait, (model, value))
            if value != expected:
                raise ValueError(
                    f"Cannot compare {first!r} with {model!r}: their {trait} differ, "
                    f"{expected!r} and {value!r}. {_REMEDIES[trait]}"
                )


def _in_common_words(reviews: Mapping[str, ExplanationData]) -> dict[str, ExplanationData]:
    """Use the baseline's words, and those of the others where it has none."""
    response = None
    features: dict[str, str] = {}
    levels: dict[str, dict[Any, str]] = {}
    for review in reversed(list(reviews.values())):
        response = review.context.words.response or response
        features.update(review.context.words.features)
        for feature, names in review.context.words.levels.items():
            levels.setdefault(feature, {}).update(names)
    # A label names what moved with a feature only if that is the same in all.
    first, *others = (review.context.words for review in reviews.values())
    partners = {
        name: own
        for name, own in first.moved_with.items()
        if all(each.moved_with.get(name) == own for each in others)
    }
    alone = {name for each in (first, *others) for name in each.moved_alone}
    common = DisplayNames(None, response, features, levels, partners, tuple(sorted(alone)))
    return {
        model: relabelled(review, replace(common, model=review.context.words.model))
        for model, review in reviews.items()
    }
