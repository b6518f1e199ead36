"""Check that the parts of a loaded review fit together."""

from typing import Any

from hidimstat_ale._results.details import Margin, ObservedMeans
from hidimstat_ale._results.effects import Curve, Surface
from hidimstat_ale._results.review import ExplanationData
from hidimstat_ale._results.wording import SCALES
from hidimstat_ale._types import Array


def check_review(review: ExplanationData) -> None:
    outputs = review.curves[0].outputs
    context = review.context
    _require(0 <= review.settings.confidence_level < 1, "confidence_level is wrong")
    _require(context.scale in SCALES, f"the scale is {context.scale!r}")
    _require(context.link in (None, "log", "logit"), f"the link is {context.link!r}")
    _require(len(context.output_names or outputs) == len(outputs), "the outputs' names differ")
    per_output = (review.r2_main, review.r2_pairs, context.noise, *review.totals.values())
    _check_shapes((len(outputs),), context.response_range, *per_output)
    for curve in review.curves:
        _check_curve(curve, outputs)
    for surface in review.surfaces:
        axes = list(zip(surface.grids, surface.kinds, surface.details.margins, strict=True))
        _check_effect(surface, outputs, axes)
        _check_shapes((len(outputs),), surface.strength)
    for means in (review.observed_overall, *review.observed_unused.values()):
        _check_observed(means, len(outputs))


def _check_curve(curve: Curve, outputs: tuple[Any, ...]) -> None:
    details = curve.details
    _check_effect(curve, outputs, [(curve.grid, curve.kind, details.margin)])
    _check_shapes(curve.values.shape, curve.pdp)
    _check_shapes((len(outputs),), curve.importance, curve.missing_effect, curve.p_value)
    _check_shapes((len(outputs),), details.pdp_gap, details.mean_effect)
    _check_shapes((2, len(outputs)), details.missing_bounds)
    _check_observed(details.observed, len(outputs))
    _require(details.reference in (None, *range(len(curve.grid))), "a reference is off its grid")
    _require(len(details.rules) == len(curve.regions or ()), "regions and their rules differ")
    for part in (*(curve.groups or {}).values(), *(curve.regions or {}).values()):
        _require(part.values.shape == curve.values.shape, "a group or region has another grid")
        _check_curve(part, outputs)
    if details.tail is not None:
        _check_curve(details.tail.whole, outputs)


def _check_effect(
    effect: Curve | Surface, outputs: tuple[Any, ...], axes: list[tuple[Array, str, Margin]]
) -> None:
    _require(effect.outputs == outputs, "the responses differ")
    _require((effect.lower is None) == (effect.upper is None), "a band has one bound")
    n_points = [len(grid) for grid, _, _ in axes]
    n_slots = [len(grid) - 1 if kind == "continuous" else len(grid) for grid, kind, _ in axes]
    _check_shapes((*n_points, len(outputs)), effect.values, effect.lower, effect.upper)
    _check_shapes(tuple(n_slots), effect.counts)
    _check_shapes((len(outputs),), effect.mean_prediction)
    for grid, kind, margin in axes:
        expected = "categorical" if margin.edges is None else "continuous"
        _require(grid.ndim == 1 and kind == expected, f"a grid does not fit its kind {kind!r}")
        n_bars = len(grid) if margin.edges is None else len(margin.edges) - 1
        _check_shapes((n_bars,), margin.heights)
        if margin.knots is not None:
            _check_shapes(margin.knots.values.shape, margin.knots.below, margin.knots.up_to)


def _check_observed(means: ObservedMeans | None, n_outputs: int) -> None:
    if means is None:
        return
    n_entries = len(means.values) + 1 if means.has_missing else len(means.values)
    _check_shapes((n_entries,), means.weight)
    _check_shapes((n_entries, n_outputs), means.observed, means.predicted, means.lower, means.upper)
    _check_shapes((n_outputs,), means.p_value)


def _check_shapes(shape: tuple[int, ...], *arrays: Array | None) -> None:
    for array in arrays:
        if array is not None:
            _require(array.dtype.kind in "if", f"found {array.dtype} in place of numbers")
            _require(array.shape == shape, f"an array has the shape {array.shape}, not {shape}")


def _require(holds: bool, problem: str) -> None:
    if not holds:
        raise ValueError(problem)
