"""Columns that are one feature: flags that never meet, and a sine with its cosine."""

import re
from collections import defaultdict
from collections.abc import Iterator
from os.path import commonprefix

import numpy as np

from hidimstat_ale._data.features import Feature
from hidimstat_ale._ties.sample import (
    FEWEST_ROWS,
    Sample,
    allowed_wrong,
    is_flag,
    n_distinct,
    rounding,
)
from hidimstat_ale._types import Array

_SEPARATOR = re.compile(r"\[T\.|[_.=:\[-]")
_BEFORE_NUMBER = re.compile(r"(?<=[^\W\d_])(?=\d+$)")  # as in d81
_WORDS_OF_FLAGS = {"is", "has", "had", "was", "flag", "x", "f", "col", "feature", "var"}
# Flags that never meet are beyond chance if independent ones would have met this often:
_MEETINGS_WITH_PREFIX = 8
_MEETINGS_WITHOUT = 20
_MEETINGS_OF_AN_END = 3  # of the first or last of a run of flags, with the others
_RARE = 0.05  # of the rows, that all flags of a prefix mark
_MOST_STEPS = 400  # of a cycle that is counted, which takes in the days of a year


def find_dummies(sample: Sample, columns: list[Feature]) -> list[Feature]:
    """Merge flags that share a prefix, and then those that lie side by side."""
    flags = [each for each in columns if is_flag(sample.values[each])]
    if len(flags) < 2:
        return []
    hot = (sample.matrix(flags) == 1).astype(np.float32)
    meetings = hot.T @ hot  # (flags, flags)
    is_free = np.ones(len(flags), dtype=bool)
    groups = []

    def consider(members: list[int], prefix: str) -> None:
        group = [flags[at] for at in members]
        if len(members) > 1 and is_free[members].all() and _are_dummies(sample, group, prefix):
            groups.append(_merge_dummies(group))
            is_free[members] = False

    for lent in sample.lent("dummies"):
        consider([flags.index(each) for each in lent if each in flags], "")
    for prefix, members in _by_prefix(flags):
        consider(members, prefix)
    for cover in _covers(np.flatnonzero(is_free), meetings, sample.n_rows):
        consider(cover, "")
    for run in _runs(np.flatnonzero(is_free), meetings, sample.n_rows):
        consider(run, "")
    return groups


def _by_prefix(flags: list[Feature]) -> list[tuple[str, list[int]]]:
    """Group the flags by each start of their names, the shortest first."""
    groups = defaultdict(list)
    for at, flag in enumerate(flags):
        for cut in [*_SEPARATOR.finditer(flag.name, 1), *_BEFORE_NUMBER.finditer(flag.name)]:
            prefix = flag.name[: cut.start()]
            if any(map(str.isalpha, prefix)):  # the level "3. Asian" has no prefix
                groups[prefix].append(at)
    return sorted(groups.items(), key=lambda group: len(group[0]))


def _covers(free: Array, meetings: Array, n_rows: int) -> Iterator[list[int]]:
    """List the flags that mark every row once, wherever they lie."""
    counts = meetings.diagonal()
    for first in free[counts[free] > 0]:
        members, fits = [first], free[(meetings[first, free] == 0) & (counts[free] > 0)]
        while len(fits) and counts[members].sum() + counts[fits].sum() >= n_rows:
            members.append(fits[counts[fits].argmax()])  # a common flag least often fits by chance
            fits = fits[meetings[members[-1], fits] == 0]
        if counts[members].sum() == n_rows:
            yield sorted(members)


