"""A review as strict JSON, and back.

The keys below are the format. To change one, raise ``FORMAT_VERSION`` and add a migration.
"""

import json
from functools import partial
from typing import Any

from hidimstat_ale._results import details
from hidimstat_ale._results.codecs import (
    ARRAY,
    FLAG,
    INTEGER,
    LABEL,
    NUMBER,
    TEXT,
    Codec,
    mapping,
    optional,
    plain,
    record,
    sequence,
)
from hidimstat_ale._results.consistency import check_review
from hidimstat_ale._results.effects import Curve, Surface
from hidimstat_ale._results.migrations import MIGRATIONS
from hidimstat_ale._results.review import ExplanationData, Offset
from hidimstat_ale._results.settings import Settings

FORMAT_VERSION = 2

_DAMAGE = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)

_CONTEXT = record(
    details.Context,
    scale=TEXT,
    noise=ARRAY,
    link=optional(TEXT),
    output_names=optional(sequence(TEXT)),
    is_weighted=FLAG,
    uncertainty=optional(TEXT),
    n_replicates=optional(INTEGER),
    response_range=optional(ARRAY),
    words=record(
        details.DisplayNames,
        model=optional(TEXT),
        response=optional(TEXT),
        features=mapping(TEXT, TEXT),
    ),
)
_SETTINGS = record(
    Settings,
    method=TEXT,
    link=optional(TEXT),
    feature_type=TEXT,
    grid_resolution=plain(int, str),
    has_grid_points=FLAG,
    percentiles=sequence(NUMBER, 2),
    min_bin_points=optional(INTEGER),
    centering=TEXT,
    weight_type=optional(TEXT),
    subsample=optional(INTEGER),
    by=optional(TEXT),
    has_regions=FLAG,
    has_pair_search=FLAG,
    confidence_level=NUMBER,
    band=optional(TEXT),
    uncertainty=optional(TEXT),
    n_bootstraps=optional(INTEGER),
    clusters=optional(TEXT),
    n_clusters=optional(INTEGER),
    random_state=optional(plain(int, str)),
    why_not_trees=optional(TEXT),
    n_partitions=optional(INTEGER),
    n_sampled=optional(INTEGER),
)
_MARGIN = record(
    details.Margin,
    is_ordered=FLAG,
    edges=optional(ARRAY),
    heights=ARRAY,
    knots=optional(record(details.Knots, values=ARRAY, below=ARRAY, up_to=ARRAY)),
)
_OBSERVED = record(
    details.ObservedMeans,
    values=ARRAY,
    are_bins=FLAG,
    weight=ARRAY,
    observed=ARRAY,
    predicted=ARRAY,
    lower=ARRAY,
    upper=ARRAY,
    p_value=ARRAY,
)
_RULE = sequence(record(details.Condition, feature=TEXT, relation=TEXT, n_levels=INTEGER))
_OFFSET = record(Offset, features=sequence(TEXT, 2), correlation=NUMBER, joint_importance=NUMBER)
_EFFECT_KEYS = {
    "values": ARRAY,
    "lower": optional(ARRAY),
    "upper": optional(ARRAY),
    "counts": ARRAY,
    "outputs": sequence(LABEL),
    "mean_prediction": ARRAY,
    "engine": TEXT,
}


def _curve(context: details.Context) -> Codec:
    # Curves nest: in groups, in regions and in a tail.
    nested = Codec(lambda value: curve.write(value), lambda saved: curve.read(saved))
    curve: Codec = record(
        Curve,
        **_EFFECT_KEYS,
        feature=TEXT,
        kind=TEXT,
        grid=ARRAY,
        n_missing=NUMBER,
        missing_effect=optional(ARRAY),
        importance=ARRAY,
        p_value=optional(ARRAY),
        pdp=optional(ARRAY),
        groups=optional(mapping(LABEL, nested)),
        regions=optional(mapping(TEXT, nested)),
        details=record(
            partial(details.CurveDetails, context=context),
            margin=_MARGIN,
            missing_bounds=optional(ARRAY),
            pdp_gap=optional(ARRAY),
            by=optional(TEXT),
            rules=sequence(_RULE),
            reference=optional(INTEGER),
            mean_effect=optional(ARRAY),
            shape=optional(TEXT),
            tail=optional(record(details.Tail, share=NUMBER, sides=sequence(TEXT), whole=nested)),
            observed=optional(_OBSERVED),
            overall_p_value=optional(NUMBER),
            heterogeneity=optional(NUMBER),
        ),
    )
    return curve


def _surface(context: details.Context) -> Codec:
    return record(
        Surface,
        **_EFFECT_KEYS,
        features=sequence(TEXT, 2),
        kinds=sequence(TEXT, 2),
        grids=sequence(ARRAY, 2),
        strength=ARRAY,
        details=record(
            partial(details.SurfaceDetails, context=context), margins=sequence(_MARGIN, 2)
        ),
    )


def _review(context: details.Context) -> Codec:
    """The context is saved once, beside these keys, and every effect is given it."""
    return record(
        ExplanationData,
        model=TEXT,
        n_rows=INTEGER,
        n_features=INTEGER,
        settings=_SETTINGS,
        r2_main=ARRAY,
        r2_pairs=ARRAY,
        skipped=mapping(TEXT, TEXT),
        totals=mapping(TEXT, ARRAY),
        offsets=sequence(_OFFSET),
        observed_overall=optional(_OBSERVED),
        observed_unused=mapping(TEXT, _OBSERVED),
        curves=sequence(_curve(context)),
        surfaces=sequence(_surface(context)),
    )


def review_to_json(review: ExplanationData) -> str:
    saved = {"format_version": FORMAT_VERSION, "context": _CONTEXT.write(review.context)}
    saved |= _review(review.context).write(review)
    return json.dumps(saved, allow_nan=False)


def review_from_json(text: str | bytes) -> ExplanationData:
    try:
        saved = json.loads(text)
        version = INTEGER.read(saved["format_version"])
        if version <= FORMAT_VERSION:
            return _read(saved, version)
    except _DAMAGE as error:
        cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else error
        raise ValueError(f"This is not a saved Explanation, or it is damaged: {cause}.") from error
    raise ValueError(
        f"This Explanation has format_version {version}, newer than the {FORMAT_VERSION} that "
        "this release reads. Upgrade hidimstat_ale."
    )


def _read(saved: dict[str, Any], version: int) -> ExplanationData:
    if version < 1:
        raise ValueError(f"format_version {version} never existed")
    for older in range(version, FORMAT_VERSION):
        saved = MIGRATIONS[older](saved)
    context = _CONTEXT.read(saved["context"])
    review: ExplanationData = _review(context).read(saved)
    check_review(review)
    return review
