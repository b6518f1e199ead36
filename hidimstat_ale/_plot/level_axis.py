"""Points at the levels of a categorical feature, and how much of the data each level has.

None stands for the level of missing values. One data set has its counts as numbers and bars, and
several have bars only.
"""

from collections.abc import Mapping
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.transforms import ScaledTranslation

from hidimstat_ale._plot import level_ticks, text
from hidimstat_ale._plot.feature_axis import (
    BARS_INSIDE,
    LEFT_BY_NAMES,
    BarPlace,
    FeatureAxis,
    Look,
    draw_level_bars,
)
from hidimstat_ale._plot.series import Trace, View
from hidimstat_ale._results import wording
from hidimstat_ale._results.effects import Curve
from hidimstat_ale._results.subsets import parting_levels
from hidimstat_ale._results.summary import quoted_levels
from hidimstat_ale._types import Array


def shown_levels(curve: Curve, most: int = level_ticks.MAX_LEVELS_DRAWN) -> list[Any]:
    """List the levels to draw, in their order, or by effect if they have none."""
    return list(curve.grid[shown_points(curve, most)])


def shown_points(curve: Curve, most: int) -> Array:
    """Give the positions in the grid of those levels."""
    details = curve.details
    centred = curve.values - (0 if details.mean_effect is None else details.mean_effect)
    centred = np.where(np.abs(centred) > details.context.noise, centred, 0)
    mean_squares = np.square(centred).mean(axis=1) if details.emphasis is None else details.emphasis
    reference = [] if details.reference is None else [details.reference]
    named = [*reference, int(curve.counts.argmax()), *quoted_levels(curve), *parting_levels(curve)]
    shown = level_ticks.levels_that_matter(curve.counts, mean_squares, most, named)
    if not details.margin.is_ordered:
        shown = shown[np.argsort(-curve.values[shown, 0], kind="stable")]
    return shown


def _spread_of_the_rest(curve: Curve, shown: list[Any], view: View) -> str:
    """Say where the levels that are left out lie, since a gap would suggest that none do."""
    rest = np.array([level not in shown for level in curve.grid])
    effects = curve.values[rest][:, list(view.outputs(curve))]
    write = wording.number if curve.details.context.link is None else wording.ratio
    share = wording.percent(curve.counts[rest].sum() / curve.counts.sum())
    span = " to ".join(dict.fromkeys([write(effects.min()), write(effects.max())]))
    return f"the rest, {share} of the {wording.amount_name(curve)}: {span}"


def height_if_sideways(
    curve: Curve, inches: float, most: int = level_ticks.MAX_LEVELS_DRAWN
) -> float:
    """Give the inches that the levels need as rows, or 0 if they run across this width."""
    if curve.kind != "categorical":
        return 0
    shown = shown_levels(curve, most)
    names = level_ticks.level_labels(curve, curve.feature, shown)
    if curve.details.margin.is_ordered and (
        level_ticks.are_numbers(shown) or level_ticks.are_short(names)
    ):
        return 0
    names += [wording.MISSING] if curve.n_missing else []
    size = text.font_size("xtick.labelsize")
    widest_count = wording.count(curve.counts.max())
    names_fit = level_ticks.fit_in_a_row(names, 72 * inches, size)
    if names_fit and level_ticks.fit_in_a_row(
        [widest_count] * len(names), 72 * inches, 0.75 * size
    ):
        return 0
    return level_ticks.length_to_stack(names) / 72


def _in_order(trace: Trace, places: Mapping[Any, float]) -> list[int]:
    """Give the positions of a trace's points that are drawn, as they lie along the axis."""
    chosen = [at for at, level in enumerate(trace.at) if level in places]
    return sorted(chosen, key=lambda at: places[trace.at[at]])


class _Marks(NamedTuple):
    """What was drawn of a trace. It moves when another model brings further levels."""

    levels: list[Any]
    line: Line2D
    intervals: Any
    lane: int  # traces in different lanes are shifted apart


