"""Send a block of rows down each tree once, and fork where a moved value would go the other way.

A *shift* takes one feature to one side: each has two, called lower and upper whichever way they go.
The kernel numbers its moves: 0 is the plain prediction, then come the shifts as *single* moves, and
then the *pairs* of shifts.

A *fork* is one row under one move. That of a single move starts where it leaves the row's own
path, and that of a pair where it leaves the fork of a single move. Most rows never fork, and
their move changes nothing in that tree.

No hot loop branches on the way that a row goes, since the processor could not guess it. It writes
the row at the end of every list instead, and lengthens only the list that the row belongs to.
Unsigned indices spare numba's check for negative ones. All of this is in one file because numba's
cache watches only the file of an entry point.
"""

from typing import Any, NamedTuple

import numba
import numpy as np
from numba import boolean, float64, int32, uint8
from numba.extending import register_jitable

from hidimstat_ale._trees.compiling import entry_point
from hidimstat_ale._trees.forest import CATEGORICAL, MISSING_RIGHT, NODE, Trees
from hidimstat_ale._types import Array

LOWER, OWN, UPPER = range(3)  # the three values of an entry
PLAIN = 0
STAYS = -1
_SPAN = np.dtype([("least", "f4"), ("most", "f4")], align=True)

_index = numba.uintp
_fields = numba.types.NamedTuple
_NONE = 2**31 - 1  # in place of the number of a fork; it is later than any
# The lists of rows that a descent keeps, besides those at LOWER and UPPER.
_NEAR, _HERE, _THERE, _N_LISTS = 1, 3, 4, 5
_FORK = np.dtype([("row", "u4"), ("move", "u4"), ("node", "i4"), ("above", "u4")], align=True)


class Wiring(NamedTuple):
    """How the kernel's moves relate to the columns, and to each other. 0 stands for no move."""

    singles: Array  # (columns, 3): the single move that reads a column's lower or upper value
    pairs: Array  # (1 + singles, 1 + singles): the pair that two single moves make
    sides: Array  # (moves, columns): which of its three values a move reads


class Block(NamedTuple):
    """Some rows, with all the values that moves can give them."""

    values: Array  # (columns, rows, 3)
    spans: Array  # (columns, rows): the least and most of the three, small enough to stay cached
    is_constant: Array  # (columns,): whether all of a column's values are the same


class _Paths(NamedTuple):
    """Where the rows of a block go in the present tree."""

    reached: Array  # (rows,): the leaf of each row as it is
    forks: Array  # those of single moves, each row's from the top down; then those of pairs
    fork_of: Array  # (moves, rows): a position in ``forks``, or _NONE


# The types that the entry points are compiled for.
_TREES = _fields(
    [numba.from_dtype(NODE)[::1], int32[::1], float64[:, ::1], int32[::1], boolean[::1]], Trees
)
_BLOCK = _fields([float64[:, :, ::1], numba.from_dtype(_SPAN)[:, ::1], boolean[::1]], Block)
_WIRING = _fields([int32[:, ::1], int32[:, ::1], uint8[:, ::1]], Wiring)


@entry_point(float64[:, ::1], int32[:, ::1], int32[:, ::1], float64[:, ::1])
def lay_out(own: Array, singles: Array, points: Array, targets: Array) -> Block:
    """Give each of the rows' ``own`` values, (rows, columns), a lower and an upper one.

    ``singles`` is that of the Wiring. ``points``, (1 + singles, rows), holds the grid point that
    each single move takes each row to, or STAYS. ``targets``, (columns, points), has their values.
    """
    n_rows, n_columns = own.shape
    values = np.empty((n_columns, n_rows, 3))
    spans = np.empty((n_columns, n_rows), _SPAN)
    is_constant = np.empty(n_columns, np.bool_)
    for column in range(n_columns):
        below, above = points[singles[column, LOWER]], points[singles[column, UPPER]]
        first, varies = own[0, column], False
        for row in range(n_rows):
            value = own[row, column]
            lower = value if below[row] == STAYS else targets[column, below[row]]
            upper = value if above[row] == STAYS else targets[column, above[row]]
            values[column, row, LOWER] = lower
            values[column, row, OWN] = value
            values[column, row, UPPER] = upper
            # A missing value may go either way at any threshold.
            has_missing = np.isnan(lower) | np.isnan(value) | np.isnan(upper)
            spans[column, row].least = -np.inf if has_missing else min(lower, value, upper)
            spans[column, row].most = np.inf if has_missing else max(lower, value, upper)
            varies |= (lower != first) | (value != first) | (upper != first)
        is_constant[column] = not varies
    return Block(values, spans, is_constant)


@numba.njit(inline="always")
def _goes_right(node: Any, directions: Array, value: float) -> Any:
    if node.rule == CATEGORICAL:
        return directions[_index(node.table + np.int64(value))]
    is_missing = value != value
    return (value > node.threshold) | (is_missing & (node.rule == MISSING_RIGHT))


