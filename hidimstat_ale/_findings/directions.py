"""Check that the response moves with each feature in the direction that is expected."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from hidimstat_ale import _text
from hidimstat_ale._data.features import suggest
from hidimstat_ale._findings.phrases import Change
from hidimstat_ale._reading import names, shape
from hidimstat_ale._reading.shape import SIGNS
from hidimstat_ale._results.effects import Curve
from hidimstat_ale._results.explanation_data import ExplanationData

_MOST_LISTED = 6


@dataclass(frozen=True, eq=False, kw_only=True)
class DirectionCheck:
    """What became of one expectation."""

    curve: Curve
    output: int
    expected: str  # a key of SIGNS
    verdict: Literal["holds", "fails", "unknown"]
    share_against: float = np.nan  # of the weight of the rows that have the feature
    reversal: Change | None = None  # where the average curve loses most ground
    note: str = ""


def direction_checks(expected: Any, review: ExplanationData) -> list[DirectionCheck]:
    """Read what the user expects, and check each of it."""
    if not isinstance(expected, Mapping):
        raise TypeError(
            "expected must be a dict of directions by feature, such as {'income': 'decreasing'}, "
            f"got {expected!r:.60}."
        )
    if not expected:
        raise ValueError("expected is empty. Name a feature, as in {'income': 'decreasing'}.")
    checks = []
    for name, wanted in expected.items():
        curve = _ordered_curve(name, review)
        for output, direction in _by_output(curve, wanted).items():
            if not isinstance(direction, str) or direction not in SIGNS:
                raise ValueError(
                    f"The direction of {name!r} must be 'increasing' or 'decreasing', "
                    f"got {direction!r:.60}."
                )
            checks.append(
                _check(review, curve, output, _along_curve(name, curve, direction, review))
            )
    return checks


def _ordered_curve(name: Any, review: ExplanationData) -> Curve:
    curve = review.curve_of(name)
    if curve is None:
        for tie in review.ties or ():  # older files have no curves of followers
            if tie.is_applied and name in tie.columns and tie.feature not in (None, name):
                raise ValueError(f"There is no curve for {name!r}: it follows {tie.feature!r}.")
        if name in review.skipped:
            raise ValueError(f"{name!r} was skipped: {review.skipped[name]}.")
        known = [each.feature for each in review.curves]
        raise ValueError(f"There is no curve for {name!r}. {suggest(str(name), known)}")
    is_one_of_two = curve.feature != name and len(curve.grid) == 2
    if not (curve.details.margin.is_ordered or is_one_of_two):
        name = curve.feature
        raise ValueError(
            f"The levels of {name!r} have no order, so it has no direction. Give them one with "
            f"explain(grid_points={{{name!r}: [lowest, ..., highest]}}), or an ordered category."
        )
    return curve


def _along_curve(name: Any, curve: Curve, direction: str, review: ExplanationData) -> str:
    """Turn a dummy's direction round if its level is the first of two."""
    reading = review.layout.readings.get(curve.feature)
    levels = dict(zip(reading.columns, reading.levels, strict=False)) if reading else {}
    if name in levels and len(curve.grid) == 2 and levels[name] == curve.grid[0]:
        return next(other for other in SIGNS if other != direction)
    return direction


def _by_output(curve: Curve, wanted: Any) -> dict[int, Any]:
    """Give the direction by each output's position. A single one is for all outputs."""
    context = curve.details.context
    labels = context.output_names or curve.outputs
    listed = _text.listed(list(map(repr, labels)), _MOST_LISTED)
    if not isinstance(wanted, Mapping):
        if len(labels) > 1 and context.scale != "prediction":
            raise ValueError(
                f"The model has the classes {listed}, and one gains what another loses. Say which "
                f"you mean, as in {{{curve.feature!r}: {{{labels[-1]!r}: 'increasing'}}}}."
            )
        return dict.fromkeys(range(len(labels)), wanted)
    if not wanted:
        raise ValueError(f"No direction is given for {curve.feature!r}.")
    positions = {label: at for each in (curve.outputs, labels) for at, label in enumerate(each)}
    for label in wanted:
        if label not in positions:
            raise ValueError(f"There is no output {label!r}. The outputs are {listed}.")
    return {positions[label]: direction for label, direction in wanted.items()}


def _check(review: ExplanationData, curve: Curve, output: int, expected: str) -> DirectionCheck:
    if curve.feature in review.moved_alone:
        note = "It was moved without the columns that it is tied to."
        return DirectionCheck(
            curve=curve, output=output, expected=expected, verdict="unknown", note=note
        )

    whole = shape.whole_range(curve)
    move = shape.reversal(whole, output, SIGNS[expected])
    reversal = None if move is None else Change(whole, output, *move)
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
    if reversal is not None and shape.shape(curve, output) == expected:
        notes.insert(0, f"The curve is {expected} but for small reversals.")
    return DirectionCheck(
        curve=curve,
        output=output,
        expected=expected,
        verdict="fails" if against[output] > 0 or reversal else "holds",
        share_against=float(against[output]),
        reversal=reversal,
        note=" ".join(notes),
    )


def _notes(review: ExplanationData, curve: Curve, output: int) -> list[str]:
    """Say what a reader could not tell from the verdict."""
    steps = curve.details.steps
    assert steps is not None
    notes = []
    if not (steps.rising[output] or steps.falling[output]):
        notes.append("No row moved either way.")
    is_by_value = curve.grid.dtype.kind in "biufmM" and (curve.grid[:-1] < curve.grid[1:]).all()
    if curve.kind == "categorical" and not is_by_value:
        levels = names.grid_names(curve, range(len(curve.grid)))
        notes.append(f"In the order {_text.listed(levels, _MOST_LISTED)}.")
    words = review.context.words
    if partners := words.moved_with.get(curve.feature):
        listed = _text.listed(list(map(words.column, partners)), _MOST_LISTED)
        notes.append(f"Its ties were kept, so {listed} moved too.")
    if curve.n_missing:
        notes.append("Missing values are not checked.")
    return notes


def to_frame(checks: Sequence[DirectionCheck]) -> pd.DataFrame:
    def ends(side: int) -> pd.Series:
        """Each keeps its own type."""
        reversals = [check.reversal for check in checks]
        found = [each and each.curve.grid[(each.start, each.end)[side]] for each in reversals]
        return pd.Series(found, dtype=object)

    def size(check: DirectionCheck) -> float:
        if check.reversal:
            return abs(check.reversal.size)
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
