"""Ratios, references, regions, observed means and distributions, read from the artists."""

from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from figures import at_levels, histograms, label_faults, legends, lines_by_label, mesh_of, texts
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from hidimstat_ale import ALE, ALEDisplay

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(600, 2)), columns=["a", "b"])
X["city"] = rng.choice(["x", "y", "z"], 600)
X["income"] = np.exp(rng.normal(8, 2, 600))
CITY = {"x": 1, "y": 5, "z": 3}


def additive(X):
    return X["a"] + 2 * X["b"] + X["city"].map(CITY)


def reversing(X):
    return X["a"] * np.sign(X["b"]) + X["city"].map(CITY)


def words(ax):
    return [text.get_text() for text in ax.texts]


def test_log_link_shows_ratios_to_the_reference():
    ale = ALE(lambda X: np.exp(X["a"]) * X["city"].map(CITY))
    ax = ale.plot(X, "city", link="log", reference="x")[1]
    assert (ax.get_yscale(), ax.get_ylabel()) == ("log", "Ratio of prediction")
    effect, ring, no_effect = ax.lines
    assert at_levels(ax, effect) == pytest.approx(CITY)
    assert at_levels(ax, ring) == {"x": 1}
    assert list(no_effect.get_ydata()) == [1, 1]
    assert legends(ax.figure) == [["reference"]]


def test_logit_link_shows_odds_ratios():
    y = np.where(X["a"] + rng.logistic(size=600) > 0, "yes", "no")
    model = LogisticRegression().fit(X[["a"]], y)
    ax = ALE(model).plot(X, "a", method="predict_proba", link="logit", reference=0)[1]
    at, ratios = ax.lines[0].get_data()
    assert_allclose(ratios, np.exp(model.coef_[0, 0] * at))
    assert ax.get_ylabel() == "Odds ratio of yes"


def test_surface_of_ratios():
    ale = ALE(lambda X: np.exp(X["a"] * X["b"] / 3))
    mesh = mesh_of(ale.plot(X, ["a", "b"], link="log")[1, 0])
    corners = ale.compute(X, ["a", "b"], link="log").values[2:4, 1:3]
    assert mesh.get_array()[1, 2] == pytest.approx(np.exp(corners.mean()))
    assert mesh.norm(1.0) == pytest.approx(0.5)
    assert mesh.norm(2.0) + mesh.norm(0.5) == pytest.approx(1)
    assert "ratio of prediction" in mesh.colorbar.ax.get_ylabel()
    assert 1 in mesh.colorbar.get_ticks()


def test_only_refits_fade_a_surface():
    frame, y = X[["a", "b"]], X["a"] * X["b"] + 4 * rng.normal(size=600)
    model = make_pipeline(PolynomialFeatures(), LinearRegression()).fit(frame, y)
    surface = ALE(model).compute(frame, ["a", "b"], grid_resolution=4, random_state=0)
    surface = replace(surface, lower=surface.values - 0.4, upper=surface.values + 0.4)
    assert mesh_of(ALEDisplay(surface).plot().axes_[0, 0]).get_alpha() is None
    context = replace(surface.details.context, uncertainty="refit")
    surface = replace(surface, details=replace(surface.details, context=context))
    mesh = mesh_of(ALEDisplay(surface).plot().axes_[0, 0])
    is_faded = np.reshape(mesh.get_alpha(), (4, 4)) < 1
    assert_array_equal(is_faded, np.abs(mesh.get_array()) <= 0.4)
    assert 0 < is_faded.sum() < 16
    assert "faded" in mesh.colorbar.ax.get_ylabel()


def test_regions_have_their_rules_and_their_own_slopes():
    curve = ALE(reversing).compute(X, "a", regions=True)
    ax = ALE(reversing).plot(X, "a", regions=True)[1]
    assert legends(ax.figure) == [["all rows", *curve.regions]]
    slopes = [np.polyfit(*lines_by_label(ax)[rule].get_data(), 1)[0] for rule in curve.regions]
    assert_allclose(slopes, [-1, 1], atol=0.1)


def test_display_names_regions_at_their_panel():
    display = ALEDisplay.from_estimator(reversing, X, ["city", "a"], regions=True)
    assert [ax.get_legend() is not None for ax in display.axes_.flat] == [False, True]
    assert legends(display.plot(regions=False).figure_) == []


@pytest.mark.parametrize("name", ["a", "city"])
def test_series_differ_without_colour(name):
    ax = ALE(additive).plot(X, name, by=np.arange(600) % 7, confidence_level=0)[1]
    assert len({(line.get_linestyle(), line.get_marker()) for line in ax.lines[:7]}) == 7


def test_observed_means_in_the_users_axes_and_in_a_grid():
    options = {"observed": True, "y": additive(X)}
    figure, given = plt.subplots(figsize=(8, 3))
    axes = ALE(additive).plot(X, "a", ax=given, label="one", **options)
    assert ALE(reversing).plot(X, "a", ax=given, label="two", **options).tolist() == figure.axes
    assert axes[0] is given
    assert given.bbox.x1 < axes[1].get_tightbbox().x0
    assert legends(figure)[1] == ["one", "two", "predicted", "observed"]
    display = ALEDisplay.from_estimator(additive, X, ["a", "city"], **options)
    assert (display.axes_.shape, len(display.figure_.axes)) == ((1, 2), 4)
    assert len(display.plot(observed=False).figure_.axes) == 2


