"""Draw any panel's table. An Axes remembers its panels, so that more can be laid over them."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib import cbook
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D

from hidimstat_ale._panels import Panel, Scale
from hidimstat_ale._panels.distributions import distinct
from hidimstat_ale._panels.limits import limits_of
from hidimstat_ale._panels.marks import joined
from hidimstat_ale._plot import strips, text, ticks
from hidimstat_ale._plot.legend import DASHES, MARKERS, Key
from hidimstat_ale._types import Array, warn

Styles = Mapping[str, Mapping[str, Any]]  # the user's keywords, by role or for all "thin" ones

_HOLLOW = {"markerfacecolor": "none", "markeredgewidth": 0.9}
_ROLES: dict[str, dict[str, Any]] = {  # widths and sizes are those for small type of 8.5 points
    "effect": {"linewidth": 1.8, "zorder": 2.2},
    "region": {"linewidth": 1.2},
    "PDP": {"linewidth": 1.2, "linestyle": "--", "markersize": 8.5, **_HOLLOW},
    "predicted": {"linewidth": 1.3, "markersize": 7, **_HOLLOW},
    "observed": {"linestyle": "none", "markersize": 4, "zorder": 2.3},
    "reference": {"linestyle": "none", "marker": "o", "markersize": 11, "zorder": 2.4, **_HOLLOW},
    "ICE": {"linewidth": 0.5, "linestyle": "-", "marker": "none", "zorder": 1.6},
    "fold": {"linewidth": 0.5, "linestyle": "-", "marker": "none", "zorder": 1.6},
    "own": {"linestyle": "none", "marker": "o", "markersize": 2.5, "zorder": 1.6},
    "rest": {"linestyle": "none", "marker": "none"},
}
_THIN = ("ICE", "fold", "own")
_TAIL_NOTES = {"lower": "← more{}", "upper": "more{} →"}


class Drawn(Artist):
    """What an Axes shows of ours. It is an artist so that it goes when the Axes is cleared."""

    def __init__(self, key: Key) -> None:
        super().__init__()
        self.set(visible=False, in_layout=False)
        self.key = key
        self.panels: dict[int, Panel] = {}  # by layer
        self.scale: Scale  # of them all
        self.colours: list[Any] = []  # of its distributions
        self.lanes: list[float] = []  # of each series at a level, from its middle
        self.strip: Axes
        self.missing: Axes | None = None
        self.means: Axes | None = None
        self.mean_axis: Any = None

    @staticmethod
    def on(ax: Axes) -> "Drawn | None":
        return next((each for each in ax.artists if isinstance(each, Drawn)), None)

    @property
    def first(self) -> Panel:
        return next(iter(self.panels.values()))


def draw_panel(ax: Axes, panel: Panel, key: Key, styles: Styles | None = None) -> Line2D:
    """Draw a table as the key's latest layer, and return its first line. Call ``cover`` next."""
    drawn = Drawn.on(ax) or _prepare(ax, panel, key)
    drawn.panels[len(key.layers) - 1] = panel
    scale = panel.scale
    along, _ = _axes_of(ax, scale)
    offsets = _offsets(drawn, panel, along)
    for series in panel.series:
        key.number(series)

    lines: dict[str, Line2D] = {}  # the first of each series
    for part in _parts(panel):
        series, role = part.series, part.role
        host = ax
        if part.is_missing and scale.names is None:  # it has no place among numbers
            host = drawn.missing = drawn.missing or strips.add_missing_zone(ax)
        style = _style(ax, panel, key, part)
        if series in lines and style["color"] == key.colour(key.number(series)):
            style["color"] = lines[series].get_color()  # which the user may have chosen
        given = dict((styles or {}).get("thin" if role in _THIN else role, {}))
        role_name = given.pop("label", panel.role_names.get(role, role))
        is_beside = (scale.places or part.is_missing) and role != "reference"
        line = _draw_part(host, part, scale, style, given, offsets[series] if is_beside else 0.0)
        lines.setdefault(series, line)
        if not part.is_missing and role not in ("own", "rest"):
            _enter(key, line, series, role, role_name)

    _add_scale(ax, drawn, panel, lines)
    _label(ax, drawn)
    _note_tails(ax, panel)
    return next(iter(lines.values()))


