"""Text written from facts, and the writers that learn to write it."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import kenner
from kenner.cli import show
from kenner.cli.options import Device, Json, Output, reads_files, spreads_flags, takes_llm
from kenner.cli.reading import Encoder, Fitted, Training
from kenner.support.errors import InputError

Examples = Annotated[
    list[Path],
    Argument(metavar="EXAMPLES...", help="Files of facts with the texts that state them."),
]
WriterPath = Annotated[Path | None, Option("--writer", help="From `kenner fit-writer`.")]
Method = Annotated[
    str | None, Option(help="default (by rule), seq2seq, or with --writer, graphwriter.")
]


@reads_files
@takes_llm
def describe(
    source: Annotated[Path, Argument(metavar="MODEL", help="A model, or a file of facts.")],
    entity: Annotated[
        str | None, Argument(metavar="[ENTITY]", help="Leave it out to describe a whole file.")
    ] = None,
    title: Annotated[str | None, Option(help="What a file of facts is about.")] = None,
    limit: Annotated[
        int | None, Option(metavar="K", help="The most facts about an entity. Default: 24.")
    ] = None,
    writer: WriterPath = None,
    method: Method = None,
    encoder: Encoder = None,
    as_json: Json = False,
    *,
    llm: Any,
    options: Any,
) -> None:
    """Write a paragraph about an entity, or from a file of facts, and list the facts it covers."""
    from kenner.api.files import kind_of
    from kenner.api.inspecting import read_graph

    is_model = source.suffix == ".kenner" or kind_of(source) == "model"
    how: dict[str, Any] = {"writer": writer, "method": method, "encoder": encoder, "llm": llm}
    if entity is None:
        if is_model or limit is not None:
            raise InputError("name the entity to describe: kenner describe MODEL ENTITY")
        found = kenner.describe_facts(source, title=title, options=options, **how)
    elif title is not None:
        raise InputError("--title is for a whole file of facts. Give it or an entity, not both.")
    else:
        graph = kenner.load(source).graph if is_model else read_graph(source, options=options)
        how |= {} if limit is None else {"limit": limit}
        found = kenner.describe(graph, entity, **how)
    if as_json:
        show.json_lines([found.to_dict()])
        return
    if title:
        show.say(f"{title}\n")
    show.paragraph(found.text)
    if rows := [*found.facts, *found.attributes]:
        show.say()
        show.table(["head", "relation", "tail"], rows)
    if found.left_out:
        is_ruled = writer is None and method in (None, "default")
        show.say(f"\nFacts left out: {found.left_out:,}." + " For more, raise --limit." * is_ruled)


@spreads_flags
def fit_writer(
    examples: Examples,
    output: Fitted,
    method: Annotated[
        str, Option(help="seq2seq, graphwriter, or an ablation: gat, entitywriter, rewriter.")
    ] = "seq2seq",
    *,
    flags: Training,
    device: Device = "cpu",
    as_json: Json = False,
) -> None:
    """Learn from your own examples how facts are put into words, for `describe --writer`."""
    show.check_output(output, "writer")
    fitted = kenner.fit_writer(*examples, method=method, device=device, **flags.keywords())
    fitted.save(output)
    text = f"Learned {output} from {fitted.examples:,} texts. Use it with --writer."
    show.outcome(
        {"method": method, "examples": fitted.examples, "steps": fitted.steps}, as_json, text
    )


def evaluate_writer(
    examples: Examples,
    writer: WriterPath = None,
    method: Method = None,
    encoder: Encoder = None,
    output: Output = None,
    as_json: Json = False,
) -> None:
    """Write a text for each example, and score the texts: BLEU, chrF, METEOR and faithfulness."""
    show.check_output(output, "table")
    found = kenner.evaluate_writer(*examples, writer=writer, method=method, encoder=encoder)
    if output:
        show.deliver(found.texts, {}, False, output)
    show.figures(found.to_dict(), as_json)
