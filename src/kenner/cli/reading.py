"""The commands that read text: classify and extract, and their fitting."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import kenner
from kenner.cli import options, show
from kenner.cli.options import Device, Json, ModelPath, Output, Seed, Settings, Time
from kenner.cli.scripts import ScriptBound, check_bound

Texts = Annotated[
    list[str],
    Argument(metavar="TEXT...", help="Files, folders, - for standard input, or a sentence."),
]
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
