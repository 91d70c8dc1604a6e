"""The command that lists what nearly always holds."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import kenner
from kenner.cli import show
from kenner.cli.options import Entities, Json, Shapes, reads_files


@reads_files
def constraints(
    sources: Annotated[
        list[str], Argument(metavar="MODEL | SOURCE...", help="A model, or files of facts.")
    ],
    shapes: Shapes = None,
    entities: Entities = None,
    top: Annotated[
        int, Option(min=0, metavar="K", help="How many exceptions to show for each constraint.")
    ] = 3,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Write SHACL (.ttl), or a table (.csv, .jsonl).")
    ] = None,
    rdf: Annotated[
        Path | None, Option(help="Also write the graph as RDF, for a SHACL validator to check.")
    ] = None,
    as_json: Json = False,
    *,
    options: Any,
) -> None:
    """List what nearly always holds, and the exceptions. Your own shapes are checked too."""
    table = kenner.constraints(
        *sources, entities=entities, shapes=shapes, output=output, rdf=rdf, options=options
    )
    if output is not None:
        print(f"Constraints written to {show.printable(str(output))}.", file=sys.stderr)
    if as_json:
        show.json_lines(table.iter_rows(named=True))
    elif table.is_empty():
        show.say("Nothing holds in enough cases to be called a constraint.")
    elif output is None:
        rows = table.to_dicts()
        shown = [row for row in rows if row["exceptions"] or row["source"] != "ontology"]
        for row in shown:
            _show(row, top)
        if kept := len(rows) - len(shown):
            show.say(
                f"Axioms of the ontology that hold without exception: {kept:,}. --json lists them."
            )


def _show(row: dict[str, Any], top: int) -> None:
    cases, exceptions = row["cases"], row["exceptions"]
    notes = [] if row["source"] == "found" else ["given"]
    if cases:
        notes.append(f"{cases - exceptions:,} of {cases:,}" if exceptions else f"all {cases:,}")
    show.paragraph(f"{row['text']} ({', '.join(notes)})")
    if texts := [violation["text"] for violation in row["violations"][:top]]:
        show.reasons(texts + [f"and {exceptions - top:,} more"] * (exceptions > top))
        show.say()
