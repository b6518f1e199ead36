"""Surfaces across gaps in the data, and their bands."""

import numpy as np
import pandas as pd
import pytest
from helpers import WHOLE, correlated, product
from hypothesis import given
from hypothesis import strategies as st
from least_squares import Quadratic
from numpy.testing import assert_allclose, assert_array_equal

from hidimstat_ale import ALE


def second_differences(values):
    return np.diff(np.diff(values, axis=0), axis=1)


@given(
    seed=st.integers(0, 10_000),
    kinds=st.tuples(*[st.sampled_from(["continuous", "categorical"])] * 2),
    support=st.sampled_from([np.sin, np.square, np.sign]),
)
def test_surface_has_the_second_differences_of_its_term(seed, kinds, support):
    rng = np.random.default_rng(seed)
    a = rng.normal(size=150).round(1)
    b = (support(2 * a) + rng.normal(0, 0.1, 150)).round(1)
    X = np.column_stack([a, b, a + rng.normal(size=150)])
    wave = rng.uniform(0.5, 3)

    def term(a, b):
        return np.sin(wave * a * b) + (a > 0) * b**2

    def model(X):
        a, b, c = X.T
        return term(a, b) + np.exp(a) + a * c + np.cos(b * c)

    surface = ALE(model).compute(X, [0, 1], feature_type=kinds, grid_resolution=6, **WHOLE)
    truth = term(*np.meshgrid(*surface.grids, indexing="ij"))
    assert surface.empty.any()
    assert_allclose(
        second_differences(surface.values[..., 0]), second_differences(truth), atol=1e-9
    )


def test_shops_with_their_own_sizes(rng):
    shop = rng.integers(40, size=4000)
    X = pd.DataFrame({"shop": pd.Categorical(shop), "size": shop + rng.uniform(0, 3, 4000)})
    slope = rng.normal(size=40)
    review = ALE(lambda X: slope[X["shop"].astype(int)] * X["size"]).explain(X)
    assert review.r2_pairs > 0.99


@pytest.mark.parametrize("failure", ["raises", "not finite"])
def test_nearest_cell_serves_where_the_model_has_no_answer(rng, failure):
    a = rng.uniform(0, 10, 500)
    X = np.column_stack([a, a + rng.random(500)])

    def model(X):
        room = 5 - np.abs(X[:, 0] - X[:, 1])
        if failure == "raises" and (room < 0).any():
            raise RuntimeError("impossible row")
        return product(X) + 0 * np.sqrt(room)

    if failure == "raises":
        with pytest.raises(RuntimeError, match="impossible row"):
            ALE(model).compute(X, [0, 1], **WHOLE)
        return
    found = ALE(model).compute(X, [0, 1], **WHOLE)
    nearest = ALE(product).compute(X, [0, 1], centering="midpoint", **WHOLE)
    assert found.empty.any()
    assert_allclose(found.values, nearest.values, atol=1e-9)


def coverage(surface, truth):
    return ((surface.lower[..., 0] <= truth) & (truth <= surface.upper[..., 0])).mean()


@pytest.mark.simulation
def test_pointwise_coverage_of_the_data_band(rng):
    """With independent features the interaction in x0 * x1 * (1 + x2) is x0 * x1."""
    edges = dict.fromkeys([0, 1], np.linspace(-1, 1, 6))
    ale = ALE(lambda X: product(X) * (1 + X[:, 2]))
    hits = []
    for seed in range(200):
        X = rng.uniform(-1, 1, (500, 3))
        surface = ale.compute(X, [0, 1], grid_points=edges, random_state=seed)
        hits.append(coverage(surface, np.outer(*surface.grids)))
    assert 0.92 <= np.mean(hits) <= 0.98


@pytest.mark.simulation
def test_pointwise_coverage_of_the_refit_band(rng):
    edges = dict.fromkeys([0, 1], np.linspace(-1, 1, 4))
    hits = []
    for seed in range(60):
        X = rng.uniform(-1, 1, (200, 2))
        y = product(X) + rng.normal(size=200)
        options = {"uncertainty": "refit", "y": y, "n_bootstraps": 10, "random_state": seed}
        surface = ALE(Quadratic().fit(X, y)).compute(X, [0, 1], grid_points=edges, **options)
        hits.append(coverage(surface, np.outer(*surface.grids)))
    assert 0.92 <= np.mean(hits) <= 0.98


def test_band_of_a_surface_depends_on_the_seed_alone(rng):
    X = np.column_stack([correlated(rng, 400, 0.5), rng.normal(size=400)])
    ale = ALE(lambda X: product(X) * X[:, 2])
    alone = ale.compute(X, [0, 1], random_state=1)
    assert_array_equal(alone.upper, ale.explain(X, random_state=1)["X0", "X1"].upper)
    whole = ale.compute(X, [0, 1], random_state=1, band="simultaneous")
    assert (whole.upper - whole.values).mean() > 1.2 * (alone.upper - alone.values).mean()
    assert ale.compute(X, [0, 1], confidence_level=0).lower is None


def test_surface_too_large_for_a_band_says_so(rng):
    options = {"grid_resolution": 100, "n_bootstraps": 100_000}
    with pytest.warns(UserWarning, match="too many cells for a band"):
        surface = ALE(product).compute(rng.normal(size=(300, 2)), [0, 1], **options)
    assert surface.lower is None
