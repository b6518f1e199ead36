"""Look, in the stored local effects of a sample, for the features that a curve depends on.

The other features are cut into classes. A table of the residual local effects by class and step
then says how far the curve differs between classes, and which split of the rows helps most.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from hidimstat_ale._data.columns import Column
from hidimstat_ale._data.distribution import distribution, without_rounding
from hidimstat_ale._data.features import Feature
from hidimstat_ale._dataset import Data
from hidimstat_ale._effects.axis import Axis
from hidimstat_ale._effects.local import LocalEffects
from hidimstat_ale._effects.sums import ratio, totals
from hidimstat_ale._types import Array, UnexplainableError

_FEWEST_ROWS, _MOST_ROWS = 2_500, 10_000
_MOST_TRIALS = 10_000_000  # rows times the square of the features, as each is tried on each
_CLASSES_OF_NUMBERS = 32
_CLASSES_OF_LEVELS = 64
_BROAD_CLASSES = 8
_ROWS_PER_LEVEL = 300  # with this many, more levels than _BROAD_CLASSES are told apart
_MOST_OUTPUTS = 8


class Candidate(NamedTuple):
    """A feature on the sample's rows."""

    feature: Feature
    column: Column
    classes: Array  # (rows,); ``size`` for a missing row
    size: int
    broad: Array  # (size,), each class among fewer, which have enough rows for a curve
    is_ordered: bool


class Sample(NamedTuple):
    """Rows in random order. Those in even places choose a split, and the others judge it."""

    rows: Array
    weights: Array  # (rows,)
    has_all_rows: bool
    candidates: list[Candidate]


