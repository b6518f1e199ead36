"""What sentences and figures say of a cross-validation."""

import re

import numpy as np
import pandas as pd
import pytest
from html_pages import parse
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from hidimstat_ale import ALE

SITES = np.arange(120) % 12
X = pd.DataFrame({"arm": np.where(SITES == 0, "rare", np.where(SITES % 2, "a", "b"))})
Y = 5 * (X["arm"] == "rare") + (X["arm"] == "a") + np.random.default_rng(0).normal(size=120)


def explained(splits, **options):
    encoder = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["arm"]))
    model = make_pipeline(encoder, LinearRegression())
    results = cross_validate(model, X, Y, cv=splits, return_estimator=True, return_indices=True)
    return ALE.from_folds(results).explain(X, **options)


def test_folds_that_split_clusters_come_first():
    with pytest.warns(UserWarning, match="straddle"):
        review = explained(KFold(4), clusters=SITES)
    assert review.findings()["message"][0].startswith("The folds split")
    assert "split 12 of the 12 clusters, so the bands can be too narrow" in review.methods()


def test_folds_of_whole_clusters_and_a_level_that_one_never_saw():
    with pytest.warns(UserWarning, match="never saw"):
        review = explained(GroupKFold(4).split(X, groups=SITES), clusters=SITES)
    assert "held out whole clusters" in review.methods()
    assert "3 degrees of freedom" in review.methods()
    (message,) = review.findings().query("kind == 'effect'")["message"]
    assert "Some fold never saw rare" in message
    assert "interval from a fall of" in message


def test_means_of_the_tested_rows_come_with_their_own_counts():
    review = explained(TimeSeriesSplit(3), observed=True, y=Y, by=np.arange(120) >= 40)
    page = parse(review.to_html()).text
    assert "both of the tested 75%" in page
    assert re.search(r"False\s*40\s*10\s", page)  # the first 30 rows were never tested
    effect, means = review.plot().figure_.axes
    for ax, rows in (effect, X), (means, X[30:]):
        numbers = [int(each.get_text()) for each in ax.texts if each.get_text().isdigit()]
        assert sorted(numbers) == sorted(rows["arm"].value_counts())


def test_agreement_of_folds_does_not_speak_for_tied_columns(rng):
    X = pd.DataFrame(rng.normal(size=(200, 2)), columns=["a", "b"]).eval("a2 = a ** 2")
    models = [lambda X, sign=sign: sign * X["a"] + X["b"] for sign in (1, -1, 1)]
    with pytest.warns(UserWarning, match="Tied"):
        review = ALE.from_folds(models).explain(X, interactions=None)
    assert "every large curve, though those of tied columns were not checked" in review.to_html()


@pytest.mark.parametrize(("scatter", "is_hedged"), [(0.01, False), (3, True)])
def test_subgroups_whose_intervals_overlap_may_be_chance(rng, scatter, is_hedged):
    X = rng.uniform(-1, 1, (600, 2))
    slopes = 1 + scatter * np.arange(-2, 3)
    models = [lambda X, slope=slope: slope * X[:, 0] * (X[:, 1] > 0) for slope in slopes]
    findings = ALE.from_folds(models, KFold(5).split(X)).explain(X).findings()
    message = findings.query("kind == 'regions'")["message"].iloc[0]
    assert ("may be chance" in message) == is_hedged


def test_means_of_the_tested_rows_only():
    review = explained(TimeSeriesSplit(3), observed=True, y=Y)
    assert "only the tested 75% of the rows" in review.methods()
    with pytest.warns(UserWarning, match="too small"):
        display = review.plot(figsize=(3.3, 2), folds=True)
    assert display.figure_.get_supxlabel().startswith("no band")
    marks = [line for line in display.axes_[0, 0].lines if line.get_marker() in ("_", "|")]
    assert [line.get_linestyle() for line in marks] == ["None"] * 3
