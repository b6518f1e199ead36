"""What a comparison found: first as facts, and then in sentences that are made of them alone."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from hidimstat_ale._comparing.differences import Difference
from hidimstat_ale._comparing.shared_features import ComparedFeature, ComparisonData
from hidimstat_ale._results import wording
from hidimstat_ale._results.effects import beyond_rounding, overall

GAP_MATTERS = 0.05  # as a share of the greatest importance in any of the reviews
SHIFT_MATTERS = 0.1
_MISSING_MATTERS = 0.05  # a change in the share of missing values
_MOST_NAMED = 3  # features, or levels, in one sentence
_MOST_MODELS = 4
_MOST_SENTENCES = 12  # about one feature each
_NOT_TAKEN = "the model was not fitted on it"  # every other reason to skip lies in the data


class Fact(NamedTuple):
    """One way in which a feature of one model differs from the baseline's."""

    kind: str  # a key of _WORDINGS
    model: str
    feature: str
    size: float = 0.0  # it ranks facts of one kind
    detail: str = ""  # as it is printed, in brackets


class Statement(NamedTuple):
    """A sentence of the report."""

    kind: str
    message: str
    features: Sequence[str] = ()  # those that it names
    facts: Sequence[Fact] = ()


class _Wording(NamedTuple):
    """How a kind of fact is told. A list of features, or of models, follows."""

    title: str
    of_pair: str
    of_feature: str


_WORDINGS = {
    "gap": _Wording(
        "effects",
        "Beside a greatest importance of {largest}, the curves of {both} differ most for",
        "the curve differs in",
    ),
    "missing gap": _Wording(
        "effects",
        "Between {both}, the effect of a missing value differs for",
        "the effect of a missing value differs in",
    ),
    "shift": _Wording("data", "The data of {both} differ most in", "the data have shifted in"),
    "missing share": _Wording(
        "data",
        "The data of {both} differ in the share of missing values of",
        "the share of missing values differs in",
    ),
    "order": _Wording(
        "order",
        "{both} step through the levels in other orders, which alone can make a gap, for",
        "the levels come in other orders, which alone can make a gap, in",
    ),
    "obstacle": _Wording(
        "no overlap",
        "The curves of {both} cannot be compared for",
        "the curves cannot be compared in",
    ),
    "tail": _Wording(
        "tail",
        "One of {both} has much of its effect beyond the range that the gap covers, for",
        "much of one curve's effect lies beyond the range that the gap covers in",
    ),
    "feature lost": _Wording(
        "unmatched", "Explained in {baseline} but not in {model}:", "it has no curve in"
    ),
    "levels lost": _Wording(
        "unmatched", "In the data of {baseline} but not of {model}:", "values are absent from"
    ),
    "feature gained": _Wording(
        "unmatched", "Explained in {model} but not in {baseline}:", "it has a curve only in"
    ),
    "levels gained": _Wording(
        "unmatched", "In the data of {model} but not of {baseline}:", "there are new values in"
    ),
}


def statements(comparison: ComparisonData) -> list[Statement]:
    """Say what differs: a sentence for each kind of fact, or among several models each feature."""
    dead = list(_dead_features(comparison))
    facts = [*_measured(comparison), *_unmatched(comparison)]
    kinds = list(_WORDINGS)
    facts.sort(key=lambda fact: (kinds.index(fact.kind), -fact.size))
    tell = _by_kind if len(comparison.reviews) == 2 else _by_feature
    return [
        *dead,
        *_on_ties(comparison),
        *_curves_alike(comparison, facts),
        *tell(comparison, facts),
        *_on_grids(comparison, facts),
        *([] if dead else _data_alike(comparison, facts)),
    ]


def level_listing(
    comparison: ComparisonData, feature: str, levels: Sequence[Any], most: int
) -> str:
    named = [comparison.words.level(feature, level) for level in levels]
    return wording.listed(wording.level_names(named), most)


# Facts


def _pairs(comparison: ComparisonData) -> Iterator[tuple[ComparedFeature, str, Difference]]:
    for feature in comparison.features:
        for model, difference in feature.differences.items():
            yield feature, model, difference


