"""Memory, what Dask asks of a model, and how time grows with rows, features and levels."""

from functools import partial

import dask.array as da
import numpy as np
import pandas as pd
from measure import MEGABYTES, ROWS, cost, medians, peak_megabytes
from sklearn.linear_model import Ridge
from workloads import MODELS, behind_encoder, explain, rows, synthetic

from hidimstat_ale import ALE


def memory(_):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows(5_000_000), 20))
    coded = [17, 18, 19]
    X[:, coded] = rng.integers(0, 20, (len(X), len(coded)))
    y = X[:20_000, 0] * X[:20_000, 1] + (X[:20_000, coded] % 3).sum(axis=1)

    def trees():
        return MODELS["LightGBM"]().set_params(n_estimators=10)

    model = trees().fit(X[:20_000], y)
    pipeline = behind_encoder(trees(), coded).fit(X[:20_000], y)
    for name, estimator, table, engine in [
        ("LightGBM Pipeline", pipeline, X, "trees"),
        (
            'LightGBM with `engine="predict"`, a frame',
            model,
            pd.DataFrame(X, copy=False),
            "predict",
        ),
    ]:
        compute = partial(ALE(estimator).compute, engine=engine, progress=False)
        compute(table[:1000], 0)
        peak = peak_megabytes(partial(compute, table, 0))
        work = f"Memory of a curve with its band, 5,000,000 x 20, {name}"
        yield cost(work, peak, "`X`", X.nbytes / 1e6, at_most=0.5, unit=MEGABYTES)

    wide, y = synthetic(100_000, 200)
    wide = pd.DataFrame(wide).add_prefix("x")
    compute = partial(ALE(Ridge().fit(wide[:1000], y[:1000])).compute, wide, "x0", pdp=True)
    work, size = "Memory of a curve with PDP, a frame of 100,000 x 200", wide.size * 8e-6
    yield cost(work, peak_megabytes(compute), "`X`", size, at_most=0.5, unit=MEGABYTES)


def dask_rows(_):
    def rows_asked(table):
        sizes = []

        def model(X):
            sizes.append(len(X))
            return np.sin(X).sum(axis=1) + X[:, 0] * X[:, 1]

        explain(model, table)
        return sum(sizes)

    for n_rows in 5_000, 400_000:  # one is gathered whole, and the other is not
        X, _ = synthetic(n_rows, 5)
        ours, theirs = rows_asked(da.from_array(X, chunks=(len(X) // 8, -1))), rows_asked(X)
        work = f"Rows sent to the model by `explain`, Dask array of {n_rows:,} x 5"
        yield cost(work, ours, "the array in memory", theirs, at_most=1.2, unit=ROWS)


def growth(repeats):
    def task(n_rows, n_features, engine):
        model = MODELS["HGB"]().set_params(max_iter=50).fit(*synthetic(10_000, n_features))
        X, _ = synthetic(n_rows, n_features)
        return partial(explain, model, X, interactions=None, engine=engine)

    for shape in (200_000, 5), (20_000, 50):
        for engine in ("trees", "predict"):
            tasks = {"large": task(*shape, engine), "small": task(20_000, 5, engine)}
            tasks["small"]()
            large, small = medians(tasks, repeats if engine == "trees" else 1).values()
            work = 'All curves with bands, HGB with `engine="{}"`, {:,} x {}'.format(engine, *shape)
            yield cost(work, large, "20,000 x 5", small, at_most=12)


def many_levels(repeats):
    def task(n_levels):
        X = pd.DataFrame(synthetic(100_000, 5)[0]).add_prefix("x")
        X["level"] = pd.Categorical(np.random.default_rng(0).integers(n_levels, size=len(X)))
        ale = ALE(lambda X: np.sin(X["level"].cat.codes.astype(float)) * X["x0"])
        return partial(ale.compute, X, "level")

    large, small = medians({size: task(size) for size in (1000, 100)}, repeats).values()
    yield cost("A curve of 1,000 levels, a formula, 100,000 x 6", large, "100 levels", small, 12)
