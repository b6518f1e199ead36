"""Measure hidimstat_ale beside its peers and against its targets. Prints Markdown."""

import argparse
import logging
import os
import platform
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from importlib.metadata import version

import matplotlib.pyplot as plt
import numpy as np
from hidimstat.visualization import ALE as HidimstatALE
from measure import at_least, at_most, heading, medians, peak_megabytes, row, rows_and_memory
from peers import PEERS, ours
from workloads import DATA, MODELS, fitted, synthetic

from hidimstat_ale import ALE
from hidimstat_ale.compat import alibi

SPEED_TARGETS = {  # on diamonds, and at 50 features
    "HistGradientBoosting": (7, 30),
    "LightGBM": (7, 30),
    "XGBoost": (2.5, 15),
    "forest": (2.5, 15),
}
COLD_START = """
import time
from hidimstat_ale import ALE
from workloads import fitted
model, X = fitted("diamonds", "HistGradientBoosting")
for _ in range(2):
    start = time.perf_counter()
    ALE(model).explain(X, interactions=None, confidence_level=0)
    print(f"{time.perf_counter() - start:.2f}")
"""


def curves(repeats):
    names = ["ours", *PEERS]
    heading("All curves, no bands (seconds)", "Data", "Model", *names, "Speed-up", "Target")
    costs = []
    for at, data in enumerate(DATA):
        for name in MODELS:
            model, X = fitted(data, name)
            tasks = {key: partial(task, model, X) for key, task in {"ours": ours, **PEERS}.items()}
            used = [rows_and_memory(model, task) for task in tasks.values()]
            costs.append((data, name, *(f"{n / len(X):.2f}n, {mb:.0f} MB" for n, mb in used)))
            seconds = medians(tasks, repeats)
            ratio = min(seconds[peer] for peer in PEERS) / seconds["ours"]
            verdict = (f"{ratio:.1f}x", "none")
            if name in SPEED_TARGETS:
                verdict = at_least(ratio, SPEED_TARGETS[name][at])
            row(data, name, *(f"{each:.2f}" for each in seconds.values()), *verdict)
    heading("Model rows and peak memory for those curves", "Data", "Model", *names)
    for cells in costs:
        row(*cells)


def bare(model, X):
    for _ in range(2 * X.shape[1] + 1):
        model.predict(X)


def native(model, X, engine="predict"):
    ALE(model).explain(X, interactions=None, engine=engine, progress=False)


def overhead(repeats):
    def stand_in(model, X):
        alibi.ALE(model.predict).explain(X)

    heading(
        "Black box against bare (2p+1) passes (seconds)",
        *("Work", "Data", "Model", "ours", "bare", "Ratio", "Target"),
    )
    for work, task, target, data, name in [
        ("curves with bands", native, 1.15, "diamonds", "MLP"),
        ("curves with bands", native, 1.15, "synthetic", "MLP"),
        ("curves with bands", native, 1.15, "diamonds", "HistGradientBoosting"),
        ("alibi `explain`", stand_in, 1.3, "diamonds", "MLP"),
        ("alibi `explain`", stand_in, 1.3, "diamonds", "HistGradientBoosting"),
    ]:
        problem = fitted(data, name)
        tasks = {"ours": partial(task, *problem), "bare": partial(bare, *problem)}
        mine, theirs = medians(tasks, 2 * repeats + 1).values()
        row(work, data, name, f"{mine:.2f}", f"{theirs:.2f}", *at_most(mine / theirs, target))


def plots(repeats):
    model, X = fitted("diamonds", "HistGradientBoosting")

    def draw(ale, requests):
        for features in requests:
            ale.plot(X, features).flat[0].figure.canvas.draw()
            plt.close("all")

    heading("Default plots, drawn (seconds)", "Work", "ours", "hidimstat", "Speed-up", "Target")
    for work, requests, target in ("each of 9 features", range(9), 15), ("2D", [[0, 4]], 25):
        tasks = {kind: partial(draw, kind(model), requests) for kind in (ALE, HidimstatALE)}
        tasks[ALE]()
        mine, theirs = medians(tasks, repeats).values()
        row(work, f"{mine:.2f}", f"{theirs:.1f}", *at_least(theirs / mine, target))


def memory(_):
    heading("One curve with bands on 5,000,000 x 20", "Engine", "Extra MB", "Of X", "Target")
    model = MODELS["LightGBM"]().set_params(n_estimators=20).fit(*synthetic(20_000, 20))
    X = np.random.default_rng(0).normal(size=(5_000_000, 20))
    for engine in ("predict", "trees"):
        ALE(model).compute(X[:1000], 0, engine=engine)
        peak = peak_megabytes(partial(ALE(model).compute, X, 0, engine=engine, progress=False))
        row(engine, f"{peak:.0f}", *at_most(peak * 1e6 / X.nbytes, 0.5))


def growth(repeats):
    def problem(n_rows, n_features):
        model = MODELS["HistGradientBoosting"]().fit(*synthetic(10_000, n_features))
        return model, synthetic(n_rows, n_features)[0]

    works = {"trees": partial(native, engine="trees"), "predict": native, "bare passes": bare}
    heading("Ten times 20,000 x 5 (seconds)", "To", "Work", "Times", "Ratio", "Target")
    for shape in (200_000, 5), (20_000, 50):
        problems = [problem(20_000, 5), problem(*shape)]
        tasks = {
            (name, at): partial(work, *each)
            for name, work in works.items()
            for at, each in enumerate(problems)
        }
        seconds = medians(tasks, repeats)
        for name, work in works.items():
            small, large = seconds[name, 0], seconds[name, 1]
            ratio, target = at_most(large / small, 12)
            times = f"{small:.2f}, {large:.2f}"
            row("{:,} x {}".format(*shape), name, times, ratio, "none" if work is bare else target)


def cold_start(_):
    heading("A new process, diamonds (seconds)", "Kernel", "First call", "Second call")
    with tempfile.TemporaryDirectory() as cache:
        settings = {**os.environ, "NUMBA_CACHE_DIR": cache, "PYTHONPATH": os.path.dirname(__file__)}
        for state in ("not yet compiled", "cached on disk"):
            printed = subprocess.check_output([sys.executable, "-c", COLD_START], env=settings)
            row(state, *printed.decode().split())


if __name__ == "__main__":
    sections = {f.__name__: f for f in (curves, overhead, plots, memory, growth, cold_start)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=sections, default=list(sections))
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    plt.switch_backend("agg")
    warnings.simplefilter("ignore")
    logging.disable()
    packages = ("numpy", "scikit-learn", "lightgbm", "numba", "hidimstat", "effector", "PyALE")
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    print(", ".join(f"{name} {version(name)}" for name in packages))
    for name in arguments.only:
        sections[name](arguments.repeats)
