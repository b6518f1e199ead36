"""The tree engine sees through preprocessing and wrappers, and never changes an answer."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn import preprocessing as pre
from sklearn.base import clone
from sklearn.compose import (
    ColumnTransformer,
    TransformedTargetRegressor,
    make_column_selector,
    make_column_transformer,
)
from sklearn.decomposition import PCA
from sklearn.feature_selection import RFE, SelectKBest, VarianceThreshold, f_regression
from sklearn.frozen import FrozenEstimator
from sklearn.impute import KNNImputer, MissingIndicator, SimpleImputer
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from tree_helpers import assert_engines_agree, examples, make, problem

from hidimstat_ale import ALE
from hidimstat_ale._model.wrappers import UNTRACED
from hidimstat_ale._trees.coverage import trace

pytestmark = [
    pytest.mark.filterwarnings("ignore:Found unknown categories"),
    pytest.mark.filterwarnings("ignore:X does not have valid feature names"),
    pytest.mark.filterwarnings("ignore:(?s).*remainder:FutureWarning"),
]
NUMBERS, LABELS = ["a", "b", "c"], ["shop", "grade"]


def sales(seed=0):
    """Rows to fit on, their target, and rows to explain: those hold a shop not seen before."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.lognormal(0, 0.5, (400, 3)), columns=NUMBERS)
    shops = rng.choice(6, 400, p=[0.4, 0.3, 0.2, 0.05, 0.02, 0.03])
    X.insert(1, "shop", np.array(["north", "süd", "east", "west", "rare", "new"])[shops])
    X["grade"] = rng.choice(list("xyz"), 400)
    y = X["a"] * (1 + shops % 3) + X["b"] * X["c"] + (X["grade"] == "y")
    gaps = (rng.random(X.shape) < 0.06) & X.columns.isin(["a", "shop"])
    X, y = X.mask(gaps), y + 2 * gaps[:, 0]
    return X[shops < 5], y[shops < 5], X


def one_hot(**parameters):
    return pre.OneHotEncoder(**{"handle_unknown": "ignore", **parameters})


SCALERS = [
    "passthrough",
    pre.StandardScaler(),
    pre.MinMaxScaler(clip=True),
    pre.MaxAbsScaler(),
    pre.RobustScaler(),
    pre.PowerTransformer(),
    pre.QuantileTransformer(n_quantiles=20),
    pre.FunctionTransformer(np.log1p),
]
AFTER_IMPUTING = [
    *SCALERS,
    pre.Binarizer(threshold=0.9),
    pre.KBinsDiscretizer(4, encode="ordinal", strategy="uniform"),
    pre.KBinsDiscretizer(4, encode="onehot-dense", strategy="uniform"),
    pre.SplineTransformer(n_knots=3, degree=2, include_bias=False),
    SelectKBest(f_regression, k=2),
]
ENCODERS = [
    one_hot(),
    one_hot(drop="first"),
    one_hot(handle_unknown="infrequent_if_exist", min_frequency=25, drop="if_binary"),
    pre.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1, max_categories=3),
    pre.TargetEncoder(target_type="continuous"),
    make_pipeline(SimpleImputer(strategy="most_frequent"), one_hot(sparse_output=False)),
]


@st.composite
def preprocessors(draw):
    def one_of(*choices):
        return clone(draw(st.sampled_from(choices)), safe=False)

    output = draw(st.sampled_from(["dense", "sparse", "pandas"]))
    imputer = SimpleImputer(add_indicator=draw(st.booleans()))
    numeric = one_of(*SCALERS)
    if draw(st.booleans()):
        numeric = make_pipeline(imputer, one_of(*AFTER_IMPUTING))
    encoder = one_of(*ENCODERS)
    if output == "pandas" and isinstance(encoder, pre.OneHotEncoder):
        encoder.set_params(sparse_output=False)
    if draw(st.booleans()):
        encoder = ColumnTransformer([("first", encoder, [0]), ("second", clone(encoder), [1])])
    numbers = one_of(["b", "a"], [0, 2, 3], slice("b", "c"), make_column_selector("^[ac]$"))
    parts = [("labels", encoder, LABELS), ("numbers", numeric, numbers)]
    if draw(st.booleans()):
        parts.append(("gaps", MissingIndicator(), [True, False, False, False, False]))
    columns = ColumnTransformer(
        parts,
        remainder=one_of("drop", "passthrough", pre.StandardScaler()),
        sparse_threshold=float(output == "sparse"),
    )
    steps = make_pipeline(columns, one_of("passthrough", VarianceThreshold(), pre.MaxAbsScaler()))
    return steps.set_output(transform="pandas") if output == "pandas" else steps, output


@examples(15)
@given(
    preprocessors(), st.sampled_from(["LGBM", "XGB", "HistGradientBoosting"]), st.integers(0, 99)
)
def test_random_pipelines(drawn, family, seed):
    steps, output = drawn
    if output == "sparse" and family == "HistGradientBoosting":  # it takes no sparse matrix
        family = "XGB"
    X, y, explained = sales(seed)
    model = make_pipeline(steps, make(family)).fit(X, y)
    assert_engines_agree(model, explained, interactions=[("a", "shop")], regions=False)


def encoded(model, numeric="passthrough"):
    labels = (one_hot(sparse_output=False), LABELS)
    return make_pipeline(make_column_transformer(labels, (numeric, ["b", "c"])), model)


