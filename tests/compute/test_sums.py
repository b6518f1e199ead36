"""Sums add: no way of splitting the rows or the work changes an effect."""

from functools import reduce

import numpy as np
import pandas as pd
import pytest
import released
from helpers import Spy
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression

from hidimstat_ale import ALE
from hidimstat_ale._compute import summing
from hidimstat_ale._compute.estimates import estimate_curve, estimate_surface
from hidimstat_ale._compute.summing import Term, Totals
from hidimstat_ale._estimate.sums import add
from hidimstat_ale._inputs.options import Options
from hidimstat_ale._opening import open_job

X = released.table(120)
WEIGHTS = 0.5 + np.arange(120) % 3


def summed_in_parts(job, effects, labels):
    def totals(rows):
        part, weights = effects.take(rows), job.data.weights[rows]
        return Totals(part.sums(weights), part.row_sums(weights, job.sample.plain[rows]), ())

    return reduce(add, (totals(np.flatnonzero(labels == label)) for label in range(5)))


@given(
    labels=st.lists(st.integers(0, 4), min_size=120, max_size=120).map(np.array),
    names=st.sampled_from(["a", "city", "holed", ("a", "holed"), ("city", "b"), ("few", "city")]),
)
def test_sums_of_any_split_give_the_same_effect(labels, names):
    options = {"sample_weight": WEIGHTS, "percentiles": (0, 100), "confidence_level": 0}
    expected = ALE(released.two_outputs).compute(X, names, **options)
    job = open_job(released.two_outputs, X, Options(**options))
    features = job.data.index.find_request(names)
    placed = [job.planner.curve(*features)] if len(features) == 1 else job.planner.surface(features)
    term = Term.of(placed)
    (effects,) = job.sample.effects([term.plans])
    if term.is_curve:
        found = estimate_curve(job, term, summed_in_parts(job, effects, labels))
        assert_allclose(found.values[0, :-1], expected.values, atol=1e-12)
        assert_allclose(found.importance[0], expected.importance)
    else:
        found = estimate_surface(job, term, summed_in_parts(job, effects, labels))
        assert_allclose(found.values, expected.values, atol=1e-12)
        assert_allclose(found.strength, expected.strength)


@pytest.mark.parametrize("budget", [1, 3000])
def test_work_in_several_chunks(monkeypatch, budget):
    ale = ALE(released.two_outputs)
    expected = ale.explain(X, by="few", random_state=0).to_json()
    monkeypatch.setattr(summing, "CHUNK_VALUES", budget)
    assert ale.explain(X, by="few", random_state=0).to_json() == expected


def test_arrays_of_groups_and_targets_follow_the_subsample():
    columns = X[["a", "b"]]
    labels, y = X["a"].to_numpy() > 0, (3 * X["a"] - X["b"]).to_numpy()
    curve = ALE(LinearRegression().fit(columns, y)).compute(
        columns, "a", by=labels, y=y, uncertainty="refit", subsample=60, reference=0
    )
    assert_allclose(curve.upper, curve.lower, atol=1e-9)  # every refit finds the exact slope
    assert_array_equal(curve.groups[True].counts[curve.grid[1:] <= 0], 0)
    assert_array_equal(curve.groups[False].counts[curve.grid[1:] > 0], 0)


def test_too_many_sums_are_refused_before_the_work(rng):
    X = rng.normal(size=(5000, 1))
    spy = Spy(lambda X: np.tile(X, 100))
    with pytest.raises(ValueError, match="over the limit"):
        ALE(spy).compute(X, 0, by=np.arange(5000) % 100, grid_resolution=1000)
    assert spy.rows <= len(X)
    options = {"uncertainty": "refit", "y": X[:, 0], "n_bootstraps": 100_000}
    with pytest.raises(ValueError, match="over the limit"):
        ALE(LinearRegression().fit(X, X[:, 0])).compute(X, 0, grid_resolution=3000, **options)


def test_automatic_pair_with_more_cells_than_rows_is_skipped(rng):
    X = pd.DataFrame(rng.integers(150, size=(3000, 2)), columns=["a", "b"])
    review = ALE(lambda X: X["a"] * X["b"]).explain(X, feature_type="categorical")
    assert "22,201 cells" in review.skipped["a × b"]
