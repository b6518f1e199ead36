"""Regions: parts of the rows, told apart by other features, in which a curve differs.

They are found in the stored local effects of a bounded sample, with no model calls, and written as
rules that a reader can apply to the data.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hidimstat_ale._compute.dataset import Dataset
from hidimstat_ale._compute.search import SearchRows
from hidimstat_ale._estimate.heterogeneity import Coarse, Variation
from hidimstat_ale._estimate.local import LocalEffects, Subsets
from hidimstat_ale._estimate.splits import Cut, Node, exact_cut
from hidimstat_ale._inputs.columns import Column
from hidimstat_ale._inputs.features import Feature
from hidimstat_ale._results.metadata import Condition, Rule
from hidimstat_ale._results.upgrading import _split_relation
from hidimstat_ale._results.wording import exact_value, level_names
from hidimstat_ale._types import Array

_DEPTH = 2
MOST_REGIONS = 2**_DEPTH
_LEAST_SHARE = 0.05
_LEAST_SHARE_OF_A_SAMPLE = 0.055  # over 3 standard errors more, so that all rows give 5%
_LEAST_ROWS = 30
_TRIALS_ALWAYS_MADE = 100 * 100  # curves times features
_VARIANCE_PER_TRIAL = 1e-8  # beyond those, the share that a curve's heterogeneity must reach
_VARIANCE_ALWAYS_SEARCHED = 0.05**2


class Branch(NamedTuple):
    """One side of one split."""

    feature: Feature
    cut: Cut
    is_left: bool

    def holds(self, values: Array, missing: Array) -> Array:
        return self.cut.goes_left(values, missing) == self.is_left


Region = tuple[Branch, ...]


@dataclass(frozen=True, eq=False)
class RegionGrower:
    """Grows a small tree for any feature of a job, on the same rows."""

    sample: SearchRows
    n_curves: int = 1  # that it will be asked about

    def grow(self, feature: Feature, effects: LocalEffects) -> tuple[Region, ...] | None:
        """List the leaves of a curve's tree: none if it has no split, None if not searched."""
        variation = self.sample.variation(effects)
        if variation is None:
            return ()
        if not self._is_worth_a_search(variation):
            return None
        others = dict(self._candidates)
        others.pop(feature, None)
        return self._search(variation, others)

    def _is_worth_a_search(self, variation: Variation) -> bool:
        """Every curve is tried on every feature, so a wide table has time only for some.

        Few curves can each hold more than a given share of the response's variance.
        """
        n_trials = self.n_curves * self._n_features
        if n_trials <= _TRIALS_ALWAYS_MADE:
            return True
        least = min(n_trials * _VARIANCE_PER_TRIAL, _VARIANCE_ALWAYS_SEARCHED)
        return variation.heterogeneity**2 >= least * self.sample.response_spread**2

    def _search(self, variation: Variation, others: Mapping[Feature, Coarse]) -> tuple[Region, ...]:
        sample = self.sample
        counts = np.where(variation.weights > 0, sample.drawn.counts, 0)
        sizes = np.column_stack([variation.weights / variation.weights.sum(), counts])
        least_share = _LEAST_SHARE if sample.has_all_rows else _LEAST_SHARE_OF_A_SAMPLE
        least_sizes = np.array([least_share, _LEAST_ROWS])
        root = Node.root(variation.steps, sizes, least_sizes, sample.drawn.first_half)
        leaves = self._leaves(root, (), others)
        return tuple(leaves) if len(leaves) > 1 else ()

    def _leaves(self, node: Node, path: Region, others: Mapping[Feature, Coarse]) -> list[Region]:
        choice = node.split(list(others.values())) if len(path) < _DEPTH else None
        if choice is None:
            return [path]
        feature = list(others)[choice.candidate]
        column = self.sample.column(feature)
        coarse = others[feature]
        goes_left = choice.goes_left[coarse.classes]
        ranked = self.sample.rank(feature, column)
        cut = exact_cut(node, ranked, goes_left, is_ordered=coarse.is_ordered)
        leaves = []
        for branch in Branch(feature, cut, is_left=True), Branch(feature, cut, is_left=False):
            child = node.child(branch.holds(column.values, column.missing))
            leaves += self._leaves(child, (*path, branch), others)
        return leaves

    @cached_property
    def _candidates(self) -> dict[Feature, Coarse]:
        """The features that have enough rows outside their commonest class to split on."""
        candidates = {}
        for feature, classes in self.sample.classes.items():
            masses = np.bincount(classes.fine.classes, self.sample.drawn.weights)
            if masses.max() <= (1 - _LEAST_SHARE) * masses.sum():
                candidates[feature] = classes.fine
        return candidates

    @cached_property
    def _n_features(self) -> int:
        return len(self.sample.data.used_features)


