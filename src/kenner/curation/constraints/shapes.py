"""Which constraints SHACL may judge differently in the user's own RDF than kenner does."""

from dataclasses import replace

import numpy as np

from kenner.graph import constraint as kinds
from kenner.graph.checking.check import Check
from kenner.graph.checking.checker import Checker
from kenner.graph.checking.statements import SUBCLASS, has
from kenner.graph.checking.values import DateOrder
from kenner.graph.checking.wording import Wording
from kenner.graph.spelling import RDF_TYPE
from kenner.io.writers.shacl import Shape

# If these hold with the facts that OWL's restrictions add, they hold without.
_ONLY_FORBID = kinds.ACYCLIC, kinds.DISJOINT, kinds.EXCLUSIVE, kinds.IRREFLEXIVE


def without_artefacts(checker: Checker) -> Checker:
    """Without what was found to hold always, but perhaps only because of how RDF was read."""
    checks = [
        check
        for check in checker.checks
        if check.constraint.source != kinds.FOUND or len(check.violations) or _is_faithful(check)
    ]
    return Checker(checker.statements, checks, checker.unchecked)


def shapes_of(checker: Checker) -> tuple[list[Shape], list[str]]:
    """The shapes to write; and the sentences of those that may differ in the source's own RDF."""
    wording, shapes, doubtful = Wording(checker.statements), [], []
    for check in checker.checks:
        own = check.constraint
        if type(check) is Check or (own.kind == kinds.CLOSED and not own.path):
            continue  # nothing can break it
        text = wording.sentence(own)
        shapes.append(Shape(replace(own, source=kinds.FOUND) if own.via else own, text))
        if _by_classes(check).any():
            shapes.append(Shape(own, text, of_classes=True))
        if not _is_faithful(check):
            doubtful.append(text)
    return shapes, doubtful


def _by_classes(check: Check) -> np.ndarray:
    """Which violations have a class at fault. An axiom takes a subclass for a member."""
    own, statements = check.constraint, check.statements
    if not check.deep:
        return np.zeros(len(check.violations), bool)
    barred = own.types if own.kind == kinds.DISJOINT else own.apart + own.classes
    return has(statements.subclasses(barred), check.violations[:, int(bool(own.path))])


def _is_faithful(check: Check) -> bool:
    """Whether the source's RDF says of its predicates just what the graph does."""
    own, statements = check.constraint, check.statements
    if _by_classes(check).all() and (own.open_world or own.kind in _ONLY_FORBID):
        return True
    used = own.predicates + [RDF_TYPE, SUBCLASS] * bool(own.types or own.classes)
    if {*used} & {*statements.graph.rewritten}:
        return False
    as_text = own.via or own.source == kinds.FOUND
    if isinstance(check, DateOrder) and as_text and "://" in own.path[0].predicate:
        return check.rows["is_late"].equals(check.rows["as_text"])
    return True
