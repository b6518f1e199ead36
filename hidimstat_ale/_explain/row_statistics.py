"""What a review needs from single rows: R², effects that cancel, and pairs that interact.

The rows' effects pass by once, a feature at a time, and only a bounded part of them is kept.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from heapq import heapify, heappop, heappush
from itertools import combinations
from typing import NamedTuple

import numpy as np

from hidimstat_ale._compute.estimates import CurveEstimate, SurfaceEstimate
from hidimstat_ale._compute.job import Job
from hidimstat_ale._compute.pipeline import Measured
from hidimstat_ale._compute.planning import Pair
from hidimstat_ale._compute.search import SearchRows
from hidimstat_ale._estimate import statistics
from hidimstat_ale._estimate.association import associations
from hidimstat_ale._estimate.cross import CrossEffects
from hidimstat_ale._estimate.heterogeneity import Variation
from hidimstat_ale._estimate.local import LocalEffects
from hidimstat_ale._estimate.surface import read_surface
from hidimstat_ale._inputs.features import Feature
from hidimstat_ale._results.effects import Curve, overall
from hidimstat_ale._results.explanation_data import Offset
from hidimstat_ale._results.metadata import Partner
from hidimstat_ale._types import Array

_COMPARED_ROWS = 100_000  # on which effects are set against each other
_FEATURES_TO_COMPARE = 12
_OFFSETTING = -0.8
_MOST_VARIED = 40  # features, among which pairs are searched for
_ROWS_FOR_PARTNERS = 2_500
_RANK_DIGITS = 9  # of the response's SD; sizes that agree in these are tied


Rank = tuple[float, str]  # sorts the largest first, and equals by name


@dataclass(frozen=True, eq=False)
class MainEffects:
    """All curves of a review."""

    estimates: list[CurveEstimate]
    explained: Array  # each sampled row's sum of their effects, (rows, outputs)
    leading: dict[CurveEstimate, Array]  # the largest effects, each at the compared rows
    heterogeneity: dict[Feature, float]
    most_varied: dict[Feature, Variation]
    ranks: dict[CurveEstimate, Rank]

    def most_important(self, count: int) -> list[CurveEstimate]:
        """List them in the order of the columns."""
        ranked = sorted(self.estimates, key=self.ranks.__getitem__)
        return [estimate for estimate in self.estimates if estimate in ranked[:count]]


@dataclass(frozen=True, eq=False)
class Interactions:
    """All surfaces of a review."""

    estimates: list[SurfaceEstimate]
    explained: Array  # each sampled row's sum of curves and surfaces, (rows, outputs)
    by_feature: dict[Feature, Array]  # the sum of a feature's surfaces, at the compared rows


class _Candidate(NamedTuple):
    """A pair in the queue of the search. No two have the same names."""

    rank: float  # minus its score, or minus a bound on that
    names: list[str]
    first: Feature
    second: Feature
    is_exact: bool = False


def main_effects(
    job: Job, curves: Iterable[Measured[CurveEstimate, LocalEffects]], search: SearchRows
) -> MainEffects:
    rows = job.draw(_COMPARED_ROWS).rows
    estimates = []
    explained = np.zeros((job.sample.data.n_rows, 1))
    leading: dict[CurveEstimate, Array] = {}
    heterogeneity: dict[Feature, float] = {}
    most_varied: dict[Feature, Variation] = {}
    ranks: dict[CurveEstimate, Rank] = {}
    variation_ranks: dict[Feature, Rank] = {}
    for curve in curves:
        estimate, feature = curve.estimate, curve.estimate.plan.feature
        estimates.append(estimate)
        at_rows = curve.effects.placement.read(estimate.values[0])
        explained = explained + at_rows
        leading[estimate] = at_rows[rows]
        ranks[estimate] = _rank(search, feature, _size(estimate))
        if len(leading) > _FEATURES_TO_COMPARE:
            del leading[max(leading, key=ranks.__getitem__)]

        heterogeneity[feature] = 0.0
        if variation := search.variation(curve.effects):
            heterogeneity[feature] = variation.heterogeneity
            variation_ranks[feature] = _rank(search, feature, variation.heterogeneity)
            most_varied[feature] = variation
        if len(most_varied) > _MOST_VARIED:
            del most_varied[max(most_varied, key=variation_ranks.__getitem__)]
        del curve, at_rows  # before the next is measured
    return MainEffects(estimates, explained, leading, heterogeneity, most_varied, ranks)


def _size(estimate: CurveEstimate) -> float:
    return overall(estimate.importance[0])


def _rank(search: SearchRows, feature: Feature, size: float) -> Rank:
    return -_rounded(search, size), feature.name


def _rounded(search: SearchRows, size: float) -> float:
    """Drop the digits in which rounding, and so the order of rows or columns, shows."""
    unit = search.response_spread or 1.0
    return round(size / unit, _RANK_DIGITS) * unit


def best_pairs(main: MainEffects, search: SearchRows) -> Iterator[tuple[Pair, float]]:
    """Yield pairs with their scores, in the response's unit: the best first, and equals by name.

    If two features interact, each depends on the other, so the smaller dependence is the score. A
    feature that is only correlated with a partner passes one of the two tests, not both. The first
    test bounds the score, so most pairs never need the second.
    """
    varied = main.most_varied

    def dependence(feature: Feature, others: list[Feature]) -> list[float]:
        sizes = varied[feature].dependence_on([search.classes[each].broad for each in others])
        return [_rounded(search, size) for size in sizes]

    rising = sorted(varied, key=main.heterogeneity.__getitem__)  # the least varied bounds best
    queue: list[_Candidate] = []
    for at, first in enumerate(rising[:-1]):
        others = rising[at + 1 :]
        for second, bound in zip(others, dependence(first, others), strict=True):
            queue.append(_Candidate(-bound, sorted([first.name, second.name]), first, second))
    heapify(queue)
    while queue:
        best = heappop(queue)
        if best.is_exact:
            yield tuple(each for each in varied if each in (best.first, best.second)), -best.rank
        else:
            (size,) = dependence(best.second, [best.first])
            heappush(queue, best._replace(rank=max(best.rank, -size), is_exact=True))


def described(job: Job, main: MainEffects, curves: list[Curve]) -> tuple[Curve, ...]:
    """Add what only a review knows to the estimates' curves, and put the most important first."""
    partners = _find_partners(job)
    finished = {}
    for estimate, curve in zip(main.estimates, curves, strict=True):
        feature = estimate.plan.feature
        details = replace(
            curve.details, heterogeneity=main.heterogeneity[feature], partner=partners.get(feature)
        )
        finished[estimate] = replace(curve, details=details)
    return tuple(finished[each] for each in sorted(finished, key=main.ranks.__getitem__))


