"""Measure what the search for tied columns adds to the default explain. Prints Markdown."""

import time

import numpy as np
from measure import at_most, heading, row
from sklearn.ensemble import HistGradientBoostingRegressor

from hidimstat_ale import ALE
from hidimstat_ale._inputs.features import FeatureIndex
from hidimstat_ale._inputs.tables import as_table
from hidimstat_ale._inputs.ties.search import Search


def cpu_seconds(task, *arguments):
    start = time.process_time()
    task(*arguments)
    return time.process_time() - start


def search(X, position=None):
    table = as_table(X)
    features = FeatureIndex(table, None, None).features
    Search(table, features, favoured=()).ties(None if position is None else features[position])


if __name__ == "__main__":
    heading("Ties, 5,000 rows", "Columns", "explain", "Search", "Of one column", "Ratio", "Target")
    for n_columns in 50, 1_000:
        X = np.random.default_rng(0).normal(size=(5_000, n_columns))
        X[:, 1] = X[:, 0] ** 2
        model = HistGradientBoostingRegressor(max_iter=20, max_bins=31, random_state=0)
        ale = ALE(model.fit(X[:1_000], X[:1_000, :10].sum(axis=1)), tied="ignore")
        ale.compute(X, 0)  # to load what it needs
        whole, every = cpu_seconds(ale.explain, X), cpu_seconds(search, X)
        times = [f"{each:.3f} s" for each in (whole, every, cpu_seconds(search, X, 5))]
        row(n_columns, *times, *at_most(every / whole, 0.1))