def draw_sample(data: Data) -> Sample:
    """A row whose weight is a count stands for so many copies, which are drawn one by one."""
    features = data.used_features
    size = int(np.clip(_MOST_TRIALS // max(len(features), 1) ** 2, _FEWEST_ROWS, _MOST_ROWS))
    if data.weight_type == "frequency":
        copies = np.cumsum(data.weights_of())
        n_all = round(copies[-1])
        rows = np.searchsorted(copies, data.options.draw_rows(n_all, size) + 0.5)
        weights = np.ones(len(rows))
    else:
        n_all = data.n_all_rows
        rows = data.options.draw_rows(data.n_rows, size)
        weights = data.weights_of(rows)
    candidates = []
    for feature in features:
        try:
            candidate = _candidate(feature, data.column(feature).take(rows), weights)
        except UnexplainableError:
            continue
        if candidate.classes.min() < candidate.classes.max():
            candidates.append(candidate)
    return Sample(rows, weights, len(rows) == n_all, candidates)


def _candidate(feature: Feature, column: Column, weights: Array) -> Candidate:
    """Cut at quantiles, or keep the commonest levels and pool the rest."""
    values = without_rounding(distribution(column, weights))
    is_ordered = column.nature != "nominal"
    if is_ordered:
        ends = values.class_ends(_CLASSES_OF_NUMBERS)
        classes, size = np.searchsorted(ends, column.values), len(ends)
        broad = np.searchsorted(values.class_ends(_BROAD_CLASSES), ends)
    else:
        ranks = np.argsort(np.argsort(-values.masses, kind="stable"))
        size = min(len(values), _CLASSES_OF_LEVELS)
        levels = np.searchsorted(values.values, column.values)
        classes = np.append(np.minimum(ranks, size - 1), size).take(levels)
        n_broad = max(len(weights) // _ROWS_PER_LEVEL, _BROAD_CLASSES)
        broad = np.minimum(np.arange(size), n_broad - 1)
    classes = np.where(column.missing, size, classes).astype(np.uint8)
    return Candidate(feature, column, classes, size, broad, is_ordered)


class Steps(NamedTuple):
    """The residual local effects of the sample's rows, with an entry for each step of each."""

    rows: Array  # (entries,), positions in the sample
    steps: Array  # (entries,)
    weights: Array  # (entries,)
    residuals: Array  # (entries, outputs)
    n_steps: int

    @classmethod
    def of(cls, axis: Axis, local: LocalEffects, left_over: list[Array], sample: Sample) -> Self:
        """In a network, a row's one entry is how its own level stands out from those it visits."""
        visits = list(zip(local.visits, left_over, strict=True))
        if axis.network is not None:
            n_rows = len(local.offsets)
            at_own = sum(
                totals(np.arange(n_rows)[visit.rows], n_rows, -visit.shares, own)
                for visit, own in visits
            )
            own_level = local.visits[0]._replace(steps=local.places.slots)
            visits = [(own_level, np.asarray(at_own))]
        parts = []
        for visit, own in visits:
            taking = np.flatnonzero(visit.shares[sample.rows])
            parts.append((taking, visit.steps[sample.rows[taking]], own[sample.rows[taking]]))
        rows, steps, residuals = map(np.concatenate, zip(*parts, strict=True))
        weights = sample.weights[rows]
        most_varied = np.argsort(-weights @ residuals**2)[:_MOST_OUTPUTS]
        n_steps = axis.n_points - (axis.network is None)
        return cls(
            rows, steps.astype(np.intp), weights, residuals[:, most_varied], n_steps
        ).centred()

    def among(self, is_kept: Array) -> Self:
        """Keep the entries of the marked rows of the sample."""
        entries = np.flatnonzero(is_kept[self.rows])
        rows, steps, weights, residuals = (each.take(entries, axis=0) for each in self[:4])
        return type(self)(rows, steps, weights, residuals, self.n_steps)

    def means(self, if_empty: Array | float = 0.0) -> Array:
        """Average the residuals by step: (steps, outputs)."""
        weight = np.bincount(self.steps, self.weights, self.n_steps)[:, None]
        return ratio(
            totals(self.steps, self.n_steps, self.weights, self.residuals), weight, if_empty
        )

    def centred(self) -> Self:
        return self._replace(residuals=self.residuals - self.means()[self.steps])

    def squared_errors(self, predicted: Array | float = 0.0) -> Array:
        """Give each entry's weighted squared distance from (entries, outputs): (entries,)."""
        return self.weights * np.square(self.residuals - predicted).mean(axis=1)

    def table(self, classes: Sequence[Array], n_classes: int) -> Array:
        """Sum the weight, and then each output: (columns, 1 + outputs, classes, steps)."""
        terms = [self.weights, *(self.weights * self.residuals.T)]
        sums = np.empty((len(classes), len(terms), n_classes * self.n_steps))
        for of_column, own in zip(sums, classes, strict=True):
            cells = own.take(self.rows).astype(np.intp)
            cells *= self.n_steps
            cells += self.steps
            for at, term in enumerate(terms):
                of_column[at] = np.bincount(cells, term, sums.shape[-1])
        return sums.reshape(len(classes), len(terms), n_classes, self.n_steps)


def heterogeneity(axis: Axis, steps: Steps) -> float:
    """Give the SD of local effects within steps, roughly on the scale of importance."""
    weight = np.bincount(steps.steps, steps.weights, steps.n_steps)
    squares = np.bincount(steps.steps, steps.squared_errors(), steps.n_steps)
    if axis.is_categorical:
        # A step between two levels has about twice the variance of one level's effect.
        shares = axis.margin.heights
        return float(np.sqrt(ratio(squares.sum(), weight.sum()) * max(1 - shares @ shares, 0) / 2))
    # A jump of size d, with a share F of the rows below it, has the SD d * sqrt(F * (1 - F)).
    below = ratio(np.cumsum(weight) - weight / 2, weight.sum())
    return float(np.sqrt(ratio(squares, weight) * below * (1 - below)).sum())


class Dependence(NamedTuple):
    """How a curve differs between the broad classes of another feature."""

    size: float  # of the differences between the classes' curves, in the response's unit
    share: float  # of the variance of the local effects, that the classes may account for


def dependence(axis: Axis, steps: Steps, others: Sequence[Candidate]) -> dict[Feature, Dependence]:
    """Give each class the curve of its mean residuals, centred on its own rows.

    The size is the root mean square of those curves over the rows.
    """
    n_classes = 1 + max(int(other.broad.max(initial=0)) for other in others)
    classes = [np.append(other.broad, n_classes).take(other.classes) for other in others]
    table = steps.table(classes, n_classes + 1)
    scales = axis.step_scales**2
    between = (ratio(table[:, 1:] ** 2, table[:, :1]) @ scales).mean(axis=1).sum(axis=1)
    shares = ratio(between, steps.squared_errors() @ scales[steps.steps])
    freedom = np.maximum(np.count_nonzero(table[:, 0], axis=(1, 2)) - steps.n_steps, 0)
    shares -= (freedom - 2 * np.sqrt(2 * freedom)) / len(steps.rows)  # the least that chance gives

    table = table[:, :, :-1]  # a surface has no missing rows
    weight = table[:, :1]
    curves = ratio(table[:, 1:], weight)
    if axis.network is None:  # accumulate to the points, and spread each step's rows over its ends
        curves = np.pad(curves.cumsum(axis=-1), [(0, 0)] * 3 + [(1, 0)])
        padded = np.pad(weight, [(0, 0)] * 3 + [(1, 1)])
        weight = padded[..., :-1] + padded[..., 1:]
    curves -= ratio((weight * curves).sum(axis=-1), weight.sum(axis=-1))[..., None]
    variances = ratio((weight * curves**2).sum(axis=(2, 3)), weight.sum(axis=(2, 3)))
    sizes = np.sqrt(variances.mean(axis=1))
    each = zip(others, sizes.tolist(), shares.tolist(), strict=True)
    return {other.feature: Dependence(size, share) for other, size, share in each}
