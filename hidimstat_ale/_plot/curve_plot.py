"""One curve, as a figure of its own or in the user's Axes.

Observed and predicted means are no effects, so they stand apart, in an Axes beside it.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from hidimstat_ale._plot import text, ticks
from hidimstat_ale._plot.arguments import check_folds, check_line_style, check_place
from hidimstat_ale._plot.feature_axis import ContinuousAxis, FeatureAxis, Look
from hidimstat_ale._plot.layout import (
    Size,
    attach_strips,
    grow_for_labels,
    keep_labels_clear,
    new_figure,
    split,
)
from hidimstat_ale._plot.level_axis import CategoricalAxis, height_if_sideways
from hidimstat_ale._plot.panel import (
    Panel,
    PredictionAxis,
    feature_axis,
    has_one_baseline,
    share_labels,
)
from hidimstat_ale._plot.series import (
    Legend,
    Names,
    Pen,
    Styles,
    Trace,
    View,
    choose_baseline,
    named_groups,
)
from hidimstat_ale._results import wording
from hidimstat_ale._results.effects import Curve, CurveDetails
from hidimstat_ale._results.metadata import Margin, ObservedAlong, ObservedMeans
from hidimstat_ale._types import Array, warn

_PLOT_WIDTH = 4.2  # inches of the curve's Axes, less its labels
LEAST_WITH_MEANS = (2.0, 1.4)  # inches for each Axes, with its labels and the legend of the means


def plot_curve(
    curve: Curve,
    ax: Axes | None,
    line_kw: Mapping[str, Any],
    figsize: Size | None = None,
    prediction_level: bool | None = None,
    folds: bool = False,
    p_values: bool = False,
) -> Array:
    """Return the Axes: the strip if there is one, the curve's, and that of observed means."""
    check_place(ax, figsize)
    check_line_style(line_kw)
    check_folds(folds, has_folds=bool(curve.folds))
    baseline = choose_baseline([curve], prediction_level)
    heading = p_value_label(curve) if p_values else None
    view = View(
        baseline=baseline,
        folds=folds,
        may_grow=ax is None and figsize is None,
        notes_no_band=ax is not None,
    )
    has_observed = curve.details.observed is not None
    if ax is not None:
        panel = Panel.on(ax)
        beside = split(ax) if has_observed and not (panel and panel.observed) else None
        panel = panel or Panel(ax, curve, view, Legend())
        panel.view = replace(panel.view, folds=folds)
        _draw_curve(panel, curve, line_kw, beside)
        if heading:
            ax.set_title(heading, loc="right", fontsize="small")
        return np.array([ax, panel.observed.side.ax] if has_observed else [ax])

    if has_observed:
        check_room_for_means(figsize, (2, 1))
    width = _PLOT_WIDTH if figsize is None else figsize[0] / (1 + has_observed) - 1.2
    levels_height = height_if_sideways(curve, width)
    sideways = levels_height > 0
    with new_figure(*_figure_size(levels_height, with_observed=has_observed), figsize) as figure:
        strip, main, beside = _curve_axes(figure, sideways=sideways, with_observed=has_observed)
        legend = Legend(
            above="axes" if has_observed and sideways else "figure",
            most_inside=0 if curve.regions or curve.details.ice or folds else 3,
        )
        panel = Panel(main, curve, view, legend, strip, sideways)
        _draw_curve(panel, curve, line_kw, beside)
        if panel.prediction_axis is not None and not sideways:
            panel.prediction_axis.add_twin()
        if heading:
            (main if sideways else strip).set_title(heading, loc="right", fontsize="small")
        note_no_band_below(figure, [curve])
        grow_for_labels(figure, np.array([[main, beside]]))
    return np.array([strip, main, beside] if has_observed else [strip, main])


def p_value_label(curve: Curve) -> str:
    value, context = curve.details.overall_p_value, curve.details.context
    if value is None:
        raise ValueError("p_values=True needs curves computed with uncertainty='refit'.")
    if context.refits_resemble_model is False:
        return "no valid p-value"
    return wording.quoted_p_value(value, context.n_replicates)


def note_no_band_below(figure: Any, curves: Sequence[Curve]) -> None:
    """Say why folds gave no band under a figure of ours, where it crosses no curve."""
    if note := next(filter(None, (each.details.context.no_band_note for each in curves)), None):
        words = text.wrap_to(note, 0.95 * 72 * figure.get_figwidth(), text.REMARK_SIZE)
        figure.supxlabel(words, fontsize=text.REMARK_SIZE)


def check_room_for_means(figsize: Size | None, *grids: tuple[int, int]) -> None:
    """Warn if none of these grids of Axes, as (columns, rows), is legible at the user's size."""
    needed = np.multiply(grids, LEAST_WITH_MEANS)  # (grids, 2)
    if figsize is not None and not (needed <= figsize).all(axis=1).any():
        width, height = needed[0]
        warn(
            f"figsize is too small for curves with observed means, which need {width:g} by "
            f"{height:g} inches. Enlarge it, draw fewer features, or leave the means out, as "
            "explanation.plot(features, observed=False) does."
        )


