"""A finding, and the pieces that its sentence is built from."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from hidimstat_ale._results import wording
from hidimstat_ale._results.details import DisplayNames
from hidimstat_ale._results.effects import Curve, Surface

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
        return f"multiplies {subject} by {wording.ratio(difference)}"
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


def spread(effect: Curve | Surface, size: float) -> str:
    """Write an SD, which with a link is not in the response's unit."""
    link = effect.details.context.link
    scale = {None: "", "log": " on the log scale", "logit": " in log odds"}[link]
    return wording.number(size) + scale