def check_fits(ax: Axes, panel: Panel) -> None:
    """Refuse a panel that cannot share the axes of what is there."""
    if (drawn := Drawn.on(ax)) is None:
        return
    old, new = drawn.scale, panel.scale
    if old.kind != new.kind:
        raise ValueError(
            f"{new.feature!r} is drawn along {new.kind}, so it cannot be laid over "
            f"{old.feature!r}, which is drawn along {old.kind}. Pass another ax."
        )
    if (panel.baseline is None) != (drawn.first.baseline is None):
        raise ValueError("Means are no effects, so they cannot share an axis. Pass another ax.")
    if panel.is_ratio != drawn.first.is_ratio:
        raise ValueError(
            "Effects with a link are ratios and those without are differences, so they cannot "
            "share an axis. Use the same link, or pass another ax."
        )
    if panel.baseline and panel.response not in {each.response for each in drawn.panels.values()}:
        warn(
            f"This Axes shows effects on {drawn.first.response}, and now also on "
            f"{panel.response}. They cannot be compared: pass the same method, target and link "
            "for each model."
        )


def may_be_the_same(one: str, other: str) -> bool:
    """Tell whether two names are equal, or just one is the stand-in for a column without any."""
    are_stand_ins = [re.fullmatch(r"X\d+", name) is not None for name in (one, other)]
    return one == other or are_stand_ins[0] != are_stand_ins[1]


def _axes_of(ax: Axes, scale: Scale) -> tuple[Any, Any]:
    """Give the feature's axis and that of the values."""
    return (ax.yaxis, ax.xaxis) if scale.as_rows else (ax.xaxis, ax.yaxis)


def _prepare(ax: Axes, panel: Panel, key: Key) -> Drawn:
    along, values = _axes_of(ax, panel.scale)
    has_foreign_marks = any(line.get_transform() == ax.transData for line in ax.lines)
    if has_foreign_marks or ax.containers:  # scikit-learn fixes the limits around its own
        if not (ax.get_autoscaley_on() or (panel.is_log and min(ax.get_ylim()) <= 0)):
            ax.update_datalim([(0, end) for end in ax.get_ylim()], updatex=False)
        ax.set_autoscale_on(True)
    for axis, is_log in ((along, panel.scale.is_log), (values, panel.is_log)):
        if is_log:
            ax.set(**{f"{axis.axis_name}scale": "log"})
    ticks.number_ticks(values)
    drawn = Drawn(key)
    drawn.scale = replace(panel.scale, distributions=())
    drawn.strip = strips.add_strip(along, panel.scale)
    key.clearance = strips.reach_above(along, panel.scale)
    ax.add_artist(drawn)
    return drawn


# Marks


class _Part(NamedTuple):
    """The marks of one series in one role. A missing value is joined to nothing, so it is apart."""

    series: str
    role: str
    is_missing: bool
    numbers: Array  # (points, 5): line, x, y, lower and upper


def _parts(panel: Panel) -> Iterator[_Part]:
    marks = panel.marks
    numbers = marks[["line", "x", "y", "lower", "upper"]].to_numpy(dtype=float, copy=True)
    numbers[:, 1] = np.nan_to_num(ticks.on_axis(panel.scale, numbers[:, 1]))
    rows: dict[tuple[str, str, bool], list[int]] = {}
    for at, key in enumerate(
        zip(marks["series"], marks["role"], marks["value"].isna(), strict=True)
    ):
        rows.setdefault(key, []).append(at)
    return (_Part(*key, numbers[own]) for key, own in rows.items())


