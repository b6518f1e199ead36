"""Find the ties of several numbers: constant sums, linear relations, products and ratios."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from hidimstat_ale._data.features import Feature
from hidimstat_ale._ties import relations
from hidimstat_ale._ties.relations import FEWEST_ROWS, is_flag
from hidimstat_ale._ties.sample import Found, Sample
from hidimstat_ale._types import Array

# What the other columns leave of a column's SD, in a relation that is worth confirming.
_LEFT_OVER = 0.06
_LEFT_OVER_OF_SUMS = 0.25  # whole percentages are coarse
_EXACT = 1e-4  # with less, a column adds nothing to explain others by
_MOST_FACTORS = 3
_FEWEST_MARKED = 10  # rows in which a product with a flag is not zero
_MOST_MARKED = 40  # of those rows, to propose its factors
_MOST_GATES = 10  # flags that are tried for one product


class _Regression(NamedTuple):
    """A feature that some others nearly fix."""

    last: Feature
    slopes: dict[Feature, float]
    left_over: float


class Equations:
    """Looks for the equations in which ``is_wanted`` features take part."""

    def __init__(
        self,
        sample: Sample,
        derived: Mapping[Feature, set[int]],
        is_wanted: Callable[[Collection[Feature]], bool],
    ) -> None:
        """The ``derived`` features have a formula of these columns, so they are only read."""
        self._sample, self._derived, self._is_wanted = sample, derived, is_wanted

    # Sums

    def sums(self, features: list[Feature]) -> Iterator[Found]:
        values = np.array([self._sample.proposing[each] for each in features])  # (features, rows)
        if len(values) < 2:
            return
        # Rounding is the smallest part of the widest column, so let the others explain that.
        order = np.lexsort((np.nanstd(values, axis=1), [f in self._derived for f in features]))
        for fit in _regressions([features[at] for at in order], values[order]):
            parts = [each for each, slope in fit.slopes.items() if abs(slope + 1) < 0.5]
            shares = _in_order([*parts, fit.last])
            related = _in_order([*fit.slopes, fit.last])
            may_be_shares = len(shares) > 2 and not any(each in self._derived for each in shares)
            if may_be_shares and self._is_wanted(shares) and (tie := self._shares(shares)):
                yield tie
            elif fit.left_over <= _LEFT_OVER and self._is_wanted(related):
                yield from self._linear(related)

    def _shares(self, features: list[Feature]) -> Found | None:
        total = relations.constant_sum(self._columns(features))
        if total is None:
            return None
        others = " - ".join(f"{{{at}}}" for at in range(len(features) - 1))
        return Found("shares", (features[-1], *features[:-1]), f"{total:.10g} - {others}")

    def _linear(self, features: list[Feature]) -> Iterator[Found]:
        features = sorted(features, key=lambda each: each not in self._derived)
        columns = self._columns(features)
        linear = relations.linear_relation(columns)
        if linear is None or features[-1] in self._derived:
            return
        if all(is_flag(self._sample.columns[each]) for each in features) and len(features) == 2:
            return  # no function was found, so they agree by chance
        if len(features) == 2:  # both are rounded, so neither quite fixes the other
            n_values = [len(np.unique(column)) for column in columns.T]
            is_reversed = n_values[1] > n_values[0] and features[0] not in self._derived
            yield Found("function", tuple(features[::-1] if is_reversed else features))
            return
        # The total is what was rounded most, or else it stands alone on its side of the equation.
        slopes = np.append(linear.slopes, -1)
        errors = np.abs(slopes) * [relations.rounding(column) for column in columns.T]
        total = len(features) - 1
        if errors.max() > 0.99 * errors.sum():
            total = int(errors.argmax())
        elif np.count_nonzero(slopes > 0) == 1:
            total = int(slopes.argmax())
        if total != len(features) - 1 and features[total] not in self._derived:
            order = [*(at for at in range(len(features)) if at != total), total]
            if reordered := relations.linear_relation(columns[:, order]):
                features, linear = [features[at] for at in order], reordered
        yield Found("linear", (features[-1], *features[:-1]), _weighted_sum(*linear))

    # Products

    def products(self, features: list[Feature]) -> Iterator[Found]:
        """Find products and ratios, which logarithms make linear, and products with a flag."""
        flags = {each for each in features if is_flag(self._sample.columns[each])}
        numbers = [each for each in features if each not in flags]
        # "age" should explain a product, rather than "age2", whose logarithm says the same.
        numbers.sort(key=lambda each: (each in self._derived, len(each.name)))
        logs = relations.log_size(np.array([self._sample.proposing[each] for each in numbers]))
        inputs: set[int] = set().union(*self._derived.values())
        for fit in _regressions(numbers, logs):
            slopes = {each: slope for each, slope in fit.slopes.items() if abs(slope) > 0.25}
            slopes[fit.last] = -1
            is_close = fit.left_over <= _LEFT_OVER
            if is_close and 2 < len(slopes) <= _MOST_FACTORS + 1 and self._is_wanted(slopes):
                for tie in self._product(slopes):
                    result = tie.features[0]
                    # The root of a known ratio would be solved for that ratio's own factor.
                    if abs(slopes[result]) > 0.75 or result.positions[0] not in inputs:
                        inputs |= tie.positions
                        yield tie
        if flags:
            yield from self._products_with_flags(features, flags)

    def _product(self, slopes: dict[Feature, float]) -> Iterator[Found]:
        """Solve for the column that looks most like a result, of those that can be reproduced."""

        def looks_computed(feature: Feature) -> tuple[int, bool, tuple[int, ...]]:
            n_named = sum(each.name in feature.name for each in slopes)
            is_whole = relations.is_whole(self._sample.proposing[feature])
            return n_named, not is_whole, feature.positions

        unit = min(map(abs, slopes.values()))
        for result in sorted(slopes, key=looks_computed, reverse=True):
            if result in self._derived or round(abs(slopes[result]) / unit) != 1:
                continue
            factors = _in_order(slopes.keys() - {result})
            powers = [round(-slopes[each] / slopes[result]) for each in factors]
            with np.errstate(all="ignore"):
                product = np.prod(self._columns(factors) ** powers, axis=1)
            scale = relations.scale_between(product, self._sample.confirming(result))
            if scale is not None:
                yield Found("derived", (result, *factors), _product_of_powers(scale, powers))
                return

    def _products_with_flags(self, features: list[Feature], flags: set[Feature]) -> Iterator[Found]:
        """Where such a product is not zero, the flag is 1 and the product follows its factor."""
        by_row = np.column_stack([self._sample.proposing[each] for each in features])
        are_flags = np.array([each in flags for each in features])
        is_zero = by_row == 0  # (rows, features)
        by_rarity = np.argsort(-is_zero.sum(axis=0), kind="stable")
        rarest_flags = by_rarity[are_flags[by_rarity]]
        for at in np.flatnonzero(is_zero.any(axis=0)).tolist():
            marked = np.flatnonzero(np.abs(by_row[:, at]) > 0)
            if features[at] in self._derived or len(marked) < _FEWEST_MARKED / 2:
                continue
            is_on = ~is_zero[marked].any(axis=0)
            gates = rarest_flags[is_on[rarest_flags] & (rarest_flags != at)][:_MOST_GATES]
            if not len(gates):
                continue
            marked = marked[:_MOST_MARKED]
            factors = gates if are_flags[at] else _in_line_with(by_row[marked], at)
            proposed = (
                (features[at], features[factor], features[gate])
                for gate in gates
                for factor in _at_zero(
                    by_row, is_zero[:, at] & (by_row[:, gate] == 1), factors, marked
                )
                if factor != gate
            )
            for tied in filter(self._is_wanted, proposed):
                if formula := self._times_flag(*tied):
                    yield Found("derived", tied, formula)
                    break

    def _times_flag(self, result: Feature, factor: Feature, flag: Feature) -> str | None:
        columns = self._columns([result, factor, flag])
        held, numbers, marks = columns[~np.isnan(columns).any(axis=1)].T
        is_on = marks == 1
        n_telling = min(np.count_nonzero(held), np.count_nonzero(numbers[~is_on]))
        if n_telling < _FEWEST_MARKED or not relations.varies(numbers[is_on]):
            return None
        if relations.reproduces(numbers * marks, held).all():
            return "{0} * {1}"
        slope, intercept = np.polyfit(numbers[is_on], held[is_on], 1)  # as of a centred factor
        is_line = relations.reproduces((slope * numbers + intercept) * marks, held).all()
        if is_line and len(np.unique(numbers[is_on])) > 2:
            return f"({_weighted_sum(np.array([slope]), intercept)}) * {{1}}"
        return None

    def _columns(self, features: list[Feature]) -> Array:
        return np.column_stack([self._sample.confirming(each) for each in features])


def _regressions(features: list[Feature], values: Array) -> Iterator[_Regression]:
    """Fit each column on those before it. A Cholesky factor's diagonal is what they leave."""
    if len(features) < 2:
        return
    gaps = np.isnan(values)  # (features, rows)
    by_gaps = np.argsort(gaps.sum(axis=1), kind="stable")
    n_complete = np.count_nonzero(~np.logical_or.accumulate(gaps[by_gaps]), axis=1)
    kept = np.sort(by_gaps[n_complete >= FEWEST_ROWS + np.arange(len(features))])
    if len(kept) < 2:
        return
    values = values[kept].compress(~gaps[kept].any(axis=0), axis=1)
    values -= values.mean(axis=1, keepdims=True)
    sizes = np.maximum(np.abs(values).max(axis=1), np.finfo(float).tiny)
    values /= sizes[:, None]  # so that squares cannot overflow
    lengths = np.linalg.norm(values, axis=1)
    varies = lengths > 0
    kept, spreads = kept[varies], (sizes * lengths)[varies]
    values = values[varies] / lengths[varies, None]
    if len(kept) < 2:
        return
    products = values @ values.T + 1e-11 * np.eye(len(kept))
    left = np.linalg.cholesky(products).diagonal()
    fitted = np.flatnonzero(left <= _LEFT_OVER_OF_SUMS)
    if not len(fitted):
        return
    basis = np.flatnonzero(left[: fitted[-1]] > _EXACT)
    # The start of this inverse is the inverse for the first columns alone, (basis, basis).
    factor = np.linalg.cholesky(products[np.ix_(basis, basis)])
    inverse = solve_triangular(factor, np.eye(len(basis)), lower=True)
    inflations = np.cumsum(inverse**2, axis=0)  # of each slope's variance, by collinearity
    is_before = basis[:, None] < fitted  # (basis, fitted)
    all_slopes = inverse.T @ (inverse @ products[np.ix_(basis, fitted)] * is_before)
    for last, slopes, size in zip(fitted, all_slopes.T, is_before.sum(axis=0), strict=True):
        errors = left[last] * np.sqrt(inflations[size - 1] / (values.shape[1] - size))
        is_term = np.abs(slopes) > np.maximum(5 * errors, 1e-5)
        terms = basis[is_term]
        in_units = slopes[is_term] * spreads[last] / spreads[terms]
        if len(terms):
            by_feature = dict(zip((features[at] for at in kept[terms]), in_units, strict=True))
            yield _Regression(features[kept[last]], by_feature, left[last])


