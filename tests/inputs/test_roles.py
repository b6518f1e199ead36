"""What is given for each row: weights, the target, groups and clusters."""

import numpy as np
import pandas as pd
import pytest
from helpers import Spy
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from hidimstat_ale import ALE, Explanation
from hidimstat_ale._data.options import Options
from hidimstat_ale._model.model import Model

N = 200
PRODUCT = ALE(lambda X: X["a"] * X["b"], tied="ignore")


@pytest.fixture
def X(rng):
    return pd.DataFrame(rng.normal(size=(N, 2)), columns=["a", "b"])


def assert_same(curve, expected):
    for name in ("grid", "values", "lower", "upper"):
        assert_allclose(getattr(curve, name), getattr(expected, name), atol=1e-12)


def test_exposure_in_days_is_relative(X, rng):
    days = rng.integers(1, 366, N)
    in_years = PRODUCT.compute(X, "a", sample_weight=days / 365, random_state=0)
    relative = PRODUCT.compute(X, "a", sample_weight=days, random_state=0)
    assert_same(relative, in_years)
    counted = PRODUCT.compute(X, "a", sample_weight=days, weight_type="frequency", random_state=0)
    assert np.mean(counted.upper - counted.lower) < np.mean(relative.upper - relative.lower) / 5


def test_bad_weights(X):
    with pytest.raises(ValueError, match=r"whole numbers; got 1\.5 in row 1"):
        PRODUCT.compute(X, "a", sample_weight=[1, 1.5] * 100, weight_type="frequency")
    for ones in np.ones(N), np.ones(N, dtype=int):
        with pytest.raises(ValueError, match=r"sample_weight.*nan in row 3"):
            PRODUCT.compute(X, "a", sample_weight=np.ma.array(ones, mask=np.arange(N) == 3))


@pytest.mark.parametrize("fitted_on", [pd.DataFrame, np.asarray])
def test_target_and_weights_as_columns(X, rng, make_frame, fitted_on):
    y, weights = X["a"] + rng.normal(size=N), rng.random(N)
    weights[:5] = 0
    ale = ALE(LinearRegression().fit(fitted_on(X), y))
    options = {"uncertainty": "refit", "n_bootstraps": 3, "random_state": 0, "subsample": 150}
    whole = make_frame(X.assign(y=y, w=weights)[["y", "a", "w", "b"]])
    expected = ale.compute(X, "a", y=y, sample_weight=weights, **options)
    assert_same(ale.compute(whole, "a", y="y", sample_weight="w", **options), expected)


def test_function_gets_the_columns_that_have_a_role(X):
    X = X.assign(w=2.5, y=1, site=np.arange(N))
    spy = Spy(lambda X: X["a"] * X["w"])
    ALE(spy).compute(X, "a", sample_weight="w")
    assert {tuple(batch.columns) for batch in spy.batches} == {tuple(X.columns)}


@pytest.mark.parametrize(
    "form",
    [
        lambda labels: labels.to_frame(),
        lambda labels: labels.astype("float16"),
        lambda labels: labels.to_numpy("float16"),
        lambda labels: labels.to_numpy()[:, None],
        pd.Index,
    ],
)
def test_forms_of_by(X, form):
    labels = (X["b"] > 0).astype(float).rename("side")
    expected = PRODUCT.compute(X.assign(side=labels), "a", by="side")
    curve = PRODUCT.compute(X, "a", by=form(labels))
    assert list(curve.groups) == [0, 1]
    assert_array_equal(curve.groups[1].values, expected.groups[1].values)
    assert curve.details.by == ("group" if isinstance(form(labels), np.ndarray) else "side")


@pytest.mark.parametrize("form", [pd.Series, lambda labels: labels, pd.CategoricalIndex])
def test_groups_keep_their_order(X, form):
    labels = pd.cut(X["b"].to_numpy(), [-9, 0, 1, 9], labels=["low", "middle", "high"])
    assert list(PRODUCT.compute(X, "a", by=form(labels)).groups) == ["low", "middle", "high"]


def test_labels_made_from_a_feature_do_not_pass_for_its_values(X):
    X["side"] = X["b"] > 0
    names = [PRODUCT.compute(X, "a", by=by).details.by for by in (X["b"] > 0, X["side"])]
    assert names == ["b group", "side"]


