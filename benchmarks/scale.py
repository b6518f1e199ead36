"""Memory on long data, and how time grows with rows and features."""

from functools import partial

import numpy as np
from measure import at_most, heading, medians, peak_megabytes, row
from workloads import MODELS, behind_encoder, synthetic

from hidimstat_ale import ALE


def memory(_):
    heading(
        "Extra peak memory of one curve with its band, on 5,000,000 x 20",
        *("Model", "Engine", "MB", "Of `X`", "Target"),
    )
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5_000_000, 20))
    coded = [17, 18, 19]
    X[:, coded] = rng.integers(0, 20, (len(X), len(coded)))
    y = X[:20_000, 0] * X[:20_000, 1] + (X[:20_000, coded] % 3).sum(axis=1)

    def trees():
        return MODELS["LightGBM"]().set_params(n_estimators=10)

    bare = trees().fit(X[:20_000], y)
    pipeline = behind_encoder(trees(), coded).fit(X[:20_000], y)
    for name, model, engine in [
        ("LightGBM", bare, "predict"),
        ("LightGBM", bare, "trees"),
        ("the same behind a one-hot encoder, 77 columns", pipeline, "trees"),
    ]:
        compute = partial(ALE(model).compute, engine=engine, progress=False)
        compute(X[:1000], 0)
        peak = peak_megabytes(partial(compute, X, 0))
        row(name, engine, f"{peak:.0f}", *at_most(peak * 1e6 / X.nbytes, 0.5))


def growth(repeats):
    def task(n_rows, n_features, engine):
        model = MODELS["HistGradientBoosting"]().set_params(max_iter=50)
        model.fit(*synthetic(10_000, n_features))
        X, _ = synthetic(n_rows, n_features)
        return partial(ALE(model).explain, X, interactions=None, engine=engine, progress=False)

    heading(
        "All curves with bands, on ten times 20,000 x 5 (seconds)",
        *("To", "Engine", "Small", "Large", "Ratio", "Target"),
    )
    for shape in (200_000, 5), (20_000, 50):
        for engine in ("trees", "predict"):
            tasks = {"small": task(20_000, 5, engine), "large": task(*shape, engine)}
            small, large = medians(tasks, repeats if engine == "trees" else 1).values()
            size = "{:,} x {}".format(*shape)
            row(size, engine, f"{small:.2f}", f"{large:.2f}", *at_most(large / small, 12))