def _offsets(drawn: Drawn, panel: Panel, along: Any) -> dict[str, float]:
    """Set the series side by side at a level, in points. Later layers go around the first."""
    n_earlier, n_series = len(drawn.lanes), len(panel.series)
    if not n_earlier:
        drawn.lanes = list(np.arange(n_series) - (n_series - 1) / 2)
    for _ in range(n_series if n_earlier else 0):
        low, high = min(drawn.lanes), max(drawn.lanes)
        drawn.lanes.append(high + 1 if high <= -low else low - 1)
    x = np.array(list(panel.scale.places.values()))
    room = strips.spacing(along, panel.scale, x) if len(x) else 2.4 * text.small(along.axes)
    share = 0.35 if panel.scale.is_joined and len(x) else 0.7  # of the room that the lanes take
    gap = min(0.7 * text.small(along.axes), share * room / len(drawn.lanes))
    lanes = drawn.lanes[n_earlier:]
    return {series: gap * lane for series, lane in zip(panel.series, lanes, strict=True)}


def _style(ax: Axes, panel: Panel, key: Key, part: _Part) -> dict[str, Any]:
    series, role, is_missing, _ = part
    number, scale = key.number(series), panel.scale
    style: dict[str, Any] = {
        "color": key.colour(number),
        "linestyle": DASHES[number % len(DASHES)],
        "linewidth": 1.2,
        "marker": MARKERS[number % len(MARKERS)],
        "markersize": 6 if len(scale.places) <= 30 else 3,
        "markeredgewidth": 0,
        "solid_capstyle": "round",
    }
    style |= _ROLES[role]
    is_at_points = bool(scale.places) or is_missing or panel.baseline is None
    if role in ("effect", "region", "PDP"):
        if is_at_points:
            style["linewidth"] = 1.1
        elif number < (1 if role == "PDP" else len(DASHES)):
            style["marker"] = "none"
        else:  # the dashes are used up, so a few markers tell curves apart
            style |= {"markersize": 5, "markevery": 0.12}
    if (is_missing or not scale.is_joined) and role != "ICE":
        style["linestyle"] = "none"
        if role == "fold":
            dash = "|" if scale.as_rows else "_"
            style |= {"marker": dash, "markersize": 12, "markeredgewidth": 0.8}
    if role in _THIN:  # the more there are, the fainter
        n_lines = panel.marks["line"].max() + 1
        alpha = float(np.clip(2.2 / math.sqrt(n_lines), 0.07, 0.5))
        style["alpha"] = min(3 * alpha, 1.0) if role == "own" else alpha

    # Beside a single curve, nothing else has a colour. Among its regions, it has none itself.
    is_alone = len(key.numbers) == 1 and role in (*_THIN, "PDP", "observed", "rest")
    if is_alone or role == "reference" or (series == "all rows" and not number):
        style["color"] = text.ink(ax, 1.0 if role in _THIN else 0.85)
    shrink = min(text.small(ax) / 8.5, 1.0)
    style["markersize"] *= shrink
    style["linewidth"] *= 1 if role in _THIN else shrink
    return style


def _draw_part(
    ax: Axes,
    part: _Part,
    scale: Scale,
    style: dict[str, Any],
    given: dict[str, Any],
    offset: float,
) -> Line2D:
    """Draw the lines of one series in one role, with their band or intervals."""
    _, role, is_missing, numbers = part
    turn = slice(None, None, -1 if scale.as_rows else 1)
    frame = strips.shifted(ax, ax.transData, "y" if scale.as_rows else "x", offset)
    points = numbers[:, 1:3][:, turn]
    given = cbook.normalize_kwargs(given, Line2D)
    if role == "effect" and given:
        line = _seaborn_line(ax, points, style | given)
        line.set_transform(frame)
    else:
        if role == "own":  # a dot takes the colour of the user's lines, but not their dashes
            given = {name: given[name] for name in given.keys() & {"color", "alpha"}}
        for own in np.split(points, np.flatnonzero(np.diff(numbers[:, 0])) + 1):
            line = Line2D(*own.T, **style | given, transform=frame, in_layout=False)
            ax.add_artist(line)

    _, x, _, lower, upper = numbers[np.isfinite(numbers[:, 3:]).all(axis=1)].T
    outline = np.array([[x, lower], [x, upper]]).transpose(2, 0, 1)[..., turn]  # (points, 2, 2)
    colour = line.get_color()
    if len(x) and role == "effect" and not (scale.places or is_missing):
        band = PolyCollection([np.concatenate([outline[:, 0], outline[::-1, 1]])], linewidth=0)
        band.set_facecolor(to_rgba(colour, 0.2))
        ax.add_collection(band, autolim=False)
    elif len(x):
        look: dict[str, Any] = {"color": colour, "linewidth": 1.1}
        if role == "rest":
            look = {"color": to_rgba(colour, 0.3), "linewidth": 4}
        intervals = LineCollection(list(outline), transform=frame, capstyle="butt", **look)
        ax.add_collection(intervals, autolim=False)
    return line


