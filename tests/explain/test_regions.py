"""What the stored local effects say of interactions: regions, and the search for pairs."""

import numpy as np
import pandas as pd
import pytest
from helpers import WHOLE, Spy, as_pandas
from matplotlib.legend import Legend
from numpy.testing import assert_allclose
from sklearn.ensemble import HistGradientBoostingRegressor

from hidimstat_ale import ALE, Explanation
from hidimstat_ale._data.distribution import roundest
from hidimstat_ale._reading.subsets import aligned


def normal(rng, n_rows, names="abc"):
    return pd.DataFrame(rng.normal(size=(n_rows, len(names))), columns=list(names))


def slope(curve):
    return np.polyfit(curve.grid, curve.values[:, 0], 1)[0]


def regions_of(model, X, feature="a", **options):
    return ALE(model).compute(X, feature, regions=True, **options).regions


@pytest.mark.parametrize("n_rows", [1000, 30_000])
@pytest.mark.parametrize("unit", [1, 0.01, 1e9])
@pytest.mark.parametrize("skewed", [False, True])
def test_a_sharp_switch_gives_two_regions(rng, n_rows, unit, skewed):
    X = normal(rng, n_rows)
    X["c"] = np.exp(X["c"]) if skewed else X["c"]
    regions = regions_of(lambda X: unit * 3 * X["a"] * np.sign(X["c"] - 0.33), X)
    assert list(regions) == ["c <= 0.33", "c > 0.33"]
    assert_allclose([slope(curve) for curve in regions.values()], [-3 * unit, 3 * unit])


def test_an_additive_feature_has_none(rng):
    X = normal(rng, 2000)
    assert regions_of(lambda X: np.exp(X["a"]) + X["b"] * X["c"], X) is None
    assert regions_of(lambda X: (np.exp(X["a"]) + X["b"]).astype("float32"), X) is None


@pytest.mark.parametrize("partner", [np.sign, np.exp, lambda z: z**3])
def test_a_withheld_partner_rarely_gives_a_split(rng, partner):
    def model(X):  # no threshold on the key can tell its sine
        return X["a"] * partner(2 * np.sin(1e6 * X["key"]))

    runs = [regions_of(model, normal(rng, 1000, [*"abcde", "key"])) for _ in range(40)]
    assert np.mean([regions is not None for regions in runs]) <= 0.05


def test_rules_select_the_rows_of_their_curves(rng):
    X = normal(rng, 4000).assign(work=rng.integers(2, size=4000))
    model = Spy(lambda X: X["a"] * X["work"] * (2 + np.tanh(3 * X["c"])))
    curve = ALE(model).compute(X, "a", regions=True, **WHOLE)
    assert next(iter(curve.regions)) == "work = 0"
    assert len(curve.regions) == 3
    for rule, region in curve.regions.items():
        rows = X.query(rule.replace(" = ", " == "))
        assert region.counts.sum() == len(rows)
        assert_allclose(region.mean_prediction, model.function(rows).mean())
    assert model.rows <= 3 * len(X) + 200  # as without regions


def test_sets_of_levels_and_missing_values(rng, make_frame):
    X = normal(rng, 3000).assign(city=rng.choice([*"uvwxyz"], 3000))
    X.loc[::4, "c"] = np.nan

    def by(condition):
        return lambda X: as_pandas(X)["a"] * condition(as_pandas(X))

    for condition, rules in [
        (lambda X: X["city"].isin([*"ux"]), ["city in {u, x}", "city not in {u, x}"]),
        (lambda X: X["city"] == "w", ["city = w", "city != w"]),
        (lambda X: X["c"].isna(), ["c is not missing", "c is missing"]),
        (lambda X: X["c"] > 0.5, ["c <= 0.5 or missing", "c > 0.5"]),
        (lambda X: X["b"].abs() < 1, ["b <= -1", "b in (-1, 1]", "b > 1"]),
    ]:
        assert list(regions_of(by(condition), make_frame(X))) == rules


def test_dates_and_ordered_levels_as_partners(rng):
    grade = pd.Categorical(rng.choice([*"CAB", "D"], 900), [*"DCBA"], ordered=True)
    X = normal(rng, 900).assign(day=pd.date_range("2020-01-01", periods=900), grade=grade)
    by_day = regions_of(lambda X: X["a"] * (X["day"] > "2021-03-01"), X)
    assert list(by_day) == ["day <= 2021-03-01", "day > 2021-03-01"]
    assert list(regions_of(lambda X: X["a"] * (X["grade"] > "C"), X)) == [
        "grade <= C",
        "grade >= B",
    ]


