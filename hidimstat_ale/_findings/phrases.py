"""A finding, and the pieces that its sentence is built from."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from hidimstat_ale._results import wording
from hidimstat_ale._results.details import DisplayNames
from hidimstat_ale._results.effects import Curve, Surface
from hidimstat_ale._types import Array

_MOST_NAMES = 5
_BEYOND_RANGE = 1.25  # a feature that is nearly all of a model may exceed its range a little


class Finding(NamedTuple):
    """One sentence about a review."""

    kind: str
    features: tuple[str, ...]
    message: str
    size: float  # of what it is about, on the scale of importance; it sets the order


def feature_listing(features: Sequence[str], words: DisplayNames) -> str:
    """Write "a, b and c". One name too many is as short as "1 more", so it stays."""
    most = _MOST_NAMES + 1 if len(features) == _MOST_NAMES + 1 else _MOST_NAMES
    return wording.listed([words.feature(feature) for feature in features], most)


def percent(share: float) -> str:
    """Never round to all or nothing."""
    if 0.995 <= share < 1:
        return "over 99%"
    return "under 1%" if 0 < share < 0.005 else f"{share:,.0%}"


def the_response(effect: Curve | Surface, output: int | None = None) -> str:
    name = wording.response_name(effect, output)
    takes_article = name.startswith(("prediction", "probability", "share", "score"))
    return f"the {name}" if takes_article else name


def change(effect: Curve, output: int, difference: float) -> str:
    """Say what a difference between two effects does: "raises the prediction by 3"."""
    context = effect.details.context
    subject = the_response(effect, output)
    if context.link == "logit":
        subject = "the " + wording.linked_name(effect, output).removeprefix("log ")
    return change_in(subject, effect, output, difference)


def change_in(subject: str, effect: Curve, output: int, difference: float) -> str:
    context = effect.details.context
    if abs(difference) <= context.noise[output]:
        return f"does not change {subject}"
    if context.link is not None:
        return f"multiplies {subject} by {_ratio(difference)}"
    verb = "raises" if difference > 0 else "lowers"
    return f"{verb} {subject} by {wording.number(abs(difference))}"


def is_out_of_reach(curve: Curve, output: int, difference: float) -> bool:
    """Whether local effects add up to well beyond the distance between any two predictions."""
    context = curve.details.context
    reach = math.inf
    if context.response_range is not None:
        reach = _BEYOND_RANGE * context.response_range[output]
    if context.link is None and context.scale in ("probability", "share"):
        reach = min(reach, 1)
    return bool(abs(difference) > reach + context.noise[output])


def _ratio(logarithm: float) -> str:
    """Near 1, give two digits of the distance from it."""
    ratio = float(np.exp(min(logarithm, 700)))
    if abs(logarithm) > 0.1:
        return wording.number(ratio)
    return f"{ratio:.{1 - math.floor(math.log10(abs(logarithm)))}f}"


def spread(effect: Curve | Surface, size: float) -> str:
    """Write an SD, which with a link is not in the response's unit."""
    link = effect.details.context.link
    scale = {None: "", "log": " on the log scale", "logit": " in log odds"}[link]
    return wording.number(size) + scale


def point_names(values: Array, *, are_levels: bool) -> list[str]:
    """Write levels as they are, and other values as briefly as keeps them apart."""
    codes, distinct = pd.factorize(values)
    names = wording.level_names(list(distinct)) if are_levels else _value_names(distinct)
    return [names[code] for code in codes]


def _value_names(values: Array) -> list[str]:
    if values.dtype.kind in "iuf":
        may_be_years = values.min() >= 1500 and values.max() <= 2200
        for digits in range(3, 16):
            names = [_rounded(float(value), digits) for value in values]
            if len(set(names)) == len(names):
                return [name.replace(",", "") for name in names] if may_be_years else names
    if values.dtype.kind == "M" or isinstance(values[0], pd.Timestamp):
        days = [name[:10] for name in wording.level_names(list(values))]
        if len(set(days)) == len(days):
            return days
    return wording.level_names(list(values))


def _rounded(value: float, digits: int) -> str:
    if 10 ** (digits - 1) <= abs(value) < 1e15:
        text = f"{value:,.0f}"
    else:
        text = f"{value + 0:.{digits}g}"
    return text.replace("-", "−", 1) if value < 0 else text
