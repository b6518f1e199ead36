"""Everything that is known about a whole model."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from hidimstat_ale._results.details import Context, ObservedMeans
from hidimstat_ale._results.effects import Curve, Surface
from hidimstat_ale._results.settings import Settings
from hidimstat_ale._types import Array


@dataclass(frozen=True, eq=False)
class Offset:
    """Two effects that nearly cancel over the rows."""

    features: tuple[str, str]
    correlation: float
    joint_importance: float  # the SD of their sum


@dataclass(frozen=True, eq=False, kw_only=True)
class ExplanationData:
    """The data behind an ``Explanation``."""

    curves: tuple[Curve, ...]  # strongest first
    surfaces: tuple[Surface, ...]  # likewise
    skipped: dict[str, str]
    r2_main: Array  # (outputs,)
    r2_pairs: Array  # (outputs,)
    model: str
    n_rows: int
    n_features: int
    settings: Settings
    # For each feature in a surface, the SD of its curve plus its surfaces, (outputs,).
    # Files of version 1 lack them.
    totals: Mapping[str, Array] = field(default_factory=dict)
    offsets: tuple[Offset, ...] = ()
    # With observed=True: over all rows, and along the columns that the model does not take.
    observed_overall: ObservedMeans | None = None
    observed_unused: Mapping[str, ObservedMeans] = field(default_factory=dict)

    @property
    def context(self) -> Context:
        return self.curves[0].details.context

    @property
    def engine(self) -> str:
        used = {effect.engine for effect in (*self.curves, *self.surfaces)}
        return " and ".join(sorted(used, reverse=True))
