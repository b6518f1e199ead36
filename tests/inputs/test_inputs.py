"""Data as people really have it."""

import datetime
import pickle
from dataclasses import FrozenInstanceError
from decimal import Decimal

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import WHOLE, Spy, as_pandas, correlated, numbers, product
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from hidimstat_ale import ALE

N = 60
COLUMNS = {
    "int64": np.arange(N) + 2**60,
    "uint8": (np.arange(N) * 4).astype("uint8"),
    "int8": np.linspace(-127, 127, N).astype("int8"),
    "nullable": pd.array([None, *range(N - 1)], dtype="Int64"),
    "float32": np.linspace(0, 1, N, dtype="float32"),
    "boolean": pd.array([True, False, None] * 20, dtype="boolean"),
    "date": pd.date_range("2020-01-01", periods=N, freq="D"),
    "zoned": pd.date_range("2020-03-01", periods=N, freq="D", tz="Europe/Paris"),
    "duration": pd.to_timedelta(np.arange(N), unit="h"),
    "text": pd.array(["a", "b", "c", None] * 15, dtype="string"),
    "object": pd.Series(["a", "b", None] * 20, dtype=object),
    "category": pd.Categorical(["a", "c"] * 30, categories=["c", "unused", "a"]),
    "ordered": pd.Categorical(["hi", "lo"] * 30, categories=["lo", "no", "hi"], ordered=True),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_model_sees_the_users_container_dtypes_and_values(make_frame, name):
    X = make_frame(pd.DataFrame(COLUMNS))
    spy = Spy(lambda X: np.zeros(X.shape[0]))
    ALE(spy, tied="ignore").compute(X, name, pdp=True)
    ALE(spy, tied="ignore").compute(X, [name, "float32" if name != "float32" else "text"])
    given = nw.from_native(X)
    for batch in spy.batches:
        assert type(batch) is type(X)
        if isinstance(X, pd.DataFrame):
            assert batch.dtypes.tolist() == X.dtypes.tolist()
            assert batch["category"].cat.categories.tolist() == ["c", "unused", "a"]
        else:
            assert batch.schema == X.schema
        for column in (name, "int64"):
            seen = nw.from_native(batch)[column].drop_nulls()
            assert set(seen.to_list()) <= set(given[column].drop_nulls().to_list())


@pytest.mark.parametrize("name", ["int64", "uint8", "int8"])
def test_integers_do_not_overflow(name):
    X = pd.DataFrame(COLUMNS)
    start = int(X[name].min())
    ale = ALE(lambda X: [int(value) - start for value in X[name]], tied="ignore")
    curve = ale.compute(X, name, grid_resolution=1, **WHOLE)
    exact = np.array([int(value) - start for value in X[name]])
    assert_allclose(curve.values[:, 0], exact[[0, -1]] - exact.mean())
    assert_allclose(curve.importance, exact.std())


@pytest.mark.parametrize("name", ["date", "zoned", "duration"])
@pytest.mark.parametrize("own_edges", [False, True])
def test_dates_and_durations(make_frame, name, own_edges):
    frame = pd.DataFrame({name: COLUMNS[name]})
    start = frame[name][0]
    frame.loc[3, name] = None

    def hours(times):
        return ((pd.Series(times) - start) / pd.Timedelta(hours=1)).fillna(-5).to_numpy()

    edges = [str(frame[name][at]) for at in (0, 10, 59)] if own_edges else None
    curve = ALE(lambda X: hours(as_pandas(X)[name]), tied="ignore").compute(
        make_frame(frame), name, grid_points=edges
    )
    mean = hours(frame[name].dropna()).mean()
    assert curve.kind == "continuous"
    assert_allclose(curve.values[:, 0], hours(curve.grid) - mean, atol=1e-9)
    assert_allclose(curve.missing_effect, -5 - mean)
    if own_edges:
        assert pd.Series(curve.grid).tolist() == frame[name][[0, 10, 59]].tolist()


@pytest.mark.parametrize(
    ("make", "read"),
    [
        (int, int),
        (float, float),
        (Decimal, int),
        (lambda at: datetime.date(2020, 1, 1) + datetime.timedelta(at), datetime.date.toordinal),
    ],
)
def test_numbers_and_dates_held_as_objects(make, read):
    X = pd.DataFrame({"x": pd.Series([make(at) for at in range(41)], dtype=object)})
    spy = Spy(lambda X: [read(value) for value in X["x"]])
    curve = ALE(spy).compute(X, "x", grid_resolution=4, **WHOLE)
    assert_allclose(curve.values[:, 0], [-20, -10, 0, 10, 20], atol=1e-9)
    assert {type(value) for batch in spy.batches for value in batch["x"]} == {type(make(0))}


@pytest.mark.parametrize("gap", [np.nan, None, pd.NA])
def test_missing_values_have_an_effect_of_their_own(rng, gap):
    x = rng.normal(size=100)
    X = pd.DataFrame({"x": [gap] * 10 + list(x[10:]), "other": [1.0, np.nan] * 50}, dtype=object)
    ale = ALE(lambda X: pd.to_numeric(X["x"]).fillna(4) * 2 + X["other"].isna())
    curve = ale.compute(X, "x")
    assert curve.n_missing == 10
    assert_allclose(curve.values[:, 0], 2 * (curve.grid - x[10:].mean()))
    assert_allclose(curve.missing_effect, 2 * (4 - x[10:].mean()))
    assert_allclose(curve.importance, 2 * np.r_[[4] * 10, x[10:]].std())
    assert ale.compute(X[10:], "x").missing_effect is None


def test_polars_nan_and_null_are_both_missing():
    X = pl.DataFrame({"x": [None, float("nan"), *map(float, range(20))]})
    assert ALE(lambda X: X["x"].fill_nan(0).fill_null(0)).compute(X, "x").n_missing == 2


def test_missing_level_is_compared_with_the_commonest(make_frame):
    X = pd.DataFrame({"x": ["a", "b", "b", None], "w": [1.0, 1.0, 1.0, 5.0]})
    ale = ALE(lambda X: as_pandas(X)["x"].map({"a": 0, "b": 3}).fillna(4) * numbers(X, "w"))
    curve = ale.compute(make_frame(X), "x")
    assert_allclose(curve.values[:, 0], [-2, 1])
    assert_allclose(curve.missing_effect, 5 * (4 - 3) + 1)


def test_surface_leaves_out_incomplete_rows(rng):
    X = rng.normal(size=(400, 2))
    holed = np.vstack([X, [[np.nan, 9], [9, np.nan]]])
    ale = ALE(lambda X: np.nan_to_num(product(X)))
    assert_allclose(ale.compute(holed, (0, 1)).values, ale.compute(X, (0, 1)).values)


@pytest.mark.parametrize("index", [np.arange(N)[::-1], [f"r{at}" for at in range(N)], [7] * N])
def test_index_does_not_matter(rng, index):
    X = pd.DataFrame({"a": rng.normal(size=N), "b": rng.choice(["u", "v", "w"], N)})
    ale = ALE(lambda X: pd.concat([X["a"], X["b"] == "u"], axis=1).prod(axis=1).astype(float))
    for features in ("a", "b", ["a", "b"]):
        assert_array_equal(
            ale.compute(X.set_axis(index), features).values, ale.compute(X, features).values
        )


def test_read_only_and_memory_mapped_arrays(rng, tmp_path):
    X = rng.normal(size=(N, 2))
    np.save(tmp_path / "X.npy", np.asfortranarray(X))
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    assert_array_equal(ALE(product).compute(mapped, 0).values, ALE(product).compute(X, 0).values)


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_sparse_stays_sparse(kind):
    X = kind(sparse.random(200, 5, density=0.3, random_state=0, dtype="float32"))
    spy = Spy(lambda X: X @ np.arange(5.0))
    curve = ALE(spy).compute(X, 3)
    assert {(type(batch), batch.dtype) for batch in spy.batches} == {(kind, X.dtype)}
    assert_allclose(curve.values[:, 0], 3 * (curve.grid - X.toarray()[:, 3].mean()), atol=1e-6)


def test_nested_list_keeps_numbers_beside_strings():
    X = [[at, "ab"[at % 2]] for at in range(20)]
    curve = ALE(lambda X: X[:, 0] * 2 + (X[:, 1] == "b")).compute(X, 0)
    assert_allclose(curve.values[:, 0], 2 * (curve.grid - 9.5))


@pytest.mark.parametrize("as_frame", [False, True])
@pytest.mark.parametrize("fails", [False, True])
def test_model_that_writes_into_its_input(rng, as_frame, fails):
    original = rng.normal(size=(N, 2))
    X = pd.DataFrame(original.copy(), columns=["a", "b"]) if as_frame else original.copy()

    def vandal(X):
        cells = X.iloc if as_frame else X
        cells[:, 0] *= 3
        cells[:, 1] = 0
        if fails:
            raise RuntimeError("broken")
        return cells[:, 0]

    if fails:
        with pytest.raises(RuntimeError, match="broken"):
            ALE(vandal).compute(X, 0)
    else:
        curve = ALE(vandal).compute(X, 0)
        assert_allclose(curve.values[:, 0], 3 * (curve.grid - original[:, 0].mean()))
    assert_array_equal(X, original)


@pytest.mark.parametrize("names", [list, tuple, np.array, pd.Index])
@pytest.mark.parametrize("key", ["d", ["d"], [3], -1, np.int64(3), np.array([3])])
def test_ways_to_name_a_feature(rng, names, key):
    ale = ALE(lambda X: X[:, 3], feature_names=names(list("abcd")))
    curve = ale.compute(rng.normal(size=(N, 4)), key)
    assert curve.feature == "d"
    assert curve.importance > 0.5


def test_integer_column_labels(rng):
    X = pd.DataFrame(rng.normal(size=(N, 3)), columns=[0, 2, 1])
    ale = ALE(lambda X: X[2])
    assert ale.compute(X, 0).feature == "0"
    assert_allclose(ale.compute(X, "2").importance, X[2].std(ddof=0))
    with pytest.raises(ValueError, match="ambiguous"):
        ale.compute(X, 2)


@pytest.mark.parametrize("rho", [0.95, 1.0])
def test_correlated_pair_has_masked_cells(rng, rho):
    surface = ALE(product, tied="ignore").compute(correlated(rng, 2000, rho), (0, 1))
    assert np.isfinite(surface.values).all()
    assert surface.empty[0, -1]
    assert not surface.empty.diagonal().any()
    assert surface.counts[~surface.empty].mean() >= 10


def test_subsample_is_seeded(rng):
    X, spy = rng.normal(size=(1000, 2)), Spy(product)
    curve = ALE(spy).compute(X, 0, subsample=100, **WHOLE)
    assert curve.counts.sum() == 100
    assert spy.rows <= 300
    assert_array_equal(ALE(product).compute(X, 0, subsample=100, **WHOLE).values, curve.values)


def test_results_are_plain_frozen_data(rng):
    X = rng.normal(size=(5000, 2))
    curve, surface = (ALE(lambda X: X**2).compute(X, features) for features in (0, (0, 1)))
    for effect in (curve, surface):
        saved = pickle.dumps(effect)
        assert len(saved) < X.nbytes / 4
        assert len(repr(effect)) < 80
        pd.testing.assert_frame_equal(pickle.loads(saved).to_frame(), effect.to_frame())
        with pytest.raises(FrozenInstanceError):
            effect.values = None
        with pytest.raises(ValueError, match="read-only"):
            effect.values[0] = 0
    row = curve.to_frame().iloc[5]
    assert (row["value"], row["output"], row["effect"]) == (curve.grid[2], 1, curve.values[2, 1])
    assert row["count"] == curve.counts[1]
    assert len(surface.to_frame()) == surface.values.size


def test_dates_among_datetimes_keep_the_times():
    start = datetime.datetime(2020, 1, 1)
    times = [start.date(), *(start + datetime.timedelta(hours=at) for at in range(1, 41))]
    ale = ALE(lambda X: (pd.to_datetime(X["x"]) - start) / pd.Timedelta(hours=1))
    curve = ale.compute(pd.DataFrame({"x": times}), "x", grid_resolution=4, **WHOLE)
    assert_allclose(curve.values[:, 0], [-20, -10, 0, 10, 20], atol=1e-9)


@pytest.mark.parametrize("container", [pd.DataFrame, np.asarray])
@pytest.mark.parametrize("start", [datetime.date(2020, 1, 1), datetime.datetime(2020, 1, 1)])
def test_own_edges_have_the_type_of_the_objects(container, start):
    days = np.array([[start + datetime.timedelta(at)] for at in range(41)])
    spy = Spy(lambda X: [(day - start).days for day in np.asarray(X)[:, 0]])
    edges = ["2020-01-01", "2020-01-11", "2020-02-10"]
    curve = ALE(spy).compute(container(days, dtype=object), 0, grid_points=edges)
    assert_allclose(curve.values[:, 0], [-20, -10, 20], atol=1e-9)


@pytest.mark.parametrize("kind", [datetime.date, datetime.datetime])
@pytest.mark.parametrize("far", [(9999, 12, 31), (1, 1, 1)])
def test_dates_that_stand_for_never(kind, far):
    days = [kind(2020, 1, 1) + datetime.timedelta(at) for at in range(50)] + [kind(*far)] * 10
    ale = ALE(lambda X: [day.toordinal() for day in X["x"]])
    explanation = ale.explain(pd.DataFrame({"x": days}, dtype=object))
    assert_allclose(explanation["x"].importance, np.std([day.toordinal() for day in days]))
    assert "<svg" in explanation.to_html()


def arrow_backed(frame):
    return pa.table(frame).to_pandas(types_mapper=pd.ArrowDtype)


@pytest.mark.parametrize("convert", [pa.table, arrow_backed])
@pytest.mark.parametrize(
    "column",
    [
        pd.Categorical(["u", "v", "w", None] * 15),
        pd.cut(np.arange(N), [0, 20, 40, 60]),
        pd.cut(np.arange(N), 3, labels=["low", "middle", "high"]),
        pd.period_range("2020", periods=3, freq="M").repeat(20),
    ],
)
def test_arrow_categories_are_read_like_pandas(convert, column):
    X = pd.DataFrame({"x": column, "code": pd.factorize(column)[0]})
    ale = ALE(lambda X: np.asarray(X["code"], dtype=float), tied="ignore")
    curve, expected = ale.compute(convert(X), "x"), ale.compute(X, "x")
    assert curve.grid.tolist() == expected.grid.tolist()
    assert_array_equal(curve.counts, expected.counts)


@pytest.mark.parametrize("convert", [lambda table: table, arrow_backed])
def test_arrow_string_views(convert):
    X = convert(pa.table({"x": pa.array(["a", "bbb"] * 30, pa.string_view())}))
    curve = ALE(lambda X: as_pandas(X)["x"].str.len()).compute(X, "x")
    assert_allclose(curve.values[:, 0], [-1, 1])


def test_polars_wide_integers_and_unreadable_columns():
    X = pl.DataFrame({"x": pl.Series(range(41), dtype=pl.Int128), "list": [[1, 2]] * 41})
    explanation = ALE(lambda X: X["x"].cast(pl.Float64)).explain(X)
    assert_allclose(explanation["x"].values[:, 0], explanation["x"].grid - 20, atol=1e-9)
    assert "nested" in explanation.skipped["list"]


def test_postcodes_are_skipped_for_their_number(rng):
    X = pd.DataFrame({"a": rng.normal(size=30_000), "code": rng.integers(3000, size=30_000)})
    skipped = ALE(lambda X: X["a"]).explain(X.astype({"code": str}), confidence_level=0).skipped
    assert "levels, over the limit of 1,000" in skipped["code"]
