"""The inner loops of the searches, in NumPy and compiled, against their definitions."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from tree_helpers import make

from hidimstat_ale import ALE
from hidimstat_ale._engines.trees.search_loops import COMPILED_LOOPS
from hidimstat_ale._estimate.search_loops import NUMPY_LOOPS


@pytest.mark.parametrize("loops", [NUMPY_LOOPS, COMPILED_LOOPS], ids=["numpy", "compiled"])
def test_the_best_gain_is_the_squared_error_that_a_threshold_removes(rng, loops):
    classes = rng.integers(5, size=(3, 40)).astype(np.uint8)  # few, so that some sides are empty
    steps = np.arange(40) % 8

    def centred(values, *groups):
        frame = pd.DataFrame(values)
        return (frame - frame.groupby(list(groups)).transform("mean")).to_numpy()

    residuals = centred(rng.normal(size=(40, 2)), steps)
    sums = loops.sums_by_class(classes, steps, (6, 8), np.vstack([np.ones(40), residuals.T]))
    gains = loops.best_threshold_gains(sums[0], sums[1:], np.full(8, 5.0))
    for own, gain in zip(classes, gains, strict=True):
        left_over = [np.sum(centred(residuals, steps, own <= last) ** 2) for last in range(5)]
        assert_allclose(gain, np.sum(residuals**2) - min(left_over))


@pytest.mark.parametrize("n_classes", [0, 3])
def test_both_engines_find_the_same_regions_and_pairs(rng, n_classes):
    X = pd.DataFrame(rng.normal(size=(1500, 9))).add_prefix("x")
    X.loc[::5, "x1"] = np.nan
    y = X["x0"] * np.where(X["x1"] > 0, 3, -1) + X["x2"] * X["x8"]
    y = pd.qcut(y, n_classes, labels=False) if n_classes else y
    model = make("HistGradientBoosting", n_classes).fit(X, y)
    options = {"confidence_level": 0, "grid_resolution": 8}
    ours, theirs = (ALE(model).explain(X, engine=one, **options) for one in ("trees", "predict"))
    assert any("or missing" in rule for rule in ours["x0"].regions)
    assert [list(ours[name].regions or ()) for name in X] == [
        list(theirs[name].regions or ()) for name in X
    ]
    pd.testing.assert_frame_equal(ours.interactions(), theirs.interactions())
