"""How two features interact: one change of the first, in two parts of the rows.

The parts are the regions of the first feature's curve. A pair that no regions show is read from its
surface, at two values of the second feature.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from hidimstat_ale._findings import phrases
from hidimstat_ale._findings.phrases import Change, Finding
from hidimstat_ale._reading import names, shape, summary
from hidimstat_ale._reading.subsets import parting_levels, region_gap
from hidimstat_ale._results.effects import Curve, Surface, overall, point_weights, transposed
from hidimstat_ale._results.explanation_data import ExplanationData
from hidimstat_ale._results.metadata import Rule
from hidimstat_ale._results.rules import short_rule
from hidimstat_ale._types import Array

_LONGEST_SET = 25  # letters, of the levels in a rule
_MOST_SLICES = 12  # of a surface, those with the most rows
_LEAST_OVERLAP = 0.1  # of the two parts' distributions
_LEAST_ROWS = 10  # of a part, at a level that is named and for a step between levels
_SMALL_STEP = 0.02  # as a share of all that two curves part
_LEAST_DIFFERENCE = 0.25  # between the two changes that are quoted, as a share of the larger


class Contrast(NamedTuple):
    """One change of a feature, on two curves over one grid."""

    first: Change
    second: Change
    size: float  # the root mean square gap between the curves, where both have rows

    @property
    def difference(self) -> float:
        return abs(self.first.size - self.second.size)

    def told(self, first_place: str, second_place: str) -> str:
        """Write "raising x from 1 to 2 adds 3 to y where z > 0, but adds 1 where z <= 0"."""
        first, second = self.first, self.second
        curve, output = first.curve, first.output
        rarer = replace(curve, counts=np.minimum(curve.counts, second.curve.counts))
        (span,) = phrases.spans([replace(first, curve=rarer)])
        return (
            f"{phrases.moving([first])} {span} {phrases.does(curve, output, first.size)} "
            f"{first_place}, but {phrases.does(curve, output, second.size, again=True)} "
            f"{second_place}"
        )


def strongest(review: ExplanationData) -> Iterator[Finding]:
    """Tell the strongest interaction, and the next if it is very large. No pair is told twice."""
    least = summary.least_size(review)
    curves = {curve.feature: curve for curve in summary.readable_curves(review)}
    found = [_of_regions(review, curve) for curve in curves.values() if region_gap(curve) > least]
    for surface in review.surfaces:
        if overall(surface.strength) > least and curves.keys() >= set(surface.features):
            subject = next(name for name in curves if name in surface.features)
            oriented = surface if subject == surface.features[0] else transposed(surface)
            found.append(_of_surface(review, oriented, curves[subject]))

    # Regions come first, as they are measured on the rows themselves.
    told: set[frozenset[str]] = set()
    findings = []
    for finding in filter(None, found):
        subject, *partners = finding.features
        pairs = {frozenset([subject, partner]) for partner in partners}
        if told.isdisjoint(pairs) and review.moved_alone.isdisjoint(partners):
            told |= pairs
            findings.append(finding)
    findings.sort(key=lambda finding: -finding.size)
    yield from findings[:1]
    yield from (finding for finding in findings[1:2] if finding.size > 2 * least)


def _of_regions(review: ExplanationData, curve: Curve) -> Finding | None:
    regions = curve.regions or {}
    rules = dict(zip(regions, curve.details.rules, strict=True))
    drawn = parting_levels(curve) if curve.kind == "categorical" else None
    found = {}
    for keys in combinations(regions, 2):
        pair = [regions[key] for key in keys]
        each = contrast(pair, _enough(review, curve), drawn)
        if each and _is_clear(each, each.first.margin + each.second.margin):
            found[keys] = each
    if not found:
        return None

    # Of two contrasts of about one size, that with fewer conditions reads better.
    scores = [each.size / len({*rules[a], *rules[b]}) ** 0.5 for (a, b), each in found.items()]
    keys = list(found)[shape.first_highest(scores, _noise(curve))]
    first, second = (rules[key] for key in keys)
    shared = tuple(condition for condition in first if condition in second)
    own = [tuple(each for each in rule if each not in shared) for rule in (first, second)]

    def where(rule: Rule) -> str:
        return f"where {short_rule(rule, review.context.words, _LONGEST_SET)}"

    opening = f"on average {where(shared)}" if shared else "on average"
    message = phrases.sentence(f"{opening}, {found[keys].told(*map(where, own))}")
    partners = dict.fromkeys(condition.feature for rule in own for condition in rule)
    features, output = (curve.feature, *partners), found[keys].first.output
    return Finding("interaction", features, message, region_gap(curve), keys, output)


def _of_surface(review: ExplanationData, surface: Surface, curve: Curve) -> Finding | None:
    """``curve`` is that of the surface's first feature."""
    n_points = len(surface.grids[1])
    counts = np.array([point_weights(row, n_points) for row in surface.counts])  # (slots, points)
    commonest = np.sort(np.argsort(-counts.sum(axis=0), kind="stable")[:_MOST_SLICES])
    main = _at_grid(curve, surface.grids[0])
    details = replace(curve.details, deviations=None, reference=None, is_chain=True)
    plain = replace(curve, grid=surface.grids[0], folds=None, details=details)
    slices = {
        at: replace(plain, values=main + surface.values[:, at], counts=counts[:, at])
        for at in commonest
    }
    found = {}
    for points in combinations(slices, 2):
        each = contrast([slices[at] for at in points], _enough(review, curve))
        if each and _is_clear(each, _margin(surface, each.first, points)):
            found[points] = each
    if not found:
        return None
    points = list(found)[shape.first_highest([each.size for each in found.values()], _noise(curve))]

    partner, words = surface.features[1], review.context.words
    values = names.feature_values(words, partner, surface.kinds[1], surface.grids[1])
    relation = "=" if surface.kinds[1] == "categorical" else "is near"  # an edge of wide bins
    places = [f"where {words.column(partner)} {relation} {values[at]}" for at in points]
    message = phrases.sentence(f"on average, {found[points].told(*places)}")
    return Finding("interaction", surface.features, message, overall(surface.strength))


