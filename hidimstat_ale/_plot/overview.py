"""Many effects in one figure, as a grid of panels."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from string import ascii_lowercase
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from hidimstat_ale._plot.curve_plot import (
    LEAST_WITH_MEANS,
    add_observed,
    check_room_for_means,
    note_no_band_below,
    p_value_label,
)
from hidimstat_ale._plot.layout import (
    PANEL_SIZE,
    Size,
    grid_of_axes,
    grow_for_labels,
    keep_labels_clear,
    split,
)
from hidimstat_ale._plot.level_axis import height_if_sideways
from hidimstat_ale._plot.panel import Panel, share_extent, share_labels
from hidimstat_ale._plot.series import Baseline, Legend, Styles, View
from hidimstat_ale._plot.surface_plot import draw_surface, extra_inches
from hidimstat_ale._results.effects import Curve, Surface
from hidimstat_ale._results.subsets import short_rule
from hidimstat_ale._types import Array

_PLOT_WIDTH = 3.0  # inches of a panel, less its labels
_NARROWEST_PANEL = 1.6  # inches, with its labels
_LETTERS_PER_LINE = 28  # of a legend above a panel, about
_LEGEND_ROW = 0.17  # inches

MAX_FEATURES = 30


@dataclass(frozen=True, kw_only=True)
class OverviewOptions:
    """The user's choices for a grid."""

    label: str | None = None
    styles: Styles = field(default_factory=Styles)
    baseline: Baseline = "effect"
    figsize: Size | None = None
    letters: bool = False
    p_values: bool = False
    mesh_kw: Mapping[str, Any] = field(default_factory=dict)
    sharey: bool = True
    limits: tuple[float, float] | None = None  # of the curves' values
    regions: bool = True
    observed: bool = True
    folds: bool = False


