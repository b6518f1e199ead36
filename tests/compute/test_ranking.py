"""Neither kept rankings nor the order in which rows walk may change a result."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import RandomForestRegressor

from hidimstat_ale import ALE
from hidimstat_ale._compute import ranking
from hidimstat_ale._estimate.distribution import RankedColumn


@pytest.fixture
def X():
    return np.random.default_rng(0).uniform(-1, 1, (1500, 3)).round(2)


def model(X):
    X = np.nan_to_num(X)
    return 3 * X[:, 0] * np.sign(X[:, 2] - 0.3) + X[:, 1]


@pytest.mark.parametrize("share_missing", [0, 0.3, 1])
def test_some_rows_rank_as_if_sorted_anew(share_missing):
    rng = np.random.default_rng(0)
    values, missing = rng.normal(size=200).round(1), rng.random(200) < share_missing
    rows, weights = rng.permutation(200)[:50], rng.random(50)
    taken = RankedColumn.of(values, missing, None).take(rows, weights)
    expected = RankedColumn.of(values[rows], missing[rows], weights)
    assert_array_equal(taken.ranks, expected.ranks)
    assert_array_equal(taken.distribution.values, expected.distribution.values)
    assert_array_equal(taken.distribution.cumulative, expected.distribution.cumulative)
    assert_array_equal(taken.ranks[taken.examples], np.arange(len(taken.distribution)))


def test_a_review_is_the_same_with_no_ranking_kept(X, monkeypatch):
    X[::7, 1] = np.nan
    expected = ALE(model).explain(X, random_state=0, n_jobs=2)
    assert expected["X0"].regions
    monkeypatch.setattr(ranking, "_MOST_ENTRIES", 0)
    assert ALE(model).explain(X, random_state=0, n_jobs=2).to_json() == expected.to_json()


def test_rows_come_back_from_large_trees_in_their_own_order(X):
    pytest.importorskip("numba")
    pytest.importorskip("treelite")
    forest = RandomForestRegressor(2, random_state=0).fit(X, model(X))
    assert min(tree.tree_.node_count for tree in forest.estimators_) > 1024
    for features in 0, [0, 2]:
        ours = ALE(forest).compute(X, features, engine="trees")
        called = ALE(forest).compute(X, features, engine="predict")
        assert_allclose(ours.values, called.values, atol=1e-9)
