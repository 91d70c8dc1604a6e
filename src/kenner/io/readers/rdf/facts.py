"""From RDF's statements to facts, types, labels, descriptions and attributes."""

from collections.abc import Iterable

import polars as pl
from pyoxigraph import Quad, Triple

from kenner.graph.constraint import ONTOLOGY
from kenner.io.readers.part import ALIAS, DENIED, Part, counted, joined, listed
from kenner.io.readers.rdf.axioms import axiom_notices, read_axioms
from kenner.io.readers.rdf.blank_nodes import is_blank, with_described_names
from kenner.io.readers.rdf.literals import read_literals
from kenner.io.readers.rdf.owl import SUBCLASS, TYPE, without_owl_syntax
from kenner.io.readers.rdf.statements import BASE_IRI, OWL, SYNTAXES, statement_table, statements
from kenner.io.readers.tables.attributes import with_kinds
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
    part.constraints, part.rewritten = read_axioms(table, ONTOLOGY), _rewritten(table, rows, part)
    part.notices += axiom_notices(part.constraints, name)
    if quoted := distinct.height - n_links - n_literals:
        part.notices.append(f"{name}: statements about quoted triples set aside: {quoted:,}.")
    if graphs := table["graph"].drop_nulls().n_unique():
        part.notices.append(f"{name}: {counted(graphs, 'named graph')} read as one graph.")
    return joined([part, results]) if results.facts.height or results.notices else part


def _rewritten(given: pl.DataFrame, read: pl.DataFrame, part: Part) -> list[str]:
    """The predicates whose statements did not become facts or attribute values one for one."""
    given = given.drop("graph").unique()
    stated = read.filter(pl.col(DENIED).is_null()) if DENIED in read.columns else read
    links = stated.drop_nulls("tail")["head", "relation", "tail"].unique()
    values = part.attributes.filter(pl.col("attribute") != ALIAS)
    # Reading drops a placeholder among numbers, and takes "1" and "1.0" for one value.
    is_doubtful = pl.col("entity").is_duplicated() | ~pl.col("value").str.contains(r"\d")
    values = with_kinds(values.filter(is_doubtful.any().over("attribute")))[0].vstack(
        values.filter(~is_doubtful.any().over("attribute"))
    )
    meaning = pl.coalesce(pl.col("number").cast(pl.String), "value")
    values = values.select("entity", meaning, relation="attribute").unique()
    is_predicate = pl.col("entity").is_in(given["relation"].unique().implode())

    def counts(rows: pl.DataFrame) -> dict[str, int]:
        return dict(rows["relation"].value_counts().iter_rows())

    before = counts(given.drop_nulls("tail")), counts(given.filter(pl.col("tail").is_null()))
    after = counts(links), counts(values.filter(~is_predicate))
    changed = {
        name
        for old, new in zip(before, after, strict=True)
        for name, _ in old.items() ^ new.items()
    }
    # To lose OWL's declarations and class expressions takes nothing out of a named class.
    named = given.filter(~is_blank("tail"), ~pl.col("tail").str.starts_with(OWL))
    named_links = links.filter(~pl.col("tail").str.starts_with(OWL))
    same = {
        own
        for own in (TYPE, SUBCLASS)
        if counts(named_links).get(own, 0) <= counts(named).get(own, 0)
    }
    return sorted(changed - same)
