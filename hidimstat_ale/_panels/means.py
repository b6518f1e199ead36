"""The panels of observed and predicted means. They are no effects, so they stand apart."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from hidimstat_ale._panels import scales
from hidimstat_ale._panels.distributions import counts_at, distinct
from hidimstat_ale._panels.marks import (
    AT_MISSING,
    NUMBERS,
    gathered,
    joined,
    level_scale,
    marks_of,
    named_groups,
    named_outputs,
    named_subsets,
    scale_of,
)
from hidimstat_ale._panels.tables import Panel, Scale, View, as_objects
from hidimstat_ale._reading import names
from hidimstat_ale._reading.summary import surest_gap
from hidimstat_ale._results.effects import Curve
from hidimstat_ale._results.metadata import Context, ObservedAlong, ObservedMeans
from hidimstat_ale._types import Array

_DUST = 1e-12  # as a share of the largest mean: what summing leaves of an exact zero


def observed_panel(result: Curve | ObservedAlong, view: View | None = None) -> Panel:
    """Tabulate the means of all rows or of each group, at the levels of the effect's panel."""
    view = view or View()
    if isinstance(result, ObservedAlong):
        # Names are made of these two alone.
        details = SimpleNamespace(context=result.context)
        named: Any = SimpleNamespace(outputs=result.outputs, details=details)
        return _panel(named, {"": result.means}, _scale_along(result, view), view)

    assert result.details.observed is not None
    scale = _with_counts(scale_of({"": result}, view), {"": result.details.observed})
    subsets = [name for name, _, _ in named_subsets(result, view)]  # so that the colours agree
    if groups := named_groups(result, view):
        return _panel(result, dict.fromkeys(subsets) | _means_of(groups), scale, view)
    return _panel(result, {subsets[0]: result.details.observed}, scale, view)


def compared_observed_panel(
    curves: Mapping[str, Curve | None],
    view: View | None = None,
    shifts: Mapping[str, Array] | None = None,
) -> Panel:
    """Tabulate each model's means. With its ``shifts``, the levels are ``compared_panel``'s."""
    view = view or View()
    known = {model: curve for model, curve in curves.items() if curve is not None}
    means = _means_of(known)
    scale = _with_counts(scale_of(known, view, shifts), means)
    return _panel(next(iter(known.values())), dict.fromkeys(curves) | means, scale, view)


def _means_of(curves: Mapping[str, Curve]) -> dict[str, ObservedMeans]:
    return {name: means for name, curve in curves.items() if (means := curve.details.observed)}


def _scale_along(along: ObservedAlong, view: View) -> Scale:
    """Lay out a column that has no curve. Its levels matter by how far the model misses them."""
    means, blank = along.means, scales.blank_scale(along.feature, along.context)
    if means.are_bins:
        return _with_counts(scales.number_scale(blank, [means.values], view.like), {"": means})
    n_levels, levels = len(means.values), as_objects(means.values)
    squares = np.square(means.observed - means.predicted).mean(axis=1)[:n_levels]
    worst = [at for at in [surest_gap(means)] if at < n_levels]
    scale = level_scale(
        blank,
        along.context,
        [means.values],
        levels,
        levels[scales.by_priority(means.weight[:n_levels], squares, worst)],
        view,
        is_ordered=scales.kind_of(means.values) is not None,
        has_missing=means.has_missing,
        n_lanes=len(along.outputs),
    )
    return _with_counts(scale, {"": means})


def _with_counts(scale: Scale, means: Mapping[str, ObservedMeans]) -> Scale:
    """Show the rows behind each mean: over the whole range, but only those that were tested."""
    distributions = []
    for name, each in means.items():
        present, missing = np.split(each.weight, [len(each.values)])
        bars = counts_at(scale, each.values, present, missing.sum())
        distributions.append(replace(bars, series=name))
    if not scale.places:
        x = np.concatenate([bars.x for bars in distributions])
        scale = replace(scale, span=(x.min(), x.max()))
    return replace(scale, distributions=distinct(distributions))


def _panel(
    like: Curve, means: Mapping[str, ObservedMeans | None], scale: Scale, view: View
) -> Panel:
    parts: list[pd.DataFrame] = []
    series = []
    for subset, each in means.items():
        for output, output_name in named_outputs(like, view).items():
            series.append(joined(subset, output_name))
            if each is not None:
                parts += [part.assign(series=series[-1]) for part in _points(each, scale, output)]
    marks = gathered(parts, scale)
    numbers = marks[NUMBERS].to_numpy()
    largest = float(marks["y"].abs().max())
    marks[NUMBERS] = numbers = np.where(np.abs(numbers) <= _DUST * largest, 0, numbers)

    context = like.details.context
    is_log = view.log and context.link == "log" and not (numbers <= 0).any()
    return Panel(
        marks=marks,
        scale=scale,
        series=series,
        label=names.observed_label(like, view.output),
        response=names.model_response_name(like, view.output),
        is_log=is_log,
        noise=_DUST * (1 if is_log else largest),
        magnitude=1.0 if is_log else largest or 1.0,
        role_names={"predicted": _predicted_name(context)},
    )


def _points(means: ObservedMeans, scale: Scale, output: int) -> Sequence[pd.DataFrame]:
    n_values = len(means.values)
    entries = [(means.values, slice(n_values))]
    entries += [(AT_MISSING, slice(n_values, None))] if means.has_missing else []
    parts = []
    for values, at in entries:
        bounds = np.array([means.lower[at, output], means.upper[at, output]])
        weights = means.weight[at]
        parts += [
            marks_of(scale, "predicted", values, means.predicted[at, output], None, weights),
            marks_of(scale, "observed", values, means.observed[at, output], bounds, weights),
        ]
    return parts


def _predicted_name(context: Context) -> str:
    if context.folds is None:
        return "predicted"
    return "predicted out of fold" if context.is_out_of_fold else "predicted (not out of fold)"
