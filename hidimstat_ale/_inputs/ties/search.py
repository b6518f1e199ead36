"""Find the ties of a table: a small sample proposes, and more rows confirm."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from os.path import commonprefix
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import cho_solve, cholesky

from hidimstat_ale._inputs.columns import Column
from hidimstat_ale._inputs.features import Feature, read_feature
from hidimstat_ale._inputs.tables import Table
from hidimstat_ale._inputs.ties import relations
from hidimstat_ale._inputs.ties.relations import FEWEST_ROWS, Linear, as_numbers, is_quantity
from hidimstat_ale._types import Array

MOST_COLUMNS = 2_000
_ROWS_TO_PROPOSE = 400  # and one more for each column, which linear relations need
_ROWS_TO_CONFIRM = 10_000
_FIRST_NEIGHBOURS = 32
_ROUGHNESS = 0.4  # of a function along its source at most, where an unrelated column has 1
_LEFT_OVER = 0.06  # of a column's SD, by a linear relation that is worth confirming
_SEPARATOR = re.compile(r"\[T\.|[_.=:\s\[-]")
_WORDS_OF_FLAGS = {"is", "has", "had", "was", "flag", "x", "f", "col", "feature", "var"}
_RARE = 0.05  # of the rows, that all flags of a prefix mark
_LEAST_MEETINGS = 5  # that independent flags would have had


class Found(NamedTuple):
    """A tie in the data."""

    kind: str  # as in a Tie
    features: tuple[Feature, ...]  # a function's source first; a linear relation's total first
    linear: Linear | None = None  # the total from the others


class Search:
    """Looks among some features of a table. Each kind of tie leaves fewer for the next."""

    def __init__(
        self, table: Table, features: Sequence[Feature], favoured: Collection[int]
    ) -> None:
        """Of two mutual functions, one in a ``favoured`` column is the source."""
        self._table = table
        self._favoured = favoured
        order = np.random.default_rng(0).choice(
            table.n_rows, min(table.n_rows, _ROWS_TO_CONFIRM), replace=False
        )
        self._rows = np.sort(order)
        self._few = table.take(np.sort(order[: _ROWS_TO_PROPOSE + len(features)]))
        self._sample: dict[Feature, Column] = {}
        self._numbers: dict[Feature, Array] = {}
        for feature in features:
            with suppress(ValueError):  # which is raised again if the feature is asked for
                self._sample[feature] = read_feature(self._few, feature)
        self._proposing = {feature: as_numbers(each) for feature, each in self._sample.items()}

    def ties(self, of: Feature | None = None) -> list[Found]:
        """Find all ties, or those ``of`` one feature. Dummies take part in others as one."""
        found = [Found("dummies", (group,)) for group in self._dummies]
        merged = {at: group for group in self._dummies for at in group.positions}
        features = list(dict.fromkeys(merged.get(each.positions[0], each) for each in self._sample))
        features = [each for each in features if _varies(self._proposing[each])]
        own = of and merged.get(of.positions[0], of)
        if own is None or own in features:
            angles = list(self._angles(features, own))
            functions = self._functions(features, own, angles)
            dependants = {each for tie in functions for each in tie.features[1:]}
            free = [f for f in features if f not in dependants and is_quantity(self._sample[f])]
            angles = [tie for tie in angles if dependants.isdisjoint(tie.features)]
            found += [*functions, *angles, *self._linear(free, own)]
        return [tie for tie in found if own is None or own in tie.features]

    def _confirming(self, feature: Feature) -> Array:
        if feature not in self._numbers:
            self._numbers[feature] = np.full(len(self._rows), np.nan)
            with suppress(ValueError):
                self._numbers[feature] = as_numbers(read_feature(self._many, feature))
        return self._numbers[feature]

    @cached_property
    def _many(self) -> Table:
        return self._table.take(self._rows)

    # Dummies

    @cached_property
    def _dummies(self) -> list[Feature]:
        flags = [
            feature
            for feature, column in self._sample.items()
            if is_quantity(column) and _is_binary(column.values)
        ]
        if len(flags) < 2:
            return []
        hot = np.array([self._proposing[flag] == 1 for flag in flags], dtype=np.float32)
        meetings = hot @ hot.T  # (flags, flags)
        is_free = np.ones(len(flags), dtype=bool)
        groups = []
        for prefix, members in _by_prefix(flags):
            never_meet = not np.triu(meetings[np.ix_(members, members)], 1).any()
            columns = [flags[at] for at in members]
            if is_free[members].all() and never_meet and self._are_dummies(columns, prefix):
                groups.append(columns)
                is_free[members] = False
        counts = meetings.diagonal()
        for first in np.flatnonzero(counts):
            members, fits = [int(first)], is_free & (meetings[first] == 0) & (counts > 0)
            n_known = np.count_nonzero(~self._sample[flags[first]].missing)
            if not is_free[first] or counts[first] + counts[fits].sum() < n_known:
                continue
            while fits.any():  # the nearest first, since dummies lie side by side
                candidates = np.flatnonzero(fits)
                members.append(candidates[np.searchsorted(candidates, first) % len(candidates)])
                fits &= meetings[members[-1]] == 0
            columns = [flags[at] for at in sorted(members)]
            if counts[members].sum() >= n_known and self._are_dummies(columns, prefix=None):
                groups.append(columns)
                is_free[members] = False
        return [self._merge(columns) for columns in groups]

    def _are_dummies(self, flags: list[Feature], prefix: str | None) -> bool:
        """Ask every row, since one with two levels could not be read."""
        total = np.zeros(self._table.n_rows)
        shares = []
        for flag in flags:
            column = read_feature(self._table, flag)
            if not (is_quantity(column) and _is_binary(column.values)):
                return False
            total += as_numbers(column)
            shares.append(column.values.mean())
            if (column.values > 0)[total > 1].any():
                return False
        total = total[~np.isnan(total)]
        if np.count_nonzero(shares) < 2 or not len(total):
            return False
        if total.all():
            return prefix is not None or len(total) >= FEWEST_ROWS
        if prefix is None:
            return False
        expected = len(total) * (sum(shares) ** 2 - np.square(shares).sum()) / 2
        are_named_levels = prefix.lower() not in _WORDS_OF_FLAGS and len(total) >= FEWEST_ROWS
        return (are_named_levels and sum(shares) >= _RARE) or expected >= _LEAST_MEETINGS

    def _merge(self, flags: list[Feature]) -> Feature:
        names = [flag.name for flag in flags]
        cuts = list(_SEPARATOR.finditer(commonprefix(names)))  # noqa: RUF071  # no paths
        name, levels = " / ".join(names), names
        if cuts and cuts[-1].start():
            cut = cuts[-1]
            name = names[0][: cut.start()].rstrip("_ ")
            closing = "]" if "[" in cut.group() else ""
            levels = [each[cut.end() :].removesuffix(closing) for each in names]
        positions = tuple(flag.positions[0] for flag in flags)
        group = Feature(name, positions, dummies=tuple(names), levels=tuple(levels))
        self._sample[group] = read_feature(self._few, group)
        self._proposing[group] = as_numbers(self._sample[group])
        return group

    # Functions of one column

    def _functions(
        self, features: list[Feature], own: Feature | None, angles: list[Found]
    ) -> list[Found]:
        if len(features) < 2 or self._table.n_rows < FEWEST_ROWS:
            return []
        proposed = self._propose_functions(features, own)
        for angle in angles:  # over seven weekdays, the sine happens to fix the cosine
            for wave in proposed.keys() & set(angle.features):
                proposed[wave] = [each for each in proposed[wave] if each not in angle.features]

        def precedence(feature: Feature) -> tuple[bool, int, bool, int]:
            n_values = len(pd.unique(self._confirming(feature)))
            is_named_after = any(each.name in feature.name for each in proposed[feature])
            first = feature.positions[0]
            return first not in self._favoured, -n_values, is_named_after, first

        carried: dict[Feature, list[Feature]] = {}
        dependants: set[Feature] = set()
        for source in sorted(proposed, key=precedence):
            if source in dependants:
                continue
            reached = [source]
            for each in reached:  # a function of a dependant follows too
                new = [target for target in proposed.get(each, []) if target not in reached]
                reached += [target for target in new if self._fixes(each, target)]
            for each in reached[1:]:
                carried.pop(each, None)
            dependants.update(reached[1:])
            carried[source] = reached
        return [Found("function", tuple(tied)) for tied in carried.values() if len(tied) > 1]

    def _propose_functions(
        self, features: list[Feature], own: Feature | None
    ) -> dict[Feature, list[Feature]]:
        """List, by source, the features that change little between its neighbouring rows."""
        spaced = np.linspace(0, self._few.n_rows - 1, min(self._few.n_rows, _ROWS_TO_PROPOSE))
        values = np.array([self._proposing[each] for each in features])[:, spaced.astype(int)]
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
            is_ordered = self._sample[source].nature != "nominal"
            has_repeats = len(pairs) >= n_known[at] / 2
            if is_ordered and not has_repeats:
                pairs = np.arange(n_known[at] - 1)
            targets = every[every != at] if own in (None, source) else only
            for some in pairs[:: max(1, len(pairs) // _FIRST_NEIGHBOURS)], pairs:
                if not len(targets):
                    break
                first, second = orders[at, some], orders[at, some + 1]
                if len(targets) > len(features) // 4:
                    gaps = np.abs(by_row[first] - by_row[second])[:, targets]
                else:
                    gaps = np.abs(
                        by_row[first[:, None], targets] - by_row[second[:, None], targets]
                    )
                total = np.fmax(gaps, 0).sum(axis=0)  # missing rows add nothing
                most = (0.02 if has_repeats else _ROUGHNESS) * len(some) * by_chance[targets]
                targets = targets[total <= most]
            if len(pairs) and len(targets):
                proposed[source] = [features[target] for target in targets]
        return proposed

    def _fixes(self, source: Feature, target: Feature) -> bool:
        column = self._sample[source]
        rows = self._distinct_rows
        return relations.is_function(
            self._confirming(source)[rows],
            self._confirming(target)[rows],
            is_ordered=column.nature != "nominal" and column.labels is None,
            is_numeric=self._sample[target].labels is None,
        )

    @cached_property
    def _distinct_rows(self) -> Array:
        """A copy of a row is no evidence, unless few kinds of row are all that there can be."""
        identities = np.zeros(len(self._rows), dtype=np.uint64)
        for feature in self._sample:
            identities = identities * np.uint64(31) + pd.util.hash_array(self._confirming(feature))
            is_copy = pd.Series(identities).duplicated().to_numpy()
            if not is_copy.any():
                break
        has_few_kinds = is_copy.mean() > 0.9
        return np.flatnonzero(~is_copy | has_few_kinds)

    # Angles and linear relations

    def _angles(self, features: list[Feature], own: Feature | None) -> Iterator[Found]:
        waves = [
            each
            for each in features
            if is_quantity(self._sample[each]) and _could_be_sine(self._proposing[each])
        ]
        squares = np.array([self._proposing[each][:_FIRST_NEIGHBOURS] for each in waves]) ** 2
        taken: set[Feature] = set()
        for at, first in enumerate(waves):
            is_off = np.abs(squares[at] + squares[:at] - 1) > 0.05
            for other in np.flatnonzero(~is_off.any(axis=1)):
                pair = (waves[other], first)
                is_wanted = own in (None, *pair) and taken.isdisjoint(pair)
                if is_wanted and relations.is_circle(*map(self._confirming, pair)):
                    taken.update(pair)
                    is_reversed = "cos" in pair[0].name.lower() and "sin" in first.name.lower()
                    yield Found("angle", pair[::-1] if is_reversed else pair)

    def _linear(self, features: list[Feature], own: Feature | None) -> Iterator[Found]:
        """A Cholesky factor's diagonal is what the columns before leave of each column."""
        if len(features) < 2 or own not in (None, *features):
            return
        values = np.array([self._proposing[each] for each in features])  # (features, rows)
        gaps = np.isnan(values)
        by_gaps = np.argsort(gaps.sum(axis=1), kind="stable")
        n_complete = np.count_nonzero(~np.logical_or.accumulate(gaps[by_gaps]), axis=1)
        kept = np.sort(by_gaps[n_complete >= FEWEST_ROWS + np.arange(len(features))])
        values = values[kept][:, ~gaps[kept].any(axis=0)]
        if len(kept) < 2:
            return
        values -= values.mean(axis=1, keepdims=True)
        values /= np.maximum(np.abs(values).max(axis=1, keepdims=True), np.finfo(float).tiny)
        lengths = np.linalg.norm(values, axis=1)
        kept, values = kept[lengths > 0], values[lengths > 0] / lengths[lengths > 0, None]
        products = values @ values.T + 1e-11 * np.eye(len(kept))
        left = cholesky(products, lower=True).diagonal()
        is_basis = left > _LEFT_OVER
        if is_basis.all():
            return
        factor = cholesky(products[np.ix_(is_basis, is_basis)], lower=True)
        for last in np.flatnonzero(~is_basis):
            before = np.flatnonzero(is_basis[:last])
            size = len(before)
            slopes = cho_solve((factor[:size, :size], True), products[before, last])
            noise = left[last] / np.sqrt(max(values.shape[1] - size, 1))
            terms = before[np.abs(slopes) > max(5 * noise, 1e-5)]
            related = [features[at] for at in kept[[*terms, last]]]
            if len(terms) and own in (None, *related) and (tie := self._confirm_linear(related)):
                yield tie

    def _confirm_linear(self, features: list[Feature]) -> Found | None:
        columns = np.column_stack([self._confirming(each) for each in features])
        linear = relations.linear_relation(columns[self._distinct_rows])
        if linear is None:
            return None
        if len(features) == 2:  # both are rounded, so neither quite fixes the other
            features.sort(key=lambda each: -len(pd.unique(self._confirming(each))))
            return Found("function", tuple(features))
        if (linear.slopes == -1).all() and np.nanmin(columns) >= 0:
            return Found("shares", tuple(features))
        # The total is what was rounded most, or else it stands alone on its side of the equation.
        slopes = np.append(linear.slopes, -1)
        errors = np.abs(slopes) * [relations.rounding(column) for column in columns.T]
        total = len(features) - 1
        if errors.max() > 0.99 * errors.sum():
            total = int(errors.argmax())
        elif np.count_nonzero(slopes > 0) == 1:
            total = int(slopes.argmax())
        if total != len(features) - 1:
            order = [*(at for at in range(len(features)) if at != total), total]
            if reordered := relations.linear_relation(columns[:, order]):
                features, linear = [features[at] for at in order], reordered
        return Found("linear", (features[-1], *features[:-1]), linear)


def _by_prefix(flags: list[Feature]) -> list[tuple[str, list[int]]]:
    """Group the flags by each start of their names, the shortest first."""
    groups = defaultdict(list)
    for at, flag in enumerate(flags):
        for cut in _SEPARATOR.finditer(flag.name, 1):
            groups[flag.name[: cut.start()]].append(at)
    shared = [(prefix, members) for prefix, members in groups.items() if len(members) > 1]
    return sorted(shared, key=lambda group: len(group[0]))


def _is_binary(values: Array) -> bool:
    return bool(((values == 0) | (values == 1)).all())


def _varies(values: Array) -> bool:
    return bool(np.fmin.reduce(values) < np.fmax.reduce(values))


def _could_be_sine(values: Array) -> bool:
    return bool(np.fmax.reduce(np.abs(values)) <= 1.001) and len(pd.unique(values)) > 2
