"""The type alias and the one error that every layer shares."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]


class UnexplainableError(ValueError):
    """A feature that has no effect to estimate. ``explain`` lists it and goes on."""

    def __init__(self, feature: str, reason: str) -> None:
        super().__init__(feature, reason)
        self.feature, self.reason = feature, reason

    def __str__(self) -> str:
        return f"Cannot explain {self.feature!r}: {self.reason}."
