"""A review as strict JSON, and back.

The keys are the fields' names without a leading underscore. Renaming or adding a field therefore
changes the format: raise ``FORMAT_VERSION`` and migrate older documents in ``review_from_json``.
"""

import json
from dataclasses import fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

from hidimstat_ale._results.effects import Curve, Margin, Surface
from hidimstat_ale._results.labels import decode_array, decode_label, encode_array, encode_label
from hidimstat_ale._results.review import Review
from hidimstat_ale._results.wording import SCALES
from hidimstat_ale._types import Array

FORMAT_VERSION = 1


def review_to_json(review: Review) -> str:
    return json.dumps({"format_version": FORMAT_VERSION, **_encode(review)}, allow_nan=False)


def review_from_json(text: str | bytes) -> Review:
    try:
        saved = json.loads(text)
        version = _decode(saved["format_version"], int)
        if version <= FORMAT_VERSION:
            _require(version == FORMAT_VERSION, f"format_version {version} never existed")
            review: Review = _decode(saved, Review)
            _check_review(review)
            return review
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else error
        raise ValueError(f"This is not a saved Explanation, or it is damaged: {cause}.") from error
    raise ValueError(
        f"This Explanation has format_version {version}, newer than the {FORMAT_VERSION} that "
        "this release reads. Upgrade hidimstat_ale."
    )


def _encode(value: Any) -> Any:
    if is_dataclass(value):
        return {f.name.lstrip("_"): _encode(getattr(value, f.name)) for f in fields(value)}
    if isinstance(value, np.ndarray):
        return encode_array(value)
    if isinstance(value, dict):  # as pairs, since the keys of groups need not be text
        return [[encode_label(key), _encode(entry)] for key, entry in value.items()]
    return [_encode(entry) for entry in value] if isinstance(value, tuple) else encode_label(value)


def _decode(saved: Any, hint: Any) -> Any:
    """Build the annotated type, refusing a value of any other."""
    origin, parts = get_origin(hint), get_args(hint)
    if origin is UnionType or NoneType in parts:
        return None if saved is None else _decode(saved, parts[0])
    if hint in (Review, Curve, Surface, Margin):
        hints = get_type_hints(hint)
        return hint(**{name: _decode(saved[name.lstrip("_")], hints[name]) for name in hints})
    if hint == Array:
        return decode_array(saved)
    if hint is Any:
        return decode_label(saved)
    expected = list if origin else (int, float) if hint is float else hint
    _require(isinstance(saved, expected), f"found {saved!r:.40} in place of {hint}")
    if origin is dict:
        return {_decode(key, parts[0]): _decode(entry, parts[1]) for key, entry in saved}
    if origin is tuple:
        _require(parts[-1] is ... or len(saved) == len(parts), "a pair has another length")
        return tuple(_decode(entry, parts[0]) for entry in saved)
    return saved


def _check_review(review: Review) -> None:
    """Check that the arrays fit together."""
    outputs = review.curves[0].outputs
    _require(0 <= float(review.settings["confidence_level"]) < 1, "confidence_level is wrong")
    _check_shapes((len(outputs),), review.r2_main, review.r2_pairs)
    groups = [group for curve in review.curves for group in (curve.groups or {}).values()]
    for curve in (*review.curves, *groups):
        _check_effect(curve, outputs, [(curve.grid, curve.kind, curve._margin)])
        _check_shapes(curve.values.shape, curve.lower, curve.upper, curve.pdp)
        _check_shapes((len(outputs),), curve.importance, curve.missing_effect, curve._pdp_gap)
        _check_shapes((2, len(outputs)), curve._missing_bounds)
        _require((curve.lower is None) == (curve.upper is None), "a band has one bound")
    for surface in review.surfaces:
        axes = list(zip(surface.grids, surface.kinds, surface._margins, strict=True))
        _check_effect(surface, outputs, axes)
        _check_shapes((len(outputs),), surface.strength)


def _check_effect(
    effect: Curve | Surface, outputs: tuple[Any, ...], axes: list[tuple[Array, str, Margin]]
) -> None:
    _require(effect.outputs == outputs and effect._scale in SCALES, "the responses differ")
    _check_shapes((len(outputs),), effect.mean_prediction, effect._noise)
    _check_shapes((*(len(grid) for grid, _, _ in axes), len(outputs)), effect.values)
    _check_shapes(
        tuple(len(grid) - (kind == "continuous") for grid, kind, _ in axes), effect.counts
    )
    for grid, kind, margin in axes:
        expected = "categorical" if margin.edges is None else "continuous"
        _require(grid.ndim == 1 and kind == expected, f"a grid does not fit its kind {kind!r}")
        _check_shapes(
            (len(grid) if margin.edges is None else len(margin.edges) - 1,), margin.heights
        )


def _check_shapes(shape: tuple[int, ...], *arrays: Array | None) -> None:
    for array in arrays:
        if array is not None:
            _require(array.dtype.kind in "if", f"found {array.dtype} in place of numbers")
            _require(array.shape == shape, f"an array has the shape {array.shape}, not {shape}")


def _require(holds: bool, problem: str) -> None:
    if not holds:
        raise ValueError(problem)
