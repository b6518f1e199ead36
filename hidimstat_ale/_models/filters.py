"""Leave the user's warning filters as they were, however many threads are at work.

``warnings.catch_warnings`` saves and restores filters that all threads share. When two overlap,
the last to leave may put back the other's temporary ones. scikit-learn and pandas use it too, so
only a scope around all of our threads can undo that.
"""

import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

_ABOUT_NAMES = "X (has|does not have valid) feature names"  # we match the columns ourselves

_lock = threading.Lock()
_scope = ExitStack()
_n_inside = 0


@contextmanager
def shared_warning_filters() -> Iterator[None]:
    """Save the filters when the first caller enters, and restore them when the last one leaves."""
    global _n_inside
    with _lock:
        if _n_inside == 0:
            _scope.enter_context(warnings.catch_warnings())
            warnings.filterwarnings("ignore", _ABOUT_NAMES)
        _n_inside += 1
    try:
        yield
    finally:
        with _lock:
            _n_inside -= 1
            if _n_inside == 0:
                _scope.close()
