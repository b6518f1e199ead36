"""Compile with numba, whatever the state of its cache on disk."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba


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
