"""Read each library's trees, and its rules for casting and for categories."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from hidimstat_ale._engines.moves import NotCoveredError
from hidimstat_ale._engines.trees.casting import InputRules
from hidimstat_ale._engines.trees.coverage import TreeModel
from hidimstat_ale._engines.trees.forest import Forest
from hidimstat_ale._engines.trees.readers import boosters, scikit_learn
from hidimstat_ale._inputs.tables import Table

_FORESTS = {
    "tree": scikit_learn.read_averaged,
    "forest": scikit_learn.read_averaged,
    "boosting": scikit_learn.read_boosting,
    "histogram": scikit_learn.read_histogram,
    "lightgbm": boosters.read_lightgbm,
    "xgboost": boosters.read_xgboost,
}
_INPUT_RULES = {
    "histogram": scikit_learn.histogram_rules,
    "lightgbm": boosters.lightgbm_rules,
    "xgboost": boosters.xgboost_rules,
}


def read_forest(model: TreeModel) -> Forest:
    with _or_not_covered():
        return _FORESTS[model.family](model)


def read_input_rules(model: TreeModel, example: Table) -> InputRules:
    """``example`` holds some rows, as the estimator with the trees gets them."""
    if model.family not in _INPUT_RULES:
        return InputRules(np.float32)
    with _or_not_covered():
        return _INPUT_RULES[model.family](model, example)


@contextmanager
def _or_not_covered() -> Iterator[None]:
    try:
        yield
    except NotCoveredError:
        raise
    except Exception as error:  # treelite fails in many ways on a release newer than itself
        raise NotCoveredError(f"its trees could not be read ({error!r})") from error
