"""What we ask of each library, with the answers of a model that declares nothing."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar

import numpy as np

MEDIAN = 0.5  # where the absolute error is least


class Adapter:
    """One fitted estimator, transformer or function. It does not look inside wrappers."""

    wants_names = True  # whether, once fitted on a frame, it needs arrays as frames too
    ignores_names = False  # whether its own ``predict`` takes the columns of a frame by position
    gaps_are_missing = False  # whether an entry that a sparse matrix does not store is missing
    predicts_probabilities = False  # whether ``predict`` gives those of ``classes``
    is_forest = False
    uses_openmp = False  # whether its own ``predict`` takes all the threads that OpenMP allows
    # How the tree engine reads each class, whose name is without "Regressor" or "Classifier".
    tree_families: ClassVar[dict[str, str]] = {}

    def __init__(self, model: Any) -> None:
        self.model = model

    # Its columns, by their positions in its input

    def names(self) -> list[str] | None:
        """List the columns seen at fit, unless the library made their names up."""
        return None

    def has_lost_names(self) -> bool:
        """Whether it was fitted on names, but no longer knows them."""
        return False

    def width(self) -> int | None:
        return None

    def constants(self) -> dict[int, float]:
        """Give the columns that must hold one value."""
        return {}

    def unread(self, labels: Sequence[Any]) -> set[int]:
        """Find the columns, of a frame with these labels, that it says it leaves out."""
        return set()

    def categories(self) -> list[int]:
        """List the columns that it was told are categories."""
        return []

    def categories_among(self, labels: Sequence[Any]) -> set[int]:
        """Find those that it knows only by name, in a frame with these labels."""
        return set()

    def missing_code(self) -> float:
        """Give the number that it reads as a missing value."""
        return np.nan

    # Its outputs

    def check(self, method: str) -> None:
        """Refuse a method whose numbers have no effects to explain."""

    def call(self, method: str, batch: Any) -> Any:
        return getattr(self.model, method)(batch)

    def classes(self) -> Any:
        return getattr(self.model, "classes_", None)

    def quantile(self) -> float | None:
        """Give the one quantile of the target that it predicts; None for a mean."""
        return None

    # Refits

    def chosen_defaults(self) -> dict[str, Any]:
        """Give the parameters that it chose from the number of rows, which a refit has fewer of."""
        return {}

    def size_parameters(self) -> dict[str, Any]:
        """Give the parameters that repeat its rounds, if it was stopped or trained further."""
        return {}

    def fit_arguments(self, example: Callable[[], Any]) -> dict[str, Any]:
        """Give what ``fit`` was told, and a clone forgets. ``example`` makes rows of its input."""
        return {}

    # Trees

    def tree_family(self) -> str | None:
        """The class must be the library's own: a subclass may predict otherwise."""
        kind = type(self.model)
        stem = kind.__name__.removesuffix("Regressor").removesuffix("Classifier")
        return self.tree_families.get(f"{package_of(kind)}.{stem}")

    def count_trees(self) -> int:
        return 0


def package_of(kind: type) -> str:
    return kind.__module__.partition(".")[0]


def real_names(found: Iterable[Any] | None, made_up: str = "Column_{}") -> list[str] | None:
    """Drop the names that a fit on an array was given. A wrapper may repeat LightGBM's."""
    names = [] if found is None else [str(name) for name in found]
    return None if names == [made_up.format(at) for at in range(len(names))] else names
