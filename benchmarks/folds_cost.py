"""Measure from_folds beside explaining its models one by one."""

from functools import partial

import numpy as np
from measure import cost, medians
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_validate
from workloads import rows

from hidimstat_ale import ALE

BOOSTED = HistGradientBoostingRegressor(max_iter=30, random_state=0)
CASES = {
    "a linear model": (LinearRegression(), "predict"),
    'HGB with `engine="predict"`': (BOOSTED, "predict"),
    'HGB with `engine="trees"`': (BOOSTED, "trees"),
}


def explain_each(explainers, X, engine):
    for ale in explainers:
        ale.explain(X, engine=engine, random_state=0)


def folds(repeats):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows(5_000), 8))
    y = X[:, 0] * X[:, 1] + np.sin(X).sum(axis=1) + rng.normal(size=len(X))
    for name, (model, engine) in CASES.items():
        results = cross_validate(model, X, y, return_estimator=True, return_indices=True)
        tasks = {
            "apart": partial(explain_each, list(map(ALE, results["estimator"])), X, engine),
            "together": partial(explain_each, [ALE.from_folds(results)], X, engine),
        }
        apart, together = medians(tasks, repeats).values()
        work = f"`explain` of 5 folds, {name}, 5,000 x 8"
        yield cost(work, together, "their models one by one", apart, at_most=1.2)
