"""Bad input gets a clear error, before the model is called."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import Spy
from sklearn.cluster import KMeans
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.mixture import GaussianMixture
from sklearn.svm import SVC

from hidimstat_ale import ALE

N = 30
X = pd.DataFrame(
    {
        "income": np.linspace(0, 1, N),
        "age": np.arange(N),
        "same": 1.0,
        "void": np.nan,
        "wild": [np.inf, *range(N - 1)],
        "city": ["a", "b", "c"] * 10,
        "when": pd.date_range("2020", periods=N),
    }
)
NUMBERS = X[["income", "age"]]


def refused(data, features, match, **options):
    spy = Spy(lambda X: np.zeros(X.shape[0]))
    with pytest.raises((TypeError, ValueError), match=match):
        ALE(spy, tied="ignore").compute(data, features, **options)
    assert len(spy.batches) <= (options.get("engine") == "trees")  # a few rows show its outputs


@pytest.mark.parametrize(
    ("features", "match"),
    [
        ("same", "'same'.*constant"),
        ("void", "'void'.*missing"),
        ("wild", "'wild'.*infinite"),
        ("Incom", "Did you mean 'income'"),
        (7, "out of range"),
        (1.5, "name or position"),
        (True, "name or position"),
        ([], "one feature or a pair"),
        ([0, 1, 5], "one feature or a pair"),
        (["age", 1], "'age' twice"),
    ],
)
def test_bad_features(features, match):
    refused(X, features, match)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("feature_type", "numeric"),
        ("feature_type", ("auto", "auto")),
        ("method", "transform"),
        *(("grid_resolution", bad) for bad in (0, 2.5, "fine", True, 100_001, (3, 4))),
        *(("percentiles", bad) for bad in ((95, 5), (-1, 50), (5, 101), 5, (5, np.nan))),
        *(("confidence_level", bad) for bad in (1, 95, -0.1, np.nan, "high")),
        *(("n_bootstraps", bad) for bad in (1, 2.0, 100_001)),
        ("n_jobs", 0),
        ("random_state", "seed"),
        ("random_state", -1),
        ("sample_weight", [1] * (N - 1)),
        ("sample_weight", [0] * N),
        ("sample_weight", [-1] + [1] * (N - 1)),
        ("sample_weight", [np.nan] * N),
        ("sample_weight", "agee"),
        ("sample_weight", "city"),
        *(("grid_points", bad) for bad in ([], [0, np.nan], ["low"], 5, [[0, 1]])),
        ("min_bin_points", 0),
        ("centering", "mean"),
        ("band", "wide"),
        ("uncertainty", "model"),
        ("uncertainty", "refit"),
        ("pdp", "yes"),
        ("by", "income"),
        ("by", [1, 2]),
        ("subsample", 0.5),
        ("batch_size", 0),
        ("engine", "gpu"),
        ("engine", "trees"),
        ("progress", "on"),
    ],
)
def test_bad_options_are_named(name, value):
    refused(X, "income", name, **{name: value})


def test_options_that_do_not_fit_the_feature():
    refused(X, "city", "'city'.*continuous", feature_type="continuous")
    refused(X, "city", "lacks 'c'", grid_points=["a", "b"])
    refused(X, "when", "dates", grid_points=[1, 2])
    refused(X, "age", "Did you mean 'age'", grid_points={"agee": [1, 2]})
    refused(X, ["age", "income"], "for curves", pdp=True)
    refused(X, ["age", "income"], "dict by feature", grid_points=[0, 1])


def test_bad_tables():
    refused(X[:0], 0, "at least 2 rows")
    refused(X[:1], 0, "at least 2 rows")
    refused(X["age"], 0, "two-dimensional")
    refused([[1, 2], [3]], 0, "equal length")
    refused(X[["age", "age"]], 0, "duplicate")
    refused(pl.from_pandas(NUMBERS).lazy(), 0, "collect")
    refused(np.ma.masked_less(NUMBERS.to_numpy(), 1), 0, "masked")
    for names, match in (["a"], "1 names"), (["a", "a"], "duplicate"), ("ab", "list"):
        with pytest.raises((TypeError, ValueError), match=f"feature_names.*{match}"):
            ALE(len, names).compute(NUMBERS, 0)


def test_limits(rng):
    wide = rng.normal(size=(3000, 2))
    refused(wide, 0, "limit of 1,000", feature_type="categorical")
    refused(wide, (0, 1), "limit of 1,000,000", grid_resolution=2000)
    refused(wide, 0, "Lower n_bootstraps", grid_resolution=3000, n_bootstraps=100_000)


def test_fractions_as_percentiles(rng):
    ale, X = ALE(lambda X: X[:, 0]), rng.normal(size=(500, 1))
    assert (ale.compute(X, 0, percentiles=(0.05, 0.95)).grid == ale.compute(X, 0).grid).all()


@pytest.mark.parametrize(
    ("model", "options", "match"),
    [
        (lambda X: np.zeros(3), {}, r"shape \(3,\)"),
        (lambda X: None, {}, "shape"),
        (lambda X: np.full(len(X), np.nan), {}, "not finite"),
        (lambda X: ["yes"] * len(X), {}, "real numbers"),
        (lambda X: np.zeros((len(X), 1 + (len(X) < N))), {}, "outputs where"),
        (lambda X: X, {"target": 2}, "positions are 0, 1"),
        (lambda X: X, {"method": "predict_proba"}, "plain function"),
        ("model.pkl", {}, "got str"),
        (LinearRegression, {}, "the class"),
        (LinearRegression().fit(NUMBERS, X["age"]), {"method": "predict_proba"}, "has predict"),
        (LinearRegression().fit(X[["age", "same"]], X["age"]), {}, "fitted on: 'same'"),
        (LinearRegression().fit(np.eye(3), [1, 2, 3]), {}, "2 columns.*fitted on 3"),
        (LinearRegression().fit(X[["age"]], X["age"]), {}, "not fitted on it"),
        (LogisticRegression().fit(NUMBERS, X["city"]), {"target": 0}, "classes are 'a', 'b'"),
        (KMeans(2, random_state=0).fit(NUMBERS), {"method": "predict"}, "cluster labels"),
        (GaussianMixture(2, random_state=0).fit(NUMBERS), {"method": "predict"}, "cluster labels"),
        (
            SVC(decision_function_shape="ovo").fit(NUMBERS, X["city"]),
            {"method": "decision_function"},
            "pairs of classes",
        ),
    ],
)
def test_bad_models(model, options, match):
    with pytest.raises((TypeError, ValueError), match=match):
        ALE(model, tied="ignore").compute(NUMBERS, "income", **options)


@pytest.mark.parametrize("method", ["predict", "auto"])
def test_unfitted_model(method):
    with pytest.raises(NotFittedError):
        ALE(LogisticRegression()).compute(NUMBERS, 0, method=method)


def test_models_own_error_names_the_feature():
    problem = KeyError("mine")

    def picky(batch):
        if len(batch.merge(NUMBERS.drop_duplicates())) < len(batch):
            raise problem
        return batch["age"]

    with pytest.raises(KeyError) as caught:
        ALE(picky, tied="ignore").compute(NUMBERS, "income")
    assert caught.value is problem
    assert "varying 'income'" in problem.__notes__[0]


def test_labels_are_not_taken_for_positions():
    rows = np.random.default_rng(0).normal(size=(50, 3))
    with pytest.raises(ValueError, match="If that is the target"):
        ALE(lambda X: X[:, 0]).explain(rows, (rows[:, 0] > 0).astype(int))
