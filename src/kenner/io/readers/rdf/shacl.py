"""The user's SHACL shapes as constraints. What is not enforced is named."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from kenner.graph import constraint as kinds
from kenner.graph.constraint import Constraint, Step, Steps
from kenner.io.readers.content import read_bytes, to_utf8
from kenner.io.readers.formats import format_of
from kenner.io.readers.options import DETECT
from kenner.io.readers.rdf.axioms import read_axioms
from kenner.io.readers.rdf.descriptions import Descriptions
from kenner.io.readers.rdf.owl import TYPE
from kenner.io.readers.rdf.statements import OWL, RDFS, SYNTAXES, statement_table, statements
from kenner.io.readers.sniffing import format_in
from kenner.io.shacl_queries import RECORD, query_of
from kenner.support.errors import InputError

SH = "http://www.w3.org/ns/shacl#"
_TARGETS = "targetClass", "targetSubjectsOf", "targetObjectsOf", "targetNode"
# These say nothing of what is valid, or are read with another.
_PASSIVE = [
    "path",
    "name",
    "description",
    "order",
    "group",
    "message",
    "defaultValue",
    "severity",
    "deactivated",
    "ignoredProperties",
    "prefixes",
    "declare",
]
_DEEPEST, _MOST_VISITS = 8, 200_000


def read_shapes(path: Path) -> list[Constraint]:
    """The shapes and the axioms in one RDF file."""
    data, _ = to_utf8(read_bytes(path), str(path))
    form = format_of(path)
    if form in (None, "rdfxml", "xml", "json", "txt") and data.strip():
        form = format_in(path, data, DETECT, of_facts=True)
    if form not in SYNTAXES:
        raise InputError(f"{path} is not RDF. Give shapes or axioms in a file such as shapes.ttl.")
    table = statement_table(statements(data, str(path), form))
    if not (found := _Shapes(table).all() + read_axioms(table, kinds.SHAPES)):
        raise InputError(f"{path} holds no SHACL shape with a target, and no OWL axiom.")
    return found


class _Shapes:
    def __init__(self, table: pl.DataFrame) -> None:
        is_shacl = table["relation"].str.starts_with(SH).any()
        self._said = Descriptions(table if is_shacl else table.clear())
        self._aside: Counter[str] = Counter()
        self._visits = 0

    def all(self) -> list[Constraint]:
        said = self._said
        found: list[Constraint] = []
        words = [*_TARGETS, "target", "property"]
        typed = [node for node, type_ in said.pairs(TYPE) if type_.startswith(SH)]
        for shape in dict.fromkeys([node for w in words for node, _ in said.pairs(SH + w)] + typed):
            types, subjects, objects, nodes = (said.values(shape, SH + word) for word in _TARGETS)
            if {RDFS + "Class", OWL + "Class"} & {*said.values(shape, TYPE)}:
                types = [*types, shape]
            having = (*map(Step, subjects), *(Step(name, True) for name in objects))
            if types or having or nodes:
                target = Constraint("", tuple(types), having, tuple(nodes))
                found += self._constraints(shape, target, 0)
            elif said.values(shape, SH + "target"):
                self._aside["sh:target"] += 1
        found += [
            Constraint(kinds.UNENFORCED, note=name, count=n)
            for name, n in sorted(self._aside.items())
        ]
        return [*dict.fromkeys(replace(own, source=kinds.SHAPES) for own in found)]

    def _constraints(self, shape: str, outer: Constraint, depth: int) -> Iterator[Constraint]:
        """`outer` has the target, and the path of the shape that this one is part of."""
        said = self._said
        self._visits += 1
        if said.one(shape, SH + "deactivated") in ("true", "1"):
            return
        if depth > _DEEPEST or self._visits > _MOST_VISITS:
            self._aside["shapes that refer to themselves"] += 1
            return
        if said.one(shape, SH + "severity") not in (None, SH + "Violation"):
            self._aside["shapes that only warn"] += 1
            return
        if (path := said.one(shape, SH + "path")) is not None:
            if not outer.path and (acyclic := self._acyclic(shape, path, outer)):
                yield acyclic
                return
            if outer.path or not (steps := self._steps(path)):
                self._aside[
                    "sh:property within a property" if outer.path else "paths of several hops"
                ] += 1
                return
            outer = replace(outer, path=steps)
        for predicate, values in said.of(shape).items():
            word = predicate.removeprefix(SH)
            for value in values if word != predicate and word not in (*_PASSIVE, *_TARGETS) else ():
                if word in ("property", "node", "and"):
                    for inner in said.items(value) if word == "and" else [value]:
                        yield from self._constraints(inner, outer, depth + 1)
                elif (word == "closed" and value not in ("true", "1")) or (word, value) == (
                    "minCount",
                    "0",
                ):
                    continue
                elif own := self._one(shape, word, value, outer, has_path=path is not None):
                    yield own
                else:
                    self._aside[f"sh:{word}"] += 1

    def _one(
        self, shape: str, word: str, value: str, own: Constraint, *, has_path: bool
    ) -> Constraint | None:
        said, other = self._said, (Step(value),)
        is_range = own.path or (own.having and all(step.inverse for step in own.having))
        of_class = kinds.RANGE if is_range else kinds.DOMAIN
        match word:
            case "class":
                return replace(own, kind=of_class, classes=(value,))
            case "or" if classes := self._classes(said.items(value)):
                return replace(own, kind=of_class, classes=classes)
            case "not" if classes := self._classes([value]):
                return replace(own, kind=kinds.EXCLUDED, classes=classes)
            case "xone" if own == Constraint("", own.types) and {*own.types} == {
                *self._classes(said.items(value))
            }:
                return replace(own, kind=kinds.DISJOINT)
            case "in" if all(name in said.terms for name in said.items(value)):
                return replace(own, kind=kinds.AMONG, values=tuple(said.items(value)))
            case "closed" if not own.path:
                paths = (
                    said.one(inner, SH + "path") for inner in said.values(shape, SH + "property")
                )
                names = [
                    *filter(None, paths),
                    *said.items(said.one(shape, SH + "ignoredProperties")),
                ]
                return replace(
                    own,
                    kind=kinds.CLOSED,
                    path=tuple(Step(n) for n in names if not n.startswith("_:")),
                )
            case "sparql":
                return self._recorded(value, own)
        match word if has_path else "":
            case "maxCount" | "minCount" if value.isdecimal():
                kind = kinds.MAX_COUNT if word == "maxCount" else kinds.REQUIRED
                return replace(own, kind=kind, count=min(int(value[:18]), 2**31))
            case "hasValue" if value in said.terms:
                return replace(own, kind=kinds.REQUIRED, values=(value,))
            case "disjoint":
                return replace(own, kind=kinds.EXCLUSIVE, other=other)
            case "equals":
                twins = kinds.mirrored(value, own.path[-1].predicate)
                is_same = replace(own, kind=twins.kind, other=other) == twins
                return twins if is_same else replace(own, kind=kinds.EQUAL, other=other)
            case "lessThan" | "lessThanOrEquals":
                return replace(own, kind=kinds.DATE_ORDER, other=other, strict=word == "lessThan")
        return None

    def _classes(self, shapes: list[str]) -> tuple[str, ...]:
        """Empty unless each shape asks for one class, and for nothing else."""
        asked = [
            {p: v for p, v in self._said.of(own).items() if p.startswith(SH)} for own in shapes
        ]
        is_plain = all([*own] == [SH + "class"] and len(own[SH + "class"]) == 1 for own in asked)
        return tuple(own[SH + "class"][0] for own in asked) if is_plain else ()

    def _steps(self, path: str) -> Steps:
        """Empty unless it is a predicate, an inverse, or a choice of those."""
        steps = []
        for node in self._said.items(self._said.one(path, SH + "alternativePath")) or [path]:
            inverted = self._said.one(node, SH + "inversePath") if node.startswith("_:") else None
            steps.append(Step(inverted or node, inverted is not None))
        return () if any(name.startswith("_:") for name, _ in steps) else tuple(steps)

    def _acyclic(self, shape: str, path: str, own: Constraint) -> Constraint | None:
        """No value of a predicate leads back by it."""
        said = self._said
        words = {name.removeprefix(SH) for name in said.of(shape) if name.startswith(SH)}
        name, repeated = said.one(shape, SH + "disjoint"), said.one(path, SH + "oneOrMorePath")
        if (
            name
            and repeated
            and words - {*_PASSIVE, *_TARGETS} == {"disjoint"}
            and self._steps(repeated) == (Step(name, True),)
        ):
            return replace(own, kind=kinds.ACYCLIC, path=(Step(name),))
        return None

    def _recorded(self, node: str, target: Constraint) -> Constraint | None:
        """A query that kenner wrote, if nobody has changed it."""
        try:
            own = Constraint.from_data(json.loads(self._said.one(node, RECORD) or ""))
            is_unchanged = query_of(own) == self._said.values(node, SH + "select")[0]
        except (ValueError, TypeError, IndexError, RecursionError):
            return None
        where = {name: getattr(target, name) for name in ("types", "having", "entities")}
        return replace(own, **where) if is_unchanged and not target.path else None
