"""Warnings and notes about models that cannot be explained as they are."""

import numpy as np
import pandas as pd
import pytest
from helpers import Spy
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression

from hidimstat_ale import ALE

N = 500
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(N, 3)), columns=list("abc")).sort_values("a", ignore_index=True)
OFFSET = pd.Series(RNG.normal(size=N))


@pytest.mark.parametrize(
    "model",
    [
        lambda Z: Z["a"] + OFFSET.loc[Z.index],
        lambda Z: Z["a"] - Z["a"].mean(),
        lambda Z: Z["a"].rank(pct=True),
        lambda Z: Z["a"].sort_values(),
    ],
)
def test_rows_that_depend_on_their_batch(model):
    with pytest.raises(ValueError, match="another order and batch"):
        ALE(model).explain(X, interactions=None)


def test_a_random_model_gets_a_warning():
    with pytest.warns(UserWarning, match="randomness") as caught:
        ALE(lambda Z: 1000 + Z["a"] + RNG.normal(0, 0.02, len(Z))).explain(X, interactions=None)
    assert [warning.filename for warning in caught] == [__file__]


def test_rounding_is_no_dependence():
    def rounded(Z):
        single = (Z["a"] + 1e4).to_numpy("float32")
        return 1.1 * np.nextafter(single, np.float32(len(Z) % 2 * 1e9)).astype(float)

    for size in (N, N - 1):
        assert ALE(rounded).compute(X[:size], "a").importance > 1


def test_model_that_refuses_a_small_batch():
    data = X.assign(city=[f"c{at % 25}" for at in range(N)])
    model = LinearRegression().fit(pd.get_dummies(data), X["a"])
    spy = Spy(lambda Z: model.predict(pd.get_dummies(Z)))
    with pytest.raises(ValueError, match="get_dummies"):
        ALE(spy).compute(data, "a")


def test_one_class_of_three_is_never_predicted():
    y = np.where(np.arange(N) % 50 == 0, "rare", np.where(X["a"] > 0, "up", "down"))
    ale = ALE(LogisticRegression().fit(X, y))
    with pytest.warns(UserWarning, match="class 'rare'"):
        ale.compute(X, "a", method="predict")
    assert ale.compute(X, "a", target="rare").importance > 0
    assert ale.compute(X, "a", target="up", method="predict").importance > 0.4


def test_model_that_rejects_the_first_batch():
    with pytest.raises(AttributeError) as caught:
        ALE(lambda tensor: tensor.dim()).compute(X, "a")
    assert "pass a function that converts" in " ".join(caught.value.__notes__)
    with pytest.raises(ValueError, match=r"X\.reshape\(-1, 4, 2\)"):
        ALE(len).compute(np.ones((9, 4, 2)), 0)


def test_masked_predictions_are_missing():
    with pytest.raises(ValueError, match=f"masked.* {(X['a'] > 2).sum()} of 500 rows"):
        ALE(lambda Z: np.ma.masked_greater(Z["a"].to_numpy(), 2)).compute(X, "a")


def test_plot_warns_of_a_grid_that_is_too_coarse():
    X = pd.DataFrame({"time": pd.date_range("2024-01-01", periods=8760, freq="h")})
    with pytest.warns(UserWarning, match="too coarse for 'time'"):
        ALE(lambda X: np.sin(X["time"].dt.hour * np.pi / 12)).plot(X, "time")
    ALE(lambda X: np.sin(X["time"].dt.day_of_year / 58)).plot(X, "time")


def test_auto_takes_more_bins_where_rows_stray_alike(rng):
    X = rng.uniform(0, 1, size=(4000, 1))
    ale = ALE(lambda X: np.sin(110 * X[:, 0]))
    curve = ale.compute(X, 0)
    assert len(curve.grid) > 200
    assert curve.importance == pytest.approx(0.5**0.5, rel=0.05)
    ale.plot(X, 0)  # with no warning
    with pytest.warns(UserWarning, match="too coarse"):
        ale.plot(X, 0, grid_resolution=15)
    with pytest.warns(UserWarning, match="too coarse"):
        ALE(lambda X: np.sin(5000 * X[:, 0])).plot(X, 0)


def test_the_noise_of_a_forest_is_no_coarse_grid(rng):
    X, noise = rng.normal(size=(1500, 3)), rng.normal(size=1500)
    forest = RandomForestRegressor(10, random_state=0).fit(X, noise)
    assert len(ALE(forest).compute(X, 1).grid) < 40
    ALE(forest).plot(X, 1)  # with no warning
