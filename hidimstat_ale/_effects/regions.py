"""Regions: parts of the rows, told apart by other features, in which a curve differs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hidimstat_ale._data.columns import UNKNOWN, Column, as_list
from hidimstat_ale._data.features import Feature
from hidimstat_ale._dataset import Data
from hidimstat_ale._effects.curve import Subsets
from hidimstat_ale._results.metadata import Condition, Rule
from hidimstat_ale._text import exact_value, level_names
from hidimstat_ale._types import Array


class Branch(NamedTuple):
    """One side of a split. Left go the values up to a threshold, some levels, or else all."""

    feature: Feature
    threshold: Array | None = None  # (1,), as the user sees it
    levels: Array | None = None  # likewise
    missing_go_left: bool = False
    is_left: bool = True

    def holds(self, column: Column) -> Array:
        goes_left = np.ones(len(column.missing), dtype=bool)
        if self.levels is not None:
            goes_left = column.find(self.levels) != UNKNOWN
        elif self.threshold is not None and not column.missing.all():
            goes_left = column.values <= column.encode_edges(self.threshold)
        return np.where(column.missing, self.missing_go_left, goes_left) == self.is_left


Region = tuple[Branch, ...]


def divisions(data: Data, feature: Feature, regions: Sequence[Region]) -> list[Subsets]:
    """Mark the rows that get a curve of their own: first groups, then regions."""
    found = []
    if groups := data.groups_of(feature):
        found.append(Subsets(groups.codes, len(groups.labels)))
    if regions:
        columns = _columns(data, regions)
        codes = np.zeros(data.n_rows, dtype=np.int8)
        for code, region in enumerate(regions):
            codes[np.all([each.holds(columns[each.feature]) for each in region], axis=0)] = code
        found.append(Subsets(codes, len(regions)))
    return found


def write_rules(data: Data, regions: Sequence[Region]) -> tuple[Rule, ...]:
    """Give each region one condition for each feature that it depends on."""
    columns = {feature: _distinct(column) for feature, column in _columns(data, regions).items()}
    return tuple(
        tuple(
            _condition(columns[feature], [each for each in region if each.feature == feature])
            for feature in dict.fromkeys(branch.feature for branch in region)
        )
        for region in regions
    )


def _columns(data: Data, regions: Sequence[Region]) -> dict[Feature, Column]:
    features = {branch.feature for region in regions for branch in region}
    return {feature: data.column(feature) for feature in features}


def _distinct(column: Column) -> Column:
    """Keep a row for each value, in a reader's order, and then one that is missing if any is."""
    values = np.unique(column.values[~column.missing])
    values = np.append(values[column.natural_order(values)], column.values[column.missing][:1])
    missing = np.arange(len(values)) >= len(values) - column.missing.any()
    return replace(column, values=values, missing=missing)


def _condition(distinct: Column, branches: list[Branch]) -> Condition:
    """Describe the values that take all of these branches."""
    name = branches[0].feature.name
    holds = np.all([branch.holds(distinct) for branch in branches], axis=0)
    is_inside, or_missing = holds[~distinct.missing], bool(holds[distinct.missing].any())
    if is_inside.all() or not is_inside.any():
        return Condition(name, "is not missing" if is_inside.any() else "is missing")
    if is_inside.sum() > 1 and all(branch.levels is None for branch in branches):
        return Condition(name, _between(branches), or_missing=or_missing)

    may_negate = or_missing or not distinct.missing.any()  # or "not" would seem to include them
    listed, relations = np.flatnonzero(is_inside), ("=", "in")
    if distinct.nature == "ordinal" and len(listed) > 1 and (is_inside[0] or is_inside[-1]):
        listed, relations = (listed[-1:], ("<=", "")) if is_inside[0] else (listed[:1], (">=", ""))
    elif may_negate and len(listed) > max(3, len(is_inside) - len(listed)):
        listed, relations = np.flatnonzero(~is_inside), ("!=", "not in")
    labels = distinct.decode(distinct.values[~distinct.missing])
    names = _brief_names(labels)
    levels = tuple(zip(as_list(labels[listed]), (names[at] for at in listed), strict=True))
    return Condition(name, relations[len(listed) > 1], levels, or_missing)


def _between(branches: list[Branch]) -> str:
    cuts = [(each.threshold[0], each.is_left) for each in branches if each.threshold is not None]
    low = max((threshold for threshold, is_left in cuts if not is_left), default=None)
    high = min((threshold for threshold, is_left in cuts if is_left), default=None)
    if low is None:
        return f"<= {exact_value(high)}"
    if high is None:
        return f"> {exact_value(low)}"
    return f"in ({exact_value(low)}, {exact_value(high)}]"


def _brief_names(labels: Array) -> list[str]:
    """Write fractions with as few digits as tell them apart."""
    if labels.dtype.kind == "f" and (labels % 1).any():
        for digits in range(2, 7):
            short = [float(f"{label:.{digits}g}") for label in labels]
            rounded = np.where(np.abs(labels) < 10**digits, short, labels.round()).tolist()
            if len(set(rounded)) == len(labels):
                return level_names(rounded)
    return level_names(list(labels))
