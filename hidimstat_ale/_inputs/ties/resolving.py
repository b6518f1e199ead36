"""Settle the ties of a job: what is declared, what is found, and which of it is applied."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from hidimstat_ale._inputs.features import Feature, FeatureIndex, excerpt, read_feature
from hidimstat_ale._inputs.options import Options
from hidimstat_ale._inputs.tables import Table
from hidimstat_ale._inputs.ties.derived import read_formulas
from hidimstat_ale._inputs.ties.moving import Rules, Shares, read_shares
from hidimstat_ale._inputs.ties.search import MOST_COLUMNS, Found, Search
from hidimstat_ale._results.explanation_data import Tie
from hidimstat_ale._types import warn

_WHAT_THEY_ARE = {
    "dummies": "are dummies of one feature",
    "function": "are all fixed by the first",
    "angle": "are the sine and cosine of one angle",
    "shares": "have a constant sum",
    "linear": "have an exact linear relation",
}


class Ties:
    """Makes the ``rules`` of moving, and merges and removes features of the index to match."""

    def __init__(
        self, whole: Table, in_use: Table, index: FeatureIndex, taken: Collection[int], how: Options
    ) -> None:
        """``whole`` numbers the rows as the user does. The model has the ``taken`` columns."""
        self._table, self._index, self._mode = in_use, index, how.tied
        self.rules = Rules(
            read_formulas(how.derived, whole, index), read_shares(how.shares, whole, index)
        )
        self._settled = self._declare()
        self._candidates = [each for each in index.features if each.positions[0] in taken]
        self._warned: set[tuple[str, ...]] = set()
        is_too_wide = len(self._candidates) > MOST_COLUMNS
        if self._mode == "auto" and is_too_wide:
            raise ValueError(
                f"tied='auto' searches at most {MOST_COLUMNS:,} columns. Declare the ties with "
                "one_hot, derived or shares."
            )
        self._searches = self._mode != "ignore" and not is_too_wide
        if self._mode == "auto":
            self._apply(self._find(None))

    def report(self, features: Collection[Feature]) -> tuple[Tie, ...] | None:
        """List what is applied, and what these features break. Warn once of all the latter."""
        if not self._searches:
            return tuple(self._settled) or None
        ties = list(self._settled)
        if self._mode == "warn":
            ties += map(self._describe, self._find(None))
        self._searches = False  # nothing is left to find
        broken = self._warn(ties, features)
        return tuple(tie for tie in ties if tie.is_applied or tie in broken)

    def check(self, feature: Feature) -> None:
        """Warn if this feature is about to be moved without the columns that it is tied to."""
        if self._searches and self._mode == "warn":
            self._warn(map(self._describe, self._find(feature)), [feature])
        elif self._searches:
            self._warn(self._settled, [feature])

    def _warn(self, ties: Iterable[Tie], features: Collection[Feature]) -> list[Tie]:
        names = {name for each in features for name in self._names([each])}
        broken = [tie for tie in ties if not tie.is_applied and names.intersection(tie.columns)]
        if new := [tie for tie in broken if tie.columns not in self._warned]:
            self._warned.update(tie.columns for tie in new)
            facts = [f"{excerpt(tie.columns)} {_WHAT_THEY_ARE[tie.kind]}" for tie in new[:5]]
            facts += [f"and {len(new) - 5:,} more ties"] if len(new) > 5 else []
            remedies = " and ".join(dict.fromkeys(tie.remedy for tie in new[:5]))
            warn(
                f"Tied columns are moved alone: {'; '.join(facts)}. Their effects rest on rows "
                f"that cannot exist. To move them together, pass {remedies} to ALE. "
                'tied="ignore" skips this check.'
            )
        return broken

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
        sources = {at for formula in self.rules.formulas for at in formula.sources}
        return Search(self._table, self._candidates, favoured=sources)

    def _find(self, feature: Feature | None) -> list[Found]:
        if len(self._candidates) < 2:
            return []
        declared = [set(shares.positions) for shares in self.rules.shares]
        return [
            tie
            for tie in self._search.ties(feature)
            if not any(_positions(tie.features) <= positions for positions in declared)
        ]

    def _apply(self, found: list[Found]) -> None:
        """Apply each tie that no other stands in the way of."""
        others = [tie for tie in found if tie.kind != "dummies"]
        claims = Counter(at for tie in others for at in _positions(tie.features))
        claims.update(at for shares in self.rules.shares for at in shares.positions)
        merged: dict[Feature, Feature] = {}
        for tie in found:
            first, *rest = (merged.get(each, each) for each in tie.features)
            described = self._describe(tie)
            # A source can carry its dependants whatever else it is in, unless it is rescaled.
            needed = rest if tie.kind == "function" else tie.features
            is_contested = any(claims[at] > 1 for at in _positions(needed))
            if tie.kind == "function":
                rescaled = [set(shares.positions) for shares in self.rules.shares]
                rescaled += [
                    _positions(t.features) for t in others if t.kind in ("shares", "angle")
                ]
                is_contested |= any(first.positions[0] in each for each in rescaled)
            if tie.kind == "dummies":
                merged[first] = self._index.merge(first)
                described = replace(described, feature=merged[first].name)
            elif tie.kind == "linear" or is_contested:
                remedy = described.remedy if tie.kind == "linear" else self._by_hand(tie)
                self._settled.append(replace(described, remedy=remedy))
                continue
            elif tie.kind == "angle":
                angle = self._index.merge(_angle(tie))
                described = replace(described, feature=angle.name)
            elif tie.kind == "shares":
                positions = sorted(_positions(tie.features))
                self.rules.shares.append(
                    Shares.of(self._table, positions, self._index.column_names)
                )
            else:
                self._carry(first, sorted(_positions(rest)))
            self._settled.append(replace(described, is_applied=True))

    def _carry(self, source: Feature, positions: list[int]) -> None:
        self.rules.carried[source] = positions
        column = read_feature(self._table, source)
        for at in positions:
            self._index.remove(at, f"it is a function of {source.name!r}")
            if (self._table.column(at).missing & ~column.missing).any():
                self.rules.gappy.add(at)

    def _describe(self, found: Found) -> Tie:
        columns = self._names(found.features)
        feature, remedy = None, 'tied="auto"'
        if found.kind in ("dummies", "function"):
            feature = found.features[0].name
        elif found.kind == "angle":
            feature = _angle(found).name
        elif found.kind == "linear":
            remedy = self._formula(found)
        return Tie(
            kind=found.kind,
            columns=columns,
            feature=feature,
            is_applied=False,
            is_declared=False,
            remedy=remedy,
        )

    def _by_hand(self, found: Found) -> str:
        columns = self._names(found.features)
        if found.kind == "shares":
            return f"shares={list(columns)!r}"
        return "derived={" + ", ".join(f"{name!r}: lambda X: ..." for name in columns[1:]) + "}"

    def _formula(self, found: Found) -> str:
        assert found.linear is not None
        total, *parts = found.features
        labels = self._table.labels
        terms = []
        for part, slope in zip(parts, found.linear.slopes, strict=True):
            (at,) = part.positions
            entry = f"X[{labels[at]!r}]" if labels else f"X[:, {at}]"
            factor = f"{slope:.10g} * "
            terms.append({"1 * ": "", "-1 * ": "-"}.get(factor, factor) + entry)
        if found.linear.intercept:
            terms.append(f"{found.linear.intercept:.10g}")
        return f"derived={{{total.name!r}: lambda X: {' + '.join(terms).replace('+ -', '- ')}}}"

    def _names(self, features: Iterable[Feature]) -> tuple[str, ...]:
        return tuple(self._index.column_names[at] for each in features for at in each.positions)


def _declared(kind: str, columns: list[str], feature: str | None, remedy: str) -> Tie:
    return Tie(
        kind=kind,
        columns=tuple(columns),
        feature=feature,
        is_applied=True,
        is_declared=True,
        remedy=remedy,
    )


def _positions(features: Iterable[Feature]) -> set[int]:
    return {at for feature in features for at in feature.positions}


def _angle(found: Found) -> Feature:
    sine, cosine = found.features
    stems = {
        re.sub(rf"(?i)(.*){word}e?", r"\1", each.name).strip("_.-() ")
        for word, each in (("sin", sine), ("cos(?:in)?", cosine))
    }
    name = stems.pop() if len(stems) == 1 else ""
    positions = (*sine.positions, *cosine.positions)
    return Feature(name or f"angle({sine.name}, {cosine.name})", positions, is_angle=True)
