"""An explanation as strict JSON, and back: the versions of the format, and its checks.

The fields of ``ExplanationData``, and of all that it holds, are the keys. A new field needs only a
default, which older files then give it. To rename a field or change its meaning, raise
``FORMAT_VERSION`` and rewrite older files in ``upgrading``.
"""

import json
from collections.abc import Sequence
from typing import Any

from hidimstat_ale._results.codecs import Decoder, checked, encode
from hidimstat_ale._results.effects import Curve, CurveDetails, Surface
from hidimstat_ale._results.explanation_data import ExplanationData
from hidimstat_ale._results.metadata import (
    Context,
    DisplayNames,
    FullRange,
    Margin,
    ObservedMeans,
)
from hidimstat_ale._results.upgrading import Document, upgraded
from hidimstat_ale._types import Array

FORMAT_VERSION = 4

_SCALES = ("prediction", "probability", "share", "score")
_DAMAGE = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)

# These fields have defaults, but version 2 always wrote them, so a file that lacks one is damaged.
# New fields do not belong here.
_ALWAYS_WRITTEN: dict[type, set[str]] = {
    ExplanationData: {"totals", "offsets", "observed_overall", "observed_unused"},
    Context: {
        "link", "output_names", "is_weighted", "uncertainty", "n_replicates", "response_range",
        "words",
    },
    DisplayNames: {"model", "response", "features"},
    Curve: {"lower", "upper", "p_value", "pdp", "groups", "regions"},
    CurveDetails: {
        "missing_bounds", "pdp_gap", "by", "rules", "reference", "mean_effect", "tail",
        "observed", "overall_p_value", "heterogeneity",
    },
    Surface: {"lower", "upper"},
    Margin: {"knots"},
}  # fmt: skip


def to_json(review: ExplanationData) -> str:
    saved = {
        "format_version": FORMAT_VERSION,
        "context": encode(review.context, Context),
        **encode(review, ExplanationData),
    }
    return json.dumps(saved, allow_nan=False)


def from_json(text: str | bytes) -> ExplanationData:
    try:
        saved = json.loads(text)
        version = checked(saved["format_version"], int)
        if version <= FORMAT_VERSION:
            return _read(saved, version)
    except _DAMAGE as error:
        cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else error
        raise ValueError(f"This is not a saved Explanation, or it is damaged: {cause}.") from error
    raise ValueError(
        f"This Explanation has format_version {version}, newer than the {FORMAT_VERSION} that "
        "this release reads. Upgrade hidimstat_ale."
    )


def _read(saved: Document, version: int) -> ExplanationData:
    if version < 1:
        raise ValueError(f"format_version {version} never existed")
    saved = upgraded(saved, version)

    # The context is saved once, and every effect is given it.
    context = Decoder(_ALWAYS_WRITTEN, supplied={}).decode(saved["context"], Context)
    decoder = Decoder(_ALWAYS_WRITTEN, supplied={"context": context})
    review: ExplanationData = decoder.decode(saved, ExplanationData)
    _check_review(review)
    return review


# The parts of a loaded explanation must fit together


def _check_review(review: ExplanationData) -> None:
    outputs = review.curves[0].outputs
    context = review.context
    _require(0 <= review.settings.confidence_level < 1, "confidence_level is wrong")
    _require(context.scale in _SCALES, f"the scale is {context.scale!r}")
    _require(context.link in (None, "log", "logit"), f"the link is {context.link!r}")
    names = outputs if context.output_names is None else context.output_names
    _require(len(names) == len(outputs) > 0, "the outputs' names differ")
    per_output = (review.r2_main, review.r2_pairs, context.noise, *review.totals.values())
    _check_shapes((len(outputs),), context.response_range, *per_output)
    _require(context.uncertainty != "folds" or context.folds is not None, "the folds are missing")
    is_drawn = review.settings.uncertainty in ("data", "refit")
    _require(bool(review.settings.n_bootstraps) or not is_drawn, "n_bootstraps is missing")
    n_folds = context.folds.n_folds if context.folds else 0
    for curve in review.curves + review.unlisted:
        _require(len(curve.folds or ()) == n_folds, "a curve has not one line for each fold")
        _require((curve.pdp is None) == (curve.details.pdp_gap is None), "a PDP lacks its gap")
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
    _check_shapes((len(outputs),), details.pdp_gap, details.mean_effect, details.roughness)
    if details.steps is not None:
        _check_shapes((len(outputs),), details.steps.rising, details.steps.falling)
    if (ice := details.ice) is not None:
        _check_shapes((len(ice.own_values), *curve.values.shape), ice.values)
        _check_shapes((len(ice.own_values), len(outputs)), ice.own_responses)
        _check_shapes((len(outputs),), ice.level)
    if (deviations := details.deviations) is not None:
        shape = (len(deviations.values), len(curve.grid) + 1, len(outputs))
        _check_shapes(shape, deviations.values)
    _check_shapes((2, len(outputs)), details.missing_bounds)
    _check_observed(details.observed, len(outputs))
    _require(details.reference in (None, *range(len(curve.grid))), "a reference is off its grid")
    _require(len(details.rules) == len(curve.regions or ()), "regions and their rules differ")
    subsets = (*(curve.groups or {}).values(), *(curve.regions or {}).values())
    for part in (*subsets, *(curve.folds or ())):
        _require(part.values.shape == curve.values.shape, "a subset or a fold has another grid")
        _check_curve(part, outputs)
    if details.tail is not None:
        _check_curve(details.tail.whole, outputs)


def _check_effect(
    effect: Curve | Surface, outputs: tuple[Any, ...], axes: list[tuple[Array, str, Margin]]
) -> None:
    _require(effect.outputs == outputs, "the responses differ")
    _require((effect.lower is None) == (effect.upper is None), "a band has one bound")
    kinds = [kind for _, kind, _ in axes]
    _check_on_grids([grid for grid, _, _ in axes], kinds, effect, len(outputs))
    _check_shapes(effect.values.shape, effect.lower, effect.upper)
    if (full_range := effect.details.full_range) is not None:
        _check_on_grids(full_range.grids, kinds, full_range, len(outputs))
    _check_shapes((len(outputs),), effect.mean_prediction)
    for grid, kind, margin in axes:
        expected = "categorical" if margin.edges is None else "continuous"
        _require(grid.ndim == 1 and kind == expected, f"a grid does not fit its kind {kind!r}")
        n_bars = len(grid) if margin.edges is None else len(margin.edges) - 1
        _check_shapes((n_bars,), margin.heights)
        if margin.knots is not None:
            _check_shapes(margin.knots.values.shape, margin.knots.below, margin.knots.up_to)


def _check_on_grids(
    grids: Sequence[Array], kinds: list[str], effect: Curve | Surface | FullRange, n_outputs: int
) -> None:
    n_points = [len(grid) for grid in grids]
    n_slots = [size - (kind == "continuous") for size, kind in zip(n_points, kinds, strict=True)]
    _check_shapes((*n_points, n_outputs), effect.values)
    _check_shapes(tuple(n_slots), effect.counts)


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
