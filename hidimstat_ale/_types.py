"""What every layer shares: type aliases, reports of progress, one error and one warning."""

import inspect
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

Array = NDArray[Any]
Rows = Array | slice
ALL_ROWS = slice(0, None)  # older narwhals refuses slice(None)
NO_ROWS = np.empty(0, dtype=np.intp)
FEWEST_ROWS_TO_HALVE = 50  # for a refit; half of fewer would be too few to learn from
Advance = Callable[[float], None]  # told each further share of a task that is done
_PATIENCE = 2.0  # seconds before a progress bar shows


def ignore_progress(amount: float) -> None:
    """Stand in where nobody watches."""


def portion(advance: Advance, amount: float) -> Advance:
    """Let a task report shares of itself, when it is worth this amount."""
    return lambda share: advance(share * amount)


@contextmanager
def progress_bar(name: str, total: int, wanted: bool | None) -> Iterator[Advance]:
    """Show a bar if it was asked for, or if a task that someone watches takes a while."""
    is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if not (total and (is_watched if wanted is None else wanted)):
        yield ignore_progress
        return
    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    delay = 0 if wanted else _PATIENCE
    with tqdm(desc=name, total=total, delay=delay, bar_format=layout, miniters=0) as bar:
        yield lambda amount: bar.update(min(amount, total - bar.n))
        bar.update(total - bar.n)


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
