"""Kinds, bin edges and the order of levels."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import WHOLE, Spy, numbers
from numpy.testing import assert_allclose, assert_array_equal

from hidimstat_ale import ALE


def double(X):
    return 2.0 * X[:, 0]


def curve_of(x, **options):
    return ALE(double).compute(np.reshape(x, (-1, 1)), 0, confidence_level=0, **options)


def test_kind_turns_at_ten_distinct_values():
    assert curve_of(np.arange(90) % 9).kind == "categorical"
    assert curve_of(np.arange(90) % 10).kind == "continuous"


def test_any_bin_count_gives_that_many_bins(rng):
    x = rng.normal(size=1000)
    for bins in range(1, 501):
        ranks = np.maximum(-(-1000 * np.arange(bins + 1) // bins) - 1, 0)
        assert_array_equal(curve_of(x, grid_resolution=bins, **WHOLE).grid, np.sort(x)[ranks])


def test_few_rows_give_fewer_bins():
    assert_array_equal(curve_of(np.arange(10.0), grid_resolution=20, **WHOLE).grid, np.arange(10))


@pytest.mark.parametrize("draw", ["normal", "uniform", "lognormal", "exponential"])
def test_auto_follows_numpys_rule(rng, draw):
    x = getattr(rng, draw)(size=5000)
    grid = curve_of(x).grid
    inside = x[(x >= grid[0]) & (x <= grid[-1])]
    assert len(grid) == len(np.histogram_bin_edges(inside, "auto"))


def test_auto_is_bounded(rng):
    assert len(curve_of(rng.lognormal(0, 4, 100_000)).counts) == 256
    assert curve_of(rng.lognormal(0, 4, 200)).counts.min() >= 9


def test_rows_outside_the_window_stay_near_home():
    x = np.arange(1000.0)
    spy = Spy(double)
    curve = ALE(spy, tied="ignore").compute(np.c_[x, x], 0, grid_resolution=18)
    assert (curve.grid[0], curve.grid[-1]) == (49, 949)
    moved = np.vstack(spy.batches)
    tails = moved[(moved[:, 1] < 49) | (moved[:, 1] > 949)]
    assert np.abs(tails[:, 0] - tails[:, 1]).max() <= 6


@pytest.mark.parametrize("share", [0.94, 0.99])
@pytest.mark.parametrize("spike", [0.0, 5.0, 10.0])
def test_spike_leaves_bins_for_the_other_values(rng, share, spike):
    x = np.where(rng.random(5000) < share, spike, rng.uniform(0, 10, 5000))
    curve = curve_of(x)
    assert spike in curve.grid
    assert len(curve.grid) > 3
    assert_allclose(curve.values[:, 0], 2 * (curve.grid - x.mean()), atol=1e-12)
    assert len(curve_of(x, grid_resolution=8).counts) <= 8


@pytest.mark.parametrize(("start", "width"), [(0, 1e-10), (0.5, 1e-4), (-1e12, 1e9)])
def test_scale_does_not_matter(rng, start, width):
    unit = rng.lognormal(size=500)
    unit /= unit.max()
    curve, expected = curve_of(start + width * unit), curve_of(unit)
    assert_array_equal(curve.counts, expected.counts)
    assert_allclose(curve.values / width, expected.values, atol=1e-9)


def test_min_bin_points_merges_bins(rng):
    curve = curve_of(rng.normal(size=500), grid_resolution=100, min_bin_points=42)
    assert curve.counts.min() >= 42
    assert len(curve.counts) >= 9


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ([20, 0, 10, 10], [0, 10, 20]),
        ([-9, -5, 10, 25, 30], [-5, 10, 25]),
        ([5, 15], [0, 5, 15, 20]),
        ([0, 5, 5.2, 5.4, 20], [0, 5, 20]),
    ],
)
def test_given_edges_are_repaired(given, expected):
    grid = curve_of(np.arange(21), grid_points=given).grid
    assert grid.tolist() == expected
    assert grid.dtype.kind == "i"


def test_integers_become_floats_only_for_an_edge(make_frame):
    X = make_frame(pd.DataFrame({"x": np.arange(21, dtype="uint8"), "id": 2**53 + 1}))
    for edges, dtype in ([0, 7, 20], "uint8"), ([0, 7.5, 20], "float64"), ([-3, 300], "float64"):
        spy = Spy(lambda X: numbers(X, "x"))
        curve = ALE(spy).compute(X, "x", grid_points=edges)
        assert_allclose(curve.values[:, 0], np.array(edges) - 10)
        moved = spy.batches[-2]  # the last one asks for some rows again, as they are
        assert np.asarray(moved["x"]).dtype == dtype
        assert int(np.asarray(moved["id"])[0]) == 2**53 + 1


@pytest.mark.parametrize("unused_at", [0, 2, 3])
@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_declared_order_is_kept(unused_at, library):
    effects, levels = {"low": 1.0, "mid": 7.0, "high": 4.0}, ["low", "mid", "high"]
    levels.insert(unused_at, "unused")
    cells = ["high", "low", "mid", "low"] * 5
    if library == "pandas":
        X = pd.DataFrame({"x": pd.Categorical(cells, levels, ordered=True)})
    else:
        X = pl.DataFrame({"x": pl.Series(cells, dtype=pl.Enum(levels))})
    spy = Spy(lambda X: [effects[level] for level in X["x"]])
    curve = ALE(spy).compute(X, "x")
    assert curve.grid.tolist() == ["low", "mid", "high"]
    assert_allclose(curve.values[:, 0], np.array([1, 7, 4]) - 3.25)
    assert all(batch["x"].dtype == X["x"].dtype for batch in spy.batches)


def test_nominal_levels_follow_the_other_columns(rng):
    places = {"d": 0, "a": 1, "e": 2, "b": 3, "c": 4}
    level = rng.choice(list(places), 3000)
    X = pd.DataFrame(
        {"level": level, "near": [places[each] for each in level] + 2 * rng.normal(size=3000)}
    )
    X.loc[::7, "near"] = np.nan
    X["id"] = [f"row {at}" for at in range(3000)]
    X["lists"] = [[at] for at in range(3000)]
    ale = ALE(lambda X: np.zeros(len(X)))
    assert "".join(ale.compute(X, "level", centering="midpoint").grid) in ("daebc", "cbead")
    assert "".join(ale.compute(X[["level", "id"]], "level", centering="midpoint").grid) == "abcde"
    assert "".join(ale.compute(X, "level", grid_points=list("ezdcba")).grid) == "edcba"


def test_rare_levels_are_kept(rng):
    x = np.array([0] * 96 + [1] * 3 + [7])
    curve = ALE(lambda X: X[:, 0] * X[:, 1]).compute(np.c_[x, rng.normal(size=100)], 0)
    assert curve.counts.tolist() == [96, 3, 1]
    assert np.isfinite([curve.lower, curve.upper]).all()


@pytest.mark.parametrize("share", [0.2, 0.02])
@pytest.mark.parametrize("dtype", [int, float, bool])
def test_flag_is_centred_on_its_rows(share, dtype):
    X = (np.arange(100) < 100 * share).astype(dtype).reshape(-1, 1)
    curve = ALE(lambda X: 3 * X[:, 0]).compute(X, 0)
    assert curve.grid.dtype == dtype
    assert_allclose(curve.values[:, 0], [-3 * share, 3 - 3 * share])
