"""What rests on drawn rows: regions, pairs, partners and PDP."""

import numpy as np
import pandas as pd
import pytest
from helpers import as_pandas
from numpy.testing import assert_allclose
from scipy import stats

from hidimstat_ale import ALE

QUICK = {"confidence_level": 0, "grid_resolution": 8}


def table(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)).round(4), columns=[*"abc"])
    return X.assign(t=rng.integers(2, size=n_rows), city=rng.choice([*"uvwx"], n_rows))


def smooth(X):
    X = as_pandas(X)
    slope = np.tanh(X["b"]) + 0.8 * np.sin(X["c"]) + 0.7 * X["t"] + X["city"].isin([*"ux"])
    return (X["a"] * slope).to_numpy(float)


def searched(model, X, feature="a", **options):
    return ALE(model).compute(X, feature, regions=True, pdp=True, **QUICK, **options)


def assert_same(one, other, tolerance=1e-9):
    assert one.regions
    assert list(one.regions) == list(other.regions)
    for rule, region in one.regions.items():
        assert_allclose(other.regions[rule].values, region.values, atol=tolerance)
    assert_allclose(other.pdp, one.pdp, atol=tolerance)


def test_containers(make_frame):
    assert_same(searched(smooth, table(1500)), searched(smooth, make_frame(table(1500))))


def test_names_units_and_offsets():
    X = table(3000)
    cities = dict(zip("uvwx", "zyxw", strict=True))
    other = X.assign(b=X["b"] * 1000, c=X["c"] + 50, city=X["city"].map(cities)).add_prefix("my ")

    def model(X):
        X = X.rename(columns=lambda name: name.removeprefix("my "))
        city = X["city"].map({new: old for old, new in cities.items()})
        return 7 + 100 * smooth(X.assign(b=X["b"] / 1000, c=X["c"] - 50, city=city))

    one, two = searched(smooth, X), searched(model, other, "my a")
    assert_allclose(two.pdp, 100 * one.pdp, atol=1e-7)
    sizes = [sorted(each.counts.sum() for each in curve.regions.values()) for curve in (one, two)]
    assert sizes[0] == sizes[1]


def test_a_few_heavy_rows_have_regions():
    X = table(40)[["a", "t"]]
    ale = ALE(lambda X: X["a"] * (2 * X["t"] - 1))
    weighted = ale.compute(
        X, "a", regions=True, sample_weight=np.full(40, 500), weight_type="frequency", **QUICK
    )
    repeated = ale.compute(X.loc[X.index.repeat(500)], "a", regions=True, **QUICK)
    assert list(weighted.regions) == list(repeated.regions) == ["t = 0", "t = 1"]


@pytest.mark.parametrize("design", ["heavy row", "balanced", "long tail"])
def test_the_sample_is_fair(rng, design):
    X = {
        "heavy row": lambda: rng.normal(size=(8000, 3)) * (rng.random((8000, 1)) < 0.5),
        "balanced": lambda: np.indices([2] * 13).reshape(13, -1).T.astype(float),
        "long tail": lambda: np.exp(5 * rng.normal(size=(8000, 2))),
    }[design]()

    def share(X):
        return (X[:, 1:] > 0.5).mean(axis=1)

    for seed in range(5):
        ale = ALE(lambda X: X[:, 0] * share(X))
        curve = ale.compute(X, 0, pdp=True, random_state=seed, **QUICK)
        assert np.ptp(curve.pdp) / np.ptp(curve.grid) == pytest.approx(share(X).mean(), abs=0.05)


def test_sixty_features_that_flip_all_have_regions(rng):
    X = pd.DataFrame(rng.normal(size=(300, 60))).add_prefix("x").assign(t=np.arange(300) % 2)
    ale = ALE(lambda X: X.drop(columns="t").to_numpy().sum(axis=1) * (2 * X["t"].to_numpy() - 1))
    review = ale.explain(X.iloc[:, ::-1], interactions=None, regions=True, **QUICK)
    assert all(list(review[name].regions) == ["t = 0", "t = 1"] for name in X.columns[:60])


def test_a_wide_table_says_what_it_did_not_search(rng):
    X = pd.DataFrame(rng.normal(size=(300, 110))).add_prefix("x").assign(t=np.arange(300) % 2)
    ale = ALE(lambda X: (X["x0"] + 1e-4 * X["x1"]) * X["t"] + X["x2"], tied="ignore")
    found = ale.explain(X, **QUICK).summary().set_index("feature")["n_regions"]
    assert found[["x0", "x1", "x2"]].fillna(-1).tolist() == [2, -1, 0]


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_values_within_rounding_are_never_parted(rng, dtype):
    hour = rng.integers(24, size=3000)
    cosine = np.cos((2 * np.pi * hour / 24).astype(dtype))
    X = pd.DataFrame({"a": rng.normal(size=3000), "cos": cosine, "sin": np.sin(np.pi * hour / 12)})
    assert len(np.unique(cosine)) > 13
    exact = np.minimum(hour, 24 - hour)
    for level in range(1, 12):
        parting = cosine[exact == level].min()
        ale = ALE(lambda X, parting=parting: X["a"] * (X["cos"] > parting))
        curve = ale.compute(X[["a", "cos"]], "a", regions=True, **QUICK)
        for rule in curve.regions or ():
            is_inside = X.eval(rule) if " in " not in rule else None
            assert len(rule) < 24
            assert is_inside is None or is_inside.groupby(exact).nunique().max() == 1
    observed = ALE(lambda X: X["sin"] + X["cos"], tied="ignore").compute(
        X, "cos", observed=True, y=X["a"]
    )
    assert_allclose(observed.details.observed.weight, np.bincount(exact)[::-1])


def test_partners(rng):
    X = table(2000).assign(kind=rng.choice([*"pqr"], 2000))
    X["b"] = np.exp(-X["a"] + 0.7 * rng.normal(size=2000))
    X["c"] += X["city"] == "v"
    X["sort"] = X["kind"].where(rng.random(2000) < 0.6, rng.choice([*"pqr"], 2000))
    review = ALE(smooth).explain(X, interactions=None, **QUICK)
    partners = {name: review[name].details.partner for name in X}
    assert partners.pop("t") is None
    found = {name: partner.feature for name, partner in partners.items()}
    assert found == {"a": "b", "b": "a", "c": "city", "city": "c", "kind": "sort", "sort": "kind"}
    ranks = X["c"].rank()
    expected = {
        "a": -stats.spearmanr(X["a"], X["b"]).statistic,
        "c": ranks.groupby(X["city"]).transform("mean").std() / ranks.std(),
        "kind": stats.contingency.association(pd.crosstab(X["kind"], X["sort"]).to_numpy()),
    }
    for name, size in expected.items():
        assert partners[name].association == pytest.approx(size, abs=0.005)
