"""What the figures show, read from their artists."""

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from figures import at_levels, histograms, legends, mesh_of, texts
from helpers import correlated, product
from matplotlib.collections import PolyCollection
from matplotlib.colors import CenteredNorm
from matplotlib.text import Text
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression

from hidimstat_ale import ALE, ALEDisplay

rng = np.random.default_rng(0)
X = pd.DataFrame(correlated(rng, 600, 0.9), columns=["a", "b"])
X["city"] = rng.choice(["x", "y", "z"], 600)
X["size"] = pd.Categorical(rng.choice(["S", "M", "L"], 600), ["S", "M", "L"], ordered=True)
X["holed"] = (X["a"] + np.sin(np.arange(600)) / 3).where(rng.random(600) > 0.1)
X["day"] = pd.date_range("2021-01-01", periods=600, tz="Asia/Tokyo")


def model(X):
    city = X["city"].map({"x": 1, "y": 5, "z": 3})
    return 10 + X["a"] * X["b"] + city + X["size"].cat.codes + X["holed"].fillna(9)


def test_continuous():
    settings = dict(mpl.rcParams)
    strip, ax = ALE(model).plot(X, "a", random_state=0, c="red", lw=4)
    curve = ALE(model).compute(X, "a", random_state=0)
    line, zero = ax.lines
    assert_array_equal(line.get_xydata(), np.c_[curve.grid, curve.values])
    assert (line.get_color(), line.get_linewidth()) == ("red", 4)
    assert list(zero.get_ydata()) == [0, 0]
    (band,) = (each for each in ax.collections if isinstance(each, PolyCollection))
    assert band.get_paths()[0].vertices[:, 1].max() == curve.upper.max()
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("a", "Change in prediction")
    assert strip.patches
    ax.figure.canvas.draw()
    assert_allclose(ax.child_axes[-1].get_ylim(), ax.get_ylim() + curve.mean_prediction)
    assert dict(mpl.rcParams) == settings


@pytest.mark.parametrize(
    ("method", "label"),
    [("predict", "share predicted yes"), ("predict_proba", "P(yes)"), ("auto", "P(yes)")],
)
def test_label_names_the_response(method, label):
    fitted = LogisticRegression().fit(X[["a"]], np.where(X["a"] > 0, "yes", "no"))
    assert ALE(fitted).plot(X, "a", method=method)[1].get_ylabel() == f"Change in {label}"


def test_several_outputs():
    ale = ALE(LogisticRegression().fit(X[["a", "b"]], X["city"]))
    _, ax = ale.plot(X, "a", method="predict_proba")
    assert legends(ax.figure) == [["x", "y", "z"]]
    assert not any(text.startswith("Mean") for text in texts(ax))
    axes = ale.plot(X, ["a", "b"], method="predict_proba")
    assert all(mesh_of(each) for each in axes[1, ::2])
    with pytest.raises(ValueError, match="target="):
        ale.plot(X, ["a", "b"], ax=ax)


def test_missing_values_are_a_labelled_point():
    _, ax = ALE(model).plot(X, "holed")
    assert f"missing\n{X['holed'].isna().sum()}" in texts(ax)
    (point,) = (line for zone in ax.child_axes for line in zone.lines if line.get_marker() == "o")
    assert_allclose(point.get_ydata(), ALE(model).compute(X, "holed").missing_effect)
    assert ax.get_ylim()[1] > point.get_ydata()[0]
    assert point.axes.bbox.x0 > ax.bbox.x1


def test_dates_get_a_date_axis():
    ax = ALE(model).plot(X, "day")[1]
    assert "2022" in texts(ax)
    assert 500 < np.ptp(ax.get_xlim()) < 650


@pytest.mark.parametrize(
    ("name", "effects", "joint"),
    [("city", {"x": 1, "y": 5, "z": 3}, "None"), ("size", {"S": 0, "M": 1, "L": 2}, "-")],
)
def test_categorical(name, effects, joint):
    strip, ax = ALE(model).plot(X, name)
    mean = X[name].map(effects).astype(float).mean()
    drawn = at_levels(ax, ax.lines[0])
    assert drawn == pytest.approx({level: effect - mean for level, effect in effects.items()})
    assert ax.lines[0].get_linestyle() == joint
    counts = [str((X[name] == level).sum()) for level in drawn]
    assert [text.get_text() for text in strip.texts] == [*counts, "rows"]


