"""Find the ties of a table, kind by kind. Functions of one column and angles are found here."""

from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from hidimstat_ale._data.features import Feature
from hidimstat_ale._data.tables import Table
from hidimstat_ale._ties import relations
from hidimstat_ale._ties.dummies import find_dummies
from hidimstat_ale._ties.equations import Equations
from hidimstat_ale._ties.relations import FEWEST_ROWS, is_flag, is_quantity, varies
from hidimstat_ale._ties.sample import ROWS_TO_PROPOSE, Found, Sample
from hidimstat_ale._types import Array

MOST_COLUMNS = 2_000
_FIRST_NEIGHBOURS = 32
_ROUGHNESS = 0.4  # of a function along its source at most, where an unrelated column has 1
_SPIKY = 0.05  # of the rows at most, at which a function turns and turns back

Inputs = Mapping[Feature, set[int]]  # of each computed feature, the columns that it comes from


class Search:
    """Looks among some features of a table. Each kind of tie leaves fewer for the next."""

    def __init__(
        self,
        table: Table,
        features: Sequence[Feature],
        favoured: Collection[int],
        derived: Inputs | None = None,
    ) -> None:
        """Of two mutual functions, one in a ``favoured`` column is the source.

        The ``derived`` features follow nothing else, but others may follow them.
        """
        self._favoured, self._derived = favoured, derived or {}
        self._sample = sample = Sample(table, [*features, *self._derived])
        columns = [each for each in sample.columns if varies(sample.proposing[each])]
        self._numbers = [each for each in columns if is_quantity(sample.columns[each])]
        self._dummies = find_dummies(sample, [f for f in sample.columns if f not in self._derived])
        self._groups = {at: group for group in self._dummies for at in group.positions}
        for group in self._dummies:
            sample.add(group)
        self._features = list(dict.fromkeys(map(self._merged, columns)))

    def _merged(self, feature: Feature) -> Feature:
        return self._groups.get(feature.positions[0], feature)

    def ties(self, of: Feature | None = None) -> list[Found]:
        """Find all ties, or those ``of`` one feature. Dummies take part in functions as one."""
        own = of and self._merged(of)

        def is_wanted(features: Collection[Feature]) -> bool:
            return own is None or own in map(self._merged, features)

        found = [Found("dummies", (group,)) for group in self._dummies]
        if self._sample.table.n_rows >= FEWEST_ROWS and own in (None, *self._features):
            found += self._relations(own, Equations(self._sample, self._derived, is_wanted))
        return [tie for tie in found if is_wanted(tie.features)]

    def _relations(self, own: Feature | None, equations: Equations) -> list[Found]:
        if len(self._features) < 2:
            return []
        products = [tie for tie in equations.products(self._numbers) if self._is_new(tie)]
        computed = {tie.features[0]: tie.positions for tie in products} | dict(self._derived)
        angles = list(self._angles([f for f in self._features if f not in self._derived], own))
        proposed = self._propose_functions(self._features, own)
        for angle in angles:  # over seven weekdays, the sine happens to fix the cosine
            for wave in proposed.keys() & set(angle.features):
                proposed[wave] = [each for each in proposed[wave] if each not in angle.features]
        zero_flags = self._take_zero_flags(proposed, computed)
        results = {tie.features[0] for tie in [*products, *zero_flags]}
        terms = [f for f in self._numbers if f not in results and self._merged(f) == f]
        sums = list(filter(self._is_new, equations.sums(terms)))
        in_sums = {at for tie in sums if tie.kind != "function" for at in tie.positions}
        functions = self._functions(proposed, computed, in_sums.union(self._favoured))

        dependants = {each for tie in functions for each in tie.features[1:]}
        sums = [
            tie for tie in sums if tie.kind != "function" or dependants.isdisjoint(tie.features)
        ]
        angles = [tie for tie in angles if dependants.isdisjoint(tie.features)]
        formulas = [  # one source that carries all of a formula's columns keeps it true
            tie
            for tie in [*products, *zero_flags, *sums]
            if not any(tie.positions <= each.positions for each in functions)
        ]
        return [*functions, *angles, *formulas]

    def _is_new(self, tie: Found) -> bool:
        """Whether it is more than a declared formula, solved for one of that formula's sources."""
        result = tie.features[tie.kind == "function"].positions[0]
        return not any(result in self._derived.get(each, ()) for each in tie.features)

    # Functions of one column

    def _take_zero_flags(
        self, proposed: dict[Feature, list[Feature]], computed: Inputs
    ) -> list[Found]:
        """Take out flags that say whether a number is zero: either may be the other's source."""
        inputs = set().union(*computed.values())
        columns = self._sample.columns
        found: dict[Feature, Found] = {}
        for source, targets in proposed.items():
            if not is_quantity(columns[source]) or is_flag(columns[source]):
                continue
            for flag in [each for each in targets if is_flag(columns[each])]:
                numbers, marks = map(self._sample.confirming, (source, flag))
                agrees = ((numbers != 0) == marks)[~np.isnan(numbers + marks)]
                if agrees.all() or not agrees.any():
                    targets.remove(flag)
                    is_free = flag not in computed and flag.positions[0] not in inputs
                    if is_free and self._fixes(source, flag):
                        formula = "{0} != 0" if agrees.all() else "{0} == 0"
                        found.setdefault(flag, Found("derived", (flag, source), formula))
        return list(found.values())

    def _functions(
        self, proposed: dict[Feature, list[Feature]], computed: Inputs, favoured: set[int]
    ) -> list[Found]:
        def precedence(feature: Feature) -> tuple[int, ...]:
            values, first = self._sample.confirming(feature), feature.positions[0]
            is_named_after = any(each.name in feature.name for each in proposed[feature])
            return (
                feature in computed,
                first not in favoured or is_named_after,
                -len(pd.unique(values)),
                is_named_after,
                not relations.is_whole(values),
                first,
            )

        carried: dict[Feature, list[Feature]] = {}
        dependants: set[Feature] = set()

        def may_follow(target: Feature, source: Feature) -> bool:
            if target in self._derived:
                return False
            # A product can happen to fix its own factor, and so whatever that factor fixes.
            return source not in computed or not (
                target in dependants or computed[source].intersection(target.positions)
            )

        for source in sorted(proposed, key=precedence):
            if source in dependants:
                continue
            reached = [source]
            for each in reached:  # a function of a dependant follows too
                for target in proposed.get(each, []):
                    is_open = target not in reached and may_follow(target, each)
                    if is_open and self._fixes(each, target):
                        reached.append(target)
            for each in reached[1:]:
                reached += [further for further in carried.pop(each, []) if further not in reached]
            dependants.update(reached[1:])
            carried[source] = reached
        return [Found("function", tuple(tied)) for tied in carried.values() if len(tied) > 1]

    def _propose_functions(
        self, features: list[Feature], own: Feature | None
    ) -> dict[Feature, list[Feature]]:
        """List, by source, the features that change little between its neighbouring rows."""
        n_rows = self._sample.few.n_rows
        spaced = np.linspace(0, n_rows - 1, min(n_rows, ROWS_TO_PROPOSE)).astype(int)
        values = np.array([self._sample.proposing[each][spaced] for each in features])
        orders = np.argsort(values, axis=1)  # (features, rows), the missing last
        n_known = np.count_nonzero(~np.isnan(values), axis=1)
        ordered = np.take_along_axis(values, orders, axis=1)
        is_new = np.diff(ordered, axis=1, prepend=np.nan) != 0
        ranks = np.empty(values.shape, dtype=np.float32)
        places = np.maximum.accumulate(is_new * np.arange(values.shape[1]), axis=1)
        np.put_along_axis(ranks, orders, places, axis=1)
        ranks[np.isnan(values)] = np.nan
        # The mean distance of two rows' ranks, (features,).
        positions = np.arange(values.shape[1])
        signs = np.where(positions < n_known[:, None], 2 * positions + 1 - n_known[:, None], 0)
        by_chance = 2 * (signs * places).sum(axis=1) / np.maximum(n_known, 1) ** 2
        by_row = np.ascontiguousarray(ranks.T)

        proposed = {}
        every = np.flatnonzero(by_chance)
        only = every if own is None else every[every == features.index(own)]
        for at, source in enumerate(features):
            pairs = np.flatnonzero(~is_new[at, 1:])  # rows with equal values must agree
            is_ordered = self._sample.columns[source].nature != "nominal"
            has_repeats = len(pairs) >= n_known[at] / 2
            if is_ordered and not has_repeats:
                pairs = np.arange(n_known[at] - 1)
            targets = every[every != at] if own in (None, source) else only
            for some in pairs[:: max(1, len(pairs) // _FIRST_NEIGHBOURS)], pairs:
                if not len(targets):
                    break
                first, second = orders[at, some], orders[at, some + 1]
                total = _distances(by_row, first, second, targets)
                most = (0.02 if has_repeats else _ROUGHNESS) * len(some) * by_chance[targets]
                targets = targets[total <= most]
            if len(targets) and is_ordered and not has_repeats:  # as the channels of a spectrum
                along = by_row[np.ix_(orders[at, : n_known[at]], targets)]
                targets = targets[
                    relations.count_spikes(np.diff(along, axis=0)) <= _SPIKY * len(along)
                ]
            if len(pairs) and len(targets):
                proposed[source] = [features[target] for target in targets]
        return proposed

    def _fixes(self, source: Feature, target: Feature) -> bool:
        column = self._sample.columns[source]
        return relations.is_function(
            self._sample.confirming(source),
            self._sample.confirming(target),
            is_ordered=column.nature != "nominal" and column.labels is None,
            is_numeric=self._sample.columns[target].labels is None,
        )

    # Angles

    def _angles(self, features: list[Feature], own: Feature | None) -> Iterator[Found]:
        waves = [
            each
            for each in features
            if is_quantity(self._sample.columns[each])
            and _could_be_sine(self._sample.proposing[each])
        ]
        squares = (
            np.array([self._sample.proposing[each][:_FIRST_NEIGHBOURS] for each in waves]) ** 2
        )
        taken: set[Feature] = set()
        for at, first in enumerate(waves):
            is_off = np.abs(squares[at] + squares[:at] - 1) > 0.05
            for other in np.flatnonzero(~is_off.any(axis=1)):
                pair = (waves[other], first)
                is_wanted = own in (None, *pair) and taken.isdisjoint(pair)
                if is_wanted and relations.is_circle(*map(self._sample.every, pair)):
                    taken.update(pair)
                    is_reversed = "cos" in pair[0].name.lower() and "sin" in first.name.lower()
                    yield Found("angle", pair[::-1] if is_reversed else pair)


def _distances(by_row: Array, first: Array, second: Array, columns: Array) -> Array:
    """Sum the gaps between pairs of rows, in some columns. Missing entries add nothing."""
    if len(columns) > by_row.shape[1] // 4:  # whole rows are quicker to copy
        return np.fmax(np.abs(by_row[first] - by_row[second]), 0).sum(axis=0)[columns]
    gaps = by_row[first[:, None], columns] - by_row[second[:, None], columns]
    return np.fmax(np.abs(gaps), 0).sum(axis=0)


def _could_be_sine(values: Array) -> bool:
    return bool(np.fmax.reduce(np.abs(values)) <= 1.001) and len(pd.unique(values)) > 2
