"""What a model gets from a pandas frame: its own copy, with the user's dtypes."""

import numpy as np
import pandas as pd
import pytest

from hidimstat_ale import ALE
from hidimstat_ale._data import tables

rng = np.random.default_rng(0)


@pytest.fixture(params=["small", "large", "small and wide", "large and wide"])
def size(request, monkeypatch):
    if "large" in request.param:
        monkeypatch.setattr(tables, "_MOST_COPIED_ENTRIES", 0)
    if "wide" in request.param:
        monkeypatch.setattr(tables, "MANY_COLUMNS", 1)


def mixed_frame():
    codes = np.arange(6) % 3
    columns = {
        "float": codes / 2,
        "text": pd.Series(list("abcabc")),
        "single": codes.astype("float32"),
        "small": codes.astype("int8"),
        "objects": pd.Series(list("xyzxyz"), dtype=object),
        "flag": codes > 0,
        "nullable": pd.array([1, None, 2, 3, None, 4], dtype="Int64"),
        "grade": pd.Categorical.from_codes(codes, ["low", "mid", "high", "unseen"], ordered=True),
        "time": pd.date_range("2020", periods=6, tz="Europe/Paris"),
        "other float": codes * 1.5,
    }
    fragments = {name: pd.Series(values) for name, values in columns.items()}
    return pd.concat(fragments, axis=1).set_axis([5, 5, 3, 2, 9, 0]).rename_axis(columns="name")


def float_frame():
    return mixed_frame()[["float", "other float"]]


@pytest.mark.parametrize("make_frame", [mixed_frame, float_frame])
@pytest.mark.parametrize("rows", [[0, 1, 2, 3, 4, 5], [4, 4, 1]])
def test_a_swap_changes_only_the_entries_of_its_column(size, rows, make_frame):
    X, rows = make_frame(), np.array(rows)
    table = tables.as_table(X)
    for position, name in enumerate(X):
        expected = X.iloc[rows].reset_index(drop=True)
        expected[name] = X[name].iloc[5 - rows].reset_index(drop=True)
        found = table.batch(rows, {position: table.entries(position, 5 - rows)})
        pd.testing.assert_frame_equal(found, expected, check_exact=True)
    pd.testing.assert_frame_equal(X, make_frame())


def test_fractions_widen_a_column_of_integers(size):
    table = tables.as_table(pd.DataFrame({"a": [1, 2], "b": [3, 4]}))
    found = table.batch(np.arange(2), {0: table.entries_from(0, np.array([0.5, 1.5]))})
    pd.testing.assert_frame_equal(found, pd.DataFrame({"a": [0.5, 1.5], "b": [3, 4]}))


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_model_may_write_into_the_memory_of_its_batch(size, order):
    values = rng.normal(size=(50, 3))
    X = pd.DataFrame(values.copy(order), copy=False)

    def in_place(batch):
        own = batch.to_numpy()
        own.flags.writeable = True  # as scikit-learn does under copy=False
        own *= 2
        return own.sum(axis=1)

    curve = ALE(in_place).compute(X, 1)
    expected = ALE(lambda rows: 2 * rows.sum(axis=1)).compute(values, 1)
    np.testing.assert_allclose(curve.values, expected.values, atol=1e-12)
    np.testing.assert_array_equal(X, values)


def test_a_shard_gives_batches_with_the_layout_of_the_whole(size):
    X = pd.DataFrame(rng.normal(size=(20, 8))[:, ::2], copy=False)
    table, rows = tables.as_table(X), np.arange(3, 12)
    shard = table.take(rows)
    for some in np.arange(9), np.arange(4):
        whole, part = table.batch(rows[some], {}), shard.batch(some, {})
        assert whole.to_numpy().strides == part.to_numpy().strides
