"""Curves and surfaces draw themselves, without the model."""

import numpy as np
import pandas as pd
import pytest
from figures import mesh_of
from numpy.testing import assert_allclose

from hidimstat_ale import ALE, Explanation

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


def test_figures_of_a_saved_review_mark_tied_columns():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["a", "b"])
    with pytest.warns(UserWarning, match="Tied"):
        review = ALE(lambda X: X @ [3, 2, 0.1], tied="warn").explain(
            X.eval("a2 = a ** 2"), interactions=None
        )
    review = Explanation.from_json(review.relabel(features={"a": "Age"}).to_json())
    expected = ["Age (tied, moved alone)", "b", "a2 (tied, moved alone)"]
    assert [ax.get_xlabel() for ax in review.plot().axes_.flat] == expected
    assert review.plot(["a"]).axes_[0, 0].get_xlabel() == expected[0]
    names = review.plot_importance().get_yticklabels()
    assert [" ".join(name.get_text().split()) for name in names] == expected
