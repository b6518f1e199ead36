"""What every layer shares: type aliases, reports of progress, one error and one warning."""

import inspect
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Rows = Array | slice
ALL_ROWS = slice(0, None)  # older narwhals refuses slice(None)
NO_ROWS = np.empty(0, dtype=np.intp)
FEWEST_ROWS_TO_HALVE = 50  # for a refit; half of fewer would be too few to learn from
Advance = Callable[[float], None]  # told each further share of a task that is done


def ignore_progress(amount: float) -> None:
    """Stand in where nobody watches."""


def portion(advance: Advance, amount: float) -> Advance:
    """Let a task report shares of itself, when it is worth this amount."""
    return lambda share: advance(share * amount)


class UnexplainableError(ValueError):
    """A feature that has no effect to estimate. ``explain`` lists it and goes on."""

    def __init__(self, feature: str, reason: str) -> None:
        super().__init__(feature, reason)
        self.feature, self.reason = feature, reason

    def __str__(self) -> str:
        return f"Cannot explain {self.feature!r}: {self.reason}."


def warn(message: str) -> None:
    """Warn at the user's own line, however deep in this package the cause was found."""
    frame = inspect.currentframe()
    level = stacklevel = 1
    while frame is not None:
        level += 1
        if frame.f_globals.get("__name__", "").partition(".")[0] == __package__:
            stacklevel = level  # the caller of this frame
        frame = frame.f_back
    warnings.warn(message, stacklevel=stacklevel)
