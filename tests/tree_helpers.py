"""Tree models of every library, data for them, and a comparison of the two engines."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, settings
from numpy.testing import assert_allclose
from sklearn import ensemble, tree

from hidimstat_ale import ALE
from hidimstat_ale._model import wrappers

pytest.importorskip("numba")
pytest.importorskip("treelite")
lightgbm = pytest.importorskip("lightgbm")
xgboost = pytest.importorskip("xgboost")


def examples(count):
    """Draw this many. Each fits a model, so shrinking a failure would take minutes."""
    return settings(max_examples=count, phases=[Phase.generate])


FAMILIES = {
    "DecisionTree": (tree, {}),
    "ExtraTree": (tree, {}),
    "RandomForest": (ensemble, {"n_estimators": 6}),
    "ExtraTrees": (ensemble, {"n_estimators": 6}),
    "GradientBoosting": (ensemble, {"n_estimators": 8}),
    "HistGradientBoosting": (ensemble, {"max_iter": 8, "min_samples_leaf": 5}),
    "LGBM": (lightgbm, {"n_estimators": 8, "min_child_samples": 5, "verbose": -1, "n_jobs": 1}),
    "XGB": (xgboost, {"n_estimators": 8, "n_jobs": 1}),
}
NATIVE = {
    "HistGradientBoosting": {"categorical_features": "from_dtype"},
    "LGBM": {"min_data_per_group": 2, "cat_smooth": 1},
    "XGB": {"enable_categorical": True},
}


def make(family, classes=0, **parameters):
    module, defaults = FAMILIES[family]
    kind = getattr(module, family + ("Classifier" if classes else "Regressor"))
    return kind(random_state=0, **{**defaults, **parameters})


def problem(seed, classes=0, *, holes=False, levels=None):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "smooth": rng.normal(size=300),
            "tenths": rng.integers(0, 30, 300) / 10,  # not exact in float32
            "few": rng.integers(0, 4, 300),
            "close": 1 + rng.integers(0, 40, 300) * 5e-8,  # merged by float32
        }
    )
    codes = rng.integers(0, 8, 300)
    y = X["smooth"] * X["tenths"] + X["few"] + 1e6 * (X["close"] - 1) + codes % 3
    if levels is not None:
        X.insert(1, "level", pd.Categorical(np.array(levels)[codes], categories=levels))
    if holes:
        gaps = rng.random(X.shape) < 0.08
        X, y = X.mask(gaps), y + 3 * gaps[:, 0]
    return X, pd.qcut(y, classes, labels=False) if classes else y


def assert_engines_agree(model, X, one_hot=None, *, used="trees", **options):
    tolerance = 2e-5 if type(wrappers.core(model)).__module__.startswith("xgboost") else 1e-9
    options = {"regions": False, "n_bootstraps": 8, **options}
    trees, predict = (
        ALE(model, one_hot=one_hot, tied="ignore").explain(
            X, engine=name, random_state=0, **options
        )
        for name in ("trees", "predict")
    )
    assert (trees.engine, predict.engine) == (used, "predict")
    assert predict.importance()["importance"].max() > 0
    for name in predict:
        for part in ("values", "upper", "importance", "mean_prediction"):
            assert_allclose(getattr(trees[name], part), getattr(predict[name], part), 0, tolerance)
    for first, second, _ in predict.interactions().itertuples(index=False):
        assert_allclose(trees[first, second].values, predict[first, second].values, 0, tolerance)
    return trees
