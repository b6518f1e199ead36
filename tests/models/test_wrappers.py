"""A wrapper changes no answer about the model inside it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import RFE
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from hidimstat_ale import ALE
from hidimstat_ale._model import wrappers


@pytest.fixture
def X(rng):
    return pd.DataFrame(rng.normal(size=(200, 3)), columns=list("abc"))


@pytest.mark.parametrize("method", ["predict_proba", "decision_function"])
def test_layers_reproduce_the_model(X, method):
    selector = RFE(LogisticRegression(), n_features_to_select=2)
    pipeline = make_pipeline(StandardScaler(), "passthrough", selector)
    search = GridSearchCV(pipeline, {"rfe__step": [1]}, cv=2).fit(X, X["a"] > X["c"])
    model = FixedThresholdClassifier(FrozenEstimator(search), threshold=0.2)
    chain = wrappers.layers(model)
    assert [layer.alters for layer in chain] == [("predict",), (), (), (), (), ()]
    transformed = X
    for step in (step for layer in chain for step in layer.steps):
        transformed = step.transform(transformed)
    assert_allclose(getattr(chain[-1].model, method)(transformed), getattr(search, method)(X))


class ScalersKeepColumns(wrappers.ColumnWalk):
    def through_transformer(self, step, sources):
        return None if isinstance(step, PCA) else sources


def test_columns_are_followed_through_nested_steps(X):
    twice = make_union(StandardScaler(), "drop", make_pipeline(StandardScaler(), "passthrough"))
    columns = make_column_transformer(
        (twice, ["c", "a"]), (PCA(1), slice("a", "c")), ("drop", [0]), remainder="passthrough"
    )
    X = X.assign(d=X["a"] + 1)
    steps = [FrozenEstimator(columns.fit(X))]
    sources = ScalersKeepColumns().through_steps(steps, np.arange(4))
    assert sources.tolist() == [2, 0, 2, 0, wrappers.UNTRACED, 3]
    lost = make_union(StandardScaler(), PCA(1)).fit(X)
    assert ScalersKeepColumns().through_steps([lost], np.arange(4)) is None


def test_samplers_are_no_steps(X):
    imblearn = pytest.importorskip("imblearn")
    sampler, scaler = imblearn.under_sampling.RandomUnderSampler(), StandardScaler()
    model = imblearn.pipeline.make_pipeline(sampler, scaler, LogisticRegression())
    assert wrappers.layers(model.fit(X, X["a"] > 1))[0].steps == (scaler,)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model, X, y: FrozenEstimator(model.fit(X, y)),
        lambda model, X, y: RFE(model, n_features_to_select=2).fit(X, y),
        lambda model, X, y: make_pipeline(FrozenEstimator(make_pipeline(model).fit(X, y))),
    ],
)
def test_scores_of_pairs_are_refused(X, wrap):
    pairwise = SVC(kernel="linear", decision_function_shape="ovo")
    model = wrap(pairwise, X, pd.qcut(X["a"], 3, labels=False))
    with pytest.raises(ValueError, match="pairs of classes"):
        ALE(model).compute(X, "a", method="decision_function")


def test_threshold_around_a_fitted_model(X):
    inner = LogisticRegression().fit(X, np.where(X["a"] > 0, "up", "down"))
    curve = ALE(FixedThresholdClassifier(inner, threshold=0.9)).compute(X, "a", method="predict")
    expected = ALE(lambda X: inner.predict_proba(X)[:, 1] >= 0.9).compute(X, "a")
    assert curve.outputs == ("up",)
    assert_allclose(curve.values, expected.values)
