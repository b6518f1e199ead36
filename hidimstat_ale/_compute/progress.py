"""One progress bar for each stage of a job."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from hidimstat_ale._engines.moves import Advance

_PATIENCE = 2.0  # seconds
_FORMAT = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"


class Progress:
    """Shows bars if they were asked for, or if a job that someone watches takes a while."""

    def __init__(self, wanted: bool | None) -> None:
        watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self._shown = watched if wanted is None else wanted
        self._from = time.monotonic() + (0 if wanted else _PATIENCE)

    @contextmanager
    def stage(self, name: str, total: int) -> Iterator[Advance]:
        """Yield a function that takes the amount of ``total`` just done."""
        if not (self._shown and total):
            yield ignore
            return
        delay = max(0.0, self._from - time.monotonic())
        with tqdm(desc=name, total=total, delay=delay, bar_format=_FORMAT, miniters=0) as bar:
            yield lambda amount: bar.update(min(amount, total - bar.n))
            bar.update(total - bar.n)


def ignore(amount: float) -> None:
    """Stand in where nobody watches."""
