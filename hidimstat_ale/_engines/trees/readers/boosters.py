"""Read LightGBM and XGBoost, native or through their scikit-learn interfaces."""

import json
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import treelite

from hidimstat_ale._engines.moves import NotCoveredError
from hidimstat_ale._engines.trees.casting import InputRules
from hidimstat_ale._engines.trees.coverage import TreeModel
from hidimstat_ale._engines.trees.forest import Forest
from hidimstat_ale._engines.trees.readers.imported import from_treelite
from hidimstat_ale._inputs.tables import FrameTable, Table
from hidimstat_ale._types import ALL_ROWS

_SINGLE_PRECISION = 2e-5  # of a sum of many trees


def read_lightgbm(model: TreeModel) -> Forest:
    for option in ("linear_tree", "zero_as_missing", "pred_early_stop"):
        if model.booster.params.get(option):
            raise NotCoveredError(f"LightGBM's {option} is not covered")
    return from_treelite(treelite.frontend.from_lightgbm(model.booster))


def lightgbm_rules(model: TreeModel, example: Table) -> InputRules:
    if isinstance(example, FrameTable):
        fitted = model.booster.pandas_categorical or []
        return InputRules(labels=dict(zip(_category_columns(example), fitted, strict=True)))
    # On their way through scikit-learn's checks, objects become float64.
    return InputRules(narrows="biuO" if model.is_native else "biu")


def read_xgboost(model: TreeModel) -> Forest:
    booster = model.booster
    if not model.is_native:  # a native booster predicts with all its trees, and NaN for missing
        missing = model.core.missing
        if missing is not None and not np.isnan(missing):
            raise NotCoveredError(f"XGBoost's missing={missing!r} is not covered")
        if (best := booster.attr("best_iteration")) is not None:
            booster = booster[: int(best) + 1]
    if "c" in (booster.feature_types or ()):
        saved = json.loads(booster.save_raw("json"))
        _saved_trees(saved).pop("cats", None)  # treelite refuses a model that stores its labels
        loaded = treelite.frontend.from_xgboost_json(json.dumps(saved))
    else:
        loaded = treelite.frontend.from_xgboost(booster)
    return replace(from_treelite(loaded, goes_right_at_threshold=True), tolerance=_SINGLE_PRECISION)


def xgboost_rules(model: TreeModel, example: Table) -> InputRules:
    labels = {}
    if positions := _category_columns(example):
        saved = json.loads(model.booster.save_raw("json"))  # a slice of it has no labels
        stored = _saved_trees(saved).get("cats", {}).get("enc")
        for at in positions:
            given = example.entries(at, ALL_ROWS).cat.get_categories().to_list()
            labels[at] = _fitted_labels(stored[at], given) if stored else given
    return InputRules(np.float32, absent=np.nan, labels=labels, refuses_unseen=True)


def _saved_trees(saved: dict[str, Any]) -> dict[str, Any]:
    booster = saved["learner"]["gradient_booster"]
    return booster.get("gbtree", booster)["model"]  # DART holds a plain booster


def _fitted_labels(stored: dict[str, Any], given: list[Any]) -> list[Any]:
    """Read the labels that XGBoost has stored for a column, whose categories are ``given``."""
    if "offsets" not in stored:
        return list(stored["values"])
    text, offsets = np.array(stored["values"]).astype(np.uint8).tobytes(), stored["offsets"]
    # From pandas it stores bytes but counts characters, which garbles all that follows a label
    # beyond ASCII. The same categories are garbled alike, so they keep their codes.
    given_offsets = [0, *accumulate(len(str(label)) for label in given)]
    if offsets == given_offsets and "".join(map(str, given)).encode().startswith(text):
        return given
    return [text[start:stop].decode() for start, stop in pairwise(offsets)]


def _category_columns(table: Table) -> list[int]:
    dtypes = table.data.schema.dtypes() if isinstance(table, FrameTable) else []
    return [at for at, dtype in enumerate(dtypes) if dtype in (nw.Categorical, nw.Enum)]