@pytest.mark.parametrize(
    "step",
    [
        PCA(),
        pre.Normalizer(),
        KNNImputer(),
        pre.PolynomialFeatures(),
        pre.FunctionTransformer(lambda rows: np.cumsum(rows, axis=1)),
    ],
)
def test_features_behind_an_unknown_step_are_predicted(step):
    X, y, explained = sales()
    model = encoded(make("XGB"), make_pipeline(pre.StandardScaler(), step, pre.MinMaxScaler()))
    pairs = [("shop", "grade"), ("shop", "b")]
    model.fit(X, y)
    trees = assert_engines_agree(model, explained, used="trees and predict", interactions=pairs)
    engines = {name: trees[name].engine for name in ["a", *trees]}
    assert engines == dict.fromkeys(["a", *LABELS], "trees") | dict.fromkeys("bc", "predict")
    assert (trees["shop", "grade"].engine, trees["shop", "b"].engine) == ("trees", "predict")
    assert not trees["a"].values.any()  # it is dropped
    assert f"cannot see through {type(step).__name__}" in trees.to_json()
    assert "('b', 'c')" in trees.to_json()


def test_lineage_follows_the_structure():
    X = sales()[0].assign(empty=np.nan)
    filled = SimpleImputer(add_indicator=True, keep_empty_features=True)
    columns = make_column_transformer(
        (one_hot(drop="first", feature_name_combiner=lambda _, label: label), ["grade"]),
        (make_union(filled, "passthrough"), ["empty", "b"]),
        (PCA(1), ["b", "c"]),
        ("drop", ["shop"]),
        remainder="passthrough",
    )
    lineage = trace([columns.fit(X)], X.shape[1])
    assert lineage.sources.tolist() == [4, 4, 5, 2, 5, 5, 2, UNTRACED, 0]
    assert lineage.obstacles == {2: "PCA", 3: "PCA"}


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: GridSearchCV(model, {"lgbmregressor__num_leaves": [4, 8]}, cv=2),
        lambda model: TransformedTargetRegressor(model, func=np.log, inverse_func=np.exp),
        lambda model: TransformedTargetRegressor(
            TransformedTargetRegressor(model, transformer=pre.StandardScaler()),
            func=np.sqrt,
            inverse_func=np.square,
        ),
        lambda model: make_pipeline(model[0], RFE(model[1], n_features_to_select=5)),
    ],
)
def test_wrappers(wrap):
    X, y, explained = sales()
    model = wrap(encoded(make("LGBM"))).fit(X, y)
    assert_engines_agree(FrozenEstimator(model), explained, interactions=[("b", "shop")])


def test_frozen_step_and_threshold():
    X, y, explained = sales()
    steps = FrozenEstimator(encoded(None)[0].fit(X))
    model = FixedThresholdClassifier(make_pipeline(steps, make("RandomForest", 2)), threshold=0.3)
    model.fit(X, y > y.median())
    assert_engines_agree(model, explained, method="predict_proba", interactions=None)
    with pytest.raises(ValueError, match="the predict of FixedThresholdClassifier"):
        ALE(model).compute(explained, "b", method="predict", engine="trees")


def test_imbalanced_learn():
    pipeline = pytest.importorskip("imblearn.pipeline")
    sampler = pytest.importorskip("imblearn.over_sampling").SMOTE(random_state=0)
    X, y, explained = sales()
    model = pipeline.make_pipeline(encoded(None)[0], sampler, make("RandomForest", 2))
    assert_engines_agree(model.fit(X, y > y.quantile(0.8)), explained, interactions=None)


def test_categories_pass_through_to_a_booster():
    X, y = problem(0, holes=True, levels=list("abcdefgh"))
    columns = make_column_transformer((pre.StandardScaler(), ["few"]), remainder="passthrough")
    model = make_pipeline(columns, make("LGBM", min_data_per_group=2))
    assert_engines_agree(model.set_output(transform="pandas").fit(X, y), X)


def test_arrays_dummies_and_polars():
    pl = pytest.importorskip("polars")
    X, y = problem(0, levels=list("abcdefgh"))
    X = pd.get_dummies(X, dtype=float)
    model = make_pipeline(pre.StandardScaler(), make("RandomForest")).fit(X, y)
    assert_engines_agree(model, X, {"level": list(X.columns[4:])}, interactions=None)
    assert_engines_agree(model, X.to_numpy(), interactions=None)
    assert_engines_agree(model.set_output(transform="polars"), pl.from_pandas(X), interactions=None)


def test_rows_are_transformed_in_blocks(monkeypatch):
    X, y, explained = sales()
    ale = ALE(encoded(make("LGBM")).fit(X, y))
    whole = ale.compute(explained, "shop", engine="trees")
    sizes, transform = [], ColumnTransformer.transform
    monkeypatch.setattr(
        ColumnTransformer,
        "transform",
        lambda self, rows: sizes.append(len(rows)) or transform(self, rows),
    )
    in_blocks = ale.compute(explained, "shop", engine="trees", batch_size=150)
    assert_array_equal(in_blocks.values, whole.values)
    assert max(sizes) == 150


def test_error_of_a_step_is_the_models_own():
    X, y, explained = sales()
    columns = make_column_transformer((pre.OneHotEncoder(), LABELS), ("passthrough", NUMBERS))
    model = make_pipeline(columns, make("LGBM")).fit(X, y)
    with pytest.raises(ValueError, match="Found unknown categories"):
        ALE(model).compute(explained, "b", engine="trees")
