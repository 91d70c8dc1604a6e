"""Text written from facts."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import kenner
from kenner.cli import show
from kenner.cli.options import Json, reads_files
from kenner.support.errors import InputError


@reads_files
def describe(
    source: Annotated[Path, Argument(metavar="MODEL", help="A model, or a file of facts.")],
    entity: Annotated[
        str | None, Argument(metavar="[ENTITY]", help="Leave it out to describe a whole file.")
    ] = None,
    title: Annotated[str | None, Option(help="What a file of facts is about.")] = None,
    limit: Annotated[
        int | None, Option(metavar="K", help="The most facts about an entity. Default: 24.")
    ] = None,
    as_json: Json = False,
    *,
    options: Any,
) -> None:
    """Write a paragraph about an entity, or from a file of facts, and list the facts it covers."""
    from kenner.graph.readers import read_tables
    from kenner.language import describing
    from kenner.model.storage import looks_like_model

    is_model = source.suffix == ".kenner" or looks_like_model(source)
    if entity is None:
        if is_model or limit is not None:
            raise InputError("name the entity to describe: kenner describe MODEL ENTITY")
        found = describing.describe_facts(source, title=title, options=options)
    elif title is not None:
        raise InputError("--title is for a whole file of facts. Give it or an entity, not both.")
    else:
        graph = (
            kenner.load(source).graph
            if is_model
            else kenner.Graph.from_tables(read_tables(source, options=options))
        )
        found = describing.describe(
            graph, entity, limit=describing.LIMIT if limit is None else limit
        )
    if as_json:
        show.json_lines([found.to_dict()])
        return
    if title:
        show.say(f"{title}\n")
    show.say(_wrapped(found.text))
    if rows := [*found.facts, *found.attributes]:
        show.say()
        show.table(["head", "relation", "tail"], rows)
    if found.left_out:
        show.say(f"\nFacts left out: {found.left_out:,}. For more, raise --limit.")


def _wrapped(text: str) -> str:
    import shutil
    import sys
    import textwrap

    if not sys.stdout.isatty():
        return text
    return textwrap.fill(text, min(shutil.get_terminal_size().columns, 100), break_on_hyphens=False)
