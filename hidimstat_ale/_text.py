"""How lists, values and numbers are written, in sentences, figures and tables."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from hidimstat_ale._types import Array

MISSING = "(missing)"
NO_VALUE = "–"  # noqa: RUF001


def listed(names: Sequence[str], most: int) -> str:
    """Join names as in a sentence, and count those after the first ``most``."""
    if len(names) > most:
        names = [*names[:most], f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


# A feature's values


def value_names(values: Array, *, are_levels: bool, tolerance: float = math.inf) -> list[str]:
    """Write levels as they are, and others as briefly as keeps them apart and within tolerance."""
    codes, distinct = pd.factorize(values)
    names = level_names(list(distinct)) if are_levels else _continuous_names(distinct, tolerance)
    return [names[code] for code in codes]


def _continuous_names(values: Array, tolerance: float) -> list[str]:
    if values.dtype.kind in "iuf":
        may_be_years = values.min() >= 1500 and values.max() <= 2200
        for digits in range(3, 16):
            names = [_rounded(float(value), digits) for value in values]
            written = np.array([float(name.replace(",", "").replace("−", "-")) for name in names])
            if _are_distinct(names) and np.abs(written - values).max() <= tolerance:
                return [name.replace(",", "") for name in names] if may_be_years else names
    if values.dtype.kind == "M" or isinstance(values[0], pd.Timestamp):
        days = [name[:10] for name in level_names(list(values))]
        if _are_distinct(days):
            return days
    return level_names(list(values))


def _rounded(value: float, digits: int) -> str:
    if 10 ** (digits - 1) <= abs(value) < 1e15:
        text = f"{value:,.0f}"
    else:
        text = f"{value:z.{digits}g}"
    return text.replace("-", "−", 1) if value < 0 else text


def _are_distinct(names: Sequence[str]) -> bool:
    return len(set(names)) == len(names)


def level_names(levels: Sequence[Any]) -> list[str]:
    """Write levels briefly, but never so that two look alike."""
    brief = [_brief(level) for level in levels]
    return brief if _are_distinct(brief) else [_exact(level) for level in levels]


def exact_value(label: Any) -> str:
    """Write a value with all of its digits, since rounding would move rows across a cut."""
    if isinstance(label, np.floating):
        return str(label + 0).removesuffix(".0")  # adding 0 turns -0.0 into 0.0
    if isinstance(label, pd.Timestamp):  # with its time zone
        return str(label)
    return level_names([label])[0]


def _brief(level: Any) -> str:
    if level is None:
        return MISSING
    if isinstance(level, tuple):  # of a group by several columns
        return ", ".join(map(_brief, level))
    if isinstance(level, float | np.floating):
        is_integer = level % 1 == 0 and -1e15 < level < 1e15
        return f"{level:.0f}" if is_integer else f"{level:g}"
    if isinstance(level, np.datetime64 | pd.Timestamp):
        return str(pd.Timestamp(level).tz_localize(None)).removesuffix(" 00:00:00")
    return str(pd.Timedelta(level) if isinstance(level, np.timedelta64) else level)


def _exact(level: Any) -> str:
    return repr(str(level)) if isinstance(level, str) else str(level)


# Numbers


def number(value: float, digits: int = 3) -> str:
    """Write so many significant digits, or an integer if that is longer."""
    if value == 0:
        return "0"
    if 10**digits - 0.5 <= abs(value) < 1e12:
        return _fixed(value, 0)
    return _with_minus(f"{value:#.{digits}g}".removesuffix("."))


def numbers_apart(*values: float) -> list[str]:
    """Write numbers so that the widest gap between them shows, but no rounding error."""
    rounding = 1e-9 * max(map(abs, values))
    values = tuple(value if abs(value) > rounding else 0 for value in values)
    gap = max(values) - min(values)
    if rounding < gap < 0.02 * abs(values[0]):  # three digits would hide it
        return [_fixed(value, _decimals_showing(gap, digits=2)) for value in values]
    return [number(value) for value in values]


def number_columns(columns: Array) -> list[list[str]]:
    """Write numbers, (columns, rows), with as many decimals as show their spread to 3 digits."""
    known = columns[np.isfinite(columns)]
    size = np.abs(known).max(initial=0)
    spread = min(np.ptp(known), size) if size else 0
    decimals = None
    if spread > 1e-4 and size < 1e12:
        decimals = _decimals_showing(spread, digits=3)
    return [[table_entry(value, decimals) for value in column] for column in columns]


def table_entry(value: float, decimals: int | None = None) -> str:
    """Write a number that may be unknown."""
    if not math.isfinite(value):
        return NO_VALUE
    return number(value) if decimals is None else _fixed(value, decimals)


def ratio(logarithm: float) -> str:
    """Write a ratio, given its logarithm. Near 1, give two digits of the distance from it."""
    value = float(np.exp(min(logarithm, 700)))
    if abs(logarithm) > 0.1:
        return number(value)
    return _fixed(value, _decimals_showing(abs(logarithm), digits=2))


def ratios_apart(first: float, second: float) -> list[str]:
    """Write two ratios, given their logarithms, so that the gap between them shows."""
    if abs(first - second) < 0.02:
        return numbers_apart(*np.exp(np.minimum([first, second], 700)))
    return [ratio(first), ratio(second)]


def two_decimals(value: float) -> str:
    """Write a measure that is at most 1, such as a correlation."""
    return _fixed(value, 2)


def r_squared(per_output: Array) -> str:
    """Write the one value, or the range over the outputs."""
    ends = [two_decimals(end) for end in (per_output.min(), per_output.max())]
    return " to ".join(dict.fromkeys(ends))


def p_value(value: float, n_refits: int | None = None) -> str:
    """Write a p-value. The least that so many refits can give is only a bound: "≤ 0.048"."""
    if not is_least_p_value(value, n_refits):
        return f"{value:#.2g}"
    scale = 10 ** _decimals_showing(value, digits=2)
    return f"≤ {math.ceil(round(value * scale, 6)) / scale:#.2g}"  # a bound is rounded up


def quoted_p_value(value: float, n_refits: int | None = None) -> str:
    """Write "p = 0.14" or "p ≤ 0.048"."""
    relation = "" if is_least_p_value(value, n_refits) else "= "
    return f"p {relation}{p_value(value, n_refits)}"


def is_least_p_value(value: float, n_refits: int | None) -> bool:
    return n_refits is not None and value < 1.5 / (1 + n_refits)


def percent(share: float) -> str:
    """Round a share, but never to none or all of it."""
    if 0 < share < 0.01:
        return f"{share:.1%}" if share > 0.0005 else "under 0.1%"
    if 0.99 < share < 1 - 1e-9:
        return f"{min(share, 0.999):.1%}"
    return f"{share:z,.0%}"


def count(value: float) -> str:
    """Write a number of rows, or their weight."""
    return f"{value:,.0f}" if value % 1 == 0 or value >= 100 else f"{value:.3g}"


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}" if n == 1 else f"{n:,} {noun}s"


def _decimals_showing(size: float, *, digits: int) -> int:
    """Count the decimals at which a positive number has that many significant digits."""
    return max(0, digits - 1 - math.floor(math.log10(size)))


def _fixed(value: float, decimals: int) -> str:
    return _with_minus(f"{value:z,.{decimals}f}")


def _with_minus(text: str) -> str:
    return text.replace("-", "−")
