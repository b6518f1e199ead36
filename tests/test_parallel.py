"""Processes, threads and Dask give the same numbers, and stop when they should."""

import _thread
import os
import threading
import time

import numpy as np
import pandas as pd
import pytest
from joblib import cpu_count, parallel_config
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestRegressor
from threadpoolctl import threadpool_info

from hidimstat_ale import ALE

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(2000, 3)), columns=list("abc"))
y = X["a"] * X["b"] + X["c"]
FOREST = RandomForestRegressor(3, max_depth=5, random_state=0).fit(X, y)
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
        assert_same(FOREST, FOREST, n_jobs=2, uncertainty=uncertainty)


class Traveller(BaseEstimator):
    """It counts its journeys, and predicts how many threads it was given."""

    pickled = 0

    def __init__(self, n_jobs=-1):
        self.n_jobs = n_jobs

    def __getstate__(self):
        Traveller.pickled += 1
        return super().__getstate__()

    def predict(self, X):
        pools = max(pool["num_threads"] for pool in threadpool_info())
        return np.tile([self.n_jobs, pools, os.getpid()], (len(X), 1))


def test_workers_get_the_model_once_and_a_share_of_the_cores():
    model, Traveller.pickled = Traveller(n_jobs=999), 0
    curve = ALE(model).compute(X, "a", n_jobs=2, batch_size=50)
    assert Traveller.pickled == 4  # for two workers: the plain rows, then the moved ones
    assert curve.mean_prediction[:2].tolist() == [max(1, cpu_count() // 2)] * 2
    assert curve.mean_prediction[2] != os.getpid()
    assert model.n_jobs == 999


@pytest.mark.parametrize("backend", ["loky", "threading"])
@pytest.mark.parametrize("problem", [RuntimeError, KeyboardInterrupt])
def test_job_ends_without_finishing_its_batches(tmp_path, backend, problem):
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
        assert_same(FOREST, FOREST, uncertainty=uncertainty)


def test_dask_reports_the_models_error(client):
    with parallel_config(backend="dask"), pytest.raises(KeyError, match="nope"):
        ALE(lambda batch: batch["nope"]).compute(X, "a", batch_size=100)


def test_dask_survives_the_loss_of_a_worker(client, tmp_path):
    workers, grave = set(client.run(os.getpid).values()), tmp_path / "grave"
    known = set(X["a"] + X["b"])

    def mortal(batch):
        is_moved = not known.issuperset(batch["a"] + batch["b"])
        if is_moved and os.getpid() == min(workers) and not grave.exists():
            grave.touch()
            os._exit(1)
        return FOREST.predict(batch)

    with parallel_config(backend="dask"):
        assert_same(mortal, FOREST)
    assert grave.exists()
