"""Processes, threads and Dask give the same numbers, and stop when they should."""

import _thread
import os
import signal
import threading
import time
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from joblib import cpu_count, parallel_config
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestRegressor
from sklearn.frozen import FrozenEstimator
from threadpoolctl import threadpool_info, threadpool_limits

from hidimstat_ale import ALE
from hidimstat_ale._engines import workers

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


@pytest.mark.filterwarnings("ignore:The model's predictions changed")  # with the process
def test_workers_get_the_model_once_and_a_share_of_the_cores():
    model, Traveller.pickled = Traveller(n_jobs=999), 0
    share = min(max(1, cpu_count() // 2), *(pool["num_threads"] for pool in threadpool_info()))
    with parallel_config(backend="loky"):
        curve = ALE(model).compute(X, "a", n_jobs=2, batch_size=50)
    assert Traveller.pickled == 4  # for two workers: the plain rows, then the moved ones
    assert curve.mean_prediction[:2].tolist() == [share] * 2
    assert curve.mean_prediction[2] != os.getpid()
    assert model.n_jobs == 999


@pytest.mark.filterwarnings("ignore:The model's predictions changed")
@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_a_limit_on_threads_is_never_raised(monkeypatch, backend):
    monkeypatch.setattr(workers, "cpu_count", lambda: 8)
    with threadpool_limits(1), parallel_config(backend=backend):
        curve = ALE(Traveller()).compute(X, "a", n_jobs=2)
    assert curve.mean_prediction[1] == 1
    with threadpool_limits(1), workers.at_most(4):
        assert {pool["num_threads"] for pool in threadpool_info()} == {1}


def test_frozen_forest_that_asks_for_all_cores():
    forest = RandomForestRegressor(1, max_depth=5, n_jobs=-1).fit(X, y)
    with parallel_config(backend="loky"):
        curve = ALE(FrozenEstimator(forest)).compute(X, "c", n_jobs=2)
    np.testing.assert_array_equal(curve.values, ALE(forest).compute(X, "c").values)
    assert forest.n_jobs == -1


def test_a_quick_job_starts_no_process():
    Traveller.pickled = 0
    curve = ALE(Traveller()).compute(X, "a", n_jobs=2)
    assert (Traveller.pickled, curve.mean_prediction[2]) == (0, os.getpid())


@pytest.fixture
def clock(monkeypatch):
    """Stand in for the time on two cores: the seconds elapsed, and those that cores have spent."""
    seconds = np.zeros(2)
    readings = SimpleNamespace(perf_counter=lambda: seconds[0], process_time=lambda: seconds[1])
    monkeypatch.setattr(workers, "time", readings)
    monkeypatch.setattr(workers, "cpu_count", lambda: 2)
    return seconds


@pytest.mark.parametrize(
    ("pace", "n_items", "repays"),
    [
        ((1, 1), 20, True),  # it uses one core
        ((1, 0), 20, True),  # it waits for a server
        ((1, 1.9), 1000, False),  # it uses both cores already
        ((1, 1), 5, False),  # it is soon over
        ((60, 60), 1, False),  # it cannot be shared
    ],
)
def test_processes_must_repay_their_start(clock, pace, n_items, repays):
    pool = workers.WorkerPool(None, 2)
    assert not pool.repays(n_items, largest_part=1)
    with pool.timing(1):
        clock += pace
    assert pool.repays(n_items, largest_part=1) == repays


def test_slow_work_moves_to_processes_after_one_item(clock):
    def slow(item):
        clock[:] += 10
        return item, os.getpid()

    done = list(workers.WorkerPool(None, 2).map([(slow, range(3)), (slow, range(3, 6))]))
    assert [item for item, _ in done] == list(range(6))
    assert [process == os.getpid() for _, process in done] == [True] + [False] * 5


def test_moving_to_processes_midway_changes_no_digit(clock):
    calls = []

    def slow(batch):
        clock[:] += 10
        calls.append(len(batch))
        return FOREST.predict(batch)

    found = ALE(slow).compute(X, "a", n_jobs=2, batch_size=1000, random_state=0)
    assert [size for size in calls if size > 500] == [1000]  # the other batches went elsewhere
    expected = ALE(FOREST).compute(X, "a", batch_size=1000, random_state=0)
    pd.testing.assert_frame_equal(found.to_frame(), expected.to_frame(), check_exact=True)


@pytest.mark.parametrize(
    ("per_call", "per_row", "whole_calls_here"),
    [(0, 0.01, 0), (1, 0, 3)],  # the second would look slow, if judged by a few rows
)
def test_workers_share_the_first_pass_if_time_grows_with_the_rows(
    clock, per_call, per_row, whole_calls_here
):
    calls = []

    def slow(batch):
        clock[:] += per_call + per_row * len(batch)
        calls.append(len(batch))
        return FOREST.predict(batch)

    found = ALE(slow).compute(X, "a", n_jobs=2, random_state=0)
    assert sum(size > 1000 for size in calls) == whole_calls_here
    expected = ALE(FOREST).compute(X, "a", random_state=0)
    pd.testing.assert_frame_equal(found.to_frame(), expected.to_frame(), check_exact=True)


def test_a_model_may_refuse_the_few_rows_of_a_trial():
    def fussy(batch):
        assert len(batch) > 2
        return FOREST.predict(batch)

    found = ALE(fussy).compute(X, "a", n_jobs=2)
    np.testing.assert_array_equal(found.values, ALE(FOREST).compute(X, "a").values)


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
        assert_same(FOREST, FOREST, uncertainty=uncertainty)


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
        return FOREST.predict(batch)

    with parallel_config(backend="dask"):
        assert_same(mortal, FOREST)
    assert grave.exists()
