"""Regressors, classifiers, pipelines and plain functions."""

import numpy as np
import pandas as pd
import pytest
from helpers import WHOLE, Spy, credit_data, product
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, IsolationForest, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.mixture import GaussianMixture
from sklearn.multioutput import ClassifierChain
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from hidimstat_ale import ALE


def slopes(curve):
    return np.diff(curve.values, axis=0) / np.diff(curve.grid)[:, None]


@pytest.fixture
def X(rng):
    return pd.DataFrame(rng.normal(size=(400, 3)), columns=["a", "b b", "c"])


@pytest.mark.parametrize(
    "shape", [lambda y: y, lambda y: y[:, None], pd.Series, pd.DataFrame, list]
)
def test_shapes_of_one_output(X, shape):
    curve = ALE(lambda X: shape(X[:, 1])).compute(X.to_numpy(), 1)
    assert curve.values.shape == (len(curve.grid), 1)
    assert_allclose(slopes(curve), 1)


def test_several_outputs(X):
    weights = np.array([[1.0, 2, 3], [0, 0, 0], [5, 5, 5]])
    ale = ALE(LinearRegression().fit(X, X @ weights))
    assert_allclose(slopes(ale.compute(X, "a")) - [1, 2, 3], 0, atol=1e-9)
    chosen = ale.compute(X, "a", target=[-1, 0])
    assert chosen.outputs == (2, 0)
    assert_allclose(chosen.importance, np.array([3, 1]) * X["a"].std(ddof=0))


@pytest.mark.parametrize(
    "labels", [["no", "yes"], [False, True], [10, 20], [10, 20, 30], list("xyz")]
)
def test_classes_are_chosen_by_label(X, labels):
    y = np.array(labels)[pd.qcut(X["a"] + X["c"], len(labels), labels=False)]
    model = LogisticRegression().fit(X, y)
    ale = ALE(model)
    for method in ("predict", "predict_proba"):
        every = ale.compute(X, "a", method=method, target=labels)
        assert_allclose(every.values.sum(axis=1), 0, atol=1e-12)
        assert_allclose(every.mean_prediction.sum(), 1)
        assert every.values[-1, -1] > 0.2 > -0.2 > every.values[-1, 0]
        one = ale.compute(X, "a", method=method, target=labels[0])
        assert_allclose(one.values[:, 0], every.values[:, 0])
    scores = ale.compute(X, "a", method="decision_function")
    assert scores.outputs == tuple(labels[1:] if len(labels) == 2 else labels)
    assert_allclose(slopes(scores) - model.coef_[:, 0], 0, atol=1e-9)


def test_score_of_the_negative_class(X):
    model = LinearSVC().fit(X, X["a"] > 0)
    curve = ALE(model).compute(X, "a", method="auto", target=False)
    assert_allclose(slopes(curve), -model.coef_[0, 0])


@pytest.mark.parametrize("size", [2, 3])
def test_as_many_classes_as_grid_points(size):
    X = (np.arange(12) % size).reshape(-1, 1)
    model = DecisionTreeClassifier().fit(X, (X[:, 0] + 1) % size)
    curve = ALE(model).compute(X, 0, method="predict_proba", target=list(range(size)))
    assert_allclose(curve.values, np.roll(np.eye(size), 1, axis=1) - 1 / size, atol=1e-12)


def test_rare_event(X, rng):
    ale = ALE(LogisticRegression().fit(X, X["a"] + 2 * rng.normal(size=400) > 4.2))
    with pytest.warns(UserWarning, match='method="predict"'):
        assert not ale.compute(X, "a", method="predict").values.any()
    assert (slopes(ale.compute(X, "a")) > 0).all()


def test_classifier_of_several_targets(X):
    model = RandomForestClassifier(5, random_state=0).fit(X, np.c_[X["a"] > 0, X["c"] > 0] * 5)
    for method in ("predict", "predict_proba"):
        curve = ALE(model).compute(X, "a", method=method)
        assert curve.outputs == ("0: 0", "0: 5", "1: 0", "1: 5")
        assert curve.importance[1] > 5 * curve.importance[3]