def _find_partners(job: Job) -> dict[Feature, Partner]:
    """Find the other used feature that moves most with each, where that is beyond chance."""
    search = SearchRows(job, _ROWS_FOR_PARTNERS)
    columns = {
        feature: classes.fine if classes.fine.is_ordered else classes.broad
        for feature, classes in search.classes.items()
        if classes.fine.size > 1
    }
    if len(columns) < 2:
        return {}
    features, drawn = list(columns), search.drawn
    n_rows = drawn.weights.sum() ** 2 / np.sum(drawn.weights**2 / drawn.counts)
    partners = {}
    for at, sizes in enumerate(associations(list(columns.values()), drawn.weights, n_rows)):
        closest = int(np.argmax(sizes.round(_RANK_DIGITS)))
        if sizes[closest]:
            name, size = features[closest].name, float(sizes[closest])
            partners[features[at]] = Partner(feature=name, association=size)
    return partners


def interactions_of(
    job: Job, surfaces: Iterable[Measured[SurfaceEstimate, CrossEffects]], main: MainEffects
) -> Interactions:
    rows = job.draw(_COMPARED_ROWS).rows
    estimates = []
    explained = main.explained
    by_feature: dict[Feature, Array] = {}
    for surface in surfaces:
        estimate = surface.estimate
        estimates.append(estimate)
        at_rows = read_surface(estimate.values, surface.effects.first, surface.effects.second)
        explained = explained + at_rows
        for plan in estimate.term.plans:
            by_feature[plan.feature] = by_feature.get(plan.feature, 0) + at_rows[rows]
        del surface, at_rows  # before the next is measured
    return Interactions(estimates, explained, by_feature)


def r_squared(job: Job, explained: Array) -> Array:
    return statistics.r_squared(job.sample.plain, explained, job.sample.data.weights)


def total_importances(job: Job, main: MainEffects, joint: Interactions) -> dict[str, Array]:
    """Give each feature in a surface the SD of its curve plus its surfaces, (outputs,)."""
    compared = job.draw(_COMPARED_ROWS)
    rows, weights = compared.rows, compared.weights
    totals = {}
    for curve in main.estimates:
        feature = curve.plan.feature
        if feature not in joint.by_feature:
            continue
        alone = main.leading.get(curve)
        if alone is None:
            placement = job.sample.placements.of(curve.plan).placement
            alone = placement.take(rows).read(curve.values[0])
        together = statistics.spread(alone + joint.by_feature[feature], weights)
        # Only what the surfaces add comes from the compared rows. The curve's own part is exact.
        added_variance = together**2 - statistics.spread(alone, weights) ** 2
        totals[feature.name] = np.sqrt(np.maximum(curve.importance[0] ** 2 + added_variance, 0))
    return totals


def find_offsets(job: Job, main: MainEffects) -> tuple[Offset, ...]:
    """Find the important effects that rise and fall against each other over the rows."""
    real = [curve for curve in main.leading if _size(curve) > overall(job.context.noise)]
    if len(real) < 2:
        return ()
    weights = job.draw(_COMPARED_ROWS).weights
    by_output = np.array([main.leading[curve].T for curve in real]).swapaxes(0, 1)
    covariances = [np.cov(effects, bias=True, aweights=weights) for effects in by_output]
    covariance = np.mean(covariances, axis=0)  # (features, features)
    offsets = []
    for first, second in combinations(range(len(real)), 2):
        variances, shared = covariance.diagonal()[[first, second]], covariance[first, second]
        scale = np.sqrt(variances.prod())
        if shared < _OFFSETTING * scale:
            names = (real[first].plan.feature.name, real[second].plan.feature.name)
            joint = np.sqrt(max(variances.sum() + 2 * shared, 0))  # the SD of their sum
            offsets.append(Offset(names, max(float(shared / scale), -1.0), float(joint)))
    return tuple(offsets)
