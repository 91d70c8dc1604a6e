"""The commands that read text: link, classify and extract, and their fitting."""

import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import kenner
from kenner.cli import options, show
from kenner.cli.options import Device, Json, ModelPath, Output, Seed, Settings, Time, named_values
from kenner.cli.scripts import ScriptBound, check_bound
from kenner.support.errors import InputError

CataloguePath = Annotated[
    Path,
    Argument(metavar="CATALOGUE", help="A model, a graph, or a table of id, label, description."),
]
Texts = Annotated[
    list[str],
    Argument(metavar="TEXT...", help="Files, folders, - for standard input, or a sentence."),
]
Method = Annotated[str | None, Option(help="default or genre.")]
Encoder = Annotated[str | None, Option(metavar="NAME", help="A pretrained model, or its folder.")]
LinkerPath = Annotated[Path | None, Option("--linker", help="From `kenner fit-linker`.")]
ExtractorPath = Annotated[Path | None, Option("--extractor", help="From `kenner fit-extractor`.")]
Examples = Annotated[Path | None, Option(help="A table of text, head, tail and relation.")]
Relations = Annotated[Path | None, Option(help="A table of relations: id, label, description.")]
Fitted = Annotated[Path, Option("--output", "-o", help="The file to write.")]


@dataclass
class Training(options.Flags):
    encoder: Encoder = None
    minutes: Annotated[float | None, Option(help="Stop training by about this time.")] = None
    seed: Seed = 0
    settings: Settings = None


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


def classify(
    pairs: Annotated[Path, Argument(metavar="PAIRS", help="A table of text, head and tail.")],
    relations: Relations = None,
    examples: Examples = None,
    extractor: ExtractorPath = None,
    encoder: Encoder = None,
    none: Annotated[bool, Option(help="Allow the answer that no relation fits.")] = True,
    output: Output = None,
    as_json: Json = False,
) -> None:
    """Say which relation each sentence states between two of its phrases."""
    show.check_output(output, "table")
    found = kenner.classify(
        pairs,
        relations=relations,
        examples=examples,
        extractor=extractor,
        encoder=encoder,
        none=none,
    )
    show.deliver(found, {name: name for name in found.columns}, as_json, output)


def extract(
    model: ModelPath,
    texts: Texts,
    extractor: ExtractorPath = None,
    linker: LinkerPath = None,
    examples: Examples = None,
    encoder: Encoder = None,
    threshold: Annotated[float, Option(help="Leave out less likely facts.")] = 0.5,
    weigh: Annotated[bool, Option(help="Weigh each fact by the model's own probability.")] = True,
    known: Annotated[bool, Option(help="List the facts that the model has, too.")] = True,
    time: Time = None,
    output: Output = None,
    min_probability: ScriptBound = None,
    as_json: Json = False,
) -> None:
    """Turn documents into candidate facts, each with its sentence. The output feeds `update`."""
    from kenner.api.files import is_script, text_source

    show.check_output(output, "facts")
    check_bound(min_probability, output)
    found = kenner.extract(
        model,
        *map(text_source, texts),
        extractor=extractor,
        linker=linker,
        examples=examples,
        encoder=encoder,
        threshold=threshold,
        weigh=weigh,
        known=known,
        time=time,
    )
    columns = {name: name for name in ("probability", "known", "sentence")}
    graph = kenner.load(model).graph if is_script(output) else None
    show.deliver(
        found,
        show.FACT_COLUMNS | columns,
        as_json,
        output,
        graph=graph,
        min_probability=min_probability,
    )


@options.spreads_flags
def fit_extractor(
    output: Fitted,
    graph: Annotated[
        Path | None, Argument(metavar="[MODEL]", help="A model or graph whose facts label TEXT.")
    ] = None,
    texts: Annotated[
        list[str] | None, Argument(metavar="[TEXT...]", help="Files or folders.")
    ] = None,
    examples: Examples = None,
    relations: Relations = None,
    linker: LinkerPath = None,
    *,
    flags: Training,
    device: Device = "cpu",
    as_json: Json = False,
) -> None:
    """Learn how relations are put into words, from a graph with texts or from examples."""
    from kenner.api.files import text_source

    show.check_output(output, "extractor")
    fitted = kenner.fit_extractor(
        graph,
        *map(text_source, texts or []),
        examples=examples,
        relations=relations,
        linker=linker,
        device=device,
        **flags.keywords(),
    )
    fitted.save(output)
    report = fitted.report
    lines = [f"Learned {output} from {report.examples:,} pairs, of {report.relations:,} relations."]
    if report.accuracy is not None:
        lines.append(f"It agrees with {report.accuracy:.1%} of {report.held_out:,} held-out pairs.")
    show.outcome(asdict(report), as_json, *lines)


def _span(given: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"(\d{1,18})[:-](\d{1,18})", given.strip())):
        raise InputError(f"--span takes START:END in characters, such as 0:5, not {given!r}.")
    return int(found[1]), int(found[2])
