"""The paragraph for a paper names what was used, and nothing else."""

import re

import numpy as np
import pandas as pd
import pytest
from helpers import DATA
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GroupKFold, TimeSeriesSplit, cross_validate
from sklearn.tree import DecisionTreeRegressor

import hidimstat_ale
from hidimstat_ale import ALE, Explanation

QUICK = {"interactions": None, "regions": False}


@pytest.fixture
def X(rng):
    return pd.DataFrame(rng.normal(size=(1000, 2)), columns=["a", "b"])


@pytest.fixture
def y(X, rng):
    return X["a"] + rng.normal(size=1000)


def of_folds(model, X, y, cv=5, **options):
    results = cross_validate(model, X, y, cv=cv, return_estimator=True, return_indices=True)
    return ALE.from_folds(results).explain(X, **QUICK, **options).methods()


def test_a_plain_review(X, rng):
    X["g"] = rng.choice(["p", "q"], 1000)
    options = {"link": "log", "grid_resolution": 7, "confidence_level": 0, "reference": {"g": "q"}}
    text = ALE(lambda X: np.exp(X["a"])).explain(X, **options, **QUICK).methods()
    for part in ["Apley and Zhu", "1,000 rows", "7 bins", "5 and 95", "ratios", "g = q"]:
        assert part in text
    assert hidimstat_ale.__version__ in text
    assert not re.search("P-value|cluster|subgroup|pair|[Bb]and|tied|Missing|Model:", text)


def test_an_order_of_levels_is_no_given_edge(X, rng):
    X["g"] = rng.choice([*"pqr"], 1000)
    ale = ALE(lambda X: X["a"])
    text = ale.explain(X, grid_points={"g": [*"rqp"]}, **QUICK).methods()
    assert not re.search("given|without an order", text)
    assert "without an order" in ale.explain(X, **QUICK).methods()


def test_refits(X, y):
    options = {"y": y, "uncertainty": "refit", "clusters": np.arange(1000) % 25, "random_state": 3}
    text = ALE(LinearRegression().fit(X, y)).explain(X, **options, **QUICK).methods()
    for part in ["in 25 clusters", "20 refits", "halves of the clusters", "below 1/21", "seed 3"]:
        assert part in text


@pytest.mark.parametrize("model", [Ridge(), DecisionTreeRegressor(max_depth=2)])
def test_folds(X, y, model):
    sites = np.arange(1000) % 12
    splits = GroupKFold(4).split(X, groups=sites)
    text = of_folds(model, X, y, splits, clusters=sites)
    for part in ["the 4 models", "jackknife", "whole clusters", "3 degrees of freedom"]:
        assert part in text
    assert not re.search("bootstrap|refit|simulation|ensemble", text)


def test_folds_of_a_time_series(X, y):
    splits = TimeSeriesSplit(3)
    results = cross_validate(Ridge(), X, y, cv=splits, return_estimator=True, return_indices=True)
    review = ALE.from_folds(results).explain(X, y=y, observed=True, **QUICK)
    for part in ["as in a time series", "out-of-fold", "only the tested 75% of the rows"]:
        assert part in review.methods()
    assert "Bands" not in review.methods()
    assert review.to_html().count("as in a time series") == 1


def test_ties(X):
    X["a2"] = X["a"] ** 2
    text = ALE(lambda X: X["a"] + X["a2"], tied="auto").explain(X, **QUICK).methods()
    assert "moved together (a and a2)" in text
    assert "one at a time" in ALE(lambda X: X["a"], tied="ignore").explain(X, **QUICK).methods()


@pytest.mark.parametrize("path", sorted(DATA.glob("explanation_v[12]*")), ids=lambda p: p.stem)
def test_older_files_guess_nothing(path):
    text = Explanation.from_json(path).methods()
    assert hidimstat_ale.__version__ not in text
    assert not re.search(r"\b(None|nan)\b", text)
