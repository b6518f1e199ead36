"""A feature that fixes another: equal values give equal values, and that is no accident."""

from collections.abc import Collection, Iterator, Mapping
from typing import Literal, NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline

from hidimstat_ale._data.columns import FEW_VALUES, MAX_LEVELS
from hidimstat_ale._data.features import Feature
from hidimstat_ale._ties.sample import (
    FEWEST_ROWS,
    NEGLIGIBLE,
    Sample,
    allowed_wrong,
    decimals,
    is_named_as_identifier,
    is_whole,
    n_distinct,
    spread,
)
from hidimstat_ale._types import Array

# Minus the log of the chance that unrelated columns agree as well. Real columns are related, and
# then agree far more easily, so the bar is high.
_EVIDENCE = 50
_EVIDENCE_OF_STEPS = 70
_ROWS_PER_LABEL = 3  # with fewer, labels tell rows apart rather than group them
_MOST_LEVELS_OF_NUMBERS = 60
_SHORTEST_RUN = 5
_ROUNDINGS_PER_STEP = 50
_SCREENED_ENTRIES = 1_000_000


class Tabulated(NamedTuple):
    """A target at each distinct value of its source, in ascending order."""

    rows: Array  # (points,), one that holds the usual target
    counts: Array  # (points,)
    n_wrong: int  # rows that disagree


