"""Replicates that include the error of learning: resample, fit again, and compute the effects."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from hidimstat_ale._data.columns import FEW_VALUES, Column, read_column
from hidimstat_ale._data.distribution import distribution
from hidimstat_ale._data.tables import SparseTable
from hidimstat_ale._dataset import Data
from hidimstat_ale._effects import bands
from hidimstat_ale._effects.curve import curve_values, step_sums, with_drawn_shares
from hidimstat_ale._effects.estimates import (
    CurveEstimate,
    SurfaceEstimate,
    has_room_for_band,
    spreads,
    with_band,
    with_surface_band,
)
from hidimstat_ale._effects.levels import has_usable_levels
from hidimstat_ale._effects.local import local_effects
from hidimstat_ale._effects.regions import divisions
from hidimstat_ale._effects.resemblance import refits_resemble
from hidimstat_ale._effects.sums import spread, weight_matrix
from hidimstat_ale._effects.surface import Pair, cell_sums, second_differences, surface_values
from hidimstat_ale._model.refitting import Refitter
from hidimstat_ale._predict import Predictor
from hidimstat_ale._types import FEWEST_ROWS_TO_HALVE, Array, UnexplainableError, progress_bar, warn

_MOST_ROWS_COMPARED = 2000
_MOST_REFITS_COMPARED = 100
UNLIKE_THE_MODEL = "the refits do not resemble the model"
_LIKELY_CAUSES = (
    "y is not the target that the model was fitted on (other units, a log, another order of rows); "
    "its fit had something that refits lack (an offset such as init_score, sample_weight, early "
    "stopping); or half of these rows are too few to learn it from. Pass the training X, y and "
    "weights, or fit the folds of a cross-validation yourself and use ALE.from_folds."
)


class _Refit(NamedTuple):
    """What one refit gives."""

    curves: list[Array]
    surfaces: list[Array]
    responses: Array  # (compared rows, outputs)


def open_refitter(predictor: Predictor) -> Refitter:
    data = predictor.data
    assert data.y is not None
    return Refitter(predictor.model, data.inputs, data.y, is_weighted=data.weights is not None)


def with_refit_bands(
    predictor: Predictor, curves: list[CurveEstimate], surfaces: list[SurfaceEstimate]
) -> tuple[list[CurveEstimate], list[SurfaceEstimate]] | None:
    """Give every effect its band, and each curve its p-value; None if the refits are unfit to."""
    data, options, refitter = predictor.data, predictor.data.options, open_refitter(predictor)
    pairs = [each.pair for each in surfaces if has_room_for_band(each.pair, predictor)]
    compared = options.draw_rows(data.n_rows, _MOST_ROWS_COMPARED)
    alone = replace(data, options=replace(options, n_jobs=1, random_state=options.seed), ties=None)
    strata = _strata(predictor)
    task = partial(_refit, refitter, alone, predictor.passes, strata, compared, curves, pairs)

    def tasks() -> Iterator[Any]:
        # Tasks carry their data. Dask would scatter arguments, and lose them if a worker died.
        with progress_bar("Refits", options.n_replicates, options.progress) as advance:
            for replicate in range(options.n_replicates):
                yield delayed(partial(task, replicate))()
                advance(1)

    refits = Parallel(options.n_jobs)(tasks())

    axes = [each.axis for each in curves] + [axis for each in surfaces for axis in each.pair]
    slots = [axis.place(data).slots[compared] for axis in dict.fromkeys(axes)]
    if not _resemble(predictor, refits[:_MOST_REFITS_COMPARED], compared, slots):
        warn(f"There are no bands or p-values: {UNLIKE_THE_MODEL}. Likely causes: {_LIKELY_CAUSES}")
        return None

    # A forest gives clusters leaves of their own, so its refits share their noise. Their spread
    # misses that part of the error, and their distance from the estimate has it.
    rule = bands.band_rule(data, len(refits))
    rule = rule._replace(is_about_estimate=refitter.is_forest and data.clusters is not None)
    by_curve = map(np.array, zip(*(refit.curves for refit in refits), strict=True))
    by_pair = dict(zip(pairs, zip(*(refit.surfaces for refit in refits), strict=True), strict=True))
    return (
        [_with_inference(*each, predictor, rule) for each in zip(curves, by_curve, strict=True)],
        [
            with_surface_band(each, np.array(by_pair[each.pair]), rule)
            if each.pair in by_pair
            else each
            for each in surfaces
        ],
    )


def _refit(
    refitter: Refitter,
    data: Data,
    passes: float,
    strata: list[Array],
    compared: Array,
    curves: list[CurveEstimate],
    pairs: list[Pair],
    replicate: int,
) -> _Refit:
    """Each refit has a random stream of its own, so ``n_jobs`` changes nothing."""
    rng = np.random.default_rng([data.options.seed, replicate])
    training = _training_weights(data, strata, rng)
    clusters = None if data.clusters is None else data.clusters.codes
    model = refitter.fit(training * data.weight_unit, rng, clusters)
    predictor, weights = Predictor(model, data, passes, training), weight_matrix(data, training)

    refit = _Refit([], [], compared)
    axes = [curve.axis for curve in curves]
    for curve, (local,) in zip(curves, local_effects([predictor], axes), strict=True):
        subsets = divisions(data, curve.axis.feature, curve.rows.regions)
        sums = step_sums(curve.axis, local, predictor.plain, weights, subsets)
        sums = with_drawn_shares(curve.axis, sums, predictor)
        refit.curves.append(curve_values(curve.axis, sums, data.options.centering)[1])
    for pair, (cells,) in zip(pairs, second_differences([predictor], pairs), strict=True):
        totals = cell_sums(pair, cells, predictor, weights)
        refit.surfaces.append(surface_values(pair, totals, predictor)[1])
    return refit._replace(responses=predictor.plain[compared])


def _training_weights(data: Data, strata: Sequence[Array], rng: np.random.Generator) -> Array:
    """Draw half of the rows or clusters, without replacement: (rows,).

    That varies as much as the bootstrap, whose copies of a row would land on both sides of a
    model's own validation split. A class or level that the draw loses gets one row back.
    """
    are_counts = data.weight_type == "frequency"
    copies = data.weights_of() if are_counts else np.ones(data.n_rows)
    if data.clusters is not None:
        n_clusters = len(data.clusters.labels)
        counts = copies * (rng.permutation(n_clusters) < n_clusters // 2)[data.clusters.codes]
    elif data.n_rows < FEWEST_ROWS_TO_HALVE:
        counts = rng.multinomial(int(copies.sum()), copies / copies.sum()).astype(float)
    elif are_counts:
        counts = rng.binomial(copies.astype(np.int64), 0.5).astype(float)
    else:
        counts = copies * (rng.permutation(data.n_rows) < data.n_rows // 2)
    for codes in strata:
        for lost in np.flatnonzero(np.bincount(codes, counts) == 0):
            counts[rng.choice(np.flatnonzero(codes == lost))] = 1
    return counts if are_counts else counts * data.weights_of()


def _strata(predictor: Predictor) -> list[Array]:
    """List the columns, as codes, of which a clone may refuse a value that it has not seen."""
    data, columns = predictor.data, list[Column]()
    if predictor.model.classes is not None and data.y is not None:
        columns += map(read_column, data.y.reshape(data.n_rows, -1).T)
    for feature in [] if isinstance(data.table, SparseTable) else data.used_features:
        try:
            column = data.column(feature)
        except UnexplainableError:
            continue
        values = distribution(column, None)
        # A number that is constant in each cluster would bring back a row of every one.
        has_few_values = data.clusters is None and len(values) < FEW_VALUES
        if (column.is_category or has_few_values) and has_usable_levels(values):
            columns.append(column)
    codes = [np.unique(each.values, return_inverse=True)[1] for each in columns]
    with_missing = [
        np.where(each.missing, -1, own) for each, own in zip(columns, codes, strict=True)
    ]
    return [np.unique(own, return_inverse=True)[1] for own in with_missing]


def _resemble(predictor: Predictor, refits: list[_Refit], rows: Array, slots: list[Array]) -> bool:
    own, weights = predictor.plain[rows], predictor.data.weights_of(rows)
    outputs = np.arange(own.shape[1])
    if predictor.model.classes is not None:  # a rare class gets rows back, which raises its share
        outputs = outputs[[spread(own, weights).argmax()]]
    theirs = np.array([refit.responses[:, outputs] for refit in refits])
    return refits_resemble(own[:, outputs], theirs, slots, weights, predictor.noise[outputs])


def _with_inference(
    curve: CurveEstimate, replicates: Array, predictor: Predictor, rule: bands.BandRule
) -> CurveEstimate:
    data, places = predictor.data, curve.axis.place(predictor.data)
    distances = spreads(data, curve.axis, curve.rows.regions, places, replicates - curve.values)
    sizes = [
        np.concatenate([each, np.linalg.norm(each, axis=-1, keepdims=True)], axis=-1)
        for each in (curve.importance, distances, predictor.noise)
    ]
    curve = replace(curve, p_value=bands.p_value(*sizes))
    return with_band(curve, data, places, replicates, rule)
