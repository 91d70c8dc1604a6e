"""The commands that answer queries: a person's in SPARQL, and an agent's over MCP."""

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import kenner
from kenner.cli import show
from kenner.cli.options import Beam, Executor, Json, Missing, ModelPath, Output, TNorm
from kenner.support.defaults import QUERY_SECONDS
from kenner.support.extras import require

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
    missing: Missing = None,
    seconds: Annotated[float, Option(help="Give up after this time.")] = QUERY_SECONDS,
    output: Output = None,
    as_json: Json = False,
) -> None:
    """Answer a SPARQL query with the stored answers, and then the likely ones."""
    from kenner.api.files import query_text

    show.check_output(output, "table")
    sparql = query_text(sparql)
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


def mcp(
    model: ModelPath,
    writable: Annotated[
        bool, Option("--writable", help="Add a tool that changes the facts in MODEL.")
    ] = False,
) -> None:
    """Serve a model as tools for agents: the Model Context Protocol, over stdio."""
    require("mcp", "kenner mcp")
    from kenner.server.agents.serving import serve

    with suppress(KeyboardInterrupt):
        serve(model, writable)


def _flat(found: "pl.DataFrame", names: str, graph: "kenner.Graph") -> "pl.DataFrame":
    """A column for each variable, and the predicted edges in words."""
    import polars as pl

    from kenner.api.results import labels_of

    rows = [[edge for edge in edges if not edge["stored"]] for edges in found["edges"].to_list()]
    labels = labels_of(
        graph, ([edge[role] for role in graph.roles] for row in rows for edge in row)
    )
    entities, relations = labels["entities"], labels["relations"]

    def in_words(edges: list[dict[str, Any]]) -> str:
        return "; ".join(
            f"{entities[edge['head']]} {relations[edge['relation']]} {entities[edge['tail']]} "
            f"({show.cell(edge['probability'])})"
            for edge in edges
        )

    words = pl.Series("predicted edges", map(in_words, rows), pl.String)
    variables = found[names].struct.unnest().rename(lambda name: f"?{name}")
    return variables.with_columns(found["probability"], found["known"], words)
