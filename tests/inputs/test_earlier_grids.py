"""``grid_points=an_explanation``."""

import numpy as np
import pandas as pd
import pytest
from helpers import DATA

from hidimstat_ale import ALE, Explanation, compare

QUICK = {"interactions": None, "confidence_level": 0}
EFFECTS = {"v": 5, "w": 1, "x": 0, "y": 2, "z": 7}


def model(X):
    return np.sin(5 * X.a) + X.c.map(EFFECTS).astype(float) + X.n**2


def period(rng, levels="wxyz", counts=(1, 2, 4), shift=0):
    a = rng.normal(shift, size=1000)
    return pd.DataFrame({"a": a, "c": rng.choice([*levels], 1000), "n": rng.choice(counts, 1000)})


def test_one_additive_model_has_no_gap_on_one_grid(rng):
    base = ALE(model).explain(period(rng), **QUICK)
    X = period(rng)
    own, lent = (ALE(model).explain(X, grid_points=each, **QUICK) for each in (None, base))
    for name in base:
        np.testing.assert_array_equal(lent[name].grid, base[name].grid)
    assert not lent["c"].details.margin.is_ordered
    assert compare({"base": base, "own": own}).differences().effect_gap.max() > 0.01
    assert compare({"base": base, "lent": lent}).differences().effect_gap.max() < 1e-12


@pytest.mark.parametrize("shift", [-20, 2, 20])
def test_new_levels_and_a_wider_range_are_added(rng, shift):
    base = ALE(model).explain(period(rng), **QUICK)
    X = period(rng, "vxyz", (1, 2, 3, 4), shift)
    later = ALE(model).explain(X, grid_points=base, **QUICK)
    assert list(later["c"].grid) == [*"vxyz"]
    assert list(later["n"].grid) == [1, 2, 3, 4]
    curve = later["a"]
    assert curve.counts.sum() > 0.85 * len(X)
    assert curve.counts.max() < 0.25 * len(X)
    assert np.ptp(curve.values[:, 0] - np.sin(5 * curve.grid)) < 1e-9


def test_surfaces_take_the_grids_of_surfaces(rng):
    options = {"interactions": [("a", "c")], "confidence_level": 0, "regions": False}
    base = ALE(model).explain(period(rng), **options)
    later = ALE(model).explain(period(rng), grid_points=base, **options)
    for before, after in zip(base["a", "c"].grids, later["a", "c"].grids, strict=True):
        np.testing.assert_array_equal(before, after)


def test_a_column_that_is_new_or_of_another_type_gets_its_own_grid():
    days = pd.date_range("2020-01-01", periods=200, tz="Europe/Paris")
    base = ALE(lambda X: X.day.dt.day, tied="ignore").explain(
        pd.DataFrame({"day": days, "a": days}), **QUICK
    )
    X = pd.DataFrame({"day": days[3:], "a": np.arange(197) % 50, "b": np.arange(197) % 31})
    ale = ALE(lambda X: X.day.dt.day + X.a + X.b, tied="ignore")
    own, lent = (ale.explain(X, grid_points=each, **QUICK) for each in (None, base))
    for name, like in {"day": base, "a": own, "b": own}.items():
        np.testing.assert_array_equal(lent[name].grid, like[name].grid)


def test_a_file_of_version_1_lends_its_window():
    loaded = Explanation.from_json(DATA / "explanation_v1.json")
    curves = (loaded[name] for name in loaded)
    curve = next(each for each in curves if each.grid.dtype.kind == "f" and len(each.grid) > 3)
    X = pd.DataFrame({curve.feature: np.linspace(*curve.grid[[0, -1]], 500)})
    lent = ALE(lambda X: X[curve.feature]).compute(X, curve.feature, grid_points=loaded)
    np.testing.assert_array_equal(lent.grid, curve.grid)


def test_on_dask_as_in_memory(rng):
    dask, frames = pytest.importorskip("dask"), pytest.importorskip("dask.dataframe")
    base = ALE(model).explain(period(rng), **QUICK)
    X = period(rng, "vwxyz")
    expected = ALE(model).explain(X, grid_points=base, **QUICK)
    with dask.config.set({"scheduler": "synchronous", "dataframe.convert-string": False}):
        found = ALE(model).explain(frames.from_pandas(X, npartitions=3), grid_points=base, **QUICK)
    for name in expected:
        np.testing.assert_array_equal(found[name].grid, expected[name].grid)
        np.testing.assert_allclose(found[name].values, expected[name].values, atol=1e-9)
