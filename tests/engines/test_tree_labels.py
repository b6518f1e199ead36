"""The tree engine reads every label, and every kind of missing value, as its library does."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from tree_helpers import NATIVE, assert_engines_agree, examples, make

from hidimstat_ale import ALE
from hidimstat_ale._trees import coverage

NAMES = ["Bern", "Zürich", "Genève", "東京", "Zug", "a b", "Basel", "nan"]


def cities(seed, names, n_rows=1500, null_share=0.1):
    """The last name is rare. Each label, and null, has a slope of its own."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(0, len(names) - 1, n_rows)
    codes[rng.random(n_rows) < null_share] = -1
    codes[rng.choice(n_rows, 12)] = len(names) - 1
    X = pd.DataFrame({"x": rng.normal(size=n_rows)})
    X["city"] = pd.Categorical.from_codes(codes, names)
    return X, X["x"] * (codes * 3 % 7) + codes % 3


def fit(family, X, y):
    return make(family, **NATIVE[family]).fit(X, y)


def outcome(model, X, engine):
    try:
        return ALE(model).explain(
            X, engine=engine, by="city", confidence_level=0, interactions=None
        )
    except ValueError as refusal:  # XGBoost refuses a label that it has not seen
        return type(refusal)


@pytest.mark.parametrize("family", NATIVE)
@examples(8)
@given(
    seed=st.integers(0, 999),
    names=st.lists(st.sampled_from(NAMES), min_size=4, max_size=6, unique=True),
    null_share=st.sampled_from([0, 0.005, 0.1]),
    change=st.sampled_from(["none", "reordered", "unseen", "nulls unseen"]),
)
def test_rare_foreign_null_and_unseen_labels(monkeypatch, family, seed, names, null_share, change):
    monkeypatch.setattr(coverage, "_WORK_OF_LOADING", 0)
    monkeypatch.setattr(coverage, "_WORK_OF_READING", 0)
    X, y = cities(seed, names, null_share=null_share)
    seen = X
    if change == "unseen":
        seen = X[X["city"] != names[1]].assign(city=X["city"].cat.remove_categories(names[1]))
    if change == "nulls unseen":
        seen = X.dropna()
    model = fit(family, seen, y[seen.index])
    if change == "reordered":
        X = X.assign(city=X["city"].cat.reorder_categories(names[::-1]))

    found, expected = outcome(model, X, "auto"), outcome(model, X, "predict")
    if isinstance(expected, type):
        assert found is expected
        return
    if family != "XGB" or change == "none":
        assert found.engine == "trees"
    pd.testing.assert_frame_equal(found.to_frame(), expected.to_frame(), atol=1e-4)


def test_rare_label_beyond_ascii_is_not_taken_for_missing():
    X, _ = cities(0, ["Basel", "Bern", "Zürich"], n_rows=5000)
    model = make("XGB", n_estimators=40, **NATIVE["XGB"])
    model.fit(X, X["x"] * np.where(X["city"] == "Zürich", 5, 1))
    trees, predict = (ALE(model).compute(X, "x", by="city", engine=e) for e in ("trees", "predict"))
    assert predict.groups["Zürich"].importance > 2
    assert_allclose(trees.groups["Zürich"].values, predict.groups["Zürich"].values, atol=1e-4)


def test_null_is_a_category_of_histogram_boosting_on_polars():
    pl = pytest.importorskip("polars")
    X, _ = cities(0, ["Basel", "Bern", "Zug"], n_rows=4000, null_share=0.005)
    y = X["x"] + 3 * X["city"].isna()
    X = pl.from_pandas(X)
    model = make("HistGradientBoosting", learning_rate=1, **NATIVE["HistGradientBoosting"])
    trees = assert_engines_agree(model.fit(X, y), X)
    assert trees["city"].missing_effect > 1


def test_none_and_nan_are_different_categories():
    X, y = cities(0, ["Basel", "Bern", "Zug"])
    city = X["city"].to_numpy(dtype=object)
    is_none = X["city"].isna() & (X.index % 2 == 0)
    city[is_none] = None
    X["city"] = pd.Series(city, dtype=object)
    model = make("HistGradientBoosting", categorical_features=["city"]).fit(X, y + 9 * is_none)
    assert_engines_agree(model, X)


@pytest.mark.parametrize("misread", ["Zug", None])
def test_check_finds_a_misread_value_in_any_row(monkeypatch, misread):
    """The model changes its answer for one rare value, in rows that an even sample passes over."""
    X, y = cities(0, ["Basel", "Bern", "Zug"], n_rows=20_000, null_share=0.0005)
    model = fit("LGBM", X, y)
    honest = type(model).predict

    def predict(self, rows):
        is_hit = rows["city"].isna() if misread is None else rows["city"] == misread
        return honest(self, rows) + (is_hit & (rows["x"] > 0.5)).to_numpy()

    monkeypatch.setattr(type(model), "predict", predict)
    with pytest.raises(ValueError, match="check against the model's own output"):
        ALE(model).compute(X, "x", engine="trees")
