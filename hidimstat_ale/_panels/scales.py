"""Lay a feature along an axis: numbers and dates at their values, and other levels by name."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hidimstat_ale._panels.tables import (
    OTHERS,
    SECONDS_PER_DAY,
    Layout,
    Room,
    Scale,
    as_objects,
)
from hidimstat_ale._panels.wrapping import LETTER, LINE, n_letters, n_lines, wrap
from hidimstat_ale._results.effects import Curve
from hidimstat_ale._results.metadata import Context
from hidimstat_ale._text import counted
from hidimstat_ale._types import Array

_UNITS = {"days": SECONDS_PER_DAY, "hours": 3_600, "minutes": 60, "seconds": 1}
_KINDS: dict[str, Any] = {
    **dict.fromkeys(["integer", "floating", "mixed-integer-float"], "numbers"),
    **dict.fromkeys(["datetime64", "datetime", "date"], "dates"),
    "timedelta64": "durations",
}
_WIDE_RATIO = 50  # of the greatest value to the least, for a log axis
_CROWDED = 0.2  # the share of a linear axis into which half of the rows are then squeezed

_MARGINS = 7  # what ticks and labels take of a panel's width or height, in the units of Room
_NAMES_SHARE = 0.44  # of a panel's width, for the names of rows
_SHORT = 5  # letters of a name that can stand upright
_LONGEST = 120  # letters of a name that is written whole
_FEWEST_LEVELS = 3


def blank_scale(feature: str, context: Context) -> Scale:
    amount = "weight" if context.is_weighted else "rows"
    return Scale(feature=feature, label=context.words.feature(feature), amount=amount)


# Numbers, dates and durations


def kind_of(values: Array) -> str | None:
    return _KINDS.get(pd.api.types.infer_dtype(values))


def number_scale(blank: Scale, grids: Sequence[Array], like: Scale | None = None) -> Scale:
    """Span these grids. Durations get the largest unit of which the first grid spans three."""
    first = grids[0]
    kind: Any = kind_of(first) or "numbers"
    scale = replace(blank, kind=kind)
    if kind == "durations":
        length = (first[-1] - first[0]) / np.timedelta64(1, "s")
        seconds = next((size for size in _UNITS.values() if length >= 3 * size), 1)
        seconds = like.seconds if like else seconds
        unit = next(name for name, size in _UNITS.items() if size == seconds)
        scale = replace(scale, label=f"{scale.label} ({unit})", seconds=seconds)
    x = np.concatenate([scale.place(grid) for grid in grids])
    return replace(scale, span=(x.min(), x.max()), is_whole=not (x % 1).any())


def lie_at_values(blank: Scale, context: Context, levels: Array) -> bool:
    """Tell whether ordered levels are rising numbers or dates, with no words of the user's."""
    if kind_of(levels) is None or context.words.levels.get(blank.feature):
        return False
    if kind_of(levels) == "numbers" and not np.isfinite(levels.astype(float)).all():
        return False
    return bool((levels[1:] > levels[:-1]).all())


def point_scale(blank: Scale, grids: Sequence[Array], like: Scale | None) -> Scale:
    """Put levels at their values. Between the two levels of a flag there is nothing to join."""
    scale = number_scale(blank, grids, like)
    places = dict(like.places) if like else {}
    for grid in grids:
        places.update(zip(as_objects(grid), scale.place(grid), strict=True))
    return replace(scale, places=places, is_joined=len(places) > 2)


