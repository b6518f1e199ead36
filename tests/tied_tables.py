"""A table with every kind of tie, and a measure of how far a row breaks them."""

import json

import numpy as np
import pandas as pd

from hidimstat_ale import ALE

N = 400
QUICK = {"confidence_level": 0, "percentiles": (0, 100)}
SOIL = ["sand", "silt", "clay"]


def tied_table(n_rows=N):
    rng = np.random.default_rng(0)
    age, debt, income, rent, food = rng.uniform(1, 9, (5, n_rows))
    colour = rng.choice(["blue", "green", "red"], n_rows)
    hour, wind = rng.integers(0, 24, n_rows), rng.uniform(0, 2 * np.pi, n_rows)
    minutes = rng.uniform(0, 100, n_rows).round(2)
    city = rng.integers(0, 12, n_rows)
    columns = {"age2": age**2, "age": age, "old": age >= 6.5}
    columns |= {"debt": debt, "income": income, "ratio": debt / income}
    columns |= {"total": rent + food, "rent": rent, "food": food}
    columns |= {f"colour_{level}": colour == level for level in ("blue", "green", "red")}
    columns |= {"red_rent": rent * (colour == "red")}
    columns |= {"hour": hour, "hour_sin": np.sin(hour * np.pi / 12)}
    columns |= {"wind_cos": np.cos(wind), "wind_sin": np.sin(wind)}
    columns |= {"charge": (0.17 * minutes).round(2), "minutes": minutes}
    columns |= {"state": [f"s{at % 3}" for at in city], "city": [f"c{at}" for at in city]}
    columns |= dict(zip(SOIL, rng.dirichlet([2, 3, 4], n_rows).T, strict=True))
    return pd.DataFrame(columns | {"noise": rng.normal(size=n_rows)})


def breach(X):
    gaps = [
        X["age2"] - X["age"] ** 2,
        X["old"] != (X["age"] >= 6.5),
        X["ratio"] - X["debt"] / X["income"],
        X["total"] - X["rent"] - X["food"],
        X.filter(like="colour").sum(axis=1) - 1,
        X["red_rent"] - X["rent"] * X["colour_red"],
        X["hour_sin"] - np.sin(X["hour"] * np.pi / 12),
        X["wind_sin"] ** 2 + X["wind_cos"] ** 2 - 1,
        X["charge"] - (0.17 * X["minutes"]).round(2),
        X["state"].str[1:].astype(int) - X["city"].str[1:].astype(int) % 3,
        X[SOIL].sum(axis=1) - 1,
    ]
    return sum(map(abs, gaps))


def constant(X):
    return np.zeros(X.shape[0])


def ties_of(explanation):
    ties = json.loads(explanation.to_json())["ties"]
    return {(tie["kind"], tie["feature"], tuple(tie["columns"])) for tie in ties or ()}


def found(X, **options):
    quick = {"interactions": None, "confidence_level": 0, "grid_resolution": 2}
    return ties_of(ALE(constant).explain(X, **quick, **options))


def rise(curve):
    return curve.values[:, 0] - curve.values[0, 0]


def effects(curve):
    return dict(zip(curve.grid, curve.values[:, 0], strict=True))