def _runs(free: Array, meetings: Array, n_rows: int) -> list[list[int]]:
    """List the stretches of flags that never meet. The longest comes first, to claim its flags."""
    counts = meetings.diagonal()
    meets = meetings[np.ix_(free, free)] > np.minimum(allowed_wrong(n_rows), counts[free] // 50)
    after_met = np.tril(meets, -1) * np.arange(1, len(free) + 1)
    starts = np.maximum.accumulate(after_met.max(axis=1, initial=0))  # of the run up to each
    runs = []
    for start in np.unique(starts):
        run = free[start : np.searchsorted(starts, start, side="right")]
        total = counts[run].sum()
        expected = counts[run] * (total - counts[run]) / n_rows  # meetings with the others
        # A rare flag at an end may lie there by chance, unless it completes the others.
        common = np.flatnonzero(expected >= _MEETINGS_OF_AN_END if total < n_rows else counts[run])
        run = run[common[0] : common[-1] + 1] if len(common) else run[:0]
        runs.append(run.tolist())
    return sorted(runs, key=len, reverse=True)


def _are_dummies(sample: Sample, flags: list[Feature], prefix: str) -> bool:
    hot = sample.matrix(flags)
    hot = hot[~np.isnan(hot).any(axis=1)]
    if not len(hot):
        return False
    totals, shares = hot.sum(axis=1), hot.mean(axis=0)
    expected = len(hot) * (shares.sum() ** 2 - shares @ shares) / 2  # meetings, if independent
    if np.sum(totals > 1) > min(allowed_wrong(len(hot)), expected / 20):
        return False
    if (was_tied := sample.was_tied(flags, "dummies")) is not None:
        return was_tied
    has_enough_rows = len(hot) >= FEWEST_ROWS
    if np.count_nonzero(shares) < 2:
        return False
    if totals.all():
        return bool(prefix) or has_enough_rows
    if not prefix:
        return bool(expected >= _MEETINGS_WITHOUT)
    is_named = (
        _SEPARATOR.match(flags[0].name, len(prefix)) and prefix.lower() not in _WORDS_OF_FLAGS
    )
    are_levels = is_named and has_enough_rows and shares.sum() >= _RARE
    return bool(are_levels or expected >= _MEETINGS_WITH_PREFIX)


def _merge_dummies(flags: list[Feature]) -> Feature:
    names = levels = [flag.name for flag in flags]
    name = " / ".join(names if len(names) <= 4 else [names[0], "...", names[-1]])
    cuts = list(_SEPARATOR.finditer(commonprefix(names), 1))  # noqa: RUF071  # no paths
    if cuts:
        cut = cuts[-1]
        name = names[0][: cut.start()].rstrip("_ ")
        closing = "]" if "[" in cut.group() else ""
        levels = [each[cut.end() :].removesuffix(closing) for each in names]
    positions = tuple(flag.positions[0] for flag in flags)
    return Feature(name, positions, dummies=tuple(names), levels=tuple(levels), is_found=True)


def find_angles(sample: Sample, columns: list[Feature]) -> Iterator[Feature]:
    """Pair the columns whose squares sum to one."""
    most = allowed_wrong(sample.n_rows)
    waves = [each for each in columns if np.sum(np.abs(sample.values[each]) > 1.001) <= most]
    lent = [each for pair in sample.lent("angle") for each in pair]
    waves = [each for each in waves if n_distinct(sample.values[each]) > 2 or each in lent]
    squares = np.array([sample.values[each][:FEWEST_ROWS].clip(-2, 2) for each in waves]) ** 2
    taken: set[Feature] = set()
    for at, second in enumerate(waves):
        n_off = np.sum(np.abs(squares[at] + squares[:at] - 1) > 0.05, axis=1)
        for first in (waves[other] for other in np.flatnonzero(n_off <= 1)):
            if taken.isdisjoint([first, second]) and _is_circle(sample, first, second):
                taken.update([first, second])
                is_reversed = "cos" in first.name.lower() and "sin" in second.name.lower()
                yield _merge_angle(sample, *((second, first) if is_reversed else (first, second)))


def _is_circle(sample: Sample, *waves: Feature) -> bool:
    radii = np.hypot(*sample.matrix(waves).T)
    radii = radii[~np.isnan(radii)]
    allowed = np.clip(sum(rounding(sample.values[each]) for each in waves), 1e-3, 0.02)
    holds = np.sum(np.abs(radii - 1) > allowed) <= allowed_wrong(len(radii))
    return bool(holds and (len(radii) >= FEWEST_ROWS or sample.was_tied(waves, "angle")))


def _merge_angle(sample: Sample, sine: Feature, cosine: Feature) -> Feature:
    stems = {
        re.sub(rf"(?i)(.*){word}e?", r"\1", each.name).strip("_.-() ")
        for word, each in (("sin", sine), ("cos(?:in)?", cosine))
    }
    name = (stems.pop() if len(stems) == 1 else "") or f"angle({sine.name}, {cosine.name})"
    turns = np.arctan2(sample.values[sine], sample.values[cosine]) / (2 * np.pi)
    period = sample.precedent.periods.get((sine.name, cosine.name)) or _count_steps(turns)
    return Feature(name, (*sine.positions, *cosine.positions), period=period, is_found=True)


def _count_steps(turns: Array) -> int:
    """Find the fewest even steps around the cycle that hold all values; 1 if there are none."""
    turns = turns[~np.isnan(turns)][:1_000]
    for count in range(3, _MOST_STEPS + 1):
        off = np.abs(turns * count - np.rint(turns * count))
        if np.sum(off > min(0.05, 0.002 * count)) <= allowed_wrong(len(turns)):
            return count
    return 1
