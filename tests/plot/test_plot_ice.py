"""ICE lines, and calls written for scikit-learn's PartialDependenceDisplay."""

from copy import deepcopy

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from figures import legends, lines_by_label, texts
from numpy.testing import assert_allclose
from sklearn.inspection import PartialDependenceDisplay, partial_dependence
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from hidimstat_ale import ALE, ALEDisplay

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 60), columns=["a", "b"])
MODEL = make_pipeline(PolynomialFeatures(), LinearRegression())
MODEL.fit(X, 100 + X["a"] * (1 + X["b"]))


def thin_lines(ax):
    thin = [line for line in ax.lines if line.get_linewidth() == 0.5]
    return [line for line in thin if line.get_linestyle() != "None"]


@pytest.mark.parametrize("centered", [False, True])
def test_lines_are_those_of_scikit_learn(centered):
    display = ALEDisplay.from_estimator(MODEL, X, ["a"], kind="both", centered=centered)
    ax, grid = display.axes_[0, 0], display.effects[0].grid
    rows = X.assign(a=np.resize(grid, len(X)))  # so that its grid is ours
    theirs = partial_dependence(MODEL, rows, ["a"], kind="both")
    assert_allclose(theirs["grid_values"][0], grid)
    lines = theirs["individual"][0]
    starts = lines[:, 0] * centered
    drawn = np.array([np.interp(grid, *line.get_data()) for line in thin_lines(ax)])
    assert_allclose(np.sort(drawn, axis=0), np.sort(lines - starts[:, None], axis=0), atol=1e-9)
    pdp = lines_by_label(ax)["PDP"].get_ydata()
    assert_allclose(pdp, theirs["average"][0] - starts.mean(), atol=1e-9)
    assert (display.lines_[0, 0].get_ydata()[0] == 0) == centered

    (dots,) = [line for line in ax.lines if line.get_marker() == "o"]
    own = np.column_stack([X["a"], MODEL.predict(X) - starts])[X["a"].between(*grid[[0, -1]])]
    assert_allclose(np.sort(dots.get_xydata(), axis=0), np.sort(own, axis=0), atol=1e-9)


def test_a_list_of_kinds_with_styles():
    display = ALEDisplay.from_estimator(
        MODEL,
        X,
        ["a", "b", "a", ("a", "b")],
        kind=["both", "individual", "average", "both"],
        subsample=0.1,
        ice_lines_kw={"c": "red"},
        pd_line_kw={"lw": 4, "label": "mean"},
        contour_kw={"cmap": "PuOr"},
        verbose=0,
    )
    both, individual, average = display.axes_[0]
    assert [len(thin_lines(ax)) for ax in (both, individual, average)] == [6, 6, 0]
    assert {line.get_color() for line in thin_lines(both)} == {"red"}
    assert lines_by_label(both)["mean"].get_linewidth() == 4
    assert "mean" not in lines_by_label(individual)
    assert legends(display.figure_) == [["ALE", "mean", "ICE (dot: the row's own value)"]]
    assert display.effects[0].counts.sum() > 50  # subsample took no rows from the curve


def test_a_curve_lies_over_partial_dependence():
    model = LinearRegression().fit(X, 100 + 3 * X["a"])
    theirs = PartialDependenceDisplay.from_estimator(model, X, ["a"], grid_resolution=3)
    ours = ALEDisplay.from_estimator(model, X, ["a"], ax=theirs.axes_, prediction_level=True)
    at, values = ours.lines_[0, 0].get_data()
    assert_allclose(values, 100 + 3 * at)
    assert ours.axes_[0, 0].get_ylim()[0] > 90


