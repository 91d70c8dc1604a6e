"""Facts as RDF, each with its probability and its reasons."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote
from xml.parsers import expat

import polars as pl
from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat, Triple, serialize

from kenner.graph.spelling import expanded_name
from kenner.graph.times import time_datatype
from kenner.io.writers.findings import FACT_COLUMNS, are_true, verdicts
from kenner.support.errors import OutputError

Node = NamedNode | BlankNode
Fact = tuple[Node, NamedNode, Node]

_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_RDFS = "http://www.w3.org/2000/01/rdf-schema#"
_XSD = "http://www.w3.org/2001/XMLSchema#"
# No name can become an IRI in here, because a name's colons are percent-encoded.
RESULT = "urn:kenner:result:"
_ROLES = [NamedNode(_RDF + role) for role in ("subject", "predicate", "object")]
_TIME = re.compile(
    r"-?[0-9]+|[0-9]{4}-[0-9]{2}-[0-9]{2}(T[0-9]{2}:[0-9]{2}:[0-9.]{2,})?(Z|[+-][0-9]{2}:[0-9]{2})?"
)


def check_base(base: str) -> None:
    if _iri(base + "a%20b") is None:
        raise OutputError(
            f"the base {base!r} is not the start of an absolute IRI. "
            "Use one such as 'https://example.org/graph/'."
        )


def write_rdf(rows: pl.DataFrame, draft: Path, extension: str, base: str) -> None:
    check_base(base)
    serialize(
        _triples(rows, base),
        draft,
        RdfFormat.from_extension(extension.removeprefix(".")),
        prefixes={"rdf": _RDF, "rdfs": _RDFS, "xsd": _XSD, "kenner": RESULT},
    )
    if extension == ".rdf":
        _check_is_xml(draft)


def _check_is_xml(draft: Path) -> None:
    """pyoxigraph writes what RDF/XML cannot express as XML that other programs refuse."""
    try:
        with draft.open("rb") as written:
            expat.ParserCreate(namespace_separator=" ").ParseFile(written)
    except expat.ExpatError as error:
        raise OutputError(
            "RDF/XML cannot hold a control character, or a relation or class whose IRI does not "
            "end in an XML name (such as one that is all digits). Use .ttl, .nt or .jsonld."
        ) from error


def _triples(frame: pl.DataFrame, base: str) -> Iterator[Triple]:
    """Each row as a reified statement, which describes a fact without asserting it."""
    has_probability, has_verdict = NamedNode(RESULT + "probability"), NamedNode(RESULT + "verdict")
    has_label, has_comment = NamedNode(_RDFS + "label"), NamedNode(_RDFS + "comment")
    labelled: set[Node] = set()
    rows = zip(frame.iter_rows(named=True), verdicts(frame), are_true(frame), strict=True)
    for number, (row, verdict, is_true) in enumerate(rows, start=1):
        fact, statement = terms(row, base), BlankNode(f"row_{number}")
        yield from reified(statement, fact, row.get("time"))
        if row.get("probability") is not None:
            yield Triple(statement, has_probability, Literal(float(row["probability"])))
        if verdict:
            yield Triple(statement, has_verdict, Literal(verdict))
        if verdict and isinstance(row.get("decided"), str):
            yield Triple(statement, NamedNode(RESULT + "decided"), _time(row["decided"]))
        if row.get("reasons"):
            yield Triple(statement, has_comment, Literal(row["reasons"]))
        if is_true:
            yield Triple(*fact)
        for column, term in zip(FACT_COLUMNS, fact, strict=True):
            label = row.get(f"{column}_label")
            if label and label != row[column] and term not in labelled:
                labelled.add(term)
                yield Triple(term, has_label, Literal(label))


def terms(row: dict[str, Any], base: str) -> Fact:
    return node(row["head"], base), named(row["relation"], base), node(row["tail"], base)


def reified(statement: Node, fact: Fact, time: str | None) -> list[Triple]:
    triples = [Triple(statement, NamedNode(_RDF + "type"), NamedNode(_RDF + "Statement"))]
    triples += [Triple(statement, role, term) for role, term in zip(_ROLES, fact, strict=True)]
    if time is not None:
        triples.append(Triple(statement, NamedNode(RESULT + "time"), _time(time)))
    return triples


def _time(text: str) -> Literal:
    datatype = time_datatype(text) if _TIME.fullmatch(text) else _XSD + "string"
    return Literal(text, datatype=NamedNode(datatype))


def node(name: str, base: str) -> Node:
    if not name.startswith("_:"):
        return named(name, base)
    label = name.removeprefix("_:")
    # Such labels are valid in every syntax, and cannot clash with those that have an underscore.
    if re.fullmatch("[A-Za-z][A-Za-z0-9]*", label):
        return BlankNode(label)
    return BlankNode(f"hex_{label.encode().hex()}")


def named(name: str, base: str) -> NamedNode:
    return _iri(expanded_name(name)) or NamedNode(base + quote(name, safe=""))


def _iri(text: str) -> NamedNode | None:
    try:
        return NamedNode(text)
    except ValueError:
        return None
