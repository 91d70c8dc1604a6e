"""Complex queries on the command line."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import kenner
from kenner.cli import show
from kenner.cli.options import Beam, Executor, Json, Missing, ModelPath, Output, TNorm
from kenner.support.defaults import MISSING_SHARE, QUERY_SECONDS

if TYPE_CHECKING:
    import polars as pl


def query(
    model: ModelPath,
    sparql: Annotated[str, Argument(metavar="SPARQL", help="A SELECT query, or a .rq file.")],
    top: Annotated[int | None, Option(min=1, metavar="K", help="Default: LIMIT, or 20.")] = None,
    known: Annotated[bool, Option(help="List the stored answers first.")] = True,
    method: Executor = "default",
    t_norm: TNorm = "product",
    beam: Beam = None,
    missing: Missing = MISSING_SHARE,
    seconds: Annotated[float, Option(help="Give up after this time.")] = QUERY_SECONDS,
    output: Output = None,
    as_json: Json = False,
) -> None:
    """Answer a SPARQL query with the stored answers, and then the likely ones."""
    from kenner.io.readers.content import plain_text, read_bytes

    show.check_output(output, facts=False)
    if sparql.lower().endswith((".rq", ".sparql")) and "{" not in sparql:
        sparql = plain_text(read_bytes(Path(sparql)), sparql)
    loaded = kenner.load(model)
    found = loaded.query(
        sparql,
        top=top,
        known=known,
        method=method,
        t_norm=t_norm,
        beam=beam,
        missing=missing,
        seconds=seconds,
    )
    if output is not None:
        show.deliver(_flat(found, "bindings", loaded.graph), {}, False, output)
    if as_json:
        show.json_lines(found.iter_rows(named=True))
    elif output is None:
        table = _flat(found, "labels", loaded.graph)
        show.results(table, {name: name for name in table.columns})


def show_query_evaluation(record: dict[str, Any], as_json: bool) -> None:
    if as_json:
        show.json_lines([record])
        return
    columns = ["shape", "questions", "mrr", "hits@1", "hits@3", "hits@10"]
    rows = [*record["by_shape"], {**record, "shape": "mean"}]
    show.table(columns, [[row[name] for name in columns] for row in rows])


def _flat(found: "pl.DataFrame", names: str, graph: "kenner.Graph") -> "pl.DataFrame":
    """A column for each variable, and the predicted edges in words."""
    import polars as pl

    def in_words(edges: list[dict[str, Any]]) -> str:
        unstored = [edge for edge in edges if not edge["stored"]]
        rows = pl.DataFrame(unstored, dict.fromkeys(graph.roles, pl.String))
        facts = graph.name(graph.number(rows), labels=True).rows()
        return "; ".join(
            f"{' '.join(fact)} ({show.cell(edge['probability'])})"
            for fact, edge in zip(facts, unstored, strict=True)
        )

    words = pl.Series("predicted edges", map(in_words, found["edges"].to_list()), pl.String)
    variables = found[names].struct.unnest().rename(lambda name: f"?{name}")
    return variables.with_columns(found["probability"], found["known"], words)
