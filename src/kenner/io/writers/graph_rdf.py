"""A whole graph as RDF: its facts, types, labels and attributes, to be checked or queried."""

from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl
from pyoxigraph import RdfFormat, parse, serialize

from kenner.graph.graph import Graph
from kenner.graph.names import Names
from kenner.graph.spelling import OWN_BASE, OWN_RESULT, expanded_name
from kenner.graph.times import time_datatype
from kenner.io.writers import rdf

_AT_ONCE = 500_000
_ESCAPES = {"\\": r"\\", '"': r"\"", "\n": r"\n", "\r": r"\r"}


def write_graph_rdf(graph: Graph, draft: Path, extension: str) -> None:
    if extension == ".nt":
        with draft.open("wb") as file:
            _write_triples(graph, file)
    else:
        _write_triples(graph, lines := BytesIO())
        triples = parse(lines.getvalue(), RdfFormat.N_TRIPLES)
        serialize(triples, draft, RdfFormat.from_extension(extension[1:]))


def terms(ids: pl.Series, *, predicates: bool = False) -> pl.Series:
    """Each id as N-Triples writes it. A null stays one."""
    term = rdf.named if predicates else rdf.node
    others = (~ids.str.contains(r"^[A-Za-z0-9_.~-]+$")).arg_true()  # these need more than a base
    written = [str(term(name, OWN_BASE)) for name in ids.gather(others)]
    return (f"<{OWN_BASE}" + ids + ">").scatter(others, pl.Series(written, dtype=pl.String))


def _write_triples(graph: Graph, file: BinaryIO) -> None:
    for head, predicate, tail in _statements(graph):
        rows = pl.DataFrame({"head": head, "predicate": predicate, "tail": tail, "end": "."})
        rows.drop_nulls().write_csv(file, include_header=False, separator=" ", quote_style="never")


def _statements(graph: Graph) -> Iterator[tuple[pl.Series, pl.Series | str, pl.Series | str]]:
    """Columns of terms. A row with a null is no statement."""
    entities, types = terms(graph.entities.ids), terms(graph.types.ids)
    relations = terms(graph.relations.ids, predicates=True)

    def columns(facts: np.ndarray) -> tuple[pl.Series, pl.Series, pl.Series]:
        return entities[facts[:, 0]], relations[facts[:, 1]], entities[facts[:, 2]]

    known = graph.known
    for start in range(0, len(known), _AT_ONCE):
        yield columns(known[start : start + _AT_ONCE])
    if len(events := graph.history):
        rows = "_:row_" + pl.int_range(1, len(events) + 1, eager=True).cast(pl.String)
        yield rows, _iri("rdf:type"), _iri("rdf:Statement")
        for role, column in zip(("subject", "predicate", "object"), columns(events), strict=True):
            yield rows, _iri(f"rdf:{role}"), column
        times = graph.time_texts(events[:, 3])
        typed = {time: f'"{time}"^^<{time_datatype(time)}>' for time in times.unique()}
        yield rows, _iri(f"{OWN_RESULT}time"), times.replace_strict(typed)
    yield entities[graph.typed[:, 0]], _iri("rdf:type"), types[graph.typed[:, 1]]
    for names, own in (
        (graph.entities, entities),
        (graph.relations, relations),
        (graph.types, types),
    ):
        yield from _texts(names, own)
    attributes = graph.attributes
    distinct = attributes["attribute"].unique()
    predicates = attributes["attribute"].replace(distinct, terms(distinct, predicates=True))
    yield entities[attributes["entity"]], predicates, attributes.select(_literal()).to_series()


def _texts(names: Names, own: pl.Series) -> Iterator[tuple[pl.Series, str, pl.Series]]:
    table, own = names.table.filter(names.is_kept), own.filter(names.is_kept)
    for column, predicate in ("label", "rdfs:label"), ("description", "rdfs:comment"):
        yield own, _iri(predicate), table.select(_quoted(pl.col(column))).to_series()


def _iri(name: str) -> str:
    return f"<{expanded_name(name)}>"


def _quoted(text: pl.Expr, datatype: str | None = None) -> pl.Expr:
    suffix = f"^^{_iri(datatype)}" if datatype else ""
    return '"' + text.cast(pl.String).str.replace_many(_ESCAPES) + f'"{suffix}'


def _literal() -> pl.Expr:
    """Of a row of attributes."""
    number = pl.col("number")
    seconds = (number * 86_400).round().cast(pl.Int64, strict=False)
    moment = pl.from_epoch(pl.when(kind="date").then(seconds)).dt.to_string("%Y-%m-%dT%H:%M:%S")
    return (
        pl.when(number.is_null())
        .then(_quoted(pl.col("value")))
        .when(kind="date")
        .then(_quoted(moment, "xsd:dateTime"))
        .when((number == number.floor()) & (number.abs() < 2**53))
        .then(_quoted(number.cast(pl.Int64, strict=False), "xsd:integer"))
        .otherwise(_quoted(number, "xsd:double"))
    )