class CategoricalAxis(FeatureAxis):
    """An axis of levels: left to right, or as rows if their names are long."""

    def __init__(
        self, ax: Axes, curve: Curve, view: View, strip: Axes | None, *, sideways: bool
    ) -> None:
        super().__init__(ax, strip, sideways=sideways)
        self._name = wording.feature_name(curve, curve.feature)
        self._is_ordered = curve.details.margin.is_ordered
        self._view = view
        self._names = partial(level_ticks.level_labels, curve, curve.feature)
        self._curves: list[Curve] = []
        wanted = shown_levels(curve, view.max_levels)
        wanted += [None] if curve.n_missing else []
        fitting = level_ticks.most_that_fit(self.axis, wanted, self._names(wanted))
        fitting -= 1 if curve.n_missing else 0
        self.most = min(view.max_levels, fitting)
        self._levels: list[Any] = []
        self._all_levels: set[Any] = set()
        self._has_missing = False
        self._marks: list[_Marks] = []
        self._counts = LevelCounts(ax, strip, wording.amount_name(curve), sideways=sideways)
        self.axis.grid(False)

    @property
    def reserved(self) -> float:
        return self._counts.reserved

    def position(self, value: Array) -> float | None:
        return self._places().get(value[0])

    def add_data(self, curve: Curve, style: Mapping[str, Any]) -> None:
        wanted = shown_levels(curve, self.most)
        new = [level for level in wanted if level not in self._levels]
        is_first = not self._levels
        for level in new[: self.most - len(self._levels)]:
            later = wanted[wanted.index(level) :] if self._is_ordered else []
            successors = [self._levels.index(each) for each in later if each in self._levels]
            self._levels.insert(min(successors, default=len(self._levels)), level)
        if new and not is_first and self._is_ordered and level_ticks.are_numbers(self._levels):
            self._levels.sort()
        self._curves.append(curve)
        self._all_levels.update(curve.grid)
        self._has_missing |= bool(curve.n_missing)
        counts = dict(zip(curve.grid, curve.counts, strict=True)) | {None: curve.n_missing}
        if not self.shows_effects and (means := curve.details.observed):
            # They leave out the rows that no fold was tested on.
            weights = dict(zip([*means.values, None], means.weight, strict=False))
            counts = {level: weights.get(level, 0) for level in counts}
        self._counts.add(counts, style["color"])

    def draw(self, trace: Trace, look: Look, *, beside_last: bool = True) -> Line2D:
        places = self._places()
        chosen = _in_order(trace, places)
        lane = self._marks[-1].lane + (1 if beside_last else 0) if self._marks else 0

        # A line across levels that are left out would pass the others off as neighbours.
        # Between the two levels of a flag there is nothing.
        is_joined = self._is_ordered and 2 < len(self._levels) == len(self._all_levels)
        style = dict(look.style) if is_joined else {**look.style, "linestyle": "none"}
        bounds = None if trace.bounds is None else trace.bounds[:, chosen]
        drawn = Trace(trace.at[chosen], trace.values[chosen], bounds)
        line = self._draw_points(drawn, look._replace(style=style), lane)
        if trace.missing is not None and None in places:
            bounds = None if trace.missing_bounds is None else trace.missing_bounds[:, None]
            missing = Trace(np.array([None]), np.array([trace.missing]), bounds)
            self._draw_points(missing, Look({**style, "color": line.get_color()}), lane)
        return line

    def draw_behind(self, trace: Trace, style: Mapping[str, Any]) -> None:
        places = self._places()
        chosen = _in_order(trace, places)
        levels = list(trace.at[chosen])
        at = np.array([places[level] for level in levels], dtype=float)
        line = self._plain_line(at, trace.values[chosen], style)
        self._marks.append(_Marks(levels, line, None, self._marks[-1].lane))

    def finish(self) -> None:
        places = self._places()
        size = self._set_ticks(places)
        label = level_ticks.admit_omissions(self._name, len(self._levels), len(self._all_levels))
        is_one_effect = len(self._curves) == 1 and self._view.baseline == "effect"
        if self.shows_effects and is_one_effect and len(self._levels) < len(self._all_levels):
            rest = _spread_of_the_rest(self._curves[0], self._levels, self._view)
            label = f"{label.removesuffix(')')}; {rest})"
        self.label(self.axis, label)
        self._counts.draw(places, size)
        self._move_marks(places)

    def _set_ticks(self, places: Mapping[Any, float]) -> float:
        """Set the limits and label the levels. Return the size of the labels' font."""
        if self.sideways:
            self.ax.set_ylim(len(places) - 0.5, -0.5)
        else:
            self.ax.set_xlim(-0.5, len(places) - 0.5)
        is_complete = len(self._levels) == len(self._all_levels)
        may_skip = is_complete and self._is_ordered and level_ticks.are_numbers(places)
        names = self._names(places)
        return level_ticks.set_level_ticks(
            self.axis, names, may_skip=may_skip, may_grow=self._view.may_grow
        )

    def _places(self) -> dict[Any, float]:
        order = [*self._levels, None] if self._has_missing else self._levels
        return {level: at for at, level in enumerate(order)}

    def _draw_points(self, trace: Trace, look: Look, lane: int) -> Line2D:
        places = self._places()
        at = np.array([places[level] for level in trace.at], dtype=float)
        pitch = text.length(self.axis) / len(places)
        size = min(look.style["markersize"], max(0.55 * pitch, 3))
        line = self._line(at, trace.values, {**look.style, "markersize": size}, look)
        intervals = None
        if trace.bounds is not None:
            intervals = self._intervals(at, trace.bounds, line.get_color())
        self._marks.append(_Marks(list(trace.at), line, intervals, lane))
        return line

    def _move_marks(self, places: Mapping[Any, float]) -> None:
        """Put all marks on their levels, and shift the lanes apart on the page only."""
        n_lanes = self._marks[-1].lane + 1
        gap = min(0.1, 0.6 * text.length(self.axis) / 72 / len(places) / n_lanes)  # inches
        side = 1 if self.sideways else 0
        for marks in self._marks if n_lanes > 1 else []:
            at = np.array([places[level] for level in marks.levels], dtype=float)
            (marks.line.set_ydata if self.sideways else marks.line.set_xdata)(at)
            shift = gap * (marks.lane - (n_lanes - 1) / 2)
            x, y = (0, -shift) if self.sideways else (shift, 0)
            moved = self.ax.transData + ScaledTranslation(x, y, self.ax.figure.dpi_scale_trans)
            marks.line.set_transform(moved)
            if marks.intervals is not None and len(at):
                segments = np.array(marks.intervals.get_segments())  # (levels, 2 ends, x and y)
                segments[:, :, side] = at[:, None]
                marks.intervals.set(segments=segments, transform=moved)


