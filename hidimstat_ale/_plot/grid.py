"""Draw results as a grid of panels. A single curve or surface is a grid of one."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from string import ascii_lowercase
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Affine2D

from hidimstat_ale._panels import (
    Mesh,
    Panel,
    Room,
    Scale,
    View,
    effect_panel,
    observed_panel,
    surface_mesh,
)
from hidimstat_ale._plot import layout, strips, text
from hidimstat_ale._plot.layout import Size, Tabulate
from hidimstat_ale._plot.legend import Key, Layer, draw_legend, new_key
from hidimstat_ale._plot.mesh import add_colour_bar, draw_mesh, remarks_on
from hidimstat_ale._plot.panel import Drawn, Styles, check_fits, cover, draw_panel, may_be_the_same
from hidimstat_ale._results.effects import Curve, Surface
from hidimstat_ale._text import quoted_p_value
from hidimstat_ale._types import Array, warn

_NARROWEST = 1.6  # inches of a panel, with its labels
_LOWEST = 1.3
_LEAST_WITH_MEANS = (2.0, 1.4)  # inches of each Axes, likewise
CUT_NOTE = "some bands go beyond the edge"


class Item(NamedTuple):
    """What one place in the grid shows."""

    tabulate: Tabulate
    feature: str | None = None  # None for a surface
    means: Tabulate | None = None
    heading: str = ""


@dataclass(frozen=True, kw_only=True)
class Options:
    """The user's choices for a grid."""

    n_cols: int = 3
    figsize: Size | None = None
    label: str | None = None
    styles: Styles = field(default_factory=dict)
    mesh_kw: Mapping[str, Any] = field(default_factory=dict)
    sharey: bool = True
    limits: tuple[float, float] | None = None  # of the curves' values
    letters: bool = False
    note: str = ""  # under a figure of ours
    matches_features: bool = True  # and so refuses an Axes that shows another


class _Cell(NamedTuple):
    ax: Axes
    table: Any
    heading: str
    means: tuple[Axes, Any] | None


def items_of(
    effects: Sequence[Curve | Surface], *, observed: bool = True, p_values: bool = False
) -> list[Item]:
    """A curve takes one place, and a surface one for each output."""
    items = []
    for each in effects:
        if isinstance(each, Surface):
            items += [Item(partial(_mesh_of, each, output)) for output in range(len(each.outputs))]
        else:
            means = partial(observed_panel, each) if observed and each.details.observed else None
            heading = _p_value(each) if p_values else ""
            items.append(Item(partial(effect_panel, each), each.feature, means, heading))
    return items


def _mesh_of(surface: Surface, output: int, view: View) -> Mesh:
    return surface_mesh(surface, replace(view, output=output))


def _p_value(curve: Curve) -> str:
    value, context = curve.details.overall_p_value, curve.details.context
    if context.no_band_note:
        return "no valid p-value"
    if value is None:
        raise ValueError("p_values=True needs curves computed with uncertainty='refit'.")
    return quoted_p_value(value, context.n_replicates)


