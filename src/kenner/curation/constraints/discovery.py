"""All of a graph's constraints: the user's own, and those that are found beside them."""

from typing import Any

from kenner.curation.constraints import cardinalities, dates, dependencies, structure, types
from kenner.curation.constraints.survey import Survey
from kenner.graph import constraint as kinds
from kenner.graph.checking.checker import Checker
from kenner.graph.constraint import Constraint
from kenner.graph.graph import Graph


def checker_of(graph: Graph) -> Checker:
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
        *dependencies.dependencies(survey),
    ]
    stated = {*map(_topic, given.constraints)}
    new = [check for check in found if _topic(check.constraint) not in stated]
    return Checker(survey.statements, given.checks + new, given.unchecked)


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
