"""What a result's response, features and values are called, in the user's words."""

import math
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from hidimstat_ale._results.effects import Curve, Surface
from hidimstat_ale._results.metadata import DisplayNames
from hidimstat_ale._text import value_names
from hidimstat_ale._types import Array

_END_ERROR = 0.004  # what rounding an end may do to a change, as a share of it
_CHANCE_OF = re.compile(r"(?:the |predicted )*(?:probability|chance|risk|likelihood) of (.+)", re.I)
_ONE_OUTPUT = {
    "prediction": "prediction",
    "probability": "P({})",
    "share": "share predicted {}",
    "score": "score for {}",
}
SCALES = {
    "prediction": "prediction",
    "probability": "probability",
    "share": "share predicted",
    "score": "score",
}


# The response and the features


def response_name(effect: Curve | Surface, output: int | None = None) -> str:
    """Name the response on its own scale, or one of its outputs: "P(yes)"."""
    own_words = effect.details.context.words.response
    if own_words is None:
        return model_response_name(effect, output)
    if len(effect.outputs) > 1 and output is not None:
        return f"{own_words} ({output_name(effect, output)})"
    return own_words


def model_response_name(effect: Curve | Surface, output: int | None = None) -> str:
    """Name the response by what the model returns, whatever the user calls it."""
    context = effect.details.context
    if len(effect.outputs) > 1 and output is None:
        return SCALES[context.scale]
    name = output_name(effect, output or 0)
    if context.scale == "score" and context.is_classifier is False:
        return "score" if effect.outputs == (0,) else f"score ({name})"
    if context.scale != "prediction":
        return _ONE_OUTPUT[context.scale].format(name)
    if context.output_names is not None:
        return f"prediction ({name})"
    return "prediction" if effect.outputs == (0,) else name


def output_name(effect: Curve | Surface, output: int) -> str:
    """Tell one output from the others: by its class, its column's name or its position."""
    context = effect.details.context
    if context.output_names is not None:
        return context.output_names[output]
    label = effect.outputs[output]
    return f"output {label}" if context.scale == "prediction" else str(label)


def linked_name(effect: Curve | Surface, output: int | None = None) -> str:
    """Name what effects and importances are measured in: "log odds of yes"."""
    link = effect.details.context.link
    if link == "logit":
        return f"log odds {_event(effect, output)}"
    name = response_name(effect, output)
    return f"log {name}" if link == "log" else name


def in_unit(effect: Curve | Surface) -> str:
    """Say what importances are measured in."""
    link = effect.details.context.link
    if link is None:
        return f"on the scale of the {SCALES[effect.details.context.scale]}"
    return "in log odds" if link == "logit" else "on the log scale"


def effect_label(effect: Curve | Surface, output: int | None = None) -> str:
    """Label the axis on which a figure shows an effect."""
    link = effect.details.context.link
    if link == "logit":
        return f"Odds ratio {_event(effect, output)}"
    name = response_name(effect, output)
    return f"Ratio of {name}" if link == "log" else f"Change in {name}"


def observed_label(effect: Curve, output: int | None = None) -> str:
    """Label the axis on which observed and predicted means are compared."""
    context = effect.details.context
    if context.words.response is not None:
        return f"Mean {response_name(effect, output)}"
    if context.scale in ("probability", "share"):
        return f"Share {_event(effect, output)}"
    return "Mean response"


def _event(effect: Curve | Surface, output: int | None) -> str:
    """Say what a probability is of, to follow "odds": "of yes", or "for default risk"."""
    context = effect.details.context
    name = response_name(effect, output)
    if context.words.response is not None:  # it may name the event, or its probability
        chance = _CHANCE_OF.fullmatch(name)
        return f"of {chance[1]}" if chance else f"for {name}"
    if context.scale not in ("probability", "share"):
        return f"of {name}"
    if len(effect.outputs) > 1 and output is None:
        return "of each class"
    return f"of {class_name(effect, output or 0)}"


def class_name(effect: Curve | Surface, output: int) -> str:
    """Name a class so that it reads well after "of": "yes", but "class 1"."""
    name = output_name(effect, output)
    is_text = isinstance(effect.outputs[output], str) or effect.details.context.output_names
    return name if is_text else f"class {name}"


def amount_name(effect: Curve | Surface) -> str:
    """Name what an effect's counts count."""
    return "weight" if effect.details.context.is_weighted else "rows"


# A feature's values


def grid_names(curve: Curve, points: Array | Sequence[int]) -> list[str]:
    """Write the values at these positions in a curve's grid, in the user's words."""
    words = curve.details.context.words
    return feature_values(words, curve.feature, curve.kind, curve.grid[points])


def feature_values(words: DisplayNames, feature: str, kind: str, values: Array) -> list[str]:
    if kind == "categorical":
        return own_level_names(words, feature, values)
    return value_names(values, are_levels=False)


def own_level_names(words: DisplayNames, feature: str, levels: Array) -> list[str]:
    """Write levels in the user's words, where there are some."""
    names = value_names(levels, are_levels=True)
    given = words.levels.get(feature, {})
    return [given.get(level, name) for level, name in zip(levels, names, strict=True)]


def end_names(curve: Curve, output: int, points: Sequence[int]) -> list[str]:
    """Write the ends of a change so exactly that the written ends give that change."""
    ends = curve.grid[list(points)]
    if curve.kind == "categorical":
        # The grid's ends take part, since a level is written in full if it looks like another.
        return grid_names(curve, [*points, 0, -1])[:-2]
    if ends.dtype.kind not in "iuf":
        spans_years = pd.Timedelta(ends.max() - ends.min()).days > 365
        return value_names(ends, are_levels=not spans_years)
    values = curve.values[:, output]
    slopes = np.abs(np.diff(values) / np.diff(curve.grid.astype(float)))
    beside = np.maximum(np.append(slopes, 0), np.append(0, slopes))[list(points)]
    tolerance = _END_ERROR * np.ptp(ends.astype(float))
    size = np.ptp(values[list(points)])
    if size > curve.details.context.noise[output] and beside.any():
        tolerance = min(tolerance, _END_ERROR * size / beside.max())
    return value_names(ends, are_levels=False, tolerance=tolerance or math.inf)