def locate_rows(data: Dataset, regions: tuple[Region, ...]) -> Subsets:
    """Find the region of each row."""
    features = {branch.feature for region in regions for branch in region}
    columns = {feature: data.column(feature) for feature in features}
    codes = np.zeros(data.n_rows, dtype=np.int8)
    for code, region in enumerate(regions):
        is_inside = np.ones(data.n_rows, dtype=bool)
        for branch in region:
            column = columns[branch.feature]
            is_inside &= branch.holds(column.values, column.missing)
        codes[is_inside] = code
    return Subsets(codes, len(regions))


def write_rules(data: Dataset, regions: tuple[Region, ...]) -> tuple[Rule, ...]:
    """Give each region one condition for each feature that it depends on."""
    features = {branch.feature for region in regions for branch in region}
    columns = {feature: data.column(feature) for feature in features}
    distinct = {feature: np.unique(each.values[~each.missing]) for feature, each in columns.items()}
    rules = []
    for region in regions:
        conditions = []
        for feature in dict.fromkeys(branch.feature for branch in region):
            branches = [branch for branch in region if branch.feature == feature]
            relation, _ = _relation(columns[feature], distinct[feature], branches)
            parts: dict[str, Any] = {"feature": feature.name, "relation": relation}
            _split_relation(
                parts,
                columns[feature].decode(distinct[feature][:1000]).tolist()
                if columns[feature].nature == "nominal"
                else [],
            )
            parts["levels"] = tuple(map(tuple, parts.get("levels", ())))
            conditions.append(Condition(**parts))
        rules.append(tuple(conditions))
    return tuple(rules)


def _relation(column: Column, distinct: Array, branches: list[Branch]) -> tuple[str, int]:
    """Describe the values that take all of these branches, and count the levels that this lists."""
    none_missing = np.zeros(len(distinct), dtype=bool)
    is_inside = np.all([branch.holds(distinct, none_missing) for branch in branches], axis=0)
    takes_missing = all(branch.cut.takes_missing == branch.is_left for branch in branches)
    if not is_inside.any():
        return "is missing", 0
    if is_inside.all():
        return "is not missing", 0
    has_missing, n_levels = column.missing.any(), 0
    if column.nature == "nominal":
        names = np.array(level_names(list(column.decode(distinct))), dtype=object)
        may_negate = takes_missing or not has_missing  # or "not" would seem to include them
        relation, n_levels = _among(names, is_inside, may_negate=may_negate)
    elif is_inside.sum() == 1:
        relation = f"= {_written(column, distinct[is_inside][0])}"
    else:
        relation = _between(column, branches)
    return f"{relation} or missing" if has_missing and takes_missing else relation, n_levels


def _among(names: Array, is_inside: Array, *, may_negate: bool) -> tuple[str, int]:
    listed, equals, among = names[is_inside], "=", "in"
    if may_negate and len(listed) > max(3, len(names) - len(listed)):
        listed, equals, among = names[~is_inside], "!=", "not in"
    if len(listed) == 1:
        return f"{equals} {listed[0]}", 0
    return f"{among} {{{', '.join(listed)}}}", len(listed)


def _between(column: Column, branches: list[Branch]) -> str:
    bounding = [branch for branch in branches if branch.cut.threshold is not None]
    low = max((branch.cut.threshold for branch in bounding if not branch.is_left), default=None)
    high = min((branch.cut.threshold for branch in bounding if branch.is_left), default=None)
    if low is None:
        return f"<= {_written(column, high)}"
    if high is None:
        return f"> {_written(column, low)}"
    return f"in ({_written(column, low)}, {_written(column, high)}]"


def _written(column: Column, value: Any) -> str:
    return exact_value(column.decode(np.array([value]))[0])
