"""What all constraints share: a target, the violations in it, and how a fact gets into it."""

from collections.abc import Callable
from typing import ClassVar

import numpy as np

from kenner.graph.checking.statements import (
    NO_NODES,
    SUBCLASS,
    Pairs,
    Statements,
    Walked,
    has,
    rising,
)
from kenner.graph.constraint import Constraint, Step, Steps
from kenner.graph.spelling import RDF_TYPE
from kenner.support.caching import cached_property

NO_VALUE = -1
TYPING, SUBCLASSING = (Step(RDF_TYPE),), (Step(SUBCLASS),)


class Check:
    """One constraint on one graph. As it stands, it is one that nothing can break."""

    # Whether an axiom of this kind speaks only of individuals, and so of no link between classes.
    OF_INDIVIDUALS: ClassVar[bool] = True

    def __init__(self, constraint: Constraint, statements: Statements) -> None:
        self.constraint, self.statements = constraint, statements
        self._individual = constraint.open_world and self.OF_INDIVIDUALS
        self.deep = constraint.open_world and not self.OF_INDIVIDUALS
        # For each test of `makes_member`, the classes that have a member which meets it.
        self._holding: dict[tuple[tuple[str, ...], str], np.ndarray] = {}

    @cached_property
    def faults(self) -> np.ndarray:
        """(n, 2): each focus and value that would be a violation, if the focus were targeted."""
        return np.empty((0, 2), np.int64)

    def fails(self, nodes: np.ndarray) -> np.ndarray:
        return has(self.faults[:, 0], nodes)

    @cached_property
    def violations(self) -> np.ndarray:
        """(n, 2): a focus and a value, or NO_VALUE, for each result that SHACL would give."""
        return np.asarray(self.faults[has(self.target, self.faults[:, 0])])

    @property
    def cases(self) -> int:
        """How many violations there could be."""
        return int(has(self.target, self.pairs(self.constraint.path).focus).sum())

    @property
    def holds(self) -> float:
        return 1 - len(self.violations) / max(self.cases, 1)

    @cached_property
    def target(self) -> np.ndarray:
        own, statements = self.constraint, self.statements
        typed = statements.members(own.types, deep=self.deep) if own.types else NO_NODES
        return rising(typed, self.pairs(own.having).focus, statements.nodes(own.entities))

    @cached_property
    def relations(self) -> set[int]:
        """Those whose facts can break it."""
        own = self.constraint
        names = own.predicates + [RDF_TYPE, SUBCLASS] * bool(own.types or own.classes)
        return {*map(self.statements.relation, names)} - {-1}

    def pairs(self, steps: Steps) -> Pairs:
        return self.statements.pairs(steps, individual=self._individual)

    def walk(self, facts: np.ndarray, steps: Steps) -> Walked:
        return self.statements.walk(facts, steps, individual=self._individual)

    def targeted(self, facts: np.ndarray, steps: Steps) -> Walked:
        """As `walk`, where the focus is in the target, or the fact itself puts it there."""
        walked, having = self.walk(facts, steps), self.walk(facts, self.constraint.having)
        own = has(self.target, walked.focus)
        own |= Pairs(having.row, having.focus).holds(walked.row, walked.focus)
        return Walked(*(column[own] for column in walked))

    def breaks(self, facts: np.ndarray) -> np.ndarray:
        """Whether each fact is part of a violation, or would be if it alone were added."""
        broken = self.admits_failure(facts)
        broken[self.broken_rows(facts)] = True
        return broken

    def broken_rows(self, facts: np.ndarray) -> np.ndarray:
        """The facts that break it by being a value."""
        return NO_NODES

    def admits_failure(self, facts: np.ndarray) -> np.ndarray:
        """Whether each fact brings a node into the target that fails there."""

        def newly_fails(nodes: np.ndarray) -> np.ndarray:
            return np.asarray(self.fails(nodes) & ~has(self.target, nodes))

        broken = self.makes_member(facts, self.constraint.types, newly_fails)
        if len((having := self.walk(facts, self.constraint.having)).row):
            broken[having.row[newly_fails(having.focus)]] = True
        return broken

    def makes_member(
        self, facts: np.ndarray, classes: tuple[str, ...], test: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """Whether each fact puts into one of the classes a node that meets the test."""
        statements, made = self.statements, np.zeros(len(facts), bool)
        if not classes:
            return made
        typing, subclassing = (statements.walk(facts, own) for own in (TYPING, SUBCLASSING))
        if not (len(typing.row) or len(subclassing.row)):
            return made
        below = statements.subclasses(classes)
        own = has(below, typing.value)
        made[typing.row[own][test(typing.focus[own])]] = True
        if (own := has(below, subclassing.value)).any():
            if (key := (classes, test.__name__)) not in self._holding:
                nodes = np.arange(statements.first_literal)
                self._holding[key] = statements.classes_of(nodes[test(nodes)], deep=self.deep)
            made[subclassing.row[own & has(self._holding[key], subclassing.focus)]] = True
        return made

    def rivals(self, facts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rows of `facts`, and beside each a fact that cannot hold together with it."""
        return NO_NODES, np.empty((0, 3), np.int64)

    def keeps(self, facts: np.ndarray) -> np.ndarray:
        """Of facts that each could be added, which can be together. Earlier ones are preferred."""
        kept = np.ones(len(facts), bool)
        places = {tuple(fact): row for row, fact in reversed([*enumerate(facts.tolist())])}
        rows, rivals = self.rivals(facts)
        for row, rival in sorted(zip(rows.tolist(), map(tuple, rivals.tolist()), strict=True)):
            if (other := places.get(rival, row)) < row and kept[other]:
                kept[row] = False
        return kept


def without_values(nodes: np.ndarray) -> np.ndarray:
    return np.column_stack([nodes, np.full(len(nodes), NO_VALUE)])


def chosen(pairs: Pairs, which: np.ndarray) -> np.ndarray:
    return np.column_stack([pairs.focus[which], pairs.value[which]])
