"""The lines that a curve consists of: one for each output of all rows, a group or a region."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hidimstat_ale._plot.axis import Trace
from hidimstat_ale._plot.levels import MAX_LEVELS_DRAWN
from hidimstat_ale._results import wording
from hidimstat_ale._results.effects import Curve, Surface
from hidimstat_ale._results.subsets import levelled, rule_text, short_rule
from hidimstat_ale._types import Array

_LARGEST_LOG = 230.0  # a log axis overflows not far beyond ratios of 1e100


@dataclass(frozen=True, kw_only=True)
class View:
    """What a panel shows of a curve, as far as the curve has it."""

    groups: bool = True
    regions: bool = True
    pdp: bool = True
    output: int | None = None  # None is all
    log_x: bool = False
    max_levels: int = MAX_LEVELS_DRAWN
    may_grow: bool = False  # the figure is ours, and will be enlarged by what labels take

    def outputs(self, curve: Curve) -> dict[int, tuple[str, ...]]:
        """Map the outputs to draw to their names in a legend."""
        if self.output is not None or len(curve.outputs) == 1:
            return {self.output or 0: ()}
        return {at: (wording.output_name(curve, at),) for at in range(len(curve.outputs))}


class Series(NamedTuple):
    """One line, with its partial dependence if that is drawn."""

    names: tuple[str, ...]
    effect: Trace
    pdp: Trace | None
    is_average: bool  # the one line of all rows, among those of its regions


def on_axis(effect: Curve | Surface, values: Array) -> Array:
    """Turn effects into what figures show: with a link, ratios."""
    if effect.details.context.link is None:
        return values
    return np.exp(np.clip(values, -_LARGEST_LOG, _LARGEST_LOG))


def list_series(curve: Curve, view: View) -> Iterator[Series]:
    """List the lines. Groups take the place of all rows, unless those have more beside them."""
    groups = named_groups(curve) if view.groups else []
    regions = _named_regions(curve) if view.regions else []
    has_pdp = view.pdp and curve.pdp is not None
    parts = [((name,), levelled(part, curve)) for name, part in groups + regions]
    whole: list[tuple[tuple[str, ...], Curve]] = [((), curve)]
    for names, part in whole + parts if has_pdp or regions or not groups else parts:
        for output, output_names in view.outputs(curve).items():
            pdp = _pdp_trace(part, output) if has_pdp else None
            is_average = bool(regions) and not names and not output_names
            yield Series((*names, *output_names), _trace(part, output), pdp, is_average)


def named_groups(curve: Curve) -> list[tuple[str, Curve]]:
    groups = curve.groups or {}
    by = wording.feature_name(curve, str(curve.details.by))
    names = [f"{by} = {name}" for name in wording.level_names(list(groups))]
    return list(zip(names, groups.values(), strict=True))


def _named_regions(curve: Curve) -> list[tuple[str, Curve]]:
    if not curve.regions:
        return []
    words = curve.details.context.words
    names = [short_rule(rule, words) for rule in curve.details.rules]
    if len(set(names)) < len(names):  # two sets begin alike, and are as large
        names = [rule_text(rule, words) for rule in curve.details.rules]
    return list(zip(names, curve.regions.values(), strict=True))


def _covered(curve: Curve) -> Array:
    """Find the grid points that a curve's rows reach: a subset may cover only a part."""
    visited = np.flatnonzero(curve.counts)
    if curve.kind == "categorical" or len(visited) == 0:
        return visited
    return np.arange(visited[0], visited[-1] + 2)


def _trace(curve: Curve, output: int) -> Trace:
    points = _covered(curve)
    trace = Trace(curve.grid[points], on_axis(curve, curve.values[points, output]))
    if curve.lower is not None and curve.upper is not None:
        bounds = np.array([curve.lower[points, output], curve.upper[points, output]])
        trace = trace._replace(bounds=on_axis(curve, bounds))
    if curve.missing_effect is not None:
        trace = trace._replace(missing=on_axis(curve, curve.missing_effect)[output])
    if curve.details.missing_bounds is not None:
        bounds = curve.details.missing_bounds[:, output]
        trace = trace._replace(missing_bounds=on_axis(curve, bounds))
    return trace


def _pdp_trace(curve: Curve, output: int) -> Trace | None:
    if curve.pdp is None:
        return None
    points = _covered(curve)
    return Trace(curve.grid[points], on_axis(curve, curve.pdp[points, output]))
