"""What the releases promised: their signatures, and their results on a few mixed cases.

Each file of ``RELEASES`` holds what ``record`` returned at its commit. Only the cases that rest on
no random draw and no wording are listed here, and only those are compared.
"""

import inspect
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import hidimstat_ale
from hidimstat_ale import ALE, compare
from hidimstat_ale.compat import alibi

CURVE_PARTS = ("values", "counts", "importance", "mean_prediction")
CURVE_PARTS += ("n_missing", "missing_effect", "pdp")
SURFACE_PARTS = ("values", "counts", "strength", "mean_prediction")


def table(n_rows):
    """Build mixed columns from arithmetic alone, which no release of NumPy can change."""
    row = np.arange(n_rows)
    first, second, third, fourth = (row * np.sqrt([[2], [3], [5], [7]])) % 1
    return pd.DataFrame(
        {
            "a": 4 * first - 2,
            "b": np.exp(2 * second) + first,
            "city": np.array(["x", "y", "z", "w"])[(3 * third + first).astype(int)],
            "few": (3 * fourth).astype(int),
            "holed": np.where(row % 9 == 0, np.nan, third + second),
        }
    )


def tangled(X):
    city = X["city"].map({"x": 1, "y": -2, "z": 0.5, "w": 3})
    return np.sin(X["a"] * X["b"]) + city * X["a"] + X["few"] * X["holed"].fillna(3)


def two_outputs(X):
    return np.column_stack([tangled(X), X["a"] * X["few"] * X["b"]])


def chain(X, sample_weight=None, **_):
    """The releases joined levels without an order in this chain, which one can still ask for."""
    options = {"centering": "midpoint", "sample_weight": sample_weight}
    return {"city": ALE(tangled, tied="ignore").compute(X, "city", **options).grid}


def curve(feature, n_rows=400, model=tangled, **options):
    X = table(n_rows)
    if "city" in feature:
        options["grid_points"] = chain(X, **options)
    return ALE(model).compute(X, feature, **options)


def classifier():
    X = table(300)
    classes = pd.qcut(tangled(X), 3, labels=False)
    model = LogisticRegression().fit(X[["a", "b"]], classes)
    model.coef_ = np.array([[1, -0.2], [0, 0.1], [-0.5, 0.3]])  # whatever the solver finds
    model.intercept_ = np.zeros(3)
    return ALE(model).compute(X, "a", method="predict_proba", random_state=7)


def review():
    options = {"interactions": [("a", "b"), ("few", "holed")], "grid_resolution": 3}
    return ALE(two_outputs).explain(
        table(400), percentiles=(0, 100), pdp=True, grid_points=chain(table(400)), **options
    )


WHOLE_WEIGHTS = np.arange(400) % 4
CASES = {
    "continuous": lambda: curve("a", pdp=True),
    "long": lambda: curve("b", 40_000, grid_resolution=8),
    "nominal": lambda: curve("city", pdp=True),
    "missing": lambda: curve("holed", model=two_outputs, band="simultaneous"),
    "groups": lambda: curve("a", by="city", grid_resolution=8),
    "levels by group": lambda: curve("city", by="few", centering="midpoint"),
    "whole weights": lambda: curve(
        "b", sample_weight=WHOLE_WEIGHTS, weight_type="frequency", min_bin_points=60
    ),
    "own edges": lambda: curve("a", grid_points=[-1, 0.25, 1], centering="midpoint"),
    "classifier": classifier,
    "surface": lambda: curve(("a", "holed"), grid_resolution=4, percentiles=(0, 100)),
    "surface of levels": lambda: curve(("city", "few"), model=two_outputs),
    "surface with gaps": lambda: curve(("a", "city"), centering="midpoint"),
    "review": review,
}


def columns(frame):
    """Flatten a frame into named lists: of numbers, or else of text."""
    found = {"columns": list(frame.columns)}
    for name, column in frame.items():
        is_numeric = column.dtype.kind in "if"
        found[name] = [
            None if pd.isna(value) is True else value if is_numeric else str(value)
            for value in column
        ]
    return found


def positive(X):
    return np.exp(tangled(X) / 10)


def probability(X):
    return 1 / (1 + np.exp(-tangled(X) / 5))


def target(X, model=tangled):
    """The model's response, with noise and with a trend in ``b`` that the model misses."""
    return model(X) + (np.arange(len(X)) * np.sqrt(11)) % 1 + X["b"] / 4


def observed(feature, model=tangled, **options):
    y = target(table(400), model)
    return columns(curve(feature, model=model, observed=True, y=y, **options).observed)


def switched(X):
    return np.where(X["city"].isin(["x", "z"]), 3, -1) * X["a"] + (X["b"] > 4) * X["few"] * 4


def automatic_pairs():
    """The one interaction is between features too weak to be among the leading six."""
    X = (np.arange(600)[:, None] * np.sqrt([2, 3, 5, 7, 11, 13, 17, 19, 23])) % 1 - 0.5

    def model(X):
        return X[:, :7] @ np.arange(9, 2, -1) + 4 * X[:, 7] * X[:, 8]

    found = ALE(model).explain(X, grid_resolution=4, confidence_level=0, regions=False)
    pairs = found.interactions()  # all but the first are rounding error, in any order
    names = sorted(" ".join(sorted(pair)) for pair in pairs[["feature_1", "feature_2"]].to_numpy())
    return {"pairs": names, "strongest": pairs["strength"].iloc[0]}


