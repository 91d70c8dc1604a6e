"""Joining doubled entities in the user's own files, and telling what a merge did."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import kenner
from kenner.cli import show
from kenner.cli.options import Entities, Json, reads_files
from kenner.support.progress import progress_bars

if TYPE_CHECKING:
    import polars as pl

_CONFLICTS_SHOWN, _MERGES_SHOWN = 10, 40


@reads_files
def merge(
    sources: Annotated[list[str], Argument(metavar="SOURCE...", help="Files, or a folder.")],
    output: Annotated[
        Path, Option("--output", "-o", help="The copy: a file for one file, else a new folder.")
    ],
    pairs: Annotated[
        Path | None,
        Option(help="A file of the pairs to join. Default: those that `duplicates` finds."),
    ] = None,
    model: Annotated[
        Path | None, Option(help="Take this model's merges, and leave out its rejected facts.")
    ] = None,
    entities: Entities = None,
    min_probability: Annotated[
        float | None,
        Option(
            metavar="P",
            help="The lowest probability to join. Default: 0.9, or 0.5 with --pairs.",
        ),
    ] = None,
    as_json: Json = False,
    *,
    options: Any,
) -> None:
    """Write a copy of your files, in their own format, in which doubled entities are one."""
    with progress_bars():
        merged = kenner.merge(
            *sources,
            output=output,
            pairs=pairs,
            model=model,
            entities=entities,
            min_probability=min_probability,
            options=options,
        )
    summary, merges = merged.graph.summary(), merged.merges
    if as_json:
        record = {name: summary[name] for name in ("facts", "entities", "relations")}
        record |= {"merged": merges.height, "merges": merges.to_dicts()}
        show.json_lines([record | {"conflicts": merged.conflicts.to_dicts()}])
        return
    groups = merges.group_by("entity", "entity_label", maintain_order=True).agg("other_label")
    if rows := [
        (kept, " | ".join(others)) for _, kept, others in groups.head(_MERGES_SHOWN).rows()
    ]:
        show.table(["kept", "merged into it"], rows)
        more = groups.height - len(rows)
        show.say(f"And {more:,} more, which --json lists.\n" if more else "")
    show.say(
        "\n".join(
            [f"Wrote {output}. {merged_text(merges)}", *conflict_lines(merged.conflicts)]
        ).rstrip()
    )


def merged_text(merges: "pl.DataFrame") -> str:
    counts = [
        f"{own.height + (kept := own['entity'].n_unique()):,} {plural} into {kept:,}"
        for kind, plural in (("entity", "entities"), ("relation", "relations"))
        if (own := merges.filter(kind=kind)).height
    ]
    return f"Merged in all: {', and '.join(counts)}." if counts else "Nothing is merged."


def conflict_lines(conflicts: "pl.DataFrame") -> list[str]:
    if conflicts.is_empty():
        return []
    lines = [f"  {text}" for text in conflicts["text"].head(_CONFLICTS_SHOWN)]
    if (more := conflicts.height - len(lines)) > 0:
        lines.append(f"  And {more:,} more, which --json lists.")
    return ["", "Conflicts, which may show that a pair is not one thing:", *lines, ""]
