"""Dask collections give the numbers of the same rows in memory."""

import os
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import WHOLE, Spy
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LinearRegression

from hidimstat_ale import ALE, ALEDisplay, Explanation

dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")
da = pytest.importorskip("dask.array")

CITIES = ["x", "y", "rare", "z"]
GRIDS = {"a": np.linspace(-5, 5, 21), "holed": [-4, -1, 0.2, 1, 4], "city": CITIES}


@pytest.fixture(autouse=True)
def _small_sample(monkeypatch):
    monkeypatch.setattr("hidimstat_ale._dask.estimating.GATHERED_ROWS", 300)


@pytest.fixture
def X(rng):
    n_rows = 3000
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=["a", "holed", "y"])
    X["city"] = rng.choice(["x", "y", "z"], n_rows, p=[0.6, 0.2, 0.2])
    X["few"] = rng.choice(3, n_rows, p=[0.7, 0.2, 0.1])
    X["site"] = [f"s{number}" for number in rng.integers(1500, size=n_rows)]
    X["count"] = rng.integers(4, size=n_rows)
    X["exposure"] = X["count"] * rng.random(n_rows)
    X = X.sort_values("a", ignore_index=True)
    X.loc[1234, ["city", "count", "exposure"]] = "rare", 1, 0.5
    X.loc[:400, "holed"] = np.nan  # all of the first partitions, and the minimum of a
    return X


def model(X):
    city = np.asarray(X["city"].map({"x": 1, "y": -2, "z": 0.5, "rare": 3}), dtype=float)
    holed = X["holed"].fillna(2)  # no term of three features, whose empty cells rest on a draw
    return np.sin(X["a"] * holed) + X["few"] * X["a"] + city * (holed + X["few"])


def partitioned(X, cuts):
    ends = [0, *cuts, len(X)]
    blocks = [X.iloc[start:stop] for start, stop in pairwise(ends)]
    return dd.from_delayed(list(map(dask.delayed, blocks)), meta=X.iloc[:0], verify_meta=False)


def assert_same(found, expected):
    """Bands have other draws, and sizes come from the sample."""
    is_curve = hasattr(expected, "grid")
    for name in ["values", "counts", "mean_prediction", *["n_missing"] * is_curve]:
        assert_allclose(getattr(found, name), getattr(expected, name), atol=1e-9, err_msg=name)
    if expected.counts.sum() > 1000:
        widths = [np.mean(each.upper - each.lower) for each in (found, expected)]
        assert widths[0] == pytest.approx(widths[1], rel=0.5, abs=1e-9)
        size = "importance" if is_curve else "strength"
        assert getattr(found, size) == pytest.approx(getattr(expected, size), rel=0.3)
    if is_curve:
        assert_array_equal(found.grid, expected.grid)
        assert list(found.groups or ()) == list(expected.groups or ())
        for label, group in (expected.groups or {}).items():
            assert_same(found.groups[label], group)


@pytest.mark.parametrize(
    ("cuts", "options"),
    [
        ([], {}),
        ([0, 1, 1, 333, 1234, 1235, 2999], {"by": ["few", "city"]}),
        ([0, 150, 1234, 1235], {"sample_weight": "count", "weight_type": "frequency", "by": "few"}),
        (range(150, 3000, 321), {"sample_weight": "exposure", "reference": {"a": 0.1}}),
        ([333, 2001], {"clusters": "site", "sample_weight": "count"}),
    ],
)
def test_numbers_are_those_in_memory(X, cuts, options):
    pairs = [("a", "holed"), ("city", "holed"), ("city", "few")]
    options = options | {"grid_points": GRIDS, "random_state": 3, "interactions": pairs}
    options |= {"regions": False, "observed": True, "y": "y", "n_bootstraps": 100}
    features = ["a", "holed", "city", "few"]
    expected = ALE(model).explain(X, features, **options)
    found = ALE(model).explain(partitioned(X, cuts), features, **options)
    for key in [*features, *pairs]:
        assert_same(found[key], expected[key])
    for name in "city", "few":
        pd.testing.assert_frame_equal(found[name].observed, expected[name].observed)
        assert_allclose(
            found[name].details.observed.p_value, expected[name].details.observed.p_value
        )
    assert_allclose(found["a"].observed["weight"].sum(), expected["a"].observed["weight"].sum())


def test_a_sample_of_sorted_partitions_gives_fair_edges_and_exact_ends(X):
    frame = partitioned(X[["a", "holed", "city", "few"]], [1000, 2000])
    curve = ALE(model).compute(frame, "a", grid_resolution=4, **WHOLE)
    assert curve.grid[[0, -1]].tolist() == [X["a"].min(), X["a"].max()]
    assert curve.counts.sum() == len(X)
    assert_allclose(curve.counts, len(X) / 4, rtol=0.3)  # the edges are of 300 rows


def test_review_says_what_came_from_the_sample(X):
    ale = ALE(lambda X: X["a"] * np.sign(X["few"] - 0.5))
    review = Explanation.from_json(ale.explain(partitioned(X, [700]), pdp=True, **WHOLE).to_json())
    assert review["a"].regions["few = 0"].counts.sum() == (X["few"] == 0).sum()
    assert "site" in review.skipped
    assert "rows gave the grids" in review.to_html()


