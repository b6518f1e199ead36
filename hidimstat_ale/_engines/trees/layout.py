"""Lay out moves and a block of rows as the arrays that the kernel reads.

A *shift* takes one feature to one side. The kernel numbers its moves: 0 is the plain prediction,
then come both shifts of each feature as *single* moves, and then the *pairs* of shifts.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numba import float64, int32

from hidimstat_ale._engines.moves import MovableFeature, Move
from hidimstat_ale._engines.trees.compiling import entry_point
from hidimstat_ale._estimate.grid import Side
from hidimstat_ale._types import Array

LOWER, OWN, UPPER = range(3)  # the three values of an entry
PLAIN = 0
NOBODY = -1
SPAN = np.dtype([("least", "f4"), ("most", "f4")], align=True)
_VALUE_AT = {Side.LOWER: LOWER, Side.UPPER: UPPER}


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


def wire(
    moves: Sequence[Move], columns: Mapping[MovableFeature, Array], n_columns: int
) -> tuple[Wiring, list[list[int]]]:
    """Number the kernel's moves, given the ``columns`` that each feature sets.

    Also list, for each of ``moves``, the kernel's moves whose changes add up to its own.
    """
    shifts = [(feature, side) for feature in columns for side in _VALUE_AT]
    single_of = {shift: number for number, shift in enumerate(shifts, start=1)}
    # A feature that stays on its own level is not shifted.
    terms = [sorted(single_of[shift] for shift in move if shift in single_of) for move in moves]
    wanted_pairs = dict.fromkeys(tuple(singles) for singles in terms if len(singles) == 2)

    first_pair = 1 + len(shifts)
    wiring = Wiring(
        singles=np.zeros((n_columns, 3), dtype=np.int32),
        pairs=np.zeros((first_pair, first_pair), dtype=np.int32),
        sides=np.full((first_pair + len(wanted_pairs), n_columns), OWN, dtype=np.uint8),
    )
    for (feature, side), single in single_of.items():
        wiring.singles[columns[feature], _VALUE_AT[side]] = single
        wiring.sides[single, columns[feature]] = _VALUE_AT[side]
    for pair, (first, second) in enumerate(wanted_pairs, start=first_pair):
        wiring.pairs[first, second] = wiring.pairs[second, first] = pair
        is_moved_by_first = wiring.sides[first] != OWN
        wiring.sides[pair] = np.where(is_moved_by_first, wiring.sides[first], wiring.sides[second])
    for singles in terms:
        if len(singles) == 2:
            singles.append(int(wiring.pairs[singles[0], singles[1]]))
    return wiring, terms


@entry_point(float64[:, ::1], int32[::1], int32[:, ::1], int32[::1], float64[:, :, ::1])
def lay_out(own: Array, movers: Array, slots: Array, n_slots: Array, targets: Array) -> Block:
    """Give each of the rows' ``own`` values, (rows, columns), a lower and an upper one.

    ``movers``, (columns,), holds the feature that moves each column, or NOBODY. ``slots`` is
    (features, rows), and ``targets``, (columns, slots, 3), holds the values that slots move to.
    """
    n_rows, n_columns = own.shape
    values = np.empty((n_columns, n_rows, 3))
    spans = np.empty((n_columns, n_rows), SPAN)
    is_constant = np.empty(n_columns, np.bool_)
    for column in range(n_columns):
        feature, first, varies = movers[column], own[0, column], False
        for row in range(n_rows):
            lower = value = upper = own[row, column]
            if feature != NOBODY:
                slot = slots[feature, row]
                lower = targets[column, slot, LOWER]
                if slot < n_slots[feature]:  # a missing value moves only to the lower side
                    upper = targets[column, slot, UPPER]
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
