"""Measure from_folds beside explaining its models one by one. Prints Markdown."""

import time

import numpy as np
from measure import at_most, heading, row
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_validate

from hidimstat_ale import ALE

BOOSTED = HistGradientBoostingRegressor(max_iter=30, random_state=0)
CASES = {
    "Linear": (LinearRegression(), "predict"),
    "30 boosted trees": (BOOSTED, "predict"),
    "The same, tree engine": (BOOSTED, "trees"),
}


def cpu_seconds(explainers, X, engine):
    start = time.process_time()
    for ale in explainers:
        ale.explain(X, engine=engine, random_state=0)
    return time.process_time() - start


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5_000, 8))
    y = X[:, 0] * X[:, 1] + np.sin(X).sum(axis=1) + rng.normal(size=len(X))
    heading("5 folds, 5,000 rows, 8 features", "Model", "One by one", "Folds", "Ratio", "Target")
    for name, (model, engine) in CASES.items():
        results = cross_validate(model, X, y, return_estimator=True, return_indices=True)
        ways = [ALE(each) for each in results["estimator"]], [ALE.from_folds(results)]
        turns = [[cpu_seconds(way, X, engine) for way in ways] for _ in range(3)]
        apart, together = np.median(turns, axis=0)
        row(name, f"{apart:.2f} s", f"{together:.2f} s", *at_most(together / apart, 1.2))
