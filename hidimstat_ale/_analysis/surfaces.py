"""Compute surfaces."""

from collections.abc import Iterable
from itertools import product

from hidimstat_ale._analysis.job import Job
from hidimstat_ale._analysis.local import GROUP_VALUES
from hidimstat_ale._analysis.planner import Plan
from hidimstat_ale._engines.moves import Advance, bounded, portion
from hidimstat_ale._estimate import statistics
from hidimstat_ale._estimate.axis import Side
from hidimstat_ale._estimate.surface import estimate_surface, read_surface, sides
from hidimstat_ale._results.effects import Surface
from hidimstat_ale._types import Array


def compute_surfaces(job: Job, pairs: Iterable[list[Plan]], count: int) -> list[Surface]:
    def cost(pair: list[Plan]) -> int:
        return len(_corners(pair)) * job.data.n_rows * job.engine.n_outputs

    surfaces = []
    with job.progress.stage("ALE surfaces", count) as advance:
        for part in bounded(pairs, cost, GROUP_VALUES):
            surfaces += _surfaces_at_once(job, part, portion(advance, len(part)))
            job.planner.forget_surfaces()
    return surfaces


def _corners(pair: list[Plan]) -> list[tuple[Side, ...]]:
    return list(product(*(sides(plan.axis) for plan in pair)))


def _surfaces_at_once(job: Job, pairs: list[list[Plan]], advance: Advance) -> list[Surface]:
    moves = [
        tuple((plan.mover, side) for plan, side in zip(pair, corner, strict=True))
        for pair in pairs
        for corner in _corners(pair)
    ]
    moved = iter(job.engine.evaluate(moves, advance))
    return [
        _surface(job, pair, {corner: next(moved) for corner in _corners(pair)}) for pair in pairs
    ]


def _surface(job: Job, pair: list[Plan], corners: dict[tuple[Side, ...], Array]) -> Surface:
    first, second = pair
    axes = (first.axis, second.axis)
    values, masses = estimate_surface(axes, corners, job.data.weights)
    at_rows = read_surface(values, axes)
    job.add_to_explained(at_rows)
    complete = first.axis.slots < first.axis.n_slots
    return Surface(
        features=(first.feature.name, second.feature.name),
        kinds=(first.kind, second.kind),
        grids=(first.grid, second.grid),
        values=values[first.axis.window, second.axis.window],
        counts=job.data.as_counts(masses)[first.axis.shown_slots, second.axis.shown_slots],
        strength=statistics.spread(at_rows[complete], job.data.weights_of(complete)),
        engine=job.engine.name,
        _margins=(first.margin, second.margin),
        **job.about_response,
    )
