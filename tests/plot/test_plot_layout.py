"""Drawing into one of the user's Axes moves nothing else in their figure."""

import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from figures import label_faults
from numpy.testing import assert_allclose, assert_array_equal

from hidimstat_ale import ALE, ALEDisplay
from hidimstat_ale.compat import alibi

rng = np.random.default_rng(0)
X = pd.DataFrame(1e5 * rng.random((120, 2)), columns=["a", "b"])
X["job"] = [f"Self-employed in trade number {at % 4}" for at in range(120)]


def model(X):
    return X["a"] * (2 + X["b"] / 1e5) + 1e4 * X["job"].str[-1].astype(int)


def draw_as_alibi(ax):
    explanation = alibi.ALE(lambda X: X.sum(axis=1)).explain(X[["a", "b"]].to_numpy())
    alibi.plot_ale(explanation, [0], ax=ax)


DRAWINGS = {
    "curve": lambda ax: ALE(model).plot(X, "a", ax=ax),
    "levels": lambda ax: ALE(model).plot(X, "job", ax=ax),
    "surface": lambda ax: ALE(model).plot(X, ["a", "b"], ax=ax),
    "observed": lambda ax: ALE(model).plot(X, "job", ax=ax, observed=True, y=model(X)),
    "grid": lambda ax: ALEDisplay.from_estimator(model, X, ["a", "b"], ax=ax),
    "importance": lambda ax: ALE(model).explain(X, interactions=None).plot_importance(ax=ax),
    "alibi": draw_as_alibi,
}


def layout_of(figure, axes):
    boxes = [tuple(ax.get_position().extents) for ax in axes]
    return boxes, tuple(figure.get_size_inches()), dict(vars(figure.subplotpars))


@pytest.mark.parametrize("drawing", DRAWINGS)
@pytest.mark.parametrize("at", [0, 3])
def test_nothing_else_moves(drawing, at):
    figure, axes = plt.subplots(2, 2, figsize=(13, 6))
    others = list(axes.flat)
    given = others.pop(at)
    before, cell = layout_of(figure, others), given.bbox.frozen().padded(1e-6)
    DRAWINGS[drawing](given)
    assert label_faults(figure) == []
    assert layout_of(figure, others) == before
    assert figure.get_layout_engine() is None
    for ours in set(figure.axes) - set(others):
        assert all(cell.contains(*corner) for corner in ours.bbox.corners())
        assert not any(ours.get_tightbbox().overlaps(other.bbox) for other in others)


def test_the_axes_is_still_the_users_subplot():
    figure = plt.figure(figsize=(8, 3))
    left, right = plt.subplot(121), plt.subplot(122)
    DRAWINGS["curve"](left)
    assert left.bbox.width < right.bbox.width
    assert plt.subplot(121) is left
    assert_allclose(left.twinx().bbox, left.bbox)
    copy = pickle.loads(pickle.dumps(figure))
    copy.subplots_adjust(top=0.8)  # the other edges keep the space for their labels
    assert_allclose(copy.axes[0].bbox.min, left.bbox.min)


@pytest.mark.parametrize("drawing", ["curve", "levels"])
def test_tight_layout_puts_the_axes_back_in_line(drawing):
    figure, axes = plt.subplots(2, 2, figsize=(9, 5))
    DRAWINGS[drawing](axes[1, 0])
    figure.tight_layout()
    assert label_faults(figure) == []
    assert_allclose(axes[1, 0].bbox.intervalx, axes[0, 0].bbox.intervalx)
    assert_allclose(axes[1, 0].bbox.intervaly, axes[1, 1].bbox.intervaly)


def test_axes_on_one_scale_stay_in_line():
    _, (left, right) = plt.subplots(1, 2, figsize=(8, 2.4), sharey=True)
    DRAWINGS["curve"](left)
    assert_array_equal(left.bbox.intervaly, right.bbox.intervaly)
    figure, host = plt.subplots(figsize=(3, 2.4))
    before = layout_of(figure, [host])
    DRAWINGS["curve"](host.twinx())
    assert layout_of(figure, [host]) == before


def test_an_axes_placed_by_hand_stays():
    figure, ax = plt.subplots(figsize=(3, 2.4))
    ax.set_position([0.05, 0.05, 0.5, 0.5])
    before = layout_of(figure, [ax])
    DRAWINGS["curve"](ax)
    assert layout_of(figure, [ax]) == before


def test_a_surface_drawn_again_takes_the_same_place():
    figure, ax = plt.subplots(figsize=(4, 3))
    DRAWINGS["surface"](ax)
    first = ax.bbox.frozen()
    DRAWINGS["surface"](ax)
    assert len(figure.axes) == 2
    assert_allclose(ax.bbox, first)
