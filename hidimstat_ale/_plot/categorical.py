"""Points at the levels of a categorical feature. None stands for the level of missing values."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.transforms import ScaledTranslation

from hidimstat_ale._plot import levels, text
from hidimstat_ale._plot.axis import FeatureAxis, Look, Trace
from hidimstat_ale._plot.level_counts import LevelCounts
from hidimstat_ale._plot.series import View
from hidimstat_ale._results import wording
from hidimstat_ale._results.effects import Curve
from hidimstat_ale._types import Array


def shown_levels(curve: Curve, most: int = levels.MAX_LEVELS_DRAWN) -> list[Any]:
    """List the levels to draw, in their order, or by effect if they have none."""
    details = curve.details
    centred = curve.values - (0 if details.mean_effect is None else details.mean_effect)
    centred = np.where(np.abs(centred) > details.context.noise, centred, 0)
    mean_squares = np.square(centred).mean(axis=1) if details.emphasis is None else details.emphasis
    shown = levels.levels_that_matter(curve.counts, mean_squares, most, details.reference)
    if not details.margin.is_ordered:
        shown = shown[np.argsort(-curve.values[shown, 0], kind="stable")]
    return list(curve.grid[shown])


def height_if_sideways(curve: Curve, inches: float, most: int = levels.MAX_LEVELS_DRAWN) -> float:
    """Give the inches that the levels need as rows, or 0 if they run across this width."""
    if curve.kind != "categorical":
        return 0
    shown = shown_levels(curve, most)
    names = wording.level_names(shown)
    if curve.details.margin.is_ordered and (levels.are_numbers(shown) or levels.are_short(names)):
        return 0
    names = wording.level_names([*shown, None] if curve.n_missing else shown)
    size = text.font_size("xtick.labelsize")
    widest_count = wording.count(curve.counts.max())
    names_fit = levels.fit_in_a_row(names, 72 * inches, size)
    if names_fit and levels.fit_in_a_row([widest_count] * len(names), 72 * inches, 0.75 * size):
        return 0
    return levels.length_to_stack(names) / 72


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
        self._may_grow = view.may_grow
        wanted = shown_levels(curve, view.max_levels)
        fitting = levels.most_that_fit(self.axis, [*wanted, None] if curve.n_missing else wanted)
        fitting -= 1 if curve.n_missing else 0
        self.most = min(view.max_levels, fitting)
        self._levels: list[Any] = []
        self._all_levels: set[Any] = set()
        self._has_missing = False
        self._marks: list[_Marks] = []
        self._counts = LevelCounts(ax, strip, wording.amount_name(curve), sideways=sideways)
        self.axis.grid(False)

    @property
    def room(self) -> float:
        return self._counts.room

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
        if new and not is_first and self._is_ordered and levels.are_numbers(self._levels):
            self._levels.sort()
        self._all_levels.update(curve.grid)
        self._has_missing |= bool(curve.n_missing)
        self._counts.add(curve, style["color"])

    def draw(self, trace: Trace, look: Look, *, beside_last: bool = True) -> Line2D:
        places = self._places()
        chosen = [at for at, level in enumerate(trace.at) if level in places]
        chosen.sort(key=lambda at: places[trace.at[at]])
        lane = self._marks[-1].lane + (1 if beside_last else 0) if self._marks else 0

        # A line across levels that are left out would pass the others off as neighbours.
        is_joined = self._is_ordered and len(self._levels) == len(self._all_levels)
        style = dict(look.style) if is_joined else {**look.style, "linestyle": "none"}
        bounds = None if trace.bounds is None else trace.bounds[:, chosen]
        drawn = Trace(trace.at[chosen], trace.values[chosen], bounds)
        line = self._draw_points(drawn, look._replace(style=style), lane)
        if trace.missing is not None and None in places:
            bounds = None if trace.missing_bounds is None else trace.missing_bounds[:, None]
            missing = Trace(np.array([None]), np.array([trace.missing]), bounds)
            self._draw_points(missing, Look({**style, "color": line.get_color()}), lane)
        return line

    def finish(self) -> None:
        places = self._places()
        size = self._set_ticks(places)
        label = levels.admit_omissions(self._name, len(self._levels), len(self._all_levels))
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
        may_skip = is_complete and self._is_ordered and levels.are_numbers(places)
        names = wording.level_names(list(places))
        return levels.set_level_ticks(self.axis, names, may_skip=may_skip, may_grow=self._may_grow)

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
        labels |= dict(zip(places.values(), wording.level_names(list(places)), strict=True))
        self.axis.set_ticks(list(labels), list(labels.values()), **text.literal(labels.values()))
        return text.font_size("xtick.labelsize")
