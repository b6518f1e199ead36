"""What a model declares of its columns and outputs is believed, and what it hides is found."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import WHOLE
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.ensemble import BaggingRegressor, HistGradientBoostingRegressor, VotingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import (
    KBinsDiscretizer,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
    TargetEncoder,
)

from hidimstat_ale import ALE

N = 600
QUIET_CATBOOST = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}


@pytest.fixture
def X(rng):
    return pd.DataFrame(rng.normal(size=(N, 3)), columns=list("abc"))


def lightgbm(**options):
    module = pytest.importorskip("lightgbm")
    return module.LGBMRegressor(n_estimators=10, verbose=-1, n_jobs=1, **options)


def xgboost(kind="XGBRegressor", **options):
    return getattr(pytest.importorskip("xgboost"), kind)(n_estimators=20, n_jobs=1, **options)


def catboost(kind="CatBoostRegressor", **options):
    return getattr(pytest.importorskip("catboost"), kind)(20, **QUIET_CATBOOST, **options)


MULTILABEL = {
    "one versus rest": lambda: OneVsRestClassifier(LogisticRegression()),
    "network": lambda: MLPClassifier(4, solver="lbfgs", alpha=1, tol=0.01, random_state=0),
    "ridge": lambda: make_pipeline(StandardScaler(), RidgeClassifier()),
    "xgboost": lambda: xgboost("XGBClassifier"),
    "catboost": lambda: catboost("CatBoostClassifier", loss_function="MultiLogloss"),
}


@pytest.mark.parametrize("width", [2, 3])
@pytest.mark.parametrize("name", MULTILABEL)
def test_an_output_for_each_label(X, name, width):
    model = MULTILABEL[name]().fit(X, (X.to_numpy()[:, :width] > 0) * 1)
    for method in ("predict", "predict_proba" if name != "ridge" else "decision_function"):
        curve = ALE(model).compute(X, "a", method=method)
        assert curve.outputs == tuple(range(width))
        assert_allclose(
            curve.values, ALE(lambda X, name=method: getattr(model, name)(X)).compute(X, "a").values
        )
        assert curve.importance[0] > 5 * curve.importance[1]
    assert ALE(model).compute(X, "a", target=width - 1).outputs == (width - 1,)


def test_labels_given_as_a_sparse_matrix(X):
    labels = sparse.csr_matrix(X.to_numpy()[:, :2] > 0, dtype=int)
    curve = ALE(OneVsRestClassifier(LogisticRegression()).fit(X, labels)).compute(X, "a")
    assert_allclose(curve.importance, [0.5, 0], atol=0.1)


def test_observed_shares_of_each_label(X):
    labels = (X.to_numpy()[:, :2] > [0, 1]) * 1
    model = OneVsRestClassifier(LogisticRegression()).fit(X, labels)
    table = ALE(model).compute(X, "c", y=labels, observed=True).observed
    for label, rows in table.groupby("output"):
        means = np.average(rows[["observed", "predicted"]], axis=0, weights=rows["weight"])
        assert_allclose(means, labels[:, label].mean(), atol=1e-3)
    assert set(table["output"]) == {0, 1}


def encoded(*branches, last=None, **options):
    columns = make_column_transformer(
        *branches, remainder="passthrough", sparse_threshold=0, **options
    )
    return make_pipeline(columns, last or LinearRegression())


DECLARING = {
    "histogram": lambda X, y: HistGradientBoostingRegressor(
        max_iter=5, categorical_features=["code"]
    ).fit(X, y),
    "lightgbm": lambda X, y: lightgbm().fit(X, y, categorical_feature=["code"]),
    "native lightgbm": lambda X, y: lightgbm().fit(X, y, categorical_feature=[1]).booster_,
    "xgboost": lambda X, y: xgboost(feature_types=list("qcq"), enable_categorical=True).fit(
        X.to_numpy(), y
    ),
    "catboost": lambda X, y: catboost().fit(X, y, cat_features=["code"]),
    "one-hot": lambda X, y: encoded((OneHotEncoder(), ["code"])).fit(X, y),
    "target": lambda X, y: encoded((TargetEncoder(), slice(1, 2))).fit(X.to_numpy(), y),
    "imputed": lambda X, y: encoded(
        (make_pipeline(SimpleImputer(), OneHotEncoder()), [False, True, False])
    ).fit(X, y),
    "moved": lambda X, y: encoded(
        (StandardScaler(), ["count"]),
        (OrdinalEncoder(), ["code"]),
        last=HistGradientBoostingRegressor(max_iter=5, categorical_features=[1]),
    ).fit(X, y),
    "union": lambda X, y: make_pipeline(
        make_union(StandardScaler(), make_column_transformer((OneHotEncoder(), [1]))),
        LinearRegression(),
    ).fit(X, y),
    "bagged": lambda X, y: BaggingRegressor(
        HistGradientBoostingRegressor(max_iter=5, categorical_features=[1]), 2, random_state=0
    ).fit(X, y),
    "wrapped": lambda X, y: FrozenEstimator(
        GridSearchCV(
            VotingRegressor([("one", encoded((OneHotEncoder(), ["code"])))]), {}, cv=2
        ).fit(X, y)
    ),
}


@pytest.fixture
def coded(rng):
    X = pd.DataFrame(
        {"a": rng.normal(size=N), "code": np.arange(N) % 20, "count": rng.integers(30, size=N)}
    )
    return X, X["a"] + rng.normal(size=20)[X["code"]]


@pytest.mark.parametrize("name", DECLARING)
def test_declared_codes_are_levels(coded, name):
    X, y = coded
    ale = ALE(DECLARING[name](X, y))
    curve = ale.compute(X, "code")
    assert (curve.kind, sorted(curve.grid)) == ("categorical", list(range(20)))
    assert ale.compute(X, "count").kind == "continuous"
    assert ale.compute(X, "code", feature_type="continuous").kind == "continuous"


def test_codes_give_what_their_names_give(coded):
    X, y = coded
    named = X.assign(code=X["code"].map("{:02}".format))
    by_code, by_name = (
        ALE(DECLARING["one-hot"](data, y)).explain(data[["code", "count", "a"]], interactions=None)
        for data in (X, named)
    )
    assert_array_equal(by_code["code"].grid, by_name["code"].grid.astype(int))
    assert_allclose(by_code["code"].values, by_name["code"].values, atol=1e-9)
    assert_allclose(by_code.r2_main, 1)


def test_a_binned_number_stays_a_number(coded):
    X, y = coded
    binned = make_pipeline(KBinsDiscretizer(encode="ordinal", strategy="uniform"), OneHotEncoder())
    assert ALE(encoded((binned, ["count"])).fit(X, y)).compute(X, "count").kind == "continuous"


def assert_matched_by_name(model, X, reordered):
    feature = str(X.columns[0])
    expected = ALE(model).compute(X, feature)
    assert expected.importance > 0.3
    assert_allclose(ALE(model).compute(reordered, feature).values, expected.values)


def test_statsmodels_columns_are_matched_by_name(X):
    model = pytest.importorskip("statsmodels.api").OLS(X["a"], X).fit()
    for each in (model, model.predict):
        assert_matched_by_name(each, X, X[["c", "b", "a"]])
    assert_allclose(ALE(model).compute(X.add_prefix("x"), "xa").importance, X["a"].std(ddof=0))
    with pytest.raises(ValueError, match="missing columns"):
        ALE(model).compute(X.set_axis(["b", "a", "z"], axis=1), "a")


def test_record_batch_is_matched_by_name(X):
    reordered = pa.RecordBatch.from_pandas(X[["c", "b", "a"]])
    assert_matched_by_name(LinearRegression().fit(X, X["a"]), X, reordered)


@pytest.mark.parametrize(
    "make", [lightgbm, xgboost, LinearRegression, lambda: make_pipeline(lightgbm())]
)
def test_names_that_are_numbers(X, make):
    numbered = X.set_axis(["0", "1", "2"], axis=1)
    assert_matched_by_name(make().fit(numbered, X["a"]), numbered, numbered[["2", "1", "0"]])


def test_xgboost_on_two_rows_of_names(X):
    X.columns = pd.MultiIndex.from_product([["size"], X.columns])
    assert_matched_by_name(xgboost().fit(X, X.iloc[:, 0]), X, X.iloc[:, ::-1])


def test_native_xgboost(X):
    X["level"] = pd.Categorical(np.arange(N) % 3)
    model = xgboost(enable_categorical=True).fit(X, X["a"] + X["level"].cat.codes)
    for feature in ("a", "level"):
        curve = ALE(model.get_booster()).compute(X.iloc[:, ::-1], feature)
        assert_allclose(curve.values, ALE(model).compute(X, feature).values, atol=1e-6)
    model = xgboost().fit(X[["a", "b"]], X["a"])
    curve = ALE(model.get_booster()).compute(X[["a", "b"]].to_numpy(), 0)
    assert_allclose(curve.values, ALE(model).compute(X, "a").values, atol=1e-6)
    labels = xgboost("XGBClassifier", objective="multi:softmax").fit(X[["a"]], np.arange(N) % 3)
    with pytest.raises(TypeError, match="class labels"):
        ALE(labels.get_booster()).compute(X, "a")


@pytest.mark.parametrize("layout", ["csr", "csc"])
@pytest.mark.parametrize("n_gaps", [0, 90])
def test_stored_zeros_are_zeros_to_xgboost(layout, n_gaps):
    x = np.arange(300) % 3.0
    X = sparse.csr_matrix((x, (np.arange(300), np.zeros(300, dtype=int))), (300 + n_gaps, 1))
    model = xgboost(learning_rate=1).fit(X, np.r_[5 * x, [20] * n_gaps])
    curve = ALE(model).compute(X.asformat(layout), 0, **WHOLE)
    assert_allclose(curve.values[:, 0], [-5, 0, 5], atol=1e-3)
    assert curve.n_missing == n_gaps


def test_margins_are_named_scores(X):
    raw = xgboost("XGBClassifier", objective="binary:logitraw").fit(X, X["a"] > 0)
    assert ALE(raw).explain(X, ["a"])["a"].details.context.scale == "score"
    with pytest.raises(ValueError, match="needs probabilities"):
        ALE(raw).explain(X, ["a"], y=X["a"] > 0, observed=True)


@pytest.mark.parametrize(("loss", "n_classes"), [("MultiClass", 3), ("Logloss", 2)])
def test_predict_that_gives_scores(X, loss, n_classes):
    model = pytest.importorskip("catboost").CatBoost(
        {"loss_function": loss, "iterations": 5, **QUIET_CATBOOST}
    )
    model.fit(X, pd.qcut(X["a"], n_classes, labels=False))
    curve = ALE(model).compute(X, "a")
    assert curve.details.context.scale == "score"
    assert_allclose(curve.values, ALE(lambda X: model.predict(X)).compute(X, "a").values)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_frame_names_the_outputs(X, n_jobs):
    ale = ALE(lambda X: pd.DataFrame({0.5: X["a"], 2.0: 2 * X["a"]}))
    with parallel_config(backend="threading"):
        curve = ale.compute(X, "a", n_jobs=n_jobs, batch_size=100)
    assert (curve.outputs, curve.details.context.output_names) == ((0, 1), ("0.5", "2.0"))
    assert ale.compute(X, "a", target=1).details.context.output_names == ("2.0",)
    unnamed = ALE(lambda X: pd.DataFrame(X.to_numpy())).compute(X, "a")
    assert unnamed.details.context.output_names is None
