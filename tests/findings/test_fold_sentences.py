"""What findings say with refits, or the folds of a cross-validation."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GroupKFold, KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from hidimstat_ale import ALE


@pytest.fixture
def X(rng):
    return pd.DataFrame({"a": rng.integers(2, size=600), "b": rng.uniform(-1, 1, 600)})


def of_folds(X, model, parameters, **options):
    models = [lambda X, each=each: model(X, each) for each in parameters]
    return ALE.from_folds(models, KFold(len(models)).split(X)).explain(X, **options)


def about(review, kind):
    return review.findings().query("kind == @kind")


@pytest.mark.parametrize(("sign", "link"), [(1, None), (-1, None), (-1, "log")])
def test_a_stated_change_has_the_jackknifes_interval(X, sign, link):
    slopes = sign * np.array([2.0, 2.1, 1.9, 2.2, 1.95])
    inverse = np.exp if link else np.asarray
    options = {"link": link, "confidence_level": 0.9, "band": "simultaneous"}
    review = of_folds(X, lambda X, slope: inverse(slope * X["a"]), slopes, **options)
    bounds = re.search(r"90% interval (\S+) to (\S+)\)", about(review, "effect")["message"].item())
    expected = stats.t.interval(0.9, 4, slopes.mean(), np.sqrt(4 * slopes.var()))
    expected = np.exp(expected) if link else np.sort(np.abs(expected))
    np.testing.assert_allclose(np.array(bounds.groups(), dtype=float), expected, rtol=5e-3)


def test_only_refits_and_folds_give_an_interval(X, rng):
    y = X["a"] + rng.normal(size=600)
    ale = ALE(LinearRegression().fit(X, y))
    assert "interval" not in " ".join(ale.explain(X).findings()["message"])
    refitted = ale.explain(X, uncertainty="refit", y=y, interactions=None, random_state=0)
    assert "95% interval" in about(refitted, "effect")["message"].iloc[0]


@pytest.mark.parametrize(("scatter", "is_given"), [(0.01, True), (0.45, False)])
def test_what_may_be_chance_is_not_given(X, scatter, is_given):
    slopes = 1 + scatter * np.arange(-2, 3)
    review = of_folds(X, lambda X, slope: slope * X["a"] * (1 + X["b"]), slopes)
    assert len(about(review, "effect")) == 2 * is_given
    assert len(about(review, "interaction")) == is_given
    assert ("from chance" in review.to_html()) != is_given


def test_noise_seldom_gives_a_finding(rng):
    given = []
    for _ in range(15):
        X = pd.DataFrame({"a": rng.normal(size=200), "g": rng.integers(6, size=200)})
        model = make_pipeline(
            make_column_transformer((OneHotEncoder(), ["g"]), remainder="passthrough"),
            LinearRegression(),
        )
        options = {"return_estimator": True, "return_indices": True}
        results = cross_validate(model, X, rng.normal(size=200), **options)
        given.append(len(about(ALE.from_folds(results).explain(X, interactions=None), "effect")))
    assert np.mean(given) / 2 <= 0.1


@pytest.mark.parametrize(
    ("shapes", "said"),
    [
        ([np.positive, np.positive, np.negative], "rises in 2 and falls in 1"),
        ([np.positive, np.negative], "rises in 1 and falls in 1"),
        ([np.positive, np.zeros_like], "rises in 1 and does not change in 1"),
        ([*[np.positive] * 9, lambda b: b / 4 + np.cos(4 * b)], "another shape in 1 of 10"),
        ([np.positive, np.tanh, lambda b: 3 * b], None),
        ([lambda b: b / 100, lambda b: -b / 100], None),
    ],
)
def test_large_effects_on_which_folds_disagree_are_unstable(X, shapes, said):
    models = [lambda X, shape=shape: shape(X["b"]) + X["a"] for shape in shapes]
    unstable = about(ALE.from_folds(models).explain(X, interactions=None), "unstable")
    assert unstable["features"].tolist() == ([("b",)] if said else [])
    assert said is None or said in unstable["message"].item()


@pytest.mark.filterwarnings("ignore:Some fold never saw")
def test_a_level_that_a_fold_never_saw_is_said_to_be_one():
    sites = np.arange(120) % 12
    X = pd.DataFrame({"arm": np.where(sites == 0, "rare", "usual")})
    models = [lambda X: 5.0 * (X["arm"] == "rare") for _ in range(4)]
    review = ALE.from_folds(models, GroupKFold(4).split(X, groups=sites)).explain(X)
    assert "rare (10 rows, unseen by some fold)" in about(review, "effect")["message"].item()
