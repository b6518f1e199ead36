"""The lines that a curve consists of, the look of each, and the legend that names them.

There is a line for each output of all rows, of a group or of a region. Dashes and markers repeat
what colour says, for greyscale.
"""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.lines import Line2D

from hidimstat_ale._plot import text
from hidimstat_ale._plot.level_ticks import MAX_LEVELS_DRAWN, level_labels
from hidimstat_ale._results import wording
from hidimstat_ale._results.effects import Curve, Surface
from hidimstat_ale._results.subsets import aligned, rule_text, shifted, short_rule
from hidimstat_ale._types import Array

_LARGEST_LOG = 230.0  # a log axis overflows not far beyond ratios of 1e100

_DASHES = ("-", "-.", ":")  # "--" is for partial dependence
_MARKERS = ("o", "s", "^", "v", "P", "X", "*", "<", ">", "p", "h")

Names = tuple[str, ...]
# Where lines lie: as computed, from zero at the first grid point, or at the prediction's level.
Baseline = Literal["effect", "start", "prediction"]
_SPACING: dict[str, Any] = {"handlelength": 2.4, "handletextpad": 0.5, "columnspacing": 1.1}
_KEY_WIDTH = sum(_SPACING.values())  # of an entry without its text, in units of the font's size
_LONGEST_UNCUT = 250  # letters


class Trace(NamedTuple):
    """One line's numbers, in the units of the value axis."""

    at: Array  # (points,), values or levels of the feature
    values: Array  # (points,)
    bounds: Array | None = None  # (2, points)
    missing: float | None = None  # the value where the feature is missing
    missing_bounds: Array | None = None  # (2,)


@dataclass(frozen=True, kw_only=True)
class View:
    """What a panel shows of a curve, as far as the curve has it."""

    groups: bool = True
    regions: bool = True
    pdp: bool = True
    folds: bool = False  # as thin lines, in place of ICE lines
    notes_no_band: bool = True  # a report says it in its text
    output: int | None = None  # None is all
    baseline: Baseline = "effect"
    log_x: bool = False
    log_means: bool = False  # of the observed and the predicted
    is_moved_alone: bool = False  # though it is tied to other columns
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
    is_region: bool
    thin: list[Trace]  # many lines that go behind it
    thin_name: str
    own_points: Trace | None  # where the row of each thin line really is


class Styles(NamedTuple):
    """The user's properties for the lines of one drawing."""

    line: Mapping[str, Any] = {}
    pdp: Mapping[str, Any] = {}
    thin: Mapping[str, Any] = {}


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
    parts = [((name,), aligned(part, curve)) for name, part in groups + regions]
    all_rows: list[tuple[tuple[str, ...], Curve]] = [((), curve)]
    shift = _shift(curve, view.baseline)
    has_folds = view.folds and bool(curve.folds)
    shows_all_rows = has_pdp or has_folds or regions or not groups
    for names, part in all_rows + parts if shows_all_rows else parts:
        moved = shifted(part, shift)
        if view.baseline == "start" and moved.pdp is not None:
            moved = replace(moved, pdp=moved.pdp - moved.pdp[0])
        for output, output_names in view.outputs(curve).items():
            thin: list[Trace] = []
            own_points = None
            if has_folds and not names:
                thin = _folds(curve, output, view.baseline)
            elif view.pdp and not names and curve.details.ice is not None:
                thin, own_points = _ice(curve, output, view.baseline)
            yield Series(
                names=(*names, *output_names),
                effect=_trace(moved, output),
                pdp=_pdp_trace(moved, output) if has_pdp else None,
                is_average=bool(regions) and not names and not output_names,
                is_region=any(names == (name,) for name, _ in regions),
                thin=thin,
                thin_name=f"each of {len(thin):,} folds" if has_folds else "ICE",
                own_points=own_points,
            )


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


def _ice(curve: Curve, output: int, baseline: Baseline) -> tuple[list[Trace], Trace]:
    """Give the lines of single rows, and the rows' own points as far as the grid reaches."""
    ice = curve.details.ice
    assert ice is not None
    lines = ice.values[..., output]  # (lines, points)
    shifts = np.full(len(lines), _shift(curve, baseline)[output])
    if baseline == "start":
        shifts = -lines[:, 0]
    elif baseline == "effect" and curve.details.reference is not None:
        shifts = -lines[:, curve.details.reference]
    own = Trace(ice.own_values, on_axis(curve, ice.own_responses[:, output] + shifts))
    traces = [Trace(curve.grid, line) for line in on_axis(curve, lines + shifts[:, None])]
    if curve.kind == "categorical":
        return traces, own
    inside = (curve.grid[0] <= own.at) & (own.at <= curve.grid[-1])
    for row in np.flatnonzero(inside):  # a line passes through its row's own point
        place = np.searchsorted(curve.grid, own.at[row])
        at = np.concatenate([curve.grid[:place], own.at[[row]], curve.grid[place:]])
        traces[row] = Trace(at, np.insert(traces[row].values, place, own.values[row]))
    return traces, Trace(own.at[inside], own.values[inside])