def test_unknown_categories_and_the_tree_engine(X):
    pytest.importorskip("treelite")
    frame = partitioned(X[["a", "holed", "city"]], [500, 1500]).astype({"city": "category"})
    whole = frame.compute()
    fitted = HistGradientBoostingClassifier(max_iter=5).fit(whole, model(X) > 1)
    options = {"grid_points": GRIDS, "random_state": 0, "link": "logit"}
    for feature in "city", ("a", "city"):
        found = ALE(fitted).compute(frame, feature, engine="trees", **options)
        assert found.engine == "trees"
        assert_same(found, ALE(fitted).compute(whole, feature, engine="predict", **options))


def test_array_in_blocks_is_predicted_block_by_block(rng, capsys):
    X = rng.normal(size=(2000, 3)).round(1)
    spy = Spy(lambda X: X[:, 0] * X[:, 1])
    options = {"grid_points": [-9, 0, 1, 9], "random_state": 0}
    found = ALE(spy).compute(da.from_array(X, chunks=(500, 2)), 0, progress=True, **options)
    assert max(map(len, spy.batches)) <= 500
    assert "ALE on all partitions: 100%" in capsys.readouterr().err
    assert_same(found, ALE(spy).compute(X, 0, **options))
    display = ALEDisplay.from_estimator(spy, da.from_array(X, chunks=700), [0, (0, 1)])
    assert display.axes_.size == 2


@pytest.mark.parametrize("make", [lambda X: partitioned(X, [10, 1000]), pl.LazyFrame])
def test_subsample_gathers_the_rows_that_it_would_take_in_memory(X, make):
    X = X[["a", "few", "y", "count"]]
    ale = ALE(LinearRegression().fit(X[["a", "few"]], X["y"]))
    options = {"uncertainty": "refit", "y": "y", "sample_weight": "count", "random_state": 1}
    found = ale.compute(make(X), "a", subsample=400, n_bootstraps=3, **options)
    assert_same(found, ale.compute(X, "a", subsample=400, n_bootstraps=3, **options))
    with pytest.raises((TypeError, ValueError), match="Pass subsample="):
        ale.compute(make(X), "a", **options)


@pytest.mark.parametrize(
    ("options", "match"),
    [
        ({"sample_weight": np.ones(3000)}, "sample_weight must name one of its columns"),
        ({"by": [0, 1] * 1500}, "by must name one of its columns"),
        ({"clusters": "sight"}, "Did you mean 'site'"),
        ({"sample_weight": "holed"}, "not negative, got nan in row 0"),
    ],
)
def test_bad_input(X, options, match):
    with pytest.raises((TypeError, ValueError), match=match):
        ALE(model).compute(partitioned(X, [100]), "a", **options)


def test_a_collection_that_changes_is_refused(X):
    sizes = iter(range(100, 200))
    frame = partitioned(X, []).map_partitions(lambda block: block[: next(sizes)], meta=X.iloc[:0])
    with pytest.raises(ValueError, match="must not change"):
        ALE(model).compute(frame, "a")


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_killed_worker_changes_nothing(rng, tmp_path):
    distributed = pytest.importorskip("distributed")
    X, mark, client_id = rng.normal(size=(4000, 2)), str(tmp_path / "killed"), os.getpid()

    def fatal_once(X):
        if os.getpid() != client_id and X[0, 1] > 0 and not Path(mark).exists():
            Path(mark).touch()
            os._exit(1)
        return X[:, 0] * X[:, 1]

    options = {"grid_points": [-9, 0, 1, 9], "random_state": 0}
    settings = {"dashboard_address": None, "silence_logs": 50, "host": "127.0.0.1"}
    with distributed.Client(n_workers=2, threads_per_worker=1, **settings):
        found = ALE(fatal_once).compute(da.from_array(X, chunks=(200, 2)), 0, **options)
    assert Path(mark).exists()
    assert_same(found, ALE(fatal_once).compute(X, 0, **options))


def test_small_partitions_use_the_engine_that_the_whole_table_earns(rng, monkeypatch):
    pytest.importorskip("treelite")
    monkeypatch.setattr("hidimstat_ale._trees.coverage._WORK_OF_READING", 4000 * 2 * 5)
    X = rng.normal(size=(4000, 2)).round(1)
    fitted = HistGradientBoostingClassifier(max_iter=5).fit(X, X[:, 0] > 0)
    curve = ALE(fitted).compute(da.from_array(X, chunks=(1000, 2)), 0, method="predict_proba")
    assert curve.engine == "trees"


@pytest.mark.parametrize("n_rows", [300, 100_001])
@pytest.mark.parametrize("verb", ["compute", "explain"])
def test_the_model_is_asked_for_little_more_than_in_memory(rng, n_rows, verb, monkeypatch):
    monkeypatch.undo()
    X = rng.normal(size=(n_rows, 3))
    options = {"regions": True, "observed": True, "y": "X2", "grid_resolution": 3}
    features = 0 if verb == "compute" else [0, 1]
    spies = [Spy(lambda X: X[:, 0] * np.sign(X[:, 1])) for _ in range(2)]
    for spy, rows in zip(spies, [X, da.from_array(X, chunks=n_rows // 3)], strict=True):
        result = getattr(ALE(spy), verb)(rows, features, **options)
        assert (result if verb == "compute" else result["X0"]).regions
    in_memory, on_dask = (spy.rows for spy in spies)
    assert on_dask <= 1.2 * in_memory
