"""Totals, shares, products and ratios: linear relations in the columns or in their logarithms."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from hidimstat_ale._data.features import Feature
from hidimstat_ale._ties.links import Equation
from hidimstat_ale._ties.sample import (
    FEWEST_ROWS,
    NEGLIGIBLE,
    Sample,
    allowed_wrong,
    decimals,
    float_error,
    is_flag,
    is_whole,
    n_distinct,
    rounding,
    spread,
)
from hidimstat_ale._types import Array

_KINDS = ("derived", "linear", "shares")
_COLUMNS_AT_A_TIME = 500
_SPARE_ROWS = 150  # of a block, beyond one for each column
_MOST_BLOCKS = 3
_MOST_FACTORS = 3
_MOST_TERMS = 100
_COARSEST = 0.25  # of the widest share's SD, that the rounding of whole percentages may leave
_TIMES = np.array([1, 1, -1])  # the powers of two factors and their product
_FEWEST_MARKED = 10  # rows in which a product with a flag is not zero, or the flag makes it so


class Relation(NamedTuple):
    """Columns whose weighted sum, or product of powers, is constant."""

    members: list[Feature]
    weights: Array  # (members,)
    is_product: bool

    @property
    def are_shares(self) -> bool:
        return not self.is_product and bool((self.weights == self.weights[0]).all())


def find_relations(
    sample: Sample, columns: list[Feature], followers: Collection[Feature] = ()
) -> Iterator[Relation]:
    """Products come first, since they may make a sum hold, as that of percentages does."""
    lent = sample.lent(*_KINDS)
    seen: set[frozenset[Feature]] = set()
    for is_product in (True, False):
        usable = [each for each in columns if not (is_product and is_flag(sample.values[each]))]
        width = int(np.clip((sample.n_rows - FEWEST_ROWS) // 2, 4, _COLUMNS_AT_A_TIME))
        # Columns that are too many for the rows are taken in overlapping stretches.
        starts = range(0, max(len(usable) - width // 4, 1), width - width // 4)
        stretches = [usable[start : start + width] for start in starts]
        for some in [*lent, *([usable] if len(usable) <= width else stretches)]:
            for relation in _propose(sample, some, followers, is_product, is_lent=some in lent):
                members = frozenset(relation.members)
                if members not in seen and (confirmed := _confirm(sample, relation)):
                    seen.add(members)
                    yield confirmed
        if is_product:
            yield from _products_with_flags(sample, columns)


def _propose(
    sample: Sample,
    columns: list[Feature],
    followers: Collection[Feature],
    is_product: bool,
    *,
    is_lent: bool,
) -> Iterator[Relation]:
    """Look for relations in a few blocks of rows, of which a wrong row spoils only one."""
    if len(columns) < 2:
        return
    size = len(columns) + _SPARE_ROWS
    held = sample.matrix(columns, 4 * _MOST_BLOCKS * size)  # enough to lose some to gaps
    values = np.log(np.abs(np.where(held == 0, np.nan, held))) if is_product else held

    # Keep the columns with the fewest gaps, as long as they leave enough whole rows.
    gaps = np.isnan(values)
    by_gaps = np.argsort(gaps.sum(axis=0), kind="stable")
    n_whole = np.sum(~np.logical_or.accumulate(gaps[:, by_gaps], axis=1), axis=0)
    spare = 2 if is_lent else FEWEST_ROWS
    kept = np.sort(by_gaps[n_whole >= spare + np.arange(len(columns))])
    rows = np.flatnonzero(~gaps[:, kept].any(axis=1))[: _MOST_BLOCKS * size]
    if len(kept) < 2:
        return
    n_blocks = min(len(rows) // (len(kept) + 2 * FEWEST_ROWS), 1 + allowed_wrong(sample.n_rows))
    for block in np.array_split(rows, np.clip(n_blocks, 1, _MOST_BLOCKS)):
        correlations, spreads = _correlate(values[np.ix_(block, kept)])
        # What the other columns leave of each is the reciprocal of this, and mostly large.
        inflations = np.linalg.inv(correlations + 1e-10 * np.eye(len(kept))).diagonal()
        is_fitted = (np.abs(inflations) > _COARSEST**-2) & np.isfinite(spreads)
        if not is_fitted.any():
            continue
        errors = np.array([sample.rounding(columns[at]) for at in kept])
        if is_product:
            sizes = np.abs(held[np.ix_(block, kept)]).clip(1e-150)
            errors *= np.sqrt(np.mean(sizes**-2.0, axis=0))  # as they are in the logarithms
        # A source explains a relation better than its functions do, so those come last.
        # Rounding is the smallest part of the widest column, so let the others explain that.
        widths = np.zeros(len(kept)) if is_product else spreads
        order = np.lexsort((widths, np.array([columns[at] in followers for at in kept])))
        order = order[np.isfinite(spreads[order])]
        for members, slopes in _null_space(correlations, errors / spreads, order, len(block)):
            named = [columns[at] for at in kept[members]]
            yield Relation(named, slopes / spreads[members], is_product)


def _correlate(values: Array) -> tuple[Array, Array]:
    """Give the correlations of (rows, columns), and their SDs: infinite for a constant column."""
    sizes = np.abs(values).max(axis=0).clip(1e-300)
    scaled = values / sizes  # so that squares cannot overflow
    scaled -= scaled.mean(axis=0)
    spreads = scaled.std(axis=0)
    spreads[spreads < 1e-12] = np.inf
    scaled /= spreads
    return scaled.T @ scaled / len(values), spreads * sizes


def _null_space(
    correlations: Array, errors: Array, order: Array, n_rows: int
) -> Iterator[tuple[Array, Array]]:
    """Regress each column on the independent ones before it, to see if only rounding is left.

    Yield the members of each relation, and their weights. Those and ``errors`` are in SDs.
    """
    n_columns, noises = len(errors), errors**2  # thrice the variance of rounding
    inverse = np.zeros((n_columns, n_columns))  # of the Cholesky factor of the basis
    basis: list[int] = []
    for at in order.tolist():
        size = len(basis)
        projection = inverse[:size, :size] @ correlations[basis, at]
        slopes = projection @ inverse[:size, :size]
        left = max(1 - float(projection @ projection), 1e-14) ** 0.5
        by_rounding = float(np.sqrt(noises[at] + slopes**2 @ noises[basis]))
        if left > min(by_rounding, _COARSEST) + 1e-6:
            inverse[size, : size + 1] = np.append(-slopes, 1) / left
            basis.append(at)
            continue
        inflations = np.linalg.norm(inverse[:size, :size], axis=0)
        standard_errors = left * inflations / (n_rows - size) ** 0.5
        is_term = np.abs(slopes) > np.maximum(5 * standard_errors, 1e-6)
        members = np.append(np.array(basis, dtype=int)[is_term], at)
        if 1 < len(members) <= _MOST_TERMS:
            yield members, np.append(slopes[is_term], -1)


def _confirm(sample: Sample, relation: Relation) -> Relation | None:
    """Try whole weights first, since rounding blurs those of a plain sum."""
    order = np.argsort([each.positions[0] for each in relation.members])
    members, weights = [relation.members[at] for at in order], relation.weights[order]
    is_product = relation.is_product
    relation = Relation(members, weights, is_product)
    was_tied = sample.was_tied(members, *_KINDS)
    n_telling = sorted(_count_unusual(sample.values[each]) for each in members)[-2]
    if was_tied is False or (n_telling < FEWEST_ROWS and not was_tied):
        return None
    whole = np.rint(weights / np.median(np.abs(weights)))
    if is_product:
        whole = np.rint(weights / np.abs(weights).min())
        if len(members) > _MOST_FACTORS + 1 or np.abs(whole).max() > 4:
            return None
    elif whole.all() and _has_constant_sum(sample.matrix(members)):
        return relation._replace(weights=np.ones(len(members)))
    for tried in [whole] if is_product else [whole, weights]:
        candidate = relation._replace(weights=tried)
        if tried.all() and any(solve(sample, candidate, each) for each in members[::-1][:4]):
            return candidate
    return None


def _count_unusual(values: Array) -> int:
    """Count the rows off the commonest value. Columns that are mostly zero agree by chance."""
    counts = np.unique(values[~np.isnan(values)], return_counts=True)[1]
    return int(counts.sum() - counts.max(initial=0))


def _has_constant_sum(columns: Array) -> bool:
    columns = columns[~np.isnan(columns).any(axis=1)]
    n_rows, n_shares = columns.shape
    if n_shares < 3 or columns.min() < 0:
        return False
    # A small share has too few values to show its rounding, which is that of the others.
    error = max(map(rounding, columns.T))
    sums = columns.sum(axis=1)
    off = np.sort(np.abs(sums - np.median(sums)))[: n_rows - allowed_wrong(n_rows)]
    by_rounding = error * np.sqrt(n_shares / 3)  # the SD of a sum of uniform errors
    most = min(1.5 * by_rounding, _COARSEST * max(map(spread, columns.T)))
    return bool(off.max() <= 1.1 * n_shares * error and np.sqrt(np.mean(off**2)) <= most)


def solve(sample: Sample, relation: Relation, result: Feature) -> Equation | None:
    """Write one member as a formula of the others; None unless that reproduces it."""
    members, weights, is_product = relation
    at = members.index(result)
    terms = members[:at] + members[at + 1 :]
    weights = -np.delete(weights, at) / weights[at]
    values, held = sample.matrix(terms), sample.values[result]
    if is_product and (weights < 0).any() and any(map(is_flag, values.T)):
        return None  # a flag cannot divide
    positions = tuple(each.positions[0] for each in terms)
    equation = Equation(result.positions[0], positions, weights, float(is_product), is_product)
    bare = equation.evaluate(values)
    is_known = np.isfinite(bare) & np.isfinite(held)
    is_gappy = bool((np.isfinite(bare) & np.isnan(held)).any())
    values, held, bare = values[is_known], held[is_known], bare[is_known]
    if not bare.any():
        return None

    errors = np.array([sample.rounding(each) for each in terms])
    if is_product:
        fitted = float(np.median(held[bare != 0] / bare[bare != 0]))
        relative = np.divide(errors, np.abs(values), out=np.zeros(values.shape), where=values != 0)
        allowed = rounding(held) + np.abs(fitted * bare) * (relative @ np.abs(weights))
    else:
        fitted = float(np.median(held - bare))
        errors = np.append(errors, rounding(held))
        if (np.abs(weights) != 1).any():  # then a year is no rounded time, but a count
            is_count = [is_whole(each) and spread(each) < 50 for each in [*values.T, held]]
            errors[is_count] = float_error(held)
        allowed = errors @ np.abs(np.append(weights, 1))
    plainest = [float(f"{fitted:.{digits}g}") for digits in (1, 3)]
    for constant in [*([] if is_product else [0.0]), *plainest, fitted]:
        computed = constant * bare if is_product else constant + bare
        misses = np.abs(computed - held)
        is_right = misses <= 1.5 * allowed
        n_wrong = len(held) - is_right.sum()
        if n_wrong <= min(allowed_wrong(len(held)), np.count_nonzero(held) / 20):
            size = np.sqrt(np.mean(misses[is_right] ** 2))
            if size < NEGLIGIBLE * spread(held[is_right]):
                places = decimals(held) if size > float_error(held) else None
                return equation._replace(constant=constant, decimals=places, is_gappy=is_gappy)
    return None


def likely_results(sample: Sample, relation: Relation) -> list[Feature]:
    """Order the members, with the one that looks most like a result of the others first."""
    members, weights, is_product = relation

    def looks_computed(at: int) -> tuple[int, ...]:
        member = members[at]
        stands_alone = np.sum(np.sign(weights) == np.sign(weights[at])) == 1
        n_named = sum(each.name in member.name for each in members)
        if not is_product:
            is_total = stands_alone and (np.abs(weights) == abs(weights[at])).all()
            return not is_flag(sample.values[member]), is_total, n_named, member.positions[0]
        is_fraction = not is_whole(sample.values[member])
        has_least_power = abs(weights[at]) == np.abs(weights).min()
        return has_least_power, n_named, is_fraction, member.positions[0]

    return [members[at] for at in sorted(range(len(members)), key=looks_computed, reverse=True)]


def likely_absorbers(sample: Sample, relation: Relation, result: Feature) -> list[Feature]:
    """Order the members that could follow the result: a numerator first, or the widest part."""
    weights = dict(zip(relation.members, relation.weights, strict=True))

    def suits(term: Feature) -> tuple[bool, float]:
        values, is_above = sample.values[term], weights[term] * weights[result] < 0
        if relation.is_product:
            return is_above, n_distinct(values)
        return is_above, abs(weights[term]) * spread(values)

    terms = [each for each in weights if each != result and not is_flag(sample.values[each])]
    return sorted(terms, key=suits, reverse=True)


def _products_with_flags(sample: Sample, columns: list[Feature]) -> Iterator[Relation]:
    """A flag has no logarithm. But where its product is not zero, it is 1, and changes nothing."""
    flags = np.array([at for at, each in enumerate(columns) if is_flag(sample.values[each])])
    if not len(flags):
        return
    lent = [tie for tie in sample.lent("derived") if len(tie) == 3]
    lent = [tie for tie in lent if any(is_flag(sample.values[each]) for each in tie)]
    for members in lent:
        if solve(sample, relation := Relation(members, _TIMES, True), members[-1]):
            yield relation
    values = sample.matrix(columns)
    is_off = values[:, flags] == 0
    for at, result in enumerate(columns):
        marked = np.flatnonzero(np.abs(values[:, at]) > 0)[:200]
        is_lent = any(result == tie[-1] for tie in lent)
        if len(marked) < _FEWEST_MARKED or not (values[:, at] == 0).any() or is_lent:
            continue
        gates = flags[(is_off[marked].sum(axis=0) <= 1) & (flags != at)]
        if not len(gates):
            continue
        differs = np.abs(values[marked] - values[marked, at, None]) > float_error(values[:, at])
        factors = np.flatnonzero(differs.sum(axis=0) <= 1)
        pairs = [(factor, gate) for factor in factors[:20] for gate in gates[:20]]
        for factor, gate in pairs:
            # Each of the two must make it zero in some rows where the other does not.
            is_idle = np.abs(values[:, [factor, gate]]) > 0
            n_by_gate, n_by_factor = np.sum(is_idle & (values[:, [gate, factor]] == 0), axis=0)
            if factor == at or n_by_gate < _FEWEST_MARKED:
                continue
            if factor in flags and n_by_factor < _FEWEST_MARKED:
                continue
            relation = Relation([columns[factor], columns[gate], result], _TIMES, True)
            if sample.was_tied(relation.members, *_KINDS) is not False and solve(
                sample, relation, result
            ):
                yield relation
                break
