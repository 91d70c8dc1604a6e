"""Asking many constraints at once which facts break them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from kenner.graph import constraint as kinds
from kenner.graph.checking import classes, counts, links, values
from kenner.graph.checking.axioms import fitted
from kenner.graph.checking.check import Check
from kenner.graph.checking.disjointness import Disjointness
from kenner.graph.checking.statements import NO_NODES, Statements
from kenner.graph.constraint import Constraint
from kenner.graph.contents import Contents
from kenner.graph.facts import as_facts
from kenner.graph.patterns import by_relation
from kenner.graph.spelling import expanded_name
from kenner.support.caching import cached_property

_TEXTS = [*map(expanded_name, ("rdfs:label", "rdfs:comment"))]  # kept as labels and descriptions
_CHECKS: dict[str, type[Check]] = {
    **dict.fromkeys([kinds.MAX_COUNT, kinds.CLOSED], counts.MaxCount),
    kinds.REQUIRED: counts.Required,
    **dict.fromkeys([kinds.DOMAIN, kinds.RANGE], classes.OfClass),
    kinds.AMONG: classes.Among,
    kinds.EXCLUDED: classes.Excluded,
    kinds.DISJOINT: classes.Disjoint,
    **dict.fromkeys([kinds.SYMMETRIC, kinds.INVERSE, kinds.EQUAL], links.Equal),
    kinds.EXCLUSIVE: links.Exclusive,
    kinds.IRREFLEXIVE: links.Irreflexive,
    kinds.ACYCLIC: links.Acyclic,
    kinds.DATE_ORDER: values.DateOrder,
    kinds.EVENT_ORDER: values.EventOrder,
    kinds.DETERMINES: values.Determines,
}


class Breaches(NamedTuple):
    """One entry for each fact and each constraint that it breaks."""

    row: np.ndarray
    constraint: np.ndarray


def check_of(constraint: Constraint, statements: Statements) -> Check:
    return _CHECKS.get(constraint.kind, Check)(constraint, statements)


class Checker:
    """A stored fact is judged beside the others, and an unknown one as if it alone were added."""

    def __init__(
        self, statements: Statements, checks: Sequence[Check], unchecked: Sequence[Constraint] = ()
    ) -> None:
        self.statements, self.checks, self.unchecked = statements, list(checks), list(unchecked)
        self.constraints = [check.constraint for check in checks]

    @classmethod
    def of(cls, graph: Contents, constraints: Sequence[Constraint]) -> Self:
        """For the user's constraints. One on statements that were not kept cannot be checked."""
        statements, checks, unchecked = Statements(graph), [], []
        lost = {
            name
            for name in (*graph.rewritten, *_TEXTS)
            if constraints and not statements.knows(name)
        }
        for own in fitted(constraints, statements):
            is_blind = not own.open_world and own.kind != kinds.CLOSED and lost & {*own.predicates}
            if own.kind == kinds.UNENFORCED or is_blind:
                unchecked.append(own)
            else:
                checks.append(check_of(own, statements))
        return cls(statements, checks, unchecked)

    @cached_property
    def firmness(self) -> np.ndarray:
        """The chance that each holds in one more case. The user's own always do."""
        return np.array(
            [
                1 - (len(check.violations) + 0.5) / (check.cases + 1)
                if check.constraint.source == kinds.FOUND
                else 1.0
                for check in self.checks
            ]
        )

    def breaches(self, facts: np.ndarray) -> Breaches:
        rows, numbers = [NO_NODES], [NO_NODES]
        disjoint = False
        for number, own in self._concerned(facts):
            if isinstance(check := self.checks[number], classes.Disjoint):
                disjoint = True
            else:
                rows.append(own[check.breaks(facts[own])])
                numbers.append(np.full(len(rows[-1]), number))
        if disjoint:
            retyped, broken = self._disjointness.breaches(facts)
            rows, numbers = [*rows, retyped], [*numbers, broken]
        return Breaches(np.concatenate(rows), np.concatenate(numbers))

    def forbids(self, facts: np.ndarray) -> np.ndarray:
        """Whether each fact is unknown, and would break a constraint."""
        forbidden = np.zeros(len(facts), bool)
        if self.checks:
            rows = np.unique(self.breaches(facts).row)
            forbidden[rows] = ~self.statements.are_stored(facts[rows])
        return forbidden

    def room(self, edges: np.ndarray) -> np.ndarray:
        """How many more answers each edge's query may have."""
        room = np.full(len(edges), np.inf)
        if self.checks:
            facts, backward = as_facts(edges), edges[:, 1] % 2 == 1
            for number, own in self._concerned(facts):
                if isinstance(check := self.checks[number], counts.MaxCount):
                    room[own] = np.minimum(room[own], check.room(facts[own], backward[own]))
        return room.clip(min=0)

    def rivals(self, facts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rows of `facts`, and beside each a fact that cannot hold together with it."""
        rows, rivals = [NO_NODES], [np.empty((0, 3), int)]
        for number, own in self._concerned(facts):
            places, others = self.checks[number].rivals(facts[own])
            rows.append(own[places])
            rivals.append(others)
        return np.concatenate(rows), np.vstack(rivals).astype(np.int32)

    def keeps(self, facts: np.ndarray) -> np.ndarray:
        """Which of these unknown facts can be added together. Earlier ones are preferred."""
        kept = ~self.forbids(facts)
        for number, own in self._concerned(facts):
            own = own[kept[own]]
            kept[own] = self.checks[number].keeps(facts[own])
        return kept

    @cached_property
    def _disjointness(self) -> Disjointness:
        numbered = enumerate(self.checks)
        own = {number: check for number, check in numbered if isinstance(check, classes.Disjoint)}
        return Disjointness(self.statements, own)

    @cached_property
    def _by_relation(self) -> dict[int, list[int]]:
        numbers = defaultdict(list)
        for number, check in enumerate(self.checks):
            for relation in check.relations if type(check) is not Check else ():
                numbers[relation].append(number)
        return dict(numbers)

    def _concerned(self, facts: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """The number of each constraint that some of the facts could break, with their rows."""
        rows = defaultdict(list)
        for relation, own in by_relation(facts) if self.checks else ():
            for number in self._by_relation.get(relation, ()):
                rows[number].append(own)
        for number, parts in sorted(rows.items()):
            yield number, parts[0] if len(parts) == 1 else np.sort(np.concatenate(parts))
