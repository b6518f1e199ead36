"""Tell whether columns are tied. What is left over is compared with their rounding."""

from typing import NamedTuple

import numpy as np

from hidimstat_ale._data.columns import FEW_VALUES, Column
from hidimstat_ale._types import Array

FEWEST_ROWS = 20
_EVIDENCE = 30  # minus the log of the chance that unrelated columns agree as well
_PRECISION = 2.5e-7  # relative, of numbers that were once float32
_NEGLIGIBLE = 0.05  # of a column's SD: coarser rounding could hide any relation
_COARSEST = 0.25  # likewise for shares, whose slopes are known
_ROWS_PER_VALUE = 3  # with fewer, labels tell rows apart rather than group them


def as_numbers(column: Column) -> Array:
    """Give the values as floats, with NaN for those that are missing or infinite."""
    numbers = column.values.astype(float)
    return np.where(column.missing | np.isinf(numbers), np.nan, numbers)


def is_quantity(column: Column) -> bool:
    return column.nature == "number" and (column.labels is None or column.labels.dtype == bool)


def is_flag(column: Column) -> bool:
    return is_quantity(column) and bool(((column.values == 0) | (column.values == 1)).all())


def is_whole(values: Array) -> bool:
    return not (values % 1 > 0).any()


def varies(values: Array) -> bool:
    return bool(np.fmin.reduce(values) < np.fmax.reduce(values))


def log_size(values: Array) -> Array:
    return np.log(np.abs(np.where(values == 0, np.nan, values)))


def float_error(values: Array) -> float:
    known = values[np.isfinite(values)]
    if not len(known):
        return 0.0
    return float(min(_PRECISION * np.abs(known).max(), 1e-3 * known.std()))


def rounding(values: Array) -> float:
    """Give the most that rounding has changed a value. Counts and flags are exact."""
    known = np.unique(values[np.isfinite(values)])
    if len(known) >= FEW_VALUES:
        for decimals in range(7):
            scaled = known * 10.0**decimals
            slack = np.minimum(_PRECISION * np.abs(scaled), 0.01)
            if (np.abs(scaled - np.rint(scaled)) <= slack).all():
                return 0.5 / 10**decimals + float_error(known)
    return float_error(known)


def reproduces(computed: Array, held: Array) -> Array:
    """Tell in which rows a formula gives what a column holds, up to rounding."""
    known = held[np.isfinite(held)]
    # Its sources may have been rounded too, as the parts of a total are.
    allowed = min(4 * rounding(known), _NEGLIGIBLE * known.std()) if len(known) else 0
    return np.isclose(computed, held, rtol=1e-6, atol=allowed + float_error(known))


def scale_between(computed: Array, held: Array) -> float | None:
    """Find the plainest factor with which a formula reproduces a column, if there is one."""
    both = np.isfinite(computed + held)
    computed, held = computed[both], held[both]
    if np.count_nonzero(computed) < FEWEST_ROWS:
        return None
    fitted = (held * np.sign(computed)).sum() / np.abs(computed).sum()
    scales = (float(f"{fitted:.{digits}g}") for digits in (1, 3, 10))
    return next((scale for scale in scales if reproduces(scale * computed, held).all()), None)


def is_function(source: Array, target: Array, *, is_ordered: bool, is_numeric: bool) -> bool:
    """Whether the source fixes the target, both (rows,), on more evidence than chance gives.

    ``is_ordered`` describes the source, and ``is_numeric`` the target.
    """
    both = ~np.isnan(source + target)
    source, target = source[both], target[both]
    if len(source) < FEWEST_ROWS:
        return False
    points, firsts, groups = np.unique(source, return_index=True, return_inverse=True)
    values = target[firsts]  # (points,)
    if np.abs(target - values[groups]).max() > float_error(target):
        return False
    levels, codes = np.unique(values, return_inverse=True)
    if len(levels) < 2:
        return False
    repeats = np.bincount(groups) - 1
    surprise = -np.log(np.bincount(codes, repeats + 1) / len(source))[codes]  # (points,)
    repeats_agree = repeats @ surprise > _EVIDENCE
    if not is_ordered or len(points) < FEW_VALUES:
        return bool(repeats_agree and len(source) >= _ROWS_PER_VALUE * len(points))

    # A person's income also fixes their height, if each has several rows. So ask for a pattern.
    steps = np.diff(source)
    numbers_the_rows = (steps >= 0).all() or (steps <= 0).all()
    numbers_the_rows |= not repeats.any() and (np.diff(points) == 1).all()
    if is_numeric and len(levels) >= FEW_VALUES and (repeats_agree or len(points) >= FEWEST_ROWS):
        error = rounding(values)
        # Any two sorted columns rise together, to within their rounding.
        may_be_sorted = numbers_the_rows and not repeats_agree and _n_turns(values) == 0
        if may_be_sorted or error > _NEGLIGIBLE * values.std():
            error = float_error(values)
        if _is_smooth(points, values, error):
            return True
    stays = codes[1:] == codes[:-1]
    if repeats_agree and is_numeric and _n_turns(values) <= len(points) // 6 and not stays.any():
        return not numbers_the_rows or len(points) < 2 * FEWEST_ROWS
    n_runs = 1 + np.count_nonzero(~stays)
    if numbers_the_rows or n_runs > 2 * len(levels) + 1:
        return False
    if repeats_agree and is_numeric and _n_turns(values) <= len(points) // 6:
        return True
    evidence = surprise[1:][stays].sum()
    return bool(2 * n_runs <= len(points) and (repeats_agree or evidence > _EVIDENCE))


