"""Everything that is known about a whole model, and the user's own words for it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from hidimstat_ale._results.effects import Curve, Surface
from hidimstat_ale._results.metadata import Context, DisplayNames, ObservedMeans
from hidimstat_ale._results.settings import Settings
from hidimstat_ale._types import Array

LARGE_FALL = 0.05  # in R², when the surfaces are added
BEYOND_RANGE = 1.25  # a feature that is nearly all of a model may exceed its range a little


@dataclass(frozen=True, eq=False)
class Offset:
    """Two effects that nearly cancel over the rows."""

    features: tuple[str, str]
    correlation: float
    joint_importance: float  # the SD of their sum


@dataclass(frozen=True, eq=False, kw_only=True)
class Tie:
    """Columns that cannot move alone."""

    kind: str  # "dummies", "function", "angle", "shares", "linear" or "derived"
    columns: tuple[str, ...]  # the source first, if there is one
    feature: str | None  # the one feature that they are, or would be
    is_applied: bool  # if not, their curves rest on rows that cannot exist
    is_declared: bool  # by the user; otherwise it was found


@dataclass(frozen=True, eq=False, kw_only=True)
class Reading:
    """How a feature is read, if it is not simply a column."""

    columns: tuple[str, ...]
    levels: tuple[str, ...] = ()  # one for each column, if they are dummies
    is_angle: bool = False  # if they are its sine and cosine
    missing_code: float | None = None  # the number that the model takes as missing
    period: float = math.tau  # the angle after a full turn; before version 4, in radians
    is_found: bool = False  # if so, a row with two levels is missing, and no error


@dataclass(frozen=True, eq=False, kw_only=True)
class Layout:
    """Where features and outputs lie in other rows and their predictions. Older files lack it."""

    columns: tuple[str, ...] = ()  # the names of all columns of X, in order
    has_feature_names: bool = False  # whether they were given, and are not those of a frame
    readings: Mapping[str, Reading] = field(default_factory=dict)  # any other feature is a column
    output_positions: tuple[int, ...] = ()  # of the explained outputs, among all of the model's


@dataclass(frozen=True, eq=False, kw_only=True)
class ExplanationData:
    """The data behind an ``Explanation``."""

    model: str
    n_rows: int
    n_features: int
    settings: Settings
    r2_main: Array  # (outputs,)
    r2_pairs: Array  # (outputs,)
    skipped: dict[str, str]
    # For each feature in a surface, the SD of its curve plus its surfaces, (outputs,).
    # Files of version 1 lack them.
    totals: Mapping[str, Array] = field(default_factory=dict)
    offsets: tuple[Offset, ...] = ()
    # With observed=True: over all rows, and along the columns that the model does not take.
    observed_overall: ObservedMeans | None = None
    observed_unused: Mapping[str, ObservedMeans] = field(default_factory=dict)
    ties: tuple[Tie, ...] | None = None  # None if they were neither looked for nor declared
    layout: Layout = field(default_factory=Layout)
    curves: tuple[Curve, ...]  # strongest first
    surfaces: tuple[Surface, ...]  # likewise
    unlisted: tuple[Curve, ...] = ()  # of followers, whose effects ``curves`` hold already
    aliases: Mapping[str, str] = field(default_factory=dict)  # columns that give another's curve

    def curve_of(self, name: Any) -> Curve | None:
        """Find the curve that a name asks for, listed or not."""
        name = self.aliases.get(name, name)
        return next((each for each in self.curves + self.unlisted if each.feature == name), None)

    @property
    def context(self) -> Context:
        return self.curves[0].details.context

    @property
    def moved_alone(self) -> set[str]:
        """The tied columns that were moved without the others."""
        return set(self.context.words.moved_alone)

    @property
    def r2_falls(self) -> Array:
        return self.r2_main - self.r2_pairs

    @property
    def tested_share(self) -> float | None:
        """The share of the weight in the observed means, if no fold was tested on the rest."""
        if self.observed_overall is None or not self.context.is_out_of_fold:
            return None
        share = self.observed_overall.weight.sum() / (self.curves[0].details.weight or 1)
        return float(share) if share < 1 - 1e-6 else None

    @property
    def engine(self) -> str:
        used = {effect.engine for effect in (*self.curves, *self.surfaces)}
        return " and ".join(sorted(used, reverse=True))


def named_columns(review: ExplanationData) -> list[str]:
    """List the columns that a figure, a finding or the report may name."""
    names = [curve.feature for curve in review.curves + review.unlisted]
    names += [name for surface in review.surfaces for name in surface.features]
    for curve in review.curves:
        names += [condition.feature for rule in curve.details.rules for condition in rule]
    names += [*review.skipped, *review.observed_unused]
    names += [name for name in (review.settings.by, review.settings.clusters) if name]
    return list(dict.fromkeys(names))


@dataclass(frozen=True, eq=False, kw_only=True)
class RowTerms:
    """One row's prediction, taken apart. All numbers are on the link's scale."""

    names: list[str]
    values: Array  # (terms,)
    baseline: float
    remainder: float | None  # None without the prediction
    curve: Curve  # any of the explanation's, for the name of its response
    output: int


def relabelled(review: ExplanationData, words: DisplayNames) -> ExplanationData:
    """Copy a review so that every effect in it, however deeply nested, has these words."""
    context = replace(review.context, words=words)
    curves = [_in_context(curve, context) for curve in review.curves]
    surfaces = [
        replace(surface, details=replace(surface.details, context=context))
        for surface in review.surfaces
    ]
    unlisted = tuple(_in_context(curve, context) for curve in review.unlisted)
    return replace(review, curves=tuple(curves), surfaces=tuple(surfaces), unlisted=unlisted)


def _in_context(curve: Curve, context: Context) -> Curve:
    def each_of(parts: Mapping[Any, Curve] | None) -> dict[Any, Curve] | None:
        if parts is None:
            return None
        return {key: _in_context(part, context) for key, part in parts.items()}

    tail = curve.details.tail
    if tail is not None:
        tail = replace(tail, whole=_in_context(tail.whole, context))
    details = replace(curve.details, context=context, tail=tail)
    return replace(
        curve,
        groups=each_of(curve.groups),
        regions=each_of(curve.regions),
        folds=curve.folds and tuple(_in_context(fold, context) for fold in curve.folds),
        details=details,
    )
