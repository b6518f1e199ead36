"""A refit of any learner is the same learner, on all the rows and on half of them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from hidimstat_ale import ALE
from hidimstat_ale._data.options import Options
from hidimstat_ale._data.tables import as_table
from hidimstat_ale._model.model import Model
from hidimstat_ale._model.refitting import Refitter

RNG = np.random.default_rng(0)
MANY = pd.DataFrame(RNG.normal(size=(12_000, 2)), columns=list("ab"))
Y = MANY["a"] + RNG.normal(size=len(MANY))
ROUNDS = "histgradientboostingregressor__max_iter"
need = pytest.importorskip


def refit(model, X, y, share):
    refitter = Refitter(Model.of(model, Options()), as_table(X), np.asarray(y), is_weighted=False)
    return refitter.fit((np.arange(len(X)) < share * len(X)) * 1.0, RNG, None).estimator


def histogram(kind=ensemble.HistGradientBoostingRegressor):
    """By default it stops early above 10,000 rows, and never on half of ours."""
    return kind(learning_rate=0.5, max_depth=2, random_state=0)


def xgboost(kind="XGBRegressor", **options):
    return getattr(need("xgboost"), kind)(n_jobs=1, random_state=0, **options)


def lightgbm(**options):
    quiet = {"verbose": -1, "n_jobs": 1, "random_state": 0}
    return need("lightgbm").LGBMRegressor(n_estimators=7, **quiet, **options)


def catboost(**options):
    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    return need("catboost").CatBoostRegressor(depth=1, border_count=8, **quiet, **options)


def swapping(other):
    return GridSearchCV(Pipeline([("model", Ridge())]), {"model": [Ridge(1e9), other]}, cv=2)


def xgboost_trees(model):
    return len(model.get_booster().get_dump())


def lightgbm_trees(model):
    return model.booster_.num_trees()


def winner(search):
    return search.best_estimator_[-1]


# Each learner, and how to read its size.
LEARNERS = {
    "forest": (lambda: ensemble.RandomForestRegressor(5, random_state=0), len),
    "boosting, stopped": (
        lambda: ensemble.GradientBoostingRegressor(
            learning_rate=0.5, max_depth=1, n_iter_no_change=3, random_state=0
        ),
        len,
    ),
    "histogram, stopped": (histogram, lambda model: model.n_iter_),
    "wrapped histogram, stopped": (
        lambda: TransformedTargetRegressor(make_pipeline(StandardScaler(), histogram())),
        lambda model: model.regressor_[-1].n_iter_,
    ),
    "voting histogram, stopped": (
        lambda: ensemble.VotingRegressor([("ridge", Ridge()), ("trees", histogram())]),
        lambda model: model.estimators_[1].n_iter_,
    ),
    "search for rounds, stopped": (
        lambda: GridSearchCV(make_pipeline(histogram()), {ROUNDS: [60]}, cv=2),
        lambda search: winner(search).n_iter_,
    ),
    "lightgbm": (lightgbm, lightgbm_trees),
    "lightgbm forest": (
        lambda: lightgbm(boosting_type="rf", subsample=0.5, subsample_freq=1),
        lightgbm_trees,
    ),
    "xgboost": (lambda: xgboost(n_estimators=7), xgboost_trees),
    "xgboost forest": (lambda: xgboost("XGBRFRegressor", n_estimators=7), xgboost_trees),
    "xgboost, as if loaded": (lambda: xgboost(booster="gbtree", base_score=0.5), xgboost_trees),
    "catboost": (catboost, lambda model: (model.tree_count_, model.learning_rate_)),
    "search for xgboost": (
        lambda: swapping(xgboost(n_estimators=7)),
        lambda search: xgboost_trees(winner(search)),
    ),
    "search for catboost": (
        lambda: swapping(catboost(iterations=7)),
        lambda search: winner(search).tree_count_,
    ),
}


@pytest.mark.parametrize("name", LEARNERS)
def test_refits_are_the_same_learner(name):
    make, size = LEARNERS[name]
    n_rows = len(MANY) if "stopped" in name else 300
    X, y = MANY[:n_rows], Y[:n_rows]
    model = make().fit(X, y)
    before, predicted = repr(model), model.predict(X)
    difference = refit(model, X, y, 1).predict(X) - predicted
    if "stopped" in name:  # a refit also learns from the rows that told the model when to stop
        seeds = {key: 1 for key in model.get_params() if key.endswith("random_state")}
        by_seed = make().set_params(**seeds).fit(X, y).predict(X) - predicted
        assert difference.std() < 1.2 * by_seed.std()
    else:
        assert_allclose(difference, 0, atol=1e-5)
    assert size(refit(model, X, y, 0.5)) == size(model)
    assert repr(model) == before


def test_parts_that_are_fitted_several_times_still_stop_early():
    both = np.column_stack([Y, Y - MANY["b"]])
    members = refit(MultiOutputRegressor(histogram()).fit(MANY, both), MANY, both, 0.5).estimators_
    members.append(winner(refit(swapping(histogram()).fit(MANY, Y), MANY, Y, 0.5)))
    calibrated = CalibratedClassifierCV(
        histogram(ensemble.HistGradientBoostingClassifier), cv=2, ensemble=False
    )
    refitted = refit(calibrated.fit(MANY, Y > 0), MANY, Y > 0, 0.5)
    members.append(refitted.calibrated_classifiers_[0].estimator)
    assert all(member.n_iter_ < 100 for member in members)


@pytest.mark.parametrize("alpha", [stats.expon, stats.expon(scale=9)])
def test_a_search_among_distributions(alpha):
    X, y = MANY[:100], Y[:100]
    ale = ALE(RandomizedSearchCV(Ridge(), {"alpha": alpha}, n_iter=2, cv=2).fit(X, y))
    first, second = (
        ale.compute(X, "a", y=y, uncertainty="refit", n_bootstraps=3, random_state=0)
        for _ in range(2)
    )
    assert first.p_value == 1 / 4
    assert_allclose(first.upper, second.upper)


@pytest.mark.parametrize("kind", ["XGBRegressor", "XGBRFRegressor"])
def test_loaded_xgboost_is_refused_without_its_settings(kind, tmp_path):
    X, y = MANY[:100].to_numpy(), Y[:100]
    xgboost(kind, n_estimators=3, max_depth=2).fit(X, y).save_model(tmp_path / "model.json")
    loaded = xgboost(kind)
    loaded.load_model(tmp_path / "model.json")
    with pytest.raises(TypeError, match="load_model restores none"):
        refit(loaded, X, y, 1)
