"""Check that the response moves with each feature in the direction that is expected."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from hidimstat_ale._results import summary, wording
from hidimstat_ale._results.effects import Curve, as_drawn
from hidimstat_ale._results.explanation_data import ExplanationData
from hidimstat_ale._types import Array

SIGNS = {"increasing": 1, "decreasing": -1}
_MOST_LEVELS = 6  # that a note lists


@dataclass(frozen=True, eq=False)
class Reversal:
    """A stretch over which the average curve moves the other way."""

    ends: Array  # (2,), values of the feature, the lower one first
    change: float  # in the effect from one to the other, on the link's scale


@dataclass(frozen=True, eq=False, kw_only=True)
class DirectionCheck:
    """What became of one expectation."""

    curve: Curve
    output: int
    expected: str  # a key of SIGNS
    verdict: Literal["holds", "fails", "unknown"]
    share_against: float = np.nan  # of the weight of the rows that have the feature
    reversal: Reversal | None = None
    note: str = ""


def check_direction(
    review: ExplanationData, curve: Curve, output: int, expected: str
) -> DirectionCheck:
    if curve.feature in review.moved_alone:
        note = "It was moved without the columns that it is tied to."
        return DirectionCheck(
            curve=curve, output=output, expected=expected, verdict="unknown", note=note
        )

    reversal = _worst_reversal(curve, output, SIGNS[expected])
    steps = curve.details.steps
    if steps is None:
        return DirectionCheck(
            curve=curve,
            output=output,
            expected=expected,
            verdict="fails" if reversal else "unknown",
            reversal=reversal,
            note="The saved file lacks single rows' steps.",
        )

    against = steps.falling if expected == "increasing" else steps.rising
    notes = _notes(review, curve, output)
    if against[output] > 0 and reversal is None:
        notes.insert(0, "The rows that reverse are outweighed on average.")
    return DirectionCheck(
        curve=curve,
        output=output,
        expected=expected,
        verdict="fails" if against[output] > 0 or reversal else "holds",
        share_against=float(against[output]),
        reversal=reversal,
        note=" ".join(notes),
    )


def _worst_reversal(curve: Curve, output: int, sign: int) -> Reversal | None:
    """Find the two points, however far apart, between which the curve loses most ground."""
    full_range = curve.details.full_range
    if full_range is not None:
        grid, values = full_range.grids[0], full_range.values[:, output]
    else:  # all that an older file has
        widest = as_drawn(curve)
        grid, values = widest.grid, widest.values[:, output]

    noise = curve.details.context.noise[output]
    heights = sign * values
    if np.max(np.maximum.accumulate(heights) - heights) <= noise:
        return None
    start, end = summary.largest_fall(heights, noise)
    return Reversal(grid[[start, end]], float(values[end] - values[start]))


def _notes(review: ExplanationData, curve: Curve, output: int) -> list[str]:
    """Say what a reader could not tell from the verdict."""
    steps, words = curve.details.steps, review.context.words
    assert steps is not None
    notes = []
    if not (steps.rising[output] or steps.falling[output]):
        notes.append("No row moved either way.")
    is_by_value = curve.grid.dtype.kind in "biufmM" and (curve.grid[:-1] < curve.grid[1:]).all()
    if curve.kind == "categorical" and not is_by_value:
        levels = wording.grid_names(curve, range(len(curve.grid)))
        notes.append(f"In the order {wording.listed(levels, _MOST_LEVELS)}.")
    for tie in review.ties or ():
        is_moved = curve.feature in (tie.columns if tie.kind == "shares" else [tie.feature])
        if is_moved:
            others = [words.feature(name) for name in tie.columns if name != curve.feature]
            notes.append(f"Moved with {wording.listed(others, _MOST_LEVELS)}.")
        elif tie.kind == "derived" and tie.is_applied and curve.feature in tie.columns:
            notes.append("Columns derived from it were recomputed.")
    if curve.n_missing:
        notes.append("Missing values are not checked.")
    return list(dict.fromkeys(notes))


def to_frame(checks: Sequence[DirectionCheck]) -> pd.DataFrame:
    def ends(side: int) -> pd.Series:
        """Each keeps its own type."""
        found = [check.reversal.ends[side] if check.reversal else None for check in checks]
        return pd.Series(found, dtype=object)

    def size(check: DirectionCheck) -> float:
        if check.reversal:
            return abs(check.reversal.change)
        return np.nan if check.verdict == "unknown" else 0.0

    frame = pd.DataFrame(
        {
            "feature": [check.curve.feature for check in checks],
            "expected": [check.expected for check in checks],
            # Never missing, since all() would pass over that.
            "holds": [check.verdict == "holds" for check in checks],
            "verdict": [check.verdict for check in checks],
            "share_against": [check.share_against for check in checks],
            "reversal_from": ends(0),
            "reversal_to": ends(1),
            "reversal_size": [size(check) for check in checks],
            "note": [check.note for check in checks],
        }
    )
    outputs = checks[0].curve.outputs
    if len(outputs) > 1:
        frame.insert(1, "output", [outputs[check.output] for check in checks])
    return frame
