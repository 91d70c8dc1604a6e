"""Constraints on what an entity, or each of its values, is."""

from collections.abc import Sequence

import numpy as np

from kenner.graph.checking.check import SUBCLASSING, TYPING, Check, chosen, without_values
from kenner.graph.checking.statements import NO_NODES, has, rising
from kenner.graph.spelling import expanded_name
from kenner.support.caching import cached_property

# Being of these says nothing about what something is.
EMPTY_TYPES = tuple(
    map(
        expanded_name,
        ("owl:Thing", "owl:NamedIndividual", "owl:Class", "rdfs:Class", "rdfs:Resource"),
    )
)


class _OfValues(Check):
    """A test of each value of the path, or of the entity itself if there is no path."""

    OF_INDIVIDUALS = False

    def is_wrong(self, nodes: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    @property
    def barred_classes(self) -> tuple[str, ...]:
        return ()

    @cached_property
    def faults(self) -> np.ndarray:
        pairs = self.pairs(self.constraint.path)
        return chosen(pairs, self.is_wrong(pairs.value))

    def fails(self, nodes: np.ndarray) -> np.ndarray:
        return super().fails(nodes) if self.constraint.path else self.is_wrong(nodes)

    @cached_property
    def violations(self) -> np.ndarray:
        if self.constraint.path:
            return np.asarray(self.faults[has(self.target, self.faults[:, 0])])
        return without_values(self.target[self.is_wrong(self.target)])

    @property
    def cases(self) -> int:
        return super().cases if self.constraint.path else len(self.target)

    @cached_property
    def relations(self) -> set[int]:
        typing = (self.statements.relation(steps[0].predicate) for steps in (TYPING, SUBCLASSING))
        return {*map(self.statements.relation, self.constraint.predicates), *typing} - {-1}

    @cached_property
    def _tested(self) -> np.ndarray:
        if not self.constraint.path:
            return self.target
        pairs = self.pairs(self.constraint.path)
        return rising(pairs.value[has(self.target, pairs.focus)])

    def broken_rows(self, facts: np.ndarray) -> np.ndarray:
        if self.constraint.path:
            rows, _, nodes = self.targeted(facts, self.constraint.path)
        else:
            rows, nodes, _ = self.walk(facts, self.constraint.having)
        retyped = self.makes_member(facts, self.barred_classes, lambda own: has(self._tested, own))
        return np.append(rows[self.is_wrong(nodes)], np.flatnonzero(retyped))


class OfClass(_OfValues):
    @property
    def barred_classes(self) -> tuple[str, ...]:
        return self.constraint.apart

    def is_wrong(self, nodes: np.ndarray) -> np.ndarray:
        own, statements = self.constraint, self.statements
        is_member = has(statements.members(own.classes, deep=self.deep), nodes)
        if not own.open_world:
            return ~is_member
        is_apart = has(statements.members(own.apart, deep=True), nodes)
        return np.asarray(is_apart | ~is_member & has(self._otherwise_typed, nodes))

    @cached_property
    def _otherwise_typed(self) -> np.ndarray:
        """Those that have a type, but no tolerated one."""
        statements, typing = self.statements, self.statements.typing
        if not self.constraint.tolerated:
            return NO_NODES
        passing = typing.focus[has(statements.nodes(self.constraint.tolerated), typing.value)]
        typed = rising(typing.focus[~has(statements.nodes(EMPTY_TYPES), typing.value)])
        return np.asarray(typed[~has(passing, typed)])

    def admits_failure(self, facts: np.ndarray) -> np.ndarray:
        """Unless the same fact gives it the class."""
        broken = super().admits_failure(facts)
        if broken.any() and not self.constraint.path:
            broken &= ~self.makes_member(facts, self.constraint.classes, _everything)
        return broken


class Among(_OfValues):
    def is_wrong(self, nodes: np.ndarray) -> np.ndarray:
        return ~has(self.statements.nodes(self.constraint.values), nodes)


class Excluded(_OfValues):
    @property
    def barred_classes(self) -> tuple[str, ...]:
        return self.constraint.classes

    def is_wrong(self, nodes: np.ndarray) -> np.ndarray:
        return has(self.statements.members(self.constraint.classes, deep=self.deep), nodes)

    def rivals(self, facts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.constraint.path:
            return super().rivals(facts)
        return _rival_types(self, facts, [self.constraint.types, self.constraint.classes])


class Disjoint(Check):
    """An ontology has thousands, so `Disjointness` asks them all at once what breaks them."""

    OF_INDIVIDUALS = False

    @cached_property
    def members(self) -> list[np.ndarray]:
        return [self.statements.members((name,), deep=self.deep) for name in self.constraint.types]

    @cached_property
    def _all(self) -> np.ndarray:
        """Each node once for each of the types that it has."""
        return np.sort(np.concatenate(self.members))

    @cached_property
    def faults(self) -> np.ndarray:
        return without_values(rising(self._all[1:][np.diff(self._all) == 0]))

    @property
    def cases(self) -> int:
        return len(self.target)

    def types_of(self, node: int) -> list[str]:
        pairs = zip(self.constraint.types, self.members, strict=True)
        return [name for name, members in pairs if has(members, np.array([node]))[0]]

    def rivals(self, facts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return _rival_types(self, facts, [(name,) for name in self.constraint.types])

    def keeps(self, facts: np.ndarray) -> np.ndarray:
        kept, sides = np.ones(len(facts), bool), [(name,) for name in self.constraint.types]
        rows, focus, side = _sides(self, facts, sides).T
        first: dict[int, int] = {}
        for row, node, own in sorted(zip(rows, focus, side, strict=True)):
            kept[row] &= first.setdefault(node, own) == own
        return kept


def _everything(nodes: np.ndarray) -> np.ndarray:
    return np.ones(len(nodes), bool)


def _sides(check: Check, facts: np.ndarray, sides: Sequence[tuple[str, ...]]) -> np.ndarray:
    """(n, 3): the row and head of each fact that gives a type of one of the sides, and which."""
    statements = check.statements
    rows, focus, value = statements.walk(facts, TYPING + SUBCLASSING * check.deep)
    parts = [np.empty((0, 3), int)]
    for number, side in enumerate(sides if len(rows) else []):
        own = has(statements.subclasses(side), value)
        parts.append(np.column_stack([rows, focus, np.full(len(rows), number)])[own])
    return np.vstack(parts)


def _rival_types(
    check: Check, facts: np.ndarray, sides: Sequence[tuple[str, ...]]
) -> tuple[np.ndarray, np.ndarray]:
    """For a fact that gives a type of one side, the same fact with each type of the others."""
    given, n_entities = _sides(check, facts, sides), len(check.statements.graph.entities)
    rows, rivals = [NO_NODES], [np.empty((0, 3), int)]
    for number, side in enumerate(sides if len(given) else []):
        classes, own = check.statements.subclasses(side), given[given[:, 2] != number, 0]
        classes = classes[classes < n_entities]
        rows.append(np.repeat(own, len(classes)))
        rivals.append(np.column_stack([facts[rows[-1], :2], np.tile(classes, len(own))]))
    return np.concatenate(rows), np.vstack(rivals)
