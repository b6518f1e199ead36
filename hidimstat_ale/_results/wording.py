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
    """Name the response, or one of its outputs."""
    if len(effect.outputs) > 1 and output is None:
        return SCALES[effect.details.context.scale]
    label = effect.outputs[output or 0]
    if effect.details.context.scale == "prediction" and effect.outputs != (0,):
        return f"output {label}"
    return _ONE_OUTPUT[effect.details.context.scale].format(label)


def output_name(effect: Curve | Surface, output: int) -> str:
    label = effect.outputs[output]
    return f"output {label}" if effect.details.context.scale == "prediction" else str(label)


def level_names(levels: Sequence[Any]) -> list[str]:
    """Write levels briefly, but never so that two look alike."""
    brief = [_brief(level) for level in levels]
    return brief if len(set(brief)) == len(brief) else [_exact(level) for level in levels]


def _brief(level: Any) -> str:
    if level is None:
        return "(missing)"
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
