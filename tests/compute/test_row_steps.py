"""What a curve records of single rows, of its whole range, and of rounding."""

import re

import numpy as np
import pandas as pd
import pytest
from helpers import WHOLE, Spy
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.inspection import partial_dependence
from sklearn.neighbors import KNeighborsRegressor

from hidimstat_ale import ALE, Explanation


@pytest.fixture
def X(rng):
    X = pd.DataFrame(rng.normal(size=(1000, 3)), columns=["a", "b", "c"])
    return X.assign(t=rng.integers(2, size=1000))


@pytest.mark.parametrize("feature", ["a", "t"])
def test_rows_that_rise_and_fall_are_weighed(X, feature):
    weights = 1 + np.arange(1000) % 3
    ale = ALE(lambda X: X[feature] * np.where(X["b"] > 2, -1, 1))
    steps = ale.compute(X, feature, sample_weight=weights).details.steps
    against = np.average(X["b"] > 2, weights=weights)
    assert_allclose([steps.falling, steps.rising], [[against], [1 - against]])
    assert steps.varies


def test_an_additive_feature_does_not_vary_and_an_ignored_one_changes_nothing(X):
    X.loc[:50, ["a", "t"]] = np.nan
    ale = ALE(lambda X: np.sin(X["a"].fillna(9)) + X["t"].fillna(-4) + np.exp(X["b"]))
    steps = {name: ale.compute(X, name).details.steps for name in "atc"}
    assert [each.changes for each in steps.values()] == [True, True, False]
    assert not any(each.varies for each in steps.values())
    assert steps["t"].falling == 0  # from a missing value there is no direction


def test_one_row_among_many_makes_an_effect_vary(rng):
    X = np.column_stack([rng.normal(size=100_000), np.arange(100_000) == 77_777])
    assert ALE(lambda X: X[:, 0] * (1 + X[:, 1])).compute(X, 0).details.steps.varies


def test_roughness_of_a_parabola():
    """In a bin of width 1 it lies s * (1 - s) off the line, whose mean square is 1 / 30."""
    X = np.linspace(0, 4, 4001)[:, None]
    curve = ALE(lambda X: X[:, 0] ** 2).compute(X, 0, grid_points=range(5))
    assert_allclose(curve.details.roughness, 30**-0.5, rtol=1e-3)


def test_the_full_range_is_saved_on_the_level_of_the_window(X):
    saved = ALE(lambda X: 2 * X["a"] + X["b"] * X["t"]).explain(X, reference={"a": 1})
    loaded = Explanation.from_json(saved.to_json())
    full = loaded["a"].details.full_range
    assert full.grids[0][[0, -1]].tolist() == [X["a"].min(), X["a"].max()]
    assert_allclose(full.values[:, 0], 2 * (full.grids[0] - 1), atol=1e-12)
    assert loaded["t", "b"].details.full_range.counts.sum(axis=1).tolist() == [
        *X["t"].value_counts().sort_index()
    ]


@pytest.mark.parametrize(
    ("model", "link", "size"),
    [
        (lambda X: expit(14 * X["t"] + 0.4 * X["b"]).astype("float32"), "logit", 0.4),
        (lambda X: (1e5 + X["a"] + 0.5 * X["b"]).astype("float32"), None, 0.5),
    ],
)
def test_single_precision_hides_no_real_effect_and_makes_none(X, model, link, size):
    review = ALE(model).explain(X, link=link, **WHOLE)
    details = review["b"].details
    assert_allclose(review["b"].importance, size, rtol=0.1)
    assert details.context.noise < size / 4
    assert details.steps.changes
    assert details.steps.falling == 0
    assert not review["c"].details.steps.changes


def test_ice_lines_are_scikit_learns_and_cost_no_calls(X):
    X = X[:80].astype(float)
    model = KNeighborsRegressor().fit(X, X["a"] * X["b"])
    spies = [Spy(model.predict), Spy(model.predict)]
    ALE(spies[0]).compute(X, "a", pdp=True)
    curve = ALE(spies[1]).compute(X, "a", pdp="ice")
    assert spies[0].rows == spies[1].rows
    ice = curve.details.ice
    for point, value in enumerate(curve.grid):
        assert_allclose((ice.values + ice.level)[:, point, 0], model.predict(X.assign(a=value)))
    assert_allclose(ice.values.mean(axis=0), curve.pdp, atol=1e-12)
    assert_allclose(ice.own_values, X["a"])
    assert_allclose((ice.own_responses + ice.level)[:, 0], model.predict(X))

    ice = ALE(model).compute(X, "t", pdp="ice").details.ice
    expected = partial_dependence(model, X, "t", kind="individual")["individual"][0]
    assert_allclose((ice.values + ice.level)[..., 0], expected)


@pytest.mark.parametrize("clusters", [None, np.arange(1000) % 40])
def test_an_offset_of_the_target_changes_no_interval(X, rng, clusters):
    y = X["a"] + rng.normal(size=1000)
    plain, shifted = (
        ALE(lambda X, offset=offset: X["a"] + offset)
        .compute(X, "a", observed=True, y=y + offset, clusters=clusters)
        .details.observed
        for offset in (0, 1e7)
    )
    assert_allclose(shifted.upper - 1e7, plain.upper, atol=1e-6)
    assert_allclose(shifted.p_value, plain.p_value, rtol=1e-4)


def test_a_refused_link_gives_a_line_that_works(X):
    model = RandomForestClassifier(5, random_state=0).fit(X, np.where(X["a"] > 0, "yes", "no"))
    with pytest.raises(ValueError, match="strictly between 0 and 1") as refusal:
        ALE(model).compute(X, "a", link="logit")
    line = re.search(r"use (ALE\(.*\)), with", str(refusal.value))[1]
    curve = eval(line, {"ALE": ALE, "np": np, "model": model}).compute(X, "a", link="logit")
    assert curve.values[-1] > curve.values[0]


def test_a_quantile_is_not_tested_as_a_mean(X, rng):
    y = np.exp(X["a"]) * rng.exponential(size=1000)
    model = HistGradientBoostingRegressor(loss="quantile", quantile=0.9, max_iter=20).fit(X, y)
    review = ALE(model).explain(X, y=y, observed=True, interactions=None)
    assert (review["a"].observed["predicted"] > review["a"].observed["observed"]).mean() > 0.8
    assert "misfit" not in set(review.findings()["kind"])