def _measured(comparison: ComparisonData) -> Iterator[Fact]:
    least = GAP_MATTERS * comparison.largest_importance
    for feature, model, each in _pairs(comparison):
        name = feature.name
        before, after = each.missing_shares
        if each.data_shift > SHIFT_MATTERS:
            yield Fact("shift", model, name, each.data_shift, wording.two_decimals(each.data_shift))
        if abs(after - before) > _MISSING_MATTERS:
            detail = f"{wording.percent(after)} against {wording.percent(before)}"
            yield Fact("missing share", model, name, abs(after - before), detail)
        if each.obstacle is not None:
            yield Fact("obstacle", model, name)
        if each.obstacle is not None or each.is_tied:
            continue
        if each.effect_gap > max(least, each.roughness):
            yield Fact("gap", model, name, each.effect_gap, wording.number(each.effect_gap))
            if each.has_other_order:
                yield Fact("order", model, name, each.effect_gap)
        # As a root mean square over all rows, like the gap between the curves.
        over_rows = each.missing_gap * math.sqrt(max(before, after))
        if over_rows > least:
            detail = f"by {wording.number(each.missing_gap)}"
            yield Fact("missing gap", model, name, over_rows, detail)
        pair = (feature.curves[comparison.baseline], feature.curves[model])
        if each.misses_tail and any(overall(curve.importance) > least for curve in pair):
            yield Fact("tail", model, name)


def _unmatched(comparison: ComparisonData) -> Iterator[Fact]:
    for entry in comparison.unmatched:
        way = "gained" if entry.only_in == entry.model else "lost"
        owner = comparison.reviews[entry.only_in]
        if entry.levels:
            detail = level_listing(comparison, entry.feature, entry.levels, _MOST_NAMED)
            yield Fact(f"levels {way}", entry.model, entry.feature, len(entry.levels), detail)
        elif entry.feature in comparison.moved_alone[entry.only_in]:
            yield Fact(f"feature {way}", entry.model, entry.feature, detail="a tied column")
        elif _why_dead(comparison, entry.lacking(comparison.baseline), entry.feature) is None:
            curve = next(each for each in owner.curves if each.feature == entry.feature)
            size = beyond_rounding(curve.importance, curve)
            detail = f"importance {wording.number(size)}"
            yield Fact(f"feature {way}", entry.model, entry.feature, size, detail)


# Sentences about what differs


def _by_kind(comparison: ComparisonData, facts: Sequence[Fact]) -> Iterator[Statement]:
    baseline, model = comparison.reviews
    for kind, words in _WORDINGS.items():
        if found := [fact for fact in facts if fact.kind == kind]:
            start = words.of_pair.format(
                baseline=baseline,
                model=model,
                both=f"{model} and {baseline}",
                largest=wording.number(comparison.largest_importance),
            )
            names = [_with_detail(comparison.words.feature(each.feature), each) for each in found]
            message = f"{start} {wording.listed(names, _MOST_NAMED)}."
            yield Statement(
                words.title, message, [each.feature for each in found[:_MOST_NAMED]], found
            )


def _by_feature(comparison: ComparisonData, facts: Sequence[Fact]) -> Iterator[Statement]:
    features = list(dict.fromkeys(fact.feature for fact in facts))
    for feature in features[:_MOST_SENTENCES]:
        own = [fact for fact in facts if fact.feature == feature]
        clauses = []
        for kind, words in _WORDINGS.items():
            if found := [fact for fact in own if fact.kind == kind]:
                clauses.append(f"{words.of_feature} {_models_with_details(found)}")
        name = comparison.words.feature(feature)
        message = f"{name}, against {comparison.baseline}: {'; '.join(clauses)}."
        yield Statement(_WORDINGS[own[0].kind].title, message, [feature], own)
    if rest := features[_MOST_SENTENCES:]:
        message = f"There are differences in {_feature_listing(comparison, rest)} too."
        yield Statement("more", message, rest[:_MOST_NAMED])


def _models_with_details(facts: Sequence[Fact]) -> str:
    """List the models. A detail that all of them share is said once."""
    if len({fact.detail for fact in facts}) == 1:
        return _with_detail(_model_listing([fact.model for fact in facts]), facts[0])
    return _model_listing([_with_detail(str(fact.model), fact) for fact in facts])


def _with_detail(name: str, fact: Fact) -> str:
    return f"{name} ({fact.detail})" if fact.detail else name


def _model_listing(models: Sequence[str]) -> str:
    return wording.listed(list(map(str, models)), _MOST_MODELS)


def _feature_listing(comparison: ComparisonData, features: Sequence[str]) -> str:
    return wording.listed([comparison.words.feature(name) for name in features], _MOST_NAMED)


# Sentences about what could not be measured


def _why_dead(comparison: ComparisonData, model: str, feature: str) -> str | None:
    """Give what is wrong with a column that a model takes, and that has no curve."""
    reason = comparison.reviews[model].skipped.get(feature)
    return None if reason == _NOT_TAKEN else reason


