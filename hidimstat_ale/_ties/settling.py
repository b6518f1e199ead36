"""Settle the ties of a table: what is declared, what is found, and which column follows which."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from hidimstat_ale._data.features import Feature, FeatureIndex, excerpt
from hidimstat_ale._data.tables import Table
from hidimstat_ale._results.explanation_data import Tie
from hidimstat_ale._results.metadata import DisplayNames
from hidimstat_ale._ties.equations import (
    Relation,
    find_relations,
    likely_absorbers,
    likely_results,
    solve,
)
from hidimstat_ale._ties.functions import find_functions, role_of
from hidimstat_ale._ties.groups import find_angles, find_dummies
from hidimstat_ale._ties.links import Formula, Link, Lookup, Shares
from hidimstat_ale._ties.rules import Rules
from hidimstat_ale._ties.sample import FEWEST_ROWS, Precedent, Sample, is_flag
from hidimstat_ale._types import warn

MOST_COLUMNS = 5_000
_MOST_FACTS = 5
_FACTS = {
    "dummies": "{columns} are dummies of one feature",
    "function": "{first} fixes {rest}",
    "angle": "{columns} are the sine and cosine of one angle",
    "shares": "{columns} have a constant sum",
    "linear": "{columns} have an exact linear relation",
    "derived": "{last} is a product or ratio of {others}",
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Question:
    """All that the ties depend on."""

    table: Table
    index: FeatureIndex  # as the user gave it
    searched: frozenset[int]  # the columns that reach the model
    codes: frozenset[int]  # those of many numbers that it takes as categories
    formulas: Sequence[Formula]
    shares: Sequence[Shares]
    mode: str  # the option ``tied``
    precedent: Precedent


@dataclass(frozen=True, eq=False)
class Ties:
    """The answer."""

    question: Question
    index: FeatureIndex  # in which groups are merged, and followers are no longer listed
    rules: Rules
    records: tuple[Tie, ...] | None  # None if ties were neither looked for nor declared

    def moved_alone(self, feature: Feature) -> list[Tie]:
        """List the ties that a move of this feature breaks."""
        changed = {self.index.column_names[at] for at in self.rules.changed_by(feature)}
        return [
            tie for tie in self.records or () if not tie.is_applied and changed & {*tie.columns}
        ]

    def _moved_with(self, feature: Feature) -> list[str]:
        changed = dict.fromkeys(map(self.index.owner, self.rules.changed_by(feature)))
        return [each.name for each in changed if each != feature]

    def marks(self) -> DisplayNames:
        """Say what moves with each feature, or that it breaks a tie."""
        if not self.records:
            return DisplayNames()
        partners, alone = {}, []
        for feature in self.index.with_followers:
            if others := self._moved_with(feature):
                partners[feature.name] = tuple(others)
            if self.moved_alone(feature):
                alone.append(feature.name)
        return DisplayNames(moved_with=partners, moved_alone=tuple(alone))

    def warn_of_broken(self, features: Iterable[Feature]) -> None:
        is_any_broken = any(not tie.is_applied for tie in self.records or ())
        broken = [tie for each in features if is_any_broken for tie in self.moved_alone(each)]
        if not (facts := list(map(_fact, dict.fromkeys(broken)))):
            return
        if len(facts) > _MOST_FACTS:
            facts[_MOST_FACTS:] = [f"and {len(facts) - _MOST_FACTS:,} more ties"]
        remedy = 'The default, tied="auto", moves them together'
        if self.question.mode == "auto":
            remedy = "No move keeps these ties beside the others: fit the model without one of them"
        warn(
            f"Tied columns are moved alone: {'; '.join(facts)}. Their effects rest on rows that "
            f'cannot exist. {remedy}. tied="ignore" skips this check.'
        )

    def carriers(self) -> list[tuple[Feature, set[int], set[int]]]:
        """List each feature that found ties follow, with all their sources, and their columns."""
        declared = {at for formula in self.question.formulas for at in formula.reads}
        found = []
        for feature in self.index.features if self.rules.links else ():
            followers = self.rules.links.keys() & self.rules.changed_by(feature)
            sources = self.rules.sources_of(followers) - self.rules.links.keys()
            if followers and declared.isdisjoint(sources):
                found.append((feature, sources, followers))
        return found

    def without(self, idle: Collection[Feature]) -> "Ties":
        """Settle anew, so that what follows these features leads. They keep their own moves."""
        positions = {at for feature in idle for at in feature.positions}
        searched = self.question.searched - positions
        index = self.question.index.copy()
        for feature in idle:
            others = excerpt(self._moved_with(feature))
            if len(feature.positions) > 1 and feature.is_found:
                index.merge(feature)
            index.unlist(feature, f"the model responds to it only through {others}")
        ties = settle(replace(self.question, searched=searched, index=index))
        earlier = {each: self.rules.plan(each) for each in [*self.question.index.followers, *idle]}
        ties.rules.plans |= earlier
        return ties


def _fact(tie: Tie) -> str:
    first = tie.feature or tie.columns[0]
    return _FACTS[tie.kind].format(
        columns=excerpt(tie.columns),
        first=repr(first),
        rest=excerpt([name for name in tie.columns if name != first]),
        last=repr(tie.columns[-1]),
        others=excerpt(tie.columns[:-1]),
    )


def settle(question: Question) -> Ties:
    searches = question.mode != "ignore" and len(question.searched) > 1
    if searches and len(question.searched) > MOST_COLUMNS:
        warn(
            f"Tied columns are not looked for among more than {MOST_COLUMNS:,}. Declare any with "
            'one_hot, derived or shares. tied="ignore" skips this check.'
        )
        searches = False
    if not (searches or question.formulas or question.shares):
        return Ties(question, question.index, Rules(), None if question.mode == "ignore" else ())

    kept = _Settlement(question)
    records = list(kept.records)
    if searches:
        # With "warn", the search goes to a settlement that is then thrown away.
        found = kept if question.mode == "auto" else _Settlement(question)
        found.search()
        new = found.records[len(records) :]
        records += new if found is kept else [replace(tie, is_applied=False) for tie in new]
    knows_all = searches and question.table.n_rows >= FEWEST_ROWS
    return Ties(question, kept.index, kept.rules, tuple(records) or (() if knows_all else None))


def _sources(fixed: dict[Feature, list[Feature]]) -> dict[Feature, Feature]:
    """Give each function its first source."""
    return {each: source for source in reversed(fixed) for each in fixed[source]}


class _Settlement:
    """Takes ties one by one. A column follows by one link at most, and none follows itself."""

    def __init__(self, question: Question) -> None:
        self.index, self.rules = question.index.copy(), Rules()
        self.records: list[Tie] = []
        self._searched = question.searched
        declared = {at for link in question.formulas for at in (*link.reads, link.position)}
        wanted = declared if question.mode == "ignore" else declared | question.searched
        features = [each for each in self.index.features if each.positions[0] in wanted]
        names = self.index.column_names
        self.sample = Sample(question.table, features, names, question.codes, question.precedent)
        for shares in question.shares:
            self.rules.shares |= dict.fromkeys(shares.reads, shares)
            self._record("shares", shares.reads, is_declared=True)
        for formula in question.formulas:
            self._declare(formula)

    def _declare(self, formula: Formula) -> None:
        if formula.position in self.rules.shares:
            raise ValueError(f"The column {formula.name!r} is in both derived and shares.")
        sample, result = self.sample, self.index.owner(formula.position)
        sources = list(dict.fromkeys(map(self.index.owner, formula.reads)))
        source = sources[0] if len(sources) == 1 else None
        self._record("derived", [*formula.reads, formula.position], source, is_declared=True)
        members = [*sources, result]
        if source and sample.values.keys() >= {*members}:
            self._follow_one(formula, source, result)
            return
        relations = find_relations(sample, members) if {*members} <= {*sample.numbers()} else ()
        relation = next((each for each in relations if {*each.members} == {*members}), None)
        self._follow_several(formula, result, relation)

    def search(self) -> None:
        """Groups come first, since each then takes part in functions as one feature."""
        sample, index = self.sample, self.index
        free = [each for each in sample.numbers() if self._is_free(each)]
        for group in map(index.merge, [*find_dummies(sample, free), *find_angles(sample, free)]):
            sample.add(group)
            self._record("angle" if group.is_angle else "dummies", group.positions, group)

        varied = [each for each in sample.varied() if each.positions[0] in self._searched]
        features = [each for each in varied if self._owner(each) == each]
        if len(features) < 2:
            return
        fixed = find_functions(sample, features, {})
        # A number that serves as a label can take no new value.
        numbers = {each for each in sample.numbers() if not sample.is_code(each)}
        columns = [each for each in varied if each in numbers]
        relations = list(find_relations(sample, columns, _sources(fixed)))

        # A product can happen to fix its own factors, as it does a flag among them.
        terms = {}
        for relation in relations:
            result = likely_results(sample, relation)[0]
            if len(relation.members) > 2 and {*relation.members} & {*fixed.get(result, ())}:
                terms[result] = relation.members
        if terms:
            fixed = find_functions(sample, features, terms)

        source_of = _sources(fixed)
        for relation in relations:
            sources = {source_of.get(each, each) for each in map(self._owner, relation.members)}
            if len(sources) > 1:  # else one source carries all of its members
                self._keep_relation(relation, source_of)
        for source, targets in fixed.items():
            self._keep_functions(self._leader(source, targets), [source, *targets])

    def _owner(self, column: Feature) -> Feature:
        return self.index.owner(column.positions[0])

    def _depends_on(self, feature: Feature, source: Feature) -> bool:
        return not self.rules.sources_of(feature.positions).isdisjoint(source.positions)

    def _is_free(self, feature: Feature) -> bool:
        """Whether it stands for itself, and nothing computes it yet."""
        at = feature.positions[0]
        is_claimed = at in self.rules.links or at in self.rules.shares
        return at in self._searched and self._owner(feature) == feature and not is_claimed

    def _keep_relation(self, relation: Relation, source_of: dict[Feature, Feature]) -> None:
        sample, members = self.sample, relation.members
        positions = [each.positions[0] for each in members]
        if all(at in self.rules.shares for at in positions):
            return
        has_flags = any(is_flag(sample.values[each]) for each in members)
        are_own = all(self._may_follow(each, [], source_of) for each in members)
        if relation.are_shares and len(members) > 2 and are_own and not has_flags:
            shares = Shares.of(tuple(positions), sample.matrix(members))
            self.rules.shares |= dict.fromkeys(positions, shares)
            self._record("shares", sorted(positions))
            return

        kind = "derived" if relation.is_product else "linear"
        if not relation.is_product and all(is_flag(sample.values[each]) for each in members):
            if len(members) > 2:  # no flag can absorb every move of another
                self._record(kind, positions, is_applied=False)
            return
        earlier = [tie[-1] for tie in sample.lent(kind) if {*tie} == {*members}]
        for result in [*earlier, *likely_results(sample, relation)]:
            terms = [each for each in members if each != result]
            if not self._may_follow(result, terms, source_of):
                continue
            if equation := solve(sample, relation, result):
                self._follow_several(equation, result, relation)
                self._record(kind, [*equation.reads, equation.position])
                sources = {source_of.get(each, each) for each in map(self._owner, terms)}
                if len(sources) == 1 < len(terms):  # none of them can absorb a move by itself
                    self.index.aliases[result] = sources.pop()
                return
        # Each member is computed already, or is a source of the others: then the relation follows.
        if not any(each in source_of or each.positions[0] in self.rules.links for each in members):
            self._record(kind, positions, is_applied=False)

    def _may_follow(
        self, result: Feature, terms: list[Feature], source_of: dict[Feature, Feature]
    ) -> bool:
        """A function of one feature may be a result only if it can lead that feature instead."""
        upstream = [*terms, *(source_of.get(each, each) for each in terms)]
        source = source_of.get(result, result)
        displaced = [result]
        if source != result:
            displaced = [source, *(each for each in source_of if source_of[each] == source)]
        for feature in displaced:
            if not self._is_free(feature) or any(self._depends_on(t, feature) for t in upstream):
                return False
        return source == result or role_of(self.sample, source, result) == "leads"

    def _leader(self, source: Feature, targets: list[Feature]) -> Feature:
        """A target that has its move already, or that a formula reads, takes the source's place."""
        formulas = [link for link in self.rules.links.values() if isinstance(link, Formula)]
        for target in targets if self._is_free(source) else ():
            is_read = any(target.positions[0] in formula.reads for formula in formulas)
            is_bound = (is_read or not self._is_free(target)) and not self._depends_on(
                target, source
            )
            if is_bound and role_of(self.sample, source, target) == "leads":
                return target
        return source

    def _keep_functions(self, source: Feature, family: list[Feature]) -> None:
        kept: list[int] = []
        broken: list[int] = []
        for target in family:
            if self._depends_on(source, target) or self._depends_on(target, source):
                continue
            if self._is_free(target):
                self._follow_one(self._lookup(source, target), source, target)
                kept += target.positions
            elif not {*source.positions, *target.positions} <= self.rules.shares.keys():
                broken += target.positions
        if kept:
            self._record("function", [*source.positions, *kept], source)
        if broken:
            self._record("function", [*source.positions, *broken], source, is_applied=False)

    def _lookup(self, source: Feature, target: Feature) -> Lookup:
        along, column = self.sample.columns[source], self.sample.columns[target]
        is_gappy = bool((column.missing & ~along.missing).any())
        return Lookup(source, target, is_ordered=not along.is_category, is_gappy=is_gappy)

    def _follow_one(self, link: Link, source: Feature, target: Feature) -> None:
        role = role_of(self.sample, source, target)
        self.rules.add(link, [self._lookup(target, source)] if role == "leads" else [])
        self.index.unlist(target, f"it follows {source.name!r}")
        if role == "levels":
            self.rules.finer[target] = source
        elif role == "part":
            self.index.aliases[target] = source

    def _follow_several(self, link: Link, result: Feature, relation: Relation | None) -> None:
        """When the result is asked for, one of its terms absorbs the move."""
        names = dict.fromkeys(self.index.owner(at).name for at in link.reads)
        self.index.unlist(result, f"it follows {excerpt(list(names))}")
        if relation is None:
            self.rules.add(link)
            return
        absorbers = likely_absorbers(self.sample, relation, result)
        terms = [each for each in absorbers if self._owner(each) == each]
        solved = [solve(self.sample, relation, each) for each in terms]
        self.rules.add(link, [each._replace(decimals=None) for each in solved if each])
        if not any(solved):  # as of a product with a flag, which is zero whatever its factor does
            factor = next(each for each in relation.members if each != result)
            self.index.aliases[result] = self._owner(factor)

    def _record(
        self,
        kind: str,
        positions: Iterable[int],
        feature: Feature | None = None,
        *,
        is_applied: bool = True,
        is_declared: bool = False,
    ) -> None:
        columns = tuple(self.index.column_names[at] for at in positions)
        name = feature.name if feature else None
        self.records.append(
            Tie(
                kind=kind,
                columns=columns,
                feature=name,
                is_applied=is_applied,
                is_declared=is_declared,
            )
        )
