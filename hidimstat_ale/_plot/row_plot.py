"""The terms of one row's prediction, as bars."""

import numpy as np
from matplotlib.axes import Axes

from hidimstat_ale._estimate.links import invert_link
from hidimstat_ale._plot import level_ticks, text, ticks
from hidimstat_ale._plot.arguments import check_place
from hidimstat_ale._plot.layout import grow_for_labels, keep_labels_clear, new_figure
from hidimstat_ale._results import wording
from hidimstat_ale._results.explanation_data import RowTerms


def plot_row(terms: RowTerms, n_terms: int, ax: Axes | None) -> Axes:
    check_place(ax)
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

    if ax is None:
        with new_figure(5.6, 1.3 + 1.2 * level_ticks.length_to_stack(names) / 72) as figure:
            ax = figure.subplots()
            _draw_bars(ax, terms, names, values, colours, may_grow=True)
            grow_for_labels(figure, np.array([[ax]]))
    else:
        _draw_bars(ax, terms, names, values, colours, may_grow=False)
        keep_labels_clear(ax)
    return ax


def _draw_bars(
    ax: Axes,
    terms: RowTerms,
    names: list[str],
    values: list[float],
    colours: list[str],
    *,
    may_grow: bool,
) -> None:
    context = terms.curve.details.context
    lengths = np.where(np.abs(values) > context.noise[terms.output], values, 0)
    bars = ax.barh(range(len(names)), lengths, height=0.7, color=colours)
    ax.axvline(0, color="0.5", linewidth=0.8)
    ax.set_ylim(len(names) - 0.5, -0.5)
    low, high = min(lengths.min(), 0), max(lengths.max(), 0)
    space = 0.25 * (high - low) or 1  # for the numbers
    ax.set_xlim(low - space, high + space)
    size = level_ticks.set_level_ticks(ax.yaxis, names, may_grow=may_grow)
    ticks.fit_numbers(ax.xaxis)
    numbers = np.where(np.isnan(values), "unknown", list(map(wording.number, lengths)))
    ax.bar_label(bars, numbers, padding=3, fontsize=0.85 * size)
    ax.yaxis.grid(False)
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right", "left"]].set_visible(False)

    label = f"Contribution to {wording.linked_name(terms.curve, terms.output)}"
    ax.set_xlabel(text.wrap(label, 48), **text.literal(label))
    ends = invert_link(context.link, terms.baseline + np.array([0, sum(values)]))
    response = wording.response_name(terms.curve, terms.output)
    start = "at the references" if terms.has_reference else "baseline"
    title = f"{response}: {start} {wording.number(ends[0])}"
    if np.isfinite(ends[1]):
        title += f", this row {wording.number(ends[1])}"
    ax.set_title(text.wrap(title, 48), fontsize="medium", **text.literal(title))
