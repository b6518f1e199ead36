"""The data beside the model: observed means, their intervals, and the test of misfit."""

import numpy as np
import pandas as pd
import pytest
from helpers import Spy, as_pandas
from numpy.testing import assert_allclose
from scipy import special, stats
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.svm import LinearSVC

from hidimstat_ale import ALE, Explanation

COLUMNS = ["value", "output", "weight", "observed", "predicted", "lower", "upper"]


def test_means_by_level_are_those_of_pandas(rng, make_frame):
    X = pd.DataFrame({"a": rng.normal(size=300), "zone": rng.choice(["n", "s", "e", None], 300)})
    X["exposure"], X["y"] = rng.uniform(0.1, 2, 300), rng.normal(3, size=300)
    options = {"observed": True, "y": "y", "sample_weight": "exposure", "link": "log"}
    curve = ALE(lambda X: np.exp(as_pandas(X)["a"])).compute(make_frame(X), "zone", **options)
    assert list(curve.observed) == COLUMNS
    found = curve.observed.set_index(curve.observed["value"].fillna("none"))
    for zone, rows in X.groupby(X["zone"].fillna("none")):
        means = np.average([rows["y"], np.exp(rows["a"])], axis=1, weights=rows["exposure"])
        assert_allclose(found.loc[zone, ["observed", "predicted"]].tolist(), means)
        assert_allclose(found.loc[zone, "weight"], rows["exposure"].sum())


def test_bins_cover_the_whole_range_at_no_model_calls(rng):
    X, y = rng.normal(size=(1000, 1)), rng.normal(size=1000)
    plain, spy = Spy(np.sin), Spy(np.sin)
    assert ALE(plain).compute(X, 0).observed is None
    found = ALE(spy).compute(X, 0, observed=True, y=y).observed
    assert spy.rows == plain.rows
    order = np.argsort(X[:, 0]).reshape(20, 50)
    assert_allclose(found["value"], X[order, 0].mean(axis=1))
    expected = stats.ttest_1samp(y[order], 0, axis=1).confidence_interval()
    assert_allclose([found["lower"], found["upper"]], expected)


def test_dates_are_averaged_too():
    X = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=220, tz="Asia/Tokyo")})
    curve = ALE(lambda X: X["day"].dt.day).compute(X, "day", observed=True, y=np.arange(220))
    assert curve.observed["value"].tolist() == X["day"][5::11].tolist()


@pytest.mark.parametrize("method", ["predict", "predict_proba", "decision_function"])
def test_classifier_shows_shares_beside_probabilities(rng, method):
    X = pd.DataFrame({"k": rng.integers(3, size=200), "b": rng.normal(size=200)})
    y = np.where((X["k"] > 0) & (X["b"] + rng.normal(size=200) > 0), "yes", "no")
    model = LogisticRegression().fit(X, y)
    found = ALE(model).compute(X, "k", observed=True, y=y, method=method).observed
    for row in found.itertuples():
        inside = X["k"] == row.value
        test = stats.binomtest(int((y[inside] == "yes").sum()), int(inside.sum()))
        assert_allclose([row.lower, row.upper], test.proportion_ci(method="wilson"), atol=1e-12)
        assert_allclose(row.observed, test.statistic)
        assert_allclose(row.predicted, model.predict_proba(X[inside])[:, 1].mean())
    with pytest.raises(ValueError, match="no predict_proba"):
        ALE(LinearSVC().fit(X, y)).compute(X, "k", observed=True, y=y)


def test_whole_weights_are_repeated_rows(rng):
    X, y, counts = rng.normal(size=(300, 1)), rng.normal(size=300), rng.integers(1, 4, 300)
    ale = ALE(np.sin)
    weighted = ale.compute(X, 0, observed=True, y=y, sample_weight=counts, weight_type="frequency")
    repeated = ale.compute(X.repeat(counts, axis=0), 0, observed=True, y=y.repeat(counts))
    assert_allclose(weighted.observed, repeated.observed)
    assert_allclose(weighted.details.observed.p_value, repeated.details.observed.p_value)


def test_groups_and_regions_have_their_own_means_and_are_saved(rng):
    X = pd.DataFrame(rng.normal(size=(800, 2)), columns=["a", "b"])
    y = rng.normal(size=800)
    ale = ALE(lambda X: X["a"] * (X["b"] > 0))
    curve = Explanation.from_json(ale.explain(X, observed=True, y=y, by=y > 0).to_json())["a"]
    for part, rows in (curve.groups[True], y > 0), (curve.regions["b > 0"], X["b"] > 0):
        means = part.observed
        assert_allclose(np.average(means["observed"], weights=means["weight"]), y[rows].mean())


