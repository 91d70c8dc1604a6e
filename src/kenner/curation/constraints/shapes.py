"""Which constraints can be written as shapes that give the same violations."""

from dataclasses import replace

from kenner.graph import constraint as kinds
from kenner.graph.checking.check import Check
from kenner.graph.checking.checker import Checker
from kenner.graph.checking.statements import SUBCLASS, has
from kenner.graph.checking.values import DateOrder
from kenner.graph.checking.wording import Wording
from kenner.graph.constraint import Constraint
from kenner.graph.spelling import RDF_TYPE

# If these hold with the facts that OWL's restrictions add, they hold without.
_ONLY_FORBID = kinds.ACYCLIC, kinds.DISJOINT, kinds.EXCLUSIVE, kinds.IRREFLEXIVE


def shapes_of(checker: Checker) -> tuple[list[tuple[Constraint, str]], list[str]]:
    """The constraints to write, each with its sentence; and the sentences of those left out."""
    wording, shapes, left_out = Wording(checker.statements), [], []
    for check in checker.checks:
        own = check.constraint
        if type(check) is Check or (own.kind == kinds.CLOSED and not own.path):
            continue  # nothing can break it
        if _is_faithful(check):
            is_compared = isinstance(check, DateOrder) and _compares_as_text(check)
            shapes.append(
                (replace(own, source=kinds.FOUND) if is_compared else own, wording.sentence(own))
            )
        else:
            left_out.append(wording.sentence(own))
    return shapes, left_out


def _compares_as_text(check: DateOrder) -> bool:
    return bool(check.constraint.via) or check.constraint.source == kinds.FOUND


def _is_faithful(check: Check) -> bool:
    """Whether the source's RDF says of its predicates just what the graph does."""
    own, statements = check.constraint, check.statements
    if any(name.startswith("_:") for name in own.terms):
        return False
    if not len(check.violations) and (own.open_world or own.kind in _ONLY_FORBID):
        return True
    used = own.predicates + [RDF_TYPE, SUBCLASS] * bool(own.types or own.classes)
    if {*used} & {*statements.graph.rewritten}:
        return False
    if check.deep:  # SHACL does not take a subclass for a member
        classes = statements.below(statements.nodes(own.types + own.classes + own.apart))
        return not has(classes, check.violations[check.violations >= 0]).any()
    if isinstance(check, DateOrder) and _compares_as_text(check) and "://" in own.path[0].predicate:
        return check.rows["is_late"].equals(check.rows["as_text"])
    return True