@entry_point(_TREES, float64[:, ::1])
def first_leaves(trees: Trees, own: Array) -> Array:
    """Find the leaf of the first tree that each row of ``own``, (rows, columns), reaches."""
    reached = np.empty(len(own), np.int32)
    for row in range(len(own)):
        at = trees.roots[0]
        while at >= 0:
            node = trees.nodes[at]
            at = node.children[_index(_goes_right(node, trees.directions, own[row, node.feature]))]
        reached[row] = ~at
    return reached


@register_jitable
def _clear_side(threshold: Any, span: Any) -> tuple[Any, Any]:
    """Tell if all three values of an entry surely go left, and if they surely go right.

    Rounding to single precision keeps order but makes ties, so a tie is neither.
    """
    return threshold > span.most, span.least > threshold


@register_jitable
def _rough_threshold(node: Any) -> Any:
    """No span is clear of NaN, so every row is near a categorical split."""
    return np.float32(np.nan if node.rule == CATEGORICAL else node.threshold)


@register_jitable
def _split(
    node: Any, directions: Array, block: Block, lists: Array, source: int, start: int, stop: int
) -> tuple[Any, Any, Any]:
    """Copy a range of one list of rows to the same range of the other, those that go left first.

    The rows that their lower or upper value sends the other way are listed too. Returns where the
    left rows end, and how many have parted on each side.
    """
    values, spans, column = block.values, block.spans, _index(node.feature)
    threshold, into = _rough_threshold(node), _index(_HERE + _THERE - source)
    left, right, n_near = _index(start), _index(stop - 1), _index(0)
    for place in range(_index(start), _index(stop)):
        row = lists[_index(source), place]
        is_left, is_right = _clear_side(threshold, spans[column, row])
        lists[into, left] = lists[into, right] = lists[_NEAR, n_near] = row
        left += _index(is_left)
        right -= _index(is_right)
        n_near += _index(1) - _index(is_left) - _index(is_right)

    n_lower = n_upper = _index(0)
    for place in range(n_near):  # only these few need their exact values
        row = lists[_NEAR, place]
        is_right = _goes_right(node, directions, values[column, row, OWN])
        lower_parts = is_right != _goes_right(node, directions, values[column, row, LOWER])
        upper_parts = is_right != _goes_right(node, directions, values[column, row, UPPER])
        lists[into, left] = lists[into, right] = lists[LOWER, n_lower] = lists[UPPER, n_upper] = row
        left += _index(not is_right)
        right -= _index(is_right)
        n_lower += _index(lower_parts)
        n_upper += _index(upper_parts)
    return numba.intp(left), numba.intp(n_lower), numba.intp(n_upper)


@register_jitable
def _descend(trees: Trees, root: int, block: Block, wiring: Wiring, paths: _Paths) -> int:
    """Find the leaf that each row reaches, and start the forks of single moves. Count those."""
    nodes, directions, singles = trees.nodes, trees.directions, wiring.singles
    values, _, is_constant = block
    reached, forks, fork_of = paths
    n_rows, n_forks = len(reached), 0
    lists = np.empty((_N_LISTS, n_rows), np.uint32)
    for row in range(n_rows):
        lists[_HERE, row] = row
    pending = [(np.int32(root), _HERE, 0, n_rows)]
    while pending:
        at, source, start, stop = pending.pop()
        while at >= 0 and is_constant[nodes[at].feature]:  # all rows stay together
            value = values[nodes[at].feature, 0, OWN]
            at = nodes[at].children[_index(_goes_right(nodes[at], directions, value))]
        if at < 0:
            for place in range(_index(start), _index(stop)):
                reached[lists[_index(source), place]] = ~at
            continue

        node, column = nodes[at], _index(nodes[at].feature)
        middle, n_lower, n_upper = _split(node, directions, block, lists, source, start, stop)
        if middle < stop:
            pending.append((node.children[1], _HERE + _THERE - source, middle, stop))
        if middle > start:
            pending.append((node.children[0], _HERE + _THERE - source, start, middle))
        for side, count in ((LOWER, n_lower), (UPPER, n_upper)):
            move = _index(singles[column, side])
            for place in range(count):
                row = lists[side, place]
                way = _goes_right(node, directions, values[column, row, side])
                fork = forks[_index(n_forks)]
                fork.row, fork.move, fork.node = row, move, node.children[_index(way)]
                # A move that has left the row's path higher up does not come by here.
                earlier = fork_of[move, row]
                fork_of[move, row] = min(earlier, n_forks)
                n_forks += int(earlier == _NONE)
    return n_forks


