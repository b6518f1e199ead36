"""Test whether the model's errors depend on the bin, beyond what chance allows."""

import numpy as np
from scipy import special

from hidimstat_ale._estimate.observed import ObservedSums
from hidimstat_ale._estimate.sums import ratio
from hidimstat_ale._types import Array


def misfit_p_value(sums: ObservedSums, output: int, noise: float) -> float:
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
    covariance = _covariance(sums, output, centre=shares.sum() * residual.sum() / sums.weight.sum())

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


def _covariance(sums: ObservedSums, output: int, centre: float) -> Array:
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
    due = _expected_variance(sums, output)
    floor = due * ratio(by_row.sum(), due.sum())
    np.fill_diagonal(covariance, np.maximum(np.diag(covariance), floor))
    return covariance


def _expected_variance(sums: ObservedSums, output: int) -> Array:
    """Sum w**2 * v by bin. With prediction p, v is p * (1 - p) for classes, p for amounts, or 1."""
    products = sums.products[:, output]
    expected = products[:, 0, 1] - products[:, 0, 2]
    if not sums.n_not_binary[output]:
        expected = expected - (products[:, 1, 1] - 2 * products[:, 1, 2] + products[:, 2, 2])
    if sums.n_negative[output] or (expected < 0).any():
        return products[:, 0, 0]
    return expected
