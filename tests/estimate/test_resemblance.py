"""Refits that are another learner than the model are found out, and honest ones are not."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

from hidimstat_ale import ALE, Explanation

MODELS = [LinearRegression(), DecisionTreeRegressor(random_state=0), KNeighborsRegressor()]
REFIT = {"uncertainty": "refit", "random_state": 0}


def draw(rng, slope=2, n_rows=600):
    X = rng.normal(size=(n_rows, 2))
    return X, slope * X[:, 0] + rng.normal(size=n_rows)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("other", [np.exp, lambda y: y * 100, lambda y: y / 100, np.flip])
def test_another_target_is_found_out(rng, model, other):
    X, y = draw(rng)
    y = y / 10 + 5 if other is np.exp else y
    with pytest.warns(UserWarning, match="do not resemble the model.*ALE.from_folds"):
        curve = ALE(model.fit(X, y)).compute(X, 0, y=other(y), **REFIT)
    assert (curve.lower, curve.p_value) == (None, None)


def test_a_lost_offset_is_found_out_and_saved(rng, tmp_path):
    lightgbm = pytest.importorskip("lightgbm")
    X, exposure = rng.normal(size=(500, 2)), rng.uniform(1, 20, 500)
    y = rng.poisson(exposure * np.exp(X[:, 0] / 2))
    model = lightgbm.LGBMRegressor(objective="poisson", n_estimators=10, verbose=-1, n_jobs=1)
    model.fit(X, y, init_score=np.log(exposure))
    with pytest.warns(UserWarning, match="init_score"):
        review = ALE(model).explain(X, y=y, interactions=None, n_bootstraps=5, **REFIT)
    review.to_json(tmp_path / "review.json")
    saved = Explanation.from_json(tmp_path / "review.json")
    assert "do not resemble" in repr(saved)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("slope", [0, 2])
def test_honest_refits_pass_also_on_held_out_rows(rng, model, slope):
    training = draw(rng, slope)
    ale = ALE(model.fit(*training))
    for X, y in training, draw(rng, slope, n_rows=150):
        assert ale.compute(X, 0, y=y, **REFIT).lower is not None
