"""Match the features of several reviews, and measure each against the baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hidimstat_ale._comparing.differences import (
    Difference,
    aligned,
    as_continuous,
    full_range,
    measure,
    read_at_grid,
    value_type,
)
from hidimstat_ale._results.effects import Curve, beyond_rounding
from hidimstat_ale._results.explanation_data import ExplanationData, relabelled
from hidimstat_ale._results.metadata import DisplayNames
from hidimstat_ale._results.wording import SCALES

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
    curves: dict[str, Curve]  # by model, those that can be aligned with the baseline's, aligned
    differences: dict[str, Difference]  # by model, but for the baseline

    @property
    def largest_gap(self) -> float:
        gaps = [each.effect_gap for each in self.differences.values()]
        return float(np.nan_to_num(gaps).max())

    @property
    def largest_shift(self) -> float:
        shifts = [each.data_shift for each in self.differences.values()]
        return float(np.nan_to_num(shifts).max())

    @property
    def has_shift(self) -> bool:
        return any(each.data_shift >= 0 for each in self.differences.values())

    @property
    def has_other_orders(self) -> bool:
        """Whether the path through the levels differs, which matters if the feature interacts."""
        base, *others = self.curves.values()
        if base.kind != "categorical" or not self.largest_gap or base.details.heterogeneity == 0:
            return False
        for other in others:
            places = pd.Index(base.grid, tupleize_cols=False).get_indexer(other.grid)
            steps = np.diff(places[places >= 0])
            if (steps > 0).any() and (steps < 0).any():  # the reverse order has the same steps
                return True
        return False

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
    features: tuple[ComparedFeature, ...]  # the largest gap first
    unmatched: tuple[Unmatched, ...]

    @property
    def baseline(self) -> str:
        return next(iter(self.reviews))

    @property
    def largest_importance(self) -> float:
        strongest = [review.curves[0] for review in self.reviews.values()]
        return max(beyond_rounding(curve.importance, curve) for curve in strongest)


def compare_reviews(reviews: Mapping[str, ExplanationData]) -> ComparisonData:
    """Compare each review with the first, which is the baseline."""
    _check_responses(reviews)
    reviews = _in_common_words(reviews)
    baseline = next(iter(reviews))
    curves = {
        model: {curve.feature: full_range(curve) for curve in review.curves}
        for model, review in reviews.items()
    }
    features = []
    for name in curves[baseline]:
        of_feature = {model: each[name] for model, each in curves.items() if name in each}
        if len(of_feature) > 1:
            features.append(_compare_feature(name, of_feature, reviews))
    if not features:
        raise ValueError(
            f"No other explanation has a feature of {baseline!r}, such as "
            f"{next(iter(curves[baseline]))!r}. Features are matched by their columns' names."
        )
    features.sort(key=lambda feature: -feature.largest_gap)
    return ComparisonData(reviews, tuple(features), _unmatched(curves, features))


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
    name: str, curves: dict[str, Curve], reviews: Mapping[str, ExplanationData]
) -> ComparedFeature:
    if any(value_type(curve) == "numbers" for curve in curves.values()):
        curves = {model: as_continuous(curve) for model, curve in curves.items()}
    baseline, *others = curves
    drawn = {baseline: _bare(curves[baseline])}
    differences = {}
    for model in others:
        pair = (reviews[baseline], reviews[model])
        differences[model] = measure(curves[baseline], curves[model], pair)
        if differences[model].obstacle is None:
            drawn[model] = aligned(_bare(curves[model]), differences[model])
    if drawn[baseline].kind == "categorical":
        drawn[baseline] = _emphasising_gaps(*drawn.values())
    return ComparedFeature(name, drawn, differences)


def _emphasising_gaps(base: Curve, *others: Curve) -> Curve:
    """Where not all levels fit, let a share of a gap count like a share of the effect."""
    centred = base.values - np.average(base.values, axis=0, weights=base.counts)
    distances = [np.nan_to_num(read_at_grid(other, base) - base.values) for other in others]
    emphasis = np.zeros(len(base.grid))
    for part in (centred, *distances):
        if (np.abs(part) > base.details.context.noise).any():
            squares = np.square(part).sum(axis=1)
            emphasis += squares / (base.counts @ squares)
    return replace(base, details=replace(base.details, emphasis=emphasis))


def _bare(curve: Curve) -> Curve:
    """Keep only the curve of all rows: no more of each model fits in a panel."""
    details = replace(curve.details, by=None, rules=(), observed=None, pdp_gap=None)
    return replace(curve, groups=None, regions=None, pdp=None, details=details)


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
    for review in reversed(list(reviews.values())):
        response = review.context.words.response or response
        features.update(review.context.words.features)
    return {
        model: relabelled(review, DisplayNames(review.context.words.model, response, features))
        for model, review in reviews.items()
    }
