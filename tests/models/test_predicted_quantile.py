"""A model that is fitted to a quantile says which."""

import lightgbm
import numpy as np
import pytest
import xgboost
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import (
    GradientBoostingRegressor,
    HistGradientBoostingRegressor,
    VotingRegressor,
)
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, QuantileRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from hidimstat_ale._model.fitted_schema import predicted_quantile

X = np.random.default_rng(0).normal(size=(60, 2))
y = np.exp(X[:, 0])
LIGHT = {"n_estimators": 2, "verbose": -1, "n_jobs": 1}
PINBALL = {"n_estimators": 2, "objective": "reg:quantileerror"}
UPPER = QuantileRegressor(quantile=0.9)


@pytest.mark.parametrize(
    ("model", "quantile"),
    [
        (LinearRegression(), None),
        (UPPER, 0.9),
        (make_pipeline(StandardScaler(), UPPER), 0.9),
        (TransformedTargetRegressor(UPPER, func=np.log, inverse_func=np.exp), 0.9),
        (GridSearchCV(UPPER, {"quantile": [0.2]}, cv=2), 0.2),
        (VotingRegressor([("one", UPPER), ("two", UPPER)]), 0.9),
        (VotingRegressor([("one", UPPER), ("two", LinearRegression())]), None),
        (DecisionTreeRegressor(criterion="absolute_error"), 0.5),
        (GradientBoostingRegressor(n_estimators=2), None),
        (GradientBoostingRegressor(n_estimators=2, loss="quantile", alpha=0.8), 0.8),
        (HistGradientBoostingRegressor(max_iter=2, loss="quantile", quantile=0.1), 0.1),
        (HistGradientBoostingRegressor(max_iter=2, loss="absolute_error"), 0.5),
        (lightgbm.LGBMRegressor(**LIGHT), None),
        (lightgbm.LGBMRegressor(**LIGHT, objective="mae"), 0.5),
        (lightgbm.LGBMRegressor(**LIGHT, objective="quantile"), 0.9),
        (lightgbm.LGBMRegressor(**LIGHT, objective="quantile", alpha=0.3), 0.3),
        (xgboost.XGBRegressor(n_estimators=2), None),
        (xgboost.XGBRegressor(n_estimators=2, objective="reg:absoluteerror"), 0.5),
        (xgboost.XGBRegressor(**PINBALL, quantile_alpha=0.9), 0.9),
        (xgboost.XGBRegressor(**PINBALL, quantile_alpha=np.array([0.1, 0.9])), None),
    ],
)
def test_estimators(model, quantile):
    assert predicted_quantile(model.fit(X, y)) == quantile
    assert predicted_quantile(FrozenEstimator(model)) == quantile


def test_saved_boosters():
    light = lightgbm.LGBMRegressor(**LIGHT, objective="quantile", alpha=0.3).fit(X, y)
    assert predicted_quantile(lightgbm.Booster(model_str=light.booster_.model_to_string())) == 0.3
    saved = xgboost.XGBRegressor(**PINBALL, quantile_alpha=0.3).fit(X, y).get_booster().save_raw()
    assert predicted_quantile(xgboost.Booster(model_file=saved)) == 0.3


@pytest.mark.parametrize(
    ("loss", "quantile"),
    [("RMSE", None), ("MAE", 0.5), ("Quantile", 0.5), ("Quantile:alpha=0.9", 0.9)],
)
def test_catboost(loss, quantile):
    catboost = pytest.importorskip("catboost")
    model = catboost.CatBoostRegressor(2, loss_function=loss, verbose=0, allow_writing_files=False)
    assert predicted_quantile(model.fit(X, y)) == quantile


def test_statsmodels():
    sm = pytest.importorskip("statsmodels.api")
    assert predicted_quantile(sm.QuantReg(y, X).fit(q=0.75)) == 0.75
    assert predicted_quantile(sm.OLS(y, X).fit()) is None


def test_a_function():
    assert predicted_quantile(np.sum) is None