def plot_grid(items: Sequence[Item], ax: Any, view: View, options: Options) -> tuple[Array, Array]:
    """Return the Axes and each one's first line, as arrays with None where there is none."""
    is_ours = ax is None
    provide = _own_cells if is_ours else partial(_given_cells, ax)
    with provide(items, view, options) as (axes, cells):
        lines = _draw_panels(cells, axes, options, is_ours=is_ours)
        _draw_meshes(cells, axes, options, is_ours=is_ours)
        notes = [cell.table.note for cell in cells]
        if _cover_all(cells, axes, options, is_ours=is_ours):
            notes.append(CUT_NOTE)
        if options.styles.get("effect", {}).get("legend", True):  # seaborn's keyword
            _draw_legends(cells, grow=is_ours and options.figsize is None)
        for number, cell in enumerate(cells):
            letter = ascii_lowercase[number % 26] * (1 + number // 26)
            _write_headings(cell, letter if options.letters else "")
        if is_ours:
            write_under_figure(cells[0].ax, [options.note, *notes])
        else:
            _write_in_axes(cells[0].ax, notes)
    return axes, np.array([lines.get(each) for each in axes.flat]).reshape(axes.shape)


# Axes and tables


@contextmanager
def _own_cells(
    items: Sequence[Item], view: View, options: Options
) -> Iterator[tuple[Array, list[_Cell]]]:
    """Make a figure. Means go below their curves, or beside a wide column of them."""
    figsize, has_means = options.figsize, any(item.means for item in items)
    n_cols = _n_columns(len(items), options, has_means=has_means)
    is_beside = has_means and n_cols == 1
    if is_beside and figsize is not None:
        is_beside = figsize[0] >= min(2 * _LEAST_WITH_MEANS[0], 1.4 * figsize[1] / len(items))
    rows, columns = np.divmod(np.arange(len(items)), n_cols)
    step = (0, 1) if is_beside else (int(has_means), 0)  # from a curve to its means
    places = [(row * (1 + step[0]), column) for row, column in zip(rows, columns, strict=True)]
    shape = (places[-1][0] + 1 + step[0], n_cols + step[1])
    needed = np.multiply(shape[::-1], _LEAST_WITH_MEANS)
    if has_means and figsize is not None and (needed > figsize).any():
        warn(
            f"figsize is too small for curves with observed means, which need {needed[0]:g} by "
            f"{needed[1]:g} inches. Enlarge it, draw fewer features, or leave the means out, as "
            "explanation.plot(features, observed=False) does."
        )

    def tabulate(rooms: Sequence[Room]) -> Array:
        tables = np.full(shape, None)
        for item, (row, column) in zip(items, places, strict=True):
            own_view = replace(view, room=rooms[row])
            table = tables[row, column] = item.tabulate(own_view)
            if item.means:
                tables[row + step[0], column + step[1]] = _means_of(item, table, own_view)
        return tables

    with layout.own_grid(tabulate, shape, figsize) as (grid, tables):
        axes, cells = np.full((rows[-1] + 1, n_cols), None), []
        for number, (item, at) in enumerate(zip(items, places, strict=True)):
            beside = (at[0] + step[0], at[1] + step[1])
            means = (grid[beside], tables[beside]) if item.means else None
            cells.append(_Cell(grid[at], tables[at], item.heading, means))
            axes.flat[number] = grid[at]
        yield axes, cells


def _means_of(item: Item, table: Any, view: View) -> Any:
    """Tabulate an item's means, at the levels that its curve's table has."""
    return item.means and item.means(replace(view, like=table.scale))


def _n_columns(n_items: int, options: Options, *, has_means: bool) -> int:
    n_cols = min(options.n_cols, n_items)
    if options.figsize is None:
        return n_cols
    width, height = options.figsize
    if width < 4 and height / n_items >= _LOWEST:  # a journal's column, tall enough to stack
        return 1
    return int(np.clip(width // (_LEAST_WITH_MEANS[0] if has_means else _NARROWEST), 1, n_cols))


@contextmanager
def _given_cells(
    ax: Any, items: Sequence[Item], view: View, options: Options
) -> Iterator[tuple[Array, list[_Cell]]]:
    axes = layout.given_grid(ax, len(items), min(options.n_cols, len(items)))
    present = [each for each in axes.flat if each is not None]
    cells = []
    for item, own in zip(items, _match(items, present, options), strict=True):
        drawn = Drawn.on(own)
        means_ax = drawn.means if drawn else None
        if item.means and means_ax is None:
            means_ax = layout.split(own)
        own_view = replace(view, room=layout.room_in(own), like=_scale_on(own))
        if drawn and drawn.first.baseline:
            own_view = replace(own_view, baseline=drawn.first.baseline)
        table = item.tabulate(own_view)
        if isinstance(table, Panel):
            check_fits(own, table)
        means = (means_ax, _means_of(item, table, own_view)) if item.means and means_ax else None
        cells.append(_Cell(own, table, item.heading, means))
    yield axes, cells


def _match(items: Sequence[Item], axes: Sequence[Axes], options: Options) -> list[Axes]:
    """Send a curve to the panel that shows its feature already: two models rank theirs apart."""
    if not options.matches_features:
        return list(axes)
    free = {ax: drawn.first.scale.feature if (drawn := Drawn.on(ax)) else None for ax in axes}
    matched = []
    for item, at_its_place in zip(items, axes, strict=False):
        name, there = item.feature, free.get(at_its_place)
        choices = [ax for ax, feature in free.items() if name and feature == name]
        choices += [at_its_place] if name and there and may_be_the_same(name, there) else []
        choices += [ax for ax, feature in free.items() if feature is None]
        if not choices:
            raise ValueError(
                f"ax has no panel for {name or 'a surface'!r}: all of its Axes show other features."
            )
        matched.append(choices[0])
        del free[choices[0]]
    return matched


def _scale_on(ax: Axes) -> Scale | None:
    """Give the scale that an Axes has already: ours, or that of scikit-learn's bars."""
    if drawn := Drawn.on(ax):
        return drawn.scale
    bars = [each for each in ax.containers if getattr(each, "orientation", None) == "vertical"]
    if not bars:
        return None
    x = [round(bar.get_center()[0], 10) for bar in bars[0]]
    names = [f"{each:g}" for each in x]
    if is_text := ax.xaxis.have_units():
        names = ax.xaxis.get_major_formatter().format_ticks(x)
    levels: list[Any] = names if is_text else x
    places, written = (dict(zip(levels, each, strict=True)) for each in (x, names))
    return Scale(feature="", label="", span=ax.get_xlim(), places=places, names=written)


# Drawing


def _draw_panels(
    cells: Sequence[_Cell], axes: Array, options: Options, *, is_ours: bool
) -> dict[Axes, Any]:
    """Draw each curve and its means as one more layer. Return the first lines."""
    earlier = filter(None, map(Drawn.on, filter(None, axes.flat)))
    common = next((each.key for each in earlier if not each.first.has_regions), None)
    started: list[Key] = []

    def draw(ax: Axes, panel: Panel, key: Key, styles: Styles) -> Any:
        if drawn := Drawn.on(ax):
            key = drawn.key
        if key not in started:
            started.append(key)
            key.layers.append(Layer(options.label))
        return draw_panel(ax, panel, key, styles)

    lines = {}
    for ax, panel, _, means in (cell for cell in cells if isinstance(cell.table, Panel)):
        if panel.has_regions and len(cells) > 1:  # each feature has its own, so they are named here
            key = new_key(ax, "above" if is_ours else "inside")
        else:
            key = common = common or new_key(ax, "figure" if is_ours else "inside")
        lines[ax] = draw(ax, panel, key, options.styles)
        if means and (state := Drawn.on(ax)):
            state.means = means[0]
            draw(*means, key if key.place == "figure" else new_key(means[0], "inside"), {})
    return lines


def _draw_meshes(cells: Sequence[_Cell], axes: Array, options: Options, *, is_ours: bool) -> None:
    """Draw the surfaces. Neighbours on one scale have one colour bar."""
    meshes: dict[Any, Mesh] = {
        cell.ax: cell.table for cell in cells if isinstance(cell.table, Mesh)
    }
    right_of = {a: b for row in np.atleast_2d(axes) for a, b in pairwise(row)}
    remarks: list[str] = []
    for ax, mesh in meshes.items():
        alike = [each for each in meshes.values() if each.is_ratio == mesh.is_ratio]
        limit = max(each.largest for each in (alike if options.sharey else [mesh]))
        drawn = draw_mesh(ax, mesh, limit, options.mesh_kw)
        remarks = list(dict.fromkeys(remarks + remarks_on(mesh)))
        following = meshes.get(right_of.get(ax))
        if not (is_ours and options.sharey and following and following.label == mesh.label):
            add_colour_bar(drawn, mesh.label, remarks, is_flat=not limit)
            remarks = []


def _cover_all(cells: Sequence[_Cell], axes: Array, options: Options, *, is_ours: bool) -> bool:
    """Give differences, ratios and means one range each. Tell whether a band is cut off."""
    curves = [cell.ax for cell in cells] if not options.sharey else list(axes.flat)
    states = {ax: drawn for ax in curves if ax is not None and (drawn := Drawn.on(ax))}
    means = [drawn.means for drawn in states.values() if drawn.means]
    states |= {ax: drawn for ax in means if (drawn := Drawn.on(ax))}
    groups: dict[Any, list[Axes]] = {}
    for ax, drawn in states.items():
        kind = (drawn.first.is_log, drawn.first.baseline is None)
        groups.setdefault(kind if options.sharey else ax, []).append(ax)
    is_cut = False
    for group in groups.values():
        upright = [ax for ax in group if not states[ax].scale.as_rows]
        if is_ours:
            _link(upright)
        is_cut |= cover(group)
        for ax in upright:
            _label_once(ax)
    for cell in cells:
        if options.limits is not None and isinstance(cell.table, Panel):
            (cell.ax.set_xlim if cell.table.scale.as_rows else cell.ax.set_ylim)(options.limits)
    return is_cut and options.limits is None


def _link(axes: Sequence[Any]) -> None:
    """Share the y axis, and print its numbers only where the neighbour on the left does not."""
    for left, ax in pairwise(axes):
        ax.sharey(axes[0])
        one, other = left.get_subplotspec(), ax.get_subplotspec()
        is_next = one.get_gridspec() is other.get_gridspec() and other.num1 == one.num1 + 1
        if is_next and not other.is_first_col() and left.get_ylabel() == ax.get_ylabel():
            ax.tick_params(axis="y", labelleft=False)
            for caption in _captions(ax):  # it alone would widen the gap, and goes without saying
                caption.set_visible(caption.get_text() != "rows")


def _captions(ax: Axes) -> list[Any]:
    """Find the word, left of the strip on top, that says what the strip counts."""
    drawn = Drawn.on(ax)
    texts = drawn.strip.texts if drawn and not drawn.scale.as_rows else []
    return [each for each in texts if each.get_text() in ("rows", "weight") and each.get_visible()]


def _label_once(ax: Axes) -> None:
    """Drop our label where a shared axis has no numbers, and another Axes says the same."""
    siblings = [each for each in ax.get_shared_y_axes().get_siblings(ax) if Drawn.on(each)]
    numbered = [each for each in siblings if each.yaxis.majorTicks[0].label1.get_visible()]
    said = [each.get_ylabel().split() for each in numbered]
    for each in siblings:
        label = each.yaxis.label
        if each not in numbered and label.get_text().split() in said and label.get_label():
            label.set_text("")


def _draw_legends(cells: Sequence[_Cell], *, grow: bool) -> None:
    axes = [ax for cell in cells for ax in [cell.ax, *(cell.means or ())[:1]]]
    for key in dict.fromkeys(drawn.key for ax in axes if (drawn := Drawn.on(ax))):
        draw_legend(key)
        if grow and key.place == "figure" and key.legend:
            figure: Any = key.home.figure
            figure.set_figheight(figure.get_figheight() + key.height / 72)


def _write_headings(cell: _Cell, letter: str) -> None:
    """Head a panel, above its own legend if it has one."""
    ax, drawn = cell.ax, Drawn.on(cell.ax)
    size = float(ax.xaxis.label.get_fontsize())
    pad = 2 + (drawn.key.height if drawn and drawn.key.place == "above" else 0)
    if letter:  # left of the strip and over its caption, so that it takes no line of its own
        lift = (1.7 if _captions(ax) else 0.7) * text.small(ax)
        style: dict[str, Any] = {"fontsize": 1.2 * size, "fontweight": "bold", "ha": "right"}
        # Any further title undoes this, and then all stand on one line over the strip.
        on_top_edge = Affine2D().scale(1, 0).translate(0, 1) + ax.transAxes
        written = ax.set_title(letter, loc="left", x=-0.015, **style)
        written.set_transform(strips.shifted(ax, on_top_edge, "y", -lift))
    if cell.heading:
        ax.set_title(cell.heading, loc="right", pad=pad, fontsize=text.small(ax))
    if isinstance(cell.table, Mesh) and (title := cell.table.title):
        ax.set_title(title, pad=pad, fontsize=size, **text.literal(ax, title))


def write_under_figure(ax: Axes, notes: Sequence[str | None]) -> None:
    figure: Any = ax.figure
    size, width = text.small(ax), 0.95 * 72 * figure.get_figwidth()
    if lines := [text.fitted(note, width, size) for note in dict.fromkeys(notes) if note]:
        figure.supxlabel(
            "\n".join(lines), fontsize=size, color=text.ink(ax), **text.literal(ax, lines)
        )


def _write_in_axes(ax: Axes, notes: Sequence[str | None]) -> None:
    """Write the notes that the figure does not have yet, where they are sure to be seen."""
    hosts: list[Any] = [ax.figure, *ax.figure.axes]
    said = "".join("".join(each.get_text().split()) for host in hosts for each in host.texts)
    new = [note for note in dict.fromkeys(notes) if note and "".join(note.split()) not in said]
    earlier = [each for each in ax.texts if each.get_label() == "notes"]
    width = 0.9 * text.points_along(ax.xaxis)
    lines = [text.fitted(note, width, text.small(ax)) for note in new]
    if lines and earlier:
        earlier[0].set_text("\n".join([earlier[0].get_text(), *lines]))
    elif lines:
        box = {"facecolor": ax.get_facecolor(), "alpha": 0.7, "linewidth": 0, "pad": 1}
        style: dict[str, Any] = {"ha": "center", "va": "bottom", "bbox": box, "label": "notes"}
        text.remark(ax, "\n".join(lines), (0.5, 0), (0, 3), **style)
