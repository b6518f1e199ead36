"""What a scorecard holds, and its steps as curves to draw."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from hidimstat_ale._inputs.columns import read_column
from hidimstat_ale._results.effects import Curve, point_weights
from hidimstat_ale._results.explanation_data import Layout
from hidimstat_ale._scoring.banding import Bands, Ranges
from hidimstat_ale._scoring.locating import as_values_of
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


class Overlay(NamedTuple):
    """A curve and a scorecard's steps, on one level."""

    curve: Curve
    steps: Curve


def over_curve(term: ScorecardTerm, curve: Curve) -> Overlay:
    """Without a reference, shift the curve to the steps, whose heights are those of the table."""
    (bands,) = term.axes
    points = read_column(curve.grid)
    heights = term.effects[bands.locate(points), None]
    if_missing = term.effects[-1:] if bands.has_missing else None
    details = replace(curve.details, tail=None, full_range=None)
    curve = replace(curve, folds=None, details=details)
    steps = replace(curve, values=heights, missing_effect=if_missing)
    if details.reference is None:
        weights = point_weights(curve.counts, len(curve.grid))
        shift = np.average(heights - curve.values, axis=0, weights=weights)
        missing = None if curve.missing_effect is None else curve.missing_effect + shift
        curve = replace(curve, values=curve.values + shift, missing_effect=missing)
    if curve.kind == "categorical" or not isinstance(bands.present, Ranges):
        return Overlay(curve, steps)

    # Each band is a level line, from its lower to its upper edge within the window.
    first, last = bands.locate(points.take(np.array([0, -1])))
    edges = as_values_of(bands.feature, points, bands.present.edges[first:last])
    ends = np.concatenate([points.values[:1], edges.repeat(2), points.values[-1:]])
    steps = replace(
        steps,
        grid=points.decode(ends),
        values=term.effects[first : last + 1].repeat(2)[:, None],
        counts=np.ones(len(ends) - 1),
        details=replace(details, reference=None),
    )
    return Overlay(curve, steps)
