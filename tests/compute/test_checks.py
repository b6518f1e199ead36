"""Warnings and notes about models that cannot be explained as they are."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pandas as pd
import pytest
from helpers import Spy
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
        lambda Z: 1000 + Z["a"] + RNG.normal(0, 0.02, len(Z)),
    ],
)
def test_rows_that_depend_on_their_batch(model):
    with pytest.warns(UserWarning, match="another order and batch") as caught:
        ALE(model).explain(X, interactions=None)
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
    assert ALE(spy).compute(data, "a").importance == pytest.approx(X["a"].std(ddof=0))
    assert spy.batches[-1]["city"].nunique() < 25


def test_one_class_of_three_is_never_predicted():
    y = np.where(np.arange(N) % 50 == 0, "rare", np.where(X["a"] > 0, "up", "down"))
    ale = ALE(LogisticRegression().fit(X, y))
    with pytest.warns(UserWarning, match="class 'rare'.*predict_proba"):
        ale.compute(X, "a")
    assert ale.compute(X, "a", target="up").importance > 0.4


def test_model_that_rejects_the_first_batch():
    with pytest.raises(AttributeError) as caught:
        ALE(lambda tensor: tensor.dim()).compute(X, "a")
    assert "pass a function that converts" in " ".join(caught.value.__notes__)
    with pytest.raises(ValueError, match=r"X\.reshape\(-1, 4, 2\)"):
        ALE(len).compute(np.ones((9, 4, 2)), 0)


def test_masked_predictions_are_missing():
    with pytest.raises(ValueError, match=f"masked.* {(X['a'] > 2).sum()} of 500 rows"):
        ALE(lambda Z: np.ma.masked_greater(Z["a"].to_numpy(), 2)).compute(X, "a")


def test_overlapping_threads_leave_the_warning_filters():
    """The first thread to save the filters is also the first to restore them."""
    entered, left = [Event(), Event()], Event()

    def explain(at):
        def model(Z):
            if Z.equals(X):  # on Python 3.11, one thread at a time fills a cached property
                return Z["a"]
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", RuntimeWarning)
                entered[at].set()
                assert (left if at else entered[1]).wait(60)
            return Z["a"]

        assert not at or entered[0].wait(60)
        ALE(model).explain(X, ["a"])
        left.set()

    before = list(warnings.filters)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(explain, range(2)))
    assert warnings.filters == before


def test_plot_warns_of_a_grid_that_is_too_coarse():
    X = pd.DataFrame({"time": pd.date_range("2024-01-01", periods=8760, freq="h")})
    with pytest.warns(UserWarning, match="too coarse for 'time'"):
        ALE(lambda X: np.sin(X["time"].dt.hour * np.pi / 12)).plot(X, "time")
    ALE(lambda X: np.sin(X["time"].dt.day_of_year / 58)).plot(X, "time")


def test_the_jumps_of_labels_are_not_blamed_on_the_grid_alone(rng):
    X = rng.normal(size=(2000, 1))
    model = LogisticRegression().fit(X, X[:, 0] > 0.3)
    with pytest.warns(UserWarning, match='labels jump.* Pass method="predict_proba"'):
        ALE(model).plot(X, 0, grid_resolution=2)
