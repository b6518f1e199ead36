"""What figures, findings and the report need of an effect beyond its public numbers.

Every effect holds one such object, as ``details``. None of this is public interface.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from hidimstat_ale._types import Array

if TYPE_CHECKING:
    from hidimstat_ale._results.effects import Curve


@dataclass(frozen=True, eq=False)
class DisplayNames:
    """The user's own words for the model, the response and the features."""

    model: str | None = None
    response: str | None = None
    features: Mapping[str, str] = field(default_factory=dict)

    def feature(self, name: str) -> str:
        return self.features.get(name, name)


@dataclass(frozen=True, eq=False, kw_only=True)
class Context:
    """What all effects of one job have in common."""

    scale: str  # "prediction", "probability", "share" (of rows predicted a class) or "score"
    noise: Array  # (outputs,), the size of an effect that is only rounding error
    link: str | None = None  # "log" or "logit"; effects and mean_prediction are on its scale
    output_names: tuple[str, ...] | None = None  # the columns of a frame that the model returns
    is_weighted: bool = False  # counts are then sums of weights, not rows
    uncertainty: str | None = None  # what bands show: "data" or "refit"
    n_replicates: int | None = None  # behind the bands
    response_range: Array | None = None  # (outputs,), how far apart two rows are at most
    words: DisplayNames = field(default_factory=DisplayNames)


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
    relation: str
    n_levels: int = 0  # that the relation lists between braces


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
class Tail:
    """A large part of an effect that lies beyond the window."""

    share: float  # of the effect's variance, lost by holding the curve flat beyond the window
    sides: tuple[str, ...]  # where it lies: "lower", "upper" or both
    whole: "Curve"  # over the whole range, with its groups and regions but no PDP


@dataclass(frozen=True, eq=False, kw_only=True)
class CurveDetails:
    """The details of a curve, or of one of its groups or regions."""

    context: Context
    margin: Margin  # of all rows, also in a group or region
    missing_bounds: Array | None = None  # (2, outputs)
    pdp_gap: Array | None = None  # (outputs,)
    by: str | None = None  # the name of what ``groups`` go by
    rules: tuple[Rule, ...] = ()  # of ``regions``, in their order
    reference: int | None = None  # the position in the grid at which the effect is zero
    mean_effect: Array | None = None  # (outputs,), over the rows; only with a reference is it not 0
    shape: str | None = None  # over the whole range; None in groups, regions and version 1
    tail: Tail | None = None
    observed: ObservedMeans | None = None
    emphasis: Array | None = None  # (levels,); a comparison chooses levels by it. It is not saved
    overall_p_value: float | None = None  # of all outputs at once
    heterogeneity: float | None = None  # how far local effects vary, on the scale of importance


@dataclass(frozen=True, eq=False, kw_only=True)
class SurfaceDetails:
    """The details of a surface."""

    context: Context
    margins: tuple[Margin, Margin]
