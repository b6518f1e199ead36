"""Name the features of a table, and find the one that the user means."""

from collections import Counter
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from typing import Any, Self

import numpy as np

from hidimstat_ale._data.columns import DROPPED_LEVEL, Column
from hidimstat_ale._data.options import is_integer, is_sequence
from hidimstat_ale._data.rows import BadRowError
from hidimstat_ale._data.tables import Table, as_table
from hidimstat_ale._results.explanation_data import Layout, Reading


@dataclass(frozen=True)
class Feature:
    """A column of ``X``, or several that are read as one: dummies, or a sine and its cosine."""

    name: str
    positions: tuple[int, ...]
    dummies: tuple[str, ...] = ()
    levels: tuple[str, ...] = ()  # of the dummies, if not their own names
    missing_code: float | None = field(default=None, compare=False)  # as the model declares
    period: float | None = None  # of an angle: its value after a full turn
    is_found: bool = False  # if so, a row that does not fit its dummies is missing, not an error

    @property
    def is_angle(self) -> bool:
        return self.period is not None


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
        self.followers: dict[Feature, str] = {}  # features that move with others, and why
        self.aliases: dict[Feature, Feature] = {}  # followers that give another's curve
        check_unique([feature.name for feature in self.features], "one_hot, with the columns of X,")

    @property
    def with_followers(self) -> list[Feature]:
        return list(dict.fromkeys(self._owners))

    @cached_property
    def features(self) -> list[Feature]:
        """Those that hold each effect once."""
        return [each for each in self.with_followers if each not in self.followers]

    def copy(self) -> Self:
        other = copy(self)
        for name in ("_owners", "_groups", "followers", "aliases"):
            setattr(other, name, copy(getattr(self, name)))
        return other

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

    def declare_missing(self, codes: Mapping[int, float]) -> None:
        """Have a number read as missing, in the columns at these positions."""
        for at, code in codes.items():
            if not self._owners[at].dummies:
                self._owners[at] = replace(self._owners[at], missing_code=code)
        vars(self).pop("features", None)

    def merge(self, group: Feature) -> Feature:
        """Put a feature in the place of its columns, under a name that is still free."""
        while group.name in self._positions or group.name in self._groups:
            group = replace(
                group, name=f"{group.name} ({'angle' if group.is_angle else 'dummies'})"
            )
        for at in group.positions:
            self._owners[at] = group
        self._groups[group.name] = group
        vars(self).pop("features", None)
        return group

    def unlist(self, feature: Feature, reason: str) -> None:
        """Leave a feature out of ``features``. It still answers to its name."""
        self.followers[feature] = reason
        vars(self).pop("features", None)

    def owner(self, position: int) -> Feature:
        return self._owners[position]

    def find_column(self, option: str, key: Any) -> int:
        """Find the position of one column that an option names."""
        try:
            feature = self.find_itself(key)
        except ValueError as error:
            raise ValueError(f"{option} must name a column of X. {error}") from error
        if feature.dummies:
            raise ValueError(f"{option} must name one column, not the one_hot feature {key!r}.")
        if self._owners[feature.positions[0]].dummies:
            raise ValueError(f"{option} names {key!r}, which is part of a one_hot feature.")
        return feature.positions[0]

    def find_itself(self, key: Any) -> Feature:
        """Find a group by its name, or else a single column, whatever it is tied to."""
        if isinstance(key, str) and key in self._groups:
            return self._groups[key]
        at = self._position(key)
        owner = self._owners[at]
        if owner.positions == (at,) and not owner.dummies:
            return owner
        return Feature(self.column_names[at], (at,))

    def find(self, key: Any) -> Feature:
        """Find the feature whose curve a name or a position asks for."""
        feature = self._owners[self.find_itself(key).positions[0]]
        while feature in self.aliases:
            feature = self.aliases[feature]
        return feature

    def listed(self, keys: Any) -> list[Any]:
        """Put one key in a list, and leave several as they are."""
        return list(keys) if is_sequence(keys) and not self._is_tuple_label(keys) else [keys]

    def _is_tuple_label(self, key: Any) -> bool:
        """Whether this names a column of a MultiIndex, and cannot be read as several features."""
        if not (isinstance(key, tuple) and key in self._labels):
            return False
        return not all(is_integer(part) or part in self._positions for part in key)

    def find_request(self, keys: Any) -> tuple[Feature, ...]:
        """Find one feature, for a curve, or two, for a surface."""
        found = tuple(map(self.find, self.listed(keys)))
        if len(found) not in (1, 2):
            raise ValueError(
                f"features must be one feature or a pair, got {len(found)}. "
                "For many, use explain() or ALEDisplay.from_estimator()."
            )
        if len(set(found)) < len(found):
            raise ValueError(f"A pair needs two different features, got {found[0].name!r} twice.")
        return found

    def _position(self, key: Any) -> int:
        if self._is_tuple_label(key):
            return self._labels.index(key)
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