@pytest.mark.parametrize("is_binary", [False, True])
@pytest.mark.simulation
def test_intervals_count_clusters(rng, is_binary):
    hits = {True: [], False: []}
    for _ in range(300):
        site = np.arange(1200) % 40
        y = rng.normal(size=40)[site] + 0.5 * rng.normal(size=1200)
        y, truth = ((y > 0) * 1, 0.5) if is_binary else (y, 0)
        X = rng.integers(3, size=(1200, 1))
        for clustered, found in hits.items():
            options = {"y": y, "clusters": site if clustered else None, "confidence_level": 0}
            means = ALE(np.sin).compute(X, 0, observed=True, **options).observed
            found.extend((means["lower"] <= truth) & (truth <= means["upper"]))
    assert 0.92 <= np.mean(hits[True]) <= 0.98
    assert np.mean(hits[False]) < 0.7


def test_rare_counts_get_the_score_interval_of_a_poisson_rate():
    X = np.repeat([0, 1, 2], 5000)[:, None]
    y = np.zeros(len(X))
    y[[5000, *range(10_000, 10_009)]] = 1
    means = ALE(np.sin).compute(X, 0, observed=True, y=2.5 * y).observed
    events, z = np.array([0, 1, 9]), stats.norm.ppf(0.975)
    expected = events + z**2 / 2 + np.array([[-z], [z]]) * np.sqrt(events + z**2 / 4)
    assert_allclose([means["lower"], means["upper"]], 2.5 * expected / 5000, rtol=0.005, atol=1e-12)


@pytest.mark.parametrize("n_claims", [1, 3, 10])
def test_intervals_cover_the_cost_of_a_few_claims(rng, n_claims):
    X = np.arange(100_000)[:, None] % 500
    exposure = rng.uniform(0.05, 1, len(X))
    rate = n_claims / (200 * exposure.mean())
    y = rng.gamma(rng.poisson(rate * exposure)) / exposure
    options = {"y": y, "sample_weight": exposure, "feature_type": "categorical"}
    options |= {"grid_points": np.arange(500), "confidence_level": 0}
    means = ALE(np.sin).compute(X, 0, observed=True, **options).observed
    assert 0.92 <= np.mean((means["lower"] <= rate) & (rate <= means["upper"])) <= 0.99


def outcomes(kind, score, rng):
    """Give the true mean, a draw, and its options."""
    n_rows = len(score)
    if kind == "normal":
        return score, score + np.exp(score / 2) * rng.normal(size=n_rows), {}
    if kind == "rare class":
        chance = special.expit(score - 4)
        return chance, rng.random(n_rows) < chance, {}
    if kind == "claims":
        rate, exposure = np.exp(score - 2), rng.uniform(0.05, 1, n_rows)
        return rate, rng.poisson(rate * exposure) / exposure, {"sample_weight": exposure}
    site = np.arange(n_rows) % 30
    return score, score + rng.normal(size=30)[site] + rng.normal(size=n_rows), {"clusters": site}


@pytest.mark.parametrize("kind", ["normal", "rare class", "claims", "clusters"])
@pytest.mark.simulation
def test_a_correct_model_rarely_gets_a_misfit(rng, kind):
    alarms = []
    for _ in range(20):
        X = rng.normal(size=(900, 20))
        X[:, 1] = rng.normal(size=30)[np.arange(900) % 30]
        X[:, 2] = rng.geometric(0.6, 900)
        _, y, options = outcomes(kind, X[:, 0], rng)
        model = ALE(lambda X, kind=kind: outcomes(kind, X[:, 0], rng)[0])
        options |= {"interactions": None, "confidence_level": 0, "grid_resolution": 2}
        findings = model.explain(X, observed=True, y=y, **options).findings()
        alarms.append((findings["kind"] == "misfit").any())
    assert np.mean(alarms) <= 0.1


def test_misfit_names_a_bent_effect_and_an_ignored_column(rng):
    X = pd.DataFrame(rng.normal(size=(2000, 4)), columns=["bent", "right", "ignored", "idle"])
    y = X["bent"] + 0.3 * X["bent"] ** 2 + X["right"] + 0.4 * X["ignored"] + rng.normal(size=2000)
    model = LinearRegression().fit(X[["bent", "right"]], y)

    def misfits(ale, features):
        findings = ale.explain(X.assign(target=2 * y), features, observed=True, y=y).findings()
        return {name for names in findings.query("kind == 'misfit'")["features"] for name in names}

    function = ALE(lambda X: model.predict(X[["bent", "right"]]))
    assert misfits(ALE(model), None) == misfits(function, None) == {"bent"}
    assert misfits(ALE(model), list(X)) == misfits(function, list(X)) == {"bent", "ignored"}


def test_a_model_that_is_off_everywhere_is_not_blamed_on_a_feature(rng):
    X = rng.normal(size=(1000, 3))
    y = X[:, 0] + 1 + rng.normal(size=1000)
    findings = ALE(lambda X: X[:, 0]).explain(X, observed=True, y=y).findings()
    assert findings.query("kind == 'misfit'")["features"].tolist() == [()]
