"""The command that shows how sources are read."""

import io
from contextlib import redirect_stdout
from typing import Any

import kenner
from kenner.cli import show
from kenner.cli.options import Entities, Json, Sources, reads_files
from kenner.support.errors import InputError

_RELATIONS_SHOWN = 15


@reads_files
def inspect(
    sources: Sources = None, entities: Entities = None, as_json: Json = False, *, options: Any
) -> None:
    """Show how files are read, and what is set aside.

    For relational tables, what is printed is also a file to edit and give to --mapping.
    """
    from kenner.api.inspecting import mapping_text, read_graph

    if not sources:
        raise InputError("give a file or folder to inspect.")
    graph = read_graph(*sources, entities=entities, options=options)
    if as_json:
        mapping = {"mapping": graph.mapping} if graph.mapping else {}
        show.json_lines([graph.summary() | mapping])
    elif graph.mapping:
        show.say("# Save this output, edit it, and give it to --mapping.\n")
        show.say(mapping_text(graph))
        with redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8")) as report:
            _report(graph)
        report.seek(0)
        show.say("\n".join(f"# {line}".rstrip() for line in report))
    else:
        _report(graph)


def _report(graph: "kenner.Graph") -> None:
    from kenner.api.inspecting import relation_examples

    summary = graph.summary()
    show.first_facts(graph)
    for line in graph.understood:
        show.say(line)
    counts = {name: count for name, count in summary.items() if isinstance(count, int) and count}
    show.say("\n" + ", ".join(f"{name.replace('_', ' ')}: {n:,}" for name, n in counts.items()))
    if summary["times"]:
        show.say(f"from {summary['first_time']} to {summary['last_time']}")
    examples = relation_examples(graph)
    show.say()
    show.table(
        ["relation", "facts", "such as: head", "tail"], examples.head(_RELATIONS_SHOWN).rows()
    )
    if examples.height > _RELATIONS_SHOWN:
        show.say(f"... and {examples.height - _RELATIONS_SHOWN:,} more")
    for notice in graph.notices:
        show.say(f"\nNote: {notice}")
