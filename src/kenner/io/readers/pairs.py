"""Pairs of names for one thing: a table, SSSOM or owl:sameAs, with any verdicts on them."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from kenner.graph.graph import Graph
from kenner.graph.spelling import OWN_BASE, OWN_RESULT, canonical, expanded_name
from kenner.graph.tables import PAIR_SCHEMA
from kenner.io.readers.content import read_bytes, to_utf8
from kenner.io.readers.formats import format_of
from kenner.io.readers.options import DETECT, ReadOptions
from kenner.io.readers.rdf.statements import RDF, SYNTAXES, statement_table, statements
from kenner.io.readers.sources import Source, name_of, open_source, single_sources
from kenner.io.readers.tables.grid import Grid
from kenner.io.readers.tables.pair_table import read_pair_table
from kenner.support.errors import InputError
from kenner.support.progress import notify

_ENDS = ("entity", "other")
_KINDS = {
    **dict.fromkeys(map(expanded_name, ["owl:sameAs", "skos:exactMatch"]), None),
    expanded_name("owl:equivalentClass"): "entity",
    expanded_name("owl:equivalentProperty"): "relation",
    expanded_name("owl:inverseOf"): "inverse",
    expanded_name("owl:differentFrom"): None,
}
_DIFFERENT = expanded_name("owl:differentFrom")
# A line of SSSOM's `curie_map`, which is YAML in comments.
_PREFIX = re.compile(r"""(?m)^"?#\s+["']*([\w.-]+)["']*:\s+["']*(\w+:[^\s"']*)""")
_METADATA_BYTES = 1 << 20
_OWN_IRI = f"^{OWN_BASE}(?:(?<source>[^:]*):)?(?<name>[^:]*)$"


def read_pairs(
    source: Source, options: ReadOptions = DETECT, graph: Graph | None = None
) -> pl.DataFrame:
    """With the columns of `PAIR_SCHEMA`; a `kind` may also be "inverse".

    `graph` is given if it holds both sides of every pair.
    """
    parts = [_read(single, options, graph) for single in single_sources(source)]
    return pl.concat([PAIR_SCHEMA.to_frame(), *parts])


def _read(source: Any, options: ReadOptions, graph: Graph | None) -> pl.DataFrame:
    name = name_of(source)
    form = format_of(source) if isinstance(source, Path) else None
    if form in SYNTAXES:
        rows = _stated(statement_table(statements(read_bytes(source), name, form)))
    elif isinstance(source, Path) and source.is_dir():
        raise InputError(f"{name} is a folder. Give the file that lists the pairs.")
    else:
        how = ReadOptions(encoding=options.encoding)  # the other options describe files of facts
        pieces = open_source(source, how, of_facts=False)
        if len(pieces) > 1 or not all(isinstance(piece, Grid) for piece in pieces):
            raise InputError(f"{name} is no table of pairs. Give the columns entity and other.")
        if not pieces or not isinstance(pieces[0], Grid) or pieces[0].rows.is_empty():
            return PAIR_SCHEMA.to_frame()
        rows = read_pair_table(pieces[0], graph, skip_bad_rows=options.skip_bad_rows)
        if "predicate" in rows.columns and form in ("tsv", "csv", "txt"):
            opening = to_utf8(read_bytes(source), name, options.encoding)[0][:_METADATA_BYTES]
            rows = _expanded(rows, dict(_PREFIX.findall(opening.decode(errors="ignore"))), graph)
    rows = pl.concat([PAIR_SCHEMA.to_frame(), rows], how="diagonal_relaxed")
    if "predicate" in rows.columns:
        rows = _by_name(_equating(rows, name), graph)
    if graph is not None:
        _check_ids_differ(rows, name)
    return rows.select(*PAIR_SCHEMA)


def _stated(table: pl.DataFrame) -> pl.DataFrame:
    """What RDF asserts of sameness, and what kenner wrote about such statements."""
    parts = {"entity": RDF + "subject", "predicate": RDF + "predicate", "other": RDF + "object"}
    parts |= {own: OWN_RESULT + own for own in ("probability", "verdict")}
    term, triple = pl.coalesce("tail", "value"), ["entity", "predicate", "other"]
    about = table.filter(pl.col("relation").is_in([*parts.values()]))
    described = about.group_by("head", maintain_order=True).agg(
        term.filter(pl.col("relation") == predicate).first().alias(part)
        for part, predicate in parts.items()
    )
    asserted = table.select(entity="head", predicate="relation", other="tail", is_asserted=True)
    asserted = asserted.filter(pl.col("predicate").is_in([*_KINDS]))
    rows = asserted.join(described, triple, "full", coalesce=True, maintain_order="left_right")
    verdict = pl.col("verdict")
    return (
        rows.filter(pl.col("is_asserted") | verdict.is_not_null())
        .select(
            *triple, pl.col("probability").cast(float, strict=False), same=verdict == "accepted"
        )
        .drop_nulls(triple)
    )


def _expanded(rows: pl.DataFrame, prefixes: dict[str, str], graph: Graph | None) -> pl.DataFrame:
    """With IRIs for SSSOM's CURIEs, but for those that the graph has as they are."""
    for end in _ENDS if prefixes else ():
        prefix, local = rows[end].str.splitn(":", 2).struct.unnest()
        iris = prefix.replace_strict(prefixes, default=None, return_dtype=pl.String) + local
        rows = rows.with_columns(_unless_known(rows[end], iris, graph))
    return rows


def _equating(rows: pl.DataFrame, name: str) -> pl.DataFrame:
    rows = rows.with_columns(canonical(rows["predicate"].fill_null("")))
    equating = rows.filter(pl.col("predicate").is_in([*_KINDS]))
    if equating.is_empty():
        raise InputError(
            f"{name} calls no two names the same. Give owl:sameAs or skos:exactMatch statements, "
            "or a table with the columns entity and other."
        )
    if others := rows.height - equating.height:
        notify(f"{name}: rows that state no exact match are left out: {others:,}.")
    predicate = pl.col("predicate")
    return equating.with_columns(
        kind=predicate.replace_strict(_KINDS, return_dtype=pl.String),
        same=pl.when(predicate == _DIFFERENT).then(False).otherwise("same"),
    )


def _by_name(rows: pl.DataFrame, graph: Graph | None) -> pl.DataFrame:
    """With the names that kenner made into IRIs, and the graphs that they came from."""
    for end in _ENDS:
        source, encoded = rows[end].str.extract_groups(_OWN_IRI).struct.unnest()
        escaped = encoded.filter(encoded.str.contains("%", literal=True)).unique()
        names = encoded.replace(escaped, pl.Series([*map(unquote, escaped)], dtype=pl.String))
        rows = rows.with_columns(
            _unless_known(rows[end], names, graph), source.alias(f"{end}_source")
        )
    return rows


def _unless_known(written: pl.Series, meant: pl.Series, graph: Graph | None) -> pl.Series:
    is_changed = meant.is_not_null()
    for names in (graph.entities, graph.relations) if graph else ():
        is_changed &= pl.Series(names.numbers(written) < 0)
    return meant.zip_with(is_changed, written).alias(written.name)


def _check_ids_differ(rows: pl.DataFrame, name: str) -> None:
    """In an alignment, the right graph's 7 is not the left one's, which the model may hold."""
    sources: Sequence[str] = [f"{end}_source" for end in _ENDS]
    if not set(sources) <= set(rows.columns):
        return
    across = rows.filter(
        pl.col(sources[0]) != pl.col(sources[1]), pl.col("kind").ne_missing("relation")
    )
    across = across.filter(
        pl.col("entity") != pl.col("other"), pl.col("kind").ne_missing("inverse")
    )
    if len(shared := across["entity"].filter(across["entity"].is_in(across["other"].implode()))):
        raise InputError(
            f"{name} matches two graphs that use the same ids for different things, such as "
            f"{shared[0]!r:.60}, so one model cannot hold both. Give one of them other ids."
        )
