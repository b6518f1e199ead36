"""Processes, threads and Dask give the same numbers, and stop when they should."""

import _thread
import os
import signal
import threading
import time

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from sklearn.ensemble import RandomForestRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.tree import DecisionTreeRegressor

from hidimstat_ale import ALE

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(2000, 3)), columns=list("abc"))
y = X["a"] * X["b"] + X["c"]
TREE = DecisionTreeRegressor(max_depth=6, random_state=0).fit(X, y)  # a forest may add in any order
EVERYTHING = {"random_state": 0, "pdp": True, "batch_size": 700, "n_bootstraps": 4, "y": y}


def assert_same(model, reference, **options):
    found = ALE(model).explain(X, **EVERYTHING, **options)
    with parallel_config(backend="sequential"):
        expected = ALE(reference).explain(X, **EVERYTHING, **{**options, "n_jobs": 1})
    pd.testing.assert_frame_equal(found.to_frame(), expected.to_frame(), check_exact=True)
    pd.testing.assert_frame_equal(found.interactions(), expected.interactions(), check_exact=True)


@pytest.mark.parametrize("uncertainty", ["data", "refit"])
@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_backends_agree(backend, uncertainty):
    with parallel_config(backend=backend):
        assert_same(TREE, TREE, n_jobs=2, uncertainty=uncertainty)


def test_n_jobs_starts_processes(tmp_path):
    def model(batch):
        (tmp_path / str(os.getpid())).touch()
        return batch["a"]

    ALE(model).compute(X, "a", n_jobs=2)
    assert {path.name for path in tmp_path.iterdir()} - {str(os.getpid())}


def test_frozen_forest_that_asks_for_all_cores():
    forest = RandomForestRegressor(1, max_depth=5, n_jobs=-1).fit(X, y)
    with parallel_config(backend="loky"):
        curve = ALE(FrozenEstimator(forest)).compute(X, "c", n_jobs=2)
    np.testing.assert_array_equal(curve.values, ALE(forest).compute(X, "c").values)
    assert forest.n_jobs == -1


@pytest.mark.parametrize("backend", ["loky", "threading"])
@pytest.mark.parametrize("problem", [RuntimeError, KeyboardInterrupt])
def test_job_ends_without_finishing_its_batches(tmp_path, request, backend, problem):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    first, log = X["b"][0], tmp_path / "calls"
    log.touch()

    def slow(batch):
        with log.open("a") as calls:
            calls.write(".")
        if problem is RuntimeError and batch["b"][0] == first:
            raise RuntimeError("broken")
        time.sleep(0.05)
        return batch["a"]

    def interrupt():
        while not log.read_text():
            time.sleep(0.01)
        _thread.interrupt_main()

    if problem is KeyboardInterrupt:
        threading.Thread(target=interrupt, daemon=True).start()
    with parallel_config(backend=backend), pytest.raises(problem):
        ALE(slow).compute(X, "a", n_jobs=2, batch_size=2)
    time.sleep(0.3)
    calls = len(log.read_text())
    time.sleep(0.3)
    assert len(log.read_text()) == calls < 500


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    cluster = distributed.LocalCluster(n_workers=2, **settings)
    with cluster, distributed.Client(cluster) as client:
        yield client


@pytest.mark.parametrize("uncertainty", ["data", "refit"])
def test_dask_agrees(client, uncertainty):
    with parallel_config(backend="dask"):
        assert_same(TREE, TREE, uncertainty=uncertainty)


def test_dask_reports_the_models_error(client):
    with parallel_config(backend="dask"), pytest.raises(KeyError, match="nope"):
        ALE(lambda batch: batch["nope"]).compute(X, "a", batch_size=100)


def test_dask_survives_the_loss_of_a_worker(client, tmp_path):
    processes, grave = set(client.run(os.getpid).values()), tmp_path / "grave"
    known = set(X["a"] + X["b"])

    def mortal(batch):
        is_moved = not known.issuperset(batch["a"] + batch["b"])
        if is_moved and os.getpid() == min(processes) and not grave.exists():
            grave.touch()
            os._exit(1)
        return TREE.predict(batch)

    with parallel_config(backend="dask"):
        assert_same(mortal, TREE)
    assert grave.exists()
