"""Fitting the user's constraints to a graph: its names, and what OWL's axioms say together."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import permutations
from urllib.parse import unquote

import numpy as np

from kenner.graph import constraint as kinds
from kenner.graph.checking.classes import EMPTY_TYPES
from kenner.graph.checking.statements import NO_NODES, Statements, has, rising
from kenner.graph.checking.wording import last_part
from kenner.graph.constraint import Constraint, Step, Steps, reversed_steps
from kenner.graph.spelling import OWN_BASE

_COMMON, _FEWEST = 0.1, 2  # of the entities in a relation's domain or range, for a type to pass


def fitted(constraints: Sequence[Constraint], statements: Statements) -> list[Constraint]:
    named = [*dict.fromkeys(_in_own_names(constraints, statements))]
    named = [_as_count(own, statements) if own.kind == kinds.CLOSED else own for own in named]
    widen, apart = _widening(named), _disjoint_classes(named, statements)
    result = []
    for own in _with_acyclic(named):
        if own.open_world and own.kind not in (kinds.IMPLIES, kinds.TRANSITIVE):
            own = replace(
                own, having=widen(own.having), path=widen(own.path), other=widen(own.other)
            )
            if own.kind in (kinds.DOMAIN, kinds.RANGE):
                own = _with_other_types(own, statements, apart)
        result.append(own)
    return [*dict.fromkeys(result)]


def _spellings(name: str) -> list[str]:
    """An IRI may stand for a plain name: as kenner writes one, or by its last part."""
    if name.startswith(OWN_BASE):
        return [name, unquote(name.removeprefix(OWN_BASE))]
    return [name, unquote(last_part(name))] if "://" in name else [name]


def _in_own_names(constraints: Sequence[Constraint], statements: Statements) -> list[Constraint]:
    def chooser(is_known: Callable[[str], bool]) -> Callable[[str], str]:
        return cache(lambda name: next(filter(is_known, _spellings(name)), name))

    statements.look_up(one for own in constraints for term in own.terms for one in _spellings(term))
    predicate, term = chooser(statements.knows), chooser(lambda n: len(statements.nodes([n])) > 0)
    return [own.renamed(predicate, term) for own in constraints]


def _as_count(closed: Constraint, statements: Statements) -> Constraint:
    """A closed shape allows no value of any other predicate."""
    allowed = {step.predicate for step in closed.path}
    numbers = {*map(statements.relation, allowed)}
    others = [name for i, name in enumerate(statements.graph.relations.ids) if i not in numbers]
    others += [name for name in statements.attributes if name not in allowed]
    return replace(closed, path=tuple(map(Step, others)), other=closed.path, count=0)


def _widening(constraints: Sequence[Constraint]) -> Callable[[Steps], Steps]:
    """What adds to some steps all those that imply one of them."""
    narrower: dict[Step, list[Step]] = defaultdict(list)
    for own in constraints:
        if own.kind == kinds.IMPLIES:
            narrower[own.other[0]].append(own.path[0])
            narrower[own.other[0].reversed].append(own.path[0].reversed)

    def widen(steps: Steps) -> Steps:
        found = list(steps)
        for step in found:  # which grows meanwhile
            found += [own for own in dict.fromkeys(narrower[step]) if own not in found]
        return tuple(found)

    return widen


def _with_acyclic(constraints: list[Constraint]) -> list[Constraint]:
    """A transitive relation that cannot lead back in one hop, or in two, cannot in any."""
    transitive = {own.path for own in constraints if own.kind == kinds.TRANSITIVE}

    def never_returns(own: Constraint) -> bool:
        is_asymmetric = own.kind == kinds.EXCLUSIVE and own.other == reversed_steps(own.path)
        return own.path in transitive and (own.kind == kinds.IRREFLEXIVE or is_asymmetric)

    return [
        replace(own, kind=kinds.ACYCLIC, other=()) if never_returns(own) else own
        for own in constraints
    ]


def _disjoint_classes(
    constraints: Sequence[Constraint], statements: Statements
) -> Callable[[str], np.ndarray]:
    """What gives all the classes that the axioms keep apart from one."""
    groups: dict[int, list[np.ndarray]] = defaultdict(list)
    for own in constraints:
        if own.kind == kinds.DISJOINT:
            for node in (nodes := statements.nodes(own.types)).tolist():
                groups[node].append(nodes[nodes != node])
        elif own.kind == kinds.EXCLUDED and not own.path:
            for one, other in permutations(map(statements.nodes, (own.types, own.classes))):
                for node in one.tolist():
                    groups[node].append(other)

    @cache
    def apart(name: str) -> np.ndarray:
        above = statements.above(statements.nodes([name])).tolist()
        return statements.below(rising(*(nodes for node in above for nodes in groups[node])))

    return apart


def _with_other_types(
    own: Constraint, statements: Statements, apart: Callable[[str], np.ndarray]
) -> Constraint:
    """In OWL an entity of another type may yet be of the class, if nothing keeps the two apart.

    A type passes if it is above the class, shares a member with it, or is common in its place.
    """
    present = [name for name in own.classes if len(statements.nodes([name]))] or own.classes
    barred = apart(present[0])
    for name in present[1:]:
        barred = barred[has(apart(name), barred)]
    typing, tolerated = statements.typing, NO_NODES
    if len(members := statements.members(own.classes)):
        ends = statements.pairs(own.path).value if own.path else statements.pairs(own.having).focus
        tested = rising(ends)
        types, counts = np.unique(typing.value[has(tested, typing.focus)], return_counts=True)
        common = types[counts >= max(_COMMON * len(tested), _FEWEST)]
        tolerated = rising(
            statements.classes_of(members), statements.nodes(own.classes + own.tolerated), common
        )
        tolerated = tolerated[~has(statements.nodes(EMPTY_TYPES), tolerated)]
    names = statements.names
    return replace(
        own, tolerated=tuple(names(tolerated)), apart=tuple(names(statements.topmost(barred)))
    )