def _folds(curve: Curve, output: int, baseline: Baseline) -> list[Trace]:
    """Give each fold's line, as far as its rows reach."""
    lines = []
    for fold in curve.folds or ():
        shift = _shift(fold if baseline == "start" else curve, baseline)
        lines.append(_trace(shifted(fold, shift), output))
    return lines


def named_groups(curve: Curve) -> list[tuple[str, Curve]]:
    groups = curve.groups or {}
    by = wording.feature_name(curve, str(curve.details.by))
    names = [f"{by} = {name}" for name in level_labels(curve, str(curve.details.by), groups)]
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


class Pen(NamedTuple):
    """The n-th look in a figure. Its methods give properties of a Line2D."""

    number: int
    colour: Any

    @classmethod
    def nth(cls, number: int, taken: frozenset[str] = frozenset()) -> "Pen":
        """Take colours from the user's cycle, but not those that other lines have ``taken``."""
        cycle = mpl.rcParams["axes.prop_cycle"].by_key().get("color", ["C0"])
        free = [colour for colour in cycle if mpl.colors.to_hex(colour) not in taken] or cycle
        return cls(number, free[number % len(free)])

    def line(self) -> dict[str, Any]:
        """Style a curve. Once the dashes are used up, a few markers tell curves apart."""
        style = {"color": self.colour, "linewidth": 1.8}
        style["linestyle"] = _DASHES[self.number % len(_DASHES)]
        if self.number >= len(_DASHES):
            style |= {"marker": self._marker, "markersize": 5, "markevery": 0.12}
        return style

    def points(self) -> dict[str, Any]:
        """Style a point at each level."""
        marks = {"marker": self._marker, "markersize": 6, "markeredgewidth": 0, "markevery": None}
        return self.line() | marks | {"linewidth": 1.2}

    def pdp(self, *, at_levels: bool) -> dict[str, Any]:
        """Style the partial dependence that goes with a curve: dashed, and hollow."""
        style = {"color": self.colour, "linestyle": "--", "linewidth": 1.0 if at_levels else 1.3}
        hollow = {"marker": self._marker if self.number else "D", "markerfacecolor": "none"}
        if at_levels:
            return style | hollow | {"markersize": 7 if self.number == 0 else 9}
        if self.number:
            return style | hollow | {"markersize": 5, "markevery": 0.12}
        return style

    def thin(self, count: int) -> dict[str, Any]:
        """Style one of many lines behind a curve: the more there are, the fainter."""
        alpha = float(np.clip(2.2 / math.sqrt(count), 0.07, 0.5))
        return {"color": self.colour, "linewidth": 0.5, "alpha": alpha, "zorder": 1.6}

    @property
    def _marker(self) -> str:
        return _MARKERS[self.number % len(_MARKERS)]


