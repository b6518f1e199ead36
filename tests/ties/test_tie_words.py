"""What users are told of ties, and that every column answers to its name."""

from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose
from tied_tables import QUICK, N, constant, rise, tied_table

from hidimstat_ale import ALE, Explanation, compare

BRIEF = {"interactions": None, **QUICK}


@pytest.fixture
def X():
    X = tied_table()
    X = X.assign(sex_f=X["noise"] > 0, sex_m=X["noise"] <= 0, fall=-X["age"])
    return X[["age", "age2", "fall", "old", "debt", "income", "ratio", "sex_f", "sex_m", "rent"]]


def model(X):
    return X["age"] + X["age2"] + X["ratio"] + X["debt"] + 2 * X["sex_m"] + X["rent"]


def labels(explanation):
    return {
        label.get_text().replace("\n", " ")
        for label in explanation.plot_importance().get_yticklabels()
    }


def test_a_label_names_what_moves_with_it_in_the_users_words(X):
    X = X.drop(columns=["fall", "old"])
    ax = ALE(model).plot(X, "age2")[-1]
    assert ax.get_xlabel() == "age2 (with age)"
    explanation = ALE(model).explain(X, **BRIEF).relabel(features={"age": "Age", "age2": "Age²"})
    saved = Explanation.from_json(explanation.to_json())
    assert labels(saved) == {
        "Age (with Age²)",
        "debt (with ratio)",
        "income (with ratio)",
        "sex",
        "rent",
    }
    assert "Age (with Age²)" in saved.findings()["message"][0]
    assert saved["age"].feature == "age"


def test_every_column_has_a_direction_also_after_saving(X):
    saved = Explanation.from_json(ALE(model).explain(X, **BRIEF).to_json())
    rising = ["age", "age2", "old", "ratio", "sex_m"]
    expected = dict.fromkeys(rising, "increasing") | dict.fromkeys(["fall", "sex_f"], "decreasing")
    assert saved.directions(expected)["holds"].all()
    assert not saved.directions({"fall": "increasing", "sex_m": "decreasing"})["holds"].any()
    assert saved["sex_m"] is saved["sex"]
    assert "skipped" not in set(saved.findings()["kind"])


def test_a_tied_column_serves_as_groups_and_as_clusters(X):
    X = X.assign(block=(X["rent"] * 4).astype(int))
    curve = ALE(model).compute(X, "age", by="sex_m", clusters="block")
    assert list(curve.groups) == [False, True]
    assert list(ALE(model).compute(X, "age", by="sex").groups) == ["f", "m"]


def test_values_of_a_sine_are_not_taken_for_those_of_its_feature():
    with pytest.raises(ValueError, match="'hour_sin' gives the curve of 'hour'"):
        ALE(constant).compute(tied_table(), "hour_sin", reference={"hour_sin": 1})


def test_moving_alone_has_one_warning_one_finding_and_one_mark(X):
    with pytest.warns(UserWarning, match="'age' fixes 'age2'") as caught:
        explanation = ALE(model, tied="warn").explain(X, **BRIEF)
    assert len(caught) == 1
    assert list(explanation.findings()["kind"]).count("tied") == 1
    assert labels(explanation) == {
        "rent",
        *(f"{name} (tied, moved alone)" for name in list(X)[:-1]),
    }
    curve = ALE(model, tied="ignore").compute(X, "age", **QUICK)
    assert_allclose(rise(curve), curve.grid - curve.grid[0])
    assert_allclose(explanation["age"].values, curve.values)
    ALE(model, tied="warn").compute(X, "rent")


def test_a_column_that_two_sources_fix_is_a_tie_that_is_not_kept(rng):
    state = rng.integers(0, 3, N)
    X = pd.DataFrame({"state": state, "city": 4 * state, "bank": 4 * state})
    X[["city", "bank"]] += rng.integers(0, 4, (N, 2))
    with pytest.warns(UserWarning, match="No move keeps") as caught:
        explanation = ALE(constant).explain(X.astype(str), **QUICK)
    assert len(caught) == 1
    assert labels(explanation) == {"city (tied, moved alone)", "bank (tied, moved alone)"}


def test_a_comparison_says_that_ties_differ(X):
    kept, alone = (ALE(model, tied=tied).explain(X, **BRIEF) for tied in ("auto", "ignore"))
    with pytest.warns(UserWarning, match="tied columns.*'age'"):
        compare({"kept": kept, "alone": alone}).plot()
    assert "age (alone in alone)" in compare({"kept": kept, "alone": alone}).to_html()
    assert "alone in" not in compare({"one": kept, "two": kept}).to_html()


def test_a_file_of_version_3_opens_with_its_marks():
    old = Explanation.from_json(Path(__file__).parents[1] / "data" / "explanation_v3_ties.json")
    assert {"age (with age2)", "debt (tied, moved alone)", "colour"} <= labels(old)
    assert old["colour_red"] is old["colour"]
