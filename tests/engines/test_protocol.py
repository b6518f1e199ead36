"""CONTRIBUTING's recipe for an engine, followed for linear models."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression

from hidimstat_ale import ALE, Explanation
from hidimstat_ale._engines.evaluator import SHORTCUTS
from hidimstat_ale._engines.moves import destinations
from hidimstat_ale._engines.protocol import NotCoveredError
from hidimstat_ale._estimate.cross import CrossEffects, corners
from hidimstat_ale._estimate.grid import Side
from hidimstat_ale._estimate.local import LocalEffects


class LinearEngine:
    """A row's local effect is its coefficient times its distance, so nothing need be predicted."""

    n_outputs = 1

    def __init__(self, predictor):
        model = predictor.response.model
        if type(model) is not LinearRegression or predictor.link:
            raise NotCoveredError("the model is not linear")
        self.X, self.slopes, self.plain = predictor.table.data, model.coef_, predictor.plain
        self.obstacles = {2: "a test's whim"}

    def change(self, rows, points):
        ((feature, chosen),) = points
        ((column, entries),) = feature.points.items()
        return self.slopes[column] * (entries[chosen] - self.X[rows, column])[:, None]

    def local_effects(self, features, advance):
        rows = np.arange(len(self.X))
        return [
            LocalEffects(
                feature.placement,
                down=-self.change(rows, destinations(((feature, Side.LOWER),), rows)),
                up=self.change(rows, destinations(((feature, Side.UPPER),), rows)),
            )
            for feature in features
        ]

    def cross_effects(self, pairs, advance):
        effects = []
        for first, second in pairs:
            every = corners(first.placement.grid, second.placement.grid)
            flat = dict.fromkeys(every, np.zeros((len(self.X), 1)))
            effects.append(CrossEffects.of(first.placement, second.placement, flat))
        return effects

    def responses_at(self, rows, points):
        return self.plain()[rows] + sum(self.change(rows, [each]) for each in points)


@pytest.fixture
def X(rng, monkeypatch):
    monkeypatch.setitem(SHORTCUTS, "linear", LinearEngine)
    return np.column_stack([rng.normal(size=200), rng.integers(3, size=200), rng.random(200)])


def test_a_third_engine_gives_the_numbers_of_predicting(X):
    ale = ALE(LinearRegression().fit(X, X @ [1, -2, 3]))
    found = Explanation.from_json(ale.explain(X, pdp=True, random_state=0).to_json())
    expected = ale.explain(X, pdp=True, random_state=0, engine="predict")
    assert {name: found[name].engine for name in found} == {
        "X0": "linear",
        "X1": "linear",
        "X2": "predict",
    }
    for name in found:
        for part in ("values", "lower", "pdp"):
            assert_allclose(getattr(found[name], part), getattr(expected[name], part), atol=1e-12)
    assert_allclose(found["X0", "X1"].values, 0, atol=1e-12)


def test_the_model_is_called_where_an_engine_declines(X):
    assert ALE(lambda X: X[:, 0]).compute(X, 0).engine == "predict"
