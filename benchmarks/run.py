"""Measure hidimstat_ale beside its peers and against its targets. Prints Markdown."""

import argparse
import logging
import platform
import sys
import warnings
from functools import partial
from importlib.metadata import version

import matplotlib.pyplot as plt
from joblib import cpu_count
from measure import seconds
from processes import cold_start, jobs
from scale import growth, memory
from speed import curves, overhead, pipelines, plots, regions

PARTS = (curves, pipelines, overhead, regions, plots, jobs, memory, growth, cold_start)
PACKAGES = ("numpy", "scikit-learn", "lightgbm", "numba", "hidimstat", "effector", "PyALE")

if __name__ == "__main__":
    parts = {part.__name__: part for part in PARTS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    plt.switch_backend("agg")
    warnings.simplefilter("ignore")
    logging.disable()
    versions = ", ".join(f"{name} {version(name)}" for name in PACKAGES)
    print(f"{cpu_count()} cores ({platform.machine()}), Python {platform.python_version()},")
    print(f"{versions}.")
    for name in arguments.only:
        took = seconds(partial(parts[name], arguments.repeats))
        print(f"{name} took {took:.0f} s", file=sys.stderr)
