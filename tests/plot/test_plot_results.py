"""Curves and surfaces draw themselves, without the model."""

import numpy as np
from figures import mesh_of
from numpy.testing import assert_allclose

from hidimstat_ale import ALE

X = np.random.default_rng(0).normal(size=(90, 2))
ale = ALE(lambda X: 100 + 2 * X[:, 0] + X[:, 0] * X[:, 1])


def test_curve():
    curve = ale.compute(X, 0)
    _, ax = curve.plot(color="red", figsize=(4, 3), prediction_level=True)
    assert_allclose(ax.lines[0].get_ydata(), curve.values[:, 0] + curve.mean_prediction)
    assert (ax.lines[0].get_color(), ax.get_ylabel()) == ("red", "Prediction")


def test_surface():
    drawn = mesh_of(ale.compute(X, [0, 1]).plot()[1, 0])
    assert_allclose(drawn.get_array(), mesh_of(ale.plot(X, [0, 1])[1, 0]).get_array())
