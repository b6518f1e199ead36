"""Scorecards: of models whose table is known, and of real ones by their printed table."""

import re
import zipfile
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import as_pandas, credit_data
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from hidimstat_ale import ALE, compare
from hidimstat_ale._scoring.merging import best_bands

ZONES = {"a": 1.0, "b": 1.3, "c": 1.0, "d": 0.8, "e": 1.3}


@pytest.fixture
def X(rng):
    X = pd.DataFrame({"age": rng.integers(18, 80, 2000), "km": rng.gamma(2, 5000, 2000)})
    X["zone"] = rng.choice(list(ZONES), 2000, p=[0.4, 0.2, 0.2, 0.1, 0.1])
    X["other"] = rng.normal(size=2000)
    X.loc[:99, "km"] = np.nan
    return X


def tariff(X):
    X = as_pandas(X)
    km = np.select([X["km"].isna(), X["km"] > 10_000], [2, 1.2], 1)
    return 100 * np.where(X["age"] <= 25, 1.5, 1) * km * X["zone"].map(ZONES).astype(float)


def factors(card, term):
    rows = card.to_frame().query("term == @term")
    return dict(zip(rows["band"], rows["factor"].round(6), strict=True))


def holds(band, value):
    if band == "missing" or pd.isna(value):
        return band == "missing" and pd.isna(value)
    if found := re.fullmatch(r"\((.*), (.*)\]", band):
        return float(found[1]) < value <= float(found[2])
    if found := re.fullmatch(r"(<=|>) (.*)", band):
        return (value <= float(found[2])) == (found[1] == "<=")
    return band == "any value" or str(value) in band.split(", ")


def by_calculator(table, row):
    """Multiply the base by the factor of the one band of each term that holds the row."""
    result = table["factor"][0]
    for term, rows in table[1:].groupby("term"):
        values = row[term.split(" × ")]
        (factor,) = rows["factor"][[all(map(holds, b.split(" × "), values)) for b in rows["band"]]]
        result *= factor
    return result


def test_a_tariff_comes_back_as_its_own_table(X, make_frame):
    card = ALE(tariff).distill(make_frame(X), link="log")
    assert factors(card, "base") == {"all rows": 100}
    assert factors(card, "age") == {"<= 25": 1.5, "> 25": 1}
    assert factors(card, "km") == {"<= 10000": 1, "> 10000": 1.2, "missing": 2}
    assert factors(card, "zone") == {"d": 0.8, "a, c": 1, "b, e": 1.3}
    assert list(card.skipped) == ["other"]
    assert_allclose(card.fidelity, [1, 1, 1, 0], atol=1e-9)
    assert_allclose(card.predict(make_frame(X)), tariff(X))


def test_a_reader_reproduces_predict_with_a_calculator():
    X, y = credit_data()
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    model = HistGradientBoostingClassifier(max_iter=30, max_depth=3, random_state=0).fit(X, y)
    card = ALE(model).distill(X, link="logit", reference={"Age": 40, "Job": "freelance"})
    table = card.to_frame()
    odds = np.array([by_calculator(table, row) for _, row in X[:40].iterrows()])
    assert_allclose(card.predict(X[:40]), odds / (1 + odds))
    assert table["term"].str.contains("×").any()
    assert card.fidelity["r2"] > 0.95
    assert [f for band, f in factors(card, "Job").items() if "freelance" in band] == [1]
    assert (table.groupby("term")["weight"].sum() == len(X)).all()


def test_the_search_for_bands_is_exact(rng):
    weight, means = rng.random((9, 1)) + 0.1, rng.normal(size=(9, 1))
    penalties = rng.random(8) / 2

    def cost(bands):
        sizes = np.bincount(bands, weight[:, 0])
        fitted = np.bincount(bands, (weight * means)[:, 0]) / sizes
        error = weight[:, 0] @ (means[:, 0] - fitted[bands]) ** 2
        return error + penalties @ np.diff(bands) if sizes.min() >= 0.7 else np.inf

    every = [np.cumsum([0, *cuts]) for cuts in product([0, 1], repeat=8)]
    assert_allclose(cost(best_bands(weight, weight * means, penalties, 0.7)), min(map(cost, every)))


def test_features_that_matter_only_together_get_their_bands(X):
    ale = ALE(lambda X: 1.0 * ((X["age"] > 48) == (X["other"] > 0)))
    assert ale.distill(X, pairs=None).fidelity["r2"] < 0.1
    for card in ale.distill(X), ale.distill(X, pairs=[("age", "other")]):
        assert card.fidelity["r2"] > 0.95


def test_tolerance_and_least_share_bound_the_size(X):
    ale = ALE(lambda X: X["other"] ** 3)
    small, large = (ale.distill(X, tolerance=each) for each in (1e-2, 1e-5))
    assert len(small.to_frame()) < len(large.to_frame())
    assert small.fidelity["r2"] < large.fidelity["r2"]
    assert ale.distill(X, min_share=0.1).to_frame()["weight"].min() >= 200


