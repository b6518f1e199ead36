"""Figures in the user's own Axes, and in code written for scikit-learn or hidimstat."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from figures import legends, texts
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.inspection import PartialDependenceDisplay
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from hidimstat_ale import ALE, ALEDisplay

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(200, 2)), columns=["a", "b"])
MODEL = LinearRegression().fit(X, 100 + 3 * X["a"] - X["b"])


def test_users_labels_and_limits_are_kept():
    _, ax = plt.subplots()
    ax.set(xlabel="Age", ylabel="Euros", ylim=(-1, 1))
    ALE(MODEL).plot(X, "a", ax=ax)
    ALE(MODEL).plot(X, "a", ax=ax)
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.get_ylim()) == ("Age", "Euros", (-1, 1))
    _, ax = plt.subplots()
    ax.set_xlabel("Age")
    ALE(MODEL).plot(X, ["a", "b"], ax=ax)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Age", "b")


@pytest.mark.parametrize("kind", ["average", "both"])
def test_over_partial_dependence_everything_is_in_view(kind):
    theirs = PartialDependenceDisplay.from_estimator(
        MODEL, X, ["a", "b"], kind=kind, subsample=5, grid_resolution=5
    )
    ours = ALEDisplay.from_estimator(MODEL, X, ["a", "b"], ax=theirs.axes_)
    for ax, line in zip(ours.axes_.flat, ours.lines_.flat, strict=True):
        drawn = [each.get_xydata() for each in ax.lines if each.get_transform() == ax.transData]
        assert len(drawn) == (2 if kind == "average" else 7)
        assert all(ax.viewLim.contains(*point) for point in np.concatenate(drawn))
        assert not plt.matplotlib.colors.same_color(line.get_color(), ax.lines[0].get_color())
    assert ours.axes_[0, 0].get_ylabel() == "Partial dependence"
    assert ours.axes_[0, 0].get_ylim() == ours.axes_[0, 1].get_ylim()


@pytest.mark.parametrize("levels", [["x", "y", "z"], [10, 20, 40]])
def test_levels_go_to_scikit_learns_bars(levels):
    frame = X.assign(level=np.resize(np.array(levels, dtype=object), 200)).infer_objects()
    effects = dict(zip(levels, [1, 5, 3], strict=True))
    encoder = make_column_transformer((OneHotEncoder(), ["level"]))
    model = make_pipeline(encoder, LinearRegression()).fit(frame, frame["level"].map(effects))
    frame = frame.astype({"level": object if levels[0] == "x" else float})
    display = PartialDependenceDisplay.from_estimator(
        model, frame, ["level"], categorical_features=["level"]
    )
    ax = display.axes_[0, 0]
    bars = [(bar.get_center()[0], bar.get_height()) for bar in ax.patches]
    ALE(model).plot(frame, "level", ax=ax)
    mean = frame["level"].map(effects).mean()
    assert_allclose(ax.lines[0].get_xydata() + np.array([0, mean]), bars, atol=1e-9)
    assert [label.get_text() for label in ax.get_xticklabels()] == list(map(str, levels))


def test_figure_can_be_pickled():
    figure = ALE(MODEL).plot(X, "a")[1].figure
    assert texts(pickle.loads(pickle.dumps(figure))) == texts(figure)


def test_figures_from_three_threads_are_alike():
    def pixels(_):
        figure = Figure((4, 3))
        ALE(MODEL).plot(X, "a", ax=figure.subplots(), random_state=0)
        return FigureCanvasAgg(figure).print_to_buffer()[0]

    settings = dict(plt.rcParams)
    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(pixels, range(3))) == {pixels(0)}
    assert dict(plt.rcParams) == settings


def test_options_of_scikit_learn():
    points = [-9, 0, 9]
    display = ALEDisplay.from_estimator(
        MODEL, X, ["a", "b"], kind="average", method="brute", custom_values={"a": points}
    )
    assert list(display.effects[0].grid) == list(
        ALE(MODEL).compute(X, "a", grid_points=points).grid
    )
    assert len(display.figure_.axes) == 2
    assert display.bounding_ax_.figure is display.figure_
    assert display.bounding_ax_.bbox.contains(*display.axes_[0, 1].bbox.get_points().mean(axis=0))
    _, (one, *two) = plt.subplots(3)
    assert display.plot(ax=one).bounding_ax_ is one
    assert display.plot(ax=two).bounding_ax_ is None
    with pytest.raises(ValueError, match="engine"):
        ALEDisplay.from_estimator(MODEL, X, ["a"], method="recursion")


def test_panels_match_by_position_where_names_cannot():
    array = X.to_numpy()
    first = ALEDisplay.from_estimator(lambda X: X[:, 0], array, [1, 0], feature_names=["a", "b"])
    second = ALEDisplay.from_estimator(lambda X: 2 * X[:, 0], array, [1, 0], ax=first.axes_)
    assert [ax.get_xlabel() for ax in second.axes_.flat] == ["b", "a"]
    assert_allclose(second.lines_[0, 1].get_ydata(), 2 * first.lines_[0, 1].get_ydata())


def test_outputs_are_named_after_their_columns():
    ale = ALE(lambda X: pd.DataFrame({0.5: X["a"], 2.0: 4 * X["a"]}))
    assert legends(ale.plot(X, "a")[1].figure) == [["0.5", "2.0"]]
    assert ale.plot(X, "a", target=1)[1].get_ylabel() == "Change in prediction (2.0)"


def test_unlike_things_are_named_with_a_warning():
    ale = ALE(LogisticRegression().fit(X, np.where(X["a"] > 0, "yes", "no")))
    _, ax = plt.subplots()
    ale.plot(X, "a", ax=ax, method="decision_function")
    with pytest.warns(UserWarning, match=r"score for yes, and now also on P\(no\)") as caught:
        ale.plot(X, "a", ax=ax, method="predict_proba", target="no")
    assert caught[0].filename == __file__
    assert legends(ax.figure) == [["score for yes", "P(no)"]]
    with pytest.raises(ValueError, match="same link"):
        ale.plot(X, "a", ax=ax, method="predict_proba", link="logit")


def test_warning_through_the_display_points_at_the_user():
    with pytest.warns(UserWarning, match="too coarse") as caught:
        ALEDisplay.from_estimator(lambda X: np.sin(4 * X["a"]), X, ["a"], grid_resolution=3)
    assert caught[0].filename == __file__


def test_two_features_on_one_axes_are_both_named():
    _, ax = plt.subplots()
    ALE(MODEL).plot(X, "a", ax=ax)
    ALE(MODEL).plot(X, "b", ax=ax)
    assert (ax.get_xlabel(), legends(ax.figure)) == ("a / b", [["a", "b"]])
    with pytest.raises(ValueError, match="another ax"):
        ALE(lambda X: X["c"] == "x").plot(X.assign(c=["x", "y"] * 100), "c", ax=ax)


def test_nothing_moves_in_the_users_figure():
    figure, axes = plt.subplots(2, 2)
    before = [ax.get_position().bounds for ax in axes.flat]
    rows = X.assign(c=[f"a rather long name, number {at % 9}" for at in range(200)])
    for ax, name in zip(axes.flat, "abc", strict=False):
        ALE(lambda X: X["a"] + X["c"].str[-1].astype(int)).plot(rows, name, ax=ax)
    figure.canvas.draw()
    assert [ax.get_position().bounds for ax in figure.axes] == before
    assert figure.get_layout_engine() is None


def test_users_own_ticks_stay():
    _, ax = plt.subplots()
    ax.set_xticks([-1, 1], ["young", "old"])
    ALE(MODEL).plot(X, "a", ax=ax)
    assert [label.get_text() for label in ax.get_xticklabels()] == ["young", "old"]


def test_a_surface_drawn_again_replaces_the_first():
    figure, ax = plt.subplots()
    for _ in range(2):
        ALE(lambda X: X["a"] * X["b"]).plot(X, ["a", "b"], ax=ax)
    assert (len(figure.axes), len(ax.collections), len(ax.child_axes)) == (2, 1, 2)
