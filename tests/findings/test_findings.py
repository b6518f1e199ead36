"""The summary and the findings, on models whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from helpers import DATA, WHOLE, correlated
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression, LogisticRegression

from hidimstat_ale import ALE, Explanation
from hidimstat_ale._findings import KINDS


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


def test_an_additive_model_has_few_findings(X):
    review = ALE(lambda X: 2 * X["a"] - X["b"] + X["c"] ** 2).explain(
        X, grid_points={name: np.linspace(-1, 1, 9) for name in X}, feature_type="continuous"
    )
    assert review.findings().to_numpy().tolist() == [
        ["effect", ("a",), "Changing a from −1 to 1 raises the prediction by 4.00."],
        ["effect", ("b",), "Changing b from −1 to 1 lowers the prediction by 2.00."],
        [
            "effect",
            ("c",),
            (
                "From −1 to 1, the effect of c both rises and falls: it is lowest at 0 and highest "
                "at −1, a step that raises the prediction by 1.00."
            ),
        ],
        ["unused", ("d",), "Varying d does not change the prediction in these rows."],
    ]


def test_effects_are_ratios_with_a_link_and_use_the_users_words(rng):
    X = pd.DataFrame({"zone": rng.choice([*"nse"], 300), "new": rng.random(300) < 0.5})
    model = ALE(lambda X: X["zone"].map({"n": 1, "s": 2.5, "e": 2}) * 0.8 ** X["new"])
    review = model.explain(X, link="log").relabel(response="claims", features={"zone": "Zone"})
    assert list(messages(review, "effect").values()) == [
        (
            "The effect of Zone is lowest for n and highest for s, a step that multiplies claims "
            "by 2.50."
        ),
        "Changing new from False to True multiplies claims by 0.800.",
    ]


def test_a_feature_that_matters_only_by_being_missing(X):
    X.loc[::5, "a"] = np.nan
    (message,) = messages(ALE(lambda X: 2 * X["a"].isna()).explain(X), "effect").values()
    assert "is flat" in message
    assert "A missing value raises the prediction by 2.00" in message


def test_a_reversal_is_told_with_its_numbers(X, rng):
    X["on"] = rng.integers(2, size=len(X))
    review = ALE(lambda X: X["on"] * np.where(X["c"] > 0, 3, -2)).explain(X)
    assert messages(review, "regions")["on",] == (
        "The effect of on reverses between subgroups: on average, changing it from 0 to 1 raises "
        "the prediction by 3.00 where c > 0, but lowers it by 2.00 where c <= 0."
    )
    assert list(messages(review, "interaction")) == [("c", "on")]
    assert not messages(review, "unexplained")


def test_a_feature_whose_effects_cancel_is_not_unused():
    X = pd.DataFrame([[-1, -1], [-1, 1], [1, -1], [1, 1]] * 20, columns=["x", "z"])
    review = ALE(lambda X: X["x"] * X["z"]).explain(X, interactions=None)
    assert review.findings()["kind"].tolist() == ["unexplained"]


def test_unexplained_comes_first_and_names_the_culprits(X):
    review = ALE(lambda X: 0.2 * X["a"] + 5 * X["b"] * X["c"] * X["d"]).explain(X)
    kind, features, message = review.findings().iloc[0]
    assert (kind, set(features)) == ("unexplained", {*"bcd"})
    assert "R²" in message
    part = ALE(lambda X: X.sum(axis=1)).explain(X, ["a"])
    assert "3 of the 4 features were not asked for" in messages(part, "unexplained")[()]


def test_near_copies_offset_and_mislead_pdp(rng):
    X = correlated(rng, 2000, 0.99)
    review = ALE(lambda X: 5 * X[:, 0] - 4 * X[:, 1]).explain(X)
    correlation = f"{np.corrcoef(X.T)[0, 1]:.2f}"
    assert f"correlation −{correlation}" in messages(review, "offsetting")["X0", "X1"]
    assert not messages(ALE(lambda X: X.sum(axis=1)).explain(X, pdp=True), "offsetting")
    review = ALE(lambda X: X[:, 0] * X[:, 1]).explain(X, pdp=True)
    assert [set(features) for features in messages(review, "pdp")] == [{"X0", "X1"}]
    assert "cells hold no data" in messages(review, "interaction")["X0", "X1"]


def test_an_effect_in_the_tail(rng):
    age = np.where(np.arange(5000) < 200, rng.integers(18, 25, 5000), rng.integers(25, 80, 5000))
    ale = ALE(lambda X: X["age"] < 23)
    review = Explanation.from_json(ale.explain(pd.DataFrame({"age": age})).to_json())
    assert np.ptp(review["age"].values) == 0
    assert "100% comes from what it does below 25," in messages(review, "tail")["age",]
    assert messages(review, "effect")["age",] == (
        "The effect of age is flat from 25 to 77. Beyond the usual window, changing it from 25 to "
        "22 raises the prediction by 1.00."
    )
    assert review.summary()["shape"].tolist() == ["decreasing"]
    assert not messages(ale.explain(pd.DataFrame({"age": age}), **WHOLE), "tail")


def test_skipped_columns_are_one_finding(X):
    review = ALE(lambda X: X["a"]).explain(X.assign(one=1, other=1))
    assert messages(review, "skipped") == {
        ("one", "other"): "There is no result for one and other (for each, it is constant "
        "(always 1))."
    }


def test_only_refits_speak_of_evidence(X, rng):
    y = X["a"] + 0.01 * X["b"] + rng.normal(size=len(X))
    ale = ALE(LinearRegression().fit(X, y))
    assert "p =" not in " ".join(ale.explain(X).findings()["message"])
    review = ale.explain(X, uncertainty="refit", y=y, random_state=0, interactions=None)
    assert "(p ≤ 0.048, " in messages(review, "effect")["a",]
    assert "raise n_bootstraps" in messages(review, "effect")["a",]
    assert review.summary()["p_value"][0] == 1 / 21


def test_the_floor_of_p_values_is_explained_once(X):
    y = X["a"] + X["b"]
    ale = ALE(LinearRegression().fit(X, y))
    review = ale.explain(X, uncertainty="refit", y=y, random_state=0, interactions=None)
    said = " ".join(review.findings()["message"])
    assert (said.count("p ≤ 0.048"), said.count("raise n_bootstraps")) == (2, 1)


def test_a_file_of_version_1_gives_what_it_can():
    review = Explanation.from_json(DATA / "explanation_v1.json")
    assert "effect" in review.findings()["kind"].tolist()
    assert review.summary()["feature"].tolist() == list(review)
    assert not review.summary()["n_regions"].any()


def test_regions_are_compared_only_where_both_have_rows(rng):
    """Rows with ``on`` never lie between 3 and 6, where their curve is only inferred."""
    on = rng.random(2000) < 0.3
    x = np.where(on, rng.choice([0, 1, 2, 3, 7, 8, 9, 10], 2000), rng.integers(11, size=2000))
    X = pd.DataFrame({"x": x, "on": on})
    ale = ALE(lambda X: X["on"] * (X["x"].clip(0, 3) - X["x"].clip(3, 6) + X["x"].clip(6, 8) / 2))
    review = ale.explain(X, grid_points={"x": range(11)})
    assert "from 0 to 3 raises the prediction by 3.00" in messages(review, "regions")["x",]


def test_a_change_that_no_row_can_make_is_not_stated_as_one(rng):
    a = rng.normal(size=3000)
    X = pd.DataFrame({"loan": a, "payment": a + rng.normal(0, 0.1, 3000)})
    model = LogisticRegression(C=100).fit(X, X["payment"] > X["loan"] + rng.logistic(0, 0.02, 3000))
    review = ALE(model).explain(X)
    assert np.ptp(review["loan"].values) > 1
    assert "add up to −" in messages(review, "effect")["loan",]
    assert not any(word in " ".join(review.findings()["message"]) for word in ("raises", "lowers"))


def test_one_p_value_for_several_outputs(X, rng):
    y = np.c_[X["a"], X["a"], X["b"]] + rng.normal(size=(len(X), 3))
    ale = ALE(LinearRegression().fit(X, y))
    options = {"uncertainty": "refit", "y": y, "random_state": 0, "interactions": None}
    summary = ale.explain(X, **options).summary().set_index("feature")
    assert summary["p_value"][["a", "b"]].tolist() == [1 / 21] * 2
    assert summary["p_value"][["c", "d"]].max() > 0.05
    few = ale.explain(X, n_bootstraps=4, **options)
    assert "4 refits are too few" in messages(few, "effect")["a",]


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_is_documented(kind):
    assert f'"{kind}"' in Explanation.findings.__doc__
