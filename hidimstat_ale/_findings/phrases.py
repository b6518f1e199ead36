"""A finding with its facts, and the rules and phrases that all kinds share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hidimstat_ale._results import summary, wording
from hidimstat_ale._results.effects import Curve, Surface
from hidimstat_ale._results.explanation_data import ExplanationData
from hidimstat_ale._results.metadata import DisplayNames, Partner, Rule
from hidimstat_ale._types import Array

_LEAST_SHARE = 0.1  # of the largest effect
_MOST_NAMES = 5
FEW_ROWS = 30
_BEYOND_RANGE = 1.25  # a feature that is nearly all of a model may exceed its range a little


@dataclass(frozen=True, eq=False)
class Change:
    """A change that a sentence states: what moving a feature between two values does."""

    curve: Curve  # on which it is read: of all rows, or of the region
    output: int
    start: int  # a position in the curve's grid
    end: int
    region: Rule = ()

    @property
    def ends(self) -> Array:
        return self.curve.grid[[self.start, self.end]]

    @property
    def size(self) -> float:
        """The difference, on the scale of the link."""
        values = self.curve.values[:, self.output]
        return float(values[self.end] - values[self.start])

    @property
    def margin(self) -> float | None:
        """The half-width of the size's interval, with refits or folds."""
        return margin(self.curve, self.output, self.end, self.start)


def margin(curve: Curve, output: int, point: int, against: int | None = None) -> float | None:
    """Give the half-width for the effect at a point (-1 is a missing value), less another's."""
    deviations = curve.details.deviations
    if deviations is None or curve.details.context.refits_resemble_model is False:
        return None
    values = deviations.values[..., output]  # (replicates, points + 1)
    return float(np.linalg.norm(values[:, point] - (0 if against is None else values[:, against])))


@dataclass(frozen=True, eq=False)
class Finding:
    """One sentence about a review, and the facts that it is worded from."""

    features: tuple[str, ...]
    message: str
    size: float  # of what it is about, on the scale of importance; it sets the order
    kind: str = ""  # its key in KINDS, which find() fills in
    changes: tuple[Change, ...] = ()  # in the order in which they are stated
    partner: Partner | None = None  # if it names a feature that moves with its own


def readable_curves(review: ExplanationData) -> list[Curve]:
    """Leave out the curves of tied columns that moved alone, which say nothing of real rows."""
    moved_alone = review.moved_alone
    return [curve for curve in review.curves if curve.feature not in moved_alone]


def least_size(review: ExplanationData) -> float:
    """Give the size that an effect must exceed to be worth a finding."""
    return _LEAST_SHARE * summary.largest_effect(review)


def n_told_alone(n_found: int, most: int) -> int:
    """Count the items to spell out. One too many is as short as "1 more", so it stays."""
    return n_found if n_found <= most + 1 else most


def feature_listing(features: Sequence[str], words: DisplayNames) -> str:
    """Write "a, b and c"."""
    names = [words.feature(feature) for feature in features]
    return wording.listed(names, n_told_alone(len(names), _MOST_NAMES))


def the_response(effect: Curve | Surface, output: int | None = None) -> str:
    name = wording.response_name(effect, output)
    takes_article = name.startswith(("prediction", "probability", "share", "score"))
    return f"the {name}" if takes_article else name


def end_names(change: Change) -> list[str]:
    """Write a change's start and end. A level that few rows have is given with their number."""
    curve, points = change.curve, [change.start, change.end]
    names = wording.end_names(curve, change.output, points)
    if curve.kind != "categorical":
        return names
    return [name + if_few(curve, curve.counts[at]) for name, at in zip(names, points, strict=True)]


def from_to(change: Change) -> str:
    start, end = end_names(change)
    return f"from {start} to {end}"


def if_few(curve: Curve, amount: float) -> str:
    """Write " (3 rows)" where a statement rests on few, and otherwise nothing."""
    if not curve.details.context.is_weighted:
        return f" ({wording.counted(round(amount), 'row')})" if amount < FEW_ROWS else ""
    share = amount / (curve.counts.sum() + curve.n_missing)
    return f" ({wording.percent(share)} of the weight)" if share < summary.RARE_LEVEL else ""


def if_unseen(changes: Sequence[Change]) -> str | None:
    """Write a sentence on the levels of these changes that some fold was not fitted on."""
    names: dict[str, None] = {}
    for change in changes:
        curve, folds = change.curve, change.curve.details.context.folds
        unseen = folds.unseen_levels.get(curve.feature, ()) if folds else ()
        points = [at for at in (change.start, change.end) if curve.grid[at] in unseen]
        names |= dict.fromkeys(wording.end_names(curve, change.output, points) if points else ())
    if not names:
        return None
    return (
        f"Some fold never saw {wording.listed(list(names), _MOST_NAMES)}, so the effect there is "
        "partly what that model does with an unknown level"
    )


def does(change: Change, *, again: bool = False) -> str:
    """Say what a change does. ``again`` is for a sentence that has named the response."""
    text = difference_does(change.curve, change.output, change.size, again=again)
    return text + interval(change.curve, change.size, change.margin)


def interval(curve: Curve, difference: float, margin: float | None) -> str:
    """Write " (95% interval 2.10 to 3.90)" to follow ``difference_does``, or else nothing."""
    details = curve.details
    if margin is None or details.deviations is None or margin <= details.context.noise.min():
        return ""
    if details.context.link is None and margin > abs(difference):
        low = f"from a fall of {wording.number(margin - difference)}"
        high = f"a rise of {wording.number(margin + difference)}"
    elif details.context.link is None:  # "lowers by" has no sign
        low, high = wording.numbers_apart(abs(difference) - margin, abs(difference) + margin)
    else:
        low, high = wording.ratios_apart(difference - margin, difference + margin)
    return f" ({100 * details.deviations.level:g}% interval {low} to {high})"


def difference_does(curve: Curve, output: int, difference: float, *, again: bool = False) -> str:
    """Say what a difference between two effects does: "raises the prediction by 3"."""
    context = curve.details.context
    if context.link == "logit":
        odds = wording.linked_name(curve, output).removeprefix("log ")
        subject = "them" if again else f"the {odds}"
    else:
        subject = "it" if again else the_response(curve, output)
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
