"""Clusters and p-values. Longer simulations, with more models, are in the benchmarks."""

import numpy as np
import pandas as pd
import pytest
from least_squares import Line
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression

from hidimstat_ale import ALE

SITE = np.arange(600) % 30
# A slope that is near 0 by chance makes honest refits look too large. Simulations count those.
COUNTS_FALSE_ALARMS = pytest.mark.filterwarnings("ignore:There are no bands")


class Recorder(LinearRegression):
    """Remembers, across clones, the rows that each fit saw."""

    seen = None

    def fit(self, X, y, sample_weight=None):
        Recorder.seen.append((np.asarray(X), np.asarray(y), sample_weight))
        return super().fit(X, y, sample_weight)


@pytest.fixture
def seen(monkeypatch):
    monkeypatch.setattr(Recorder, "seen", [])
    return Recorder.seen


def holds_zero(curve):
    if curve.lower is None:  # a band that was withheld counts as a miss
        return 0
    return np.mean((curve.lower <= 0) & (curve.upper >= 0))


def false_alarms(curves):
    return np.mean([curve.lower is None for curve in curves])


def refits(X, y, feature=0, model=Line, **options):
    ale = ALE(model().fit(X, y))
    return ale.compute(X, feature, uncertainty="refit", y=y, **{"random_state": 0} | options)


@pytest.mark.simulation
@COUNTS_FALSE_ALARMS
def test_refit_band_of_a_site_level_feature(rng):
    by_row, by_site = [], []
    for seed in range(150):
        X = rng.normal(size=(30, 1))[SITE]
        y = rng.normal(size=30)[SITE] + rng.normal(size=600)
        by_site.append(refits(X, y, clusters=SITE, n_bootstraps=10, random_state=seed))
        if seed < 30:
            by_row.append(refits(X, y, n_bootstraps=10, random_state=seed))
    assert 0.92 <= np.mean([holds_zero(curve) for curve in by_site]) <= 0.98
    assert np.mean([holds_zero(curve) for curve in by_row]) < 0.7
    assert false_alarms(by_site + by_row) <= 0.02


def test_data_band_counts_clusters(rng):
    """Copies within a cluster add no information: the band is that of one row each."""
    X = rng.normal(size=(400, 2))
    ale = ALE(lambda X: X[:, 0] * X[:, 1])
    options = {"n_bootstraps": 300, "random_state": 0, "grid_resolution": 8}
    once = ale.compute(X, 0, **options)
    copies = ale.compute(X.repeat(9, axis=0), 0, clusters=np.arange(400).repeat(9), **options)
    assert_allclose(copies.upper - copies.lower, once.upper - once.lower, rtol=0.1)


def test_a_refit_sees_half_of_the_rows_once(rng, seen):
    X = np.arange(200.0)[:, None]
    refits(X, -X[:, 0], model=Recorder, subsample=100, n_bootstraps=3)
    for rows, y, _ in seen[1:]:
        assert len(np.unique(rows)) == len(rows) == 50
        assert_array_equal(y, -rows[:, 0])  # y follows the subsample


def test_a_refit_sees_half_of_the_clusters_whole(rng, seen):
    X = pd.DataFrame({"x": rng.normal(size=600), "site": SITE})
    refits(X, X["x"], "x", model=Recorder, clusters="site", n_bootstraps=3)
    for rows, _, _ in seen[1:]:
        assert np.unique(rows[:, 1], return_counts=True)[1].tolist() == [20] * 15


def test_whole_weights_refit_like_repeated_rows(rng):
    X, counts = rng.normal(size=(100, 1)), rng.integers(1, 6, 100)
    y = X[:, 0] + rng.normal(size=100)
    ale = ALE(LinearRegression().fit(X, y, counts))
    options = {"uncertainty": "refit", "n_bootstraps": 200, "random_state": 0, "reference": 0}
    weighted = ale.compute(X, 0, y=y, sample_weight=counts, weight_type="frequency", **options)
    repeated = ale.compute(X.repeat(counts, axis=0), 0, y=y.repeat(counts), **options)
    assert_allclose(weighted.upper - weighted.lower, repeated.upper - repeated.lower, rtol=0.2)


def test_refits_give_each_group_its_own_band(rng):
    """Only the group far from the origin is unsure of the product's slope."""
    X = np.column_stack([rng.normal(size=400), np.arange(400) % 2 * 10.0])

    class Product(LinearRegression):
        def fit(self, X, y):
            return super().fit(X[:, :1] * X[:, 1:], y)

        def predict(self, X):
            return super().predict(X[:, :1] * X[:, 1:])

    model = Product().fit(X, y := rng.normal(size=400))
    del model.n_features_in_
    curve = ALE(model).compute(X, 0, by=1, uncertainty="refit", y=y, reference=0, random_state=0)
    assert_array_equal(curve.groups[0].upper, 0)
    assert curve.groups[0].p_value == 1
    widths = [np.ptp(each.upper - each.values) for each in (curve, curve.groups[10])]
    assert_allclose(widths[1], 2 * widths[0], rtol=0.3)


@pytest.mark.parametrize(
    ("slope", "runs", "least", "most"), [(0, 400, 0, 0.08), (0.4, 40, 0.75, 1)]
)
@pytest.mark.simulation
@COUNTS_FALSE_ALARMS
def test_p_value_has_its_size_and_power(rng, slope, runs, least, most):
    curves = []
    for seed in range(runs):
        X = rng.normal(size=(300, 1))
        y = slope * X[:, 0] + rng.normal(size=300)
        curves.append(refits(X, y, random_state=seed))
    p_values = [curve.p_value for curve in curves if curve.lower is not None]
    assert least <= np.mean(np.array(p_values) <= 0.05) <= most
    assert false_alarms(curves) <= 0.02


def test_p_value_needs_refits_and_is_bounded_by_their_number(rng):
    X = rng.normal(size=(100, 1))
    assert ALE(np.sin).compute(X, 0).p_value is None
    assert refits(X, X[:, 0], n_bootstraps=4).p_value.tolist() == [1 / 5]
    assert refits(X, np.ones(100), n_bootstraps=4).p_value.tolist() == [1]
