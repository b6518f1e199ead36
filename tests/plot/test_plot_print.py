"""Figures for a paper: at the width of a column or a page, nothing collides or is clipped."""

from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from figures import label_faults, shown_labels, texts
from sklearn.linear_model import LinearRegression

from hidimstat_ale import ALE, ALEDisplay

rng = np.random.default_rng(0)
X = pd.DataFrame({"age": rng.uniform(20, 80, 300), "income": rng.lognormal(10, 1.2, 300)})
X["job"] = [f"Self-employed in trade {at % 4}" for at in range(300)]
X["flag"] = rng.integers(2, size=300)


def model(X):
    return X["age"] * (20 + X["flag"]) + X["income"] / 100 + 90 * X["job"].str[-1].astype(int)


def overview(size):
    return ALEDisplay.from_estimator(model, X, list(X), figsize=size, letters=True).figure_


FIGURES = {
    "curve": lambda size: one("income", size),
    "reference": lambda size: one("age", size, reference=50),
    "levels": lambda size: one("job", size),
    "ice": lambda size: one("age", size, pdp="ice"),
    "observed": lambda size: one("age", size, observed=True, y=model(X)),
    "surface": lambda size: one(["age", "job"], size),
    "levels across a surface": lambda size: one(["job", "flag"], size),
    "overview": overview,
}


def one(feature, size, **options):
    effect = ALE(model).compute(X, feature, **options)
    return ALEDisplay(effect).plot(figsize=size).figure_


def faults(figure):
    found = label_faults(figure)
    artists = [*figure.legends, *figure.texts]
    for ax in [each for parent in figure.axes for each in (parent, *parent.child_axes)]:
        artists += [*ax.texts, *filter(None, [ax.get_legend()])]
        for axis in (ax.xaxis, ax.yaxis) if ax.axison and ax.get_visible() else ():
            artists += [axis.label, *shown_labels(axis)] if axis.get_visible() else []
        notes = [
            note for note in ax.texts if "more" in note.get_text() or note.get_text() == "reference"
        ]
        found += [note for note in notes if not holds(ax.bbox, note.get_window_extent())]
    boxes = [(each, each.get_window_extent()) for each in artists]
    boxes = [(each, box.padded(-0.5)) for each, box in boxes if box.size.min() > 1]
    found += [(a, b) for (a, box), (b, other) in combinations(boxes, 2) if box.overlaps(other)]
    return found + [each for each, box in boxes if not holds(figure.bbox, box)]


def holds(outer, inner):
    return outer.padded(0.5).count_contains(inner.corners()) == 4


@pytest.mark.parametrize("millimetres", [85, 180])
@pytest.mark.parametrize("name", FIGURES)
def test_nothing_collides_or_is_clipped(name, millimetres):
    size = (millimetres / 25.4, 4.5 if name in ("overview", "observed") else 2.8)
    figure = FIGURES[name](size)
    assert faults(figure) == []
    assert tuple(figure.get_size_inches()) == size


@pytest.mark.parametrize("order", [1, -1])
def test_a_column_holds_curves_beside_rows_of_levels(order):
    rows = X.rename(columns={"age": "flipper_length_mm"})
    rows["job"] = ["management", "technical", "services", "sales"] * 75
    rows["flag"] = np.where(X["flag"], "Catholic", "Public")
    rows = rows.loc[rows.index.repeat(20)]  # so that the counts are long
    before = dict(plt.rcParams)
    display = ALEDisplay.from_estimator(
        lambda X: X["flipper_length_mm"] + X["job"].str.len() + X["flag"].str.len(),
        rows,
        ["flipper_length_mm", "job", "flag", "income"][::order],
        figsize=(85 / 25.4, 4),
    )
    assert display.axes_.shape == (2, 2)
    assert faults(display.figure_) == []
    assert dict(plt.rcParams) == before


def test_a_short_axis_has_ticks_on_both_sides_of_zero():
    ax = ALE(lambda X: X["age"]).compute(X, "age").plot(figsize=(3.3, 2.3))[1]
    ax.set_ylim(-6.5, 4.5)
    ax.figure.canvas.draw()
    assert max(label.get_position()[1] for label in shown_labels(ax.yaxis)) > 0


def test_the_means_of_an_overview_have_one_legend():
    options = {"observed": True, "y": model(X), "by": "flag", "figsize": (180 / 25.4, 7)}
    figure = ALEDisplay.from_estimator(model, X, ["age", "income", "job"], **options).figure_
    assert not any(ax.get_legend() for ax in figure.axes)
    (legend,) = figure.legends
    entries = [entry.get_text() for entry in legend.get_texts()]
    assert entries == ["flag = 0", "flag = 1", "observed", "predicted"]
    assert faults(figure) == []


def test_letters_and_the_floor_of_a_p_value():
    rows = X[["age", "flag"]]
    y = rows["age"] + rng.normal(size=len(X))
    options = {"uncertainty": "refit", "y": y, "letters": True, "p_values": True}
    display = ALEDisplay.from_estimator(LinearRegression().fit(rows, y), rows, [0, 1], **options)
    assert [ax.get_title("left") for ax in display.axes_.flat] == ["a", "b"]
    assert display.axes_[0, 0].get_title("right") == "p ≤ 0.048"
    assert not any("n_bootstraps" in words for words in texts(display.figure_))


def test_a_shared_axis_has_one_label():
    _, axes = plt.subplots(2, 2, sharey=True)
    for ax in axes.ravel()[::-1]:
        ALE(model).plot(X, "age", ax=ax)
    assert [bool(ax.get_ylabel()) for ax in axes.flat] == [True, False, True, False]


@pytest.mark.parametrize("slope", [-1, 1])
@pytest.mark.parametrize("reference", [25, 50, 75])
def test_the_word_reference_is_off_the_curve(slope, reference):
    ax = ALE(lambda X: slope * X["age"]).plot(X, "age", reference=reference)[1]
    ax.figure.canvas.draw()
    (note,) = [each for each in ax.texts if each.get_text() == "reference"]
    curve = ax.transData.transform_path(ax.lines[0].get_path())
    assert not curve.intersects_bbox(note.get_window_extent(), filled=False)


def test_the_levels_of_a_flag_are_not_joined():
    assert ALE(model).plot(X, "flag")[1].lines[0].get_linestyle() == "None"


def test_common_levels_are_drawn_and_the_rest_described():
    effects = pd.Series(np.r_[1, -1, 0, np.linspace(-9, 9, 60)], [f"L{at}" for at in range(63)])
    rows = pd.DataFrame({"code": np.repeat(effects.index, [40, 40, 30, *[2] * 60])})
    ax = ALE(lambda X: X["code"].map(effects).astype(float)).plot(rows, "code")[1]
    shown = [label.get_text() for label in ax.get_yticklabels()]
    assert {"L0", "L1", "L2", "L3", "L62"} <= set(shown)
    rest = effects.drop(shown)
    words = f"the rest, 29% of the rows: −{-rest.min():.2f} to {rest.max():.2f}"
    assert words in " ".join(ax.get_ylabel().split())


def test_levels_are_named_in_the_users_words():
    explanation = ALE(model).explain(X, features=["flag"], interactions=None)
    display = explanation.relabel(levels={"flag": {0: "No", 1: "Yes"}}).plot()
    assert [label.get_text() for label in display.axes_[0, 0].get_xticklabels()] == ["No", "Yes"]