def plot_observed(
    along: ObservedAlong, ax: Axes | None, label: str | None, figsize: Size | None
) -> Array:
    """Draw the means along a column that the model does not take, and return their one Axes."""
    curve = _flat_curve(along)
    if ax is not None:
        ObservedPanel(ax, curve, View()).add(curve, label)
        return np.array([ax])
    size = _figure_size(height_if_sideways(curve, _PLOT_WIDTH), with_observed=False)
    with new_figure(*size, figsize) as figure:
        axes = np.array([figure.subplots()])
        ObservedPanel(axes[0], curve, View(may_grow=figsize is None)).add(curve, label)
        grow_for_labels(figure, axes[None])
    return axes


def _flat_curve(along: ObservedAlong) -> Curve:
    """Make the curve of such a column, which is zero, to lay out its values or levels."""
    means = along.means
    n_values = len(means.values)
    weights = means.weight[:n_values]
    zeros = np.zeros(len(along.outputs))
    details = CurveDetails(
        context=along.context,
        margin=Margin(means.values.dtype.kind in "biufMm", None, weights),
        observed=means,
        emphasis=np.square(means.observed - means.predicted)[:n_values].mean(axis=1),
    )
    return Curve(
        feature=along.feature,
        kind="continuous" if means.are_bins else "categorical",
        grid=means.values,
        values=np.tile(zeros, (n_values, 1)),
        counts=weights,
        n_missing=means.weight[n_values:].sum(),
        missing_effect=None,
        importance=zeros,
        outputs=along.outputs,
        mean_prediction=zeros,
        engine="predict",
        details=details,
    )


def _figure_size(levels_height: float, *, with_observed: bool) -> tuple[float, float]:
    """Give the inches of a figure before it grows for its labels. Rows of levels set its height."""
    width = 11.0 if with_observed else 6.4
    height = max(3.2, levels_height + 1.3) if levels_height else 4.4
    return width, height


def _curve_axes(
    figure: Figure, *, sideways: bool, with_observed: bool
) -> tuple[Axes, Axes, Axes | None]:
    """Make the strip, the main Axes, and one for observed means."""
    figure.subplotpars.update(hspace=0.02, wspace=0.02)
    if sideways:
        widths = [5, 1, 5] if with_observed else [5, 1]
        layout = figure.add_gridspec(1, len(widths), width_ratios=widths)
        main = figure.add_subplot(layout[0])
        strip = figure.add_subplot(layout[1], sharey=main)
    else:
        widths = [1, 1] if with_observed else [1]
        layout = figure.add_gridspec(2, len(widths), height_ratios=[1, 6.5], wspace=None)
        strip = figure.add_subplot(layout[0, 0])
        main = figure.add_subplot(layout[1, 0], sharex=strip)
    attach_strips(figure, [strip])
    return strip, main, figure.add_subplot(layout[:, -1]) if with_observed else None


def _draw_curve(
    panel: Panel, curve: Curve, line_kw: Mapping[str, Any], beside: Axes | None
) -> None:
    """Draw a curve as one more layer. ``beside`` is a new Axes for observed means."""
    is_first = Panel.on(panel.ax) is None
    style = dict(line_kw)
    label = style.pop("label", None)
    panel.legend.start_layer(label)
    panel.add(curve, Styles(line=style))
    # Beside observed means or another library's lines, a second axis would be read for those.
    is_alone = is_first and not panel.has_foreign_lines and curve.details.observed is None
    if is_alone and panel.view.baseline == "effect" and has_one_baseline(curve):
        panel.prediction_axis = PredictionAxis(panel.ax, curve, sideways=panel.side.sideways)
    if style.get("legend", True):
        panel.legend.draw(panel.ax, from_right=panel.side.sideways)
    share_labels(panel.ax)
    keep_labels_clear(panel.ax)
    add_observed(panel, curve, label, beside)


def add_observed(
    panel: Panel, curve: Curve, label: str | None, new_ax: Axes | None, common: Legend | None = None
) -> None:
    """Draw a curve's observed means, if it has any, in a new Axes or over earlier ones."""
    if new_ax is not None:
        panel.observed = ObservedPanel(new_ax, curve, panel.view, panel.side, common)
    if curve.details.observed is not None:
        panel.observed.add(curve, label)


class _Means(NamedTuple):
    """The means of one output, over all rows or one group."""

    names: Names
    observed: Trace
    predicted: Trace


