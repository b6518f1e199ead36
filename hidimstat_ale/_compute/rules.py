"""Write regions as rules that a reader can apply to the data."""

from typing import Any

import numpy as np
import pandas as pd

from hidimstat_ale._compute.regions import Region, Turn
from hidimstat_ale._inputs.columns import Column
from hidimstat_ale._inputs.dataset import Dataset
from hidimstat_ale._results.details import Condition, Rule
from hidimstat_ale._results.wording import level_names
from hidimstat_ale._types import Array


def write_rules(data: Dataset, regions: tuple[Region, ...]) -> tuple[Rule, ...]:
    """Give each region one condition for each feature that it depends on."""
    features = {turn.feature for region in regions for turn in region}
    columns = {feature: data.column(feature) for feature in features}
    distinct = {feature: np.unique(each.values[~each.missing]) for feature, each in columns.items()}
    rules = []
    for region in regions:
        conditions = []
        for feature in dict.fromkeys(turn.feature for turn in region):
            turns = [turn for turn in region if turn.feature == feature]
            relation, n_levels = _relation(columns[feature], distinct[feature], turns)
            conditions.append(Condition(feature.name, relation, n_levels))
        rules.append(tuple(conditions))
    return tuple(rules)


def _relation(column: Column, distinct: Array, turns: list[Turn]) -> tuple[str, int]:
    """Describe the values that take all of these turns, and count the levels that this lists."""
    none_missing = np.zeros(len(distinct), dtype=bool)
    is_inside = np.all([turn.holds(distinct, none_missing) for turn in turns], axis=0)
    takes_missing = all(turn.cut.takes_missing == turn.is_left for turn in turns)
    if not is_inside.any():
        return "is missing", 0
    if is_inside.all():
        return "is not missing", 0
    has_missing, n_levels = column.missing.any(), 0
    if column.nature == "nominal":
        names = np.array(level_names(list(column.decode(distinct))), dtype=object)
        may_negate = takes_missing or not has_missing  # or "not" would seem to include them
        relation, n_levels = _among(names, is_inside, may_negate=may_negate)
    elif is_inside.sum() == 1:
        relation = f"= {_written(column, distinct[is_inside][0])}"
    else:
        relation = _between(column, turns)
    return f"{relation} or missing" if has_missing and takes_missing else relation, n_levels


def _among(names: Array, is_inside: Array, *, may_negate: bool) -> tuple[str, int]:
    listed, equals, among = names[is_inside], "=", "in"
    if may_negate and len(listed) > max(3, len(names) - len(listed)):
        listed, equals, among = names[~is_inside], "!=", "not in"
    if len(listed) == 1:
        return f"{equals} {listed[0]}", 0
    return f"{among} {{{', '.join(listed)}}}", len(listed)


def _between(column: Column, turns: list[Turn]) -> str:
    bounding = [turn for turn in turns if turn.cut.threshold is not None]
    low = max((turn.cut.threshold for turn in bounding if not turn.is_left), default=None)
    high = min((turn.cut.threshold for turn in bounding if turn.is_left), default=None)
    if low is None:
        return f"<= {_written(column, high)}"
    if high is None:
        return f"> {_written(column, low)}"
    return f"in ({_written(column, low)}, {_written(column, high)}]"


def _written(column: Column, value: Any) -> str:
    """Write a value with all of its digits, since rounding would move rows across the cut."""
    (label,) = column.decode(np.array([value]))
    if isinstance(label, np.floating):
        return str(label + 0).removesuffix(".0")  # adding 0 turns -0.0 into 0.0
    if isinstance(label, pd.Timestamp):  # with its time zone
        return str(label)
    return level_names([label])[0]
