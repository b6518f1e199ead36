"""What ALE.plot takes beyond the options of compute, and what it refuses before the work."""

import numpy as np
import pandas as pd
import pytest
from figures import lines_by_label
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression

from hidimstat_ale import ALE

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(90, 2)), columns=["a", "b"])


def never_called(X):
    raise AssertionError("The model was asked.")


@pytest.mark.parametrize("features", ["a", ["a", "b"]])
@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("title", "set_title"),
        ("bins", "grid_resolution"),
        ("response_method", "method="),
        ("refrence", "'reference'"),
    ],
)
def test_an_unknown_argument_is_refused_with_advice(features, name, advice):
    with pytest.raises(TypeError, match=advice):
        ALE(never_called).plot(X, features, **{name: 5})


@pytest.mark.parametrize("features", ["a", ["a", "b"]])
def test_figsize_is_exact(features):
    axes = ALE(lambda X: X["a"] * X["b"]).plot(X, features, figsize=(4, 3))
    assert tuple(axes.flat[0].figure.get_size_inches()) == (4, 3)


def test_means_along_a_column_that_the_model_does_not_take():
    model = LinearRegression().fit(X, X["a"])
    rows = X.assign(site=np.resize(["x", "y", "z"], len(X)))
    y = X["a"] + (rows["site"] == "y")
    (ax,) = ALE(model).plot(rows, "site", observed=True, y=y)
    sites = [label.get_text() for label in ax.get_xticklabels()]
    for name, values in {"observed": y, "predicted": X["a"]}.items():
        means = values.groupby(rows["site"]).mean()[sites]
        assert_allclose(lines_by_label(ax)[name].get_ydata(), means)
