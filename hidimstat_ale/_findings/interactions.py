"""Findings about features whose effects depend on each other."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from hidimstat_ale._findings import phrases
from hidimstat_ale._findings.phrases import Change, Finding
from hidimstat_ale._results import summary, wording
from hidimstat_ale._results.effects import Curve, beyond_rounding, point_weights
from hidimstat_ale._results.explanation_data import ExplanationData
from hidimstat_ale._results.metadata import Rule
from hidimstat_ale._results.subsets import parting_levels, region_gap, short_rule
from hidimstat_ale._types import Array

_MOST_PAIRS = 3
_MOST_CURVES = 2
_LEAST_OVERLAP = 0.1  # of two regions' distributions
_LEAST_ROWS = 10  # of a region, at a level that is named and for a step between levels
_SMALL_STEP = 0.02  # as a share of all that two regions' curves part
_OPPOSED = -0.5  # a correlation between two regions' curves
_LEAST_DIFFERENCE = 0.25  # between the two changes that are quoted, as a share of the larger
_LEAST_OPPOSITE = 0.15  # the smaller of two opposite changes, as a share of the larger


def strong_pairs(review: ExplanationData) -> Iterator[Finding]:
    """Name the few strongest surfaces."""
    least = phrases.least_size(review)
    context = review.context
    surfaces = [each for each in review.surfaces if review.moved_alone.isdisjoint(each.features)]
    curves = phrases.readable_curves(review) or review.curves
    for rank, surface in enumerate(surfaces[:_MOST_PAIRS]):
        strength = beyond_rounding(surface.strength, surface)
        if strength <= least:
            return
        top = curves[0]
        message = (
            f"The effects of {phrases.feature_listing(surface.features, context.words)} depend on "
            f"each other: the interaction has an SD of {phrases.spread(surface, strength)}, beside "
            f"{wording.number(beyond_rounding(top.importance, top))} for the largest main effect"
        )
        if surface.empty.mean() > 0.5:
            empty = wording.percent(surface.empty.mean())
            message += f"; {empty} of its cells hold no data, so read it only where there is some"
        if rank == 0 and context.link is None and context.scale in ("probability", "share"):
            message += "; effects that add in log odds also interact on this scale"
        yield Finding(surface.features, message + ".", strength)


class _Contrast(NamedTuple):
    """Two regions, and the two grid points between which their curves part most."""

    size: float
    changes: tuple[Change, ...]  # one in each region, the larger first
    reverses: bool


def differing_regions(review: ExplanationData) -> Iterator[Finding]:
    """Quote a change in two regions, for the curves whose regions differ most."""
    least = phrases.least_size(review)
    gaps = {curve: region_gap(curve) for curve in phrases.readable_curves(review)}
    divided = [curve for curve in gaps if gaps[curve] > least]
    found = []
    for curve in divided:
        regions = dict(zip(curve.details.rules, (curve.regions or {}).values(), strict=True))
        row_weight = _weight_of_a_row(review, curve)
        enough = _LEAST_ROWS * row_weight
        tried = [_contrast(curve, regions, rules, enough) for rules in combinations(regions, 2)]
        if contrasts := list(filter(None, tried)):
            sizes = [contrast.size for contrast in contrasts]
            best = contrasts[summary.first_highest(sizes, review.context.noise.max())]
            message = _sentence(best, row_weight)
            quoted = best.changes[0]
            if not curve.details.margin.is_ordered and abs(quoted.end - quoted.start) > 1:
                message += " Both add up steps through other levels, so a direct change can differ."
            if _intervals_overlap(*best.changes):
                message += " Their intervals overlap, so the difference may be chance."
            if unseen := phrases.if_unseen(best.changes):
                message += f" {unseen}."
            found.append(Finding((curve.feature,), message, gaps[curve], changes=best.changes))
    found.sort(key=lambda finding: -finding.size)
    yield from found[:_MOST_CURVES]


def _intervals_overlap(first: Change, second: Change) -> bool:
    if first.margin is None or second.margin is None:
        return False
    return abs(first.size - second.size) < first.margin + second.margin


def _weight_of_a_row(review: ExplanationData, curve: Curve) -> float:
    """Give what an average row adds to a categorical curve's counts."""
    if review.settings.weight_type in (None, "frequency"):
        return 1.0
    return float(curve.counts.sum() + curve.n_missing) / review.n_rows


