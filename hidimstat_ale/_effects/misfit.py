"""Means of the target and of the predictions in bins of the rows, with intervals and a test.

A unit is what counts as independent: a row, one copy of a row with a whole weight, or a cluster.
"""

from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse, special

from hidimstat_ale._effects.curve import Subsets
from hidimstat_ale._effects.sums import ratio, totals
from hidimstat_ale._types import Array, Rows

_FEW_EVENTS = 0.5  # a half-width, as a share of its mean: that of about 15 equal events


class Outcomes(NamedTuple):
    """What happened to each row, and what the model expected."""

    y: Array  # (rows, outputs)
    residuals: Array  # y less the prediction, likewise
    weights: Array  # (rows,)
    weights_are_counts: bool
    clusters: Subsets | None

    def take(self, rows: Rows) -> "Outcomes":
        clusters = self.clusters and Subsets(self.clusters.codes[rows], self.clusters.size)
        return self._replace(
            y=self.y[rows],
            residuals=self.residuals[rows],
            weights=self.weights[rows],
            clusters=clusters,
        )


class ObservedSums(NamedTuple):
    """Sums by bin, of a row's weight w, target y and residual r.

    y is measured from an ``origin`` near its mean, or its squares would drown its variance.
    """

    weight: Array  # (bins,)
    position: Array  # of w times the feature's value, (bins,)
    y: Array  # of w * y, (bins, outputs)
    residual: Array  # of w * r, likewise
    # Of w**2 * z[i] * z[j] over the rows, with z = (1, y, r): (bins, outputs, 3, 3).
    # A row that is repeated w times adds w, not w**2.
    products: Array
    n_negative: Array  # rows with such a y, (outputs,)
    n_zero: Array  # likewise
    n_not_binary: Array  # likewise
    by_cluster: list[Any] | None  # sparse (clusters, bins): of w, each w * y, each w * r

    @classmethod
    def of(cls, outcomes: Outcomes, bins: Subsets, positions: Array, origin: Array) -> Self:
        y, residuals, weights = outcomes.y - origin, outcomes.residuals, outcomes.weights
        by_bin = partial(totals, bins.codes, bins.size)
        squared = weights if outcomes.weights_are_counts else weights**2
        factors = [np.ones_like(y), y, residuals]
        products = np.array([[by_bin(squared, a * b) for a in factors] for b in factors])
        by_cluster = None
        if outcomes.clusters is not None:
            places = (outcomes.clusters.codes, bins.codes)
            shape = (outcomes.clusters.size, bins.size)
            columns = [weights, *(weights * y.T), *(weights * residuals.T)]
            by_cluster = [sparse.csr_array((column, places), shape) for column in columns]
        return cls(
            weight=np.bincount(bins.codes, weights, bins.size),
            position=np.bincount(bins.codes, weights * positions, bins.size),
            y=by_bin(weights, y),
            residual=by_bin(weights, residuals),
            products=np.moveaxis(products, (0, 1), (2, 3)),
            n_negative=np.count_nonzero(outcomes.y < 0, axis=0),
            n_zero=np.count_nonzero(outcomes.y == 0, axis=0),
            n_not_binary=np.count_nonzero((outcomes.y != 0) & (outcomes.y != 1), axis=0),
            by_cluster=by_cluster,
        )

    def as_one_bin(self) -> Self:
        """Give the sums over all rows."""
        by_bin = ("weight", "position", "y", "residual", "products")
        summed = {name: getattr(self, name).sum(axis=0, keepdims=True) for name in by_bin}
        to_one_bin = sparse.csr_array(np.ones((len(self.weight), 1)))
        by_cluster = self.by_cluster and [table @ to_one_bin for table in self.by_cluster]
        return self._replace(by_cluster=by_cluster, **summed)

    def cluster_tables(self, output: int) -> tuple[Any, Any, Any]:
        """Give one output's sums of w, w * y and w * r, each sparse (clusters, bins)."""
        assert self.by_cluster is not None
        weight, *others = self.by_cluster
        return weight, others[output], others[self.y.shape[1] + output]


def origin_of(y: Array) -> Array:
    """Choose where to measure y, (rows, outputs), from. Classes stay 0 and 1."""
    is_binary = np.isin(y, (0, 1)).all(axis=0)
    return np.where(is_binary, 0, y.mean(axis=0))


def observed_interval(
    sums: ObservedSums, output: int, origin: float, level: float
) -> tuple[Array, Array]:
    """Bound the mean of y in each bin: two arrays of (bins,)."""
    mean = ratio(sums.y[:, output], sums.weight)
    ww, wy, yy = _unit_products(sums, output)
    n_units = ratio(sums.weight**2, ww, if_empty=1.0)  # how many of equal weight they are worth

    def squares_about(centre: Array | float) -> Array:
        """Sum (a unit's weight * its distance from the centre)**2."""
        return np.maximum(yy - 2 * centre * wy + centre**2 * ww, 0)

    # The variance of a weighted mean, by the sandwich formula.
    variance = ratio(squares_about(mean), sums.weight**2)
    has_spread = (n_units > 2 - 1e-9) & (squares_about(mean) > 1e-12 * yy)
    normal = special.ndtri((1 + level) / 2)
    dof = np.maximum(n_units - 1, 1)
    student = special.stdtrit(dof, (1 + level) / 2) * np.sqrt(n_units / dof)

    if not sums.n_not_binary[output]:
        n_trials = np.where(has_spread, ratio(mean * (1 - mean), variance), n_units)
        multiplier = normal if sums.by_cluster is None else np.where(has_spread, student, normal)
        return _wilson(mean, n_trials, multiplier)
    # A bin with one unit, or with equal ones, borrows the variance of all units.
    overall = sums.y[:, output].sum() / sums.weight.sum()
    pooled = squares_about(overall).sum() / ww.sum()
    own, borrowed = student * np.sqrt(variance), normal * np.sqrt(pooled / n_units)
    if sums.n_zero[output] and not sums.n_negative[output]:
        mean = np.maximum(origin + mean, 0)
        pull = np.where(has_spread, ratio(own**2, mean), 0)
        # A few events say little about how large one can be.
        has_few_events = ~has_spread | (own > _FEW_EVENTS * mean)
        least_pull = np.where(has_few_events, borrowed**2 / (origin + overall), 0)
        return _score_of_counts(mean, np.maximum(pull, least_pull))
    half_width = np.where(has_spread, own, borrowed)
    least = -np.inf if sums.n_negative[output] else 0
    return np.maximum(origin + mean - half_width, least), origin + mean + half_width


