"""Explain a Parquet table that is larger than the workers' memory, and one a tenth as long.

Usage: python benchmarks/partitions.py [rows]. It writes 160 bytes a row to a temporary folder.
"""

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client
from sklearn.ensemble import HistGradientBoostingRegressor

from hidimstat_ale import ALE

ROWS_PER_FILE = 200_000


def table(seed, n_rows=ROWS_PER_FILE):
    X = np.random.default_rng(seed).normal(size=(n_rows, 20))
    X[:, 1:] += 0.5 * X[:, :-1]
    return pd.DataFrame(X).add_prefix("x")


def peak_megabytes():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def measure(files):
    """Run in a process of its own, whose peak memory is then that of the client."""
    X = table(0, 20_000)
    y = np.sin(X).sum(axis=1) + X["x0"] * X["x1"]
    ale = ALE(HistGradientBoostingRegressor(max_iter=50, random_state=0).fit(X, y))
    cluster = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": "1GB"}
    with Client(**cluster, dashboard_address=None) as client:
        ale.explain(dd.read_parquet(files[:2]), interactions=None)  # to load the kernel everywhere
        workers = set(client.run(peak_megabytes))
        start = time.perf_counter()
        review = ale.explain(dd.read_parquet(files), interactions=None)
        seconds = time.perf_counter() - start
        peaks = client.run(peak_megabytes)
    assert set(peaks) == workers, "a worker ran out of memory"
    assert review.engine == "trees"
    return seconds, max(peaks.values()), peak_megabytes()


def main(n_rows):
    with tempfile.TemporaryDirectory() as folder:
        files = [str(Path(folder, f"{at:04}.parquet")) for at in range(n_rows // ROWS_PER_FILE)]
        for seed, file in enumerate(files):
            table(seed).to_parquet(file, use_dictionary=False)
        print("| Rows | Time | Peak of a worker | Peak of the client |\n|---|---|---|---|")
        for used in files[: len(files) // 10], files:
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                seconds, worker, client = process.submit(measure, used).result()
            rows = len(used) * ROWS_PER_FILE
            print(f"| {rows:,} | {seconds:.1f} s | {worker:,.0f} MB | {client:,.0f} MB |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 20_000_000)
