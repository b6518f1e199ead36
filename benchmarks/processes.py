"""What a call in a new process costs: with workers and without, and in an earlier release."""

import os
import pickle
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measure import cost, faster, medians
from workloads import fitted, slow_on_one_core

from hidimstat_ale import ALE

ROOT = Path(__file__).resolve().parents[1]
EARLIER_RELEASE = "3f431c5"
START = """
import pathlib, pickle, sys, tempfile, time
import hidimstat_ale
assert pathlib.Path(hidimstat_ale.__file__).parents[1].samefile("."), "another copy was imported"
model, X, options = pickle.load(sys.stdin.buffer)
ale = hidimstat_ale.ALE(model)
"""
CURVES = """
for _ in range(options.pop("n_calls", 1)):
    start = time.perf_counter()
    ale.explain(X, interactions=None, **options)
    print(time.perf_counter() - start)
"""
REPORT = """
with tempfile.TemporaryDirectory() as folder:
    page = pathlib.Path(folder, "report.html")
    ale.explain(X, [0, 1]).to_html(page)  # to load matplotlib and its fonts
    review = ale.explain(X, random_state=0)
    start = time.perf_counter()
    review.to_html(page)
    print(time.perf_counter() - start)
"""


def in_new_process(script, model, X, *, source=ROOT, environment=None, **options):
    """Run a script on the package in the folder ``source``, and give the seconds that it prints."""
    command = [sys.executable, "-c", START + script]
    job = pickle.dumps((model, X, options))
    printed = subprocess.check_output(command, input=job, cwd=source, env=environment)
    return [float(line) for line in printed.split()]


def report(repeats):
    problem = fitted("20,000 x 50", "HGB")
    archive = subprocess.check_output(["git", "archive", EARLIER_RELEASE], cwd=ROOT)
    with tempfile.TemporaryDirectory() as earlier:
        subprocess.run(["tar", "-x"], input=archive, cwd=earlier, check=True)
        times = {ROOT: [], earlier: []}
        for source in [*times] * repeats:
            times[source] += in_new_process(REPORT, *problem, source=source)
    ours, theirs = map(statistics.median, times.values())
    yield cost("`to_html`, HGB, 20,000 x 50", ours, f"commit {EARLIER_RELEASE}", theirs, 0.5)


def jobs(repeats):
    def on_all_cores_and_one(problem, n_turns, **options):
        turns = [
            [in_new_process(CURVES, *problem, n_jobs=n, **options)[0] for n in (-1, 1)]
            for _ in range(n_turns)
        ]
        return map(statistics.median, zip(*turns, strict=True))

    model, X = slow_on_one_core()
    every, one = on_all_cores_and_one((model, X), n_turns=1)
    yield faster("`n_jobs=-1`, SVR, diamonds", every, "`n_jobs=1`", one, at_least=1.6)

    # The most that two workers could gain on this machine. libsvm releases the GIL.
    parts = [X[::8], X[1::8]]
    with ThreadPoolExecutor(2) as threads:
        tasks = {
            "at once": lambda: list(threads.map(model.predict, parts)),
            "in turn": lambda: list(map(model.predict, parts)),
        }
        at_once, in_turn = medians(tasks, repeats).values()
    yield faster("Two of the SVR's own `predict` at once", at_once, "one after the other", in_turn)

    model, X = fitted("diamonds", "HGB")
    ALE(model).compute(X[:1000], 0, engine="trees")  # so that the kernel is on disk
    quick = ("HGB", "trees"), ("HGB", "predict"), ("XGBoost", "predict"), ("MLP", "predict")
    for name, engine in quick:
        every, one = on_all_cores_and_one(fitted("diamonds", name), repeats, engine=engine)
        work = f'`n_jobs=-1`, {name} with `engine="{engine}"`, diamonds'
        yield cost(work, every, "`n_jobs=1`", one, at_most=1.15)


def cold_start(_):
    problem = fitted("diamonds", "HGB")
    with tempfile.TemporaryDirectory() as cache:
        options = {"environment": {**os.environ, "NUMBA_CACHE_DIR": cache}, "confidence_level": 0}
        for state in ("not yet compiled", "cached on disk"):
            first, second = in_new_process(CURVES, *problem, n_calls=2, **options)
            work = f"All curves, HGB, diamonds: first call, kernel {state}"
            yield cost(work, first, "the second call", second)