class ObservedPanel:
    """Observed means as points with intervals, and each model's mean prediction as a line."""

    def __init__(
        self,
        ax: Axes,
        curve: Curve,
        view: View,
        beside: FeatureAxis | None = None,
        common: Legend | None = None,
    ) -> None:
        """``beside`` is the axis of the effect, whose levels and direction this one takes.

        A ``common`` legend names the series already, and is drawn by its owner.
        """
        if isinstance(beside, CategoricalAxis):
            view = replace(view, max_levels=beside.most)
        sideways = None if beside is None else beside.sideways
        self.side = feature_axis(ax, curve, view, None, sideways)
        self.side.shows_effects = False
        if view.log_means:
            (ax.set_xscale if self.side.sideways else ax.set_yscale)("log")
        self.legend = common or Legend(above="axes")
        self._view = view
        self._drawn: list[Array] = []  # the observed means of each model so far
        self.side.label(self.side.value_axis, wording.observed_label(curve, view.output))

    def add(self, curve: Curve, label: str | None) -> None:
        """Draw one model's means: for each output, of all rows or else of each group."""
        means = curve.details.observed
        assert means is not None
        has_own_legend = not self.legend.is_common
        if has_own_legend:
            self.legend.start_layer(label)
        series = list(self._series(curve))
        if not isinstance(self.side, ContinuousAxis):
            self.side.add_data(curve, self.legend.pen(series[0].names).line())
        elif not self._drawn:
            self.side.add_weights(means.values, means.weight[: len(means.values)])

        is_new_data = not any(np.array_equal(means.observed, each) for each in self._drawn)
        predicted = _predicted_name(curve)
        for each in series:
            self._draw(each, predicted, with_observed=is_new_data, is_alone=len(series) == 1)
        if len(series) > 1 or not has_own_legend:
            self._explain_marks(predicted)
        self._drawn.append(means.observed)
        self.side.finish()
        self.side.cover(*self.side.extent, is_log=self._view.log_means)
        reserved = self.side.reserved  # ticks there would be read as the scale of the counts
        tick_range = (
            ticks.TickRange(stop=1 - reserved)
            if self.side.sideways
            else ticks.TickRange(start=reserved)
        )
        ticks.fit_numbers(self.side.value_axis, tick_range=tick_range)
        if has_own_legend:
            self.legend.draw(self.side.ax, from_right=self.side.sideways)
            keep_labels_clear(self.side.ax, above=self.legend.height)

    def _series(self, curve: Curve) -> Iterator[_Means]:
        groups = named_groups(curve) if self._view.groups else []
        parts: list[tuple[Names, Curve]] = [((name,), group) for name, group in groups]
        for names, part in parts or [((), curve)]:
            if (means := part.details.observed) is None:
                continue
            for output, output_names in self._view.outputs(curve).items():
                bounds = np.array([means.lower[:, output], means.upper[:, output]])
                observed = _trace(means, means.observed[:, output], bounds)
                predicted = _trace(means, means.predicted[:, output])
                yield _Means((*names, *output_names), observed, predicted)

    def _draw(self, series: _Means, predicted: str, *, with_observed: bool, is_alone: bool) -> None:
        pen = self.legend.pen(series.names)
        line = self.side.draw(series.predicted, _predicted(pen))
        if with_observed:
            colour = text.ink(0.85) if is_alone and not self._drawn else pen.colour
            points = self.side.draw(series.observed, _observed(pen, colour), beside_last=False)
        if self.legend.is_common:
            return
        if with_observed and is_alone:
            self.legend.add((*series.names, "observed"), points)
        self.legend.add((*series.names, predicted) if is_alone else series.names, line)

    def _explain_marks(self, predicted: str) -> None:
        """Add two keys that hold for every output and group."""
        grey = Pen(0, text.ink(0.6))
        self.legend.marks["observed"] = Line2D([], [], **_observed(grey, grey.colour).style)
        self.legend.marks[predicted] = Line2D([], [], **_predicted(grey).style)


def _predicted_name(curve: Curve) -> str:
    context = curve.details.context
    if context.folds is None:
        return "predicted"
    return "predicted out of fold" if context.is_out_of_fold else "predicted (not out of fold)"


def _predicted(pen: Pen) -> Look:
    hollow = {"markerfacecolor": "none", "markeredgewidth": 1.1, "markersize": 7}
    return Look(pen.points() | hollow | {"linewidth": 1.5})


def _observed(pen: Pen, colour: Any) -> Look:
    return Look(pen.points() | {"color": colour, "linestyle": "none", "markersize": 4, "zorder": 3})


def _trace(means: ObservedMeans, entries: Array, bounds: Array | None = None) -> Trace:
    """Split ``entries``, (entries,), and their bounds into those at values and at missing ones."""
    n_values = len(means.values)
    trace = Trace(
        means.values, entries[:n_values], None if bounds is None else bounds[:, :n_values]
    )
    if not means.has_missing:
        return trace
    missing_bounds = None if bounds is None else bounds[:, -1]
    return trace._replace(missing=entries[-1], missing_bounds=missing_bounds)
