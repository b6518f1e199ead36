"""The review of a whole model, groups, dummy columns and partial dependence."""

import itertools

import numpy as np
import pandas as pd
import pytest
from helpers import WHOLE, Spy, correlated, product
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.inspection import partial_dependence
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVR

from hidimstat_ale import ALE


def vignette(X):
    """Example 2 of the ALEPlot vignette."""
    x1, x2, x3 = X["x1"], X["x2"], X["x3"]
    mains = 4 * x1 + 3.87 * x2**2 + 2.97 / (1 + np.exp(5 - 10 * x3))
    return mains + 13.86 * (x1 - 0.5) * (x2 - 0.5)


def test_vignette(rng):
    X = pd.DataFrame(rng.random((50_000, 4)), columns=["x1", "x2", "x3", "x4"])
    explanation = ALE(vignette).explain(X)
    importance = explanation.importance()
    assert importance["importance"].is_monotonic_decreasing
    assert_allclose(importance["importance"], [1.155, 1.155, 1.155, 0], atol=0.02)
    top, *others = explanation.interactions().itertuples(index=False)
    assert (top.feature_1, top.feature_2) == ("x1", "x2")
    assert top.strength == pytest.approx(1.155, abs=0.02)
    assert_allclose([pair.strength for pair in others], np.zeros(5), atol=1e-12)
    assert_allclose(explanation.r2_main, [0.75], atol=0.01)
    assert_allclose(explanation.r2_pairs, [1], atol=0.001)


def test_features_share_the_plain_predictions(rng):
    X, spy = rng.normal(size=(300, 8)), Spy(product)
    explanation = ALE(spy).explain(X, interactions=None)
    assert spy.rows <= (2 * 8 + 1) * 300
    assert explanation.interactions().empty
    assert len(ALE(spy).explain(X).interactions()) == 15


def test_alone_or_with_others(rng):
    X, ale = rng.normal(size=(300, 3)), ALE(lambda X: np.sin(X.prod(axis=1)))
    explanation = ale.explain(X, random_state=4, pdp=True, interactions=[(0, 1), (1, 0)])
    alone = ale.compute(X, 1, random_state=4, pdp=True)
    pd.testing.assert_frame_equal(explanation["X1"].to_frame(), alone.to_frame(), check_exact=True)
    assert len(explanation.interactions()) == 1
    for pair in ("X0", "X1"), ("X1", "X0"):
        alone = ale.compute(X, pair, random_state=4)
        pd.testing.assert_frame_equal(explanation[pair].to_frame(), alone.to_frame())
    assert len(explanation.to_frame()) == sum(len(explanation[name].grid) for name in explanation)
    assert ("X0", "X2") not in explanation
    with pytest.raises(KeyError, match="Did you mean 'X1'"):
        explanation["x1"]


def test_what_cannot_be_explained_is_skipped(rng):
    x = rng.normal(size=50)
    X = pd.DataFrame({"x": x, "same": 1, "void": None, "id": list(map(str, range(50)))})
    X = X.assign(wild=np.r_[np.inf, x[1:]], lists=[[1]] * 50)
    X = X.assign(early=X["x"].where(X.index < 25), late=X["x"].where(X.index >= 25))
    ale = ALE(lambda X: X["x"], tied="ignore")
    explanation = ale.explain(X)
    assert list(explanation) == ["x", "early", "late"]
    causes = {"same": "constant", "void": "missing", "id": "identifier", "wild": "infinite"}
    causes |= {"lists": "levels", "early × late": "both features"}
    assert explanation.skipped.keys() == causes.keys()
    assert all(cause in explanation.skipped[name] for name, cause in causes.items())
    with pytest.raises(ValueError, match="constant"):
        ale.explain(X, ["x", "same"])
    with pytest.raises(ValueError, match="no features to explain"):
        ale.explain(X[["same"]])
    with pytest.raises(ValueError, match="list of pairs"):
        ale.explain(X, interactions=("x", "early"))


