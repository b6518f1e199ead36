"""Everything that is known about a whole model."""

from dataclasses import dataclass

from hidimstat_ale._results.effects import Curve, Surface
from hidimstat_ale._types import Array


@dataclass(frozen=True, eq=False, kw_only=True)
class Review:
    curves: tuple[Curve, ...]  # strongest first
    surfaces: tuple[Surface, ...]  # likewise
    skipped: dict[str, str]
    r2_main: Array
    r2_pairs: Array
    model: str
    n_rows: int
    n_features: int
    settings: dict[str, str]

    @property
    def engine(self) -> str:
        used = {effect.engine for effect in (*self.curves, *self.surfaces)}
        return " and ".join(sorted(used, reverse=True))
