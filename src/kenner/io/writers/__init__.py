"""Writing a table of results in the format that the file's extension names."""

from pathlib import Path
from typing import Any

import polars as pl

from kenner.graph.graph import Graph
from kenner.io.writers import cypher, graphml, sheets, sql
from kenner.io.writers.cells import as_polars, flattened
from kenner.io.writers.findings import FACT_COLUMNS, Changes, whole_facts
from kenner.io.writers.matches import MATCH_COLUMNS, same_as_facts, whole_matches
from kenner.support.errors import OutputError
from kenner.support.files import PathLike, check_writable, replacing
from kenner.support.forks import check_not_forked

DEFAULT_BASE = "urn:kenner:"
TABLE_EXTENSIONS = (".csv", ".tsv", ".xlsx", ".parquet", ".jsonl")
RDF_EXTENSIONS = (".ttl", ".nt", ".nq", ".trig", ".rdf", ".jsonld")
SCRIPT_EXTENSIONS = (".cypher", ".cql", ".sql", ".ru", ".sparql")
FACT_EXTENSIONS = (*RDF_EXTENSIONS, ".graphml", *SCRIPT_EXTENSIONS)
SSSOM_ENDING = ".sssom.tsv"


def is_script(path: PathLike) -> bool:
    return Path(path).suffix.lower() in SCRIPT_EXTENSIONS


def check_output(path: PathLike, *, facts: bool, matches: bool = False) -> None:
    """Fail now, before long work, if `write` would refuse `path`.

    `facts` says whether the result will have `head`, `relation` and `tail` columns, and
    `matches` whether it will have `entity` and `other`.
    """
    extension = Path(path).suffix.lower()
    further = FACT_EXTENSIONS if facts else (SSSOM_ENDING, *RDF_EXTENSIONS) if matches else ()
    choices = ", ".join(TABLE_EXTENSIONS + further)
    if _is_sssom(path) and not matches:
        raise OutputError(
            f"cannot write {path}: SSSOM holds matches, and this table does not have the columns "
            f"entity and other. Use one of {choices}."
        )
    if extension not in TABLE_EXTENSIONS + FACT_EXTENSIONS:
        raise OutputError(
            f"cannot write {path}: its extension names no format that kenner writes. "
            f"Use one of {choices}."
        )
    if extension in FACT_EXTENSIONS and extension not in further:
        form = "RDF" if extension in RDF_EXTENSIONS else f"a {extension} file"
        raise OutputError(
            f"cannot write {path}: {form} holds facts, and this table does not have the columns "
            f"head, relation and tail. Use one of {choices}."
        )
    check_writable(path)


def write(
    frame: Any,
    path: PathLike,
    *,
    base: str = DEFAULT_BASE,
    graph: Graph | None = None,
    min_probability: float | None = None,
) -> int:
    """Write a Polars or pandas frame as a table, RDF, SSSOM, GraphML or a script, by its ending.

    In RDF, names that are not IRIs are percent-encoded and put after `base`. The `graph` of the
    model tells which tables or nodes the facts came from. A script adds the accepted facts, and
    the undecided ones from `min_probability` on, by default 0.5; RDF asserts matches by the same
    rule. An existing file is replaced in one step, and stays as it was if this raises
    `OutputError`. Gives the number of rows written.
    """
    check_not_forked()
    try:
        rows = as_polars(frame)
    except (OutputError, TypeError, pl.exceptions.PolarsError) as error:
        raise OutputError(f"cannot write {path}: {error}") from error
    facts, matches = (
        set(columns) <= set(rows.columns) for columns in (FACT_COLUMNS, MATCH_COLUMNS)
    )
    check_output(path, facts=facts, matches=matches)
    extension = Path(path).suffix.lower()
    with replacing(path) as draft:
        try:
            if _is_sssom(path):
                from kenner.io.writers.sssom import write_sssom

                write_sssom(flattened(whole_matches(rows)), draft, base)
                return rows.height
            if extension in TABLE_EXTENSIONS:
                _write_table(rows, draft, extension)
                return rows.height
            if facts:
                rows = flattened(whole_facts(rows, graph))
            else:
                rows = same_as_facts(flattened(whole_matches(rows)), base, min_probability)
            if extension in SCRIPT_EXTENSIONS:
                changes = Changes.of(rows, graph or Graph(), min_probability)
                return _write_script(changes, draft, extension, base)
            _write_graph(rows, draft, extension, base)
            return rows.height
        except (OutputError, pl.exceptions.PolarsError) as error:
            # The format writers see only the draft, so the user's path is added here.
            raise OutputError(f"cannot write {path}: {error}") from error


def _is_sssom(path: PathLike) -> bool:
    return Path(path).name.lower().endswith(SSSOM_ENDING)


def _write_table(rows: pl.DataFrame, draft: Path, extension: str) -> None:
    match extension:
        case ".csv":
            sheets.write_csv(flattened(rows), draft)
        case ".tsv":
            sheets.write_tsv(flattened(rows), draft)
        case ".xlsx":
            sheets.write_xlsx(flattened(rows), draft)
        case ".parquet":
            rows.write_parquet(draft)
        case _:
            rows.write_ndjson(draft)


def _write_graph(rows: pl.DataFrame, draft: Path, extension: str, base: str) -> None:
    if extension == ".graphml":
        graphml.write_graphml(rows, draft)
    else:
        from kenner.io.writers.rdf import write_rdf

        write_rdf(rows, draft, extension, base)


def _write_script(changes: Changes, draft: Path, extension: str, base: str) -> int:
    match extension:
        case ".sql":
            script, count = sql.script(changes)
        case ".cypher" | ".cql":
            script, count = cypher.script(changes)
        case _:
            from kenner.io.writers import sparql_update

            script, count = sparql_update.script(changes, base)
    draft.write_text(script, encoding="utf-8", newline="")
    return count
