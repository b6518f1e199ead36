"""Compiled forms of ``_estimate.search_loops``, which documents their arguments.

Only a job with the tree engine uses them, since for any other, loading numba would cost more.
"""

import numpy as np
from numba import float64, intp, uint8, uintp

from hidimstat_ale._engines.trees.compiling import entry_point
from hidimstat_ale._estimate.search_loops import NO_ROWS_BELOW, Loops
from hidimstat_ale._types import Array


def _sums_by_class(classes: Array, places: Array, shape: tuple[int, int], terms: Array) -> Array:
    sums = np.zeros((len(terms), len(classes), *shape))
    _add_up(np.ascontiguousarray(classes, np.uint8), places, np.ascontiguousarray(terms), sums)
    return sums


@entry_point(uint8[:, ::1], intp[::1], float64[:, ::1], float64[:, :, :, ::1])
def _add_up(classes: Array, places: Array, terms: Array, sums: Array) -> None:
    for column in range(len(classes)):
        for term in range(len(terms)):
            own, values, table = classes[column], terms[term], sums[term, column]
            for entry in range(len(own)):
                table[own[entry], uintp(places[entry])] += values[entry]


@entry_point(float64[:, :, ::1], float64[:, :, :, ::1], float64[::1])
def _best_threshold_gains(weight: Array, total: Array, step_weight: Array) -> Array:
    n_outputs, n_columns, n_classes, n_steps = total.shape
    gains = np.zeros(n_classes)
    best = np.empty(n_columns)
    for column in range(n_columns):
        gains[:] = 0
        for output in range(n_outputs):
            for step in range(n_steps):
                whole = step_weight[step]
                left_weight = left_total = 0.0
                for last in range(n_classes):
                    left_weight += weight[column, last, step]
                    left_total += total[output, column, last, step]
                    product = left_weight * (whole - left_weight)
                    if product > NO_ROWS_BELOW * whole**2:
                        gains[last] += left_total**2 * whole / product
        best[column] = gains.max()
    return best


COMPILED_LOOPS = Loops(_sums_by_class, _best_threshold_gains)
