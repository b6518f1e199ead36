"""A refit is the fit that the user would make on those rows."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.ensemble import StackingRegressor, VotingRegressor
from sklearn.feature_selection import RFE, RFECV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeCV
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, PredefinedSplit, ShuffleSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder
from sklearn.tree import ExtraTreeRegressor

from hidimstat_ale import ALE
from hidimstat_ale._data.options import Options
from hidimstat_ale._data.tables import as_table
from hidimstat_ale._model.libraries import adapter
from hidimstat_ale._model.model import Model
from hidimstat_ale._model.refitting import Refitter

N = 120
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(N, 3)), columns=list("abc"))
Y = X["a"] + RNG.normal(size=N)
WEIGHTS = RNG.exponential(3, N)
HALF = np.arange(N) % 2 == 0
REFIT = {"uncertainty": "refit", "n_bootstraps": 3, "random_state": 0}


def refit(model, X=X, weights=HALF * 1.0, *, is_weighted=False):
    refitter = Refitter(
        Model.of(model, Options()), as_table(X), np.asarray(Y), is_weighted=is_weighted
    )
    return refitter.fit(weights, RNG, None).estimator


def assert_weighted_like(model, argument):
    fitted = model.fit(X, Y, **{argument: WEIGHTS})
    refitted = refit(fitted, weights=HALF * WEIGHTS, is_weighted=True)
    expected = model.fit(X[HALF], Y[HALF], **{argument: WEIGHTS[HALF]})
    assert_allclose(refitted.predict(X), expected.predict(X))


def scaled():
    return make_pipeline(StandardScaler(), Ridge())


@pytest.mark.parametrize(
    ("model", "argument"),
    [
        (GridSearchCV(Ridge(), {"alpha": [1, 50]}, cv=2), "sample_weight"),
        (VotingRegressor([("ridge", Ridge())]), "sample_weight"),
        (StackingRegressor([("ridge", Ridge())], cv=2), "sample_weight"),
        (RFE(Ridge(), n_features_to_select=2), "sample_weight"),
        (
            TransformedTargetRegressor(scaled(), transformer=StandardScaler()),
            "ridge__sample_weight",
        ),
        (
            make_pipeline(TransformedTargetRegressor(scaled())),
            "transformedtargetregressor__ridge__sample_weight",
        ),
    ],
)
def test_weights_pass_through_wrappers(model, argument):
    assert_weighted_like(model, argument)


def test_weights_are_routed():
    with config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=True)
        ridge = Ridge(50).set_fit_request(sample_weight=True)
        assert_weighted_like(make_pipeline(scaler, ridge), "sample_weight")


def test_model_that_takes_no_weights():
    model = GridSearchCV(make_pipeline(KNeighborsRegressor()), {}, cv=2).fit(X, Y)
    with pytest.raises(TypeError, match="cannot pass sample_weight to KNeighborsRegressor"):
        ALE(model).compute(X, "a", y=Y, sample_weight=WEIGHTS, **REFIT)


@pytest.mark.parametrize("folds", [KFold(2, shuffle=True), ShuffleSplit(1)])
def test_shuffled_folds_are_seeded(folds):
    model = make_pipeline(RidgeCV(np.geomspace(1, 100, 6), cv=folds)).fit(X, Y)
    first, second = (ALE(model).compute(X, "a", y=Y, **REFIT) for _ in range(2))
    assert_array_equal(first.upper, second.upper)
    assert folds.random_state is None


@pytest.mark.parametrize("folds", [PredefinedSplit(HALF * 1), list(KFold(2).split(X))])
def test_fixed_folds_are_refused(folds):
    with pytest.raises(TypeError, match="lists fixed rows"):
        ALE(GridSearchCV(Ridge(), {}, cv=folds).fit(X, Y)).compute(X, "a", y=Y, **REFIT)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda frozen: frozen,
        make_pipeline,
        lambda frozen: GridSearchCV(make_pipeline(frozen), {}, cv=2),
        CalibratedClassifierCV,
    ],
)
def test_frozen_predictor_is_refused(wrap):
    model = wrap(FrozenEstimator(LogisticRegression().fit(X, Y > 0))).fit(X, Y > 0)
    with pytest.raises(TypeError, match="clone and fit, got LogisticRegression in a Frozen"):
        ALE(model).compute(X, "a", y=Y > 0, **REFIT)


def test_frozen_transformer_stays_as_it_is():
    scaler = StandardScaler().fit(X)
    model = make_pipeline(FrozenEstimator(scaler), Ridge()).fit(X, Y)
    expected = Ridge().fit(scaler.transform(X[HALF]), Y[HALF])
    assert_allclose(refit(model)[-1].coef_, expected.coef_)


@pytest.mark.parametrize("where", ["catboost constructor", "catboost fit", "lightgbm fit"])
@pytest.mark.parametrize("in_pipeline", [False, True])
def test_boosters_keep_their_categories(where, in_pipeline):
    data = X.assign(code=np.arange(N) // 30)
    module = pytest.importorskip(where.split()[0])
    if where == "lightgbm fit":
        booster = module.LGBMRegressor(n_estimators=2, min_child_samples=2, verbose=-1, n_jobs=1)
        booster.fit(data, Y, categorical_feature=["code"])
    else:
        quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
        early, late = (["code"], None) if "constructor" in where else (None, ["code"])
        booster = module.CatBoostRegressor(2, cat_features=early, **quiet)
        booster.fit(data, Y, cat_features=late)
    model = make_pipeline(booster) if in_pipeline else booster
    refitted = refit(model, data)
    assert adapter(refitted[-1] if in_pipeline else refitted).categories() == [3]


def test_class_that_the_subsample_lost():
    y = np.where(np.arange(N) == 0, "rare", np.where(Y > 0, "up", "down"))
    with pytest.raises(ValueError, match=r"20 rows in use.*'rare'"):
        ALE(LogisticRegression().fit(X, y)).compute(X, "a", y=y, subsample=20, **REFIT)


def test_sparse_refits_read_only_the_feature(monkeypatch):
    from hidimstat_ale._data.tables import SparseTable

    read, entries = set(), SparseTable.entries
    monkeypatch.setattr(
        SparseTable, "entries", lambda table, at, rows: read.add(at) or entries(table, at, rows)
    )
    wide = sparse.csr_array((RNG.random((N, 50)) < 0.3) * 1.0)
    curve = ALE(Ridge().fit(wide, Y), tied="ignore").compute(wide, 7, y=Y, **REFIT)
    assert (curve.upper > curve.lower).all()
    assert read == {7}


def lightgbm_model(**parameters):
    quiet = {"verbose": -1, "n_jobs": 1, "min_child_samples": 5}
    return pytest.importorskip("lightgbm").LGBMRegressor(**quiet | parameters)


@pytest.mark.parametrize("declared", [["code"], ["kind"], [], "auto"])
def test_lightgbm_keeps_its_categories_beside_category_dtypes(declared):
    codes = np.arange(N) // 30
    data = X.assign(code=codes, grade=pd.Categorical(codes, ordered=True))
    data = data.assign(kind=pd.Categorical(codes))
    model = lightgbm_model(n_estimators=2).fit(data, Y, categorical_feature=declared)
    refitted = refit(model, data)
    assert adapter(refitted).categories() == adapter(model).categories()


@pytest.mark.filterwarnings("ignore:.*eval_set")
@pytest.mark.parametrize("wrap", [lambda model: model, make_pipeline])
@pytest.mark.parametrize("library", ["lightgbm", "lightgbm callback", "xgboost", "catboost"])
def test_refits_have_the_size_at_which_the_model_stopped(library, wrap):
    module = pytest.importorskip(library.split()[0])
    stop = {"n_estimators": 500, "early_stopping_rounds": 3}
    arguments = {"eval_set": [(X[~HALF], Y[~HALF])]}
    if library == "lightgbm":
        model = lightgbm_model(**stop)
    elif library == "lightgbm callback":
        model = lightgbm_model(n_estimators=500)
        arguments["callbacks"] = [module.early_stopping(3, verbose=False)]
    elif library == "xgboost":
        model = module.XGBRegressor(n_jobs=1, **stop)
    else:
        quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
        model = module.CatBoostRegressor(**stop, **quiet)
    before = model.fit(X[HALF], Y[HALF], **arguments).get_params()
    refitted = refit(wrap(model))
    assert_allclose(refitted.predict(X), model.predict(X), atol=1e-5)
    assert model.get_params() == before


def test_loaded_xgboost_needs_its_settings(tmp_path):
    xgboost = pytest.importorskip("xgboost")
    settings = {"n_estimators": 4, "max_depth": 2, "n_jobs": 1}
    xgboost.XGBRegressor(**settings).fit(X, Y).save_model(tmp_path / "model.json")
    loaded = xgboost.XGBRegressor()
    loaded.load_model(tmp_path / "model.json")
    with pytest.raises(TypeError, match="load_model restores none"):
        refit(loaded)
    refitted = refit(loaded.set_params(**settings), weights=np.ones(N))
    assert_allclose(refitted.predict(X), loaded.predict(X), atol=1e-5)


@pytest.mark.parametrize("is_routed", [False, True])
@pytest.mark.parametrize("where", ["alone", "last step", "first step"])
def test_clusters_are_the_groups_of_a_splitter(where, is_routed):
    if is_routed and where == "first step" and sklearn.__version__.startswith("1.6."):
        pytest.skip("This Pipeline's own fit cannot route groups to RFECV.")
    site = np.arange(N) // 10
    search = GridSearchCV(Ridge(), {"alpha": [1, 9]}, cv=GroupKFold(2))
    model, argument = {
        "alone": (search, "groups"),
        "last step": (make_pipeline(StandardScaler(), search), "gridsearchcv__groups"),
        "first step": (make_pipeline(RFECV(Ridge(), cv=GroupKFold(2)), Ridge()), "rfecv__groups"),
    }[where]
    with config_context(enable_metadata_routing=is_routed):
        ale = ALE(model.fit(X, Y, **{"groups" if is_routed else argument: site}))
        assert ale.compute(X, "a", y=Y, clusters=site, **REFIT).p_value == 1 / 4
        with pytest.raises(ValueError, match="pass them as clusters="):
            ale.compute(X, "a", y=Y, **REFIT)


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(TargetEncoder(), Ridge()),
        GridSearchCV(make_pipeline(Ridge()), [{"ridge": [ExtraTreeRegressor()]}], cv=2),
    ],
)
def test_hidden_randomness_is_seeded(model):
    data = X.round()
    ale = ALE(model.fit(data, Y))
    before = repr(model)
    first, second = (ale.compute(data, "a", y=Y, **REFIT) for _ in range(2))
    assert_array_equal(first.upper, second.upper)
    assert repr(model) == before


def test_refits_need_the_columns_that_the_model_drops(rng):
    X = pd.DataFrame(rng.normal(size=(60, 3)), columns=["dropped", "a", "b"])
    keep = ColumnTransformer([("kept", "passthrough", [1, 2])])
    model = make_pipeline(keep, LinearRegression()).fit(X, X["a"])
    with pytest.raises(ValueError, match="all columns of the fit"):
        ALE(model).compute(X[["a", "b"]], "a", uncertainty="refit", y=X["a"])
