"""Fetch the rows' local effects, for as many features at a time as memory allows."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from hidimstat_ale._engines.engine import Engine
from hidimstat_ale._engines.moves import Advance, Mover, bounded, portion
from hidimstat_ale._estimate.axis import Side
from hidimstat_ale._estimate.curve import LocalEffects
from hidimstat_ale._estimate.distribution import RankedColumn
from hidimstat_ale._inputs.dataset import Dataset
from hidimstat_ale._types import Array

GROUP_VALUES = 2**24  # predictions held at a time: 128 MB
MAX_GROUPS = 100


class Groups(NamedTuple):
    """The subgroups that ``by`` asks for."""

    name: str
    labels: list[object]
    codes: Array

    @classmethod
    def of(cls, data: Dataset) -> "Groups":
        name = data.by_feature.name if data.by_feature else "group"
        column = data.by_column()
        ranked = RankedColumn.of(column.values, column.missing, None)
        values = ranked.distribution.values
        if len(values) > MAX_GROUPS:
            raise ValueError(
                f"by ({name!r}) has {len(values):,} distinct values, over the limit of "
                f"{MAX_GROUPS} groups. Cut it into a few ranges, as with pandas.qcut."
            )
        labels = pd.Index(column.decode(values), tupleize_cols=False).tolist()
        return cls(name, labels + [None] * bool(column.missing.any()), ranked.ranks)


def local_effects(
    engine: Engine, movers: Sequence[Mover], groups: Groups | None, advance: Advance
) -> Iterator[list[LocalEffects]]:
    cost = 2 * len(movers[0].axis.slots) * engine.n_outputs
    for part in bounded(movers, lambda _: cost, GROUP_VALUES):
        moves = [((mover, side),) for mover in part for side in (Side.LOWER, Side.UPPER)]
        moved = engine.evaluate(moves, portion(advance, len(part)))
        effects = []
        for mover, down, up in zip(part, moved[::2], moved[1::2], strict=True):
            np.subtract(engine.plain, down, out=down)
            np.subtract(up, engine.plain, out=up)
            grouping = (groups.codes, len(groups.labels)) if groups else ()
            effects.append(LocalEffects(mover.axis, down, up, *grouping))
        yield effects
