"""The summary and the findings, on models whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from helpers import DATA, correlated
from html_pages import parse
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.ensemble import IsolationForest, RandomForestRegressor
from sklearn.linear_model import LinearRegression

from hidimstat_ale import ALE, Explanation

QUICK = {"confidence_level": 0, "interactions": None}


@pytest.fixture
def X(rng):
    return pd.DataFrame(rng.uniform(-1, 1, (3000, 4)), columns=[*"abcd"])


def messages(review, kind):
    found = review.findings().query("kind == @kind")
    return dict(zip(found["features"], found["message"], strict=True))


def test_summary(X, rng):
    X["city"] = rng.choice([*"xyz"], len(X))
    X["z"] = rng.choice([-1, 1], len(X))

    def model(X):
        return 3 * X["a"] - np.exp(X["b"]) + X["c"] ** 2 + (X["city"] == "x") + X["a"] * X["z"]

    summary = ALE(model).explain(X).summary().set_index("feature")
    assert list(summary) == ["importance", "total_importance", "shape", "n_regions"]
    shapes = {"a": "increasing", "b": "decreasing", "c": "mixed", "d": "flat", "city": "none"}
    assert summary["shape"][list(shapes)].to_dict() == shapes
    assert summary["n_regions"][[*"abd"]].tolist() == [2, 0, 0]
    assert_allclose(summary["total_importance"]["a"], (X["a"] * (3 + X["z"])).std(), rtol=0.01)
    assert_allclose(summary["total_importance"]["z"], X["a"].std(), rtol=0.01)
    assert_allclose(summary["total_importance"]["b"], summary["importance"]["b"])


def test_regions_that_were_not_looked_for_are_not_counted(X):
    assert ALE(lambda X: X["a"]).explain(X, **QUICK).summary()["n_regions"].isna().all()


def test_an_additive_model_has_few_findings(X):
    review = ALE(lambda X: 2 * X["a"] - X["b"] + X["c"] ** 2).explain(X)
    assert review.findings()[["kind", "features"]].to_numpy().tolist() == [
        ["effect", ("a",)],
        ["effect", ("b",)],
        ["effect", ("c",)],
        ["unused", ("d",)],
    ]


def test_sentences_use_the_users_words(rng):
    X = pd.DataFrame({"zone": rng.choice([*"nse"], 300)})
    review = ALE(lambda X: X["zone"].map({"n": 1, "s": 2.5, "e": 2})).explain(X, link="log")
    named = review.relabel(
        response="claims", features={"zone": "Zone"}, levels={"zone": {"s": "South"}}
    )
    (message,) = messages(named, "effect").values()
    assert all(part in message for part in ("Zone from n", "to South", "multiplies claims by 2.50"))


@pytest.mark.parametrize(
    ("response", "odds"), [("Probability of denial", "of denial"), ("PD", "for PD")]
)
def test_any_response_has_odds(X, response, odds):
    review = ALE(lambda X: expit(X["a"])).explain(X, ["a"], link="logit", **QUICK)
    assert f"the odds {odds} by" in messages(review.relabel(response=response), "effect")["a",]


def test_a_score_is_of_no_class_without_classes(X):
    review = ALE(IsolationForest(n_estimators=5, random_state=0).fit(X)).explain(X, ["a"], **QUICK)
    assert "score for" not in messages(review, "effect")["a",]


def test_a_feature_that_matters_only_by_being_missing(X):
    X.loc[::5, "a"] = np.nan
    (message,) = messages(ALE(lambda X: 2 * X["a"].isna()).explain(X), "effect").values()
    assert message.startswith("A missing value of a adds 2.00")


def test_an_effect_that_lies_only_in_the_tail(rng):
    age = np.where(np.arange(5000) < 200, rng.integers(18, 25, 5000), rng.integers(25, 80, 5000))
    review = ALE(lambda X: X["age"] < 23).explain(pd.DataFrame({"age": age}))
    assert np.ptp(review["age"].values) == 0
    assert "to 25 (in the tail) lowers the prediction by 1.00" in messages(review, "effect")["age",]
    assert review.summary()["shape"].tolist() == ["decreasing"]


def test_a_pair_and_its_subgroups_are_one_finding_and_a_small_one_is_none(X, rng):
    X["on"] = rng.integers(2, size=len(X))

    def pairs(size):
        review = ALE(lambda X: 3 * X["a"] + size * X["on"] * np.sign(X["c"])).explain(X)
        assert review["on"].regions
        assert review["c"].regions
        return [set(features) for features in messages(review, "interaction")]

    assert pairs(3) == [{"on", "c"}]
    assert pairs(0.1) == []


def test_a_feature_whose_effects_cancel_is_not_unused():
    X = pd.DataFrame([[-1, -1], [-1, 1], [1, -1], [1, 1]] * 20, columns=["x", "z"])
    review = ALE(lambda X: X["x"] * X["z"]).explain(X, interactions=None)
    assert review.findings()["kind"].tolist() == ["unexplained"]


def test_unexplained_comes_first_and_names_the_culprits(X):
    review = ALE(lambda X: 0.2 * X["a"] + 5 * X["b"] * X["c"] * X["d"]).explain(X)
    kind, features, _ = review.findings().iloc[0]
    assert (kind, set(features)) == ("unexplained", {*"bcd"})
    part = ALE(lambda X: X.sum(axis=1)).explain(X, ["a"])
    assert "3 of the 4 features were not asked for" in messages(part, "unexplained")[()]


def test_a_forest_on_its_training_rows_is_told_to_use_others(X, rng):
    X = X[:400]
    forest = RandomForestRegressor(10, random_state=0).fit(X, X["a"] + rng.normal(size=400))
    (message,) = messages(ALE(forest).explain(X, **QUICK), "unexplained").values()
    assert "held-out rows" in message


def test_near_copies_offset_and_mislead_pdp(rng):
    X = correlated(rng, 2000, 0.99)
    review = ALE(lambda X: 5 * X[:, 0] - 4 * X[:, 1]).explain(X, **QUICK)
    assert f"sum is {np.std(X @ [5, -4]):.2f}" in messages(review, "offsetting")["X0", "X1"]
    additive = ALE(lambda X: X.sum(axis=1)).explain(X, pdp=True, **QUICK)
    assert set(additive.findings()["kind"]) == {"effect"}
    review = ALE(lambda X: X[:, 0] * X[:, 1]).explain(X, pdp=True, **QUICK)
    assert [set(features) for features in messages(review, "pdp")] == [{"X0", "X1"}]


def test_a_tie_that_is_not_kept_has_one_finding_and_its_curves_are_not_read(X):
    X["a2"] = X["a"] ** 2
    ale = ALE(lambda X: X["a"] * X["b"] + X["a2"] + X["c"], tied="warn")
    with pytest.warns(UserWarning, match="[Tt]ied"):
        findings = ale.explain(X).findings()
    kind, features, message = findings.iloc[0]
    assert (kind, set(features)) == ("tied", {"a", "a2"})
    assert 'tied="auto"' in message
    assert not {"a", "a2"} & set(findings["features"][1:].sum())


def test_a_column_that_follows_another_is_no_finding(X):
    review = ALE(lambda X: X["a"] + X["a2"], tied="auto").explain(X.eval("a2 = a ** 2"), **QUICK)
    assert set(review.findings()["kind"]) == {"effect", "unused"}


def test_a_grid_that_misses_the_hours_is_coarse():
    X = pd.DataFrame({"time": pd.date_range("2024", periods=24 * 365, freq="h")})
    hourly = ALE(lambda X: np.sin(X["time"].dt.hour / 24 * 2 * np.pi)).explain(X, **QUICK)
    assert "such as the hour" in messages(hourly, "coarse")["time",]
    assert not messages(ALE(lambda X: X["time"].dt.day_of_year).explain(X, **QUICK), "coarse")


def test_skipped_columns_are_one_finding(X):
    review = ALE(lambda X: X["a"]).explain(X.assign(one=1, other=1), **QUICK)
    assert "constant" in messages(review, "skipped")["one", "other"]


def misfits(X, y, model):
    return messages(ALE(model).explain(X, list(X), y=y, observed=True, **QUICK), "misfit")


def test_several_misfits_are_one_finding_led_by_the_largest(X, rng):
    X["c"] = rng.integers(3, size=len(X))
    y = X["a"] + X["b"] ** 2 + 2 * (X["c"] == 1) + rng.normal(0, 0.3, len(X))
    found = misfits(X, y, lambda X: X["a"] + X["c"] / 100 + 1)
    ((features, message),) = found.items()
    assert features == ("c", "b")
    rows = X["c"] == 1
    assert (
        f"Where c is 1 ({rows.sum():,} rows), the observed mean is {y[rows].mean():.2f}" in message
    )
    assert f"predicts {X['a'][rows].mean() + 1.01:.2f}" in message


def test_a_sure_misfit_must_be_large_beside_the_models_variation(X, rng):
    def model(X):
        return 4500 + 1000 * X["a"]

    noise = rng.normal(0, 10, len(X))
    assert not misfits(X, model(X) + 26 + 20 * X["b"] + noise, model)
    assert list(misfits(X, model(X) + 260 + noise, model)) == [()]


def test_a_file_of_version_1_gives_what_it_can():
    review = Explanation.from_json(DATA / "explanation_v1.json")
    assert "effect" in review.findings()["kind"].tolist()
    assert review.summary()["feature"].tolist() == list(review)
    assert not review.summary()["n_regions"].any()


def test_one_p_value_for_several_outputs(X, rng):
    y = np.c_[X["a"], X["a"], X["b"]] + rng.normal(size=(len(X), 3))
    ale = ALE(LinearRegression().fit(X, y))
    options = {"uncertainty": "refit", "y": y, "random_state": 0, "interactions": None}
    summary = ale.explain(X, **options).summary().set_index("feature")
    assert summary["p_value"][["a", "b"]].tolist() == [1 / 21] * 2
    assert summary["p_value"][["c", "d"]].max() > 0.05


def test_findings_are_shown_whole(X):
    findings = ALE(lambda X: X["a"] * X["b"] + X["a"]).explain(X).findings()
    assert findings["message"].str.len().max() > 100
    for frame in (findings, findings.tail(2)):
        for shown in (" ".join(str(frame).split()), parse(frame._repr_html_()).text):
            assert all(message in shown for message in frame["message"])
    assert repr(findings[["kind"]]) == repr(pd.DataFrame(findings[["kind"]]))