def test_classifier_is_explained_by_its_probability(rng):
    X = rng.normal(size=(200, 2))
    ale = ALE(LogisticRegression().fit(X, X[:, 0] > 0))
    assert_array_equal(
        ale.explain(X)["X0"].values, ale.compute(X, 0, method="predict_proba").values
    )


def test_constant_model_has_nothing_left_to_explain(rng):
    explanation = ALE(lambda X: np.full(len(X), 0.1)).explain(rng.normal(size=(30, 2)))
    assert explanation.r2_main.tolist() == [1]


@pytest.mark.parametrize("feature", [0, 2])
@pytest.mark.parametrize("weighted", [False, True])
def test_pdp_is_scikit_learns_up_to_a_shift(rng, feature, weighted):
    X = np.c_[correlated(rng, 200, 0.8), rng.integers(0, 3, 200)]
    weights = rng.uniform(0.5, 2, 200) if weighted else None
    model = SVR().fit(X, X.prod(axis=1))
    # With more grid points than distinct values, scikit-learn uses every value.
    brute = partial_dependence(
        model, X, [feature], method="brute", grid_resolution=300, sample_weight=weights
    )
    curve = ALE(model).compute(X, feature, pdp=True, sample_weight=weights, batch_size=333)
    expected = brute["average"][0][np.searchsorted(brute["grid_values"][0], curve.grid)]
    assert_allclose(np.diff(curve.pdp[:, 0]), np.diff(expected), atol=1e-12)


def test_pdp_of_an_additive_model_is_its_ale(rng):
    spy = Spy(lambda X: np.exp(X[:, 0]) + X[:, 1] ** 2)
    X = correlated(rng, 3000, 0.9)
    curve = ALE(spy).compute(X, 0, pdp=True)
    assert_allclose(curve.pdp, curve.values, atol=1e-12)
    asked_again = 64  # to check that rows are predicted by themselves
    assert spy.rows <= 3 * 3000 + 1000 * len(curve.grid) + asked_again


def test_pdp_gap(rng):
    X = correlated(rng, 800, 0.9)
    explanation = ALE(product).explain(X, [0], pdp=True)
    curve = explanation["X0"]
    inside = X[(X[:, 0] >= curve.grid[0]) & (X[:, 0] <= curve.grid[-1]), 0]
    gaps = np.interp(inside, curve.grid, (curve.values - curve.pdp)[:, 0])
    assert_allclose(gaps.mean(), 0, atol=1e-12)
    assert_allclose(explanation.importance()["pdp_gap"], np.sqrt(np.mean(gaps**2)))


@pytest.fixture
def grouped(rng):
    group = rng.choice(np.array(["big", "small", None]), 600, p=[0.85, 0.05, 0.1])
    return pd.DataFrame({"x": rng.normal(size=600) + (group == "small"), "g": group})


@pytest.mark.parametrize(
    "effect", [lambda x, g: x * np.where(g == "big", 1, -3), lambda x, g: np.exp(x) + (g == "big")]
)
def test_groups_are_exact_even_where_they_have_no_rows(grouped, effect):
    plain, spy = (Spy(lambda X: effect(X["x"], X["g"])) for _ in range(2))
    whole = ALE(plain).compute(grouped, "x", grid_resolution=40)
    curve = ALE(spy).compute(grouped, "x", by="g", grid_resolution=40)
    assert spy.rows == plain.rows
    assert_allclose(curve.values, whole.values, atol=1e-12)
    assert list(curve.groups) == ["big", "small", None]
    assert not curve.groups["small"].counts.all()
    for key, group in curve.groups.items():
        x = grouped["x"][grouped["g"].isna() if key is None else grouped["g"] == key]
        expected = effect(curve.grid, key) - effect(x, key).mean()
        assert_allclose(group.values[:, 0], expected, atol=1e-9)
        assert_allclose(group.mean_prediction, effect(x, key).mean())
        assert (group.upper > group.lower).all()
    assert len(curve.to_frame()) == 3 * len(curve.grid)


def test_group_is_the_curve_of_its_own_rows(rng):
    X, labels = correlated(rng, 900, 0.5), rng.random(900) < 0.5
    curve = ALE(product).compute(X, 0, by=labels, grid_resolution=6, **WHOLE)
    own = ALE(product).compute(X[labels], 0, grid_points=curve.grid)
    assert_allclose(curve.groups[True].values, own.values)