def _contrast(
    whole: Curve, regions: dict[Rule, Curve], rules: tuple[Rule, Rule], enough: float
) -> _Contrast | None:
    """Compare two regions where both have rows: at levels, a weight of ``enough``."""
    pair = [regions[rule] for rule in rules]
    if not all(curve.counts.any() for curve in pair):
        return None
    shares = [point_weights(curve.counts / curve.counts.sum(), len(curve.grid)) for curve in pair]
    common = np.minimum(*shares)  # (points,)
    if common.sum() < _LEAST_OVERLAP:
        return None
    both = np.array([curve.values for curve in pair])  # (2, points, outputs)
    both = both - np.average(both, axis=1, weights=common)[:, None]
    sizes = np.sqrt(common @ (both[0] - both[1]) ** 2)
    noise = pair[0].details.context.noise.max()
    output = summary.first_highest(sizes, noise)
    first, second = both[..., output]

    is_usable = common > 0
    if whole.kind == "categorical":
        is_usable = np.minimum(*(curve.counts for curve in pair)) >= enough
        is_usable &= np.isin(np.arange(len(common)), parting_levels(whole))
    if not is_usable.any():
        return None
    stretches = _stretches(pair, first - second, enough)
    # Quote points with many rows if they show the difference, and else any that both regions have.
    for least in (np.median(common[common > 0]) / 4, 0):
        if not (is_chosen := is_usable & (common > least)).any():
            continue
        points = _widest_parting(first - second, stretches, is_chosen, noise)
        changes = both[:, points[1], output] - both[:, points[0], output]
        if np.ptp(changes) > _LEAST_DIFFERENCE * np.abs(changes).max():
            break
    else:
        return None
    if phrases.is_out_of_reach(pair[0], output, np.abs(changes).max()):
        return None
    spreads = np.sqrt(common @ first**2 * (common @ second**2))
    are_opposed = common @ (first * second) < _OPPOSED * spreads
    are_opposite = -changes.prod() > _LEAST_OPPOSITE * np.max(changes**2)
    reverses = bool(are_opposed and are_opposite)
    start, end = points[::-1] if points[1] == pair[0].details.reference else points
    stated = [Change(regions[rule], output, start, end, region=rule) for rule in rules]
    stated.sort(key=lambda change: -abs(change.size))
    return _Contrast(float(sizes[output]), tuple(stated), reverses)


def _stretches(pair: list[Curve], gaps: Array, enough: float) -> Array:
    """Number the points, (points,), anew after each sizeable step that lacks a region's rows."""
    counts = np.array([curve.counts for curve in pair])  # (2, bins or levels)
    is_thin = counts == 0
    if pair[0].kind == "categorical":  # the rows of both levels take a step
        is_thin = counts[:, :-1] + counts[:, 1:] < enough
    is_sizeable = np.abs(np.diff(gaps)) > _SMALL_STEP * np.ptp(gaps)
    return np.concatenate([[0], np.cumsum(is_thin.any(axis=0) & is_sizeable)])


def _widest_parting(gaps: Array, stretches: Array, is_usable: Array, noise: float) -> list[int]:
    """Find the two usable points of one stretch between which the gap changes most."""
    candidates = []
    for stretch in np.unique(stretches[is_usable]):
        candidates.append(np.flatnonzero(is_usable & (stretches == stretch)))
    widths = [np.ptp(gaps[points]) for points in candidates]
    widest = candidates[summary.first_highest(widths, noise)]
    return sorted(widest[summary.extremes(gaps[widest], noise)].tolist())


def _sentence(contrast: _Contrast, row_weight: float) -> str:
    larger, smaller = contrast.changes
    curve = larger.curve
    words = curve.details.context.words
    start, end = wording.end_names(curve, larger.output, [larger.start, larger.end])
    return (
        f"The effect of {words.feature(curve.feature)} "
        f"{'reverses' if contrast.reverses else 'differs'} between subgroups: on average, changing "
        f"it from {start} to {end} {phrases.does(larger)} {_where(larger, row_weight)}, "
        f"but {phrases.does(smaller, again=True)} {_where(smaller, row_weight)}."
    )


def _where(change: Change, row_weight: float) -> str:
    """Name a change's region, and the rows at its rarer level if they are few."""
    curve = change.curve
    text = f"where {short_rule(change.region, curve.details.context.words)}"
    if curve.kind != "categorical":
        return text
    rarer = min(change.start, change.end, key=lambda at: curve.counts[at])
    if curve.counts[rarer] >= phrases.FEW_ROWS * row_weight:
        return text
    amount = f"{wording.count(curve.counts[rarer])} rows"
    if row_weight != 1:
        amount = f"{wording.percent(curve.counts[rarer] / curve.counts.sum())} of the weight"
    (name,) = wording.end_names(curve, change.output, [rarer])
    return f"{text} (with only {amount} at {name})"
