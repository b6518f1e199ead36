"""Ratios, references, regions, observed means and distributions, read from the artists."""

from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from figures import label_faults, legends, lines_by_label, mesh_of, texts
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from hidimstat_ale import ALE, ALEDisplay
from hidimstat_ale._plot import report_figures
from hidimstat_ale._plot.series import View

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


def test_categorical_pdp_is_drawn_at_its_values():
    ax = ALE(additive).plot(X, "city", pdp=True)[1]
    expected = np.array([5, 3, 1]) - X["city"].map(CITY).mean()
    assert_allclose(lines_by_label(ax)["PDP"].get_ydata(), expected)


def test_log_link_shows_ratios_to_the_reference():
    ale = ALE(lambda X: np.exp(X["a"]) * X["city"].map(CITY))
    ax = ale.plot(X, "city", link="log", reference="x")[1]
    assert (ax.get_yscale(), ax.get_ylabel()) == ("log", "Ratio of prediction")
    assert_allclose(ax.lines[0].get_ydata(), [5, 3, 1])
    assert list(ax.lines[1].get_ydata()) == [1, 1]
    (ring,) = (line for line in ax.lines if line.get_gid() == "reference")
    assert ring.get_xydata().tolist() == [[2, 1]]
    assert {"1", "2", "reference"} <= set(texts(ax))
    assert not ax.child_axes  # a ratio to the reference says nothing of the prediction's level


def test_logit_link_shows_odds_ratios():
    y = np.where(X["a"] + rng.logistic(size=600) > 0, "yes", "no")
    model = LogisticRegression().fit(X[["a"]], y)
    ax = ALE(model).plot(X, "a", link="logit", reference=0)[1]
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
    assert "1" in texts(mesh.colorbar.ax)


@pytest.mark.parametrize("features", [["a", "flag"], ["flag", "a"]])
def test_interaction_shows_across_a_single_bin(features):
    frame = pd.DataFrame({"a": np.repeat(np.linspace(-1, 1, 21), 2), "flag": [-1, 1] * 21})
    options = {"grid_resolution": 1, "percentiles": (0, 100)}
    axes = ALE(lambda X: X["a"] * X["flag"]).plot(frame, features, **options)
    cells = mesh_of(axes[1, 0]).get_array()
    expected = np.outer([-1, 1], np.linspace(-7 / 8, 7 / 8, 8))
    assert_allclose(cells if features[0] == "a" else cells.T, expected, atol=1e-12)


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


@pytest.mark.parametrize("name", ["a", "city"])
def test_groups_of_an_additive_feature_coincide(name):
    by = (X["a"] + X["city"].map(CITY) + 2 * X["income"].rank(pct=True) > 4).to_numpy()
    whole = ALE(additive).plot(X, name)[1].lines[0]
    ax = ALE(additive).plot(X, name, by=by)[1]
    for line in ax.lines[:2]:
        assert_allclose(line.get_ydata(), np.interp(line.get_xdata(), *whole.get_data()))


def test_regions_have_their_rules_and_their_own_slopes():
    curve = ALE(reversing).compute(X, "a", regions=True)
    ax = ALE(reversing).plot(X, "a", regions=True)[1]
    assert legends(ax.figure) == [["all rows", *curve.regions]]
    slopes = [np.polyfit(*lines_by_label(ax)[rule].get_data(), 1)[0] for rule in curve.regions]
    assert_allclose(slopes, [-1, 1], atol=0.05)


def test_display_names_regions_at_their_panel():
    display = ALEDisplay.from_estimator(reversing, X, ["city", "a"], regions=True)
    assert [ax.get_legend() is not None for ax in display.axes_.flat] == [False, True]
    assert legends(display.plot(regions=False).figure_) == []


@pytest.mark.parametrize("name", ["a", "city"])
def test_series_differ_without_colour(name):
    ax = ALE(additive).plot(X, name, by=np.arange(600) % 7, confidence_level=0)[1]
    assert len({(line.get_linestyle(), line.get_marker()) for line in ax.lines[:7]}) == 7


def test_a_tail_is_noted_or_drawn():
    ale = ALE(lambda X: (X["a"] < -2) + 0.01 * X["a"])
    assert words(ale.plot(X, "a")[1]) == ["← more beyond the edge"]
    assert words(ALE(additive).plot(X, "a")[1]) == []
    ax = Figure().subplots()
    report_figures.draw_with_tails(ax, ale.compute(X, "a"), View())
    assert ax.lines[0].get_xdata()[0] == X["a"].min()
    assert words(ax) == []


