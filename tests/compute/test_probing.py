"""Empty cells are filled from rows that are chosen by their content."""

import numpy as np
import pandas as pd
import pytest
from helpers import correlated
from numpy.testing import assert_allclose

from hidimstat_ale import ALE


@pytest.mark.parametrize("has_few_values", [False, True])
def test_empty_cells_do_not_depend_on_the_arrangement(rng, has_few_values):
    X = pd.DataFrame(correlated(rng, 500, 0.9), columns=["a", "b"])
    X["c"], X["d"] = rng.normal(size=(2, 500))
    if has_few_values:
        X = X.round().clip(-2, 2)

    def surface(X, unit=1, **options):
        ale = ALE(lambda X: X["a"] * X["b"] * (X["c"] / unit + 2 * X["d"]), tied="ignore")
        return ale.compute(X, ["a", "b"], confidence_level=0, grid_resolution=4, **options)

    expected = surface(X)
    assert expected.empty.any()
    shuffled = X.sample(frac=1, random_state=0)[["d", "b", "c", "a"]]
    assert_allclose(surface(shuffled.assign(c=shuffled["c"] * 1000), 1000).values, expected.values)
    counts = 1 + np.arange(500) % 3
    repeated = surface(X.loc[X.index.repeat(counts)])
    assert_allclose(surface(X, sample_weight=counts).values, repeated.values)
