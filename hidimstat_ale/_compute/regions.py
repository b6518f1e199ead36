"""Regions: parts of the rows, told apart by other features, in which a curve differs.

They are found in the stored local effects of a bounded sample, with no model calls, and written as
rules that a reader can apply to the data.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hidimstat_ale._compute.job import Job
from hidimstat_ale._estimate.distribution import RankedColumn
from hidimstat_ale._estimate.heterogeneity import Coarse, Variation, coarsen
from hidimstat_ale._estimate.local import LocalEffects, Subsets
from hidimstat_ale._estimate.splits import Cut, Node, exact_cut
from hidimstat_ale._inputs.columns import Column
from hidimstat_ale._inputs.dataset import Dataset
from hidimstat_ale._inputs.features import Feature
from hidimstat_ale._results.effects import overall
from hidimstat_ale._results.metadata import Condition, Rule
from hidimstat_ale._results.wording import level_names
from hidimstat_ale._types import Array, UnexplainableError

ROWS_TO_SEARCH = 20_000
_DEPTH = 2
MOST_REGIONS = 2**_DEPTH
_LEAST_SHARE = 0.05
_LEAST_SHARE_OF_A_SAMPLE = 0.055  # over 3 standard errors more, so that all rows give 5%
_LEAST_ROWS = 30
_CLASSES_OF_NUMBERS = 32
_CLASSES_OF_LEVELS = 64


class Branch(NamedTuple):
    """One side of one split."""

    feature: Feature
    cut: Cut
    is_left: bool

    def holds(self, values: Array, missing: Array) -> Array:
        return self.cut.goes_left(values, missing) == self.is_left


Region = tuple[Branch, ...]


class SearchRows:
    """The seeded rows, with their weights, in whose local effects interactions are looked for."""

    def __init__(self, job: Job, most_rows: int = ROWS_TO_SEARCH) -> None:
        self._job = job
        self.data = job.sample.data
        self.rows = job.sample_rows(most_rows)
        size = len(self.rows)
        self.has_all_rows = size == job.source.n_rows
        self.weights = np.ones(size) if self.data.weights is None else self.data.weights[self.rows]
        self.first_half = np.zeros(size, dtype=bool)
        self.first_half[job.options.sample_rows(size, size // 2)] = True

    def column(self, feature: Feature) -> Column:
        return self.data.column(feature).take(self.rows)

    def rank(self, column: Column) -> RankedColumn:
        return RankedColumn.of(column.values, column.missing, self.weights)

    def variation(self, effects: LocalEffects) -> Variation | None:
        """Give how local effects differ between the rows; None if only by rounding."""
        variation = Variation.of(effects.take(self.rows), self.weights)
        return variation if variation.steps.varies(overall(self._job.context.noise)) else None


@dataclass(frozen=True, eq=False)
class RegionGrower:
    """Grows a small tree for any feature of a job, on the same rows."""

    sample: SearchRows

    def grow(self, feature: Feature, effects: LocalEffects) -> tuple[Region, ...]:
        """List the tree's leaves; none if it has no split."""
        sample = self.sample
        variation = sample.variation(effects)
        if variation is None:
            return ()
        is_present = variation.weights > 0
        counts = variation.weights if sample.data.weights_are_counts else is_present
        sizes = np.column_stack([variation.weights / variation.weights.sum(), counts])
        least_share = _LEAST_SHARE if sample.has_all_rows else _LEAST_SHARE_OF_A_SAMPLE
        least_sizes = np.array([least_share, _LEAST_ROWS])
        root = Node.root(variation.steps, sizes, least_sizes, sample.first_half)
        others = {other: coarse for other, coarse in self._candidates.items() if other != feature}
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
        cut = exact_cut(node, self.sample.rank(column), goes_left, is_ordered=coarse.is_ordered)
        leaves = []
        for branch in Branch(feature, cut, is_left=True), Branch(feature, cut, is_left=False):
            child = node.child(branch.holds(column.values, column.missing))
            leaves += self._leaves(child, (*path, branch), others)
        return leaves

    @cached_property
    def _candidates(self) -> dict[Feature, Coarse]:
        """The features that have enough rows outside their commonest class to split on."""
        candidates = {}
        for feature in self.sample.data.used_features:
            try:
                coarse = self._coarsen(self.sample.column(feature))
            except UnexplainableError:
                continue
            masses = np.bincount(coarse.classes, self.sample.weights)
            if masses.max() <= (1 - _LEAST_SHARE) * masses.sum():
                candidates[feature] = coarse
        return candidates

    def _coarsen(self, column: Column) -> Coarse:
        is_ordered = column.nature != "nominal"
        most = _CLASSES_OF_NUMBERS if is_ordered else _CLASSES_OF_LEVELS
        return coarsen(self.sample.rank(column), most, is_ordered=is_ordered)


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
            relation, n_levels = _relation(columns[feature], distinct[feature], branches)
            conditions.append(Condition(feature.name, relation, n_levels))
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
    """Write a value with all of its digits, since rounding would move rows across the cut."""
    (label,) = column.decode(np.array([value]))
    if isinstance(label, np.floating):
        return str(label + 0).removesuffix(".0")  # adding 0 branches -0.0 into 0.0
    if isinstance(label, pd.Timestamp):  # with its time zone
        return str(label)
    return level_names([label])[0]
