"""The same data in another form give the same numbers and findings, on random mixed tables.

Bands are left out, since their random draws go by position, like those of another seed.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pytest
from helpers import FRAMES, as_pandas
from numpy.testing import assert_allclose
from sklearn.ensemble import HistGradientBoostingRegressor

from hidimstat_ale import ALE

SEEDS = range(4)
LEVELS = {"x": 0.0, "y": 1.0, "z": -0.7, "w": 0.4}


def random_table(rng, n_rows=600):
    """Its numbers are multiples of 1 / 1024, which single precision and offsets keep."""
    a, b, holed, idle = np.round(rng.normal(size=(4, n_rows)) * 1024) / 1024
    X = pd.DataFrame({"a": a, "b": b + a / 2, "holed": holed, "idle": idle})
    X["few"] = rng.choice(3, n_rows, p=[0.5, 0.3, 0.2]).astype(float)
    X["city"] = rng.choice(list(LEVELS), n_rows, p=[0.4, 0.3, 0.2, 0.1])
    X.loc[rng.random(n_rows) < 0.1, "holed"] = np.nan
    return X


def random_model(rng):
    """Give a sum of main effects and products of two, with a mean of about 0."""
    sizes = rng.uniform(0.3, 1, 7) * rng.choice([-1, 1], 7)

    def model(X):
        a, b, few = (X[name].astype(float) for name in ("a", "b", "few"))
        holed, city = X["holed"].astype(float).fillna(2), X["city"].map(LEVELS).astype(float)
        terms = [a, np.tanh(b), holed, few, city, 2 * a * (few > 0), np.tanh(b) * city]
        return np.column_stack(terms) @ sizes

    return model


@dataclass(frozen=True)
class Case:
    X: Any
    model: Any
    options: dict
    names: dict = field(default_factory=dict)  # from the changed ones back
    unit: float = 1.0  # of the output
    is_worded_alike: bool = True

    def explain(self):
        return ALE(self.model).explain(self.X, confidence_level=0, **self.options)


def reordered_rows(case, rng):
    return replace(case, X=case.X.sample(frac=1, random_state=rng))


def reordered_columns(case, rng):
    return replace(case, X=case.X[rng.permutation(case.X.columns)])


def renamed(case, rng):
    back = {f"column {9 - at}": name for at, name in enumerate(case.X)}
    return replace(
        case,
        X=case.X.set_axis(list(back), axis=1),
        model=lambda X: case.model(X.rename(columns=back)),
        names=back,
        is_worded_alike=False,
    )


def feature_in_other_units(case, rng):
    return replace(
        case,
        X=case.X.assign(a=1000 * case.X["a"] + 1e6),
        model=lambda X: case.model(X.assign(a=(X["a"] - 1e6) / 1000)),
        is_worded_alike=False,
    )


def output_in_other_units(case, rng):
    if case.options["link"]:
        return replace(case, model=lambda X: 1e3 * case.model(X))
    return replace(case, model=lambda X: 1e3 * case.model(X) + 1e7, unit=1e3, is_worded_alike=False)


def single_precision(case, rng):
    X = case.X.astype(dict.fromkeys(["a", "b", "holed", "idle", "few"], "float32"))
    return replace(case, X=X)


def in_container(name):
    def change(case, rng):
        return replace(case, X=FRAMES[name](case.X), model=lambda X: case.model(as_pandas(X)))

    return pytest.param(change, id=name)


def in_small_batches_on_threads(case, rng):
    return replace(case, options=case.options | {"batch_size": 400, "n_jobs": 2})


def on_dask(case, rng):
    dd = pytest.importorskip("dask.dataframe")
    return replace(case, X=dd.from_pandas(case.X, npartitions=3))


def random_case(seed):
    rng = np.random.default_rng(seed)
    linear, link = random_model(rng), "log" if seed % 2 else None
    options = {"link": link, "pdp": seed % 3 == 0, "grid_resolution": ["auto", 5][seed // 2 % 2]}
    model = (lambda X: np.exp(linear(X))) if link else linear
    return Case(random_table(rng), model, options)


@pytest.fixture(scope="module", params=SEEDS)
def original(request):
    case = random_case(request.param)
    return case, case.explain()


def assert_same(case, found, expected):
    def own(name):
        return case.names.get(name, name)

    assert [own(name) for name in found] == list(expected)
    for name in found:
        curve, original = found[name], expected[own(name)]
        for part in ("values", "missing_effect", "pdp", "importance"):
            if getattr(original, part) is not None:
                actual = getattr(curve, part) / case.unit
                assert_allclose(actual, getattr(original, part), atol=1e-6)
        assert_allclose(curve.counts, original.counts)
    assert_allclose(found.r2_pairs, expected.r2_pairs, atol=1e-6)
    strengths = [each.interactions()["strength"] for each in (found, expected)]
    assert_allclose(strengths[0] / case.unit, strengths[1], atol=1e-6)
    for column in ("shape", "n_regions"):
        assert found.summary()[column].tolist() == expected.summary()[column].tolist()

    def listed(findings, rename):
        about = [sorted(map(rename, features)) for features in findings["features"]]
        return list(zip(findings["kind"], about, strict=True))

    assert listed(found.findings(), own) == listed(expected.findings(), str)
    if case.is_worded_alike:
        assert sentences(found) == sentences(expected)


def sentences(review):
    """A pair is named in the order of its columns, so there only the words count."""
    findings = review.findings()
    return [
        sorted(message.split()) if kind == "interaction" else message
        for kind, message in zip(findings["kind"], findings["message"], strict=True)
    ]


@pytest.mark.parametrize(
    "change",
    [
        reordered_rows,
        reordered_columns,
        renamed,
        feature_in_other_units,
        output_in_other_units,
        single_precision,
        in_container("polars"),
        in_container("pyarrow"),
        in_small_batches_on_threads,
        on_dask,
    ],
)
def test_another_form_changes_nothing(original, change, rng):
    case, expected = original
    changed = change(case, rng)
    assert_same(changed, changed.explain(), expected)


@pytest.mark.parametrize("seed", SEEDS)
def test_whole_weights_are_repeated_rows(seed, rng):
    case = random_case(seed)
    counts = rng.integers(4, size=len(case.X))
    weighted = replace(
        case, options=case.options | {"sample_weight": counts, "weight_type": "frequency"}
    )
    repeated = replace(case, X=case.X.loc[case.X.index.repeat(counts)])
    assert_same(case, weighted.explain(), repeated.explain())


@pytest.mark.parametrize("seed", SEEDS[:2])
def test_the_engine_changes_nothing(seed):
    pytest.importorskip("treelite")
    case = random_case(seed)
    X = case.X.astype({"city": "category"})
    loss = "poisson" if case.options["link"] else "squared_error"
    model = HistGradientBoostingRegressor(loss=loss, max_iter=15).fit(X, case.model(X))
    by_trees, by_calls = (
        Case(X, model, case.options | {"engine": engine}) for engine in ("trees", "predict")
    )
    assert_same(case, by_trees.explain(), by_calls.explain())