def _in_line_with(rows: Array, at: int) -> Array:
    """Find the other columns of (rows, columns) that are about a line in this one."""
    with np.errstate(all="ignore"):
        centred = np.nan_to_num(rows - np.nansum(rows, axis=0) / np.sum(~np.isnan(rows), axis=0))
        lengths = np.linalg.norm(centred, axis=0)
        correlations = centred[:, at] @ centred / (lengths * lengths[at])
    correlations[at] = 0
    return np.flatnonzero(np.abs(correlations) > 0.9)  # missing values blur it


def _at_zero(by_row: Array, rows: Array, factors: Array, marked: Array) -> Array:
    """Keep the factors that could make a product zero in these rows, and not in the marked ones."""
    values = by_row[np.ix_(rows, factors)]
    lowest = np.fmin.reduce(values, initial=np.inf)
    has_one_value = lowest >= np.fmax.reduce(values, initial=-np.inf)
    return factors[has_one_value & (by_row[np.ix_(marked, factors)] != lowest).all(axis=0)]


def _in_order(features: Collection[Feature]) -> list[Feature]:
    return sorted(features, key=lambda each: each.positions)


def _weighted_sum(slopes: Array, intercept: float) -> str:
    terms = []
    for at, slope in enumerate(slopes):
        factor = f"{slope:.10g} * "
        terms.append({"1 * ": "", "-1 * ": "-"}.get(factor, factor) + f"{{{at}}}")
    if intercept:
        terms.append(f"{intercept:.10g}")
    return " + ".join(terms).replace("+ -", "- ")


def _product_of_powers(scale: float, powers: list[int]) -> str:
    above = [] if scale == 1 else [f"{scale:.10g}"]
    below: list[str] = []
    for at, power in enumerate(powers):
        term = f"{{{at}}}" if abs(power) == 1 else f"{{{at}}} ** {abs(power)}"
        (above if power > 0 else below).append(term)
    return " / ".join([" * ".join(above or ["1"]), *below])
