"""What all panels of curves share: their series, their scale, and the rows of their table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hidimstat_ale._panels import scales
from hidimstat_ale._panels.distributions import counts_at, distinct, histogram
from hidimstat_ale._panels.tables import OTHERS, Scale, View, as_objects
from hidimstat_ale._reading import names
from hidimstat_ale._reading.subsets import aligned, parting_levels
from hidimstat_ale._reading.summary import quoted_levels
from hidimstat_ale._results.effects import Curve, as_drawn
from hidimstat_ale._results.metadata import Context
from hidimstat_ale._results.rules import rule_text, short_rule
from hidimstat_ale._text import MISSING, level_names
from hidimstat_ale._types import Array

NUMBERS = ["y", "lower", "upper"]
AT_MISSING = np.array([None])
_MOST_IN_OWN_ORDER = 12  # more levels without an order are sorted by their effect


# Series


def joined(*parts: str) -> str:
    return ", ".join(filter(None, parts))


def named_outputs(curve: Curve, view: View) -> dict[int, str]:
    """Map the outputs to draw to their names in a legend."""
    if view.output is not None or len(curve.outputs) == 1:
        return {view.output or 0: ""}
    return {output: names.output_name(curve, output) for output in range(len(curve.outputs))}


def named_subsets(curve: Curve, view: View) -> list[tuple[str, str, Curve]]:
    """List the name, the role and the curve of all rows, of each group and of each region."""
    parts = [(name, "effect", group) for name, group in named_groups(curve, view).items()]
    words, rules = curve.details.context.words, curve.details.rules
    has_regions = view.regions and bool(curve.regions)
    if curve.regions and has_regions:
        texts = [short_rule(rule, words) for rule in rules]
        if len(set(texts)) < len(texts):  # two sets begin alike, and are as large
            texts = [rule_text(rule, words) for rule in rules]
        regions = zip(texts, curve.regions.values(), strict=True)
        parts += [(text, "region", region) for text, region in regions]
    if not parts:
        return [("", "effect", curve)]
    parts = [(name, role, aligned(part, curve)) for name, role, part in parts]
    # Groups take the place of all rows, unless there is more to draw of those.
    has_more = (view.pdp and curve.pdp is not None) or (view.folds and curve.folds)
    return [("all rows", "effect", curve), *parts] if has_regions or has_more else parts


def named_groups(curve: Curve, view: View) -> dict[str, Curve]:
    if not (view.groups and curve.groups):
        return {}
    words, by = curve.details.context.words, str(curve.details.by)
    labels = level_names([words.level(by, label) for label in curve.groups])
    named = zip(labels, curve.groups.values(), strict=True)
    return {f"{words.column(by)} = {label}": group for label, group in named}


# Rows


def marks_of(
    scale: Scale,
    role: str,
    values: Array,
    y: Array,
    bounds: Array | None = None,
    weights: Array | float = np.nan,
) -> pd.DataFrame:
    """Tabulate points at these values of the feature, or AT_MISSING. ``bounds`` is (2, points)."""
    lower, upper = (np.nan, np.nan) if bounds is None else bounds
    x = scale.places.get(None, np.nan) if values is AT_MISSING else scale.place(values)
    where = {"role": role, "line": 0, "value": pd.Series(as_objects(values), dtype=object), "x": x}
    return pd.DataFrame(where | {"y": y, "lower": lower, "upper": upper, "weight": weights})


def gathered(parts: Sequence[pd.DataFrame], scale: Scale) -> pd.DataFrame:
    """Join lines, each in the order of the axis. Levels that are left out give only their range."""
    marks = pd.concat(parts, ignore_index=True)
    if scale.kind == "names":
        is_shown = marks["x"].notna()
        left_out = marks[~is_shown & marks["role"].isin(["effect", "region"])]
        marks = marks[is_shown]
        if len(left_out) and OTHERS in scale.places:
            by_series = left_out.groupby("series", sort=False, as_index=False)
            rest = by_series.agg(lower=("y", "min"), upper=("y", "max"), weight=("weight", "sum"))
            rest = rest.assign(role="rest", line=0, value=OTHERS, x=scale.places[OTHERS])
            marks = pd.concat([marks, rest], ignore_index=True)
    part, _ = pd.factorize(marks["series"] + "\n" + marks["role"])
    order = np.lexsort((marks["x"], marks["line"], part))
    columns = ["series", "role", "line", "value", "x", *NUMBERS, "weight"]
    return marks.iloc[order][columns].reset_index(drop=True)


# The scale


def scale_of(
    curves: Mapping[str, Curve], view: View, shifts: Mapping[str, Array] | None = None
) -> Scale:
    """Lay out one feature for its curves, by model, with the distribution of each data set."""
    base = next(iter(curves.values()))
    blank = scales.blank_scale(base.feature, base.details.context)
    if all(curve.kind == "categorical" for curve in curves.values()):
        scale = _along_levels(blank, curves, shifts or {}, view)
    else:
        scale = _along_range(blank, list(curves.values()), view)
    distributions = []
    for model, curve in curves.items():
        if curve.kind == "categorical":
            bars = counts_at(scale, curve.grid, curve.counts, curve.n_missing)
        else:
            drawn = as_drawn(curve) if view.tails and len(curves) == 1 else curve
            margin = replace(drawn.details.margin, knots=curve.details.margin.knots)
            bars = replace(histogram(scale, margin, drawn.grid), n_missing=curve.n_missing)
        distributions.append(replace(bars, series=model))
    return replace(scale, distributions=distinct(distributions))


def _along_range(blank: Scale, curves: Sequence[Curve], view: View) -> Scale:
    """Span every window, and of the tails what all curves have."""
    scale = scales.number_scale(blank, [curve.grid for curve in curves], view.like)
    if view.tails or len(curves) > 1:
        wholes = [scale.place(as_drawn(curve).grid) for curve in curves]
        low = min(scale.span[0], max(x.min() for x in wholes))
        high = max(scale.span[1], min(x.max() for x in wholes))
        scale = replace(scale, span=(low, high))
    # The means cover the whole range, and a feature's panels should have one kind of axis.
    is_log = view.log and all(
        scales.spans_magnitudes(
            curve, with_tails=bool(curve.details.tail or curve.details.observed)
        )
        for curve in curves
    )
    return replace(scale, is_log=is_log)


def _along_levels(
    blank: Scale, curves: Mapping[str, Curve], shifts: Mapping[str, Array], view: View
) -> Scale:
    base = next(iter(curves.values()))
    grids = [curve.grid for curve in curves.values()]
    # Where one model has all the levels, its order holds. Otherwise later levels come last.
    levels = pd.unique(np.concatenate([as_objects(grid) for grid in grids]))
    whole = next((grid for grid in grids if len(grid) == len(levels)), None)
    levels = levels if whole is None else as_objects(whole)

    index = pd.Index(levels, dtype=object, tupleize_cols=False)
    effects = np.full((len(curves), len(levels), len(base.outputs)), np.nan)
    shares = np.zeros(len(levels))
    for row, (model, curve) in enumerate(curves.items()):
        at = index.get_indexer(pd.Index(as_objects(curve.grid), dtype=object, tupleize_cols=False))
        effects[row, at] = curve.values + shifts.get(model, 0)
        shares[at] += curve.counts / curve.counts.sum()
        if row == 0:
            named = at[_named_levels(base)]
    sizes = _sizes(effects, shares, base.details.context.noise)
    priority = levels[scales.by_priority(shares, sizes, named)]

    is_ordered = all(curve.details.margin.is_ordered for curve in curves.values())
    if not is_ordered and len(levels) > _MOST_IN_OWN_ORDER:
        levels = levels[np.argsort(-effects[0, :, view.output or 0], kind="stable")]
    n_series = len(curves) if len(curves) > 1 else len(named_subsets(base, view))
    scale = level_scale(
        blank,
        base.details.context,
        grids,
        levels,
        priority,
        view,
        is_ordered=is_ordered,
        has_missing=any(curve.n_missing for curve in curves.values()),
        n_lanes=n_series * len(named_outputs(base, view)),
    )
    return scale if whole is not None or scale.names is None else replace(scale, is_joined=False)


def _named_levels(curve: Curve) -> list[int]:
    """List the positions of the levels that a figure must show, since a sentence may name them."""
    reference = [] if curve.details.reference is None else [curve.details.reference]
    return [*reference, *quoted_levels(curve), int(curve.counts.argmax()), *parting_levels(curve)]


def _sizes(effects: Array, shares: Array, noise: Array) -> Array:
    """Rate levels by their share of the effects, (models, levels, outputs), and of each gap."""
    base = np.nan_to_num(effects[0])
    sizes = np.zeros(len(shares))
    for part in (base - np.average(base, axis=0, weights=shares), *(effects[1:] - base)):
        squares = np.square(np.where(np.abs(part) > noise, part, 0)).sum(axis=1)
        sizes += squares / (shares @ squares or 1)
    return sizes


def level_scale(
    blank: Scale,
    context: Context,
    grids: Sequence[Array],
    levels: Array,
    priority: Array,
    view: View,
    *,
    is_ordered: bool,
    has_missing: bool,
    n_lanes: int,
) -> Scale:
    """Put the ``levels`` of these grids at their values if they have any, and else name them."""
    like = view.like if view.like and view.like.names else None
    at_values = all(scales.lie_at_values(blank, context, grid) for grid in grids)
    if is_ordered and at_values and not like:
        return scales.point_scale(blank, grids, view.like)

    written: dict[Any, str] = {}
    for grid in reversed(grids):
        own = names.own_level_names(context.words, blank.feature, grid)
        written.update(zip(as_objects(grid), own, strict=True))
    texts = {level: written[level] for level in levels} | ({None: MISSING} if has_missing else {})
    if like:
        scale = scales.extended(like, blank, texts, view.room.most_levels)
    else:
        keeps_order = is_ordered or len(levels) <= _MOST_IN_OWN_ORDER
        layout = scales.choose_layout(list(texts.values()), view.room, keeps_order=keeps_order)
        scale = scales.named_scale(blank, texts, list(priority), layout, view.room, n_lanes=n_lanes)

    # A line would pass off levels as neighbours, or uneven steps between numbers as even ones.
    is_joined = is_ordered and len(levels) > 2 and not scale.n_omitted
    is_joined = is_joined and bool((np.diff(scale.place(levels)) > 0).all())
    if is_joined and scales.kind_of(levels) == "numbers":
        steps = np.diff(levels.astype(float))
        is_joined = np.allclose(steps, steps[0])
    return replace(scale, is_joined=is_joined)
