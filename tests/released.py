"""What the first release promised: its signatures, and its results on a few mixed cases.

``data/released.json`` is what ``record()`` returned at commit 6377262.
"""

import inspect

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression, LogisticRegression

import hidimstat_ale
from hidimstat_ale import ALE
from hidimstat_ale.compat import alibi

CURVE_PARTS = ("values", "lower", "upper", "counts", "importance", "mean_prediction")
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


def curve(feature, n_rows=400, model=tangled, **options):
    return ALE(model).compute(table(n_rows), feature, random_state=7, **options)


def classifier():
    X = table(300)
    classes = pd.qcut(tangled(X), 3, labels=False)
    model = LogisticRegression().fit(X[["a", "b"]], classes)
    model.coef_ = np.array([[1, -0.2], [0, 0.1], [-0.5, 0.3]])  # whatever the solver finds
    model.intercept_ = np.zeros(3)
    return ALE(model).compute(X, "a", method="predict_proba", random_state=7)


def refit(**options):
    X = table(40)
    model = LinearRegression().fit(X[["a", "b"]], tangled(X))
    return ALE(model).compute(X, "a", uncertainty="refit", y=tangled(X), random_state=7, **options)


def review():
    options = {"interactions": [("a", "b"), ("few", "holed")], "grid_resolution": 3}
    return ALE(two_outputs).explain(
        table(400), percentiles=(0, 100), pdp=True, random_state=7, **options
    )


WHOLE_WEIGHTS = np.arange(400) % 4
CASES = {
    "continuous": lambda: curve("a", pdp=True),
    "long": lambda: curve("b", 40_000, grid_resolution=8),
    "nominal": lambda: curve("city", pdp=True),
    "missing": lambda: curve("holed", model=two_outputs, band="simultaneous"),
    "groups": lambda: curve("a", by="city", grid_resolution=8),
    "levels by group": lambda: curve("city", by="few", centering="midpoint"),
    "whole weights": lambda: curve("b", sample_weight=WHOLE_WEIGHTS, min_bin_points=60),
    "relative weights": lambda: curve("holed", sample_weight=WHOLE_WEIGHTS + 0.3, subsample=250),
    "own edges": lambda: curve("a", grid_points=[-1, 0.25, 1], centering="midpoint"),
    "classifier": classifier,
    "refit": refit,
    "weighted refit": lambda: refit(sample_weight=WHOLE_WEIGHTS[:40], by="few"),
    "surface": lambda: curve(("a", "holed"), grid_resolution=4, percentiles=(0, 100)),
    "surface of levels": lambda: curve(("city", "few"), model=two_outputs),
    "surface with gaps": lambda: curve(("a", "city"), centering="midpoint"),
    "review": review,
}


def numbers(result):
    """Flatten a result into named lists."""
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


def record():
    results = {name: numbers(case()) for name, case in CASES.items()}
    return {"signatures": signatures(), "results": results}
