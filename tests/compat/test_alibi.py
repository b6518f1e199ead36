"""The stand-in for alibi's ALE explainer."""

import copy
import json
import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from helpers import DATA, Spy, numbers
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from sklearn.linear_model import LinearRegression, LogisticRegression

from hidimstat_ale.compat.alibi import ALE, Explanation, plot_ale
from hidimstat_ale.compat.alibi._edges import interpolated_quantiles

CASES = json.loads((DATA / "alibi.json").read_text())
ROWS = pd.read_csv(DATA / "data.csv")[:200]
X = np.c_[ROWS[["a", "b", "skewed", "count"]], np.floor(4 * ROWS["u"]), np.full(200, 5.0)]
ARRAYS = ("feature_values", "ale_values", "ale0", "feature_deciles")


def predictor(X):
    first = X[:, 0] * X[:, 1] + X[:, 4] * X[:, 5]
    return np.c_[first, np.sqrt(X[:, 2]) * X[:, 3] + np.sin(X[:, 0]) * X[:, 4]]


def slopes(exp, at):
    return np.diff(exp.ale_values[at], axis=0) / np.diff(exp.feature_values[at])[:, None]


@pytest.mark.parametrize("case", CASES)
def test_reference(case):
    arguments = dict(case["explain"])
    if "grid_points" in arguments:
        arguments["grid_points"] = {int(at): e for at, e in arguments["grid_points"].items()}
    exp = ALE(predictor, **case["init"]).explain(X, **arguments)
    assert exp.constant_value == pytest.approx(case["constant_value"], abs=1e-9)
    for name in ARRAYS:
        for found, expected in zip(exp.data[name], case[name], strict=True):
            assert found.shape == np.shape(expected)
            assert_allclose(found, expected, rtol=0, atol=1e-9)


@given(st.integers(2, 400), st.integers(2, 400))
def test_quantiles_are_numpys_to_the_last_bit(n_rows, count):
    ordered = np.sort(np.random.default_rng(n_rows).normal(size=n_rows).round(2))
    expected = np.percentile(ordered, np.linspace(0, 100, count))
    assert_array_equal(interpolated_quantiles(ordered, count), expected)


@pytest.mark.parametrize("dtype", [float, int])
def test_slope_is_the_linear_coefficient(rng, dtype):
    data = (30 * rng.normal(size=(300, 3))).astype(dtype)
    spy = Spy(LinearRegression().fit(data, data @ [1.5, -2, 0]).predict)
    exp = ALE(spy.predict).explain(data)
    for at, coefficient in enumerate([1.5, -2, 0]):
        assert_allclose(slopes(exp, at), coefficient, atol=1e-9)
    assert exp.feature_names.tolist() == ["f_0", "f_1", "f_2"]
    assert exp.target_names.tolist() == ["c_0"]
    assert spy.rows <= 7 * 300 + 300 // 25  # some rows are predicted again, as a check


def test_one_row_is_moved_like_constant_features():
    exp = ALE(lambda X: X @ [2.0, 3.0]).explain(np.array([[10.0, 0.0]]))
    assert_allclose(exp.feature_values, [[9, 11], [-0.1, 0.1]])
    assert_allclose(np.squeeze(exp.ale_values), [[-2, 2], [-0.3, 0.3]])
    assert exp.constant_value == 20


@pytest.mark.parametrize("n_classes", [2, 3])
def test_slope_is_the_logistic_coefficient(n_classes):
    data, y = load_iris(return_X_y=True)
    model = LogisticRegression(max_iter=500).fit(data, y % n_classes)
    exp = ALE(model.decision_function).explain(data)
    for at in range(4):
        assert exp.ale_values[at].shape[1] == len(model.coef_)
        assert_allclose(slopes(exp, at) - model.coef_[:, at], 0, atol=1e-9)
    assert len(ALE(model.predict_proba).explain(data).target_names) == n_classes


@pytest.mark.parametrize(
    ("given", "expected", "repairs"),
    [
        ([20, 0, 10, 10], [0, 10, 20], []),
        ([5, 20], [0, 5, 20], ["minimum"]),
        ([0, 5], [0, 5, 20], ["maximum"]),
        ([-9, -8, -5, 20], [-5, 20], ["leading"]),
        ([0, 25, 30, 40], [0, 25], ["trailing"]),
        ([0, 5, 5.2, 5.4, 9, 9.5], [0, 5, 9, 20], ["maximum", "inner"]),
    ],
)
def test_repairs_are_logged_once_each(caplog, given, expected, repairs):
    grid_points, features = {0: list(given)}, [0]
    exp = ALE(lambda X: X[:, 0]).explain(np.arange(21).reshape(-1, 1), features, 4, grid_points)
    assert exp.feature_values[0].tolist() == expected
    assert (grid_points, features) == ({0: given}, [0])
    assert all(word in record.message for word, record in zip(repairs, caplog.records, strict=True))


def test_constant_features():
    flat = ALE(predictor, extrapolate_constant=False).explain(X, [5, 4])
    assert flat.feature_values[0].tolist() == [5]
    assert flat.ale_values[0].tolist() == [[0, 0]]
    assert flat.ale_values[1].any()
    assert ALE(predictor, extrapolate_constant=False).explain(X, [5]).ale0[0].shape == (2,)
    zero = ALE(lambda X: X[:, 0], check_feature_resolution=False).explain(np.zeros((20, 1), int))
    assert_allclose(zero.ale_values[0][:, 0], [-0.1, 0.1])


