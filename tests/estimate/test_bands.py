"""Bands: their coverage, and their dependence on the seed alone."""

import numpy as np
import pandas as pd
import pytest
from helpers import correlated, product
from least_squares import Line
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from hidimstat_ale import ALE
from hidimstat_ale._effects import bands


def covers(curve, truth):
    return (curve.lower[:, 0] <= truth) & (truth <= curve.upper[:, 0])


def simulate(rng, runs, **options):
    """The true effect of x0 in x0 * x1 is rho * (x0**2 - 1) / 2."""
    for seed in range(runs):
        curve = ALE(product).compute(correlated(rng, 2000, 0.5), 0, random_state=seed, **options)
        yield covers(curve, 0.5 * (curve.grid**2 - 1) / 2)


@pytest.mark.simulation
def test_pointwise_coverage(rng):
    assert 0.92 <= np.mean([hits.mean() for hits in simulate(rng, 400)]) <= 0.98


@pytest.mark.simulation
def test_simultaneous_coverage(rng):
    assert np.mean([hits.all() for hits in simulate(rng, 200, band="simultaneous")]) >= 0.89


@pytest.mark.simulation
def test_refit_covers_the_true_effect(rng):
    refit, data = [], []
    for seed in range(200):
        X = correlated(rng, 200, 0.5)
        y = X @ [2, -1] + 2 * rng.normal(size=200)
        ale = ALE(Line().fit(X, y))
        for found, uncertainty in (refit, "refit"), (data, "data"):
            curve = ale.compute(X, 0, uncertainty=uncertainty, y=y, random_state=seed)
            found.append(covers(curve, 2 * curve.grid).mean())
    assert 0.92 <= np.mean(refit) <= 0.98
    assert np.mean(data) < 0.9


def test_width_is_that_of_a_mean(rng):
    """For a linear model only the centring is uncertain."""
    X = rng.normal(size=(40_000, 1))
    curve = ALE(lambda X: X[:, 0]).compute(X, 0, n_bootstraps=400, random_state=0)
    assert_allclose(curve.upper - curve.values, 1.96 / 200, rtol=0.1)


def test_whole_weights_narrow_the_band_like_repeated_rows(rng):
    X = correlated(rng, 500, 0.5)
    options = {"n_bootstraps": 600, "random_state": 0}
    counts = {"sample_weight": np.full(500, 9), "weight_type": "frequency"}
    weighted = ALE(product).compute(X, 0, **counts, **options)
    repeated = ALE(product).compute(np.repeat(X, 9, axis=0), 0, **options)
    assert_allclose(weighted.upper - weighted.lower, repeated.upper - repeated.lower, rtol=0.15)


@pytest.mark.parametrize("make", [int, np.random.default_rng, np.random.RandomState])
def test_seed_moves_the_band_only(rng, make):
    X = correlated(rng, 300, 0.5)
    one, same, other = (ALE(product).compute(X, 0, random_state=make(s)) for s in (1, 1, 2))
    assert_array_equal(one.upper, same.upper)
    assert_array_equal(one.values, other.values)
    assert not np.allclose(one.upper, other.upper)
    assert ALE(product).compute(X, 0, confidence_level=0).lower is None


def test_two_rows_have_a_finite_band():
    curve = ALE(product).compute([[0, 1], [1, 3]], 0, random_state=0, band="simultaneous")
    assert np.isfinite(curve.upper).all()


def test_refit_is_repeatable_and_changes_nothing(rng):
    X = correlated(rng, 100, 0.5)
    y = product(X)
    model = RandomForestRegressor(3).fit(X, y)
    before, state = model.predict(X), np.random.get_state()[1].copy()  # noqa: NPY002
    options = {"uncertainty": "refit", "y": y, "n_bootstraps": 4, "random_state": 0}
    one, other = (ALE(model).compute(X, 0, n_jobs=n_jobs, **options) for n_jobs in (1, 2))
    assert_array_equal(one.upper, other.upper)
    assert_array_equal(one.values, ALE(model).compute(X, 0).values)
    assert_array_equal(ALE(model).explain(X, **options)["X0"].upper, one.upper)
    assert_array_equal(model.predict(X), before)
    assert model.random_state is None
    assert_array_equal(np.random.get_state()[1], state)  # noqa: NPY002


def test_refit_keeps_rare_levels_and_classes(rng):
    X = pd.DataFrame({"x": rng.normal(size=60), "level": ["a", "b"] * 29 + ["c", "d"]})
    y = pd.Series(["rare"] + ["no", "yes", "no"] * 19 + ["yes"] * 2, index=rng.permutation(60))
    encode = make_column_transformer((OneHotEncoder(), ["level"]), remainder="passthrough")
    model = make_pipeline(encode, LogisticRegression()).fit(X, y)
    curve = ALE(model).compute(X, "level", method="auto", uncertainty="refit", y=y)
    assert (curve.upper > curve.lower).all()


