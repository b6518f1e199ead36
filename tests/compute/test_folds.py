"""The mean of a cross-validation's models, against each fold explained by hand."""

import numpy as np
import pandas as pd
import pytest
from helpers import Spy
from numpy.testing import assert_allclose
from scipy import special, stats
from sklearn import model_selection as ms
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures
from sklearn.tree import DecisionTreeRegressor

from hidimstat_ale import ALE, Explanation

SITE = np.arange(200) % 20
EDGES = [-9, -0.5, 0, 0.5, 9]


@pytest.fixture
def X(rng):
    return pd.DataFrame(rng.normal(size=(200, 3)), columns=["a", "b", "c"])


@pytest.fixture
def y(X, rng):
    return X["a"] + X["a"] * X["b"] + rng.normal(size=200)


def validate(model, X, y, cv=5, **options):
    wanted = {"return_estimator": True, "return_indices": True}
    return ms.cross_validate(model, X, y, cv=cv, **wanted, **options)


def quadratic():
    return make_pipeline(PolynomialFeatures(), LinearRegression())


@pytest.mark.parametrize(
    ("cv", "ratio"),
    [
        (ms.KFold(5), 4),
        (ms.RepeatedKFold(n_splits=4, n_repeats=2, random_state=0), 3),
        (ms.ShuffleSplit(6, test_size=0.2, random_state=0), 4),
        (ms.ShuffleSplit(6, train_size=0.5, test_size=0.2, random_state=0), 1),
    ],
)
def test_band_is_the_grouped_jackknife(X, y, cv, ratio):
    results = validate(quadratic(), X, y, cv)
    curve = ALE.from_folds(results).compute(X, "a", grid_points=EDGES)
    by_hand = np.array(
        [
            ALE(model).compute(X.iloc[train], "a", grid_points=EDGES).values
            for model, train in zip(results["estimator"], results["indices"]["train"], strict=True)
        ]
    )
    assert_allclose([fold.values for fold in curve.folds], by_hand, atol=1e-12)
    error = np.sqrt(ratio * by_hand.var(axis=0))
    assert_allclose(curve.upper - curve.values, stats.t.ppf(0.975, len(by_hand) - 1) * error)


@pytest.mark.parametrize("engine", ["predict", "trees"])
def test_the_model_is_the_mean_on_the_links_scale(X, y, engine):
    pytest.importorskip("treelite")
    results = validate(HistGradientBoostingClassifier(max_iter=5), X, y > 0, 3)

    def mean(X):
        return special.expit(np.mean([m.decision_function(X) for m in results["estimator"]], 0))

    options = {"link": "logit", "pdp": True, "by": SITE % 2, "reference": {"a": 0}}
    options |= {"sample_weight": 1 + SITE % 3, "grid_resolution": 4}
    review = ALE.from_folds(results).explain(X, engine=engine, **options)
    review = Explanation.from_json(review.to_json())
    expected = ALE(mean).explain(X, **options)
    assert review.engine == engine
    assert_allclose(review.r2_pairs, expected.r2_pairs)
    for name in expected:
        assert_allclose(review[name].values, expected[name].values, atol=1e-9)
        assert_allclose(review[name].pdp, expected[name].pdp, atol=1e-9)
        assert (review[name].groups[1].upper >= review[name].groups[1].values).all()
    assert_allclose(review["a", "b"].values, expected["a", "b"].values, atol=1e-9)
    assert (review["a", "b"].upper > review["a", "b"].values).any()
    assert len(review["a"].folds) == 3


def test_each_fold_is_asked_no_more_than_by_itself(X, y):
    results = validate(quadratic(), X, y)
    spies = [Spy(model.predict) for model in results["estimator"]]
    ALE.from_folds(spies, ms.KFold(5).split(X)).explain(X, interactions=None)
    alone = Spy(results["estimator"][0].predict)
    ALE(alone).explain(X, interactions=None)
    assert max(spy.rows for spy in spies) <= alone.rows