@pytest.mark.parametrize("name", ["a", "city"])
def test_weights_are_not_called_rows(name):
    frame = X.assign(a=X["a"].where(X["b"] < 1))
    ale = ALE(lambda X: additive(X).fillna(0))
    shown = " ".join(texts(ale.plot(frame, name, sample_weight=rng.random(600))[1].figure))
    assert "weight" in shown
    assert "rows" not in shown


def test_users_words_are_in_every_label():
    explanation = ALE(reversing).explain(
        X, ["a", "b"], interactions=[("a", "b")], observed=True, y=reversing(X)
    )
    explanation = explanation.relabel(response="price ($)", features={"a": "Age", "b": "Bonus"})
    display = ALEDisplay([explanation["a"], explanation["a", "b"]]).plot()
    shown = texts(display.figure_) + texts(explanation.plot_importance())
    assert {"Age", "Bonus", "Change in price ($)", "Mean price ($)"} <= set(shown)
    assert sum(text.startswith("Bonus ") for text in shown) == 2  # the rules of two regions
    assert not any(text in ("a", "b") or "prediction" in text for text in shown)


def test_sharey():
    display = ALEDisplay.from_estimator(additive, X, ["a", "b"], sharey=False)
    left, right = (np.ptp(ax.get_ylim()) for ax in display.axes_.flat)
    assert 1.8 < right / left < 2.2
    assert all(ax.get_ylabel() for ax in display.axes_.flat)
    assert len({ax.get_ylim() for ax in display.plot().axes_.flat}) == 1
    with pytest.raises(ValueError, match="sharey must be"):
        display.plot(sharey="row")


def test_histogram_is_true_once_the_axis_is_a_log_one():
    strip, ax = ALE(lambda X: np.log(X["income"])).plot(X, "income")
    ax.set_xscale("log")
    assert label_faults(ax.figure) == []
    ((heights, edges, _),) = histograms(strip)
    assert_allclose(np.diff(np.log(edges)), np.log(edges[1] / edges[0]))
    rows, _ = np.histogram(X["income"], edges)
    assert_allclose(heights / heights.sum() * rows.sum(), rows, atol=3)  # 3 rows to a knot


def test_a_tail_is_noted():
    ale = ALE(lambda X: (X["a"] < -2) + 0.01 * X["a"])
    assert words(ale.plot(X, "a")[1]) == ["← more beyond the edge"]
    assert words(ALE(additive).plot(X, "a")[1]) == []


def test_observed_means_have_a_panel_of_their_own():
    y = additive(X) + (X["city"] == "z")
    _, effect, ax = ALE(additive).plot(X, "city", observed=True, y=y)
    expected = y.groupby(X["city"]).mean().to_dict()
    assert at_levels(ax, lines_by_label(ax)["observed"]) == pytest.approx(expected)
    assert "observed" not in lines_by_label(effect)
    assert label_faults(ax.figure) == []


def test_each_data_set_shows_its_distribution_once():
    strip, ax = ALE(additive).plot(X, "a")
    ALE(reversing).plot(X, "a", ax=ax, grid_resolution=5)
    ALE(additive).plot(X[X["a"] > 0], "a", ax=ax)
    first, second = histograms(strip)
    assert first.edges[0] < -1 < 0 < second.edges[0]


def test_every_bar_of_a_histogram_is_drawn():
    sizes = np.r_[np.linspace(3750, 175_000, 300), [250_000] * 300][:, None]
    curve = ALE(lambda X: X[:, 0]).compute(sizes, 0, percentiles=(0, 100))
    strip, ax = curve.plot()
    ((heights, edges, _),) = histograms(strip)
    assert_array_equal(heights > 0, curve.details.margin.heights > 0)
    assert heights.argmax() == len(heights) - 1
    assert edges[-2] < 250_000 <= edges[-1] <= ax.get_xlim()[1]


@pytest.mark.parametrize("levels", [[1, 2, 3, 4], list("wxyz")])
def test_a_later_model_adds_its_levels_and_moves_nothing(levels):
    _, ax = plt.subplots()
    ale = ALE(lambda X: X["v"].map(levels.index).astype(float))
    ale.plot(pd.DataFrame({"v": [levels[at] for at in (0, 1, 3)] * 5}), "v", ax=ax)
    before = ax.lines[0].get_xydata().copy()
    ale.plot(pd.DataFrame({"v": [levels[at] for at in (0, 2, 3)] * 5}), "v", ax=ax)
    first, _, second = ax.lines
    assert_array_equal(first.get_xydata(), before)
    expected = {str(levels[at]): at - 5 / 3 for at in (0, 2, 3)}
    assert at_levels(ax, second) == pytest.approx(expected)


def test_surfaces_share_their_colours_unless_told_not_to():
    surfaces = [ALE(lambda X, k=k: k * X["a"] * X["b"]).compute(X, ["a", "b"]) for k in (1, 0.01)]
    for sharey, ratio in {True: 1, False: 100}.items():
        strong, weak = map(mesh_of, ALEDisplay(surfaces).plot(sharey=sharey).axes_.flat)
        assert strong.norm.vmax / weak.norm.vmax == pytest.approx(ratio)


def test_the_count_of_features_and_the_reason_for_no_band_are_both_given():
    rows = rng.normal(size=(40, 31))
    models = [LinearRegression().fit(rows, slope * rows.sum(axis=1)) for slope in (1, 2)]
    review = ALE.from_folds(models, tied="ignore").explain(rows, interactions=None)
    note = review.plot().figure_.get_supxlabel()
    assert "Top 30 of 31" in note
    assert "no band" in note
