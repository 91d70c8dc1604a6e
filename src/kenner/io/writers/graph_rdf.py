"""A whole graph as RDF: its facts, types, labels and attributes, for a SHACL processor to check."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cache, partial
from pathlib import Path

from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat, Triple, serialize

from kenner.graph.graph import Graph
from kenner.graph.spelling import OWN_BASE, RDF_TYPE, expanded_name
from kenner.io.writers import rdf


def write_graph_rdf(graph: Graph, draft: Path, extension: str) -> None:
    serialize(_triples(graph), draft, RdfFormat.from_extension(extension[1:]))


def _triples(graph: Graph) -> Iterator[Triple]:
    node, named = cache(partial(rdf.node, base=OWN_BASE)), cache(partial(rdf.named, base=OWN_BASE))
    entities = graph.entities.ids
    for head, relation, tail in graph.name(graph.known).iter_rows():
        yield Triple(node(head), named(relation), node(tail))
    events = graph.name(graph.history).with_columns(graph.time_texts(graph.history[:, 3]))
    for number, (head, relation, tail, time) in enumerate(events.iter_rows(), 1):
        fact = node(head), named(relation), node(tail)
        yield from rdf.reified(BlankNode(f"row_{number}"), fact, time)
    types = zip(entities.gather(graph.typed[:, 0]), graph.types.at(graph.typed[:, 1]), strict=True)
    for entity, type_ in types:
        yield Triple(node(entity), named(RDF_TYPE), node(type_))
    for entity, label in graph.entities.table["id", "label"].drop_nulls().iter_rows():
        yield Triple(node(entity), named("rdfs:label"), Literal(label))
    rows = graph.attributes.with_columns(entity=entities.gather(graph.attributes["entity"]))
    for entity, name, *value in rows["entity", "attribute", "kind", "value", "number"].iter_rows():
        yield Triple(node(entity), named(name), _literal(*value))


def _literal(kind: str, value: str, number: float | None) -> Literal:
    if number is None:
        return Literal(value)
    if kind == "number":
        return Literal(int(number) if number.is_integer() and abs(number) < 2**53 else number)
    moment = datetime(1970, 1, 1) + timedelta(seconds=round(number * 86_400))
    return Literal(moment.isoformat(), datatype=NamedNode(expanded_name("xsd:dateTime")))
