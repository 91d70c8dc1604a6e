"""From the RDF formats to facts, labels, descriptions and attributes."""

import codecs
import hashlib
from collections.abc import Iterator
from itertools import islice

import polars as pl
from pyoxigraph import BlankNode, DefaultGraph, Literal, NamedNode, Quad, RdfFormat, parse

from kenner.io.readers.content import check_xml, decode
from kenner.io.readers.limits import check_json_depth
from kenner.io.readers.part import Part, counted
from kenner.support.errors import InputError

SYNTAXES = {
    "turtle": RdfFormat.TURTLE,
    "ntriples": RdfFormat.N_TRIPLES,
    "nquads": RdfFormat.N_QUADS,
    "trig": RdfFormat.TRIG,
    "rdfxml": RdfFormat.RDF_XML,
    "jsonld": RdfFormat.JSON_LD,
}
# The same for every file, so that names hold no local path and agree between train and test.
BASE_IRI = "file:///"

_BATCH_ROWS = 100_000
_SCHEMA = pl.Schema(
    dict.fromkeys(["head", "relation", "tail", "value", "datatype", "language", "graph"], pl.String)
)
_RDFS = "http://www.w3.org/2000/01/rdf-schema#"
_SKOS = "http://www.w3.org/2004/02/skos/core#"
_XSD = "http://www.w3.org/2001/XMLSchema#"
_SCHEMA_ORG = ("http://schema.org/", "https://schema.org/")
_DUBLIN_CORE = ("http://purl.org/dc/terms/", "http://purl.org/dc/elements/1.1/")
# Best first. After these comes any predicate whose IRI ends in one of the words below.
_PREDICATES = {
    "label": [
        f"{_SKOS}prefLabel",
        f"{_RDFS}label",
        *(f"{space}name" for space in (*_SCHEMA_ORG, "http://xmlns.com/foaf/0.1/")),
        *(f"{space}title" for space in _DUBLIN_CORE),
    ],
    "description": [
        f"{_SKOS}definition",
        "http://purl.obolibrary.org/obo/IAO_0000115",  # "definition" in OBO ontologies
        *(f"{space}description" for space in (*_SCHEMA_ORG, *_DUBLIN_CORE)),
        f"{_RDFS}comment",
    ],
}
_LAST_WORDS = {"label": "label|name|title", "description": "description|definition|abstract"}
_NUMBER_TYPES = """decimal integer double float long int short byte nonNegativeInteger gYear
    positiveInteger nonPositiveInteger negativeInteger unsignedLong unsignedInt unsignedShort
    unsignedByte"""
_KINDS = {
    **{_XSD + datatype: "number" for datatype in _NUMBER_TYPES.split()},
    **{_XSD + datatype: "date" for datatype in ("date", "dateTime", "dateTimeStamp")},
}


def read_rdf(data: bytes, name: str, form: str) -> Part:
    rows = _rows(statements(data, name, form), hashlib.sha256(data).hexdigest()[:12])
    batches = [_SCHEMA.to_frame()]
    while batch := list(islice(rows, _BATCH_ROWS)):
        batches.append(pl.DataFrame(batch, schema=_SCHEMA, orient="row"))
    table = pl.concat(batches)
    facts = table.select("head", "relation", "tail").drop_nulls()
    table = table.unique(maintain_order=True)  # a statement made twice is one statement
    literals = table.filter(pl.col("value").is_not_null())
    links = table["tail"].count()
    part = _read_literals(literals, name)
    part.facts = facts
    counts = f"{counted(links, 'link')} and {counted(literals.height, 'literal')}"
    part.understood.append(
        f"{name}: {SYNTAXES[form].name}; {counted(table.height, 'statement')}: {counts}"
    )
    if quoted := table.height - links - literals.height:
        part.notices.append(f"{name}: statements about quoted triples set aside: {quoted:,}.")
    if graphs := table["graph"].drop_nulls().n_unique():
        part.notices.append(f"{name}: {counted(graphs, 'named graph')} read as one graph.")
    return part


