"""Send a block of rows down each tree once, and fork where a moved value would go the other way.

No loop branches on the way that a row goes, since the processor could not guess it. Unsigned
indices spare numba's check for negative ones.
"""

from typing import Any

import numba
import numpy as np

from hidimstat_ale._engines.trees.forest import CATEGORICAL, MISSING_LEFT, MISSING_RIGHT
from hidimstat_ale._types import Array

_index = numba.uintp
_compiled = numba.njit(nogil=True, cache=True)
_inlined = numba.njit(inline="always")


@_compiled
def walk(
    nodes: Array,
    roots: Array,
    leaves: Array,
    first_outputs: Array,
    directions: Array,
    values: Array,
    sides: Array,
    users: Array,
    margins: Array,
) -> None:
    """Add up the trees for a block of rows.

    ``values``, (features, rows, 3), holds each feature's lower, own and upper value. ``sides``,
    (features, moves), says which of them a move reads, and ``users``, (features, 3, any), lists
    the moves that read each, ending in -1. Move 0 moves nothing: ``margins[0]``, (rows, outputs),
    gets the plain sums, and every other move its difference from them.
    """
    n_rows, n_moves = values.shape[1], sides.shape[1]
    columns = values.reshape(len(values), -1)
    rows = np.empty((2, n_rows), np.uint32)  # a split copies its rows from one to the other
    near, reached = np.empty(n_rows, np.uint32), np.empty(n_rows, np.uint32)
    forks = np.empty((n_rows * n_moves + 1, 3), np.int32)  # row, move, node
    walking = np.empty(n_rows * n_moves + 1, np.uint32)
    forked_in = np.full((n_moves, n_rows), -1, np.int32)
    for tree, root in enumerate(roots):
        n_forks = 0
        for row in range(n_rows):
            rows[0, row] = row
        pending = [(np.int64(root), 0, 0, n_rows)]
        while pending:
            at, turn, start, stop = pending.pop()
            if at < 0:
                for place in range(start, stop):
                    reached[rows[turn, _index(place)]] = ~at
                continue
            node = nodes[at]
            column, into = columns[node.feature], rows[1 - turn, start:stop]
            n_left, n_near = _split(node, directions, column, rows[turn, start:stop], into, near)
            if n_left < stop - start:
                pending.append((np.int64(node.children[1]), 1 - turn, start + n_left, stop))
            if n_left:
                pending.append((np.int64(node.children[0]), 1 - turn, start, start + n_left))
            if n_near:
                mine, nearby = users[node.feature], near[:n_near]
                n_forks = _fork(
                    node, directions, column, mine, nearby, forked_in, tree, forks, n_forks
                )
        _finish(nodes, directions, values, sides, forks, n_forks, walking)
        for value in range(leaves.shape[1]):
            output = _index(first_outputs[tree] + value)
            for row in range(n_rows):
                margins[0, row, output] += leaves[reached[row], value]
            for fork in range(n_forks):
                own = _index(forks[fork, 0])
                change = leaves[_index(~forks[fork, 2]), value] - leaves[reached[own], value]
                margins[_index(forks[fork, 1]), own, output] += change


@_inlined
def _goes_right(rule: int, threshold: float, table: int, directions: Array, value: float) -> Any:
    if rule == CATEGORICAL:
        return directions[_index(table + np.int64(value))]
    return value > threshold if rule == MISSING_LEFT else not value <= threshold


@_inlined
def _split_by(
    rule: int, node: Any, directions: Array, column: Array, rows: Array, into: Array, near: Array
) -> Any:
    threshold, table = node.threshold, node.table
    left, right, n_near = _index(0), _index(len(rows) - 1), _index(0)
    for row in rows:
        first = _index(3) * row
        lower = _goes_right(rule, threshold, table, directions, column[first])
        own = _goes_right(rule, threshold, table, directions, column[first + _index(1)])
        upper = _goes_right(rule, threshold, table, directions, column[first + _index(2)])
        into[left] = into[right] = near[n_near] = row
        left += _index(1) - _index(own)
        right -= _index(own)
        n_near += _index((lower ^ own) | (upper ^ own))
    return numba.intp(left), numba.intp(n_near)


@_compiled
def _split(
    node: Any, directions: Array, column: Array, rows: Array, into: Array, near: Array
) -> tuple[int, int]:
    """Copy rows, those that go left first, and list those with a side that goes the other way."""
    if node.rule == MISSING_LEFT:  # a constant rule gives each case a loop of its own
        return _split_by(MISSING_LEFT, node, directions, column, rows, into, near)
    if node.rule == MISSING_RIGHT:
        return _split_by(MISSING_RIGHT, node, directions, column, rows, into, near)
    return _split_by(CATEGORICAL, node, directions, column, rows, into, near)


@_compiled
def _fork(
    node: Any,
    directions: Array,
    column: Array,
    users: Array,
    near: Array,
    forked_in: Array,
    tree: int,
    forks: Array,
    n_forks: int,
) -> int:
    """Start a walk down the other branch for each move that parts from its row here first."""
    rule, threshold, table = node.rule, node.threshold, node.table
    for side in (0, 2):
        for move in users[side]:
            if move < 0:
                break
            for row in near:
                first = _index(3) * row
                own = _goes_right(rule, threshold, table, directions, column[first + _index(1)])
                way = _goes_right(rule, threshold, table, directions, column[first + _index(side)])
                earlier = forked_in[_index(move), row]
                is_new = (way != own) & (earlier != tree)
                forked_in[_index(move), row] = earlier + is_new * (tree - earlier)
                fork = _index(n_forks)
                forks[fork, 0], forks[fork, 1] = row, move
                forks[fork, 2] = node.children[_index(way)]
                n_forks += is_new
    return n_forks


@_compiled
def _finish(
    nodes: Array,
    directions: Array,
    values: Array,
    sides: Array,
    forks: Array,
    n_forks: int,
    walking: Array,
) -> None:
    """Walk the forks to their leaves a level at a time, so that their memory reads overlap."""
    n_walking = 0
    for fork in range(n_forks):
        walking[_index(n_walking)] = fork
        n_walking += forks[fork, 2] >= 0
    while n_walking:
        n_left = 0
        for place in range(n_walking):
            fork = walking[place]
            node = nodes[_index(forks[fork, 2])]
            feature = _index(node.feature)
            value = values[feature, _index(forks[fork, 0]), sides[feature, _index(forks[fork, 1])]]
            if node.rule == CATEGORICAL:
                way = directions[_index(node.table + np.int64(value))]
            else:
                way = (value > node.threshold) | ((value != value) & (node.rule == MISSING_RIGHT))
            forks[fork, 2] = node.children[_index(way)]
            walking[_index(n_left)] = fork
            n_left += forks[fork, 2] >= 0
        n_walking = n_left


@_compiled
def gather(own: Array, columns: Array, slots: Array, targets: Array) -> Array:
    """Lay out ``values``; ``targets[k, slot]`` is the lower and upper value of ``columns[k]``."""
    values = np.empty((own.shape[1], len(own), 3))
    for feature in range(own.shape[1]):
        for row in range(len(own)):
            for side in range(3):
                values[feature, row, side] = own[row, feature]
    for k, feature in enumerate(columns):
        for row in range(len(own)):
            values[feature, row, 0] = targets[k, _index(slots[k, row]), 0]
            values[feature, row, 2] = targets[k, _index(slots[k, row]), 1]
    return values
