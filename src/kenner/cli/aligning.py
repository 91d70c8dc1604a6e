"""The command that matches the entities of two graphs."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import kenner
from kenner.cli import show
from kenner.cli.options import Json, SentenceEncoder, Why, reads_files

_GRAPH = "A model, a file or folder, or a PostgreSQL or SPARQL URL."


@reads_files
def align(
    left: Annotated[str, Argument(metavar="LEFT", help=_GRAPH)],
    right: Annotated[str, Argument(metavar="RIGHT", help="The same, for the other graph.")],
    examples: Annotated[
        Path | None, Option(help="A file of pairs that are known to match or to differ.")
    ] = None,
    left_entities: Annotated[
        Path | None, Option(help="A table of LEFT's labels, descriptions, types and attributes.")
    ] = None,
    right_entities: Annotated[Path | None, Option(help="The same for RIGHT.")] = None,
    encoder: SentenceEncoder = None,
    relations: Annotated[
        bool, Option("--relations", help="List the matching relations instead of the entities.")
    ] = False,
    min_probability: Annotated[
        float, Option(metavar="P", help="List only pairs that are at least this likely.")
    ] = 0.5,
    top: Annotated[
        int | None, Option(min=1, metavar="K", help="How many pairs to list. Default: all.")
    ] = None,
    why: Why = False,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="Write a table, SSSOM (.sssom.tsv) or owl:sameAs (.ttl)."),
    ] = None,
    as_json: Json = False,
    *,
    options: Any,
) -> None:
    """Match the entities of two graphs that have different ids and relation names."""
    show.check_output(output, "matches")
    table = kenner.align(
        left,
        right,
        examples=examples,
        left_entities=left_entities,
        right_entities=right_entities,
        encoder=encoder,
        relations=relations,
        min_probability=min_probability,
        top=top,
        why=why,
        options=options,
    )
    columns = {"entity_label": "left", "other_label": "right", "probability": "probability"}
    if relations:
        columns["kind"] = "kind"
    # Namesakes can be told apart only by their ids.
    for end, side in (("entity", "left"), ("other", "right")):
        if table[f"{end}_label"].n_unique() < table[end].n_unique():
            columns[end] = f"{side} id"
    show.deliver(table, columns, as_json, output)
