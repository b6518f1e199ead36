"""Levels without an order: each row visits the levels whose rows resemble its level's."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from helpers import Spy
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from hidimstat_ale import ALE


def table(rng, n_rows, n_levels, skew=0.0):
    chances = np.exp(-skew * np.arange(n_levels))
    codes = np.append(
        np.arange(n_levels), rng.choice(n_levels, n_rows - n_levels, p=chances / chances.sum())
    )
    names = np.array([f"L{at}" for at in range(n_levels)], dtype=object)
    near = (codes % 7 + 3 * rng.normal(size=n_rows)).round()
    return pd.DataFrame({"level": names[codes], "near": near, "kind": rng.choice([*"pqr"], n_rows)})


def code(X):
    return X["level"].str[1:].astype(float).to_numpy()


def tangled(X):
    return np.sin(code(X)) * (X["near"].to_numpy() + (X["kind"] == "p").to_numpy(bool)) + np.cos(
        3 * code(X)
    )


def by_definition(model, X, weights):
    """The estimator of docs/method.md, written out."""
    levels = sorted(set(X["level"]), key=lambda name: int(name[1:]))
    mass = {level: weights[X["level"] == level].sum() for level in levels}

    def shares(column):
        return pd.crosstab(X["level"], X[column], weights, aggfunc="sum", normalize="index").fillna(
            0
        )

    near, kind = shares("near").cumsum(axis=1), shares("kind")
    pull = {}
    for a, b in permutations(levels, 2):
        gap = max(
            (near.loc[a] - near.loc[b]).abs().max(), (kind.loc[a] - kind.loc[b]).abs().sum() / 2
        )
        pull[a, b] = mass[b] * max(1 - gap, 0.01) ** 2
    design, changes = [], []
    for a, b in pull:
        is_own = X["level"] == a
        share = pull[a, b] / sum(pull[a, other] for other in levels if other != a)
        effects = model(X[is_own].assign(level=b)) - model(X[is_own])
        root = np.sqrt(mass[a] * share)
        design.append(root * (np.equal(levels, b) * 1.0 - np.equal(levels, a)))
        changes.append(root * np.average(effects, weights=weights[is_own]))
    values = np.linalg.lstsq(np.array(design), np.array(changes))[0]
    return values - np.average(values, weights=list(mass.values()))


def test_it_is_the_least_squares_fit_of_the_steps(rng):
    X, weights = table(rng, 600, 12), rng.uniform(0.5, 2, 600)
    X["near"] = X["near"].clip(0, 6)  # so that the quantiles hold every value
    curve = ALE(tangled).compute(X, "level", sample_weight=weights)
    assert list(curve.grid) == [f"L{at}" for at in range(12)]
    assert_allclose(curve.values[:, 0], by_definition(tangled, X, weights), atol=1e-10)


def test_the_worked_example_of_the_manual():
    X = pd.DataFrame({"city": [*"aabbcc"], "w": [1, 2, 1, 2, 2, 3]})
    curve = ALE(lambda X: X["w"] * (X["city"] == "c")).compute(X, "city")
    assert_allclose(curve.values[:, 0], np.array([-1, -1, 2]) / 3 * (0.2 * 1.5 + 0.5 * 2.5) / 0.7)


@pytest.mark.parametrize(("n_rows", "n_levels"), [(300, 9), (50_000, 30), (3000, 400)])
def test_an_additive_model_is_exact_also_in_groups(rng, n_rows, n_levels):
    X = table(rng, n_rows, n_levels, skew=8 / n_levels)
    X.loc[n_levels::11, "level"] = None
    ale = ALE(lambda X: np.sin(np.nan_to_num(code(X), nan=1)) + X["near"] ** 2)
    curve = ale.compute(X, "level", by="kind", n_bootstraps=3, reference="L0")
    for each in (curve, *curve.groups.values()):
        assert_allclose(each.values[:, 0], np.sin(np.arange(n_levels)), atol=1e-8)
        assert_allclose(each.missing_effect, np.sin(1))
        assert_allclose(each.upper, each.lower, atol=1e-7)


@pytest.mark.parametrize("n_levels", [20, 1000])
def test_a_long_table_costs_under_three_passes(rng, n_levels):
    X, spy = table(rng, 50_000, n_levels, skew=8 / n_levels), Spy(tangled)
    ALE(spy).compute(X, "level", confidence_level=0)
    assert spy.rows - len(X) < 2.6 * len(X)


def test_no_seed_moves_it_and_the_order_of_rows_less_than_its_band(rng):
    X = table(rng, 50_000, 12, skew=0.5)
    curve = ALE(tangled).compute(X, "level", random_state=0)
    assert_allclose(ALE(tangled).compute(X, "level", random_state=1).values, curve.values)
    shuffled = ALE(tangled).compute(X.sample(frac=1, random_state=0), "level")
    gaps, half_widths = shuffled.values - curve.values, curve.upper - curve.values
    assert np.linalg.norm(gaps) < np.linalg.norm(half_widths)


def test_levels_that_nothing_resembles_stay_connected(rng):
    X = table(rng, 50_000, 8)
    X["near"] += 100 * (code(X) < 4)
    curve = ALE(lambda X: code(X) + X["near"]).compute(X, "level")
    assert_allclose(np.diff(curve.values[:, 0]), 1)


@pytest.mark.parametrize("n_rows", [200, 50_000])
def test_curves_and_surface_make_up_any_model_of_two_such_features(rng, n_rows):
    X = table(rng, n_rows, 9, skew=0.4)
    X["other"] = [f"o{at}" for at in (code(X) // 3 + rng.integers(3, size=n_rows)).astype(int)]
    cells = rng.normal(size=(9, 5))
    ale = ALE(lambda X: cells[code(X).astype(int), X["other"].str[1:].astype(int)])
    review = ale.explain(X, ["level", "other"], interactions=[("level", "other")], regions=False)
    assert review["level", "other"].empty.any()
    assert review.r2_main < 0.9
    assert review.r2_pairs == pytest.approx(1, abs=1e-12)


def test_the_tree_engine_agrees(rng):
    X = table(rng, 1500, 10, skew=0.4).astype({"level": "category", "kind": "category"})
    model = HistGradientBoostingRegressor(max_iter=10).fit(X, tangled(X.astype({"level": str})))
    trees, calls = (ALE(model).compute(X, "level", engine=each) for each in ("trees", "predict"))
    assert_allclose(trees.values, calls.values, atol=1e-9)


def test_regions_and_pairs_are_found_in_its_steps(rng):
    X = table(rng, 3000, 8)
    review = ALE(lambda X: np.sin(code(X)) * (X["kind"] == "p")).explain(X)
    assert list(review["level"].regions) == ["kind = p", "kind in {q, r}"]
    assert set(review.interactions().iloc[0, :2]) == {"level", "kind"}


def test_a_category_of_many_codes_has_the_effects_of_the_same_levels_as_text(rng):
    stores = rng.integers(12, size=600)
    X = pd.DataFrame({"store": stores + 10, "x": rng.normal(np.sin(stores))})
    ale = ALE(lambda X: X["store"].astype(int) % 5 * X["x"])
    as_codes, as_text = (
        ale.compute(X.astype({"store": dtype}), "store") for dtype in ("category", str)
    )
    assert_allclose(as_codes.values, as_text.values)


@pytest.mark.simulation
def test_bands_cover_though_the_shares_come_from_the_rows_too():
    def curve(seed, n_rows):
        rng = np.random.default_rng(seed)
        levels = rng.choice(12, n_rows, p=np.arange(1, 13) / 78)
        X = pd.DataFrame({"level": pd.Categorical(levels), "x": rng.normal(levels / 6)})
        ale = ALE(lambda X: np.sin(X["level"].to_numpy(int)) * X["x"], tied="ignore")
        return ale.compute(X, "level", random_state=seed)

    truth = curve(999, 500_000).values
    curves = [curve(seed, 2000) for seed in range(100)]
    assert 0.92 < np.mean([(each.lower <= truth) & (truth <= each.upper) for each in curves]) < 0.98


def test_folds_and_refits_of_an_additive_model_have_its_coefficients(rng):
    X = table(rng, 600, 6)
    y = code(X) ** 2 + X["near"] + rng.normal(size=600)
    encoder = make_column_transformer((OneHotEncoder(), ["level"]), ("passthrough", ["near"]))
    model = make_pipeline(encoder, LinearRegression()).fit(X, y)
    results = cross_validate(model, X, y, return_estimator=True, return_indices=True)
    of_folds = ALE.from_folds(results).compute(X, "level")
    for fold, fitted in zip(of_folds.folds, results["estimator"], strict=True):
        assert_allclose(np.diff(fold.values[:, 0]), np.diff(fitted[-1].coef_[:6]))
    refitted = ALE(model).compute(X, "level", uncertainty="refit", y=y, random_state=0)
    assert_allclose(np.diff(refitted.values[:, 0]), np.diff(model[-1].coef_[:6]))
    assert (refitted.upper > refitted.values).all()


def test_partitions_agree_with_memory_within_the_band(rng, monkeypatch):
    dd = pytest.importorskip("dask.dataframe")
    monkeypatch.setattr("hidimstat_ale._dask.estimating.GATHERED_ROWS", 2000)
    X = table(rng, 20_000, 8)
    in_parts = ALE(tangled).compute(dd.from_pandas(X, 3), "level", random_state=0)
    whole = ALE(tangled).compute(X, "level")
    assert_allclose(in_parts.counts, whole.counts)
    assert (abs(in_parts.values - whole.values) < 1.5 * (in_parts.upper - in_parts.values)).all()


@pytest.mark.simulation
def test_bands_of_coarser_levels_cover_too():
    def curve(seed, n_rows):
        rng = np.random.default_rng(seed)
        cities = rng.choice(12, n_rows, p=np.arange(1, 13) / 78)
        X = pd.DataFrame({"city": pd.Categorical(cities), "x": rng.normal(cities / 2)})
        X["state"] = np.array([*"pqrstu"])[cities // 2]
        ale = ALE(lambda X: np.sin(X["city"].to_numpy(int) // 2 * 2) * X["x"])
        return ale.compute(X, "state", random_state=seed)

    truth = curve(999, 500_000).values
    curves = [curve(seed, 2000) for seed in range(100)]
    coverage = np.mean([(each.lower <= truth) & (truth <= each.upper) for each in curves])
    assert 0.92 < coverage < 0.99