def count_spikes(changes: Array) -> Array:
    """Count the single rows that break a rule, in the changes from row to row, (rows, ...)."""
    directions = np.sign(changes)
    turns = directions[1:] * directions[:-1] < 0
    return np.sum(turns[1:] & turns[:-1], axis=0)


def _n_turns(values: Array) -> int:
    changes = np.diff(values)
    return int(np.count_nonzero(np.diff(np.sign(changes[changes != 0]))))


def _is_smooth(points: Array, values: Array, error: float) -> bool:
    """Whether a cubic through each point's four neighbours finds its value."""
    inner = np.arange(2, len(points) - 2)
    around = inner + np.array([[-2], [-1], [1], [2]])  # (4, inner)
    offsets = points[around] - points[inner]
    weights = np.ones(around.shape)
    for own in range(4):
        for other in {0, 1, 2, 3} - {own}:
            weights[own] *= offsets[other] / (offsets[other] - offsets[own])
    cubic = (weights * values[around]).sum(axis=0)
    _, below, above, _ = values[around]
    line = below - offsets[1] * (above - below) / (offsets[2] - offsets[1])

    allowed = error * (1 + np.abs(weights).sum(axis=0)) + 0.2 * np.abs(cubic - line)
    fits = np.abs(values[inner] - cubic) <= allowed  # not at a kink, or in a thin tail
    changes = np.diff(values)
    n_spikes = count_spikes(changes * (np.abs(changes) > 2 * error))
    is_flat = (below == above) & (below == values[inner])
    if is_flat.all():
        return False
    return bool(fits[~is_flat].mean() >= 0.85 and n_spikes <= len(points) // 500)


def is_circle(sine: Array, cosine: Array) -> bool:
    radii = np.hypot(sine, cosine)
    radii = radii[~np.isnan(radii)]
    allowed = np.clip(rounding(sine) + rounding(cosine), 1e-3, 0.02)
    return len(radii) >= FEWEST_ROWS and bool(np.abs(radii - 1).max() <= allowed)


def constant_sum(columns: Array) -> float | None:
    """Give the sum of shares, (rows, columns); None unless only rounding makes it vary."""
    columns = columns[~np.isnan(columns).any(axis=1)]
    n_rows, n_shares = columns.shape
    if n_rows < FEWEST_ROWS + n_shares or columns.min() < 0:
        return None
    sums = columns.sum(axis=1)
    if sums.std() > _COARSEST * columns.std(axis=0).max():
        return None
    # A small share has too few values to show its rounding, which is that of the others.
    error = max(map(rounding, columns.T))
    by_rounding = error * np.sqrt(n_shares / 3)  # the SD of a sum of uniform errors
    is_constant = np.ptp(sums) <= 2.2 * n_shares * error and sums.std() <= 1.5 * by_rounding
    return float(np.median(sums)) if is_constant else None


class Linear(NamedTuple):
    """The last of some columns as a weighted sum of the others."""

    slopes: Array
    intercept: float


def linear_relation(columns: Array) -> Linear | None:
    """Fit the last of the columns, (rows, columns); None unless only rounding is left."""
    columns = columns[~np.isnan(columns).any(axis=1)]
    if len(columns) < FEWEST_ROWS + columns.shape[1]:
        return None
    means, spreads = columns.mean(axis=0), columns.std(axis=0)
    if not spreads.all():
        return None
    scaled = (columns - means) / spreads
    fitted = np.linalg.lstsq(scaled[:, :-1], scaled[:, -1], rcond=None)[0]
    fitted *= spreads[-1] / spreads[:-1]
    errors = np.array([rounding(column) for column in columns.T])
    for slopes in np.rint(fitted), fitted:  # rounding blurs the slopes of a plain sum
        rest = columns[:, -1] - columns[:, :-1] @ slopes
        allowed = errors[-1] + np.abs(slopes) @ errors[:-1]
        if (
            slopes.all()
            and np.ptp(rest) <= min(2.2 * allowed, 2 * _COARSEST * spreads[-1])
            and rest.std() < _NEGLIGIBLE * spreads[-1]
        ):
            intercept = float(rest.mean())
            is_noise = abs(intercept) <= 3 * rest.std() / len(rest) ** 0.5 + 1e-9 * spreads[-1]
            return Linear(slopes, 0.0 if is_noise else intercept)
    return None