def test_refit_fits_with_the_weights(rng):
    X = rng.normal(size=(300, 1))
    weights = np.tile([1e-9, 1.5], 150)
    y = X[:, 0] + (weights < 1) * rng.normal(0, 100, 300)
    model = make_pipeline(StandardScaler(), LinearRegression())
    model.fit(X, y, linearregression__sample_weight=weights)
    curve = ALE(model).compute(X, 0, uncertainty="refit", y=y, sample_weight=weights)
    assert (curve.upper - curve.values).max() < 0.5


def test_what_cannot_be_refitted(rng):
    X, y = rng.normal(size=(30, 2)), np.arange(30) % 2
    for model, options, match in [
        (product, {"y": y}, "clone and fit"),
        (LinearRegression().fit(X, y), {"y": y[1:]}, "y needs a value for each of 30"),
        (LogisticRegression().fit(X, y), {"y": y + 1}, "model's classes"),
        (KNeighborsRegressor().fit(X, y), {"y": y, "sample_weight": y + 1}, "sample_weight"),
    ]:
        with pytest.raises((TypeError, ValueError), match=match):
            ALE(model).compute(X, 0, uncertainty="refit", **options)


def test_progress_bar(rng, capsys):
    X = correlated(rng, 50, 0)
    ale = ALE(LinearRegression().fit(X, X[:, 0]))
    ale.compute(X, 0, uncertainty="refit", y=X[:, 0])
    assert capsys.readouterr().err == ""
    ale.compute(X, 0, uncertainty="refit", y=X[:, 0], progress=True)
    assert "Refits: 100%" in capsys.readouterr().err


@pytest.mark.parametrize("n_points", [1, 20])
def test_simultaneous_band_of_independent_points_is_sidaks(rng, n_points):
    """Many replicates, of only 10 clusters."""
    replicates = rng.normal(size=(500, n_points, 1))
    rule = bands.BandRule(0.95, is_simultaneous=True, degrees_of_freedom=9)
    width = bands.half_width(np.zeros((n_points, 1)), replicates, slice(None), rule)
    expected = stats.t.ppf((1 + 0.95 ** (1 / n_points)) / 2, 9)
    assert_allclose(width / replicates.std(axis=0, ddof=1), expected, rtol=0.04)


@pytest.mark.parametrize(("n_clusters", "count"), [(None, 5), (20, 20)])
def test_simultaneous_band_of_few_replicates_covers(rng, n_clusters, count):
    """The errors of a line; with clusters, those of a mean, from random halves of them."""
    line = np.array([np.linspace(-2, 2, 9), np.ones(9)])
    rule = bands.BandRule(0.95, True, count - 1, n_clusters=n_clusters)
    hits = []
    for _ in range(150):
        replicates = rng.normal(size=(count, 2)) @ line
        if n_clusters:
            clusters = rng.normal(size=(n_clusters, 2)) @ line * np.sqrt(n_clusters)
            replicates = np.array([rng.permutation(clusters)[:10].mean(0) for _ in range(count)])
        width = bands.half_width(np.zeros((9, 1)), replicates[..., None], slice(None), rule)
        errors = rng.normal(size=(200, 2)) @ line
        hits.append((np.abs(errors) <= width.T).all(axis=1).mean())
    assert 0.93 <= np.mean(hits) <= 0.97


def test_scaled_folds_give_students_interval_of_a_mean(rng):
    folds = rng.normal(size=5)
    without_each = ((folds.sum() - folds) / 4).reshape(5, 1, 1)
    rule = bands.BandRule(0.95, is_simultaneous=False, degrees_of_freedom=4, scale=4 * 4 / 5)
    width = bands.half_width(without_each.mean(axis=0), without_each, slice(None), rule)
    assert_allclose(width, stats.t.ppf(0.975, 4) * stats.sem(folds))
    deviations = bands.scaled_deviations(without_each.mean(axis=0), without_each, rule)
    assert_allclose(np.linalg.norm(deviations), stats.sem(folds))


def test_a_forests_refits_by_cluster_are_measured_from_the_estimate(rng):
    """Only one site has a step, so each refit has all of it or none: 0 or 1 from the estimate."""
    site = np.arange(100) % 20
    X, y = site[:, None] / 2, (site == 19) * 1.0
    forest = RandomForestRegressor(1, bootstrap=False).fit(X, y)
    options = {"reference": 0, "grid_points": [0, 9.5], "percentiles": (0, 100), "random_state": 0}
    curve = ALE(forest).compute(X, 0, uncertainty="refit", y=y, clusters=site, **options)
    n_without = round(curve.p_value[0] * 21) - 1
    assert 0 < n_without < 20
    expected = stats.t.ppf(0.975, 19) * np.sqrt(n_without / 19)
    assert_allclose((curve.upper - curve.values)[-1], expected)
