"""What the first call in a new process costs, with workers and without."""

import os
import pickle
import subprocess
import sys
import tempfile

from measure import at_least, at_most, heading, row
from workloads import fitted, slow_on_one_core

from hidimstat_ale import ALE

CALLS = """
import pickle, sys, time
from hidimstat_ale import ALE
model, X, options, n_calls = pickle.load(sys.stdin.buffer)
for _ in range(n_calls):
    start = time.perf_counter()
    ALE(model).explain(X, interactions=None, **options)
    print(time.perf_counter() - start)
"""


def in_new_process(model, X, n_calls=1, environment=None, **options):
    """Give the seconds that each call for all curves takes, after the imports."""
    job = pickle.dumps((model, X, options, n_calls))
    printed = subprocess.check_output([sys.executable, "-c", CALLS], input=job, env=environment)
    return [float(line) for line in printed.split()]


def jobs(_):
    heading(
        "All curves with bands on diamonds, in a new process (seconds)",
        *("Model", "Engine", "`n_jobs=1`", "`n_jobs=-1`", "Ratio", "Target"),
    )
    model, X = fitted("diamonds", "HistGradientBoosting")
    ALE(model).compute(X[:1000], 0, engine="trees")  # so that the kernel is on disk
    for name, engine in [
        ("HistGradientBoosting", "trees"),
        ("HistGradientBoosting", "predict"),
        ("XGBoost", "predict"),
        ("MLP", "predict"),
    ]:
        problem = fitted("diamonds", name)
        (one,), (every,) = (in_new_process(*problem, engine=engine, n_jobs=n) for n in (1, -1))
        ratio, target = at_most(every / one, 1.15)
        row(name, engine, f"{one:.2f}", f"{every:.2f}", f"{ratio} the time", target)

    problem = slow_on_one_core()
    (one,), (every,) = (in_new_process(*problem, n_jobs=n) for n in (1, -1))
    ratio, target = at_least(one / every, 1.5)
    row("SVR, on one core", "predict", f"{one:.2f}", f"{every:.2f}", f"{ratio} faster", target)


def cold_start(_):
    heading("All curves on diamonds, in a new process (seconds)", "Kernel", "First", "Second call")
    problem = fitted("diamonds", "HistGradientBoosting")
    with tempfile.TemporaryDirectory() as cache:
        environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
        for state in ("not yet compiled", "cached on disk"):
            calls = in_new_process(*problem, 2, environment, confidence_level=0)
            row(state, *(f"{each:.2f}" for each in calls))
