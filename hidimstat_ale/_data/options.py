"""The options of a job, checked once."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from numbers import Integral, Real
from typing import Any, TypeGuard

import numpy as np

from hidimstat_ale._types import Array

MAX_BINS = 100_000
MAX_REPLICATES = 100_000
METHODS = ("predict", "predict_proba", "decision_function")
_FEATURE_TYPES = ("auto", "continuous", "categorical")


def _choice(*choices: Any) -> Any:
    """Declare an option that takes one of these values. The first is its default."""
    return field(default=choices[0], metadata={"choices": choices})


def _count(least: int) -> Any:
    """Declare an option that is None by default, or else a whole number."""
    return field(default=None, metadata={"least": least})


@dataclass(frozen=True, eq=False)
class Options:
    """Everything that shapes a result besides the model and the data. ``ALE`` describes each."""

    feature_names: Any = None
    one_hot: Any = None
    tied: str = _choice("auto", "warn", "ignore")
    derived: Any = None
    shares: Any = None

    feature_type: Any = "auto"
    method: str = _choice("auto", *METHODS)
    grid_resolution: Any = "auto"
    percentiles: Any = (5, 95)
    confidence_level: float = 0.95
    n_bootstraps: int = 20
    n_jobs: int | None = 1
    random_state: Any = None
    target: Any = None
    sample_weight: Any = None
    grid_points: Any = None
    min_bin_points: int | None = _count(least=1)
    centering: str = _choice("exact", "midpoint")
    band: str = _choice("pointwise", "simultaneous")
    uncertainty: str = _choice("data", "refit")
    y: Any = None
    pdp: bool | str = _choice(False, True, "ice")
    n_ice_lines: int = 100  # only from_estimator sets it, from its subsample
    by: Any = None
    subsample: int | None = _count(least=2)
    batch_size: int | None = _count(least=1)
    engine: str = _choice("auto", "predict", "trees")
    progress: bool | None = _choice(None, True, False)
    regions: bool = _choice(False, True)
    link: str | None = _choice(None, "log", "logit")
    reference: Any = None
    observed: bool = _choice(False, True)
    clusters: Any = None
    weight_type: str = _choice("relative", "frequency")

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> "Options":
        """Pick the options out of all the arguments of the constructor and of a verb."""
        names = {option.name for option in fields(cls)}
        return cls(**{name: arguments[name] for name in names & arguments.keys()})

    def __post_init__(self) -> None:
        if is_sequence(self.observed):
            raise ValueError("observed is True or False. Pass the target as observed=True, y=y.")
        for option in fields(self):
            value = getattr(self, option.name)
            if "choices" in option.metadata:
                check_choice(option.name, value, option.metadata["choices"])
            if "least" in option.metadata and value is not None:
                check_integer(option.name, value, option.metadata["least"])
        if self.observed and self.y is None:
            raise ValueError(
                "observed=True compares the model with the data: pass the target as y=."
            )
        for kind in _each(self.feature_type):
            check_choice("feature_type", kind, _FEATURE_TYPES)
        for bins in _each(self.grid_resolution):
            if not (isinstance(bins, str) and bins == "auto"):
                check_integer("grid_resolution (unless 'auto')", bins, 1, MAX_BINS)
        if self.n_jobs is not None and not (is_integer(self.n_jobs) and self.n_jobs):
            raise ValueError(f"n_jobs must be a non-zero integer (-1: all), got {self.n_jobs!r}.")
        if not isinstance(self.random_state, np.random.Generator | np.random.RandomState | None):
            check_integer("random_state (unless a Generator or RandomState)", self.random_state, 0)
        object.__setattr__(self, "percentiles", _read_percentiles(self.percentiles))
        self._check_band()

    def _check_band(self) -> None:
        level = self.confidence_level
        if not (isinstance(level, Real) and 0 <= float(level) < 1):
            raise ValueError(
                f"confidence_level must be in [0, 1), such as 0.95 (0: no band), got {level!r}."
            )
        check_integer("n_bootstraps", self.n_bootstraps, 2 if level else 0, MAX_REPLICATES)
        if self.uncertainty == "refit" and self.y is None:
            raise ValueError("uncertainty='refit' fits the model again: pass its target as y=.")

    @property
    def n_replicates(self) -> int:
        """Replicates to draw; 0 without a band."""
        if not self.confidence_level:
            return 0
        if self.band == "simultaneous" and self.uncertainty == "data":
            return max(int(self.n_bootstraps), 500)
        return int(self.n_bootstraps)

    @property
    def bootstraps(self) -> bool:
        """Whether bands come from reweighting the rows' stored effects."""
        return self.n_replicates > 0 and self.uncertainty == "data"

    @property
    def refits(self) -> bool:
        """Whether bands come from fitting the model again."""
        return self.n_replicates > 0 and self.uncertainty == "refit"

    @cached_property
    def seed(self) -> int:
        """The one number drawn from ``random_state``; all randomness derives from it."""
        if isinstance(self.random_state, np.random.RandomState):
            return int.from_bytes(self.random_state.bytes(8))
        return int(np.random.default_rng(self.random_state).integers(2**63))

    def draw_rows(self, n_rows: int, size: int) -> Array:
        """Draw at most this many rows, in random order. They move results, so are always seeded."""
        rng = np.random.default_rng(0 if self.random_state is None else self.seed)
        return rng.choice(n_rows, min(size, n_rows), replace=False)


def is_integer(value: Any) -> TypeGuard[int]:
    return isinstance(value, Integral) and not isinstance(value, bool)


def is_sequence(value: Any) -> bool:
    """Whether this is a list, tuple, array, Index or the like, as opposed to one value."""
    sized = hasattr(value, "__len__") and getattr(value, "ndim", 1) > 0
    return sized and not isinstance(value, str | bytes | Mapping)


def check_choice(name: str, value: Any, choices: tuple[Any, ...]) -> None:
    if is_sequence(value) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def check_integer(name: str, value: Any, least: int, most: int | None = None) -> None:
    if not is_integer(value):
        raise TypeError(f"{name} must be an integer, got {value!r}.")
    if value < least or (most is not None and value > most):
        bounds = f"at least {least}" if most is None else f"from {least} to {most:,}"
        raise ValueError(f"{name} must be {bounds}, got {value}.")


def _each(option: Any) -> list[Any]:
    """List the values of an option that may be given per feature."""
    if isinstance(option, Mapping):
        return list(option.values())
    return list(option) if is_sequence(option) else [option]


def _read_percentiles(window: Any) -> tuple[float, float]:
    ends = list(window) if is_sequence(window) else []
    numeric = len(ends) == 2 and all(isinstance(end, Real) for end in ends)
    if not (numeric and 0 <= ends[0] < ends[1] <= 100):
        raise ValueError(
            f"percentiles must be (low, high) with 0 <= low < high <= 100, got {window!r}."
        )
    scale = 100 if ends[1] <= 1 else 1  # fractions, as scikit-learn takes them
    return round(scale * float(ends[0]), 10), round(scale * float(ends[1]), 10)
