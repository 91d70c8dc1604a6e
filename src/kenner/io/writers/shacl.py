"""Constraints as SHACL shapes. Each violation of one gives one result."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pyoxigraph import Literal, RdfFormat, parse, serialize

from kenner.graph import constraint as kinds
from kenner.graph.constraint import Constraint, Steps
from kenner.graph.spelling import OWN_BASE, OWN_RESULT, expanded_name
from kenner.io.shacl_queries import RECORD, query_of, query_of_classes
from kenner.io.writers.rdf import named

_PREFIXES = {
    "sh": "http://www.w3.org/ns/shacl#",
    **{prefix: expanded_name(f"{prefix}:") for prefix in ("rdf", "rdfs", "owl")},
}
_EMPTY_TYPES = "owl:Thing owl:NamedIndividual owl:Class rdfs:Class rdfs:Resource"


class Shape(NamedTuple):
    constraint: Constraint
    text: str
    of_classes: bool = False  # it tests an ontology's classes, and not their members


def write_shacl(shapes: Sequence[Shape], draft: Path, extension: str) -> None:
    """Turtle is written by hand, to be read and edited."""
    parts = ["".join(f"@prefix {prefix}: <{iri}> .\n" for prefix, iri in _PREFIXES.items())]
    for number, (constraint, text, of_classes) in enumerate(shapes, 1):
        own = constraint.renamed(_iri, _iri)
        lines = [
            f"<{OWN_RESULT}shape:{number}> a sh:{'Node' if of_classes else _kind(own)}Shape",
            f"sh:message {Literal(text)}",
            *(_of_classes(own) if of_classes else _statements(own)),
        ]
        parts.append(" ;\n    ".join(lines) + " .\n")
    turtle = "\n".join(parts).encode()
    if extension == ".ttl":
        draft.write_bytes(turtle)
    else:
        triples = (quad.triple for quad in parse(turtle, RdfFormat.TURTLE))
        serialize(triples, draft, RdfFormat.from_extension(extension[1:]), prefixes=_PREFIXES)


def _iri(name: str) -> str:
    return named(name, OWN_BASE).value


def _kind(own: Constraint) -> str:
    has_path = own.path or own.kind == kinds.CLOSED
    return "Property" if has_path and query_of(own) is None else "Node"


def _of_classes(own: Constraint) -> Iterator[str]:
    yield "sh:targetSubjectsOf rdfs:subClassOf, owl:equivalentClass, owl:intersectionOf"
    yield from (f"sh:targetNode <{name}>" for name in own.types + own.apart)
    yield f"sh:sparql [ sh:select {Literal(query_of_classes(own))} ]"


def _statements(own: Constraint) -> Iterator[str]:
    yield from (f"sh:targetClass <{name}>" for name in own.types)
    yield from (
        f"sh:target{'Objects' if back else 'Subjects'}Of <{name}>" for name, back in own.having
    )
    yield from (f"sh:targetNode <{name}>" for name in own.entities)
    if (query := query_of(own)) is not None:
        record = json.dumps(replace(own, types=(), having=(), entities=()).to_data())
        yield f"sh:sparql [ sh:select {Literal(query)}"
        yield f"    <{RECORD}> {Literal(record)} ]"
        return
    if own.kind == kinds.ACYCLIC:
        yield f"sh:path [ sh:oneOrMorePath {_path(kinds.reversed_steps(own.path))} ]"
    elif own.path:
        yield f"sh:path {_path(own.path)}"
    yield _test(own)


def _test(own: Constraint) -> str:
    match own.kind:
        case kinds.MAX_COUNT | kinds.CLOSED:
            return f"sh:maxCount {own.count}"
        case kinds.REQUIRED:
            return f"sh:hasValue <{own.values[0]}>" if own.values else f"sh:minCount {own.count}"
        case kinds.DOMAIN | kinds.RANGE if own.open_world:
            return _open_class(own)
        case kinds.DOMAIN | kinds.RANGE:
            return _any_class(own.classes)
        case kinds.AMONG:
            return f"sh:in {_list(own.values)}"
        case kinds.EXCLUDED:
            return f"sh:not [ {_any_class(own.classes)} ]"
        case kinds.DISJOINT:
            return f"sh:xone {_classes(own.types)}"
        case kinds.ACYCLIC:
            return f"sh:disjoint {_path(own.path)}"
        case kinds.EXCLUSIVE:
            return f"sh:disjoint {_path(own.other)}"
        case kinds.DATE_ORDER:
            return f"sh:lessThan{'OrEquals' * (not own.strict)} {_path(own.other)}"
    return f"sh:equals {_path(own.other)}"


def _open_class(own: Constraint) -> str:
    tests = [f"[ sh:not [ {_any_class(own.apart)} ] ]"] if own.apart else []
    if own.tolerated:
        tolerated = (
            f"sh:qualifiedValueShape [ sh:in {_list(own.tolerated)} ] ; sh:qualifiedMinCount 1"
        )
        untyped = f"sh:in ( {_EMPTY_TYPES} )"
        tests.append(
            f"[ sh:or ( [ {_any_class(own.classes)} ] [ sh:path rdf:type ; {tolerated} ] "
            f"[ sh:path rdf:type ; {untyped} ] ) ]"
        )
    return f"sh:and ( {' '.join(tests) or '[ a sh:NodeShape ]'} )"


def _any_class(names: Sequence[str]) -> str:
    return f"sh:class <{names[0]}>" if len(names) == 1 else f"sh:or {_classes(names)}"


def _classes(names: Sequence[str]) -> str:
    return f"( {' '.join(f'[ sh:class <{name}> ]' for name in names)} )"


def _list(names: Sequence[str]) -> str:
    return f"( {' '.join(f'<{name}>' for name in names)} )"


def _path(steps: Steps) -> str:
    parts = [f"[ sh:inversePath <{name}> ]" if back else f"<{name}>" for name, back in steps]
    return parts[0] if len(parts) == 1 else f"[ sh:alternativePath ( {' '.join(parts)} ) ]"
