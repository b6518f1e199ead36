"""Accumulated Local Effects: what each feature does to a model's predictions."""

from hidimstat_ale._ale import ALE
from hidimstat_ale._comparison import Comparison, compare
from hidimstat_ale._display import ALEDisplay
from hidimstat_ale._explanation import Explanation
from hidimstat_ale._results.effects import Curve, Surface
from hidimstat_ale._scorecard import Scorecard
from hidimstat_ale._version import __version__ as __version__

__all__ = [
    "ALE",
    "ALEDisplay",
    "Comparison",
    "Curve",
    "Explanation",
    "Scorecard",
    "Surface",
    "compare",
]
