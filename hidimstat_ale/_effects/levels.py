"""Levels without an order: which of them resemble each other, and which a row visits."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh
from scipy.spatial.distance import pdist, squareform

from hidimstat_ale._data.columns import MAX_LEVELS, Column
from hidimstat_ale._data.distribution import Distribution, distribution
from hidimstat_ale._data.features import Feature
from hidimstat_ale._dataset import Data
from hidimstat_ale._effects.sums import Tally, Weights, ratio, weighted_sums
from hidimstat_ale._types import ALL_ROWS, Array, UnexplainableError

_QUANTILES = 100
_LEAST_OVERLAP = 0.01  # so that all levels stay connected
_MOST_STEPS = 20_000  # beyond 141 levels, each has only some others as partners
_CHEAP_VISITS = 100_000  # of all rows together; a longer table has two for each row
_VISITS_OF_A_LEVEL = 200  # a rare level's rows take more, to reach so many
_EVEN_CHANCE = 0.1  # the part of the visits that is dealt evenly, to reach unlike levels too
_MOST_TELLING = 4  # columns whose gaps each draw measures anew
_GAPS_OF_A_DRAW = 50_000  # steps times strata, in one such column
_GOLDEN = (5**0.5 - 1) / 2  # its multiples spread most evenly over a circle


class Network(NamedTuple):
    """The steps between levels. Step ``level * partners + k`` leads to ``partners[level, k]``."""

    partners: Array  # (levels, partners)
    shares: Array  # likewise, of the weight of a row of that level
    chances: Array  # likewise, that a visit is dealt to each partner
    n_visits: Array  # (levels,), of each row
    telling: list[Feature]  # the columns that tell the levels apart most

    def deal(self, levels: Array, turns: Array, visit: Array | int) -> tuple[Array, Array]:
        """Give the step and the share of one visit of each of some rows.

        ``turns`` counts the rows of each level. A row that cannot visit all partners gets some
        that are evenly spaced in chance, each standing for those that it passes over.
        """
        n_partners, n_visits = self.partners.shape[1], self.n_visits[levels]
        lots = (_lots(levels, turns) + visit / n_visits) % 1
        visits_all = n_visits == n_partners
        chosen = np.where(visits_all, visit, _pick(self.chances, levels, lots))
        steps = levels.astype(np.int32) * n_partners + chosen
        expected_visits = np.where(visits_all, 1, n_visits * self.chances.take(steps))
        return steps.astype(np.int32), self.shares.take(steps) / expected_visits


def connect(masses: Array, n_rows: Array, largest_gaps: Array, telling: list[Feature]) -> Network:
    """Join levels of these weights and counts of rows, (levels,), and gaps, (levels, levels)."""
    n_levels = len(masses)
    levels = np.arange(n_levels)[:, None]
    partners = (levels + np.arange(1, n_levels)) % n_levels
    overlaps = np.maximum(1 - largest_gaps[levels, partners], _LEAST_OVERLAP)
    shares = masses[partners] * overlaps**2
    shares /= shares.sum(axis=1, keepdims=True)
    chances = (1 - _EVEN_CHANCE) * shares + _EVEN_CHANCE / (n_levels - 1)

    n_partners = _MOST_STEPS // n_levels
    if n_partners < n_levels - 1:  # then partners are dealt to levels, as visits are to rows
        lots = (_lots(levels, levels) + np.arange(n_partners) / n_partners) % 1
        chosen = _pick(chances, levels, lots)
        partners = partners[levels, chosen]
        shares = (shares / chances)[levels, chosen] / n_partners
        chances = np.full(shares.shape, 1 / n_partners)

    usual = max(2, _CHEAP_VISITS // n_rows.sum())
    of_a_level = min(_VISITS_OF_A_LEVEL, n_rows.sum() / n_levels / 2)  # half a pass in all
    n_visits = np.clip(np.ceil(of_a_level / n_rows), usual, None).clip(None, partners.shape[1])
    return Network(partners, shares, chances, n_visits.astype(np.int32), telling)


def drawn_shares(network: Network, data: Data, levels: Array, weights: Weights) -> Array:
    """Give each step's share under each draw, as a multiple of the estimate's: (draws, steps).

    The shares come from the rows too. Bands that held them fixed covered 87% of the time, not 95%.
    """
    partners, n_levels = network.partners, len(network.partners)
    most_strata = max(_GAPS_OF_A_DRAW // partners.size, 4)
    profiles = [_coarser(data.profiles[feature], most_strata) for feature in network.telling]
    tallies = [Tally(ALL_ROWS, levels, n_levels + 1, [])]
    for strata, size, _ in profiles:
        cells = levels.astype(np.int32) * (size + 1) + strata
        tallies.append(Tally(ALL_ROWS, cells, (n_levels + 1) * (size + 1), []))

    by_draw = []
    for masses, *tables in zip(*weighted_sums(weights, tallies), strict=True):
        largest = np.zeros(partners.shape)
        for profile, table in zip(profiles, tables, strict=True):
            counts = table.reshape(n_levels + 1, -1)[:-1, :-1]
            np.maximum(largest, _gaps_to(partners, counts, profile.is_numeric), out=largest)
        by_draw.append(masses[partners, 0] * np.maximum(1 - largest, _LEAST_OVERLAP) ** 2)
    shares = np.array(by_draw) / by_draw[0] * network.shares  # (draws, levels, partners)
    totals = shares.sum(axis=2, keepdims=True)
    return (ratio(shares, totals / totals[0]) / network.shares).reshape(len(shares), -1)


def _lots(levels: Array, turns: Array) -> Array:
    return turns * _GOLDEN + levels * 2**0.5


def _pick(chances: Array, levels: Array, lots: Array) -> Array:
    """Find the partner whose stretch of its level's chances holds each lot, from 0 to 1."""
    n_partners = chances.shape[1]
    found = np.searchsorted(chances.cumsum(), levels + lots)  # each level's chances sum to 1
    return np.clip(found - levels.astype(np.int32) * n_partners, 0, n_partners - 1)


