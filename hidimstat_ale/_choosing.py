"""Choose the features and pairs of a whole model, so that each effect is listed once."""

import warnings
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from hidimstat_ale._compute import (
    check_options_by_feature,
)
from hidimstat_ale._data.distribution import distribution
from hidimstat_ale._data.features import Feature
from hidimstat_ale._data.options import is_sequence
from hidimstat_ale._dataset import Data
from hidimstat_ale._effects.axis import Axis, make_axis
from hidimstat_ale._effects.levels import is_identifier
from hidimstat_ale._model import fitted_schema
from hidimstat_ale._model.model import Model
from hidimstat_ale._types import Array, UnexplainableError

Features = tuple[Feature, ...]
_ROWS_TO_PROBE = 2_000
_OBJECTIONS = (AssertionError, LookupError, ValueError)  # to the values in a row


class Chosen(NamedTuple):
    """The features to explain."""

    axes: list[Axis]
    skipped: dict[str, str]
    unlisted: list[Feature]  # those whose effect the others hold already


def list_features(data: Data, features: Any) -> list[Feature]:
    index = data.index
    keys = index.listed(features)
    if len(keys) >= max(data.n_rows, len(index.column_names) + 1):
        raise ValueError(  # class labels would pass for positions
            f"features has {len(keys):,} entries, but X has {len(index.features)} "
            "features. If that is the target, leave it out: call explain(X)."
        )
    return list(dict.fromkeys(map(index.find, keys)))


def without_idle_carriers(models: Sequence[Model], data: Data) -> Data:
    """Let no effect be listed under a feature that the model responds to only through others."""
    rows = data.options.draw_rows(data.n_rows, min(_ROWS_TO_PROBE, data.batch_size))

    def answers(positions: Iterable[int]) -> list[Array]:
        """Ask the models about the rows, with these columns taken from the next row."""
        taken = [data.taken[at] for at in positions if at in data.taken]
        batch = {at: data.inputs.entries(at, np.roll(rows, 1)) for at in taken}
        return [
            each.settled(data.inputs.batch(rows, batch), data.options.target)[1] for each in models
        ]

    @cache
    def responds(positions: frozenset[int]) -> bool:
        try:
            with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
                return not np.array_equal(answers(positions), answers(()))
        except _OBJECTIONS:  # these rows break the ties, and a model that objects has read them
            return True

    while data.ties is not None:
        idle = [
            feature
            for feature, sources, followers in data.ties.carriers()
            if not responds(frozenset(sources)) and responds(frozenset(followers))
        ]
        if not idle:
            break
        data = data.with_ties(data.ties.without(idle))
    return data


def choose_features(
    model: Model, data: Data, named: list[Feature] | None, pairs: Sequence[Features]
) -> Chosen:
    """Make an axis for each feature that is named, or else for each that can have one."""
    features = all_features(model, data) if named is None else named
    check_options_by_feature(data.options, features, pairs)
    assert data.ties is not None
    data.ties.warn_of_broken([*features, *(each for pair in pairs for each in pair)])
    unlisted = list(data.index.followers) if named is None else _held_by_others(data, named)
    axes, skipped = [], {}
    for feature in (each for each in features if each not in unlisted):
        try:
            if named is None:
                refuse_identifier(data, feature)
            axes.append(make_axis(data, feature))
        except UnexplainableError as error:
            if named is not None:
                raise
            skipped[feature.name] = error.reason
    if not axes:
        reasons = "".join(f" {name!r}: {why}." for name, why in list(skipped.items())[:5])
        raise ValueError(f"There are no features to explain.{reasons}")
    skipped |= {each.name: data.index.followers[each] for each in unlisted}
    if named is None:
        accounted_for = data.roles.union(features)
        unread = [each for each in data.index.features if each not in accounted_for]
        skipped |= {each.name: "the model leaves this column out" for each in unread}
        unlisted += unread
    for feature in [*(axis.feature for axis in axes), *unlisted]:
        if feature.is_found:
            parts = [data.index.column_names[at] for at in feature.positions]
            skipped |= dict.fromkeys(parts, f"it is part of {feature.name!r}")
    return Chosen(axes, skipped, [each for each in unlisted if each not in data.index.aliases])


def _held_by_others(data: Data, features: Sequence[Feature]) -> list[Feature]:
    """Find the followers whose effect is already in the curve of another of these features."""
    followers = [each for each in features if each in data.index.followers]
    if not followers:
        return []
    changed = {
        at for each in features if each not in followers for at in data.rules.changed_by(each)
    }
    held = []
    for feature in sorted(followers, key=data.rules.finer.__contains__):
        own = data.rules.changed_by(feature)
        if feature.positions[0] in changed:
            held.append(feature)
        else:
            changed.update(own)
    return held


def all_features(model: Model, data: Data) -> list[Feature]:
    """Leave out what the model is given but does not read, and a mere target, weight or cluster."""
    ignored = fitted_schema.ignored_columns(model.estimator, data.inputs)

    def is_left_out(feature: Feature) -> bool:
        inputs = data.changed_inputs(feature)
        return ignored.issuperset(inputs) if inputs else feature in data.roles

    return [feature for feature in data.index.features if not is_left_out(feature)]


def refuse_identifier(data: Data, feature: Feature) -> None:
    column = data.column(feature)
    if column.nature == "nominal" and data.changed_inputs(feature):
        values = distribution(column, data.weights)
        if is_identifier(values):
            reason = f"it is like an identifier: {len(values):,} values in {values.total:,.0f} rows"
            raise UnexplainableError(feature.name, reason)


def find_pairs(data: Data, interactions: Any, option: str) -> list[Features] | None:
    """Find the user's pairs, each once; None if we are to choose."""
    if isinstance(interactions, str) and interactions == "auto":
        return None
    listed = [] if interactions is None else interactions
    if not (is_sequence(listed) and all(is_sequence(pair) and len(pair) == 2 for pair in listed)):
        raise ValueError(
            f"{option} must be 'auto', None or a list of pairs such as [('age', 'income')], "
            f"got {interactions!r}."
        )
    pairs = map(data.index.find_request, listed)
    return list({frozenset(pair): pair for pair in pairs}.values())