class AxisOfBars(CategoricalAxis):
    """Levels over bars that are there already, as of scikit-learn. Each goes to its own bar."""

    def __init__(self, ax: Axes, curve: Curve, view: View) -> None:
        super().__init__(ax, curve, view, None, sideways=False)
        self._bars: dict[Any, float] = {}
        if ax.xaxis.have_units():  # the bars are named by text; else they stand at their numbers
            names = [label.get_text() for label in ax.get_xticklabels()]
            self._bars = dict(zip(names, ax.get_xticks(), strict=True))

    def _places(self) -> dict[Any, float]:
        places = {}
        for level in super()._places():
            if str(level) in self._bars:
                places[level] = self._bars[str(level)]
            elif not self._bars and isinstance(level, Real | np.bool_):
                places[level] = float(level)
            else:
                places[level] = max([*self._bars.values(), *places.values()], default=-1) + 1
        return dict(sorted(places.items(), key=lambda item: item[1]))

    def _set_ticks(self, places: Mapping[Any, float]) -> float:
        labels = {at: name for name, at in self._bars.items()}
        labels |= dict(zip(places.values(), self._names(places), strict=True))
        self.axis.set_ticks(list(labels), list(labels.values()), **text.literal(labels.values()))
        return text.font_size("xtick.labelsize")


