"""Workers have the caller's settings, and a column that Dask changes is not passed over."""

import datetime
import sys
from decimal import Decimal

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from hidimstat_ale import ALE

dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")


@pytest.fixture
def X(rng, monkeypatch):
    monkeypatch.setattr("hidimstat_ale._dask.estimating.GATHERED_ROWS", 100)
    return pd.DataFrame(rng.normal(size=(400, 2)), columns=["a", "b"])


def configured_model():
    class Configured(RegressorMixin, BaseEstimator):  # local, so that it is pickled whole
        def fit(self, X, y):
            self.slope_ = 2 if get_config()["transform_output"] == "pandas" else 0
            return self

        def predict(self, X):
            return self.slope_ * X["a"] * (get_config()["transform_output"] == "pandas")

    return Configured()


@pytest.mark.parametrize("scheduler", ["threads", "processes", "client"])
def test_partitions_have_the_callers_settings(X, scheduler):
    if scheduler == "client":
        workers = pytest.importorskip("distributed").Client(
            processes=False, n_workers=1, dashboard_address=None
        )
    else:
        workers = dask.config.set(scheduler=scheduler, num_workers=1)
    with workers, config_context(transform_output="pandas"):
        curve = ALE(configured_model().fit(X, X["a"])).compute(dd.from_pandas(X, 2), "a")
    assert_allclose(np.diff(curve.values[:, 0]), 2 * np.diff(curve.grid))


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_joblib_and_refits_have_the_callers_settings(X, backend):
    options = {"uncertainty": "refit", "y": 2 * X["a"], "random_state": 0}
    with config_context(transform_output="pandas"):
        ale = ALE(configured_model().fit(X, X["a"]))
        expected = ale.compute(X, "a", **options)
        with joblib.parallel_config(backend=backend):
            found = ale.compute(X, "a", n_jobs=2, **options)
    assert_allclose([found.values, found.lower], [expected.values, expected.lower])


def test_local_schedulers_need_no_distributed(X, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    curve = ALE(lambda X: X["a"]).compute(dd.from_pandas(X, 2), "a")
    assert_allclose(np.diff(curve.values[:, 0]), np.diff(curve.grid))


@pytest.mark.parametrize("n_rows", [90, 400])
@pytest.mark.parametrize("levels", [["x", "y", np.nan], ["x", "y", None], [True, False, np.nan]])
def test_converted_text(X, levels, n_rows):
    codes = np.arange(n_rows) % 3
    X = X[:n_rows].assign(kind=pd.Series(np.array(levels, dtype=object)[codes], dtype=object))
    step = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["kind"]))
    ale = ALE(make_pipeline(step, LinearRegression()).fit(X, codes**2))
    with pytest.raises(ValueError, match=r"'kind'.*convert-string"):
        ale.compute(dd.from_pandas(X, 2), "a")
    with dask.config.set({"dataframe.convert-string": False}):
        found = ale.compute(dd.from_pandas(X, 2), "kind")
    assert_allclose(found.missing_effect, ale.compute(X, "kind").missing_effect)
    if levels[0] == "x":  # a model that takes every kind of missing value alike
        assert ALE(lambda X: X["kind"].isna() * X["a"]).compute(dd.from_pandas(X, 2), "a")


@pytest.mark.parametrize("n_rows", [90, 400])
def test_bad_rows_are_found_in_any_partition(X, n_rows):
    X = X[:n_rows].assign(w=np.arange(n_rows) % 2 * 30.0, u=0, v=1)
    ale = ALE(lambda X: X["a"] + X["u"], one_hot={"uv": ["u", "v"]})
    X.loc[71, "w"] = 0.5
    with pytest.raises(ValueError, match=r"0\.5 in row \d+\..*\n.* partition \d"):
        ale.compute(dd.from_pandas(X, 3), "a", sample_weight="w", weight_type="frequency")
    with pytest.raises(ValueError, match="more than one 1"):
        ale.compute(dd.from_pandas(X.assign(u=X.index.isin([77]) * 1), 3), "uv", sample_weight="w")


@pytest.mark.parametrize(
    "values",
    [
        [3, 10, 200],
        np.linspace(0, 1, 30).tolist(),
        [Decimal("1.5"), Decimal(2)],
        [datetime.date(2020, 1, day) for day in (1, 2, 3)],
        [datetime.time(9), datetime.time(17, 30)],
        [datetime.timedelta(1), datetime.timedelta(hours=2)],
        [(1, "a"), (2, "b")],
        [1, "a"],
    ],
)
def test_objects_that_dask_makes_text_are_refused(values):
    X = pd.DataFrame({"kind": pd.Series(values * 30, dtype=object)})
    ale = ALE(lambda X: X["kind"].map({value: at for at, value in enumerate(values)}).fillna(0))
    with pytest.raises(ValueError, match="convert-string"):
        ale.compute(dd.from_pandas(X, 2), "kind")
    with dask.config.set({"dataframe.convert-string": False}):
        found = ale.compute(dd.from_pandas(X, 2), "kind")
    assert_allclose(found.values, ale.compute(X, "kind").values)


DAYS = pd.date_range("2020-03-20", periods=20)
DTYPES = {
    "float32": np.linspace(0, 1, 20, dtype="float32"),
    "int8": np.arange(-100, 100, 10, dtype="int8"),
    "uint64": np.arange(20, dtype="uint64") + np.uint64(2**63),
    "Int64": pd.array([*range(19), None], "Int64"),
    "Float32": pd.array([*range(19), None], "Float32"),
    "arrow int": pd.array([*range(19), None], "int32[pyarrow]"),
    "bool": [True, False] * 10,
    "boolean": pd.array([True, False, None, True] * 5, "boolean"),
    "object": pd.Series(["x", "y", "z", "w"] * 5, dtype=object),
    "str": ["x", "y", "z", None] * 5,
    "string": pd.array(["x", "y", "z", None] * 5, "string"),
    "category": pd.Categorical(["x", "y", "z", None] * 5, ["z", "unused", "y", "x"]),
    "ordered": pd.Categorical(["x", "y", "z", None] * 5, ["z", "x", "y"], ordered=True),
    "codes": pd.Categorical(np.arange(20) * 7),
    "interval": pd.cut(np.arange(20), 4),
    "date": DAYS,
    "zoned": DAYS.tz_localize("Europe/Paris"),
    "duration": DAYS - DAYS[0],
    "period": DAYS.to_period("W"),
}


@pytest.mark.parametrize("n_copies", [4, 20])  # gathered whole, or read by partition
@pytest.mark.parametrize("name", DTYPES)
def test_every_dtype_gives_what_memory_gives(X, name, n_copies):
    distinct = pd.Series(DTYPES[name])
    X = X[: 20 * n_copies].assign(own=pd.concat([distinct] * n_copies, ignore_index=True))
    known = {value: at**2 for at, value in enumerate(distinct.dropna().tolist())}
    ale = ALE(lambda X: X["a"] + [known.get(value, -1) for value in X["own"].tolist()])
    expected = ale.compute(X, "own", feature_type="categorical")
    found = ale.compute(dd.from_pandas(X, 3), "own", feature_type="categorical")
    assert list(found.grid) == list(expected.grid)
    assert_allclose(found.values, expected.values, atol=1e-9)
    assert_allclose(found.counts, expected.counts)
    assert found.missing_effect == pytest.approx(expected.missing_effect)