def never_called(X):
    raise AssertionError("The model was asked.")


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"kind": "ice"}, "individual"),
        ({"kind": ["both"]}, "1 kinds for 2 features"),
        ({"kind": "both", "subsample": 1.5}, "number of ICE lines"),
        ({"ice_lines_kw": {"colour": "red"}}, "'colour'"),
        ({"line_kw": {"title": "A"}}, "set_title"),
        ({"figsize": 5}, "width, height"),
        ({"p_values": True}, "refit"),
    ],
)
def test_bad_options_are_refused_before_the_work(options, advice):
    with pytest.raises((TypeError, ValueError), match=advice):
        ALEDisplay.from_estimator(never_called, X, ["a", "b"], **options)


def test_ice_lines_of_levels():
    rows = X.assign(kind=np.resize(["x", "y", "z"], len(X)))
    ale = ALE(lambda X: X["b"] * X["kind"].map({"x": 1, "y": 2, "z": 5}).astype(float))
    ax = ale.plot(rows, "kind", pdp="ice")[1]
    factors = [{"x": 1, "y": 2, "z": 5}[label.get_text()] for label in ax.get_xticklabels()]
    drawn = np.array([line.get_ydata() for line in thin_lines(ax)])
    assert_allclose(np.sort(drawn, axis=0), np.outer(np.sort(X["b"]), factors))


def test_each_line_passes_through_its_dot():
    ax = ALE(lambda X: np.sin(2 * X["a"]) + X["b"]).plot(X, "a", pdp="ice")[1]
    (dots,) = [line for line in ax.lines if line.get_marker() == "o"]
    corners = {tuple(point) for line in thin_lines(ax) for point in line.get_xydata()}
    assert set(map(tuple, dots.get_xydata())) <= corners


def test_limits_and_levels_of_scikit_learn():
    display = ALEDisplay.from_estimator(MODEL, X, ["a", ("a", "b")], contour_kw={"levels": 4})
    assert display.axes_[0, 1].collections[0].cmap.N == 5
    display.plot(pdp_lim={1: (90, 110)}, heatmap_kw={"cmap": "PuOr"})
    assert display.axes_[0, 0].get_ylim() == (90, 110)
    assert 90 < display.lines_[0, 0].get_ydata().min() < 110
    assert display.axes_[0, 1].collections[0].cmap.name == "PuOr"
    for refused in ({"pdp_lim": {2: (90, 110)}}, {"contour_kw": {"levels": [90, 110]}}):
        with pytest.raises(ValueError, match="interaction alone"):
            display.plot(**refused)


def test_a_display_takes_earlier_grids_and_warns_of_coarse_ones():
    earlier = ALE(MODEL).explain(X, ["a"], grid_resolution=3, confidence_level=0)
    display = ALEDisplay.from_estimator(MODEL, X, ["a"], grid_points=earlier)
    assert_allclose(display.effects[0].grid, earlier["a"].grid)
    dense = pd.DataFrame({"a": np.linspace(-2, 2, 1000)})
    with pytest.warns(UserWarning, match="too coarse"):
        ALEDisplay.from_estimator(lambda X: np.sin(40 * X["a"]), dense, ["a"], grid_resolution=3)


def test_a_surface_says_why_folds_give_no_band():
    surface = ALE.from_folds([MODEL, deepcopy(MODEL)]).compute(X, ["a", "b"])
    for figure in (surface.plot()[0, 0].figure, ALEDisplay(surface).plot().figure_):
        assert figure.get_supxlabel().startswith("no band")
    _, axes = plt.subplots(2)
    for ax in axes:
        surface.plot(ax=ax)
    assert sum("no band" in words for words in texts(axes[0].figure)) == 1


def test_each_line_is_zero_at_the_reference():
    ax = ALE(MODEL).plot(X, "a", pdp="ice", reference=0)[1]
    assert_allclose([np.interp(0, *line.get_data()) for line in thin_lines(ax)], 0, atol=1e-9)


def test_a_curve_is_headed_by_its_p_value():
    curve = ALE(MODEL).compute(X, "a", y=MODEL.predict(X), uncertainty="refit", n_bootstraps=20)
    assert curve.plot(p_values=True)[1].get_title("right") == "p ≤ 0.048"
