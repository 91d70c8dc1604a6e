"""kenner's own results read back: the explorer's decisions, and facts that it wrote as RDF."""

from urllib.parse import unquote

import polars as pl

from kenner.graph.spelling import OWN_BASE, OWN_RESULT, expanded_name
from kenner.graph.tables import FACT_SCHEMA
from kenner.io.readers.part import DENIED, Part
from kenner.io.readers.tables.times import parse_times
from kenner.support.errors import InputError

_PARTS = {
    "head": expanded_name("rdf:subject"),
    "relation": expanded_name("rdf:predicate"),
    "tail": expanded_name("rdf:object"),
    "verdict": OWN_RESULT + "verdict",
    "time": OWN_RESULT + "time",
}


def accepted_among(facts: pl.DataFrame) -> pl.DataFrame:
    """For `Tables.accepted`, from rows that each have a verdict."""
    return facts.filter(~pl.col(DENIED)).select(pl.col(*FACT_SCHEMA).cast(pl.String))


def split_results(table: pl.DataFrame, name: str) -> tuple[pl.DataFrame, Part]:
    """The other statements of an RDF file, and the facts of the rows that kenner wrote in it."""
    predicates = table["relation"].unique()
    if _PARTS["head"] not in predicates:
        return table, Part()
    is_own = pl.any_horizontal(
        pl.col("relation").str.starts_with(OWN_RESULT), pl.col("head").str.contains(r"^_:row_\d+$")
    )
    is_row = pl.col("head").is_in(table.filter(is_own)["head"].implode())
    term = pl.coalesce("tail", "value")
    by_row = table.filter(is_row).group_by(row="head", maintain_order=True)
    rows = by_row.agg(
        term.filter(pl.col("relation") == predicate).first().alias(part)
        for part, predicate in _PARTS.items()
    ).drop_nulls([*FACT_SCHEMA])
    if rows.is_empty():
        return table, Part()

    rest = table.filter(~pl.col("head").is_in(rows["row"].implode()))
    asserted = rows.join(rest, on=[*FACT_SCHEMA], how="semi")["row"].implode()
    kept = rows.filter(pl.col("verdict").is_not_null() | pl.col("row").is_in(asserted))
    rest = rest.join(rows, on=[*FACT_SCHEMA], how="anti", maintain_order="left")
    part = _facts(_by_name(kept), name)
    if only_described := rows.height - kept.height:
        part.notices.append(
            f"{name}: facts that it describes, but neither asserts nor judges, are left out: "
            f"{only_described:,}."
        )
    return _by_name(rest if kept.height else rest.drop_nulls("tail")), part


def _facts(rows: pl.DataFrame, name: str) -> Part:
    if unknown := set(rows["verdict"].drop_nulls()) - {"accepted", "rejected"}:
        raise InputError(
            f"{name}: the verdict {min(unknown)!r:.40} is neither accepted nor rejected."
        )
    facts = rows.select(*FACT_SCHEMA, pl.col("verdict").eq_missing("rejected").alias(DENIED))
    if rows["time"].count():
        times = parse_times(rows["time"], None, name)
        if len(bad := rows["time"].filter(times.is_null()).drop_nulls()):
            raise InputError(f"{name}: {bad[0]!r:.40} is not a time. Mend it.")
        facts = facts.with_columns(times)
    return Part(facts=facts, accepted=accepted_among(facts.filter(rows["verdict"].is_not_null())))


def _by_name(rows: pl.DataFrame) -> pl.DataFrame:
    """With the names that were made into IRIs when they were written."""
    iris = pl.concat(rows[role] for role in FACT_SCHEMA).unique().drop_nulls()
    own = iris.filter(iris.str.starts_with(OWN_BASE))
    names = {iri: unquote(iri.removeprefix(OWN_BASE)) for iri in own}
    return rows.with_columns(pl.col(*FACT_SCHEMA).replace(names)) if names else rows