def _seaborn_line(ax: Axes, points: Array, style: dict[str, Any]) -> Line2D:
    import seaborn  # slow to import, and needed only for the user's keywords

    labels = [(axis.label, axis.get_label_text()) for axis in (ax.xaxis, ax.yaxis)]
    plain = {"estimator": None, "errorbar": None, "sort": False}
    seaborn.lineplot(x=points[:, 0], y=points[:, 1], ax=ax, **plain | style | {"legend": False})
    for label, words in labels:  # seaborn may hide them
        label.set(text=words, visible=True)
    return ax.lines[-1]


def _enter(key: Key, line: Line2D, series: str, role: str, role_name: str) -> None:
    """Give a line to the legend, and label it for a legend of the user's own."""
    at = (len(key.layers) - 1, series, role)
    name = key.name(*at[:2])
    line.set_label((name or role_name) if role in ("effect", "region") else joined(name, role_name))
    if role in _THIN:
        sample = Line2D([], [])
        sample.update_from(line)
        sample.set(alpha=0.6, **({"marker": "o", "markersize": 2.5} if role == "ICE" else {}))
        line = sample
    if at not in key.lines or key.lines[at][0].get_linestyle() == "None":  # dashes say more
        key.lines[at] = (line, role_name)


# Axes


def _add_scale(ax: Axes, drawn: Drawn, panel: Panel, lines: Mapping[str, Line2D]) -> None:
    """Tick the feature's axis, and show the distribution of each data set so far."""
    scale, earlier = panel.scale, drawn.scale.distributions
    along, _ = _axes_of(ax, scale)
    ticks.set_ticks(along, scale)  # first: on becoming one of dates, an axis resets its limits
    drawn.scale = replace(scale, distributions=distinct([*earlier, *scale.distributions]))
    for bars in drawn.scale.distributions[len(earlier) :]:
        drawn.colours.append(lines.get(bars.series, next(iter(lines.values()))).get_color())
    strips.fill_strip(drawn.strip, along, drawn.scale, drawn.colours)
    if drawn.missing is not None:
        strips.label_missing_zone(drawn.missing, ax, drawn.scale)

    low, high = ticks.on_axis(scale, np.array(scale.span))
    if scale.names is not None:
        ax.set(**({"ylim": (high, low)} if scale.as_rows else {"xlim": (low, high)}))
        if scale.as_rows:
            along.grid(True, color=text.ink(ax, 0.1), linestyle="-", linewidth=0.6, alpha=0.1)
            ax.set_axisbelow(True)
    else:
        gaps = np.diff(sorted(scale.places.values()))
        pad = 0.4 * gaps.min() if len(gaps) else 0.0
        ax.update_datalim([(low - pad, 1), (high + pad, 1)], updatey=False)
        if scale.kind == "dates" and high - low > 300 * 365:  # a margin could leave the calendar
            ax.set_xmargin(0)


def _label(ax: Axes, drawn: Drawn) -> None:
    """Label both axes. If the layers show unlike things, the legend names what each shows."""
    scale, first = drawn.scale, drawn.first
    along, values = _axes_of(ax, scale)
    panels = drawn.panels.values()
    feature_label, value_label = scale.label, first.label
    if all(may_be_the_same(first.scale.feature, each.scale.feature) for each in panels):
        feature_label = scale.label if scale.feature == first.scale.feature else first.scale.label
    else:
        feature_label = " / ".join(dict.fromkeys(each.scale.label for each in panels))
        for layer, panel in drawn.panels.items():
            if drawn.key.layers[layer].label != panel.scale.label:
                drawn.key.layers[layer].facts["feature"] = panel.scale.label
    if first.baseline and len({each.response for each in panels}) > 1:
        value_label = "Ratio (see legend)" if first.is_ratio else "Change in response"
        for layer, panel in drawn.panels.items():
            drawn.key.layers[layer].facts["response"] = panel.response
    text.set_label(along, feature_label)
    text.set_label(values, value_label, share=0.8 if scale.as_rows else 1.15)
    if len(panels) > 1 and drawn.mean_axis is not None:  # each model has a mean of its own
        drawn.mean_axis.remove()
        drawn.mean_axis = None