def read_feature(table: Table, feature: Feature) -> Column:
    return merge_columns(feature, [table.column(position) for position in feature.positions])


def merge_columns(feature: Feature, columns: Sequence[Column]) -> Column:
    if feature.dummies:
        return _merge_dummies(columns, feature)
    if feature.period is not None:
        return _merge_angle(columns, feature.period)
    (column,) = columns
    if feature.missing_code is None or column.nature != "number" or column.is_category:
        return column
    missing = column.missing | (column.values == feature.missing_code)
    return replace(column, values=np.where(missing, 0, column.values), missing=missing)


def read_saved_features(layout: Layout, X: Any, names: Sequence[str]) -> list[Column]:
    """Read features of an explanation from other rows. Columns without names go by position."""
    table = as_table(X)
    known = list(layout.columns)
    labels = [str(label) for label in table.labels or []]
    has_own_names = any(isinstance(label, str) for label in table.labels or [])
    by_position = not has_own_names or layout.has_feature_names
    if by_position and not set(known or labels) <= set(labels):
        if len(known) != table.n_columns:
            raise ValueError(f"X has {table.n_columns} columns, but {len(known)} were explained.")
        labels = known
    positions = {label: at for at, label in enumerate(labels or _column_names(table, None))}
    columns = []
    for name in names:
        saved = layout.readings.get(name, Reading(columns=(name,)))
        if absent := [each for each in saved.columns if each not in positions]:
            raise ValueError(f"X lacks the column {excerpt(absent)}, of the feature {name!r}.")
        feature = Feature(
            name=name,
            positions=tuple(positions[each] for each in saved.columns),
            dummies=saved.columns if saved.levels else (),
            levels=saved.levels,
            period=saved.period if saved.is_angle else None,
            is_found=saved.is_found,
            missing_code=saved.missing_code,
        )
        columns.append(read_feature(table, feature))
    return columns


def _merge_dummies(columns: Sequence[Column], feature: Feature) -> Column:
    """Code each row by the position of its 1. A row of zeros gets the code after the last."""
    missing = np.logical_or.reduce([column.missing for column in columns])
    codes = np.full(len(missing), len(columns))
    for code, (name, column) in enumerate(zip(feature.dummies, columns, strict=True)):
        hot = column.values == 1
        is_odd, clashes = ~hot & (column.values != 0), hot & (codes < code)
        if column.nature != "number" or (is_odd.any() and not feature.is_found):
            raise ValueError(f"one_hot column {name!r} holds values other than 0 and 1.")
        if clashes.any() and not feature.is_found:
            fault = f"one_hot feature {feature.name!r} has more than one 1"
            raise BadRowError(
                fault, int(clashes.argmax()), ": its columns must exclude each other."
            )
        missing |= is_odd | clashes
        codes[hot] = code
    labels = np.array([*(feature.levels or feature.dummies), DROPPED_LEVEL], dtype=object)
    declared = np.roll(labels, 1)  # the baseline is the level that was dropped: the first
    return Column(codes, missing, "nominal", labels, is_category=True, declared=declared)


def _merge_angle(waves: Sequence[Column], period: float) -> Column:
    """Count the even steps of a cycle from 0, or else give the share of the ``period``."""
    sine, cosine = waves
    turns = np.arctan2(sine.values.astype(float), cosine.values.astype(float)) / (2 * np.pi)
    if period > 1 and period % 1 == 0:
        values = np.rint(np.nan_to_num(turns) * period).astype(int) % int(period)
    else:  # rounded, so that a full turn comes back to the same value
        values = (np.where(turns < -1e-11, turns + 1, np.abs(turns)) * period).round(10)
    return Column(values, sine.missing | cosine.missing, "number")


def suggest(key: str, known: Sequence[str]) -> str:
    """Say which known names are close to one that was not found."""
    folded = {name.casefold(): name for name in known}
    dummies = [name for name in folded if name.startswith(f"{key.casefold()}_")]
    if close := get_close_matches(key.casefold(), folded) or dummies[:3]:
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
