"""Effects on the user's own scale: links and references."""

import numpy as np
import pandas as pd
import pytest
from helpers import WHOLE, Spy, correlated, product
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression, PoissonRegressor

from hidimstat_ale import ALE, Explanation


@pytest.fixture
def X(rng):
    a, b = correlated(rng, 600, 0.6).T
    return pd.DataFrame({"a": a, "b": b, "flag": (a + rng.normal(size=600) > 0) * 1})


@pytest.mark.parametrize("link", ["log", "logit"])
def test_curves_of_a_glm_are_its_coefficients(X, rng, link):
    score = X @ [0.5, -0.3, 0.8]
    if link == "log":
        model = PoissonRegressor(alpha=0).fit(X, rng.poisson(np.exp(score)))
    else:
        model = LogisticRegression().fit(X, score + rng.logistic(size=len(X)) > 0)
    review = ALE(model).explain(X, link=link, method="predict")
    for name, coefficient in zip(X, model.coef_.ravel(), strict=True):
        curve = review[name]
        assert_allclose(curve.values[:, 0], coefficient * (curve.grid - X[name].mean()), atol=1e-10)
        assert_allclose(curve.importance, abs(coefficient) * X[name].std(ddof=0))
    assert review.interactions()["strength"].max() < 1e-10
    assert_allclose(review.r2_main, 1)


def test_both_engines_take_the_link(X):
    pytest.importorskip("treelite")
    model = HistGradientBoostingClassifier(max_iter=8).fit(X, X["a"] * X["b"] > 0.2)
    options = {"link": "logit", "reference": 0.1, "pdp": True}
    one, other = (ALE(model).compute(X, "a", engine=e, **options) for e in ("predict", "trees"))
    score = ALE(model).compute(X, "a", method="decision_function", reference=0.1, pdp=True)
    assert_allclose(one.values, other.values, atol=1e-9)
    assert_allclose(one.values, score.values, atol=1e-9)
    assert_allclose(one.pdp, score.pdp, atol=1e-9)


def test_predictions_outside_the_domain_are_counted():
    X = np.arange(-3.0, 17)[:, None]
    model = Spy(lambda X: X[:, 0])
    with pytest.raises(ValueError, match="above 0, but those of 4 of 20 rows"):
        ALE(model).compute(X, 0, link="log")
    assert model.rows < 2 * len(X)
    with pytest.raises(ValueError, match="between 0 and 1, but those of 11 of 20 rows"):
        ALE(lambda X: X[:, 0] / 10).compute(X, 0, link="logit")
    with pytest.raises(ValueError, match="when 'X0' is varied"):
        ALE(lambda X: 1 + X[:, 0] - X[:, 1], tied="ignore").compute(np.tile(X, 2), 0, link="log")


def test_relativities_to_a_base_level(rng):
    factors = {"north": 1.0, "east": 1.5, "south": 0.8}
    X = pd.DataFrame({"zone": rng.choice(list(factors), 300), "age": rng.integers(18, 80, 300)})
    ale = ALE(lambda X: X["zone"].map(factors) * 0.99 ** X["age"])
    review = ale.explain(X, link="log", reference={"zone": "east", "age": 40.5})
    for each in review, Explanation.from_json(review.to_json()):
        zone, age = each["zone"], each["age"]
        assert_allclose(np.exp(zone.values[:, 0]), [factors[level] / 1.5 for level in zone.grid])
        assert_allclose(np.exp(age.values[:, 0]), 0.99 ** (age.grid - 40.5))
        assert age.grid[age.details.reference] == 40.5
    assert_allclose(review.r2_main, 1)


@pytest.mark.parametrize("quantile", [0, 0.001, 0.03, 0.5, 0.9991, 1])
@pytest.mark.parametrize("grid_points", [None, [-9, -1, 0, 2.5, 9]])
def test_reference_is_a_shown_point_with_no_empty_bin(X, quantile, grid_points):
    at = X["a"].quantile(quantile)
    curve = ALE(lambda X: np.sin(X["a"]) + X["b"]).compute(
        X, "a", reference=at, grid_points=grid_points, by="flag", pdp=True
    )
    expected = np.sin(curve.grid) - np.sin(at)
    assert at in curve.grid
    assert (curve.counts > 0).all()
    for values in curve.values, curve.pdp, curve.lower, curve.groups[1].values:
        assert_allclose(values[:, 0], expected, atol=1e-12)
    assert_allclose(curve.details.mean_effect, np.sin(X["a"]).mean() - np.sin(at))


@pytest.mark.simulation
def test_band_is_for_the_contrast(rng):
    hits = []
    for seed in range(150):
        X = correlated(rng, 1000, 0.5)
        curve = ALE(product).compute(X, 0, reference=-1, random_state=seed)
        truth = 0.5 * (curve.grid**2 - 1) / 2
        away = curve.grid != -1
        assert_array_equal(curve.upper[~away], 0)
        hits.append(((curve.lower[:, 0] <= truth) & (truth <= curve.upper[:, 0]))[away].mean())
    assert 0.92 <= np.mean(hits) <= 0.98


def test_reference_of_a_date_and_a_missing_value(make_frame):
    days = pd.Series(pd.date_range("2020-01-01", periods=60)).mask(np.arange(60) % 7 == 0)

    def day_number(X):
        return pd.Series(np.asarray(X["day"])).dt.day_of_year.fillna(100)

    X = make_frame(pd.DataFrame({"day": days}))
    curve = ALE(day_number).compute(X, "day", reference="2020-01-20", **WHOLE)
    assert_allclose(curve.values[:, 0], pd.DatetimeIndex(curve.grid).day_of_year - 20)
    assert_allclose(curve.missing_effect, 80)


@pytest.mark.parametrize(
    ("features", "reference", "match"),
    [
        ("a", 99, "within the data, from"),
        ("a", "high", "must be a number"),
        ("a", np.nan, "must be a number"),
        ("flag", 2, "one of its levels in the data, 0, 1"),
        ("a", {"aa": 0}, "Unknown feature 'aa'"),
        (["a", "b"], 0, "reference is for curves"),
    ],
)
def test_bad_reference_is_refused_before_any_work(X, features, reference, match):
    model = Spy(lambda X: X["a"])
    with pytest.raises(ValueError, match=match):
        ALE(model).compute(X, features, reference=reference)
    assert not model.batches


def test_one_reference_cannot_serve_several_features(X):
    with pytest.raises(ValueError, match="dict by feature"):
        ALE(lambda X: X["a"]).explain(X, reference=0)


@pytest.mark.parametrize("features", ["a", ["a", "b"]])
def test_a_table_has_the_ratios_of_a_link(features):
    X = pd.DataFrame({"a": [0, 0, 1, 1] * 10, "b": [0, 1] * 20})
    ale = ALE(lambda X: 3.0 ** X["a"] * 2.0 ** (X["a"] * X["b"]), tied="ignore")
    table = ale.compute(X, features, link="log").to_frame()
    ratios = table[["ratio", "ratio_lower", "ratio_upper"]]
    assert_allclose(np.log(ratios), table[["effect", "lower", "upper"]], atol=1e-12)
    assert "ratio" not in ale.compute(X, features).to_frame()
