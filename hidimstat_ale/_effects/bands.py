"""What replicates say about an estimate."""

from typing import NamedTuple

import numpy as np
from scipy import special

from hidimstat_ale._dataset import Data
from hidimstat_ale._effects.sums import ratio
from hidimstat_ale._types import Array

_MANY_DEGREES = 499  # from here on an SD is as good as known, and replicates show their own tails
_N_DRAWS = 4000
_VALUES_AT_A_TIME = 2**22


class BandRule(NamedTuple):
    """How replicates become a band."""

    level: float
    is_simultaneous: bool
    degrees_of_freedom: int  # one less than the replicates, or than the clusters if they are fewer
    # The estimate's variance over the replicates' own (with ddof=1). It is 1 for the bootstrap and
    # for half samples, and (training rows / test rows) * (K - 1) / K for a jackknife of K folds.
    scale: float = 1.0
    is_about_estimate: bool = False  # replicates are measured from it, and not from their mean
    n_clusters: int | None = None  # if each replicate is a random draw of these

    @property
    def pointwise(self) -> float:
        """The half-width of one interval, in standard errors."""
        return float(special.stdtrit(self.degrees_of_freedom, (1 + self.level) / 2))


def band_rule(data: Data, n_replicates: int, *, are_folds: bool = False) -> BandRule:
    """A jackknife's variance is (training rows / left-out rows) x the mean squared deviation."""
    n_clusters = None if data.clusters is None else len(data.clusters.labels)
    degrees = min(n_replicates, n_clusters or n_replicates) - 1
    rule = BandRule(data.options.confidence_level, data.options.band == "simultaneous", degrees)
    if not are_folds:
        return rule._replace(n_clusters=n_clusters if data.options.refits else None)
    assert data.splits is not None
    trained = data.splits.is_train.mean()
    are_drawn = (~data.splits.is_train).sum(axis=0).max() > 1  # repeated or shuffled splits
    return rule._replace(
        scale=trained / (1 - trained) * (n_replicates - 1) / n_replicates,
        n_clusters=n_clusters if are_drawn else None,
    )


def scaled_deviations(values: Array, replicates: Array, rule: BandRule) -> Array:
    """Centre and scale replicates, so that a contrast's norm over them is its standard error."""
    centre = values if rule.is_about_estimate else replicates.mean(axis=0)
    return (replicates - centre) * np.sqrt(rule.scale / (len(replicates) - 1))


def half_width(
    values: Array,
    replicates: Array,
    shown: Array | slice,
    rule: BandRule,
    least_error: Array | float = 0.0,
) -> Array:
    """Give the distance from effects to their bounds.

    ``values`` and the result are (..., points, outputs), and ``replicates`` has one more axis in
    front. A simultaneous band holds for the ``shown`` points at once, and takes no standard error
    to be under ``least_error``.
    """
    deviations = scaled_deviations(values, replicates, rule)
    error = np.linalg.norm(deviations, axis=0)
    if not rule.is_simultaneous:
        return rule.pointwise * error

    # The quantile of the largest deviation over the points, in standard errors.
    noise = 1e-9 * np.abs(values).max(axis=-2, keepdims=True)
    unit = np.where(error > noise, error, np.inf)[..., shown, :]  # never noise over noise
    if rule.degrees_of_freedom >= _MANY_DEGREES:
        distances = np.abs(replicates - values)[..., shown, :] * np.sqrt(rule.scale)
        largest = (distances / unit).max(axis=-2, keepdims=True)
        multiplier = np.quantile(largest, rule.level, axis=0)
    else:
        multiplier = _student_multiplier(deviations[..., shown, :] / unit, rule)
    return np.maximum(rule.pointwise, multiplier) * np.maximum(error, least_error)


def _student_multiplier(standardised: Array, rule: BandRule) -> Array:
    """Give the simultaneous multiplier, (..., 1, outputs), of few replicates or clusters.

    They have no tail to read, but Gaussian combinations of them have their correlations. The SDs
    are estimates, and err differently from point to point. So draws come in sets, in which each is
    divided by the SD of the others, with as many degrees of freedom as the real one.
    """
    count, degrees = len(standardised), rule.degrees_of_freedom
    if rule.n_clusters is not None:  # an SD then errs by few replicates and by few clusters
        degrees = max(1, round(1 / (1 / (count - 1) + 1 / (rule.n_clusters - 1))))
    stream = np.random.default_rng(0)
    n_sets = _N_DRAWS // (degrees + 1)
    at_a_time = max(1, _VALUES_AT_A_TIME // (max(standardised[0].size, count) * (degrees + 1)))
    largest = []
    for start in range(0, n_sets, at_a_time):
        factors = stream.standard_normal((min(at_a_time, n_sets - start), degrees + 1, count))
        squares = np.tensordot(factors, standardised, axes=1) ** 2  # (sets, draws, ..., outputs)
        variances = (squares.sum(axis=1, keepdims=True) - squares) / degrees
        largest.append(ratio(squares, variances).max(axis=-2, keepdims=True))
    return np.sqrt(np.quantile(np.concatenate(largest), rule.level, axis=(0, 1)))


def p_value(size: Array, deviations: Array, noise: Array) -> Array:
    """Give the evidence against a flat curve: (1 + k) / (1 + B).

    k of the B replicates differ from the estimate by at least its own ``size``, (curves, outputs).
    Their ``deviations``, (replicates, curves, outputs), are SDs over the rows, as the size is.
    """
    n_as_large = np.count_nonzero(deviations >= size - noise, axis=0)
    return (1 + n_as_large) / (1 + len(deviations))
