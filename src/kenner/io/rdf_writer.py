"""Facts as RDF, each with its probability and its reasons."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote
from xml.parsers import expat

import polars as pl
from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat, Triple, serialize

from kenner.support.errors import OutputError

_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_RDFS = "http://www.w3.org/2000/01/rdf-schema#"
# No name can become an IRI in here, because a name's colons are percent-encoded.
_RESULT = "urn:kenner:result:"


def check_base(base: str) -> None:
    if _iri(base + "a%20b") is None:
        raise OutputError(
            f"the base {base!r} is not the start of an absolute IRI. "
            "Use one such as 'https://example.org/graph/'."
        )


def write_rdf(rows: pl.DataFrame, draft: Path, extension: str, base: str) -> None:
    serialize(
        _triples(rows, base),
        draft,
        RdfFormat.from_extension(extension.removeprefix(".")),
        prefixes={"rdf": _RDF, "rdfs": _RDFS, "kenner": _RESULT},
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
    kind, statement_class = NamedNode(_RDF + "type"), NamedNode(_RDF + "Statement")
    roles = [NamedNode(_RDF + role) for role in ("subject", "predicate", "object")]
    has_probability, has_label = NamedNode(_RESULT + "probability"), NamedNode(_RDFS + "label")
    has_comment = NamedNode(_RDFS + "comment")
    labelled: set[NamedNode | BlankNode] = set()
    for number, row in enumerate(frame.iter_rows(named=True), start=1):
        fact = _node(row["head"], base), _named(row["relation"], base), _node(row["tail"], base)
        statement = BlankNode(f"row_{number}")
        yield Triple(statement, kind, statement_class)
        for role, term in zip(roles, fact, strict=True):
            yield Triple(statement, role, term)
        if row.get("probability") is not None:
            yield Triple(statement, has_probability, Literal(float(row["probability"])))
        if row.get("reasons"):
            yield Triple(statement, has_comment, Literal(row["reasons"]))
        if "probability" not in row or row.get("known") is True:
            yield Triple(*fact)
        for column, term in zip(("head", "relation", "tail"), fact, strict=True):
            label = row.get(f"{column}_label")
            if label and label != row[column] and term not in labelled:
                labelled.add(term)
                yield Triple(term, has_label, Literal(label))


def _node(name: str, base: str) -> NamedNode | BlankNode:
    if not name.startswith("_:"):
        return _named(name, base)
    label = name.removeprefix("_:")
    # Such labels are valid in every syntax, and cannot clash with those that have an underscore.
    if re.fullmatch("[A-Za-z][A-Za-z0-9]*", label):
        return BlankNode(label)
    return BlankNode(f"hex_{label.encode().hex()}")


def _named(name: str, base: str) -> NamedNode:
    return _iri(name) or NamedNode(base + quote(name, safe=""))


def _iri(text: str) -> NamedNode | None:
    try:
        return NamedNode(text)
    except ValueError:
        return None
