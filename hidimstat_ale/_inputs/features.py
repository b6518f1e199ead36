"""Name the features of a table, and find the one that the user means."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from hidimstat_ale._inputs.options import is_integer, is_sequence
from hidimstat_ale._inputs.tables import Table


@dataclass(frozen=True)
class Feature:
    """A column of ``X``, or a group of dummy columns that move together."""

    name: str
    positions: tuple[int, ...]
    dummies: tuple[str, ...] = ()


class FeatureIndex:
    """The features of ``X``, by the user's names and positions."""

    def __init__(self, table: Table, feature_names: Any, one_hot: Any) -> None:
        self._labels = table.labels or []
        self.column_names = _column_names(table, feature_names)
        self._positions = {str(label): at for at, label in enumerate(self._labels)}
        self._positions |= {name: at for at, name in enumerate(self.column_names)}
        # The feature that each column belongs to: itself, or its group of dummies.
        self._owners = [Feature(name, (at,)) for at, name in enumerate(self.column_names)]
        if not isinstance(one_hot, Mapping | None):
            raise TypeError(f"one_hot must be a dict of name: columns, got {one_hot!r}.")
        self._groups: dict[str, Feature] = {}
        for name, columns in (one_hot or {}).items():
            self._add_group(str(name), columns)
        self.features = list(dict.fromkeys(self._owners))
        check_unique([feature.name for feature in self.features], "one_hot, with the columns of X,")

    def _add_group(self, name: str, columns: Any) -> None:
        if not is_sequence(columns) or len(columns) == 0:
            raise ValueError(f"one_hot[{name!r}] must list the dummy columns, got {columns!r}.")
        positions = tuple(self._position(column) for column in columns)
        group = Feature(name, positions, tuple(self.column_names[at] for at in positions))
        for at in positions:
            if self._owners[at].dummies:
                raise ValueError(f"one_hot lists the column {self.column_names[at]!r} twice.")
            self._owners[at] = group
        self._groups[name] = group

    def find(self, key: Any) -> Feature:
        """Find a feature by its name, or by the position of its column."""
        if isinstance(key, str) and key in self._groups:
            return self._groups[key]
        feature = self._owners[self._position(key)]
        if feature.dummies:
            raise ValueError(
                f"Column {key!r} is part of the one_hot feature {feature.name!r}: ask for that."
            )
        return feature

    def find_request(self, keys: Any) -> tuple[Feature, ...]:
        """Find one feature, for a curve, or two, for a surface."""
        found = tuple(map(self.find, keys if is_sequence(keys) else [keys]))
        if len(found) not in (1, 2):
            raise ValueError(
                f"features must be one feature or a pair, got {len(found)}. "
                "For many, use explain() or ALEDisplay.from_estimator()."
            )
        if len(set(found)) < len(found):
            raise ValueError(f"A pair needs two different features, got {found[0].name!r} twice.")
        return found

    def _position(self, key: Any) -> int:
        if isinstance(key, str):
            if key not in self._positions:
                known = [*self._groups, *self.column_names]
                raise ValueError(f"Unknown feature {str(key)!r}. {suggest(key, known)}")
            return self._positions[key]
        if not is_integer(key):
            raise TypeError(f"features are given by name or position, got {key!r}.")
        count = len(self.column_names)
        inside = -count <= key < count
        is_label = key in self._labels
        is_label_of_that_position = is_label and inside and self._labels[key] == key
        if is_label and not is_label_of_that_position:
            raise ValueError(
                f"Feature {key} is ambiguous: it is a position, but also the label of the column "
                f"at position {self._labels.index(key)}. Name that column as {str(key)!r}."
            )
        if not inside:
            raise ValueError(f"Feature position {key} is out of range: X has {count} columns.")
        return int(key) % count


def suggest(key: str, known: Sequence[str]) -> str:
    """Say which known names are close to one that was not found."""
    folded = {name.casefold(): name for name in known}
    if close := get_close_matches(key.casefold(), folded):
        return f"Did you mean {' or '.join(repr(folded[name]) for name in close)}?"
    return f"Choose from {excerpt(known)}."


def excerpt(items: Sequence[Any]) -> str:
    """List the first few items, for a message."""
    shown = ", ".join(map(repr, items[:10]))
    return shown if len(items) <= 10 else f"{shown} and {len(items) - 10:,} more"


def check_unique(names: Sequence[str], source: str) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"{source} has duplicate names: {excerpt(repeated)}. Rename them.")


def _column_names(table: Table, given: Any) -> list[str]:
    if given is None:
        labels = table.labels or [f"X{at}" for at in range(table.n_columns)]
    elif not is_sequence(given):
        raise TypeError(f"feature_names must be a list of names, got {given!r}.")
    elif len(given) != table.n_columns:
        raise ValueError(
            f"feature_names has {len(given)} names, but X has {table.n_columns} columns."
        )
    else:
        labels = given
    names = [str(label) for label in labels]
    check_unique(names, "X" if given is None else "feature_names")
    return names
