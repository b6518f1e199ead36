"""Named bars: the importances of features, and the terms of one row's prediction."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes

from hidimstat_ale._estimate.links import invert_link
from hidimstat_ale._plot import level_ticks, text, ticks
from hidimstat_ale._plot.arguments import check_place
from hidimstat_ale._plot.layout import grow_for_labels, keep_labels_clear, new_figure
from hidimstat_ale._plot.overview import MAX_FEATURES
from hidimstat_ale._results import wording
from hidimstat_ale._results.effects import Curve, beyond_rounding
from hidimstat_ale._results.explanation_data import RowTerms

_LETTERS_PER_LINE = 48


@dataclass(frozen=True, kw_only=True)
class _Bars:
    """What a figure of bars shows, from the top down."""

    names: list[str]
    values: list[float]  # NaN if unknown
    label: str
    colours: list[str] | None = None
    is_signed: bool = False
    title: str = ""
    side_label: str = ""


def plot_importance(curves: Sequence[Curve], ax: Axes | None) -> Axes:
    shown = curves[:MAX_FEATURES]
    is_cut = len(shown) < len(curves)
    bars = _Bars(
        names=[wording.feature_name(curve, curve.feature) for curve in shown],
        values=[beyond_rounding(curve.importance, curve) for curve in shown],
        label=f"Importance: SD of the change in {wording.linked_name(curves[0])}",
        side_label=f"Top {len(shown)} of {len(curves):,} features" if is_cut else "",
    )
    return _plot(bars, ax)


def plot_row(terms: RowTerms, n_terms: int, ax: Axes | None) -> Axes:
    # A term that is not known leads, so that it is never hidden in a sum.
    order = np.argsort(-np.nan_to_num(np.abs(terms.values), nan=np.inf), kind="stable")
    names = [terms.names[at] for at in order[:n_terms]]
    values = list(terms.values[order[:n_terms]])
    colours = ["C1" if value > 0 else "C0" for value in values]
    if len(others := order[n_terms:]):
        names.append(wording.counted(len(others), "other term"))
        values.append(terms.values[others].sum())
    names.append("remainder")
    values.append(np.nan if terms.remainder is None else terms.remainder)
    colours += ["0.6"] * (len(names) - len(colours))

    noise = terms.curve.details.context.noise[terms.output]
    bars = _Bars(
        names=names,
        values=[0.0 if abs(value) <= noise else value for value in values],
        label=f"Contribution to {wording.linked_name(terms.curve, terms.output)}",
        colours=colours,
        is_signed=True,
        title=_row_title(terms, sum(values)),
    )
    return _plot(bars, ax)


def _row_title(terms: RowTerms, total: float) -> str:
    link = terms.curve.details.context.link
    start, end = invert_link(link, terms.baseline + np.array([0, total]))
    name = text.wrap(f"{wording.response_name(terms.curve, terms.output)}:", _LETTERS_PER_LINE)
    numbers = f"baseline {wording.number(start)}"
    if np.isfinite(end):
        numbers += f", this row {wording.number(end)}"
    return (" " if len(name + numbers) < _LETTERS_PER_LINE else "\n").join([name, numbers])


def _plot(bars: _Bars, ax: Axes | None) -> Axes:
    check_place(ax)
    if ax is not None:
        _draw(ax, bars, may_grow=False)
        keep_labels_clear(ax)
        return ax
    margins = 1.0 + 0.25 * len(bars.title.splitlines())  # inches
    with new_figure(5.6, margins + 1.2 * level_ticks.length_to_stack(bars.names) / 72) as figure:
        ax = figure.subplots()
        _draw(ax, bars, may_grow=True)
        grow_for_labels(figure, np.array([[ax]]))
    return ax


def _draw(ax: Axes, bars: _Bars, *, may_grow: bool) -> None:
    lengths = np.nan_to_num(bars.values)
    drawn = ax.barh(range(len(lengths)), lengths, height=0.7, color=bars.colours)
    ax.set_ylim(len(lengths) - 0.5, -0.5)
    ax.spines[["top", "right"]].set_visible(False)
    low, high = min(lengths.min(), 0), max(lengths.max(), 0)
    if bars.is_signed:
        space = 0.25 * (high - low) or 1  # for the numbers
        ax.set_xlim(low - space, high + space)
        ax.axvline(0, color="0.5", linewidth=0.8)
        ax.spines["left"].set_visible(False)
    else:
        ax.set_xlim(0, 1.2 * high or 1)

    size = level_ticks.set_level_ticks(ax.yaxis, bars.names, may_grow=may_grow)
    ticks.fit_numbers(ax.xaxis)
    numbers = ["unknown" if np.isnan(value) else wording.number(value) for value in bars.values]
    ax.bar_label(drawn, numbers, padding=3, fontsize=0.85 * size)
    ax.yaxis.grid(False)
    ax.tick_params(axis="y", length=0)
    ax.set_xlabel(text.wrap(bars.label, _LETTERS_PER_LINE), **text.literal(bars.label))
    if bars.side_label:
        ax.set_ylabel(bars.side_label)
    if bars.title:
        ax.set_title(bars.title, fontsize="medium", **text.literal(bars.title))