@pytest.mark.parametrize("method", ["predict_proba", "decision_function"])
def test_a_column_for_each_binary_target(X, method):
    y = np.column_stack([X["a"] > 0, X["a"] + X["c"] < 0]).astype(int)
    chain = ClassifierChain(LogisticRegression()).fit(X, y)
    curve = ALE(chain).compute(X, "a", method=method)
    positive = ALE(lambda X: getattr(chain, method)(X)).compute(X, "a").values
    assert curve.outputs == ("0: 0", "0: 1", "1: 0", "1: 1")
    assert_allclose(curve.values[:, [1, 3]], positive)
    assert_allclose(curve.values[:, [0, 2]], -positive, atol=1e-12)


@pytest.mark.parametrize(
    ("model", "method"),
    [
        (IsolationForest(n_estimators=5, random_state=0), "decision_function"),
        (GaussianMixture(2, random_state=0), "predict_proba"),
    ],
)
def test_auto_prefers_scores_to_labels(X, model, method):
    curve = ALE(model.fit(X)).compute(X, "a", method="auto")
    assert_allclose(curve.values, ALE(lambda X: getattr(model, method)(X)).compute(X, "a").values)


def test_bound_method_keeps_its_classes(X):
    model = LogisticRegression().fit(X, np.where(X["a"] > 0, "up", "down"))
    expected = ALE(model).compute(X, "a", method="predict_proba")
    assert_array_equal(ALE(model.predict_proba).compute(X, "a").values, expected.values)


def test_columns_are_matched_by_name(X, make_frame):
    ale = ALE(LinearRegression().fit(X, X @ [1, 2, 3]))
    shuffled = make_frame(X[["c", "a", "b b"]].assign(extra="text"))
    assert_allclose(slopes(ale.compute(shuffled, "a")), 1)
    assert_allclose(slopes(ale.compute(shuffled, 0)), 3)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_array_is_matched_by_its_feature_names(X, container):
    model = LinearRegression().fit(X, X @ [1, 2, 3])
    names = ["c", "a", "b b"]
    assert_allclose(slopes(ALE(model, names).compute(container(X[names]), "c")), 3)
    assert_allclose(slopes(ALE(model, ["a", "B", "C"]).compute(container(X), "C")), 3)
    with pytest.raises(ValueError, match=r"missing columns.*'b b'"):
        ALE(model, ["c", "a", "B"]).compute(container(X[names]), "c")


def test_lightgbm_columns_are_matched_by_name(X):
    model = pytest.importorskip("lightgbm").LGBMRegressor(verbose=-1).fit(X, X["b b"])
    for each in (model, model.booster_):
        expected = ALE(each).compute(X, "b b").values
        assert_array_equal(ALE(each).compute(X[["b b", "c", "a"]], "b b").values, expected)


def test_array_for_a_frame_and_the_reverse(X):
    by_name = make_column_transformer((StandardScaler(), ["a", "c"]))
    on_frame = make_pipeline(by_name, LinearRegression()).fit(X, 2 * X["a"])
    assert_allclose(slopes(ALE(on_frame).compute(X.to_numpy(), 0)), 2)
    on_array = LinearRegression().fit(X.to_numpy(), 2 * X["a"])
    assert_allclose(slopes(ALE(on_array).compute(X, "a")), 2)


@pytest.mark.parametrize("n_bootstraps", [2, 300])
def test_model_rows_are_bounded(X, n_bootstraps):
    for features, passes in (0, 3), ((0, 1), 5):
        spy = Spy(product)
        effect = ALE(spy).compute(
            X.to_numpy(), features, n_bootstraps=n_bootstraps, batch_size=64, percentiles=(0, 100)
        )
        probes = 8 * 4 * (effect.counts == 0).sum()  # at the corners of empty cells
        asked_again = len(X) // 25
        assert spy.rows <= passes * len(X) + probes + asked_again
        assert max(map(len, spy.batches)) <= 64


@pytest.mark.parametrize("error", [ConnectionError, ValueError, KeyError])
def test_no_error_of_the_model_is_swallowed(rng, error):
    """Fail each call in turn, also those that fill a surface's empty cells."""
    a = rng.uniform(0, 10, 200)
    X = pd.DataFrame({"a": a, "b": a + rng.random(200), "kind": rng.choice(list("pqr"), 200)})
    calls = []

    def explain(failing):
        def model(X):
            calls.append(len(X))
            if len(calls) == failing:
                raise error("the model's own")
            return X["a"] * X["b"] + X["a"] * (X["kind"] == "p")

        calls.clear()
        return ALE(model, tied="ignore").explain(X, interactions=[("a", "b")], pdp=True)

    assert explain(None)["a", "b"].empty.any()
    for failing in range(1, len(calls) + 1):
        with pytest.raises(error, match="the model's own"):
            explain(failing)