@cache
def whole_model():
    X = table(600).assign(same=1)
    options = {"grid_resolution": 5, "pdp": True, "observed": True, "y": target(X)}
    return ALE(tangled).explain(X, grid_points=chain(X), **options)


@cache
def comparison():
    X = table(400)
    later = X[X["city"] != "w"].assign(b=X["b"] + 0.5, extra=X["a"] ** 2)
    options = {"grid_resolution": 5, "interactions": None, "confidence_level": 0}
    old = ALE(tangled).explain(X, grid_points=chain(X), **options)
    new = ALE(switched, tied="ignore").explain(later, grid_points=chain(later), **options)
    return compare({"old": old, "new": new})


def partitioned(**options):
    dask, frames = pytest.importorskip("dask"), pytest.importorskip("dask.dataframe")
    with dask.config.set({"scheduler": "synchronous", "dataframe.convert-string": False}):
        X = frames.from_pandas(table(400), npartitions=3)
        return ALE(tangled).compute(X, "a", grid_resolution=5, random_state=7, **options)


CLUSTERS = np.arange(400) // 8
SMALL = {"grid_resolution": 5}
SECOND_CASES = {
    "log link": lambda: curve("a", model=positive, link="log", pdp=True, **SMALL),
    "logit link": lambda: curve("city", model=probability, link="logit"),
    "reference value": lambda: curve("holed", reference=1.1, **SMALL),
    "reference level": lambda: curve("city", reference="z", by="few"),
    "clusters": lambda: curve("a", clusters=CLUSTERS, **SMALL),
    "relative whole weights": lambda: curve(
        "b", sample_weight=WHOLE_WEIGHTS, weight_type="relative", **SMALL
    ),
    "observed bins": lambda: observed("holed"),
    "observed levels": lambda: observed("city", sample_weight=WHOLE_WEIGHTS + 0.3),
    "observed clusters": lambda: observed("few", clusters=CLUSTERS),
    "observed with a link": lambda: observed("few", positive, link="log"),
    "automatic pairs": automatic_pairs,
    "summary": lambda: columns(whole_model().summary()[["feature", "importance"]]),
    "differences": lambda: columns(comparison().differences()),
    "unmatched": lambda: columns(comparison().unmatched()),
    "dask": lambda: partitioned(confidence_level=0),
}


def folds(feature, **options):
    """The bands of folds rest on no draw."""
    X = table(200).fillna(1)
    inputs, y = X[["a", "b", "few"]], tangled(X)
    splits = list(KFold(5).split(X))
    learner = make_pipeline(PolynomialFeatures(2), LinearRegression())
    models = [clone(learner).fit(inputs.iloc[train], y.iloc[train]) for train, _ in splits]
    effect = ALE.from_folds(models, splits).compute(X, feature, grid_resolution=3, **options)
    return {name: getattr(effect, name).tolist() for name in ("values", "lower", "upper")}


THIRD_CASES = {
    "folds": lambda: folds("a"),
    "folds of levels": lambda: folds("few", reference=1),
    "folds of a surface": lambda: folds(("a", "b")),
}
RELEASES = {
    "released.json": CASES,  # commit 6377262
    "released_3f431c5.json": SECOND_CASES,
    "released_c9b2cde.json": THIRD_CASES,
}


def numbers(result):
    """Flatten a result into named lists."""
    if isinstance(result, dict):
        return result
    if isinstance(result, hidimstat_ale.Explanation):
        frames = {"importance": result.importance(), "interactions": result.interactions()}
        found = {"r2_main": result.r2_main.tolist(), "r2_pairs": result.r2_pairs.tolist()}
        found["columns"] = list(result.to_frame().columns)
        for name, frame in frames.items():
            found[f"{name} columns"] = list(frame.columns)
            found |= {f"{name} {column}": frame[column].tolist() for column in frame}
        return found
    is_curve = isinstance(result, hidimstat_ale.Curve)
    parts = {name: getattr(result, name) for name in (CURVE_PARTS if is_curve else SURFACE_PARTS)}
    found = {name: np.asarray(part).tolist() for name, part in parts.items() if part is not None}
    found["columns"] = list(result.to_frame().columns)
    for at, grid in enumerate([result.grid] if is_curve else result.grids):
        found[f"grid {at}"] = grid.tolist()
    for key, group in ((result.groups if is_curve else None) or {}).items():
        found |= {f"group {key} {name}": part for name, part in numbers(group).items()}
    return found


def signatures():
    """Map each public function and method to its parameters: name, kind and default."""
    found = {}
    for module in (hidimstat_ale, alibi):
        for name in module.__all__:
            owner = getattr(module, name)
            is_built_by_users = name not in ("Curve", "Surface")
            members = {"": owner} if is_built_by_users else {}
            if inspect.isclass(owner):
                members |= {f".{key}": getattr(owner, key) for key in dir(owner) if key[0] != "_"}
            for key, member in members.items():
                if callable(member):
                    parameters = inspect.signature(member).parameters.values()
                    listed = [[p.name, p.kind.name, repr(p.default)] for p in parameters]
                    found[f"{module.__name__}.{name}{key}"] = listed
    return found


def record(cases):
    results = {name: numbers(case()) for name, case in cases.items()}
    return {"signatures": signatures(), "results": results}
