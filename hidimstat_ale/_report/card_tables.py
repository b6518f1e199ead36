"""The numbers behind a card's figures, as tables."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hidimstat_ale._panels import Room, View, effect_panel
from hidimstat_ale._report.page import Table
from hidimstat_ale._results import wording
from hidimstat_ale._results.effects import Curve, point_weights
from hidimstat_ale._results.metadata import ObservedMeans
from hidimstat_ale._results.subsets import aligned
from hidimstat_ale._results.summary import surest_gap
from hidimstat_ale._types import Array

_MOST_POINTS = 15
_MOST_LEVELS = 40
_MOST_SUBSETS = 6


def effect_table(curve: Curve, outputs: Sequence[int]) -> Table:
    """List the effect with its band, and the rows that it rests on."""
    points = listed_points(curve)
    amount = wording.amount_name(curve).capitalize()
    columns = []
    for output in outputs:
        effects = curve.values[points, output]
        if curve.missing_effect is not None:
            effects = np.append(effects, curve.missing_effect[output])
        entries = effect_entries(np.vstack([effects, *_bounds(curve, points, output)]), curve)
        columns.append((wording.effect_label(curve, output), entries[0]))
        if len(entries) > 1 and len(outputs) == 1:
            columns.append(("Band", _intervals(*entries[1:])))

    caption = selection_note(curve, points)
    if curve.kind == "categorical":
        counts = [wording.count(count) for count in curve.counts[points]]
    else:
        between = np.add.reduceat(curve.counts, points[:-1])
        counts = ["", *map(wording.count, between)]
        caption += f" {amount}: from the value above to this one."
    names = wording.grid_names(curve, points)
    if curve.missing_effect is not None:
        names.append(wording.MISSING)
        counts.append(wording.count(curve.n_missing))
    columns.append((amount, counts))
    return table_of(wording.feature_name(curve, curve.feature), names, columns, caption)


def subset_table(curve: Curve, subsets: Mapping[str, Curve], output: int) -> Table:
    """List groups or regions as they are drawn: at one height, and only where they have rows."""
    points = listed_points(curve)
    largest = sorted(subsets, key=lambda name: -subsets[name].counts.sum())[:_MOST_SUBSETS]
    names = [name for name in subsets if name in largest]
    effects = np.array([aligned(subsets[name], curve).values[points, output] for name in names])
    has_rows = np.array([_has_rows(subsets[name])[points] for name in names])
    entries = effect_entries(np.where(has_rows, effects, np.nan), curve)
    caption = f"{wording.effect_label(curve, output)}, on one level."
    if len(names) < len(subsets):
        caption += f" The {len(names)} largest of {len(subsets):,} groups."
    return table_of(
        wording.feature_name(curve, curve.feature),
        wording.grid_names(curve, points),
        list(zip(names, entries, strict=True)),
        caption,
    )


def group_names(curve: Curve, labels: Sequence[Any]) -> list[str]:
    """Write the labels of a curve's groups in the user's words."""
    given = curve.details.context.words.levels.get(curve.details.by or "", {})
    names = wording.level_names(labels)
    return [given.get(label, name) for label, name in zip(labels, names, strict=True)]


def observed_table(feature: str, means: ObservedMeans, like: Curve, output: int) -> Table:
    """List observed and predicted means. ``like`` is any curve of the review, for its words."""
    words = like.details.context.words
    shown = np.union1d(np.argsort(-means.weight, kind="stable")[:_MOST_LEVELS], surest_gap(means))
    parts = (means.observed, means.lower, means.upper, means.predicted)
    values = np.array([part[shown, output] for part in parts])  # (4, entries)
    observed, lower, upper, predicted = wording.number_columns(values)
    columns = [
        ("Observed", observed),
        ("Interval", _intervals(lower, upper)),
        ("Predicted", predicted),
        (wording.amount_name(like).capitalize(), list(map(wording.count, means.weight[shown]))),
    ]
    caption = f"{wording.observed_label(like, output)}."
    if len(shown) < len(means.weight):
        caption += (
            f" The {_MOST_LEVELS} commonest of {len(means.weight):,} levels, and the worst fit."
        )
    if means.are_bins:
        caption += " Each line is a bin, named by its mean."
        names = wording.value_names(means.values, are_levels=False)
    else:
        names = wording.own_level_names(words, feature, means.values)
    names.append(wording.MISSING)
    return table_of(words.feature(feature), [names[at] for at in shown], columns, caption)


def listed_points(curve: Curve) -> Array:
    """Choose the positions in the grid to list, in the order of the list."""
    n_points = len(curve.grid)
    reference = [] if curve.details.reference is None else [curve.details.reference]
    if curve.kind == "continuous":
        spread = np.linspace(0, n_points - 1, min(n_points, _MOST_POINTS)).round()
        return np.union1d(spread, reference).astype(int)
    places = effect_panel(curve, View(room=Room(most_levels=_MOST_LEVELS))).scale.place(curve.grid)
    return np.argsort(places)[: np.count_nonzero(~np.isnan(places))]


def selection_note(curve: Curve, points: Array) -> str:
    if len(points) == len(curve.grid):
        return ""
    if curve.kind == "continuous":
        return f"{len(points)} of the curve's {len(curve.grid):,} points."
    return f"The {len(points)} of {len(curve.grid):,} levels that matter most."


def table_of(
    title: str, names: Sequence[str], columns: Sequence[tuple[str, Sequence[str]]], caption: str
) -> Table:
    header = [title, *(name for name, _ in columns)]
    rows = list(zip(names, *(entries for _, entries in columns), strict=True))
    return Table(header, rows, caption.strip())


def effect_entries(effects: Array, curve: Curve) -> list[list[str]]:
    """Write effects, (columns, points), as figures show them: as ratios if there is a link."""
    context = curve.details.context
    effects = np.where(np.abs(effects) <= context.noise.min(), 0, effects)
    if context.link is None:
        return wording.number_columns(effects)
    with np.errstate(over="ignore"):
        ratios = np.exp(effects)
    return [[_ratio_entry(ratio) for ratio in column] for column in ratios]


def _ratio_entry(ratio: float) -> str:
    return wording.table_entry(ratio, decimals=3 if 0.1 <= ratio < 10 else None)


def _intervals(lower: Sequence[str], upper: Sequence[str]) -> list[str]:
    return [
        wording.NO_VALUE if wording.NO_VALUE in bounds else " to ".join(bounds)
        for bounds in zip(lower, upper, strict=True)
    ]


def _bounds(curve: Curve, points: Array, output: int) -> Array:
    """Give the band at the points and then for missing values, (2, entries); empty if none."""
    if curve.lower is None or curve.upper is None:
        return np.empty(0)
    bounds = np.array([curve.lower[points, output], curve.upper[points, output]])
    if curve.missing_effect is None:
        return bounds
    missing = curve.details.missing_bounds
    return np.column_stack([bounds, [np.nan, np.nan] if missing is None else missing[:, output]])


def _has_rows(curve: Curve) -> Array:
    """Tell for each grid point whether there are rows at it, or in a bin beside it."""
    return point_weights(curve.counts, len(curve.grid)) > 0