def test_surface():
    axes = ALE(model).plot(X, ["a", "b"])
    surface, mesh = ALE(model).compute(X, ["a", "b"]), mesh_of(axes[1, 0])
    assert_array_equal(mesh.get_coordinates()[0, :, 0], surface.grids[0])
    assert_array_equal(mesh.get_coordinates()[:, 0, 1], surface.grids[1])
    assert_array_equal(mesh.get_array().mask, surface.empty.T)
    assert mesh.get_array()[1, 2] == pytest.approx(surface.values[2:4, 1:3].mean())
    assert mesh.norm.vmin == -mesh.norm.vmax
    assert mesh.cmap.name == "viridis"
    assert mpl.colormaps["viridis"].get_bad()[3] == 0 < mesh.cmap.get_bad()[3]
    assert axes[0, 0].patches
    assert axes[1, 1].patches
    assert "Interaction effect on prediction" in mesh.colorbar.ax.get_ylabel()
    assert "no interaction" not in texts(axes[1, 0])
    assert mesh_of(ALE(model).plot(X, ["a", "b"], vmax=77)[1, 0]).norm.vmax == 77
    assert mesh_of(ALE(model).plot(X, ["a", "b"], norm=CenteredNorm(3))[1, 0]).norm.vcenter == 3


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_additive_surface_is_flat(dtype):
    ax = ALE(lambda X: np.exp(X.astype(dtype)).sum(axis=1)).plot(X[["a", "b"]].to_numpy(), (0, 1))[
        1, 0
    ]
    assert "no interaction" in texts(ax)
    assert not mesh_of(ax).get_array().any()


@pytest.mark.parametrize("name", ["a", "city"])
def test_unused_feature_is_flat_on_the_scale_of_the_predictions(name):
    ax = ALE(lambda X: 2e5 + X["b"] / 3).plot(X, name)[1]
    assert_allclose(ax.get_ylim(), [-1e4, 1e4], rtol=1e-3)
    ALE(model).plot(X, name, ax=ax)
    assert np.ptp(ax.get_ylim()) < 10


def test_unused_feature_leaves_a_shared_axis_alone():
    _, (left, right) = plt.subplots(1, 2, sharey=True)
    ale = ALE(lambda X: 2e5 + X["b"] / 3)
    ale.plot(X, "b", ax=left)
    ale.plot(X, "a", ax=right)
    assert 1 < np.ptp(right.get_ylim()) < 2
    assert not any("e5" in text for text in texts(left.child_axes[-1]))


def test_axes_on_a_log_scale():
    _, ax = plt.subplots()
    ax.set_yscale("log")
    ALE(model).plot(X, "a", ax=ax)
    assert ax.get_yscale() == "log"
    assert "Mean prediction + change" in texts(ax.child_axes[-1])


def test_whole_numbers_get_whole_ticks_and_a_bar_each():
    years = np.tile(np.arange(2001, 2013), 50)[:, None]
    strip, ax = ALE(lambda X: X[:, 0]).plot(years, 0, percentiles=(0, 100))
    ((heights, edges, _),) = histograms(strip)
    assert_allclose(((edges[:-1] + edges[1:]) / 2)[heights > 0][1:-1], range(2002, 2012))
    ax = ALE(lambda X: X[:, 0]).plot(years, 0, percentiles=(40, 70))[1]
    assert not (ax.get_xticks() % 1).any()


def test_display_suggests_its_own_options():
    with pytest.raises(TypeError, match="Did you mean 'label'"):
        ALEDisplay.from_estimator(model, X, ["a"], labels="one")


def test_tiny_interaction_is_not_flat():
    ax = ALE(lambda X: 1e-12 * product(X)).plot(X[["a", "b"]].to_numpy(), (0, 1))[1, 0]
    assert "no interaction" not in texts(ax)


@pytest.mark.parametrize("name", ["a", "city"])
def test_overlay_in_the_users_axes(name):
    figure, ax = plt.subplots()
    assert ALE(model).plot(X, name, ax=ax, label="up").tolist() == [ax]
    ALE(lambda X: -model(X)).plot(X, name, ax=ax, label="down")
    assert (plt.get_fignums(), figure.axes) == ([figure.number], [ax])
    up, _, down = ax.lines
    assert_allclose(down.get_xydata(), up.get_xydata() * [1, -1])
    assert up.get_color() != down.get_color()
    assert legends(figure) == [["up", "down"]]
    # One axis in the prediction's units cannot serve two models.
    assert not any(text.startswith("Mean") for text in texts(ax))
    ax.clear()
    ALE(model).plot(X, "size", ax=ax)
    assert ax.get_xlabel() == "size"


@pytest.mark.parametrize("name", ["$a_b$", r"$\frac{$", "_x", "<b>", "Ωμέγα возраст"])
def test_names_are_text(name):
    frame = pd.DataFrame({name: [name, "other"] * 20, "x": np.arange(40.0)})
    ale = ALE(LogisticRegression().fit(frame[["x"]], frame[name]))
    figures = [ale.plot(frame, "x", method="auto", target=[name, "other"])[1].figure]
    ale = ALE(lambda X: X["x"] * (X[name] == name))
    figures += [ale.plot(frame, keys).flat[0].figure for keys in (name, [name, "x"])]
    figures.append(ale.explain(frame).plot_importance().figure)
    for figure in figures:
        figure.canvas.draw()
        shown = [text for text in figure.findobj(Text) if text.get_text() == name]
        assert shown
        assert not any(text.get_parse_math() for text in shown if text.get_visible())


