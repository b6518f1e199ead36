"""A model is explained on the columns that it would predict from, or is refused."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from hidimstat_ale import ALE
from hidimstat_ale._model.wrappers import ColumnWalk


@pytest.fixture
def X(rng):
    X = pd.DataFrame(rng.normal(size=(300, 3)), columns=["y", "a", "b"])
    return X.assign(code=rng.integers(12, size=300), years=rng.uniform(0.1, 1, 300))


def slopes(curve):
    return np.diff(curve.values[:, 0]) / np.diff(curve.grid)


@pytest.mark.parametrize("convert", [pd.DataFrame.copy, np.asarray])
def test_no_column_stands_in_for_the_constant(X, convert):
    sm = pytest.importorskip("statsmodels.api")
    design = sm.add_constant(X[["a", "b"]])
    ale = ALE(sm.OLS(2 * X["a"] + 1, convert(design)).fit())
    with pytest.raises(ValueError, match="constant 1 in column 0"):
        ale.compute(X[["y", "a", "b"]], "a")
    assert_allclose(slopes(ale.compute(design.rename(columns={"const": "one"}), "a")), 2)


def test_no_column_stands_in_for_a_feature(X):
    results = pytest.importorskip("statsmodels.api").OLS(X["y"], X[["years", "a", "b"]]).fit()
    with pytest.raises(ValueError, match=r"missing columns.*'years'"):
        ALE(results).compute(X[["y", "a", "b"]], "a")


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("family", ["NegativeBinomialP", "GeneralizedPoisson"])
@pytest.mark.parametrize("option", ["exposure", "offset"])
def test_count_models_predict_a_rate(X, rng, family, option):
    sm = pytest.importorskip("statsmodels.api")
    X["y"] = rng.poisson(X["years"] * np.exp(X["a"] / 2) * rng.gamma(2, size=len(X)))
    results = getattr(sm, family).from_formula("y ~ a", X, **{option: X["years"]}).fit(disp=False)
    curve = ALE(results).compute(X, "a", link="log")
    intercept, slope, _ = results.params
    assert_allclose(slopes(curve), slope)
    assert_allclose(curve.mean_prediction, intercept + slope * X["a"].mean())


def test_cv_booster_says_how_to_pass_it(X):
    rows = lightgbm.Dataset(X, X["a"])
    found = lightgbm.cv({"verbose": -1}, rows, 2, nfold=2, stratified=False, return_cvbooster=True)
    cv = found["cvbooster"]
    with pytest.raises(TypeError, match=r"from_folds\(cv.boosters"):
        ALE(cv).compute(X, "a")
    assert ALE(lambda X: np.mean(cv.predict(X), axis=0)).compute(X, "a").importance > 0.1


@pytest.mark.parametrize(("codes", "numbers"), [(["code"], ["a"]), ([3], [1])])
def test_dropped_columns_may_be_absent(X, codes, numbers):
    step = make_column_transformer((OneHotEncoder(), codes), ("passthrough", numbers))
    ale = ALE(make_pipeline(step, LinearRegression()).fit(X, 2 * X["a"] + X["code"] % 3))
    for feature in ("a", "code"):
        found, expected = ale.compute(X[["code", "b", "a"]], feature), ale.compute(X, feature)
        assert found.kind == expected.kind
        assert_allclose(found.importance, expected.importance)
    with pytest.raises(ValueError, match=r"missing columns.*'code'"):
        ale.compute(X[["a", "b"]], "a")


def test_a_nested_column_transformer_without_columns(X):
    class Walk(ColumnWalk):
        def through_transformer(self, step, sources):
            return sources

    idle = make_column_transformer((StandardScaler(), slice(None)))
    assert not len(Walk().through_step(idle, np.arange(0)))
    step = make_column_transformer((idle, []), (OneHotEncoder(), ["code"]), ("passthrough", ["a"]))
    model = make_pipeline(make_union(step), LinearRegression()).fit(X, 2 * X["a"])
    assert ALE(model).compute(X, "code").kind == "categorical"
    assert_allclose(slopes(ALE(model).compute(X, "a")), 2, rtol=1e-3)