def spans_magnitudes(curve: Curve, *, with_tails: bool = False) -> bool:
    """Tell whether a feature is positive, and so skewed that a log axis shows it better."""
    if curve.kind != "continuous" or curve.grid.dtype.kind not in "iuf":
        return False
    knots = curve.details.margin.knots
    values = knots.values if with_tails and knots is not None else curve.grid
    low, high = float(values[0]), float(values[-1])
    median = float(curve.grid[len(curve.grid) // 2])  # the grid is one of quantiles
    return low > 0 and high >= _WIDE_RATIO * low and median - low < _CROWDED * (high - low)


# Levels by name


def by_priority(weights: Array, mean_squares: Array, first: Sequence[int] | Array = ()) -> Array:
    """Sort positions of levels: the ``first``, and then one common level for two with much effect.

    A level's effect counts by its weight times its mean square.
    """
    by_weight = np.argsort(-weights, kind="stable").argsort()
    by_effect = np.lexsort((-weights, -weights * mean_squares)).argsort()
    order = np.argsort(np.minimum(2 * by_weight, by_effect), kind="stable")
    return pd.unique(np.array([*first, *order], dtype=int))


def choose_layout(names: Sequence[str], room: Room, *, keeps_order: bool) -> Layout:
    """Set names side by side if they fit. Short ones in an order may stand upright."""
    names = names[: room.most_levels + 1]  # as many as will be drawn
    slot = _letters_on_a_line("across", len(names), room)
    wrapped = [wrap(name, slot) for name in names]
    widths = np.array(
        [slot - 2, *map(n_letters, wrapped), slot - 2]
    )  # a name may lean on a short one
    if (widths[:-1] + widths[1:] <= 2 * slot + 1).all() and max(map(n_lines, wrapped)) <= 2:
        return "across"
    is_short = max(map(n_letters, names)) <= _SHORT
    fits = LINE * len(names) <= room.width - _MARGINS
    return "upright" if keeps_order and is_short and fits else "rows"


def named_scale(
    blank: Scale,
    names: Mapping[Any, str],
    priority: Sequence[Any],
    layout: Layout,
    room: Room,
    *,
    n_lanes: int = 1,
    has_others: bool = True,
) -> Scale:
    """Place as many levels as there is room for, by ``priority``, in the order of ``names``.

    ``n_lanes`` points stand side by side at a level. With ``has_others``, those that are left out
    get one place together. A missing value is always kept.
    """
    names = _told_apart(names)
    letters = _letters_on_a_line(layout, min(len(names), room.most_levels + 1), room)
    least = float(np.clip(0.45 * n_lanes, LINE, 1.8)) if layout == "rows" else LINE

    def depth(name: str) -> float:
        is_stacked = layout in ("rows", "upright")
        return max(least, LINE * n_lines(wrap(name, letters))) if is_stacked else least

    n_levels = len(priority)
    n_shown = min(n_levels, room.most_levels)
    if layout in ("rows", "upright"):
        length = (room.height if layout == "rows" else room.width) - _MARGINS
        length -= least * (None in names)
        needed = np.cumsum([depth(names[level]) for level in priority[:n_shown]])
        if n_shown < n_levels or needed[-1] > length:
            n_fitting = int(np.count_nonzero(needed <= length - least * has_others))
            n_shown = min(max(n_fitting, _FEWEST_LEVELS), n_shown)
    kept = {*priority[:n_shown], None}
    shown = {level: name for level, name in names.items() if level in kept}
    n_omitted = n_levels - n_shown
    label = blank.label
    if n_omitted:
        label += f" ({n_shown} of {n_levels:,} levels)"
        shown |= {OTHERS: counted(n_omitted, "other")} if has_others else {}

    sizes = np.array([depth(name) for name in shown.values()]) / least
    x = np.cumsum(sizes) - sizes / 2 - 0.5  # names on one line are at 0, 1, 2 and so on
    return replace(
        blank,
        label=label,
        span=(-0.5, sizes.sum() - 0.5),
        places=dict(zip(shown, x, strict=True)),
        names=shown,
        layout=layout,
        letters=letters,
        length=least * sizes.sum() + _MARGINS,
        n_omitted=n_omitted,
    )


def extended(like: Scale, blank: Scale, names: Mapping[Any, str], most: int) -> Scale:
    """Keep the places of a scale that is drawn already, and add further levels at its end."""
    assert like.names is not None
    by_text = {str(level): level for level in names}  # another library's levels are text
    places = {by_text.get(level, level): x for level, x in like.places.items()}
    shown = dict(zip(places, like.names.values(), strict=True))
    new = [level for level in names if level not in places and level is not None]
    added = [] if OTHERS in places else new[: max(most - len(places), 0)]
    n_omitted = len(new) - len(added)
    added += [None] if None in names and None not in places else []
    added += [OTHERS] if n_omitted and OTHERS not in places else []
    start, end = like.span
    for level in added:
        places[level], shown[level] = end + 0.5, names.get(level, "")
        end += 1
    if n_omitted and n_omitted != like.n_omitted:
        shown[OTHERS] = "others"
    return replace(
        like,
        feature=blank.feature,
        label=like.label if like.feature == blank.feature else blank.label,
        amount=blank.amount,
        span=(start, end),
        places=places,
        names=_told_apart(shown),
        n_omitted=n_omitted,
    )


def _letters_on_a_line(layout: Layout, n_names: int, room: Room) -> int:
    if layout == "rows":
        return int(np.clip(_NAMES_SHARE * room.width / LETTER, 10, 45))
    if layout == "upright":
        return int(np.clip(0.3 * room.height / LETTER, 10, 45))
    return int((room.width - _MARGINS) / n_names / LETTER - 1)


def _told_apart(names: Mapping[Any, str]) -> dict[Any, str]:
    """Cut the middle out of an endless name, and number those that would look alike."""
    half = _LONGEST // 2
    cut = [f"{n[:half]}…{n[-half:]}" if len(n) > _LONGEST + 1 else n for n in names.values()]
    times = Counter(name.strip() for name in cut)
    numbered = [f"{n} [{at}]" if times[n.strip()] > 1 else n for at, n in enumerate(cut, 1)]
    return dict(zip(names, numbered, strict=True))