def test_pdp_and_groups():
    _, ax = ALE(model).plot(X, "a", pdp=True)
    assert_allclose(ax.lines[1].get_ydata(), ALE(model).compute(X, "a", pdp=True).pdp[:, 0])
    assert legends(ax.figure) == [["ALE", "PDP"]]
    _, ax = ALE(model).plot(X, "a", by=X["a"].to_numpy() > 0)
    assert legends(ax.figure) == [["group = False", "group = True"]]
    assert ax.lines[0].get_xdata().max() < 0.3 < ax.lines[1].get_xdata().max()


def test_seaborn_gets_the_users_keywords():
    ax = ALE(model).plot(X, "a", pdp=True, dashes=False, drawstyle="steps", legend=False)[1]
    assert (ax.lines[0].get_drawstyle(), legends(ax.figure)) == ("steps", [])


def test_error_leaves_no_figure():
    with pytest.raises(ValueError, match="color"):
        ALE(model).plot(X, "a", color="reddish")
    with pytest.raises(TypeError, match="ax must be"):
        ALE(model).plot(X, "a", ax=[1, 2])
    assert not plt.get_fignums()


def test_display_grid():
    display = ALEDisplay.from_estimator(model, X, ["a", "city", ("a", "b"), "holed"], pdp=True)
    assert display.axes_.shape == display.lines_.shape == (2, 3)
    assert display.axes_[1, 1] is display.lines_[0, 2] is None
    assert len({display.axes_.flat[at].get_ylim() for at in (0, 1, 3)}) == 1
    assert mesh_of(display.axes_[0, 2]).cmap.name == "RdBu_r"
    assert legends(display.figure_) == [["ALE", "PDP"]]
    first = display.figure_
    assert display.plot(n_cols=2, line_kw={"color": "k"}) is display
    assert display.figure_ is not first
    assert display.lines_[0, 0].get_color() == "k"


def test_display_in_the_users_axes():
    figure, canvas = plt.subplots()
    display = ALEDisplay.from_estimator(model, X, ["a", "b"], ax=canvas)
    assert (display.figure_, display.axes_.shape) == (figure, (1, 2))
    with pytest.raises(ValueError, match=r"ax=display\.axes_"):
        display.plot(ax=canvas)
    _, given = plt.subplots(2)
    assert display.plot(ax=given).axes_.tolist() == given.tolist()
    with pytest.raises(ValueError, match="too few"):
        display.plot(ax=given[:1])


def test_models_are_overlaid_by_feature():
    one = ALE(lambda X: 2 * X["a"] + X["b"]).explain(X, ["b", "a"]).plot(label="one")
    other = ALE(lambda X: X["a"] + 5 * X["b"]).explain(X, ["b", "a"])
    two = other.plot(ax=one.axes_, label="two")
    assert [ax.get_xlabel() for ax in two.axes_.flat] == ["a", "b"]
    assert_allclose(two.lines_[0, 1].get_ydata(), 5 * one.lines_[0, 1].get_ydata())
    assert legends(one.figure_) == [["one", "two"]]
    with pytest.raises(ValueError, match="no panel for 'city'"):
        ALEDisplay.from_estimator(model, X, ["city"], ax=one.axes_)


@pytest.mark.parametrize("chosen", [["n"], [0], [True, False]])
def test_display_takes_categorical_features(chosen):
    frame = pd.DataFrame({"n": np.arange(60) % 12, "m": np.arange(60)})
    display = ALEDisplay.from_estimator(
        lambda X: X["n"], frame, ["n", "m"], categorical_features=chosen
    )
    assert [effect.kind for effect in display.effects] == ["categorical", "continuous"]
    with pytest.raises(TypeError, match="Did you mean 'n_jobs'"):
        ALEDisplay.from_estimator(model, X, ["a"], njobs=2)


def test_importance_bars():
    explanation = ALE(model).explain(X)
    ax = explanation.plot_importance()
    assert [label.get_text() for label in ax.get_yticklabels()] == list(explanation)
    widths = [bar.get_width() for bar in ax.patches]
    assert_allclose(widths, explanation.importance()["importance"], atol=1e-12)


@pytest.mark.parametrize("name", ["number", "level"])
def test_group_with_no_rows_in_view(name):
    number = np.r_[np.repeat(np.arange(30.0), 20), 1000:1005]
    frame = pd.DataFrame({"number": number, "level": number.astype(str)})
    ale = ALE(
        lambda X: X["number"] + X["level"].astype(float).where(lambda v: v < 99, 14.4),
        tied="ignore",
    )
    ax = ale.plot(frame, name, by=number >= 1000)[1]
    assert legends(ax.figure)[0][0] == "group = False"
    assert np.abs(ax.viewLim.extents).max() < 50