def test_own_bands_are_kept(X):
    card = ALE(tariff).distill(X, link="log", bands={"age": [25, 60], "zone": [["a", "c"]]})
    assert factors(card, "age") == {"<= 25": 1.5, "(25, 60]": 1, "> 60": 1}
    assert factors(card, "zone") == {"a, c": 1, "b": 1.3, "d": 0.8, "e": 1.3}


def test_edges_cut_codes_that_the_model_takes_as_levels(X):
    codes = X[["age"]] // 5
    model = make_pipeline(OneHotEncoder(sparse_output=False), LinearRegression())
    card = ALE(model.fit(codes, 1 + (codes["age"] > 7))).distill(codes, bands={"age": [7]})
    assert card.to_frame()["band"].tolist()[1:] == ["<= 7", "> 7"]
    assert_allclose(card.predict(codes), model.predict(codes))
    assert card.plot().axes_.size == 1


def test_a_pair_without_an_interaction_is_left_out_and_missing_is_no_base(X):
    X.loc[:1200, "km"] = np.nan
    card = ALE(tariff).distill(X, link="log", pairs=[("age", "zone")])
    assert "no interaction" in card.skipped["age × zone"]
    assert 1 in [factors(card, "km")[band] for band in ("<= 10000", "> 10000")]


def test_fidelity_shows_a_rare_level_that_had_to_join_another(X):
    X.loc[0, "zone"] = "rare"
    card = ALE(lambda X: np.where(X["zone"] == "rare", 5, X["age"] > 25)).distill(X, pairs=None)
    assert card.fidelity["largest_band_gap"] > 3


def test_impossible_probabilities_are_named(X):
    X = X[["age", "other"]]
    card = ALE(LogisticRegression().fit(X, X["age"] / 20 + X["other"] > 2.5)).distill(X, pairs=None)
    with pytest.warns(UserWarning, match="outside .0, 1.*logit"):
        card.predict(X)


def test_whole_weights_are_repeated_rows(X):
    X, counts = X[:400], 1 + np.arange(400) % 3
    ale = ALE(lambda X: tariff(X) * np.exp(X["other"] * X["age"] / 100))
    weighted = ale.distill(X, link="log", sample_weight=counts, weight_type="frequency", pairs=None)
    repeated = ale.distill(X.loc[X.index.repeat(counts)], link="log", pairs=None)
    assert_allclose(weighted.predict(X), repeated.predict(X), rtol=0.01)


def test_values_never_seen_give_nan_and_a_warning(X):
    card = ALE(tariff).distill(X, link="log")
    new = X[200:203].assign(zone=["new", "a", "a"], age=[30, np.nan, 500])
    with pytest.warns(UserWarning, match="'zone' has 'new' in 1 row"):
        predicted = card.predict(new)
    assert np.isnan(predicted).tolist() == [True, True, False]


