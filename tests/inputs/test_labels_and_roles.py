"""Names that are tuples, categories without an order, and columns that only have a role."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

from hidimstat_ale import ALE


@pytest.fixture
def X(rng):
    return pd.DataFrame(rng.uniform(1, 2, (200, 4)), columns=["a", "b", "years", "rate"])


def test_a_tuple_names_a_column(X):
    X.columns = pd.MultiIndex.from_product([["size"], X.columns])
    a, b = X.columns[:2]
    ale = ALE(lambda X: X[a] * X[b])
    assert_allclose(ale.compute(X, a).values, ale.compute(X, 0).values)
    assert_allclose(ale.compute(X, (a, b)).values, ale.compute(X, (0, 1)).values)
    assert list(ale.explain(X, a)) == [str(a)]


def test_a_polars_categorical_has_no_order(X):
    kinds = np.array(["z", "x", "y", "w"])[np.arange(len(X)) % 4]
    text = pl.from_pandas(X).with_columns(kind=kinds)
    ale = ALE(lambda X: (X["kind"] == "x") * X["a"])
    found = ale.compute(text.with_columns(pl.col("kind").cast(pl.Categorical)), "kind")
    assert_allclose(found.values, ale.compute(text, "kind").values)


@pytest.mark.parametrize("terms", [["a", "b"], ["a", "b", "years"]])
@pytest.mark.parametrize("has_formula", [True, False])
def test_weights_and_targets_are_features_only_if_the_model_reads_them(X, terms, has_formula):
    if has_formula:
        smf = pytest.importorskip("statsmodels.formula.api")
        model = smf.ols(f"rate ~ {' + '.join(terms)}", X).fit()
    else:
        step = make_column_transformer(("passthrough", terms))
        model = make_pipeline(step, LinearRegression()).fit(X, X["rate"])
    review = ALE(model).explain(X, sample_weight="years", y="rate", observed=True)
    assert sorted(review) == terms
    assert not review.skipped