def test_explain_by_a_feature(grouped):
    explanation = ALE(lambda X: X["x"] * (X["g"] == "big")).explain(grouped, by="g")
    assert explanation["g"].groups is None
    assert explanation["x"].groups["small"].importance == 0


@pytest.mark.parametrize("drop_first", [False, True])
def test_dummies_equal_the_column_they_encode(rng, make_frame, drop_first):
    colour = rng.choice(["blue", "green", "red"], 300)
    X = pd.DataFrame(
        {"x": rng.normal(size=300) + (colour == "blue") - (colour == "red"), "c": colour}
    )
    dummies = pd.get_dummies(X, drop_first=drop_first)

    def encoded(X):
        x, green, red = (np.asarray(X[name]) for name in ("x", "c_green", "c_red"))
        assert not (green & red).any()
        return x * (2 * green - 1.0 * red)

    expected = ALE(lambda X: X["x"] * X["c"].map({"blue": 0, "green": 2, "red": -1})).explain(X)
    ale = ALE(encoded, one_hot={"c": list(dummies.columns[1:])})
    explanation = ale.explain(make_frame(dummies))
    pd.testing.assert_frame_equal(explanation.importance(), expected.importance())
    pd.testing.assert_frame_equal(explanation.interactions(), expected.interactions())
    first = "(baseline)" if drop_first else "c_blue"
    assert set(explanation["c"].grid) == {first, "c_green", "c_red"}


@pytest.mark.parametrize(
    ("one_hot", "feature", "match"),
    [
        ({"c": ["a", "b"]}, "c", "more than one 1"),
        ({"c": ["a", "x"]}, "c", "other than 0 and 1"),
        ({"c": ["a", "nope"]}, "c", "Unknown feature 'nope'"),
        ({"c": ["a"], "d": ["a"]}, "c", "twice"),
        ({"x": ["a"]}, "x", "duplicate"),
    ],
)
def test_bad_dummies(one_hot, feature, match):
    X = pd.DataFrame({"a": [1, 0, 1], "b": [0, 1, 1], "x": [2, 3, 4]})
    with pytest.raises(ValueError, match=match):
        ALE(lambda X: X["x"], one_hot=one_hot).compute(X, feature)


def test_pdp_leaves_the_true_effect_where_ale_stays(rng):
    X = correlated(rng, 2000, 0.95)
    model = SVR(C=10).fit(X, X[:, 0] + X[:, 1] ** 2 + rng.normal(0, 0.1, 2000))
    curve = ALE(model).compute(X, 0, pdp=True)
    truth = curve.grid - X[:, 0].mean()
    assert np.abs(curve.values[:, 0] - truth).max() < 0.1
    assert np.abs(curve.pdp[:, 0] - truth).max() > 0.5


def test_a_column_that_the_model_drops_is_skipped_and_not_called_unused(rng):
    X = pd.DataFrame({"year": rng.integers(3, size=200), "x": rng.normal(size=200)})
    X["late"] = X["year"] == 2
    columns = make_column_transformer(("passthrough", ["x", "late"]))
    review = ALE(make_pipeline(columns, LinearRegression()).fit(X, X["x"] + X["late"])).explain(X)
    assert set(review) == {"x", "late"}
    assert list(review.skipped) == ["year"]
    assert_allclose(review["year"].values, 0, atol=1e-12)
    assert "unused" not in set(review.findings()["kind"])


def test_an_outage_in_any_call_reaches_the_user_also_with_ties(rng):
    X = pd.DataFrame({"age": rng.integers(20, 60, 300), "other": rng.normal(size=300)})
    X["age2"] = X["age"] ** 2

    def explain(failing_call):
        calls = itertools.count()

        def model(X):
            if next(calls) == failing_call:
                raise ConnectionError
            return X["age2"] * X["other"]

        ALE(model).explain(X)
        return next(calls)

    for call in range(explain(None)):
        with pytest.raises(ConnectionError):
            explain(call)
