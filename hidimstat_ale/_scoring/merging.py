"""Merge neighbouring cells into bands, and fit the effects of many bands together."""

import numpy as np
from scipy import linalg, sparse

from hidimstat_ale._effects.sums import ratio
from hidimstat_ale._types import Array


def best_bands(weight: Array, total: Array, penalties: Array, least_weight: float) -> Array:
    """Give each cell its band, (cells,), for the least squared error plus penalties.

    ``weight`` and ``total`` are (cells, columns): a band has one mean in each column. A cut
    after a cell costs its entry in ``penalties``, (cells - 1,). Dynamic programming is exact here.
    """
    n_cells = len(weight)
    weight_before = np.vstack([np.zeros_like(weight[0]), weight.cumsum(axis=0)])
    total_before = np.vstack([np.zeros_like(total[0]), total.cumsum(axis=0)])
    cost_of_starting = np.append(0.0, penalties)

    # A band with the weight W and the total T removes T**2 / W of the squared error.
    best_cost = np.zeros(n_cells + 1)  # of the cells before each position
    best_start = np.zeros(n_cells + 1, dtype=int)  # of the last band among them
    for stop in range(1, n_cells + 1):
        band_weight = weight_before[stop] - weight_before[:stop]  # (starts, columns)
        band_total = total_before[stop] - total_before[:stop]
        removed = ratio(band_total**2, band_weight).sum(axis=1)
        costs = best_cost[:stop] + cost_of_starting[:stop] - removed
        costs[band_weight.sum(axis=1) < least_weight] = np.inf
        best_start[stop] = np.argmin(costs)
        best_cost[stop] = costs[best_start[stop]]

    is_start = np.zeros(n_cells, dtype=bool)
    stop = n_cells
    while stop := best_start[stop]:
        is_start[stop] = True
    return np.cumsum(is_start)


def order_by_effect(weight: Array, total: Array) -> Array:
    """Order levels, (cells,), along the main way in which their means differ.

    With one column that is the order of the means, in which the best merges are of neighbours.
    """
    column_weight = weight.sum(axis=0)
    column_means = ratio(total.sum(axis=0), column_weight)
    deviations = (ratio(total, weight, if_empty=column_means) - column_means) * column_weight**0.5
    level_scale = weight.sum(axis=1, keepdims=True) ** 0.5
    _, _, directions = np.linalg.svd(deviations * level_scale, full_matrices=False)
    direction = directions[0] * np.sign(directions[0].sum() or 1)
    return np.argsort(deviations @ direction, kind="stable")


def fit_together(
    places: list[Array], priors: list[Array], response: Array, weights: Array, pull: float
) -> tuple[float, list[Array]]:
    """Fit a constant and one effect for each place of each term, by weighted least squares.

    A term has a place for each row, (rows,), and a prior for each place, (places,). Effects are
    shrunk towards the priors with the weight ``pull``, which also settles what the rows leave open.
    """
    n_rows = len(response)
    residuals = response - sum(prior[own] for own, prior in zip(places, priors, strict=True))
    mean = np.average(residuals, weights=weights)

    starts = np.cumsum([1, *map(len, priors)])  # the constant comes first
    columns = [np.zeros(n_rows, dtype=int), *map(np.add, places, starts)]
    row_starts = np.arange(n_rows + 1) * len(columns)
    entries = np.repeat(weights**0.5, len(columns))
    layout = (entries, np.column_stack(columns).ravel(), row_starts)
    design = sparse.csr_array(layout, shape=(n_rows, starts[-1]))

    pulls = np.append(0, np.full(starts[-1] - 1, pull))
    normal = (design.T @ design).toarray() + np.diag(pulls)
    shifts = linalg.solve(normal, design.T @ (weights**0.5 * (residuals - mean)), assume_a="pos")
    _, *by_term = np.split(shifts, starts[:-1])
    return float(mean + shifts[0]), list(map(np.add, priors, by_term))
