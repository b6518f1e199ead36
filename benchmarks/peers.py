"""The same work from each package, at its cheapest settings."""

import effector
import pandas as pd
import PyALE
from hidimstat.visualization.accumulated_local_effects import compute_ale_1d

from hidimstat_ale import ALE


def our_curves(model, X, **options):
    ALE(model).explain(X, interactions=None, confidence_level=0, progress=False, **options)


def hidimstat(model, X):
    for feature in range(X.shape[1]):
        compute_ale_1d(model, X, feature, "continuous", confidence_level=0)


def _effector_on_all_rows(predict, X):
    schema = {"feature_types": ["continuous"] * X.shape[1]}
    return effector.ALE(X, predict, nof_instances="all", schema=schema)


def effector_curves(model, X):
    _effector_on_all_rows(model.predict, X).fit("all")


def effector_regions(predict, X, feature):
    return _effector_on_all_rows(predict, X).find_regions(feature)


def pyale_on_a_frame(pipeline, frame):
    """PyALE asks how to encode a categorical column. The Pipeline does that, so it stays as is."""
    as_is = {"encode_fun": lambda column: column, "predictors": list(frame)}
    for name in frame:
        kind = "continuous" if pd.api.types.is_numeric_dtype(frame[name]) else "categorical"
        PyALE.ale(frame.copy(), pipeline, [name], kind, include_CI=False, plot=False, **as_is)


PEERS = {"hidimstat": hidimstat, "effector": effector_curves}
