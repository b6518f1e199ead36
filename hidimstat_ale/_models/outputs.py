"""Label a model's outputs, and find those that ``target`` asks for."""

from typing import Any, NamedTuple, Self

from hidimstat_ale._inputs.features import excerpt
from hidimstat_ale._inputs.options import is_integer, is_sequence


class Outputs(NamedTuple):
    """All outputs of a model, and the ones that are kept."""

    labels: list[Any]
    kept: list[int]  # positions in ``labels``

    @classmethod
    def of_positions(cls, width: int, target: Any) -> Self:
        """Number the outputs of a regressor or function. By default all are kept."""
        labels = list(range(width))
        if target is None:
            return cls(labels, kept=labels)
        wanted = [_from_start(each, width) for each in _listed(target)]
        return cls(labels, _find(wanted, labels, "output positions"))

    @classmethod
    def of_classes(cls, classes: list[list[Any]], target: Any, *, is_multilabel: bool) -> Self:
        """Label a classifier's outputs. Of two classes, the second says all by default."""
        labels = classes[0]
        if len(classes) > 1:
            labels = [f"{at}: {label}" for at, own in enumerate(classes) for label in own]
        if target is not None:
            return cls(labels, _find(_listed(target), labels, "classes"))
        is_binary = len(labels) == 2 and not is_multilabel
        return cls(labels, [1] if is_binary else list(range(len(labels))))

    @property
    def are_all_kept(self) -> bool:
        return self.kept == list(range(len(self.labels)))


def _listed(target: Any) -> list[Any]:
    return list(target) if is_sequence(target) else [target]


def _from_start(position: Any, width: int) -> Any:
    counts_from_end = is_integer(position) and -width <= position < 0
    return position + width if counts_from_end else position


def _find(wanted: list[Any], labels: list[Any], what: str) -> list[int]:
    for target in wanted:
        if target not in labels:
            raise ValueError(
                f"Unknown target {target!r}: the model's {what} are {excerpt(labels)}."
            )
    positions = [labels.index(target) for target in wanted]
    if not positions or len(set(positions)) < len(positions):
        raise ValueError(f"target must name each output once, got {wanted!r}.")
    return positions