def test_data_frames(make_frame):
    frame = make_frame(ROWS.assign(flag=ROWS["a"] > 0))
    exp = ALE(lambda X: numbers(X, "count") * 2 + numbers(X, "flag")).explain(frame, [3, 7])
    assert exp.feature_names.tolist() == ["count", "flag"]
    assert_allclose(slopes(exp, 0), 2)
    assert_allclose(slopes(exp, 1), 1)


def test_meta_json_and_reset():
    ale = ALE(len, list("abcdef"), ["y", "z"])
    ale.reset_predictor(predictor)
    exp = ale.explain(X, features=[], min_bin_points=np.int64(9))
    assert (exp.name, exp.type, exp.explanations) == ("ALE", ["blackbox"], ["global"])
    assert len(exp.params) == 6
    assert exp.params["min_bin_points"] == 9
    loaded = Explanation.from_json(exp.to_json())
    for other in (loaded, pickle.loads(pickle.dumps(exp)), copy.deepcopy(exp)):
        np.testing.assert_equal((other.meta, other.data), (exp.meta, exp.data))
    assert isinstance(loaded.ale_values[0], np.ndarray)
    for damaged in (exp.to_json()[:-9], "[]", '{"meta": {}, "data": {}}'):
        with pytest.raises(ValueError, match="damaged"):
            Explanation.from_json(damaged)


@pytest.mark.parametrize(
    ("call", "match"),
    [
        (lambda: ALE(predictor).explain(X[:, 0]), "two-dimensional"),
        (lambda: ALE(predictor).explain(X[:0]), "at least 2 rows"),
        (lambda: ALE(predictor).explain(X, [9]), "out of range"),
        (lambda: ALE(predictor).explain(X, min_bin_points=-1), "min_bin_points"),
        (lambda: ALE(predictor).explain(X, grid_points=[1, 2]), "grid_points"),
        (lambda: ALE(predictor).explain(X, grid_points={0: [np.nan]}), "finite"),
        (lambda: ALE(predictor).explain(X + np.inf), "infinite"),
        (lambda: ALE(predictor, ["a"]).explain(X), "feature_names"),
        (lambda: ALE(predictor, target_names=["y"]).explain(X), "target_names"),
        (lambda: ALE(predictor, extrapolate_constant_min=-1), "extrapolate_constant_min"),
        (lambda: ALE(LinearRegression()).explain(X), "model.predict"),
        (lambda: ALE(lambda X: X[:3]).explain(X), "shape"),
        (lambda: ALE(lambda X: X["a"]).explain(ROWS), "'site'.*not numeric"),
    ],
)
def test_bad_input(call, match):
    with pytest.raises((TypeError, ValueError), match=match):
        call()


@pytest.fixture(scope="module")
def exp():
    return ALE(predictor, list("abcdef"), ["y", "$z$"]).explain(X)


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_plot(exp):
    axes = plot_ale(exp, n_cols=4)
    assert axes.shape == (2, 4)
    assert axes[1, 2] is None
    zero, *lines = axes[0, 1].lines
    assert list(zero.get_ydata()) == [0, 0]
    assert_array_equal(np.transpose([line.get_ydata() for line in lines]), exp.ale_values[1])
    assert lines[0].get_marker() == "o"
    ticks = [segment[0, 0] for segment in axes[0, 1].collections[0].get_segments()]
    assert_allclose(ticks, exp.feature_deciles[1][1:])
    assert (axes[0, 1].get_xlabel(), axes[0, 1].get_ylabel()) == ("b", "ALE")
    assert legend_of(axes[0, 0]) == ["y", "$z$"]
    assert axes[0, 1].get_legend() is None


def test_plot_choices_and_style(exp):
    line_kw = {"label": "mine", "lw": 5, "ms": 9}
    axes = plot_ale(exp, ["c", 0], ["$z$"], constant=True, line_kw=line_kw, fig_kw={"figwidth": 11})
    line = axes[0, 0].lines[1]
    assert_allclose(line.get_ydata(), exp.ale_values[2][:, 1] + exp.constant_value)
    assert (line.get_linewidth(), line.get_markersize()) == (5, 9)
    assert legend_of(axes[0, 0]) == ["mine"]
    assert axes[0, 0].figure.get_figwidth() == 11
    assert "label" in line_kw


@pytest.mark.parametrize(("sharey", "ranges"), [("all", 1), ("row", 2), (None, 6)])
def test_plot_sharey(exp, sharey, ranges):
    assert len({ax.get_ylim() for ax in plot_ale(exp, sharey=sharey).flat}) == ranges


def test_plot_in_given_axes(exp):
    figure, canvas = plt.subplots()
    assert {ax.figure for ax in plot_ale(exp, ax=canvas).flat} == {figure}
    _, given = plt.subplots(1, 2)
    for label in ("one", "two"):
        assert plot_ale(exp, [0, 1], [0], ax=given, line_kw={"label": label}).shape == (1, 2)
    assert legend_of(given[0]) == ["one", "two"]
    for options in {"ax": given}, {"features": ["g"]}, {"targets": [2]}, {"sharey": "col"}:
        with pytest.raises(ValueError, match=r"too few|Unknown|sharey"):
            plot_ale(exp, **options)
