"""Regions: parts of the rows, told apart by other features, in which a curve differs."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hidimstat_ale._compute.sample import Sample
from hidimstat_ale._estimate.coarse import Coarse, coarsen
from hidimstat_ale._estimate.cuts import Cut, exact_cut
from hidimstat_ale._estimate.local import Subsets
from hidimstat_ale._estimate.splits import Node
from hidimstat_ale._estimate.steps import Variation
from hidimstat_ale._inputs.columns import Column
from hidimstat_ale._inputs.dataset import Dataset
from hidimstat_ale._inputs.features import Feature
from hidimstat_ale._types import Array, UnexplainableError

_DEPTH = 2
MOST_REGIONS = 2**_DEPTH
_LEAST_SHARE = 0.05
_LEAST_SHARE_OF_A_SAMPLE = 0.055  # over 3 standard errors more, so that all rows give 5%
_LEAST_ROWS = 30
_CLASSES_OF_NUMBERS = 32
_CLASSES_OF_LEVELS = 64


class Turn(NamedTuple):
    """One side of one split."""

    feature: Feature
    cut: Cut
    is_left: bool

    def holds(self, values: Array, missing: Array) -> Array:
        return self.cut.goes_left(values, missing) == self.is_left


Region = tuple[Turn, ...]


@dataclass(frozen=True, eq=False)
class RegionGrower:
    """Grows a small tree for any feature of a job, on the same sample."""

    sample: Sample

    def grow(self, feature: Feature, variation: Variation) -> tuple[Region, ...]:
        """List the tree's leaves; none if it has no split."""
        sample = self.sample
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
        for turn in Turn(feature, cut, is_left=True), Turn(feature, cut, is_left=False):
            child = node.child(turn.holds(column.values, column.missing))
            leaves += self._leaves(child, (*path, turn), others)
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
    features = {turn.feature for region in regions for turn in region}
    columns = {feature: data.column(feature) for feature in features}
    codes = np.zeros(data.n_rows, dtype=np.int8)
    for code, region in enumerate(regions):
        is_inside = np.ones(data.n_rows, dtype=bool)
        for turn in region:
            column = columns[turn.feature]
            is_inside &= turn.holds(column.values, column.missing)
        codes[is_inside] = code
    return Subsets(codes, len(regions))