class _Item(NamedTuple):
    """What one place in the grid shows."""

    effect: Curve | Surface
    output: int = 0

    @property
    def height(self) -> float:
        effect = self.effect
        if isinstance(effect, Surface):
            return PANEL_SIZE[1] + extra_inches(effect, _PLOT_WIDTH)[1]
        height = max(PANEL_SIZE[1], height_if_sideways(effect, _PLOT_WIDTH) + 0.8)
        if effect.regions:
            rules = [
                short_rule(rule, effect.details.context.words) for rule in effect.details.rules
            ]
            n_lines = 1 + sum(1 + len(rule) // _LETTERS_PER_LINE for rule in rules)
            height += _LEGEND_ROW * n_lines * len(effect.outputs)
        return height if effect.details.observed is None else 2 * height


def plot_overview(
    effects: Sequence[Curve | Surface], ax: Any, n_cols: int, options: OverviewOptions
) -> tuple[Array, Array]:
    """Return the Axes and each one's first line, as arrays with None where there is none."""
    items = [item for effect in effects for item in _items(effect, options)]
    n_cols = min(n_cols, len(items))
    curves = [item.effect for item in items if isinstance(item.effect, Curve)]
    has_observed = any(curve.details.observed for curve in curves)
    if options.figsize is not None:
        narrowest = LEAST_WITH_MEANS[0] if has_observed else _NARROWEST_PANEL
        n_cols = int(np.clip(options.figsize[0] // narrowest, 1, n_cols))
    if has_observed:  # they go below their curves, or beside them
        n_rows = -(-len(items) // n_cols)
        check_room_for_means(options.figsize, (n_cols, 2 * n_rows), (2 * n_cols, n_rows))
    rows = [items[at : at + n_cols] for at in range(0, len(items), n_cols)]
    heights = [max(item.height for item in row) for row in rows]
    with grid_of_axes(ax, len(items), n_cols, heights, options.figsize) as axes:
        lines = _draw_items(items, axes, options, is_own_figure=ax is None)
        if ax is None:
            note_no_band_below(axes.flat[0].figure, curves)
            grow_for_labels(axes.flat[0].figure, axes)
    return axes, lines


def _items(effect: Curve | Surface, options: OverviewOptions) -> list[_Item]:
    """List an effect's places, and leave out what is not to be drawn."""
    if isinstance(effect, Surface):
        return [_Item(effect, output) for output in range(len(effect.outputs))]
    if not options.regions:
        effect = replace(effect, regions=None)
    if not options.observed:
        effect = replace(effect, details=replace(effect.details, observed=None))
    return [_Item(effect)]


def _draw_items(
    items: Sequence[_Item], axes: Array, options: OverviewOptions, *, is_own_figure: bool
) -> Array:
    places = _match(items, axes)
    earlier = [panel for ax in axes.flat if ax is not None and (panel := Panel.on(ax))]
    common = next((panel.legend for panel in earlier if panel.legend.is_common), None)
    common = common or Legend(above="figure" if is_own_figure else None, is_common=True)
    common.start_layer(options.label)

    may_grow = is_own_figure and options.figsize is None
    view = View(
        baseline=options.baseline,
        folds=options.folds,
        may_grow=may_grow,
        notes_no_band=not is_own_figure,
    )
    lines = np.full(axes.shape, None)
    panels: dict[int, Panel] = {}
    has_curves = any(isinstance(item.effect, Curve) for item in items)
    for (effect, output), at in zip(items, places, strict=True):
        ax = axes.flat[at]
        if isinstance(effect, Surface):
            draw_surface(
                ax,
                effect,
                output,
                mesh_kw=options.mesh_kw,
                may_grow=view.may_grow,
                notes_no_band=at == places[0] and not has_curves,  # or they say it
            )
            continue
        panel = Panel.on(ax)
        needs_axes = effect.details.observed is not None and not (panel and panel.observed)
        beside = split(ax) if needs_axes else None
        panel = panels[at] = panel or _new_panel(
            ax, effect, view, common, is_own_figure=is_own_figure
        )
        if panel.legend is not common:
            panel.legend.start_layer(options.label)
        panel.view = replace(panel.view, folds=options.folds)
        lines.flat[at] = panel.add(effect, options.styles)
        add_observed(panel, effect, options.label, beside, common if common.heads_figure else None)

    if options.sharey:
        share_extent([*earlier, *panels.values()])
        _label_only_the_left(panels, axes)
    if options.limits is not None:
        for panel in panels.values():
            (panel.ax.set_xlim if panel.side.sideways else panel.ax.set_ylim)(options.limits)
    drawn: list[Legend] = []
    for _, panel in sorted(panels.items()):
        if panel.legend not in drawn:
            drawn.append(panel.legend)
            panel.legend.draw(panel.ax, from_right=panel.side.sideways)
        share_labels(panel.ax)
        keep_labels_clear(panel.ax)
    if common.marks and common not in drawn:  # every curve has a legend of its own
        common.draw(axes.flat[0])
    for number, (item, at) in enumerate(zip(items, places, strict=True)):
        _write_heading(axes.flat[at], item.effect, number, options)
    return lines


def _write_heading(
    ax: Axes, effect: Curve | Surface, number: int, options: OverviewOptions
) -> None:
    """Put a panel's letter and p-value above it, and above its own legend."""
    panel = Panel.on(ax)
    pad = 4 + (panel.legend.height if panel and not panel.legend.is_common else 0)
    if options.letters:
        letter = ascii_lowercase[number % 26] * (1 + number // 26)
        ax.set_title(letter, loc="left", pad=pad, fontweight="bold")
    if options.p_values and isinstance(effect, Curve):
        ax.set_title(p_value_label(effect), loc="right", pad=pad, fontsize="small")


def _new_panel(ax: Axes, curve: Curve, view: View, common: Legend, *, is_own_figure: bool) -> Panel:
    # Each feature has regions of its own, so they are named at their panel.
    legend = Legend(above="axes" if is_own_figure else None) if curve.regions else common
    sideways = height_if_sideways(curve, _PLOT_WIDTH) > 0 if view.may_grow else None
    return Panel(ax, curve, view, legend, sideways=sideways)


def _label_only_the_left(panels: Mapping[int, Panel], axes: Array) -> None:
    """Drop a y label that repeats its left neighbour's."""
    for at, panel in panels.items():
        left = panels.get(at - 1) if axes.ndim == 2 and at % axes.shape[1] else None
        if left is None or left.side.sideways or panel.side.sideways:
            continue
        if left.value_label == panel.value_label:
            panel.side.label(panel.side.value_axis, "")


def _match(items: Sequence[_Item], axes: Array) -> list[int]:
    """Send a curve to the panel that shows its feature already: two models rank theirs apart."""
    free = {at: Panel.on(ax) for at, ax in enumerate(axes.flat) if ax is not None}
    places = []
    for (effect, _), own_place in zip(items, list(free), strict=False):
        name = effect.feature if isinstance(effect, Curve) else None
        same = [at for at, panel in free.items() if panel and panel.feature == name]
        there = free.get(own_place)
        if not same and name and there and _may_be_the_same(name, there.feature):
            same = [own_place]
        unused = [at for at, panel in free.items() if panel is None]
        if not (same or unused):
            raise ValueError(
                f"ax has no panel for {name or 'a surface'!r}: all of its Axes show other features."
            )
        places.append((same or unused)[0])
        del free[places[-1]]
    return places


def _may_be_the_same(one: str, other: str) -> bool:
    """Tell whether just one of two names is the stand-in for a column without a name."""
    is_stand_in = [re.fullmatch(r"X\d+", name) is not None for name in (one, other)]
    return is_stand_in[0] != is_stand_in[1]