def test_masked_labels_are_missing(X):
    labels = np.ma.masked_equal(np.arange(N) % 3, 1)
    assert list(PRODUCT.compute(X, "a", by=labels).groups) == [0, 2, None]


def test_groups_of_several_columns(X):
    X = X.assign(sign=np.where(X["b"] > 0, "up", "down"), odd=np.arange(N) % 2)
    one_group = PRODUCT.compute(X, "a", by=(X["sign"] == "up") & (X["odd"] == 0)).groups[True]
    for by in (["sign", "odd"], X[["sign", "odd"]]):
        saved = PRODUCT.explain(X, ["a"], by=by, interactions=None).to_json()
        groups = Explanation.from_json(saved)["a"].groups
        assert list(groups) == [("down", 0), ("down", 1), ("up", 0), ("up", 1)]
        assert_allclose(groups["up", 0].values, one_group.values)
    assert list(PRODUCT.compute(X, "a", by=["sign"]).groups) == ["down", "up"]
    with pytest.raises(ValueError, match="Did you mean 'sign'"):
        PRODUCT.compute(X, "a", by=["sing", "odd"])


def test_clusters(X):
    X["site"] = np.arange(N) // 2 * 10

    def band(clusters):
        return PRODUCT.compute(X, "a", clusters=clusters, random_state=0).upper

    for given in (2, X["site"], X["site"].tolist()):
        assert_array_equal(band(given), band("site"))
    with pytest.warns(UserWarning, match="only 9 clusters"):
        band(np.arange(N) % 9)
    with pytest.raises(ValueError, match="at least 2"):
        band(["one"] * N)
    with pytest.raises(ValueError, match="missing in 100 row"):
        band([None, "one"] * 100)


def observed(model, X, y, method="predict", target=None):
    settled, _ = Model.of(model, Options(method=method)).settled(X, target)
    return settled.observed(y)


@pytest.mark.parametrize("method", ["predict", "predict_proba", "decision_function"])
def test_observed_classes(X, method):
    y = np.where(X["a"] > 0, "yes", "no")
    model = LogisticRegression().fit(X, y)
    assert_array_equal(observed(model, X, y, method)[:, 0], y == "yes")
    assert_array_equal(observed(model, X, y, method, ["no"])[:, 0], y == "no")
    with pytest.raises(ValueError, match="not among the model's classes 'no', 'yes'"):
        observed(model, X, y == "yes", method)


def test_observed_of_several_targets(X):
    model = DecisionTreeClassifier().fit(X, X > 0)
    expected = np.column_stack([X["a"] <= 0, X["a"] > 0, X["b"] <= 0, X["b"] > 0])
    assert_array_equal(observed(model, X, X > 0), expected)
    assert_array_equal(observed(np.asarray, X, X > 0, target=1), expected[:, [3]])
    assert_array_equal(observed(np.asarray, X, X["b"], target=1), X[["b"]])


@pytest.mark.parametrize(
    ("y", "match"),
    [
        ([1.0, np.nan], "missing in 1 row"),
        ([1, None], "missing in 1 row"),
        ([1, np.inf], "infinite in 1 row"),
        (np.array(["1", "2"], dtype=object), "must hold numbers"),
        (np.eye(2), r"2 column\(s\), but the model has 1"),
    ],
)
def test_bad_observations(y, match):
    with pytest.raises((TypeError, ValueError), match=match):
        observed(np.asarray, np.ones((2, 1)), y)


def test_a_continuous_column_groups_by_quartiles_and_a_category_as_declared(X):
    X["age"] = 18 + np.arange(N) % 40
    groups = PRODUCT.compute(X, "a", by="age", percentiles=(0, 100)).groups
    assert list(groups) == ["18 to 27", "28 to 37", "38 to 47", "48 to 57"]
    assert [group.counts.sum() for group in groups.values()] == [N / 4] * 4
    assert len(PRODUCT.compute(X, "a", by=X["age"].to_numpy()).groups) == 40
    X["size"] = pd.Categorical(np.resize(["S", "L", "M"], N), ["S", "M", "L"])
    assert list(PRODUCT.compute(X, "a", by="size").groups) == ["S", "M", "L"]
    assert list(PRODUCT.compute(X, "size").grid) == ["S", "M", "L"]
