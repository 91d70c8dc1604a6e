"""A form as a complex query, which the model can answer where facts are missing."""

import re
from functools import reduce
from itertools import count
from operator import and_, or_

import numpy as np

from kenner.graph.spelling import RDF_TYPE
from kenner.language.asking.execution import Execution
from kenner.language.asking.forms import (
    Anything,
    Either,
    Form,
    Measured,
    Named,
    Not,
    Step,
    Typed,
    origin,
    parts_of,
    within,
)
from kenner.language.asking.schema import Schema
from kenner.query import Variable, differ, edge, tree, values

ANSWER = Variable("answer")
_UNWRITABLE = re.compile(r"^[ =?$]|[<>]|\\[uU]")
_MOST_LISTED = 2000  # entities that stand in for a condition


class _InexpressibleError(Exception):
    pass


def is_relational(form: Form, schema: Schema) -> bool:
    """Whether it needs neither attributes nor measures, which no query has."""
    return not any(
        isinstance(part, Measured)
        or (isinstance(part, Step) and schema.nodes.is_attribute(part.directed))
        for part in within(form)
    )


def pattern_of(
    form: Form, schema: Schema, execution: Execution | None = None
) -> tree.Pattern | None:
    """Of `ANSWER`. With an `execution`, stored members stand in for what no query can say."""
    try:
        return _Writer(schema, execution).pattern(form, ANSWER)
    except _InexpressibleError:
        return None


def sparql_of(form: Form, schema: Schema) -> str | None:
    """For `kenner query`, if that can say it. It is shown, and never run."""
    try:
        return f"SELECT ?answer {{ {_text(_Writer(schema, None).pattern(form, ANSWER))} }}"
    except _InexpressibleError:
        return None


class _Writer:
    def __init__(self, schema: Schema, execution: Execution | None) -> None:
        self._schema, self._execution, self._numbers = schema, execution, count(1)
        self._graph = schema.nodes.graph

    def pattern(self, form: Form, own: Variable) -> tree.Pattern:
        parts = parts_of(form)
        if any(isinstance(part, Measured) and part.test.best for part in parts):
            return self._listed(form, own)
        said = [self._part(part, own) for part in parts if not isinstance(part, Not)]
        if not said:
            return self._listed(form, own)
        found = reduce(and_, said)
        for part in parts:
            if isinstance(part, Not):
                is_relation = is_relational(part.form, self._schema)
                found = (
                    found.unless(self.pattern(part.form, own))
                    if is_relation
                    else found & self._listed(part, own)
                )
        return found

    def _part(self, form: Form, own: Variable) -> tree.Pattern:
        match form:
            case Named(nodes):
                return values(own, self._graph.entities.ids.gather(list(nodes)))
            case Typed(types) if not self._execution:
                ids = self._schema.nodes.type_names["id"].gather(list(types))
                return reduce(or_, (edge(own, RDF_TYPE, name) for name in ids))
            case Either(parts):
                return reduce(or_, (self.pattern(part, own) for part in parts))
            case Step(directed) if not self._schema.nodes.is_attribute(directed):
                return self._step(form, own)
        return self._listed(form, own)

    def _step(self, step: Step, own: Variable) -> tree.Pattern:
        ids, source = self._graph.entities.ids, step.source
        before, near = None, Variable(f"x{next(self._numbers)}")
        if not isinstance(source, Anything | Named):
            before = self.pattern(source, near)
        starts = [ids[node] for node in source.nodes] if isinstance(source, Named) else [near]
        relation = self._graph.relations.ids[step.directed // 2]
        ways = (0, 1) if self._schema.is_lopsided[step.directed // 2] else (step.directed & 1,)
        edges = (
            edge(own, relation, start) if way else edge(start, relation, own)
            for start in starts
            for way in ways
        )
        found = reduce(or_, edges) if before is None else before & reduce(or_, edges)
        for node in start.nodes if (start := origin(step)) else ():
            found = differ(found, own, ids[node]) if node < len(ids) else found
        return found

    def _listed(self, form: Form, own: Variable) -> tree.Pattern:
        members = np.flatnonzero(self._execution.members(form)) if self._execution else None
        if (
            members is None
            or not 0 < len(members) <= _MOST_LISTED
            or members[-1] >= len(self._graph.entities)
        ):
            raise _InexpressibleError
        return values(own, self._graph.entities.ids.gather(members))


def _text(pattern: tree.Pattern) -> str:
    match pattern:
        case tree.Edge(head, relation, tail):
            return (
                f"{_term(head)} {'a' if relation == RDF_TYPE else _term(relation)} {_term(tail)} ."
            )
        case tree.Values((variable,), rows):
            return f"VALUES {_term(variable)} {{ {' '.join(_term(row[0]) for row in rows)} }}"
        case tree.Differ(inner, left, right):
            return f"{_text(inner)} FILTER({_term(left)} != {_term(right)})"
        case tree.Both(left, right):
            return f"{_text(left)} {_text(right)}"
        case tree.Either(left, right):
            return f"{{ {_text(left)} }} UNION {{ {_text(right)} }}"
        case tree.Unless(left, right):
            return f"{_text(left)} FILTER NOT EXISTS {{ {_text(right)} }}"
    raise _InexpressibleError


def _term(term: tree.Term) -> str:
    if isinstance(term, Variable):
        return f"?{term.name}"
    if _UNWRITABLE.search(term) or not term.isprintable():
        raise _InexpressibleError
    return f"<{term}>"
