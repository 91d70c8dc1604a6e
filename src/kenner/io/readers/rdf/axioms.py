"""OWL's and RDFS's axioms as constraints. What is not enforced is named."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import polars as pl

from kenner.graph import constraint as kinds
from kenner.graph.constraint import Constraint, Step, Steps
from kenner.io.readers.rdf.blank_nodes import is_blank
from kenner.io.readers.rdf.descriptions import Descriptions
from kenner.io.readers.rdf.owl import SUBCLASS, TYPE
from kenner.io.readers.rdf.statements import OWL, RDF, RDFS, XSD

_LIMITS = [
    OWL + word for word in ("allValuesFrom", "maxCardinality", "cardinality", "complementOf")
]
_TRAITS = [
    "Functional",
    "InverseFunctional",
    "Symmetric",
    "Asymmetric",
    "Irreflexive",
    "Transitive",
]
_TYPES = [OWL + f"{word}Property" for word in _TRAITS]
_TYPES += [OWL + "AllDisjointClasses", OWL + "AllDisjointProperties"]
_PREDICATES = [RDFS + word for word in ("domain", "range", "subPropertyOf")] + [
    OWL + word
    for word in [
        "disjointWith",
        "disjointUnionOf",
        "inverseOf",
        "equivalentProperty",
        "propertyDisjointWith",
    ]
]
_PARTS = [OWL + "members", OWL + "unionOf", RDF + "first", RDF + "rest"]
_UNENFORCED = """propertyChainAxiom hasKey oneOf hasSelf minCardinality minQualifiedCardinality
    maxQualifiedCardinality qualifiedCardinality ReflexiveProperty withRestrictions imports"""
_READ_AS_FACTS = "someValuesFrom hasValue intersectionOf NegativePropertyAssertion equivalentClass"
_ANYTHING = OWL + "Thing", RDFS + "Resource"
_LITERALS = XSD, RDFS + "Literal", RDF + "langString", RDF + "PlainLiteral", RDF + "XMLLiteral"


def read_axioms(table: pl.DataFrame, source: str) -> list[Constraint]:
    """From a table of statements. Those of an ontology that is read have become facts as well."""
    relation, head = pl.col("relation"), pl.col("head")
    words = _UNENFORCED.split() + _READ_AS_FACTS.split() * (source == kinds.SHAPES)
    term = pl.when(relation == TYPE).then("tail").otherwise(relation).alias("term")
    terms = table.select(term).filter(pl.col("term").is_in([OWL + word for word in words]))
    aside = Counter("owl:" + name.removeprefix(OWL) for name in terms["term"])
    stating = table.filter(term.is_in(_TYPES + _PREDICATES + _LIMITS))
    found: list[Constraint] = []
    if stating.height:
        limits = table.filter(relation.is_in(_LIMITS))["head"].implode()
        is_part = is_blank("head") & relation.is_in(_PARTS) | head.is_in(limits)
        is_limited = relation.eq(SUBCLASS) & (
            pl.col("tail").is_in(limits) | (source == kinds.SHAPES)
        )
        said = Descriptions(pl.concat([stating, table.filter(is_part | is_limited)]))
        found = [*_Axioms(said, aside).all()]
        if source == kinds.SHAPES:
            found = _with_subclasses(found, said.pairs(SUBCLASS))
    found += [Constraint(kinds.UNENFORCED, note=name, count=n) for name, n in sorted(aside.items())]
    return [*dict.fromkeys(replace(own, open_world=True, source=source) for own in found)]


def axiom_notices(constraints: Sequence[Constraint], name: str) -> list[str]:
    aside = [f"{own.note} ({own.count:,})" for own in constraints if own.kind == kinds.UNENFORCED]
    kept = f"{name}: axioms that no suggestion will break: {len(constraints) - len(aside):,}."
    return [kept + f" Not enforced: {', '.join(aside)}." * bool(aside)] * bool(constraints)


class _Axioms:
    def __init__(self, said: Descriptions, aside: Counter[str]) -> None:
        self._said, self._aside = said, aside

    def all(self) -> Iterator[Constraint]:
        for found in (self._traits(), self._between_properties(), self._of_classes()):
            for own in found:
                if any(name.startswith("_:") for name in own.predicates + own.terms):
                    self._aside["axioms on class or property expressions"] += 1
                else:
                    yield own

    def _path(self, node: str) -> Steps:
        inverted = self._said.one(node, OWL + "inverseOf") if node.startswith("_:") else None
        return (Step(inverted or node, inverted is not None),)

    def _classes(self, node: str) -> tuple[str, ...]:
        return tuple(self._said.items(self._said.one(node, OWL + "unionOf"))) or (node,)

    def _traits(self) -> Iterator[Constraint]:
        for node, trait in self._said.pairs(TYPE):
            path = self._path(node)
            back = kinds.reversed_steps(path)
            members = self._said.items(self._said.one(node, OWL + "members"))
            match trait.removeprefix(OWL).removesuffix("Property"):
                case "Functional":
                    yield Constraint(kinds.MAX_COUNT, having=path, path=path)
                case "InverseFunctional":
                    yield Constraint(kinds.MAX_COUNT, having=back, path=back)
                case "Symmetric":
                    yield Constraint(kinds.IMPLIES, path=path, other=back)
                case "Asymmetric":
                    yield Constraint(kinds.EXCLUSIVE, having=path, path=path, other=back)
                case "Irreflexive":
                    yield Constraint(kinds.IRREFLEXIVE, having=path, path=path)
                case "Transitive":
                    yield Constraint(kinds.TRANSITIVE, path=path)
                case "AllDisjointClasses" if len(members) > 1:
                    yield Constraint(kinds.DISJOINT, types=tuple(sorted(members)))
                case "AllDisjointProperties":
                    yield from (self._exclusive(*pair) for pair in combinations(members, 2))

    def _exclusive(self, *nodes: str) -> Constraint:
        path, other = sorted(map(self._path, nodes))
        return Constraint(kinds.EXCLUSIVE, having=path, path=path, other=other)

    def _between_properties(self) -> Iterator[Constraint]:
        said = self._said
        yield from (self._exclusive(*pair) for pair in said.pairs(OWL + "propertyDisjointWith"))
        for narrow, wide in said.pairs(RDFS + "subPropertyOf"):
            yield Constraint(kinds.IMPLIES, path=self._path(narrow), other=self._path(wide))
        for word in ("inverseOf", "equivalentProperty"):
            for pair in said.pairs(OWL + word):
                for path, other in (map(self._path, own) for own in (pair, pair[::-1])):
                    if not pair[0].startswith("_:"):
                        other = kinds.reversed_steps(other) if word == "inverseOf" else other
                        yield Constraint(kinds.IMPLIES, path=path, other=other)
        for node, wanted in said.pairs(RDFS + "domain"):
            yield from self._of_class(kinds.DOMAIN, wanted, having=self._path(node))
        for node, wanted in said.pairs(RDFS + "range"):
            back = kinds.reversed_steps(self._path(node))
            yield from self._of_class(kinds.RANGE, wanted, having=back)

    def _of_class(self, kind: str, wanted: str, **where: Any) -> Iterator[Constraint]:
        if any(name.startswith(_LITERALS) for name in self._classes(wanted)):
            self._aside["ranges of literals"] += 1
        elif wanted not in _ANYTHING:
            yield Constraint(kind, classes=self._classes(wanted), **where)

    def _of_classes(self) -> Iterator[Constraint]:
        said, used = self._said, set()
        groups = [*said.pairs(OWL + "disjointWith")]
        groups += [tuple(said.items(cell)) for _, cell in said.pairs(OWL + "disjointUnionOf")]  # type: ignore[misc]
        for name, node in said.pairs(SUBCLASS):
            used.add(node)
            groups += [(name, other) for other in said.values(node, OWL + "complementOf")]
            if (predicate := said.one(node, OWL + "onProperty")) is None:
                continue
            where: dict[str, Any] = {"types": (name,), "path": self._path(predicate)}
            for wanted in said.values(node, OWL + "allValuesFrom"):
                yield from self._of_class(kinds.RANGE, wanted, **where)
            for word in ("maxCardinality", "cardinality"):
                for most in filter(str.isdecimal, said.values(node, OWL + word)):
                    yield Constraint(kinds.MAX_COUNT, count=min(int(most[:18]), 2**31), **where)
        for limit in _LIMITS:
            if within := sum(node not in used for node, _ in said.pairs(limit)):
                self._aside[f"owl:{limit.removeprefix(OWL)} within a definition"] += within
        for group in groups:
            if len({*group}) > 1:
                yield Constraint(kinds.DISJOINT, types=tuple(sorted({*group})))


def _with_subclasses(found: list[Constraint], pairs: list[tuple[str, str]]) -> list[Constraint]:
    """A file of axioms has a hierarchy of classes, which the graph need not have."""
    down, up = defaultdict(list), defaultdict(list)
    for narrow, wide in pairs:
        if not narrow.startswith("_:") and not wide.startswith("_:"):
            down[wide].append(narrow)
            up[narrow].append(wide)

    def reached(names: tuple[str, ...], links: dict[str, list[str]] = down) -> tuple[str, ...]:
        seen, queue = dict.fromkeys(names), list(names)
        for name in queue:  # which grows meanwhile
            queue += [own for own in links.get(name, ()) if own not in seen]
            seen |= dict.fromkeys(links.get(name, ()))
        return tuple(seen)

    result = []
    for own in found:
        if own.kind == kinds.DISJOINT and reached(own.types) != own.types:
            sides = [reached((name,)) for name in own.types]
            result += [
                Constraint(kinds.EXCLUDED, types=side, classes=sum(sides[place:], ()))
                for place, side in enumerate(sides[:-1], 1)
            ]
        else:
            above = reached(own.classes, up)
            result.append(
                replace(
                    own, types=reached(own.types), classes=reached(own.classes), tolerated=above
                )
            )
    return result
