"""The panels of effects: one model's curve, several models', and a scorecard's steps."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hidimstat_ale._panels.marks import (
    AT_MISSING,
    NUMBERS,
    gathered,
    joined,
    marks_of,
    named_outputs,
    named_subsets,
    scale_of,
)
from hidimstat_ale._panels.tables import Baseline, Panel, Scale, View, as_objects, as_ratios
from hidimstat_ale._reading import names
from hidimstat_ale._reading.subsets import aligned
from hidimstat_ale._results.effects import Curve, as_drawn, point_weights
from hidimstat_ale._types import Array

# Effects


def effect_panel(curve: Curve, view: View | None = None) -> Panel:
    """Tabulate a curve, with its groups or regions, its PDP, and its ICE lines or folds."""
    view = view or View()
    scale = scale_of({"": curve}, view)
    curve = as_drawn(curve) if view.tails else curve
    shift = _shift(curve, view.baseline)
    parts, series = [], []
    for subset, role, part in named_subsets(curve, view):
        for output, output_name in named_outputs(curve, view).items():
            name = joined(subset, output_name)
            series.append(name)
            lines = [_line(part, scale, output, shift[output], role)]
            if view.pdp and part.pdp is not None:
                start = -part.pdp[0, output] if view.baseline == "start" else shift[output]
                points = _reached(part)
                lines.append(
                    marks_of(scale, "PDP", part.grid[points], part.pdp[points, output] + start)
                )
            if part is curve:
                lines += _thin_lines(curve, scale, output, view)
            parts += [line.assign(series=name) for line in lines]
    panel = _effects(curve, parts, scale, series, view)

    details = curve.details
    is_plain = len(curve.outputs) == 1 and series == [""] and details.ice is None
    is_centred = details.reference is None and view.baseline == "effect"
    if is_plain and is_centred and not panel.is_ratio:
        label = f"Mean {names.response_name(curve)} + change"
        panel = replace(panel, mean=(label, float(curve.mean_prediction[0])))
    return replace(panel, tails=details.tail.sides if details.tail else ())


def choose_baseline(
    curves: Sequence[Curve], prediction_level: bool | None, *, centered: bool = False
) -> Baseline:
    """By default ICE lines are predictions, unless a link or a reference asks for a comparison."""
    if centered:
        return "start"
    if prediction_level is None:
        prediction_level = any(
            each.ice is not None and each.reference is None and each.context.link is None
            for each in (curve.details for curve in curves)
        )
    return "prediction" if prediction_level else "effect"


def _shift(curve: Curve, baseline: Baseline) -> Array:
    """Give what is added to a curve to put it on a baseline, (outputs,)."""
    details = curve.details
    if baseline == "start":
        return -curve.values[0]
    if baseline == "effect":
        return np.zeros(len(curve.outputs))
    if details.ice is not None:  # the thin lines are then the model's very responses
        return details.ice.level
    return curve.mean_prediction - (0 if details.mean_effect is None else details.mean_effect)


def _line(
    curve: Curve, scale: Scale, output: int, shift: float, role: str = "effect"
) -> pd.DataFrame:
    """Tabulate one output as far as the curve's rows reach, and the effect of a missing value."""
    points = _reached(curve)
    weights = curve.counts if curve.kind == "categorical" else np.append(0, curve.counts)
    # A band of a region would ignore that the region was searched for.
    has_band = role == "effect"
    bounds = None
    if has_band and curve.lower is not None and curve.upper is not None:
        bounds = np.array([curve.lower, curve.upper])[:, points, output] + shift
    y = curve.values[points, output] + shift
    line = marks_of(scale, role, curve.grid[points], y, bounds, weights[points])
    if curve.missing_effect is None:
        return line
    bounds = curve.details.missing_bounds if has_band else None
    bounds = None if bounds is None else bounds[:, [output]] + shift
    y = curve.missing_effect[[output]] + shift
    return pd.concat([line, marks_of(scale, role, AT_MISSING, y, bounds, curve.n_missing)])