def test_regions_of_a_categorical_feature_with_weights_and_outputs(rng):
    X = normal(rng, 1500).assign(kind=rng.choice([*"xyz"], 1500))

    def model(X):
        return np.column_stack([X["b"], (X["kind"] == "y") * (X["c"] > -0.5)])

    weights = rng.uniform(0.5, 2, 1500)
    regions = regions_of(model, X, "kind", sample_weight=weights, by=X["b"] > 0)
    below, above = regions["c <= -0.5"], regions["c > -0.5"]
    assert_allclose(below.values, 0, atol=1e-12)
    assert_allclose(np.ptp(above.values, axis=0), [0, 1], atol=1e-12)
    assert_allclose(above.counts.sum(), weights[X["c"] > -0.5].sum())


@pytest.mark.parametrize(("n_rows", "least"), [(200, 30), (4000, 200)])
def test_no_region_is_small(rng, n_rows, least):
    X = normal(rng, n_rows)
    regions = regions_of(lambda X: X["a"] * np.exp(np.minimum(X["c"], 1.8)), X, **WHOLE)
    assert min(curve.counts.sum() for curve in regions.values()) >= least


def test_engines_and_saving_keep_the_regions(rng):
    pytest.importorskip("treelite")
    X = normal(rng, 2000)
    model = HistGradientBoostingRegressor(max_iter=20).fit(X, X["a"] * (1 + 2 * (X["c"] > 0)))
    one, other = (ALE(model).explain(X, engine=engine) for engine in ("predict", "trees"))
    loaded = Explanation.from_json(other.to_json())
    assert list(loaded["a"].regions) == list(one["a"].regions)
    for rule, region in one["a"].regions.items():
        assert_allclose(loaded["a"].regions[rule].values, region.values, atol=1e-9)
    assert ALE(model).explain(X, interactions=None)["a"].regions is None


def test_levelled_groups_of_an_additive_feature_coincide(rng):
    X = normal(rng, 1000)
    curve = ALE(lambda X: X["a"] ** 3 + X["b"]).compute(X, "a", by=X["a"] + X["b"] > 0)
    assert np.abs(curve.groups[True].values - curve.groups[False].values).min() > 1
    for group in curve.groups.values():
        assert_allclose(aligned(group, curve).values, curve.values, atol=1e-9)


@pytest.mark.parametrize(
    ("low", "high", "dtype", "expected"),
    [
        (0.3281, 0.3312, "f8", 0.33),
        (-0.2, 0.7, "f8", 0),
        (0.4, 0.5, "f8", 0.4),
        (0.29, 0.3, "f4", 0.29),
        (1234, 5678, "i8", 3000),
        (125, 127, "i1", 126),
        (1e-30, 3e-30, "f8", 2e-30),
    ],
)
def test_roundest(low, high, dtype, expected):
    assert roundest(*np.array([low, high], dtype)) == np.array(expected, dtype)


def test_search_finds_a_pair_without_main_effects(rng):
    X = normal(rng, 3000, "abcdefx").assign(z=rng.choice([-1, 1], 3000))
    review = ALE(lambda X: 0.3 * X[[*"abcdef"]].sum(axis=1) + 2 * X["x"] * X["z"]).explain(X)
    pairs = review.interactions()
    assert len(pairs) == 16
    assert pairs.iloc[0].tolist()[:2] == ["x", "z"]
    assert review.r2_pairs > 0.99


def test_search_finds_hidden_pairs_among_correlated_features(rng):
    X = rng.normal(size=(2000, 45))
    X[:, 1:] += 0.6 * X[:, :-1]

    def model(X):
        weak = 0.01 * np.sin(X.sum(axis=1))  # so that the local effects of all features vary
        return X[:, :6] @ np.full(6, 2) + X[:, 20] * X[:, 31] + X[:, 10] * np.sign(X[:, 44]) + weak

    review = ALE(model).explain(X, confidence_level=0)
    found = review.interactions().iloc[:2, :2].to_numpy().tolist()
    assert sorted(found) == [["X10", "X44"], ["X20", "X31"]]
    assert len(review.interactions()) <= 25
    assert list(review["X10"].regions) == ["X44 <= 0", "X44 > 0"]


def test_a_legend_keeps_the_sense_of_long_rules(rng):
    names = [f"A rather long name, no. {number}" for number in range(12)]
    X = normal(rng, 3000).assign(place=rng.choice(names, 3000))
    ale = ALE(lambda X: X["a"] * X["place"].isin(names[:5]))
    legend = ale.plot(X, "a", regions=True)[1].figure.findobj(Legend)[0]
    texts = [" ".join(text.get_text().split()) for text in legend.get_texts()]
    assert [text.partition(" {")[0] for text in texts[1:]] == ["place in", "place not in"]
    assert all(text.endswith("(5 levels)") for text in texts[1:])