def tabulate(source: Array, target: Array, *, is_ordered: bool) -> Tabulated:
    """Both are (rows,). A wrong row is outvoted by its equals, or stands out as a spike."""
    known = np.flatnonzero(~np.isnan(source) & ~np.isnan(target))
    order = known[np.lexsort((target[known], source[known]))]
    _, firsts, counts = np.unique(source[order], return_index=True, return_counts=True)
    rows = order[firsts + counts // 2]
    error = _noise(target)
    n_wrong = int(np.sum(np.abs(target[order] - target[rows].repeat(counts)) > error))
    if is_ordered and len(rows) >= FEW_VALUES:
        is_spike = _spikes(target[rows], error) & (counts <= 2)
        if is_spike.sum() <= 2 * allowed_wrong(len(order)):
            return Tabulated(rows[~is_spike], counts[~is_spike], n_wrong)
    return Tabulated(rows, counts, n_wrong)


def _noise(values: Array) -> float:
    """Give the most that two ways to compute one value make it differ."""
    return 1e-12 * float(np.fmax.reduce(np.abs(values), initial=0))


def _directions(values: Array, error: float | Array) -> Array:
    changes = np.diff(values, axis=0)
    return (changes > error).view(np.int8) - (changes < -error).view(np.int8)


def _spikes(values: Array, error: float) -> Array:
    """Mark the turns that are no peak: those beside another turn, or on a plateau."""
    directions = np.pad(_directions(values, error), 2)
    turns = directions[1:] * directions[:-1] < 0
    is_on_plateau = (directions[:-3] == 0) & (directions[3:] == 0)
    return turns[1:-1] & (turns[:-2] | turns[2:] | is_on_plateau)


def _count_turns(values: Array) -> int:
    directions = _directions(values, _noise(values))
    return int(np.count_nonzero(np.diff(directions[directions != 0])))


def find_functions(
    sample: Sample, features: list[Feature], terms: Mapping[Feature, Collection[Feature]]
) -> dict[Feature, list[Feature]]:
    """List, by source, the features that it fixes.

    Of two that fix each other, the source has more values, or else a name within the other's, or
    whole numbers, or it comes first. What is fixed is not tried as a source. The result of an
    equation is no source of its own ``terms``.
    """
    proposed = dict(_screen(sample, features))
    earlier = {tie.feature for tie in sample.precedent.ties if tie.kind == "function"}
    for source in (each for each in features if each.name in earlier):
        lent = [
            each
            for each in features
            if each != source and sample.was_tied([source, each], "function")
        ]
        proposed[source] = list(dict.fromkeys([*lent, *proposed.get(source, [])]))

    def precedence(source: Feature) -> tuple[int, ...]:
        values = sample.values[source]
        is_named_after = any(each.name in source.name for each in proposed[source])
        return (
            source in terms,
            source.name not in earlier,
            source.is_angle,
            -n_distinct(values),
            is_named_after,
            not is_whole(values),
            source.positions[0],
        )

    fixed: dict[Feature, list[Feature]] = {}
    followers: set[Feature] = set()
    for source in sorted(proposed, key=precedence):
        if source in followers:
            continue
        reached = [source]
        for each in reached:  # a function of a function is one too
            barred = [*reached, *terms[source], *fixed, *followers] if source in terms else reached
            others = [other for other in proposed.get(each, []) if other not in barred]
            reached += [other for other in others if fixes(sample, each, other)]
        for each in reached[1:]:  # likewise, if the other was a source before
            reached += [other for other in fixed.pop(each, []) if other not in reached]
        followers.update(reached[1:])
        if len(reached) > 1:
            fixed[source] = reached[1:]
    return fixed


def _screen(sample: Sample, features: list[Feature]) -> Iterator[tuple[Feature, list[Feature]]]:
    """Sort some rows by each source, and keep the features that then look like its functions."""
    n_rows = int(np.clip(_SCREENED_ENTRIES // len(features), 500, 2_000))
    values = np.column_stack([sample.values[each][:n_rows] for each in features])
    errors = np.array([_noise(column) for column in values.T])
    by_chance = np.count_nonzero(_directions(values, errors), axis=0)  # changes, in random order
    # Where a source has its middle value, a target must have its own always or never. This
    # settles, in two products, the columns that are mostly zero.
    middles = np.sort(values, axis=0)[np.sum(~np.isnan(values), axis=0) // 2, range(len(features))]
    gaps = np.abs(values - middles)
    on, off = (gaps <= errors).astype(np.float32), (gaps > errors).astype(np.float32)
    may_fix = np.minimum(on.T @ on, on.T @ off) <= 1 + allowed_wrong(len(values))
    np.fill_diagonal(may_fix, False)
    for at, source in enumerate(features):
        order = np.argsort(values[:, at], kind="stable")[: np.sum(~np.isnan(values[:, at]))]
        is_repeat = np.diff(values[order, at]) == 0
        targets = np.flatnonzero(may_fix[at] & (by_chance > 4))
        for size in (24, 200, len(order)):  # most pairs fail within a few rows
            start = max(len(order) - size, 0) // 2
            rows, repeats = order[start : start + size], is_repeat[start : start + size - 1]
            directions = _directions(values[rows[:, None], targets], errors[targets])
            n_differing = np.count_nonzero(directions[repeats], axis=0)
            n_turns = np.count_nonzero(directions[1:] * directions[:-1] < 0, axis=0)
            is_calm = n_turns <= 2 + len(rows) // 6
            targets = targets[is_calm & (n_differing <= 2 + 2 * allowed_wrong(len(rows)))]
            if not len(targets):
                break
        if len(targets):
            yield source, [features[target] for target in targets]


def fixes(sample: Sample, source: Feature, target: Feature) -> bool:
    """Whether the source fixes the target, on more evidence than chance gives."""
    along, values = sample.values[source], sample.values[target]
    is_ordered = not sample.columns[source].is_category
    rows, counts, n_wrong = tabulate(along, values, is_ordered=is_ordered)
    n_rows, points, values = counts.sum(), along[rows], values[rows]
    levels, codes = np.unique(values, return_inverse=True)
    masses = np.bincount(codes, counts)
    if len(levels) < 2 or n_wrong > min(allowed_wrong(n_rows), (n_rows - masses.max()) / 20):
        return False
    was_tied = sample.was_tied([source, target], "function")
    if was_tied is False:
        return False
    if was_tied and any(tie.feature == source.name for tie in sample.precedent.ties):
        return not is_ordered or counts.min() > 1 or _count_turns(values) <= max(4, len(points) / 6)
    surprise = -np.log(masses / n_rows)[codes]  # (points,)
    by_repeats = (counts - 1) @ surprise
    if not is_ordered or len(points) < FEW_VALUES:
        has_groups = len(points) <= min(n_rows / _ROWS_PER_LABEL, MAX_LEVELS)
        return bool(has_groups and by_repeats > _EVIDENCE)

    # A person's income also fixes their height, if each has several rows. So ask for a pattern.
    if is_named_as_identifier(source):
        return False
    is_numeric = not sample.columns[target].is_category
    numbers_the_rows = counts.max() == 1 and _counts_rows(points, sample.n_all_rows)
    most_turns = 1 if numbers_the_rows else len(points) // 6  # a trend may have its square
    has_few_turns = is_numeric and _count_turns(values) <= most_turns
    if has_few_turns and len(levels) >= FEW_VALUES and n_rows >= FEWEST_ROWS:
        places = None if numbers_the_rows or _counts_rows(values, n_rows) else decimals(values)
        error = 0 if places is None else min(0.5 / 10**places, NEGLIGIBLE * spread(values))
        if _is_smooth(points, values, error):
            return True
    if numbers_the_rows or (counts.max() == 1 and is_whole(points) and len(levels) > FEW_VALUES):
        return False
    stays = codes[1:] == codes[:-1]
    runs = np.append(0, np.cumsum(~stays))  # each point's stretch of one level
    is_wave = has_few_turns and stays.mean() < 0.3 and n_rows >= 2 * len(points)
    has_few_steps = runs[-1] <= min(2 * len(levels), len(points) / 2)
    # Where two groups merely overlap a little, some stretches are short.
    inner_runs = np.bincount(runs, counts if has_few_steps else None)[1:-1]
    is_monotone = is_numeric and _count_turns(values) == 0
    is_binned = is_monotone and (has_few_steps or by_repeats > _EVIDENCE_OF_STEPS)
    is_stepped = is_binned or inner_runs.min(initial=_SHORTEST_RUN) >= _SHORTEST_RUN
    by_neighbours = surprise[1:][stays].sum() if is_stepped else 0
    return bool((is_wave or is_stepped) and by_repeats + by_neighbours > _EVIDENCE_OF_STEPS)


def _counts_rows(values: Array, n_rows: int) -> bool:
    """Whether these are like row numbers, with which any sorted column rises."""
    return is_whole(values) and n_distinct(values) == len(values) and np.ptp(values) < 2 * n_rows


def _is_smooth(points: Array, values: Array, error: float) -> bool:
    """Whether every other point finds those between. Series that merely rise together do not."""
    # Neighbours that differ by little more than rounding would fit anything, so take fewer.
    stride = int(np.ceil(_ROUNDINGS_PER_STEP * error / np.abs(np.diff(values)).mean())) or 1
    if stride > 1 and len(points) / stride < FEWEST_ROWS:
        stride, error = 1, 0
    points, values = (points[::stride] - points[0]) / np.ptp(points), values[::stride]
    known, between = slice(0, None, 2), slice(1, len(points) - 1, 2)
    if (np.diff(points) <= 0).any():
        return False
    guesses = (
        np.interp(points[between], points[known], values[known]),
        CubicSpline(points[known], values[known])(points[between]),
    )
    misses = np.abs(guesses - values[between]).min(axis=0)
    rises = np.abs(np.diff(values[known]))
    fits = misses <= 2 * error + 1e-6 * np.abs(values[between]) + 0.001 * rises
    # A kink or a thin tail does not fit.
    return bool(rises.any() and fits[rises > 0].mean() >= 0.7)


def role_of(sample: Sample, source: Feature, target: Feature) -> Literal["leads", "levels", "part"]:
    """Say what a target gives when it is asked for.

    It *leads* its source if it fixes that too. Coarser *levels* get means of the source's effect.
    Anything else, such as a sine, is *part* of the source and gives its curve.
    """
    along, values = sample.values[source], sample.values[target]
    is_ordered = not sample.columns[source].is_category
    rows = tabulate(along, values, is_ordered=is_ordered).rows
    along, values = along[rows], values[rows]
    is_numeric = not sample.columns[target].is_category
    is_wave = is_ordered and is_numeric and not is_whole(values) and _count_turns(values) > 0
    if target.is_angle or is_wave or not len(rows):
        return "part"
    longest = np.unique(values, return_counts=True)[1].max()  # of the source's values, at one
    is_rounded = (
        is_ordered and is_numeric and longest <= len(rows) / 50 and not _count_turns(values)
    )
    if longest == 1 or is_rounded:
        return "leads"
    most = _MOST_LEVELS_OF_NUMBERS if is_numeric else MAX_LEVELS
    return "levels" if n_distinct(values) <= most else "part"
