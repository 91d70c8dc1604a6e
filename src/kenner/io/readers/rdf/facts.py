"""From RDF's statements to facts, types, labels, descriptions and attributes."""

from collections.abc import Iterable

import polars as pl
from pyoxigraph import Quad, Triple

from kenner.io.readers.part import DENIED, Part, counted, joined, listed
from kenner.io.readers.rdf.blank_nodes import with_described_names
from kenner.io.readers.rdf.literals import read_literals
from kenner.io.readers.rdf.owl import without_owl_syntax
from kenner.io.readers.rdf.statements import BASE_IRI, SYNTAXES, statement_table, statements
from kenner.io.readers.tables.verdicts import split_results

__all__ = ["BASE_IRI", "SYNTAXES", "read_quads", "read_rdf", "read_statements", "statements"]


def read_rdf(data: bytes, name: str, form: str, *, skip_bad_rows: bool = False) -> Part:
    skipped: list[int] = []
    quads = statements(data, name, form, skipped=skipped if skip_bad_rows else None)
    part = read_quads(quads, name, SYNTAXES[form].name)
    if skipped:
        part.notices.append(
            f"{name}: {counted(len(skipped), 'bad line')} skipped (line {listed(skipped)})."
        )
    return part


def read_quads(quads: Iterable[Quad] | Iterable[Triple], name: str, how: str) -> Part:
    return read_statements(statement_table(quads), name, how)


def read_statements(table: pl.DataFrame, name: str, how: str) -> Part:
    """`table` has the columns of `STATEMENT_SCHEMA`."""
    distinct = table.unique()  # a statement made twice is one statement
    n_links, n_literals = distinct["tail"].count(), distinct["value"].count()
    table, results = split_results(table, name)
    plain = without_owl_syntax(table, name)
    rows = with_described_names(plain.statements)
    literals = rows.filter(pl.col("value").is_not_null()).unique(maintain_order=True)
    part = read_literals(literals, name)
    part.facts = rows.select("head", "relation", "tail", f"^{DENIED}$").drop_nulls("tail")
    part.types = plain.types
    counts = f"{counted(n_links, 'link')} and {counted(n_literals, 'literal')}"
    part.understood.append(f"{name}: {how}; {counted(distinct.height, 'statement')}: {counts}")
    part.notices += plain.notices
    if quoted := distinct.height - n_links - n_literals:
        part.notices.append(f"{name}: statements about quoted triples set aside: {quoted:,}.")
    if graphs := table["graph"].drop_nulls().n_unique():
        part.notices.append(f"{name}: {counted(graphs, 'named graph')} read as one graph.")
    return joined([part, results]) if results.facts.height or results.notices else part
