"""Words for results, shared by the figures and the report."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from hidimstat_ale._results.effects import Curve, Surface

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
        return f"log odds of {_event(effect, output)}"
    name = response_name(effect, output)
    return f"log {name}" if link == "log" else name


def effect_label(effect: Curve | Surface, output: int | None = None) -> str:
    """Label the axis on which a figure shows an effect."""
    link = effect.details.context.link
    if link == "logit":
        return f"Odds ratio of {_event(effect, output)}"
    name = response_name(effect, output)
    return f"Ratio of {name}" if link == "log" else f"Change in {name}"


def observed_label(effect: Curve, output: int | None = None) -> str:
    """Label the axis on which observed and predicted means are compared."""
    context = effect.details.context
    if context.words.response is not None:
        return f"Mean {response_name(effect, output)}"
    if context.scale in ("probability", "share"):
        return f"Share of {_event(effect, output)}"
    return "Mean response"


def _event(effect: Curve | Surface, output: int | None) -> str:
    """Name what a probability is of."""
    context = effect.details.context
    if context.words.response is not None or context.scale not in ("probability", "share"):
        return response_name(effect, output)
    if len(effect.outputs) > 1 and output is None:
        return "each class"
    return class_name(effect, output or 0)


def class_name(effect: Curve | Surface, output: int) -> str:
    """Name a class so that it reads well after "of": "yes", but "class 1"."""
    name = output_name(effect, output)
    is_text = isinstance(effect.outputs[output], str) or effect.details.context.output_names
    return name if is_text else f"class {name}"


def feature_name(effect: Curve | Surface, feature: str) -> str:
    return effect.details.context.words.feature(feature)


def amount_name(effect: Curve | Surface) -> str:
    """Name what an effect's counts count."""
    return "weight" if effect.details.context.is_weighted else "rows"


def level_names(levels: Sequence[Any]) -> list[str]:
    """Write levels briefly, but never so that two look alike."""
    brief = [_brief(level) for level in levels]
    return brief if len(set(brief)) == len(brief) else [_exact(level) for level in levels]


def _brief(level: Any) -> str:
    if level is None:
        return "(missing)"
    if isinstance(level, tuple):  # of a group by several columns
        return ", ".join(map(_brief, level))
    if isinstance(level, float | np.floating):
        return f"{level:.0f}" if level % 1 == 0 and -1e15 < level < 1e15 else f"{level:g}"
    if isinstance(level, np.datetime64 | pd.Timestamp):
        return str(pd.Timestamp(level).tz_localize(None)).removesuffix(" 00:00:00")
    return str(pd.Timedelta(level) if isinstance(level, np.timedelta64) else level)


def _exact(level: Any) -> str:
    return repr(str(level)) if isinstance(level, str) else str(level)


def number(value: float) -> str:
    """Write three significant digits, or a whole number if that is longer."""
    text = f"{value:,.0f}" if 999.5 <= abs(value) < 1e12 else f"{value:#.3g}".removesuffix(".")
    return "0" if value == 0 else text.replace("-", "−")


def count(value: float) -> str:
    return f"{value:,.0f}" if value % 1 == 0 or value >= 100 else f"{value:.3g}"


def listed(names: Sequence[str], most: int) -> str:
    """Join names as in a sentence, and count those that have no room."""
    if len(names) > most:
        names = [*names[:most], f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