@pytest.mark.parametrize("kind", ["function", "estimator"])
def test_a_column_of_outcomes_is_no_misfit(X, rng, kind):
    X["years"] = rng.uniform(0.5, 1, 400)
    X["claims"] = rng.poisson(X["years"] * (4 + X["a"]))
    X["rate"] = X["claims"] / X["years"]
    fitted = LinearRegression().fit(X[["a"]], 4 + X["a"])
    ale = ALE(fitted if kind == "estimator" else lambda X: 4 + X["a"], tied="ignore")
    options = {"y": "rate", "sample_weight": "years", "observed": True}
    assert "misfit" not in set(ale.explain(X, **options).findings()["kind"])
    assert "misfit" in set(ale.explain(X, ["a", "claims"], **options).findings()["kind"])


def test_default_batches_are_bounded(rng):
    spy = Spy(product)
    ALE(spy).compute(rng.random((10_000, 500)), 0)
    assert max(batch.nbytes for batch in spy.batches) <= 2**24


def test_pipeline_on_credit_data():
    X, y = credit_data()
    nominal = ["Home", "Marital", "Records", "Job"]
    columns = make_column_transformer(
        (OneHotEncoder(), nominal), remainder=make_pipeline(SimpleImputer(), StandardScaler())
    )
    model = make_pipeline(columns, LogisticRegression()).fit(X, y)
    weights = dict(zip(model[0].get_feature_names_out(), model[-1].coef_[0], strict=True))
    ale = ALE(model)

    income = ale.compute(X, "Income", method="decision_function")
    scale = X["Income"].fillna(X["Income"].mean()).std(ddof=0)
    assert_allclose(slopes(income), weights["remainder__Income"] / scale)
    assert_allclose(income.missing_effect, 0, atol=1e-12)  # the imputer fills in the mean
    home = ale.compute(X, "Home", method="decision_function")
    expected = np.array([weights[f"onehotencoder__Home_{level}"] for level in home.grid])
    assert_allclose(home.values[:, 0], expected - np.average(expected, weights=home.counts))


def native_model(library):
    if library == "sklearn":
        return HistGradientBoostingRegressor(max_depth=1, categorical_features="from_dtype")
    module = pytest.importorskip(library)
    if library == "lightgbm":
        return module.LGBMRegressor(num_leaves=2, verbose=-1, n_jobs=1)
    if library == "xgboost":
        return module.XGBRegressor(max_depth=1, enable_categorical=True, n_jobs=1)
    quiet = {"verbose": 0, "allow_writing_files": False}
    return module.CatBoostRegressor(100, depth=1, cat_features=["level"], **quiet)


@pytest.mark.parametrize("library", ["sklearn", "lightgbm", "xgboost", "catboost"])
def test_native_categoricals(X, rng, library):
    """Stumps are additive, so the effects are the differences between predictions."""
    X["level"] = pd.Categorical(rng.choice(list("pqr"), 400), categories=["r", "unused", "p", "q"])
    model = native_model(library).fit(X, X["a"] + X["level"].cat.codes)
    curve = ALE(model).compute(X, "level", **WHOLE)
    rows = X.iloc[[0, 0, 0]].assign(level=pd.Categorical(curve.grid, dtype=X["level"].dtype))
    assert_allclose(np.diff(curve.values[:, 0]), np.diff(model.predict(rows)), atol=1e-5)
    assert curve.importance > 0.5
    assert_allclose(ALE(model).compute(X, ["level", "a"]).values, 0, atol=1e-5)


@pytest.mark.parametrize("labels", [[False, True], ["x", "y", "z"]])
def test_catboost_classes(X, labels):
    y = np.array(labels)[pd.qcut(X["a"], len(labels), labels=False)]
    catboost = pytest.importorskip("catboost")
    model = catboost.CatBoostClassifier(10, verbose=0, allow_writing_files=False).fit(X, y)
    assert ALE(model).compute(X, "a", target=labels[-1]).values[-1, 0] > 0.4
