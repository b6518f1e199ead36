"""What a scorecard holds."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

from hidimstat_ale._results.effects import Curve
from hidimstat_ale._results.explanation_data import Layout
from hidimstat_ale._scoring.banding import Bands
from hidimstat_ale._types import Array


@dataclass(frozen=True, eq=False)
class ScorecardTerm:
    """The bands of a feature, or the cells of a pair, row by row."""

    axes: tuple[Bands, ...]
    effects: Array  # (cells,)
    weights: Array  # likewise

    @property
    def name(self) -> str:
        return " × ".join(axis.feature for axis in self.axes)

    @property
    def band_names(self) -> list[str]:
        return [" × ".join(names) for names in product(*(axis.names for axis in self.axes))]


@dataclass(frozen=True, eq=False, kw_only=True)
class ScorecardData:
    """The data behind a ``Scorecard``."""

    base: float
    weight: float  # of all rows
    terms: tuple[ScorecardTerm, ...]  # features by importance, and then pairs
    link: str | None
    is_probability: bool
    fidelity: Mapping[str, float]
    skipped: Mapping[str, str]
    curves: Mapping[str, Curve]
    layout: Layout
