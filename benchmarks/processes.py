"""What a call in a new process costs: with workers and without, and before the kernel is loaded."""

import os
import pickle
import subprocess
import sys
import tempfile

from measure import cost, faster
from workloads import fitted, slow_on_one_core

CURVES = """
import pickle, sys, time
from hidimstat_ale import ALE
model, X, options = pickle.load(sys.stdin.buffer)
for _ in range(options.pop("n_calls", 1)):
    start = time.perf_counter()
    ALE(model).explain(X, interactions=None, progress=False, **options)
    print(time.perf_counter() - start)
"""


def in_new_process(model, X, *, environment=None, **options):
    """Give the seconds that each call for all curves takes."""
    job = pickle.dumps((model, X, options))
    printed = subprocess.check_output([sys.executable, "-c", CURVES], input=job, env=environment)
    return [float(line) for line in printed.split()]


def jobs(_):
    model, X = slow_on_one_core()
    (every,), (one,) = (in_new_process(model, X[::2], n_jobs=n_jobs) for n_jobs in (-1, 1))
    yield faster("All curves with `n_jobs=-1`, SVR, half of diamonds", every, "`n_jobs=1`", one)


def cold_start(_):
    problem = fitted("diamonds", "HGB")
    with tempfile.TemporaryDirectory() as cache:
        options = {"environment": {**os.environ, "NUMBA_CACHE_DIR": cache}, "confidence_level": 0}
        for state in ("not yet compiled", "cached on disk"):
            first, second = in_new_process(*problem, n_calls=2, **options)
            work = f"All curves, HGB, diamonds: first call, kernel {state}"
            yield cost(work, first, "the second call", second)
