"""Compile with numba, whatever the state of its cache on disk."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from typing import Any

import numba
from numba.core import event

_NOTICE = "hidimstat_ale is compiling its tree engine. That takes a few seconds, once."


@dataclass
class _Announcer(event.Listener):
    is_due: bool

    def on_start(self, event: event.Event) -> None:
        if self.is_due:
            print(_NOTICE, file=sys.stderr, flush=True)
        self.is_due = False

    def on_end(self, event: event.Event) -> None:
        """The work goes on, so there is nothing to add."""


def announced(*, is_wanted: bool) -> AbstractContextManager[object]:
    """Say so if numba starts to compile. It does not for what it finds in its cache."""
    return event.install_listener("numba:compile", _Announcer(is_wanted))


def entry_point(*argument_types: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compile a function now, for these types, so that threads can enter it side by side."""

    def compiled(function: Callable[..., Any]) -> Any:
        try:
            return numba.njit(argument_types, nogil=True, cache=True)(function)
        except Exception:  # no folder is writable, or unpickling a damaged file failed
            with suppress(Exception):
                numba.njit(cache=True)(function).recompile()  # this empties the cache
            return numba.njit(argument_types, nogil=True)(function)

    return compiled