def add_mean_axis(ax: Axes, drawn: Drawn) -> None:
    """Add an axis opposite the effect's own, which adds the mean prediction to it."""
    assert drawn.first.mean is not None
    label, mean = drawn.first.mean
    functions = (partial(np.add, mean), partial(np.add, -mean))
    if drawn.scale.as_rows:
        drawn.mean_axis = ax.secondary_xaxis("top", functions=functions)
    else:
        drawn.mean_axis = ax.secondary_yaxis("right", functions=functions)
    if drawn.missing is not None:
        drawn.mean_axis.spines["right"].set_position(("outward", strips.missing_reach(ax) + 1))
    _, axis = _axes_of(drawn.mean_axis, drawn.scale)
    _, own = _axes_of(ax, drawn.scale)
    drawn.mean_axis.apply_aspect()  # takes its place and limits now, not when it is first drawn
    axis.label.set_fontsize(own.label.get_fontsize())
    axis.set_tick_params(labelsize=own.majorTicks[0].label1.get_fontsize())
    ticks.number_ticks(axis)
    text.set_label(axis, label, share=0.8 if drawn.scale.as_rows else 1.15)


def _note_tails(ax: Axes, panel: Panel) -> None:
    """Say that much of the effect is out of view, in the corner that the curve is further from."""
    is_wide = text.points_along(ax.xaxis) > 20 * len(panel.tails) * text.small(ax)
    for side in panel.tails:
        y = panel.marks.query("role == 'effect' and x == x")["y"]
        words = _TAIL_NOTES[side].format(" beyond the edge" if is_wide else "")
        if words not in [each.get_text() for each in ax.texts]:
            is_right = side == "upper"
            is_top = y.iloc[-1 if is_right else 0] < (y.min() + y.max()) / 2
            align = {"ha": "right" if is_right else "left", "va": "top" if is_top else "bottom"}
            offset = (-3 if is_right else 3, -3 if is_top else 3)
            text.remark(ax, words, (float(is_right), float(is_top)), offset, **align)


def cover(axes: Sequence[Axes]) -> bool:
    """Bring the values of all these Axes into view in each. Tell whether a band is cut off."""
    states = [drawn for ax in axes if (drawn := Drawn.on(ax))]
    panels = [panel for drawn in states for panel in drawn.panels.values()]
    low, high, is_cut = limits_of(panels)
    for ax, drawn in zip(axes, states, strict=True):
        first, as_rows = drawn.first, drawn.scale.as_rows
        for host in filter(None, [ax, drawn.missing]):
            if first.zero is not None and "_zero" not in [line.get_label() for line in host.lines]:
                line = (host.axvline if as_rows else host.axhline)(first.zero, label="_zero")
                line.set(color=text.ink(ax, 0.45), linestyle="-", linewidth=0.8, zorder=1.5)
                line.set_solid_capstyle("butt")
        # Autoscaling stays on, for the user's own lines.
        ax.update_datalim([(low, low), (high, high)], updatex=as_rows, updatey=not as_rows)
    for ax, drawn in zip(axes, states, strict=True):
        ax.autoscale_view()
        first = drawn.first
        _, values = _axes_of(ax, drawn.scale)
        view = np.log(values.get_view_interval()) if first.is_log else values.get_view_interval()
        if np.ptp(view) < 3 * max(panel.noise for panel in panels):  # do not magnify rounding
            ends = view.mean() + 0.05 * first.magnitude * np.array([-1, 1])
            set_limits = ax.set_xlim if drawn.scale.as_rows else ax.set_ylim
            set_limits(*(np.exp(ends) if first.is_log else ends), auto=None)
    return is_cut
