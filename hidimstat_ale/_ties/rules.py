"""What follows when a feature moves."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import TopologicalSorter
from typing import NamedTuple

from hidimstat_ale._data.features import Feature
from hidimstat_ale._data.tables import Entries, Table
from hidimstat_ale._ties.links import Link, Lookup, Shares, Swaps
from hidimstat_ale._types import Array, UnexplainableError


class Plan(NamedTuple):
    """The links of one feature's move, in their order."""

    by_point: list[Link]  # these give the same in every row, so are applied once, to the grid
    by_row: list[Link]


@dataclass(eq=False)
class Rules:
    """The ties that are kept, by positions in ``X``. No column depends on itself."""

    links: dict[int, Link] = field(default_factory=dict)  # that compute each column which follows
    # For such a column, the links that let one of its sources follow it instead, the best first.
    inverses: dict[int, list[Link]] = field(default_factory=dict)
    shares: dict[int, Shares] = field(default_factory=dict)  # by each of their columns
    finer: dict[Feature, Feature] = field(default_factory=dict)  # what fixes each feature's levels
    plans: dict[Feature, Plan | None] = field(default_factory=dict)

    def add(self, link: Link, inverses: Iterable[Link] = ()) -> None:
        self.links |= dict.fromkeys(link.writes, link)
        self.inverses[link.writes[0]] = list(inverses)

    def sources_of(self, positions: Iterable[int]) -> set[int]:
        """Find these columns, and all that they are computed from."""
        found = list(positions)
        for at in found:
            found += [each for each in self._reads(at) if each not in found]
        return set(found)

    @cached_property
    def _order(self) -> list[int]:
        """The columns that follow, each after its sources. Plans wait until all links are added."""
        order = TopologicalSorter(
            {at: link.reads for at, link in self.links.items()}
        ).static_order()
        return [at for at in order if at in self.links]

    def _reads(self, position: int) -> tuple[int, ...]:
        return self.links[position].reads if position in self.links else ()

    def plan(self, feature: Feature) -> Plan | None:
        """Plan a move that keeps every tie; None if there is none."""
        if feature not in self.plans:
            ways = (self._plan(feature, way) for way in self._ways_up(feature.positions[0]))
            self.plans[feature] = next((plan for plan in ways if plan is not None), None)
        return self.plans[feature]

    def plan_of(self, feature: Feature) -> Plan:
        if (plan := self.plan(feature)) is None:
            reason = "no column that it is computed from can follow it, so ask for those"
            raise UnexplainableError(feature.name, reason)
        return plan

    def _ways_up(self, position: int) -> Iterator[list[Link]]:
        """List the ways to hand a move up to a column that follows no other."""
        if position in self.shares:
            yield [self.shares[position]._replace(moved=position)]
        elif position not in self.links:
            yield []
        for inverse in self.inverses.get(position, ()):
            yield from ([inverse, *rest] for rest in self._ways_up(inverse.writes[0]))

    def _plan(self, feature: Feature, up: list[Link]) -> Plan | None:
        changed = {*feature.positions, *(at for link in up for at in link.writes)}
        held = {at for link in up for at in link.reads} - changed
        links = list(up)
        for at in self._order:
            if at not in changed and not changed.isdisjoint(self._reads(at)):
                links.append(self.links[at])
                changed.update(self.links[at].writes)
        if held & changed:  # what absorbed the move has changed another side of its equation
            return None
        plan, known = Plan([], []), set(feature.positions)
        for link in links:
            if known.issuperset(link.reads) and not link.is_gappy and _never_fails(link):
                plan.by_point.append(link)
                known.update(link.writes)
            else:
                plan.by_row.append(link)
        return plan

    def changed_by(self, feature: Feature) -> list[int]:
        """List a feature's columns, and those that move with it."""
        if feature in self.finer:
            return list(dict.fromkeys([*feature.positions, *self.changed_by(self.finer[feature])]))
        plan = self.plan(feature) if self.links or self.shares or self.plans else None
        links = [] if plan is None else plan.by_point + plan.by_row
        return [*feature.positions, *(at for link in links for at in link.writes)]

    def finest(self, feature: Feature) -> Feature:
        return self.finest(self.finer[feature]) if feature in self.finer else feature

    def depends_on_row(self, feature: Feature) -> bool:
        """Whether two rows that go to the same point may get different entries."""
        plan = self.plan(self.finest(feature))
        return plan is None or bool(plan.by_row)


def _never_fails(link: Link) -> bool:
    """A formula of several columns may fail, and a row then keeps its own value."""
    return len(link.reads) == 1 or isinstance(link, Lookup)


def follow(links: Iterable[Link], table: Table, rows: Array, moved: Swaps) -> dict[int, Entries]:
    """Complete the entries that a move gives these rows."""
    swaps = dict(moved)
    for link in links:
        swaps |= link.apply(table, rows, swaps)
    return swaps