@pytest.mark.parametrize(
    ("cv", "reason"),
    [
        (ms.TimeSeriesSplit(2), "time series"),
        (ms.TimeSeriesSplit(4, max_train_size=30), "time series"),
        (ms.PredefinedSplit(np.where(SITE < 10, -1, SITE % 5)), "more often than others"),
        (None, "without their splits"),
    ],
)
def test_uneven_splits_give_folds_but_no_band(X, y, cv, reason):
    results = validate(quadratic(), X, y, cv)
    review = ALE.from_folds(results if cv else results["estimator"]).explain(X)
    assert review["a"].lower is None
    assert review["a", "b"].lower is None
    assert len(review["a"].folds) == len(results["estimator"])
    assert reason in review["a"].details.context.folds.why_no_band


def test_observed_means_are_out_of_fold(X, y):
    model = DecisionTreeRegressor(random_state=0)
    X = X.assign(c=SITE % 4)
    observed = ALE.from_folds(validate(model, X, y)).compute(X, "c", observed=True, y=y).observed
    expected = pd.Series(ms.cross_val_predict(model, X, y)).groupby(X["c"]).mean()
    assert_allclose(observed["predicted"], expected)
    in_time = ALE.from_folds(validate(model, X, y, ms.TimeSeriesSplit(4)))
    assert in_time.compute(X, "c", observed=True, y=y).observed["weight"].sum() == 160


def test_clusters_must_not_straddle_the_folds(X, y):
    with pytest.warns(UserWarning, match="20 of 20 clusters.*straddle"):
        ALE.from_folds(validate(quadratic(), X, y)).compute(X, "a", clusters=SITE)
    by_site = validate(quadratic(), X, y, ms.GroupKFold(5), groups=SITE)
    assert ALE.from_folds(by_site).compute(X, "a", clusters=SITE, subsample=150).lower is not None


@pytest.mark.parametrize("unknown", ["ignore", "error"])
def test_a_level_that_a_fold_never_saw_is_named(X, y, unknown):
    X["c"] = ["rare", *["x", "y"] * 99, "x"]
    encoder = (OneHotEncoder(handle_unknown=unknown), ["c"])
    splits = list(ms.KFold(4).split(X))
    models = [
        make_pipeline(make_column_transformer(encoder), LinearRegression()).fit(X.iloc[at], y[at])
        for at, _ in splits
    ]
    ale = ALE.from_folds(models, splits)
    if unknown == "error":
        with pytest.raises(ValueError, match="never saw 'rare' of 'c'"):
            ale.compute(X, "c")
    else:
        with pytest.warns(UserWarning, match="never saw 'rare' of 'c'"):
            curve = ale.compute(X, "c")
        assert np.isfinite(curve.upper).all()


def test_bad_input_says_what_to_pass(X, y):
    results = validate(LinearRegression(), X, y)
    models = results["estimator"]
    two, three = (LogisticRegression().fit(X, SITE % count) for count in (2, 3))
    cases = {
        "return_estimator=True": lambda: ALE.from_folds({"test_score": [1, 2]}),
        "return_indices=True": lambda: ALE.from_folds({"estimator": models}),
        "several models": lambda: ALE.from_folds(quadratic()),
        "5 models but 3 splits": lambda: ALE.from_folds(models, ms.KFold(3).split(X)),
        "cv.split": lambda: ALE.from_folds(models, ms.KFold(5)),
        "pair": lambda: ALE.from_folds(models, results["indices"]["test"]),
        "199 rows, but the splits are of 200": lambda: ALE.from_folds(results).explain(X[1:]),
        "201 rows": lambda: ALE.from_folds(results).explain(pd.concat([X, X[:1]])),
        "different classes": lambda: ALE.from_folds([two, three]).explain(X),
        "different columns": lambda: ALE.from_folds(
            [models[0], LinearRegression().fit(X[["a"]], y)]
        ).explain(X),
        "already includes": lambda: ALE.from_folds(results).explain(X, uncertainty="refit", y=y),
    }
    for message, call in cases.items():
        with pytest.raises((TypeError, ValueError), match=message):
            call()