def _reached(curve: Curve) -> Array:
    """Find the grid points that a curve's rows reach: a subset may cover only a part."""
    visited = np.flatnonzero(curve.counts)
    if curve.kind == "categorical" or len(visited) == 0:
        return visited
    return np.arange(visited[0], visited[-1] + 2)


def _thin_lines(curve: Curve, scale: Scale, output: int, view: View) -> Iterator[pd.DataFrame]:
    """Tabulate each fold, or else the ICE lines and their rows' own points."""
    if view.folds and curve.folds:
        for number, fold in enumerate(curve.folds):
            fold = aligned(fold, curve)  # it is centred on its own training rows
            shift = _shift(fold if view.baseline == "start" else curve, view.baseline)
            yield _line(fold, scale, output, shift[output], "fold").assign(line=number)
        return
    ice = curve.details.ice
    if ice is None or not view.pdp:
        return
    lines = ice.values[..., output]  # (lines, points)
    shifts = np.full(len(lines), _shift(curve, view.baseline)[output])
    if view.baseline == "start":
        shifts = -lines[:, 0]
    elif view.baseline == "effect" and curve.details.reference is not None:
        shifts = -lines[:, curve.details.reference]
    numbers = np.arange(len(lines))
    y = (lines + shifts[:, None]).ravel()
    marks = marks_of(scale, "ICE", np.tile(curve.grid, len(lines)), y)
    marks["line"] = numbers.repeat(len(curve.grid))
    own = marks_of(scale, "own", ice.own_values, ice.own_responses[:, output] + shifts)
    own = own.assign(line=numbers)[own["x"].between(*scale.span)]
    if curve.kind == "continuous":  # a line passes through its row's own point
        marks = pd.concat([marks, own.assign(role="ICE")])
    yield marks
    yield own.assign(line=0)


def _effects(
    curve: Curve, parts: list[pd.DataFrame], scale: Scale, series: Sequence[str], view: View
) -> Panel:
    """Make a panel of lines on the link's scale. ``curve`` gives its words and its reference."""
    context, reference = curve.details.context, curve.details.reference
    if reference is not None and view.baseline == "effect":
        ring = marks_of(scale, "reference", curve.grid[[reference]], np.zeros(1))
        parts = [*parts, ring.assign(series=series[0])]
    marks = gathered(parts, scale)
    is_ratio = context.link is not None
    if is_ratio:
        marks[NUMBERS] = as_ratios(marks[NUMBERS].to_numpy())
    response = names.model_response_name(curve, view.output)
    return Panel(
        marks=marks,
        scale=scale,
        series=series,
        label=_effect_label(curve, view),
        response=f"{context.link} of {response}" if is_ratio else response,
        is_ratio=is_ratio,
        is_log=is_ratio,
        baseline=view.baseline,
        noise=float(context.noise.max()),
        magnitude=1.0 if is_ratio else float(np.abs(curve.mean_prediction).max()) or 1.0,
        role_names={
            "effect": "ALE",
            "ICE": "ICE (dot: the row's own value)",
            "fold": f"each of {len(curve.folds or ()):,} folds",
        },
        note=context.no_band_note,
    )


def _effect_label(curve: Curve, view: View) -> str:
    if view.baseline != "prediction":
        return names.effect_label(curve, view.output)
    if curve.details.context.link == "logit":
        return names.linked_name(curve, view.output).replace("log odds", "Odds", 1)
    name = names.response_name(curve, view.output)
    return name if curve.details.context.words.response else name[0].upper() + name[1:]


# Several models, and a scorecard


