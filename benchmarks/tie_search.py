"""Measure what the search for tied columns adds to the default explain."""

from functools import partial

import numpy as np
from measure import cost, medians
from sklearn.ensemble import HistGradientBoostingRegressor
from workloads import rows

from hidimstat_ale import ALE
from hidimstat_ale._data.features import FeatureIndex
from hidimstat_ale._data.tables import as_table
from hidimstat_ale._ties.search import Search


def search(X, position=None):
    table = as_table(X)
    features = FeatureIndex(table, None, None).features
    Search(table, features, favoured=()).ties(None if position is None else features[position])


def ties(repeats):
    for n_columns in 50, 1_000:
        X = np.random.default_rng(0).normal(size=(rows(5_000), n_columns))
        X[:, 1] = X[:, 0] ** 2
        model = HistGradientBoostingRegressor(max_iter=20, max_bins=31, random_state=0)
        ale = ALE(model.fit(X[:1_000], X[:1_000, :10].sum(axis=1)), tied="ignore")
        ale.compute(X, 0)  # to load what it needs
        tasks = {
            "explain": partial(ale.explain, X),
            "all": partial(search, X),
            "one": partial(search, X, 5),
        }
        whole, every, one = medians(tasks, repeats).values()
        shape = f"5,000 x {n_columns:,}"
        yield cost(f"Search for all ties, {shape}", every, "`explain`", whole, at_most=0.1)
        yield cost(f"Search for one column's ties, {shape}", one, "`explain`", whole)