class Legend:
    """Each drawing is a layer, and the same series has the same look in every panel."""

    def __init__(
        self,
        above: Literal["axes", "figure"] | None = None,
        most_inside: int = 0,
        *,
        is_common: bool = False,
    ) -> None:
        """Beyond ``most_inside`` entries it goes above the Axes, or above a figure of ours."""
        self.is_common = is_common  # to the panels of a grid
        self._above = above
        self._most_inside = math.inf if above is None else most_inside
        self._layers: list[str | None] = []
        self._responses: dict[int, str] = {}  # by layer, where the layers show unlike things
        self._pens: dict[Hashable, Pen] = {}
        self._taken: frozenset[str] = frozenset()
        self._others: list[tuple[Any, str]] = []
        self._entries: dict[tuple[int, Names], Line2D] = {}
        self.marks: dict[str, Line2D] = {}  # keys that hold for every series, by their text
        self._artist: Any = None
        self._home: Axes | None = None
        self.height = 0.0  # in points, where it is above

    @property
    def layer(self) -> int:
        return len(self._layers)

    @property
    def heads_figure(self) -> bool:
        return self.is_common and self._above == "figure"

    def start_layer(self, label: str | None) -> None:
        self._layers.append(label)

    def join(self, ax: Axes) -> None:
        """Keep the entries of lines that were there before ours, and avoid their colours."""
        self._taken |= {to_hex(line.get_color()) for line in ax.lines}
        self._taken |= {to_hex(patch.get_facecolor()) for patch in ax.patches}
        if not self._others:
            self._others = list(zip(*ax.get_legend_handles_labels(), strict=True))

    def pen(self, names: Names) -> Pen:
        fresh = Pen.nth(len(self._pens), self._taken)
        return self._pens.setdefault((self.layer, names), fresh)

    def add(self, names: Names, line: Line2D) -> None:
        key = (self.layer, names)
        line.set_label(self._text(*key) or "_curve")
        # A joined line shows its dashes, so it makes the better key.
        if key not in self._entries or self._entries[key].get_linestyle() == "None":
            self._entries[key] = line

    def name_responses(self, by_layer: dict[int, str]) -> None:
        self._responses |= by_layer

    def _text(self, layer: int, names: Names) -> str:
        label = self._layers[layer - 1]
        if label is None and len(self._layers) > 1:
            label = f"model {layer}"
        parts = [label, self._responses.get(layer), *names]
        return ", ".join(str(part) for part in parts if part is not None)

    def draw(self, ax: Axes, *, from_right: bool = False) -> None:
        """Draw all entries so far, on or over the Axes that was first given."""
        for layer, names in list(self._entries):  # a line is named once, if only some have a PDP
            if (layer, (*names, "ALE")) in self._entries:
                del self._entries[layer, names]
        is_alone = len(self._entries) == 1
        is_plain = list(self._entries) == [(1, ())] and self._layers == [None]
        if is_plain and not (self._others or self.marks):
            return
        unnamed = "ALE" if is_alone else "all rows"
        handles = [*(handle for handle, _ in self._others), *self._entries.values()]
        texts = [label for _, label in self._others]
        texts += [self._text(*key) or unnamed for key in self._entries]

        handles += self.marks.values()
        texts += self.marks
        self._home = self._home or ax
        if self._artist is not None:
            self._artist.remove()
        if len(texts) <= self._most_inside:
            self._draw_inside(self._home, handles, texts)
        elif self._above == "axes":
            self._draw_above_axes(self._home, handles, texts, from_right=from_right)
        else:
            self._draw_above_figure(self._home.figure, handles, texts)

    def _draw_inside(self, ax: Axes, handles: list[Any], texts: list[str]) -> None:
        style: dict[str, Any] = {
            "fontsize": "small",
            "framealpha": 0.7,
            "ncols": 1 + len(texts) // 9,
        }
        self._artist = ax.legend(handles, ["."] * len(texts), handlelength=2.4, **style)
        write_entries(self._artist, [text.wrap(entry, 40) for entry in texts])

    def _draw_above_axes(
        self, ax: Axes, handles: list[Any], texts: list[str], *, from_right: bool
    ) -> None:
        size = 0.8 * text.font_size("legend.fontsize")
        texts, n_columns, self.height = _arrange(texts, 0.95 * text.size_of(ax)[0], size)
        corner: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1)}
        if from_right:  # names of levels narrow the Axes, and the legend may reach over those
            corner = {"loc": "lower right", "bbox_to_anchor": (1, 1)}
        corner |= {"borderaxespad": 0, "borderpad": 0.3}
        style: dict[str, Any] = {
            "fontsize": size,
            "frameon": False,
            "labelspacing": 0.25,
            "ncols": n_columns,
        }
        self._artist = ax.legend(handles, ["."] * len(texts), **corner, **style, **_SPACING)
        write_entries(self._artist, texts)

    def _draw_above_figure(self, figure: Any, handles: list[Any], texts: list[str]) -> None:
        """Make the figure taller by the legend's rows, so that the panels keep their size."""
        size = text.font_size("legend.fontsize")
        texts, n_columns, height = _arrange(texts, 0.97 * 72 * figure.get_figwidth(), size)
        figure.set_figheight(figure.get_figheight() + (height - self.height) / 72)
        self.height = height
        style = {"loc": "outside upper center", "frameon": False, "labelspacing": 0.25}
        self._artist = figure.legend(
            handles, ["."] * len(texts), ncols=n_columns, **style, **_SPACING
        )
        write_entries(self._artist, texts)


def _arrange(texts: list[str], max_width: float, size: float) -> tuple[list[str], int, float]:
    """Fit entries into a width. Return their texts, the number of columns, and the height."""
    key = _KEY_WIDTH * size
    texts = [_wrap(entry, max(max_width - key, 60), size) for entry in texts]
    for n_columns in range(len(texts), 0, -1):
        columns = np.array_split(np.array(texts, dtype=object), n_columns)  # as matplotlib does
        widths = [key + max(text.width(entry, size) for entry in column) for column in columns]
        if sum(widths) <= max_width:
            break
    heights = [sum(text.height(entry, size) + 0.15 * size for entry in each) for each in columns]
    return texts, n_columns, max(heights) + 0.6 * size


def _wrap(entry: str, max_width: float, size: float) -> str:
    """Break an entry between the clauses of a rule, if that is enough."""
    by_clause = entry.replace(" and ", "\nand ", 1)
    if text.width(by_clause, size) <= max_width < text.width(entry, size):
        return by_clause
    if len(entry) <= _LONGEST_UNCUT:  # a rule without its middle could mean the opposite
        return text.wrap_to(entry, max_width, size)
    return text.shorten_to(entry, max_width, size, 6)


def write_entries(legend: Any, texts: Sequence[str]) -> None:
    """Fill in a legend made with blanks: it would drop or parse some of the user's words."""
    for artist, entry in zip(legend.get_texts(), texts, strict=True):
        artist.set(text=entry, **text.literal(entry))