class LevelCounts:
    """The counts of a categorical axis, in a strip of their own or along the Axes' edge."""

    def __init__(self, ax: Axes, strip: Axes | None, caption: str, *, sideways: bool) -> None:
        self._ax, self._strip, self._caption, self._sideways = ax, strip, caption, sideways
        self._data_sets: list[tuple[dict[Any, float], Any]] = []  # counts by level, and a colour
        self._artists: list[Any] = []
        self._depth = 0.0  # of the numbers, in points; 0 if there are only bars

    @property
    def reserved(self) -> float:
        """The share of the main Axes that the counts take."""
        if self._strip:
            return 0.0
        across, up = text.size_of(self._ax)
        if not self._depth:
            return BARS_INSIDE + 0.03
        if self._sideways:
            return min((self._depth + 5) / (LEFT_BY_NAMES * across), 0.5)
        return min((self._depth + 12) / up, 0.5)  # with the caption

    def add(self, counts: dict[Any, float], colour: Any) -> None:
        if all(counts != earlier for earlier, _ in self._data_sets):
            self._data_sets.append((counts, colour))

    def draw(self, places: Mapping[Any, float], label_size: float) -> None:
        """Draw the counts of the levels at these places, instead of any drawn before."""
        for artist in self._artists:
            artist.remove()
        self._artists = []
        if len(self._data_sets) > 1:
            self._draw_shares(places)
        else:
            self._draw_counts(places, label_size)

    def _place(self, size_in_strip: float) -> BarPlace:
        if self._strip:
            return BarPlace(self._strip, size_in_strip, sideways=self._sideways)
        if self._sideways:  # from the right edge inwards
            return BarPlace(self._ax, -BARS_INSIDE, base=1, sideways=True)
        return BarPlace(self._ax, BARS_INSIDE)

    def _draw_shares(self, places: Mapping[Any, float]) -> None:
        at = np.array(list(places.values()), dtype=float)
        shares = np.array(
            [
                [counts.get(level, 0) / sum(counts.values()) for level in places]
                for counts, _ in self._data_sets
            ]
        )  # (data sets, levels)
        width = 0.7 / len(shares)
        for number, (_, colour) in enumerate(self._data_sets):
            shift = width * (number - (len(shares) - 1) / 2)
            bars = draw_level_bars(
                self._place(0.9), at + shift, shares[number], shares.max(), 0.9 * width
            )
            bars.set_facecolor(to_rgba(colour, 0.45))
            self._artists.append(bars)
        self._depth = 0.0
        self._draw_caption(f"share of {self._caption}")

    def _draw_counts(self, places: Mapping[Any, float], label_size: float) -> None:
        at = np.array(list(places.values()), dtype=float)
        counts = np.array([self._data_sets[0][0][level] for level in places])
        numbers = [wording.count(amount) for amount in counts]
        across, _ = text.size_of(self._ax)
        size = min(8.5, 0.95 * label_size)
        if not self._sideways:  # numbers that do not fit side by side leave it to the bars
            sizes = [
                each
                for each in (size, 7.0)
                if level_ticks.fit_in_a_row(numbers, 0.95 * across, each)
            ]
            size = sizes[0] if sizes else 0
        widest = max(text.width(number, size) for number in numbers)
        self._depth = widest if self._sideways else size

        if self._strip or not size:
            place = self._place(0.5 if size else 0.9)
            self._artists.append(draw_level_bars(place, at, counts, counts.max()))
        if self._strip:
            edges = 0.5 * counts / counts.max() + 0.05
        else:
            edges = np.full(len(at), 0.99 if self._sideways else 0.02)
        for place_of_level, edge, number in zip(at, edges, numbers if size else [], strict=False):
            self._write(number, place_of_level, edge, size)
        self._draw_caption(self._caption)

    def _write(self, number: str, at: float, edge: float, size: float) -> None:
        host = self._strip or self._ax
        if self._sideways:
            written = host.text(edge, at, number, ha="left" if self._strip else "right")
            written.set(va="center", transform=host.get_yaxis_transform())
        else:
            written = host.text(at, edge, number, ha="center", va="bottom")
            written.set_transform(host.get_xaxis_transform())
        written.set(fontsize=size, color=text.ink(0.65))
        written.set_in_layout(self._strip is not None)
        self._artists.append(written)

    def _draw_caption(self, caption: str) -> None:
        """Say what is counted, next to the counts."""
        offset: tuple[float, float]
        frame = (self._strip or self._ax).transAxes
        if self._strip and self._sideways:
            corner, offset, ha, va = (0.05, 0.0), (0, -3), "left", "top"
        elif self._strip:
            corner, offset, ha, va = (0.0, 0.0), (-4, 1), "right", "bottom"
            caption = caption.replace(" of ", " of\n")
        elif self._sideways:
            corner, offset, ha, va = (1.0, 1.0), (2, 0), "left", "top"
        elif self._depth:
            corner, offset, ha, va = (0.0, 0.02), (2, self._depth + 1), "left", "bottom"
        else:
            corner, offset, ha, va = (0.0, BARS_INSIDE), (2, 1), "left", "bottom"
        placement = {"xycoords": frame, "xytext": offset, "ha": ha, "va": va}
        note = text.remark(self._ax, caption, corner, fontsize=7, **placement)
        if self._sideways and not self._strip:
            note.set(rotation=-90, in_layout=True)
        self._artists.append(note)
