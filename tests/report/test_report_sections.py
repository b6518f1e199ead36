"""What a report says of directions, ties, groups, subgroups and methods."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import DATA
from html_pages import as_numbers, assert_self_contained, parse
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_validate

import hidimstat_ale
from hidimstat_ale import ALE, Explanation
from hidimstat_ale._results.explanation_data import Tie

QUICK = {"interactions": None, "regions": False}


@pytest.fixture
def X(rng):
    X = pd.DataFrame(rng.normal(size=(1000, 2)), columns=["a", "b"])
    return X.assign(g=rng.choice(["p", "q"], 1000, p=[0.3, 0.7]))


def with_tie(review, **facts):
    facts = {"columns": ("a", "b"), "feature": "a", "is_declared": False, **facts}
    return Explanation(replace(review._review, ties=(Tie(remedy='tied="auto"', **facts),)))


def test_directions_come_first(X):
    X = X.assign(b=np.arange(1000) % 3)
    review = ALE(lambda X: np.exp(X.a) * np.array([1, 4, 2])[X.b]).explain(X, link="log", **QUICK)
    page = parse(review.to_html(expected={"a": "increasing", "b": "increasing"}))
    assert_self_contained(page)
    assert page.texts("h2")[:2] == ["Directions", "Findings"]
    assert page.texts("ale-unmet") == [
        "Expected directions that hold: 1 of 2. The check fails for b."
    ]
    assert [row[2:] for row in page.all("ale-directions")[0].rows()] == [
        ["holds", "0%", "none"],
        ["fails", "67%", "ratio 0.500, from 1 to 2"],
    ]


def test_ties_are_marked_or_listed(X):
    review = ALE(lambda X: X.a + X.b + (X.g == "p")).explain(X, **QUICK)
    page = parse(with_tie(review, kind="function", is_applied=False).to_html())
    marked = {row[0] for row in page.all("ale-ranking")[0].rows()}
    assert marked == {"a tied, moved alone", "b tied, moved alone", "g"}
    assert [len(page.card(name).all("ale-mark")) for name in "abg"] == [1, 1, 0]
    assert "raises" not in page.card("a").text
    assert ["Change on rows that cannot" in page.card(name).text for name in "ag"] == [True, False]
    assert 'tied="auto"' in page.text

    shares = with_tie(review, kind="shares", feature=None, is_applied=True)
    page = parse(shares.to_html())
    assert not page.all("ale-mark")
    assert "Tied columns" in page.texts("h2")
    assert "overlap and do not add up" in shares.methods()


def test_groups_have_their_whole_size_and_their_means(X, rng):
    X = X.assign(b=X.b + 9 * (X.g == "q"))
    y, weights = X.a + X.b + 1, rng.integers(1, 4, 1000)
    options = {"by": "g", "observed": True, "y": y, "sample_weight": weights}
    review = ALE(lambda X: X.a + X.b, tied="ignore").explain(X, ["a"], **options, **QUICK)
    table = parse(review.to_html()).all("table")[1]
    assert table.texts("th") == ["g", "Weight", "Predicted mean", "Observed mean"]
    for label, *entries in table.rows():
        own = weights * (X.g == label)
        mean = np.average(y, weights=own)
        assert as_numbers(entries) == pytest.approx([own.sum(), mean - 1, mean], abs=0.006)


def test_importance_in_single_precision_is_that_of_the_summary(X):
    review = ALE(lambda X: (1e5 + X.a + 0.01 * X.b).astype("float32")).explain(X, **QUICK)
    rows = parse(review.to_html()).fold("All features").rows()
    expected = review.summary().importance.tolist()
    assert as_numbers(row[1] for row in rows) == pytest.approx(expected, rel=0.005)


def test_subgroups_that_differ_little_are_folded(X):
    def page(slope):
        review = ALE(lambda X: X.a * np.where(X.g == "p", slope, 1) + 3 * X.b).explain(X)
        assert review["a"].regions
        return parse(review.to_html())

    near, far = page(1.5), page(-2)
    assert len(near.card("a").fold("2 subgroups, with smaller differences").all("svg")) == 1
    assert near.card("a").all("ale-figures")[0].texts("figcaption") == ["Effect"]
    assert far.card("a").texts("summary") == ["Numbers"]
    assert "subgroup" in " ".join(far.card("a").texts("figcaption"))
    assert_self_contained(near)
    assert "region" not in near.card("a").text.lower()


def test_regions_that_were_not_looked_for_are_not_counted(X):
    ale = ALE(lambda X: X.a + X.b)
    assert ale.explain(X, **QUICK).summary().n_regions.isna().all()
    review = ale.explain(X)._review
    first, *others = review.curves
    first = replace(first, details=replace(first.details, regions_were_searched=False))
    counts = Explanation(replace(review, curves=(first, *others))).summary().n_regions
    assert counts.isna().tolist()[:2] == [True, False]


def test_words_for_levels_reach_tables_rules_and_groups(X):
    X = X.assign(g=X.g + "_code", h=["x_code", "y_code"] * 500)
    options = {"by": "h", "observed": True, "y": X.a, "reference": {"g": "p_code"}}
    review = ALE(lambda X: (X.a + 1) * np.where(X.g == "p_code", -2, 1)).explain(X, **options)
    named = review.relabel(levels={"g": {"p_code": "Poor"}, "h": {"x_code": "Ex"}})
    named = named.relabel(levels={"g": {"q_code": "<Rich>"}, "h": {"y_code": "Why"}})
    page = parse(Explanation.from_json(named.to_json()).to_html())
    tables = " ".join(page.texts("table") + page.texts("ale-regions") + page.texts("ale-methods"))
    assert "_code" not in tables
    assert all(text in tables for text in ["g = Poor", "g = <Rich>", "h = Ex"])

    for levels, error, cause in [
        (["g"], TypeError, "levels must be a dict"),
        ({"g": "Poor"}, TypeError, "words by level"),
        ({"G": {}}, ValueError, "no feature 'G'"),
        ({"g": {"r": "x"}}, ValueError, "no level 'r'. Its levels are"),
        ({"a": {1: "x"}}, ValueError, "continuous"),
        ({"g": {"p_code": 1}}, TypeError, "must be a string"),
        ({"g": {"p_code": "q_code"}}, ValueError, "both be called"),
    ]:
        with pytest.raises(error, match=cause):
            review.relabel(levels=levels)


def test_methods_say_what_was_used(X, rng):
    plain = ALE(lambda X: np.exp(X.a)).explain(
        X, link="log", grid_resolution=7, confidence_level=0, reference={"g": "q"}, **QUICK
    )
    text = plain.methods()
    for part in ["Apley and Zhu", "1,000 rows", "7 bins", "5 to 95", "ratios", "g = q", "No bands"]:
        assert part in text
    assert hidimstat_ale.__version__ in text
    assert not re.search("P-value|cluster|subgroup|pair", text)
    assert parse(plain.to_html()).texts("ale-methods") == [text]

    X, y = X[["a"]], X.a + rng.normal(size=1000)
    options = {"y": y, "uncertainty": "refit", "clusters": np.arange(1000) % 25, "random_state": 3}
    text = ALE(LinearRegression().fit(X, y)).explain(X, **options).methods()
    for part in ["in 25 clusters", "20 refits", "below 1/21", "seed 3"]:
        assert part in text


@pytest.mark.parametrize(("n_rows", "samples"), [(49, "bootstrap samples"), (50, "random halves")])
def test_methods_name_what_the_refits_learnt_from(X, n_rows, samples):
    X = X[["a"]][:n_rows]
    review = ALE(LinearRegression().fit(X, X.a)).explain(X, uncertainty="refit", y=X.a)
    assert f"refits of the model on {samples} of the rows" in review.methods()


@pytest.mark.parametrize("path", sorted(DATA.glob("explanation_v[12]*")), ids=lambda p: p.stem)
def test_methods_of_older_files_guess_nothing(path):
    text = Explanation.from_json(path).methods()
    assert "version not recorded" in text
    assert not re.search(r"\b(None|nan)\b", text)


def test_bands_of_folds_are_described_as_such(X, rng):
    X, y = X[["a"]], X.a + rng.normal(size=1000)
    results = cross_validate(LinearRegression(), X, y, return_estimator=True, return_indices=True)
    text = parse(ALE.from_folds(results).explain(X, observed=True, y=y).to_html()).text
    for part in ["the 5 models", "jackknife", "over the folds", "out-of-fold"]:
        assert part in text
    assert not re.search("bootstrap|flatter", text)
    assert "No bands were computed: " in ALE.from_folds(results["estimator"]).explain(X).methods()


def test_a_direction_follows_a_tie():
    age = np.arange(300.0) % 60
    X = pd.DataFrame({"age": age, "age2": age**2})
    review = ALE(lambda X: 80 * X.age - X.age2, tied="auto").explain(X, **QUICK)
    row = review.directions({"age": "increasing"}).iloc[0]
    assert (row.verdict, row.reversal_to, row.note) == ("fails", 59, "Moved with age2.")
    assert "Moved together, as age." in parse(review.to_html()).text
    with pytest.raises(ValueError, match="follows 'age'"):
        review.directions({"age2": "increasing"})


def test_findings_are_shown_whole(X):
    findings = ALE(lambda X: X.a * X.b + X.a).explain(X).findings()
    assert findings.message.str.len().max() > 100
    for frame in (findings, findings.tail(2)):
        for shown in (" ".join(str(frame).split()), parse(frame._repr_html_()).text):
            assert all(message in shown for message in frame.message)
    assert repr(findings[["kind"]]) == repr(pd.DataFrame(findings[["kind"]]))
