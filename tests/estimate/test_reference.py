"""Agreement with ALEPlot, the R package by the method's author."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import DATA
from numpy.testing import assert_allclose

from hidimstat_ale import ALE

CASES = json.loads((DATA / "aleplot.json").read_text())
SITE = {"north": -1, "east": 0.5, "west": 0, "south": 2, "centre": -0.25}
PLAN = {"basic": 0, "plus": 1, "max": -2}


def model(X):
    a, b, skewed, count, u = (np.asarray(X[name]) for name in ("a", "b", "skewed", "count", "u"))
    site = np.array([SITE[str(level)] for level in X["site"]])
    plan = np.array([PLAN[str(level)] for level in X["plan"]])
    smooth = a * b + np.sin(a) * np.sqrt(skewed) + 0.1 * count * u**2
    return smooth + site * (1 + a * u) + plan * np.log(skewed) * b


@pytest.mark.parametrize("case", CASES, ids=lambda case: "-".join(case["features"]))
def test_aleplot(case, make_frame):
    X = make_frame(pd.read_csv(DATA / "data.csv"))
    effect = ALE(model).compute(
        X,
        case["features"],
        grid_resolution=case["bins"],
        percentiles=(0, 100),
        centering="midpoint",
    )
    grids = effect.grids if len(case["features"]) == 2 else [effect.grid]
    values = effect.values[..., 0]
    for axis, (grid, expected) in enumerate(zip(grids, case["grids"], strict=True)):
        if grid.tolist() != expected:  # the order of nominal levels has no direction
            assert grid.tolist() == expected[::-1]
            values = np.flip(values, axis)
    assert_allclose(values, case["values"], rtol=0, atol=1e-9)