def turns_within_levels(levels: Array) -> Array:
    """Number the rows of each level in their order, (rows,)."""
    order = np.argsort(levels, kind="stable")
    counts = np.bincount(levels)
    turns = np.empty(len(levels), dtype=np.int32)
    turns[order] = np.arange(len(levels)) - np.repeat(np.cumsum(counts) - counts, counts)
    return turns


# How far the other columns tell two levels apart


class _Profile(NamedTuple):
    """A column cut into few strata, for comparing its distribution between levels."""

    strata: Array  # (rows,); ``size`` for a missing row
    size: int
    is_numeric: bool


def is_identifier(values: Distribution) -> bool:
    """Whether labels tell rows apart rather than group them."""
    return len(values) > max(10, 0.9 * values.total)


def has_usable_levels(values: Distribution) -> bool:
    return len(values) <= MAX_LEVELS and not is_identifier(values)


def gaps(
    data: Data, feature: Feature, levels: Array, n_levels: int
) -> tuple[Array, Array, list[Feature]]:
    """Give the sum and the largest of the other columns' gaps, and the columns with the widest.

    ``levels``, (rows,), is ``n_levels`` for a row that has none. The gaps are (levels, levels).
    """
    total = np.zeros(n_levels * (n_levels - 1) // 2)  # one for each pair, as pdist lists them
    largest, means = total.copy(), {}
    for other in data.used_features:
        if other != feature and (profile := _profile(data, other)):
            own = _gaps_in(profile, levels, n_levels, data.weights)
            total += own
            np.maximum(largest, own, out=largest)
            means[other] = own.mean()
    telling = sorted(means, key=lambda other: -means[other])[:_MOST_TELLING]
    return squareform(total), squareform(largest), telling


def similarity_order(distances: Array) -> Array:
    """Sort levels by the first coordinate of classical MDS on their distances: (levels,)."""
    if not distances.any():
        return np.arange(len(distances))
    # The coordinate is the leading eigenvector of minus the doubly centred squared distances.
    squares = distances**2
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1)[:, None] + squares.mean()
    _, eigenvectors = eigh(-centred, subset_by_index=[len(centred) - 1] * 2)
    # Rounded so that levels which tie stay in label order whatever the arithmetic noise.
    coordinate = eigenvectors[:, -1].round(10)
    sign = np.sign(coordinate[np.flatnonzero(coordinate)[0]])  # an eigenvector has none of its own
    return np.argsort(-sign * coordinate, kind="stable")


def _profile(data: Data, feature: Feature) -> _Profile | None:
    """Each feature's is kept, or many features with levels would sort every column many times."""
    if feature not in data.profiles:
        try:
            data.profiles[feature] = _stratified(data.column(feature), data.weights)
        except UnexplainableError:
            data.profiles[feature] = None
    return data.profiles[feature]


def _stratified(column: Column, weights: Array | None) -> _Profile | None:
    values, is_numeric = distribution(column, weights), not column.is_category
    if len(values) < 2 or not (is_numeric or has_usable_levels(values)):
        return None
    ends = values.values
    if is_numeric:
        # No row lies between an interpolated quantile and the value below it, so cut there.
        ranks = np.arange(_QUANTILES) * (values.total - 1) // (_QUANTILES - 1)
        ends = np.unique(ends[values.at_rank(ranks)])
    strata = np.searchsorted(ends, column.values).astype(np.int16)
    strata[column.missing] = size = len(ends) + 1
    return _Profile(strata, size, is_numeric)


def _gaps_in(other: _Profile, levels: Array, n_levels: int, weights: Array | None) -> Array:
    """Measure how far the other column's distribution differs between each two levels."""
    shape = (n_levels + 1, other.size + 1)
    cells = levels.astype(np.intp) * shape[1] + other.strata
    table = np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape)
    counts = table[:-1, :-1]  # (levels, strata), without the rows that miss either
    sizes = counts.sum(axis=1)
    frequencies = ratio(counts, sizes[:, None])
    if other.is_numeric:
        found = pdist(frequencies.cumsum(axis=1), "chebyshev")  # Kolmogorov-Smirnov
    else:
        found = pdist(frequencies, "cityblock") / 2  # total variation
    if sizes.all():
        return found
    first, second = np.triu_indices(n_levels, 1)
    return np.where((sizes[first] > 0) & (sizes[second] > 0), found, 0)


def _coarser(profile: _Profile, most: int) -> _Profile:
    size = min(profile.size, most)
    strata = profile.strata.astype(np.int32) * size // profile.size
    return _Profile(strata, size, profile.is_numeric)


def _gaps_to(partners: Array, counts: Array, is_numeric: bool) -> Array:
    """Measure the same gaps between partners alone, (levels, partners), from (levels, strata)."""
    frequencies = ratio(counts, counts.sum(axis=1, keepdims=True)).T
    by_stratum = frequencies.cumsum(axis=0) if is_numeric else frequencies
    differences = np.abs(by_stratum[:, partners] - by_stratum[:, :, None])
    return differences.max(axis=0) if is_numeric else differences.sum(axis=0) / 2