def statements(data: bytes, name: str, form: str, base_iri: str = BASE_IRI) -> Iterator[Quad]:
    if form == "rdfxml":
        check_xml(data, name)
    else:
        decode(data, name)
    if form == "jsonld":
        check_json_depth(data, name)
    try:
        # pyoxigraph has no loader for remote contexts, so it cannot open a connection.
        yield from parse(data.removeprefix(codecs.BOM_UTF8), SYNTAXES[form], base_iri=base_iri)
    except SyntaxError as error:
        if "LoadDocumentCallback" in error.msg:
            raise InputError(
                f"{name}: its `@context` refers to another document, and kenner opens no other "
                "file or address. Put the context's content in its place, or convert to Turtle."
            ) from None
        place = f", line {error.lineno}" if error.lineno else ""
        reason = error.msg.partition(": ")[2] if error.msg.startswith("Parser error") else error.msg
        raise InputError(
            f"{name}{place}: this {SYNTAXES[form].name} is cut off or not valid ({reason:.200}). "
            "Mend it there, or name the file's real format with --format."
        ) from None


def _rows(quads: Iterator[Quad], file_digest: str) -> Iterator[tuple[str | None, ...]]:
    # The parser names anonymous nodes at random, so all are numbered in order of appearance.
    blanks: dict[str, int] = {}

    def named(term: object) -> str | None:
        if isinstance(term, NamedNode):
            return term.value
        if isinstance(term, BlankNode):
            return f"_:{file_digest}-{blanks.setdefault(term.value, len(blanks) + 1)}"
        return None

    for quad in quads:
        head, relation, end = named(quad.subject), quad.predicate.value, quad.object
        graph = None if isinstance(quad.graph_name, DefaultGraph) else named(quad.graph_name)
        if isinstance(end, Literal):
            yield head, relation, None, end.value, end.datatype.value, end.language, graph
        else:
            yield head, relation, named(end), None, None, None, graph


def _read_literals(literals: pl.DataFrame, name: str) -> Part:
    language = pl.col("language")
    foreignness = (
        pl.when(language.str.contains("^en(-|$)")).then(0).when(language.is_null()).then(1)
    ).otherwise(2)
    rest = literals.filter(pl.col("value").str.strip_chars() != "")
    chosen = []
    for role, predicates in _PREDICATES.items():
        by_word = pl.when(pl.col("relation").str.contains(f"(?i)[/#:]({_LAST_WORDS[role]})$"))
        rank = pl.col("relation").replace_strict(
            predicates, range(len(predicates)), default=by_word.then(len(predicates))
        )
        best = (
            rest.filter(rank.is_not_null())
            .sort(foreignness == 2, rank, foreignness, "language", "value")
            .unique("head", keep="first", maintain_order=True)
        )
        chosen.append(best.select(pl.col("head").alias("id"), pl.col("value").alias(role)))
        rest = rest.filter(rank.is_null())
    attributes = rest.select(
        entity="head",
        attribute="relation",
        # Plain literals often hold numbers and dates, so their kind is left open.
        kind=pl.col("datatype").replace_strict(_KINDS, default=None, return_dtype=pl.String),
        value="value",
        number=pl.lit(None, pl.Float64),
    )
    part = Part(labels=pl.concat(chosen, how="diagonal"), attributes=attributes)
    if literals.height:
        uses = [counted(len(rows), role) for role, rows in zip(_PREDICATES, chosen, strict=True)]
        uses.append(counted(attributes.height, "attribute value"))
        if aside := literals.height - sum(map(len, chosen)) - attributes.height:
            uses.append(f"{aside:,} set aside (empty, or a further label or description)")
        part.notices.append(
            f"{name}: {counted(literals.height, 'literal')} kept apart from the entities: "
            f"{', '.join(uses)}."
        )
    return part
