"""Time beside other packages, and beside the model's bare predictions."""

import time
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
from hidimstat.visualization import ALE as HidimstatALE
from measure import at_least, at_most, heading, medians, row, seconds
from peers import PEERS, effector_regions, our_curves, pyale_on_a_frame
from workloads import fitted, fitted_pipeline

from hidimstat_ale import ALE
from hidimstat_ale.compat import alibi

CURVE_TARGETS = {
    ("diamonds", "HistGradientBoosting"): 20,
    ("diamonds", "LightGBM"): 20,
    ("diamonds", "XGBoost"): 2.5,
    ("diamonds", "forest"): 2.5,
    ("diamonds", "MLP"): None,
    ("synthetic", "HistGradientBoosting"): 100,
    ("synthetic", "LightGBM"): 100,
    ("synthetic", "XGBoost"): 15,
}


def explain(model, X, **options):
    return ALE(model).explain(X, random_state=0, progress=False, **options)


def bare_passes(model, X):
    for _ in range(2 * X.shape[1] + 1):
        model.predict(X)


def curves(repeats):
    names = ["ours", *PEERS]
    heading("All curves, no bands (seconds)", "Data", "Model", *names, "Speed-up", "Target")
    for (data, name), target in CURVE_TARGETS.items():
        model, X = fitted(data, name)
        # The peers all wait for the same predictions, so one will do for the long runs.
        peers = list(PEERS) if data == "diamonds" else ["hidimstat"]
        tasks = {"ours": partial(our_curves, model, X)}
        tasks |= {peer: partial(PEERS[peer], model, X) for peer in peers}
        tasks["ours"]()
        took = medians(tasks, repeats + 2, once=peers)
        ratio = min(took[peer] for peer in peers) / took["ours"]
        verdict = at_least(ratio, target) if target else (f"{ratio:.1f}x", "")
        row(data, name, *(f"{took[n]:.2f}" if n in took else "" for n in names), *verdict)


def pipelines(repeats):
    heading(
        "A Pipeline on diamonds (seconds)",
        *("Model", "Work", "ours", "Beside", "Its time", "Ratio", "Target"),
    )
    for name in ("HistGradientBoosting", "LightGBM"):
        pipeline, X = fitted_pipeline(name)
        tasks = {
            "explain": partial(explain, pipeline, X),
            "predict": partial(explain, pipeline, X, engine="predict"),
            "bare": partial(explain, pipeline[-1], pipeline[:-1].transform(X)),
            "curves": partial(our_curves, pipeline, X),
            "PyALE": partial(pyale_on_a_frame, pipeline, X),
        }
        tasks["curves"]()
        took = medians(tasks, repeats, once=["predict", "PyALE"])
        for work, other, beside, verdict in [
            ("explain", "predict", '`engine="predict"`', partial(_faster, target=10)),
            ("explain", "bare", "the bare model", partial(_slower, target=1.5)),
            ("curves", "PyALE", "PyALE", partial(_faster, target=15)),
        ]:
            ours, theirs = took[work], took[other]
            label = "default `explain`" if work == "explain" else "all curves"
            row(name, label, f"{ours:.2f}", beside, f"{theirs:.2f}", *verdict(ours, theirs))


def _faster(ours, theirs, target):
    ratio, verdict = at_least(theirs / ours, target)
    return f"{ratio} faster", verdict


def _slower(ours, theirs, target):
    ratio, verdict = at_most(ours / theirs, target)
    return f"{ratio} its time", verdict


def overhead(repeats):
    def with_bands(model, X):
        explain(model, X, interactions=None, engine="predict")

    def stand_in(model, X):
        alibi.ALE(model.predict).explain(X)

    heading(
        "An MLP on diamonds, beside 2p + 1 bare predictions (seconds)",
        *("Work", "ours", "bare", "Ratio", "Target"),
    )
    works = {"all curves with bands": with_bands, "`compat.alibi`": stand_in, "bare": bare_passes}
    problem = fitted("diamonds", "MLP")
    took = medians({name: partial(work, *problem) for name, work in works.items()}, repeats)
    for name, target in zip(works, (1.15, 1.3), strict=False):
        ours, bare = took[name], took["bare"]
        row(name, f"{ours:.2f}", f"{bare:.2f}", *at_most(ours / bare, target))


def regions(repeats):
    def model(X):
        return 3 * X[:, 0] * np.sign(X[:, 2] - 0.33) + X[:, 1]

    heading(
        "Regions and the search for pairs (seconds)",
        *("Work", "ours", "Beside", "Its time", "Ratio", "Target"),
    )
    X = np.random.default_rng(0).uniform(-1, 1, (100_000, 10))
    tasks = {
        "ours": partial(ALE(model).compute, X, 0, regions=True, confidence_level=0),
        "effector": partial(effector_regions, model, X, 0),
    }
    assert len(tasks["ours"]().regions) == 2
    ours, theirs = medians(tasks, repeats, once=["effector"]).values()
    work = "regions of one feature, 100,000 x 10"
    row(work, f"{ours:.2f}", "effector", f"{theirs:.2f}", *_faster(ours, theirs, 5))

    searching = partial(explain, *fitted("diamonds", "MLP"))
    start = time.perf_counter()
    found = searching().interactions()
    ours = time.perf_counter() - start
    pairs = list(found.iloc[:, :2].itertuples(index=False, name=None))
    theirs = seconds(partial(searching, interactions=pairs, regions=False))
    work, beside = "default `explain`, MLP on diamonds", "the same pairs given, no regions"
    row(work, f"{ours:.2f}", beside, f"{theirs:.2f}", *_slower(ours, theirs, 1.25))


def plots(repeats):
    model, X = fitted("diamonds", "HistGradientBoosting")
    X = X[::3].copy()

    def draw(ale, features):
        ale.plot(X, features).flat[0].figure.canvas.draw()
        plt.close("all")

    heading(
        "Default plots of a third of diamonds, drawn (seconds)",
        *("Work", "ours", "hidimstat", "Speed-up", "Target"),
    )
    for work, features, target in ("a curve with its band", 0, 15), ("a surface", [0, 4], 25):
        tasks = {kind: partial(draw, kind(model), features) for kind in (ALE, HidimstatALE)}
        tasks[ALE]()
        ours, theirs = medians(tasks, repeats, once=[HidimstatALE]).values()
        row(work, f"{ours:.2f}", f"{theirs:.1f}", *at_least(theirs / ours, target))
