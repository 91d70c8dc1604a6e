"""RDF, statement by statement, with its prefixes, literals, blank nodes and named graphs."""

import polars as pl
from pyoxigraph import RdfFormat, parse, serialize

from kenner.graph.facts import places_in
from kenner.graph.names import Names
from kenner.io.readers.rdf.statements import BASE_IRI, RDFS, SKOS, SYNTAXES
from kenner.io.rewriting.planning import Plan
from kenner.io.rewriting.sheet import Document

_LABELS = [f"<{RDFS}label>", f"<{SKOS}prefLabel>"]
_TERMS = ("head", "relation", "tail")


def open_rdf(text: bytes, form: str, plan: Plan) -> Document:
    def write() -> bytes:
        quads = parse(text, SYNTAXES[form], base_iri=BASE_IRI)
        nquads = serialize(quads, format=RdfFormat.N_QUADS) or b""
        lines = pl.Series([nquads]).cast(pl.String).str.split("\n").explode()
        terms = lines.filter(lines != "").str.splitn(" ", 4)
        # A literal may reach into `rest`, which is put back as it was.
        rows = _merged(terms.struct.rename_fields([*_TERMS, "rest"]).struct.unnest(), plan)
        merged = rows.select(pl.concat_str(pl.all(), separator=" ").str.join("\n")).item()
        is_relative = f"<{BASE_IRI}" in merged and BASE_IRI.encode() not in text
        written = serialize(
            parse(merged, RdfFormat.N_QUADS),
            format=SYNTAXES[form],
            prefixes=quads.prefixes,
            base_iri=BASE_IRI if is_relative else None,
        )
        return written or b""

    return Document([], write)


def _merged(rows: pl.DataFrame, plan: Plan) -> pl.DataFrame:
    iris = rows.select(pl.col(_TERMS).str.extract("^<(.*)>$"))
    rows = rows.filter(places_in(plan.removed, plan.source.number(iris)) < 0)
    entities, relations = map(_renaming, (plan.cleaned.entities, plan.cleaned.relations))
    rows = rows.with_columns(written="head").with_columns(
        pl.col("head", "tail").replace(relations | entities), pl.col("relation").replace(relations)
    )
    # One label a language stays the label, and the others become further names.
    is_moved = pl.col("written") != pl.col("head")
    language = pl.concat_str("tail", "rest", separator=" ").str.extract(r'"@([\w-]+) [^"]*$')
    owner = pl.col("written").sort_by(is_moved, maintain_order=True).first()
    rows = rows.with_columns(language=language, is_label=pl.col("relation").is_in(_LABELS))
    is_second = pl.col("is_label") & (
        pl.col("written") != owner.over("head", "relation", "language")
    )
    rows = rows.with_columns(is_second=is_second).with_columns(
        is_repeat=pl.col("is_second") & (~pl.col("is_second")).any().over(*_TERMS, "rest")
    )
    relation = pl.when("is_second").then(pl.lit(f"<{SKOS}altLabel>")).otherwise("relation")
    rows = rows.filter(~pl.col("is_repeat")).with_columns(relation=relation)
    # By subject, so that each is described in one place.
    rows = rows.select(*_TERMS, "rest").unique(maintain_order=True).with_row_index()
    return rows.sort(pl.min("index").over("head"), "index").drop("index")


def _renaming(names: Names) -> dict[str, str]:
    old, new = names.at(names.gone), names.at(names.survivor(names.gone))
    return dict(zip("<" + old + ">", "<" + new + ">", strict=True))
