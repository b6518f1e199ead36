"""Invariants of the estimator, on generated data."""

import numpy as np
import pandas as pd
import pytest
from helpers import FRAMES, WHOLE, as_pandas
from hypothesis import assume, given
from hypothesis import strategies as st
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from hidimstat_ale import ALE

SHAPES = {
    "normal": lambda rng, n: rng.normal(50, 10, n),
    "skewed": lambda rng, n: np.minimum(rng.lognormal(2, 1, n), 120),
    "tied": lambda rng, n: rng.integers(0, 14, n) * 9.0,
    "few": lambda rng, n: rng.integers(0, 4, n) * 30.0,
    "spike": lambda rng, n: rng.uniform(0, 100, n) * (rng.random(n) < 0.2),
    "inner spike": lambda rng, n: np.where(rng.random(n) < 0.7, 40, rng.uniform(0, 100, n)),
}
windows = st.sampled_from([(0, 100), (5, 95), (0, 50), (30, 100), (49, 51)])
resolutions = st.one_of(st.just("auto"), st.integers(1, 60))


@st.composite
def tables(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n = draw(st.integers(8, 200))
    X = np.column_stack([SHAPES[draw(st.sampled_from(list(SHAPES)))](rng, n) for _ in range(3)])
    assume(np.ptp(X.astype(int), axis=0).all())
    return X


def first_term(x):
    x = np.asarray(x, dtype=float)
    return np.sin(x / 9) + (x > 40) + x**2 / 3000


def additive(X):
    X = np.asarray(X, dtype=float)
    return first_term(X[:, 0]) + np.cos(X[:, 1] / 7) + X[:, 2] / 50


def tangled(X):
    X = X.toarray() if sparse.issparse(X) else X if isinstance(X, np.ndarray) else as_pandas(X)
    a, b, c = np.asarray(X, dtype=float).T
    return np.sin(a * b / 900) + a * c / 2000 + b / 40


@given(
    tables(),
    st.sampled_from(["float64", "float32", "int64", "int8", "uint8"]),
    resolutions,
    windows,
    st.sampled_from(["auto", "continuous", "categorical"]),
    st.one_of(st.none(), st.integers(1, 30)),
)
def test_additive_model_is_exact(X, dtype, bins, window, kind, least):
    X = X.astype(dtype)
    curve = ALE(additive).compute(
        X, 0, grid_resolution=bins, percentiles=window, feature_type=kind, min_bin_points=least
    )
    assert curve.grid.dtype == X.dtype
    assert_allclose(
        curve.values[:, 0], first_term(curve.grid) - first_term(X[:, 0]).mean(), atol=1e-11
    )


@given(tables(), st.lists(st.floats(-50, 150), min_size=1, max_size=12), st.booleans())
def test_additive_model_is_exact_on_any_edges(X, edges, as_integers):
    X = X.astype(int) if as_integers else X
    curve = ALE(additive).compute(X, 0, grid_points=edges, feature_type="continuous")
    assert (curve.counts > 0).all()
    assert curve.counts.sum() == len(X)
    assert_allclose(
        curve.values[:, 0], first_term(curve.grid) - first_term(X[:, 0]).mean(), atol=1e-11
    )


@given(tables(), st.sampled_from([0, (0, 1)]), resolutions, windows, st.integers(0, 99))
def test_weights_equal_repeated_rows(X, features, bins, window, seed):
    weights = np.random.default_rng(seed).integers(0, 4, len(X))
    repeated = np.repeat(X, weights, axis=0)
    assume(len(repeated) and np.ptp(repeated, axis=0).all())
    options = {"grid_resolution": bins, "percentiles": window}
    weighted = ALE(tangled).compute(
        X, features, sample_weight=weights, weight_type="frequency", **options
    )
    expected = ALE(tangled).compute(repeated, features, **options)
    assert_allclose(weighted.values, expected.values, atol=1e-11)
    assert_array_equal(weighted.counts, expected.counts)
    assert_allclose(weighted.mean_prediction, expected.mean_prediction)
    name = "importance" if features == 0 else "strength"
    assert_allclose(getattr(weighted, name), getattr(expected, name), atol=1e-11)


@given(tables(), st.sampled_from([1e-6, 0.37, 1234.5]))
def test_fractional_weights_are_relative(X, factor):
    weights = np.linspace(0.51, 1.49, len(X))
    one, other = (
        ALE(tangled).compute(X, 0, sample_weight=w, random_state=0)
        for w in (weights, factor * weights)
    )
    assert_allclose(other.upper, one.upper, atol=1e-10)
    assert_allclose(other.counts, factor * one.counts)


@given(tables(), st.sampled_from([0, (0, 1)]))
def test_every_container_gives_the_same_numbers(X, features):
    frame = pd.DataFrame(X, columns=list("abc"))
    expected = ALE(tangled).compute(X, features, random_state=0)
    others = [X.tolist(), np.asfortranarray(X), sparse.csr_array(X), sparse.csc_matrix(X)]
    for data in (*others, *(make(frame) for make in FRAMES.values())):
        effect = ALE(tangled).compute(data, features, random_state=0)
        assert_allclose(effect.values, expected.values, atol=1e-13)
        if features == 0:
            assert_allclose(effect.upper, expected.upper, atol=1e-13)


@given(tables(), st.integers(2, 5), st.sampled_from([None, 7]))
def test_n_jobs_changes_nothing(X, n_jobs, batch_size):
    options = {"random_state": 3, "batch_size": batch_size}
    expected = ALE(tangled).compute(X, 0, **options)
    with parallel_config(backend="threading"):
        curve = ALE(tangled).compute(X, 0, n_jobs=n_jobs, **options)
    assert_array_equal(curve.values, expected.values)
    assert_array_equal(curve.lower, expected.lower)


@given(tables(), resolutions, windows)
def test_additive_model_has_no_surface(X, bins, window):
    surface = ALE(additive).compute(X, (0, 1), grid_resolution=bins, percentiles=window)
    assert_allclose(surface.values, 0, atol=1e-11)


@given(tables(), st.integers(1, 12), st.integers(1, 12), windows)
def test_swapping_a_pair_transposes_it(X, first, second, window):
    one = ALE(tangled).compute(X, (0, 1), grid_resolution=(first, second), percentiles=window)
    other = ALE(tangled).compute(X, (1, 0), grid_resolution=(second, first), percentiles=window)
    assert_allclose(other.values, one.values.swapaxes(0, 1), atol=1e-11)
    assert_array_equal(other.empty, one.empty.T)


@given(tables())
def test_row_order_changes_nothing(X):
    one, other = (ALE(tangled).compute(rows, 0, **WHOLE) for rows in (X, X[::-1]))
    assert_allclose(other.values, one.values, atol=1e-11)


@pytest.mark.parametrize("features", [0, (0, 1)])
def test_batch_size_changes_nothing(rng, features):
    X = rng.uniform(0, 100, (300, 3))
    one, other = (ALE(tangled).compute(X, features, batch_size=size) for size in (None, 17))
    assert_allclose(other.values, one.values, atol=1e-13)
