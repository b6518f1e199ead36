"""A finding, and the rules and phrases that all kinds share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from hidimstat_ale._results import summary, wording
from hidimstat_ale._results.effects import Curve, Surface
from hidimstat_ale._results.explanation_data import ExplanationData
from hidimstat_ale._results.metadata import DisplayNames

_LEAST_SHARE = 0.1  # of the largest effect
_MOST_NAMES = 5
_BEYOND_RANGE = 1.25  # a feature that is nearly all of a model may exceed its range a little


@dataclass(frozen=True, eq=False)
class Finding:
    """One sentence about a review."""

    features: tuple[str, ...]
    message: str
    size: float  # of what it is about, on the scale of importance; it sets the order
    kind: str = ""  # its key in KINDS, which find() fills in


def least_size(review: ExplanationData) -> float:
    """Give the size that an effect must exceed to be worth a finding."""
    return _LEAST_SHARE * summary.largest_effect(review)


def n_told_alone(n_found: int, most: int) -> int:
    """Count the items to spell out. One too many is as short as "1 more", so it stays."""
    return n_found if n_found <= most + 1 else most


def as_drawn(curve: Curve) -> Curve:
    """Give the curve that a card shows: over its full range, if the window hides much of it."""
    tail = curve.details.tail
    return curve if tail is None else tail.whole


def feature_listing(features: Sequence[str], words: DisplayNames) -> str:
    """Write "a, b and c"."""
    names = [words.feature(feature) for feature in features]
    return wording.listed(names, n_told_alone(len(names), _MOST_NAMES))


def the_response(effect: Curve | Surface, output: int | None = None) -> str:
    name = wording.response_name(effect, output)
    takes_article = name.startswith(("prediction", "probability", "share", "score"))
    return f"the {name}" if takes_article else name


def change(effect: Curve, output: int, difference: float) -> str:
    """Say what a difference between two effects does: "raises the prediction by 3"."""
    subject = the_response(effect, output)
    if effect.details.context.link == "logit":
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
