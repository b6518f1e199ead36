"""Every curve of a model with no band, from each package at its cheapest."""

from types import SimpleNamespace

import effector
import pandas as pd
import PyALE
from hidimstat.visualization.accumulated_local_effects import compute_ale_1d

from hidimstat_ale import ALE


def ours(model, X):
    ALE(model).explain(X, interactions=None, confidence_level=0, progress=False)


def hidimstat(model, X):
    for feature in range(X.shape[1]):
        compute_ale_1d(model, X, feature, "continuous", confidence_level=0)


def effector_on_all_rows(model, X):
    schema = {"feature_types": ["continuous"] * X.shape[1]}
    effector.ALE(X, model.predict, nof_instances="all", schema=schema).fit("all")


def pyale(model, X):
    frame = pd.DataFrame(X).rename(columns=str)
    on_frames = SimpleNamespace(predict=lambda rows: model.predict(rows.to_numpy()))
    for name in frame:
        PyALE.ale(frame, on_frames, [name], "continuous", include_CI=False, plot=False)


PEERS = {"hidimstat": hidimstat, "effector": effector_on_all_rows, "PyALE": pyale}