def compared_panel(
    curves: Mapping[str, Curve | None], shifts: Mapping[str, Array], view: View | None = None
) -> Panel:
    """Lay models' curves over one range. Each is moved by its shift to the level of the first."""
    view = view or View()
    known = {model: curve for model, curve in curves.items() if curve is not None}
    base = next(iter(known.values()))
    scale = scale_of(known, view, shifts)
    start = _shift(base, view.baseline)
    outputs = named_outputs(base, view)
    parts = []
    for model, curve in known.items():
        shift = start + shifts.get(model, 0)
        for output, output_name in outputs.items():
            line = _line(as_drawn(curve), scale, output, shift[output])
            if curve.kind == "continuous":
                line = _over_the_span(line, curve, scale, output, shift[output])
            if _reference_of(curve) != _reference_of(base):  # its band is zero somewhere else
                line[["lower", "upper"]] = np.nan
            parts.append(line.assign(series=joined(model, output_name)))
    series = [joined(model, name) for model in curves for name in outputs.values()]
    tails = {side for curve in known.values() for side in _hidden_tails(curve, scale)}
    return replace(_effects(base, parts, scale, series, view), tails=sorted(tails))


def _reference_of(curve: Curve) -> Any:
    at = curve.details.reference
    return None if at is None else as_objects(curve.grid)[at]


def _over_the_span(
    line: pd.DataFrame, curve: Curve, scale: Scale, output: int, shift: float
) -> pd.DataFrame:
    """Cut or extend a line to the ends of the scale, as far as known. Its band cannot grow."""
    missing, line = line[line["x"].isna()], line[line["x"].notna()]
    if (full := curve.details.full_range) is not None:
        whole = marks_of(scale, "effect", full.grids[0], full.values[:, output] + shift)
        line = pd.concat([line, whole[~whole["x"].between(*line["x"].iloc[[0, -1]])]])
    line = line.sort_values("x")
    x = line["x"].to_numpy()
    cuts = np.array([end for end in scale.span if x[0] < end < x[-1] and end not in x])
    y, *bounds = (np.interp(cuts, x, line[name]) for name in NUMBERS)
    at_cuts = marks_of(scale, "effect", _values_at(scale, cuts), y, np.array(bounds))
    return pd.concat([line[line["x"].between(*scale.span)], at_cuts.assign(x=cuts), missing])


def _values_at(scale: Scale, x: Array) -> Array:
    if scale.kind == "numbers":
        return x
    durations = (x * scale.seconds * 1e6).round().astype("m8[us]")
    return np.datetime64(0, "us") + durations if scale.kind == "dates" else durations


def _hidden_tails(curve: Curve, scale: Scale) -> Iterator[str]:
    """Name the sides on which less than half of a large tail's length is drawn."""
    if (tail := curve.details.tail) is not None:
        window, whole = scale.place(curve.grid), scale.place(tail.whole.grid)
        for side in tail.sides:
            end = 0 if side == "lower" else -1
            drawn = scale.span[end]
            if abs(whole[end] - drawn) > abs(drawn - window[end]):
                yield side


def scorecard_panel(
    curve: Curve, values: Array, heights: Array, if_missing: float | None, view: View
) -> Panel:
    """Draw steps, which have these ``heights`` at these ``values``, over the curve.

    The steps are those of the table, so without a reference it is the curve that is shifted.
    """
    scale = scale_of({"": curve}, view)
    start = float(_shift(curve, view.baseline)[0])
    steps = marks_of(scale, "effect", values, heights + start)
    shift = start
    if curve.details.reference is None:
        at_grid = heights
        if curve.kind == "continuous":
            at_grid = np.interp(scale.place(curve.grid), steps["x"], heights)
        weights = point_weights(curve.counts, len(curve.grid))
        shift += np.average(at_grid - curve.values[:, 0], weights=weights)
    if if_missing is not None:
        steps = pd.concat(
            [steps, marks_of(scale, "effect", AT_MISSING, np.array([if_missing + start]))]
        )
    parts = [_line(curve, scale, 0, shift).assign(series="ALE"), steps.assign(series="Scorecard")]
    return _effects(curve, parts, scale, ["ALE", "Scorecard"], view)
