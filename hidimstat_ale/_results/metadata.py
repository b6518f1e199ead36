"""What figures, findings and the report need of an effect beyond its public numbers.

An effect holds these in its ``details``. None of this is public interface.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from hidimstat_ale._types import Array

_MOST_PARTNERS = 2  # that a label names


@dataclass(frozen=True, eq=False)
class DisplayNames:
    """The user's own words for the model, the response, the features and their levels.

    It also knows what each feature is tied to, so that every label says so.
    """

    model: str | None = None
    response: str | None = None
    features: Mapping[str, str] = field(default_factory=dict)
    levels: Mapping[str, Mapping[Any, str]] = field(default_factory=dict)  # by feature
    moved_with: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # by feature
    moved_alone: tuple[str, ...] = ()  # the features whose move broke a tie

    def feature(self, name: str) -> str:
        """Label a feature's effect."""
        if name in self.moved_alone:
            return f"{self.column(name)} (tied, moved alone)"
        partners = [self.column(each) for each in self.moved_with.get(name, ())]
        if len(partners) > _MOST_PARTNERS:
            partners = [partners[0], f"{len(partners) - 1:,} more"]
        return (
            f"{self.column(name)} (with {' and '.join(partners)})"
            if partners
            else self.column(name)
        )

    def column(self, name: str) -> str:
        """Name a feature where it does not move, as in a rule or a group."""
        return self.features.get(name, name)

    def level(self, feature: str, level: Any) -> Any:
        """Give the user's words for a level, or else the level itself."""
        return self.levels.get(feature, {}).get(level, level)


@dataclass(frozen=True, eq=False, kw_only=True)
class FoldFacts:
    """The cross-validation whose mean model was explained."""

    n_folds: int
    is_out_of_fold: bool  # whether observed means are set against out-of-fold predictions
    unseen_levels: Mapping[str, tuple[Any, ...]]  # by feature, those that some fold never saw


@dataclass(frozen=True, eq=False, kw_only=True)
class Context:
    """What all effects of one job have in common."""

    scale: str  # "prediction", "probability", "share" (of rows predicted a class) or "score"
    noise: Array  # (outputs,), the size of an effect that is only rounding error
    link: str | None = None  # "log" or "logit"; effects and mean_prediction are on its scale
    output_names: tuple[str, ...] | None = None  # the columns of a frame that the model returns
    is_weighted: bool = False  # counts are then sums of weights, not rows
    uncertainty: str | None = None  # what bands show: "data", "refit" or "folds"
    n_replicates: int | None = None  # behind the bands
    response_range: Array | None = None  # (outputs,), how far apart two rows are at most
    words: DisplayNames = field(default_factory=DisplayNames)
    is_classifier: bool | None = None  # if not, a score is of no class
    folds: FoldFacts | None = None
    quantile: float | None = None  # if the model declares that it predicts one, and not a mean
    why_no_band: str | None = None  # a clause, if refits or folds cannot give one

    @property
    def no_band_note(self) -> str | None:
        """Say why there is no band. Files before version 4 may hold one all the same."""
        if not self.why_no_band:
            return None
        return f"{'the band does not hold' if self.uncertainty else 'no band'}: {self.why_no_band}"

    @property
    def is_out_of_fold(self) -> bool:
        return self.folds is not None and self.folds.is_out_of_fold


@dataclass(frozen=True, eq=False)
class Knots:
    """A continuous feature's distribution function over its whole range, among rows that have it.

    Between two values it rises evenly, from ``up_to`` of one to ``below`` of the next.
    """

    values: Array  # (knots,), from the minimum to the maximum, typed like the grid
    below: Array  # (knots,), the share of the weight that lies below each value
    up_to: Array  # (knots,), that share with the value itself


@dataclass(frozen=True, eq=False)
class Margin:
    """A feature's own distribution."""

    is_ordered: bool
    edges: Array | None  # of the histogram, as fractions of the grid's range; None for levels
    heights: Array  # of its bars, or of the levels
    knots: Knots | None = None  # of a continuous feature's own curve; files of version 1 lack them


class Condition(NamedTuple):
    """One clause of a region's rule, such as ``("temp", "> 0.46")``."""

    feature: str
    relation: str  # with its thresholds; or what stands before the levels, such as "not in"
    levels: tuple[tuple[Any, str], ...] = ()  # each with its name
    or_missing: bool = False


Rule = tuple[Condition, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class ObservedMeans:
    """The data beside the model along one feature, on the response's own scale.

    There is an entry for each value, and one more if some rows miss the feature.
    """

    values: Array  # (values,), levels or the feature's mean in each bin
    are_bins: bool
    weight: Array  # (entries,)
    observed: Array  # (entries, outputs)
    predicted: Array  # likewise
    lower: Array  # likewise, of the observed mean
    upper: Array  # likewise
    p_value: Array  # (outputs,), against observed - predicted being the same everywhere

    @property
    def has_missing(self) -> bool:
        return len(self.weight) > len(self.values)


@dataclass(frozen=True, eq=False, kw_only=True)
class ObservedAlong:
    """The data beside the model along a column that the model does not take."""

    feature: str
    means: ObservedMeans
    outputs: tuple[Any, ...]
    context: Context


@dataclass(frozen=True, eq=False, kw_only=True)
class FullRange:
    """An effect on its whole grid, also beyond the window, and on the same level."""

    grids: tuple[Array, ...]  # one, or two for a surface
    values: Array  # (points, [points,] outputs)
    counts: Array  # (slots, [slots])


@dataclass(frozen=True, eq=False, kw_only=True)
class RowSteps:
    """What moving a feature did to single rows. Every row counts, and rounding does not."""

    rising: Array  # (outputs,), the share of the rows that have it whose response rose with it
    falling: Array  # likewise; a row may do both, below and above its own value
    changes: bool  # whether any row's response changed, also from a missing value
    varies: bool  # whether any two rows changed differently over the same step


@dataclass(frozen=True, eq=False, kw_only=True)
class IceLines:
    """Single rows' responses along the grid, on the level of the curve and its PDP."""

    values: Array  # (lines, points, outputs)
    own_values: Array  # (lines,), each row's own value of the feature, typed like the grid
    own_responses: Array  # (lines, outputs), its response there
    level: Array  # (outputs,); adding it to the lines, or to the PDP, gives responses


@dataclass(frozen=True, eq=False, kw_only=True)
class Deviations:
    """How refits or folds stray along a curve, which gives the interval of any change on it.

    They are scaled so that the norm of a difference between two points is its half-width.
    """

    values: Array  # (replicates, points + 1, outputs); a missing value's effect is last
    level: float  # of the intervals


@dataclass(frozen=True, eq=False, kw_only=True)
class Partner:
    """The other feature that moves most closely with a feature, over the rows."""

    feature: str
    association: float  # from 0 to 1