def _at_grid(curve: Curve, grid: Array) -> Array:
    """Read a curve at its surface's grid, (points, outputs)."""
    whole = shape.whole_range(curve)
    if curve.kind == "categorical":
        return whole.values[pd.Index(whole.grid, tupleize_cols=False).get_indexer(grid)]
    return summary.read(whole, summary.positions(grid))


def _margin(surface: Surface, change: Change, points: tuple[int, int]) -> float:
    """Bound the error of a difference of two changes by the bands at its four corners."""
    if surface.upper is None or not summary.has_intervals(surface.details.context):
        return 0.0
    half_widths = (surface.upper - surface.values)[..., change.output]
    return float(half_widths[np.ix_([change.start, change.end], points)].sum())


def _enough(review: ExplanationData, curve: Curve) -> float:
    """Give the weight that a few average rows add to a categorical curve's counts."""
    if review.settings.weight_type in (None, "frequency"):
        return _LEAST_ROWS
    return _LEAST_ROWS * float(curve.counts.sum() + curve.n_missing) / review.n_rows


def _noise(curve: Curve) -> float:
    return float(curve.details.context.noise.max())


def _is_clear(contrast: Contrast, margin: float) -> bool:
    changes = (contrast.first, contrast.second)
    least = _LEAST_DIFFERENCE * max(abs(change.size) for change in changes)
    is_possible = not any(change.is_out_of_reach for change in changes)
    return is_possible and contrast.difference > max(least, margin)


def contrast(pair: list[Curve], enough: float, drawn: Array | None = None) -> Contrast | None:
    """Find the two points between which two curves part most, where both have rows.

    Levels need a weight of ``enough``. ``drawn`` lists the levels to choose from, if not all.
    """
    if not all(curve.counts.any() for curve in pair):
        return None
    shares = [point_weights(curve.counts / curve.counts.sum(), len(curve.grid)) for curve in pair]
    common = np.minimum(*shares)  # (points,)
    if common.sum() < _LEAST_OVERLAP:
        return None
    gaps = pair[0].values - pair[1].values  # (points, outputs)
    sizes = np.sqrt(common @ (gaps - np.average(gaps, axis=0, weights=common)) ** 2)
    noise = _noise(pair[0])
    output = shape.first_highest(sizes, noise)
    gap = gaps[:, output]

    is_usable = common > 0
    if drawn is not None:
        is_usable &= np.isin(np.arange(len(gap)), drawn)
    if pair[0].kind == "categorical":
        is_usable &= np.minimum(pair[0].counts, pair[1].counts) >= enough
    stretches = _stretches(pair, gap, enough)
    options = [np.flatnonzero(is_usable & (stretches == each)) for each in np.unique(stretches)]
    options = [points for points in options if len(points) > 1]
    if not options:
        return None
    widest = options[shape.first_highest([np.ptp(gap[points]) for points in options], noise)]
    start, end = sorted(widest[shape.extremes(gap[widest], noise)].tolist())
    if end == pair[0].details.reference:
        start, end = end, start
    first, second = (Change(curve, output, start, end) for curve in pair)
    return Contrast(first, second, float(sizes[output]))


def _stretches(pair: list[Curve], gap: Array, enough: float) -> Array:
    """Number the points, (points,), anew after each sizeable step that lacks a curve's rows."""
    if not pair[0].details.is_chain:
        return np.zeros(len(gap))
    counts = np.array([curve.counts for curve in pair])  # (2, bins or levels)
    is_thin = counts == 0
    if pair[0].kind == "categorical":  # the rows of both levels take a step
        is_thin = counts[:, :-1] + counts[:, 1:] < enough
    is_sizeable = np.abs(np.diff(gap)) > _SMALL_STEP * np.ptp(gap)
    return np.concatenate([[0], np.cumsum(is_thin.any(axis=0) & is_sizeable)])