def test_dummies_dates_and_folds(X):
    X["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(2000) % 300, "D")
    card = ALE(lambda X: expit(1.0 * (X["day"] > "2024-06-30"))).distill(X, link="logit")
    assert list(factors(card, "day")) == ["<= 2024-06-30", "> 2024-06-30"]
    assert card.plot().axes_.size == 1

    dummies = pd.get_dummies(X[["zone"]], dtype=float)
    wanted = {"return_estimator": True, "return_indices": True}
    results = cross_validate(LinearRegression(), dummies, X["zone"].map(ZONES), **wanted)
    card = ALE.from_folds(results, tied="auto").distill(dummies, link="log")
    assert factors(card, "zone") == {"d": 0.8, "a, c": 1, "b, e": 1.3}
    assert_allclose(card.predict(dummies), X["zone"].map(ZONES))


def test_the_figure_has_the_tables_steps(X):
    ax = ALE(tariff).distill(X, link="log").plot("age").axes_[0, 0]
    steps = next(line for line in ax.lines if list(line.get_xdata()).count(25) == 2)
    assert_allclose(steps.get_ydata(), [1.5, 1.5, 1, 1])


@pytest.mark.parametrize(
    ("options", "match"),
    [
        ({"tolerance": -1}, "tolerance must be a share"),
        ({"bands": [1, 2]}, "dict by feature"),
        ({"bands": {"agee": [1]}}, "Did you mean 'age'"),
        ({"bands": {"age": [5, 30]}}, "leaves no row in '<= 5'"),
        ({"bands": {"zone": [["a", "q"]]}}, "lists 'q'"),
        ({"bands": {"zone": ["a", "b"]}}, "a list of levels for each band"),
        ({"pairs": ["age", "km"]}, "pairs must be"),
        ({"features": ["km"], "bands": {"age": [30]}}, "features leaves out"),
    ],
)
def test_bad_input(X, options, match):
    with pytest.raises((TypeError, ValueError), match=match):
        ALE(tariff).distill(X, **options)


def test_several_outputs_need_a_target(X):
    ale = ALE(lambda X: np.column_stack([X["age"], tariff(X)]))
    with pytest.raises(ValueError, match="target="):
        ale.distill(X)
    assert_allclose(ale.distill(X, target=1, link="log").predict(X), tariff(X))


def test_bands_never_run_against_a_monotone_model(rng):
    """The few bands of the heavy-tailed a leave much for the last band of its correlate."""
    a = rng.lognormal(size=2000)
    X = pd.DataFrame({"a": a, "b": a * rng.uniform(0.8, 1.2, 2000)})
    ale = ALE(lambda X: 10 * X["a"] - X["b"])
    table = ale.distill(X, pairs=None, min_share=0.05).to_frame()
    assert table.query("term == 'a'")["effect"].is_monotonic_increasing
    assert table.query("term == 'b'")["effect"].is_monotonic_decreasing
    own = ale.distill(X, pairs=None, min_share=0.05, bands={"b": [1, 8, 12]}).to_frame()
    assert own.query("term == 'b'")["effect"].diff().max() > 0


def test_a_number_with_few_values_is_open_at_both_ends(X, rng):
    X["cars"] = rng.integers(5, size=len(X))
    card = ALE(lambda X: tariff(X) * np.where(X["cars"] >= 3, 2, 1)).distill(X, link="log")
    new = X[200:204].assign(cars=[-1, 2, 4, 5])
    assert_allclose(card.predict(new), tariff(new) * [1, 1, 2, 2])


def policies(rng, n_rows=5000):
    age = rng.integers(18, 80, n_rows)
    X = pd.DataFrame({"age": age, "power": 200 - age + rng.normal(0, 20, n_rows)})
    X["zone"] = rng.choice(list("abcdef"), n_rows, p=[0.5, 0.3, 0.1, 0.05, 0.04, 0.01])
    return X, rng.uniform(0.05, 1, n_rows)


def risk(X):
    zone = X["zone"].map(dict(zip("abcdef", range(6), strict=True))).astype(float)
    return expit((X["power"] - 150) * (50 - X["age"]) / 1000 + zone * X["age"] / 100 - 3)


@pytest.mark.parametrize("link", [None, "log", "logit"])
def test_the_table_balances(rng, link):
    X, exposure = policies(rng)
    card = ALE(risk).distill(X, link=link, sample_weight=exposure, tolerance=0.01, pairs=None)
    assert exposure @ card.predict(X) == pytest.approx(exposure @ risk(X), rel=1e-10)


def test_min_share_holds_for_cells(rng):
    X, exposure = policies(rng)
    table = ALE(risk).distill(X, link="logit", sample_weight=exposure).to_frame()
    assert table["term"].str.contains("×").sum() > 20
    assert table["weight"].min() >= 0.005 * exposure.sum()


def test_the_manuals_line_saves_text_as_text(X, tmp_path, monkeypatch):
    pytest.importorskip("xlsxwriter")
    X["zone"] = np.where(X["zone"] == "a", "=1+1", "{=2+2}")
    card = ALE(lambda X: 1.0 + (X["zone"] == "=1+1")).distill(X)
    manual = (Path(__file__).parents[2] / "docs" / "scoring.md").read_text()
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"^as_text = .*\n.*", manual, re.MULTILINE)[0], {"card": card})
    with zipfile.ZipFile("rates.xlsx") as book:
        assert b"<f" not in book.read("xl/worksheets/sheet1.xml")
        assert b">=1+1<" in book.read("xl/sharedStrings.xml")


def test_a_code_for_missing_is_in_the_table_and_is_no_drift(rng):
    X = pd.DataFrame({"months": np.where(rng.random(500) < 0.5, -999, rng.integers(60, size=500))})
    y = np.where(X["months"] < 0, 0, X["months"] + 50)
    told = make_pipeline(SimpleImputer(missing_values=-999, add_indicator=True), LinearRegression())
    assert ALE(told.fit(X, y)).distill(X).to_frame()["band"].iloc[-1] == "missing (-999)"
    both = {"told": ALE(told).explain(X), "not": ALE(LinearRegression().fit(X, y)).explain(X)}
    assert compare(both).differences()["data_shift"].isna().all()


def test_a_ratio_that_is_asked_for_gets_bands_beside_its_part(rng):
    X = pd.DataFrame({"debt": rng.uniform(1, 9, 2000), "income": rng.uniform(5, 20, 2000)})
    X["ratio"] = X["debt"] / X["income"]
    ale = ALE(lambda X: 1.0 + 2 * (X["ratio"] > 0.5) + (X["income"] > 10))
    card = ale.distill(X, features=["ratio", "income"], pairs=None)
    assert card.fidelity["r2"] > 0.99