def _dead_features(comparison: ComparisonData) -> Iterator[Statement]:
    """Name the features that have a curve in one data set, and can have none in another."""
    alive: dict[str, list[str]] = {}
    for model, review in comparison.reviews.items():
        for curve in review.curves:
            alive.setdefault(curve.feature, []).append(model)
    for feature, models in alive.items():
        by_reason: dict[str, list[str]] = {}
        for model in comparison.reviews:
            if reason := _why_dead(comparison, model, feature):
                by_reason.setdefault(reason, []).append(model)
        if by_reason:
            places = [f"in {_model_listing(each)}, where {why}" for why, each in by_reason.items()]
            message = (
                f"{comparison.words.feature(feature)} has no curve {', or '.join(places)}. "
                f"It has one in {_model_listing(models)}."
            )
            yield Statement("data", message, [feature])


def _on_ties(comparison: ComparisonData) -> Iterator[Statement]:
    by_columns: dict[tuple[str, ...], list[str]] = {}
    for model, names in comparison.moved_alone.items():
        if names:
            by_columns.setdefault(tuple(sorted(names)), []).append(model)
    for columns, models in by_columns.items():
        message = (
            f"In {_model_listing(models)}, tied columns were moved alone: "
            f"{_feature_listing(comparison, columns)}. Their curves rest on rows that cannot "
            "exist, so a gap there says nothing of real predictions."
        )
        ties = [tie for review in comparison.reviews.values() for tie in review.ties or ()]
        remedies = [tie.remedy for tie in ties if tie.remedy and set(tie.columns) & set(columns)]
        if remedies:
            message += f" Explain again with {wording.listed(list(dict.fromkeys(remedies)), 2)}."
        yield Statement("tied", message, columns[:_MOST_NAMED])


def _on_grids(comparison: ComparisonData, facts: Sequence[Fact]) -> Iterator[Statement]:
    """Say where the grids may have made a gap, and how to rule that out."""
    least = GAP_MATTERS * comparison.largest_importance
    remedy = f"To tell, pass the explanation of {comparison.baseline} as grid_points."
    called_out = {(fact.feature, fact.model) for fact in facts if fact.kind == "gap"}
    within: set[str] = set()
    unknown: dict[str, None] = {}  # a set that keeps its order
    for feature, model, each in _pairs(comparison):
        if least < each.effect_gap <= each.roughness and not each.is_tied:
            within.add(feature.name)
        if (feature.name, model) in called_out and not each.is_roughness_known:
            unknown[feature.name] = None
    if within:
        message = (
            f"For {wording.counted(len(within), 'feature')}, a gap is within the roughness of the "
            f"two curves, so their different grids alone could make it. {remedy}"
        )
        yield Statement("grids", message)
    if unknown:
        message = (
            "An older file does not hold the roughness of its curves, so different grids may "
            f"make some of the gap for {_feature_listing(comparison, list(unknown))}. {remedy}"
        )
        yield Statement("grids", message, list(unknown)[:_MOST_NAMED])


# Sentences about what does not differ


def _everyone(comparison: ComparisonData) -> str:
    baseline, *others = comparison.reviews
    if len(others) == 1:
        return f"{others[0]} and {baseline}"
    return f"{baseline} and each of the {len(others)} others"


def _curves_alike(comparison: ComparisonData, facts: Sequence[Fact]) -> Iterator[Statement]:
    measured = [each for _, _, each in _pairs(comparison) if each.obstacle is None]
    gaps = [each.effect_gap for each in measured if not each.is_tied]
    if not gaps or any(fact.kind == "gap" for fact in facts):
        return
    subject = f"curves of {_everyone(comparison)}"
    if len(gaps) < len(measured):
        subject = f"other {subject}"
    limit = f"{GAP_MATTERS:.0%} of the greatest importance"
    message = f"The {subject} are alike where they overlap: no gap exceeds {limit}."
    if max(gaps) > GAP_MATTERS * comparison.largest_importance:
        message = f"No gap between the {subject} exceeds both {limit} and their roughness."
    yield Statement("effects", message)


def _data_alike(comparison: ComparisonData, facts: Sequence[Fact]) -> Iterator[Statement]:
    shifts = [each.data_shift for _, _, each in _pairs(comparison)]
    differ = any(fact.kind in ("shift", "missing share") for fact in facts)
    if differ or any(map(math.isnan, shifts)):  # a column has changed its type
        return
    has_others = any(not entry.levels for entry in comparison.unmatched)
    scope = "in the features that they share" if has_others else "feature by feature"
    message = (
        f"The data of {_everyone(comparison)} are alike, {scope}: "
        f"the largest shift is {wording.two_decimals(max(shifts))}."
    )
    yield Statement("data", message)