@register_jitable
def _fork_pairs(
    trees: Trees, block: Block, wiring: Wiring, paths: _Paths, walking: Array, n_forks: int
) -> int:
    """Start the forks of pairs, at the splits where those of single moves stand. Count all."""
    forks, fork_of = paths.forks, paths.fork_of
    near, n_near = np.empty(len(walking), np.uint32), _index(0)
    for number in walking:
        node = trees.nodes[_index(forks[number].node)]
        span = block.spans[_index(node.feature), forks[number].row]
        is_left, is_right = _clear_side(_rough_threshold(node), span)
        near[n_near] = number
        n_near += _index(1) - _index(is_left) - _index(is_right)

    for place in range(n_near):
        number = near[place]
        node, row = trees.nodes[_index(forks[number].node)], forks[number].row
        column = _index(node.feature)
        own_way = _goes_right(node, trees.directions, block.values[column, row, OWN])
        for side in (LOWER, UPPER):
            other = _index(wiring.singles[column, side])
            pair = _index(wiring.pairs[forks[number].move, other])
            way = _goes_right(node, trees.directions, block.values[column, row, side])
            fork = forks[_index(n_forks)]
            fork.row, fork.move, fork.node = row, pair, node.children[_index(way)]
            fork.above = number
            # A pair follows whichever of its two shifts left the row's path first.
            comes_by = (pair != 0) & (fork_of[other, row] > number) & (fork_of[pair, row] == _NONE)
            is_new = comes_by & (way != own_way)
            fork_of[pair, row] = n_forks if is_new else fork_of[pair, row]
            n_forks += int(is_new)
    return n_forks


@register_jitable
def _unfinished(forks: Array, numbers: Array) -> Array:
    """Keep, in place, the ``numbers`` of the forks that are not yet at a leaf."""
    count = _index(0)
    for number in numbers:
        numbers[count] = number
        count += _index(forks[number].node >= 0)
    return numbers[:count]


@register_jitable
def _step(trees: Trees, block: Block, wiring: Wiring, forks: Array, walking: Array) -> Array:
    """Take all forks one split down, so that their memory reads overlap. List the unfinished."""
    nodes, directions, values, sides = trees.nodes, trees.directions, block.values, wiring.sides
    for number in walking:
        fork = forks[number]
        node = nodes[_index(fork.node)]
        column = _index(node.feature)
        value = values[column, fork.row, sides[fork.move, column]]
        fork.node = node.children[_index(_goes_right(node, directions, value))]
    return _unfinished(forks, walking)  # in a loop of its own, which is faster


@register_jitable
def _add_singles(leaves: Array, paths: _Paths, n_single: int, sums: Array) -> None:
    """Add one output of the ``leaves``, (nodes,), to its ``sums``, (moves, rows)."""
    for row in range(len(paths.reached)):
        sums[PLAIN, row] += leaves[paths.reached[row]]
    for number in range(n_single):
        fork = paths.forks[number]
        sums[fork.move, fork.row] += leaves[_index(~fork.node)] - leaves[paths.reached[fork.row]]


@register_jitable
def _add_pairs(
    leaves: Array, paths: _Paths, n_single: int, n_forks: int, pairs: Array, sums: Array
) -> None:
    """Add what a pair changes beyond its two single moves. If shift a forks before b, that is

    (leaf under a and b - leaf under a) - (leaf under b - plain leaf).
    """
    forks = paths.forks
    for number in range(n_single, n_forks):
        both = forks[number]
        change = leaves[_index(~both.node)] - leaves[_index(~forks[both.above].node)]
        sums[both.move, both.row] += change

    latest = np.full(len(paths.reached), _NONE, np.uint32)  # to chain the forks of each row
    for number in range(n_single):
        second = forks[number]
        change = leaves[_index(~second.node)] - leaves[paths.reached[second.row]]
        above = second.above = latest[second.row]
        latest[second.row] = number
        while above != _NONE:
            pair = _index(pairs[forks[above].move, second.move])
            sums[pair, second.row] -= change if pair else 0.0
            above = forks[above].above


@entry_point(_TREES, _BLOCK, _WIRING, float64[:, :, ::1])
def walk(trees: Trees, block: Block, wiring: Wiring, sums: Array) -> None:
    """Add the trees to ``sums``, (outputs, moves, rows).

    Move 0 gets the plain sums, a single move its change from them, and a pair its change beyond
    those of its two single moves.
    """
    _, n_moves, n_rows = sums.shape
    has_pairs = n_moves > len(wiring.pairs)
    forks = np.empty(n_rows * n_moves, _FORK)
    reached = np.empty(n_rows, np.uint32)
    fork_of = np.full((n_moves, n_rows), _NONE, np.uint32)
    paths = _Paths(reached, forks, fork_of)
    for tree in range(len(trees.roots)):
        n_single = n_forks = _descend(trees, trees.roots[tree], block, wiring, paths)
        walking = _unfinished(forks, np.arange(n_single, dtype=np.uint32))
        while len(walking):
            if has_pairs:
                n_forks = _fork_pairs(trees, block, wiring, paths, walking, n_forks)
            walking = _step(trees, block, wiring, forks, walking)
        walking = _unfinished(forks, np.arange(n_single, n_forks, dtype=np.uint32))
        while len(walking):
            walking = _step(trees, block, wiring, forks, walking)

        for value in range(len(trees.leaves)):
            leaves, totals = trees.leaves[value], sums[trees.first_outputs[tree] + value]
            _add_singles(leaves, paths, n_single, totals)
            if has_pairs:
                _add_pairs(leaves, paths, n_single, n_forks, wiring.pairs, totals)
        for number in range(n_forks):
            paths.fork_of[forks[number].move, forks[number].row] = _NONE
