"""The inner loops of the searches for regions and pairs, which take most of their time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hidimstat_ale._types import Array

NO_ROWS_BELOW = 1e-12  # a product of two sides' shares of the weight, which is only rounding


def sums_by_class(classes: Array, places: Array, shape: tuple[int, int], terms: Array) -> Array:
    """Sum (terms, entries) by class and place, for each of several columns.

    ``classes`` is (columns, entries), ``places`` is (entries,), and ``shape`` counts the classes
    and the places. The result is (terms, columns, classes, places).
    """
    n_classes, n_places = shape
    sums = np.empty((len(terms), len(classes), n_places * n_classes))
    for column, own in enumerate(classes):  # one column's table stays in the processor's cache
        cells = own.astype(np.intp)
        cells *= n_places
        cells += places
        for at, term in enumerate(terms):
            sums[at, column] = np.bincount(cells, term, n_places * n_classes)
    return sums.reshape(len(terms), len(classes), n_classes, n_places)


def split_gains(left_weight: Array, left_total: Array, step_weight: Array) -> Array:
    """Give the squared error that splits remove, from their sums: ([outputs,] ..., steps).

    A step's residuals sum to 0, so if those on the left sum to S, splitting the step removes
    S**2 / W_left + S**2 / W_right, which is S**2 * W / (W_left * W_right).
    """
    products = left_weight * (step_weight - left_weight)
    products[products <= NO_ROWS_BELOW * step_weight**2] = np.inf
    squares = np.square(left_total).sum(axis=0)
    squares /= products
    return squares @ step_weight


def best_threshold_gains(weight: Array, total: Array, step_weight: Array) -> Array:
    """Try every cut of each column's classes. The sums are ([outputs,] columns, classes, steps)."""
    up_to = np.tri(weight.shape[1])
    return split_gains(up_to @ weight, up_to @ total, step_weight).max(axis=1)


class Loops(NamedTuple):
    """Those that the searches call. The tree engine brings compiled ones with the same results."""

    sums_by_class: Callable[[Array, Array, tuple[int, int], Array], Array]
    best_threshold_gains: Callable[[Array, Array, Array], Array]


NUMPY_LOOPS = Loops(sums_by_class, best_threshold_gains)
