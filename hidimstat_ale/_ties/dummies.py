"""Find the 0/1 columns that code one feature."""

import re
from collections import defaultdict
from collections.abc import Iterator
from os.path import commonprefix

import numpy as np

from hidimstat_ale._data.features import Feature, read_feature
from hidimstat_ale._data.tables import Table
from hidimstat_ale._ties.relations import FEWEST_ROWS, as_numbers, is_flag
from hidimstat_ale._ties.sample import Sample
from hidimstat_ale._types import Array

_SEPARATOR = re.compile(r"\[T\.|[_.=:\s\[-]")
_WORDS_OF_FLAGS = {"is", "has", "had", "was", "flag", "x", "f", "col", "feature", "var"}
_RARE = 0.05  # of the rows, that all flags of a prefix mark
# Flags that never meet are beyond chance if independent ones would have met this often:
_MEETINGS_WITH_PREFIX = 5
_MEETINGS_WITHOUT = 15
_MEETINGS_OF_AN_END = 3  # of the first or last of adjacent flags, with the others


def find_dummies(sample: Sample, features: list[Feature]) -> list[Feature]:
    """Merge flags that share a prefix, then those that sum to one, then adjacent ones."""
    flags = [each for each in features if is_flag(sample.columns[each])]
    if len(flags) < 2:
        return []
    hot = np.array([sample.proposing[flag] == 1 for flag in flags], dtype=np.float32)
    meetings = hot @ hot.T  # (flags, flags)
    counts = meetings.diagonal()
    is_free = np.ones(len(flags), dtype=bool)
    groups = []

    def accept(members: list[int], prefix: str = "", *, are_adjacent: bool = False) -> None:
        columns = [flags[at] for at in members]
        if _are_dummies(sample.table, columns, prefix, are_adjacent=are_adjacent):
            groups.append(_merge(columns))
            is_free[members] = False

    for prefix, members in _by_prefix(flags):
        if is_free[members].all() and not np.triu(meetings[np.ix_(members, members)], 1).any():
            accept(members, prefix)
    for first in np.flatnonzero(counts):
        members, fits = [int(first)], is_free & (meetings[first] == 0) & (counts > 0)
        n_known = np.count_nonzero(~sample.columns[flags[first]].missing)
        if not is_free[first] or counts[first] + counts[fits].sum() < n_known:
            continue
        while fits.any():  # the nearest first, since dummies lie side by side
            candidates = np.flatnonzero(fits)
            members.append(candidates[np.searchsorted(candidates, first) % len(candidates)])
            fits &= meetings[members[-1]] == 0
        if counts[members].sum() >= n_known:
            accept(sorted(members))
    for members in _adjacent(sample.table, flags, np.flatnonzero(is_free), meetings):
        accept(members, are_adjacent=True)
    return groups


def _by_prefix(flags: list[Feature]) -> list[tuple[str, list[int]]]:
    """Group the flags by each start of their names, the shortest first."""
    groups = defaultdict(list)
    for at, flag in enumerate(flags):
        for cut in _SEPARATOR.finditer(flag.name, 1):
            prefix = flag.name[: cut.start()]
            # The levels "3. Asian" and "New York" have no prefix.
            if any(map(str.isalpha, prefix)) and not cut.group().isspace():
                groups[prefix].append(at)
    shared = [(prefix, members) for prefix, members in groups.items() if len(members) > 1]
    return sorted(shared, key=lambda group: len(group[0]))


def _adjacent(
    table: Table, flags: list[Feature], free: Array, meetings: Array
) -> Iterator[list[int]]:
    """List runs of flags that never meet, without rare ends that may lie there by chance."""
    runs: list[list[int]] = []
    for at in free:
        is_next = runs and flags[at].positions[0] == flags[runs[-1][-1]].positions[0] + 1
        if is_next and not meetings[at, runs[-1]].any():
            runs[-1].append(at)
        else:
            runs.append([at])
    for run in runs:
        if len(run) > 1:
            counts = np.array([np.sum(read_feature(table, flags[at]).values == 1) for at in run])
            expected = counts * (counts.sum() - counts) / table.n_rows
            common = np.flatnonzero(expected >= _MEETINGS_OF_AN_END)
            if len(common) > 1:
                yield run[common[0] : common[-1] + 1]


def _are_dummies(table: Table, flags: list[Feature], prefix: str, *, are_adjacent: bool) -> bool:
    """Ask every row, since one with two levels could not be read."""
    total = np.zeros(table.n_rows)
    shares = []
    for flag in flags:
        column = read_feature(table, flag)
        if not is_flag(column):
            return False
        total += as_numbers(column)
        shares.append(column.values.mean())
        if (column.values > 0)[total > 1].any():
            return False
    total = total[~np.isnan(total)]
    if np.count_nonzero(shares) < 2 or not len(total):
        return False
    if total.all():
        return bool(prefix) or len(total) >= FEWEST_ROWS
    expected = len(total) * (sum(shares) ** 2 - np.square(shares).sum()) / 2
    if not prefix:
        return are_adjacent and expected >= _MEETINGS_WITHOUT
    are_named_levels = prefix.lower() not in _WORDS_OF_FLAGS and len(total) >= FEWEST_ROWS
    return (are_named_levels and sum(shares) >= _RARE) or expected >= _MEETINGS_WITH_PREFIX


def _merge(flags: list[Feature]) -> Feature:
    names = levels = [flag.name for flag in flags]
    name = " / ".join(names if len(names) <= 4 else [names[0], "...", names[-1]])
    cuts = list(_SEPARATOR.finditer(commonprefix(names)))  # noqa: RUF071  # no paths
    if cuts and cuts[-1].start():
        cut = cuts[-1]
        name = names[0][: cut.start()].rstrip("_ ")
        closing = "]" if "[" in cut.group() else ""
        levels = [each[cut.end() :].removesuffix(closing) for each in names]
    positions = tuple(flag.positions[0] for flag in flags)
    return Feature(name, positions, dummies=tuple(names), levels=tuple(levels))