def test_observed_means_have_a_panel_of_their_own():
    y = additive(X) + (X["city"] == "z")
    _, effect, ax = ALE(additive).plot(X, "city", observed=True, y=y)
    assert [label.get_text() for label in ax.get_xticklabels()] == list("yzx")
    lines = lines_by_label(ax)
    assert_allclose(lines["observed"].get_ydata(), y.groupby(X["city"]).mean()[list("yzx")])
    assert_allclose(
        lines["observed"].get_ydata() - lines["predicted"].get_ydata(), [0, 1, 0], 0, 1e-9
    )
    assert "observed" not in lines_by_label(effect)
    assert label_faults(ax.figure) == []


def test_observed_means_in_the_users_axes_and_in_a_grid():
    options = {"observed": True, "y": additive(X)}
    figure, given = plt.subplots(figsize=(8, 3))
    axes = ALE(additive).plot(X, "a", ax=given, label="one", **options)
    assert ALE(reversing).plot(X, "a", ax=given, label="two", **options).tolist() == figure.axes
    assert axes[0] is given
    assert given.bbox.x1 < axes[1].get_tightbbox().x0
    assert legends(figure)[1] == ["one, observed", "one, predicted", "two, predicted"]
    display = ALEDisplay.from_estimator(additive, X, ["a", "city"], **options)
    assert (display.axes_.shape, len(display.figure_.axes)) == ((1, 2), 4)
    assert len(display.plot(observed=False).figure_.axes) == 2


def test_observed_means_of_each_group():
    y = additive(X) + 1
    ax = ALE(additive).plot(X, "city", by=(X["b"] > 0).to_numpy(), observed=True, y=y)[2]
    expected = additive(X)[X["b"] > 0].groupby(X["city"]).mean()[list("yzx")]
    assert_allclose(lines_by_label(ax)["group = True"].get_ydata(), expected)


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
    heights, edges, _ = strip.patches[0].get_data()
    assert_allclose(np.diff(np.log(edges)), np.log(edges[1] / edges[0]))
    rows, _ = np.histogram(X["income"], edges)
    assert_allclose(heights / heights.sum() * rows.sum(), rows, atol=3)  # 3 rows to a knot


def test_log_histogram_without_knots_keeps_its_areas():
    curve = ALE(lambda X: np.log(X["income"])).compute(X, "income")
    assert report_figures.spans_magnitudes(curve)
    assert not report_figures.spans_magnitudes(ALE(additive).compute(X, "a"))
    margin = replace(curve.details.margin, knots=None)
    ax = Figure().subplots()
    curve = replace(curve, details=replace(curve.details, margin=margin))
    report_figures.draw_layers(ax, [(None, curve)], View(log_x=True))
    heights, edges, _ = ax.patches[0].get_data()
    areas = heights * np.diff(np.log(edges))
    assert areas[0] / areas[1] == pytest.approx(margin.heights[0] / margin.heights[1])


@pytest.mark.parametrize("name", ["a", "city"])
def test_each_data_set_shows_its_distribution_once(name):
    other = X[(X["a"] > 0) & (X["city"] != "z")]
    _, ax = plt.subplots()
    for model, rows in [(additive, X), (reversing, X), (additive, other)]:
        ALE(model).plot(rows, name, ax=ax)
    first, second = (patch.get_data() for patch in ax.patches)
    if name == "a":
        assert first.edges[0] < -1 < 0 < second.edges[0]
    else:
        shares = [
            X["city"].value_counts(normalize=True),
            other["city"].value_counts(normalize=True),
        ]
        assert second.values[2] == 0  # z
        assert second.values[0] / first.values[0] == pytest.approx(shares[1]["y"] / shares[0]["y"])


def test_a_later_models_level_takes_its_place_in_the_order():
    _, ax = plt.subplots()
    for values in ([1, 2, 4], [1, 3, 4]):
        ALE(lambda X: X[:, 0]).plot(np.array(values * 5)[:, None], 0, ax=ax)
    assert [label.get_text() for label in ax.get_xticklabels()] == list("1234")
    first, _, second = ax.lines
    assert (list(first.get_xdata()), list(second.get_xdata())) == ([0, 1, 3], [0, 2, 3])
