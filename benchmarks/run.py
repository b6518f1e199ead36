"""Measure hidimstat_ale against its targets."""

import argparse
import logging
import platform
import subprocess
import sys
import time
import warnings
from importlib.metadata import version
from pathlib import Path

import matplotlib.pyplot as plt
import workloads
from joblib import cpu_count
from measure import HEADING
from processes import cold_start, jobs
from scale import dask_rows, growth, many_levels, memory
from scorecards import distill
from speed import auto, curves, frames, pdp, pipelines, plots, review, searches, through_predict
from tie_search import ties

PARTS = (
    *(review, auto, curves, through_predict, pipelines, plots, distill),
    *(frames, pdp, searches, ties, jobs, cold_start),
    *(growth, many_levels, memory, dask_rows),
)
LONG_SCRIPTS = ("levels", "partitions", "simulations")
PACKAGES = (
    *("numpy", "pandas", "scikit-learn", "lightgbm", "numba"),
    *("hidimstat", "effector", "PyALE"),
)

if __name__ == "__main__":
    parts = {part.__name__: part for part in PARTS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=[*parts, *LONG_SCRIPTS], default=list(parts))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--rows", type=float, default=1.0, help="a share of the rows, for a trial")
    arguments = parser.parse_args()
    workloads.share_of_rows = arguments.rows
    plt.switch_backend("agg")
    warnings.simplefilter("ignore")
    logging.disable()
    versions = ", ".join(f"{name} {version(name)}" for name in PACKAGES)
    print(f"{cpu_count()} cores ({platform.machine()}), Python {platform.python_version()},")
    print(f"{versions}.", flush=True)
    if arguments.rows != 1:
        print(f"A trial on {arguments.rows:.0%} of the rows that the table names.")

    took = {}
    if chosen := [name for name in parts if name in arguments.only]:
        print(f"\n{HEADING}")
    for name in chosen:
        start = time.perf_counter()
        for row in parts[name](arguments.repeats):
            print(row, flush=True)
        took[name] = round(time.perf_counter() - start)
    print(f"\nSeconds by part: {took}", file=sys.stderr)
    for name in LONG_SCRIPTS:
        if name in arguments.only:
            subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=True)
