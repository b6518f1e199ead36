"""Settle the ties of a job: what is declared, what is found, and which of it is applied."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from hidimstat_ale._data.features import Feature, FeatureIndex, excerpt, read_feature
from hidimstat_ale._data.options import Options
from hidimstat_ale._data.tables import Table
from hidimstat_ale._results.explanation_data import Tie
from hidimstat_ale._ties.derived import Lookup, read_formulas, sources_first
from hidimstat_ale._ties.moving import Rules, Shares, read_shares
from hidimstat_ale._ties.relations import FEWEST_ROWS
from hidimstat_ale._ties.sample import Found
from hidimstat_ale._ties.search import MOST_COLUMNS, Search
from hidimstat_ale._types import warn

_AUTO = 'tied="auto"'
_DECLARE = "Declare any ties with one_hot, derived or shares."
_MOST_FACTS = 5
_FACTS = {
    "dummies": "{columns} are dummies of one feature",
    "function": "{first} fixes {rest}",
    "angle": "{columns} are the sine and cosine of one angle",
    "shares": "{columns} have a constant sum",
    "linear": "{columns} have an exact linear relation",
    "derived": "{first} can be computed from {rest}",
}


class Ties:
    """Makes the ``rules`` of moving, and merges and removes features of the index to match."""

    def __init__(
        self, whole: Table, in_use: Table, index: FeatureIndex, taken: Collection[int], how: Options
    ) -> None:
        """``whole`` numbers the rows as the user does. The model has the ``taken`` columns."""
        self._table = in_use if how.subsample is None else whole
        self._index, self._mode = index, how.tied
        self.rules = Rules(
            read_formulas(how.derived, whole, index), read_shares(how.shares, whole, index)
        )
        self._applied = self._declare()
        self._candidates = [each for each in index.features if each.positions[0] in taken]
        self._left: list[Found] = []  # by "auto", to the user
        self._warned: set[Found] = set()
        self._searches = self._mode != "ignore" and self._can_search()
        if self._mode == "auto":
            self._apply(self._find(None))

    def _can_search(self) -> bool:
        if len(self._candidates) > MOST_COLUMNS:
            limit = f"tied={self._mode!r} searches at most {MOST_COLUMNS:,} columns. {_DECLARE}"
            if self._mode == "auto":
                raise ValueError(limit)
            warn(f'{limit} tied="ignore" skips this check.')
            return False
        if self._mode == "auto" and self._is_too_short:
            warn(
                f"tied='auto' could not search {self._table.n_rows} rows: it needs {FEWEST_ROWS} "
                f"for anything but dummies with a prefix. {_DECLARE}"
            )
        return True

    @property
    def _is_too_short(self) -> bool:
        return self._table.n_rows < FEWEST_ROWS and len(self._candidates) > 1

    def report(self, features: Collection[Feature]) -> tuple[Tie, ...] | None:
        """List what is applied, and what these features break. Warn once of all the latter."""
        if not self._searches:
            return tuple(self._applied) or None
        ties = (*self._applied, *self._warn(features, [None]))
        self._searches = False  # nothing is left to find
        return ties or (None if self._is_too_short else ())

    def check(self, feature: Feature) -> None:
        """Warn if this feature is about to be moved without the columns that it is tied to."""
        if self._searches:
            followers = self.rules.changed_by(feature)[len(feature.positions) :]
            self._warn([feature], [feature, *map(self._column, followers)])

    def _warn(self, features: Collection[Feature], sought: list[Feature | None]) -> list[Tie]:
        """List the ties that these features break, among those of the ``sought``, or of all."""
        unapplied = self._left
        if self._mode == "warn":
            unapplied = list(dict.fromkeys(tie for each in sought for tie in self._find(each)))
        stuck = self._contested([tie for tie in unapplied if not tie.formula])
        remedy = self._remedy([tie for tie in unapplied if tie not in stuck])
        moves = {each.name: set(self.rules.changed_by(each)) for each in features}
        moved = set().union(*moves.values())
        broken = [tie for tie in unapplied if moved & tie.positions]
        if new := [tie for tie in broken if tie not in self._warned]:
            self._warned.update(new)
            warn(self._warning(new, remedy, stuck))
        return [self._as_broken(tie, "" if tie in stuck else remedy, moves) for tie in broken]

    # What is declared and found

    def _declare(self) -> list[Tie]:
        names, ties = self._index.column_names, []
        shared = {at for shares in self.rules.shares for at in shares.positions}
        for formula in self.rules.formulas:
            if formula.position in shared:
                raise ValueError(f"The column {formula.name!r} is in both derived and shares.")
            sources = [names[at] for at in sorted(formula.sources)]
            self._index.remove(formula.position, f"it is derived from {excerpt(sources)}")
            rows = np.flatnonzero(self._table.column(formula.position).missing)
            if len(rows) and not pd.isna(formula.values(self._table, rows, {})).all():
                self.rules.gappy.add(formula.position)
            feature = sources[0] if len(sources) == 1 else None
            remedy = f"derived={{{formula.name!r}: ...}}"
            ties.append(_declared("derived", [*sources, formula.name], feature, remedy))
        for shares in self.rules.shares:
            columns = [names[at] for at in shares.positions]
            ties.append(_declared("shares", columns, None, f"shares={columns!r}"))
        return ties

    @cached_property
    def _search(self) -> Search:
        inputs: dict[int, set[int]] = {}  # of each derived column, also through others
        for formula in self.rules.formulas:
            further = (inputs.get(at, ()) for at in formula.sources)
            inputs[formula.position] = set(formula.sources).union(*further)
        derived = {self._column(at): inputs[at] for at in inputs}
        favoured = self._shared().union(*inputs.values())
        return Search(self._table, self._candidates, favoured, derived)

    def _column(self, position: int) -> Feature:
        return Feature(self._index.column_names[position], (position,))

    def _contested(self, ties: list[Found]) -> set[Found]:
        """Find those that cannot be applied without breaking another."""
        claims = Counter(at for tie in ties for at in _claimed(tie))
        claims.update(self._shared())
        return {tie for tie in ties if any(claims[at] > 1 for at in _claimed(tie))}

    def _shared(self) -> set[int]:
        return {at for shares in self.rules.shares for at in shares.positions}

    def _find(self, feature: Feature | None) -> list[Found]:
        """Find what the declared shares do not cover."""
        if len(self._candidates) + len(self.rules.formulas) < 2:
            return []
        found = self._search.ties(feature)
        for shares in self.rules.shares:
            covered = set(shares.positions)
            found = [_without(tie, covered) for tie in found if not tie.positions <= covered]
        return found

    # What "auto" applies

    def _apply(self, found: list[Found]) -> None:
        """Apply each tie that breaks no other."""
        contested = self._contested(found)
        merged: dict[Feature, Feature] = {}
        # Functions come last, since it matters how their source moves.
        for tie in sorted(found, key=lambda tie: tie.kind == "function"):
            if tie.kind in ("linear", "derived") or tie in contested:
                self._left.append(tie)
                continue
            first, *rest = (merged.get(each, each) for each in tie.features)
            name: str | None = first.name
            if tie.kind == "dummies":
                merged[first] = self._index.merge(first)
                name = merged[first].name
            elif tie.kind == "angle":
                angle = self._index.merge(_angle(tie))
                merged |= dict.fromkeys(tie.features, angle)
                name = angle.name
            elif tie.kind == "shares":
                positions, name = sorted(tie.positions), None
                self.rules.shares.append(
                    Shares.of(self._table, positions, self._index.column_names)
                )
            else:
                self._carry(first, sorted(at for each in rest for at in each.positions))
            self._applied.append(replace(self._describe(tie), feature=name, is_applied=True))

    def _carry(self, source: Feature, positions: list[int]) -> None:
        computed = self._shared() | {formula.position for formula in self.rules.formulas}
        if source.positions[0] in computed:
            names = self._index.column_names
            lookups = [Lookup(self._table, names[at], at, source.positions[0]) for at in positions]
            self.rules.formulas = sources_first([*self.rules.formulas, *lookups])
        else:
            self.rules.carried.setdefault(source, []).extend(positions)
        has_source = ~read_feature(self._table, source).missing
        advice = f"ask for that, or make {source.name!r} follow it with derived"
        if source in self._index.dependants:
            advice = self._index.dependants[source].replace("it is", "which is", 1)
        for at in positions:
            self._index.remove(at, f"it is a function of {source.name!r} ({advice})")
            if (self._table.column(at).missing & has_source).any():
                self.rules.gappy.add(at)

    # What the user is told

    def _warning(self, ties: list[Found], remedy: str, stuck: set[Found]) -> str:
        facts = [self._fact(tie) for tie in ties[:_MOST_FACTS]]
        if len(ties) > _MOST_FACTS:
            facts.append(f"and {len(ties) - _MOST_FACTS:,} more ties")
        sentences = [
            f"Tied columns are moved alone: {'; '.join(facts)}.",
            "Their effects rest on rows that cannot exist.",
        ]
        if not stuck.issuperset(ties):
            beside = ", beside what you have declared" * any(t.is_declared for t in self._applied)
            sentences.append(f"To move them together, pass {remedy} to ALE{beside}.")
        if sources := [tie.features[0].name for tie in ties if tie in stuck]:
            sentences.append(
                f"No move keeps the ties of {excerpt(sources)}, which lay claim to a column of "
                "another tie: declare that column in derived, or fit the model without it."
            )
        return " ".join([*sentences, 'tied="ignore" skips this check.'])

    def _remedy(self, ties: list[Found]) -> str:
        """Write the one line that mends all of these ties."""
        shared = Counter(at for tie in ties if tie.kind == "shares" for at in tie.positions)
        shared.update(self._shared())
        formulas: dict[str, str] = {}
        read: dict[Feature, set[Feature]] = {}  # by each formula, also through others
        needs_auto = any(not tie.is_declared for tie in self._applied)
        for tie in ties:
            is_plain_sum = tie.kind == "shares" and all(shared[at] == 1 for at in tie.positions)
            if not tie.formula or is_plain_sum:
                needs_auto = True
                continue
            result, *others = tie.features
            inputs = set(others).union(*(read.get(each, ()) for each in others))
            if result not in read and result not in inputs:  # one formula each, and no circle
                read = {f: each | inputs if result in each else each for f, each in read.items()}
                read[result] = inputs
                formulas[result.name] = tie.formula.format(*map(self._entry, others))
        lambdas = ", ".join(f"{name!r}: lambda X: {formula}" for name, formula in formulas.items())
        arguments = [_AUTO] if needs_auto else []
        if formulas:
            arguments.append(f"derived={{{lambdas}}}")
        return ", ".join(arguments)

    def _entry(self, feature: Feature) -> str:
        (at,), labels = feature.positions, self._table.labels
        return f"X[{labels[at]!r}]" if labels else f"X[:, {at}]"

    def _fact(self, tie: Found) -> str:
        first, *rest = (each.name for each in tie.features)
        columns = excerpt(self._columns(tie))
        return _FACTS[tie.kind].format(columns=columns, first=repr(first), rest=excerpt(rest))

    def _as_broken(self, found: Found, remedy: str, moves: dict[str, set[int]]) -> Tie:
        """Also name each feature that moves one of its columns, so that its curve is marked."""
        tie, positions = self._describe(found), found.positions
        movers = [name for name, moved in moves.items() if not moved.isdisjoint(positions)]
        return replace(tie, columns=tuple(dict.fromkeys([*tie.columns, *movers])), remedy=remedy)

    def _describe(self, found: Found) -> Tie:
        feature = None
        if found.kind in ("dummies", "function"):
            feature = found.features[0].name
        elif found.kind == "angle":
            feature = _angle(found).name
        return Tie(
            kind=found.kind,
            columns=self._columns(found),
            feature=feature,
            is_applied=False,
            is_declared=False,
            remedy=_AUTO,
        )

    def _columns(self, tie: Found) -> tuple[str, ...]:
        positions = [at for each in tie.features for at in each.positions]
        if tie.kind in ("shares", "derived"):  # what the formula gives comes last
            positions.append(positions.pop(0))
        return tuple(self._index.column_names[at] for at in positions)


def _declared(kind: str, columns: list[str], feature: str | None, remedy: str) -> Tie:
    return Tie(
        kind=kind,
        columns=tuple(columns),
        feature=feature,
        is_applied=True,
        is_declared=True,
        remedy=remedy,
    )


def _claimed(tie: Found) -> list[int]:
    """List the columns that must be in no other tie. A source can carry whatever else it is in."""
    features = tie.features[1:] if tie.kind in ("function", "dummies") else tie.features
    return [at for each in features for at in each.positions]


def _without(tie: Found, shares: set[int]) -> Found:
    """Leave out of a share's functions the other shares, which are rescaled."""
    source, *rest = tie.features
    if tie.kind != "function" or source.positions[0] not in shares:
        return tie
    return tie._replace(features=(source, *(f for f in rest if f.positions[0] not in shares)))


def _angle(found: Found) -> Feature:
    sine, cosine = found.features
    stems = {
        re.sub(rf"(?i)(.*){word}e?", r"\1", each.name).strip("_.-() ")
        for word, each in (("sin", sine), ("cos(?:in)?", cosine))
    }
    name = stems.pop() if len(stems) == 1 else ""
    positions = (*sine.positions, *cosine.positions)
    return Feature(name or f"angle({sine.name}, {cosine.name})", positions, is_angle=True)
