"""All of a graph's constraints: the user's own, and those that are found beside them."""

from typing import Any, NamedTuple

import numpy as np

from kenner.curation.constraints import cardinalities, dates, dependencies, structure, types
from kenner.curation.constraints.survey import Survey
from kenner.graph import constraint as kinds
from kenner.graph.checking.checker import Checker
from kenner.graph.constraint import Constraint
from kenner.graph.graph import Graph


class SingleValued(NamedTuple):
    directed: np.ndarray  # the directed relations that give an entity one answer
    attributes: list[str]


def checker_of(graph: Graph, *, redundant: bool = False) -> Checker:
    """`redundant` keeps the dependencies between columns that follow from others."""
    survey, given = Survey(graph), graph.checker
    found = [
        *cardinalities.single_values(survey),
        *cardinalities.required(survey),
        *types.domains_and_ranges(survey),
        *types.disjoint_types(survey),
        *structure.twins(survey),
        *structure.hierarchies(survey),
        *dates.date_orders(survey),
        *dates.event_orders(survey),
        *dependencies.dependencies(survey, redundant=redundant),
    ]
    stated = {*map(_topic, given.constraints)}
    new = [check for check in found if _topic(check.constraint) not in stated]
    return Checker(survey.statements, given.checks + new, given.unchecked)


def single_valued(graph: Graph) -> SingleValued:
    survey = Survey(graph)
    found = [check.constraint for check in cardinalities.single_values(survey)]
    steps = {
        step
        for own in found + graph.checker.constraints
        if own.kind == kinds.MAX_COUNT and own.count == 1
        for step in own.path
    }
    directed = np.array(sorted(map(survey.directed, steps)), int)
    attributes = {step.predicate for step in steps if not step.inverse} & {*survey.attributes}
    return SingleValued(directed[directed >= 0], sorted(attributes))


def _topic(own: Constraint) -> tuple[Any, ...]:
    """What a constraint is about. Where the user has spoken on that, nothing more is found."""
    ends = own.path[:1] + own.other[:1]
    match own.kind:
        case kinds.DOMAIN | kinds.RANGE if own.path:
            return kinds.DOMAIN, own.path[0].reversed
        case kinds.DOMAIN | kinds.RANGE:
            return kinds.DOMAIN, *own.having[:1]
        case kinds.DISJOINT | kinds.EXCLUDED:
            return kinds.DISJOINT, frozenset(own.types + own.classes)
        case kinds.IMPLIES if own.path[0].inverse == own.other[0].inverse:
            return own.kind, ends
        case kinds.SYMMETRIC | kinds.INVERSE | kinds.IMPLIES:
            return kinds.INVERSE, frozenset(own.predicates)
    return own.kind, ends, own.via