def _unit_products(sums: ObservedSums, output: int) -> tuple[Array, Array, Array]:
    """Sum W * W, W * Y and Y * Y over the units, where W and Y are a unit's w and w * y."""
    if sums.by_cluster is None:
        products = sums.products[:, output]
        return products[:, 0, 0], products[:, 0, 1], products[:, 1, 1]
    weight, y, _ = sums.cluster_tables(output)
    return (weight * weight).sum(axis=0), (weight * y).sum(axis=0), (y * y).sum(axis=0)


def _wilson(share: Array, n_trials: Array, multiplier: Array) -> tuple[Array, Array]:
    """Give Wilson's interval, which has a width also where nothing, or everything, happened."""
    pull = multiplier**2 / n_trials
    centre = (share + pull / 2) / (1 + pull)
    half_width = np.sqrt(np.maximum(pull * share * (1 - share), 0) + pull**2 / 4) / (1 + pull)
    return np.clip(centre - half_width, 0, share), np.clip(centre + half_width, share, 1)


def _score_of_counts(mean: Array, pull: Array) -> tuple[Array, Array]:
    """Give the m with (mean - m)**2 <= pull * m: Wilson's idea, for a variance that grows with m.

    A bin with few events by luck also has a small variance, so Student's interval would miss.
    """
    half_width = np.sqrt(pull * mean + pull**2 / 4)
    return np.clip(mean + pull / 2 - half_width, 0, mean), mean + pull / 2 + half_width


def misfit_p_value(sums: ObservedSums, output: int, origin: float, noise: float) -> float:
    """Test that all bins have the same mean residual; with one bin, that it is zero.

    Variances are taken about that common mean, so that a few units can never look like much.
    """
    ones, _, squares = np.diagonal(sums.products[:, output].sum(axis=0))
    if squares <= noise**2 * ones:
        return 1.0
    residual = sums.residual[:, output]
    shares = sums.weight / sums.weight.sum()
    if len(shares) == 1:
        shares = np.zeros(1)
    excess = residual - shares * residual.sum()  # (bins,)
    centre = shares.sum() * residual.sum() / sums.weight.sum()
    covariance = _covariance(sums, output, origin, centre)

    # The excess is A @ residual, with A = I - outer(shares, 1); its covariance is A @ C @ A.T.
    covariance = covariance - np.outer(shares, covariance.sum(axis=0))
    covariance = covariance - np.outer(covariance.sum(axis=1), shares)
    is_tested = (sums.weight > 0) & (np.diag(covariance) > 1e-12 * squares)
    if not is_tested.any():
        return 1.0
    errors = np.sqrt(np.diag(covariance)[is_tested])
    scores = excess[is_tested] / errors
    correlation = covariance[np.ix_(is_tested, is_tested)] / np.outer(errors, errors)

    # The sum of squared scores is about a scaled chi-square (Satterthwaite). It sees a small
    # misfit in many bins, and the largest score sees a large misfit in one.
    dof = len(scores) ** 2 / np.sum(correlation**2)
    by_sum = special.chdtrc(dof, np.mean(scores**2) * dof)
    by_largest = 2 * len(scores) * special.ndtr(-np.abs(scores).max())
    n_tests = 2 if dof > 1 + 1e-6 else 1
    return float(min(1, n_tests * min(by_sum, by_largest)))


def _covariance(sums: ObservedSums, output: int, origin: float, centre: float) -> Array:
    """Give the covariance, (bins, bins), of the bins' summed residuals."""
    products = sums.products[:, output]
    by_row = products[:, 2, 2] - 2 * centre * products[:, 0, 2] + centre**2 * products[:, 0, 0]
    if sums.by_cluster is None:
        covariance = np.diag(by_row)
    else:
        weight, _, residual = sums.cluster_tables(output)
        centred = residual - centre * weight
        covariance = (centred.T @ centred).toarray()
    # A bin in which a rare event happens not to occur has small residuals, by luck alone. So
    # each bin gets at least its due share of the variance of all rows.
    due = _expected_variance(sums, output, origin)
    floor = due * ratio(by_row.sum(), due.sum())
    np.fill_diagonal(covariance, np.maximum(np.diag(covariance), floor))
    return covariance


def _expected_variance(sums: ObservedSums, output: int, origin: float) -> Array:
    """Sum w**2 * v by bin. With prediction p, v is p * (1 - p) for classes, p for amounts, or 1."""
    products = sums.products[:, output]
    expected = origin * products[:, 0, 0] + products[:, 0, 1] - products[:, 0, 2]
    if not sums.n_not_binary[output]:
        expected = expected - (products[:, 1, 1] - 2 * products[:, 1, 2] + products[:, 2, 2])
    if sums.n_negative[output] or (expected < 0).any():
        return products[:, 0, 0]
    return expected
