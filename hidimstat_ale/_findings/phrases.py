"""A finding, a change along a curve, and the phrases that all sentences share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hidimstat_ale import _text
from hidimstat_ale._reading import names
from hidimstat_ale._reading.shape import RARE_LEVEL
from hidimstat_ale._reading.summary import has_intervals
from hidimstat_ale._results.effects import Curve
from hidimstat_ale._results.explanation_data import BEYOND_RANGE
from hidimstat_ale._results.metadata import DisplayNames

FEW_ROWS = 30
_MOST_NAMES = 3


@dataclass(frozen=True, eq=False)
class Finding:
    """One sentence, and what it is about."""

    kind: str
    features: tuple[str, ...]
    message: str
    size: float = 0.0  # on the scale of importance; it sets the order
    regions: tuple[str, ...] = ()  # those of its first feature that it names, by their keys
    output: int = 0  # in which it compares them


@dataclass(frozen=True, eq=False)
class Change:
    """What moving a feature between two points of a curve does to one output."""

    curve: Curve
    output: int
    start: int  # a position in the curve's grid
    end: int

    @property
    def size(self) -> float:
        """The difference, on the scale of the link."""
        values = self.curve.values[:, self.output]
        return float(values[self.end] - values[self.start])

    @property
    def margin(self) -> float:
        """The half-width of the size's interval with refits or folds, and otherwise 0."""
        deviations = self.curve.details.deviations
        if deviations is None or not has_intervals(self.curve.details.context):
            return 0.0
        values = deviations.values[..., self.output]  # (replicates, points + 1)
        return float(np.linalg.norm(values[:, self.end] - values[:, self.start]))

    @property
    def may_be_chance(self) -> bool:
        """Whether its interval holds no change, or some fold moves the other way."""
        by_fold = [replace(self, curve=fold) for fold in self.curve.folds or ()]
        return self.margin > abs(self.size) or any(each.size * self.size < 0 for each in by_fold)

    @property
    def is_out_of_reach(self) -> bool:
        """Whether steps that differ between rows add up to more than any two predictions differ."""
        context = self.curve.details.context
        reach = math.inf
        if context.response_range is not None:
            reach = BEYOND_RANGE * context.response_range[self.output]
        if context.link is None and context.scale in ("probability", "share"):
            reach = min(reach, 1)
        return varies(self.curve) and abs(self.size) > reach + context.noise[self.output]


def varies(curve: Curve) -> bool:
    """Whether rows may differ in their steps, so that a change holds only on average."""
    steps = curve.details.steps
    return curve.details.heterogeneity != 0 or (steps is not None and steps.varies)


def sentence(text: str) -> str:
    """Finish a sentence that starts with a word of ours, and not with a name."""
    return f"{text[0].upper()}{text[1:]}."


def listing(items: Sequence[str]) -> str:
    """Write "a, b, c and 4 more". One name too many is as short as "1 more", so it stays."""
    return _text.listed(items, _MOST_NAMES + (len(items) == _MOST_NAMES + 1))


def feature_listing(features: Sequence[str], words: DisplayNames) -> str:
    return listing([words.feature(feature) for feature in features])


def the_response(curve: Curve, output: int | None = None) -> str:
    name = names.response_name(curve, output)
    takes_article = name.startswith(("prediction", "probability", "share", "score"))
    return f"the {name}" if takes_article else name


def moving(changes: Sequence[Change]) -> str:
    """Write "raising age", or "changing city"."""
    curve = changes[0].curve
    is_upwards = curve.grid.dtype.kind in "iuf" and all(
        each.curve.grid[each.start] < each.curve.grid[each.end] for each in changes
    )
    is_amount = curve.details.margin.is_ordered and len(curve.grid) > 2
    verb = "raising" if is_upwards and is_amount else "changing"
    return f"{verb} {curve.details.context.words.feature(curve.feature)}"


def spans(changes: Sequence[Change], remarks: Sequence[str] = ("", "")) -> list[str]:
    """Write "from 20 to 60" for each change. A value that two of them share is written alike."""
    longest: dict[object, str] = {}
    for change in changes:
        points = [change.start, change.end]
        written = names.end_names(change.curve, change.output, points)
        for value, name in zip(change.curve.grid[points], written, strict=True):
            longest[value] = max(longest.get(value, ""), name, key=len)

    def end(curve: Curve, point: int, remark: str) -> str:
        return longest[curve.grid[point]] + in_brackets(remark, *_doubts(curve, point))

    return [
        f"from {end(each.curve, each.start, remarks[0])} to {end(each.curve, each.end, remarks[1])}"
        for each in changes
    ]


def _doubts(curve: Curve, point: int) -> list[str]:
    """Say what makes the effect of a level thin evidence."""
    if curve.kind != "categorical":
        return []
    folds = curve.details.context.folds
    unseen = folds.unseen_levels.get(curve.feature, ()) if folds else ()
    few = if_few(curve, curve.counts[point])
    return [few, "unseen by some fold"] if curve.grid[point] in unseen else [few]


def in_brackets(*remarks: str) -> str:
    text = ", ".join(filter(None, remarks))
    return f" ({text})" if text else ""


def if_few(curve: Curve, amount: float) -> str:
    """Write "3 rows" where a statement rests on few, and otherwise nothing."""
    if not curve.details.context.is_weighted:
        return _text.counted(round(amount), "row") if amount < FEW_ROWS else ""
    share = amount / (curve.counts.sum() + curve.n_missing)
    return f"{_text.percent(share)} of the weight" if share < RARE_LEVEL else ""


def does(curve: Curve, output: int, size: float, *, again: bool = False) -> str:
    """Write "adds 3 to the prediction". ``again`` is for a sentence that has named the response."""
    context = curve.details.context
    subject = "it" if again else the_response(curve, output)
    if context.link == "logit":
        odds = names.linked_name(curve, output).removeprefix("log ")
        subject = "them" if again else f"the {odds}"
    if abs(size) <= context.noise[output]:
        return f"does not change {subject}"
    if context.link is not None:
        return f"multiplies {subject} by {_text.ratio(size)}"
    if size < 0:
        return f"lowers {subject} by {_text.number(-size)}"
    return f"adds {_text.number(size)}" + ("" if again else f" to {subject}")


def interval(change: Change) -> str:
    """Write " (95% interval 2.10 to 3.90)" for a change that is no chance, or else nothing."""
    details, margin = change.curve.details, change.margin
    if details.deviations is None or margin <= details.context.noise.min():
        return ""
    if details.context.link is None:  # "lowers by" has no sign
        low, high = _text.numbers_apart(abs(change.size) - margin, abs(change.size) + margin)
    else:
        low, high = _text.ratios_apart(change.size - margin, change.size + margin)
    return f" ({100 * details.deviations.level:g}% interval {low} to {high})"
