"""The tree engine never changes an answer."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import ensemble
from sklearn.decomposition import PCA
from sklearn.pipeline import Pipeline, make_pipeline
from tree_helpers import (
    FAMILIES,
    NATIVE,
    assert_engines_agree,
    examples,
    lightgbm,
    make,
    problem,
    xgboost,
)

from hidimstat_ale import ALE
from hidimstat_ale._trees import coverage
from hidimstat_ale._trees.compiling import announced

PAIRS = [(0, 1), (0, 2), (1, 2)]  # each feature is in two of them


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("family", FAMILIES)
@examples(3)
@given(st.integers(0, 999), st.booleans(), st.sampled_from([2, "auto", 100]), st.data())
def test_engines_agree(family, classes, seed, holes, bins, data):
    X, y = problem(seed, classes, holes=holes and family != "GradientBoosting")
    X = X.to_numpy() if data.draw(st.booleans()) else X
    model = make(family, classes).fit(X, y)
    methods = [m for m in ("predict", "predict_proba", "decision_function") if hasattr(model, m)]
    for method in methods:
        assert_engines_agree(model, X, method=method, grid_resolution=bins, interactions=PAIRS)


@pytest.mark.parametrize("levels", [list("hgfédcba"), [90, 7, 3, 1000, 5, 0, 2, 11]])
@pytest.mark.parametrize("family", NATIVE)
@examples(4)
@given(st.integers(0, 999), st.booleans(), st.sampled_from([0, 3]))
def test_native_categoricals(family, levels, seed, holes, classes):
    if family == "XGB":  # it cannot store labels beyond ASCII
        levels = ["e" if level == "é" else level for level in levels]
    X, y = problem(seed, classes, holes=holes, levels=levels)
    model = make(family, classes, **NATIVE[family]).fit(X, y)
    reordered = X.assign(level=X["level"].cat.reorder_categories(levels[::-1]))
    assert_engines_agree(model, X, interactions=PAIRS)
    assert_engines_agree(model, reordered, interactions=None)


@pytest.mark.parametrize("family", ["HistGradientBoosting", "LGBM"])
def test_category_unseen_at_fit(family):
    X, y = problem(0, levels=list("abcdefgh"))
    seen = X[X["level"] != "c"].assign(level=lambda X: X["level"].cat.remove_unused_categories())
    assert_engines_agree(make(family, **NATIVE[family]).fit(seen, y[seen.index]), X)


def test_categories_as_numbers():
    X, y = problem(0, holes=True)
    X = X.to_numpy()
    assert_engines_agree(make("HistGradientBoosting", categorical_features=[2]).fit(X, y), X)
    assert_engines_agree(make("LGBM", **NATIVE["LGBM"]).fit(X, y, categorical_feature=[2]), X)
    typed = make("XGB", enable_categorical=True, feature_types=["q", "q", "c", "q"])
    assert_engines_agree(typed.fit(X, y), X)


@pytest.mark.parametrize("family", FAMILIES)
def test_edges_on_the_thresholds(family):
    X, y = problem(1)
    X["few"] = np.arange(300) % 12
    model = make(family).fit(X, y + X["few"])
    assert_engines_agree(model, X, grid_points={"few": np.arange(0, 12, 1.5)})


@pytest.mark.filterwarnings("ignore:.*eval_set")
def test_early_stopping():
    X, y = problem(0)
    held_out = [(X[200:], y[200:])]
    boosted = make("XGB", n_estimators=200, early_stopping_rounds=3, learning_rate=1)
    light = make("LGBM", n_estimators=200, learning_rate=1)
    for model in (
        boosted.fit(X[:200], y[:200], eval_set=held_out, verbose=False),
        light.fit(X[:200], y[:200], eval_set=held_out, callbacks=[lightgbm.early_stopping(3)]),
        make("HistGradientBoosting", max_iter=200, early_stopping=True, learning_rate=1).fit(X, y),
        make("GradientBoosting", n_estimators=200, n_iter_no_change=2, learning_rate=1).fit(X, y),
    ):
        assert_engines_agree(model, X)
    assert boosted.best_iteration < 100


@pytest.mark.parametrize(
    "model",
    [
        make("HistGradientBoosting", loss="poisson"),
        make("LGBM", objective="tweedie"),
        make("LGBM", boosting_type="rf", subsample=0.5, subsample_freq=1),
        make("LGBM", boosting_type="dart"),
        make("LGBM", 2, sigmoid=2),
        make("XGB", objective="count:poisson"),
        make("XGB", booster="dart", rate_drop=0.3),
        make("GradientBoosting", 2, loss="exponential"),
        make("GradientBoosting", 2, init="zero"),
    ],
)
def test_links_and_boosters(model):
    X, y = problem(0, 2)
    assert_engines_agree(model.fit(X, y), X)


@pytest.mark.parametrize("family", ["RandomForest", "XGB"])
def test_several_targets(family):
    X, y = problem(0)
    assert_engines_agree(make(family).fit(X, np.c_[y, X["few"]]), X, target=1)


def test_other_containers_dummies_weights_and_batches(make_frame):
    X, y = problem(0, levels=list("abcdefgh"))
    X = pd.get_dummies(X)
    model = make("RandomForest").fit(X, y)
    options = {"sample_weight": np.arange(300) % 3, "batch_size": 70, "n_jobs": 2}
    assert_engines_agree(model, make_frame(X), {"level": list(X.columns[4:])}, **options)


def test_threads_and_company_change_no_digit():
    X, y = problem(0)
    ale = ALE(make("RandomForest").fit(X, y))
    alone = ale.compute(X, "tenths", engine="trees")
    assert_array_equal(ale.explain(X, engine="trees", n_jobs=2)["tenths"].values, alone.values)


class Doubled(ensemble.RandomForestRegressor):
    def predict(self, X):
        return 2 * super().predict(X)


class DoublingPipeline(Pipeline):
    def predict(self, X):
        return 2 * super().predict(X)


@pytest.fixture
def any_size(monkeypatch):
    monkeypatch.setattr(coverage, "_WORK_OF_LOADING", 0)
    monkeypatch.setattr(coverage, "_WORK_OF_READING", 0)


def assert_falls_back(model, X, match):
    curve = ALE(model).compute(X, 0)
    assert curve.engine == "predict"
    assert_array_equal(curve.values, ALE(model).compute(X, 0, engine="predict").values)
    with pytest.raises(ValueError, match=match):
        ALE(model).compute(X, 0, engine="trees")


@pytest.mark.parametrize(
    ("model", "match"),
    [
        (Doubled(3), "Doubled is not covered"),
        (make_pipeline(PCA(), make("DecisionTree")), "passes through PCA"),
        (DoublingPipeline([("tree", make("DecisionTree"))]), "DoublingPipeline is not covered"),
        (make("LGBM", linear_tree=True), "linear_tree"),
        (make("LGBM", zero_as_missing=True), "zero_as_missing"),
        (make("LGBM", reg_sqrt=True), "link function"),
        (make("XGB", booster="gblinear", updater="coord_descent"), "could not be read"),
        (make("GradientBoosting", init=make("DecisionTree", max_depth=1)), "init estimator"),
    ],
)
def test_models_that_are_not_covered(any_size, model, match):
    X, y = problem(0)
    assert_falls_back(model.fit(X, y), X, match)


def test_sparse_input_is_not_covered(any_size):
    X, y = problem(0)
    assert_falls_back(make("XGB").fit(X.to_numpy(), y), sparse.csr_array(X), "sparse")


def test_failed_check(any_size, monkeypatch):
    X, y = problem(0)
    model = make("RandomForest").fit(X, y)
    assert ALE(model).compute(X, 0).engine == "trees"
    honest = type(model).predict
    monkeypatch.setattr(type(model), "predict", lambda self, X: honest(self, X) * (1 + 1e-8))
    assert_falls_back(model, X, "check against the model's own output")


def test_small_job_is_not_worth_it():
    X, y = problem(0)
    assert ALE(make("RandomForest").fit(X, y)).compute(X, 0).engine == "predict"


def test_native_boosters():
    X, y = problem(0, 2, holes=True, levels=list("abcdefgh"))
    settings = {"objective": "binary", "verbose": -1, "num_threads": 1, **NATIVE["LGBM"]}
    assert_engines_agree(lightgbm.train(settings, lightgbm.Dataset(X, y), 8), X)
    rows, held_out = (
        xgboost.DMatrix(X[part], y[part], enable_categorical=True)
        for part in (slice(200), slice(200, None))
    )
    stopping = {"evals": [(held_out, "test")], "early_stopping_rounds": 3, "verbose_eval": False}
    booster = xgboost.train({"objective": "binary:logistic", "eta": 1}, rows, 50, **stopping)
    assert booster.best_iteration + 1 < booster.num_boosted_rounds()
    assert_engines_agree(booster, X)


@pytest.mark.parametrize("dtype", [object, np.int64])
def test_lightgbm_casts_arrays_in_its_own_way(dtype):
    X = 1_700_000_000 + np.random.default_rng(0).integers(0, 1000, (300, 2))
    model = make("LGBM").fit(X.astype(float), (X - X.min()).prod(axis=1) / 1e5)
    assert_engines_agree(model, X.astype(dtype))
    assert_engines_agree(model.booster_, X.astype(dtype))


@pytest.mark.parametrize("method", ["predict", "predict_proba"])
def test_partial_dependence_and_one_of_several_outputs(method):
    X, y = problem(0, 3, holes=True)
    model = make("RandomForest", 3).fit(X, y)
    options = {"method": method, "target": 2, "pdp": True, "batch_size": 200}
    options["interactions"] = PAIRS[:1]
    trees = assert_engines_agree(model, X, **options)
    predicted = ALE(model).explain(X, engine="predict", random_state=0, **options)
    for name in X:
        assert_allclose(trees[name].pdp, predicted[name].pdp, atol=1e-12)


def test_regions_and_found_pairs_are_the_same():
    X = pd.concat([problem(seed, holes=True)[0] for seed in range(5)], ignore_index=True)
    y = X["smooth"].fillna(0) * np.where(X["few"] > 1, 3, -3) + X["tenths"].fillna(0)
    ale = ALE(make("LGBM", learning_rate=0.5).fit(X, y))
    trees, predict = (ale.explain(X, engine=name, random_state=0) for name in ("trees", "predict"))
    assert predict["smooth"].regions
    for name in X:
        assert list(trees[name].regions or ()) == list(predict[name].regions or ())
    pd.testing.assert_frame_equal(trees.summary(), predict.summary())


def test_threads_share_the_kernel():
    X, y = problem(0)
    ale = ALE(make("HistGradientBoosting").fit(X, y))
    with ThreadPoolExecutor(4) as pool:
        curves = list(pool.map(lambda name: ale.compute(X, name, engine="trees"), X))
    for name, curve in zip(X, curves, strict=True):
        assert_array_equal(curve.values, ale.compute(X, name, engine="trees").values)


def test_compiler_is_switched_off(any_size, monkeypatch):
    X, y = problem(0)
    monkeypatch.setattr("numba.config.DISABLE_JIT", 1)
    assert_falls_back(make("RandomForest").fit(X, y), X, "NUMBA_DISABLE_JIT")


CACHED = """
import pathlib, sys
import numba
from hidimstat_ale._trees.compiling import entry_point

folder = pathlib.Path(sys.argv[1])
(folder / "double.py").write_text("def double(x):\\n    return 2 * x\\n")
sys.path.insert(0, str(folder))
from double import double

def loads_from_cache(function=double):
    compiled = entry_point(numba.int64)(function)
    assert compiled(2) == 4
    return bool(compiled.stats.cache_hits)

assert [loads_from_cache(), loads_from_cache()] == [False, True]
for pattern in ("*.nbi", "*.nbc"):
    for path in folder.rglob(pattern):
        path.write_bytes(path.read_bytes()[:40])
    assert [loads_from_cache() for _ in range(3)] == [False, False, True]
# With no file, numba finds no folder, and raises as it does when none is writable.
assert not loads_from_cache(eval("lambda x: 2 * x"))
"""


def test_cache_is_damaged_or_has_no_folder(tmp_path):
    settings = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    subprocess.run([sys.executable, "-c", CACHED, tmp_path], env=settings, check=True)


def test_compiling_is_announced_once(capsys):
    with announced(is_wanted=True):
        assert numba.njit(lambda x: x + 1)(1) + numba.njit(lambda x: x + 2)(1) == 5
    assert capsys.readouterr().err.count("compiling") == 1
