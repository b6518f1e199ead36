"""Fetch the rows' local effects, for as many features or pairs at a time as memory allows.

This is the one place that cuts a job into chunks.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from hidimstat_ale._compute.job import Job
from hidimstat_ale._compute.plan import Placed, Plan
from hidimstat_ale._compute.regions import MOST_REGIONS
from hidimstat_ale._engines.moves import Advance, Move, bounded, portion
from hidimstat_ale._estimate.cross import Corner, CrossEffects, corners
from hidimstat_ale._estimate.grid import Side
from hidimstat_ale._estimate.local import LocalEffects

T = TypeVar("T")
CHUNK_VALUES = 2**24  # held at a time: 128 MB
MAX_REPLICATED_VALUES = 2**28  # in the replicates of one effect: 2 GB


class MeasuredCurve(NamedTuple):
    """A feature, with its local effects on a job's rows."""

    placed: Placed
    effects: LocalEffects


class MeasuredPair(NamedTuple):
    """A pair of features, with their second differences on a job's rows."""

    both: list[Placed]
    effects: CrossEffects


def measure_curves(
    job: Job, features: Iterable[Placed], advance: Advance
) -> Iterator[list[MeasuredCurve]]:
    """Yield chunks of measured features. ``advance`` is told 1 for each."""

    def values_per_output(placed: Placed) -> int:
        _check_room(job, placed.plan, n_outputs=1)  # before the model is called to count them
        return 2 * job.data.n_rows + replicated_values(job, [placed.plan])

    for chunk in _chunks(job, features, values_per_output):
        for placed in chunk:
            _check_room(job, placed.plan, job.evaluator.n_outputs)
        yield _local_effects(job, chunk, portion(advance, len(chunk)))


def measure_pairs(
    job: Job, pairs: Iterable[list[Placed]], advance: Advance
) -> Iterator[list[MeasuredPair]]:
    """Yield chunks of measured pairs. ``advance`` is told 1 for each."""

    def values_per_output(both: list[Placed]) -> int:
        plans = [placed.plan for placed in both]
        return len(_corners(both)) * job.data.n_rows + replicated_values(job, plans)

    for chunk in _chunks(job, pairs, values_per_output):
        yield _cross_effects(job, chunk, portion(advance, len(chunk)))


def replicated_values(job: Job, plans: list[Plan]) -> int:
    """Count the values, for one output, in all replicates of a curve or a surface."""
    n_points = math.prod(plan.grid.n_points for plan in plans)
    n_curves = 1
    if len(plans) == 1:
        n_curves += len(job.groups.labels) if job.groups else 0
        n_curves += MOST_REGIONS if job.options.regions else 0
    return max(job.options.n_replicates, 1) * n_points * n_curves


def _check_room(job: Job, plan: Plan, n_outputs: int) -> None:
    """Refuse a curve whose sums would not fit in memory. Each further output adds two to a slot."""
    n_values = replicated_values(job, [plan]) * (2 * n_outputs - 1)
    if n_values > MAX_REPLICATED_VALUES:
        raise ValueError(
            f"The band of {plan.feature.name!r} would hold {n_values:,} values, over the "
            f"limit of {MAX_REPLICATED_VALUES:,}. Lower n_bootstraps or grid_resolution, or ask "
            "for fewer groups or outputs."
        )


def _chunks(job: Job, items: Iterable[T], per_output: Callable[[T], int]) -> Iterator[list[T]]:
    """Draw items only as they are needed, since each is as long as the data."""
    # Counting the outputs may call the model, so first plan all that one output has room for.
    # Bad input is then refused before any work.
    for planned in bounded(items, per_output, CHUNK_VALUES):
        yield from bounded(planned, per_output, CHUNK_VALUES / job.evaluator.n_outputs)


def _local_effects(job: Job, chunk: list[Placed], advance: Advance) -> list[MeasuredCurve]:
    moves = [((placed.movable, side),) for placed in chunk for side in (Side.LOWER, Side.UPPER)]
    responses = job.evaluate(moves, advance)
    plain = job.plain
    measured = []
    for placed, lower, upper in zip(chunk, responses[::2], responses[1::2], strict=True):
        # In place: these arrays are the bulk of the memory.
        down = np.subtract(plain, lower, out=lower)
        up = np.subtract(upper, plain, out=upper)
        measured.append(MeasuredCurve(placed, LocalEffects(placed.movable.placement, down, up)))
    return measured


def _cross_effects(job: Job, chunk: list[list[Placed]], advance: Advance) -> list[MeasuredPair]:
    moves = [_move_to(both, corner) for both in chunk for corner in _corners(both)]
    responses = iter(job.evaluate(moves, advance))
    measured = []
    for both in chunk:
        at_corners = {corner: next(responses) for corner in _corners(both)}
        first, second = (placed.movable.placement for placed in both)
        measured.append(MeasuredPair(both, CrossEffects.of(first, second, at_corners)))
    return measured


def _corners(both: list[Placed]) -> list[Corner]:
    return corners(both[0].plan.grid, both[1].plan.grid)


def _move_to(both: list[Placed], corner: Corner) -> Move:
    return tuple((placed.movable, side) for placed, side in zip(both, corner, strict=True))
