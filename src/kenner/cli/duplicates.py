"""The command that lists what is in a graph twice."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import kenner
from kenner.cli import show
from kenner.cli.options import Entities, Json, Output, Why, reads_files


@reads_files
def duplicates(
    sources: Annotated[
        list[str], Argument(metavar="MODEL | SOURCE...", help="A model, or files of facts.")
    ],
    entities: Entities = None,
    top: Annotated[
        int | None, Option(min=1, metavar="K", help="How many pairs to list. Default: all.")
    ] = None,
    min_probability: Annotated[
        float, Option(metavar="P", help="List only pairs that are at least this likely.")
    ] = 0.5,
    relations: Annotated[bool, Option("--relations", help="List doubled relations too.")] = False,
    decided: Annotated[
        Path | None,
        Option("--decisions", help="Learn from a file of pairs with a `verdict` column."),
    ] = None,
    encoder: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Also compare meanings, with this sentence encoder. Needs the text extra.",
        ),
    ] = None,
    why: Why = False,
    output: Output = None,
    as_json: Json = False,
    *,
    options: Any,
) -> None:
    """List the pairs of entities that are probably one thing, the likeliest first."""
    show.check_output(output, "matches")
    found = kenner.duplicates(
        *sources,
        entities=entities,
        top=top,
        min_probability=min_probability,
        relations=relations,
        decisions=decided,
        encoder=encoder,
        why=why,
        options=options,
    )
    columns = {"entity_label": "entity", "other_label": "other", "probability": "probability"}
    if (found["entity_label"] == found["other_label"]).any():
        columns |= {"entity": "id", "other": "other id"}
    show.deliver(found, columns | ({"kind": "kind"} if relations else {}), as_json, output)
    if found.height and not as_json and output is None:
        expected = found["probability"].sum()
        show.say(f"\nExpect about {expected:,.0f} of these {found.height:,} to be right.")
