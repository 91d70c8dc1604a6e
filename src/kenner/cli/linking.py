"""The commands that link mentions in text to entities."""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import kenner
from kenner.cli import options, show
from kenner.cli.options import Json, Output, Settings, named_values
from kenner.cli.reading import Encoder, Fitted, LinkerPath, Texts, Training
from kenner.support.errors import InputError

CataloguePath = Annotated[
    Path,
    Argument(metavar="CATALOGUE", help="A model, a graph, or a table of id, label, description."),
]
Method = Annotated[str | None, Option(help="default or genre.")]


def link(
    catalogue: CataloguePath,
    texts: Texts,
    span: Annotated[
        list[str] | None, Option(metavar="START:END", help="Link only this; may be repeated.")
    ] = None,
    find: Annotated[
        bool, Option("--find", help="Set aside the spans that the files give.")
    ] = False,
    linker: LinkerPath = None,
    method: Method = None,
    encoder: Encoder = None,
    threshold: Annotated[float, Option(help="A less likely entity becomes null.")] = 0.0,
    trie: Annotated[Path | None, Option(help="For genre: keep the trie in this file.")] = None,
    settings: Settings = None,
    output: Output = None,
    as_json: Json = False,
) -> None:
    """Find the mentions of entities in text, and say which entity each one means."""
    from kenner.api.files import text_source

    show.check_output(output, "table")
    found = kenner.link(
        catalogue,
        *map(text_source, texts),
        spans=list(map(_span, span)) if span else None,
        find=find,
        linker=linker,
        method=method,
        encoder=encoder,
        threshold=threshold,
        trie=trie,
        settings=named_values(settings),
    )
    columns = ["start", "end", "mention", "entity", "label", "probability"]
    if found["label"].eq_missing(found["entity"]).all():
        columns.remove("label")
    columns += ["source"] * (found["source"].n_unique() > 1)
    columns += ["deprecated"] * found["deprecated"].any()
    if not as_json and output is None:
        nothing = "(none likely enough)" if threshold else "(not in the catalogue)"
        found = found.with_columns(found["entity"].fill_null(nothing))
    show.deliver(found, {name: name for name in columns}, as_json, output)


@options.spreads_flags
def fit_linker(
    catalogue: CataloguePath,
    examples: Annotated[
        list[Path], Argument(metavar="EXAMPLES...", help="Texts with start, end and entity marked.")
    ],
    output: Fitted,
    method: Method = None,
    *,
    flags: Training,
    as_json: Json = False,
) -> None:
    """Fit a linker to your own examples, for `link --linker`."""
    show.check_output(output, "linker")
    fitted = kenner.fit_linker(catalogue, *examples, method=method, **flags.keywords())
    fitted.save(output)
    text = f"Learned {output} from {fitted.examples:,} mentions. Use it with --linker."
    show.outcome({"method": fitted.method, "examples": fitted.examples}, as_json, text)


def _span(given: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"(\d{1,18})[:-](\d{1,18})", given.strip())):
        raise InputError(f"--span takes START:END in characters, such as 0:5, not {given!r}.")
    return int(found[1]), int(found[2])
