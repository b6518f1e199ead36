"""Time beside the model's own predictions, beside other packages, and beside ourselves."""

from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from hidimstat.visualization import ALE as HidimstatALE
from measure import cost, faster, medians, seconds
from peers import PEERS, effector_regions, our_curves, pyale_on_a_frame
from sklearn.linear_model import Ridge
from workloads import explain, fitted, fitted_pipeline, rows, synthetic

from hidimstat_ale import ALE
from hidimstat_ale.compat import alibi

CURVE_TARGETS = {
    ("diamonds", "HGB"): 25,
    ("diamonds", "LightGBM"): 25,
    ("diamonds", "XGBoost"): 2.5,
    ("diamonds", "random forest"): 8,
    ("20,000 x 50", "HGB"): 100,
    ("20,000 x 50", "LightGBM"): 100,
    ("20,000 x 50", "XGBoost"): 25,
}


def review(repeats):
    for data, target in ("diamonds", 2.5), ("20,000 x 50", 5):
        model, X = fitted(data, "HGB")
        tasks = {"ours": partial(explain, model, X), "pass": partial(model.predict, X)}
        tasks["ours"]()
        ours, one_pass = medians(tasks, repeats + 2).values()
        yield cost(f"`explain`, HGB, {data}", ours, "one pass", one_pass, at_most=target)


def curves(repeats):
    for (data, name), target in CURVE_TARGETS.items():
        model, X = fitted(data, name)
        # The peers all wait for the same predictions, so one will do for the long runs.
        peers = list(PEERS) if data == "diamonds" else ["hidimstat"]
        tasks = {"ours": partial(our_curves, model, X)}
        tasks |= {peer: partial(PEERS[peer], model, X) for peer in peers}
        tasks["ours"]()
        took = medians(tasks, repeats + 2, once=peers)
        best = min(peers, key=took.get)
        yield faster(f"All curves, {name}, {data}", took["ours"], best, took[best], target)


def pipelines(repeats):
    pipeline, X = fitted_pipeline("HGB")
    tasks = {
        "explain": partial(explain, pipeline, X),
        "predict": partial(explain, pipeline, X, engine="predict"),
        "encoded": partial(explain, pipeline[-1], pipeline[:-1].transform(X)),
        "curves": partial(our_curves, pipeline, X),
        "PyALE": partial(pyale_on_a_frame, pipeline, X),
    }
    tasks["curves"]()
    took = medians(tasks, repeats, once=["predict", "PyALE"])
    work = "All curves, HGB Pipeline, diamonds"
    yield faster(work, took["curves"], "PyALE", took["PyALE"], at_least=15)
    work, ours = "`explain`, HGB Pipeline, diamonds", took["explain"]
    yield faster(work, ours, '`engine="predict"`', took["predict"], at_least=10)
    yield cost(work, ours, "its last step, on encoded columns", took["encoded"], at_most=1.5)


def overhead(repeats):
    model, X = fitted("diamonds", "MLP")
    n_passes = 2 * X.shape[1] + 1
    tasks = {
        "bands": partial(explain, model, X, interactions=None),
        "alibi": partial(alibi.ALE(model.predict).explain, X),
        "passes": lambda: [model.predict(X) for _ in range(n_passes)],
    }
    took = medians(tasks, repeats)
    passes = f"{n_passes} passes", took["passes"]
    yield cost("All curves with bands, MLP, diamonds", took["bands"], *passes, at_most=1.15)
    yield cost("`compat.alibi`, MLP, diamonds", took["alibi"], *passes, at_most=1.3)


def frames(repeats):
    for n_columns, n_repeats in (250, repeats), (1_000, 1):
        X, y = synthetic(2_000, n_columns)
        frame = pd.DataFrame(X).add_prefix("x")
        of_array, of_frame = Ridge().fit(X, y), Ridge().fit(frame, y)
        product = partial(np.dot, b=of_array.coef_)
        for name, models in [
            ("a dot product", (product, product)),
            ("Ridge", (of_frame, of_array)),
        ]:
            tasks = {
                "frame": partial(explain, models[0], frame),
                "array": partial(explain, models[1], X),
            }
            ours, theirs = medians(tasks, n_repeats).values()
            work = f"`explain`, {name}, pandas frame of 2,000 x {n_columns:,}"
            yield cost(work, ours, "its array", theirs, at_most=2)


def searches(repeats):
    def model(X):
        return 3 * X[:, 0] * np.sign(X[:, 2] - 0.33) + X[:, 1]

    X = np.random.default_rng(0).uniform(-1, 1, (rows(100_000), 10))
    tasks = {
        "ours": partial(ALE(model).compute, X, 0, regions=True, confidence_level=0),
        "effector": partial(effector_regions, model, X, 0),
    }
    assert len(tasks["ours"]().regions) == 2
    ours, theirs = medians(tasks, repeats, once=["effector"]).values()
    work = "Regions of one feature, a formula, 100,000 x 10"
    yield faster(work, ours, "effector", theirs, at_least=5)

    searching = partial(explain, *fitted("diamonds", "MLP"))
    found = []
    ours = seconds(lambda: found.append(searching()))
    pairs = list(found[0].interactions().iloc[:, :2].itertuples(index=False, name=None))
    theirs = seconds(partial(searching, interactions=pairs, regions=False))
    beside = "the same pairs given, and no regions"
    yield cost("`explain`, MLP, diamonds", ours, beside, theirs, at_most=1.25)


def plots(repeats):
    model, X = fitted("diamonds", "HGB")
    X = X[::3].copy()

    def draw(ale, features):
        ale.plot(X, features).flat[0].figure.canvas.draw()
        plt.close("all")

    for work, features, target in ("a curve with its band", 0, 15), ("a surface", [0, 4], 25):
        tasks = {kind: partial(draw, kind(model), features) for kind in (ALE, HidimstatALE)}
        tasks[ALE]()
        ours, theirs = medians(tasks, repeats, once=[HidimstatALE]).values()
        work = f"`plot` of {work}, HGB, a third of diamonds"
        yield faster(work, ours, "hidimstat", theirs, at_least=target)
