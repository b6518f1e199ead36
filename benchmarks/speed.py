"""Time beside the model's own predictions, beside other packages, and beside ourselves."""

from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from hidimstat.visualization import ALE as HidimstatALE
from measure import cost, faster, medians
from peers import PEERS, effector_regions, our_curves, pyale_on_a_frame
from sklearn.linear_model import Ridge
from workloads import MODELS, explain, fitted, fitted_pipeline, rows, synthetic

from hidimstat_ale import ALE

CURVE_TARGETS = {
    ("diamonds", "HGB"): 20,
    ("diamonds", "LightGBM"): 20,
    ("diamonds", "XGBoost"): None,
    ("diamonds", "random forest"): None,
    ("diamonds", "MLP"): 1,
    ("20,000 x 50", "HGB"): 80,
    ("20,000 x 50", "LightGBM"): 80,
}


def review(repeats):
    for data, target in ("diamonds", 3), ("20,000 x 50", 5):
        model, X = fitted(data, "HGB")
        tasks = {"ours": partial(explain, model, X), "pass": partial(model.predict, X)}
        tasks["ours"]()
        ours, one_pass = medians(tasks, repeats + 2).values()
        yield cost(f"`explain`, HGB, {data}", ours, "one pass", one_pass, at_most=target)


def auto(repeats):
    X, y = synthetic(4_000, 13)
    for name in "HGB", "random forest":
        model = MODELS[name]().fit(X, y)
        tasks = {engine: partial(explain, model, X, engine=engine) for engine in ("auto", "trees")}
        tasks["trees"]()
        ours, theirs = medians(tasks, repeats).values()
        yield cost(f"`explain`, {name}, 4,000 x 13", ours, '`engine="trees"`', theirs, at_most=1.3)


def curves(repeats):
    for (data, name), target in CURVE_TARGETS.items():
        model, X = fitted(data, name)
        # The peers all wait for the same predictions, so one will do for the long runs.
        peers = list(PEERS) if data == "diamonds" else ["hidimstat"]
        tasks = {"ours": partial(our_curves, model, X)}
        tasks |= {peer: partial(PEERS[peer], model, X) for peer in peers}
        tasks["ours"]()
        took = medians(tasks, repeats + 2, once=() if name == "MLP" else peers)
        best = min(peers, key=took.get)
        yield faster(f"All curves, {name}, {data}", took["ours"], best, took[best], target)


def through_predict(repeats):
    model, X = fitted("diamonds", "XGBoost")
    tasks = {"ours": partial(our_curves, model, X, engine="predict")}
    tasks |= {peer: partial(PEERS[peer], model, X) for peer in PEERS}
    took = medians(tasks, repeats)
    best, work = min(PEERS, key=took.get), 'All curves, XGBoost with `engine="predict"`, diamonds'
    yield faster(work, took["ours"], best, took[best], at_least=1)


def pipelines(repeats):
    pipeline, X = fitted_pipeline("HGB")
    tasks = {
        "ours": partial(our_curves, pipeline, X),
        "PyALE": partial(pyale_on_a_frame, pipeline, X),
    }
    tasks["ours"]()
    ours, theirs = medians(tasks, repeats, once=["PyALE"]).values()
    yield faster("All curves, HGB Pipeline, diamonds", ours, "PyALE", theirs)


def frames(repeats):
    X, y = synthetic(2_000, 250)
    frame = pd.DataFrame(X).add_prefix("x")
    tasks = {
        "frame": partial(explain, Ridge().fit(frame, y), frame),
        "array": partial(explain, Ridge().fit(X, y), X),
    }
    ours, theirs = medians(tasks, repeats).values()
    yield cost("`explain`, Ridge, a frame of 2,000 x 250", ours, "its array", theirs, at_most=3)


def pdp(repeats):
    X, y = synthetic(1_000_000, 20)
    compute = partial(ALE(Ridge().fit(X[:10_000], y[:10_000])).compute, X, 0)
    ours, theirs = medians({"pdp": partial(compute, pdp=True), "plain": compute}, repeats).values()
    yield cost("A curve with PDP, Ridge, 1,000,000 x 20", ours, "without", theirs, at_most=1.3)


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
    yield faster(work, ours, "effector", theirs)


def plots(repeats):
    model, X = fitted("diamonds", "HGB")
    X = X[::3].copy()

    def draw(ale, features):
        ale.plot(X, features).flat[0].figure.canvas.draw()
        plt.close("all")

    for work, features in ("a curve with its band", 0), ("a surface", [0, 4]):
        tasks = {kind: partial(draw, kind(model), features) for kind in (ALE, HidimstatALE)}
        tasks[ALE]()
        ours, theirs = medians(tasks, repeats, once=[HidimstatALE]).values()
        work = f"`plot` of {work}, HGB, a third of diamonds"
        yield faster(work, ours, "hidimstat", theirs)
